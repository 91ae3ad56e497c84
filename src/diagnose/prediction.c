/* Classifies each field of an observation against the answer of a simulated DUT. */
#include <math.h>

#include "checker/orders.h"
#include "diagnose/observation.h"
#include "fault/stages.h"

static bool has_scale_or_flag(const struct mx_section *section)
{
    return section->ports[mx_get_field_port(section, MX_SCALE_OR_FLAG_FIELD)].lane_count > 0;
}

/* Whether the rules permit the simulated DUT to return `a` in place of the simulated code `b`. */
static bool are_equivalent_codes(const struct mx_fault_injector *injector, size_t field, uint64_t a,
                                 uint64_t b)
{
    const struct mx_batch *row = &injector->row;
    const struct mx_section *section = row->section;
    const struct mx_keys *keys = &section->keys;
    const struct mx_type *type = section->ports[MX_RESULT].type, *in = section->ports[MX_X].type;
    if (a == b || field == MX_SCALE_OR_FLAG_FIELD)
        return a == b;
    if (!type)
        return keys->nan_flag && mx_get_field(row, MX_RESULT_FLAG, 0, 0);
    if (mx_are_equivalent_zeros(section, a, b) ||
        (keys->nan == MX_ANY && mx_is_nan(type, a) && mx_is_nan(type, b)))
        return true;
    if (section->operation == MX_DEQUANTIZE)
        return keys->beyond_f32 == MX_BEYOND_ANY &&
               mx_get_max_exponent(type) == mx_get_max_exponent(&mx_types[MX_F32]) &&
               mx_is_inf(type, b) && a == b - 1;
    if (section->operation == MX_DECODE || section->operation == MX_DOT)
        return false;
    if (section->operation == MX_QUANTIZE &&
        !mx_float_is_regular(mx_emu_decode_field(&injector->before_bit_faults, MX_RESULT_SCALE, 0)))
        return true;
    return (type->is_integer && keys->int8_min == MX_INT8_ANY && a == mx_get_sign_bit(type) &&
            b == a + 1) ||
           (type->specials == MX_NO_SPECIALS && keys->nan_to == MX_ANY &&
            mx_is_nan(in, mx_get_field(row, MX_X, 0, mx_get_field_lane(field))));
}

/* Whether the sum `code` differs from `simulated` only by the accumulator's rounding error. */
static bool is_within_accumulator_error(struct mx_fault_injector *injector,
                                        const struct mx_observation *observation, uint64_t code,
                                        uint64_t simulated)
{
    const struct mx_section *section = injector->row.section;
    const struct mx_type *type = section->ports[MX_RESULT].type;
    if (section->operation != MX_DOT || !type ||
        (mx_has_hardware_accumulator(&section->keys) && !injector->uses_exact_sum))
        return false;
    double sum = mx_float_to_double(mx_float_decode(type, code));
    double simulated_sum = mx_float_to_double(mx_float_decode(type, simulated));
    double prediction_error = fabs(sum - simulated_sum);
    double fault_error =
        fabs(mx_float_to_double(mx_emu_decode_field(&observation->actual, MX_RESULT, 0)) -
             mx_float_to_double(mx_emu_decode_field(&observation->expected, MX_RESULT, 0)));
    /* The prediction must account for over three quarters of the error. */
    if (observation->has_failed && isfinite(fault_error) && !(4 * prediction_error < fault_error))
        return false;
    return isinf(mx_injector_get_sum_error_bound(injector))
               ? !observation->has_failed || !isfinite(sum)
               : mx_injector_can_give_result(injector, sum, simulated_sum);
}

/* The relative error of a simulated value, from an unknown order of rounded operations. */
static double get_relative_tolerance(const struct mx_fault_injector *injector)
{
    const struct mx_section *section = injector->section;
    if (injector->active_flags & MX_PREDICTS_APPROXIMATE)
        return fmax(MX_MAX_ORDER_ERROR, ldexp(1, -section->ports[MX_RESULT].type->fraction_bits));
    return mx_permits_any_order(section) ? MX_MAX_ORDER_ERROR : 0;
}

/* Whether `code` is within that tolerance of `simulated`, and a quarter of the fault's error. */
static bool is_within_tolerance(const struct mx_fault_injector *injector,
                                const struct mx_observation *observation, size_t field,
                                uint64_t code, uint64_t simulated)
{
    const struct mx_type *type = injector->section->ports[MX_RESULT].type;
    if (!type || mx_operations[injector->section->operation].is_narrowing)
        return false;
    if (injector->active_flags & MX_PREDICTS_FINITE)
        return observation->mismatch_mask[field] && mx_is_finite(type, code) &&
               mx_is_finite(type, simulated);
    double tolerance = get_relative_tolerance(injector);
    if (tolerance == 0)
        return false;
    double value = mx_float_to_double(mx_float_decode(type, simulated));
    double prediction_error = fabs(value - mx_float_to_double(mx_float_decode(type, code)));
    double fault_error = fabs(value - mx_float_to_double(mx_float_decode(
                                          type, mx_get_field_code(&observation->expected, field))));
    return prediction_error <= tolerance * fabs(value) && 4 * prediction_error < fault_error;
}

/* Returns the bits that single-bit faults of the result can change, or 0 if there are over 4. */
static uint64_t get_faulty_result_bits(const struct mx_fault_injector *injector, size_t field)
{
    const struct mx_fault_set *fault_set = &injector->fault_set;
    uint64_t bits = 0;
    for (size_t i = 0; injector->stage_mask & MX_STAGE_BIT(RESULT) && i < fault_set->count; i++) {
        const struct mx_mutant *mutant = &fault_set->mutants[i];
        if (mutant->fault->stage == MX_STAGE_RESULT &&
            mutant->fault->parameter == MX_PARAMETER_BIT && field != MX_SCALE_OR_FLAG_FIELD &&
            mx_mutant_has_lane(mutant, mx_get_field_lane(field)))
            bits |= (uint64_t)MX_MAX(mutant->fault->fixed_parameter, 1) << mutant->parameter;
    }
    return __builtin_popcountll(bits) <= 4 ? bits : 0;
}

static uint64_t inject_result_faults(struct mx_fault_injector *injector, size_t field,
                                     uint64_t code)
{
    struct mx_fault_site site = mx_make_fault_site(injector, MX_RESULT, mx_get_field_lane(field));
    site.code = code;
    site.x.is_negative = mx_is_negative(site.type, code);
    mx_inject_faults(injector, MX_STAGE_RESULT, &site);
    return site.code;
}

/* Any NaN is permitted, but assuming one whose whole payload is the stuck bit would overfit. */
static bool is_stuck_payload_nan(const struct mx_type *type, uint64_t code, uint64_t actual)
{
    return mx_is_nan(type, code) && mx_is_inf(type, actual) &&
           mx_get_magnitude(type, code) != mx_get_quiet_nan(type);
}

/* Whether `code`, before any bit faults of the result, is one that the simulated DUT may give. */
static bool is_predicted_code(struct mx_predictor *predictor,
                              const struct mx_observation *observation, size_t field, uint64_t code,
                              uint64_t simulated)
{
    struct mx_fault_injector *injector = &predictor->injector;
    if (code == simulated)
        return mx_has_same_high_words(&injector->row, &observation->actual, field);
    return are_equivalent_codes(injector, field, code, simulated) ||
           is_within_accumulator_error(injector, observation, code, simulated) ||
           is_within_tolerance(injector, observation, field, code, simulated);
}

/*
 * Whether the faults give the actual code under some implementation-defined choice. Tries every
 * code that the result's bit faults map to it.
 */
static bool can_reproduce_code(struct mx_predictor *predictor,
                               const struct mx_observation *observation, size_t field,
                               bool has_effect)
{
    struct mx_fault_injector *injector = &predictor->injector;
    const struct mx_type *type = injector->section->ports[MX_RESULT].type;
    uint64_t actual = mx_get_field_code(&observation->actual, field),
             bits = type ? get_faulty_result_bits(injector, field) : 0;
    uint64_t simulated =
        mx_get_field_code(bits ? &injector->before_bit_faults : &injector->row, field);
    struct mx_check_result check_result;
    for (uint64_t flipped_bits = bits;; flipped_bits = (flipped_bits - 1) & bits) {
        uint64_t code = actual ^ flipped_bits;
        bool gives_actual = !bits || (code <= mx_make_low_mask(type->bit_width) &&
                                      !is_stuck_payload_nan(type, code, actual) &&
                                      inject_result_faults(injector, field, code) == actual);
        if (gives_actual &&
            (has_effect ? is_predicted_code(predictor, observation, field, code, simulated)
                        : flipped_bits && !mx_fails_with_code(predictor, observation, field, code,
                                                              nullptr, &check_result)))
            return true;
        if (flipped_bits == 0)
            return false;
    }
}

/* Whether the simulated field fails. A gross error needs no search through the orders. */
static bool is_prediction_rejected(struct mx_predictor *predictor,
                                   const struct mx_observation *observation, size_t field)
{
    const struct mx_batch *row = &predictor->injector.row;
    uint64_t code = mx_get_field_code(row, field);
    if (mx_permits_any_order(observation->actual.section)) {
        const struct mx_type *type = row->section->ports[MX_RESULT].type;
        double expected = mx_get_result_value(&observation->expected, mx_get_field_lane(field)),
               value = mx_get_result_value(row, mx_get_field_lane(field));
        double tolerance = fmax(MX_MAX_ORDER_ERROR, ldexp(2, -type->fraction_bits));
        if (isnormal((float)expected) && ilogb(expected) >= mx_get_min_exponent(type) &&
            isfinite(value) && fabs(value - expected) > tolerance * fabs(expected))
            return true;
    }
    struct mx_check_result check_result;
    return mx_fails_with_code(predictor, observation, field, code, row, &check_result);
}

static enum mx_field_state classify_field(struct mx_predictor *predictor,
                                          const struct mx_observation *observation, size_t field)
{
    const struct mx_batch *row = &predictor->injector.row;
    const struct mx_batch *expected =
        field == MX_SCALE_OR_FLAG_FIELD ? &observation->context.model : &observation->expected;
    bool is_mismatch = observation->mismatch_mask[field];
    if (predictor->injector.needs_unknown_previous)
        return is_mismatch ? MX_FIELD_UNEXPLAINED : MX_FIELD_AGREED;
    if (mx_has_same_field(row, &observation->actual, field))
        return is_mismatch ? MX_FIELD_EXPLAINED : MX_FIELD_AGREED;
    bool has_effect = !mx_has_same_field(row, expected, field);
    if (is_mismatch && can_reproduce_code(predictor, observation, field, has_effect))
        return MX_FIELD_EXPLAINED;
    if (is_mismatch)
        return has_effect ? MX_FIELD_MISPREDICTED : MX_FIELD_UNEXPLAINED;
    return has_effect && !can_reproduce_code(predictor, observation, field, true) &&
                   is_prediction_rejected(predictor, observation, field)
               ? MX_FIELD_CONTRADICTED
               : MX_FIELD_AGREED;
}

unsigned mx_classify_fields(struct mx_predictor *predictor,
                            const struct mx_observation *observation)
{
    const struct mx_section *section = observation->actual.section;
    const struct mx_batch *row = &predictor->injector.row;
    size_t field_count = mx_count_answer_fields(section);
    unsigned state_mask = MX_STATE_BIT(AGREED);
    memset(predictor->states, MX_FIELD_AGREED, field_count);
    if (observation->is_unconstrained)
        return state_mask;
    mx_injector_simulate(&predictor->injector, &observation->context, &observation->actual);
    if (has_scale_or_flag(section))
        state_mask |= 1U << (predictor->states[MX_SCALE_OR_FLAG_FIELD] =
                                 classify_field(predictor, observation, MX_SCALE_OR_FLAG_FIELD));
    if (!observation->has_checked_lanes ||
        mx_is_prediction_error(predictor->states[MX_SCALE_OR_FLAG_FIELD]))
        return state_mask;
    const struct mx_port *port = &section->ports[MX_RESULT];
    const void *simulated = row->ports[MX_RESULT],
               *expected = observation->expected.ports[MX_RESULT];
    if (!observation->has_failed && memcmp(simulated, expected, mx_get_row_size(port)) == 0)
        return state_mask;
    for (size_t lane = 0; lane < port->lane_count; lane++) {
        size_t field = MX_FIRST_LANE_FIELD + lane;
        if (observation->mismatch_mask[field] || port->field_size > 8 ||
            mx_load_field(simulated, port->field_size, lane) !=
                mx_load_field(expected, port->field_size, lane))
            state_mask |=
                1U << (predictor->states[field] = classify_field(predictor, observation, field));
    }
    if (!observation->has_model_codes || !(state_mask & MX_PREDICTION_ERROR_STATES))
        return state_mask;
    /* A wrong scale with the right codes is one error, which a fault of the lanes cannot explain.
     */
    memset(predictor->states, MX_FIELD_AGREED, field_count);
    predictor->states[MX_SCALE_OR_FLAG_FIELD] = MX_FIELD_MISPREDICTED;
    return MX_STATE_BIT(AGREED) | MX_STATE_BIT(MISPREDICTED);
}
