/* The ports of each operation. */
#include "format/ports.h"

#include "base/memory.h"

static struct mx_port make_untyped_port(int bit_width, size_t lane_count)
{
    size_t field_size = bit_width <= 8    ? 1
                        : bit_width <= 16 ? 2
                        : bit_width <= 32 ? 4
                                          : mx_ceil_divide((size_t)bit_width, 64) * 8;
    return (struct mx_port){
        .lane_count = lane_count, .bit_width = bit_width, .field_size = field_size};
}

static struct mx_port make_typed_port(const struct mx_type *type, size_t lane_count)
{
    struct mx_port port = make_untyped_port(type->bit_width, lane_count);
    port.type = type;
    return port;
}

static struct mx_port make_out_port(int out, size_t lane_count)
{
    return MX_GET_FIXED_BITS(out) ? make_untyped_port(MX_GET_FIXED_BITS(out), lane_count)
                                  : make_typed_port(&mx_types[out], lane_count);
}

static void init_operand_ports(struct mx_port *ports, const struct mx_keys *keys, int operand,
                               size_t length, enum mx_port_id element_port,
                               enum mx_port_id scale_port, enum mx_port_id tensor_scale_port)
{
    const struct mx_format format = mx_get_operand_format(operand);
    size_t block_count = mx_ceil_divide(length, (size_t)keys->block);
    ports[element_port] = make_typed_port(format.element, length);
    if (format.scale)
        ports[scale_port] = make_typed_port(format.scale, block_count);
    if (mx_has_float_scale(&format) && keys->tensor_scale)
        ports[tensor_scale_port] = make_typed_port(&mx_types[MX_F32], 1);
}

void mx_init_ports(struct mx_port ports[MX_PORT_COUNT], enum mx_operation operation,
                   const struct mx_keys *keys)
{
    size_t block_size = (size_t)keys->block, length = (size_t)keys->length;
    switch (operation) {
    case MX_DECODE:
        ports[MX_X] = make_typed_port(&mx_types[keys->type], 1);
        ports[MX_RESULT] = make_out_port(keys->out, 1);
        break;
    case MX_ENCODE:
        ports[MX_X] = make_typed_port(&mx_types[keys->in], 1);
        ports[MX_RESULT] = make_typed_port(&mx_types[keys->type], 1);
        break;
    case MX_QUANTIZE:
        ports[MX_X] = make_typed_port(&mx_types[keys->in], block_size);
        init_operand_ports(ports, keys, keys->format, block_size, MX_RESULT, MX_RESULT_SCALE,
                           MX_X_TENSOR);
        break;
    case MX_DEQUANTIZE:
        init_operand_ports(ports, keys, keys->format, block_size, MX_X, MX_X_SCALE, MX_X_TENSOR);
        ports[MX_RESULT] = make_out_port(keys->out, block_size);
        break;
    case MX_DOT:
        init_operand_ports(ports, keys, keys->a, length, MX_X, MX_X_SCALE, MX_X_TENSOR);
        init_operand_ports(ports, keys, keys->b, length, MX_Y, MX_Y_SCALE, MX_Y_TENSOR);
        ports[MX_RESULT] = make_out_port(keys->out, 1);
        if (keys->addend)
            ports[MX_ADDEND] = ports[MX_RESULT];
        if (keys->nan_flag)
            ports[MX_RESULT_FLAG] = make_untyped_port(1, 1);
        break;
    case MX_OPERATION_COUNT:
        unreachable();
    }
    if (mx_is_stochastic(keys->round))
        ports[MX_RANDOM] = make_untyped_port(keys->random_bits, ports[MX_X].lane_count);
}
