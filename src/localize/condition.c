/* Evaluates and prints conditions. */
#include "localize/condition.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

static bool matches_value(const struct mx_literal *literal, int value)
{
    for (size_t i = 0; i < literal->member_count; i++)
        if (literal->members[i] == value)
            return true;
    return literal->member_count == 0 && value >= literal->min && value <= literal->max;
}

bool mx_condition_matches_row(const struct mx_condition *condition, size_t row)
{
    for (size_t i = 0; i < condition->literal_count; i++)
        if (!matches_value(&condition->literals[i], condition->literals[i].feature->values[row]))
            return false;
    return true;
}

struct value_text {
    char text[96];
};

/* Returns item `index` of the list in braces in `name`. */
static struct value_text get_alternative(const char *name, int index)
{
    struct value_text result = {};
    const char *item = strchr(name, '{') + 1;
    for (; index > 0; index--)
        item = strchr(item, '|') + 1;
    MX_APPEND_TEXT(result.text, "%.*s", (int)strcspn(item, "|}"), item);
    return result;
}

static struct value_text format_value(const struct mx_feature *feature, int value)
{
    struct value_text result = {};
    switch (feature->kind) {
    case MX_FEATURE_FLAG:
        return get_alternative(feature->name, !value);
    case MX_FEATURE_ENUM:
        return get_alternative(feature->name, value);
    case MX_FEATURE_CODE:
        MX_APPEND_TEXT(result.text, "%02x", (unsigned)value);
        break;
    case MX_FEATURE_BINADE:
        MX_APPEND_TEXT(result.text, "2^%d", value);
        break;
    case MX_FEATURE_SIGNIFICAND:
        MX_APPEND_TEXT(result.text, "%.11g", 1 + ldexp(value, -MX_SIGNIFICAND_BITS));
        break;
    default:
        MX_APPEND_TEXT(result.text, "%d", value);
    }
    return result;
}

static void append_set(char *text, size_t size, const struct mx_literal *literal)
{
    const char *name = literal->feature->name, *suffix = strchr(name, '}');
    mx_append_text(text, size, "%.*s%s", (int)strcspn(name, "{"), name, suffix ? "" : " is ");
    for (size_t i = 0; i < literal->member_count; i++)
        mx_append_text(text, size, "%s%s",
                       i == 0                          ? ""
                       : i + 1 < literal->member_count ? ", "
                                                       : " or ",
                       format_value(literal->feature, literal->members[i]).text);
    mx_append_text(text, size, "%s", suffix ? suffix + 1 : "");
}

static void append_range(char *text, size_t size, const struct mx_literal *literal)
{
    const struct mx_feature *feature = literal->feature;
    /* Such a value stands for the real numbers up to the next value. */
    const bool is_floored =
        feature->kind == MX_FEATURE_BINADE || feature->kind == MX_FEATURE_SIGNIFICAND;
    const struct value_text min = format_value(feature, literal->min),
                            max = format_value(feature, literal->max + is_floored);
    mx_append_text(text, size, "%s is ", feature->name);
    if (literal->max == MX_MAX_FEATURE_VALUE)
        mx_append_text(text, size, "%s or more", min.text);
    else if (literal->min == -MX_MAX_FEATURE_VALUE && is_floored)
        mx_append_text(text, size, "%sbelow %s",
                       feature->kind == MX_FEATURE_BINADE ? "nonzero and " : "", max.text);
    else if (literal->min == -MX_MAX_FEATURE_VALUE)
        mx_append_text(text, size, "%s or less", max.text);
    else if (literal->min == literal->max && !is_floored)
        mx_append_text(text, size, "%s", min.text);
    else
        mx_append_text(text, size, "from %s to %s%s", min.text, is_floored ? "below " : "",
                       max.text);
}

void mx_append_condition(char *text, size_t size, const struct mx_condition *condition)
{
    for (size_t i = 0; i < condition->literal_count; i++) {
        mx_append_text(text, size, "%s", i ? " and " : "");
        (condition->literals[i].member_count ? append_set : append_range)(text, size,
                                                                          &condition->literals[i]);
    }
}
