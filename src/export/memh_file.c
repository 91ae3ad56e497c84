/* Vectors for $readmemh: a word for each case, and all words of one width. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cases/word.h"
#include "export/text.h"

struct memh_exporter {
    struct mx_text_exporter exporter;
    size_t padding_length; /* digits between the mark and this section's fields */
};

static bool write_word(void *context, const struct mx_vector *vector, struct mxref_error *error)
{
    struct memh_exporter *file = context;
    const struct mx_buffer *fields = &file->exporter.fields;
    if (!mx_format_vector_fields(&file->exporter, vector, error))
        return false;
    char *cursor = mx_start_line(&file->exporter, file->padding_length + fields->length, error);
    if (!cursor)
        return false;
    cursor = stpcpy(cursor, vector->is_free ? "81_" : "80_");
    if (file->padding_length) {
        cursor = (char *)memset(cursor, '0', file->padding_length) + file->padding_length;
        *cursor++ = '_';
    }
    /* A space would end the word. */
    for (size_t i = 0; i < fields->length; i++)
        cursor[i] = (char)(fields->bytes[i] == ' ' ? '_' : fields->bytes[i]);
    return mx_finish_line(&file->exporter, cursor + fields->length, vector, error);
}

bool mx_export_memh(struct mx_output *output, const struct mx_section *sections,
                    size_t section_count, const struct mx_export_options *options,
                    struct mxref_error *error)
{
    struct mx_vector_selection *selections =
        mx_select_vectors(sections, &section_count, options, error);
    if (!selections)
        return false;
    enum mx_port_set port_set = mx_get_exported_sides(options);
    size_t max_byte_count = 0;
    uint64_t word_count = 0;
    for (size_t i = 0; i < section_count; i++) {
        max_byte_count =
            MX_MAX(max_byte_count, mx_get_word_byte_count(selections[i].section, port_set));
        word_count += selections[i].case_count;
    }
    struct memh_exporter file = {.exporter = {.output = output, .options = options}};
    mx_write_signature(&file.exporter, "memh", selections, section_count);
    fprintf(output->stream,
            "// logic [%zu:0] vectors[0:%" PRIu64 "];\n"
            "// The top byte, [%zu:%zu], is %x where every output bit is required, and %x where\n"
            "// other answers pass too. A word with any other value there was not loaded.\n"
            "// In each range below, the first field is on top.\n",
            8 * max_byte_count + 7, word_count - 1, 8 * max_byte_count + 7, 8 * max_byte_count,
            MX_MARK_EXACT, MX_MARK_FREE);
    bool ok = true;
    uint64_t address = 0;
    for (size_t i = 0; ok && i < section_count; address += selections[i++].case_count) {
        mx_write_section_layout(&file.exporter, &selections[i], true);
        fprintf(output->stream, "//   words %" PRIu64 " to %" PRIu64 "\n", address,
                address + selections[i].case_count - 1);
        file.padding_length =
            2 * (max_byte_count - mx_get_word_byte_count(selections[i].section, port_set));
        ok = mx_visit_vectors(&selections[i], options, write_word, &file, error);
    }
    mx_text_exporter_free(&file.exporter);
    free(selections);
    return ok;
}
