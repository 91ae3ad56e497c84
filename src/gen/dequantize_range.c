/* Dequantize families that cross the codes and the lanes with scales at the ends of the range. */
#include "gen/blocks.h"

/* An f64 result has the range of f32, beyond which MX does not define it. */
static const struct mx_type *get_range_type(const struct mx_section *section)
{
    return section->keys.out == MX_F64 ? &mx_types[MX_F32] : mx_get_result_type(section);
}

/* Each scale of a range has every code; over the range, so has each lane. */

struct scale_range {
    uint64_t first_code, code_count;
};

/* The scales from the binade `min_binade` to `max_binade`, or else the nearest binade of scales. */
static struct scale_range make_scale_range(const struct mx_type *scale, int min_binade,
                                           int max_binade)
{
    const int emin = mx_get_min_exponent(scale), emax = mx_get_max_exponent(scale);
    const struct mx_float first = mx_float_make_power_of_two(MX_MIN(min_binade, emax)),
                          last = mx_float_make(mx_make_low_mask(scale->fraction_bits + 1),
                                               MX_MAX(max_binade, emin) - scale->fraction_bits);
    const uint64_t first_code = mx_truncate_to_code(scale, first);
    return (struct scale_range){first_code, mx_truncate_to_code(scale, last) - first_code + 1};
}

/* Some product is subnormal in `out`, or just below that. */
static struct scale_range get_low_scales(const struct mx_section *section)
{
    const struct mx_type *element = mx_get_input_type(section), *out = mx_get_result_type(section);
    return make_scale_range(mx_get_block_scale_type(section),
                            mx_get_min_binade(out) - 2 - mx_get_max_exponent(element),
                            mx_get_min_exponent(out) - mx_get_min_binade(element));
}

/* Some product is in the top binade of `out`, or just above it. */
static struct scale_range get_high_scales(const struct mx_section *section)
{
    const struct mx_type *element = mx_get_input_type(section);
    const int emax = mx_get_max_exponent(get_range_type(section));
    return make_scale_range(mx_get_block_scale_type(section), emax - mx_get_max_exponent(element),
                            emax + 1 - mx_get_min_binade(element));
}

static uint64_t count_code_chunks(const struct mx_section *section)
{
    return mx_ceil_divide((size_t)1 << mx_get_input_type(section)->bit_width,
                          mx_get_lane_count(section));
}

static uint64_t count_range_cases(const struct mx_section *section, struct scale_range range)
{
    const uint64_t rotation_count =
        MX_MIN(mx_get_lane_count(section), UINT64_C(1) << mx_get_input_type(section)->bit_width);
    /* Each significand of a float scale has its own row of the multiplier. */
    return count_code_chunks(section) * (mx_is_nvfp4_section(section)
                                             ? rotation_count * range.code_count
                                             : MX_MAX(rotation_count, range.code_count));
}

static void build_range_case(struct mx_case_builder *builder, uint64_t index,
                             struct scale_range range)
{
    const struct mx_section *section = builder->section;
    const uint64_t chunk = index % count_code_chunks(section),
                   step = index / count_code_chunks(section),
                   rotation = mx_is_nvfp4_section(section) ? step / range.code_count : step;
    mx_set_case_field(builder, MX_X_SCALE, 0, range.first_code + step % range.code_count);
    mx_set_tensor_scale(builder, MX_X_TENSOR, false);
    mx_fill_consecutive_codes(builder, chunk, rotation);
}

static uint64_t count_low_scales(const struct mx_section *section)
{
    return count_range_cases(section, get_low_scales(section));
}

static void build_low_scale(struct mx_case_builder *builder, uint64_t index)
{
    build_range_case(builder, index, get_low_scales(builder->section));
}

static uint64_t count_high_scales(const struct mx_section *section)
{
    return count_range_cases(section, get_high_scales(section));
}

static void build_high_scale(struct mx_case_builder *builder, uint64_t index)
{
    build_range_case(builder, index, get_high_scales(builder->section));
}

/*
 * What the last stage of a lane sees: each significand in each binade from below the subnormals of
 * `out` up to its least normal, and on both sides of its overflow. One product is in all lanes.
 */

constexpr int MAX_CROSSED_FRACTION_BITS = 3;
constexpr int TOP_BINADE_COUNT = 3;

static int count_crossed_fraction_bits(const struct mx_section *section)
{
    return MX_MIN(mx_get_input_type(section)->fraction_bits, MAX_CROSSED_FRACTION_BITS);
}

static uint64_t count_lane_results(const struct mx_section *section)
{
    const struct mx_type *out = get_range_type(section);
    const int min_binade = MX_MAX(mx_get_min_binade(out) - 2,
                                  mx_get_min_exponent(mx_get_input_type(section)) +
                                      mx_get_min_exponent(mx_get_block_scale_type(section)));
    const int binade_count = TOP_BINADE_COUNT + mx_get_min_exponent(out) - min_binade + 1;
    return mx_is_nvfp4_section(section)
               ? 0
               : (uint64_t)binade_count << count_crossed_fraction_bits(section);
}

static void build_lane_result(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    const struct mx_type *element = mx_get_input_type(section),
                         *scale = mx_get_block_scale_type(section), *out = get_range_type(section);
    const int fraction_bits = count_crossed_fraction_bits(section),
              low_bits = element->fraction_bits - fraction_bits;
    const int step = (int)(index >> fraction_bits),
              binade = step < TOP_BINADE_COUNT ? mx_get_max_exponent(out) + 1 - step
                                               : mx_get_min_exponent(out) + TOP_BINADE_COUNT - step;
    const uint64_t fraction = (index & mx_make_low_mask(fraction_bits)) << low_bits;
    /* The top binade of E4M3 lacks its last significand. */
    const int emax = mx_get_max_exponent(element) -
                     (fraction > (element->max_code & mx_make_low_mask(element->fraction_bits))),
              max_binade = MX_MIN(emax, binade - mx_get_min_exponent(scale)),
              min_binade =
                  MX_MAX(mx_get_min_exponent(element), binade - mx_get_max_exponent(scale));
    const int element_binade =
        mx_random_draw_between(&builder->random, MX_MIN(min_binade, max_binade), max_binade);
    mx_set_case_field(
        builder, MX_X_SCALE, 0,
        mx_truncate_to_code(scale, mx_float_make_power_of_two(binade - element_binade)));
    for (size_t lane = 0; lane < mx_get_lane_count(section); lane++) {
        const uint64_t magnitude =
            mx_truncate_to_code(element, mx_float_make_power_of_two(element_binade)) | fraction |
            mx_random_draw_bits(&builder->random, low_bits);
        mx_set_case_field(builder, MX_X, lane,
                          mx_apply_sign(element, mx_draw_bool(builder), magnitude));
    }
}

/* One class of element in all lanes, under each class of scale: for shortcuts on a whole block. */

constexpr int ELEMENT_CLASS_COUNT = 6;
constexpr int SCALE_CLASS_COUNT = 4;

static uint64_t count_uniform_blocks(const struct mx_section *)
{
    return UINT64_C(2) * ELEMENT_CLASS_COUNT * SCALE_CLASS_COUNT;
}

static void build_uniform_block(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_type *element = mx_get_input_type(builder->section),
                         *scale = mx_get_block_scale_type(builder->section);
    const uint64_t mask = mx_get_magnitude_mask(element);
    /* The last two are Inf and NaN, where the type has them. */
    const uint64_t magnitudes[ELEMENT_CLASS_COUNT] = {0,
                                                      1,
                                                      UINT64_C(1) << element->fraction_bits,
                                                      element->max_code,
                                                      MX_MIN(element->max_code + 1, mask),
                                                      mask};
    const uint64_t scales[SCALE_CLASS_COUNT] = {0, mx_truncate_to_code(scale, MX_UNIT_FACTOR),
                                                scale->max_code, mx_get_quiet_nan(scale)};
    mx_set_case_field(builder, MX_X_SCALE, 0, scales[index / 2 / ELEMENT_CLASS_COUNT]);
    mx_set_tensor_scale(builder, MX_X_TENSOR, false);
    for (size_t lane = 0; lane < mx_get_lane_count(builder->section); lane++)
        mx_set_case_field(builder, MX_X, lane,
                          magnitudes[index / 2 % ELEMENT_CLASS_COUNT] |
                              (index % 2 ? mx_get_sign_bit(element) : 0));
}

/*
 * Tensor scales that put the products in each binade around the underflow and the overflow of
 * `out`, and in binades between, with each significand of the block scale.
 */

constexpr int OVERFLOW_BINADE_COUNT = 8;
constexpr int MIDDLE_BINADE_COUNT = 12;
constexpr int SIGNIFICAND_COUNT = 8;

static int count_underflow_binades(const struct mx_section *section)
{
    return get_range_type(section)->fraction_bits + 6;
}

/* The binade of the block scale times the tensor scale. */
static int get_factor_binade(const struct mx_section *section, int index)
{
    const int emin = mx_get_min_exponent(get_range_type(section)),
              emax = mx_get_max_exponent(get_range_type(section));
    if (index < OVERFLOW_BINADE_COUNT)
        return emax + 2 - index;
    index -= OVERFLOW_BINADE_COUNT;
    if (index < MIDDLE_BINADE_COUNT)
        return emin + (index + 1) * (emax - emin) / (MIDDLE_BINADE_COUNT + 1);
    return emin + 1 - (index - MIDDLE_BINADE_COUNT);
}

/* In (1, 2): all ones, a tie of `out` or its neighbour, or random. */
static struct mx_float draw_tensor_significand(struct mx_case_builder *builder)
{
    const struct mx_type *f32 = &mx_types[MX_F32];
    const int extra_bits = f32->fraction_bits - get_range_type(builder->section)->fraction_bits;
    struct mx_float value = mx_draw_in_binade(builder, f32, 0);
    const uint32_t kind = mx_random_draw_below(&builder->random, 5);
    if (kind == 0)
        value.significand |= mx_make_low_mask(f32->fraction_bits);
    else if (kind < 3 && extra_bits > 0)
        value.significand =
            (value.significand >> (extra_bits - 1) | 1) << (extra_bits - 1) | kind % 2;
    return value;
}

static uint64_t count_tensor_scales(const struct mx_section *section)
{
    const int binade_count =
        OVERFLOW_BINADE_COUNT + MIDDLE_BINADE_COUNT + count_underflow_binades(section);
    return section->keys.tensor_scale ? (uint64_t)binade_count * SIGNIFICAND_COUNT : 0;
}

static void build_tensor_scale(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    const struct mx_type *scale = mx_get_block_scale_type(section), *f32 = &mx_types[MX_F32];
    const bool is_inverse = section->keys.tensor_scale == MX_TENSOR_DIVIDES;
    const bool is_power_of_two = (index + index / SIGNIFICAND_COUNT) % 4 == 0;
    const int factor_binade = get_factor_binade(section, (int)(index / SIGNIFICAND_COUNT)),
              min_tensor_binade = is_inverse ? mx_get_min_exponent(f32) : mx_get_min_binade(f32),
              max_tensor_binade =
                  is_inverse ? -MX_MIN_INVERSE_SCALE_BINADE : mx_get_max_exponent(f32);
    int scale_binade = is_power_of_two
                           ? 0
                           : mx_random_draw_between(&builder->random, mx_get_min_binade(scale),
                                                    mx_get_max_exponent(scale));
    /* Where the tensor scale's range ends, the block scale makes up the difference if it can. */
    const int tensor_binade =
        MX_MIN(MX_MAX(factor_binade - scale_binade, min_tensor_binade), max_tensor_binade);
    scale_binade = MX_MIN(MX_MAX(factor_binade - tensor_binade, mx_get_min_binade(scale)),
                          mx_get_max_exponent(scale) - is_power_of_two);
    const struct mx_float block_scale = mx_float_make(SIGNIFICAND_COUNT + index % SIGNIFICAND_COUNT,
                                                      scale_binade - scale->fraction_bits);
    mx_set_case_field(builder, MX_X_SCALE, 0, mx_truncate_to_code(scale, block_scale));
    const struct mx_float significand =
        is_power_of_two ? MX_UNIT_FACTOR : draw_tensor_significand(builder);
    const uint64_t code = mx_truncate_to_code(
        f32, mx_float_ldexp(significand, is_inverse ? -tensor_binade : tensor_binade));
    mx_set_tensor_scale_to(builder, MX_X_TENSOR, mx_float_decode_absolute(f32, code));
    mx_fill_consecutive_codes(builder, 0, mx_random_draw_word(&builder->random));
}

const struct mx_family mx_dequantize_range_families[] = {
    {"subnormal-result", MX_CROSS, count_low_scales, build_low_scale},
    {"large-result", MX_CROSS, count_high_scales, build_high_scale},
    {"lane-result", MX_CROSS, count_lane_results, build_lane_result},
    {"zero-block", MX_CROSS, count_uniform_blocks, build_uniform_block},
    {"tensor-scale", MX_CROSS, count_tensor_scales, build_tensor_scale},
    {.name = nullptr},
};
