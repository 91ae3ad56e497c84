/* The table of operations. */
#include "format/operations.h"

#include <string.h>

static const char *const conversion_ports[MX_PORT_COUNT] = {
    [MX_X] = "x",           [MX_X_SCALE] = "x_scale",    [MX_X_TENSOR] = "tensor_scale",
    [MX_RANDOM] = "random", [MX_RESULT_SCALE] = "scale", [MX_RESULT] = "result",
};

static const char *const dot_ports[MX_PORT_COUNT] = {
    [MX_X] = "a",
    [MX_X_SCALE] = "a_scale",
    [MX_Y] = "b",
    [MX_Y_SCALE] = "b_scale",
    [MX_ADDEND] = "c",
    [MX_X_TENSOR] = "a_tensor_scale",
    [MX_Y_TENSOR] = "b_tensor_scale",
    [MX_RESULT] = "result",
    [MX_RESULT_FLAG] = "nan_flag",
};

const struct mx_operation_info mx_operations[MX_OPERATION_COUNT] = {
    [MX_DECODE] = {"decode", conversion_ports, .has_blocks = false},
    [MX_ENCODE] = {"encode", conversion_ports, .is_narrowing = true},
    [MX_QUANTIZE] = {"quantize", conversion_ports, .has_blocks = true, .is_narrowing = true},
    [MX_DEQUANTIZE] = {"dequantize", conversion_ports, .has_blocks = true},
    [MX_DOT] = {"dot", dot_ports, .has_blocks = true, .is_reduction = true},
};

enum mx_operation mx_find_operation(const char *name, size_t length)
{
    enum mx_operation operation = 0;
    while (operation < MX_OPERATION_COUNT &&
           (strlen(mx_operations[operation].name) != length ||
            memcmp(mx_operations[operation].name, name, length) != 0))
        operation++;
    return operation;
}
