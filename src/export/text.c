/* Writes the comments and lines that the memh and C formats share. */
#include "export/text.h"

#include <inttypes.h>
#include <string.h>

#include "cases/word.h"
#include "cases/writer.h"

void mx_write_signature(const struct mx_text_exporter *exporter, const char *form,
                        const struct mx_vector_selection *selection, size_t section_count)
{
    const struct mx_export_options *options = exporter->options;
    uint64_t case_count = 0;
    for (size_t i = 0; i < section_count; i++)
        case_count += selection[i].case_count;
    fprintf(exporter->output->stream,
            MX_EXPORT_SIGNATURE "%s version=%d cases=%" PRIu64 " outputs=%s level=%s seed=%" PRIu64
                                "\n",
            form, MX_EXPORT_VERSION, case_count, options->omits_outputs ? "no" : "yes",
            mx_level_names[options->stimulus.level], options->stimulus.seed);
}

void mx_write_section_layout(const struct mx_text_exporter *exporter,
                             const struct mx_vector_selection *selection, bool uses_bit_ranges)
{
    FILE *out = exporter->output->stream;
    const struct mx_section *section = selection->section;
    enum mx_port_set port_set = mx_get_exported_sides(exporter->options);
    fprintf(out, "\n// @ %s cases=%" PRIu64 "\n", mx_format_section(section).text,
            selection->case_count);
    size_t word_size = mx_get_word_byte_count(section, port_set), offset = 0;
    for (struct mx_segment segment = {0};
         mx_advance_exported_segment(section, port_set, &segment);) {
        const struct mx_port *port = &section->ports[segment.port];
        size_t segment_size = segment.lane_count * mx_get_field_byte_count(port);
        fprintf(out, "//   %-6s %-8s %3zu x %-5s of %2d bits in %2zu, ",
                mx_is_port_in_set(segment.port, MX_INPUTS) ? "input" : "output",
                mx_get_exported_port_name(section, segment.port), segment.lane_count,
                mx_get_port_type_name(section, segment.port), port->bit_width,
                8 * mx_get_field_byte_count(port));
        if (uses_bit_ranges)
            fprintf(out, "at [%zu:%zu]\n", 8 * (word_size - offset) - 1,
                    8 * (word_size - offset - segment_size));
        else
            fprintf(out, "from byte %zu\n", 1 + offset);
        offset += segment_size;
    }
}

bool mx_format_vector_fields(struct mx_text_exporter *exporter, const struct mx_vector *vector,
                             struct mxref_error *error)
{
    struct mx_buffer *fields = &exporter->fields;
    fields->length = 0;
    if (!mx_write_case(fields, vector->batch, vector->row, MX_INPUTS, nullptr, false, error))
        return false;
    fields->bytes[fields->length - 1] = ' ';
    if (!exporter->options->omits_outputs &&
        !mx_write_case(fields, vector->batch, vector->row, MX_OUTPUTS, nullptr, false, error))
        return false;
    fields->length--;
    return true;
}

char *mx_start_line(struct mx_text_exporter *exporter, size_t capacity, struct mxref_error *error)
{
    return mx_buffer_reserve(&exporter->line, capacity + sizeof(struct mx_family_name) + 32, error);
}

bool mx_finish_line(struct mx_text_exporter *exporter, char *cursor, const struct mx_vector *vector,
                    struct mxref_error *error)
{
    cursor =
        stpcpy(stpcpy(stpcpy(cursor, " // "), vector->family), vector->is_free ? " free\n" : "\n");
    return mx_output_write(exporter->output, exporter->line.bytes,
                           (size_t)(cursor - exporter->line.bytes), error);
}

void mx_text_exporter_free(struct mx_text_exporter *exporter)
{
    mx_buffer_free(&exporter->fields);
    mx_buffer_free(&exporter->line);
}
