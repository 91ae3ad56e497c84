/* Quantize families for the choice of the scale. */
#include "gen/blocks.h"

/* An amax around each power of two, which gives every scale. */

constexpr int SPARSE_STRIDE = 32;

static int get_next_binade(int binade)
{
    return binade +
           (binade < -MX_MAX_DENSE_BINADE || binade >= MX_MAX_DENSE_BINADE ? SPARSE_STRIDE : 1);
}

static int get_nth_binade(const struct mx_section *section, uint64_t index)
{
    int binade = mx_get_min_binade(mx_get_input_type(section));
    for (; index > 0; index--)
        binade = get_next_binade(binade);
    return binade;
}

static uint64_t count_powers(const struct mx_section *section)
{
    uint64_t count = 0;
    for (int binade = get_nth_binade(section, 0);
         binade <= mx_get_max_exponent(mx_get_input_type(section));
         binade = get_next_binade(binade))
        count++;
    return count;
}

static void set_near_power(struct mx_case_builder *builder, int binade, int ulps)
{
    struct mx_probe probe = {.value = mx_float_make(1, binade),
                             .ulp_offset = ulps,
                             .is_negative = mx_draw_bool(builder)};
    mx_set_block_from_probe(builder, probe, mx_set_input_tensor_scale(builder));
}

static void build_under_power(struct mx_case_builder *builder, uint64_t index)
{
    set_near_power(builder, get_nth_binade(builder->section, index) + 1, -1);
}

static void build_over_power(struct mx_case_builder *builder, uint64_t index)
{
    set_near_power(builder, get_nth_binade(builder->section, index), 1);
}

/* Only for ceil is a power of two itself the last value with its scale. */
static uint64_t get_power_stride(const struct mx_section *section)
{
    return section->keys.scale == MX_CEIL ? 1 : 5;
}

static uint64_t count_at_power(const struct mx_section *section)
{
    return count_powers(section) / get_power_stride(section);
}

static void build_at_power(struct mx_case_builder *builder, uint64_t index)
{
    set_near_power(builder,
                   get_nth_binade(builder->section, index * get_power_stride(builder->section)), 0);
}

/* An amax around each significand at which a rule changes the scale or an element saturates. */

constexpr int THRESHOLD_COUNT = 9;

static uint64_t count_thresholds(const struct mx_section *)
{
    return UINT64_C(3) * THRESHOLD_COUNT;
}

static void build_threshold(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    const struct mx_float thresholds[THRESHOLD_COUNT] = {
        mx_get_rule_threshold(section, MX_RCEIL),
        mx_get_rule_threshold(section, MX_ADJUSTED),
        mx_get_rule_threshold(section, MX_EVEN),
        mx_get_rule_threshold(section, MX_NEAREST),
        MX_SQRT_TWO,
        {.significand = 3, .exponent = -1},
        {.significand = 7, .exponent = -2},
        {.significand = 15, .exponent = -3},
        {.significand = 1, .exponent = 0}};
    struct mx_float tensor_factor = mx_set_input_tensor_scale(builder);
    int binade = mx_float_get_binade(mx_float_decode_absolute(
        mx_get_input_type(section), mx_draw_typical_amax(builder, tensor_factor)));
    struct mx_probe probe = {.value = mx_float_ldexp(thresholds[index % THRESHOLD_COUNT], binade),
                             .ulp_offset = (int)(index / THRESHOLD_COUNT) - 1,
                             .is_negative = mx_draw_bool(builder)};
    mx_set_block_from_probe(builder, probe, tensor_factor);
}

static uint64_t count_rule_thresholds(const struct mx_section *section)
{
    int rule = section->keys.scale;
    return rule == MX_FLOOR || rule == MX_CEIL || rule == MX_SEARCH ? 0 : 3 * count_powers(section);
}

static void build_rule_threshold(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    struct mx_float threshold = mx_get_rule_threshold(section, section->keys.scale);
    struct mx_probe probe = {.value = mx_float_ldexp(threshold, get_nth_binade(section, index / 3)),
                             .ulp_offset = (int)(index % 3) - 1,
                             .is_negative = mx_draw_bool(builder)};
    mx_set_block_from_probe(builder, probe, MX_UNIT_FACTOR);
}

/* NVFP4: every scale and every midpoint of two, from inside and outside the tolerance. */

constexpr int PROBES_PER_SCALE = 6;

static uint64_t count_float_scales(const struct mx_section *section)
{
    return mx_is_nvfp4_section(section)
               ? PROBES_PER_SCALE * (mx_get_block_scale_type(section)->max_code + 1)
               : 0;
}

static void build_float_scale(struct mx_case_builder *builder, uint64_t index)
{
    static const int ulps[PROBES_PER_SCALE] = {0, 0, -1, 1, -10, 10};
    const struct mx_type *type = mx_get_block_scale_type(builder->section);
    uint64_t code = index / PROBES_PER_SCALE, probe_index = index % PROBES_PER_SCALE;
    struct mx_float tensor_factor = mx_set_input_tensor_scale(builder);
    struct mx_float scale =
        probe_index == 0 ? mx_float_decode_absolute(type, code) : mx_get_midpoint(type, code);
    struct mx_float amax = mx_float_multiply(mx_float_multiply(scale, tensor_factor),
                                             mx_get_max_element(builder->section));
    mx_set_block_from_probe(builder,
                            (struct mx_probe){.value = amax,
                                              .ulp_offset = ulps[probe_index],
                                              .is_negative = mx_draw_bool(builder)},
                            tensor_factor);
}

const struct mx_family mx_quantize_scale_families[] = {
    {"threshold", MX_DIRECTED, count_thresholds, build_threshold},
    {"rule-threshold", MX_DIRECTED, count_rule_thresholds, build_rule_threshold},
    {"scale", MX_DIRECTED, count_float_scales, build_float_scale},
    {"under-power", MX_DIRECTED, count_powers, build_under_power},
    {"at-power", MX_DIRECTED, count_at_power, build_at_power},
    {"over-power", MX_DIRECTED, count_powers, build_over_power},
    {.name = nullptr},
};
