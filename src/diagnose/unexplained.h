/* Passes a section's unexplained failures, and its passing cases, to src/localize. */
#ifndef MX_DIAGNOSE_UNEXPLAINED_H
#define MX_DIAGNOSE_UNEXPLAINED_H

#include "diagnose/attribution.h"
#include "localize/case_sample.h"
#include "localize/common_tests.h"

[[nodiscard]] bool mx_sample_passing_case(struct mx_case_sample *sample,
                                          const struct mx_case_context *context,
                                          const struct mx_batch *actual, struct mxref_error *error);

/* Adds the last answer that was attributed. */
[[nodiscard]] bool mx_sample_attributed_case(struct mx_case_sample *sample,
                                             const struct mx_attribution *attribution,
                                             struct mxref_error *error);

struct mx_description_request {
    struct mx_section_result *section;
    struct mx_case_sample *sample; /* freed on success */
    bool has_withdrawn_name;
    struct mx_common_tests **common_tests; /* receives a list for each described output */
};

/* Describes each output that no known fault explains conclusively. The causes must be sorted. */
[[nodiscard]] bool mx_describe_unknown_causes(const struct mx_description_request *request,
                                              struct mxref_error *error);

#endif
