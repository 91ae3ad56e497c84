/*
 * Runs of consecutive cases that differ in one field, or in one port, for every operation. They
 * detect a register that is not reloaded, and a result that is reused, while other inputs hold.
 */
#include "gen/family.h"

/* A run is the base case with one change, the base case, and the base case with another change. */
static_assert(MX_RUN_LENGTH == 3);

constexpr int BITS_PER_FIELD = 8;
constexpr size_t MAX_LANE_CHANGES = 32; /* two operands share them */
constexpr size_t MAX_LANE_CHANGES_OF_LONG_CASE = 8;

/* A port with few lanes has a change for each bit. A port's last change is to all its lanes. */
static uint64_t count_port_changes(const struct mx_section *section, enum mx_port_id port)
{
    const size_t max_count = mx_get_lane_count(section) > MX_MAX_SAMPLED_LANES
                                 ? MAX_LANE_CHANGES_OF_LONG_CASE
                                 : MAX_LANE_CHANGES / (section->operation == MX_DOT ? 2 : 1),
                 lane_count = section->ports[port].lane_count;
    return lane_count ? MX_MIN(MX_MAX(lane_count, BITS_PER_FIELD), max_count) + 1 : 0;
}

/* At least one position is left over, at which the base case repeats. */
static uint64_t count_run_cases(const struct mx_section *section)
{
    uint64_t change_count = 0;
    for (int port = 0; port < MX_FIRST_OUTPUT; port++)
        change_count += count_port_changes(section, port);
    return (change_count / 2 + 1) * MX_RUN_LENGTH;
}

/*
 * The mask of bit `index` of a field. A wide float has its 4 high fraction bits, 3 low exponent
 * bits and sign: a lower bit seldom changes a result, and a higher one leaves the range.
 */
static uint64_t get_bit_mask(const struct mx_port *port, uint64_t index)
{
    const int bit = (int)(index % (uint64_t)MX_MIN(port->bit_width, BITS_PER_FIELD));
    if (port->bit_width <= BITS_PER_FIELD || !port->type)
        return UINT64_C(1) << bit;
    return bit == BITS_PER_FIELD - 1 ? mx_get_sign_bit(port->type)
                                     : UINT64_C(1) << (port->type->fraction_bits - 4 + bit);
}

static bool is_permitted_change(const struct mx_section *section, enum mx_port_id id, uint64_t code,
                                uint64_t bit_mask)
{
    const struct mx_type *type = section->ports[id].type;
    if (!type)
        return true;
    if (id == MX_X || id == MX_Y || id == MX_ADDEND)
        return mx_is_finite(type, code);
    /* An inverse tensor scale comes from an amax, which cannot give every significand. */
    if (id == MX_X_TENSOR && section->keys.tensor_scale == MX_TENSOR_DIVIDES &&
        bit_mask >> type->fraction_bits == 0)
        return false;
    return mx_is_finite(type, code) && !mx_is_negative(type, code) && !mx_is_zero(type, code);
}

/* Inverts the first bit from `bit_index` on that leaves the field finite, and a scale positive. */
static void invert_bit(struct mx_case_builder *builder, enum mx_port_id id, size_t lane,
                       uint64_t bit_index)
{
    for (int i = 0; i < BITS_PER_FIELD; i++) {
        const uint64_t bit_mask =
                           get_bit_mask(&builder->section->ports[id], bit_index + (uint64_t)i),
                       code = mx_get_case_field(builder, id, lane) ^ bit_mask;
        if (is_permitted_change(builder->section, id, code, bit_mask)) {
            mx_set_case_field(builder, id, lane, code);
            return;
        }
    }
}

static void change_port(struct mx_case_builder *builder, enum mx_port_id port, uint64_t index)
{
    const uint64_t lane_count = builder->section->ports[port].lane_count,
                   lane_change_count = count_port_changes(builder->section, port) - 1;
    if (index == lane_change_count) {
        for (size_t lane = 0; lane < lane_count; lane++)
            invert_bit(builder, port, lane, mx_draw_bool(builder));
        return;
    }
    const uint64_t lane = lane_count <= lane_change_count
                              ? index % lane_count
                              : index * (lane_count - 1) / (lane_change_count - 1);
    invert_bit(builder, port, (size_t)lane, index);
}

/* The ports take their changes round-robin, so that a prefix has some of each. */
static void apply_change(struct mx_case_builder *builder, uint64_t change_index)
{
    for (uint64_t round = 0; round <= MAX_LANE_CHANGES; round++)
        for (int port = 0; port < MX_FIRST_OUTPUT; port++)
            if (round < count_port_changes(builder->section, port) && change_index-- == 0) {
                change_port(builder, port, round);
                return;
            }
}

static void build_run_case(struct mx_case_builder *builder, uint64_t index)
{
    const uint64_t run = index / MX_RUN_LENGTH, position = index % MX_RUN_LENGTH;
    builder->base_family->build_case(builder, run);
    if (position != 1)
        apply_change(builder, 2 * run + position / 2);
}

const struct mx_family mx_one_field_families[] = {
    {"one-field", MX_DIRECTED_RUNS, count_run_cases, build_run_case},
    {.name = nullptr},
};
