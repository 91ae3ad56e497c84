/* Transposes and decodes strips of an operand's rows. */
#include "emu/vector/columns.h"

struct dot_operand BUILD_SYMBOL(make_operand)(const struct mx_section *section, void *const *ports,
                                              enum mx_port_id port_id, size_t tensor_scale_stride)
{
    enum mx_port_id scale_port = port_id == MX_X ? MX_X_SCALE : MX_Y_SCALE;
    enum mx_port_id tensor_scale_port = port_id == MX_X ? MX_X_TENSOR : MX_Y_TENSOR;
    const struct mx_port *port = &section->ports[port_id];
    const struct mx_type *scale = section->ports[scale_port].type;
    return (struct dot_operand){.element = port->type,
                                .scale = scale,
                                .elements = ports[port_id],
                                .scales = ports[scale_port],
                                .tensor_scales = section->ports[tensor_scale_port].lane_count
                                                     ? ports[tensor_scale_port]
                                                     : nullptr,
                                .field_size = port->field_size,
                                .length = port->lane_count,
                                .block_size = (size_t)section->keys.block,
                                .block_count = section->ports[scale_port].lane_count,
                                .tensor_scale_stride = tensor_scale_stride,
                                .element_decoder = make_decoder(port->type),
                                .scale_decoder = make_decoder(scale ? scale : port->type)};
}

/* log2(LANE_COUNT) deinterleaving passes transpose the matrix. */
MX_INLINE void transpose_vectors(vi32 *matrix)
{
    UNROLLED
    for (int width = LANE_COUNT; width > 1; width /= 2) {
        vi32 deinterleaved[LANE_COUNT];
        UNROLLED
        for (int i = 0; i < LANE_COUNT / 2; i++) {
            deinterleaved[i] = DEINTERLEAVE(matrix[2 * i], matrix[2 * i + 1], 0);
            deinterleaved[i + LANE_COUNT / 2] = DEINTERLEAVE(matrix[2 * i], matrix[2 * i + 1], 1);
        }
        UNROLLED
        for (int i = 0; i < LANE_COUNT; i++)
            matrix[i] = deinterleaved[i];
    }
}

/* Reads `byte_count` bytes of each row, at most a vector's. words[i] gets word i of every row. */
MX_INLINE void read_words(struct row_strip strip, size_t offset, size_t byte_count, vi32 *words)
{
    const size_t row_size = strip.operand->length * strip.operand->field_size;
    const char *start = strip.operand->elements + strip.first_row * row_size + offset;
    const size_t remaining_size = strip.row_count * row_size - offset;
    UNROLLED
    for (size_t row = 0; row < LANE_COUNT; row++) {
        if (row * row_size + VECTOR_BYTES <= remaining_size) { /* may read into the next row */
            words[row] = load_lanes(start + row * row_size, 4);
        } else {
            vi32 tail = broadcast_i32(0);
            if (row < strip.row_count)
                memcpy(&tail, start + row * row_size, byte_count);
            words[row] = tail;
        }
    }
    transpose_vectors(words);
}

MX_INLINE void decode_words(const struct vector_decoder *source, enum code_layout layout,
                            size_t field_size, const vi32 *words, size_t column_count,
                            vf32 *columns)
{
    const struct vector_decoder decoder = *source;
    const size_t fields_per_word = 4 / field_size;
    for (size_t i = 0; i < column_count; i += fields_per_word) {
        UNROLLED
        for (size_t part = 0; part < fields_per_word; part++) {
            size_t field_index =
                __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? part : fields_per_word - 1 - part;
            columns[i + part] = decode_lanes(
                &decoder, layout,
                shift_right(words[i / fields_per_word], (int)(8 * field_size * field_index)));
        }
    }
}

void BUILD_SYMBOL(read_columns)(struct row_strip strip, size_t first_column, size_t column_count,
                                vf32 *columns)
{
    const struct vector_decoder *decoder = &strip.operand->element_decoder;
    const size_t field_size = strip.operand->field_size, max_count = VECTOR_BYTES / field_size;
    for (size_t done_count = 0; done_count < column_count; done_count += max_count) {
        size_t read_count = MX_MIN(max_count, column_count - done_count);
        vi32 words[LANE_COUNT];
        read_words(strip, (first_column + done_count) * field_size, read_count * field_size, words);
        if (decoder->layout == LAYOUT_FINITE_FLOAT)
            decode_words(decoder, LAYOUT_FINITE_FLOAT, 1, words, read_count, columns + done_count);
        else if (field_size == 1)
            decode_words(decoder, decoder->layout, 1, words, read_count, columns + done_count);
        else if (field_size == 2)
            decode_words(decoder, decoder->layout, 2, words, read_count, columns + done_count);
        else
            decode_words(decoder, LAYOUT_F32_PREFIX, 4, words, read_count, columns + done_count);
    }
}

vf32 BUILD_SYMBOL(read_scales)(struct row_strip strip, size_t column, size_t *end)
{
    const struct dot_operand *operand = strip.operand;
    if (!operand->scale)
        return broadcast_f32(1);
    size_t block_index = column / operand->block_size;
    *end = MX_MIN(*end, (block_index + 1) * operand->block_size);
    int32_t codes[LANE_COUNT] = {0};
    for (size_t row = 0; row < strip.row_count; row++)
        codes[row] = operand->scales[(strip.first_row + row) * operand->block_count + block_index];
    return decode_lanes(&operand->scale_decoder, operand->scale_decoder.layout,
                        load_lanes(codes, 4));
}
