/* The context of one case under check, and the functions that record its result. */
#ifndef MX_CHECKER_CONTEXT_H
#define MX_CHECKER_CONTEXT_H

#include "checker/check_result.h"
#include "format/batch.h"

struct mx_term;

struct mx_check_context {
    const struct mx_section *section;
    const struct mx_batch *expected, *actual;
    size_t row;
    size_t first_lane, end_lane; /* the lanes of a block to check */
    struct mx_term *terms;
    struct mx_check_result *result;
};

static inline struct mx_field_comparison
mx_get_field_comparison(const struct mx_check_context *context, enum mx_port_id port, size_t lane)
{
    return (struct mx_field_comparison){port, lane,
                                        mx_get_field(context->expected, port, context->row, lane),
                                        mx_get_field(context->actual, port, context->row, lane)};
}

static inline void mx_record_mismatch(const struct mx_check_context *context,
                                      struct mx_field_comparison field, enum mx_rule rule)
{
    if (context->result->mismatch_count++ == 0) {
        context->result->rule = rule;
        context->result->first_mismatch = field;
    }
}

static inline void mx_require_equal(const struct mx_check_context *context,
                                    struct mx_field_comparison field, enum mx_rule rule)
{
    if (field.actual != field.expected)
        mx_record_mismatch(context, field, rule);
}

/*
 * Records that field.actual is one of several permitted values. If `is_pinned`, a key fixes the
 * choice, and only field.expected passes.
 */
static inline void mx_record_choice(const struct mx_check_context *context,
                                    struct mx_field_comparison field, enum mx_choice choice,
                                    bool is_pinned)
{
    struct mx_check_result *result = context->result;
    uint32_t choice_bit = UINT32_C(1) << choice;
    if (is_pinned) {
        mx_require_equal(context, field, MX_RULE_PINNED);
        return;
    }
    result->choice_mask |= choice_bit;
    if (field.actual != field.expected && !(result->deviation_mask & choice_bit)) {
        result->deviation_mask |= choice_bit;
        result->first_deviations[choice] = field;
    }
}

/* Records that no rule constrains this case. */
static inline void mx_mark_unconstrained(const struct mx_check_context *context,
                                         struct mx_field_comparison field, enum mx_choice choice)
{
    mx_record_choice(context, field, choice, false);
    context->result->can_skip = context->result->is_unconstrained = true;
}

/* Checks a result field whose expected value is a NaN. */
void mx_check_nan(const struct mx_check_context *context, struct mx_field_comparison field,
                  enum mx_rule rule);

/*
 * Checks the element code of the input in `lane`, under the scale code `scale` (encode has none).
 */
void mx_check_code(const struct mx_check_context *context, size_t lane, uint64_t expected,
                   uint64_t actual, uint64_t scale);

/* The rules of each operation. */
void mx_check_decode(const struct mx_check_context *context);
void mx_check_encode(const struct mx_check_context *context);
void mx_check_quantize(const struct mx_check_context *context);
void mx_check_dequantize(const struct mx_check_context *context);
void mx_check_dot(const struct mx_check_context *context);

#endif
