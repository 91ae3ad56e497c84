/* The child process that loads a plug-in. It shares one block of memory with mxref. */
#ifndef MX_HARNESS_PLUGIN_HOST_H
#define MX_HARNESS_PLUGIN_HOST_H

#include "format/batch.h"

/* One byte on the host's standard input requests the batch's answers; it replies with one byte. */
struct mx_plugin_shared_memory {
    const char *path;
    struct mx_section section;
    struct mx_batch batch;
    uint8_t *is_skipped;
    bool has_failed;
    struct mxref_error error;
    alignas(64) char arrays[16 << 20]; /* more than the limits on block and length need */
};

[[noreturn]] void mx_run_plugin_host(void *shared_memory);

#endif
