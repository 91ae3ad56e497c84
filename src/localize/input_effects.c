/* Effects that the emulator reproduces from the case with one input replaced. */
#include <math.h>

#include "emu/row.h"
#include "engine/engine.h"
#include "localize/effect.h"
#include "localize/values.h"

/* A substitution that matches none of this many evenly spaced fields is abandoned. */
constexpr size_t PROBE_COUNT = 12;

#define PORT_BIT(name) (1U << MX_##name)
constexpr unsigned SCALE_PORTS = PORT_BIT(X_SCALE) | PORT_BIT(Y_SCALE);
constexpr unsigned TENSOR_PORTS = PORT_BIT(X_TENSOR) | PORT_BIT(Y_TENSOR);
constexpr unsigned INPUT_PORTS = (1U << MX_FIRST_OUTPUT) - 1;

/* Each of these overwrites `port` of `row`, or returns false if it does not apply. */

static bool take_previous(const struct mx_batch *row, enum mx_port_id port,
                          const struct mx_marked_case *source)
{
    if (source->previous.row_count)
        memcpy(row->ports[port], source->previous.ports[port],
               mx_get_row_size(&row->section->ports[port]));
    return source->previous.row_count;
}

static bool take_other_operand(const struct mx_batch *row, enum mx_port_id port,
                               const struct mx_marked_case *source)
{
    static const enum mx_port_id other_ports[MX_FIRST_OUTPUT] = {[MX_X_SCALE] = MX_Y_SCALE,
                                                                 [MX_Y_SCALE] = MX_X_SCALE,
                                                                 [MX_X_TENSOR] = MX_Y_TENSOR,
                                                                 [MX_Y_TENSOR] = MX_X_TENSOR};
    const struct mx_port *ports = row->section->ports;
    if (ports[other_ports[port]].type != ports[port].type)
        return false;
    memcpy(row->ports[port], source->expected.ports[other_ports[port]],
           mx_get_row_size(&ports[port]));
    return true;
}

static bool take_one(const struct mx_batch *row, enum mx_port_id port,
                     const struct mx_marked_case *)
{
    const struct mx_port *layout = &row->section->ports[port];
    for (size_t lane = 0; lane < layout->lane_count; lane++)
        mx_set_field(row, port, 0, lane,
                     (uint64_t)layout->type->bias << layout->type->fraction_bits);
    return true;
}

static bool take_reciprocal(const struct mx_batch *row, enum mx_port_id port,
                            const struct mx_marked_case *)
{
    float *scale = row->ports[port];
    *scale = 1 / *scale;
    return isnormal(*scale);
}

static bool clear_fraction(const struct mx_batch *row, enum mx_port_id port,
                           const struct mx_marked_case *)
{
    const struct mx_port *layout = &row->section->ports[port];
    for (size_t lane = 0; lane < layout->lane_count; lane++)
        mx_set_field(row, port, 0, lane,
                     mx_get_field(row, port, 0, lane) &
                         ~mx_make_low_mask(layout->type->fraction_bits));
    return true;
}

static const struct substitution {
    bool (*apply)(const struct mx_batch *row, enum mx_port_id port,
                  const struct mx_marked_case *source);
    unsigned port_mask;
    const char *text;
} substitutions[] = {
    {take_previous, INPUT_PORTS, "taken from the previous case"},
    {take_one, SCALE_PORTS | TENSOR_PORTS, "ignored"},
    {take_other_operand, SCALE_PORTS | TENSOR_PORTS, "taken from the other operand"},
    {take_reciprocal, TENSOR_PORTS, "inverted"},
    {clear_fraction, SCALE_PORTS | TENSOR_PORTS, "cut to a power of two"}};

static bool matches_field(const struct mx_effect_search *search,
                          const struct mx_marked_case *source, const struct mx_batch *predicted,
                          size_t lane)
{
    const struct mx_section *section = predicted->section;
    const double value = mx_approximate_value(mx_read_field_value(predicted, search->port, lane));
    if (section->operation == MX_DOT && search->port == MX_RESULT)
        return mx_is_matching_sum(mx_get_sum_pair(source, 0), value, fabs(value));
    const double actual =
        mx_approximate_value(mx_read_field_value(&source->actual, search->port, lane));
    return value == actual || (isnan(value) && isnan(actual));
}

struct substituted_ports {
    const struct substitution *substitution;
    unsigned port_mask;
};

static size_t count_matches(const struct mx_effect_search *search, const struct mx_batch *row,
                            struct substituted_ports ports, size_t stride)
{
    size_t count = 0;
    bool is_applicable = false;
    for (size_t i = 0; i < search->field_count; i += stride) {
        const struct mx_failed_field *field = &search->fields[i];
        const struct mx_marked_case source = mx_case_sample_get(search->sample, field->case_index);
        if (i == 0 || field->case_index != (field - stride)->case_index) {
            mx_batch_copy(row, 0, &source.expected, MX_INPUTS);
            is_applicable = true;
            for (unsigned mask = ports.port_mask; mask; mask &= mask - 1)
                is_applicable &= ports.substitution->apply(row, __builtin_ctz(mask), &source);
            mx_engine_run_serial((struct mx_engine){.kind = MX_ENGINE_EMU}, row);
        }
        count += is_applicable && matches_field(search, &source, row, field->lane);
    }
    return count;
}

static void propose_substitution(struct mx_effect_search *search, const struct mx_batch *row,
                                 struct substituted_ports ports, const char *name)
{
    if (count_matches(search, row, ports, mx_ceil_divide(search->field_count, PROBE_COUNT)) &&
        mx_propose_effect(search, count_matches(search, row, ports, 1), "is right for %s %s", name,
                          ports.substitution->text))
        search->uses_other_input = ports.substitution->apply == take_previous;
}

bool mx_search_input_effects(struct mx_effect_search *search, struct mxref_error *error)
{
    const struct mx_section *section = search->sample->section;
    struct mx_batch row = {.section = section, .row_count = 1};
    [[gnu::cleanup(mx_free_pointer)]] void *memory =
        mx_batch_allocate(&row, MX_ALL_PORTS, 1, error);
    if (!memory)
        return false;
    unsigned present_mask = 0;
    for (int port = 0; port < MX_FIRST_OUTPUT; port++)
        present_mask |= (unsigned)(section->ports[port].lane_count > 0) << port;
    propose_substitution(search, &row, (struct substituted_ports){substitutions, present_mask},
                         "all inputs");
    for (size_t i = 0; i < MX_ARRAY_SIZE(substitutions); i++) {
        const struct substitution *substitution = &substitutions[i];
        const unsigned port_mask = substitution->port_mask & present_mask;
        for (unsigned mask = port_mask; mask; mask &= mask - 1)
            propose_substitution(search, &row,
                                 (struct substituted_ports){substitution, mask & -mask},
                                 mx_get_input_name(section, __builtin_ctz(mask)));
        if ((port_mask & SCALE_PORTS) == SCALE_PORTS)
            propose_substitution(search, &row,
                                 (struct substituted_ports){substitution, SCALE_PORTS},
                                 "both operands' scales");
        if ((port_mask & TENSOR_PORTS) == TENSOR_PORTS)
            propose_substitution(search, &row,
                                 (struct substituted_ports){substitution, TENSOR_PORTS},
                                 "both tensor scales");
    }
    if (section->operation == MX_QUANTIZE && search->port == MX_RESULT)
        mx_search_scale_effects(search);
    return true;
}
