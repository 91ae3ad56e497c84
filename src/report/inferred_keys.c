/* Prints inferred keys. All lines but the keys are comments, so the report is itself a profile. */
#include <inttypes.h>

#include "report/inferred_keys.h"

static void print_presets(FILE *out, uint32_t preset_mask)
{
    fputs("# Presets that give the same answers:", out);
    for (int preset = 0; preset < MX_PRESET_COUNT; preset++)
        if (preset_mask >> preset & 1)
            fprintf(out, " %s", mx_presets[preset].name);
    fputs(preset_mask ? "\n" : " none\n", out);
}

static void print_undetermined_keys(FILE *out, const struct mx_inferred_keys *inferred)
{
    fputs(inferred->undetermined_count
              ? "# Left open: any one of these keys fits at each value listed.\n"
              : "# The answers leave no key open.\n",
          out);
    for (const struct mx_undetermined_key *entry = inferred->undetermined;
         entry < inferred->undetermined + inferred->undetermined_count; entry++)
        fprintf(out, "#   %-18s %s\n", entry->key->name, entry->values);
}

/* Prints the largest width at which the probes' answers pass under acc=any. */
static void print_passing_width(FILE *out, const struct mx_run_result *result)
{
    int width = MX_MAX_WIDTH;
    for (size_t i = 0; i < result->section_count; i++) {
        if (result->sections[i]->section.keys.acc != MX_ACC_ANY)
            return;
        width = MX_MIN(width, result->sections[i]->passing_width);
    }
    if (width)
        fprintf(out, "# Under acc=any these answers pass with width=%d.\n", width);
    else
        fputs("# Under acc=any these answers fail at every width.\n", out);
}

static void print_caveats(FILE *out, const struct mx_inferred_keys *inferred)
{
    for (const struct mx_key *key = mx_key_table; key < mx_key_table + mx_key_count; key++)
        if (mx_key_is_given(&inferred->per_section_keys, key))
            fprintf(out, "# It takes %s from each section's @ line.\n", key->name);
    if (inferred->unpinned_mask)
        fputs("# Left free, since no key's value matches the implementation:\n", out);
    for (int choice = 0; choice < MX_CHOICE_COUNT; choice++)
        if (inferred->unpinned_mask >> choice & 1)
            fprintf(out, "#   %s\n", mx_choices[choice].description);
    if (inferred->is_threshold_coarse)
        fprintf(
            out,
            "# The scale's threshold is only bracketed, so a run may fail a maximum beside it.\n"
            "# To narrow it, probe again with --between %s..%s\n",
            mx_format_key_value(MX_GET_KEY(threshold), inferred->thresholds.min).text,
            mx_format_key_value(MX_GET_KEY(threshold), inferred->thresholds.max).text);
}

static void print_match(FILE *out, const struct mx_inferred_keys *inferred,
                        const struct mx_keys *shape, bool is_dot)
{
    fprintf(out, "# These keys fit all %" PRIu64 " answers", inferred->answer_count);
    if (is_dot)
        fprintf(out, ", and were confirmed on %" PRIu64 " fresh ones among them",
                inferred->held_out_count);
    fputs(".\n", out);
    if (shape->given)
        fprintf(out, "%s\n", mx_format_keys(shape, false).text);
    fprintf(out, "%s\n", mx_format_keys(&inferred->keys, false).text);
    if (is_dot)
        print_presets(out, inferred->preset_mask);
    print_undetermined_keys(out, inferred);
    print_caveats(out, inferred);
}

static void print_section_keys(FILE *out, const struct mx_inferred_keys *inferred)
{
    const struct mx_section_inference *end = inferred->sections + inferred->section_count;
    size_t match_count = 0;
    for (const struct mx_section_inference *section = inferred->sections; section < end; section++)
        match_count += section->is_match;
    if (match_count)
        fputs("Some sections have keys of their own. Select those that agree, to get a profile:\n",
              out);
    for (const struct mx_section_inference *section = inferred->sections;
         match_count && section < end; section++)
        fprintf(out, "  %s\n    %s%s\n", mx_format_section(section->section).text,
                section->is_match ? "fits " : "fits no keys",
                section->is_match ? mx_format_keys(&section->keys, false).text : "");
}

static void print_closest_match(FILE *out, const struct mx_inferred_keys *inferred, bool is_dot)
{
    fprintf(out,
            "Of the keys that were tried, none fits: the nearest miss gets %" PRIu64 " of %" PRIu64
            " answers wrong.\n",
            inferred->unexplained_count, inferred->answer_count);
    if (is_dot)
        return;
    fprintf(out, "To see what is wrong, use 'mxref run' with the same options%s%s.\n",
            inferred->keys.given ? ", and with " : "", mx_format_keys(&inferred->keys, true).text);
    print_section_keys(out, inferred);
}

void mx_print_inferred_keys(FILE *out, const struct mx_inferred_keys *inferred,
                            const struct mx_keys *shape, const struct mx_run_result *result)
{
    bool is_dot = result->sections[0]->section.operation == MX_DOT;
    uint64_t skipped_count = mx_run_result_get_totals(result).skipped;
    if (inferred->is_match)
        print_match(out, inferred, shape, is_dot);
    else
        print_closest_match(out, inferred, is_dot);
    if (is_dot)
        print_passing_width(out, result);
    if (skipped_count)
        fprintf(out, "# The implementation skipped %" PRIu64 " probes.\n", skipped_count);
}
