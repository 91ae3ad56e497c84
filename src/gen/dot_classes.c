/* Dot families that cross the classes of the operands: zero, subnormal, normal, largest, Inf, NaN.
 */
#include "gen/class_terms.h"

/* The fields whose classes are crossed. The elements and scales belong to one product. */
enum class_slot {
    SLOT_A,
    SLOT_B,
    SLOT_A_SCALE,
    SLOT_B_SCALE,
    SLOT_ADDEND,
    SLOT_COUNT
};

static const enum mx_port_id slot_ports[SLOT_COUNT] = {MX_X, MX_Y, MX_X_SCALE, MX_Y_SCALE,
                                                       MX_ADDEND};

constexpr unsigned ELEMENT_SLOTS = 1U << SLOT_A | 1U << SLOT_B;
constexpr unsigned SCALE_SLOTS = 1U << SLOT_A_SCALE | 1U << SLOT_B_SCALE;

/* The crosses of one product, as masks of slots. The other slots are normal, or a zero addend. */
static const unsigned product_crosses[] = {
    ELEMENT_SLOTS,
    ELEMENT_SLOTS | 1U << SLOT_A_SCALE,
    ELEMENT_SLOTS | 1U << SLOT_B_SCALE,
    ELEMENT_SLOTS | 1U << SLOT_ADDEND,
    SCALE_SLOTS,
    1U << SLOT_A_SCALE | 1U << SLOT_ADDEND,
    1U << SLOT_B_SCALE | 1U << SLOT_ADDEND,
};

/* The binade of a field; 0 if it is zero or not finite. */
static int get_field_binade(const struct mx_case_builder *builder, enum mx_port_id port,
                            size_t lane)
{
    const struct mx_float value = mx_float_decode(mx_get_port_type(builder->section, port),
                                                  mx_get_case_field(builder, port, lane));
    return mx_float_is_regular(value) ? mx_float_get_binade(value) : 0;
}

static int get_product_exponent(const struct mx_case_builder *builder, size_t lane)
{
    return get_field_binade(builder, MX_X, lane) + get_field_binade(builder, MX_Y, lane);
}

/* A normal scale occurs in the cross of the elements alone, so other crosses of three omit it. */
static unsigned get_slot_classes(const struct mx_section *section, unsigned slots, int slot)
{
    const bool is_scale = slot == SLOT_A_SCALE || slot == SLOT_B_SCALE;
    return mx_get_class_mask(mx_get_port_type(section, slot_ports[slot])) &
           ~(is_scale ? 1U << MX_CLASS_NORMAL : 0) & (slots >> slot & 1 ? UINT_MAX : 0);
}

/* Then a cross with one scale takes either at random, in place of a cross for each. */
static bool has_same_scale_types(const struct mx_section *section)
{
    return mx_get_port_type(section, MX_X_SCALE) == mx_get_port_type(section, MX_Y_SCALE);
}

static bool has_every_sign(const struct mx_section *section, unsigned slots)
{
    return slots == ELEMENT_SLOTS && mx_has_lane_crosses(section);
}

static uint64_t count_product_cross(const struct mx_section *section, unsigned slots)
{
    if ((slots & SCALE_SLOTS) == 1U << SLOT_B_SCALE && has_same_scale_types(section))
        return 0;
    uint64_t count = has_every_sign(section, slots) ? 4 : 1;
    for (int slot = 0; slot < SLOT_COUNT; slot++)
        if (slots >> slot & 1)
            count *= mx_count_set_bits(get_slot_classes(section, slots, slot));
    return count;
}

static uint64_t count_product_classes(const struct mx_section *section)
{
    const size_t cross_count = mx_has_lane_crosses(section) ? MX_ARRAY_SIZE(product_crosses) : 1;
    uint64_t count = 0;
    for (size_t i = 0; i < cross_count; i++)
        count += count_product_cross(section, product_crosses[i]);
    return count;
}

/* The scales that are not crossed bring the product within a few binades of the addend. */
static void set_scale_classes(struct mx_case_builder *builder, size_t lane,
                              const enum mx_operand_class classes[SLOT_COUNT])
{
    const size_t block = mx_get_block_index(builder->section, lane);
    const struct mx_exponent_range range = mx_get_normal_result_range(builder->section);
    const int addend_binade =
        mx_get_port_type(builder->section, MX_ADDEND) ? get_field_binade(builder, MX_ADDEND, 0) : 0;
    int scale = mx_clamp(addend_binade - 3, range) - get_product_exponent(builder, lane);
    mx_set_all_scales(builder, 0, false);
    mx_set_block_scales(builder, block, scale, false);
    for (int slot = SLOT_A_SCALE; slot <= SLOT_B_SCALE; slot++) {
        if (classes[slot] == MX_CLASS_NORMAL)
            continue;
        const int other_slot = SLOT_A_SCALE + SLOT_B_SCALE - slot;
        mx_set_class(builder, slot_ports[slot], block, classes[slot], false);
        if (classes[other_slot] == MX_CLASS_NORMAL)
            mx_set_element(builder, slot_ports[other_slot], block,
                           scale - get_field_binade(builder, slot_ports[slot], block), false,
                           MX_FRACTION_ZERO);
    }
}

static void build_product_classes(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    const unsigned *slots = product_crosses;
    for (; index >= count_product_cross(section, *slots); slots++)
        index -= count_product_cross(section, *slots);
    enum mx_operand_class classes[SLOT_COUNT] = {MX_CLASS_NORMAL, MX_CLASS_NORMAL, MX_CLASS_NORMAL,
                                                 MX_CLASS_NORMAL, MX_CLASS_ZERO};
    for (int slot = 0; slot < SLOT_COUNT; slot++)
        if (*slots >> slot & 1)
            classes[slot] = mx_take_bit(get_slot_classes(section, *slots, slot), &index);
    if (classes[SLOT_B_SCALE] == MX_CLASS_NORMAL && has_same_scale_types(section) &&
        mx_draw_bool(builder)) {
        classes[SLOT_B_SCALE] = classes[SLOT_A_SCALE];
        classes[SLOT_A_SCALE] = MX_CLASS_NORMAL;
    }
    const uint64_t signs =
        has_every_sign(section, *slots) ? index : mx_random_draw_word(&builder->random);
    const size_t lane = mx_draw_lane(builder);
    mx_set_class(builder, MX_X, lane, classes[SLOT_A], signs & 1);
    mx_set_class(builder, MX_Y, lane, classes[SLOT_B], signs & 2);
    if (mx_get_port_type(section, MX_ADDEND))
        mx_set_class(builder, MX_ADDEND, 0, classes[SLOT_ADDEND], signs & 4);
    set_scale_classes(builder, lane, classes);
}

/* Two terms, each with a class of one element or of the addend, with equal and opposite signs. */

static uint64_t count_class_pairs(const struct mx_section *section)
{
    const uint64_t class_count = mx_count_set_bits(mx_get_element_classes(section));
    return 2 * class_count * class_count;
}

static void set_class_pair(struct mx_case_builder *builder, uint64_t index,
                           struct mx_position_pair lanes)
{
    const unsigned class_mask = mx_get_element_classes(builder->section);
    const bool is_negative = mx_draw_bool(builder);
    mx_set_product_class(builder, lanes.first, mx_take_bit(class_mask, &index), is_negative);
    const enum mx_operand_class second_class = mx_take_bit(class_mask, &index);
    mx_set_product_class(builder, lanes.second, second_class, is_negative != (index == 1));
    mx_set_scales_for_product(builder, MX_MAX(get_product_exponent(builder, lanes.first),
                                              get_product_exponent(builder, lanes.second)));
}

static uint64_t count_lane_class_pairs(const struct mx_section *section)
{
    return mx_has_lane_crosses(section) && mx_get_block_lanes(section, 0).end > 1
               ? count_class_pairs(section)
               : 0;
}

static void build_lane_class_pair(struct mx_case_builder *builder, uint64_t index)
{
    set_class_pair(builder, index, mx_draw_lanes_of_one_block(builder));
}

static uint64_t count_block_class_pairs(const struct mx_section *section)
{
    return mx_get_dot_block_count(section) > 1 ? count_class_pairs(section) : 0;
}

static void build_block_class_pair(struct mx_case_builder *builder, uint64_t index)
{
    set_class_pair(builder, index, mx_draw_lanes_of_two_blocks(builder));
}

const struct mx_family mx_dot_class_families[] = {
    {"clash", MX_DIRECTED, count_product_classes, build_product_classes},
    {"lane-classes", MX_DIRECTED, count_lane_class_pairs, build_lane_class_pair},
    {"block-classes", MX_DIRECTED, count_block_class_pairs, build_block_class_pair},
    {.name = nullptr},
};
