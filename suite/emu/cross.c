/*
 * The comparisons, for a machine with no MPFR. The scalar path stands in for the model and prints
 * every case that it answers, for the real model to check elsewhere.
 */
#include <stdio.h>
#include <stdlib.h>

#include "cases/writer.h"
#include "emu/comparison.h"
#include "emu/emu.h"
#include "engine/engine.h"
#include "model/model.h"

constexpr int ROUND_COUNT = 250;

static void exit_on_failure(bool ok, const struct mxref_error *error)
{
    if (!ok) {
        fprintf(stderr, "%s\n", error->message);
        exit(EXIT_FAILURE);
    }
}

void mx_model_run(const struct mx_batch *batch)
{
    struct mx_buffer text = {0};
    struct mxref_error error;
    if (batch->row_count == 0)
        return;
    mx_emu_run(MX_PATH_SCALAR, batch);
    exit_on_failure(mx_write_section_header(&text, batch->section, batch->row_count, &error) &&
                        mx_write_rows(&text, batch, MX_ALL_PORTS, &error),
                    &error);
    fwrite(text.bytes, 1, text.length, stdout);
    mx_buffer_free(&text);
}

/* The arguments name paths that must be among those compared. */
int main(int argc, char **argv)
{
    struct mxref_error error;
    struct mx_engine engine;
    for (int i = 1; i < argc; i++)
        exit_on_failure(mx_engine_parse(&engine, argv[i], &error), &error);
    struct mx_random random = mx_random_create(2027, 0, 0);
    exit_on_failure(compare_smoke_level(&random, &error), &error);
    for (int round_index = 0; round_index < ROUND_COUNT; round_index++) {
        for (int operation = 0; operation < MX_OPERATION_COUNT; operation++)
            exit_on_failure(
                compare_random_batch(operation, &random, &error) &&
                    (round_index % 5 || compare_generated_batch(operation, &random, &error)),
                &error);
        exit_on_failure(compare_random_batch(MX_DOT, &random, &error) &&
                            compare_random_gemm(&random, &error),
                        &error);
    }
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
