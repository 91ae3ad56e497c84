/* The operations, as a table. */
#ifndef MX_FORMAT_OPERATIONS_H
#define MX_FORMAT_OPERATIONS_H

#include "base/error.h"

enum mx_operation {
    MX_DECODE,
    MX_ENCODE,
    MX_QUANTIZE,
    MX_DEQUANTIZE,
    MX_DOT,
    MX_OPERATION_COUNT
};

/* A port is the fields of a case that have one role. */
enum mx_port_id {
    MX_X, /* the input values or codes; for dot, a's elements */
    MX_X_SCALE,
    MX_Y,
    MX_Y_SCALE,
    MX_ADDEND,
    MX_X_TENSOR,
    MX_Y_TENSOR,
    MX_RANDOM,
    MX_RESULT_SCALE,
    MX_RESULT,
    MX_RESULT_FLAG,
    MX_PORT_COUNT,
    MX_FIRST_OUTPUT = MX_RESULT_SCALE
};

static inline bool mx_is_output_port(int port)
{
    return port >= MX_FIRST_OUTPUT;
}

struct mx_operation_info {
    const char *name;
    const char *const *port_names; /* in exported vectors; indexed by enum mx_port_id */
    bool has_blocks;               /* a case has lanes, which may share scales */
    bool is_narrowing;             /* it rounds wide values to element codes */
    bool is_reduction;             /* all lanes contribute to one result */
};

extern const struct mx_operation_info mx_operations[MX_OPERATION_COUNT];

/* Returns MX_OPERATION_COUNT if no operation has that name. */
enum mx_operation mx_find_operation(const char *name, size_t length);

#endif
