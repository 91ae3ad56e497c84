/* A unit's netlist and its mutants: simulates cases on them, and checks their answers. */
#ifndef SUITE_NETLIST_UNIT_H
#define SUITE_NETLIST_UNIT_H

#include "checker/checker.h"
#include "netlist/aig.h"

constexpr size_t MAX_SECTIONS = 16;
constexpr size_t MAX_FIELDS = 256;

/* A bus holds a case's fields in case-file order, the first in the low bits, each in whole bytes.
 */
struct bus_layout {
    struct bus_field {
        enum mx_port_id port;
        size_t lane, first_bit;
        int bit_width;
    } fields[MAX_FIELDS];
    size_t field_count;
};

static inline bool is_element(const struct bus_field *field)
{
    return field->port == MX_X || field->port == MX_Y;
}

struct unit_section {
    struct mx_section section;
    size_t index;
    struct bus_layout inputs, outputs;
    struct mx_batch batch; /* the cases being simulated, with the last answers that were checked */
    struct mx_checker checker;
    void *batch_memory;
};

struct test_case {
    struct unit_section *section;
    uint32_t fields[MAX_FIELDS];
};

struct unit {
    struct unit_section sections[MAX_SECTIONS];
    size_t section_count;
    struct aig_port mutant_port, section_port, input_port, output_port;
    struct aig netlist; /* with all the mutants */
    /* The original's nodes, and then scratch nodes. It has the inputs of `netlist`. */
    struct aig graph;
    size_t original_node_count;
    aig_literal *original_map, *mutant_map; /* from the nodes of `netlist` to those of `graph` */
    aig_literal *original_outputs;
    aig_value *values; /* by node of `graph` */
};

/* The gates that a mutant does not share with the original. They follow the original's nodes. */
struct mutant_logic {
    struct aig_gate *gates;
    size_t gate_count;
    aig_literal *outputs;
};

/* Reads the files netlist.aig and sections, which synthesize.sh describes. */
struct unit *open_unit(void);
void close_unit(struct unit *unit);

/* Replaces the scratch nodes with the gates of a mutant, from 1, and sets mutant_map. */
void select_mutant(struct unit *unit, size_t mutant_number);

struct mutant_logic extract_mutant_logic(struct unit *unit, size_t mutant_number);
void free_mutant_logic(struct mutant_logic *logic);

void store_case(const struct test_case *test_case, size_t row);
struct test_case load_case(struct unit_section *section, size_t row);

/* Simulates the original on the section's batch. The functions below apply to that batch. */
void simulate_original(struct unit *unit, struct unit_section *section);

/* Exits if the original violates a rule in `row`. */
void verify_original(const struct unit *unit, const struct unit_section *section, size_t row);

/* Simulates a mutant. Lists the rows in which its answer differs, and returns their count. */
size_t find_differing_rows(struct unit *unit, const struct unit_section *section,
                           const struct mutant_logic *logic, size_t rows[AIG_PATTERN_COUNT]);

/* Writes the simulated value of `outputs` to `row` of the batch, and checks it. */
void check_answer(const struct unit *unit, const struct unit_section *section,
                  const aig_literal *outputs, size_t row, struct mx_check_result *result);

#endif
