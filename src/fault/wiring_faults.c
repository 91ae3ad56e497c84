/* Faults in wiring: stuck bits and misrouted lanes. */
#include "fault/fault.h"

static void clear_bit(struct mx_fault_site *site)
{
    site->code &= ~(UINT64_C(1) << site->parameter);
}

static void set_bit(struct mx_fault_site *site)
{
    site->code |= UINT64_C(1) << site->parameter;
}

static void invert_bit(struct mx_fault_site *site)
{
    site->code ^= UINT64_C(1) << site->parameter;
}

static void set_all_bits(struct mx_fault_site *site)
{
    site->code = UINT64_MAX;
}

static void swap_adjacent_bits(struct mx_fault_site *site)
{
    uint64_t pair = UINT64_C(3) << site->parameter, bits = site->code & pair;
    if (bits && bits != pair && site->parameter + 1 < site->section->ports[site->port].bit_width)
        site->code ^= pair;
}

static void drop_two_bits(struct mx_fault_site *site)
{
    site->code &= ~(UINT64_C(3) << site->parameter);
}

static void drop_low_bits(struct mx_fault_site *site)
{
    site->code &= ~mx_make_low_mask(site->parameter + 1);
}

static size_t get_block_size(const struct mx_fault_site *site)
{
    return (size_t)site->section->keys.block;
}

/* Copies the code at `offset` within the site's block. */
static void copy_from_offset(struct mx_fault_site *site, size_t offset)
{
    size_t lane = site->lane - site->lane % get_block_size(site) + offset;
    if (offset < get_block_size(site) && lane < site->section->ports[site->port].lane_count)
        site->code = mx_get_field(site->stage_input, site->port, 0, lane);
}

static size_t get_lane_offset(const struct mx_fault_site *site)
{
    return site->lane % get_block_size(site);
}

static void swap_lanes(struct mx_fault_site *site)
{
    copy_from_offset(site, get_lane_offset(site) ^ (size_t)site->parameter);
}

static void rotate_lanes(struct mx_fault_site *site)
{
    copy_from_offset(site,
                     (get_lane_offset(site) + get_block_size(site) + (size_t)site->parameter) %
                         get_block_size(site));
}

static void reverse_lanes(struct mx_fault_site *site)
{
    copy_from_offset(site, get_block_size(site) - 1 - get_lane_offset(site));
}

static void interleave_halves(struct mx_fault_site *site)
{
    copy_from_offset(site, get_lane_offset(site) / 2 +
                               get_lane_offset(site) % 2 * (get_block_size(site) / 2));
}

static void split_pairs(struct mx_fault_site *site)
{
    size_t half = MX_MAX(get_block_size(site) / 2, 1);
    copy_from_offset(site, get_lane_offset(site) % half * 2 + get_lane_offset(site) / half);
}

#define ROUTING MX_STAGE_ROUTING, MX_IN_BLOCK_OPS
#define INPUT MX_STAGE_INPUT, MX_IN_ALL_OPS
#define RESULT MX_STAGE_RESULT, MX_IN_ALL_OPS
#define SCALE_IN MX_STAGE_INPUT_SCALE, MX_IN(MX_DEQUANTIZE) | MX_IN(MX_DOT)
#define SCALE_OUT MX_STAGE_SCALE_OUT, MX_IN(MX_QUANTIZE)
#define EACH_BIT .parameter = MX_PARAMETER_BIT

/* clang-format off */
const struct mx_fault mx_wiring_faults[] = {
    {"lane-skipped", "a lane is dead: it is left at zero", ROUTING | MX_PER_LANE, .inject = mx_inject_zero_code},
    {"lane-all-ones", "every bit of a lane is 1", ROUTING | MX_PER_LANE, .inject = set_all_bits},
    {"lanes-reversed", "a block's lanes are in reverse order", ROUTING, .inject = reverse_lanes},
    {"lanes-swapped", "lanes i and i ^ xor are exchanged (xor=1 is the order of nibbles)", ROUTING | MX_PER_LANE, swap_lanes,
     .parameter = MX_PARAMETER_LANE_XOR},
    {"lanes-rotated", "a lane holds its neighbour's value", ROUTING | MX_PER_LANE, rotate_lanes, MX_PARAMETER_OFFSET,
     .min_parameter = -1, .max_parameter = 1},
    {"halves-interleaved", "a block packed as two halves is read as adjacent pairs", ROUTING, .inject = interleave_halves},
    {"pairs-split", "a block packed as adjacent pairs is read as two halves", ROUTING, .inject = split_pairs},
    {"result-bit-stuck-low", "a bit of the result is stuck at 0", RESULT | MX_PER_LANE, clear_bit, EACH_BIT},
    {"result-bit-stuck-high", "a bit of the result is stuck at 1", RESULT | MX_PER_LANE, set_bit, EACH_BIT},
    {"result-bit-inverted", "a bit of the result is inverted", RESULT | MX_PER_LANE, invert_bit, EACH_BIT},
    {"result-bits-swapped", "this bit of the result and the next are exchanged", RESULT, swap_adjacent_bits, EACH_BIT,
     .fixed_parameter = 3},
    {"input-bit-stuck-low", "a bit of the input is dropped: it is stuck at 0", INPUT | MX_PER_LANE, clear_bit, EACH_BIT},
    {"input-bit-stuck-high", "a bit of the input is stuck at 1", INPUT | MX_PER_LANE, set_bit, EACH_BIT},
    {"input-bit-inverted", "a bit of the input is inverted", INPUT, invert_bit, EACH_BIT},
    {"input-mask-typo", "a mask hides this bit of the input and the next", MX_STAGE_INPUT, MX_IN(MX_ENCODE), drop_two_bits, EACH_BIT},
    {"input-truncated", "the input's bits up to this one are dropped", MX_STAGE_INPUT, MX_IN_NARROWING_OPS, drop_low_bits, EACH_BIT},
    {"scale-bit-stuck-low", "a bit of the scale given is stuck at 0", SCALE_OUT, clear_bit, EACH_BIT},
    {"scale-bit-stuck-high", "a bit of the scale given is stuck at 1", SCALE_OUT, set_bit, EACH_BIT},
    {"scale-bit-inverted", "a bit of the scale given is inverted", SCALE_OUT, invert_bit, EACH_BIT},
    {"input-scale-bit-stuck-low", "a bit of the scale is dropped: it is stuck at 0", SCALE_IN, clear_bit, EACH_BIT},
    {"input-scale-bit-stuck-high", "a bit of the scale is stuck at 1", SCALE_IN, set_bit, EACH_BIT},
    {"addend-bit-stuck-low", "a bit of c is dropped", MX_STAGE_ADDEND, MX_IN(MX_DOT), clear_bit, EACH_BIT},
    {"addend-bit-stuck-high", "a bit of c is stuck at 1", MX_STAGE_ADDEND, MX_IN(MX_DOT), set_bit, EACH_BIT},
    {.name = nullptr},
};
/* clang-format on */
