/* Checks GEMM outputs: by the prefilter or by equality with the model, or else by the checker. */
#include <math.h>
#include <stdlib.h>

#include "checker/context.h"
#include "tensor/check/gemm_job.h"
#include "tensor/check/gemm_waivers.h"
#include "tensor/check/preimage.h"

/* After a mismatch decides the verdict, undecided outputs share a budget of this many terms. */
constexpr double TERM_BUDGET = 1 << 25;
/* The prefilter may read this many terms of an output without using the budget. */
constexpr size_t UNBUDGETED_TERM_COUNT = 32;

constexpr int STEP_LENGTH = 32; /* the terms that a tensor core aligns together */

/* The rows of a tile that one thread checks. */
struct gemm_partition {
    struct gemm_check_job *job;
    struct mx_term *terms;
    struct mx_waiver_matcher *matcher;
    double term_budget;
    bool has_failed;
    struct mx_tensor_statistics statistics;
};

struct output_check {
    struct mx_check_result check_result;
    struct mx_interval interval;
    uint64_t expected_code;
};

static void run_checker(const struct gemm_check_job *job, struct mx_term *terms, size_t i, size_t j,
                        uint64_t actual_code, struct output_check *output)
{
    const struct mx_tile *tile = job->prefilter.tile;
    const struct mx_section *section = &tile->product->section;
    const size_t field_size = section->ports[MX_RESULT].field_size;
    union {
        uint16_t u16;
        uint32_t u32;
        uint64_t u64;
    } codes[2];
    *output = (struct output_check){
        .expected_code =
            job->expected.bytes
                ? mx_load_field(job->expected.bytes, field_size, i * tile->region.column_count + j)
                : mx_tile_compute_result(
                      (struct mx_engine){.kind = job->engine.kind, .thread_count = 1}, tile, i, j)};
    mx_store_field(&codes[0], field_size, 0, output->expected_code);
    mx_store_field(&codes[1], field_size, 0, actual_code);
    const struct mx_batch expected = mx_tile_get_case(tile, section, i, j, &codes[0]),
                          actual = mx_tile_get_case(tile, section, i, j, &codes[1]);
    const struct mx_check_context context = {.section = section,
                                             .expected = &expected,
                                             .actual = &actual,
                                             .terms = terms,
                                             .result = &output->check_result};
    if (section->keys.acc != MX_ACC_ANY ||
        mx_is_nan(mx_product_get_output_type(tile->product), output->expected_code)) {
        mx_check_dot(&context);
        return;
    }
    const struct mx_epilogue epilogue = mx_tile_get_epilogue(tile, i, j);
    output->interval = mx_check_sum(
        &context,
        mx_read_terms(&expected, 0, tile->product->has_epilogue ? &epilogue : nullptr, terms));
}

/*
 * Returns the resolution of an output whose interval is `interval_width` wide: that width, plus
 * the rounding of its ends to `out`.
 */
static double compute_resolution(const struct mx_type *out, double value, double interval_width)
{
    if (!(fabs(value) + interval_width <= mx_decode_to_double(out, out->max_code)))
        return INFINITY;
    const struct mx_float end =
        mx_float_from_double((fabs(value) + 2 * interval_width) * (1 + 0x1p-5));
    const int binade = end.significand ? MX_MAX(mx_float_get_binade(end), mx_get_min_exponent(out))
                                       : mx_get_min_exponent(out);
    return interval_width + mx_make_power_of_two(MX_MAX(binade + 1 - out->fraction_bits, -1022));
}

static void add_resolution(struct mx_resolution *total, double value, double resolution)
{
    if (!isfinite(resolution)) {
        total->unbounded_count++;
        return;
    }
    total->max = MX_MAX(total->max, resolution);
    total->sum += resolution;
    total->expected_sum_of_squares += value * value;
    total->count++;
}

/* Knuth's multiplicative hash, to 8 bits. */
static unsigned hash_magnitude(double value)
{
    return mx_encode_from_double(&mx_types[MX_F32], fabs(value)) * 2654435761U >> 16 & 255;
}

static uint64_t get_estimated_code(const struct gemm_check_job *job,
                                   const struct mx_output_estimate *estimate)
{
    const struct mx_tile *tile = job->prefilter.tile;
    const struct mx_type *out = mx_product_get_output_type(tile->product);
    return job->expected.bytes
               ? mx_load_field(job->expected.bytes, mx_get_type_size(out),
                               estimate->i * tile->region.column_count + estimate->j)
               : mx_encode_from_double(out, estimate->value);
}

static void record_failure(struct gemm_partition *partition,
                           const struct mx_output_estimate *estimate, uint64_t actual_code,
                           enum mx_rule rule, double resolution)
{
    const struct mx_tile *tile = partition->job->prefilter.tile;
    const struct mx_type *out = mx_product_get_output_type(tile->product);
    const double actual = mx_decode_to_double(out, actual_code),
                 error = fabs(actual - estimate->value);
    const struct mx_tensor_mismatch mismatch = {
        .row = tile->region.row + estimate->i,
        .column = tile->region.column + estimate->j,
        .rule = rule,
        .comparison = {.port = MX_RESULT, .actual = actual_code},
        .resolution = resolution,
        .error_size =
            mx_classify_error_size(out, get_estimated_code(partition->job, estimate), actual_code),
        .error = isnan(error) ? 0 : error};
    struct mx_tensor_statistics *statistics = &partition->statistics;
    partition->has_failed = true;
    mx_tensor_statistics_add_failure(statistics, &mismatch);
    statistics->nan_count += !isfinite(actual);
    statistics->zero_count += actual == 0;
    statistics->out_of_range_count += !estimate->is_in_range;
    if (estimate->is_finite && isfinite(actual)) {
        const double product_sum = estimate->value - estimate->addend_sum;
        statistics->actual_dot_expected += (actual - estimate->addend_sum) * product_sum;
        const unsigned hash = hash_magnitude(product_sum);
        statistics->value_hashes[hash / 64] |= UINT64_C(1) << hash % 64;
        statistics->too_high_count += actual > estimate->value;
        statistics->negative_count += product_sum < 0;
        statistics->truncatable_count +=
            fabs(actual - estimate->value) <=
            STEP_LENGTH *
                ldexp(estimate->max_aligned_magnitude, 1 - partition->job->prefilter.range.width);
        statistics->expected_sum_of_squares += product_sum * product_sum;
        statistics->magnitude_sum_of_squares += estimate->magnitude_sum * estimate->magnitude_sum;
        statistics->error_sum_of_squares += (actual - estimate->value) * (actual - estimate->value);
    }
}

static enum mx_prefilter_outcome prefilter_output(struct gemm_partition *partition,
                                                  const struct mx_output_estimate *estimate,
                                                  uint64_t actual_code)
{
    const struct gemm_check_job *job = partition->job;
    const struct mx_product *product = &job->check->product;
    if (job->check->skips_prefilter)
        return MX_PREFILTER_UNDECIDED;
    if (job->expected.bytes) {
        const size_t index = estimate->i * job->prefilter.tile->region.column_count + estimate->j;
        const uint64_t expected_code =
            mx_load_field(job->expected.bytes, product->section.ports[MX_RESULT].field_size, index);
        return actual_code == expected_code &&
                       mx_is_finite(mx_product_get_output_type(product), expected_code)
                   ? MX_PREFILTER_PASS
                   : MX_PREFILTER_UNDECIDED;
    }
    size_t term_count =
        partition->has_failed && partition->term_budget <= 0 ? UNBUDGETED_TERM_COUNT : SIZE_MAX;
    const enum mx_prefilter_outcome outcome =
        mx_classify_output(&job->prefilter, estimate, actual_code, &term_count);
    partition->term_budget -= term_count > UNBUDGETED_TERM_COUNT ? (double)term_count : 0;
    return outcome;
}

/* Adjusts `estimate` for the terms that `lane_fault` drops or doubles, as one more addend. */
static void apply_lane_fault(const struct gemm_check_job *job, struct mx_output_estimate *estimate)
{
    const struct mx_lane_fault fault = job->check->lane_fault;
    const float *a = mx_prefilter_get_values(&job->prefilter, 0, estimate->i),
                *b = mx_prefilter_get_values(&job->prefilter, 1, estimate->j);
    double sum = 0;
    for (size_t k = fault.first_lane; k < fault.end_lane; k++)
        sum += (double)a[k] * b[k];
    estimate->addend_sum += fault.sign * sum * job->prefilter.factor;
    estimate->value += fault.sign * sum * job->prefilter.factor;
    estimate->is_model_result &= fault.sign == 0;
}

static bool test_closeness(struct gemm_partition *partition,
                           const struct mx_output_estimate *estimate, uint64_t actual_code)
{
    const struct mx_closeness closeness = mx_measure_closeness(
        &partition->job->prefilter, partition->job->engine, estimate, actual_code);
    struct mx_resolution *resolution = &partition->statistics.resolution;
    partition->statistics.counts.product_dependent += closeness.depends_on_product;
    partition->statistics.counts.rounded_once += closeness.is_exact;
    resolution->tolerance = MX_MAX(resolution->tolerance, estimate->tolerance);
    return closeness.is_close;
}

/* Narrows [min_factor, max_factor] to the factors of the products that make this output close. */
static void bound_factor(struct gemm_partition *partition,
                         const struct mx_output_estimate *estimate, uint64_t actual_code)
{
    const struct mx_product *product = &partition->job->check->product;
    const double product_sum = estimate->value - estimate->addend_sum;
    const double slack = estimate->tolerance + estimate->error_bound;
    if (!estimate->is_finite || product_sum == 0 ||
        !mx_is_finite(mx_product_get_output_type(product), actual_code))
        return;
    const struct mx_preimage preimage = mx_get_preimage(
        mx_product_get_output_type(product), actual_code, product->section.keys.store_round);
    const double low = (preimage.low - slack - estimate->addend_sum) / product_sum,
                 high = (preimage.high + slack - estimate->addend_sum) / product_sum;
    partition->statistics.min_factor = fmax(partition->statistics.min_factor, fmin(low, high));
    partition->statistics.max_factor = fmin(partition->statistics.max_factor, fmax(low, high));
}

static void check_closeness(struct gemm_partition *partition, struct mx_output_estimate *estimate,
                            uint64_t actual_code)
{
    apply_lane_fault(partition->job, estimate);
    bound_factor(partition, estimate, actual_code);
    partition->statistics.counts.checked++;
    partition->statistics.counts.nonfinite += !isfinite(estimate->value);
    if (!test_closeness(partition, estimate, actual_code))
        record_failure(partition, estimate, actual_code, MX_RULE_DOT_CLOSE, estimate->tolerance);
}

static void check_rules(struct gemm_partition *partition, const struct mx_output_estimate *estimate,
                        uint64_t actual_code)
{
    const struct gemm_check_job *job = partition->job;
    const struct mx_product *product = &job->check->product;
    const struct mx_type *out = mx_product_get_output_type(product);
    const bool has_interval = !job->expected.bytes;
    struct mx_tensor_counts *counts = &partition->statistics.counts;
    const enum mx_prefilter_outcome outcome = prefilter_output(partition, estimate, actual_code);
    double value = estimate->value,
           resolution = compute_resolution(out, value, estimate->max_width);
    enum mx_rule rule = MX_RULE_DOT_INTERVAL;
    bool is_mismatch = outcome == MX_PREFILTER_FAIL, is_nonfinite = false;
    if (outcome == MX_PREFILTER_UNDECIDED) {
        const bool reads_terms = has_interval && !isnan(estimate->value);
        if (reads_terms && partition->has_failed && partition->term_budget <= 0) {
            counts->undecided++;
            add_resolution(&partition->statistics.resolution, value, resolution);
            return;
        }
        struct output_check output;
        run_checker(job, partition->terms, estimate->i, estimate->j, actual_code, &output);
        partition->term_budget -= reads_terms ? (double)product->k : 0;
        is_mismatch = output.check_result.mismatch_count > 0;
        rule = output.check_result.rule;
        value = mx_decode_to_double(out, output.expected_code);
        is_nonfinite = !isfinite(value);
        if (isinf(estimate->max_width) && has_interval && !is_nonfinite &&
            !output.interval.permits_nan)
            resolution = compute_resolution(out, value,
                                            mx_decode_to_double(out, output.interval.high) -
                                                mx_decode_to_double(out, output.interval.low));
    } else if (!is_mismatch && isinf(mx_decode_to_double(out, actual_code))) {
        is_nonfinite = true;
    }
    counts->checked++;
    counts->nonfinite += is_nonfinite;
    counts->exact += !is_mismatch && estimate->is_exact && estimate->error_bound == 0 &&
                     (mx_has_store(out, job->prefilter.range.width) ||
                      mx_decode_to_double(out, actual_code) == estimate->value);
    if (!is_nonfinite)
        add_resolution(&partition->statistics.resolution, value, resolution);
    if (is_mismatch)
        record_failure(partition, estimate, actual_code, rule, resolution);
    else if (has_interval)
        counts->unresolved += !test_closeness(partition, estimate, actual_code);
}

/* Returns true if the output is waived, or left undecided because the product has failed. */
static bool apply_waivers(struct gemm_partition *partition,
                          const struct mx_output_estimate *estimate, uint64_t actual_code)
{
    const struct mx_tile *tile = partition->job->prefilter.tile;
    if (partition->has_failed && partition->term_budget <= 0) {
        partition->statistics.counts.undecided++;
        return true;
    }
    partition->term_budget -= (double)tile->product->k;
    const bool is_waived = mx_waive_output(partition->matcher, tile, estimate, actual_code);
    partition->statistics.counts.waived += is_waived;
    return is_waived;
}

static void check_output(struct gemm_partition *partition, size_t i, size_t j)
{
    const struct gemm_check_job *job = partition->job;
    const struct mx_type *out = mx_product_get_output_type(&job->check->product);
    const uint64_t actual_code = mx_load_field(job->actual_codes, mx_get_type_size(out),
                                               i * job->prefilter.tile->region.column_count + j);
    struct mx_output_estimate estimate;
    mx_estimate_output(&job->prefilter, i, j, &estimate);
    if (job->check->waivers && apply_waivers(partition, &estimate, actual_code))
        return;
    if (job->check->tests_closeness && !job->expected.bytes)
        check_closeness(partition, &estimate, actual_code);
    else
        check_rules(partition, &estimate, actual_code);
}

void mx_check_tile_rows(void *context, size_t first, size_t count)
{
    struct gemm_check_job *job = context;
    const struct mx_product *product = &job->check->product;
    const struct mx_region region = job->scope.region;
    const size_t column_count = job->prefilter.tile->region.column_count;
    const double term_budget = TERM_BUDGET * MX_ROWS_PER_BUDGET * (double)column_count /
                               (double)(region.row_count * region.column_count);
    struct mxref_error ignored_error;
    [[gnu::cleanup(mx_free_pointer)]] struct mx_term *terms =
        mx_allocate(product->k + 2, sizeof *terms, &ignored_error);
    [[gnu::cleanup(mx_waiver_matcher_free)]] struct mx_waiver_matcher matcher = {};
    struct mx_tensor_waivers *waivers = job->check->waivers;
    struct gemm_partition partition = {.job = job, .terms = terms, .matcher = &matcher};
    if (!terms || (waivers &&
                   !mx_waiver_matcher_init(&matcher, waivers, &waivers->section, &ignored_error))) {
        job->is_out_of_memory = true;
        return;
    }
    mx_tensor_statistics_init(&partition.statistics, product->matrix_count, product->m, product->n);
    for (size_t i = first; i < first + count && !(job->scope.stops_early && job->has_failed); i++) {
        if (i % MX_ROWS_PER_BUDGET == 0) {
            partition.has_failed = job->had_failed;
            partition.term_budget =
                job->scope.stops_early || job->check->skips_prefilter ? INFINITY : term_budget;
        }
        for (size_t j = 0; j < column_count && !(job->scope.stops_early && partition.has_failed);
             j++)
            check_output(&partition, i, j);
        if (partition.has_failed)
            job->has_failed = true;
    }
    pthread_mutex_lock(&job->lock);
    mx_tensor_statistics_merge(job->statistics, &partition.statistics);
    pthread_mutex_unlock(&job->lock);
}

bool mx_complete_mismatches(struct gemm_check_job *job, struct mx_region region)
{
    struct mx_tensor_statistics *statistics = job->statistics;
    [[gnu::cleanup(mx_free_pointer)]] struct mx_term *terms =
        malloc((job->check->product.k + 2) * sizeof *terms);
    for (size_t n = 0; terms && n <= statistics->mismatch_count; n++) {
        struct mx_tensor_mismatch *mismatch = n < statistics->mismatch_count
                                                  ? &statistics->mismatches[n]
                                                  : &statistics->worst_mismatch;
        const size_t i = mismatch->row - region.row, j = mismatch->column - region.column;
        struct output_check output;
        if (i >= region.row_count || j >= region.column_count)
            continue;
        run_checker(job, terms, i, j, mismatch->comparison.actual, &output);
        mismatch->comparison.expected = output.expected_code;
        mismatch->interval = output.interval;
    }
    return terms;
}
