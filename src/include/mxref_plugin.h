/*
 * The mxref plug-in interface. This header is C99 and needs no library.
 *
 * A plug-in is a shared object that defines `mxref_plugin`:
 *
 *     static int answer(const struct mxref_batch *batch) { ... }
 *     const struct mxref_plugin mxref_plugin = {MXREF_PLUGIN_VERSION, answer};
 *
 * `mxref run --plugin LIB.so` loads it in a child process and calls `answer` from one thread.
 */
#ifndef MXREF_PLUGIN_H
#define MXREF_PLUGIN_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MXREF_PLUGIN_VERSION 1

enum mxref_plugin_status {
    MXREF_ANSWERED = 0,
    MXREF_UNSUPPORTED = 1, /* skips the whole batch */
    MXREF_BROKEN = 2       /* ends the run with no verdict, as does any other value */
};

struct mxref_key {
    const char *name;
    const char *value;
};

/*
 * Some cases of one section. Each array holds the first case's fields, then the second's, and so
 * on. A field is its bits in a uint8_t, uint16_t, uint32_t or uint64_t, whichever is the narrowest
 * that fits, so an f32 array can be read as float. A wider fixed-point field is several uint64_t,
 * the least significant first. An array that the section lacks is NULL.
 */
struct mxref_batch {
    const char *operation;        /* "decode", "encode", "quantize", "dequantize" or "dot" */
    const struct mxref_key *keys; /* as on the section's @ line */
    size_t key_count;
    size_t cases;

    const void *x;           /* the values or codes; for dot, a's elements */
    const uint8_t *x_scales; /* one per block */
    const void *y;           /* dot: b's elements */
    const uint8_t *y_scales; /* dot: b's scales */
    const void *addend;      /* dot: c */
    const float *x_tensor;   /* NVFP4's tensor scale, one per case */
    const float *y_tensor;   /* dot: b's tensor scale */
    const void *random;      /* stochastic rounding: one word per value */

    void *result;           /* the codes, the values or d */
    uint8_t *result_scales; /* quantize */
    uint8_t *result_flags;  /* dot with nan-flag=yes */
    uint8_t *skipped;       /* zero on entry; set a case's byte to call it unsupported */
};

struct mxref_plugin {
    uint32_t version; /* MXREF_PLUGIN_VERSION */
    int (*answer)(const struct mxref_batch *batch);
};

extern const struct mxref_plugin mxref_plugin;

/* A key's value, or "" if the section does not set it. */
static inline const char *mxref_key_value(const struct mxref_batch *batch, const char *name)
{
    for (size_t i = 0; i < batch->key_count; i++)
        if (strcmp(batch->keys[i].name, name) == 0)
            return batch->keys[i].value;
    return "";
}

#ifdef __cplusplus
}
#endif

#endif
