/*
 * The one parameterised accumulator, for the rule `dot-bits`. MX 6.1 leaves precision and order
 * implementation-defined, so docs/accumulators.md is the definition.
 */
#include "base/memory.h"
#include "model/internal.h"

constexpr int CDNA3_ADDER_BITS = 32;

struct accumulation {
    const struct mx_dot_values *inputs;
    const struct mx_dot_parameters *parameters;
    const struct mx_accumulator *shape;
    bool flushes_inputs, flushes_results;
    struct mx_trace *trace;
};

/* The terms of one step, or with term_stride = 2 its even or its odd terms. */
struct step_terms {
    size_t instruction_start; /* the index of its instruction's first element */
    size_t step_index;        /* within its instruction */
    size_t first_term, term_stride;
};

/*
 * Sets the index of a term's first element, or returns false if the step has no such term. An
 * instruction assigns runs of run_length elements to its steps in turn.
 */
static bool find_term(const struct accumulation *dot, struct step_terms step, size_t term_index,
                      size_t *element_index)
{
    const size_t offset = term_index * dot->parameters->group_size;
    const size_t run_length = dot->shape->run_length;
    const size_t run_index = offset / run_length * dot->shape->step_count + step.step_index;
    *element_index = step.instruction_start + run_index * run_length + offset % run_length;
    return offset < dot->shape->step_length && *element_index < dot->inputs->a.elements.length;
}

/* `mode` decides only the sign of a zero sum, as in IEEE 754. */
static void add_exactly(mpfr_t sum, const mpfr_t term, enum mx_rounding_mode mode)
{
    mpfr_add(sum, sum, term, mode == MX_RDN ? MPFR_RNDD : MPFR_RNDN);
}

/* The window's top exponent: the largest of min_top, `window-floor` and the terms' exponents. */
static long find_window_top(const struct accumulation *dot, struct step_terms step, long min_top)
{
    MX_DECLARE_SUM(term);
    long top = MX_MAX(min_top, dot->parameters->window_floor);
    size_t index = 0;
    for (size_t i = step.first_term; find_term(dot, step, i, &index); i += step.term_stride) {
        const long exponent = mx_compute_term(term, dot->inputs, index, dot->parameters, nullptr);
        top = MX_MAX(top, exponent);
    }
    mx_trace_event(dot->trace, MX_EVENT_WINDOW, top, nullptr);
    return top;
}

static void round_to_window(mpfr_t term, const struct accumulation *dot, long top)
{
    if (dot->parameters->window_bits != MX_WINDOW_EXACT)
        mx_round_to_multiple(term, top - dot->parameters->window_bits,
                             mx_make_traced_rounding(dot->parameters->cut, dot->trace));
}

/* Each term is rounded to the window by itself. No carry is lost, so their order has no effect. */
static void add_terms(mpfr_t sum, const struct accumulation *dot, struct step_terms step, long top)
{
    mpfr_t term;
    mpfr_init2(term, dot->parameters->group_size > 1 ? MX_SUM_PRECISION : MX_PRECISION);
    size_t index = 0;
    for (size_t i = step.first_term; find_term(dot, step, i, &index); i += step.term_stride) {
        mx_compute_term(term, dot->inputs, index, dot->parameters, dot->trace);
        round_to_window(term, dot, top);
        add_exactly(sum, term, dot->parameters->sum_round);
    }
    mpfr_clear(term);
}

/* Sums a step's terms with no addend. Returns the top exponent of their window. */
static long sum_terms(mpfr_t sum, const struct accumulation *dot, struct step_terms step)
{
    const long top = find_window_top(dot, step, MX_NO_EXPONENT);
    mpfr_set_zero(sum, dot->parameters->sum_round == MX_RDN ? 1 : -1); /* the mode's identity */
    add_terms(sum, dot, step, top);
    return top;
}

/* Rounds to kept_bits fraction bits in the range of the sum's type, and applies `sum-overflow`. */
static void round_sum(mpfr_t sum, const struct accumulation *dot, int kept_bits,
                      enum mx_rounding_mode mode)
{
    const struct mx_type *type = dot->shape->type;
    mx_trace_event(dot->trace, MX_EVENT_SUM, 0, sum);
    if (kept_bits == MX_KEEP_EXACT)
        return;
    mx_round_to_precision(sum, kept_bits, mx_get_min_exponent(type),
                          mx_make_traced_rounding(mode, dot->trace));
    if (dot->flushes_results)
        mx_flush_subnormal(sum, type, dot->trace);
    if (!mpfr_regular_p(sum) || mx_get_binade(sum) <= mx_get_max_exponent(type))
        return;
    mx_trace_event(dot->trace, MX_EVENT_OVERFLOW, 0, sum);
    const int sign = mpfr_sgn(sum);
    const enum mx_sum_overflow overflow = dot->parameters->sum_overflow;
    if (overflow == MX_SUM_INF ||
        (overflow == MX_SUM_IEEE && !mx_is_overflow_finite(mode, sign < 0))) {
        mpfr_set_inf(sum, sign);
    } else {
        mx_set_max_finite(sum, type);
        mpfr_mul_si(sum, sum, sign, MX_EXACT);
        mx_round_to_precision(sum, kept_bits, mx_get_min_exponent(type), mx_make_rounding(MX_RTZ));
    }
    mx_trace_event(dot->trace, MX_EVENT_OVERFLOW_RESULT, 0, sum);
}

/* Applies flush=in to the running sum, the next addend. Returns its alignment exponent. */
static long read_addend(mpfr_t addend, const struct accumulation *dot)
{
    if (dot->flushes_inputs)
        mx_flush_subnormal(addend, dot->shape->type, dot->trace);
    return mx_get_alignment_exponent(addend, mx_get_min_exponent(dot->shape->type));
}

/* The running sum is one more term in the window. */
static void run_fused_step(mpfr_t sum, const struct accumulation *dot, struct step_terms step)
{
    long exponent = read_addend(sum, dot);
    if (mpfr_zero_p(sum) && !dot->parameters->aligns_zeros)
        exponent = MX_NO_EXPONENT;
    const long top = find_window_top(dot, step, exponent);
    mx_trace_event(dot->trace, MX_EVENT_ADDEND, exponent, sum);
    round_to_window(sum, dot, top);
    add_terms(sum, dot, step, top);
}

/* Even and odd terms have a window each; every later alignment rounds toward minus infinity. */
static void run_cdna3_step(mpfr_t sum, const struct accumulation *dot, struct step_terms step)
{
    const int window_bits = dot->parameters->window_bits;
    const struct mx_rounding downward = mx_make_traced_rounding(MX_RDN, dot->trace);
    MX_DECLARE_SUM(even_sum);
    MX_DECLARE_SUM(odd_sum);
    MX_DECLARE_SUM(term_sum);
    step.term_stride = 2;
    const long even_top = sum_terms(even_sum, dot, step);
    step.first_term = 1;
    const long odd_top = sum_terms(odd_sum, dot, step);
    const long term_top = MX_MAX(even_top, odd_top);
    mx_trace_event(dot->trace, MX_EVENT_EVEN_SUM, 0, even_sum);
    mx_round_to_multiple(even_sum, term_top - window_bits, downward);
    mx_trace_event(dot->trace, MX_EVENT_ODD_SUM, 0, odd_sum);
    mx_round_to_multiple(odd_sum, term_top - window_bits, downward);
    mpfr_set(term_sum, even_sum, MX_EXACT);
    add_exactly(term_sum, odd_sum, dot->parameters->sum_round);

    const long addend_exponent = read_addend(sum, dot);
    const long top = MX_MAX(term_top, addend_exponent);
    mx_trace_event(dot->trace, MX_EVENT_EVEN_ODD_SUM, 0, term_sum);
    mx_round_to_multiple(term_sum, top - CDNA3_ADDER_BITS, downward);
    mx_trace_event(dot->trace, MX_EVENT_ADDEND, mpfr_zero_p(sum) ? MX_NO_EXPONENT : addend_exponent,
                   sum);
    mx_round_to_multiple(sum, top - window_bits, downward);
    if (addend_exponent < top - window_bits - 1 && mpfr_number_p(sum)) {
        mx_trace_event(dot->trace, MX_EVENT_ADDEND_DROPPED, 0, sum);
        mpfr_set_zero(sum, 1);
    }
    add_exactly(sum, term_sum, dot->parameters->sum_round);
    mx_trace_event(dot->trace, MX_EVENT_ADDER_SUM, 0, sum);
    mx_round_to_precision(sum, CDNA3_ADDER_BITS - 1, mx_get_min_exponent(dot->shape->type),
                          downward);
}

static void run_instruction(mpfr_t sum, const struct accumulation *dot, size_t instruction_start)
{
    for (size_t step_index = 0; step_index < dot->shape->step_count; step_index++) {
        const struct step_terms step = {
            .instruction_start = instruction_start, .step_index = step_index, .term_stride = 1};
        mx_trace_event(dot->trace, MX_EVENT_STEP, 0, nullptr);
        if (dot->parameters->join == MX_JOIN_CDNA3)
            run_cdna3_step(sum, dot, step);
        else
            run_fused_step(sum, dot, step);
        round_sum(sum, dot, dot->shape->kept_bits, dot->parameters->sum_round);
    }
}

/* Adds adjacent steps, level by level. Neither a leaf nor a node with one child is rounded. */
static void sum_tree(mpfr_t sum, const struct accumulation *dot, size_t first_step,
                     size_t step_count)
{
    const size_t start = first_step * dot->shape->step_length;
    const size_t end = start + step_count * dot->shape->step_length;
    if (step_count == 1) {
        mx_trace_event(dot->trace, MX_EVENT_STEP, 0, nullptr);
        sum_terms(sum, dot, (struct step_terms){.instruction_start = start, .term_stride = 1});
        return;
    }
    size_t left_count = 1;
    while (2 * left_count < step_count)
        left_count *= 2;
    MX_DECLARE_SUM(right_sum);
    sum_tree(sum, dot, first_step, left_count);
    sum_tree(right_sum, dot, first_step + left_count, step_count - left_count);
    mx_trace_event(dot->trace, MX_EVENT_LEFT_SUBTREE, (long)start, sum);
    mx_trace_event(dot->trace, MX_EVENT_RIGHT_SUBTREE, (long)end, right_sum);
    add_exactly(sum, right_sum, dot->parameters->sum_round);
    round_sum(sum, dot, dot->shape->kept_bits, dot->parameters->sum_round);
}

/* join=last and join=tree: an IEEE 754 addition in the sum's type, in the mode `add-round`. */
static void add_term_sum(mpfr_t sum, const struct accumulation *dot, const mpfr_t term_sum)
{
    mx_trace_event(dot->trace, MX_EVENT_FINAL_ADD, 0, term_sum);
    read_addend(sum, dot);
    mx_trace_event(dot->trace, MX_EVENT_ADDEND, MX_NO_EXPONENT, sum);
    add_exactly(sum, term_sum, dot->parameters->add_round);
    round_sum(sum, dot, dot->shape->type->fraction_bits, dot->parameters->add_round);
}

void mx_accumulate_products(mpfr_t sum, const struct mx_dot_values *inputs,
                            const struct mx_model_context *context)
{
    const struct accumulation dot = {.inputs = inputs,
                                     .parameters = &context->dot,
                                     .shape = &context->dot.shape,
                                     .flushes_inputs = context->flushes_inputs,
                                     .flushes_results = context->flushes_results,
                                     .trace = context->trace};
    const size_t length = inputs->a.elements.length;
    const size_t instruction_length = dot.shape->step_length * dot.shape->step_count;
    MX_DECLARE_SUM(term_sum);
    switch (dot.parameters->join) {
    case MX_JOIN_FIRST:
    case MX_JOIN_CDNA3:
        for (size_t start = 0; start < length; start += instruction_length)
            run_instruction(sum, &dot, start);
        break;
    case MX_JOIN_LAST:
        for (size_t start = 0; start < length; start += instruction_length) {
            mpfr_set_zero(term_sum, 1);
            run_instruction(term_sum, &dot, start);
            add_term_sum(sum, &dot, term_sum);
        }
        break;
    case MX_JOIN_TREE:
        sum_tree(term_sum, &dot, 0, mx_ceil_divide(length, dot.shape->step_length));
        add_term_sum(sum, &dot, term_sum);
        break;
    }
}
