/* The fault catalogue, and the mutants of it that apply to a section. */
#include "fault/mutant.h"

#include <stdlib.h>

static const struct mx_fault *const fault_lists[] = {
    mx_scale_faults,  mx_rounding_faults,  mx_range_faults,        mx_decoding_faults,
    mx_dot_faults,    mx_alignment_faults, mx_special_term_faults, mx_factor_faults,
    mx_wiring_faults, mx_pipeline_faults};

const struct mx_fault *mx_get_fault(size_t index)
{
    for (size_t list = 0; list < MX_ARRAY_SIZE(fault_lists); list++)
        for (const struct mx_fault *fault = fault_lists[list]; fault->name; fault++)
            if (index-- == 0)
                return fault;
    return nullptr;
}

static bool is_reduction(const struct mx_section *section)
{
    return mx_operations[section->operation].is_reduction;
}

static bool affects_operand(const struct mx_fault *fault)
{
    return fault->stage == MX_STAGE_INPUT || fault->stage == MX_STAGE_INPUT_SCALE ||
           fault->stage == MX_STAGE_ELEMENT || fault->stage == MX_STAGE_FACTOR ||
           fault->stage == MX_STAGE_ROUTING || fault->stage == MX_STAGE_TENSOR;
}

/* A placeholder type for a fixed-point result, of which faults affect only the low word. */
static const struct mx_type fixed_point = {.name = "fixed", .bit_width = 64, .is_integer = true};

/* The type that a fault's stage handles, or NULL if the section has no such stage. */
static const struct mx_type *get_stage_type(const struct mx_fault *fault,
                                            const struct mx_section *section,
                                            enum mx_mutant_filter filter)
{
    const struct mx_port *ports = section->ports;
    const struct mx_type *element = ports[filter == MX_FILTER_OPERAND_B ? MX_Y : MX_X].type;
    const struct mx_type *scale =
        ports[filter == MX_FILTER_OPERAND_B ? MX_Y_SCALE : MX_X_SCALE].type;
    if (section->operation == MX_DECODE && element->is_unsigned)
        scale = element;
    const struct mx_type *result = ports[MX_RESULT].type ? ports[MX_RESULT].type : &fixed_point;
    switch (fault->stage) {
    case MX_STAGE_ANSWER:
    case MX_STAGE_KEYS:
    case MX_STAGE_STALE_KEYS:
    case MX_STAGE_INPUT:
    case MX_STAGE_MAXIMUM:
    case MX_STAGE_ROUTING:
        return element;
    case MX_STAGE_ELEMENT:
        return element == scale ? nullptr : element;
    case MX_STAGE_INPUT_SCALE:
    case MX_STAGE_FACTOR:
        return scale;
    case MX_STAGE_ADDEND:
        return ports[MX_ADDEND].lane_count ? result : nullptr;
    case MX_STAGE_TENSOR:
        return section->keys.tensor_scale ? &mx_types[MX_F32] : nullptr;
    case MX_STAGE_VALUE:
        return ports[MX_RESULT].type;
    case MX_STAGE_SCALE:
    case MX_STAGE_SCALE_OUT:
        return ports[MX_RESULT_SCALE].type;
    case MX_STAGE_QUOTIENT:
    case MX_STAGE_CODE:
    case MX_STAGE_PRODUCT:
    case MX_STAGE_TERMS:
    case MX_STAGE_BLOCK_SUM:
    case MX_STAGE_RESULT:
        break;
    }
    return result;
}

static bool is_fault_applicable(const struct mx_fault *fault, const struct mx_section *section,
                                enum mx_mutant_filter filter)
{
    if (!(fault->flags & MX_IN(section->operation)) ||
        (mx_is_operand_filter(filter) && !is_reduction(section)))
        return false;
    const struct mx_type *type = get_stage_type(fault, section, filter);
    if (!type)
        return false;
    bool is_nvfp4 = mx_has_float_scale(&mx_formats[section->keys.format]);
    unsigned satisfied = MX_NEEDS_PREVIOUS | (is_nvfp4 ? MX_NEEDS_NVFP4 : MX_NEEDS_MX);
    satisfied |= type->specials != MX_NO_SPECIALS ? MX_NEEDS_NAN : 0;
    satisfied |= type->specials == MX_IEEE_SPECIALS ? MX_NEEDS_INF : 0;
    satisfied |= type->is_integer   ? MX_NEEDS_INTEGER
                 : type->lacks_zero ? MX_NEEDS_POWER_OF_TWO
                                    : MX_NEEDS_FLOAT;
    satisfied |= mx_count_operand_blocks(section) > 1 ? MX_NEEDS_BLOCKS : 0;
    satisfied |= section->keys.addend && section->ports[MX_RESULT].type ? MX_NEEDS_ADDEND : 0;
    satisfied |=
        mx_has_hardware_accumulator(&section->keys) ? MX_NEEDS_NAMED_ACC : MX_NEEDS_ACC_ANY;
    return (fault->flags & ~satisfied & MX_REQUIREMENT_MASK) == 0;
}

static bool has_valid_parameter(const struct mx_mutant *mutant, const struct mx_section *section)
{
    const struct mx_fault *fault = mutant->fault;
    const struct mx_type *type = get_stage_type(fault, section, mutant->filter);
    int value = mutant->parameter;
    switch (fault->parameter) {
    case MX_PARAMETER_BIT:
        return value >= 0 && value < type->bit_width &&
               (type != &fixed_point || value < section->ports[MX_RESULT].bit_width);
    case MX_PARAMETER_CODE:
        return value >= 0 && type->bit_width <= 8 && (uint64_t)value <= type->max_code;
    case MX_PARAMETER_BLOCK:
        return value >= 0 && (size_t)value < mx_count_operand_blocks(section);
    case MX_PARAMETER_LANE_XOR:
        return value > 0 && value < section->keys.block &&
               (value < 32 || (value & (value - 1)) == 0);
    case MX_PARAMETER_WIDTH:
    case MX_PARAMETER_OFFSET:
        return value >= fault->min_parameter && value <= fault->max_parameter &&
               (value != 0 || fault->parameter == MX_PARAMETER_WIDTH);
    case MX_PARAMETER_SCALE_OFFSET:
        return value != 0 && value >= -UINT8_MAX && value <= UINT8_MAX;
    case MX_PARAMETER_FACTOR:
        return mx_float_is_regular(mx_decode_factor(value));
    case MX_PARAMETER_EXPONENT_RANGE:
        return mx_get_range_bit_count(value) > 0;
    case MX_PARAMETER_NONE:
        break;
    }
    return value == 0;
}

static bool has_valid_filter(const struct mx_mutant *mutant, const struct mx_section *section)
{
    const struct mx_fault *fault = mutant->fault;
    bool has_operands = is_reduction(section) && affects_operand(fault);
    /* The same permutation of both operands does not change the sum. */
    bool can_affect_both = !(has_operands && fault->stage == MX_STAGE_ROUTING);
    return is_fault_applicable(fault, section, mutant->filter) &&
           (mutant->filter == MX_FILTER_NONE       ? can_affect_both
            : mx_is_operand_filter(mutant->filter) ? has_operands
                                                   : (fault->flags & MX_PER_SIGN) != 0);
}

bool mx_mutant_is_applicable(const struct mx_mutant *mutant, const struct mx_section *section)
{
    return has_valid_filter(mutant, section) && has_valid_parameter(mutant, section) &&
           (!mutant->has_lanes || mx_fault_count_lanes(mutant->fault, section) > 1);
}

size_t mx_fault_count_lanes(const struct mx_fault *fault, const struct mx_section *section)
{
    bool is_after_sum = is_reduction(section) &&
                        (fault->stage == MX_STAGE_RESULT || fault->stage == MX_STAGE_VALUE);
    return fault->flags & MX_PER_LANE && !is_after_sum
               ? MX_MIN(section->ports[MX_X].lane_count, MX_LANE_SET_SIZE)
               : 1;
}

bool mx_append_mutant(struct mx_mutant **mutants, size_t *count, const struct mx_mutant *mutant,
                      struct mxref_error *error)
{
    struct mx_mutant *grown = mx_grow_array(*mutants, *count, sizeof *mutant, error);
    if (!grown)
        return false;
    *mutants = grown;
    grown[(*count)++] = *mutant;
    return true;
}

static bool add_variants(struct mx_mutant **mutants, size_t *count, struct mx_mutant mutant,
                         const struct mx_section *section, struct mxref_error *error)
{
    const struct mx_fault *fault = mutant.fault;
    int max_parameter = fault->parameter >= MX_PARAMETER_WIDTH ? fault->max_parameter
                        : fault->parameter                     ? UINT8_MAX
                                                               : 0;
    for (mutant.parameter = fault->min_parameter; mutant.parameter <= max_parameter;
         mutant.parameter++) {
        if (has_valid_parameter(&mutant, section) &&
            !mx_append_mutant(mutants, count, &mutant, error))
            return false;
    }
    return true;
}

struct mx_mutant *mx_list_all_lane_mutants(const struct mx_section *section, size_t *count,
                                           struct mxref_error *error)
{
    struct mx_mutant *mutants = nullptr, mutant = {0};
    *count = 0;
    for (size_t list = 0; list < MX_ARRAY_SIZE(fault_lists); list++) {
        for (mutant.fault = fault_lists[list]; mutant.fault->name; mutant.fault++) {
            for (int filter = 0; filter < MX_FILTER_COUNT; filter++) {
                mutant.filter = (enum mx_mutant_filter)filter;
                if (has_valid_filter(&mutant, section) &&
                    !add_variants(&mutants, count, mutant, section, error)) {
                    free(mutants);
                    return nullptr;
                }
            }
        }
    }
    return mutants;
}

bool mx_mutant_restrict_to_lane(struct mx_mutant *restricted,
                                const struct mx_mutant *all_lane_mutant, size_t lane,
                                const struct mx_section *section)
{
    size_t lane_count = mx_fault_count_lanes(all_lane_mutant->fault, section),
           block_size = (size_t)section->keys.block;
    /* A single-lane fault in a dot's operands is in either a or b. */
    bool has_operands = is_reduction(section) && affects_operand(all_lane_mutant->fault);
    if (lane_count < 2 || lane >= lane_count ||
        (has_operands ? !mx_is_operand_filter(all_lane_mutant->filter)
                      : all_lane_mutant->filter != MX_FILTER_NONE))
        return false;
    *restricted = *all_lane_mutant;
    mx_mutant_add_lane(restricted, lane);
    if (all_lane_mutant->fault->parameter != MX_PARAMETER_LANE_XOR)
        return true;
    size_t partner_offset = (lane % block_size) ^ (size_t)all_lane_mutant->parameter,
           partner_lane = lane - lane % block_size + partner_offset;
    mx_mutant_add_lane(restricted, partner_lane);
    return partner_offset < block_size && partner_lane < lane_count;
}
