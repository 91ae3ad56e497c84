/* Reads the npy format, as mxref wrote it or as numpy.save rewrote it. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "export/import.h"
#include "export/npy_record.h"

struct npy_importer {
    struct mx_importer importer;
    FILE *file;
    char header[UINT16_MAX + 1];
    enum mx_port_set port_set;
    uint8_t *record;
    size_t record_size;
};

static bool read_dictionary(struct npy_importer *npy)
{
    uint8_t prefix[MX_NPY_PREFIX_BYTES];
    return fread(prefix, sizeof prefix, 1, npy->file) == 1 && prefix[6] == 1 &&
           fread(npy->header, (size_t)(prefix[8] | prefix[9] << 8), 1, npy->file) == 1 &&
           strncmp(npy->header, MX_NPY_HEADER_START, strlen(MX_NPY_HEADER_START)) == 0;
}

/* The keys determine the members, so the rest of the header is only compared. */
static bool read_header(struct npy_importer *npy, struct mxref_error *error)
{
    struct mx_source *source = &npy->importer.source;
    const char *keys = read_dictionary(npy) ? strchr(npy->header, '@') : nullptr;
    if (!keys)
        return MX_FAIL(error, "this array is not from mxref gen --as npy; the cases come first, "
                              "and then the answers");
    if (strtoull(npy->header + strlen(MX_NPY_HEADER_START), nullptr, 10) > MX_EXPORT_VERSION)
        return MX_FAIL(error, "this version of the npy form needs a newer mxref");
    if (!mx_section_parse(&source->section, keys + 1, strcspn(keys + 1, "'"), error))
        return false;
    npy->port_set = strstr(keys, "('result', ") ? MX_ALL_PORTS : MX_INPUTS;
    const struct mx_npy_dictionary expected =
        mx_npy_format_dictionary(&source->section, npy->port_set);
    const char *count_text = npy->header + strlen(expected.text);
    size_t digit_count = strspn(count_text, "0123456789");
    if (strncmp(npy->header, expected.text, strlen(expected.text)) != 0 ||
        strncmp(count_text + digit_count, ",)", 2) != 0 ||
        !mx_parse_unsigned(&source->case_count, count_text, digit_count))
        return MX_FAIL(error, "the array's members or shape are not as mxref gen wrote them");
    npy->record_size = mx_npy_get_record_size(&source->section, npy->port_set);
    npy->record = mx_allocate(1, npy->record_size, error);
    return npy->record != nullptr;
}

static enum mx_read_status read_section(struct mx_importer *importer, struct mxref_error *error)
{
    struct npy_importer *npy = (struct npy_importer *)importer;
    if (npy->record && getc(npy->file) == EOF)
        return MX_READ_END;
    if (npy->record)
        mx_error_set(error, "bytes follow the last case");
    else if (read_header(npy, error))
        return MX_READ_OK;
    (void)MX_FAIL_WITH_PREFIX(error, "%s: ", importer->source.file_name);
    return MX_READ_FAILED;
}

static bool read_case(struct mx_importer *importer, size_t row, struct mxref_error *error)
{
    struct npy_importer *npy = (struct npy_importer *)importer;
    const struct mx_cases *cases = &importer->source.cases;
    importer->location++;
    if (fread(npy->record, npy->record_size, 1, npy->file) != 1)
        return MX_FAIL(error, "%s: the file ends %" PRIu64 " short of its %" PRIu64 " cases",
                       importer->source.file_name, importer->remaining_count,
                       importer->source.case_count);
    for (size_t i = 1; i + 1 < MX_NPY_FIRST_PORT_OFFSET && isgraph(npy->record[i]); i++)
        cases->families[row].text[i - 1] = (char)npy->record[i];
    if (npy->port_set == MX_ALL_PORTS)
        cases->answer_statuses[row] = MX_ANSWERED;
    return mx_npy_unpack(npy->record, &cases->batch, row, npy->port_set, error) ||
           MX_FAIL_WITH_PREFIX(error, "%s:%" PRIu64 ": ", importer->source.file_name,
                               importer->location);
}

static void release_importer(struct mx_importer *importer)
{
    struct npy_importer *npy = (struct npy_importer *)importer;
    free(npy->record);
    fclose(npy->file);
}

struct mx_importer *mx_open_npy_importer(const char *path, struct mxref_error *error)
{
    struct npy_importer *npy = mx_allocate(1, sizeof *npy, error);
    if (!npy)
        return nullptr;
    npy->importer = (struct mx_importer){
        .read_section = read_section, .read_case = read_case, .release = release_importer};
    npy->file = fopen(path, "re");
    if (npy->file)
        return &npy->importer;
    mx_error_set(error, "cannot open %s: %s", path, strerror(errno));
    free(npy);
    return nullptr;
}
