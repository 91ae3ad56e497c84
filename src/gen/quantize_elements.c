/* Quantize families for the rounding of elements under a known scale. */
#include "gen/blocks.h"

/* The scalar probes, packed into all lanes but one, which holds an amax that fixes the scale. */

static uint64_t count_packed_cases(const struct mx_section *section, uint64_t probe_count)
{
    return mx_ceil_divide((size_t)probe_count, MX_MAX(mx_get_lane_count(section) - 1, 1));
}

static void build_packed_case(struct mx_case_builder *builder, uint64_t index,
                              enum mx_probe_kind kind)
{
    const struct mx_section *section = builder->section;
    size_t lane_count = mx_get_lane_count(section), probes_per_case = MX_MAX(lane_count - 1, 1),
           amax_lane = mx_draw_lane(builder);
    const struct mx_exact_scale scale = mx_choose_exact_scale(builder, false);
    mx_set_scaled_amax(builder, amax_lane, scale);
    for (size_t i = 0; i < probes_per_case; i++) {
        struct mx_probe probe = mx_build_probe(
            builder, kind, (index * probes_per_case + i) % mx_get_probe_count(section, kind));
        mx_set_scaled_probe(builder, (amax_lane + 1 + i) % lane_count, probe, scale);
    }
}

static uint64_t count_codes(const struct mx_section *section)
{
    return count_packed_cases(section, mx_get_probe_count(section, MX_PROBE_CODE));
}

static void build_codes(struct mx_case_builder *builder, uint64_t index)
{
    build_packed_case(builder, index, MX_PROBE_CODE);
}

static uint64_t count_ties(const struct mx_section *section)
{
    return count_packed_cases(section, mx_get_probe_count(section, MX_PROBE_TIE));
}

static void build_ties(struct mx_case_builder *builder, uint64_t index)
{
    build_packed_case(builder, index, MX_PROBE_TIE);
}

static uint64_t count_sticky_probes(const struct mx_section *section)
{
    return count_packed_cases(section, mx_get_probe_count(section, MX_PROBE_STICKY));
}

static void build_sticky_probes(struct mx_case_builder *builder, uint64_t index)
{
    build_packed_case(builder, index, MX_PROBE_STICKY);
}

/* Values around the midpoint between zero and the first code, in every lane. */

constexpr int NEAR_ZERO_COUNT = 12;

static uint64_t count_near_zero(const struct mx_section *)
{
    return NEAR_ZERO_COUNT;
}

static void build_near_zero(struct mx_case_builder *builder, uint64_t index)
{
    const struct mx_section *section = builder->section;
    const struct mx_type *in = mx_get_input_type(section);
    struct mx_float tensor_factor = mx_set_input_tensor_scale(builder),
                    first_midpoint = mx_get_midpoint(mx_get_result_type(section), 0);
    uint64_t amax = mx_draw_typical_amax(builder, tensor_factor);
    struct mx_float factor = mx_estimate_scale_factor(section, amax, tensor_factor);
    const struct mx_probe probes[NEAR_ZERO_COUNT / 2] = {
        {first_midpoint, 0, false},      {first_midpoint, 1, false},
        {first_midpoint, -1, false},     {mx_float_make(0, 0), 0, false},
        {mx_float_make(0, 0), 1, false}, {mx_float_make(3, first_midpoint.exponent - 1), 0, false}};
    for (size_t lane = 0; lane < mx_get_lane_count(section); lane++) {
        size_t probe_index = (size_t)(index + lane) % NEAR_ZERO_COUNT;
        mx_set_input(builder, lane, mx_get_probe_magnitude(in, probes[probe_index / 2], factor),
                     probe_index % 2, factor);
    }
    mx_set_input(builder, mx_draw_lane(builder), amax, false, factor);
}

const struct mx_family mx_quantize_packed_families[] = {
    {"tie", MX_DIRECTED, count_ties, build_ties},
    {"code", MX_DIRECTED, count_codes, build_codes},
    {"sticky", MX_DIRECTED, count_sticky_probes, build_sticky_probes},
    {"near-zero", MX_DIRECTED, count_near_zero, build_near_zero},
    {.name = nullptr},
};
