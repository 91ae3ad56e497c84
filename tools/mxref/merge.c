/* `mxref merge`: combines the JSON reports of a run's shards. */
#include "cli.h"
#include "report/shards.h"

static int run_merge(struct arguments *arguments, struct mxref_error *error)
{
    if (arguments->positional_count == 0) {
        mx_error_set(error, "merge needs the JSON reports of the shards");
        return EXIT_ERROR;
    }
    struct mx_run_result result = {0};
    json_t *run = nullptr;
    if (!mx_merge_reports(&result, &run, arguments->positionals, arguments->positional_count,
                          error)) {
        mx_run_result_free(&result);
        result = (struct mx_run_result){.is_aborted = true, .abort_reason = *error};
    }
    return report_result(&result, run ? run : json_object(), arguments, error);
}

const struct command merge_command = {
    .name = "merge",
    .usage =
        "REPORT... [OPTIONS]\n\n"

        "Gives the verdict of a whole run from the JSON reports of its shards, in any order. A\n"
        "shard that is missing, repeated, unfinished or from another run is named, and there is "
        "no\n"
        "verdict.",
    .summary = "one verdict from the reports of shards",
    .options = TAKES_REPORT_OPTIONS | TAKES(VERBOSE),
    .max_positional_count = SIZE_MAX,
    .reads_shard_reports = true,
    .run = run_merge,
};
