#include "netlist/unit.h"

#include <stdio.h>

#include "cases/writer.h"
#include "netlist/fatal.h"

/* The original, one mutant, a copy of both with some inputs tied, and a miter's own gates. */
constexpr size_t GRAPH_CAPACITY_FACTOR = 5;
constexpr size_t MIN_GRAPH_CAPACITY = 1 << 16;

static void init_layout(struct bus_layout *layout, const struct mx_section *section, bool is_output,
                        const struct aig_port *bus)
{
    size_t bit_count = 0;
    for (struct mx_segment segment = {}; mx_advance_segment(section, is_output, &segment);)
        for (size_t i = 0; i < segment.lane_count; i++) {
            int bit_width = section->ports[segment.port].bit_width;
            if (layout->field_count == MAX_FIELDS || bit_width > 32)
                errx(EXIT_ERROR, "a case may have %zu fields of up to 32 bits", MAX_FIELDS);
            layout->fields[layout->field_count++] =
                (struct bus_field){segment.port, segment.first_lane + i, bit_count, bit_width};
            bit_count += 8 * mx_ceil_divide((size_t)bit_width, 8);
        }
    if (bit_count > bus->width)
        errx(EXIT_ERROR, "the port %s has %zu bits, but '%s' needs %zu", bus->name, bus->width,
             mx_format_section(section).text, bit_count);
}

static void add_section(struct unit *unit, const char *text)
{
    if (unit->section_count == MX_MIN(MAX_SECTIONS, (size_t)1 << unit->section_port.width))
        errx(EXIT_ERROR, "the wrapper cannot select more than %zu sections", unit->section_count);
    struct unit_section *section = &unit->sections[unit->section_count];
    struct mxref_error error;
    section->index = unit->section_count++;
    exit_on_failure(mx_section_parse(&section->section, text, strcspn(text, "\n"), &error), &error);
    init_layout(&section->inputs, &section->section, false, &unit->input_port);
    init_layout(&section->outputs, &section->section, true, &unit->output_port);
    section->batch.section = &section->section;
    section->batch_memory =
        mx_batch_allocate(&section->batch, MX_ALL_PORTS, AIG_PATTERN_COUNT, &error);
    exit_on_failure(section->batch_memory &&
                        mx_checker_reset(&section->checker, (struct mx_engine){MX_ENGINE_EMU, 1},
                                         &section->section, AIG_PATTERN_COUNT, &error),
                    &error);
}

static void read_sections(struct unit *unit, const char *path)
{
    FILE *file = fopen(path, "r");
    if (!file)
        err(EXIT_ERROR, "cannot open %s", path);
    for (char line[1024]; fgets(line, sizeof line, file);)
        add_section(unit, line);
    fclose(file);
    if (unit->section_count == 0)
        errx(EXIT_ERROR, "%s lists no section", path);
}

static void copy_netlist(struct unit *unit, size_t mutant_number, aig_literal *map,
                         const aig_literal *earlier_map)
{
    if (mutant_number >> unit->mutant_port.width)
        errx(EXIT_ERROR, "the port mutant has too few bits for %zu", mutant_number);
    for (size_t node = 0; node < unit->netlist.first_gate; node++)
        map[node] = aig_make_literal(node);
    for (size_t bit = 0; bit < unit->mutant_port.width; bit++)
        map[aig_get_node(unit->mutant_port.bits[bit])] =
            mutant_number >> bit & 1 ? AIG_TRUE : AIG_FALSE;
    aig_copy(&unit->graph, &unit->netlist, map, earlier_map);
}

static aig_literal *map_outputs(const struct unit *unit, const aig_literal *map)
{
    aig_literal *outputs = allocate_array(unit->output_port.width, sizeof *outputs);
    for (size_t bit = 0; bit < unit->output_port.width; bit++)
        outputs[bit] = aig_map_literal(map, unit->output_port.bits[bit]);
    return outputs;
}

struct unit *open_unit(void)
{
    struct unit *unit = allocate_array(1, sizeof *unit);
    unit->mutant_port.name = "mutant";
    unit->section_port.name = "section";
    unit->input_port.name = "inputs";
    unit->output_port.name = "outputs";
    struct aig_port *const ports[] = {&unit->mutant_port, &unit->section_port, &unit->input_port,
                                      &unit->output_port};
    aig_read(&unit->netlist, "netlist.aig", ports, MX_ARRAY_SIZE(ports));
    read_sections(unit, "sections");

    const size_t node_count = unit->netlist.node_count;
    aig_init(&unit->graph, unit->netlist.first_gate - 1,
             GRAPH_CAPACITY_FACTOR * node_count + MIN_GRAPH_CAPACITY);
    unit->original_map = allocate_array(node_count, sizeof(aig_literal));
    unit->mutant_map = allocate_array(node_count, sizeof(aig_literal));
    unit->values = allocate_array(2 * node_count, sizeof(aig_value));
    copy_netlist(unit, 0, unit->original_map, nullptr);
    unit->original_node_count = unit->graph.node_count;
    unit->original_outputs = map_outputs(unit, unit->original_map);
    return unit;
}

void close_unit(struct unit *unit)
{
    for (size_t i = 0; i < unit->section_count; i++) {
        mx_checker_free(&unit->sections[i].checker);
        free(unit->sections[i].batch_memory);
    }
    aig_free(&unit->netlist);
    aig_free(&unit->graph);
    free(unit->original_map);
    free(unit->mutant_map);
    free(unit->original_outputs);
    free(unit->values);
    free(unit);
}

void select_mutant(struct unit *unit, size_t mutant_number)
{
    aig_truncate(&unit->graph, unit->original_node_count);
    copy_netlist(unit, mutant_number, unit->mutant_map, unit->original_map);
}

struct mutant_logic extract_mutant_logic(struct unit *unit, size_t mutant_number)
{
    select_mutant(unit, mutant_number);
    size_t gate_count = unit->graph.node_count - unit->original_node_count;
    struct aig_gate *gates = allocate_array(gate_count, sizeof *gates);
    memcpy(gates, &unit->graph.gates[unit->original_node_count], gate_count * sizeof *gates);
    return (struct mutant_logic){gates, gate_count, map_outputs(unit, unit->mutant_map)};
}

void free_mutant_logic(struct mutant_logic *logic)
{
    free(logic->gates);
    free(logic->outputs);
    *logic = (struct mutant_logic){};
}

void store_case(const struct test_case *test_case, size_t row)
{
    const struct unit_section *section = test_case->section;
    for (size_t i = 0; i < section->inputs.field_count; i++) {
        const struct bus_field *field = &section->inputs.fields[i];
        mx_set_field(&section->batch, field->port, row, field->lane, test_case->fields[i]);
    }
}

struct test_case load_case(struct unit_section *section, size_t row)
{
    struct test_case test_case = {.section = section};
    for (size_t i = 0; i < section->inputs.field_count; i++) {
        const struct bus_field *field = &section->inputs.fields[i];
        test_case.fields[i] =
            (uint32_t)mx_get_field(&section->batch, field->port, row, field->lane);
    }
    return test_case;
}

static void drive_field(struct unit *unit, const struct mx_batch *batch,
                        const struct bus_field *field)
{
    const aig_literal *literals = &unit->input_port.bits[field->first_bit];
    for (size_t row = 0; row < batch->row_count; row++)
        for (uint64_t bits = mx_get_field(batch, field->port, row, field->lane); bits;
             bits &= bits - 1)
            unit->values[aig_get_node(literals[__builtin_ctzg(bits)])][row / 64] |= UINT64_C(1)
                                                                                    << row % 64;
}

void simulate_original(struct unit *unit, struct unit_section *section)
{
    const size_t first_gate = unit->graph.first_gate;
    memset(unit->values, 0, first_gate * sizeof(aig_value));
    for (size_t bit = 0; bit < unit->section_port.width; bit++)
        if (section->index >> bit & 1)
            unit->values[aig_get_node(unit->section_port.bits[bit])] = ~(aig_value){};
    for (size_t i = 0; i < section->inputs.field_count; i++)
        drive_field(unit, &section->batch, &section->inputs.fields[i]);
    aig_simulate(&unit->graph.gates[first_gate], first_gate, unit->original_node_count - first_gate,
                 unit->values);
    mx_checker_load(&section->checker, &section->batch);
}

void verify_original(const struct unit *unit, const struct unit_section *section, size_t row)
{
    struct mx_check_result result;
    check_answer(unit, section, unit->original_outputs, row, &result);
    if (result.mismatch_count == 0)
        return;
    struct mx_buffer line = {};
    struct mxref_error error;
    exit_on_failure(
        mx_write_case(&line, &section->batch, row, MX_ALL_PORTS, nullptr, false, &error), &error);
    errx(EXIT_ERROR, "the unit with no mutant violates the rule %s:\n@ %s\n%.*s",
         mx_rules[result.rule].name, mx_format_section(&section->section).text, (int)line.length,
         line.bytes);
}

size_t find_differing_rows(struct unit *unit, const struct unit_section *section,
                           const struct mutant_logic *logic, size_t rows[AIG_PATTERN_COUNT])
{
    aig_simulate(logic->gates, unit->original_node_count, logic->gate_count, unit->values);
    aig_value differs = {};
    for (size_t bit = 0; bit < unit->output_port.width; bit++) {
        aig_literal expected = unit->original_outputs[bit], actual = logic->outputs[bit];
        differs |= unit->values[aig_get_node(expected)] ^ unit->values[aig_get_node(actual)] ^
                   -(uint64_t)((expected ^ actual) & 1);
    }
    size_t count = 0;
    for (size_t row = 0; row < section->batch.row_count; row++)
        if (aig_get_bit(&differs, aig_make_literal(0), row))
            rows[count++] = row;
    return count;
}

void check_answer(const struct unit *unit, const struct unit_section *section,
                  const aig_literal *outputs, size_t row, struct mx_check_result *result)
{
    for (size_t i = 0; i < section->outputs.field_count; i++) {
        const struct bus_field *field = &section->outputs.fields[i];
        uint64_t bits = 0;
        for (size_t bit = 0; bit < (size_t)field->bit_width; bit++)
            bits |= (uint64_t)aig_get_bit(unit->values, outputs[field->first_bit + bit], row)
                    << bit;
        mx_set_field(&section->batch, field->port, row, field->lane, bits);
    }
    mx_checker_check_answer(&section->checker, row, result);
}
