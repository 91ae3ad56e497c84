/* Runs tensors as batches: repeats the tensor scale, and pads short blocks with zeros. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "engine/engine.h"
#include "format/section.h"

constexpr int FIELDS_PER_CHUNK = 1 << 16;

struct engine_rows_job {
    struct mx_engine engine;
    struct mx_batch cases; /* as if no block were short */
    size_t length, cases_per_row;
    bool is_ragged;
    atomic_bool is_out_of_memory;
};

static bool is_tensor_scale(int port)
{
    return port == MX_X_TENSOR || port == MX_Y_TENSOR;
}

static bool is_staged(const struct engine_rows_job *job, int port)
{
    bool is_per_element = port == MX_X || port == MX_RANDOM || port == MX_RESULT;
    return job->cases.section->ports[port].lane_count &&
           (is_tensor_scale(port) || (job->is_ragged && is_per_element));
}

/* Copies a port's fields between the caller's rows and the chunk that starts at `first_case`. */
static void copy_staged_port(const struct engine_rows_job *job, const struct mx_batch *chunk,
                             int port, size_t first_case)
{
    const struct mx_port *port_info = &chunk->section->ports[port];
    size_t row = first_case / job->cases_per_row, skipped_count = first_case % job->cases_per_row;
    for (size_t done_count = 0; done_count < chunk->row_count; row++, skipped_count = 0) {
        size_t case_count =
            MX_MIN(job->cases_per_row - skipped_count, chunk->row_count - done_count);
        size_t lane = skipped_count * port_info->lane_count,
               padded_size = case_count * mx_get_row_size(port_info);
        size_t size = MX_MIN(padded_size, (job->length - lane) * port_info->field_size);
        char *caller_fields =
            (char *)job->cases.ports[port] + (row * job->length + lane) * port_info->field_size;
        char *staging_fields = mx_get_row(chunk, port, done_count);
        if (mx_is_output_port(port)) {
            memcpy(caller_fields, staging_fields, size);
        } else {
            memcpy(staging_fields, caller_fields, size);
            memset(staging_fields + size, 0, padded_size - size);
        }
        done_count += case_count;
    }
}

static void run_chunk(const struct engine_rows_job *job, struct mx_batch chunk, size_t first_case)
{
    for (int port = 0; port < MX_PORT_COUNT; port++) {
        if (!is_staged(job, port))
            chunk.ports[port] =
                job->cases.ports[port] ? mx_get_row(&job->cases, port, first_case) : nullptr;
        else if (!mx_is_output_port(port) && !is_tensor_scale(port))
            copy_staged_port(job, &chunk, port, first_case);
    }
    mx_engine_run_serial(job->engine, &chunk);
    if (job->is_ragged)
        copy_staged_port(job, &chunk, MX_RESULT, first_case);
}

static void run_cases(void *context, size_t first_case, size_t case_count)
{
    struct engine_rows_job *job = context;
    const struct mx_section *section = job->cases.section;
    size_t chunk_capacity =
        MX_MIN(case_count, mx_ceil_divide(FIELDS_PER_CHUNK, section->ports[MX_X].lane_count));
    struct mx_batch chunk = {.section = section, .row_count = 0};
    [[gnu::cleanup(mx_free_pointer)]] void *memory =
        malloc(mx_batch_get_size(section, MX_ALL_PORTS, chunk_capacity));
    if (!memory) {
        job->is_out_of_memory = true;
        return;
    }
    mx_batch_bind(&chunk, MX_ALL_PORTS, chunk_capacity, memory);
    for (int port = 0; port < MX_PORT_COUNT; port++)
        if (is_tensor_scale(port) && is_staged(job, port))
            for (size_t row = 0; row < chunk_capacity; row++)
                memcpy((float *)chunk.ports[port] + row, job->cases.ports[port], sizeof(float));
    for (size_t done_count = 0; done_count < case_count; done_count += chunk_capacity) {
        chunk.row_count = MX_MIN(chunk_capacity, case_count - done_count);
        run_chunk(job, chunk, first_case + done_count);
    }
}

bool mx_engine_run_rows(struct mx_engine engine, const struct mx_batch *rows, size_t length,
                        struct mxref_error *error)
{
    if (rows->row_count == 0 || length == 0)
        return true;
    struct engine_rows_job job = {.engine = engine, .cases = *rows, .length = length};
    struct mx_section short_block_section;
    if (length < rows->section->ports[MX_X].lane_count) {
        short_block_section = *rows->section;
        short_block_section.keys.block = (int)length;
        mx_section_init_ports(&short_block_section);
        job.cases.section = &short_block_section;
    }
    const struct mx_section *section = job.cases.section;
    job.cases_per_row = mx_ceil_divide(length, section->ports[MX_X].lane_count);
    job.cases.row_count = rows->row_count * job.cases_per_row;
    job.is_ragged = length % section->ports[MX_X].lane_count != 0;
    if (job.is_ragged || (section->keys.tensor_scale && job.cases.row_count > 1))
        mx_run_parallel_for(engine.thread_count, job.cases.row_count,
                            mx_engine_get_grain(engine, section), run_cases, &job);
    else
        mx_engine_run(engine, &job.cases);
    return !job.is_out_of_memory || MX_FAIL(error, "out of memory");
}
