/* Scores a candidate on the samples, and keeps the best one that the evidence supports. */
#include "tensor/diagnose/gemm_search.h"

/* A candidate is dropped when its errors lead the samples that it fixes by this many. */
constexpr size_t MAX_ERROR_LEAD = 3;
constexpr size_t FIXED_PER_BROKEN = 16;
constexpr size_t FIXED_PER_ERROR = 8;   /* in a fit that is nearly exact */
constexpr double INEXACT_FIT_BITS = 16; /* pay for the freedom to leave outputs unexplained */

/* A product with more outputs and more blocks than these tells unrelated faults apart. */
constexpr size_t MAX_AMBIGUOUS_SAMPLE_COUNT = 256;
constexpr size_t MAX_AMBIGUOUS_BLOCK_COUNT = 3;
constexpr double ALTERNATIVE_SEARCH_COST = 3e7;

/* Faults of one family are two descriptions of the same error. */
enum fault_family {
    TERM_FAMILY,
    ELEMENT_ADDRESS_FAMILY,
    SCALE_ADDRESS_FAMILY,
    OUTPUT_ADDRESS_FAMILY,
    FACTOR_FAMILY,
    ADDEND_FAMILY,
    DECODING_FAMILY,
    PRECISION_FAMILY
};

static const enum fault_family families[MX_GEMM_FAULT_KIND_COUNT] = {
    [MX_GEMM_PACKING] = ELEMENT_ADDRESS_FAMILY,
    [MX_GEMM_ELEMENT_INDEX] = ELEMENT_ADDRESS_FAMILY,
    [MX_GEMM_SCALE_LAYOUT] = SCALE_ADDRESS_FAMILY,
    [MX_GEMM_SCALE_INDEX] = SCALE_ADDRESS_FAMILY,
    [MX_GEMM_OUTPUT_INDEX] = OUTPUT_ADDRESS_FAMILY,
    [MX_GEMM_STORE_INDEX] = OUTPUT_ADDRESS_FAMILY,
    [MX_GEMM_BLOCK_INDEX] = OUTPUT_ADDRESS_FAMILY,
    [MX_GEMM_TENSOR_SCALE_INDEX] = FACTOR_FAMILY,
    [MX_GEMM_FACTOR] = FACTOR_FAMILY,
    [MX_GEMM_PART_WEIGHTS] = FACTOR_FAMILY,
    [MX_GEMM_BIAS_INDEX] = ADDEND_FAMILY,
    [MX_GEMM_C_INDEX] = ADDEND_FAMILY,
    [MX_GEMM_SCALE_VALUES] = DECODING_FAMILY,
    [MX_GEMM_ELEMENT_VALUES] = DECODING_FAMILY,
    [MX_GEMM_EXPONENT_WRAP] = DECODING_FAMILY,
    [MX_GEMM_OVERFLOW] = PRECISION_FAMILY,
    [MX_GEMM_ROUNDED_SLICES] = PRECISION_FAMILY};

static size_t count_errors(const struct mx_fault_score *score)
{
    return score->missed_count + score->broken_count;
}

/* A failure that is put down to a read outside an array is not confirmed, so it counts as half. */
static size_t get_penalty(const struct mx_fault_score *score)
{
    return 2 * count_errors(score) + score->outside_count;
}

static bool is_solved(const struct mx_gemm_search *search)
{
    return search->best.count && get_penalty(&search->best_score) == 0;
}

/* Only a single listed fault has an alternative: those that are solved for come after all of them.
 */
static bool may_have_alternative(const struct mx_gemm_search *search)
{
    return search->best.count == 1 && search->best.faults->parameter_count == 0 &&
           !search->alternative.count &&
           search->model.cost < search->solved_cost + ALTERNATIVE_SEARCH_COST &&
           (search->sample_count <= MAX_AMBIGUOUS_SAMPLE_COUNT ||
            search->model.block_count <= MAX_AMBIGUOUS_BLOCK_COUNT);
}

bool mx_is_search_done(const struct mx_gemm_search *search)
{
    return search->model.cost > search->max_cost ||
           (is_solved(search) && !may_have_alternative(search));
}

bool mx_is_fault_applicable(const struct mx_gemm_search *search, const struct mx_gemm_fault *fault)
{
    const struct mx_gemm_model *model = &search->model;
    for (int side = 0; side < 2; side++) {
        const struct mx_tensor *tensor = model->operands[side].tensor;
        bool is_applicable = true;
        switch (fault->kind) {
        case MX_GEMM_SCALE_LAYOUT:
        case MX_GEMM_SCALE_INDEX:
        case MX_GEMM_SCALE_VALUES:
        case MX_GEMM_FIXED_SCALES:
            is_applicable = tensor->format.scale;
            break;
        case MX_GEMM_TENSOR_SCALE_INDEX:
            is_applicable = tensor->tensor_scale;
            break;
        case MX_GEMM_PACKING:
        case MX_GEMM_ELEMENT_VALUES:
            is_applicable = !mx_tensor_is_wide(tensor);
            break;
        case MX_GEMM_BIAS_INDEX:
            is_applicable = side == 0 && model->bias.slots;
            break;
        case MX_GEMM_C_INDEX:
            is_applicable = side == 0 && model->c.slots;
            break;
        default:
            is_applicable = side == 0 || mx_is_operand_fault(fault->kind);
        }
        if (fault->operand_mask >> side & 1 &&
            (!is_applicable || mx_find_gemm_fault(&search->faults, fault->kind, side)))
            return false;
    }
    return search->faults.count < MX_MAX_SOLVED_FAULTS && !mx_is_search_done(search);
}

static void add_fixed_sample(const struct mx_gemm_model *model,
                             const struct mx_output_sample *sample,
                             const struct mx_prediction *prediction, struct mx_fault_score *score)
{
    const double actual = prediction->actual;
    score->fixed_count++;
    /* Every index that is outside the array predicts the same output. */
    if (prediction->lacks_addend)
        return;
    score->nonfinite_count += !isfinite(actual);
    score->zero_count += actual == 0;
    /* Under a wrong store index, `prediction` has another output than `sample`. */
    if (actual == sample->prediction.actual ? !sample->is_distinct : !mx_is_informative(actual))
        return;
    score->distinct_count++;
    score->evidence +=
        mx_count_output_bits(actual, fabs(sample->prediction.actual - sample->prediction.value),
                             mx_get_equation_tolerance(model, prediction));
}

bool mx_score_gemm_faults(struct mx_gemm_search *search, const struct mx_gemm_fault_set *set,
                          size_t max_penalty, struct mx_fault_score *score)
{
    const size_t max_lead = search->model.product->k > MX_MAX_TOLERANT_LENGTH ? 1 : MAX_ERROR_LEAD;
    *score = (struct mx_fault_score){};
    for (const struct mx_output_sample *sample = search->samples;
         sample < search->samples + search->sample_count; sample++) {
        if (sample->prediction.is_outside)
            continue;
        const struct mx_prediction prediction =
            mx_predict_output(&search->model, set, sample->position);
        const bool is_met = mx_is_prediction_met(&search->model, &prediction);
        if (!sample->is_failing) {
            score->broken_count += !is_met;
        } else if (is_met) {
            add_fixed_sample(&search->model, sample, &prediction, score);
        } else {
            ++*(prediction.is_outside ? &score->outside_count : &score->missed_count);
        }
        if (score->missed_count + 2 * score->broken_count + score->outside_count / 4 >=
                score->fixed_count + max_lead ||
            get_penalty(score) >= max_penalty)
            return false;
    }
    return true;
}

/*
 * Only a nearly exact fit gets credit for which outputs are NaN, Inf or zero, and a bit for each
 * output that it moves by a mere ulp.
 */
static double count_predicted_bits(const struct mx_gemm_search *search,
                                   const struct mx_fault_score *score)
{
    const size_t error_count = count_errors(score), min_count = FIXED_PER_ERROR * error_count;
    if (score->fixed_count < min_count)
        return score->evidence;
    return fmax(score->evidence, (double)score->distinct_count) +
           (score->nonfinite_count > 2 * min_count ? search->nonfinite_bits : 0) +
           (score->zero_count > 2 * min_count ? search->zero_bits : 0);
}

static bool is_convincing(const struct mx_gemm_search *search, const struct mx_gemm_fault *fault,
                          const struct mx_fault_score *score)
{
    const double bit_count =
        count_predicted_bits(search, score) - (get_penalty(score) ? INEXACT_FIT_BITS : 0);
    if (!mx_is_beyond_chance(bit_count, search->candidate_count, fault->parameter_count))
        return false;
    /* Its wide tolerance admits other errors of precision. */
    if (fault->kind == MX_GEMM_OVERFLOW)
        return score->nonfinite_count > count_errors(score) * FIXED_PER_BROKEN;
    /* A factor near 1 moves an output by an ulp, and a fitted one may round a few the other way. */
    if (fault->kind == MX_GEMM_PART_WEIGHTS &&
        score->fixed_count >= count_errors(score) * FIXED_PER_ERROR)
        return true;
    return bit_count >= (double)score->missed_count &&
           score->fixed_count >= score->missed_count + score->broken_count * FIXED_PER_BROKEN;
}

static bool can_be_alternative(const struct mx_gemm_search *search,
                               const struct mx_gemm_fault *fault)
{
    return search->faults.count == 0 && fault->parameter_count == 0 &&
           families[fault->kind] != families[search->best.faults->kind];
}

static void record_candidate(struct mx_gemm_search *search, const struct mx_gemm_fault *fault,
                             const struct mx_fault_score *score)
{
    if (!is_convincing(search, fault, score)) {
        if (get_penalty(score) == 0 && !search->unproven.count &&
            (fault->kind != MX_GEMM_OVERFLOW || score->nonfinite_count))
            search->unproven = search->faults;
    } else if (is_solved(search)) {
        search->alternative = search->faults;
    } else {
        search->best = search->faults;
        search->best_score = *score;
        search->solved_cost = search->model.cost;
    }
}

void mx_try_gemm_fault(struct mx_gemm_search *search, const struct mx_gemm_fault *fault)
{
    if (!mx_is_fault_applicable(search, fault) ||
        (is_solved(search) && !can_be_alternative(search, fault)))
        return;
    const size_t max_penalty =
        search->best.count ? MX_MAX(get_penalty(&search->best_score), 1) : SIZE_MAX;
    struct mx_fault_score score;
    search->candidate_count++;
    search->faults.faults[search->faults.count++] = *fault;
    if (mx_score_gemm_faults(search, &search->faults, max_penalty, &score))
        record_candidate(search, fault, &score);
    search->faults.count--;
}
