/* Terminal, JSON, JUnit and HTML output of the tensor commands. */
#ifndef MX_TENSOR_CHECK_REPORT_H
#define MX_TENSOR_CHECK_REPORT_H

#include <stdio.h>

#include "report/document.h"
#include "tensor/check/result.h"
#include "tensor/compute/quantization_error.h"

/* Prints the whole result except `result->reason`. */
void mx_print_tensor_result(struct mx_terminal terminal, const struct mx_tensor_result *result);

/*
 * The parts of that report: the mismatches and their causes; the implementation-defined choices
 * and the resolution; and the counts, with no newline.
 */
void mx_print_tensor_failures(FILE *out, const struct mx_tensor_result *result, bool is_verbose);
void mx_print_tensor_coverage(FILE *out, const struct mx_tensor_result *result);
void mx_print_tensor_totals(FILE *out, const struct mx_tensor_result *result);

/* Prints the causes of result->sample. Returns false if it has none. */
bool mx_print_case_diagnosis(FILE *out, const struct mx_tensor_result *result);
void mx_print_tensor_waivers(FILE *out, const struct mx_tensor_result *result);
size_t mx_count_used_tensor_waivers(const struct mx_tensor_result *result);

/* The JSON report's `sections` and `waivers`, and the members that locate an example. */
json_t *mx_build_case_diagnosis_json(const struct mx_tensor_result *result);
json_t *mx_build_tensor_waivers_json(const struct mx_tensor_result *result);
json_t *mx_build_position_json(const struct mx_tensor_result *result, size_t row, size_t column);

/* Returns "pass", "fail" or "noted". */
const char *mx_get_tensor_outcome(const struct mx_checked_tensor *tensor);

/* For a struct mx_tensor_result and a struct mx_quantization_error_record. */
extern const struct mx_record_kind mx_tensor_result_records, mx_quantization_error_records;

/* Whether the mismatches are at an edge, periodic, in one tile, or fill a compact region. */
bool mx_has_position_pattern(const struct mx_tensor_result *result);

/* Prints a line for each pattern in the positions of the mismatches. */
void mx_print_failure_locations(FILE *out, const struct mx_tensor_result *result,
                                const char *indent);

void mx_print_quantization_errors(FILE *out, const struct mx_quantization_error_record *record);

/* Prints a line for each tensor that matches `patterns`, and returns their count. */
size_t mx_print_tensors(FILE *out, const struct mx_input *input, const char *patterns);

#endif
