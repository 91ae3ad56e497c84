/* Splits the arguments into tokens, assigns them to a case's fields, and parses each. */
#include "explain/value_parser.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cases/fields.h"
#include "decimal/numeral.h"

/* The fields between two slashes: an operand with its scales, or one other port. */
struct field_group {
    enum mx_port_id port;
    size_t field_count;
    size_t first_token, token_count;
};

struct token_field {
    enum mx_port_id port;
    size_t row, lane;
    const char *token; /* nullptr if the field is omitted */
};

struct value_parser {
    struct mx_parsed_values *parsed;
    const struct mx_section *section;
    char *text;
    const char **tokens; /* without the slashes */
    size_t token_count;
    const char *answer;
    struct field_group groups[MX_FIRST_OUTPUT];
    size_t group_count, slash_count;
    struct token_field *fields;
    size_t field_count;
};

static const char hex_digits[] = "0123456789abcdefABCDEF";

static struct mx_excerpt make_token_excerpt(const char *token)
{
    return mx_make_excerpt(token, strlen(token));
}

static bool is_scale(enum mx_port_id port)
{
    return port == MX_X_SCALE || port == MX_Y_SCALE;
}

static void init_groups(struct value_parser *parser)
{
    for (int port = 0; port < MX_FIRST_OUTPUT; port++) {
        size_t count = parser->section->ports[port].lane_count;
        if (is_scale(port))
            parser->groups[parser->group_count - 1].field_count += count;
        else if (count > 0)
            parser->groups[parser->group_count++] =
                (struct field_group){.port = port, .field_count = count};
    }
}

static const char *get_group_name(const struct mx_section *section, enum mx_port_id port)
{
    bool is_dot = mx_operations[section->operation].is_reduction;
    switch (port) {
    case MX_X:
        return is_dot                                  ? "a"
               : section->ports[MX_X_SCALE].lane_count ? "the scale and elements"
                                                       : "the values";
    case MX_Y:
        return "b";
    case MX_ADDEND:
        return "the addend";
    case MX_RANDOM:
        return "the random words";
    default:
        return !is_dot               ? "the tensor scale"
               : port == MX_X_TENSOR ? "a's tensor scale"
                                     : "b's tensor scale";
    }
}

/* Appends the syntax of a case to the message in `error`, and returns false. */
static bool fail_with_syntax(const struct value_parser *parser, struct mxref_error *error)
{
    struct mxref_error cause = *error;
    char syntax[256] = "";
    for (size_t i = 0, length = 0; i < parser->group_count; i++)
        length += (size_t)snprintf(
            syntax + length, sizeof syntax - length, "%s%s (%zu)", i ? " / " : "",
            get_group_name(parser->section, parser->groups[i].port), parser->groups[i].field_count);
    return MX_FAIL(error, "%s; a case is: %s", cause.message, syntax);
}

static bool join_arguments(struct value_parser *parser, char *const *arguments,
                           size_t argument_count, struct mxref_error *error)
{
    size_t length = 0;
    for (size_t i = 0; i < argument_count; i++)
        length += strlen(arguments[i]) + 1;
    parser->text = mx_allocate(length + 1, 1, error);
    parser->tokens = mx_allocate(length, sizeof *parser->tokens, error);
    if (!parser->text || !parser->tokens)
        return false;
    char *end = parser->text;
    for (size_t i = 0; i < argument_count; i++)
        end = stpcpy(stpcpy(end, i ? " " : ""), arguments[i]);
    return true;
}

/* A pasted list has brackets and commas; a pasted case may have an answer and a comment. */
static bool split_tokens(struct value_parser *parser, struct mxref_error *error)
{
    char *text = parser->text, *rest = nullptr;
    text[strcspn(text, "#")] = '\0';
    char *colon = strchr(text, ':');
    if (colon) {
        *colon++ = '\0';
        size_t length = strlen(colon);
        while (length > 0 && strchr(" \t\r\n", colon[length - 1]))
            colon[--length] = '\0';
        parser->answer = colon;
    }
    for (char *token; (token = strtok_r(rest ? nullptr : text, " \t\r\n,[]()", &rest));) {
        if (strchr(token, '='))
            return MX_FAIL(error, "unexpected '%s' (on the command line a key is --key value)",
                           make_token_excerpt(token).text);
        if (strcmp(token, "/") != 0) {
            parser->tokens[parser->token_count++] = token;
            parser->groups[parser->slash_count].token_count++;
        } else if (++parser->slash_count == parser->group_count) {
            return MX_FAIL(error, "too many / separators: at most %zu", parser->group_count - 1) ||
                   fail_with_syntax(parser, error);
        }
    }
    return parser->token_count > 0 || MX_FAIL(error, "there is no value to explain") ||
           fail_with_syntax(parser, error);
}

/*
 * With no slash, a group of one field takes one token, and the other groups share the rest
 * equally.
 */
static bool distribute_tokens(struct value_parser *parser, struct mxref_error *error)
{
    struct field_group *first = parser->groups, *end = first + parser->group_count;
    bool is_complete = parser->token_count == mx_count_fields(parser->section, false),
         has_equal_lists = true;
    size_t scalar_count = 0;
    for (const struct field_group *group = first + 1; group < end; group++) {
        scalar_count += group->field_count == 1;
        has_equal_lists = has_equal_lists &&
                          (group->field_count == 1 || group->field_count == first->field_count);
    }
    size_t list_count = parser->group_count - scalar_count,
           list_token_count = parser->token_count - scalar_count;
    if (!is_complete &&
        (parser->token_count <= scalar_count || !has_equal_lists || list_token_count % list_count))
        return MX_FAIL(error, "put a / between the parts of a shortened case") ||
               fail_with_syntax(parser, error);
    for (struct field_group *group = first; group < end; group++)
        group->token_count = is_complete || (group > first && group->field_count == 1)
                                 ? group->field_count
                                 : list_token_count / list_count;
    return true;
}

static bool assign_single_case(struct value_parser *parser, struct mxref_error *error)
{
    if (parser->slash_count == 0 && !distribute_tokens(parser, error))
        return false;
    for (size_t i = 0, first_token = 0; i < parser->group_count;
         first_token += parser->groups[i++].token_count) {
        struct field_group *group = &parser->groups[i];
        group->first_token = first_token;
        if (group->token_count > group->field_count)
            return MX_FAIL(error, "%zu fields are too many for %s", group->token_count,
                           get_group_name(parser->section, group->port)) ||
                   fail_with_syntax(parser, error);
    }
    const struct field_group *group = parser->groups;
    size_t field_index = 0;
    for (struct mx_segment segment = {0}; mx_advance_segment(parser->section, false, &segment);) {
        if (field_index == group->field_count) {
            group++;
            field_index = 0;
        }
        for (size_t i = 0; i < segment.lane_count; i++, field_index++)
            parser->fields[parser->field_count++] =
                (struct token_field){.port = segment.port,
                                     .lane = segment.first_lane + i,
                                     .token = field_index < group->token_count
                                                  ? parser->tokens[group->first_token + field_index]
                                                  : nullptr};
    }
    parser->parsed->cases.batch.row_count = 1;
    return true;
}

static bool assign_tokens(struct value_parser *parser, struct mxref_error *error)
{
    struct mx_cases *cases = &parser->parsed->cases;
    size_t field_count = mx_count_fields(parser->section, false);
    parser->fields =
        mx_allocate(MX_MAX(field_count, parser->token_count), sizeof *parser->fields, error);
    if (!parser->fields)
        return false;
    if (field_count > 1 || parser->answer)
        return assign_single_case(parser, error);
    if (parser->token_count > cases->capacity)
        return MX_FAIL(error, "%zu values are too many: explain takes at most %zu",
                       parser->token_count, cases->capacity);
    for (size_t row = 0; row < parser->token_count; row++)
        parser->fields[parser->field_count++] =
            (struct token_field){.port = MX_X, .row = row, .token = parser->tokens[row]};
    cases->batch.row_count = parser->token_count;
    return true;
}

static bool is_hex(const char *token)
{
    return *token && !token[strspn(token, hex_digits)];
}

static bool has_hex_prefix(const char *token)
{
    return token[0] == '0' && (token[1] == 'x' || token[1] == 'X') && is_hex(token + 2);
}

static bool is_full_width_hex(const struct value_parser *parser, const struct token_field *field)
{
    size_t byte_count = mx_ceil_divide((size_t)parser->section->ports[field->port].bit_width, 8);
    return is_hex(field->token) && strlen(field->token) == 2 * byte_count;
}

/* Returns true if the token cannot be meant as a number. */
static bool is_unambiguous_hex(const struct value_parser *parser, const struct token_field *field)
{
    const char *token = field->token;
    return is_hex(token) && (parser->section->operation == MX_DECODE || !mx_is_numeral(token) ||
                             (token[0] == '0' && is_full_width_hex(parser, field)));
}

static bool set_bits(const struct mx_batch *batch, const struct token_field *field,
                     struct mxref_error *error)
{
    const struct mx_port *port = &batch->section->ports[field->port];
    return mx_parse_field(
        field->token, port,
        (char *)mx_get_row(batch, field->port, field->row) + field->lane * port->field_size, error);
}

static bool set_random_word(const struct mx_batch *batch, const struct token_field *field,
                            struct mxref_error *error)
{
    uint64_t value = 0;
    const char *digits = field->token + (*field->token == '+');
    int bit_width = batch->section->ports[MX_RANDOM].bit_width;
    if (!mx_parse_unsigned(&value, digits, strlen(digits)) || value > mx_make_low_mask(bit_width))
        return MX_FAIL(error, "'%s' is not a random word of %d bits",
                       make_token_excerpt(field->token).text, bit_width);
    mx_set_field(batch, MX_RANDOM, field->row, field->lane, value);
    return true;
}

/* Rounds only to a wide type: a narrow code that differs from the token would mislead. */
static bool set_number(struct mx_parsed_values *parsed, const struct token_field *field,
                       struct mxref_error *error)
{
    const struct mx_batch *batch = &parsed->cases.batch;
    const struct mx_type *type = batch->section->ports[field->port].type;
    if (field->port == MX_RANDOM)
        return set_random_word(batch, field, error);
    if (!mx_is_numeral(field->token))
        return MX_FAIL(error, "'%s' is neither a number nor bits in hexadecimal",
                       make_token_excerpt(field->token).text);
    if (mx_set_field_from_numeral(batch, field->port, field->row, field->lane, field->token))
        return true;
    if (!type)
        return MX_FAIL(error, "the fixed-point addend cannot hold %s",
                       make_token_excerpt(field->token).text);
    if (type->bit_width <= 8)
        return MX_FAIL(error,
                       "%s has no value %s: 'mxref formats %s' lists them, and bits start with 0x",
                       type->name, make_token_excerpt(field->token).text, type->name);
    if (parsed->rounded_count++ == 0)
        parsed->first_rounded = make_token_excerpt(field->token);
    return true;
}

static void set_default(struct mx_parsed_values *parsed, const struct token_field *field)
{
    const struct mx_batch *batch = &parsed->cases.batch;
    bool is_factor =
        is_scale(field->port) || field->port == MX_X_TENSOR || field->port == MX_Y_TENSOR;
    if (is_factor || field->port == MX_ADDEND)
        mx_set_field_from_numeral(batch, field->port, 0, field->lane, is_factor ? "1" : "0");
    else
        mx_set_field(batch, field->port, 0, field->lane, 0);
    parsed->defaulted_count++;
}

/* A token such as 40 or 40e00000 is ambiguous. It is bits if the line resembles a case file's. */
static bool set_fields(struct value_parser *parser, struct mxref_error *error)
{
    const struct token_field *end = parser->fields + parser->field_count;
    bool are_all_full_width = true, has_unambiguous_hex = false;
    for (const struct token_field *field = parser->fields; field < end; field++) {
        if (field->token && !has_hex_prefix(field->token)) {
            are_all_full_width = are_all_full_width && is_full_width_hex(parser, field);
            has_unambiguous_hex = has_unambiguous_hex || is_unambiguous_hex(parser, field);
        }
    }
    struct mx_parsed_values *parsed = parser->parsed;
    for (const struct token_field *field = parser->fields; field < end; field++) {
        if (!field->token) {
            set_default(parsed, field);
            continue;
        }
        bool is_unambiguous = has_hex_prefix(field->token) || is_unambiguous_hex(parser, field);
        bool is_bits = is_unambiguous || (is_full_width_hex(parser, field) &&
                                          (are_all_full_width || strlen(field->token) >= 8));
        if (is_bits && !is_unambiguous && !(are_all_full_width && has_unambiguous_hex) &&
            !parsed->ambiguous_token.text[0])
            parsed->ambiguous_token = make_token_excerpt(field->token);
        if (!(is_bits ? set_bits(&parsed->cases.batch, field, error)
                      : set_number(parsed, field, error)))
            return false;
    }
    return true;
}

static bool set_answers(const struct value_parser *parser, struct mxref_error *error)
{
    const struct mx_cases *cases = &parser->parsed->cases;
    enum mx_hex_prefix prefix = MX_PREFIX_UNDETERMINED;
    memset(cases->answer_statuses, MX_UNANSWERED, cases->batch.row_count);
    return !parser->answer ||
           mx_parse_answer(parser->answer, strlen(parser->answer), &prefix, cases, 0, error) ||
           MX_FAIL_WITH_PREFIX(error, "after the colon: ");
}

static void free_parser(struct value_parser *parser)
{
    free(parser->text);
    free(parser->tokens);
    free(parser->fields);
}

bool mx_parse_case_values(struct mx_parsed_values *parsed, const struct mx_section *section,
                          char *const *arguments, size_t argument_count, struct mxref_error *error)
{
    *parsed = (struct mx_parsed_values){0};
    [[gnu::cleanup(free_parser)]] struct value_parser parser = {.parsed = parsed,
                                                                .section = section};
    init_groups(&parser);
    return mx_cases_reset(&parsed->cases, section, error) &&
           join_arguments(&parser, arguments, argument_count, error) &&
           split_tokens(&parser, error) && assign_tokens(&parser, error) &&
           set_fields(&parser, error) && set_answers(&parser, error);
}
