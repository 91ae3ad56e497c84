/* A plug-in that decodes E2M1 and then misbehaves as $FAULT says. Its encode gives a wide code. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "mxref_plugin.h"

static bool is_fault(const char *name)
{
    const char *fault = getenv("FAULT");
    return fault && strcmp(fault, name) == 0;
}

static int answer_batch(const struct mxref_batch *batch)
{
    static const float values[] = {0, 0.5F, 1, 1.5F, 2, 3, 4, 6};
    uint8_t *codes = (uint8_t *)batch->x;
    float *results = batch->result;
    if (strcmp(batch->operation, "encode") == 0) {
        memset(batch->result, 0x12, batch->cases);
        return MXREF_ANSWERED;
    }
    if (is_fault("overwrites-inputs"))
        memset(codes, 0, batch->cases);
    for (size_t i = 0; i < batch->cases && !is_fault("writes-nothing"); i++)
        results[i] = codes[i] & 8 ? -values[codes[i] & 7] : values[codes[i]];
    if (is_fault("prints"))
        puts("a plug-in may print");
    if (is_fault("crashes"))
        abort();
    if (is_fault("exits"))
        _exit(0);
    if (is_fault("hangs"))
        pause();
    if (is_fault("overruns"))
        results[batch->cases] = 0;
    batch->skipped[3] = is_fault("skips-one");
    return is_fault("returns-error") ? MXREF_BROKEN
           : is_fault("unsupported") ? MXREF_UNSUPPORTED
                                     : MXREF_ANSWERED;
}

const struct mxref_plugin mxref_plugin = {MXREF_PLUGIN_VERSION, answer_batch};
