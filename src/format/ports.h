/* The ports of each operation. */
#ifndef MX_FORMAT_PORTS_H
#define MX_FORMAT_PORTS_H

#include "format/keys.h"

struct mx_port {
    const struct mx_type *type; /* nullptr for random words, flags and fixed point */
    size_t lane_count;          /* fields in a case; 0 if the section lacks the port */
    int bit_width;
    size_t field_size; /* bytes of a field in memory: 1, 2, 4 or a multiple of 8 */
};

/* Sets of ports. */
enum mx_port_set {
    MX_INPUTS = 1,
    MX_OUTPUTS = 2,
    MX_ALL_PORTS = 3
};

static inline bool mx_is_port_in_set(int port, enum mx_port_set port_set)
{
    return port_set & (mx_is_output_port(port) ? MX_OUTPUTS : MX_INPUTS);
}

/* Sets the ports that `operation` has under `keys`; leaves the others unchanged. */
void mx_init_ports(struct mx_port ports[MX_PORT_COUNT], enum mx_operation operation,
                   const struct mx_keys *keys);

#endif
