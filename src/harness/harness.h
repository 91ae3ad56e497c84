/* Sends cases to a device under test (DUT), and checks its answers. */
#ifndef MX_HARNESS_HARNESS_H
#define MX_HARNESS_HARNESS_H

#include "result/result.h"

constexpr int MX_DEFAULT_TIMEOUT = 60;

/*
 * At most one of command, plugin_path, answers_path and answer_log_path is set. With none, the
 * outputs stored in the cases are checked.
 */
struct mx_dut_options {
    char *const *command;
    const char *plugin_path;
    const char *answers_path; /* lines of fields, memh or .npy */
    double timeout;
    int log_descriptor;          /* the descriptor for a child's standard error, or -1 */
    const char *answer_log_path; /* the path of a serial or simulator log */
};

/* Supplies the answers to all of a source's cases, in order. */
struct mx_dut_driver {
    /* `expected` is nullptr for unselected cases, which only drivers of saved answers receive. */
    bool (*get_answers)(struct mx_dut_driver *driver, const struct mx_cases *cases,
                        const struct mx_batch *expected, struct mxref_error *error);
    /* Fails if the DUT exits with an error, or has further answers. */
    bool (*finish)(struct mx_dut_driver *driver, struct mxref_error *error);
    void (*close)(struct mx_dut_driver *driver);
};

/* Each returns nullptr on failure. mx_open_answers detects a .npy file by its magic number. */
struct mx_dut_driver *mx_start_filter(const struct mx_dut_options *implementation,
                                      const struct mx_source *source, struct mxref_error *error);
struct mx_dut_driver *mx_start_plugin(const struct mx_dut_options *implementation,
                                      struct mxref_error *error);
struct mx_dut_driver *mx_open_answers(const char *path, struct mxref_error *error);
struct mx_dut_driver *mx_open_npy_answers(const char *path, struct mxref_error *error);
struct mx_dut_driver *mx_open_logged_answers(const char *path, struct mxref_error *error);

/* Called for each batch after it has been checked. It may add to the section's result. */
struct mx_observer {
    bool (*observe_batch)(struct mx_observer *observer, struct mx_section_result *section,
                          const struct mx_checker *checker, const struct mx_cases *cases,
                          struct mxref_error *error);
};

/* Fills in the empty `result`; an error becomes its abort_reason. `observer` may be nullptr. */
void mx_run_conformance(struct mx_run_result *result, struct mx_source *source,
                        const struct mx_dut_options *implementation, struct mx_engine engine,
                        struct mx_observer *observer);

#endif
