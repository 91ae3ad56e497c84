/* Generates simpler variants of a case, and measures a case's complexity. */
#include <stdlib.h>

#include "diagnose/private.h"
#include "emu/row.h"

constexpr int FIELD_COMPLEXITY = 1 << 16;
constexpr int DIGIT_COMPLEXITY = 1 << 6;
constexpr int MAX_PARTITIONS = 32;      /* of the nonzero lanes */
constexpr int MAX_LANES_FOR_VALUES = 6; /* up to this many, each value is simplified */
constexpr int MAX_LANES_FOR_PAIRS = 12; /* up to this many, every pair is tried */

/* Returns the code of 1 for a scale, and 0 for any other port. */
static uint64_t get_simplest_code(const struct mx_section *section, enum mx_port_id port)
{
    const struct mx_type *type = section->ports[port].type;
    bool is_scale =
        port == MX_X_SCALE || port == MX_Y_SCALE || port == MX_X_TENSOR || port == MX_Y_TENSOR;
    return is_scale ? mx_emu_encode_nearest_magnitude(mx_float_make_power_of_two(0), type) : 0;
}

static uint64_t compute_field_complexity(const struct mx_batch *row, enum mx_port_id port,
                                         size_t lane)
{
    const struct mx_type *type = row->section->ports[port].type;
    uint64_t code = mx_get_field(row, port, 0, lane);
    if (code == get_simplest_code(row->section, port))
        return 0;
    if (!type)
        return DIGIT_COMPLEXITY;
    struct mx_float x = mx_float_decode(type, code);
    uint64_t complexity =
        FIELD_COMPLEXITY + (uint64_t)x.is_negative * DIGIT_COMPLEXITY + (lane > 0) + (lane > 1);
    if (!mx_float_is_regular(x))
        return complexity + (uint64_t)__builtin_popcountll(code);
    int digit_count = mx_get_bit_length(x.significand) - __builtin_ctzll(x.significand);
    return complexity + (uint64_t)(digit_count * DIGIT_COMPLEXITY +
                                   abs(mx_float_get_binade(x)) * DIGIT_COMPLEXITY / 4);
}

uint64_t mx_compute_case_complexity(const struct mx_batch *row)
{
    uint64_t complexity = 0;
    for (int port = 0; port < MX_FIRST_OUTPUT; port++)
        for (size_t lane = 0; lane < row->section->ports[port].lane_count; lane++)
            complexity += compute_field_complexity(row, port, lane);
    return complexity;
}

void mx_merge_simplifications(const struct mx_batch *target, const struct mx_batch *parent,
                              const struct mx_batch *variant)
{
    for (int port = 0; port < MX_FIRST_OUTPUT; port++)
        for (size_t lane = 0; lane < target->section->ports[port].lane_count; lane++)
            if (compute_field_complexity(variant, port, lane) <
                MX_MIN(compute_field_complexity(parent, port, lane),
                       compute_field_complexity(target, port, lane)))
                mx_set_field(target, port, 0, lane, mx_get_field(variant, port, 0, lane));
}

static const enum mx_port_id lane_ports[] = {MX_X, MX_Y, MX_RANDOM};

struct variant_builder {
    struct mx_batch_buffer *variants;
    const struct mx_batch *row;
    size_t *nonzero_lanes, nonzero_count; /* lanes in which x or y is nonzero */
    size_t mismatch_lane, amax_lane;
    struct mxref_error *error;
    bool has_error;
};

/* Appends a copy of the row to modify. After an error, returns the last variant instead. */
static struct mx_batch add_copy(struct variant_builder *builder)
{
    builder->has_error =
        builder->has_error ||
        !mx_batch_buffer_append(builder->variants, builder->row, 0, builder->error);
    return mx_batch_slice(&builder->variants->batch, builder->variants->batch.row_count - 1, 1);
}

/* A null `source` clears the lane. */
static void copy_lane(const struct mx_batch *target, size_t target_lane,
                      const struct mx_batch *source, size_t lane)
{
    for (size_t i = 0; i < MX_ARRAY_SIZE(lane_ports); i++)
        if (target->section->ports[lane_ports[i]].lane_count)
            mx_set_field(target, lane_ports[i], 0, target_lane,
                         source ? mx_get_field(source, lane_ports[i], 0, lane) : 0);
}

/* Adds a variant with nonzero_lanes[first..end) cleared. */
static struct mx_batch add_without_lanes(struct variant_builder *builder, size_t first, size_t end)
{
    const struct mx_batch variant = add_copy(builder);
    for (size_t i = first; i < end; i++)
        copy_lane(&variant, builder->nonzero_lanes[i], nullptr, 0);
    return variant;
}

/*
 * Adds a variant with only nonzero_lanes[first..end), and optionally the mismatch and amax lanes.
 */
static struct mx_batch add_with_only_lanes(struct variant_builder *builder, size_t first,
                                           size_t end, bool keeps_mismatch_and_amax)
{
    const struct mx_batch variant = add_without_lanes(builder, 0, builder->nonzero_count);
    for (size_t i = first; i < end; i++)
        copy_lane(&variant, builder->nonzero_lanes[i], builder->row, builder->nonzero_lanes[i]);
    if (keeps_mismatch_and_amax) {
        copy_lane(&variant, builder->mismatch_lane, builder->row, builder->mismatch_lane);
        copy_lane(&variant, builder->amax_lane, builder->row, builder->amax_lane);
    }
    return variant;
}

static void add_fewer_lanes(struct variant_builder *builder)
{
    size_t count = builder->nonzero_count, partition_count = MX_MIN(count, MAX_PARTITIONS);
    bool is_dot = builder->row->section->operation == MX_DOT;
    add_with_only_lanes(builder, 0, 0, true);
    for (size_t partition = 0; partition < partition_count; partition++) {
        size_t first = partition * count / partition_count,
               end = (partition + 1) * count / partition_count;
        add_without_lanes(builder, first, end);
        add_with_only_lanes(builder, first, end, false);
        add_with_only_lanes(builder, first, end, true);
        if (is_dot) {
            add_without_lanes(builder, 0, first);
            add_without_lanes(builder, end, count);
        }
        for (size_t other = 0; is_dot && count <= MAX_LANES_FOR_PAIRS && other < first; other++) {
            const struct mx_batch pair = add_with_only_lanes(builder, first, end, false);
            copy_lane(&pair, builder->nonzero_lanes[other], builder->row,
                      builder->nonzero_lanes[other]);
        }
    }
}

static void add_compacted_lanes(struct variant_builder *builder)
{
    const struct mx_batch variant = add_without_lanes(builder, 0, builder->nonzero_count);
    for (size_t i = 0; i < builder->nonzero_count; i++)
        copy_lane(&variant, i, builder->row, builder->nonzero_lanes[i]);
}

static void add_with_code(struct variant_builder *builder, enum mx_port_id port, size_t lane,
                          uint64_t code)
{
    if (code == mx_get_field(builder->row, port, 0, lane))
        return;
    const struct mx_batch variant = add_copy(builder);
    mx_set_field(&variant, port, 0, lane, code);
}

static void add_simpler_values(struct variant_builder *builder, enum mx_port_id port, size_t lane)
{
    const struct mx_type *type = builder->row->section->ports[port].type;
    uint64_t code = mx_get_field(builder->row, port, 0, lane),
             magnitude = mx_get_magnitude(type, code);
    if (compute_field_complexity(builder->row, port, lane) == 0)
        return;
    add_with_code(builder, port, lane, get_simplest_code(builder->row->section, port));
    add_with_code(builder, port, lane,
                  mx_emu_encode_nearest_magnitude(mx_float_make_power_of_two(0), type));
    add_with_code(builder, port, lane, magnitude);
    for (int bit = 0; bit < type->fraction_bits; bit++)
        if (magnitude >> bit & 1)
            add_with_code(builder, port, lane,
                          mx_apply_sign(type, mx_is_negative(type, code),
                                        magnitude & ~mx_make_low_mask(bit + 1)));
}

/* Adds the block multiplied by the power of two that brings its scale to about 1. */
static void add_rescaled(struct variant_builder *builder)
{
    const struct mx_section *section = builder->row->section;
    const struct mx_type *in = section->ports[MX_X].type;
    struct mx_float amax = mx_emu_decode_field(builder->row, MX_X, builder->amax_lane);
    if (section->operation != MX_QUANTIZE || !mx_float_is_regular(amax))
        return;
    const struct mx_batch variant = add_copy(builder);
    for (size_t i = 0; i < builder->nonzero_count; i++) {
        struct mx_float x = mx_emu_decode_field(builder->row, MX_X, builder->nonzero_lanes[i]);
        x.exponent +=
            mx_get_max_exponent(section->ports[MX_RESULT].type) - mx_float_get_binade(amax);
        mx_set_field(&variant, MX_X, 0, builder->nonzero_lanes[i],
                     mx_emu_encode_ieee_value(x, in, &section->keys));
    }
}

static void add_simpler_factors(struct variant_builder *builder)
{
    static const enum mx_port_id factors[] = {MX_X_SCALE, MX_Y_SCALE, MX_X_TENSOR, MX_Y_TENSOR,
                                              MX_ADDEND};
    const struct mx_section *section = builder->row->section;
    const struct mx_batch unit_scales = add_copy(builder);
    for (size_t i = 0; i < MX_ARRAY_SIZE(factors) - 1; i++)
        for (size_t lane = 0; lane < section->ports[factors[i]].lane_count; lane++)
            mx_set_field(&unit_scales, factors[i], 0, lane, get_simplest_code(section, factors[i]));
    for (size_t i = 0; i < MX_ARRAY_SIZE(factors); i++) {
        const struct mx_port *port = &section->ports[factors[i]];
        for (size_t lane = 0; port->type && lane < MX_MIN(port->lane_count, MAX_PARTITIONS); lane++)
            add_simpler_values(builder, factors[i], lane);
    }
}

bool mx_add_simpler_cases(struct mx_batch_buffer *variants, const struct mx_batch *row, size_t lane,
                          struct mxref_error *error)
{
    const struct mx_port *ports = row->section->ports;
    struct variant_builder builder = {
        .variants = variants, .row = row, .amax_lane = mx_find_amax_lane(row), .error = error};
    builder.mismatch_lane = row->section->operation == MX_DOT ? builder.amax_lane : lane;
    [[gnu::cleanup(mx_free_pointer)]] size_t *nonzero_lanes =
        mx_allocate(ports[MX_X].lane_count, sizeof *nonzero_lanes, error);
    if (!nonzero_lanes || !mx_batch_buffer_append(variants, row, 0, error))
        return false;
    builder.nonzero_lanes = nonzero_lanes;
    for (lane = 0; lane < ports[MX_X].lane_count; lane++)
        if (mx_get_field(row, MX_X, 0, lane) ||
            (ports[MX_Y].lane_count && mx_get_field(row, MX_Y, 0, lane)))
            builder.nonzero_lanes[builder.nonzero_count++] = lane;
    add_fewer_lanes(&builder);
    add_compacted_lanes(&builder);
    add_rescaled(&builder);
    add_simpler_factors(&builder);
    for (size_t i = 0; builder.nonzero_count <= MAX_LANES_FOR_VALUES && i < builder.nonzero_count;
         i++) {
        add_simpler_values(&builder, MX_X, builder.nonzero_lanes[i]);
        if (ports[MX_Y].lane_count)
            add_simpler_values(&builder, MX_Y, builder.nonzero_lanes[i]);
    }
    return !builder.has_error;
}
