/*
 * Searches for the index map with the shortest description of the samples. Steps with small
 * parameters are enumerated; an offset or a stride is solved from the candidates of a few samples.
 */
#include <math.h>

#include "base/memory.h"
#include "localize/index_map.h"
#include "numeric/int128.h"

constexpr size_t MAX_STEP_COUNT = 2048;
constexpr int64_t MAX_SMALL_PARAMETER = 8;
constexpr int MAX_PERMUTED_BITS = 9;

constexpr size_t ANCHOR_COUNT = 3;
constexpr size_t MAX_ANCHOR_CANDIDATES = 1024;
constexpr int64_t MAX_ANCHOR_DISTANCE = 1 << 18;

/* A map is abandoned when its misses lead its hits by this many failing samples. */
constexpr size_t MAX_MISS_LEAD = 4;
constexpr size_t MAX_EVALUATION_COUNT = 6'000'000;

/* The cost of a step's description in bits, which its evidence must exceed. */
constexpr double UNPADDED_STRIDE_BITS = 2;
constexpr double FIRST_STEP_BITS = 10;
constexpr double SECOND_STEP_BITS = 16;

/* A failing sample, with the candidates that are nearest to its expected index. */
struct anchor {
    size_t sample;
    int64_t candidates[MAX_ANCHOR_CANDIDATES];
    size_t candidate_count;
};

struct map_search {
    const struct mx_index_space *space;
    const struct mx_index_samples *samples;
    size_t order[MX_MAX_INDEX_SAMPLES]; /* the failing samples, then the passing ones */
    size_t sample_count, failing_count;
    struct anchor anchors[ANCHOR_COUNT];
    size_t anchor_count;
    double chance; /* the share of all indices that are candidates of a failing sample */
    struct mx_index_step steps[MAX_STEP_COUNT];
    size_t step_count, evaluation_count;
    struct mx_index_fit best;
    double best_score;
};

enum outcome {
    MISS,
    HIT,
    OUTSIDE
};

static enum outcome test_index(const struct map_search *search, size_t sample, int64_t index)
{
    if (index < 0 || index >= search->space->index_count)
        return OUTSIDE;
    return search->samples->is_candidate(search->samples->context, sample, index) ? HIT : MISS;
}

static int64_t map_sample(const struct map_search *search, const struct mx_index_map *map,
                          size_t sample)
{
    return mx_index_map_apply(map, search->space, &search->samples->items[sample]);
}

static void order_samples(struct map_search *search)
{
    /* A prime stride, so that consecutive samples of the order are far apart. */
    constexpr size_t SHUFFLE_STRIDE = 2'654'435'761;
    size_t passing_index = search->sample_count =
        MX_MIN(search->samples->count, MX_MAX_INDEX_SAMPLES);
    for (size_t i = 0; i < search->sample_count; i++) {
        const size_t sample = (size_t)((uint64_t)i * SHUFFLE_STRIDE % search->sample_count);
        const bool passes =
            test_index(search, sample, map_sample(search, &(struct mx_index_map){}, sample)) == HIT;
        search->order[passes ? --passing_index : search->failing_count++] = sample;
    }
}

static void find_anchors(struct map_search *search)
{
    double tested_count = 1, candidate_count = 0;
    for (size_t i = 0;
         i < search->failing_count && search->anchor_count < ANCHOR_COUNT && i < 4 * ANCHOR_COUNT;
         i++) {
        struct anchor *anchor = &search->anchors[search->anchor_count];
        anchor->sample = search->order[i];
        const int64_t expected = map_sample(search, &(struct mx_index_map){}, anchor->sample);
        const int64_t end = 2 * MX_MIN(search->space->index_count, MAX_ANCHOR_DISTANCE);
        for (int64_t n = 1; n < end && anchor->candidate_count < MAX_ANCHOR_CANDIDATES; n++) {
            const int64_t index = expected + (n % 2 ? -(n + 1) / 2 : n / 2);
            const enum outcome outcome = test_index(search, anchor->sample, index);
            tested_count += outcome != OUTSIDE;
            if (outcome == HIT)
                anchor->candidates[anchor->candidate_count++] = index;
        }
        candidate_count += (double)anchor->candidate_count;
        search->anchor_count += anchor->candidate_count > 0;
    }
    search->chance = fmax(candidate_count, 1) / (tested_count + 1);
}

/* The log-likelihood ratio of the fit against chance, in bits. */
static double compute_evidence(const struct map_search *search, const struct mx_index_fit *fit)
{
    const double hit_count = (double)fit->explained_count,
                 miss_count = (double)(fit->failing_count - fit->explained_count -
                                       fit->outside_count + fit->contradicted_count),
                 share = hit_count / (hit_count + miss_count);
    if (hit_count == 0 || hit_count < miss_count || share <= search->chance)
        return 0;
    return hit_count * log2(share / search->chance) +
           (miss_count > 0 ? miss_count * log2((1 - share) / (1 - search->chance)) : 0);
}

static double get_description_bits(const struct map_search *search, const struct mx_index_map *map)
{
    double bits = 0;
    for (int i = 0; i < map->step_count; i++) {
        const struct mx_index_step *step = &map->steps[i];
        const bool is_unpadded =
            step->operation == MX_INDEX_STRIDE && step->parameters[0] &&
            step->parameters[0] == search->space->axes[step->axis].unpadded_stride;
        bits += is_unpadded ? UNPADDED_STRIDE_BITS : i ? SECOND_STEP_BITS : FIRST_STEP_BITS;
    }
    return bits;
}

static void try_map(struct map_search *search, const struct mx_index_map *map)
{
    struct mx_index_fit fit = {.map = *map, .failing_count = search->failing_count};
    for (size_t i = 0; i < search->sample_count; i++) {
        const size_t sample = search->order[i];
        const enum outcome outcome = test_index(search, sample, map_sample(search, map, sample));
        search->evaluation_count++;
        if (i >= search->failing_count) {
            fit.contradicted_count += outcome != HIT;
            continue;
        }
        fit.explained_count += outcome == HIT;
        fit.outside_count += outcome == OUTSIDE;
        const size_t miss_count = i + 1 - fit.explained_count - fit.outside_count;
        if (miss_count + fit.outside_count / 4 >= fit.explained_count + MAX_MISS_LEAD ||
            (i + 1 == search->failing_count && fit.explained_count == 0))
            return;
    }
    const double score = compute_evidence(search, &fit) - get_description_bits(search, map);
    if (score > search->best_score) {
        search->best = fit;
        search->best_score = score;
    }
}

static void try_extension(struct map_search *search, struct mx_index_map map,
                          struct mx_index_step step)
{
    map.steps[map.step_count++] = step;
    if (search->evaluation_count < MAX_EVALUATION_COUNT)
        try_map(search, &map);
}

/* Extends `map` by each stride, offset or constant that takes an anchor to one of its candidates.
 */
static void try_solved_steps(struct map_search *search, const struct mx_index_map *map)
{
    for (size_t i = 0; i < search->anchor_count; i++) {
        const struct anchor *anchor = &search->anchors[i];
        const int64_t mapped = map_sample(search, map, anchor->sample);
        for (size_t j = 0; j < anchor->candidate_count; j++) {
            const int64_t candidate = anchor->candidates[j], distance = candidate - mapped;
            for (int axis = 0; axis < search->space->axis_count && search->space->axis_count > 1;
                 axis++) {
                const struct mx_index_axis *declared = &search->space->axes[axis];
                const int64_t tile = search->samples->items[anchor->sample].coordinates[axis] /
                                     MX_MAX(declared->tile_size, 1);
                if (declared->stride && tile && distance % tile == 0 &&
                    declared->stride + distance / tile > 0)
                    try_extension(search, *map,
                                  (struct mx_index_step){
                                      MX_INDEX_STRIDE, axis, {declared->stride + distance / tile}});
            }
            const int axis =
                search->space->axis_count == 1 && !search->space->get_index ? 0 : MX_FLAT_INDEX;
            try_extension(search, *map, (struct mx_index_step){MX_INDEX_OFFSET, axis, {distance}});
            if (map->step_count == 0)
                try_extension(search, *map,
                              (struct mx_index_step){MX_INDEX_CONSTANT, axis, {candidate}});
        }
    }
}

static void add_step(struct map_search *search, enum mx_index_operation operation, int axis,
                     int64_t p, int64_t q)
{
    if (search->step_count < MAX_STEP_COUNT)
        search->steps[search->step_count++] = (struct mx_index_step){operation, axis, {p, q}};
}

static int64_t get_min_failing_coordinate(const struct map_search *search, int axis)
{
    int64_t min = INT64_MAX;
    for (size_t i = 0; i < search->failing_count; i++)
        min = MX_MIN(min, search->samples->items[search->order[i]].coordinates[axis]);
    return min;
}

/* Small numbers, then powers of two. */
static int64_t get_next_parameter(int64_t p)
{
    return p < MAX_SMALL_PARAMETER ? p + 1 : 2 * p;
}

static void add_steps(struct map_search *search, enum mx_index_operation operation, int axis)
{
    const struct mx_index_space *space = search->space;
    const int64_t size = space->axes[axis].size,
                  first_failing = get_min_failing_coordinate(search, axis);
    const int bit_count = size > 1 ? mx_get_bit_length((uint64_t)size - 1) : 0,
              permuted_bit_count = MX_MIN(bit_count, MAX_PERMUTED_BITS);
    switch (operation) {
    case MX_INDEX_CONSTANT:
        for (int64_t p = 0; p < MX_MIN(size - 1, MAX_SMALL_PARAMETER); p++)
            add_step(search, operation, axis, p, 0);
        add_step(search, operation, axis, size - 1, 0);
        break;
    case MX_INDEX_OFFSET:
    case MX_INDEX_STALE:
    case MX_INDEX_ROTATE:
        for (int64_t p = 1; p < size; p = get_next_parameter(p)) {
            add_step(search, operation, axis, -p, 0);
            add_step(search, operation, axis, p, 0);
        }
        break;
    case MX_INDEX_REVERSE:
        add_step(search, operation, axis, 0, 0);
        break;
    case MX_INDEX_MODULO:
    case MX_INDEX_CLAMP:
        for (int64_t p = 2; p < size; p = get_next_parameter(p))
            add_step(search, operation, axis, p - (operation == MX_INDEX_CLAMP), 0);
        /* The sample may lack the first failing coordinates. */
        for (int64_t p = first_failing;
             p > MX_MAX(first_failing - MAX_SMALL_PARAMETER, MAX_SMALL_PARAMETER); p--)
            add_step(search, operation, axis, p - (operation == MX_INDEX_CLAMP), 0);
        break;
    case MX_INDEX_XOR:
        for (int64_t p = 1; p < INT64_C(1) << bit_count; p = get_next_parameter(p)) {
            add_step(search, operation, axis, p, 0);
            if (p >= MAX_SMALL_PARAMETER)
                add_step(search, operation, axis, 2 * p - 1, 0);
        }
        break;
    case MX_INDEX_CLEAR_BIT:
    case MX_INDEX_SET_BIT:
        for (int p = 0; p < bit_count; p++)
            add_step(search, operation, axis, p, 0);
        break;
    case MX_INDEX_SWAP_BITS:
        for (int q = 1; q < permuted_bit_count; q++)
            for (int p = 0; p < q; p++)
                add_step(search, operation, axis, p, q);
        break;
    case MX_INDEX_ROTATE_BITS:
        for (int p = 3; p <= permuted_bit_count; p++)
            for (int q = 1; q < p; q++)
                add_step(search, operation, axis, p, q);
        break;
    case MX_INDEX_OTHER_AXIS:
    case MX_INDEX_SWAP_AXES:
        for (int other = operation == MX_INDEX_SWAP_AXES ? axis + 1 : 0; other < space->axis_count;
             other++)
            if (other != axis && space->axes[other].size > 1)
                add_step(search, operation, axis, other, 0);
        break;
    case MX_INDEX_STRIDE:
        if (space->axes[axis].unpadded_stride)
            add_step(search, operation, axis, space->axes[axis].unpadded_stride, 0);
        break;
    default:
        for (int64_t p = 2; p < size; p = get_next_parameter(p))
            add_step(search, operation, axis, p, 0);
    }
}

static bool is_exact(const struct mx_index_fit *fit)
{
    return fit->map.step_count && fit->contradicted_count == 0 &&
           fit->explained_count + fit->outside_count == fit->failing_count;
}

static void try_second_steps(struct map_search *search, struct mx_index_step first)
{
    const struct mx_index_map map = {.steps = {first}, .step_count = 1};
    for (size_t i = 0; i < search->step_count; i++)
        /* Steps on different axes commute. */
        if (search->steps[i].axis >= first.axis || first.operation == MX_INDEX_STRIDE)
            try_extension(search, map, search->steps[i]);
}

/* A transposed or differently padded array has two wrong strides, of which one is small. */
static void try_stride_pairs(struct map_search *search)
{
    const struct mx_index_space *space = search->space;
    for (int axis = 0; axis < space->axis_count; axis++) {
        for (int other = 0; other < space->axis_count; other++) {
            const struct mx_index_step step = {MX_INDEX_STRIDE, axis, {space->axes[other].stride}};
            if (space->axes[axis].size > 1 && space->axes[axis].stride && step.parameters[0] &&
                step.parameters[0] < space->axes[axis].stride)
                try_solved_steps(search, &(struct mx_index_map){.steps = {step}, .step_count = 1});
        }
    }
}

bool mx_fit_index_map(const struct mx_index_space *space, const struct mx_index_samples *samples,
                      struct mx_index_fit *fit)
{
    struct map_search search = {.space = space, .samples = samples};
    order_samples(&search);
    find_anchors(&search);
    if (search.anchor_count == 0)
        return false;
    for (int operation = 0; operation < MX_INDEX_OPERATION_COUNT; operation++)
        for (int axis = 0; axis < space->axis_count; axis++)
            if (space->axes[axis].size > 1)
                add_steps(&search, operation, axis);
    for (size_t i = 0; i < search.step_count; i++)
        try_extension(&search, (struct mx_index_map){}, search.steps[i]);
    try_solved_steps(&search, &(struct mx_index_map){});

    const struct mx_index_map single = search.best.map;
    if (single.step_count && !is_exact(&search.best))
        try_solved_steps(&search, &single);
    if (!is_exact(&search.best))
        try_stride_pairs(&search);
    for (size_t i = 0; i < search.step_count && !is_exact(&search.best); i++)
        try_second_steps(&search, search.steps[i]);
    for (size_t i = 0; i < search.step_count && !is_exact(&search.best); i++)
        try_solved_steps(&search,
                         &(struct mx_index_map){.steps = {search.steps[i]}, .step_count = 1});
    *fit = search.best;
    return fit->map.step_count > 0;
}
