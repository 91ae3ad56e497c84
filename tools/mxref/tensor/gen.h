/* What the parts of `tensor gen` share. */
#ifndef MXREF_TENSOR_GEN_H
#define MXREF_TENSOR_GEN_H

#include "tensor.h"
#include "tensor/check/stimulus.h"

struct file_path {
    char text[PATH_MAX];
};

enum {
    AS_SAFETENSORS,
    AS_NPY,
    AS_RAW
};

/* The operand that has one matrix for the whole batch. */
enum {
    BROADCAST_A = TENSOR_A,
    BROADCAST_B = TENSOR_B,
    BROADCAST_NONE
};

struct tensor_gen_job {
    struct tensor_request *request;
    enum mx_operation operation; /* MX_QUANTIZE or MX_DOT */
    struct mx_stimulus_config config;
    struct mx_description layout;
    struct mx_shape shape;
    int broadcast;
    struct file_path output_directory;
    int array_format;
};

[[nodiscard]] bool join_path(struct file_path *path, const struct file_path *output_directory,
                             const char *name, const char *suffix, struct mxref_error *error);

/* Creates job->output_directory, and writes the inputs and the expected result of job->shape. */
[[nodiscard]] bool generate_files(struct tensor_gen_job *job, struct mxref_error *error);

/* Returns the approximate total size, in bytes, of the files that generate_files writes. */
double estimate_file_size(const struct tensor_gen_job *job);

struct shape_set;

/* Returns the set that --shape calls `name`, or nullptr. */
const struct shape_set *find_shape_set(const char *name);

/* Calls generate_files for each shape, in a subdirectory of job->output_directory. */
[[nodiscard]] bool generate_shape_set(struct tensor_gen_job *job, const struct shape_set *set,
                                      struct mxref_error *error);

[[nodiscard]] bool create_directory(const struct file_path *output_directory,
                                    struct mxref_error *error);

#endif
