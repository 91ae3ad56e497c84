/* Formats and parses mutants. */
#include <float.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "fault/mutant.h"

static const struct {
    const char *name, *syntax;
} parameters[] = {[MX_PARAMETER_BIT] = {"bit", "a decimal integer"},
                  [MX_PARAMETER_CODE] = {"code", "a hexadecimal integer"},
                  [MX_PARAMETER_BLOCK] = {"number", "a decimal integer"},
                  [MX_PARAMETER_LANE_XOR] = {"xor", "a decimal integer"},
                  [MX_PARAMETER_WIDTH] = {"bits", "a decimal integer"},
                  [MX_PARAMETER_OFFSET] = {"by", "a decimal integer"},
                  [MX_PARAMETER_SCALE_OFFSET] = {"by", "a decimal integer"},
                  [MX_PARAMETER_FACTOR] = {"factor", "a finite nonzero number"},
                  [MX_PARAMETER_EXPONENT_RANGE] = {
                      "range", "a range of 2 to 512 exponents, a power of two, such as -32..31"}};

static const char *const filter_names[] = {"any", "positive", "negative", "a", "b", nullptr};

static int encode_factor(float factor)
{
    int code;
    memcpy(&code, &factor, sizeof code);
    return code;
}

int mx_encode_decimal_factor(double factor, int digit_count)
{
    char digits[32];
    snprintf(digits, sizeof digits, "%.*g", digit_count, factor);
    return encode_factor(strtof(digits, nullptr));
}

static void append_factor(struct mx_mutant_text *text, int parameter)
{
    double factor = mx_float_to_double(mx_decode_factor(parameter));
    int digit_count = FLT_DIG;
    while (digit_count < FLT_DECIMAL_DIG &&
           mx_encode_decimal_factor(factor, digit_count) != parameter)
        digit_count++;
    MX_APPEND_TEXT(text->text, "%.*g", digit_count, factor);
}

static void append_parameter(struct mx_mutant_text *text, const struct mx_mutant *mutant)
{
    enum mx_fault_parameter_kind kind = mutant->fault->parameter;
    int value = mutant->parameter;
    MX_APPEND_TEXT(text->text, "%s=", parameters[kind].name);
    if (kind == MX_PARAMETER_FACTOR)
        append_factor(text, value);
    else if (kind == MX_PARAMETER_EXPONENT_RANGE)
        MX_APPEND_TEXT(text->text, "%d..%d", mx_get_range_min_exponent(value),
                       mx_get_range_min_exponent(value) + (1 << mx_get_range_bit_count(value)) - 1);
    else
        MX_APPEND_TEXT(text->text, kind == MX_PARAMETER_CODE ? "%02x" : "%d", value);
}

struct mx_lane_set_text mx_lane_set_format(const struct mx_lane_set *set)
{
    struct mx_lane_set_text lanes = {""};
    for (size_t lane = 0; lane < MX_LANE_SET_SIZE; lane++) {
        if (!mx_lane_set_has_lane(set, lane))
            continue;
        size_t first = lane;
        while (lane + 1 < MX_LANE_SET_SIZE && mx_lane_set_has_lane(set, lane + 1))
            lane++;
        MX_APPEND_TEXT(lanes.text, "%s%zu", *lanes.text ? "," : "", first);
        if (lane > first)
            MX_APPEND_TEXT(lanes.text, "-%zu", lane);
    }
    return lanes;
}

struct mx_mutant_text mx_mutant_format(const struct mx_mutant *mutant)
{
    struct mx_mutant_text text = {""};
    MX_APPEND_TEXT(text.text, "%s%s", mutant->fault->name, mutant->fault->parameter ? " " : "");
    if (mutant->fault->parameter)
        append_parameter(&text, mutant);
    if (mutant->filter)
        MX_APPEND_TEXT(text.text, " only=%s", filter_names[mutant->filter]);
    if (mutant->has_lanes)
        MX_APPEND_TEXT(text.text, " lanes=%s", mx_lane_set_format(&mutant->lanes).text);
    return text;
}

static void append_lanes(struct mx_mutant_text *text, const char *prefix,
                         const struct mx_lane_set *lanes)
{
    MX_APPEND_TEXT(text->text, "%s lane%s %s", prefix,
                   mx_get_plural_suffix(mx_lane_set_count(lanes)), mx_lane_set_format(lanes).text);
}

struct mx_mutant_text mx_mutant_describe(const struct mx_mutant *mutant,
                                         const struct mx_lane_set *fault_free_lanes)
{
    struct mx_mutant_text text = {""};
    MX_APPEND_TEXT(text.text, "%s", mutant->fault->description);
    if (mutant->filter)
        MX_APPEND_TEXT(text.text,
                       mx_is_operand_filter(mutant->filter) ? ", in operand %s" : ", for %s values",
                       filter_names[mutant->filter]);
    if (!mutant->has_lanes)
        return text;
    append_lanes(&text, ", in", &mutant->lanes);
    if (fault_free_lanes)
        append_lanes(&text, ", and not in", fault_free_lanes);
    else
        MX_APPEND_TEXT(text.text, " only");
    return text;
}

static bool parse_lanes(struct mx_mutant *mutant, const char *text, const char *end)
{
    for (char *next = nullptr;; text = next + 1) {
        long first = strtol(text, &next, 10), last = first;
        if (next != text && *next == '-')
            last = strtol(text = next + 1, &next, 10);
        if (next == text || next > end || first < 0 || first > last || last >= MX_LANE_SET_SIZE)
            return false;
        for (long lane = first; lane <= last; lane++)
            mx_mutant_add_lane(mutant, (size_t)lane);
        if (*next != ',')
            return next == end;
    }
}

static bool parse_exponent_range(int *range, const char *text, const char *end)
{
    char *separator = nullptr, *next = nullptr;
    long min_exponent = strtol(text, &separator, 10);
    if (separator == text || strncmp(separator, "..", 2) != 0 || min_exponent < INT16_MIN ||
        min_exponent > INT16_MAX)
        return false;
    long max_exponent = strtol(separator + 2, &next, 10);
    for (int bit_count = 1; bit_count <= MX_MAX_EXPONENT_BITS; bit_count++) {
        *range = MX_EXPONENT_RANGE((int)min_exponent, bit_count);
        if (max_exponent == min_exponent + (1 << bit_count) - 1)
            return next == end && next != separator + 2;
    }
    return false;
}

static bool parse_parameter(struct mx_mutant *mutant, const char *text, const char *end)
{
    char *next = nullptr;
    if (mutant->fault->parameter == MX_PARAMETER_EXPONENT_RANGE)
        return parse_exponent_range(&mutant->parameter, text, end);
    if (mutant->fault->parameter == MX_PARAMETER_FACTOR) {
        mutant->parameter = encode_factor(strtof(text, &next));
        return next == end && mx_float_is_regular(mx_decode_factor(mutant->parameter));
    }
    long value = strtol(text, &next, mutant->fault->parameter == MX_PARAMETER_CODE ? 16 : 10);
    mutant->parameter = (int)value;
    return next != text && next == end && value == mutant->parameter;
}

/* Returns the text after "`name`=" at the start of `token`, or nullptr. */
static const char *match_key(const char *token, const char *name)
{
    size_t length = name ? strlen(name) : 0;
    return name && strncmp(token, name, length) == 0 && token[length] == '=' ? token + length + 1
                                                                             : nullptr;
}

static bool parse_filter(struct mx_mutant *mutant, const char *text, const char *end)
{
    const int filter = mx_find_name_index(filter_names, text, (size_t)(end - text));
    mutant->filter = (enum mx_mutant_filter)MX_MAX(filter, 0);
    return filter >= 0;
}

static const struct mx_fault *find_fault(const char *name, size_t length)
{
    const struct mx_fault *fault;
    for (size_t index = 0; (fault = mx_get_fault(index)); index++)
        if (strlen(fault->name) == length && memcmp(fault->name, name, length) == 0)
            break;
    return fault;
}

bool mx_mutant_parse(struct mx_mutant *mutant, const char **text, struct mxref_error *error)
{
    const char *token = *text + strspn(*text, " \t"), *end = token + strcspn(token, " \t");
    *mutant = (struct mx_mutant){.fault = find_fault(token, (size_t)(end - token))};
    if (!mutant->fault)
        return MX_FAIL(error, "no known fault is called '%s'; 'mxref coverage --list' lists them",
                       mx_make_excerpt(token, (size_t)(end - token)).text);
    const char *missing_parameter = parameters[mutant->fault->parameter].name;
    for (;;) {
        *text = token = end + strspn(end, " \t");
        end = token + strcspn(token, " \t");
        const struct mx_excerpt excerpt = mx_make_excerpt(token, (size_t)(end - token));
        const char *parameter_text = match_key(token, missing_parameter);
        const char *lanes_text = match_key(token, "lanes"), *filter_text = match_key(token, "only");
        if (parameter_text) {
            if (!parse_parameter(mutant, parameter_text, end))
                return MX_FAIL(error, "cannot read '%s': %s takes %s", excerpt.text,
                               missing_parameter, parameters[mutant->fault->parameter].syntax);
            missing_parameter = nullptr;
        } else if (lanes_text) {
            if (!parse_lanes(mutant, lanes_text, end))
                return MX_FAIL(error,
                               "cannot read '%s': lanes takes indices from 0 to %d and ascending "
                               "ranges, such as 3,16-31",
                               excerpt.text, MX_LANE_SET_SIZE - 1);
        } else if (filter_text) {
            if (!parse_filter(mutant, filter_text, end))
                return MX_FAIL(error,
                               "cannot read '%s': only takes any, positive, negative, a or b",
                               excerpt.text);
        } else {
            return !missing_parameter ||
                   MX_FAIL(error, "%s needs %s=N", mutant->fault->name, missing_parameter);
        }
    }
}
