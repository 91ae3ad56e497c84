/* The points of the elements of a quantized block: what each lane shifts and rounds. */
#include "coverage/block_crosses.h"
#include "emu/row.h"
#include "emu/scale_rules.h"
#include "numeric/magnitude.h"

constexpr uint64_t HALF = UINT64_C(1) << 63;

/* A scaled input, split at the element's quantum. */
struct rounding {
    uint64_t code, fraction; /* the magnitude code below it, and the rest in 2^-64 quanta */
    int binade, quantum;
};

static struct rounding split_at_quantum(const struct mx_type *type, struct mx_float x)
{
    const int quantum = mx_get_quantum_exponent(x, type);
    const struct mx_float_parts parts = mx_float_split(x, quantum);
    return (struct rounding){.code = ((uint64_t)(quantum + type->fraction_bits + type->bias - 1)
                                      << type->fraction_bits) +
                                     parts.integer,
                             .fraction = parts.fraction,
                             .binade = mx_float_get_binade(x),
                             .quantum = quantum};
}

static size_t get_sticky_variant(bool is_subnormal, bool is_odd, bool has_round_bit, size_t bit)
{
    return (size_t)(4 * is_subnormal + 2 * is_odd + has_round_bit) * MX_STICKY_BIT_COUNT + bit;
}

static void mark_rounding(const struct mx_coverage_points *points, size_t lane,
                          struct rounding rounding)
{
    const struct mx_type *in = points->section->ports[MX_X].type,
                         *type = points->section->ports[MX_RESULT].type;
    const uint64_t sticky_bits = rounding.fraction % HALF,
                   fraction_mask = mx_make_low_mask(type->fraction_bits);
    if (rounding.code > type->max_code ||
        (rounding.code == type->max_code && rounding.fraction > HALF))
        mx_mark_point(points, MX_GROUP_LANE_CARRY, lane, MX_VARIANT_CARRY_TO_SATURATION);
    if (rounding.code >= type->max_code)
        return;
    if (rounding.fraction >= HALF && (rounding.code & fraction_mask) == fraction_mask)
        mx_mark_point(points, MX_GROUP_LANE_CARRY, lane,
                      rounding.code == fraction_mask ? MX_VARIANT_CARRY_TO_NORMAL
                                                     : MX_VARIANT_CARRY_TO_NEXT_BINADE);
    if (__builtin_popcountll(sticky_bits) != 1)
        return;
    const int bit = rounding.quantum - 64 + __builtin_ctzll(sticky_bits) -
                    (rounding.binade - in->fraction_bits);
    if (bit >= 0 && bit < MX_MIN(in->fraction_bits, (int)MX_STICKY_BIT_COUNT))
        mx_mark_point(points, MX_GROUP_LANE_STICKY, lane,
                      get_sticky_variant(rounding.code <= fraction_mask, rounding.code & 1,
                                         rounding.fraction >= HALF, (size_t)bit));
}

/* Within 1/16 of a quantum of a tie, but not on it. */
static void mark_scale_tie(const struct mx_coverage_points *points, uint64_t scale_code,
                           struct rounding rounding)
{
    const uint64_t distance =
        rounding.fraction > HALF ? rounding.fraction - HALF : HALF - rounding.fraction;
    if (rounding.code < points->section->ports[MX_RESULT].type->max_code && distance > 0 &&
        distance <= HALF / 8)
        mx_mark_point(points, MX_GROUP_SCALE_TIE, scale_code,
                      2 * rounding.code + (rounding.fraction > HALF));
}

static void mark_input(const struct mx_coverage_points *points, size_t lane, uint64_t magnitude,
                       int amax_binade)
{
    const struct mx_type *in = points->section->ports[MX_X].type;
    const uint64_t distance =
        (uint64_t)(amax_binade - mx_float_get_binade(mx_float_decode(in, magnitude)));
    mx_mark_point(points, MX_GROUP_DISTANCE, distance, MX_ONLY_VARIANT);
    if (distance >> MX_MIN_WRAP_BITS && distance < MX_MAX_POINT_NUMBERS)
        mx_mark_point(points, MX_GROUP_LANE_DISTANCE, lane,
                      (size_t)(mx_get_bit_length(distance >> MX_MIN_WRAP_BITS) - 1));
    /* Under a larger scale, a subnormal input would only underflow. */
    const size_t leading_bit = (size_t)mx_get_bit_length(magnitude) - 1;
    if (mx_is_subnormal(in, magnitude) && amax_binade <= mx_get_min_exponent(in) &&
        leading_bit < MX_STICKY_BIT_COUNT)
        mx_mark_point(points, MX_GROUP_SUBNORMAL_INPUT, lane, leading_bit);
}

/* The points of the tensor scale are numbered by the block's magnitude. */
enum scale_magnitude {
    LOW_SCALE,
    HIGH_SCALE,
    SCALE_MAGNITUDE_COUNT
};

void mx_mark_element_points(const struct mx_coverage_points *points, const struct mx_batch *row)
{
    const struct mx_port *ports = row->section->ports;
    const struct mx_float amax = mx_emu_decode_field(row, MX_X, mx_find_amax_lane(row)),
                          scale = mx_emu_decode_field(row, MX_RESULT_SCALE, 0);
    if (!mx_float_is_regular(amax) || !mx_float_is_regular(scale))
        return;
    mx_mark_tensor_point(points, row, MX_GROUP_TENSOR_SCALE,
                         mx_float_get_binade(scale) < 0 ? LOW_SCALE : HIGH_SCALE);
    for (size_t lane = 0; lane < ports[MX_X].lane_count; lane++) {
        const uint64_t magnitude =
            mx_get_magnitude(ports[MX_X].type, mx_get_field(row, MX_X, 0, lane));
        if (magnitude)
            mark_input(points, lane, magnitude, mx_float_get_binade(amax));
        const struct mx_float x = mx_compute_scaled_input(row, lane, scale);
        if (!mx_float_is_regular(x))
            continue;
        const struct rounding rounding = split_at_quantum(ports[MX_RESULT].type, x);
        mark_rounding(points, lane, rounding);
        if (!ports[MX_RESULT_SCALE].type->lacks_zero)
            mark_scale_tie(points, mx_get_field(row, MX_RESULT_SCALE, 0, 0), rounding);
    }
}

bool mx_is_scaled_input_reachable(const struct mx_section *section, struct mx_float x)
{
    if (section->operation != MX_QUANTIZE || !section->ports[MX_RESULT_SCALE].type->lacks_zero)
        return true;
    const int fraction_bits = mx_types[MX_F64].fraction_bits;
    const struct mx_scale_thresholds thresholds = mx_emu_get_scale_thresholds(section);
    /* A rule that can halve the scale reaches the binade above the elements. */
    return thresholds.lower > UINT64_C(1) << fraction_bits ||
           mx_float_to_double(x) <
               ldexp((double)thresholds.upper,
                     mx_get_max_exponent(section->ports[MX_RESULT].type) - fraction_bits);
}

/* The lanes' points need a power-of-two scale, and under most rules a binade below the top one. */
static bool has_top_binade(const struct mx_section *section)
{
    return section->ports[MX_RESULT_SCALE].type->lacks_zero && section->keys.scale == MX_FLOOR;
}

static void declare_sticky_bits(struct mx_coverage_points *points, size_t lane)
{
    const struct mx_type *in = points->section->ports[MX_X].type,
                         *type = points->section->ports[MX_RESULT].type;
    const int emin = mx_get_min_exponent(type), emax = mx_get_max_exponent(type);
    for (int depth = 0; depth < 2; depth++) {
        /* Under the largest scale, the input must be normal. */
        if (emax - emin + depth > mx_get_max_exponent(in) - mx_get_min_exponent(in) - 2 ||
            (emin - depth == emax && !has_top_binade(points->section)))
            continue;
        const size_t bit_count = MX_MIN(
            (size_t)(in->fraction_bits - type->fraction_bits - 1 + depth), MX_STICKY_BIT_COUNT);
        /* The only subnormal of E2M1 is odd. */
        for (int pattern = depth == type->fraction_bits ? 2 : 0; pattern < 4; pattern++) {
            const size_t first = get_sticky_variant(depth, pattern / 2, pattern % 2, 0);
            mx_declare_variants(points, MX_GROUP_LANE_STICKY, lane, first, first + bit_count);
        }
    }
}

static void declare_carries(struct mx_coverage_points *points, size_t lane)
{
    const struct mx_type *type = points->section->ports[MX_RESULT].type;
    const bool has_next_binade = mx_get_max_exponent(type) > mx_get_min_exponent(type);
    mx_declare_variants(points, MX_GROUP_LANE_CARRY, lane, MX_VARIANT_CARRY_TO_NORMAL,
                        MX_VARIANT_CARRY_TO_NEXT_BINADE + has_next_binade);
    if (has_top_binade(points->section) &&
        points->section->ports[MX_X].type->fraction_bits > type->fraction_bits + 1)
        mx_declare_variants(points, MX_GROUP_LANE_CARRY, lane, MX_VARIANT_CARRY_TO_SATURATION,
                            MX_VARIANT_CARRY_TO_SATURATION + 1);
}

/* The largest distance in binades from an amax whose scale does not saturate. */
static uint64_t get_max_distance(const struct mx_section *section)
{
    const struct mx_type *in = section->ports[MX_X].type;
    const int max_binade = MX_MIN(mx_get_max_exponent(in),
                                  mx_get_max_exponent(section->ports[MX_RESULT].type) +
                                      mx_get_max_exponent(section->ports[MX_RESULT_SCALE].type));
    return (uint64_t)MX_MIN(max_binade - mx_get_min_exponent(in) + in->fraction_bits,
                            MX_MAX_POINT_NUMBERS - 1);
}

/* A smaller block has too few lanes for a family to hold every distance, or every tie. */
constexpr size_t MIN_PACKED_LANES = 16;

void mx_declare_element_points(struct mx_coverage_points *points)
{
    const struct mx_section *section = points->section;
    const struct mx_type *in = section->ports[MX_X].type,
                         *scale = section->ports[MX_RESULT_SCALE].type;
    const size_t lane_count = section->ports[MX_X].lane_count;
    const uint64_t max_distance = get_max_distance(section);
    for (size_t lane = 0; lane < lane_count && lane_count > 1 && lane_count <= MX_MAX_POINT_NUMBERS;
         lane++) {
        /* The scale of `search` depends on every element. */
        if (section->keys.scale != MX_SEARCH) {
            declare_sticky_bits(points, lane);
            declare_carries(points, lane);
        }
        mx_declare_variants(points, MX_GROUP_LANE_DISTANCE, lane, 0,
                            (size_t)mx_get_bit_length(max_distance >> MX_MIN_WRAP_BITS));
        if (scale->lacks_zero)
            mx_declare_variants(points, MX_GROUP_SUBNORMAL_INPUT, lane, 0,
                                MX_MIN((size_t)in->fraction_bits, MX_STICKY_BIT_COUNT));
    }
    for (uint64_t magnitude = 0; magnitude < SCALE_MAGNITUDE_COUNT; magnitude++)
        mx_declare_tensor_points(points, MX_GROUP_TENSOR_SCALE, magnitude);
    if (lane_count < MIN_PACKED_LANES)
        return;
    for (uint64_t distance = 1; distance <= max_distance; distance++)
        mx_declare_variants(points, MX_GROUP_DISTANCE, distance, 0, 1);
    for (uint64_t code = 1; code <= scale->max_code && !scale->lacks_zero; code++)
        mx_declare_variants(points, MX_GROUP_SCALE_TIE, code, 0,
                            2 * section->ports[MX_RESULT].type->max_code);
}
