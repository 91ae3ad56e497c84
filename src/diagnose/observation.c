/* Finds the mismatched fields of an answer, and the size of their errors. */
#include "diagnose/observation.h"

#include <math.h>
#include <stdlib.h>

bool mx_predictor_init(struct mx_predictor *predictor, const struct mx_section *section,
                       struct mxref_error *error)
{
    *predictor = (struct mx_predictor){.scratch = {.section = section, .row_count = 1}};
    predictor->states = mx_allocate(mx_count_answer_fields(section), 1, error);
    predictor->memory = mx_batch_allocate(&predictor->scratch, MX_OUTPUTS, 1, error);
    return predictor->states && predictor->memory &&
           mx_injector_init(&predictor->injector, section, error) &&
           mx_injector_init(&predictor->fault_free_injector, section, error) &&
           mx_checker_reset(&predictor->checker,
                            (struct mx_engine){.kind = MX_ENGINE_EMU, .thread_count = 1}, section,
                            1, error);
}

void mx_predictor_free(struct mx_predictor *predictor)
{
    mx_injector_free(&predictor->injector);
    mx_injector_free(&predictor->fault_free_injector);
    mx_checker_free(&predictor->checker);
    free(predictor->states);
    free(predictor->memory);
    *predictor = (struct mx_predictor){0};
}

size_t mx_get_observation_size(const struct mx_section *section)
{
    return mx_batch_get_size(section, MX_OUTPUTS, 1) +
           mx_ceil_divide(mx_count_answer_fields(section), 8) * 8;
}

static struct mx_checker make_row_checker(const struct mx_predictor *predictor,
                                          const struct mx_batch *expected,
                                          const struct mx_batch *actual)
{
    struct mx_checker checker = predictor->checker;
    checker.expected = *expected;
    checker.actual = *actual;
    return checker;
}

static void check_row(const struct mx_predictor *predictor, const struct mx_batch *expected,
                      const struct mx_batch *actual, struct mx_check_result *check_result)
{
    const struct mx_checker checker = make_row_checker(predictor, expected, actual);
    mx_checker_check_answer(&checker, 0, check_result);
}

bool mx_fails_with_code(struct mx_predictor *predictor, const struct mx_observation *observation,
                        size_t field, uint64_t code, const struct mx_batch *source,
                        struct mx_check_result *check_result)
{
    const struct mx_batch *expected =
        field == MX_SCALE_OR_FLAG_FIELD ? &observation->context.model : &observation->expected;
    const struct mx_port *result = &expected->section->ports[MX_RESULT];
    enum mx_port_id port = mx_get_field_port(expected->section, field);
    for (int input = 0; input < MX_FIRST_OUTPUT; input++)
        predictor->scratch.ports[input] = expected->ports[input];
    mx_batch_copy(&predictor->scratch, 0, expected, MX_OUTPUTS);
    if (result->field_size > 8)
        memcpy(predictor->scratch.ports[MX_RESULT], source->ports[MX_RESULT], result->field_size);
    mx_set_field(&predictor->scratch, port, 0, mx_get_field_lane(field), code);
    const struct mx_checker checker = make_row_checker(predictor, expected, &predictor->scratch);
    mx_checker_check_lane(&checker, 0, mx_get_field_lane(field), check_result);
    predictor->field_check_count++;
    return check_result->mismatch_count &&
           (check_result->first_mismatch.port == port || field != MX_SCALE_OR_FLAG_FIELD);
}

/* Checks lanes singly only if more of them differ than the checker's `mismatch_count`. */
static void mark_mismatched_lanes(struct mx_predictor *predictor,
                                  const struct mx_observation *observation, size_t mismatch_count)
{
    const struct mx_batch *actual = &observation->actual, *expected = &observation->expected;
    size_t field_count = mx_count_answer_fields(actual->section), count = 0;
    for (size_t field = MX_FIRST_LANE_FIELD; field < field_count; field++) {
        observation->mismatch_mask[field] =
            !mx_has_same_field(actual, expected, field) &&
            !mx_are_equivalent_zeros(actual->section, mx_get_field_code(actual, field),
                                     mx_get_field_code(expected, field));
        count += observation->mismatch_mask[field];
    }
    struct mx_check_result check_result;
    for (size_t field = MX_FIRST_LANE_FIELD; field < field_count && count != mismatch_count;
         field++)
        if (observation->mismatch_mask[field])
            observation->mismatch_mask[field] =
                mx_fails_with_code(predictor, observation, field, mx_get_field_code(actual, field),
                                   actual, &check_result);
}

static void adopt_actual_scale(struct mx_predictor *predictor, struct mx_observation *observation,
                               void *memory)
{
    const struct mx_type *type = observation->actual.section->ports[MX_RESULT_SCALE].type;
    uint64_t scale = mx_get_field_code(&observation->actual, MX_SCALE_OR_FLAG_FIELD);
    uint64_t model_scale = mx_get_field_code(&observation->context.model, MX_SCALE_OR_FLAG_FIELD);
    observation->has_checked_lanes =
        !observation->mismatch_mask[MX_SCALE_OR_FLAG_FIELD] ||
        (mx_is_finite(type, model_scale) && mx_float_is_regular(mx_float_decode(type, scale)));
    if (scale == model_scale)
        return;
    mx_injector_simulate(&predictor->fault_free_injector, &observation->context,
                         &observation->actual);
    mx_batch_bind(&observation->expected, MX_OUTPUTS, 1, memory);
    mx_batch_copy(&observation->expected, 0, &predictor->fault_free_injector.row, MX_OUTPUTS);
    mx_set_field(&observation->expected, MX_RESULT_SCALE, 0, 0, scale);
}

static bool has_model_codes(const struct mx_observation *observation)
{
    const struct mx_section *section = observation->actual.section;
    bool has_lane_mismatch = false;
    if (section->operation != MX_QUANTIZE || !observation->mismatch_mask[MX_SCALE_OR_FLAG_FIELD])
        return false;
    for (size_t field = MX_FIRST_LANE_FIELD; field < mx_count_answer_fields(section); field++) {
        uint64_t actual = mx_get_field_code(&observation->actual, field),
                 model = mx_get_field_code(&observation->context.model, field);
        if (actual != model && !mx_are_equivalent_zeros(section, actual, model))
            return false;
        has_lane_mismatch |= observation->mismatch_mask[field];
    }
    return has_lane_mismatch;
}

struct mx_observation mx_build_observation(struct mx_predictor *predictor,
                                           const struct mx_case_context *context,
                                           const struct mx_batch *actual, void *memory)
{
    const struct mx_section *section = actual->section;
    struct mx_observation observation = {.context = *context,
                                         .actual = *actual,
                                         .expected = context->model,
                                         .mismatch_mask = (uint8_t *)memory +
                                                          mx_batch_get_size(section, MX_OUTPUTS, 1),
                                         .has_checked_lanes = true};
    struct mx_check_result check_result;
    check_row(predictor, &context->model, actual, &check_result);
    memset(observation.mismatch_mask, 0, mx_count_answer_fields(section));
    observation.has_failed = check_result.mismatch_count > 0;
    observation.is_unconstrained = check_result.is_unconstrained;
    observation.mismatch_mask[MX_SCALE_OR_FLAG_FIELD] =
        observation.has_failed && check_result.first_mismatch.port != MX_RESULT;
    if (section->operation == MX_QUANTIZE)
        adopt_actual_scale(predictor, &observation, memory);
    if (observation.has_failed && observation.has_checked_lanes)
        mark_mismatched_lanes(predictor, &observation,
                              check_result.mismatch_count -
                                  observation.mismatch_mask[MX_SCALE_OR_FLAG_FIELD]);
    if (observation.has_failed && check_result.first_mismatch.port == MX_RESULT)
        observation.mismatch_mask[MX_FIRST_LANE_FIELD + check_result.first_mismatch.lane] = true;
    observation.has_model_codes = has_model_codes(&observation);
    return observation;
}

double mx_get_result_value(const struct mx_batch *row, size_t lane)
{
    const struct mx_port *port = &row->section->ports[MX_RESULT];
    if (port->type)
        return mx_float_to_double(mx_emu_decode_field(row, MX_RESULT, lane));
    struct mx_sum sum;
    mx_sum_init(&sum, MX_RNE);
    mx_sum_add_fixed(&sum, row->section->keys.out, row->ports[MX_RESULT], port->field_size);
    return mx_float_to_double(mx_float_round_through(mx_sum_get_value(&sum), MX_F64));
}

enum mx_error_size mx_get_field_error_size(const struct mx_observation *observation, size_t field)
{
    const struct mx_batch *actual = &observation->actual;
    const struct mx_batch *expected =
        field == MX_SCALE_OR_FLAG_FIELD ? &observation->context.model : &observation->expected;
    enum mx_port_id port = mx_get_field_port(actual->section, field);
    uint64_t expected_code = mx_get_field_code(expected, field),
             code = mx_get_field_code(actual, field);
    if (port == MX_RESULT_FLAG)
        return MX_ERROR_SPECIAL;
    if (actual->section->ports[port].type)
        return mx_classify_error_size(actual->section->ports[port].type, expected_code, code);
    uint64_t mask = mx_make_low_mask(actual->section->ports[port].bit_width);
    bool is_adjacent = ((code - expected_code) & mask) == 1 || ((expected_code - code) & mask) == 1;
    return mx_classify_value_error(mx_get_result_value(expected, 0), mx_get_result_value(actual, 0),
                                   is_adjacent ? 1 : INFINITY);
}

struct mx_check_result mx_check_observed_field(struct mx_predictor *predictor,
                                               const struct mx_observation *observation,
                                               size_t field)
{
    struct mx_check_result check_result;
    const struct mx_batch *actual = &observation->actual;
    if (!mx_fails_with_code(predictor, observation, field, mx_get_field_code(actual, field), actual,
                            &check_result))
        check_row(predictor, &observation->context.model, actual, &check_result);
    return check_result;
}
