/* mxref_answer and mxref_judge: one case, as 64-bit words in the order of a case file's line. */
#include <inttypes.h>

#include "api/operation.h"
#include "base/memory.h"
#include "base/text.h"
#include "checker/mismatch_text.h"

size_t mxref_op_input_count(const struct mxref_op *op)
{
    return mx_count_port_words(&op->section, MX_INPUTS);
}

size_t mxref_op_output_count(const struct mxref_op *op)
{
    return mx_count_port_words(&op->section, MX_OUTPUTS);
}

static const char *get_side_name(enum mx_port_set side)
{
    return side == MX_INPUTS ? "input" : "output";
}

static bool validate_word_count(const struct mxref_op *op, enum mx_port_set side,
                                const uint64_t *words, size_t word_count, struct mxref_error *error)
{
    if (!op)
        return MX_FAIL(error, "op is NULL");
    size_t expected_count = mx_count_port_words(&op->section, side);
    if (word_count != expected_count)
        return MX_FAIL(error, "a case of '%s' has %zu %s word%s, not %zu", op->section_text.text,
                       expected_count, get_side_name(side), mx_get_plural_suffix(expected_count),
                       word_count);
    return words || MX_FAIL(error, "%ss is NULL", get_side_name(side));
}

static bool read_words(const struct mx_batch *batch, enum mx_port_set side, const uint64_t *words,
                       struct mxref_error *error)
{
    size_t word_index = 0;
    for (struct mx_segment segment = {0};
         mx_advance_segment(batch->section, side == MX_OUTPUTS, &segment);) {
        const struct mx_port *port = &batch->section->ports[segment.port];
        size_t words_per_field = mx_get_words_per_field(port);
        for (size_t i = segment.first_lane * words_per_field;
             i < (segment.first_lane + segment.lane_count) * words_per_field; i++, word_index++) {
            if (words[word_index] > mx_get_word_mask(port, i))
                return MX_FAIL(error,
                               "%s word %zu, %" PRIx64 ", is too wide for %s, which has %d bit%s",
                               get_side_name(side), word_index, words[word_index],
                               port->type ? port->type->name : "its field", port->bit_width,
                               mx_get_plural_suffix((uint64_t)port->bit_width));
            mx_store_field(batch->ports[segment.port], port->field_size, i, words[word_index]);
        }
    }
    return true;
}

static void write_output_words(const struct mx_batch *batch, uint64_t *words)
{
    for (struct mx_segment segment = {0}; mx_advance_segment(batch->section, true, &segment);) {
        const struct mx_port *port = &batch->section->ports[segment.port];
        size_t words_per_field = mx_get_words_per_field(port);
        for (size_t i = segment.first_lane * words_per_field;
             i < (segment.first_lane + segment.lane_count) * words_per_field; i++)
            *words++ = mx_load_field(batch->ports[segment.port], port->field_size, i);
    }
}

bool mxref_answer(const struct mxref_op *op, const uint64_t *inputs, size_t input_count,
                  uint64_t *outputs, size_t output_count, struct mxref_error *error)
{
    error = MX_ERROR_OR_DEFAULT(error);
    if (!validate_word_count(op, MX_INPUTS, inputs, input_count, error) ||
        !validate_word_count(op, MX_OUTPUTS, outputs, output_count, error))
        return false;
    struct mx_batch batch = {.section = &op->section, .row_count = 1};
    [[gnu::cleanup(mx_free_pointer)]] void *memory =
        mx_batch_allocate(&batch, MX_ALL_PORTS, 1, error);
    if (!memory || !read_words(&batch, MX_INPUTS, inputs, error))
        return false;
    mx_engine_run(op->engine, &batch);
    write_output_words(&batch, outputs);
    return true;
}

static void format_failure_message(struct mxref_ruling *ruling, const struct mx_checker *checker,
                                   const struct mx_check_result *result)
{
    const struct mx_section *section = checker->section;
    const struct mx_rule_info *rule = &mx_rules[result->rule];
    struct mx_mismatch_view mismatch = mx_view_first_mismatch(checker, result);
    mismatch.omits_untyped_decimals = true;
    MX_APPEND_TEXT(ruling->message, "%s: %s is %s", rule->name,
                   mx_format_mismatch_location(&mismatch).text,
                   mx_format_mismatch_values(&mismatch).text);
    if (mismatch.field.port == MX_RESULT && !mx_operations[section->operation].is_reduction)
        MX_APPEND_TEXT(
            ruling->message, ", for the input %s",
            mx_format_field_with_value(&checker->actual, MX_X, mismatch.field.lane).text);
    MX_APPEND_TEXT(ruling->message, "; %s (%s)", rule->violation,
                   mx_get_rule_clause(result->rule, section));
}

static void check_loaded_case(struct mxref_ruling *ruling, const struct mx_checker *checker)
{
    struct mx_check_result result;
    mx_checker_check_answer(checker, 0, &result);
    if (result.mismatch_count) {
        ruling->rule = mx_rules[result.rule].name;
        format_failure_message(ruling, checker, &result);
        return;
    }
    ruling->passed = true;
    ruling->is_noted = result.is_unconstrained;
    ruling->is_free = result.choice_mask && !result.is_unconstrained;
}

bool mxref_judge(const struct mxref_op *op, const uint64_t *inputs, size_t input_count,
                 const uint64_t *outputs, size_t output_count, struct mxref_ruling *ruling,
                 struct mxref_error *error)
{
    error = MX_ERROR_OR_DEFAULT(error);
    if (!ruling)
        return MX_FAIL(error, "ruling is NULL");
    *ruling = (struct mxref_ruling){.rule = ""};
    if (!validate_word_count(op, MX_INPUTS, inputs, input_count, error) ||
        !validate_word_count(op, MX_OUTPUTS, outputs, output_count, error))
        return false;
    struct mx_batch actual = {.section = &op->section, .row_count = 1};
    [[gnu::cleanup(mx_free_pointer)]] void *memory =
        mx_batch_allocate(&actual, MX_ALL_PORTS, 1, error);
    [[gnu::cleanup(mx_checker_free)]] struct mx_checker checker = {};
    if (!memory || !read_words(&actual, MX_INPUTS, inputs, error) ||
        !read_words(&actual, MX_OUTPUTS, outputs, error) ||
        !mx_checker_reset(&checker, op->engine, &op->section, 1, error))
        return false;
    mx_checker_load(&checker, &actual);
    check_loaded_case(ruling, &checker);
    return true;
}
