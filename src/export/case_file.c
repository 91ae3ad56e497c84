/* Generates and formats a case file in parallel. */
#include "export/case_file.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "cases/reader.h"
#include "cases/writer.h"
#include "checker/checker.h"

/*
 * Workers claim a section's batches in order, and each writes once the previous batch is written.
 */
struct export_job {
    const struct mx_export_options *options;
    struct mx_schedule schedule;
    struct mx_output *output; /* nullptr to only count the cases that are not free */
    size_t capacity;

    pthread_mutex_t lock;
    pthread_cond_t batch_written;
    uint64_t claimed_count, written_count; /* cases */
    uint64_t kept_count;
    bool has_failed;
    struct mxref_error *error;
};

struct export_worker {
    struct mx_cases cases;
    struct mx_checker checker;
    struct mx_buffer text;
    uint64_t kept_count;
    struct mxref_error error;
};

static bool format_batch(const struct export_job *job, struct export_worker *worker,
                         uint64_t first_index, size_t count)
{
    const struct mx_export_options *options = job->options;
    const struct mx_cases *cases = &worker->cases;
    mx_generate_cases(&job->schedule, job->schedule.first_index + first_index, count,
                      &worker->cases);
    worker->text.length = 0;
    if (options->omits_outputs && !options->omits_free_cases)
        return mx_write_rows(&worker->text, &cases->batch, MX_INPUTS, &worker->error);
    mx_checker_load(&worker->checker, &cases->batch);
    for (size_t row = 0; row < count; row++) {
        struct mx_check_result check_result;
        mx_checker_check_expected(&worker->checker, row, &check_result);
        if (options->omits_free_cases && check_result.choice_mask)
            continue;
        worker->kept_count++;
        if (job->output &&
            !mx_write_case(&worker->text, &worker->checker.expected, row,
                           options->omits_outputs ? MX_INPUTS : MX_ALL_PORTS,
                           options->omits_outputs ? nullptr : cases->families[row].text,
                           check_result.choice_mask, &worker->error))
            return false;
    }
    return true;
}

/* Call with the lock held. */
static void record_failure(struct export_job *job, const struct export_worker *worker)
{
    if (!job->has_failed)
        *job->error = worker->error;
    job->has_failed = true;
    pthread_cond_broadcast(&job->batch_written);
}

static void run_worker(void *context, [[maybe_unused]] size_t first_worker,
                       [[maybe_unused]] size_t worker_count)
{
    struct export_job *job = context;
    const struct mx_section *section = job->schedule.section;
    struct export_worker worker = {0};
    const struct mx_engine engine = {.kind = job->options->engine.kind, .thread_count = 1};
    bool ok = mx_cases_reset(&worker.cases, section, &worker.error) &&
              mx_checker_reset(&worker.checker, engine, section, job->capacity, &worker.error);
    pthread_mutex_lock(&job->lock);
    while (ok && !job->has_failed && job->claimed_count < job->schedule.case_count) {
        uint64_t first_index = job->claimed_count;
        size_t count = (size_t)MX_MIN(job->schedule.case_count - first_index, job->capacity);
        job->claimed_count += count;
        pthread_mutex_unlock(&job->lock);
        ok = format_batch(job, &worker, first_index, count);
        pthread_mutex_lock(&job->lock);
        while (ok && !job->has_failed && job->written_count != first_index)
            pthread_cond_wait(&job->batch_written, &job->lock);
        if (!ok || job->has_failed)
            break;
        pthread_mutex_unlock(&job->lock);
        ok = !job->output ||
             mx_output_write(job->output, worker.text.bytes, worker.text.length, &worker.error);
        pthread_mutex_lock(&job->lock);
        job->written_count += ok ? count : 0;
        pthread_cond_broadcast(&job->batch_written);
    }
    if (!ok)
        record_failure(job, &worker);
    job->kept_count += worker.kept_count;
    pthread_mutex_unlock(&job->lock);
    mx_cases_free(&worker.cases);
    mx_checker_free(&worker.checker);
    mx_buffer_free(&worker.text);
}

static bool run_job(struct export_job *job, struct mx_output *output)
{
    uint64_t batch_count = (MX_MAX(job->schedule.case_count, 1) - 1) / job->capacity + 1;
    int thread_count = (int)MX_MIN(
        (uint64_t)mx_resolve_thread_count(job->options->engine.thread_count), batch_count);
    job->output = output;
    job->claimed_count = job->written_count = job->kept_count = 0;
    mx_run_parallel_for(thread_count, (size_t)thread_count, 1, run_worker, job);
    return !job->has_failed;
}

static bool export_section(struct mx_output *output, const struct mx_section *section,
                           const struct mx_export_options *options, struct mxref_error *error)
{
    struct export_job job = {.options = options,
                             .capacity = mx_get_case_capacity(section),
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .batch_written = PTHREAD_COND_INITIALIZER,
                             .error = error};
    mx_schedule_init(&job.schedule, section, &options->stimulus);
    if (options->omits_free_cases && !run_job(&job, nullptr))
        return false;
    struct mx_buffer header = {0};
    bool ok = mx_write_section_header(
                  &header, section,
                  options->omits_free_cases ? job.kept_count : job.schedule.case_count, error) &&
              mx_output_write(output, header.bytes, header.length, error);
    mx_buffer_free(&header);
    return ok && run_job(&job, output);
}

bool mx_export_cases(struct mx_output *output, const struct mx_section *sections, size_t count,
                     const struct mx_export_options *options, struct mxref_error *error)
{
    if (!options->omits_outputs)
        fprintf(
            output->stream,
            "#" MX_GENERATED_COMMENT "%s, seed %" PRIu64
            ". Each line is INPUTS : OUTPUTS, as bits in hex.\n"
            "# Other answers pass too where a comment says so; elsewhere every bit is required.\n",
            mx_level_names[options->stimulus.level], options->stimulus.seed);
    for (size_t i = 0; i < count; i++)
        if (!export_section(output, &sections[i], options, error))
            return false;
    return true;
}
