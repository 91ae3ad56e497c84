/* A case of a tensor has no predecessor, so a fault that depends on one waives nothing. */
#include "tensor/diagnose/waived_faults.h"

#include <math.h>

/* A prediction is compared to at most f16's precision, since some faults are approximate. */
constexpr int MAX_COMPARED_FRACTION_BITS = 10;
constexpr unsigned INEXACT_PREDICTION_FLAGS = MX_PREDICTS_APPROXIMATE | MX_PREDICTS_FINITE;

bool mx_tensor_waivers_init(struct mx_tensor_waivers *waivers, struct mx_waivers *file,
                            const struct mx_section *section, struct mxref_error *error)
{
    *waivers = (struct mx_tensor_waivers){.section = *section};
    if (!file)
        return true;
    struct mx_section_result selection = {.section = *section};
    const bool ok = mx_waivers_select_section(file, &selection, error);
    file->section = nullptr;
    waivers->fault_set = file->attribution.fault_set;
    for (size_t i = 0; i < selection.waived.fault_count; i++) {
        waivers->waiver_indices[i] = selection.waived.faults[i].waiver_index;
        file->result->waivers[waivers->waiver_indices[i]].is_exercised = true;
    }
    return ok;
}

bool mx_tensor_waivers_apply(struct mx_tensor_waivers *waivers, const struct mx_waivers *file,
                             bool (*check_tensor)(void *context, struct mxref_error *error),
                             void *context, struct mxref_error *error)
{
    do {
        waivers->excluded_mask |= atomic_exchange(&waivers->refuted_mask, 0);
        for (size_t i = 0; i < waivers->fault_set.count; i++)
            waivers->case_counts[i] = 0;
        if (!check_tensor(context, error))
            return false;
    } while (waivers->refuted_mask);
    for (size_t i = 0; i < waivers->fault_set.count; i++) {
        struct mx_waiver_usage *usage = &file->result->waivers[waivers->waiver_indices[i]];
        usage->case_count += waivers->case_counts[i];
        usage->is_contradicted |= waivers->excluded_mask >> i & 1;
    }
    return true;
}

bool mx_waiver_matcher_init(struct mx_waiver_matcher *matcher, struct mx_tensor_waivers *waivers,
                            const struct mx_section *section, struct mxref_error *error)
{
    struct mx_attribution *attribution = &matcher->attribution;
    const struct mx_engine engine = {.kind = MX_ENGINE_EMU, .thread_count = 1};
    *matcher = (struct mx_waiver_matcher){.waivers = waivers};
    if (!mx_attribution_init(attribution, section, error))
        return false;
    attribution->fault_set = waivers->fault_set;
    attribution->excluded_mask = waivers->excluded_mask;
    for (size_t i = 0; i < waivers->fault_set.count; i++)
        if (!mx_mutant_is_applicable(&waivers->fault_set.mutants[i], section))
            attribution->excluded_mask |= 1U << i;
    return mx_checker_reset(&matcher->checker, engine, section, 1, error);
}

void mx_waiver_matcher_free(struct mx_waiver_matcher *matcher)
{
    mx_attribution_free(&matcher->attribution);
    mx_checker_free(&matcher->checker);
}

static void simulate_enabled_faults(struct mx_attribution *attribution)
{
    struct mx_fault_injector *injector = &attribution->predictor.injector;
    struct mx_fault_set fault_set = attribution->fault_set;
    for (size_t i = fault_set.count; i-- > 0;)
        if (attribution->excluded_mask >> i & 1)
            fault_set = mx_fault_set_copy_without(&fault_set, i);
    mx_injector_set_faults(injector, &fault_set);
    mx_injector_simulate(injector, &attribution->observation.context,
                         &attribution->observation.actual);
}

/* Whether the faults leave the sum as it is, and give one result for it. */
static bool has_only_store_faults(const struct mx_attribution *attribution)
{
    for (size_t i = 0; i < attribution->fault_set.count; i++) {
        const struct mx_fault *fault = attribution->fault_set.mutants[i].fault;
        if (!(attribution->excluded_mask >> i & 1) &&
            ((fault->stage != MX_STAGE_VALUE && fault->stage != MX_STAGE_RESULT) ||
             fault->flags & INEXACT_PREDICTION_FLAGS))
            return false;
    }
    return true;
}

/*
 * Attribution allows an interval that can be wider than the result. An output must also be close,
 * as it must be without faults.
 */
static bool is_predicted_output(struct mx_attribution *attribution, double tolerance, bool is_exact)
{
    struct mx_fault_injector *injector = &attribution->predictor.injector;
    const struct mx_type *out = injector->section->ports[MX_RESULT].type;
    simulate_enabled_faults(attribution);
    const double actual = mx_get_result_value(&attribution->observation.actual, 0),
                 predicted = mx_get_result_value(&injector->row, 0);
    if (actual == predicted || isnan(predicted))
        return isnan(actual) == isnan(predicted);
    const double ulp = ldexp(fmax(fabs(predicted), ldexp(1, mx_get_min_exponent(out))),
                             -MX_MIN(out->fraction_bits, MAX_COMPARED_FRACTION_BITS));
    return !is_exact && isfinite(predicted) &&
           fabs(actual - predicted) <=
               fmin(mx_injector_get_sum_error_bound(injector), tolerance) + ulp;
}

bool mx_waive_case(struct mx_waiver_matcher *matcher, const struct mx_batch *actual,
                   const struct mx_output_bounds *bounds)
{
    struct mx_attribution *attribution = &matcher->attribution;
    if (!mx_attribution_has_mutants(attribution) || matcher->waivers->refuted_mask)
        return false;
    mx_checker_load(&matcher->checker, actual);
    const struct mx_case_context context = mx_get_case_context(&matcher->checker.expected, 0);
    mx_attribute_mismatches(attribution, &context, &matcher->checker.actual);
    unsigned refuted_mask = attribution->refuted_mask;
    const bool is_exact = bounds && bounds->has_one_store && has_only_store_faults(attribution);
    if (is_exact && !refuted_mask && !attribution->observation.has_failed &&
        !is_predicted_output(attribution, 0, true))
        refuted_mask = ((1U << attribution->fault_set.count) - 1) & ~attribution->excluded_mask;
    if (refuted_mask) {
        matcher->waivers->refuted_mask |= refuted_mask;
        return false;
    }
    if (!mx_can_waive_answer(attribution) ||
        (bounds && !is_predicted_output(attribution, bounds->tolerance, is_exact)))
        return false;
    for (unsigned remaining = attribution->cause_mask; remaining; remaining &= remaining - 1)
        matcher->waivers->case_counts[__builtin_ctz(remaining)]++;
    return true;
}
