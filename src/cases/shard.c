/* A source that selects one shard of another source, and hashes all that it reads. */
#include "cases/shard.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* A section with no cases= is distributed round-robin, this many cases at a time. */
constexpr int STRIPE_LENGTH = 64;

constexpr uint64_t FNV_PRIME = 0x100000001b3;

bool mx_shard_parse(struct mx_shard *shard, const char *text, struct mxref_error *error)
{
    size_t length = strcspn(text, "/");
    const char *count = text + length + (text[length] == '/');
    uint64_t ordinal;
    if (!mx_parse_unsigned(&ordinal, text, length) ||
        !mx_parse_unsigned(&shard->count, count, strlen(count)) || shard->count > MX_MAX_SHARDS ||
        ordinal == 0 || ordinal > shard->count)
        return MX_FAIL(error,
                       "--shard cannot be '%s'; it takes I/N, with I from 1 to N and N up to %d",
                       mx_make_excerpt(text, strlen(text)).text, MX_MAX_SHARDS);
    shard->index = ordinal - 1;
    return true;
}

struct mx_case_range mx_shard_get_range(struct mx_shard shard, uint64_t case_count)
{
    uint64_t quotient = case_count / MX_MAX(shard.count, 1),
             remainder = case_count % MX_MAX(shard.count, 1);
    return (struct mx_case_range){shard.index * quotient + MX_MIN(shard.index, remainder),
                                  quotient + (shard.index < remainder)};
}

struct shard_source {
    struct mx_source source, *inner;
    struct mx_shard shard;
    bool yields_unselected;
    struct mx_digests *digests;
    uint64_t position; /* in the section */
    size_t row;        /* in the inner source's batch */
};

static void hash_bytes(uint64_t *digest, const void *bytes, size_t length)
{
    uint64_t state = *digest;
    for (size_t i = 0; i < length; i++)
        state = (state ^ ((const uint8_t *)bytes)[i]) * FNV_PRIME;
    *digest = state;
}

/* FNV-1a, a field at a time, so that neither batches nor byte order matter. */
static uint64_t hash_row(uint64_t state, const struct mx_batch *batch, size_t row, int first_port,
                         int end_port)
{
    for (int id = first_port; id < end_port; id++) {
        const struct mx_port *port = &batch->section->ports[id];
        for (size_t i = 0, word_count = port->lane_count * mx_ceil_divide(port->field_size, 8);
             i < word_count; i++) {
            state = (state ^ mx_get_field(batch, id, row, i)) * FNV_PRIME;
            state ^= state >> 32;
        }
    }
    return state;
}

static void hash_inputs(uint64_t *digest, const struct mx_batch *batch)
{
    for (size_t row = 0; row < batch->row_count; row++)
        *digest = hash_row(*digest, batch, row, 0, MX_FIRST_OUTPUT);
}

/* The status is offset by 1, so that all-zero answers change a zero digest. */
static void hash_answers(uint64_t *digest, const struct mx_cases *cases)
{
    for (size_t row = 0; row < cases->batch.row_count; row++) {
        const uint8_t state = cases->answer_statuses[row] + 1;
        hash_bytes(digest, &state, 1);
        if (cases->answer_statuses[row] == MX_ANSWERED)
            *digest = hash_row(*digest, &cases->batch, row, MX_FIRST_OUTPUT, MX_PORT_COUNT);
    }
}

static enum mx_read_status read_section(struct mx_source *source, struct mxref_error *error)
{
    struct shard_source *wrapper = (struct shard_source *)source;
    const struct mx_source *inner = wrapper->inner;
    enum mx_read_status status = inner->next_section(wrapper->inner, error);
    if (status != MX_READ_OK)
        return status;
    source->section = inner->section;
    source->output_origin = inner->output_origin;
    source->case_count = inner->case_count == MX_UNKNOWN_COUNT
                             ? MX_UNKNOWN_COUNT
                             : mx_shard_get_range(wrapper->shard, inner->case_count).count;
    wrapper->position = 0;
    wrapper->row = SIZE_MAX;
    if (wrapper->digests) {
        const struct mx_keys_text text = mx_format_section(&inner->section);
        hash_bytes(&wrapper->digests->cases, text.text, strlen(text.text));
    }
    return status;
}

/* The number of consecutive cases from `position` that are all in this shard, or all outside it. */
static uint64_t get_run_length(const struct shard_source *wrapper, bool *is_in_shard)
{
    uint64_t position = wrapper->position;
    if (wrapper->inner->case_count == MX_UNKNOWN_COUNT) {
        *is_in_shard = position / STRIPE_LENGTH % wrapper->shard.count == wrapper->shard.index;
        return STRIPE_LENGTH - position % STRIPE_LENGTH;
    }
    struct mx_case_range range = mx_shard_get_range(wrapper->shard, wrapper->inner->case_count);
    *is_in_shard = position >= range.first && position - range.first < range.count;
    return position < range.first ? range.first - position
           : *is_in_shard         ? range.first + range.count - position
                                  : UINT64_MAX;
}

static enum mx_read_status read_cases(struct mx_source *source, struct mxref_error *error)
{
    struct shard_source *wrapper = (struct shard_source *)source;
    const struct mx_cases *inner_cases = &wrapper->inner->cases;
    do {
        if (wrapper->row >= inner_cases->batch.row_count) {
            /* The caller has by now filled in the answers of the previous batch. */
            if (wrapper->digests && wrapper->yields_unselected && wrapper->row != SIZE_MAX)
                hash_answers(&wrapper->digests->answers, inner_cases);
            enum mx_read_status status = wrapper->inner->next_cases(wrapper->inner, error);
            if (status != MX_READ_OK)
                return status;
            if (wrapper->digests)
                hash_inputs(&wrapper->digests->cases, &inner_cases->batch);
            wrapper->row = 0;
        }
        size_t row = wrapper->row;
        uint64_t run_length = get_run_length(wrapper, &source->is_selected);
        size_t count = (size_t)MX_MIN(run_length, inner_cases->batch.row_count - row);
        source->is_selected = source->is_selected && wrapper->inner->is_selected;
        source->cases = (struct mx_cases){.batch = mx_batch_slice(&inner_cases->batch, row, count),
                                          .capacity = inner_cases->capacity,
                                          .locations = inner_cases->locations + row,
                                          .families = inner_cases->families + row,
                                          .answer_statuses = inner_cases->answer_statuses + row,
                                          .has_mismatch = inner_cases->has_mismatch + row};
        wrapper->row += count;
        wrapper->position += count;
    } while (!source->is_selected && !wrapper->yields_unselected);
    return MX_READ_OK;
}

static struct mx_source *clone_source(const struct mx_source *source, struct mxref_error *error)
{
    const struct shard_source *wrapper = (const struct shard_source *)source;
    return mx_open_shard_source(wrapper->inner->clone(wrapper->inner, error), wrapper->shard,
                                wrapper->yields_unselected, nullptr, error);
}

static void close_source(struct mx_source *source)
{
    struct mx_source *inner = ((struct shard_source *)source)->inner;
    inner->close(inner);
    free(source);
}

struct mx_source *mx_open_shard_source(struct mx_source *inner, struct mx_shard shard,
                                       bool yields_unselected, struct mx_digests *digests,
                                       struct mxref_error *error)
{
    if (!inner || shard.count == 0)
        return inner;
    struct shard_source *wrapper = mx_allocate(1, sizeof *wrapper, error);
    if (!wrapper) {
        inner->close(inner);
        return nullptr;
    }
    *wrapper = (struct shard_source){.source = {.next_section = read_section,
                                                .next_cases = read_cases,
                                                .clone = clone_source,
                                                .close = close_source,
                                                .file_name = inner->file_name},
                                     .inner = inner,
                                     .shard = shard,
                                     .yields_unselected = yields_unselected,
                                     .digests = digests};
    return &wrapper->source;
}
