/* Formats a mismatch: its field, its actual and expected values, and the rule that it violates. */
#include "checker/mismatch_text.h"

#include <inttypes.h>

#include "base/text.h"
#include "cases/writer.h"
#include "checker/dots.h"
#include "decimal/decimal.h"

struct mx_mismatch_view mx_view_first_mismatch(const struct mx_checker *checker,
                                               const struct mx_check_result *result)
{
    struct mx_mismatch_view mismatch = {.section = checker->section,
                                        .rule = result->rule,
                                        .field = result->first_mismatch,
                                        .expected = &checker->expected,
                                        .actual = &checker->actual};
    if (result->rule == MX_RULE_DOT_INTERVAL)
        mismatch.interval = mx_checker_compute_interval(checker, 0);
    return mismatch;
}

static void append_code(struct mx_mismatch_text *line, const char *prefix,
                        const struct mx_type *type, uint64_t code)
{
    const int digit_count = (type->bit_width + 7) / 8 * 2;
    MX_APPEND_TEXT(line->text, "%s%0*" PRIx64 " (%s)", prefix, digit_count, code,
                   mx_decimal_format_code(type, code).text);
}

static void append_field(struct mx_mismatch_text *line, const struct mx_batch *batch,
                         enum mx_port_id port, size_t lane, bool omits_untyped_decimals)
{
    MX_APPEND_TEXT(line->text, "%s", mx_format_field_hex(batch, port, 0, lane).text);
    if (batch->section->ports[port].type || !omits_untyped_decimals)
        MX_APPEND_TEXT(line->text, " (%s)", mx_decimal_format_field(batch, port, 0, lane).text);
}

struct mx_mismatch_text mx_format_field_with_value(const struct mx_batch *batch,
                                                   enum mx_port_id port, size_t lane)
{
    struct mx_mismatch_text line = {};
    append_field(&line, batch, port, lane, false);
    return line;
}

struct mx_mismatch_text mx_format_mismatch_location(const struct mx_mismatch_view *mismatch)
{
    if (mismatch->field.port == MX_RESULT_SCALE)
        return (struct mx_mismatch_text){"the scale"};
    if (mismatch->field.port == MX_RESULT_FLAG)
        return (struct mx_mismatch_text){"the NaN flag"};
    if (mismatch->section->ports[MX_RESULT].lane_count == 1)
        return (struct mx_mismatch_text){"the result"};
    struct mx_mismatch_text line = {};
    MX_APPEND_TEXT(line.text, "lane %zu", mismatch->field.lane);
    return line;
}

struct mx_mismatch_text mx_format_mismatch_values(const struct mx_mismatch_view *mismatch)
{
    const struct mx_field_comparison *field = &mismatch->field;
    const struct mx_type *type = mismatch->section->ports[field->port].type;
    const bool has_unknown_digit = mismatch->rule == MX_RULE_KNOWN_BITS;
    struct mx_mismatch_text line = {};
    if (has_unknown_digit)
        MX_APPEND_TEXT(line.text, "an x or z digit, whose value the simulator does not know");
    else if (mismatch->actual)
        append_field(&line, mismatch->actual, field->port, field->lane,
                     mismatch->omits_untyped_decimals);
    else
        append_code(&line, "", type, field->actual);

    MX_APPEND_TEXT(line.text, ", expected ");
    /* field->expected is under the DUT's scale, so it can differ from the model's batch. */
    if (type && !has_unknown_digit)
        append_code(&line, "", type, field->expected);
    else
        append_field(&line, mismatch->expected, field->port, field->lane,
                     mismatch->omits_untyped_decimals);

    if (mismatch->rule == MX_RULE_DOT_INTERVAL && type &&
        mx_interval_has_multiple_values(&mismatch->interval, type)) {
        append_code(&line, ", or any from ", type, mismatch->interval.low);
        append_code(&line, " to ", type, mismatch->interval.high);
    }
    return line;
}

struct mx_mismatch_text mx_format_violation(enum mx_rule rule, const struct mx_section *section)
{
    const struct mx_rule_info *info = &mx_rules[rule];
    struct mx_mismatch_text line = {};
    MX_APPEND_TEXT(line.text, "%s: %s (%s; %s)", info->name, info->violation, info->status,
                   mx_get_rule_clause(rule, section));
    return line;
}
