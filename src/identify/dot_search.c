/*
 * Hill climbing. Most probes have two or three terms and depend on few parameters, so each correct
 * parameter removes some mismatches. The search scores moves on a small working set, adds
 * counterexamples whenever that set matches, and leaves a local optimum by tripling the weight of
 * the probes that still mismatch.
 */
#include "identify/dot_search.h"

#include <stdlib.h>

#include "base/memory.h"
#include "diagnose/batch_buffer.h"

constexpr int INITIAL_ROW_COUNT = 768;  /* of the working set */
constexpr int MAX_COUNTEREXAMPLES = 48; /* added at a time */
constexpr int MAX_ROWS = 4096;
constexpr int FIRST_ROUND_ROWS = 24; /* mismatched rows in round 0; rows in round 1 */
constexpr int LOCAL_OPTIMA_PER_RESTART = 7;

constexpr uint64_t MAX_PRODUCT_COUNT = 1200000000;

struct weighted_probe {
    size_t shape, row;
    uint64_t weight;
    bool is_mismatch;
};

struct parameter_search {
    struct mx_dot_evaluator *evaluator;
    const struct mx_dot_sample *probes;
    struct mx_random random;
    struct weighted_probe rows[MAX_ROWS]; /* the working set, in scoring order */
    size_t count;
    struct mx_batch_buffer copies[MX_MAX_DOT_SHAPES]; /* its cases, in that order */
    struct mx_dot_sample sample;
    struct mx_move_list moves;
    struct mxref_error *error;
};

static bool copy_rows(struct parameter_search *search)
{
    for (size_t shape = 0; shape < search->probes->shape_count; shape++)
        search->copies[shape].batch.row_count = 0;
    for (const struct weighted_probe *probe = search->rows; probe < search->rows + search->count;
         probe++)
        if (!mx_batch_buffer_append(&search->copies[probe->shape],
                                    &search->probes->batches[probe->shape], probe->row,
                                    search->error))
            return false;
    search->sample.shape_count = search->probes->shape_count;
    for (size_t shape = 0; shape < search->probes->shape_count; shape++)
        search->sample.batches[shape] = search->copies[shape].batch;
    return true;
}

/* A candidate's result on some rows, relative to the keys that set their is_mismatch. */
struct move_score {
    int64_t gain;
    size_t improved_count;
};

static struct move_score score_rows(struct parameter_search *search, size_t first, size_t end,
                                    bool updates_marks)
{
    const struct mx_type *out = search->evaluator->sections[0].ports[MX_RESULT].type;
    struct move_score score = {};
    for (size_t shape = 0; shape < search->sample.shape_count; shape++) {
        size_t start = 0, count = 0, next = first;
        for (size_t i = 0; i < end; i++)
            *(i < first ? &start : &count) += search->rows[i].shape == shape;
        for (size_t offset = 0; offset < count; offset += MX_MAX_EVALUATED_ROWS) {
            struct mx_batch predicted =
                mx_dot_evaluator_run(search->evaluator, &search->sample, shape, start + offset,
                                     MX_MIN(count - offset, MX_MAX_EVALUATED_ROWS));
            for (size_t row = 0; row < predicted.row_count; row++, next++) {
                while (search->rows[next].shape != shape)
                    next++;
                struct weighted_probe *probe = &search->rows[next];
                bool is_mismatch =
                    !mx_is_same_sum(out, mx_get_field(&predicted, MX_RESULT, row, 0),
                                    mx_get_field(&search->sample.batches[shape], MX_RESULT,
                                                 start + offset + row, 0));
                score.gain += ((int64_t)probe->is_mismatch - is_mismatch) * (int64_t)probe->weight;
                score.improved_count += probe->is_mismatch && !is_mismatch;
                probe->is_mismatch = updates_marks ? is_mismatch : probe->is_mismatch;
            }
        }
    }
    return score;
}

static void swap_rows(struct weighted_probe *a, struct weighted_probe *b)
{
    struct weighted_probe saved = *a;
    *a = *b;
    *b = saved;
}

/* Marks the rows that mismatch under `keys`, shuffles, and moves some of those to the front. */
static bool mark_mismatches(struct parameter_search *search, const struct mx_keys *keys,
                            size_t *mismatch_count)
{
    struct weighted_probe *rows = search->rows;
    if (!copy_rows(search))
        return false;
    mx_dot_evaluator_set_keys(search->evaluator, keys);
    score_rows(search, 0, search->count, true);
    for (size_t i = search->count; i > 1; i--)
        swap_rows(&rows[i - 1], &rows[mx_random_draw_below(&search->random, i)]);
    *mismatch_count = 0;
    for (size_t i = 0; i < search->count; i++)
        if (rows[i].is_mismatch && (*mismatch_count)++ < FIRST_ROUND_ROWS)
            swap_rows(&rows[*mismatch_count - 1], &rows[i]);
    return copy_rows(search);
}

static int compare_gains(const void *first, const void *second)
{
    const struct mx_move *a = first, *b = second;
    if (a->gain != b->gain)
        return a->gain > b->gain ? -1 : 1;
    return a->rank < b->rank ? -1 : a->rank > b->rank;
}

/*
 * Successive elimination: scores fewer moves on more rows. Applies the best if its gain is
 * positive.
 */
static bool apply_best_move(struct parameter_search *search, struct mx_keys *keys,
                            size_t mismatch_count)
{
    struct mx_move_list *moves = &search->moves;
    size_t first = 0, end = MX_MIN(mismatch_count, FIRST_ROUND_ROWS);
    for (int round = 0; first < search->count && moves->count > 0; round++) {
        size_t kept_count = 0;
        for (size_t i = 0; i < moves->count; i++) {
            struct mx_move *move = &moves->items[i];
            if (!mx_dot_evaluator_set_keys(search->evaluator, &move->keys))
                continue;
            struct move_score score = score_rows(search, first, end, false);
            move->gain += score.gain;
            if (round > 0 || score.improved_count > 0)
                moves->items[kept_count++] = *move;
        }
        qsort(moves->items, kept_count, sizeof *moves->items, compare_gains);
        moves->count = round == 0 ? kept_count : MX_MIN(kept_count, MX_MAX(kept_count / 4, 6));
        first = end;
        end = MX_MIN(search->count, round == 0 ? end + FIRST_ROUND_ROWS : 3 * end);
    }
    if (moves->count == 0 || moves->items[0].gain <= 0)
        return false;
    *keys = moves->items[0].keys;
    return true;
}

/*
 * Adds a reservoir sample of the probes that mismatch under `keys`, and returns their total count.
 */
static uint64_t add_counterexamples(struct parameter_search *search, const struct mx_keys *keys)
{
    const struct mx_type *out = search->evaluator->sections[0].ports[MX_RESULT].type;
    size_t base = MX_MIN(search->count, MAX_ROWS - MAX_COUNTEREXAMPLES);
    uint64_t mismatch_count = 0;
    mx_dot_evaluator_set_keys(search->evaluator, keys);
    for (size_t shape = 0; shape < search->probes->shape_count; shape++) {
        const struct mx_batch *actual = &search->probes->batches[shape];
        for (size_t first = 0; first < actual->row_count; first += MX_MAX_EVALUATED_ROWS) {
            struct mx_batch predicted =
                mx_dot_evaluator_run(search->evaluator, search->probes, shape, first,
                                     MX_MIN(actual->row_count - first, MX_MAX_EVALUATED_ROWS));
            for (size_t row = 0; row < predicted.row_count; row++) {
                if (mx_is_same_sum(out, mx_get_field(&predicted, MX_RESULT, row, 0),
                                   mx_get_field(actual, MX_RESULT, first + row, 0)))
                    continue;
                size_t slot = mismatch_count < MAX_COUNTEREXAMPLES
                                  ? (size_t)mismatch_count
                                  : mx_random_draw_below(&search->random, mismatch_count + 1);
                if (slot < MAX_COUNTEREXAMPLES)
                    search->rows[base + slot] = (struct weighted_probe){
                        .shape = shape, .row = first + row, .weight = 1, .is_mismatch = true};
                mismatch_count++;
            }
        }
    }
    search->count = base + (size_t)MX_MIN(mismatch_count, MAX_COUNTEREXAMPLES);
    return mismatch_count;
}

static void draw_initial_rows(struct parameter_search *search)
{
    for (search->count = 0; search->count < INITIAL_ROW_COUNT; search->count++) {
        size_t shape = search->count % MX_MAX(search->probes->shape_count, 1);
        size_t row =
            mx_random_draw_below(&search->random, search->probes->batches[shape].row_count);
        search->rows[search->count] =
            (struct weighted_probe){.shape = shape, .row = row, .weight = 1};
    }
}

static void leave_local_optimum(struct parameter_search *search, struct mx_keys *keys,
                                int local_optimum_count)
{
    bool restarts = local_optimum_count % LOCAL_OPTIMA_PER_RESTART == 0;
    for (struct weighted_probe *probe = search->rows; probe < search->rows + search->count; probe++)
        probe->weight = restarts ? 1 : probe->weight * (probe->is_mismatch ? 3 : 1);
    if (restarts)
        mx_randomize_parameters(keys, search->evaluator, &search->random);
}

static bool run_hill_climb(struct parameter_search *search, struct mx_keys *best)
{
    static const enum mx_move_kind move_kinds[] = {MX_MOVE_ONE_PARAMETER, MX_MOVE_STRUCTURE,
                                                   MX_MOVE_PARAMETER_PAIR};
    struct mx_keys keys = *best;
    size_t mismatch_count = 0, min_mismatch_count = SIZE_MAX;
    int local_optimum_count = 0;
    draw_initial_rows(search);
    while (search->evaluator->product_count < MAX_PRODUCT_COUNT) {
        if (!mark_mismatches(search, &keys, &mismatch_count))
            return false;
        if (mismatch_count < min_mismatch_count) {
            *best = keys;
            min_mismatch_count = mismatch_count;
        }
        if (mismatch_count == 0) {
            if (add_counterexamples(search, &keys) == 0)
                return true;
            min_mismatch_count = SIZE_MAX;
            continue;
        }
        bool has_moved = false;
        for (size_t i = 0; i < MX_ARRAY_SIZE(move_kinds) && !has_moved; i++) {
            if (!mx_list_moves(&search->moves, &keys, search->evaluator, move_kinds[i],
                               search->error))
                return false;
            has_moved = apply_best_move(search, &keys, mismatch_count);
        }
        if (!has_moved)
            leave_local_optimum(search, &keys, ++local_optimum_count);
    }
    return true;
}

bool mx_search_parameters(struct mx_keys *keys, struct mx_dot_evaluator *evaluator,
                          const struct mx_dot_sample *probes, struct mxref_error *error)
{
    struct parameter_search *search = mx_allocate(1, sizeof *search, error);
    if (!search)
        return false;
    search->evaluator = evaluator;
    search->probes = probes;
    search->random = mx_random_create(0, 0, evaluator->product_count);
    search->error = error;
    for (size_t shape = 0; shape < probes->shape_count; shape++)
        search->copies[shape].batch.section = probes->batches[shape].section;
    bool ok = run_hill_climb(search, keys);
    for (size_t shape = 0; shape < probes->shape_count; shape++)
        mx_batch_buffer_free(&search->copies[shape]);
    free(search->moves.items);
    free(search);
    return ok;
}
