/* Vectors as constant data in freestanding C99. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cases/word.h"
#include "export/text.h"

static const char declarations[] =
    "// Include this file once. A case is a mark and then its fields, each in whole bytes with "
    "the\n"
    "// most significant first. The mark is MXREF_EXACT where every output bit is required, and\n"
    "// MXREF_FREE where other answers pass too.\n"
    "#include <stdint.h>\n"
    "\n"
    "struct mxref_fields { uint32_t count; uint16_t bits, is_output; };\n"
    "\n"
    "struct mxref_section {\n"
    "    const char *keys;\n"
    "    const struct mxref_fields *fields; // in order, up to a count of 0\n"
    "    const uint8_t *cases;\n"
    "    uint32_t case_count, case_bytes;\n"
    "};\n"
    "\n";

constexpr int FIELDS_BYTES = 8;
constexpr int SECTION_BYTES = 32;   /* with 64-bit pointers */
constexpr int ALIGNMENT_BYTES = 32; /* the maximum padding that a compiler puts before an array */

static uint64_t get_case_size(const struct mx_vector_selection *selections,
                              const struct mx_export_options *options)
{
    return 1 + mx_get_word_byte_count(selections->section, mx_get_exported_sides(options));
}

static uint64_t get_table_size(const struct mx_section *section)
{
    uint64_t size = SECTION_BYTES + strlen(mx_format_section(section).text) + 1 + FIELDS_BYTES;
    for (struct mx_segment segment = {0};
         mx_advance_exported_segment(section, MX_ALL_PORTS, &segment);)
        size += FIELDS_BYTES;
    return size + 2 * (uint64_t)ALIGNMENT_BYTES;
}

/*
 * Gives each section the cases that fit in `section_budget`, at least one. Returns the total size.
 */
static uint64_t allocate_cases(struct mx_vector_selection *selections, size_t section_count,
                               const struct mx_export_options *options, uint64_t section_budget)
{
    uint64_t total = ALIGNMENT_BYTES;
    for (size_t i = 0; i < section_count; i++) {
        uint64_t size = get_case_size(&selections[i], options);
        selections[i].case_count =
            MX_MIN(MX_MAX(section_budget / size, 1), selections[i].available_count);
        total += get_table_size(selections[i].section) + selections[i].case_count * size;
    }
    return total;
}

/* Finds by bisection the largest size limit per section whose total is within `budget`. */
static bool fit_budget(struct mx_vector_selection *selections, size_t section_count,
                       const struct mx_export_options *options, uint64_t budget,
                       struct mxref_error *error)
{
    uint64_t min_size = allocate_cases(selections, section_count, options, 0), section_budget = 0;
    if (min_size > budget)
        return MX_FAIL(error,
                       "--budget %" PRIu64
                       " is too small: one case for each of %zu section%s takes "
                       "%" PRIu64 " bytes; give keys that select fewer sections",
                       budget, section_count, section_count == 1 ? "" : "s", min_size);
    for (uint64_t step = UINT64_C(1) << 32; step > 0; step /= 2)
        if (allocate_cases(selections, section_count, options, section_budget + step) <= budget)
            section_budget += step;
    allocate_cases(selections, section_count, options, section_budget);
    return true;
}

static bool write_case(void *context, const struct mx_vector *vector, struct mxref_error *error)
{
    struct mx_text_exporter *exporter = context;
    if (!mx_format_vector_fields(exporter, vector, error))
        return false;
    char *cursor = mx_start_line(exporter, 3 * exporter->fields.length, error);
    if (!cursor)
        return false;
    cursor = stpcpy(cursor, vector->is_free ? "0x81, " : "0x80, ");
    const char *digits = exporter->fields.bytes, *end = digits + exporter->fields.length;
    for (; digits < end; digits += 2, cursor += 5) {
        if (*digits == ' ')
            *cursor++ = *digits++;
        memcpy(cursor, (char[]){'0', 'x', digits[0], digits[1], ','}, 5);
    }
    return mx_finish_line(exporter, cursor, vector, error);
}

static bool write_section(struct mx_text_exporter *exporter,
                          const struct mx_vector_selection *selections, size_t section_index,
                          struct mxref_error *error)
{
    FILE *out = exporter->output->stream;
    const struct mx_section *section = selections->section;
    if (selections->case_count > UINT32_MAX / get_case_size(selections, exporter->options))
        return MX_FAIL(error, "a section in C is limited to 4 GiB: give --count or --budget");
    mx_write_section_layout(exporter, selections, false);
    if (selections->case_count < selections->available_count)
        fprintf(out, "//   the budget leaves out %" PRIu64 " cases\n",
                selections->available_count - selections->case_count);
    fprintf(out, "static const struct mxref_fields mxref_fields_%zu[] = {", section_index);
    for (struct mx_segment segment = {0};
         mx_advance_exported_segment(section, MX_ALL_PORTS, &segment);)
        fprintf(out, "{%zu, %d, %d}, ", segment.lane_count, section->ports[segment.port].bit_width,
                mx_is_port_in_set(segment.port, MX_OUTPUTS));
    fprintf(out, "{0, 0, 0}};\nstatic const uint8_t mxref_cases_%zu[] = {\n", section_index);
    if (!mx_visit_vectors(selections, exporter->options, write_case, exporter, error))
        return false;
    fputs("};\n", out);
    return true;
}

static size_t get_max_word_count(const struct mx_vector_selection *selections, size_t section_count,
                                 enum mx_port_set port_set)
{
    size_t max_word_count = 0;
    for (size_t i = 0; i < section_count; i++) {
        const struct mx_port *ports = selections[i].section->ports;
        size_t word_count = 0;
        for (int port = 0; port < MX_PORT_COUNT; port++)
            if (mx_is_port_in_set(port, port_set))
                word_count +=
                    ports[port].lane_count * mx_ceil_divide((size_t)ports[port].bit_width, 32);
        max_word_count = MX_MAX(max_word_count, word_count);
    }
    return max_word_count;
}

static bool write_file(struct mx_text_exporter *exporter,
                       const struct mx_vector_selection *selections, size_t section_count,
                       struct mxref_error *error)
{
    FILE *out = exporter->output->stream;
    mx_write_signature(exporter, "c", selections, section_count);
    fprintf(out,
            "%s#define MXREF_VECTORS_VERSION %d\n"
            "#define MXREF_EXACT 0x%x\n"
            "#define MXREF_FREE 0x%x\n"
            "#define MXREF_HAS_OUTPUTS %d\n"
            "#define MXREF_SECTION_COUNT %zu\n"
            "// The most 32-bit words on each side of a case, where every field starts a word.\n"
            "#define MXREF_INPUT_WORDS %zu\n"
            "#define MXREF_OUTPUT_WORDS %zu\n",
            declarations, MX_EXPORT_VERSION, MX_MARK_EXACT, MX_MARK_FREE,
            !exporter->options->omits_outputs, section_count,
            get_max_word_count(selections, section_count, MX_INPUTS),
            get_max_word_count(selections, section_count, MX_OUTPUTS));
    for (size_t i = 0; i < section_count; i++)
        if (!write_section(exporter, &selections[i], i, error))
            return false;
    fputs("\nconst struct mxref_section mxref_sections[MXREF_SECTION_COUNT] = {\n", out);
    for (size_t i = 0; i < section_count; i++)
        fprintf(out,
                "    {\"%s\",\n     mxref_fields_%zu, mxref_cases_%zu, %" PRIu64 ", %" PRIu64
                "},\n",
                mx_format_section(selections[i].section).text, i, i, selections[i].case_count,
                get_case_size(&selections[i], exporter->options));
    fputs("};\n", out);
    return true;
}

bool mx_export_c(struct mx_output *output, const struct mx_section *sections, size_t section_count,
                 const struct mx_export_options *options, uint64_t budget,
                 struct mxref_error *error)
{
    struct mx_vector_selection *selections =
        mx_select_vectors(sections, &section_count, options, error);
    struct mx_text_exporter exporter = {.output = output, .options = options};
    bool ok = selections &&
              (!budget || fit_budget(selections, section_count, options, budget, error)) &&
              write_file(&exporter, selections, section_count, error);
    mx_text_exporter_free(&exporter);
    free(selections);
    return ok;
}
