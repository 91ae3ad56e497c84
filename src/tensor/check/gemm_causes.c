/* Candidate causes of a failed GEMM check, in the order in which they are tried. */
#include <float.h>
#include <math.h>
#include <stdio.h>

#include "tensor/check/cause_search.h"
#include "tensor/diagnose/evidence.h"
#include "tensor/diagnose/least_squares.h"
#include "tensor/diagnose/scale_layout.h"

constexpr size_t SAMPLE_SIZE = 40; /* above the 32 rows within which some swizzles agree */
constexpr double MAX_SAMPLE_TERM_COUNT = 1 << 22;
constexpr size_t MAX_REGION_COUNT = 128;
constexpr size_t PRESAMPLE_COLUMN_COUNT = 3;
constexpr size_t CANDIDATE_COUNT = 128; /* about as many as are rechecked */

/* A product with more terms is confirmed on a square region of CONFIRMATION_SIZE. */
constexpr double MAX_CONFIRMATION_TERM_COUNT = 1 << 30;
constexpr size_t CONFIRMATION_SIZE = 512;
/* Above this K most outputs need the checker, so the region has far fewer terms. */
constexpr size_t MAX_PREFILTERED_LENGTH = 1 << 15;
constexpr double MAX_CHECKED_TERM_COUNT = 1 << 24;
/* One row of a transposed operand takes K reads, so a longer K tries no such layout or copy. */
constexpr size_t MAX_TRANSPOSED_LENGTH = 1 << 16;
constexpr double MAX_FACTOR_RESIDUAL = 0x1p-8; /* above the rounding of a bf16 store */

/* The bits of an operand mask. */
constexpr int OPERAND_A = 1;
constexpr int OPERAND_B = 2;
constexpr int BOTH_OPERANDS = OPERAND_A | OPERAND_B;

static const char *const operand_texts[] = {
    [OPERAND_A] = "A was", [OPERAND_B] = "B was", [BOTH_OPERANDS] = "A and B were"};

static bool check_candidate(struct mx_work_context work, void *candidate,
                            struct mx_check_scope scope, struct mx_tensor_statistics *statistics)
{
    struct mxref_error ignored_error;
    return mx_check_product(work, candidate, scope, statistics, &ignored_error);
}

bool mx_has_cancellation(const struct mx_tensor_cause_search *search)
{
    const struct mx_tensor_statistics *statistics = &search->result->statistics;
    const uint64_t count = statistics->counts.failed;
    return 4 * statistics->expected_sum_of_squares < statistics->magnitude_sum_of_squares &&
           8 * MX_MIN(statistics->negative_count, count - statistics->negative_count) >= count;
}

/*
 * The kept mismatches give the bits of their values, and of their positions if they share no row or
 * column. Each distinct mismatch gives one more bit.
 */
bool mx_has_enough_evidence(const struct mx_tensor_result *result, size_t parameter_count)
{
    const struct mx_tensor_statistics *statistics = &result->statistics;
    const struct mx_tensor_counts *counts = &statistics->counts;
    const struct mx_type *out = result->section.ports[MX_RESULT].type;
    double bit_count =
        fmin(mx_count_distinct_failures(statistics),
             (double)(counts->failed - statistics->nan_count - statistics->zero_count));
    for (const struct mx_tensor_mismatch *mismatch = statistics->mismatches;
         mismatch < statistics->mismatches + statistics->mismatch_count; mismatch++) {
        const double actual = mx_decode_to_double(out, mismatch->comparison.actual);
        bool is_distinct = mx_is_informative(actual), is_apart = parameter_count == 0;
        for (const struct mx_tensor_mismatch *other = statistics->mismatches; other < mismatch;
             other++) {
            is_distinct &= other->comparison.actual != mismatch->comparison.actual;
            is_apart &= other->row != mismatch->row && other->column != mismatch->column;
        }
        if (is_distinct)
            bit_count += mx_count_output_bits(actual, mismatch->error, mismatch->resolution) +
                         (is_apart ? log2((double)counts->checked / (double)counts->failed) : 0);
    }
    return mx_is_beyond_chance(bit_count, CANDIDATE_COUNT, parameter_count);
}

/* Returns the clause that names another fault with the same outputs as a layout variant's. */
static const char *get_equivalent_fault(const struct mx_product *product, int index,
                                        int operand_mask)
{
    const struct mx_tensor *tensor = operand_mask == OPERAND_B ? &product->b : &product->a;
    const bool swaps_nibbles =
        (index == MX_PACKING_PAIRS && tensor->packing == MX_PACKING_SWAPPED) ||
        (index == MX_PACKING_SWAPPED && tensor->packing == MX_PACKING_PAIRS);
    if (swaps_nibbles && operand_mask == OPERAND_A && product->b.format.element->bit_width == 4)
        return ", or B was";
    if (index == mx_get_scale_swizzle_variant(MX_SWIZZLE_NONE) &&
        mx_swizzle_is_tiled(tensor->scales.swizzle))
        return MX_SWIZZLED_TWICE_TEXT;
    return "";
}

static bool apply_variant(struct mx_tensor *operand, int index, struct mx_fault_text *variant)
{
    const enum mx_swizzle declared = operand->elements.swizzle;
    return mx_apply_layout_variant(operand, index, variant) &&
           (operand->row_length <= MAX_TRANSPOSED_LENGTH || declared == MX_SWIZZLE_TRANSPOSED ||
            operand->elements.swizzle != MX_SWIZZLE_TRANSPOSED);
}

static void try_layouts(struct mx_tensor_cause_search *search, const struct mx_product_check *check)
{
    struct mx_fault_text variant;
    for (int index = 0; index < MX_LAYOUT_VARIANT_COUNT; index++) {
        for (int operand_mask = OPERAND_A; operand_mask <= BOTH_OPERANDS; operand_mask++) {
            struct mx_product_check candidate = *check;
            if ((!(operand_mask & OPERAND_A) ||
                 apply_variant(&candidate.product.a, index, &variant)) &&
                (!(operand_mask & OPERAND_B) ||
                 apply_variant(&candidate.product.b, index, &variant)))
                mx_try_cause(search, &candidate, variant.kind, "%s read with %s%s",
                             operand_texts[operand_mask], variant.text.text,
                             get_equivalent_fault(&check->product, index, operand_mask));
        }
    }
    struct mx_product_check candidate = *check;
    candidate.result.elements.swizzle = !candidate.result.elements.swizzle;
    mx_try_cause(search, &candidate, "transpose",
                 "the result is transposed: its bytes are those of [N,M]");
}

/* The kernel may have received the operands in another layout than the files have. */
static void try_relayout_copies(struct mx_tensor_cause_search *search,
                                const struct mx_product_check *check)
{
    for (int index = 0; index < MX_LAYOUT_VARIANT_COUNT && !search->is_explained; index++) {
        [[gnu::cleanup(mx_relayout_copy_free)]] struct mx_relayout_copy a = {}, b = {};
        struct mx_fault_text variants[2];
        const int copied_mask =
            mx_relayout_copy_init(&a, &check->product.a, index, search->work, &variants[0]) |
            mx_relayout_copy_init(&b, &check->product.b, index, search->work, &variants[1]) << 1;
        for (int operand_mask = OPERAND_A; operand_mask <= BOTH_OPERANDS; operand_mask++) {
            struct mx_product_check candidate = *check;
            candidate.product.a = operand_mask & OPERAND_A ? a.tensor : check->product.a;
            candidate.product.b = operand_mask & OPERAND_B ? b.tensor : check->product.b;
            if ((operand_mask & copied_mask) == operand_mask)
                mx_try_cause(search, &candidate, variants[operand_mask != OPERAND_A].kind,
                             "%s handed to the kernel with %s", operand_texts[operand_mask],
                             variants[operand_mask != OPERAND_A].text.text);
        }
    }
}

static void try_padding(struct mx_tensor_cause_search *search, const struct mx_product_check *check)
{
    const struct mx_product *product = &check->product;
    struct mx_product_check candidate = *check;
    candidate.product.a.row_length = candidate.product.b.row_length =
        MX_MIN(mx_get_padded_length(&product->a), mx_get_padded_length(&product->b));
    const struct mx_tensor_statistics *statistics = &search->result->statistics;
    const bool has_only_nans = statistics->nan_count == statistics->counts.failed;
    search->expects_nans = true;
    search->lacks_evidence = !has_only_nans && !mx_has_enough_evidence(search->result, 0);
    if (candidate.product.a.row_length > product->k)
        mx_try_cause(search, &candidate, "padding",
                     "the padding past the K tail was added in, up to K = %zu%s",
                     candidate.product.a.row_length, has_only_nans ? MX_NAN_EVIDENCE_TEXT : "");
    search->expects_nans = false;
}

static void try_omissions(struct mx_tensor_cause_search *search,
                          const struct mx_product_check *check)
{
    struct mx_product_check candidate = *check;
    candidate.product.flushes_subnormals = true;
    if (mx_try_cause(search, &candidate, "subnormals", "subnormal elements were flushed to zero"))
        mx_set_cause_ambiguous(search, !mx_has_cancellation(search));
    for (int is_bias = 0; is_bias < 2; is_bias++) {
        candidate = *check;
        candidate.product.keys.addend = 0;
        struct mx_tensor *addend = is_bias ? &candidate.product.bias : &candidate.product.c;
        const bool is_present = mx_tensor_is_present(addend);
        *addend = (struct mx_tensor){0};
        if (is_present)
            mx_try_cause(search, &candidate, "addend", "%s was not added",
                         is_bias ? "the bias" : "C");
    }
}

/* Returns the rms error under the least-squares factor, relative to the rms of the products. */
static double measure_factor_residual(const struct mx_tensor_statistics *statistics)
{
    const double change = statistics->actual_dot_expected / statistics->expected_sum_of_squares - 1;
    return sqrt(fmax(statistics->error_sum_of_squares / statistics->expected_sum_of_squares -
                         change * change,
                     0));
}

/* Returns the least-squares factor, without the digits that are within its uncertainty. */
static double estimate_factor(const struct mx_tensor_statistics *statistics)
{
    constexpr double MARGIN_IN_DEVIATIONS = 4;
    const double factor = statistics->actual_dot_expected / statistics->expected_sum_of_squares;
    const double margin = MARGIN_IN_DEVIATIONS * measure_factor_residual(statistics) /
                          sqrt((double)statistics->counts.failed);
    return isnormal(factor) ? mx_simplify_number(factor, fmin(margin, fabs(factor) * 0x1p-10))
                            : factor;
}

/* Returns the shortest decimal in [min_factor, max_factor], or else the least-squares factor. */
static double fit_factor(const struct mx_tensor_statistics *statistics)
{
    const double midpoint = (statistics->min_factor + statistics->max_factor) / 2;
    if (!isfinite(midpoint) || statistics->min_factor > statistics->max_factor)
        return estimate_factor(statistics);
    for (int digit_count = 0; digit_count < FLT_DIG; digit_count++) {
        const double rounded = round(midpoint * pow(10, digit_count)) / pow(10, digit_count);
        if (fabs(rounded - midpoint) <= (statistics->max_factor - midpoint) * 0.9)
            return rounded;
    }
    return midpoint;
}

static void try_factor(struct mx_tensor_cause_search *search, const struct mx_product_check *check)
{
    const double fitted_factor = fit_factor(&search->result->statistics);
    /* A wide interval admits a factor that holds only on average. */
    const bool is_consistent =
        check->tests_closeness || measure_factor_residual(&search->result->statistics) <=
                                      MAX_FACTOR_RESIDUAL * fabs(fitted_factor);
    if (!isnormal((float)fitted_factor) || !is_consistent)
        return;
    const double power_of_two = copysign(exp2(round(log2(fabs(fitted_factor)))), fitted_factor);
    const double factors[] = {power_of_two, fitted_factor};
    for (size_t i = 0; i < MX_ARRAY_SIZE(factors); i++) {
        struct mx_product_check candidate = *check;
        candidate.product.alpha *= (float)factors[i];
        /* A fitted factor is not bit-exact, and one near 1 would only widen the interval. */
        if (i > 0)
            mx_key_unset(&candidate.product.keys, MX_GET_KEY(acc));
        struct mx_label origin = {};
        mx_append_factor_origin(&check->product, factors[i], &origin);
        const bool is_distinct = check->tests_closeness || fabs(factors[i] - 1) > 0x1p-6;
        if (is_distinct && factors[i] != 1 && fabs(factors[i] / fitted_factor - 1) < 0x1p-6 &&
            mx_try_cause(search, &candidate, "factor",
                         "a constant factor: the products were multiplied by %.6g%s", factors[i],
                         origin.text)) {
            /* Truncation shrinks every sum. */
            const double rounding_error = ldexp(1, 6 - check->product.section.keys.width);
            mx_set_cause_ambiguous(search, fitted_factor > 0 &&
                                               (fitted_factor < 1 + fmin(rounding_error, 0x1p-7) ||
                                                !mx_has_cancellation(search)));
            return;
        }
    }
}

/* The largest output decides a least-squares fit, so the others must confirm it. */
static bool fits_kept_mismatches(const struct mx_tensor_result *result, double factor)
{
    const struct mx_type *out = result->section.ports[MX_RESULT].type;
    for (size_t i = 0; i < result->statistics.mismatch_count; i++) {
        const struct mx_field_comparison *codes = &result->statistics.mismatches[i].comparison;
        const double ratio =
            mx_decode_to_double(out, codes->actual) / mx_decode_to_double(out, codes->expected);
        if (!(fabs(ratio - factor) <= fmin(fabs(factor), fabs(factor - 1)) / 16))
            return false;
    }
    return true;
}

/* If the residual of the fitted factor is negligible, the factor holds in each failing output. */
static void try_local_factor(struct mx_tensor_result *result)
{
    const struct mx_tensor_statistics *statistics = &result->statistics;
    const double factor = statistics->actual_dot_expected / statistics->expected_sum_of_squares;
    const double explained_error =
        (factor - 1) * (factor - 1) * statistics->expected_sum_of_squares;
    struct mx_label text;
    snprintf(text.text, sizeof text.text,
             "a constant factor in part of the result: the wrong outputs were multiplied by %.4g",
             factor);
    if (result->cause_count == 0 && mx_has_enough_evidence(result, 2) &&
        fits_kept_mismatches(result, factor) &&
        statistics->nan_count + statistics->zero_count == 0 &&
        statistics->error_sum_of_squares < explained_error * (1 + 0x1p-12))
        mx_tensor_result_add_cause(result, "factor", statistics->counts.failed, 0, text.text, true);
}

/* Lists single failing outputs, then the rows and columns of two of them, then cells of the map. */
static size_t list_failing_regions(const struct mx_tensor_statistics *statistics,
                                   struct mx_region regions[MAX_REGION_COUNT])
{
    const struct mx_failure_map *map = &statistics->map;
    const struct mx_tensor_mismatch *worst = &statistics->worst_mismatch;
    size_t count = 0, failing_cell_count = 0;
    regions[count++] = (struct mx_region){worst->row, 1, worst->column, 1};
    for (size_t i = 0; i < statistics->mismatch_count; i++)
        regions[count++] = (struct mx_region){statistics->mismatches[i].row, 1,
                                              statistics->mismatches[i].column, 1};
    for (size_t i = 0; i < 2; i++) {
        regions[count++] = (struct mx_region){regions[i].row, 1, 0, map->column_count};
        regions[count++] = (struct mx_region){0, map->row_count, regions[i].column, 1};
    }
    constexpr size_t CELL_COUNT = MX_FAILURE_MAP_SIZE * MX_FAILURE_MAP_SIZE;
    for (size_t cell = 0; cell < CELL_COUNT; cell++)
        failing_cell_count +=
            map->cells[cell / MX_FAILURE_MAP_SIZE][cell % MX_FAILURE_MAP_SIZE] > 0;
    const size_t period = mx_ceil_divide(failing_cell_count, MAX_REGION_COUNT - count) | 1;
    for (size_t cell = 0, index = 0; cell < CELL_COUNT; cell++) {
        const size_t i = cell / MX_FAILURE_MAP_SIZE, j = cell % MX_FAILURE_MAP_SIZE,
                     row = i * map->rows_per_cell, column = j * map->columns_per_cell;
        if (map->cells[i][j] && index++ % period == 0)
            regions[count++] =
                (struct mx_region){row, MX_MIN(map->rows_per_cell, map->row_count - row), column,
                                   MX_MIN(map->columns_per_cell, map->column_count - column)};
    }
    return count;
}

static void solve_faults(struct mx_tensor_cause_search *search,
                         const struct mx_product_check *check, enum mx_solver_scope scope)
{
    const struct mx_tensor_statistics *statistics = &search->result->statistics;
    if (search->is_explained || search->has_lane_fault)
        return;
    struct mx_region regions[MAX_REGION_COUNT];
    const struct mx_failed_product failure = {
        .product = &check->product,
        .result = &check->result,
        .width = mx_get_product_width(&check->product),
        .regions = regions,
        .region_count = list_failing_regions(statistics, regions),
        .max_close_error = check->tests_closeness ? statistics->resolution.tolerance : INFINITY};
    struct mx_fault_solution solution = mx_solve_product_faults(&failure, scope);
    if (scope == MX_SOLVE_ALL || (solution.unexplained_count == 0 && !solution.has_alternatives))
        mx_adopt_solution(search, &solution);
}

/* The side of a square of outputs that has at most `term_count` terms. */
static size_t get_square_size(double term_count, size_t k, size_t max_size)
{
    return MX_MIN(MX_MAX((size_t)sqrt(term_count / (double)k), PRESAMPLE_COLUMN_COUNT), max_size);
}

bool mx_find_product_causes(struct mx_tensor_result *result, struct mx_work_context work,
                            const struct mx_product_check *check, struct mxref_error *error)
{
    const struct mx_product *product = &check->product;
    const struct mx_tensor_statistics *statistics = &result->statistics;
    const size_t row = statistics->mismatches->row, column = statistics->mismatches->column;
    const double max_term_count =
        product->k > MAX_PREFILTERED_LENGTH ? MAX_CHECKED_TERM_COUNT : MAX_CONFIRMATION_TERM_COUNT;
    const size_t sample_size = get_square_size(MAX_SAMPLE_TERM_COUNT, product->k, SAMPLE_SIZE),
                 confirmation_size = get_square_size(max_term_count, product->k, CONFIRMATION_SIZE);
    const size_t first_column = MX_MIN(column, product->n - MX_MIN(product->n, sample_size));
    struct mx_tensor_cause_search search = {
        .result = result,
        .work = work,
        .check = check_candidate,
        .sample_region =
            mx_get_clamped_region(statistics, row, first_column, sample_size, sample_size),
        .confirmation_region = mx_product_get_full_region(product),
        .presample_region =
            mx_get_clamped_region(statistics, row, column, 1,
                                  product->k > MAX_PREFILTERED_LENGTH ? 1 : PRESAMPLE_COLUMN_COUNT),
        .must_explain_all = check->tests_closeness};
    /* In a closeness test a cause decides the verdict, so it must hold for every output. */
    if (!check->tests_closeness &&
        (double)mx_shape_count_elements(&product->shape) * (double)product->k > max_term_count)
        search.confirmation_region = mx_get_clamped_region(statistics, row, first_column,
                                                           confirmation_size, confirmation_size);
    try_padding(&search, check);
    search.lacks_evidence = !mx_has_enough_evidence(result, 0);
    try_layouts(&search, check);
    try_omissions(&search, check);
    mx_try_stores(&search, check);
    if (mx_has_enough_evidence(result, 1))
        try_factor(&search, check);
    /* In a closeness test, a dropped block is proof, and a fault in decoding is not. */
    if (!check->tests_closeness)
        solve_faults(&search, check, MX_SOLVE_DECODING);

    if (!search.is_explained && !mx_find_lane_fault(&search, check, error))
        return false;

    mx_try_precisions(&search, check);
    if (product->k <= MAX_TRANSPOSED_LENGTH)
        try_relayout_copies(&search, check);
    solve_faults(&search, check, MX_SOLVE_ALL);
    try_local_factor(result);
    if (product->section.keys.acc == MX_ACC_ANY && !check->tests_closeness &&
        result->cause_count == 0)
        mx_try_widths(&search, check);
    result->has_unproven_fit |= search.lacks_evidence;
    return true;
}
