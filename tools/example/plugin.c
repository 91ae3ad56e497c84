/*
 * The example as a plug-in: arrays in and out, with no text to parse.
 *
 *     cc -std=c99 -O2 -shared -fPIC $(pkg-config --cflags mxref) -o example-plugin.so \
 *         plugin.c section.c arithmetic.c -lm
 *     mxref run --plugin ./example-plugin.so
 */
#include <mxref_plugin.h>

#include "section.h"

static double load_value(const struct type *type, const void *array, size_t i)
{
    if (type->bits == 16)
        return decode(type, ((const uint16_t *)array)[i]);
    return decode(type, ((const uint32_t *)array)[i]);
}

static void store_value(const struct type *type, void *array, size_t i, double value)
{
    if (type->bits == 16)
        ((uint16_t *)array)[i] = (uint16_t)encode(type, value, false);
    else
        ((uint32_t *)array)[i] = encode(type, value, false);
}

static void answer_case(const struct section *section, const struct mxref_batch *batch, size_t n)
{
    static double values[MAX_LENGTH];
    const uint8_t *x = batch->x, *y = batch->y;
    uint8_t *codes = batch->result;
    switch (section->operation) {
    case DECODE:
        store_value(section->out, batch->result, n, decode(section->element, x[n]));
        break;
    case ENCODE:
        codes[n] = (uint8_t)encode(section->element, load_value(section->in, batch->x, n),
                                   section->saturate);
        break;
    case QUANTIZE:
        for (size_t i = 0; i < section->block; i++)
            values[i] = load_value(section->in, batch->x, n * section->block + i);
        batch->result_scales[n] = quantize(section->element, values, section->block,
                                           section->saturate, codes + n * section->block);
        break;
    case DEQUANTIZE:
        for (size_t i = n * section->block; i < (n + 1) * section->block; i++)
            store_value(section->out, batch->result, i,
                        dequantize(section->element, batch->x_scales[n], x[i]));
        break;
    case DOT: {
        size_t block_count = (section->length + section->block - 1) / section->block;
        struct operand a = {section->element, batch->x_scales + n * block_count,
                            x + n * section->length};
        struct operand b = {section->element_b, batch->y_scales + n * block_count,
                            y + n * section->length};
        float addend = section->addend ? (float)load_value(section->out, batch->addend, n) : 0;
        store_value(section->out, batch->result, n,
                    dot(a, b, section->length, section->block, addend));
        break;
    }
    case UNSUPPORTED:
        break;
    }
}

static int answer_batch(const struct mxref_batch *batch)
{
    struct section section;
    section_begin(&section, batch->operation);
    for (size_t i = 0; i < batch->key_count; i++)
        section_set(&section, batch->keys[i].name, batch->keys[i].value);
    section_end(&section);
    if (section.operation == UNSUPPORTED)
        return MXREF_UNSUPPORTED;
    for (size_t n = 0; n < batch->cases; n++)
        answer_case(&section, batch, n);
    return MXREF_ANSWERED;
}

const struct mxref_plugin mxref_plugin = {MXREF_PLUGIN_VERSION, answer_batch};
