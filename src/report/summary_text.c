/* The plain text that every report format of a run shares. */
#include <inttypes.h>

#include "report/description.h"
#include "report/report.h"

const char *const mx_outcome_names[] = {
    [MX_SECTION_PASSED] = "pass",     [MX_SECTION_WAIVED] = "waived",
    [MX_SECTION_FAILED] = "fail",     [MX_SECTION_SKIPPED] = "skipped",
    [MX_SECTION_PARTIAL] = "partial", [MX_SECTION_NOTED] = "noted"};

void mx_print_counts(FILE *out, const struct mx_section_result *section)
{
    const struct mx_counts *counts = &section->counts;
    uint64_t case_count = mx_get_case_count(counts);
    if (counts->failed)
        fprintf(out, "%" PRIu64 " wrong of ", counts->failed);
    fprintf(out, "%" PRIu64 " case%s", case_count, mx_get_plural_suffix(case_count));
    if (counts->skipped && counts->skipped < case_count)
        fprintf(out, ", %" PRIu64 " skipped", counts->skipped);
    if (counts->waived)
        fprintf(out, ", %" PRIu64 " waived", counts->waived);
}

void mx_print_totals(FILE *out, const struct mx_run_result *result)
{
    struct mx_counts totals = mx_run_result_get_totals(result);
    size_t skipped_section_count = mx_count_skipped_sections(result), used_waiver_count = 0;
    uint64_t omitted_count = 0;
    for (size_t i = 0; i < result->section_count; i++)
        omitted_count += result->sections[i]->omitted_directed_count;
    for (size_t i = 0; i < result->waiver_count; i++)
        used_waiver_count += result->waivers[i].case_count > 0;
    fprintf(out,
            "%" PRIu64 " checked (%" PRIu64 " wrong, %" PRIu64 " free), %" PRIu64 " noted, %" PRIu64
            " skipped; %zu section%s, %zu skipped",
            totals.checked, totals.failed, totals.free, totals.noted, totals.skipped,
            result->section_count, mx_get_plural_suffix(result->section_count),
            skipped_section_count);
    if (mx_run_result_is_partial(result))
        fputs("; a partial pass", out);
    struct mxref_error reason;
    if (used_waiver_count)
        fprintf(out, "; %s %zu waiver%s, for %" PRIu64 " case%s",
                mx_run_result_get_verdict(result, &reason) == MX_PASSED ? "passed with" : "with",
                used_waiver_count, mx_get_plural_suffix(used_waiver_count), totals.waived,
                mx_get_plural_suffix(totals.waived));
    if (omitted_count)
        fprintf(out, "; --count left out %" PRIu64 " of the smoke level's directed cases",
                omitted_count);
}

void mx_print_choice(FILE *out, const struct mx_choice_summary *summary)
{
    if (summary->deviation_count == 0) {
        fprintf(out, "as the model, in %" PRIu64 " case%s", summary->case_count,
                mx_get_plural_suffix(summary->case_count));
        return;
    }
    fprintf(out, "its own way in %" PRIu64 " of %" PRIu64, summary->deviation_count,
            summary->case_count);
    for (size_t i = 0; i < summary->example_count; i++) {
        const struct mx_deviation_example *example = &summary->examples[i];
        int digit_count = (example->type->bit_width + 7) / 8 * 2;
        fprintf(out, "%s %0*" PRIx64 " for %0*" PRIx64, i ? "," : ":", digit_count, example->actual,
                digit_count, example->expected);
    }
}

void mx_print_waiver_use(FILE *out, const struct mx_waiver_usage *usage)
{
    if (usage->case_count)
        fprintf(out, "%" PRIu64 " case%s: ", usage->case_count,
                mx_get_plural_suffix(usage->case_count));
    else
        fputs(usage->is_exercised ? "no longer applies: "
                                  : "no longer applies, or not to this run: ",
              out);
    mx_print_sanitized(out, usage->subject);
    fputs(" (", out);
    mx_print_sanitized(out, usage->reason);
    fputs(usage->is_contradicted ? "); a section has passing answers that contradict this fault"
                                 : ")",
          out);
}

/* Says how `keys` depart from the specifications, so that passing with them is no approval. */
static void print_deviations(FILE *out, const struct mx_keys *keys)
{
    if (mx_key_is_given(keys, MX_GET_KEY(flush)) && keys->flush != MX_FLUSH_NO)
        fputs("    Flushing does not conform: the rules require subnormals\n", out);
    if (mx_key_is_given(keys, MX_GET_KEY(scale)) && keys->scale != MX_FLOOR &&
        keys->scale != MX_ADJUSTED)
        fputs("    That scale rule is not the specification's (MX 6.3)\n", out);
    if (mx_key_is_given(keys, MX_GET_KEY(round)) && keys->round != MX_RNE)
        fputs("    That mode conforms only if ties to even is also available (MX 5.3)\n", out);
    if (mx_key_is_given(keys, MX_GET_KEY(overflow)))
        fputs("    FP8 conforms only if both overflow modes are available (OFP8 5.2.1)\n", out);
}

static void print_other_keys(FILE *out, const struct mx_section_result *section)
{
    if (section->passing_keys.given)
        fprintf(out, "  Other keys give every answer: passes with %s\n",
                mx_format_keys(&section->passing_keys, false).text);
    if (section->nearest_keys.given)
        fprintf(out, "  Other keys give most answers: all but %" PRIu64 " pass with %s\n",
                section->nearest_keys_failure_count,
                mx_format_keys(&section->nearest_keys, false).text);
    print_deviations(out, &section->passing_keys);
    print_deviations(out, &section->nearest_keys);
}

void mx_print_diagnosis(FILE *out, const struct mx_run_result *result,
                        const struct mx_section_result *section, struct mx_case_filter *filter)
{
    print_other_keys(out, section);
    for (size_t i = 0; i < section->cause_count; i++) {
        const struct mx_cause *cause = &section->causes[i];
        fputs("  ", out);
        mx_print_cause(out, section, cause);
        fputc('\n', out);
        mx_print_description(out, section, cause);
        if (!filter || filter->is_selected(filter, cause))
            mx_print_failure(out, cause, result->file_name != nullptr, !filter);
    }
    /* Only a diagnosis can exclude the other faults that a smaller width would hide. */
    if (section->cause_count && section->passing_width)
        fprintf(out, "  A narrower accumulator can give every answer: passes with width=%d\n",
                section->passing_width);
    if (section->is_sampled && section->cause_count)
        fprintf(out,
                "  The causes rest on %" PRIu64 " of the answers, %" PRIu64 " of them wrong.\n",
                section->diagnosed_count, section->diagnosed_failure_count);
}
