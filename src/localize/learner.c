/*
 * Sequential covering with a beam search. The score of a condition is a description length: the
 * bits that it saves in encoding which rows fail, less the bits that state it.
 */
#include "localize/learner.h"

#include <math.h>

#include "base/memory.h"

constexpr size_t BEAM_WIDTH = 5;
constexpr size_t MIN_FAILED_ROWS = 2;
constexpr double LITERAL_BITS = 4;
constexpr double TWO_SIDED_BITS = 3;

/* Leaving failures uncovered costs a further condition, and a fraction of the saving. */
constexpr double UNCOVERED_BITS = 6;
constexpr double UNCOVERED_DISCOUNT = 0.08;

/* In a long section anything is significant, so a literal also costs a fraction of the entropy. */
constexpr double LITERAL_SHARE = 0.06;
constexpr double PENALTY_SHARE = 0.004;
constexpr double EXACT_BONUS_SHARE = 0.08; /* for covering every failure, and nothing else */

/* The fraction of the entropy that a condition must explain, and of the failures. */
constexpr double MIN_EXPLAINED_SHARE = 0.2;
constexpr double MIN_COVERED_SHARE = 0.05;

/* A test is incidental if most rows satisfy it, and the failure rate without it is nearly as high.
 */
constexpr double INCIDENTAL_ROW_SHARE = 0.7;
constexpr double INCIDENTAL_RATE_SHARE = 0.6;

/* One condition for all failures replaces several if its failure rate is this share of theirs. */
constexpr double SINGLE_CONDITION_RATE_SHARE = 0.7;

struct candidate {
    struct mx_condition condition;
    double cost, score;
};

struct beam {
    size_t count;
    struct candidate candidates[BEAM_WIDTH]; /* by descending score */
};

struct bin {
    int value;
    struct mx_row_counts counts;
};

struct learner {
    const struct mx_feature_table *table;
    double row_weight;
    double *n_log_n; /* indexed by n */
    uint32_t *rows;  /* that no earlier condition covers */
    uint32_t *parent_rows;
    size_t row_count, parent_row_count;
    struct mx_row_counts totals; /* of `rows` */
    double entropy;
    bool must_cover_all; /* the failed rows */

    /* The search for the best literal on one feature that extends `parent`. */
    const struct candidate *parent;
    const struct mx_feature *feature;
    struct candidate best;
    size_t bin_count;
    struct bin bins[2 * MX_MAX_FEATURE_VALUE + 1]; /* the values that occur, ascending */
    uint32_t histogram[2 * MX_MAX_FEATURE_VALUE + 2][2];
};

static struct mx_row_counts add_counts(struct mx_row_counts a, struct mx_row_counts b)
{
    return (struct mx_row_counts){a.failed + b.failed, a.passed + b.passed};
}

static struct mx_row_counts subtract_counts(struct mx_row_counts a, struct mx_row_counts b)
{
    return (struct mx_row_counts){a.failed - b.failed, a.passed - b.passed};
}

static bool has_higher_failure_rate(struct mx_row_counts a, struct mx_row_counts b)
{
    return (uint64_t)a.failed * b.passed > (uint64_t)b.failed * a.passed;
}

static double compute_entropy(const struct learner *learner, struct mx_row_counts counts)
{
    const double *n_log_n = learner->n_log_n;
    return learner->row_weight * (n_log_n[counts.failed + counts.passed] - n_log_n[counts.failed] -
                                  n_log_n[counts.passed]);
}

static double compute_gain(const struct learner *learner, struct mx_row_counts covered)
{
    const struct mx_row_counts uncovered = subtract_counts(learner->totals, covered);
    if (covered.failed < MIN_FAILED_ROWS || !has_higher_failure_rate(covered, uncovered))
        return 0;
    return learner->entropy - compute_entropy(learner, covered) -
           compute_entropy(learner, uncovered);
}

/* Returns whether the literal, which the caller then stores, is the best so far. */
static bool rank_literal(struct learner *learner, struct mx_row_counts covered, double value_bits)
{
    const struct candidate *parent = learner->parent;
    if (learner->must_cover_all && covered.failed < learner->totals.failed)
        return false;
    double gain = compute_gain(learner, covered);
    if (covered.failed < learner->totals.failed)
        gain = gain * (1 - UNCOVERED_DISCOUNT) - UNCOVERED_BITS;
    const double cost = parent->cost + LITERAL_BITS + learner->feature->penalty + value_bits;
    const bool is_exact = covered.failed == learner->totals.failed && covered.passed == 0;
    const double share = LITERAL_SHARE * (double)parent->condition.literal_count +
                         PENALTY_SHARE * cost - EXACT_BONUS_SHARE * is_exact;
    const double score = gain - cost - share * learner->entropy;
    if (score <= learner->best.score || covered.passed == parent->condition.counts.passed)
        return false;
    learner->best.score = score;
    learner->best.cost = cost;
    learner->best.condition.counts = covered;
    return true;
}

static struct mx_literal *reset_best_literal(struct learner *learner)
{
    struct mx_condition *condition = &learner->best.condition;
    struct mx_literal *literal = &condition->literals[condition->literal_count - 1];
    *literal = (struct mx_literal){.feature = learner->feature};
    return literal;
}

/* Returns the integer from `min` to `max` with the most trailing zero bits. */
static int find_roundest_value(int min, int max)
{
    int step = MX_MAX_FEATURE_VALUE + 1;
    while ((max & -step) < min)
        step /= 2;
    return max & -step;
}

/* The roundest threshold that separates bin `index` from the one below. */
static int get_threshold(const struct learner *learner, size_t index)
{
    return find_roundest_value(learner->bins[index - 1].value + 1, learner->bins[index].value);
}

static double get_threshold_bits(const struct learner *learner, size_t index)
{
    if (index == 0 || index == learner->bin_count)
        return 0;
    return __builtin_popcount((unsigned)abs(get_threshold(learner, index))) <= 1 ? 2 : 4;
}

/* Ranks the range of the bins from `first` to before `end`, whose rows are `covered`. */
static void rank_range(struct learner *learner, size_t first, size_t end,
                       struct mx_row_counts covered)
{
    const bool is_single = end == first + 1, is_bounded = first > 0 && end < learner->bin_count;
    double bits = get_threshold_bits(learner, first) + get_threshold_bits(learner, end);
    if ((first == 0 && end == learner->bin_count) ||
        !rank_literal(learner, covered,
                      is_single ? MX_MIN(bits, 4) : bits + TWO_SIDED_BITS * is_bounded))
        return;
    struct mx_literal *literal = reset_best_literal(learner);
    literal->min = first ? get_threshold(learner, first) : -MX_MAX_FEATURE_VALUE;
    literal->max =
        end < learner->bin_count ? get_threshold(learner, end) - 1 : MX_MAX_FEATURE_VALUE;
    if (is_single && learner->feature->kind <= MX_FEATURE_NUMBER)
        literal->min = literal->max = learner->bins[first].value;
}

/* Ranks every range that starts at bin `first`. */
static void rank_ranges_from(struct learner *learner, size_t first)
{
    struct mx_row_counts covered = {};
    for (size_t last = first; last < learner->bin_count; last++) {
        covered = add_counts(covered, learner->bins[last].counts);
        rank_range(learner, first, last + 1, covered);
    }
}

/* Two-sided ranges start at the first failure, or at the best lower bound of a one-sided range. */
static void rank_ranges(struct learner *learner)
{
    struct mx_row_counts covered = {};
    size_t first_failed = 0, best_first = 0;
    double best_gain = 0;
    for (size_t first = learner->bin_count; first-- > 0;) {
        covered = add_counts(covered, learner->bins[first].counts);
        rank_range(learner, first, learner->bin_count, covered);
        if (learner->bins[first].counts.failed == 0)
            continue;
        rank_range(learner, first, first + 1, learner->bins[first].counts);
        first_failed = first;
        if (compute_gain(learner, covered) > best_gain) {
            best_gain = compute_gain(learner, covered);
            best_first = first;
        }
    }
    rank_ranges_from(learner, 0);
    rank_ranges_from(learner, first_failed);
    rank_ranges_from(learner, best_first);
}

static int compare_integers(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

/* Ranks the sets of the values with the highest failure rates. Reorders the bins. */
static void rank_sets(struct learner *learner)
{
    struct bin *bins = learner->bins;
    const double member_bits = log2((double)MX_MAX(learner->bin_count, 2));
    struct mx_row_counts covered = {};
    const size_t max_count = learner->feature->kind == MX_FEATURE_FLAG ? 1 : MX_MAX_SET_SIZE;
    for (size_t count = 1; count <= MX_MIN(learner->bin_count, max_count); count++) {
        for (size_t i = count; i < learner->bin_count; i++) {
            if (has_higher_failure_rate(bins[i].counts, bins[count - 1].counts)) {
                const struct bin displaced = bins[count - 1];
                bins[count - 1] = bins[i];
                bins[i] = displaced;
            }
        }
        covered = add_counts(covered, bins[count - 1].counts);
        if (!rank_literal(learner, covered, (double)count * member_bits))
            continue;
        struct mx_literal *literal = reset_best_literal(learner);
        for (; literal->member_count < count; literal->member_count++)
            literal->members[literal->member_count] = bins[literal->member_count].value;
        qsort(literal->members, count, sizeof *literal->members, compare_integers);
    }
}

static void fill_bins(struct learner *learner)
{
    const struct mx_feature *feature = learner->feature;
    const int undefined_value = feature->min - 1; /* has the first slot of the histogram */
    memset(learner->histogram, 0,
           (size_t)(feature->max - undefined_value + 1) * sizeof *learner->histogram);
    for (size_t i = 0; i < learner->parent_row_count; i++) {
        const uint32_t row = learner->parent_rows[i];
        learner->histogram[MX_MAX(feature->values[row] - undefined_value, 0)]
                          [learner->table->is_failed[row]]++;
    }
    learner->bin_count = 0;
    for (int value = feature->min; value <= feature->max; value++) {
        const uint32_t *counts = learner->histogram[value - undefined_value];
        if (counts[true] || counts[false])
            learner->bins[learner->bin_count++] =
                (struct bin){value, {counts[true], counts[false]}};
    }
}

/* Candidates with the same counts are taken to cover the same rows, so only the best is kept. */
static void insert_candidate(struct beam *beam, const struct candidate *candidate)
{
    size_t index = 0;
    while (index < beam->count &&
           memcmp(&beam->candidates[index].condition.counts, &candidate->condition.counts,
                  sizeof candidate->condition.counts) != 0)
        index++;
    index = MX_MIN(index, BEAM_WIDTH - 1);
    if (index < beam->count && beam->candidates[index].score >= candidate->score)
        return;
    beam->count = MX_MAX(beam->count, index + 1);
    for (; index > 0 && beam->candidates[index - 1].score < candidate->score; index--)
        beam->candidates[index] = beam->candidates[index - 1];
    beam->candidates[index] = *candidate;
}

static void extend_candidate(struct learner *learner, const struct candidate *parent,
                             struct beam *beam)
{
    learner->parent = parent;
    learner->parent_row_count = 0;
    for (size_t i = 0; i < learner->row_count; i++)
        if (mx_condition_matches_row(&parent->condition, learner->rows[i]))
            learner->parent_rows[learner->parent_row_count++] = learner->rows[i];
    for (size_t i = 0; i < learner->table->feature_count; i++) {
        const struct mx_feature *feature = learner->feature = &learner->table->features[i];
        if (feature->min >= feature->max)
            continue;
        learner->best = (struct candidate){.condition = parent->condition, .score = -INFINITY};
        learner->best.condition.literal_count++;
        fill_bins(learner);
        if (feature->kind >= MX_FEATURE_INDEX)
            rank_ranges(learner);
        if (feature->kind <= MX_FEATURE_CODE)
            rank_sets(learner);
        if (compute_gain(learner, learner->best.condition.counts) >
            compute_gain(learner, parent->condition.counts))
            insert_candidate(beam, &learner->best);
    }
}

static struct candidate find_best_candidate(struct learner *learner)
{
    struct candidate best = {.condition.counts = learner->totals, .score = -INFINITY};
    struct beam beam = {1, {best}};
    for (int depth = 0; depth < MX_MAX_LITERAL_COUNT; depth++) {
        struct beam extensions = {};
        for (size_t i = 0; i < beam.count; i++)
            if (beam.candidates[i].condition.counts.passed)
                extend_candidate(learner, &beam.candidates[i], &extensions);
        beam = extensions;
        if (beam.count && beam.candidates[0].score > best.score)
            best = beam.candidates[0];
    }
    return best;
}

size_t mx_find_row_condition(const struct mx_condition_list *list, size_t row)
{
    size_t index = 0;
    while (index < list->count && !mx_condition_matches_row(&list->conditions[index], row))
        index++;
    return index;
}

static struct mx_row_counts count_matching_rows(const struct learner *learner,
                                                const struct mx_condition *condition)
{
    struct mx_row_counts counts = {};
    for (size_t i = 0; i < learner->row_count; i++)
        *(learner->table->is_failed[learner->rows[i]] ? &counts.failed : &counts.passed) +=
            mx_condition_matches_row(condition, learner->rows[i]);
    return counts;
}

static double get_failure_rate(struct mx_row_counts counts)
{
    return (double)counts.failed / (double)(counts.failed + counts.passed);
}

/* An exact condition keeps all of its tests. */
static void drop_incidental_literals(const struct learner *learner, struct mx_condition *condition)
{
    for (size_t i = condition->literal_count;
         i-- > 0 && condition->literal_count > 1 && condition->counts.passed;) {
        const struct mx_row_counts alone = count_matching_rows(
            learner,
            &(struct mx_condition){.literal_count = 1, .literals = {condition->literals[i]}});
        struct mx_condition shorter = *condition;
        memmove(&shorter.literals[i], &shorter.literals[i + 1],
                (--shorter.literal_count - i) * sizeof *shorter.literals);
        shorter.counts = count_matching_rows(learner, &shorter);
        if ((double)(alone.failed + alone.passed) >=
                INCIDENTAL_ROW_SHARE * (double)learner->row_count &&
            get_failure_rate(shorter.counts) >=
                INCIDENTAL_RATE_SHARE * get_failure_rate(condition->counts))
            *condition = shorter;
    }
}

static bool add_next_condition(struct learner *learner, struct mx_condition_list *list,
                               double min_evidence)
{
    const size_t index = list->count;
    if (index >= MX_MAX_CONDITION_COUNT || list->remainder.failed < MIN_FAILED_ROWS ||
        list->remainder.passed == 0)
        return false;
    learner->row_count = 0;
    for (size_t row = 0; row < learner->table->row_count; row++)
        if (mx_find_row_condition(list, row) == list->count)
            learner->rows[learner->row_count++] = (uint32_t)row;
    learner->totals = list->remainder;
    learner->entropy = compute_entropy(learner, learner->totals);
    const struct candidate best = find_best_candidate(learner);
    const struct mx_row_counts covered = best.condition.counts;
    const double gain = compute_gain(learner, covered);
    if (gain - best.cost < min_evidence || gain < MIN_EXPLAINED_SHARE * learner->entropy ||
        (double)covered.failed < MIN_COVERED_SHARE * (double)list->totals.failed)
        return false;
    list->conditions[index] = best.condition;
    drop_incidental_literals(learner, &list->conditions[index]);
    list->count++;
    list->remainder = subtract_counts(list->remainder, list->conditions[index].counts);
    return true;
}

/* Several inexact conditions often only divide the cases of one cause by where it is hidden. */
static void prefer_single_condition(struct learner *learner, struct mx_condition_list *list,
                                    double min_evidence)
{
    const struct mx_row_counts covered = subtract_counts(list->totals, list->remainder);
    struct mx_condition_list single = {.totals = list->totals, .remainder = list->totals};
    learner->must_cover_all = true;
    if (list->count > 1 && covered.passed && add_next_condition(learner, &single, min_evidence) &&
        get_failure_rate(single.conditions[0].counts) >=
            SINGLE_CONDITION_RATE_SHARE * get_failure_rate(covered))
        *list = single;
}

bool mx_learn_conditions(struct mx_condition_list *list, const struct mx_feature_table *table,
                         struct mx_learner_options options, struct mxref_error *error)
{
    const size_t row_count = table->row_count;
    if (table->is_out_of_memory)
        return MX_FAIL(error, "out of memory");
    [[gnu::cleanup(mx_free_pointer)]] struct learner *learner =
        mx_allocate(1, sizeof *learner, error);
    [[gnu::cleanup(mx_free_pointer)]] double *n_log_n =
        mx_allocate(row_count + 1, sizeof *n_log_n, error);
    [[gnu::cleanup(mx_free_pointer)]] uint32_t *rows =
        mx_allocate(2 * row_count, sizeof *rows, error);
    if (!learner || !n_log_n || !rows)
        return false;
    *list = (struct mx_condition_list){};
    for (size_t row = 0; row < row_count; row++) {
        n_log_n[row + 1] = (double)(row + 1) * log2((double)(row + 1));
        ++*(table->is_failed[row] ? &list->totals.failed : &list->totals.passed);
    }
    list->remainder = list->totals;
    learner->table = table;
    learner->row_weight =
        (double)options.failed_case_count / (double)MX_MAX(list->totals.failed, 1);
    learner->n_log_n = n_log_n;
    learner->rows = rows;
    learner->parent_rows = rows + row_count;
    while (add_next_condition(learner, list, options.min_evidence))
        continue;
    prefer_single_condition(learner, list, options.min_evidence);
    return true;
}
