#include "netlist/locality.h"

#include "netlist/abc.h"
#include "netlist/fatal.h"

/*
 * A local proof includes the changed logic up to `depth` gates after the mutation, and the
 * unchanged logic up to `margin` gates before any of that.
 */
static const struct window {
    uint32_t depth, margin;
} windows[] = {{16, 12}, {80, 16}, {UINT16_MAX, 8}, {40, 60}};
constexpr int WINDOW_TIMEOUT_SECONDS = 1;

/* A node's depth in the netlist. Nodes that depend on no port but `mutant` have depth 0. */
static uint32_t *compute_depths(const struct unit *unit)
{
    const struct aig *netlist = &unit->netlist;
    uint32_t *depths = allocate_array(netlist->node_count, sizeof *depths);
    for (size_t node = 1; node < netlist->first_gate; node++)
        depths[node] = 1;
    for (size_t bit = 0; bit < unit->mutant_port.width; bit++)
        depths[aig_get_node(unit->mutant_port.bits[bit])] = 0;
    for (size_t node = netlist->first_gate; node < netlist->node_count; node++) {
        uint32_t depth = MX_MAX(depths[aig_get_node(netlist->gates[node].left)],
                                depths[aig_get_node(netlist->gates[node].right)]);
        depths[node] = depth + (depth != 0);
    }
    return depths;
}

static bool is_changed(const struct unit *unit, size_t node)
{
    return unit->mutant_map[node] != unit->original_map[node];
}

/* The depth of the deepest gate that reads the mutant's select signal. */
static uint32_t find_mutation_depth(const struct unit *unit, const uint32_t *depths)
{
    uint32_t depth = 0;
    for (size_t node = unit->netlist.first_gate; node < unit->netlist.node_count; node++) {
        uint32_t left = aig_get_node(unit->netlist.gates[node].left);
        uint32_t right = aig_get_node(unit->netlist.gates[node].right);
        if ((depths[left] == 0 && is_changed(unit, left)) ||
            (depths[right] == 0 && is_changed(unit, right)))
            depth = MX_MAX(depth, depths[node]);
    }
    return depth;
}

/* Whether a node of at most max_depth differs, and is an output or drives a deeper, changed gate.
 */
static aig_literal build_frontier_differs(struct unit *unit, const uint32_t *depths,
                                          uint32_t max_depth)
{
    const struct aig *netlist = &unit->netlist;
    bool *is_read = allocate_array(netlist->node_count, sizeof *is_read);
    for (size_t bit = 0; bit < unit->output_port.width; bit++)
        is_read[aig_get_node(unit->output_port.bits[bit])] = true;
    aig_literal result = AIG_FALSE;
    for (size_t node = netlist->node_count - 1; node > 0; node--) {
        if (!is_changed(unit, node))
            continue;
        if (depths[node] > max_depth) {
            is_read[aig_get_node(netlist->gates[node].left)] = true;
            is_read[aig_get_node(netlist->gates[node].right)] = true;
        } else if (is_read[node]) {
            result =
                aig_or(&unit->graph, result,
                       aig_xor(&unit->graph, unit->original_map[node], unit->mutant_map[node]));
        }
    }
    free(is_read);
    return result;
}

/* Marks the nodes that are over `margin` gates before the logic that the mutant changes. */
static bool *find_distant_nodes(const struct unit *unit, const uint32_t *depths, uint32_t max_depth,
                                uint32_t margin)
{
    const struct aig *graph = &unit->graph;
    uint32_t *remaining_margins = allocate_array(graph->node_count, sizeof *remaining_margins);
    for (size_t node = 0; node < unit->netlist.node_count; node++)
        if (is_changed(unit, node) && depths[node] <= max_depth) {
            remaining_margins[aig_get_node(unit->original_map[node])] = margin;
            remaining_margins[aig_get_node(unit->mutant_map[node])] = margin;
        }
    bool *is_distant = allocate_array(graph->node_count, sizeof *is_distant);
    for (size_t node = graph->node_count - 1; node >= graph->first_gate; node--) {
        const uint32_t remaining =
            node < unit->original_node_count ? remaining_margins[node] : margin;
        const aig_literal operands[] = {graph->gates[node].left, graph->gates[node].right};
        is_distant[node] = remaining == 0;
        for (size_t i = 0; i < MX_ARRAY_SIZE(operands) && remaining; i++) {
            uint32_t *operand_margin = &remaining_margins[aig_get_node(operands[i])];
            *operand_margin = MX_MAX(*operand_margin, remaining - 1);
        }
    }
    free(remaining_margins);
    return is_distant;
}

/* The logic before the window is replaced by free inputs, which can only add differences. */
static bool is_equivalent_in_window(struct unit *unit, const uint32_t *depths,
                                    uint32_t mutation_depth, struct window window)
{
    const uint32_t max_depth = mutation_depth + window.depth;
    aig_literal goal = build_frontier_differs(unit, depths, max_depth);
    bool *is_cut = find_distant_nodes(unit, depths, max_depth, window.margin);
    enum solver_status status =
        solve_with_abc(&unit->graph, goal, is_cut, WINDOW_TIMEOUT_SECONDS, nullptr);
    free(is_cut);
    return status == UNSATISFIABLE;
}

bool is_locally_equivalent(struct unit *unit, size_t mutant_number)
{
    select_mutant(unit, mutant_number);
    uint32_t *depths = compute_depths(unit);
    uint32_t mutation_depth = find_mutation_depth(unit, depths);
    bool is_equivalent = false;
    for (size_t i = 0; i < MX_ARRAY_SIZE(windows) && !is_equivalent; i++)
        is_equivalent = is_equivalent_in_window(unit, depths, mutation_depth, windows[i]);
    free(depths);
    return is_equivalent;
}

void find_driving_lanes(struct unit *unit, size_t mutant_number, const struct unit_section *section,
                        bool is_lane_driving[MAX_FIELDS])
{
    const struct aig *netlist = &unit->netlist;
    select_mutant(unit, mutant_number);
    uint32_t *depths = compute_depths(unit);
    const uint32_t mutation_depth = find_mutation_depth(unit, depths);
    bool *is_driving = allocate_array(netlist->node_count, sizeof *is_driving);
    for (size_t node = netlist->node_count - 1; node >= netlist->first_gate; node--)
        if (is_driving[node] || (is_changed(unit, node) && depths[node] <= mutation_depth + 1)) {
            is_driving[aig_get_node(netlist->gates[node].left)] = true;
            is_driving[aig_get_node(netlist->gates[node].right)] = true;
        }
    for (size_t i = 0; i < section->inputs.field_count; i++) {
        const struct bus_field *field = &section->inputs.fields[i];
        for (size_t bit = 0; bit < (size_t)field->bit_width && is_element(field); bit++)
            is_lane_driving[field->lane] |=
                is_driving[aig_get_node(unit->input_port.bits[field->first_bit + bit])];
    }
    free(is_driving);
    free(depths);
}
