/*
 * Solves for the lanes that use an adjacent block's scales. Failures with few terms
 * vote on each lane, and all failures test the result.
 */
#include <math.h>

#include "base/text.h"
#include "localize/dot_terms.h"
#include "localize/effect.h"

constexpr size_t MAX_PERIOD = 64;
constexpr size_t MAX_SOLVED_LANES = 7; /* in one failure, whose subsets are all tried */
constexpr size_t MIN_FIELD_COUNT = 8;

enum neighbour {
    PAIRED,
    PREVIOUS,
    NEXT,
    NEIGHBOUR_COUNT
};

struct scale_source {
    enum neighbour neighbour;
    unsigned operand_mask;
};

/* Each neighbour, for a's scales, b's scales and both. */
constexpr size_t SOURCE_COUNT = (size_t)3 * NEIGHBOUR_COUNT;

static struct scale_source get_scale_source(size_t index)
{
    return (struct scale_source){index % NEIGHBOUR_COUNT, (unsigned)(index / NEIGHBOUR_COUNT) + 1};
}

/* One failure, with the error that each lane of the period adds if it uses the other scales. */
struct lane_errors {
    struct mx_sum_pair pair;
    double magnitude;
    double errors[MAX_PERIOD];
};

/* A block with no such neighbour keeps its scales. */
static size_t get_source_block(enum neighbour neighbour, size_t block, size_t block_count)
{
    const size_t source = neighbour == PAIRED ? block ^ 1
                          : neighbour == NEXT ? block + 1
                                              : block - 1;
    return source < block_count ? source : block;
}

/* Lanes are solved for modulo this, since even and odd blocks can differ. */
static size_t get_lane_period(const struct mx_section *section)
{
    const size_t block_size = (size_t)section->keys.block;
    return 2 * block_size <= MAX_PERIOD ? 2 * block_size : block_size;
}

static void compute_lane_errors(struct lane_errors *failure, const struct mx_decoded_dot *terms,
                                struct scale_source source)
{
    failure->magnitude = mx_sum_term_magnitudes(terms);
    for (size_t lane = 0; lane < terms->length; lane++) {
        const size_t block = lane / terms->block_size,
                     source_block = get_source_block(source.neighbour, block, terms->block_count);
        double product = terms->tensor_factor;
        for (int operand = 0; operand < MX_OPERAND_COUNT; operand++)
            product *=
                terms->elements[operand][lane] *
                terms->scales[operand][source.operand_mask >> operand & 1 ? source_block : block];
        failure->errors[lane % get_lane_period(terms->section)] += product - terms->products[lane];
    }
}

static bool matches_lanes(const struct lane_errors *failure, uint64_t lane_mask)
{
    double error = 0;
    for (; lane_mask; lane_mask &= lane_mask - 1)
        error += failure->errors[__builtin_ctzll(lane_mask)];
    return mx_is_matching_sum(failure->pair, failure->pair.expected + error,
                              failure->magnitude + fabs(error));
}

/* Votes for the lanes that are in every subset that matches, and against those that are in none. */
static void vote_on_lanes(const struct lane_errors *failure, int votes[MAX_PERIOD])
{
    uint64_t active_mask = 0, common_mask = UINT64_MAX, union_mask = 0;
    for (size_t lane = 0; lane < MAX_PERIOD; lane++)
        active_mask |= (uint64_t)(failure->errors[lane] != 0) << lane;
    if ((size_t)__builtin_popcountll(active_mask) > MAX_SOLVED_LANES)
        return;
    for (uint64_t subset = active_mask; subset; subset = (subset - 1) & active_mask) {
        if (matches_lanes(failure, subset)) {
            common_mask &= subset;
            union_mask |= subset;
        }
    }
    for (size_t lane = 0; union_mask && lane < MAX_PERIOD; lane++)
        votes[lane] +=
            (int)(common_mask >> lane & 1) - (int)((active_mask & ~union_mask) >> lane & 1);
}

static size_t count_matches(const struct lane_errors *failures, size_t count, uint64_t lane_mask)
{
    size_t match_count = 0;
    for (size_t i = 0; i < count; i++)
        match_count += matches_lanes(&failures[i], lane_mask);
    return match_count;
}

static uint64_t solve_lane_mask(const struct lane_errors *failures, size_t count, size_t period)
{
    int votes[MAX_PERIOD] = {};
    uint64_t lane_mask = 0;
    for (size_t i = 0; i < count; i++)
        vote_on_lanes(&failures[i], votes);
    for (size_t lane = 0; lane < period; lane++)
        lane_mask |= (uint64_t)(votes[lane] > 0) << lane;
    /* The dense failures decide the lanes that have no votes. */
    for (size_t lane = 0; lane_mask && lane < period; lane++) {
        const uint64_t wider_mask = lane_mask | UINT64_C(1) << lane;
        if (votes[lane] == 0 &&
            count_matches(failures, count, wider_mask) > count_matches(failures, count, lane_mask))
            lane_mask = wider_mask;
    }
    return lane_mask;
}

static void propose_lanes(struct mx_effect_search *search, struct scale_source source,
                          uint64_t lane_mask, size_t match_count)
{
    static const char *const scale_names[] = {"", "a's scale", "b's scale", "both scales"};
    static const char *const block_names[NEIGHBOUR_COUNT] = {
        "the other block of its pair", "the previous block", "the next block"};
    char lanes[sizeof search->text] = "";
    for (int first = 0, end; first < (int)MAX_PERIOD; first = end + 1) {
        for (end = first; end < (int)MAX_PERIOD && lane_mask >> end & 1;)
            end++;
        if (end > first)
            MX_APPEND_TEXT(lanes, "%s%d", *lanes ? "," : "", first);
        if (end > first + 1)
            MX_APPEND_TEXT(lanes, "-%d", end - 1);
    }
    if (mx_propose_effect(search, match_count,
                          "is the sum in which lanes %s (modulo %zu) use %s of %s", lanes,
                          get_lane_period(search->sample->section),
                          scale_names[source.operand_mask], block_names[source.neighbour]))
        search->uses_other_input = true;
}

bool mx_search_lane_scale_effects(struct mx_effect_search *search, struct mxref_error *error)
{
    const struct mx_section *section = search->sample->section;
    const size_t block_size = (size_t)section->keys.block, count = search->field_count;
    if (block_size > MAX_PERIOD || section->ports[MX_X].lane_count <= block_size ||
        count < MIN_FIELD_COUNT)
        return true;
    [[gnu::cleanup(mx_free_pointer)]] struct mx_decoded_dot *terms =
        mx_allocate_dot_terms(section, error);
    [[gnu::cleanup(mx_free_pointer)]] struct lane_errors *failures =
        mx_allocate(SOURCE_COUNT * count, sizeof *failures, error);
    if (!terms || !failures)
        return false;
    for (size_t i = 0; i < count; i++) {
        const struct mx_sum_pair pair = mx_load_failed_dot(search, i, terms);
        for (size_t source = 0; source < SOURCE_COUNT; source++) {
            failures[source * count + i].pair = pair;
            compute_lane_errors(&failures[source * count + i], terms, get_scale_source(source));
        }
    }
    for (size_t source = 0; source < SOURCE_COUNT; source++) {
        const struct lane_errors *source_failures = failures + source * count;
        const uint64_t lane_mask =
            solve_lane_mask(source_failures, count, get_lane_period(section));
        if (lane_mask)
            propose_lanes(search, get_scale_source(source), lane_mask,
                          count_matches(source_failures, count, lane_mask));
    }
    return true;
}
