/* Decodes the rows of a GEMM operand, and computes their profiles. */
#include "tensor/check/gemm_profile.h"

#include <math.h>

#include "base/parallel.h"

/* Beyond the exponent of any f32 product, and twice it fits in an int16_t. */
constexpr int16_t EXPONENT_LIMIT = 4096;

struct profile_job {
    struct mx_row_block_profile *profile;
    const struct mx_row_block *row_block;
    const struct mx_keys *keys;
    const struct mx_port *elements, *scales;
    size_t mean_block_size; /* the operand's own block size, or MX's if it has no scales */
    float element_values[256], scale_values[256];
};

static uint32_t get_magnitude_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits & INT32_MAX;
}

static int16_t find_lsb_exponent(const float *values, size_t count)
{
    uint32_t min_bits = UINT32_MAX;
    for (size_t k = 0; k < count; k++) {
        const uint32_t bits = get_magnitude_bits(values[k]);
        /* Without its lowest bit; a power of two has none in its fraction, and leaves 0. */
        const uint32_t upper_bits = bits & (bits - 1) & -(uint32_t)((bits & 0x7fffff) != 0);
        float upper;
        memcpy(&upper, &upper_bits, sizeof upper);
        min_bits = MX_MIN(min_bits, get_magnitude_bits(fabsf(values[k]) - upper) - 1);
    }
    return min_bits == UINT32_MAX ? EXPONENT_LIMIT
                                  : (int16_t)mx_get_double_binade(
                                        mx_decode_to_double(&mx_types[MX_F32], min_bits + 1));
}

/* Scales the block's values in place, and adds the block to the row's `profile`. */
static struct mx_block_profile profile_block(struct mx_row_profile *profile,
                                             const struct profile_job *job, float *values,
                                             size_t count, float scale)
{
    uint32_t max_bits = 0, min_bits = UINT32_MAX;
    for (size_t k = 0; k < count; k++) {
        const uint32_t bits = get_magnitude_bits(values[k]);
        max_bits = MX_MAX(max_bits, bits);
        min_bits = MX_MIN(min_bits, bits - 1);
        values[k] *= scale;
    }
    const struct mx_type *element = job->elements->type, *scale_type = job->scales->type;
    const double max_magnitude = mx_decode_to_double(&mx_types[MX_F32], max_bits);
    const int scale_binade = mx_get_double_binade(scale);
    profile->is_finite &= isfinite((float)max_magnitude * scale);
    struct mx_block_profile block = {
        .max_exponent = (int16_t)(MX_MAX(mx_get_double_binade(max_magnitude) + 1, 0) +
                                  MX_MAX(scale_binade + 1, 0)),
        .aligned_exponent = -EXPONENT_LIMIT,
        .lsb_exponent = find_lsb_exponent(values, count)};
    const bool is_zero = max_bits == 0 || scale == 0;
    const int even_lsb_exponent = scale_binade + 1;
    block.even_scale_exponent = -EXPONENT_LIMIT;
    if (!is_zero && block.lsb_exponent >= even_lsb_exponent &&
        (!scale_type || scale_type->fraction_bits == 0))
        block.even_scale_exponent = (int16_t)(scale_type ? scale_binade : 1);
    if (!is_zero) {
        const int element_lsb_exponent = (int)((min_bits + 1) >> 23) - 127 - element->fraction_bits;
        const int scale_lsb_exponent = scale_type ? scale_binade - scale_type->fraction_bits : 0;
        block.min_exponent =
            (int16_t)(MX_MIN(element_lsb_exponent, 0) + MX_MIN(scale_lsb_exponent, 0));
    }
    if (!is_zero || job->keys->zeros_align) {
        const double min_scale =
            scale_type ? mx_make_power_of_two(mx_get_min_exponent(scale_type)) : 1;
        const double aligned_magnitude =
            MX_MAX(max_magnitude, mx_make_power_of_two(mx_get_min_exponent(element))) *
            MX_MAX(scale, min_scale);
        profile->max_aligned_magnitude = MX_MAX(profile->max_aligned_magnitude, aligned_magnitude);
        block.aligned_exponent = (int16_t)(mx_get_double_binade(aligned_magnitude) + 1);
    }
    profile->max_exponent = MX_MAX(profile->max_exponent, block.max_exponent);
    profile->min_exponent = MX_MIN(profile->min_exponent, block.min_exponent);
    return block;
}

static void count_lsb_exponents(struct mx_row_profile *profile, const float *values, size_t count)
{
    /*
     * A bin is the biased exponent plus the trailing zeros; bin 0 counts zeros. Two histograms
     * break the dependency between consecutive increments.
     */
    constexpr int BIAS = 127 + 23;
    constexpr int BIN_COUNT = 256 + 24;
    uint32_t histograms[2][BIN_COUNT] = {{0}};
    for (size_t k = 0; k < count; k++) {
        const uint32_t bits = get_magnitude_bits(values[k]);
        const uint32_t bin = MX_MAX(bits >> 23, 1) + (uint32_t)__builtin_ctz(bits | 1 << 23);
        histograms[k & 1][bin & -(uint32_t)(bits != 0)]++;
    }
    for (int bin = 1; bin < BIN_COUNT; bin++) {
        const uint32_t bin_total = histograms[0][bin] + histograms[1][bin];
        if (profile->nonzero_count == 0)
            profile->min_lsb_exponent = bin - BIAS;
        const int index = bin - BIAS - profile->min_lsb_exponent;
        if (index < MX_PROFILE_BIT_COUNT)
            profile->cumulative_lsb_counts[index] = profile->nonzero_count;
        if (2 * (size_t)profile->nonzero_count < count - histograms[0][0] - histograms[1][0])
            profile->median_lsb_exponent = bin - BIAS;
        profile->nonzero_count += bin_total;
    }
}

/* Hoare's selection: leaves no larger value before `rank`, and no smaller one after it. */
static float select_rank(float *values, size_t count, size_t rank)
{
    for (ptrdiff_t low = 0, high = (ptrdiff_t)count - 1; low < high;) {
        const float pivot = values[rank];
        ptrdiff_t left = low, right = high;
        while (left <= right) {
            while (values[left] < pivot)
                left++;
            while (pivot < values[right])
                right--;
            if (left <= right) {
                const float swapped = values[left];
                values[left++] = values[right];
                values[right--] = swapped;
            }
        }
        low = right < (ptrdiff_t)rank ? left : low;
        high = (ptrdiff_t)rank < left ? right : high;
    }
    return values[rank];
}

static double find_typical_magnitude(const float *values, size_t length, size_t block_size,
                                     float *means)
{
    size_t mean_count = 0;
    for (size_t first = 0; first < length; first += block_size) {
        const size_t value_count = MX_MIN(block_size, length - first);
        float total = 0;
        for (size_t k = first; k < first + value_count; k++)
            total += fabsf(values[k]);
        if (total > 0)
            means[mean_count++] = total / (float)value_count;
    }
    if (mean_count == 0)
        return 0;
    const double upper = select_rank(means, mean_count, mean_count / 2);
    return mean_count % 2 ? upper
                          : (upper + select_rank(means, mean_count / 2, mean_count / 2 - 1)) / 2;
}

static void clear_signs(void *magnitudes, const void *codes, const struct mx_port *port)
{
    const uint64_t mask = mx_get_magnitude_mask(port->type);
    for (size_t k = 0; port->field_size == sizeof(uint16_t) && k < port->lane_count; k++)
        ((uint16_t *)magnitudes)[k] = ((const uint16_t *)codes)[k] & (uint16_t)mask;
    for (size_t k = 0; port->field_size == sizeof(uint32_t) && k < port->lane_count; k++)
        ((uint32_t *)magnitudes)[k] = ((const uint32_t *)codes)[k] & (uint32_t)mask;
}

static void profile_rows(void *context, size_t first, size_t count)
{
    const struct profile_job *job = context;
    const struct mx_row_block_profile *block_profile = job->profile;
    const struct mx_type *type = job->elements->type;
    const size_t length = job->elements->lane_count, field_size = job->elements->field_size;
    const size_t block_size = (size_t)job->keys->block,
                 profiled_count = mx_count_profiled_blocks(job->keys);
    /* INT8's -2 has no positive code, so the sum of magnitudes is only within a margin. */
    uint8_t magnitude_codes[256];
    for (size_t code = 0; field_size == 1 && code < sizeof magnitude_codes; code++)
        magnitude_codes[code] =
            (uint8_t)MX_MIN(mx_get_magnitude(type, code), type->is_integer ? type->max_code : 0xff);
    for (size_t row = first; row < first + count; row++) {
        const uint8_t *codes =
            (const uint8_t *)job->row_block->elements.bytes + row * length * field_size;
        const uint8_t *scales =
            (const uint8_t *)job->row_block->scales.bytes + row * job->scales->lane_count;
        uint8_t *unsigned_codes =
            (uint8_t *)block_profile->magnitudes.bytes + row * length * field_size;
        float *values = (float *)block_profile->values.bytes + row * length;
        struct mx_row_profile *profile =
            (struct mx_row_profile *)block_profile->row_profiles.bytes + row;
        *profile = (struct mx_row_profile){.is_finite = true};
        if (field_size > 1) {
            mx_convert_codes(&mx_types[MX_F32], values, type, codes, length);
            clear_signs(unsigned_codes, codes, job->elements);
        }
        for (size_t k = 0; field_size == 1 && k < length; k++) {
            values[k] = job->element_values[codes[k]];
            unsigned_codes[k] = magnitude_codes[codes[k]];
        }
        struct mx_block_profile *blocks =
            (struct mx_block_profile *)block_profile->block_profiles.bytes + row * profiled_count;
        for (size_t k = 0; k < length; k += block_size) {
            const struct mx_block_profile block =
                profile_block(profile, job, values + k, MX_MIN(block_size, length - k),
                              job->scales->lane_count ? job->scale_values[*scales++] : 1);
            if (profiled_count)
                *blocks++ = block;
        }
        count_lsb_exponents(profile, values, length);
        profile->typical_magnitude =
            find_typical_magnitude(values, length, job->mean_block_size,
                                   (float *)block_profile->block_means.bytes +
                                       row * mx_ceil_divide(length, job->mean_block_size));
    }
}

static void tabulate_values(float values[256], const struct mx_port *port)
{
    for (uint64_t code = 0; port->lane_count && port->field_size == 1 && code < 256; code++)
        values[code] = (float)mx_decode_to_double(port->type, code);
}

bool mx_profile_row_block(struct mx_row_block_profile *profile, const struct mx_tile *tile,
                          int side, int thread_count, struct mxref_error *error)
{
    const struct mx_section *section = &tile->product->section;
    const struct mx_tensor *tensor = side ? &tile->product->b : &tile->product->a;
    struct profile_job job = {
        .profile = profile,
        .row_block = &tile->row_blocks[side],
        .keys = &section->keys,
        .elements = &section->ports[side ? MX_Y : MX_X],
        .scales = &section->ports[side ? MX_Y_SCALE : MX_X_SCALE],
        .mean_block_size = tensor->format.scale ? tensor->block : (size_t)mx_formats[0].block_size};
    const size_t row_count = job.row_block->row_count, length = job.elements->lane_count;
    if (!mx_buffer_reserve(&profile->magnitudes, row_count * mx_get_row_size(job.elements),
                           error) ||
        !mx_buffer_reserve(&profile->values, row_count * length * sizeof(float), error) ||
        !mx_buffer_reserve(&profile->block_means,
                           row_count * mx_ceil_divide(length, job.mean_block_size) * sizeof(float),
                           error) ||
        !mx_buffer_reserve(&profile->block_profiles,
                           row_count * mx_count_profiled_blocks(job.keys) *
                               sizeof(struct mx_block_profile),
                           error) ||
        !mx_buffer_reserve(&profile->row_profiles, row_count * sizeof(struct mx_row_profile),
                           error))
        return false;
    tabulate_values(job.element_values, job.elements);
    tabulate_values(job.scale_values, job.scales);
    mx_run_parallel_for(thread_count, row_count, mx_ceil_divide(1 << 16, length), profile_rows,
                        &job);
    return true;
}

void mx_row_block_profile_free(struct mx_row_block_profile *profile)
{
    mx_buffer_free(&profile->magnitudes);
    mx_buffer_free(&profile->values);
    mx_buffer_free(&profile->block_means);
    mx_buffer_free(&profile->row_profiles);
    mx_buffer_free(&profile->block_profiles);
}
