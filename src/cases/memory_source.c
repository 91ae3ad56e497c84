/* A source that copies its cases from an array of batches. */
#include "cases/memory_source.h"

#include <stdlib.h>

#include "base/memory.h"

struct memory_source {
    struct mx_source source;
    const struct mx_batch *batches;
    size_t batch_count, started_count, row;
    uint64_t location;
};

static enum mx_read_status read_section(struct mx_source *source, struct mxref_error *error)
{
    struct memory_source *reader = (struct memory_source *)source;
    if (reader->started_count == reader->batch_count)
        return MX_READ_END;
    const struct mx_batch *batch = &reader->batches[reader->started_count++];
    source->section = *batch->section;
    source->case_count = batch->row_count;
    reader->row = 0;
    return mx_cases_reset(&source->cases, &source->section, error) ? MX_READ_OK : MX_READ_FAILED;
}

static enum mx_read_status read_cases(struct mx_source *source,
                                      [[maybe_unused]] struct mxref_error *error)
{
    struct memory_source *reader = (struct memory_source *)source;
    struct mx_cases *cases = &source->cases;
    const struct mx_batch *batch = &reader->batches[reader->started_count - 1];
    const struct mx_batch slice =
        mx_batch_slice(batch, reader->row, MX_MIN(batch->row_count - reader->row, cases->capacity));
    mx_batch_copy(&cases->batch, 0, &slice, MX_ALL_PORTS);
    cases->batch.row_count = slice.row_count;
    reader->row += slice.row_count;
    for (size_t row = 0; row < slice.row_count; row++) {
        cases->locations[row] = reader->location++;
        cases->families[row] = (struct mx_family_name){""};
        cases->answer_statuses[row] = MX_ANSWERED;
    }
    return slice.row_count ? MX_READ_OK : MX_READ_END;
}

static struct mx_source *clone_source(const struct mx_source *source, struct mxref_error *error)
{
    const struct memory_source *reader = (const struct memory_source *)source;
    return mx_open_memory_source(reader->batches, reader->batch_count, error);
}

static void close_source(struct mx_source *source)
{
    mx_cases_free(&source->cases);
    free(source);
}

struct mx_source *mx_open_memory_source(const struct mx_batch *batches, size_t batch_count,
                                        struct mxref_error *error)
{
    struct memory_source *reader = mx_allocate(1, sizeof *reader, error);
    if (!reader)
        return nullptr;
    *reader = (struct memory_source){.source = {.next_section = read_section,
                                                .next_cases = read_cases,
                                                .clone = clone_source,
                                                .close = close_source,
                                                .is_selected = true},
                                     .batches = batches,
                                     .batch_count = batch_count};
    return &reader->source;
}
