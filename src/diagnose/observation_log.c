/* Appends checked batches to a log, with the predecessor that stateful faults depend on. */
#include "diagnose/observation_log.h"

#include <stdlib.h>

constexpr size_t MAX_SMOKE_ROWS = 4608;
constexpr size_t MAX_SMOKE_BYTES = 10 << 20;

struct mx_case_context mx_checked_batch_get_context(const struct mx_checked_batch *checked_batch,
                                                    size_t row)
{
    struct mx_case_context context = mx_get_case_context(&checked_batch->model, row);
    if (row == 0) {
        context.previous = checked_batch->previous;
        context.previous_section = checked_batch->previous_section;
    }
    return context;
}

void mx_observation_log_init(struct mx_observation_log *log, const struct mx_section *section)
{
    *log = (struct mx_observation_log){.model.batch.section = section,
                                       .actual.batch.section = section};
}

static bool reserve_rows(struct mx_observation_log *log, size_t row_count,
                         struct mxref_error *error)
{
    if (row_count <= log->actual.capacity)
        return true;
    if (!mx_batch_buffer_reserve(&log->model, MX_ALL_PORTS, row_count, error))
        return false;
    for (int port = 0; port < MX_FIRST_OUTPUT; port++)
        log->actual.batch.ports[port] = log->model.batch.ports[port];
    uint8_t *roles = realloc(log->roles, log->model.capacity);
    if (!roles)
        return MX_FAIL(error, "out of memory");
    log->roles = roles;
    return mx_batch_buffer_reserve(&log->actual, MX_OUTPUTS, row_count, error);
}

static void append_rows(struct mx_observation_log *log, const struct mx_batch *model,
                        const struct mx_batch *actual, const uint8_t *roles)
{
    size_t first_row = log->model.batch.row_count;
    mx_batch_copy(&log->model.batch, first_row, model, MX_ALL_PORTS);
    mx_batch_copy(&log->actual.batch, first_row, actual, MX_OUTPUTS);
    memcpy(log->roles + first_row, roles, model->row_count);
    log->actual.batch.row_count = log->model.batch.row_count += model->row_count;
}

static bool add_predecessor(struct mx_observation_log *log,
                            const struct mx_checked_batch *checked_batch, struct mxref_error *error)
{
    const uint8_t role = checked_batch->previous.row_count ? MX_ROLE_CONTEXT : MX_ROLE_GAP;
    const struct mx_batch row = checked_batch->previous.row_count
                                    ? checked_batch->previous
                                    : mx_batch_slice(&checked_batch->model, 0, 1);
    append_rows(log, &row, &row, &role);
    if (!checked_batch->previous_section)
        return true;
    struct mx_section_switch *switches =
        mx_grow_array(log->section_switches, log->section_switch_count, sizeof *switches, error);
    if (!switches)
        return false;
    log->section_switches = switches;
    switches[log->section_switch_count++] = (struct mx_section_switch){
        .row = log->model.batch.row_count, .previous_section = checked_batch->previous_section};
    return true;
}

bool mx_observation_log_add(struct mx_observation_log *log,
                            const struct mx_checked_batch *checked_batch, bool is_contiguous,
                            struct mxref_error *error)
{
    size_t row_count = checked_batch->model.row_count;
    if (!reserve_rows(log, log->model.batch.row_count + row_count + 1, error) ||
        ((!is_contiguous || log->model.batch.row_count == 0) &&
         !add_predecessor(log, checked_batch, error)))
        return false;
    append_rows(log, &checked_batch->model, &checked_batch->actual, checked_batch->roles);
    const uint8_t *end = checked_batch->roles + row_count;
    for (const uint8_t *role = checked_batch->roles;
         (role = memchr(role, MX_ROLE_FAILED, (size_t)(end - role))); role++) {
        struct mx_case_origin *origins =
            mx_grow_array(log->origins, log->failure_count, sizeof *origins, error);
        if (!origins)
            return false;
        log->origins = origins;
        origins[log->failure_count++] = (struct mx_case_origin){
            .location = checked_batch->cases->locations[role - checked_batch->roles],
            .family = checked_batch->cases->families[role - checked_batch->roles]};
    }
    return true;
}

static int compare_rows(const void *row, const void *section_switch)
{
    size_t a = *(const size_t *)row, b = ((const struct mx_section_switch *)section_switch)->row;
    return (a > b) - (a < b);
}

struct mx_case_context mx_observation_log_get_context(const struct mx_observation_log *log,
                                                      size_t row)
{
    struct mx_case_context context = mx_get_case_context(&log->model.batch, row);
    if (log->roles[row - 1] == MX_ROLE_GAP)
        context.previous.row_count = 0;
    if (log->section_switch_count && !mx_is_observation_role(log->roles[row - 1])) {
        const struct mx_section_switch *section_switch =
            bsearch(&row, log->section_switches, log->section_switch_count, sizeof *section_switch,
                    compare_rows);
        context.previous_section = section_switch ? section_switch->previous_section : nullptr;
    }
    return context;
}

size_t mx_observation_log_get_size(const struct mx_observation_log *log)
{
    const struct mx_section *section = log->model.batch.section;
    size_t row_count = log->model.batch.row_count;
    return mx_batch_get_size(section, MX_ALL_PORTS, row_count) +
           mx_batch_get_size(section, MX_OUTPUTS, row_count) + row_count +
           log->failure_count * sizeof *log->origins +
           log->section_switch_count * sizeof *log->section_switches;
}

bool mx_observation_log_is_full(const struct mx_observation_log *log, size_t max_bytes)
{
    return mx_observation_log_get_size(log) >
           (log->model.batch.row_count > MAX_SMOKE_ROWS ? max_bytes : MAX_SMOKE_BYTES);
}

void mx_observation_log_clear(struct mx_observation_log *log)
{
    mx_batch_buffer_free(&log->model);
    mx_batch_buffer_free(&log->actual);
    free(log->roles);
    free(log->origins);
    free(log->section_switches);
    mx_observation_log_init(log, log->model.batch.section);
}
