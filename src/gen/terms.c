/* Writes the elements, scales and addend of a dot product from their exponents. */
#include "gen/terms.h"

/* Products of wide operands are limited to this exponent: no accumulator's window needs more. */
constexpr int MAX_PRODUCT_EXPONENT = 36;

struct mx_exponent_range mx_get_port_range(const struct mx_section *section, enum mx_port_id port)
{
    const struct mx_type *type = mx_get_port_type(section, port);
    if (!type)
        return (struct mx_exponent_range){.low = 0, .high = 0};
    return (struct mx_exponent_range){.low = mx_get_min_binade(type),
                                      .high = mx_get_max_exponent(type)};
}

struct mx_exponent_range mx_add_ranges(struct mx_exponent_range a, struct mx_exponent_range b)
{
    return (struct mx_exponent_range){.low = a.low + b.low, .high = a.high + b.high};
}

struct mx_exponent_range mx_get_element_product_range(const struct mx_section *section)
{
    const struct mx_exponent_range limit = {.low = -MAX_PRODUCT_EXPONENT,
                                            .high = MAX_PRODUCT_EXPONENT};
    struct mx_exponent_range range =
        mx_add_ranges(mx_get_port_range(section, MX_X), mx_get_port_range(section, MX_Y));
    return (struct mx_exponent_range){.low = mx_clamp(range.low, limit),
                                      .high = mx_clamp(range.high, limit)};
}

struct mx_exponent_range mx_get_scale_product_range(const struct mx_section *section)
{
    struct mx_exponent_range range = mx_add_ranges(mx_get_port_range(section, MX_X_SCALE),
                                                   mx_get_port_range(section, MX_Y_SCALE));
    return (struct mx_exponent_range){.low = range.low - section->keys.down_scale,
                                      .high = range.high - section->keys.down_scale};
}

struct mx_exponent_range mx_get_safe_range(const struct mx_section *section)
{
    const struct mx_exponent_range limit = {.low = -50, .high = 50};
    struct mx_exponent_range range = mx_get_port_range(section, MX_RESULT);
    int out = section->keys.out;
    if (MX_GET_FIXED_BITS(out))
        range = (struct mx_exponent_range){.low = -MX_GET_FIXED_FRACTION(out),
                                           .high = MX_GET_FIXED_BITS(out) -
                                                   MX_GET_FIXED_FRACTION(out) - 2};
    return (struct mx_exponent_range){.low = mx_clamp(range.low, limit),
                                      .high = mx_clamp(MX_MAX(range.high - 2, range.low), limit)};
}

size_t mx_get_dot_block_count(const struct mx_section *section)
{
    return MX_MAX(
        MX_MAX(section->ports[MX_X_SCALE].lane_count, section->ports[MX_Y_SCALE].lane_count), 1);
}

/* Operands with no scales are one block. */
static size_t get_block_size(const struct mx_section *section)
{
    return mx_get_dot_block_count(section) > 1 ? (size_t)section->keys.block
                                               : mx_get_lane_count(section);
}

struct mx_lane_range mx_get_block_lanes(const struct mx_section *section, size_t block)
{
    size_t first_lane = block * get_block_size(section);
    return (struct mx_lane_range){
        .first = first_lane,
        .end = MX_MIN(first_lane + get_block_size(section), mx_get_lane_count(section))};
}

size_t mx_get_block_index(const struct mx_section *section, size_t lane)
{
    return lane / get_block_size(section);
}

/* Draws the first of two exponents with the sum `total_exponent`, each in its range if possible. */
static int draw_exponent_split(struct mx_case_builder *builder, int total_exponent,
                               struct mx_exponent_range first_range,
                               struct mx_exponent_range second_range)
{
    struct mx_exponent_range valid_range = {
        .low = mx_clamp(total_exponent - second_range.high, first_range),
        .high = mx_clamp(total_exponent - second_range.low, first_range)};
    /* Stay near an even split, so that neither factor is extreme. */
    int low = mx_clamp(total_exponent / 2 - 12, valid_range),
        high = mx_clamp(total_exponent / 2 + 12, valid_range);
    return mx_random_draw_between(&builder->random, low, high);
}

static uint64_t build_magnitude(struct mx_case_builder *builder, const struct mx_type *type,
                                int binade, enum mx_fraction_pattern fraction)
{
    struct mx_float value = mx_float_make(1, binade);
    if (fraction == MX_FRACTION_RANDOM)
        value = mx_draw_in_binade(builder, type, binade);
    if (fraction == MX_FRACTION_ALL_ONES)
        value =
            mx_float_make(mx_make_low_mask(type->fraction_bits + 1), binade - type->fraction_bits);
    return mx_truncate_to_code(type, value);
}

void mx_set_element(struct mx_case_builder *builder, enum mx_port_id port, size_t lane, int binade,
                    bool is_negative, enum mx_fraction_pattern fraction)
{
    const struct mx_type *type = mx_get_port_type(builder->section, port);
    if (!type)
        return;
    binade = mx_clamp(binade, mx_get_port_range(builder->section, port));
    mx_set_case_field(
        builder, port, lane,
        mx_apply_sign(type, is_negative, build_magnitude(builder, type, binade, fraction)));
}

/* Hardware aligns a subnormal by the minimum exponent, so normal factors are preferred. */
static int draw_normal_exponent_split(struct mx_case_builder *builder, int total_exponent,
                                      enum mx_port_id first_port, enum mx_port_id second_port)
{
    const struct mx_section *section = builder->section;
    struct mx_exponent_range a = mx_get_port_range(section, first_port),
                             b = mx_get_port_range(section, second_port);
    int a_min_exponent = mx_get_port_type(section, first_port)
                             ? mx_get_min_exponent(mx_get_port_type(section, first_port))
                             : 0;
    int b_min_exponent = mx_get_port_type(section, second_port)
                             ? mx_get_min_exponent(mx_get_port_type(section, second_port))
                             : 0;
    if (total_exponent >= a_min_exponent + b_min_exponent) {
        a.low = a_min_exponent;
        b.low = b_min_exponent;
    } else {
        a.high = a_min_exponent;
        b.high = b_min_exponent;
    }
    return draw_exponent_split(builder, total_exponent, a, b);
}

void mx_set_block_scales(struct mx_case_builder *builder, size_t block, int exponent,
                         bool has_random_fraction)
{
    enum mx_fraction_pattern fraction = has_random_fraction ? MX_FRACTION_RANDOM : MX_FRACTION_ZERO;
    int total_exponent = exponent + builder->section->keys.down_scale;
    int first_exponent =
        draw_normal_exponent_split(builder, total_exponent, MX_X_SCALE, MX_Y_SCALE);
    mx_set_element(builder, MX_X_SCALE, block, first_exponent, false, fraction);
    mx_set_element(builder, MX_Y_SCALE, block, total_exponent - first_exponent, false, fraction);
}

void mx_set_all_scales(struct mx_case_builder *builder, int exponent, bool has_random_fraction)
{
    for (size_t block = 0; block < mx_get_dot_block_count(builder->section); block++)
        mx_set_block_scales(builder, block, exponent, has_random_fraction);
    /* Tensor scales that are powers of two keep the sum on its grid, and can cancel each other. */
    bool has_both_tensor_scales = builder->section->ports[MX_X_TENSOR].lane_count &&
                                  builder->section->ports[MX_Y_TENSOR].lane_count;
    int binade = has_both_tensor_scales ? mx_random_draw_between(&builder->random, -12, 12) : 0;
    enum mx_fraction_pattern fraction =
        has_random_fraction && mx_draw_bool(builder) ? MX_FRACTION_RANDOM : MX_FRACTION_ZERO;
    mx_set_element(builder, MX_X_TENSOR, 0, binade, false, fraction);
    mx_set_element(builder, MX_Y_TENSOR, 0, -binade, false, fraction);
}

int mx_get_block_scale_binade(const struct mx_case_builder *builder, size_t block)
{
    static const enum mx_port_id ports[] = {MX_X_SCALE, MX_Y_SCALE};
    int exponent = -builder->section->keys.down_scale;
    for (size_t i = 0; i < MX_ARRAY_SIZE(ports); i++) {
        const struct mx_type *type = mx_get_port_type(builder->section, ports[i]);
        if (type && !mx_is_zero(type, mx_get_case_field(builder, ports[i], block)))
            exponent += mx_float_get_binade(
                mx_float_decode_absolute(type, mx_get_case_field(builder, ports[i], block)));
    }
    return exponent;
}

int mx_draw_safe_scale(struct mx_case_builder *builder, int product_exponent)
{
    struct mx_exponent_range safe_range = mx_get_safe_range(builder->section),
                             range = mx_get_scale_product_range(builder->section);
    int carry_bits = mx_float_get_binade(mx_float_make(mx_get_lane_count(builder->section), 0));
    int high = mx_clamp(safe_range.high - carry_bits - product_exponent, range);
    int spread = MX_MAX(safe_range.high - safe_range.low - 36, 3);
    return mx_random_draw_between(&builder->random, mx_clamp(high - spread, range), high);
}

void mx_set_product(struct mx_case_builder *builder, size_t lane, int exponent, bool is_negative,
                    enum mx_fraction_pattern fraction)
{
    int first_exponent = draw_normal_exponent_split(builder, exponent, MX_X, MX_Y);
    bool is_a_negative = mx_draw_bool(builder);
    if (mx_get_port_type(builder->section, MX_X)->is_unsigned)
        is_a_negative = false;
    else if (mx_get_port_type(builder->section, MX_Y)->is_unsigned)
        is_a_negative = is_negative;
    mx_set_element(builder, MX_X, lane, first_exponent, is_a_negative, fraction);
    mx_set_element(builder, MX_Y, lane, exponent - first_exponent, is_a_negative != is_negative,
                   fraction);
}

void mx_set_term(struct mx_case_builder *builder, size_t lane, int exponent, bool is_negative,
                 enum mx_fraction_pattern fraction)
{
    int scale = mx_get_block_scale_binade(builder, mx_get_block_index(builder->section, lane));
    mx_set_product(builder, lane, exponent - scale, is_negative, fraction);
}

void mx_set_product_of_twos(struct mx_case_builder *builder, size_t lane)
{
    static const enum mx_port_id ports[] = {MX_X, MX_Y};
    for (size_t i = 0; i < MX_ARRAY_SIZE(ports); i++) {
        const enum mx_port_id port = ports[i];
        const struct mx_type *type = mx_get_port_type(builder->section, port);
        if (type->is_integer)
            mx_set_case_field(builder, port, lane, mx_get_sign_bit(type));
        else
            mx_set_element(builder, port, lane, 1, mx_draw_bool(builder), MX_FRACTION_ZERO);
    }
}

void mx_set_negated_product(struct mx_case_builder *builder, size_t lane, size_t source_lane)
{
    enum mx_port_id negated_port = mx_draw_bool(builder) ? MX_X : MX_Y;
    if (mx_get_port_type(builder->section, negated_port)->is_unsigned)
        negated_port = negated_port == MX_X ? MX_Y : MX_X;
    const struct mx_type *type = mx_get_port_type(builder->section, negated_port);
    uint64_t code = mx_get_case_field(builder, negated_port, source_lane);
    mx_set_case_field(builder, MX_X, lane, mx_get_case_field(builder, MX_X, source_lane));
    mx_set_case_field(builder, MX_Y, lane, mx_get_case_field(builder, MX_Y, source_lane));
    mx_set_case_field(
        builder, negated_port, lane,
        mx_apply_sign(type, !mx_is_negative(type, code), mx_get_magnitude(type, code)));
}

static void set_fixed_addend(struct mx_case_builder *builder, int exponent, bool is_negative,
                             enum mx_fraction_pattern fraction)
{
    const struct mx_port *port = &builder->section->ports[MX_ADDEND];
    int top_bit = mx_clamp(exponent + MX_GET_FIXED_FRACTION(builder->section->keys.out),
                           (struct mx_exponent_range){.low = 0, .high = port->bit_width - 2});
    bool carry = is_negative;
    for (int first_bit = 0; first_bit < port->bit_width; first_bit += 64) {
        uint64_t word = fraction == MX_FRACTION_RANDOM
                            ? mx_random_draw_bits(&builder->random, 64)
                            : 0 - (uint64_t)(fraction == MX_FRACTION_ALL_ONES);
        word &= mx_make_low_mask(MX_MAX(top_bit - first_bit, 0));
        if (top_bit >= first_bit && top_bit < first_bit + 64)
            word |= UINT64_C(1) << (top_bit - first_bit);
        if (is_negative) {
            word = ~word + carry;
            carry = carry && word == 0;
        }
        mx_set_case_field(builder, MX_ADDEND, (size_t)first_bit / 64,
                          word & mx_make_low_mask(port->bit_width - first_bit));
    }
}

void mx_set_addend(struct mx_case_builder *builder, int exponent, bool is_negative,
                   enum mx_fraction_pattern fraction)
{
    if (builder->section->keys.addend && MX_GET_FIXED_BITS(builder->section->keys.out))
        set_fixed_addend(builder, exponent, is_negative, fraction);
    else
        mx_set_element(builder, MX_ADDEND, 0, exponent, is_negative, fraction);
}

void mx_set_zero_products(struct mx_case_builder *builder)
{
    for (size_t lane = 0; lane < mx_get_lane_count(builder->section); lane++) {
        enum mx_port_id port = mx_draw_bool(builder) ? MX_X : MX_Y;
        struct mx_exponent_range range = mx_get_port_range(builder->section, port);
        int binade = mx_random_draw_between(&builder->random, MX_MAX(range.low, -16),
                                            MX_MIN(range.high, 16));
        mx_set_element(builder, port, lane, binade, mx_draw_bool(builder), MX_FRACTION_RANDOM);
    }
}

static uint64_t draw_element(struct mx_case_builder *builder, const struct mx_type *type,
                             uint64_t min_magnitude, uint64_t max_magnitude)
{
    uint32_t word = mx_random_draw_word(&builder->random);
    return mx_apply_sign(type, word & 1,
                         min_magnitude +
                             (((word >> 1) * (max_magnitude - min_magnitude + 1)) >> 31));
}

void mx_set_random_products(struct mx_case_builder *builder, struct mx_lane_range lanes,
                            int exponent)
{
    int first_exponent = draw_normal_exponent_split(builder, exponent, MX_X, MX_Y);
    const struct {
        enum mx_port_id port;
        int binade;
    } operands[] = {{MX_X, first_exponent}, {MX_Y, exponent - first_exponent}};
    for (size_t i = 0; i < MX_ARRAY_SIZE(operands); i++) {
        const struct mx_type *type = mx_get_port_type(builder->section, operands[i].port);
        uint64_t max_magnitude =
            MX_MAX(build_magnitude(builder, type, operands[i].binade, MX_FRACTION_ALL_ONES), 1);
        uint64_t min_magnitude =
            mx_truncate_to_code(type, mx_float_make(1, operands[i].binade - 32));
        for (size_t lane = lanes.first; lane < lanes.end; lane++)
            mx_set_case_field(builder, operands[i].port, lane,
                              draw_element(builder, type, min_magnitude, max_magnitude));
    }
}

int mx_set_scales_for_random_product(struct mx_case_builder *builder, bool has_random_fraction)
{
    const struct mx_section *section = builder->section;
    struct mx_exponent_range range = mx_get_element_product_range(section);
    int max_exponent = mx_clamp(
        mx_get_safe_range(section).high - 4 - mx_get_scale_product_range(section).low, range);
    int min_normal_exponent = mx_get_min_exponent(mx_get_port_type(section, MX_X)) +
                              mx_get_min_exponent(mx_get_port_type(section, MX_Y));
    int min_exponent = MX_MAX(mx_clamp(min_normal_exponent, range), max_exponent - 24);
    int exponent =
        mx_random_draw_between(&builder->random, MX_MIN(min_exponent, max_exponent), max_exponent);
    mx_set_all_scales(builder, mx_draw_safe_scale(builder, exponent), has_random_fraction);
    return exponent;
}

void mx_set_addend_near(struct mx_case_builder *builder, int product_exponent,
                        enum mx_fraction_pattern fraction)
{
    int exponent = product_exponent + mx_get_block_scale_binade(builder, 0) +
                   mx_random_draw_between(&builder->random, -3, 3);
    mx_set_addend(builder, exponent, mx_draw_bool(builder), fraction);
}

void mx_build_exact_sum(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    int exponent = mx_set_scales_for_random_product(builder, false),
        scale = mx_get_block_scale_binade(builder, 0);
    bool has_narrow_elements =
        mx_get_port_type(section, MX_X)->bit_width + mx_get_port_type(section, MX_Y)->bit_width <=
        16;
    for (size_t block = 1; block < mx_get_dot_block_count(section); block++)
        mx_set_block_scales(builder, block, scale - mx_random_draw_between(&builder->random, 0, 2),
                            false);
    for (size_t lane = 0; lane < mx_get_lane_count(section); lane++) {
        bool is_negative = index % 4 == 1 || (index % 4 > 1 && mx_draw_bool(builder));
        mx_set_product(
            builder, lane, exponent - mx_random_draw_between(&builder->random, 0, 2), is_negative,
            has_narrow_elements && index % 8 < 7 ? MX_FRACTION_RANDOM : MX_FRACTION_ZERO);
    }
    mx_set_addend_near(builder, exponent, MX_FRACTION_ZERO);
}
