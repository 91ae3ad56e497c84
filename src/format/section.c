/* Resolves keys into a section: defaults, presets, conditions of keys and the order of fields. */
#include "format/section.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "format/consistency.h"

static bool has_float_scale(enum mx_operation operation, const struct mx_keys *keys)
{
    struct mx_format a = mx_get_operand_format(operation == MX_DOT ? keys->a : keys->format);
    struct mx_format b = mx_get_operand_format(operation == MX_DOT ? keys->b : keys->format);
    return mx_has_float_scale(&a) || mx_has_float_scale(&b);
}

static void apply_preset_text(struct mx_keys *keys, const char *text)
{
    struct mx_keys preset = {0};
    struct mxref_error ignored_error; /* the tests parse every row */
    (void)mx_keys_parse(&preset, text, strlen(text), &ignored_error);
    mx_keys_override(keys, &preset);
}

/* Each key's default, which may depend on the other keys in `given`. */
static struct mx_keys get_default_keys(enum mx_operation operation, const struct mx_keys *given)
{
    struct mx_keys defaults = {0};
    for (const struct mx_key *key = mx_key_table; key < mx_key_table + mx_key_count; key++)
        mx_key_unset(&defaults, key);
    if (mx_key_is_given(given, MX_GET_KEY(a)))
        defaults.b = given->a;
    if (mx_key_is_given(given, MX_GET_KEY(b)))
        defaults.a = given->b;

    struct mx_keys keys = defaults;
    mx_keys_override(&keys, given);
    defaults.block = operation == MX_DOT ? MX_MIN(mx_get_operand_format(keys.a).block_size,
                                                  mx_get_operand_format(keys.b).block_size)
                                         : mx_formats[keys.format].block_size;
    defaults.length = mx_key_is_given(given, MX_GET_KEY(block)) ? given->block : defaults.block;
    if (operation == MX_DOT) {
        const struct mx_preset *preset = &mx_presets[keys.acc];
        apply_preset_text(&defaults, preset->keys);
        if (preset->f16_keys && keys.out == MX_F16 && keys.sum_type == MX_SUM_OUT)
            apply_preset_text(&defaults, preset->f16_keys);
    }
    return defaults;
}

static struct mx_keys resolve_keys(enum mx_operation operation, const struct mx_keys *given)
{
    struct mx_keys keys = get_default_keys(operation, given);
    mx_keys_override(&keys, given);
    return keys;
}

/* The key's condition as text if `keys` do not meet it, or else nullptr. */
static const char *get_unmet_condition(const struct mx_key *key, enum mx_operation operation,
                                       const struct mx_keys *keys)
{
    switch (key->condition) {
    case MX_ALWAYS:
        return nullptr;
    case MX_IF_POWER_SCALE:
        return has_float_scale(operation, keys) ? "a format with E8M0 scales" : nullptr;
    case MX_IF_FLOAT_SCALE:
        return has_float_scale(operation, keys) ? nullptr : "the format nvfp4";
    case MX_IF_THRESHOLD:
        return keys->scale == MX_THRESHOLD && !has_float_scale(operation, keys) ? nullptr
                                                                                : "scale=threshold";
    case MX_IF_STOCHASTIC:
        return mx_is_stochastic(keys->round) ? nullptr : "round=sra, srb or src";
    case MX_IF_FIXED:
        return MX_GET_FIXED_BITS(keys->out) ? nullptr : "a fixed-point out";
    case MX_IF_FLOAT_OUT:
        return MX_GET_FIXED_BITS(keys->out) ? "a floating-point out" : nullptr;
    case MX_IF_HARDWARE:
        return mx_has_hardware_accumulator(keys) ? nullptr : "acc=custom or a preset";
    case MX_IF_INEXACT:
        return keys->acc == MX_ACC_EXACT ? "an acc other than exact" : nullptr;
    }
    unreachable();
}

bool mx_key_check_effect(const struct mx_key *key, enum mx_operation operation,
                         const struct mx_keys *given, struct mxref_error *error)
{
    if (!mx_key_is_applicable(key, operation))
        return MX_FAIL(error, "%s has no key '%s'", mx_operations[operation].name, key->name);
    if (key->condition == MX_ALWAYS || mx_key_get(given, key) == key->default_value)
        return true;
    struct mx_keys keys = resolve_keys(operation, given);
    const char *requirement = get_unmet_condition(key, operation, &keys);
    return !requirement ||
           MX_FAIL(error, "%s=%s needs %s", key->name,
                   mx_format_key_value(key, mx_key_get(given, key)).text, requirement);
}

struct mx_keys mx_get_effective_keys(enum mx_operation operation, const struct mx_keys *given)
{
    struct mx_keys keys = *given;
    struct mxref_error ignored_error;
    for (const struct mx_key *key = mx_key_table; key < mx_key_table + mx_key_count; key++)
        if (mx_key_is_given(given, key) &&
            !mx_key_check_effect(key, operation, given, &ignored_error))
            mx_key_unset(&keys, key);
    return keys;
}

void mx_section_init_ports(struct mx_section *section)
{
    mx_init_ports(section->ports, section->operation, &section->keys);
}

bool mx_section_update_accumulator(struct mx_section *section, struct mxref_error *error)
{
    const struct mx_keys *keys = &section->keys;
    section->accumulator = mx_resolve_accumulator(keys);
    return mx_check_consistency(section->operation, keys, section->ports, error) &&
           (!mx_has_hardware_accumulator(keys) ||
            mx_check_accumulator(&section->accumulator, keys, section->ports, error));
}

bool mx_section_init(struct mx_section *section, enum mx_operation operation,
                     const struct mx_keys *given, struct mxref_error *error)
{
    const struct mx_keys defaults = get_default_keys(operation, given);
    struct mx_keys keys = resolve_keys(operation, given);
    keys.given = 0;
    for (const struct mx_key *key = mx_key_table; key < mx_key_table + mx_key_count; key++) {
        if (mx_key_is_given(given, key) && !mx_key_check_effect(key, operation, given, error))
            return false;
        int value = mx_key_get(&keys, key);
        if (mx_key_is_applicable(key, operation) &&
            (key->is_always_written || value != mx_key_get(&defaults, key)))
            mx_key_set(&keys, key, value);
    }
    /* sum-type selects between a preset's keys and f16_keys, so the header must show it. */
    if (operation == MX_DOT && keys.out == MX_F16 && keys.sum_type == MX_SUM_F32 &&
        mx_presets[keys.acc].f16_keys)
        mx_key_set(&keys, MX_GET_KEY(sum_type), MX_SUM_F32);
    if (operation != MX_DOT && MX_GET_FIXED_BITS(keys.out))
        return MX_FAIL(error, "only dot takes a fixed-point out, but %s has out=%s",
                       mx_operations[operation].name,
                       mx_format_key_value(MX_GET_KEY(out), keys.out).text);

    *section = (struct mx_section){.operation = operation, .keys = keys};
    mx_section_init_ports(section);
    return mx_section_update_accumulator(section, error);
}

bool mx_section_parse(struct mx_section *section, const char *text, size_t length,
                      struct mxref_error *error)
{
    size_t start = 0;
    while (start < length && isblank((unsigned char)text[start]))
        start++;
    size_t end = start;
    while (end < length && !isblank((unsigned char)text[end]))
        end++;
    enum mx_operation operation = MX_DECODE;
    struct mx_keys given = {0};
    return mx_operation_parse(&operation, text + start, end - start, error) &&
           mx_keys_parse(&given, text + end, length - end, error) &&
           mx_section_init(section, operation, &given, error);
}

struct mx_keys_text mx_format_section(const struct mx_section *section)
{
    struct mx_keys_text line;
    snprintf(line.text, sizeof line.text, "%s %.1500s", mx_operations[section->operation].name,
             mx_format_keys(&section->keys, false).text);
    return line;
}

bool mx_has_same_fields(const struct mx_section *a, const struct mx_section *b)
{
    for (int port = 0; port < MX_PORT_COUNT; port++)
        if (a->ports[port].lane_count != b->ports[port].lane_count ||
            a->ports[port].field_size != b->ports[port].field_size)
            return false;
    return true;
}

int mx_section_compare(const struct mx_section *a, const struct mx_section *b)
{
    int left = (int)a->operation, right = (int)b->operation;
    for (size_t row = 0; row < mx_key_count && left == right; row++) {
        left = mx_key_get(&a->keys, &mx_key_table[row]);
        right = mx_key_get(&b->keys, &mx_key_table[row]);
    }
    return (left > right) - (left < right);
}

/* The next segment of an operand at first_lane: its block's scale, or all unscaled elements. */
static struct mx_segment get_operand_segment(const struct mx_section *section,
                                             enum mx_port_id element_port, size_t first_lane)
{
    enum mx_port_id scale_port = element_port == MX_X ? MX_X_SCALE : MX_Y_SCALE;
    if (section->ports[scale_port].lane_count)
        return (struct mx_segment){.port = scale_port,
                                   .first_lane = first_lane / (size_t)section->keys.block,
                                   .lane_count = 1};
    return (struct mx_segment){.port = element_port,
                               .first_lane = 0,
                               .lane_count = section->ports[element_port].lane_count};
}

bool mx_advance_segment(const struct mx_section *section, bool is_output,
                        struct mx_segment *segment)
{
    const struct mx_port *ports = section->ports;
    size_t block_size = (size_t)section->keys.block;
    size_t end_lane = segment->first_lane + segment->lane_count;
    int next_port = (int)segment->port + 1;
    if (segment->lane_count == 0) {
        next_port = is_output ? MX_FIRST_OUTPUT : MX_X;
    } else if (segment->port == MX_X_SCALE || segment->port == MX_Y_SCALE) {
        enum mx_port_id element_port = segment->port == MX_X_SCALE ? MX_X : MX_Y;
        size_t first_lane = segment->first_lane * block_size;
        *segment = (struct mx_segment){
            .port = element_port,
            .first_lane = first_lane,
            .lane_count = MX_MIN(block_size, ports[element_port].lane_count - first_lane)};
        return true;
    } else if (end_lane < ports[segment->port].lane_count) {
        *segment = get_operand_segment(section, segment->port, end_lane);
        return true;
    }
    for (; next_port < (is_output ? MX_PORT_COUNT : MX_FIRST_OUTPUT); next_port++) {
        enum mx_port_id port = (enum mx_port_id)next_port;
        if (ports[port].lane_count == 0 || port == MX_X_SCALE || port == MX_Y_SCALE)
            continue;
        *segment = port == MX_X || port == MX_Y
                       ? get_operand_segment(section, port, 0)
                       : (struct mx_segment){
                             .port = port, .first_lane = 0, .lane_count = ports[port].lane_count};
        return true;
    }
    return false;
}

size_t mx_count_fields(const struct mx_section *section, bool is_output)
{
    size_t count = 0;
    for (int port = 0; port < MX_PORT_COUNT; port++)
        if (mx_is_port_in_set(port, is_output ? MX_OUTPUTS : MX_INPUTS))
            count += section->ports[port].lane_count;
    return count;
}
