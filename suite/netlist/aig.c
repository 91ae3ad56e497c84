/* Combinational and-inverter graphs. The file format is that of Biere's AIGER report, 20071012. */
#include "netlist/aig.h"

#include <stdio.h>

#include "netlist/fatal.h"

constexpr int HASH_BITS = 20;

void aig_init(struct aig *aig, size_t input_count, size_t capacity)
{
    *aig = (struct aig){.gates = allocate_array(capacity, sizeof *aig->gates),
                        .first_gate = input_count + 1,
                        .node_count = input_count + 1,
                        .capacity = capacity,
                        .buckets = allocate_array((size_t)1 << HASH_BITS, sizeof(uint32_t)),
                        .next_in_bucket = allocate_array(capacity, sizeof(uint32_t))};
}

void aig_free(struct aig *aig)
{
    free(aig->gates);
    free(aig->buckets);
    free(aig->next_in_bucket);
}

static uint32_t *get_bucket(const struct aig *aig, struct aig_gate gate)
{
    return &aig->buckets[(gate.left * 0x9e3779b1U + gate.right * 0x85ebca6bU) >> (32 - HASH_BITS)];
}

static aig_literal append_gate(struct aig *aig, struct aig_gate gate)
{
    if (aig->node_count == aig->capacity)
        errx(EXIT_ERROR, "the graph exceeds its capacity of %zu nodes", aig->capacity);
    uint32_t node = (uint32_t)aig->node_count++;
    uint32_t *bucket = get_bucket(aig, gate);
    aig->gates[node] = gate;
    aig->next_in_bucket[node] = *bucket;
    *bucket = node;
    return aig_make_literal(node);
}

aig_literal aig_and(struct aig *aig, aig_literal left, aig_literal right)
{
    const struct aig_gate gate = {MX_MAX(left, right), MX_MIN(left, right)};
    if (gate.right == AIG_FALSE || left == aig_not(right))
        return AIG_FALSE;
    if (gate.right == AIG_TRUE || left == right)
        return gate.left;
    for (uint32_t node = *get_bucket(aig, gate); node; node = aig->next_in_bucket[node])
        if (aig->gates[node].left == gate.left && aig->gates[node].right == gate.right)
            return aig_make_literal(node);
    return append_gate(aig, gate);
}

aig_literal aig_or(struct aig *aig, aig_literal left, aig_literal right)
{
    return aig_not(aig_and(aig, aig_not(left), aig_not(right)));
}

aig_literal aig_xor(struct aig *aig, aig_literal left, aig_literal right)
{
    aig_literal has_either = aig_or(aig, left, right);
    return aig_and(aig, has_either, aig_not(aig_and(aig, left, right)));
}

void aig_truncate(struct aig *aig, size_t node_count)
{
    /* The newest gate is the head of its bucket. */
    while (aig->node_count > node_count) {
        size_t node = --aig->node_count;
        *get_bucket(aig, aig->gates[node]) = aig->next_in_bucket[node];
    }
}

void aig_copy(struct aig *destination, const struct aig *source, aig_literal *map,
              const aig_literal *earlier_map)
{
    const size_t node_count = source->node_count;
    for (size_t node = source->first_gate; node < node_count; node++) {
        const struct aig_gate gate = source->gates[node];
        aig_literal left = aig_map_literal(map, gate.left);
        aig_literal right = aig_map_literal(map, gate.right);
        bool is_unchanged = earlier_map && left == aig_map_literal(earlier_map, gate.left) &&
                            right == aig_map_literal(earlier_map, gate.right);
        map[node] = is_unchanged ? earlier_map[node] : aig_and(destination, left, right);
    }
}

void aig_simulate(const struct aig_gate *gates, size_t first_node, size_t gate_count,
                  aig_value *values)
{
    for (size_t i = 0; i < gate_count; i++) {
        const struct aig_gate gate = gates[i];
        values[first_node + i] = (values[aig_get_node(gate.left)] ^ -(uint64_t)(gate.left & 1)) &
                                 (values[aig_get_node(gate.right)] ^ -(uint64_t)(gate.right & 1));
    }
}

/* A delta is stored in groups of 7 bits, low group first; bit 7 marks that another follows. */
static aig_literal read_operand(FILE *file, const char *path, aig_literal previous)
{
    uint64_t delta = 0;
    for (int shift = 0, byte = 0x80; byte & 0x80; shift += 7) {
        byte = getc(file);
        if (byte == EOF || shift > 28)
            errx(EXIT_ERROR, "%s: a gate is truncated or malformed", path);
        delta |= (uint64_t)(byte & 0x7f) << shift;
    }
    if (delta > previous)
        errx(EXIT_ERROR, "%s: a gate has a negative operand", path);
    return previous - (aig_literal)delta;
}

static void write_delta(FILE *file, uint32_t delta)
{
    for (; delta >= 0x80; delta >>= 7)
        putc((int)(delta & 0x7f) | 0x80, file);
    putc((int)delta, file);
}

/* `symbol` is "name[3]", or "name" for a port of one bit. */
static void assign_port_bit(const char *symbol, aig_literal literal, struct aig_port *const ports[],
                            size_t port_count)
{
    size_t name_length = strcspn(symbol, "[ \n");
    size_t bit = symbol[name_length] == '[' ? strtoul(symbol + name_length + 1, nullptr, 10) : 0;
    for (size_t i = 0; i < port_count; i++) {
        struct aig_port *port = ports[i];
        if (strlen(port->name) != name_length || memcmp(port->name, symbol, name_length) != 0)
            continue;
        if (bit >= AIG_MAX_PORT_WIDTH)
            errx(EXIT_ERROR, "the port %s has over %zu bits", port->name, AIG_MAX_PORT_WIDTH);
        port->bits[bit] = literal;
        port->width = MX_MAX(port->width, bit + 1);
    }
}

/* Reads `count` decimal numbers, which follow `prefix` on one line. */
static void read_numbers(FILE *file, const char *path, const char *prefix, size_t *numbers,
                         size_t count)
{
    char line[256];
    if (!fgets(line, sizeof line, file) || strncmp(line, prefix, strlen(prefix)) != 0)
        errx(EXIT_ERROR, "%s is not a binary AIGER file", path);
    char *next = line + strlen(prefix);
    for (size_t i = 0; i < count; i++)
        numbers[i] = strtoul(next, &next, 10);
}

void aig_read(struct aig *aig, const char *path, struct aig_port *const ports[], size_t port_count)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        err(EXIT_ERROR, "cannot open %s", path);
    size_t header[5];
    read_numbers(file, path, "aig ", header, MX_ARRAY_SIZE(header));
    const size_t input_count = header[1], latch_count = header[2], output_count = header[3];
    const size_t node_count = 1 + input_count + header[4];
    if (latch_count)
        errx(EXIT_ERROR, "%s has %zu latches, but must be combinational", path, latch_count);

    size_t *outputs = allocate_array(output_count, sizeof *outputs);
    for (size_t i = 0; i < output_count; i++)
        read_numbers(file, path, "", &outputs[i], 1);
    aig_init(aig, input_count, node_count);
    while (aig->node_count < node_count) {
        aig_literal left = read_operand(file, path, aig_make_literal(aig->node_count));
        append_gate(aig, (struct aig_gate){left, read_operand(file, path, left)});
    }

    char line[1024];
    while (fgets(line, sizeof line, file) && line[0] != 'c') {
        char *separator;
        size_t index = strtoul(line + 1, &separator, 10);
        if (line[0] == 'i' && index < input_count)
            assign_port_bit(separator + 1, aig_make_literal(index + 1), ports, port_count);
        else if (line[0] == 'o' && index < output_count)
            assign_port_bit(separator + 1, (aig_literal)outputs[index], ports, port_count);
    }
    free(outputs);
    fclose(file);
}

enum node_role : uint8_t {
    UNUSED,
    INPUT,
    GATE
};

static enum node_role *find_cone(const struct aig *aig, aig_literal output, const bool *is_cut)
{
    enum node_role *roles = allocate_array(aig->node_count, sizeof *roles);
    roles[aig_get_node(output)] = GATE;
    for (size_t node = aig_get_node(output); node > 0; node--) {
        if (roles[node] == UNUSED)
            continue;
        if (node < aig->first_gate || (is_cut && is_cut[node])) {
            roles[node] = INPUT;
        } else {
            roles[aig_get_node(aig->gates[node].left)] = GATE;
            roles[aig_get_node(aig->gates[node].right)] = GATE;
        }
    }
    return roles;
}

uint32_t *aig_write_cone(const struct aig *aig, aig_literal output, const bool *is_cut,
                         const char *path)
{
    enum node_role *roles = find_cone(aig, output, is_cut);
    aig_literal *map = allocate_array(aig->node_count, sizeof *map);
    uint32_t *input_nodes = allocate_array(aig->node_count, sizeof *input_nodes);
    size_t input_count = 0, gate_count = 0;
    for (uint32_t node = 1; node < aig->node_count; node++)
        if (roles[node] == INPUT) {
            input_nodes[input_count++] = node;
            map[node] = aig_make_literal(input_count);
        }
    for (size_t node = aig->first_gate; node < aig->node_count; node++)
        if (roles[node] == GATE)
            map[node] = aig_make_literal(input_count + ++gate_count);

    FILE *file = fopen(path, "wb");
    if (!file)
        err(EXIT_ERROR, "cannot create %s", path);
    fprintf(file, "aig %zu %zu 0 1 %zu\n%u\n", input_count + gate_count, input_count, gate_count,
            aig_map_literal(map, output));
    for (size_t node = aig->first_gate; node < aig->node_count; node++) {
        if (roles[node] != GATE)
            continue;
        aig_literal left = aig_map_literal(map, aig->gates[node].left);
        aig_literal right = aig_map_literal(map, aig->gates[node].right);
        write_delta(file, map[node] - MX_MAX(left, right));
        write_delta(file, MX_MAX(left, right) - MX_MIN(left, right));
    }
    if (fclose(file) != 0)
        err(EXIT_ERROR, "cannot write %s", path);
    free(roles);
    free(map);
    return input_nodes;
}
