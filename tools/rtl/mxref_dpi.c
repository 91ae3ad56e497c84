/*
 * The C side of mxref_pkg.sv. Only scalars and strings cross, a word at a time, so any simulator
 * with DPI-C takes it, and svdpi.h is not needed. It compiles as C or as C++.
 */
#include <stdlib.h>

#include <mxref.h>

struct dpi_context {
    struct mxref_op *op;
    size_t input_count, output_count;
    uint64_t *words; /* the inputs, then the outputs */
    struct mxref_ruling ruling;
    struct mxref_error error;
};

/* As in mxref_pkg.sv. */
enum verdict {
    FAILED,
    PASSED,
    FREE,
    NOTED
};

#ifdef __cplusplus
extern "C" {
#endif

/* NULL if allocation fails. Invalid keys give a context with input_count 0 and an error message. */
void *mxref_dpi_open(const char *keys)
{
    struct dpi_context *dpi = (struct dpi_context *)calloc(1, sizeof *dpi);
    if (!dpi)
        return NULL;
    dpi->op = mxref_op_new(keys, &dpi->error);
    if (!dpi->op)
        return dpi;
    mxref_op_set_threads(dpi->op, 1);
    dpi->input_count = mxref_op_input_count(dpi->op);
    dpi->output_count = mxref_op_output_count(dpi->op);
    dpi->words = (uint64_t *)calloc(dpi->input_count + dpi->output_count, sizeof *dpi->words);
    if (dpi->words)
        return dpi;
    mxref_op_free(dpi->op);
    free(dpi);
    return NULL;
}

void mxref_dpi_close(void *handle)
{
    struct dpi_context *dpi = (struct dpi_context *)handle;
    mxref_op_free(dpi->op);
    free(dpi->words);
    free(dpi);
}

const char *mxref_dpi_get_keys(void *handle)
{
    return mxref_op_text(((struct dpi_context *)handle)->op);
}

int mxref_dpi_get_input_count(void *handle)
{
    return (int)((struct dpi_context *)handle)->input_count;
}

int mxref_dpi_get_output_count(void *handle)
{
    return (int)((struct dpi_context *)handle)->output_count;
}

void mxref_dpi_set_word(void *handle, int index, unsigned long long word)
{
    ((struct dpi_context *)handle)->words[index] = word;
}

unsigned long long mxref_dpi_get_word(void *handle, int index)
{
    return ((struct dpi_context *)handle)->words[index];
}

/* 0 on an error. */
int mxref_dpi_answer(void *handle)
{
    struct dpi_context *dpi = (struct dpi_context *)handle;
    return mxref_answer(dpi->op, dpi->words, dpi->input_count, dpi->words + dpi->input_count,
                        dpi->output_count, &dpi->error);
}

/* A verdict, or -1 on an error. */
int mxref_dpi_judge(void *handle)
{
    struct dpi_context *dpi = (struct dpi_context *)handle;
    const struct mxref_ruling *ruling = &dpi->ruling;
    if (!mxref_judge(dpi->op, dpi->words, dpi->input_count, dpi->words + dpi->input_count,
                     dpi->output_count, &dpi->ruling, &dpi->error))
        return -1;
    return !ruling->passed ? FAILED : ruling->is_noted ? NOTED : ruling->is_free ? FREE : PASSED;
}

const char *mxref_dpi_get_message(void *handle)
{
    return ((struct dpi_context *)handle)->ruling.message;
}

const char *mxref_dpi_get_error(void *handle)
{
    return ((struct dpi_context *)handle)->error.message;
}

#ifdef __cplusplus
}
#endif
