/* An observer that keeps every answered case of a run in memory, for identify. */
#ifndef MX_DIAGNOSE_CAPTURE_H
#define MX_DIAGNOSE_CAPTURE_H

#include "diagnose/batch_buffer.h"
#include "harness/harness.h"

/* Pass `observer` to mx_run_conformance. The batches point to sections of that run's result. */
struct mx_capture {
    struct mx_observer observer;
    struct mx_batch_buffer *buffers; /* one for each section; the outputs are the DUT's */
    size_t buffer_count;
    size_t byte_count;
};

void mx_capture_init(struct mx_capture *capture);
void mx_capture_free(struct mx_capture *capture);

#endif
