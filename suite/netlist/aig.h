/* Combinational and-inverter graphs: structural hashing, simulation, and binary AIGER files. */
#ifndef SUITE_NETLIST_AIG_H
#define SUITE_NETLIST_AIG_H

#include <stddef.h>
#include <stdint.h>

/* As in AIGER: twice a node's index, plus 1 if it is inverted. */
typedef uint32_t aig_literal;
constexpr aig_literal AIG_FALSE = 0;
constexpr aig_literal AIG_TRUE = 1;

static inline uint32_t aig_get_node(aig_literal literal)
{
    return literal >> 1;
}

static inline aig_literal aig_make_literal(size_t node)
{
    return (aig_literal)(2 * node);
}

static inline aig_literal aig_not(aig_literal literal)
{
    return literal ^ 1;
}

/* `map` has a literal for each node. */
static inline aig_literal aig_map_literal(const aig_literal *map, aig_literal literal)
{
    return map[aig_get_node(literal)] ^ (literal & 1);
}

struct aig_gate {
    aig_literal left, right;
};

/* Node 0 is the constant, the inputs follow, and then the gates in topological order. */
struct aig {
    struct aig_gate *gates; /* by node */
    size_t first_gate, node_count, capacity;
    uint32_t *buckets, *next_in_bucket;
};

void aig_init(struct aig *aig, size_t input_count, size_t capacity);
void aig_free(struct aig *aig);

/* These fold constants, and return an existing gate if there is one. */
aig_literal aig_and(struct aig *aig, aig_literal left, aig_literal right);
aig_literal aig_or(struct aig *aig, aig_literal left, aig_literal right);
aig_literal aig_xor(struct aig *aig, aig_literal left, aig_literal right);

/* Removes the newest gates, and keeps node_count nodes. */
void aig_truncate(struct aig *aig, size_t node_count);

/*
 * Copies the gates of `source` into `destination`, which may be the same graph. `map` gives the
 * literals of the constant and the inputs, and receives those of the gates. `earlier_map`, from
 * another copy between the two graphs, is optional, and saves the lookup of unchanged gates.
 */
void aig_copy(struct aig *destination, const struct aig *source, aig_literal *map,
              const aig_literal *earlier_map);

/* A node's value in each of AIG_PATTERN_COUNT input patterns. */
constexpr size_t AIG_PATTERN_COUNT = 256;
typedef uint64_t aig_value [[gnu::vector_size(AIG_PATTERN_COUNT / 8)]];

static inline bool aig_get_bit(const aig_value *values, aig_literal literal, size_t pattern)
{
    return ((values[aig_get_node(literal)][pattern / 64] >> pattern % 64) ^ literal) & 1;
}

/* Computes the values of gate_count nodes from first_node on, whose gates start at `gates`. */
void aig_simulate(const struct aig_gate *gates, size_t first_node, size_t gate_count,
                  aig_value *values);

/* A port of a module, low bit first. */
constexpr size_t AIG_MAX_PORT_WIDTH = 4096;
struct aig_port {
    const char *name;
    size_t width; /* 0 if the file has no such port */
    aig_literal bits[AIG_MAX_PORT_WIDTH];
};

/* Reads a file from Yosys's `write_aiger -symbols`, and fills in `ports` by their names. */
void aig_read(struct aig *aig, const char *path, struct aig_port *const ports[], size_t port_count);

/*
 * Writes the logic that drives `output`. A node for which is_cut, which is optional, is true
 * becomes an input. Returns the node of each of the file's inputs, ended by 0, for the caller to
 * free.
 */
uint32_t *aig_write_cone(const struct aig *aig, aig_literal output, const bool *is_cut,
                         const char *path);

#endif
