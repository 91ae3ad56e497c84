/* Finds a range of lanes whose terms sum to the error of every stored mismatch. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tensor/check/cause_search.h"
#include "tensor/check/gemm_prefilter.h"
#include "tensor/diagnose/evidence.h"

/* The first mismatches are in few rows and columns, so the worst must match too. */
constexpr size_t MAX_MISMATCH_COUNT = MX_MAX_TENSOR_MISMATCHES + 1;

struct lane_search {
    const struct mx_product *product;
    struct mx_engine engine;
    struct mx_prefilter prefilter;

    /* For each mismatch: */
    size_t mismatch_count;
    double *prefix_sums;                /* the K + 1 sums of its first 0 to K terms */
    double errors[MAX_MISMATCH_COUNT];  /* actual - expected */
    double margins[MAX_MISMATCH_COUNT]; /* the largest residual that is a match */

    size_t match_count; /* faults that match every mismatch */
    struct mx_lane_fault best_fault;
    double min_residual; /* of best_fault, in margins, summed; INFINITY if there is no match */
};

static void free_search(struct lane_search *search)
{
    mx_prefilter_free(&search->prefilter);
    free(search->prefix_sums);
}

static bool compute_prefix_sums(void *context, struct mx_tile *tile, struct mxref_error *error)
{
    struct lane_search *search = context;
    double *prefix_sums = search->prefix_sums + search->mismatch_count * (search->product->k + 1);
    if (!mx_prefilter_load(&search->prefilter, search->engine, tile, error))
        return false;
    const float *a = mx_prefilter_get_values(&search->prefilter, 0, 0),
                *b = mx_prefilter_get_values(&search->prefilter, 1, 0);
    for (size_t k = 0; k < search->product->k; k++)
        prefix_sums[k + 1] = prefix_sums[k] + (double)a[k] * b[k] * search->prefilter.factor;
    return true;
}

static void try_lane_range(struct lane_search *search, size_t first, size_t end)
{
    for (int sign = -1; sign <= 1; sign += 2) {
        double total_residual = 0;
        for (size_t n = 0; n < search->mismatch_count && total_residual < INFINITY; n++) {
            const double *prefix_sums = search->prefix_sums + n * (search->product->k + 1);
            const double residual =
                fabs(search->errors[n] - sign * (prefix_sums[end] - prefix_sums[first])) /
                search->margins[n];
            total_residual = residual <= 1 ? total_residual + residual : INFINITY;
        }
        search->match_count += total_residual < INFINITY;
        if (total_residual < search->min_residual) {
            search->best_fault =
                (struct mx_lane_fault){.first_lane = first, .end_lane = end, .sign = sign};
            search->min_residual = total_residual;
        }
    }
}

/* Tries tails of K, blocks, and aligned ranges whose length is a power of two. */
static void try_lane_ranges(struct lane_search *search)
{
    const size_t k = search->product->k, block_size = (size_t)search->product->section.keys.block;
    for (size_t first = k; first-- > 1;)
        if (first % 8 == 0 || k - first < 8)
            try_lane_range(search, first, k);
    for (size_t first = 0; first + block_size < k && block_size & (block_size - 1);
         first += block_size)
        try_lane_range(search, first, first + block_size);
    for (size_t length = 1; length < k; length *= 2)
        for (size_t first = 0; first + length < k; first += length)
            try_lane_range(search, first, first + length);
}

/* An accumulator that has run out of precision also drops the tail of K. */
static bool is_ambiguous(const struct lane_search *search)
{
    return search->match_count > 1 ||
           (search->best_fault.sign < 0 && search->best_fault.end_lane == search->product->k);
}

/*
 * Returns the number of outputs that are close to the result under best_fault, or 0 if any is not.
 */
static uint64_t count_close_outputs(const struct lane_search *search,
                                    const struct mx_tensor_cause_search *cause_search,
                                    const struct mx_product_check *check)
{
    struct mx_product_check candidate = *check;
    struct mx_tensor_statistics statistics;
    struct mxref_error ignored_error;
    const struct mx_check_scope scope = {.region = is_ambiguous(search)
                                                       ? cause_search->sample_region
                                                       : cause_search->confirmation_region,
                                         .stops_early = true};
    candidate.lane_fault = search->best_fault;
    return mx_check_product(cause_search->work, &candidate, scope, &statistics, &ignored_error) &&
                   statistics.counts.failed == 0
               ? statistics.counts.checked
               : 0;
}

static void add_cause(struct mx_tensor_result *result, const struct lane_search *search,
                      uint64_t tested_count)
{
    const size_t block_size = (size_t)MX_MAX(search->product->section.keys.block, 1),
                 length = search->best_fault.end_lane - search->best_fault.first_lane;
    const char *kind = search->best_fault.sign < 0 ? "dropped" : "doubled";
    struct mx_label text;
    char range_text[80];
    if (length == 1)
        snprintf(range_text, sizeof range_text, "term: k = %zu", search->best_fault.first_lane);
    else if (length == block_size && search->best_fault.first_lane % block_size == 0)
        snprintf(range_text, sizeof range_text, "block: number %zu, k = %zu to %zu",
                 search->best_fault.first_lane / block_size, search->best_fault.first_lane,
                 search->best_fault.end_lane - 1);
    else
        snprintf(range_text, sizeof range_text, "run of terms: k = %zu to %zu",
                 search->best_fault.first_lane, search->best_fault.end_lane - 1);
    snprintf(text.text, sizeof text.text, "a %s %s%s%s", kind, range_text,
             search->best_fault.end_lane == search->product->k ? ", the K tail" : "",
             search->match_count > 1 ? " (the best of several that fit)" : "");
    mx_tensor_result_add_cause(result, kind, tested_count, 0, text.text, is_ambiguous(search));
}

static bool add_mismatch(struct lane_search *search, struct mx_work_context work,
                         const struct mx_tensor_mismatch *mismatch, struct mxref_error *error)
{
    const struct mx_type *out = mx_product_get_output_type(search->product);
    const double actual = mx_decode_to_double(out, mismatch->comparison.actual);
    const double difference = actual - mx_decode_to_double(out, mismatch->comparison.expected);
    const double max_ulp = ldexp(fabs(actual) + fabs(difference), -out->fraction_bits);
    const struct mx_product_walk walk = {.product = search->product,
                                         .region = {.row = mismatch->row,
                                                    .row_count = 1,
                                                    .column = mismatch->column,
                                                    .column_count = 1},
                                         .max_row_block_elements = search->product->k,
                                         .max_row_count = 1,
                                         .max_column_count = 1,
                                         .visit = compute_prefix_sums,
                                         .context = search};
    if (!mx_walk_product(work, &walk, error))
        return false;
    const size_t index = search->mismatch_count++;
    search->errors[index] = difference;
    search->margins[index] = fmin(mismatch->resolution, fabs(difference) / 4) + max_ulp;
    return true;
}

/* About 4 K ranges are tried, so with few mismatches or wide margins one matches by chance. */
static bool is_beyond_chance(const struct lane_search *search)
{
    double bit_count = 0;
    for (size_t i = 0; i < search->mismatch_count; i++)
        bit_count += log2(fabs(search->errors[i]) / search->margins[i]);
    return mx_is_beyond_chance(
        fmin(bit_count, MX_MAX_BITS_PER_OUTPUT * (double)search->mismatch_count),
        search->product->k, 0);
}

bool mx_find_lane_fault(struct mx_tensor_cause_search *cause_search,
                        const struct mx_product_check *check, struct mxref_error *error)
{
    const struct mx_product *product = &check->product;
    const struct mx_tensor_statistics *statistics = &cause_search->result->statistics;
    [[gnu::cleanup(free_search)]] struct lane_search search = {
        .product = product, .engine = cause_search->work.engine, .min_residual = INFINITY};
    search.prefix_sums =
        mx_allocate((statistics->mismatch_count + 1) * (product->k + 1), sizeof(double), error);
    if (!search.prefix_sums ||
        !mx_prefilter_init(&search.prefilter, product, MX_GET_KEY(width)->default_value, error))
        return false;
    const struct mx_tensor_mismatch *worst = &statistics->worst_mismatch;
    if (!add_mismatch(&search, cause_search->work, worst, error))
        return false;
    for (size_t i = 0; i < statistics->mismatch_count; i++) {
        const struct mx_tensor_mismatch *mismatch = &statistics->mismatches[i];
        if ((mismatch->row != worst->row || mismatch->column != worst->column) &&
            !add_mismatch(&search, cause_search->work, mismatch, error))
            return false;
    }
    try_lane_ranges(&search);
    if (isinf(search.min_residual) || (!check->tests_closeness && !is_beyond_chance(&search)))
        return true;
    const uint64_t tested_count = check->tests_closeness
                                      ? count_close_outputs(&search, cause_search, check)
                                      : search.mismatch_count;
    if (!tested_count)
        return true;
    add_cause(cause_search->result, &search, tested_count);
    cause_search->has_lane_fault = search.match_count == 1 || check->tests_closeness;
    cause_search->is_explained =
        cause_search->has_lane_fault && statistics->counts.failed > statistics->mismatch_count;
    return true;
}
