/* Collects the unrounded NVFP4 block scales, and reports clipped and flushed blocks. */
#include "tensor/check/quantize_scale_range.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "tensor/compute/values.h"

/* Of UE4M3. Above 464, the midpoint between 448 and the NaN code, a scale saturates. */
constexpr double MAX_SCALE = 448;
constexpr double CLIPPING_THRESHOLD = 464;
constexpr double MIN_NORMAL_SCALE = 0x1p-6;
constexpr double FLUSHING_THRESHOLD = 0x1p-10;
constexpr double MAX_TENSOR_SCALE_ERROR = 0x1p-20; /* of amax / 2688, computed in f32 */

/* Trained weights have some blocks near zero, which a shared or absent tensor scale flushes. */
constexpr int MAX_FLUSHED_PERCENT = 1;

static void add_scale(struct mx_scale_range *range, size_t row, size_t column, double scale)
{
    range->nonzero_count++;
    range->max_scale = MX_MAX(range->max_scale, scale);
    range->normal_count += scale >= MIN_NORMAL_SCALE && scale < 2 * MAX_SCALE;
    if (fabs(scale / MAX_SCALE - 1) <= MAX_TENSOR_SCALE_ERROR)
        mx_positions_add(&range->maximal, row, column, scale);
    if (scale > CLIPPING_THRESHOLD)
        mx_positions_add(&range->clipped, row, column, scale);
    if (scale > FLUSHING_THRESHOLD)
        return;
    mx_positions_add(&range->flushed, row, column, scale);
    const int binade = scale > 0 ? ilogb(FLUSHING_THRESHOLD / scale) : INT_MAX;
    if (binade < MX_FLUSHED_BINADE_COUNT)
        range->flushed_by_binade[binade]++;
}

void mx_scale_range_add_row(struct mx_scale_range *range, const struct mx_section *section,
                            struct mx_region region, size_t index, const void *values,
                            const struct mx_tile_buffer *expected)
{
    const struct mx_port *input = &section->ports[MX_X];
    const struct mx_type *type = section->ports[MX_RESULT_SCALE].type,
                         *element = section->ports[MX_RESULT].type;
    const size_t block_count = mx_ceil_divide(region.column_count, input->lane_count);
    const double max_element = mx_decode_to_double(element, element->max_code);
    const int min_code = MX_MAX(1 << type->fraction_bits, section->keys.least_scale);
    int max_code = 0;
    for (size_t block = 0; block < block_count; block++) {
        const int code = expected->scales[index * block_count + block];
        /* Fast path: a code that no clamp and no key can have replaced approximates amax / 6t. */
        if (code > min_code && code < (int)type->max_code && code != section->keys.zero_scale &&
            code != section->keys.nonfinite_scale) {
            range->nonzero_count++;
            range->normal_count++;
            max_code = MX_MAX(max_code, code);
            continue;
        }
        const size_t column = block * input->lane_count;
        const double amax = mx_decode_to_double(
            input->type,
            mx_find_max_finite_code(input->type,
                                    (const char *)values +
                                        (index * region.column_count + column) * input->field_size,
                                    MX_MIN(input->lane_count, region.column_count - column)));
        if (amax > 0 && code <= (int)type->max_code)
            add_scale(range, region.row + index, region.column + column,
                      section->keys.tensor_scale == MX_TENSOR_DIVIDES
                          ? amax * expected->tensor_scale / max_element
                          : amax / (max_element * expected->tensor_scale));
    }
    range->max_scale = fmax(range->max_scale, mx_decode_to_double(type, (uint64_t)max_code));
}

void mx_scale_range_merge(struct mx_scale_range *range, const struct mx_scale_range *part)
{
    range->max_scale = MX_MAX(range->max_scale, part->max_scale);
    range->has_invalid_tensor_scale |= part->has_invalid_tensor_scale;
    range->nonzero_count += part->nonzero_count;
    range->normal_count += part->normal_count;
    for (int binade = 0; binade < MX_FLUSHED_BINADE_COUNT; binade++)
        range->flushed_by_binade[binade] += part->flushed_by_binade[binade];
    mx_positions_merge(&range->clipped, part->clipped);
    mx_positions_merge(&range->flushed, part->flushed);
    mx_positions_merge(&range->maximal, part->maximal);
}

/* Counts the flushed blocks that would have a normal scale under the standard tensor scale. */
static uint64_t count_avoidable_flushes(const struct mx_scale_range *range)
{
    if (range->max_scale <= FLUSHING_THRESHOLD)
        return range->flushed.count;
    uint64_t count = 0;
    for (int binade = 0; binade < MX_FLUSHED_BINADE_COUNT; binade++)
        if (ldexp(FLUSHING_THRESHOLD, -binade - 1) * MAX_SCALE >=
            MIN_NORMAL_SCALE * range->max_scale)
            count += range->flushed_by_binade[binade];
    return count;
}

static struct mx_label explain_clipping(const struct mx_scale_range *range,
                                        const struct mx_tensor *tensor)
{
    struct mx_label text = {};
    if (!tensor->tensor_scale)
        MX_APPEND_TEXT(text.text, "there is no tensor scale");
    else if (range->maximal.count)
        MX_APPEND_TEXT(text.text,
                       "t is that of the smaller amax in the block at [%.60s], as if the amax was "
                       "taken over a part of the tensor that omits the clipped blocks",
                       mx_format_position(tensor, &range->maximal).text);
    else
        MX_APPEND_TEXT(text.text, "t is too small by a factor of %.4g; is it inverted, or stale?",
                       range->max_scale / MAX_SCALE);
    return text;
}

void mx_check_scale_range(const struct mx_scale_range *range, const struct mx_block_check *check,
                          size_t first_row, float tensor_scale,
                          struct mx_tensor_statistics *statistics)
{
    const struct mx_tensor *tensor = &check->result;
    const struct mx_label name = mx_sanitize_name(tensor->name);
    const struct mx_positions *clipped = &range->clipped, *flushed = &range->flushed;
    struct mx_tensor_diagnostic *diagnostic = &statistics->diagnostic;
    char matrix[48] = "";
    if (tensor->tensor_scales && tensor->tensor_scales->size > sizeof tensor_scale)
        snprintf(matrix, sizeof matrix, " in matrix %zu", first_row / tensor->row_count);
    statistics->counts.clipped += clipped->count;
    statistics->counts.flushed += flushed->count;
    if (range->has_invalid_tensor_scale)
        mx_set_diagnostic(diagnostic, MX_STATUS_BAD_TENSOR_SCALE,
                          "the tensor scale of '%s'%s is %g, not a positive finite number",
                          name.text, matrix, tensor_scale);
    if (clipped->count && !check->allows_clipping)
        mx_set_diagnostic(diagnostic, MX_STATUS_CLIPPED,
                          "'%s' has %" PRIu64 " clipped block%s, the first at [%s]: amax / 6t is "
                          "%.9g, above 464 (%s); --allow-clipping accepts clipped blocks",
                          name.text, clipped->count, clipped->count == 1 ? "" : "s",
                          mx_format_position(tensor, clipped).text, clipped->value,
                          explain_clipping(range, tensor).text);
    if (tensor->tensor_scale && range->nonzero_count && !range->normal_count)
        mx_set_diagnostic(diagnostic, MX_STATUS_BAD_TENSOR_SCALE,
                          "the tensor scale of '%s'%s leaves no block scale in its normal range; "
                          "is it inverted?",
                          name.text, matrix);
    if (100 * count_avoidable_flushes(range) > MAX_FLUSHED_PERCENT * range->nonzero_count)
        mx_set_diagnostic(diagnostic, MX_STATUS_BAD_TENSOR_SCALE,
                          "%" PRIu64 " of %" PRIu64 " non-zero blocks of '%s'%s flush to zero, the "
                          "first at [%s]: %s",
                          flushed->count, range->nonzero_count, name.text, matrix,
                          mx_format_position(tensor, flushed).text,
                          tensor->tensor_scale ? "its tensor scale does not suit its values"
                                               : "its values need a tensor scale");
}
