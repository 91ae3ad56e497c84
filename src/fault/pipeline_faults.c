/* Pipeline faults, whose answer depends on the previous case. */
#include "fault/fault.h"

static void keep_previous_code(struct mx_fault_site *site)
{
    if (site->previous)
        site->code = mx_get_field(site->previous, site->port, 0, site->lane);
}

/* An operand is reloaded only when its other port, the codes or the scales, changes. */
static void skip_reload(struct mx_fault_site *site)
{
    static const enum mx_port_id other_ports[] = {
        [MX_X] = MX_X_SCALE, [MX_X_SCALE] = MX_X, [MX_Y] = MX_Y_SCALE, [MX_Y_SCALE] = MX_Y};
    enum mx_port_id other_port = other_ports[site->port];
    size_t size = mx_get_row_size(&site->section->ports[other_port]);
    if (site->previous && size &&
        memcmp(site->previous->ports[other_port], site->stage_input->ports[other_port], size) == 0)
        keep_previous_code(site);
}

static const struct mx_type *get_element_type(const struct mx_section *section,
                                              enum mx_port_id operand)
{
    if (mx_operations[section->operation].is_narrowing)
        return section->ports[MX_RESULT].type;
    return section->ports[section->operation == MX_DOT ? operand : MX_X].type;
}

/* The operand with the same scale type as `operand`, and elements of type `element`. */
static int replace_element_type(int operand, const struct mx_type *element)
{
    if (!mx_is_scaled_operand(operand))
        return MX_UNSCALED_OPERAND((int)(element - mx_types));
    for (int format = 0; format < MX_FORMAT_COUNT; format++)
        if (mx_formats[format].element == element &&
            mx_formats[format].scale == mx_formats[operand].scale)
            return format;
    return operand;
}

void mx_copy_stale_keys(struct mx_section *section, const struct mx_section *previous, int key_mask)
{
    struct mx_keys *keys = &section->keys;
    if (key_mask & MX_STALE_ROUND &&
        mx_is_stochastic(keys->round) == mx_is_stochastic(previous->keys.round))
        keys->round = previous->keys.round;
    if (key_mask & MX_STALE_OVERFLOW)
        keys->overflow = previous->keys.overflow;
    if (key_mask & MX_STALE_SCALE_RULE)
        keys->scale = previous->keys.scale;
    if (key_mask & MX_STALE_FORMAT) {
        const struct mx_type *element = get_element_type(previous, MX_X);
        keys->type = (int)(element - mx_types);
        keys->format = replace_element_type(keys->format, element);
        keys->a = replace_element_type(keys->a, element);
        keys->b = replace_element_type(keys->b, get_element_type(previous, MX_Y));
    }
}

#define STALE MX_STAGE_STALE_KEYS
#define PREVIOUS MX_NEEDS_PREVIOUS

/* clang-format off */
const struct mx_fault mx_pipeline_faults[] = {
    {"answer-one-case-late", "each answer is that of the case before", MX_STAGE_ANSWER, .flags = MX_IN_ALL_OPS | PREVIOUS},
    {"stale-rounding-mode", "the rounding mode is that of the case before", STALE, MX_IN_NARROWING_OPS, .fixed_parameter = MX_STALE_ROUND},
    {"stale-overflow-mode", "the overflow mode is that of the case before", STALE, MX_IN_NARROWING_OPS, .fixed_parameter = MX_STALE_OVERFLOW},
    {"stale-format", "the element type is that of the case before", STALE, MX_IN_ALL_OPS, .fixed_parameter = MX_STALE_FORMAT},
    {"stale-scale-rule", "the scale rule is that of the case before", STALE, MX_IN(MX_QUANTIZE) | MX_NEEDS_MX,
     .fixed_parameter = MX_STALE_SCALE_RULE},
    {"stale-modes", "all modes and the element type are those of the case before", STALE, MX_IN_NARROWING_OPS,
     .fixed_parameter = MX_STALE_ROUND | MX_STALE_OVERFLOW | MX_STALE_FORMAT | MX_STALE_SCALE_RULE},
    {"stale-lane", "a lane has its value from the case before", MX_STAGE_ROUTING, MX_IN_BLOCK_OPS | MX_PER_LANE | PREVIOUS,
     .inject = keep_previous_code},
    {"stale-input", "an input is that of the case before", MX_STAGE_INPUT,
     MX_IN(MX_QUANTIZE) | MX_IN(MX_DEQUANTIZE) | MX_PER_LANE | PREVIOUS, .inject = keep_previous_code},
    {"stale-scale", "a block is quantized with the scale of the case before", MX_STAGE_SCALE, MX_IN(MX_QUANTIZE) | PREVIOUS,
     .inject = keep_previous_code},
    {"scale-one-case-late", "the scale given is that of the case before", MX_STAGE_SCALE_OUT, MX_IN(MX_QUANTIZE) | PREVIOUS,
     .inject = keep_previous_code},
    {"stale-input-scale", "a scale is that of the case before", MX_STAGE_INPUT_SCALE,
     MX_IN(MX_DEQUANTIZE) | MX_IN(MX_DOT) | PREVIOUS, .inject = keep_previous_code},
    {"scale-not-reloaded", "an operand's scales are not reloaded when its codes equal those of the case before",
     MX_STAGE_INPUT_SCALE, MX_IN(MX_DEQUANTIZE) | MX_IN(MX_DOT) | PREVIOUS, .inject = skip_reload},
    {"codes-not-reloaded", "an operand's codes are not reloaded when its scales equal those of the case before",
     MX_STAGE_INPUT, MX_IN(MX_DEQUANTIZE) | MX_IN(MX_DOT) | PREVIOUS, .inject = skip_reload},
    {"stale-tensor-scale", "the tensor scale is that of the case before", MX_STAGE_TENSOR, MX_IN_BLOCK_OPS | PREVIOUS,
     .inject = keep_previous_code},
    {"stale-addend", "c is that of the case before", MX_STAGE_ADDEND, MX_IN(MX_DOT) | PREVIOUS, .inject = keep_previous_code},
    {.name = nullptr},
};
/* clang-format on */
