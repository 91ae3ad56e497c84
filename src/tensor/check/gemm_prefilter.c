/* Estimates each GEMM output and its interval, and classifies the actual output by those bounds. */
#include "tensor/check/gemm_prefilter.h"

#include <limits.h>
#include <math.h>

#include "emu/scalar.h"
#include "tensor/check/preimage.h"

constexpr int SCAN_CHUNK_LENGTH = 16;
constexpr int MAX_SCANNED_WIDTH = 49;
/* A term that underflows this many binades below the grid moves no bound: see get_outward_units. */
constexpr int UNDERFLOW_MARGIN = 40;

bool mx_prefilter_init(struct mx_prefilter *prefilter, const struct mx_product *product, int width,
                       struct mxref_error *error)
{
    const struct mx_keys *keys = &product->section.keys;
    struct mx_keys sum_keys = {0};
    *prefilter = (struct mx_prefilter){.range = mx_get_accumulator_range(&product->section, width),
                                       .finest_grid = mx_get_finest_grid(&product->section, width),
                                       .block_slack = mx_get_block_slack(&product->section, width)};
    mx_key_set(&sum_keys, MX_GET_KEY(a), keys->a);
    mx_key_set(&sum_keys, MX_GET_KEY(b), keys->b);
    mx_key_set(&sum_keys, MX_GET_KEY(block), keys->block);
    mx_key_set(&sum_keys, MX_GET_KEY(out), keys->out == MX_F64 ? MX_F64 : MX_F32);
    return mx_dot_section_init(&prefilter->sum_section, &sum_keys, product->k, error);
}

static void load_factor(struct mx_prefilter *prefilter)
{
    const struct mx_factor *factor = &prefilter->tile->factor;
    const int down_scale = prefilter->tile->product->section.keys.down_scale;
    prefilter->factor = factor->value * mx_make_power_of_two(-down_scale);
    prefilter->has_normal_factor = isnormal(prefilter->factor);
    prefilter->max_exponent = 0;
    prefilter->min_exponent = -down_scale;
    for (size_t n = 0; prefilter->has_normal_factor && n < MX_FACTOR_PART_COUNT; n++) {
        const struct mx_float part = mx_float_from_double_magnitude(mx_get_factor_part(factor, n));
        prefilter->max_exponent +=
            MX_MAX(mx_float_get_binade(part) + !mx_float_is_power_of_two(part), 0);
        prefilter->min_exponent += MX_MIN(part.exponent, 0);
    }
}

bool mx_prefilter_load(struct mx_prefilter *prefilter, struct mx_engine engine,
                       const struct mx_tile *tile, struct mxref_error *error)
{
    prefilter->tile = tile;
    load_factor(prefilter);
    for (int side = 0; side < 2; side++)
        if (tile->row_blocks[side].is_new &&
            !mx_profile_row_block(&prefilter->profiles[side], tile, side, engine.thread_count,
                                  error))
            return false;
    struct mx_gemm sums = mx_tile_get_gemm(tile, &prefilter->sum_section), magnitudes = sums;
    const size_t size = sums.m * sums.n * prefilter->sum_section.ports[MX_RESULT].field_size;
    sums.ports[MX_RESULT] = mx_buffer_reserve(&prefilter->sums, size, error);
    magnitudes.ports[MX_RESULT] = mx_buffer_reserve(&prefilter->magnitude_sums, size, error);
    magnitudes.ports[MX_X] = prefilter->profiles[0].magnitudes.bytes;
    magnitudes.ports[MX_Y] = prefilter->profiles[1].magnitudes.bytes;
    engine = mx_limit_gemm_threads(engine, &prefilter->sum_section);
    return sums.ports[MX_RESULT] && magnitudes.ports[MX_RESULT] &&
           mx_engine_run_gemm(engine, &sums, error) &&
           mx_engine_run_gemm(engine, &magnitudes, error);
}

void mx_prefilter_free(struct mx_prefilter *prefilter)
{
    for (int side = 0; side < 2; side++)
        mx_row_block_profile_free(&prefilter->profiles[side]);
    mx_buffer_free(&prefilter->sums);
    mx_buffer_free(&prefilter->magnitude_sums);
}

static const struct mx_row_profile *get_row_profile(const struct mx_prefilter *prefilter, int side,
                                                    size_t row)
{
    return (const struct mx_row_profile *)prefilter->profiles[side].row_profiles.bytes + row;
}

/*
 * Returns an upper bound on the products that are not multiples of 2^grid. For any split of `grid`
 * into two exponents, such a product has a factor with a set bit below its exponent.
 */
static uint32_t count_off_grid_products(const struct mx_row_profile *a,
                                        const struct mx_row_profile *b, int grid)
{
    const int a_exponent = (grid + a->median_lsb_exponent - b->median_lsb_exponent) / 2;
    const uint32_t a_bound = mx_count_finer_values(a, grid - b->min_lsb_exponent),
                   b_bound = mx_count_finer_values(b, grid - a->min_lsb_exponent);
    const uint32_t split_bound =
        mx_count_finer_values(a, a_exponent) + mx_count_finer_values(b, grid - a_exponent);
    return MX_MIN(MX_MIN(MX_MIN(a_bound, b_bound), split_bound),
                  MX_MIN(a->nonzero_count, b->nonzero_count));
}

static bool is_multiple(double value, int grid)
{
    const double units = value * mx_make_power_of_two(-grid);
    return units == (double)(int64_t)units;
}

static double load_sum(const struct mx_prefilter *prefilter, const struct mx_buffer *sums,
                       size_t index)
{
    return prefilter->sum_section.keys.out == MX_F64 ? ((const double *)sums->bytes)[index]
                                                     : ((const float *)sums->bytes)[index];
}

/* Bounds on the products of an output's two rows, without alpha and the tensor scales. */
struct product_bounds {
    int max_exponent, min_exponent; /* as in struct mx_terms */
    int lsb_exponent;               /* 2 to this power divides every product */
    double max_aligned_magnitude;
};

static struct product_bounds bound_by_rows(const struct mx_prefilter *prefilter, size_t i, size_t j)
{
    const struct mx_row_profile *a = get_row_profile(prefilter, 0, i),
                                *b = get_row_profile(prefilter, 1, j);
    return (struct product_bounds){.max_exponent = a->max_exponent + b->max_exponent,
                                   .min_exponent = a->min_exponent + b->min_exponent,
                                   .lsb_exponent = a->min_lsb_exponent + b->min_lsb_exponent,
                                   .max_aligned_magnitude =
                                       a->max_aligned_magnitude * b->max_aligned_magnitude};
}

/*
 * A single factor is read exactly. So if a term's other factors are all at least 2, even scale 00
 * gives no product below 2^-126, which is the least that a min_exponent of -125 implies.
 */
static int get_min_pair_exponent(struct mx_block_profile a, struct mx_block_profile b,
                                 bool has_factor)
{
    const int exponent = a.min_exponent + b.min_exponent;
    return has_factor || MX_MAX(a.even_scale_exponent, b.even_scale_exponent) < 1
               ? exponent
               : MX_MAX(exponent, MX_MIN(a.even_scale_exponent, b.even_scale_exponent) + 2);
}

/*
 * Tightens `bounds` by pairing the blocks of the two rows. It stops at a product with a bit below
 * 2^min_lsb_exponent, which real data soon has.
 */
static void tighten_by_blocks(struct product_bounds *bounds, const struct mx_prefilter *prefilter,
                              size_t i, size_t j, int min_lsb_exponent)
{
    const size_t count = mx_count_profiled_blocks(&prefilter->tile->product->section.keys);
    if (count == 0)
        return;
    const struct mx_block_profile *a = (const void *)prefilter->profiles[0].block_profiles.bytes,
                                  *b = (const void *)prefilter->profiles[1].block_profiles.bytes;
    int max_exponent = 0, min_exponent = 0, aligned_exponent = INT_MIN, lsb_exponent = INT_MAX;
    const struct mx_product *product = prefilter->tile->product;
    const bool has_factor = product->alpha != 1 || product->a.tensor_scale ||
                            product->b.tensor_scale || product->section.keys.down_scale;
    a += i * count;
    b += j * count;
    for (size_t n = 0; n < count; n++) {
        max_exponent = MX_MAX(max_exponent, a[n].max_exponent + b[n].max_exponent);
        min_exponent = MX_MIN(min_exponent, get_min_pair_exponent(a[n], b[n], has_factor));
        aligned_exponent = MX_MAX(aligned_exponent, a[n].aligned_exponent + b[n].aligned_exponent);
        lsb_exponent = MX_MIN(lsb_exponent, a[n].lsb_exponent + b[n].lsb_exponent);
        if (lsb_exponent < min_lsb_exponent)
            return;
    }
    *bounds = (struct product_bounds){
        .max_exponent = max_exponent,
        .min_exponent = min_exponent,
        .lsb_exponent = lsb_exponent,
        .max_aligned_magnitude =
            fmin(bounds->max_aligned_magnitude, ldexp(1 - 0x1p-53, aligned_exponent))};
}

/* Returns an upper bound on the terms of an output, as hardware aligns them. */
static double bound_aligned_magnitude(const struct mx_prefilter *prefilter,
                                      const struct product_bounds *bounds, const double addends[2])
{
    const struct mx_section *section = &prefilter->tile->product->section;
    double magnitude = bounds->max_aligned_magnitude * fabs(prefilter->factor);
    magnitude *= prefilter->tile->factor.is_power_of_two ? 1 : 2;
    if (section->keys.addend)
        magnitude = MX_MAX(
            magnitude, mx_make_power_of_two(mx_get_min_exponent(section->ports[MX_ADDEND].type)));
    return MX_MAX(magnitude, MX_MAX(fabs(addends[0]), fabs(addends[1])));
}

/* Returns true if the interval equals that of an accumulator with an unbounded exponent range. */
static bool is_in_range(const struct mx_prefilter *prefilter,
                        const struct mx_output_estimate *estimate,
                        const struct product_bounds *bounds, const double addends[2])
{
    const int max_exponent = bounds->max_exponent + prefilter->max_exponent;
    int min_exponent = bounds->min_exponent + prefilter->min_exponent,
        max_term_exponent = max_exponent;
    for (size_t n = 0; n < 2; n++) {
        if (addends[n] != 0) {
            max_term_exponent = MX_MAX(max_term_exponent, mx_get_double_binade(addends[n]) + 1);
            min_exponent =
                MX_MIN(min_exponent, mx_float_from_double_magnitude(addends[n]).exponent);
        }
    }
    const int min_normal_exponent = prefilter->range.min_exponent;
    return !mx_can_overflow(&prefilter->range, max_term_exponent,
                            prefilter->tile->product->k + 2) &&
           (min_exponent > min_normal_exponent ||
            min_normal_exponent + max_exponent + UNDERFLOW_MARGIN <= estimate->finest_grid);
}

/*
 * Sets `max_radius` and `max_width`. `total` is an upper bound on the sum of the terms of either
 * sign. The loop finds the finest grid on which that sum fits in `width` bits.
 */
static void compute_outer_bound(const struct mx_prefilter *prefilter,
                                struct mx_output_estimate *estimate, double total, int lsb_exponent,
                                const double addends[2])
{
    const struct mx_row_profile *a = get_row_profile(prefilter, 0, estimate->i),
                                *b = get_row_profile(prefilter, 1, estimate->j);
    const bool is_on_grid = prefilter->tile->factor.is_power_of_two;
    const bool has_addends = addends[0] != 0 || addends[1] != 0;
    const int width = prefilter->range.width;
    const double limit = mx_make_power_of_two(width);
    const uint32_t term_count = MX_MIN(a->nonzero_count, b->nonzero_count) + 2;
    const double max_magnitude = estimate->max_aligned_magnitude;
    int grid = MX_MAX(estimate->finest_grid,
                      mx_get_double_binade(MX_MAX(total, max_magnitude)) + 1 - width);
    uint32_t off_grid_count = term_count;
    for (;; grid++) {
        const int product_grid = grid - mx_get_double_binade(prefilter->factor);
        if (is_on_grid)
            off_grid_count =
                (lsb_exponent < product_grid ? count_off_grid_products(a, b, product_grid) : 0) +
                (has_addends ? !is_multiple(addends[0], grid) + !is_multiple(addends[1], grid) : 0);
        off_grid_count *= is_on_grid ? 1 + prefilter->block_slack : 1;
        if (off_grid_count + 1 >= limit)
            return;
        if (total * mx_make_power_of_two(-grid) + off_grid_count + 1 < limit)
            break;
    }
    estimate->is_exact = off_grid_count == 0;
    const double slack = 2 * (term_count + 16) + 1 +
                         term_count * mx_make_power_of_two(-MX_MIN(MX_MAX_WIDTH + 1 - width, 24));
    estimate->max_radius = (is_on_grid ? off_grid_count : slack) * mx_make_power_of_two(grid);
    estimate->max_width =
        is_on_grid && !prefilter->block_slack ? estimate->max_radius : 2 * estimate->max_radius;
}

/* Returns T / 4, where T is the mean magnitude of the products, capped to limit outliers. */
static double get_tolerance(const struct mx_prefilter *prefilter, size_t i, size_t j,
                            double magnitudes)
{
    const double cap = 16 * fabs(prefilter->factor) *
                       get_row_profile(prefilter, 0, i)->typical_magnitude *
                       get_row_profile(prefilter, 1, j)->typical_magnitude;
    return isfinite(magnitudes) ? fmin(magnitudes / (double)prefilter->tile->product->k, cap) / 4
                                : 0;
}

void mx_estimate_output(const struct mx_prefilter *prefilter, size_t i, size_t j,
                        struct mx_output_estimate *estimate)
{
    const struct mx_tile *tile = prefilter->tile;
    const size_t index = i * tile->region.column_count + j;
    const double sum = load_sum(prefilter, &prefilter->sums, index) * prefilter->factor;
    const double magnitudes =
        load_sum(prefilter, &prefilter->magnitude_sums, index) * fabs(prefilter->factor);
    double addends[2];
    mx_tile_get_addends(tile, i, j, addends);
    const double addend_sum = addends[0] + addends[1],
                 addend_magnitudes = fabs(addends[0]) + fabs(addends[1]);
    struct product_bounds bounds = bound_by_rows(prefilter, i, j);
    *estimate = (struct mx_output_estimate){
        .i = i,
        .j = j,
        .value = sum + addend_sum,
        .addend_sum = addend_sum,
        .magnitude_sum = magnitudes,
        .max_aligned_magnitude = bound_aligned_magnitude(prefilter, &bounds, addends),
        .tolerance = get_tolerance(prefilter, i, j, magnitudes),
        .max_radius = INFINITY,
        .max_width = INFINITY};
    estimate->is_finite =
        prefilter->has_normal_factor && get_row_profile(prefilter, 0, i)->is_finite &&
        get_row_profile(prefilter, 1, j)->is_finite && isfinite(magnitudes + addend_magnitudes);
    if (!estimate->is_finite)
        return;

    /* The larger of the totals of the positive and of the negative terms. */
    const double total = (magnitudes + addend_magnitudes + fabs(estimate->value)) / 2;
    const double underflow = fabs(prefilter->factor) * 0x1p-149; /* of the f32 sums */
    const bool has_integers = prefilter->sum_section.ports[MX_X].type->is_integer ||
                              prefilter->sum_section.ports[MX_Y].type->is_integer;
    estimate->finest_grid = MX_MAX(
        prefilter->finest_grid, mx_get_double_binade(fmax(total * (1 - 0x1p-21) - underflow, 0)) +
                                    1 - prefilter->range.width);
    /* An inexact factor's significand raises the grid by up to one binade. */
    const int product_grid = estimate->finest_grid - mx_get_double_binade(prefilter->factor) -
                             !tile->factor.is_power_of_two;
    if (bounds.lsb_exponent <= product_grid || estimate->max_aligned_magnitude > magnitudes) {
        tighten_by_blocks(&bounds, prefilter, i, j, product_grid);
        estimate->max_aligned_magnitude = bound_aligned_magnitude(prefilter, &bounds, addends);
    }
    estimate->is_in_range = is_in_range(prefilter, estimate, &bounds, addends);
    if (estimate->is_in_range) {
        compute_outer_bound(prefilter, estimate, total * (has_integers ? 1 + 0x1p-5 : 1 + 0x1p-21),
                            bounds.lsb_exponent, addends);
        estimate->is_model_result = tile->factor.is_power_of_two && addend_magnitudes == 0 &&
                                    tile->product->section.keys.store_round == MX_RNE;
    }
    const int sum_precision = prefilter->sum_section.ports[MX_RESULT].type->fraction_bits + 1;
    if (!estimate->is_exact || prefilter->range.width > sum_precision)
        estimate->error_bound = fabs(sum) * mx_make_power_of_two(-sum_precision) +
                                (magnitudes + addend_magnitudes) * 0x1p-49 + underflow;
}

typedef double double_vector __attribute__((vector_size(16)));
typedef int64_t mask_vector __attribute__((vector_size(16)));

/*
 * Returns true if the terms a[k] * b[k] * `inverse_unit`, rounded down to integers, lose more than
 * `max_loss` in total. A finer grid loses no more than a coarser one, and further terms only add
 * to the loss, so the scan stops as soon as that is known.
 */
static bool exceeds_truncation_loss(const float *a, const float *b, double inverse_unit,
                                    bool is_on_grid, double max_loss, size_t *term_count)
{
    /* Adding and subtracting this rounds to an integer. */
    const double_vector rounding_constant = {0x1.8p52, 0x1.8p52};
    const size_t length = *term_count;
    float padded_a[SCAN_CHUNK_LENGTH], padded_b[SCAN_CHUNK_LENGTH];
    double loss = 0;
    for (size_t first = 0; first < length;
         first += SCAN_CHUNK_LENGTH, a += SCAN_CHUNK_LENGTH, b += SCAN_CHUNK_LENGTH) {
        double_vector residual_sums = {0, 0};
        mask_vector carry_counts = {0, 0};
        if (length - first < SCAN_CHUNK_LENGTH) {
            a = memcpy(memset(padded_a, 0, sizeof padded_a), a, (length - first) * sizeof *a);
            b = memcpy(memset(padded_b, 0, sizeof padded_b), b, (length - first) * sizeof *b);
        }
#pragma GCC unroll 8
        for (size_t k = 0; k < SCAN_CHUNK_LENGTH; k += 2) {
            const double_vector term =
                (double_vector){a[k], a[k + 1]} * (double_vector){b[k], b[k + 1]} * inverse_unit;
            const double_vector residual = term - (term + rounding_constant - rounding_constant);
            residual_sums += residual;
            carry_counts -= is_on_grid ? residual < 0 : term != 0;
        }
        const double carry_count = (double)(carry_counts[0] + carry_counts[1]);
        loss += is_on_grid ? residual_sums[0] + residual_sums[1] + carry_count : 2 * carry_count;
        if (loss * (1 - 0x1p-30) - 0x1p-30 > max_loss) {
            *term_count = first;
            return true;
        }
    }
    return false;
}

/* An output passes if the interval overlaps its preimage. */
enum mx_prefilter_outcome mx_classify_output(const struct mx_prefilter *prefilter,
                                             const struct mx_output_estimate *estimate,
                                             uint64_t actual_code, size_t *term_count)
{
    const struct mx_product *product = prefilter->tile->product;
    const struct mx_keys *keys = &product->section.keys;
    const struct mx_type *out = mx_product_get_output_type(product);
    const double actual = mx_decode_to_double(out, actual_code);
    const bool has_store = mx_has_store(out, prefilter->range.width);
    size_t max_term_count = MX_MIN(*term_count, product->k);
    *term_count = 0;
    if (!estimate->is_finite || (actual == 0 && keys->zero_sign != MX_ZERO_ANY) ||
        (keys->flush && fabs(estimate->value) < mx_make_power_of_two(mx_get_min_exponent(out) + 1)))
        return MX_PREFILTER_UNDECIDED;
    if (actual == estimate->value && (estimate->is_model_result || estimate->error_bound == 0))
        return MX_PREFILTER_PASS;
    if (isnan(actual))
        return isfinite(estimate->max_radius) ? MX_PREFILTER_FAIL : MX_PREFILTER_UNDECIDED;
    const struct mx_preimage preimage = has_store
                                            ? mx_get_preimage(out, actual_code, keys->store_round)
                                            : mx_get_neighbours(out, actual_code);
    const double distance_below = estimate->value - preimage.high,
                 distance_above = preimage.low - estimate->value;
    const double distance = MX_MAX(distance_below, distance_above);
    if (distance + estimate->error_bound < 0)
        return MX_PREFILTER_PASS;
    if (distance - estimate->error_bound > estimate->max_radius)
        return MX_PREFILTER_FAIL;
    if (estimate->error_bound == 0) /* the only permitted sum is an end of the preimage */
        return has_store && mx_decode_to_double(
                                out, mx_emu_encode_ieee_value(mx_float_from_double(estimate->value),
                                                              out, keys)) == actual
                   ? MX_PREFILTER_PASS
                   : MX_PREFILTER_FAIL;
    if (prefilter->range.width > MAX_SCANNED_WIDTH)
        return MX_PREFILTER_UNDECIDED;
    const bool is_on_grid = prefilter->tile->factor.is_power_of_two;
    const double inverse_unit = mx_make_power_of_two(-estimate->finest_grid);
    const double distance_in_units =
        (distance + estimate->error_bound) * inverse_unit - (is_on_grid ? 0 : 2 * 16);
    if (distance_in_units < 0)
        return MX_PREFILTER_PASS;
    if (MX_MIN(distance_below, distance_above) + estimate->error_bound >= 0)
        return MX_PREFILTER_UNDECIDED;
    const bool passes = exceeds_truncation_loss(
        mx_prefilter_get_values(prefilter, 0, estimate->i),
        mx_prefilter_get_values(prefilter, 1, estimate->j),
        (distance_below > distance_above ? inverse_unit : -inverse_unit) * prefilter->factor,
        is_on_grid, distance_in_units, &max_term_count);
    *term_count = max_term_count;
    return passes ? MX_PREFILTER_PASS : MX_PREFILTER_UNDECIDED;
}
