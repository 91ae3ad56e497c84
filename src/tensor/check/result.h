/* The result of a tensor check, from which every report is made. */
#ifndef MX_TENSOR_CHECK_RESULT_H
#define MX_TENSOR_CHECK_RESULT_H

#include "checker/error_size.h"
#include "diagnose/waivers.h"
#include "tensor/check/status.h"
#include "tensor/layout/plane.h"

constexpr int MX_FAILURE_MAP_SIZE = 64;
constexpr int MX_MAX_FAILURE_PERIOD = 128;
constexpr int MX_MAX_TENSOR_MISMATCHES = 16;
constexpr size_t MX_MISMATCHES_PER_ROW = 2;
constexpr int MX_MAX_TENSOR_CAUSES = 4;
constexpr size_t MX_MAX_SAMPLED_FAILURES = 512;

/* Counts of GEMM outputs or of quantized blocks. Each is checked, noted, waived or undecided. */
struct mx_tensor_counts {
    uint64_t checked, noted, waived;
    uint64_t undecided; /* skipped for speed, which happens only after a mismatch */

    /* Among the checked: */
    uint64_t failed;
    uint64_t deviations; /* blocks that pass and are not the model's */
    uint64_t nonfinite;  /* outputs that must be NaN or Inf */
    uint64_t exact;      /* outputs that pass, and in which every accumulator has the same bits */
    uint64_t unresolved; /* outputs that are inside their interval, but not close */
    uint64_t product_dependent; /* outputs that differ from the addends alone */
    uint64_t rounded_once;      /* outputs that equal the exact result, rounded by the store */
    uint64_t clipped;           /* NVFP4 blocks whose scale overflows */
    uint64_t flushed;           /* non-zero NVFP4 blocks whose scale rounds to zero */
};

/* One failing output or block. `row` counts across matrices. */
struct mx_tensor_mismatch {
    size_t row, column;
    enum mx_rule rule;
    struct mx_field_comparison comparison;
    struct mx_interval interval; /* for MX_RULE_DOT_INTERVAL */
    double input;                /* for quantize: the element's value, or amax */
    double resolution;           /* for gemm */
    enum mx_error_size error_size;
    double error; /* the magnitude that ranks mismatches of one error_size */
};

/* An output's resolution is the error above which it is certain to fail. */
struct mx_resolution {
    double max, sum;                /* over `count` outputs */
    double expected_sum_of_squares; /* of their expected values */
    uint64_t count;
    double tolerance;         /* the largest error that a close output may have */
    uint64_t unbounded_count; /* checked outputs with no finite resolution */
};

/* A histogram of the failures' positions, their bounding box, and their periodicity. */
struct mx_failure_map {
    size_t row_count, column_count;         /* of the whole tensor */
    size_t rows_per_cell, columns_per_cell; /* powers of two */
    uint64_t cells[MX_FAILURE_MAP_SIZE][MX_FAILURE_MAP_SIZE];
    size_t first_row, last_row, first_column, last_column;
    /* Whether any failure has this index within its matrix, modulo MX_MAX_FAILURE_PERIOD. */
    bool row_phases[MX_MAX_FAILURE_PERIOD], column_phases[MX_MAX_FAILURE_PERIOD];
};

/* The statistics of one check of one tensor. */
struct mx_tensor_statistics {
    size_t rows_per_matrix;
    struct mx_tensor_counts counts;
    uint64_t violation_counts[MX_RULE_COUNT];
    uint32_t choice_mask; /* a bit for each enum mx_choice in which a block deviates */
    struct mx_resolution resolution;
    struct mx_failure_map map;
    /* The first mismatches, with MX_MISMATCHES_PER_ROW from one row unless rows are few. */
    struct mx_tensor_mismatch mismatches[MX_MAX_TENSOR_MISMATCHES];
    size_t mismatch_count;
    struct mx_tensor_mismatch worst_mismatch; /* valid once there is a failure */
    uint64_t error_size_counts[MX_ERROR_SIZE_COUNT];

    /* Of the failing outputs: */
    uint64_t nan_count, zero_count;
    uint64_t too_high_count;     /* the output is above the exact result */
    uint64_t negative_count;     /* the sum of the products is negative */
    uint64_t truncatable_count;  /* one step's alignment to its largest term could give the error */
    uint64_t out_of_range_count; /* a product or a partial sum may underflow or overflow */
    uint64_t value_hashes[4];    /* a bit for each hash of an exact value, to count distinct ones */

    /* Sums over the failing outputs, without their addends, for a least-squares fit. */
    double actual_dot_expected, expected_sum_of_squares, error_sum_of_squares;
    double magnitude_sum_of_squares; /* of each output's sum of product magnitudes */

    /* In a test of closeness: the factors of the products under which every output is close. */
    double min_factor, max_factor;

    /* The failures' positions, row * column_count + column, with the smallest hashes, in order. */
    uint64_t sampled_failures[MX_MAX_SAMPLED_FAILURES];
    size_t sampled_failure_count;

    struct mx_tensor_diagnostic diagnostic; /* of the whole tensor, so it is not merged */
};

/* Fibonacci hashing, which is a bijection. */
static inline uint64_t mx_hash_position(uint64_t position)
{
    return position * UINT64_C(0x9e3779b97f4a7c15);
}

/* Initializes empty statistics for a tensor of that shape. */
void mx_tensor_statistics_init(struct mx_tensor_statistics *statistics, size_t matrix_count,
                               size_t row_count, size_t column_count);

/* Counts `mismatch`, and keeps it if it is among the first or the worst. In row-major order. */
void mx_tensor_statistics_add_failure(struct mx_tensor_statistics *statistics,
                                      const struct mx_tensor_mismatch *mismatch);

void mx_tensor_statistics_merge(struct mx_tensor_statistics *statistics,
                                const struct mx_tensor_statistics *part);
void mx_tensor_counts_add(struct mx_tensor_counts *total, const struct mx_tensor_counts *part);

/* A fault under which the DUT's outputs pass. */
struct mx_tensor_cause {
    const char *kind;
    char text[sizeof(struct mx_label)];
    uint64_t tested_count, unexplained_count; /* outputs or blocks */
    bool is_continued;   /* the counts are those of this cause and the next together */
    bool is_ambiguous;   /* an accumulator of the declared width could have the same effect */
    bool restates_fault; /* of mx_tensor_result.sample, so only the JSON report lists it */
};

struct mx_checked_tensor {
    char *name;
    struct mx_shape shape;
    struct mx_tensor_counts counts;
    enum mx_tensor_status status;
    char *detail; /* or nullptr */
};

enum mx_verdict mx_get_tensor_verdict(const struct mx_checked_tensor *tensor);

struct mx_verify_options {
    struct mx_waivers *waivers; /* or nullptr; its `result` receives their use */
    bool skips_diagnosis;
};

/* Empty if zeroed. */
struct mx_tensor_result {
    struct mx_verify_options options; /* set by the caller */
    enum mx_verdict verdict;
    struct mxref_error reason; /* for MX_NO_VERDICT */
    struct mx_tensor_counts counts;
    uint32_t choice_mask;

    struct mx_checked_tensor *tensors; /* whose blocks or outputs were checked */
    size_t tensor_count;
    struct mx_checked_tensor *other_tensors; /* copied, missing and so on; their counts are zero */
    size_t other_count;
    size_t status_counts[MX_STATUS_COUNT], verdict_counts[MX_NO_VERDICT + 1]; /* of both lists */
    size_t unquantized_count; /* the source's wide matrices that have no quantized form */
    size_t excluded_count;

    /* The remaining members describe the first of `tensors` with a mismatch, or else the first. */
    size_t reported_index;
    struct mx_section section;
    struct mx_label settings; /* alpha, beta and so on, as name=value pairs */
    bool is_transposed;       /* the rows in `statistics` are the tensor's columns */
    struct mx_tensor_statistics statistics;
    struct mx_tensor_cause causes[MX_MAX_TENSOR_CAUSES];
    size_t cause_count;
    struct mx_run_result sample; /* some of its blocks or outputs, diagnosed as cases */
    bool has_unproven_fit;       /* a fault fits the mismatches, but might do so by chance */
    const char *preset;          /* passes by reproducing every output bit for bit; or nullptr */
};

/* Appends a checked tensor, and updates the verdict. */
[[nodiscard]] bool mx_tensor_result_add(struct mx_tensor_result *result, const char *name,
                                        const struct mx_shape *shape,
                                        const struct mx_section *section,
                                        const struct mx_tensor_statistics *statistics,
                                        struct mxref_error *error);

/* The same for a tensor that has no blocks to check. */
[[nodiscard]] bool mx_tensor_result_add_other(struct mx_tensor_result *result, const char *name,
                                              const struct mx_shape *shape,
                                              const struct mx_tensor_diagnostic *diagnostic,
                                              struct mxref_error *error);

/* Indexes `tensors` and then `other_tensors`. Returns nullptr past their end. */
const struct mx_checked_tensor *mx_tensor_result_get_tensor(const struct mx_tensor_result *result,
                                                            size_t index);

void mx_tensor_result_free(struct mx_tensor_result *result);

#endif
