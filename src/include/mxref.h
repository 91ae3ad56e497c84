/*
 * libmxref: bit-exact arithmetic for the OCP Microscaling formats and NVFP4, and the judge.
 *
 * Arrays are dense and row-major, and an output may not overlap an input. A code or a scale takes
 * a byte, FP4 and FP6 in its low bits. A value has the type that the key `in` or `out` names:
 * float, double, or uint16_t for bf16 and f16. A call that fails gives false or NULL and fills in
 * `error`, which may be NULL. No result depends on the caller's rounding mode or flush-to-zero
 * setting.
 */
#ifndef MXREF_H
#define MXREF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Why a call failed, as one line for a person to read. */
struct mxref_error {
    char message[1024];
};

/* The library's version, such as "1.0.0". */
const char *mxref_version(void);

/* An operation with its keys settled. Any number of threads may compute with one at once. */
struct mxref_op;

/* From the text of a case file's @ line, such as "quantize format=mxfp4 in=bf16 scale=rceil". */
struct mxref_op *mxref_op_new(const char *text, struct mxref_error *error);
void mxref_op_free(struct mxref_op *op);

/* "emu", the default; "model"; or one path of the emulator, such as "avx2" or "portable". */
bool mxref_op_set_engine(struct mxref_op *op, const char *name, struct mxref_error *error);

/* The most threads for one call. The default, 0, is one per processor; small calls use one. */
void mxref_op_set_threads(struct mxref_op *op, int threads);

/* The operation and its keys, defaults included. The text lasts as long as `op`. */
const char *mxref_op_text(const struct mxref_op *op);

/* The scales in a row of `length` elements, whose last block may be short. */
size_t mxref_op_scale_count(const struct mxref_op *op, size_t length);

/* The bytes of one result: a code, a value or a fixed-point sum. */
size_t mxref_op_result_size(const struct mxref_op *op);

bool mxref_decode(const struct mxref_op *op, size_t count, const uint8_t *codes, void *values,
                  struct mxref_error *error);

/*
 * `random` has a word for each value under round=sra, srb or src, and is NULL otherwise. A word is
 * the narrowest of uint8_t, uint16_t and uint32_t that holds `random-bits`; higher bits are
 * ignored.
 */
bool mxref_encode(const struct mxref_op *op, size_t count, const void *values, const void *random,
                  uint8_t *codes, struct mxref_error *error);

/*
 * Each row of `length` values is blocked by itself. `tensor_scale` points to one float under
 * tensor-scale=yes or inverse, and is NULL otherwise.
 */
bool mxref_quantize(const struct mxref_op *op, size_t rows, size_t length, const void *values,
                    const float *tensor_scale, const void *random, uint8_t *scales, uint8_t *codes,
                    struct mxref_error *error);

/* Rows as mxref_quantize writes them. What the format or the keys lack is NULL. */
struct mxref_operand {
    const void *elements; /* codes or, for an operand of a dot product, bf16, f16 or f32 values */
    const uint8_t *scales;
    const float *tensor_scale;
};

bool mxref_dequantize(const struct mxref_op *op, size_t rows, size_t length,
                      const struct mxref_operand *operand, void *values, struct mxref_error *error);

/*
 * Both take a `dot` operation. mxref_dot pairs row i of a with row i of b. mxref_gemm pairs each of
 * a's m rows with each of b's n, all k long, into m rows of n results.
 *
 * `addends` is shaped as `results` under addend=yes, and is NULL otherwise. `nan_flags` likewise
 * takes a byte for each result under nan-flag=yes.
 */
bool mxref_dot(const struct mxref_op *op, size_t rows, size_t length, const struct mxref_operand *a,
               const struct mxref_operand *b, const void *addends, void *results,
               uint8_t *nan_flags, struct mxref_error *error);
bool mxref_gemm(const struct mxref_op *op, size_t m, size_t n, size_t k,
                const struct mxref_operand *a, const struct mxref_operand *b, const void *addends,
                void *results, uint8_t *nan_flags, struct mxref_error *error);

/*
 * One case, for scoreboards. Its fields stand in the order of a case file's line, each in the low
 * bits of a word. A fixed-point field over 64 bits takes several words, the low one first. These
 * give the words of each side.
 */
size_t mxref_op_input_count(const struct mxref_op *op);
size_t mxref_op_output_count(const struct mxref_op *op);

/* Fills in the model's outputs. Other answers may conform too: only mxref_judge can tell. */
bool mxref_answer(const struct mxref_op *op, const uint64_t *inputs, size_t input_count,
                  uint64_t *outputs, size_t output_count, struct mxref_error *error);

struct mxref_ruling {
    bool passed;
    bool is_free;      /* it passed, and some other answers would have */
    bool is_noted;     /* it passed because nothing is required of this case: nothing was checked */
    const char *rule;  /* the name of the rule that it broke, or ""; the text is static */
    char message[512]; /* one line on the first wrong field, or "" */
};

/*
 * Checks an implementation's outputs, as `mxref run` would. True means that `*ruling` is set,
 * not that the case passed. After a failed call `ruling->passed` is false.
 */
bool mxref_judge(const struct mxref_op *op, const uint64_t *inputs, size_t input_count,
                 const uint64_t *outputs, size_t output_count, struct mxref_ruling *ruling,
                 struct mxref_error *error);

#ifdef __cplusplus
}
#endif

#endif
