/* Draws random sections and inputs for the emulator's tests. */
#include "emu/stimulus.h"

#include <string.h>

#include "base/memory.h"
#include "format/codes.h"

#define DRAW_ONE_OF(random, ...)                                                                   \
    ((const int[]){                                                                                \
        __VA_ARGS__})[mx_random_draw_below(random, MX_ARRAY_SIZE(((const int[]){__VA_ARGS__})))]

static bool draw_one_in(struct mx_random *random, int period)
{
    return period && mx_random_draw_below(random, (uint64_t)period) == 0;
}

static int draw_key_number(const struct mx_key *key, struct mx_random *random)
{
    if (key->max < 4096)
        return mx_random_draw_between(
            random, key->min, mx_random_draw_bool(random) ? key->max : MX_MIN(key->max, 40));
    if (key == MX_GET_KEY(steps))
        return mx_random_draw_between(random, 1, 4);
    if (draw_one_in(random, 4))
        return mx_random_draw_between(random, 1, 200);
    return key == MX_GET_KEY(length) ? 16 * mx_random_draw_between(random, 1, 12)
                                     : 1 << mx_random_draw_below(random, 7);
}

static int draw_key_value(const struct mx_key *key, struct mx_random *random)
{
    int name_count = 0;
    while (key->value_names && key->value_names[name_count])
        name_count++;
    if (name_count &&
        (key->kind == MX_KEY_ENUM || draw_one_in(random, key->kind == MX_KEY_HEX ? 2 : 5)))
        return (key->kind == MX_KEY_ENUM ? 0 : MX_FIRST_NAMED_VALUE) +
               (int)mx_random_draw_below(random, name_count);
    switch (key->kind) {
    case MX_KEY_NUMBER:
        return draw_key_number(key, random);
    case MX_KEY_HEX:
        if (key->max == 32)
            return DRAW_ONE_OF(random, 0x7f, 0xff, 0x7d, 0x80, 0xffc1, 0x7e01, 0x7f800001, -1);
        return (int)mx_random_draw_bits(random, mx_random_draw_between(random, 1, key->max));
    case MX_KEY_PRESET:
        return draw_one_in(random, 2)
                   ? DRAW_ONE_OF(random, MX_ACC_EXACT, MX_ACC_CUSTOM, MX_ACC_CUSTOM)
                   : (int)mx_random_draw_below(random, MX_PRESET_COUNT);
    case MX_KEY_OUT:
        if (draw_one_in(random, 4)) {
            int bit_count =
                mx_random_draw_between(random, 2, DRAW_ONE_OF(random, 16, 130, MX_MAX_FIXED_BITS));
            return MX_MAKE_FIXED(
                bit_count,
                mx_random_draw_between(random, 0, DRAW_ONE_OF(random, bit_count, bit_count, 1024)));
        }
        return mx_random_draw_between(random, key->min, key->max);
    case MX_KEY_OPERAND:
        return mx_random_draw_between(random, 0,
                                      draw_one_in(random, 2) ? MX_FORMAT_COUNT - 1 : key->max);
    default:
        return mx_random_draw_between(random, key->min, key->max);
    }
}

/* A key is kept if it is valid with those before it; the second pass fills in the rest. */
void draw_random_section(struct mx_section *section, enum mx_operation operation,
                         struct mx_random *random)
{
    struct mxref_error ignored_error;
    struct mx_keys keys = {0};
    int key_period = DRAW_ONE_OF(random, 2, 3, 6, 30);
    for (size_t i = 0; i < 2 * mx_key_count; i++) {
        const struct mx_key *key = &mx_key_table[i < mx_key_count ? i : i - mx_key_count];
        bool is_main = key->is_always_written && key != MX_GET_KEY(block) && i < mx_key_count;
        bool is_selected =
            is_main ? mx_is_table_key_kind(key->kind) || !draw_one_in(random, 3)
                    : draw_one_in(random, key->condition == MX_IF_FLOAT_SCALE ? 2 : key_period);
        if (!is_selected || !mx_key_is_applicable(key, operation) || mx_key_is_given(&keys, key))
            continue;
        struct mx_keys candidate = keys;
        mx_key_set(&candidate, key, draw_key_value(key, random));
        if (mx_section_init(section, operation, &candidate, &ignored_error))
            keys = candidate;
    }
    (void)mx_section_init(section, operation, &keys, &ignored_error);
}

struct value_distribution draw_distribution(struct mx_random *random)
{
    return (struct value_distribution){
        .spread = DRAW_ONE_OF(random, GEOMETRIC_SPREAD, GEOMETRIC_SPREAD, 0, 1, 3, 6, 12, 30, 100),
        .outlier_period = DRAW_ONE_OF(random, 0, 0, 0, 300, 30, 2),
        .zero_eighths = DRAW_ONE_OF(random, 0, 0, 0, 1, 4, 7, 8)};
}

/* Few leading bits and then a run of zeros or ones put a value on or beside a boundary. */
static uint64_t draw_fraction(int bit_count, struct mx_random *random)
{
    uint64_t fraction = mx_random_draw_bits(random, bit_count);
    if (bit_count < 7 || draw_one_in(random, 3))
        return fraction;
    fraction &= ~mx_make_low_mask(
        bit_count - mx_random_draw_between(random, 0, draw_one_in(random, 4) ? bit_count : 7));
    return (fraction + (uint64_t)DRAW_ONE_OF(random, 0, 0, 1, -1)) & mx_make_low_mask(bit_count);
}

static uint64_t draw_code(const struct mx_type *type, int max_exponent_field,
                          struct value_distribution distribution, struct mx_random *random)
{
    bool is_negative = mx_random_draw_bool(random);
    if (draw_one_in(random, distribution.outlier_period)) {
        uint64_t edge = draw_one_in(random, 2) ? type->max_code + 2 : 2;
        edge = (edge - mx_random_draw_below(random, 3)) & mx_get_magnitude_mask(type);
        return draw_one_in(random, 2) ? mx_random_draw_bits(random, type->bit_width)
                                      : edge | (is_negative ? mx_get_sign_bit(type) : 0);
    }
    if ((int)mx_random_draw_below(random, 8) < distribution.zero_eighths && !type->is_unsigned)
        return mx_apply_sign(type, is_negative, 0);
    int exponent_field =
        max_exponent_field - (distribution.spread == GEOMETRIC_SPREAD
                                  ? __builtin_ctz(mx_random_draw_word(random) | 1u << 31)
                                  : mx_random_draw_between(random, 0, distribution.spread));
    if (exponent_field < 0)
        exponent_field = mx_random_draw_between(random, 0, max_exponent_field);
    uint64_t magnitude = (uint64_t)exponent_field << type->fraction_bits |
                         draw_fraction(type->fraction_bits, random);
    return mx_apply_sign(type, is_negative, MX_MIN(magnitude, type->max_code));
}

void draw_random_fields(void *fields, size_t count, const struct mx_port *port,
                        struct value_distribution distribution, struct mx_random *random)
{
    const struct mx_type *type = port->type;
    if (!type) {
        size_t word_count = mx_ceil_divide(port->field_size, 8);
        for (size_t i = 0; i < count * word_count; i++) {
            uint64_t word = draw_one_in(random, 2)
                                ? mx_random_draw_bits(random, 64)
                                : (uint64_t)DRAW_ONE_OF(random, 0, 0, -1, -1, 1, -2);
            mx_store_field(fields, port->field_size, i,
                           word & mx_make_low_mask(port->bit_width - 64 * (int)(i % word_count)));
        }
        return;
    }
    int type_max_field = mx_get_max_exponent(type) + type->bias,
        exponent_range = DRAW_ONE_OF(random, 4, 4, 20, 160, 2000);
    int max_exponent_field =
        type->bias + mx_random_draw_between(random, -exponent_range, exponent_range);
    max_exponent_field = MX_MAX(
        MX_MIN(type->bit_width < 8 && exponent_range < 2000 ? type_max_field : max_exponent_field,
               type_max_field),
        0);
    for (size_t i = 0; i < count; i++)
        mx_store_field(fields, port->field_size, i,
                       draw_code(type, max_exponent_field, distribution, random));
}

/* Repeats runs of a row's elements, so that with one operand negated their products cancel. */
static void repeat_element_runs(const struct mx_batch *batch, enum mx_port_id port_id, size_t row,
                                size_t distance, int skip_period, struct mx_random *random)
{
    const struct mx_port *port = &batch->section->ports[port_id];
    for (size_t lane = distance; lane < port->lane_count; lane++) {
        if (lane / distance % 2 == 0 || draw_one_in(random, skip_period))
            continue;
        uint64_t code = mx_get_field(batch, port_id, row, lane - distance);
        if (port_id == MX_X)
            code = mx_apply_sign(port->type, !mx_is_negative(port->type, code),
                                 mx_get_magnitude(port->type, code));
        mx_set_field(batch, port_id, row, lane, code);
    }
}

/* Sums that cancel expose rounding errors, and sums of one sign expose overflows. */
static void correlate_operands(const struct mx_batch *arrays, const size_t *row_counts,
                               struct mx_random *random)
{
    const int distance = DRAW_ONE_OF(random, 0, 0, 0, 2, 8),
              sign_mode = DRAW_ONE_OF(random, 0, 0, 0, 0, 1, 2);
    for (enum mx_port_id port_id = MX_X; port_id <= MX_Y; port_id += MX_Y - MX_X) {
        const struct mx_port *port = &arrays->section->ports[port_id];
        for (size_t i = 0; sign_mode && i < row_counts[port_id] * port->lane_count; i++) {
            uint64_t magnitude = mx_get_magnitude(
                port->type, mx_load_field(arrays->ports[port_id], port->field_size, i));
            mx_store_field(arrays->ports[port_id], port->field_size, i,
                           mx_apply_sign(port->type, sign_mode == 2 && port_id == MX_X, magnitude));
        }
        for (size_t row = 0; distance && row < row_counts[port_id]; row++)
            repeat_element_runs(arrays, port_id, row, (size_t)distance,
                                port_id == MX_X ? (int)port->lane_count : 0, random);
    }
}

/* Most rows have a narrow range, as in real tensors, so that an outlier row is among fast ones. */
int draw_exponent_offset(struct mx_random *random)
{
    const int magnitude = DRAW_ONE_OF(random, 0, 14, 60, 120, 126, 127);
    return (draw_one_in(random, 2) ? magnitude : -magnitude) +
           (draw_one_in(random, 2) ? mx_random_draw_between(random, -3, 3) : 0);
}

uint64_t shift_exponent(const struct mx_type *type, uint64_t code, int offset)
{
    if (type->is_integer || !mx_is_finite(type, code) || mx_is_zero(type, code))
        return code;
    const uint64_t magnitude = mx_get_magnitude(type, code);
    const int exponent_field = MX_MAX((int)(magnitude >> type->fraction_bits) + offset, 0);
    const uint64_t shifted = (uint64_t)exponent_field << type->fraction_bits |
                             (magnitude & mx_make_low_mask(type->fraction_bits));
    return mx_apply_sign(type, mx_is_negative(type, code),
                         MX_MIN(MX_MAX(shifted, type->lacks_zero ? 0u : 1u), type->max_code));
}

/* Shifts the exponents of one block in each row: its scale's, or else its elements'. */
static void shift_block_exponents(const struct mx_batch *arrays, enum mx_port_id element_port_id,
                                  size_t row_count, size_t block_index, int offset)
{
    const enum mx_port_id scale_port_id = element_port_id == MX_X ? MX_X_SCALE : MX_Y_SCALE;
    const bool has_scales = arrays->section->ports[scale_port_id].lane_count > 0;
    const enum mx_port_id port_id = has_scales ? scale_port_id : element_port_id;
    const struct mx_port *port = &arrays->section->ports[port_id];
    const size_t lanes_per_block = has_scales ? 1 : (size_t)arrays->section->keys.block;
    const size_t end_lane = MX_MIN((block_index + 1) * lanes_per_block, port->lane_count);
    for (size_t row = 0; row < row_count; row++)
        for (size_t lane = block_index * lanes_per_block; lane < end_lane; lane++)
            mx_set_field(
                arrays, port_id, row, lane,
                shift_exponent(port->type, mx_get_field(arrays, port_id, row, lane), offset));
}

/* Raises x's exponents and lowers y's by an offset for each block, which keeps most products. */
static void oppose_exponents(const struct mx_batch *arrays, const size_t *row_counts,
                             struct mx_random *random)
{
    const struct mx_keys *keys = &arrays->section->keys;
    for (size_t i = 0; i < mx_ceil_divide((size_t)keys->length, (size_t)keys->block); i++) {
        const int offset = draw_exponent_offset(random);
        shift_block_exponents(arrays, MX_X, row_counts[MX_X], i, offset);
        shift_block_exponents(arrays, MX_Y, row_counts[MX_Y], i, -offset);
    }
}

void draw_random_matrices(const struct mx_batch *arrays, const size_t row_counts[MX_PORT_COUNT],
                          struct mx_random *random)
{
    const int outlier_row_period = DRAW_ONE_OF(random, 0, 0, 100, 1);
    const struct value_distribution elements = {
        .spread = DRAW_ONE_OF(random, GEOMETRIC_SPREAD, GEOMETRIC_SPREAD, 0, 3, 30),
        .outlier_period = 0,
        .zero_eighths = DRAW_ONE_OF(random, 0, 0, 0, 1, 7, 8)};
    const struct value_distribution scales = {
        .spread = DRAW_ONE_OF(random, 0, 1, 3, 5, 30), .outlier_period = 0, .zero_eighths = 0};
    for (int port_id = 0; port_id < MX_FIRST_OUTPUT; port_id++) {
        const struct mx_port *port = &arrays->section->ports[port_id];
        const struct value_distribution default_distribution =
            port_id == MX_X || port_id == MX_Y ? elements : scales;
        if (port->lane_count == 0)
            continue;
        draw_random_fields(arrays->ports[port_id], row_counts[port_id] * port->lane_count, port,
                           default_distribution, random);
        for (size_t row = 0; row < row_counts[port_id]; row++)
            if (draw_one_in(random, outlier_row_period))
                draw_random_fields(mx_get_row(arrays, port_id, row), port->lane_count, port,
                                   draw_distribution(random), random);
        if ((port_id == MX_X_TENSOR || port_id == MX_Y_TENSOR) && !draw_one_in(random, 8))
            *(uint32_t *)arrays->ports[port_id] &= INT32_MAX;
    }
    correlate_operands(arrays, row_counts, random);
    if (draw_one_in(random, 4))
        oppose_exponents(arrays, row_counts, random);
}

void draw_random_inputs(const struct mx_batch *batch, struct mx_random *random)
{
    const struct mx_section *section = batch->section;
    const bool shares_distribution = mx_random_draw_bool(random),
               shares_tensor_scale = mx_random_draw_bool(random);
    struct value_distribution distribution = draw_distribution(random);
    for (size_t row = 0; row < batch->row_count; row++) {
        for (int port_id = 0; port_id < MX_FIRST_OUTPUT; port_id++) {
            const struct mx_port *port = &section->ports[port_id];
            if (port->lane_count == 0)
                continue;
            if (!shares_distribution)
                distribution = draw_distribution(random);
            void *fields = mx_get_row(batch, port_id, row);
            bool is_tensor_scale = port_id == MX_X_TENSOR || port_id == MX_Y_TENSOR;
            if (is_tensor_scale && shares_tensor_scale && row > 0) {
                memcpy(fields, batch->ports[port_id], port->field_size);
            } else if (is_tensor_scale && !draw_one_in(random, 8)) {
                draw_random_fields(fields, 1, port, (struct value_distribution){0}, random);
                *(uint32_t *)fields &= INT32_MAX;
            } else {
                draw_random_fields(fields, port->lane_count, port, distribution, random);
            }
        }
        if (section->operation == MX_DOT && draw_one_in(random, 4)) {
            size_t distance = (size_t)DRAW_ONE_OF(random, 1, 1, 2, 16, 32);
            repeat_element_runs(batch, MX_X, row, distance, 16, random);
            repeat_element_runs(batch, MX_Y, row, distance, 0, random);
        }
    }
}
