#include "netlist/miter.h"

#include "netlist/fatal.h"
#include "netlist/locality.h"

/* A large difference of two sums is at least 2^LARGE_DIFFERENCE_BIT ulps. */
constexpr int LARGE_DIFFERENCE_BIT = 3;
/* The bits of an element code that are below the sign bit in every type. */
constexpr int MAGNITUDE_BITS = 3;

static aig_literal build_any_set(struct aig *graph, const aig_literal *bits, size_t count)
{
    aig_literal result = AIG_FALSE;
    for (size_t bit = 0; bit < count; bit++)
        result = aig_or(graph, result, bits[bit]);
    return result;
}

static aig_literal build_equals(struct aig *graph, const aig_literal *bits, size_t count,
                                uint64_t value)
{
    aig_literal result = AIG_TRUE;
    for (size_t bit = 0; bit < count; bit++)
        result = aig_and(graph, result, value >> bit & 1 ? bits[bit] : aig_not(bits[bit]));
    return result;
}

static aig_literal build_differs(struct aig *graph, const aig_literal *a, const aig_literal *b,
                                 size_t count)
{
    aig_literal result = AIG_FALSE;
    for (size_t bit = 0; bit < count; bit++)
        result = aig_or(graph, result, aig_xor(graph, a[bit], b[bit]));
    return result;
}

/* Whether a - b, as integers of `count` bits, is outside [-2^low_bit, 2^low_bit). */
static aig_literal build_is_distant(struct aig *graph, const aig_literal *a, const aig_literal *b,
                                    size_t count, size_t low_bit)
{
    aig_literal borrow = AIG_FALSE, has_one = AIG_FALSE, has_zero = AIG_FALSE;
    for (size_t bit = 0; bit < count; bit++) {
        aig_literal differs = aig_xor(graph, a[bit], b[bit]);
        aig_literal difference = aig_xor(graph, differs, borrow);
        aig_literal propagated = aig_and(graph, aig_not(differs), borrow);
        borrow = aig_or(graph, aig_and(graph, differs, b[bit]), propagated);
        if (bit >= low_bit) {
            has_one = aig_or(graph, has_one, difference);
            has_zero = aig_or(graph, has_zero, aig_not(difference));
        }
    }
    return aig_and(graph, has_one, has_zero);
}

/* Whether the first output field, which is a sum or a block's scale, is NaN. */
static aig_literal build_is_nan(struct aig *graph, const struct unit_section *section,
                                const aig_literal *outputs)
{
    const struct mx_type *type = section->section.ports[section->outputs.fields[0].port].type;
    const size_t fraction_bits = (size_t)type->fraction_bits;
    if (type->specials != MX_IEEE_SPECIALS)
        return build_equals(graph, outputs, (size_t)type->exponent_bits + fraction_bits,
                            UINT64_MAX);
    aig_literal is_special =
        build_equals(graph, outputs + fraction_bits, (size_t)type->exponent_bits, UINT64_MAX);
    return aig_and(graph, is_special, build_any_set(graph, outputs, fraction_bits));
}

static aig_literal build_is_selected(struct unit *unit, const struct unit_section *section)
{
    return build_equals(&unit->graph, unit->section_port.bits, unit->section_port.width,
                        section->index);
}

static aig_literal build_are_both_nan(struct unit *unit, const struct unit_section *section,
                                      const aig_literal *mutant_outputs)
{
    aig_literal is_nan = build_is_nan(&unit->graph, section, unit->original_outputs);
    return aig_and(&unit->graph, is_nan, build_is_nan(&unit->graph, section, mutant_outputs));
}

static uint32_t read_bits(const bool *input_values, const aig_literal *bits, size_t count)
{
    uint32_t value = 0;
    for (size_t bit = 0; bit < count; bit++)
        value |= (uint32_t)input_values[aig_get_node(bits[bit])] << bit;
    return value;
}

/* Inputs on which `goal` does not depend are zero in the solution. */
static enum solver_status solve_for_case(const struct miter_context *context, aig_literal goal,
                                         struct test_case *solution)
{
    struct unit *unit = context->unit;
    bool *input_values = allocate_array(unit->graph.first_gate, sizeof *input_values);
    enum solver_status status =
        solve_with_abc(&unit->graph, goal, nullptr, context->timeout_seconds, input_values);
    solution->section =
        &unit->sections[read_bits(input_values, unit->section_port.bits, unit->section_port.width)];
    const struct bus_layout *layout = &solution->section->inputs;
    for (size_t i = 0; i < layout->field_count; i++)
        solution->fields[i] =
            read_bits(input_values, &unit->input_port.bits[layout->fields[i].first_bit],
                      (size_t)layout->fields[i].bit_width);
    free(input_values);
    return status;
}

static aig_literal build_difference(struct unit *unit, size_t mutant_number, bool ignores_nan)
{
    struct aig *graph = &unit->graph;
    struct mutant_logic logic = extract_mutant_logic(unit, mutant_number);
    aig_literal is_relevant = AIG_FALSE;
    for (size_t i = 0; i < unit->section_count; i++) {
        const struct unit_section *section = &unit->sections[i];
        aig_literal is_ignored =
            ignores_nan ? build_are_both_nan(unit, section, logic.outputs) : AIG_FALSE;
        is_relevant = aig_or(graph, is_relevant,
                             aig_and(graph, build_is_selected(unit, section), aig_not(is_ignored)));
    }
    aig_literal differs =
        build_differs(graph, unit->original_outputs, logic.outputs, unit->output_port.width);
    free_mutant_logic(&logic);
    return aig_and(graph, is_relevant, differs);
}

/* A copy of `goal` in which the section is constant, and the unused lanes are zero. */
static aig_literal tie_inputs(struct unit *unit, const struct unit_section *section,
                              const bool *is_lane_used, aig_literal goal)
{
    aig_literal *map = allocate_array(unit->graph.node_count, sizeof *map);
    for (size_t bit = 0; bit < unit->section_port.width; bit++)
        map[aig_get_node(unit->section_port.bits[bit])] =
            section->index >> bit & 1 ? AIG_TRUE : AIG_FALSE;
    for (size_t i = 0; i < section->inputs.field_count; i++) {
        const struct bus_field *field = &section->inputs.fields[i];
        const aig_literal *bits = &unit->input_port.bits[field->first_bit];
        if (!is_element(field) || is_lane_used[field->lane])
            for (int bit = 0; bit < field->bit_width; bit++)
                map[aig_get_node(bits[bit])] = bits[bit];
    }
    aig_copy(&unit->graph, &unit->graph, map, nullptr);
    goal = aig_map_literal(map, goal);
    free(map);
    return aig_and(&unit->graph, goal, build_is_selected(unit, section));
}

/* Tries a few lanes first, those that drive the mutation: the solver finishes far sooner. */
static bool find_sparse_difference(const struct miter_context *context, size_t mutant_number,
                                   bool ignores_nan, const struct unit_section *section,
                                   struct test_case *solution)
{
    struct unit *unit = context->unit;
    const size_t lane_count = section->section.ports[MX_X].lane_count;
    bool is_lane_driving[MAX_FIELDS] = {}, is_lane_used[MAX_FIELDS] = {};
    find_driving_lanes(unit, mutant_number, section, is_lane_driving);
    size_t first_lane = 0, last_lane = lane_count - 1;
    while (first_lane < last_lane && !is_lane_driving[first_lane])
        first_lane++;
    while (first_lane < last_lane && !is_lane_driving[last_lane])
        last_lane--;
    is_lane_used[first_lane] = is_lane_used[last_lane] = true;
    is_lane_used[(first_lane ^ 1) % lane_count] = true;
    aig_literal goal = build_difference(unit, mutant_number, ignores_nan);
    return solve_for_case(context, tie_inputs(unit, section, is_lane_used, goal), solution) ==
           SATISFIABLE;
}

enum solver_status find_difference(const struct miter_context *context, size_t mutant_number,
                                   bool ignores_nan, struct test_case *solution)
{
    struct unit *unit = context->unit;
    for (size_t i = 0; i < unit->section_count; i++)
        if (unit->sections[i].section.operation == MX_DOT &&
            find_sparse_difference(context, mutant_number, ignores_nan, &unit->sections[i],
                                   solution))
            return SATISFIABLE;
    return solve_for_case(context, build_difference(unit, mutant_number, ignores_nan), solution);
}

/* Cancellation makes a permitted error many ulps large, so all the terms must have one sign. */
static aig_literal build_sums_differ(struct unit *unit, const struct unit_section *section,
                                     const aig_literal *mutant_outputs, const bool *is_lane_used)
{
    struct aig *graph = &unit->graph;
    aig_literal term_signs[MAX_FIELDS] = {}, addend_sign = AIG_FALSE;
    for (size_t i = 0; i < section->inputs.field_count; i++) {
        const struct bus_field *field = &section->inputs.fields[i];
        aig_literal sign = unit->input_port.bits[field->first_bit + (size_t)field->bit_width - 1];
        if (field->port == MX_ADDEND)
            addend_sign = sign;
        else if (is_element(field))
            term_signs[field->lane] = aig_xor(graph, term_signs[field->lane], sign);
    }
    const size_t width = (size_t)section->outputs.fields[0].bit_width;
    aig_literal goal = build_is_distant(graph, unit->original_outputs, mutant_outputs, width,
                                        LARGE_DIFFERENCE_BIT);
    for (size_t lane = 0; lane < MAX_FIELDS; lane++)
        if (is_lane_used[lane] && section->section.keys.acc == MX_ACC_ANY)
            goal = aig_and(graph, goal, aig_not(aig_xor(graph, term_signs[lane], addend_sign)));
    aig_literal is_nonzero = build_any_set(graph, unit->original_outputs, width - 1);
    is_nonzero = aig_or(graph, is_nonzero, build_any_set(graph, mutant_outputs, width - 1));
    return aig_and(graph, goal, is_nonzero);
}

/* The sign of a zero code is free, and so is the scale of a zero block. */
static aig_literal build_blocks_differ(struct unit *unit, const struct unit_section *section,
                                       const aig_literal *mutant_outputs)
{
    struct aig *graph = &unit->graph;
    aig_literal differs = AIG_FALSE, is_nonzero = AIG_FALSE;
    for (size_t i = 0; i < section->outputs.field_count; i++) {
        const struct bus_field *field = &section->outputs.fields[i];
        int width = field->port == MX_RESULT ? MAGNITUDE_BITS : field->bit_width;
        differs = aig_or(graph, differs,
                         build_differs(graph, unit->original_outputs + field->first_bit,
                                       mutant_outputs + field->first_bit, (size_t)width));
    }
    for (size_t i = 0; i < section->inputs.field_count; i++) {
        const struct bus_field *field = &section->inputs.fields[i];
        is_nonzero = aig_or(graph, is_nonzero,
                            build_any_set(graph, &unit->input_port.bits[field->first_bit],
                                          (size_t)field->bit_width - 1));
    }
    return aig_and(graph, differs, is_nonzero);
}

enum solver_status find_large_difference(const struct miter_context *context, size_t mutant_number,
                                         const struct test_case *sparse_case,
                                         struct test_case *solution)
{
    struct unit *unit = context->unit;
    const struct unit_section *section = sparse_case->section;
    bool is_lane_used[MAX_FIELDS] = {};
    for (size_t i = 0; i < section->inputs.field_count; i++)
        if (is_element(&section->inputs.fields[i]) && sparse_case->fields[i])
            is_lane_used[section->inputs.fields[i].lane] = true;

    struct mutant_logic logic = extract_mutant_logic(unit, mutant_number);
    aig_literal goal = section->section.operation == MX_DOT
                           ? build_sums_differ(unit, section, logic.outputs, is_lane_used)
                           : build_blocks_differ(unit, section, logic.outputs);
    goal = aig_and(&unit->graph, goal, aig_not(build_are_both_nan(unit, section, logic.outputs)));
    free_mutant_logic(&logic);
    return solve_for_case(context, tie_inputs(unit, section, is_lane_used, goal), solution);
}
