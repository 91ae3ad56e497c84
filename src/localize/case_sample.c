/* Reservoir sampling, separately of failures and of other cases, so that rare failures survive. */
#include "localize/case_sample.h"

#include "base/memory.h"
#include "base/random.h"

/* Limits for each reservoir. A lane costs less in a dot product, where it is not an output. */
constexpr size_t MAX_CASE_COUNT = 6144;
constexpr size_t MAX_OUTPUT_LANE_COUNT = 96 << 10;
constexpr size_t MAX_INPUT_LANE_COUNT = 512 << 10;

static size_t get_capacity(const struct mx_section *section)
{
    size_t capacity = MX_MIN(MAX_OUTPUT_LANE_COUNT / section->ports[MX_RESULT].lane_count,
                             MAX_INPUT_LANE_COUNT / section->ports[MX_X].lane_count);
    return MX_MIN(MX_MAX(capacity, 1), MAX_CASE_COUNT);
}

/* A record has the expected, previous and actual rows, previous.row_count, and the marks. */
static size_t get_rows_size(const struct mx_section *section)
{
    return 2 * mx_batch_get_size(section, MX_ALL_PORTS, 1) +
           mx_batch_get_size(section, MX_OUTPUTS, 1);
}

static size_t get_record_size(const struct mx_section *section)
{
    return get_rows_size(section) +
           mx_ceil_divide(1 + mx_count_fields(section, true), sizeof(uint64_t)) * sizeof(uint64_t);
}

static struct mx_marked_case bind_record(const struct mx_section *section, char *record)
{
    const size_t row_size = mx_batch_get_size(section, MX_ALL_PORTS, 1);
    const uint8_t *bytes = (uint8_t *)record + get_rows_size(section);
    struct mx_marked_case bound = {.expected = {.section = section, .row_count = 1},
                                   .previous = {.section = section, .row_count = *bytes++}};
    mx_batch_bind(&bound.expected, MX_ALL_PORTS, 1, record);
    mx_batch_bind(&bound.previous, MX_ALL_PORTS, 1, record + row_size);
    bound.actual = bound.expected;
    mx_batch_bind(&bound.actual, MX_OUTPUTS, 1, record + 2 * row_size);
    for (int port = MX_FIRST_OUTPUT; port < MX_PORT_COUNT; port++) {
        bound.marks[port] = bytes;
        bytes += section->ports[port].lane_count;
    }
    return bound;
}

static void write_record(const struct mx_section *section, char *record,
                         const struct mx_marked_case *source)
{
    memset(record, 0, get_record_size(section));
    record[get_rows_size(section)] = (char)source->previous.row_count;
    const struct mx_marked_case bound = bind_record(section, record);
    mx_batch_copy(&bound.expected, 0, &source->expected, MX_ALL_PORTS);
    mx_batch_copy(&bound.actual, 0, &source->actual, MX_OUTPUTS);
    if (source->previous.row_count)
        mx_batch_copy(&bound.previous, 0, &source->previous, MX_ALL_PORTS);
    for (int port = MX_FIRST_OUTPUT; port < MX_PORT_COUNT; port++)
        if (source->marks[port])
            memcpy((uint8_t *)bound.marks[port], source->marks[port],
                   section->ports[port].lane_count);
}

static bool has_failed_field(const struct mx_section *section,
                             const struct mx_marked_case *marked_case)
{
    for (int port = MX_FIRST_OUTPUT; port < MX_PORT_COUNT; port++)
        for (size_t lane = 0; marked_case->marks[port] && lane < section->ports[port].lane_count;
             lane++)
            if (mx_is_failure_mark(marked_case->marks[port][lane]))
                return true;
    return false;
}

/* A section starts with its directed cases, so the first half of a reservoir is never replaced. */
static size_t draw_replaced_index(uint64_t case_index, size_t capacity)
{
    struct mx_random random = mx_random_create(0, 0, case_index);
    const size_t fixed_count = capacity / 2;
    uint64_t index =
        fixed_count + mx_random_draw_bits(&random, 64) % (case_index + 1 - fixed_count);
    return (size_t)MX_MIN(index, capacity);
}

bool mx_case_sample_add(struct mx_case_sample *sample, const struct mx_marked_case *marked_case,
                        struct mxref_error *error)
{
    const struct mx_section *section = sample->section;
    struct mx_reservoir *reservoir = &sample->reservoirs[has_failed_field(section, marked_case)];
    const size_t capacity = get_capacity(section);
    size_t index = reservoir->count;
    if (index == capacity) {
        index = draw_replaced_index(reservoir->offered_count, capacity);
    } else {
        if (!mx_buffer_reserve(&reservoir->records, get_record_size(section), error))
            return false;
        reservoir->records.length += get_record_size(section);
        reservoir->count++;
    }
    reservoir->offered_count++;
    if (index < capacity)
        write_record(section, reservoir->records.bytes + index * get_record_size(section),
                     marked_case);
    return true;
}

void mx_case_sample_free(struct mx_case_sample *sample)
{
    mx_buffer_free(&sample->reservoirs[false].records);
    mx_buffer_free(&sample->reservoirs[true].records);
    *sample = (struct mx_case_sample){.section = sample->section};
}

struct mx_marked_case mx_case_sample_get(const struct mx_case_sample *sample, size_t index)
{
    const size_t failure_count = mx_case_sample_count_failures(sample);
    const bool is_failure = index < failure_count;
    return bind_record(sample->section, sample->reservoirs[is_failure].records.bytes +
                                            (is_failure ? index : index - failure_count) *
                                                get_record_size(sample->section));
}

bool mx_case_sample_has_mark(const struct mx_case_sample *sample, enum mx_port_id port,
                             enum mx_field_mark mark)
{
    for (size_t i = 0; i < mx_case_sample_count_failures(sample); i++)
        if (memchr(mx_case_sample_get(sample, i).marks[port], mark,
                   sample->section->ports[port].lane_count))
            return true;
    return false;
}

void mx_case_sample_exclude_explained(struct mx_case_sample *sample, enum mx_port_id port)
{
    for (size_t i = 0; i < mx_case_sample_count_failures(sample); i++) {
        uint8_t *marks = (uint8_t *)mx_case_sample_get(sample, i).marks[port];
        for (size_t lane = 0; lane < sample->section->ports[port].lane_count; lane++)
            marks[lane] = marks[lane] == MX_MARK_EXPLAINED ? MX_MARK_EXCLUDED : marks[lane];
    }
}
