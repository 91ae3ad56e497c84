/* Vectors for numpy.load. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cases/signature.h"
#include "export/npy_record.h"

struct npy_exporter {
    struct mx_output *output;
    enum mx_port_set port_set;
    uint8_t *record;
    size_t record_size;
};

static void write_header(const struct npy_exporter *file,
                         const struct mx_vector_selection *selection)
{
    constexpr int ALIGNMENT = 64;
    char header[sizeof(struct mx_npy_dictionary) + 32];
    int dictionary_length = snprintf(
        header, sizeof header, "%s%" PRIu64 ",), }",
        mx_npy_format_dictionary(selection->section, file->port_set).text, selection->case_count);
    int length = ((MX_NPY_PREFIX_BYTES + dictionary_length) / ALIGNMENT + 1) * ALIGNMENT -
                 MX_NPY_PREFIX_BYTES;
    fprintf(file->output->stream, MX_NPY_MAGIC "\1%c%c%c%-*s\n", 0, length & 0xff, length >> 8,
            length - 1, header);
}

static bool write_record(void *context, const struct mx_vector *vector, struct mxref_error *error)
{
    const struct npy_exporter *file = context;
    file->record[0] = vector->is_free;
    strncpy((char *)file->record + 1, vector->family, sizeof(struct mx_family_name));
    mx_npy_pack(file->record, vector->batch, vector->row, file->port_set);
    return mx_output_write(file->output, file->record, file->record_size, error);
}

bool mx_export_npy(struct mx_output *output, const struct mx_section *sections,
                   size_t section_count, const struct mx_export_options *options,
                   struct mxref_error *error)
{
    if (section_count > 1)
        return MX_FAIL(error,
                       "a .npy file holds one section, and these keys select %zu: give more keys, "
                       "or a directory, as in -o vectors/",
                       section_count);
    struct npy_exporter file = {.output = output, .port_set = mx_get_exported_sides(options)};
    file.record_size = mx_npy_get_record_size(sections, file.port_set);
    struct mx_vector_selection *selection =
        mx_select_vectors(sections, &section_count, options, error);
    file.record = selection ? mx_allocate(1, file.record_size, error) : nullptr;
    if (file.record)
        write_header(&file, selection);
    bool ok = file.record && mx_visit_vectors(selection, options, write_record, &file, error);
    free(file.record);
    free(selection);
    return ok;
}
