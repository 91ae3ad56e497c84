/*
 * Each round runs many variants of every example at once. The next round starts from the simplest
 * that still fails, and also combines the successful changes. A known fault is first shrunk on the
 * fault injector, so that the DUT only has to confirm the result.
 */
#include <stdlib.h>

#include "cases/memory_source.h"
#include "diagnose/cause_table.h"
#include "diagnose/private.h"

constexpr int MAX_TASKS = 96;
constexpr int MAX_LANES = 4096;
constexpr int MAX_SIMULATED_ROUNDS = 16;
constexpr int MAX_DUT_RESTARTS = 4; /* for the whole run: all tasks share each restart */

static const struct mx_engine engine = {.kind = MX_ENGINE_EMU, .thread_count = 1};

/* The state of shrinking one cause's example. */
struct shrink_task {
    struct mx_cause_table *table;
    size_t entry_index;
    struct mx_batch_buffer parent;   /* the one row that the variants come from */
    uint64_t complexity;             /* of `parent` */
    size_t lane;                     /* the mismatched lane of `parent` */
    struct mx_batch_buffer variants; /* for this round; the outputs are the answers */
    bool has_simulated_result;       /* variant 0 is the result of simulation */
    /* For each variant: it was answered and, after selection, it also fails and is simpler. */
    bool *is_usable;
    bool is_done;
};

static struct mx_failure *get_failure(const struct shrink_task *task)
{
    return &task->table->entries[task->entry_index]->cause.failure;
}

static void free_task(struct shrink_task *task)
{
    mx_batch_buffer_free(&task->parent);
    mx_batch_buffer_free(&task->variants);
    free(task->is_usable);
}

static bool set_parent(struct shrink_task *task, const struct mx_batch *batch, size_t row,
                       uint64_t complexity, struct mxref_error *error)
{
    task->complexity = complexity;
    task->parent.batch.row_count = 0;
    return mx_batch_buffer_append(&task->parent, batch, row, error);
}

/* Returns whether a variant's answer has the task's cause, and if so sets `*complexity`. */
static bool evaluate_variant(struct shrink_task *task, const struct mx_checker *checker, size_t row,
                             uint64_t *complexity)
{
    const struct mx_case_context context = {.model = mx_batch_slice(&checker->expected, row, 1)};
    const struct mx_batch actual = mx_batch_slice(&task->variants.batch, row, 1);
    mx_attribute_mismatches(&task->table->attribution, &context, &actual);
    return !task->table->attribution.refuted_mask &&
           mx_cause_table_get_complexity(task->table, task->entry_index, complexity);
}

/* Appends the best variant to `next`, then merges in the other successful changes one by one. */
static bool combine_variants(struct mx_batch_buffer *next, const struct shrink_task *task,
                             size_t best_row, const bool *is_simpler, struct mxref_error *error)
{
    const struct mx_batch *variants = &task->variants.batch;
    if (!mx_batch_buffer_append(next, variants, best_row, error))
        return false;
    for (size_t row = 0; row < variants->row_count; row++) {
        const struct mx_batch variant = mx_batch_slice(variants, row, 1);
        struct mx_batch merged = mx_batch_slice(&next->batch, next->batch.row_count - 1, 1);
        uint64_t complexity = is_simpler[row] ? mx_compute_case_complexity(&merged) : 0;
        if (is_simpler[row])
            mx_merge_simplifications(&merged, &task->parent.batch, &variant);
        if (!is_simpler[row] || mx_compute_case_complexity(&merged) == complexity)
            continue;
        /* Appending may reallocate `next`, which `merged` points into. */
        [[gnu::cleanup(mx_batch_buffer_free)]] struct mx_batch_buffer copy = {
            .batch = {.section = variants->section}};
        if (!mx_batch_buffer_append(&copy, &merged, 0, error) ||
            !mx_batch_buffer_append(next, &copy.batch, 0, error))
            return false;
    }
    return true;
}

static void simulate_answers(struct shrink_task *task, const struct mx_checker *checker)
{
    struct mx_attribution *attribution = &task->table->attribution;
    struct mx_fault_injector *injector = &attribution->predictor.injector;
    mx_injector_set_faults(injector, &attribution->fault_set);
    for (size_t row = 0; row < task->variants.batch.row_count; row++) {
        const struct mx_case_context context = {.model =
                                                    mx_batch_slice(&checker->expected, row, 1)};
        mx_injector_simulate(injector, &context, nullptr);
        mx_batch_copy(&task->variants.batch, row, &injector->row, MX_OUTPUTS);
        task->is_usable[row] = true;
    }
}

/* Returns the simplest variant with the task's cause, or the row count if none beats the parent. */
static size_t select_simplest_variant(struct shrink_task *task, const struct mx_checker *checker,
                                      bool is_live, uint64_t *min_complexity)
{
    size_t count = task->variants.batch.row_count, best_row = count;
    *min_complexity = task->complexity;
    for (size_t row = 0; row < count; row++) {
        uint64_t complexity = 0;
        task->is_usable[row] = task->is_usable[row] &&
                               evaluate_variant(task, checker, row, &complexity) &&
                               complexity < task->complexity;
        if (!task->is_usable[row] || complexity >= *min_complexity)
            continue;
        *min_complexity = complexity;
        best_row = row;
        task->lane = mx_get_field_lane(mx_find_attributed_field(
            &task->table->attribution, MX_MIN(task->entry_index, MX_UNKNOWN_CAUSE_BIT)));
        if (is_live && mx_cause_table_update_example(task->table, task->entry_index))
            get_failure(task)->is_shrunk = true;
    }
    return best_row;
}

static bool generate_variants(struct shrink_task *task, struct mxref_error *error)
{
    free(task->is_usable);
    task->is_usable = nullptr;
    return mx_add_simpler_cases(&task->variants, &task->parent.batch, task->lane, error) &&
           (task->is_usable = mx_allocate(task->variants.batch.row_count, sizeof(bool), error));
}

/* Evaluates the DUT's answers, or simulated ones unless `is_live`, and prepares the next round. */
static bool finish_round(struct shrink_task *task, bool is_live, struct mxref_error *error)
{
    const struct mx_batch *variants = &task->variants.batch;
    struct mx_batch_buffer next = {.batch = {.section = variants->section}};
    [[gnu::cleanup(mx_checker_free)]] struct mx_checker checker = {};
    if (!mx_checker_reset(&checker, engine, variants->section, variants->row_count, error))
        return false;
    mx_checker_load(&checker, variants);
    if (!is_live)
        simulate_answers(task, &checker);
    uint64_t complexity = 0;
    size_t best_row = select_simplest_variant(task, &checker, is_live, &complexity);
    task->is_done =
        best_row == variants->row_count || (task->has_simulated_result && best_row == 0);
    task->has_simulated_result = false;
    bool ok = task->is_done || (combine_variants(&next, task, best_row, task->is_usable, error) &&
                                set_parent(task, variants, best_row, complexity, error));
    mx_batch_buffer_free(&task->variants);
    task->variants = next;
    return ok && (task->is_done || generate_variants(task, error));
}

static bool start_task(struct shrink_task *task, struct mxref_error *error)
{
    const struct mx_failure *failure = get_failure(task);
    task->parent.batch.section = task->variants.batch.section = failure->actual.section;
    task->lane = failure->mismatch.lane;
    return set_parent(task, &failure->actual, 0,
                      task->table->entries[task->entry_index]->complexity, error) &&
           generate_variants(task, error);
}

static bool shrink_in_simulation(struct shrink_task *task, struct mxref_error *error)
{
    [[gnu::cleanup(free_task)]] struct shrink_task simulation = {.table = task->table,
                                                                 .entry_index = task->entry_index};
    if (!start_task(&simulation, error))
        return false;
    for (int round = 0; !simulation.is_done && round < MAX_SIMULATED_ROUNDS; round++)
        if (!finish_round(&simulation, false, error))
            return false;
    task->variants.batch.section = simulation.parent.batch.section;
    task->has_simulated_result =
        simulation.complexity < task->table->entries[task->entry_index]->complexity;
    task->is_done = !task->has_simulated_result;
    return task->is_done ||
           mx_batch_buffer_append(&task->variants, &simulation.parent.batch, 0, error);
}

struct shrink_round {
    struct mx_observer observer;
    struct shrink_task *tasks[MAX_TASKS];
    size_t task_count;
    size_t task_index, row; /* where the next answers go */
};

static bool observe_batch(struct mx_observer *observer, struct mx_section_result *,
                          const struct mx_checker *, const struct mx_cases *cases,
                          struct mxref_error *)
{
    struct shrink_round *round = (struct shrink_round *)observer;
    struct shrink_task *task = round->tasks[round->task_index];
    mx_batch_copy(&task->variants.batch, round->row, &cases->batch, MX_OUTPUTS);
    for (size_t row = 0; row < cases->batch.row_count; row++)
        task->is_usable[round->row++] = cases->answer_statuses[row] == MX_ANSWERED;
    if (round->row == task->variants.batch.row_count) {
        round->task_index++;
        round->row = 0;
    }
    return true;
}

/* Returns whether the DUT answered every variant and exited normally. */
static bool run_variants(struct shrink_round *round, const struct mx_dut_options *dut)
{
    struct mx_batch batches[MAX_TASKS];
    for (size_t i = 0; i < round->task_count; i++)
        batches[i] = round->tasks[i]->variants.batch;
    struct mx_run_result result = {0};
    struct mx_source *source =
        mx_open_memory_source(batches, round->task_count, &result.abort_reason);
    if (!source)
        return false;
    struct mx_dut_options silent_dut = *dut;
    silent_dut.log_descriptor = -1;
    mx_run_conformance(&result, source, &silent_dut, engine, &round->observer);
    bool is_complete = !result.is_aborted;
    mx_run_result_free(&result);
    source->close(source);
    return is_complete;
}

static bool can_shrink(const struct mx_cause_table *table, size_t entry_index)
{
    const struct mx_attribution *attribution = &table->attribution;
    const struct mx_section *section = &table->section->section;
    for (size_t i = 0; i < attribution->fault_set.count; i++)
        if (mx_fault_is_stateful(attribution->fault_set.mutants[i].fault))
            return false;
    return table->entries[entry_index] && entry_index != MX_MAX_MUTANTS + MX_RULE_KNOWN_BITS &&
           mx_operations[section->operation].has_blocks &&
           section->ports[MX_X].lane_count <= MAX_LANES;
}

static bool run_rounds(struct shrink_task *tasks, size_t task_count,
                       const struct mx_dut_options *dut, struct mxref_error *error)
{
    for (int restart_count = 0; restart_count < MAX_DUT_RESTARTS; restart_count++) {
        struct shrink_round round = {.observer = {.observe_batch = observe_batch}};
        for (size_t i = 0; i < task_count; i++)
            if (!tasks[i].is_done)
                round.tasks[round.task_count++] = &tasks[i];
        if (round.task_count == 0 || !run_variants(&round, dut))
            break;
        for (size_t i = 0; i < round.task_count; i++)
            if (!finish_round(round.tasks[i], true, error))
                return false;
    }
    return true;
}

bool mx_shrink_failures(struct mx_cause_table *const *tables, size_t table_count,
                        const struct mx_dut_options *dut, struct mxref_error *error)
{
    struct shrink_task tasks[MAX_TASKS];
    size_t task_count = 0;
    bool ok = true;
    for (size_t i = 0; i < table_count * MX_CAUSE_ENTRY_COUNT && task_count < MAX_TASKS && ok;
         i++) {
        struct mx_cause_table *table = tables[i / MX_CAUSE_ENTRY_COUNT];
        if (!can_shrink(table, i % MX_CAUSE_ENTRY_COUNT))
            continue;
        struct shrink_task *task = &tasks[task_count++];
        *task = (struct shrink_task){.table = table, .entry_index = i % MX_CAUSE_ENTRY_COUNT};
        ok = (task->entry_index >= MX_MAX_MUTANTS || shrink_in_simulation(task, error)) &&
             (task->is_done || start_task(task, error));
    }
    ok = ok && run_rounds(tasks, task_count, dut, error);
    for (size_t i = 0; i < task_count; i++)
        free_task(&tasks[i]);
    return ok;
}
