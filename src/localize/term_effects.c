/*
 * Effects on the terms of a dot product. Each partition divides the terms into parts, and each
 * failure votes for every change of a part that reproduces its answer.
 */
#include <math.h>

#include "base/text.h"
#include "localize/dot_terms.h"
#include "localize/effect.h"
#include "localize/feature_table.h"

constexpr size_t MAX_DEPTH = 64;
constexpr size_t MAX_VOTES_PER_FAILURE = 256;

/* In order of preference. */
enum partition {
    BY_ADDEND,
    BY_BLOCK,
    BY_LANE,
    BY_LANE_IN_BLOCK,
    BY_SUBNORMAL,
    BY_SUBNORMAL_A,
    BY_SUBNORMAL_B,
    BY_SUBNORMAL_PAIR,
    BY_NEGATIVE_PAIR,
    BY_SIGN,
    BY_DEPTH,
    PARTITION_COUNT
};

enum change {
    OMITTED,
    NEGATED,
    TAIL_OMITTED, /* the part and all after it */
    SHIFTED,      /* multiplied by 2^shift */
    SHIFTED_BY_ANY
};

struct term_vote {
    int is_any_part, partition, change, part, shift; /* by significance in the order of votes */
};

struct part {
    double sum, magnitude;
};

struct term_search {
    struct mx_decoded_dot *terms;
    struct mx_sum_pair pair;
    int max_binade;
    struct part *parts, *suffixes;
    struct term_vote *votes;
    size_t vote_count, first_vote; /* the latter of the current failure */
};

static bool is_subnormal_element(const struct mx_decoded_dot *terms, int operand, size_t lane)
{
    return mx_classify_value(mx_float_from_double(terms->elements[operand][lane]),
                             terms->section->ports[mx_get_element_port(operand)].type) ==
           MX_CLASS_SUBNORMAL;
}

static size_t get_depth(const struct term_search *search, double term)
{
    return MX_MIN((size_t)(search->max_binade - mx_get_double_binade(term)), MAX_DEPTH);
}

static size_t get_part_index(const struct term_search *search, enum partition partition,
                             size_t lane)
{
    const struct mx_decoded_dot *terms = search->terms;
    switch (partition) {
    case BY_BLOCK:
        return lane / terms->block_size;
    case BY_LANE:
        return lane;
    case BY_LANE_IN_BLOCK:
        return lane % terms->block_size;
    case BY_SUBNORMAL:
        return is_subnormal_element(terms, 0, lane) || is_subnormal_element(terms, 1, lane);
    case BY_SUBNORMAL_A:
    case BY_SUBNORMAL_B:
        return is_subnormal_element(terms, partition == BY_SUBNORMAL_B, lane);
    case BY_SUBNORMAL_PAIR:
        return is_subnormal_element(terms, 0, lane) && is_subnormal_element(terms, 1, lane);
    case BY_NEGATIVE_PAIR:
        return terms->elements[0][lane] < 0 && terms->elements[1][lane] < 0;
    case BY_SIGN:
        return terms->products[lane] < 0;
    case BY_DEPTH:
        return get_depth(search, terms->products[lane]);
    default:
        return 0;
    }
}

static size_t count_parts(const struct mx_decoded_dot *terms, enum partition partition)
{
    return partition == BY_LANE            ? terms->length
           : partition == BY_BLOCK         ? terms->block_count
           : partition == BY_LANE_IN_BLOCK ? terms->block_size
           : partition == BY_DEPTH         ? MAX_DEPTH + 1
                                           : 2;
}

static struct part add_parts(struct part a, struct part b)
{
    return (struct part){a.sum + b.sum, a.magnitude + b.magnitude};
}

static struct part make_part(double term)
{
    return (struct part){term, fabs(term)};
}

static int compare_votes(const void *a, const void *b)
{
    const struct term_vote *x = a, *y = b;
    const int differences[] = {x->is_any_part - y->is_any_part, x->partition - y->partition,
                               x->change - y->change, x->part - y->part, x->shift - y->shift};
    for (size_t i = 0; i < MX_ARRAY_SIZE(differences); i++)
        if (differences[i])
            return differences[i];
    return 0;
}

static void add_vote(struct term_search *search, struct term_vote vote)
{
    for (size_t i = search->first_vote; vote.is_any_part && i < search->vote_count; i++)
        if (compare_votes(&search->votes[i], &vote) == 0)
            return;
    if (search->vote_count - search->first_vote < MAX_VOTES_PER_FAILURE)
        search->votes[search->vote_count++] = vote;
}

/* Votes for the change of this part and, where parts are interchangeable, of any part. */
static void add_part_votes(struct term_search *search, struct term_vote vote)
{
    add_vote(search, vote);
    vote.is_any_part = true;
    vote.part = 0;
    if (vote.partition == BY_BLOCK || (vote.partition == BY_LANE && vote.change != SHIFTED_BY_ANY))
        add_vote(search, vote);
}

static bool matches_multiple(const struct term_search *search, struct part rest, struct part part,
                             double multiplier)
{
    return mx_is_matching_sum(search->pair, rest.sum + multiplier * part.sum,
                              rest.magnitude + fabs(multiplier) * part.magnitude);
}

static void vote_on_part(struct term_search *search, struct term_vote vote, struct part rest,
                         struct part part)
{
    const double multiplier = (search->pair.actual - rest.sum) / part.sum;
    if (mx_is_matching_sum(search->pair, rest.sum, rest.magnitude)) {
        vote.change = OMITTED;
        add_part_votes(search, vote);
    } else if (matches_multiple(search, rest, part, -1)) {
        vote.change = NEGATED;
        add_part_votes(search, vote);
    } else if (isnormal(multiplier) && multiplier > 0) {
        const int shift = ilogb(multiplier * M_SQRT2);
        if (shift == 0 || !matches_multiple(search, rest, part, ldexp(1, shift)))
            return;
        vote.change = SHIFTED_BY_ANY;
        add_part_votes(search, vote);
        vote.change = SHIFTED;
        vote.shift = shift;
        add_part_votes(search, vote);
    }
}

static void vote_on_partition(struct term_search *search, enum partition partition)
{
    const struct mx_decoded_dot *terms = search->terms;
    const size_t count = count_parts(terms, partition);
    struct part *parts = search->parts, *suffixes = search->suffixes, prefix = {};
    memset(parts, 0, count * sizeof *parts);
    *(partition == BY_ADDEND  ? &parts[1]
      : partition == BY_DEPTH ? &parts[get_depth(search, terms->addend)]
                              : &prefix) = make_part(terms->addend);
    for (size_t lane = 0; lane < terms->length; lane++) {
        if (terms->products[lane] == 0)
            continue;
        struct part *part = &parts[get_part_index(search, partition, lane)];
        *part = add_parts(*part, make_part(terms->products[lane]));
    }
    suffixes[count] = (struct part){};
    for (size_t i = count; i-- > 0;)
        suffixes[i] = add_parts(parts[i], suffixes[i + 1]);
    const bool is_ordered =
        partition == BY_DEPTH || (partition >= BY_BLOCK && partition < BY_SUBNORMAL);
    const size_t first_named_part = partition == BY_DEPTH ? count : partition >= BY_SUBNORMAL;
    for (size_t i = 0; i < count; prefix = add_parts(prefix, parts[i++])) {
        struct term_vote vote = {.partition = partition, .change = TAIL_OMITTED, .part = (int)i};
        if (is_ordered && i > 0 && suffixes[i].magnitude != 0 &&
            mx_is_matching_sum(search->pair, prefix.sum, prefix.magnitude))
            add_vote(search, vote);
        if (i >= first_named_part && parts[i].sum != 0)
            vote_on_part(search, vote, add_parts(prefix, suffixes[i + 1]), parts[i]);
    }
}

static void vote_on_failure(struct term_search *search, const struct mx_marked_case *failure)
{
    struct mx_decoded_dot *terms = search->terms;
    mx_load_dot_terms(terms, &failure->expected);
    search->pair = mx_get_sum_pair(failure, 0);
    search->first_vote = search->vote_count;
    search->max_binade = mx_get_double_binade(terms->addend);
    for (size_t lane = 0; lane < terms->length; lane++)
        search->max_binade =
            MX_MAX(search->max_binade, mx_get_double_binade(terms->products[lane]));
    for (int partition = 0; partition < PARTITION_COUNT; partition++)
        if (terms->block_count > 1 || (partition != BY_BLOCK && partition != BY_LANE_IN_BLOCK))
            vote_on_partition(search, partition);
}

struct part_text {
    char text[96];
};

static struct part_text format_part(struct term_vote vote)
{
    static const char *const names[PARTITION_COUNT] = {
        [BY_BLOCK] = "block",
        [BY_LANE] = "lane",
        [BY_LANE_IN_BLOCK] = "each block's lane",
        [BY_SUBNORMAL] = "the products of subnormals",
        [BY_SUBNORMAL_A] = "the products of a's subnormals",
        [BY_SUBNORMAL_B] = "the products of b's subnormals",
        [BY_SUBNORMAL_PAIR] = "the products of two subnormals",
        [BY_NEGATIVE_PAIR] = "the products of two negative factors",
        [BY_SIGN] = "the negative products"};
    struct part_text result = {};
    if (vote.partition == BY_ADDEND)
        MX_APPEND_TEXT(result.text, "%s", vote.part ? "the addend" : "all products");
    else if (vote.partition == BY_DEPTH)
        MX_APPEND_TEXT(result.text, "the terms that are %d or more binades below the largest",
                       vote.part);
    else if (vote.is_any_part || vote.partition >= BY_SUBNORMAL)
        MX_APPEND_TEXT(result.text, "%s%s", vote.is_any_part ? "one " : "", names[vote.partition]);
    else
        MX_APPEND_TEXT(result.text, "%s %d%s", names[vote.partition], vote.part,
                       vote.change == TAIL_OMITTED ? " and those after it" : "");
    return result;
}

static void propose_term_effect(struct mx_effect_search *search, struct term_vote vote,
                                size_t count)
{
    const struct part_text part = format_part(vote);
    if (vote.partition == BY_ADDEND && vote.part == 0 && vote.change == OMITTED)
        mx_propose_effect(search, count, "is the addend alone");
    else if (vote.change == OMITTED || vote.change == TAIL_OMITTED)
        mx_propose_effect(search, count, "is the sum without %s", part.text);
    else if (vote.change == SHIFTED)
        mx_propose_effect(search, count, "is the sum with %s multiplied by 2^%d", part.text,
                          vote.shift);
    else
        mx_propose_effect(search, count, "is the sum with %s %s", part.text,
                          vote.change == NEGATED ? "negated"
                                                 : "multiplied by a power of two that varies");
}

bool mx_search_term_effects(struct mx_effect_search *search, struct mxref_error *error)
{
    const struct mx_section *section = search->sample->section;
    const size_t capacity =
        MX_MAX(section->ports[MX_X].lane_count, (size_t)section->keys.block) + MAX_DEPTH + 2;
    [[gnu::cleanup(mx_free_pointer)]] struct mx_decoded_dot *terms =
        mx_allocate_dot_terms(section, error);
    [[gnu::cleanup(mx_free_pointer)]] struct part *parts =
        mx_allocate(2 * capacity, sizeof *parts, error);
    [[gnu::cleanup(mx_free_pointer)]] struct term_vote *votes =
        mx_allocate(search->field_count * MAX_VOTES_PER_FAILURE, sizeof *votes, error);
    if (!terms || !parts || !votes)
        return false;
    struct term_search term_search = {
        .terms = terms, .parts = parts, .suffixes = parts + capacity, .votes = votes};
    for (size_t i = 0; i < search->field_count; i++) {
        const struct mx_marked_case failure =
            mx_case_sample_get(search->sample, search->fields[i].case_index);
        vote_on_failure(&term_search, &failure);
    }
    qsort(votes, term_search.vote_count, sizeof *votes, compare_votes);
    /* Among neighbouring parts, the best count must win, however small its margin. */
    size_t best = 0, best_count = 0;
    for (size_t first = 0, end = 0; first < term_search.vote_count; first = end) {
        while (end < term_search.vote_count && compare_votes(&votes[first], &votes[end]) == 0)
            end++;
        if (end - first > best_count) {
            best = first;
            best_count = end - first;
        }
        if (end == term_search.vote_count || votes[end].partition != votes[first].partition ||
            votes[end].change != votes[first].change) {
            propose_term_effect(search, votes[best], best_count);
            best_count = 0;
        }
    }
    return true;
}
