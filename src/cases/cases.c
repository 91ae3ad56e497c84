/* Allocates a batch of cases and its metadata in one block. */
#include "cases/cases.h"

#include <stdlib.h>

#include "base/memory.h"

size_t mx_get_case_capacity(const struct mx_section *section)
{
    const size_t cache_byte_count = 192 << 10, max_row_count = 8192;
    size_t row_size = 0;
    for (int port = 0; port < MX_PORT_COUNT; port++)
        row_size += mx_get_row_size(&section->ports[port]);
    return MX_MIN(mx_ceil_divide(cache_byte_count, MX_MAX(row_size, 1)), max_row_count);
}

bool mx_cases_reset(struct mx_cases *cases, const struct mx_section *section,
                    struct mxref_error *error)
{
    mx_cases_free(cases);
    size_t row_count = mx_get_case_capacity(section);
    size_t field_byte_count = mx_batch_get_size(section, MX_ALL_PORTS, row_count);
    size_t metadata_size = sizeof *cases->locations + sizeof *cases->families +
                           sizeof *cases->answer_statuses + sizeof *cases->has_mismatch;
    char *memory = malloc(field_byte_count + row_count * metadata_size);
    if (!memory)
        return MX_FAIL(error, "out of memory");
    *cases =
        (struct mx_cases){.batch = {.section = section}, .capacity = row_count, .memory = memory};
    mx_batch_bind(&cases->batch, MX_ALL_PORTS, row_count, memory);
    cases->locations = (uint64_t *)(memory + field_byte_count);
    cases->families = (struct mx_family_name *)(cases->locations + row_count);
    cases->answer_statuses = (uint8_t *)(cases->families + row_count);
    cases->has_mismatch = (bool *)(cases->answer_statuses + row_count);
    return true;
}

void mx_cases_free(struct mx_cases *cases)
{
    free(cases->memory);
    *cases = (struct mx_cases){0};
}
