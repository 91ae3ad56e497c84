/* Runs probes on the DUT, infers keys from its answers, and repeats to narrow a threshold. */
#include "identify/identify.h"

#include "format/selection.h"
#include "identify/probes.h"

/* Each round narrows a threshold by a factor of 1000, and a threshold has nine decimals. */
constexpr int MAX_PROBE_ROUNDS = 4;

static struct mx_keys get_common_shape(const struct mx_capture *capture)
{
    struct mx_keys shape = mx_get_shape_keys(capture->buffers[0].batch.section);
    for (size_t i = 1; i < capture->buffer_count; i++)
        for (const struct mx_key *key = mx_key_table; key < mx_key_table + mx_key_count; key++)
            if (mx_key_get(&shape, key) !=
                mx_key_get(&capture->buffers[i].batch.section->keys, key))
                mx_key_unset(&shape, key);
    return shape;
}

static bool infer_keys(struct mx_identify_result *result, const struct mx_capture *capture,
                       const struct mx_identify_options *options, struct mxref_error *error)
{
    if (result->run.is_aborted) {
        *error = result->run.abort_reason;
        return false;
    }
    bool is_dot = options->operation == MX_DOT;
    if (capture->buffer_count == 0)
        return MX_FAIL(error,
                       "no probe was answered; specify the supported inputs with keys such as %s",
                       is_dot ? "--a and --length" : "--type or --format, --in and --round");
    result->shape = get_common_shape(capture);
    return is_dot ? mx_identify_dot(&result->inferred, capture, options->engine, error)
                  : mx_identify_conversion(&result->inferred, capture, options->engine, error);
}

bool mx_identify_from_source(struct mx_identify_result *result, struct mx_source *source,
                             const struct mx_identify_options *options, struct mxref_error *error)
{
    [[gnu::cleanup(mx_capture_free)]] struct mx_capture capture;
    mx_capture_init(&capture);
    mx_identify_result_free(result);
    mx_run_conformance(&result->run, source, options->dut, options->engine, &capture.observer);
    source->close(source);
    return infer_keys(result, &capture, options, error);
}

bool mx_identify_from_probes(struct mx_identify_result *result, const struct mx_plan *plan,
                             uint64_t seed, struct mx_threshold_range thresholds,
                             const struct mx_identify_options *options, struct mxref_error *error)
{
    /* Saved answers cover only the first round's probes. */
    int round_count = options->dut->answers_path ? 1 : MAX_PROBE_ROUNDS;
    for (int round = 0; round < round_count; round++) {
        struct mx_source *source = mx_open_identify_source(plan, seed, thresholds, error);
        if (!source || !mx_identify_from_source(result, source, options, error))
            return false;
        if (!result->inferred.is_threshold_coarse)
            break;
        thresholds = result->inferred.thresholds;
    }
    return true;
}

void mx_identify_result_free(struct mx_identify_result *result)
{
    mx_run_result_free(&result->run);
    *result = (struct mx_identify_result){};
}
