/*
 * Quantizes a matrix to MXFP8 and multiplies it by its transpose: exactly, and with 14-bit sums.
 *
 *     cc api.c $(pkg-config --cflags --libs mxref) -o api
 */
#include <stdio.h>
#include <stdlib.h>

#include <mxref.h>

enum {
    ROW_COUNT = 2,
    LENGTH = 40, /* a block of 32 and a short one */
    BLOCK_COUNT = 2
};

static void exit_on_error(bool succeeded, const struct mxref_error *error)
{
    if (!succeeded) {
        fprintf(stderr, "api: %s\n", error->message);
        exit(EXIT_FAILURE);
    }
}

static void print_product(const char *keys, const struct mxref_operand *matrix)
{
    struct mxref_error error;
    float product[ROW_COUNT][ROW_COUNT];
    struct mxref_op *dot = mxref_op_new(keys, &error);
    exit_on_error(dot && mxref_gemm(dot, ROW_COUNT, ROW_COUNT, LENGTH, matrix, matrix, NULL,
                                    product, NULL, &error),
                  &error);
    printf("%s: %.9g %.9g %.9g %.9g\n", keys, product[0][0], product[0][1], product[1][0],
           product[1][1]);
    mxref_op_free(dot);
}

int main(void)
{
    float values[ROW_COUNT][LENGTH];
    for (int k = 0; k < LENGTH; k++) {
        values[0][k] = k == 0 ? 128 : 1;
        values[1][k] = 0.1f; /* which becomes 13/128 */
    }

    struct mxref_error error;
    uint8_t scales[ROW_COUNT * BLOCK_COUNT], codes[ROW_COUNT * LENGTH];
    struct mxref_op *quantize = mxref_op_new("quantize format=mxfp8-e4m3", &error);
    exit_on_error(quantize && mxref_quantize(quantize, ROW_COUNT, LENGTH, values, NULL, NULL,
                                             scales, codes, &error),
                  &error);
    printf("%s: scales %02x %02x %02x %02x\n", mxref_op_text(quantize), scales[0], scales[1],
           scales[2], scales[3]);
    mxref_op_free(quantize);

    const struct mxref_operand matrix = {codes, scales, NULL};
    print_product("dot a=mxfp8-e4m3 acc=exact", &matrix);
    print_product("dot a=mxfp8-e4m3 acc=hopper", &matrix);
    return EXIT_SUCCESS;
}
