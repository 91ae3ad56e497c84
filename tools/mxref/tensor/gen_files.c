/* Writes the files of `tensor gen` for one shape. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "gen.h"

bool join_path(struct file_path *path, const struct file_path *output_directory, const char *name,
               const char *suffix, struct mxref_error *error)
{
    return snprintf(path->text, sizeof path->text, "%s/%s%s", output_directory->text, name,
                    suffix) < (int)sizeof path->text ||
           MX_FAIL(error, "the path of %s%s in the output directory exceeds %d bytes", name, suffix,
                   PATH_MAX - 1);
}

bool create_directory(const struct file_path *output_directory, struct mxref_error *error)
{
    return mkdir(output_directory->text, 0777) == 0 || errno == EEXIST ||
           MX_FAIL(error, "cannot create the directory %s: %s", output_directory->text,
                   strerror(errno));
}

static bool write_array(const struct tensor_gen_job *job, const char *prefix,
                        const struct mx_array *array, struct mxref_error *error)
{
    struct mx_writer writer =
        mx_writer_create(job->array_format == AS_NPY ? MX_CONTAINER_NPY : MX_CONTAINER_RAW,
                         MX_LIBRARY_MXREF, nullptr);
    const bool is_bytes = mx_array_get_unit_size(array) == 1 && !array->dtype->npy_descr;
    struct mx_shape shape = array->shape;
    if (array->dtype->element_count > 1)
        shape = (struct mx_shape){1, {array->size}};
    const struct mx_array *copy = mx_writer_add_array(
        &writer, "", is_bytes || array->dtype->type == MX_E5M2 ? mx_find_dtype("U8") : array->dtype,
        &shape, error);
    struct mx_output output;
    struct mx_label name;
    struct file_path path;
    snprintf(name.text, sizeof name.text, "%s%s", prefix, array->name);
    const bool is_written = copy &&
                            join_path(&path, &job->output_directory, name.text,
                                      job->array_format == AS_NPY ? ".npy" : ".bin", error) &&
                            open_output(&output, path.text, error) &&
                            close_output(&output,
                                         mx_writer_start(&writer, &output, error) &&
                                             mx_copy_array(mx_disable_progress(job->request->work),
                                                           copy, array, error) &&
                                             mx_writer_finish(&writer, error),
                                         error);
    mx_writer_free(&writer);
    return is_written;
}

/* Also writes each array to its own file, for programs that cannot read safetensors. */
static bool export_arrays(const struct tensor_gen_job *job, const char *prefix,
                          const struct file_path *path, struct mxref_error *error)
{
    if (job->array_format == AS_SAFETENSORS)
        return true;
    struct mx_checkpoint checkpoint;
    bool is_written = mx_checkpoint_open(&checkpoint, path->text, false, error);
    for (size_t i = 0; is_written && i < checkpoint.array_count; i++)
        is_written = write_array(job, prefix, &checkpoint.arrays[i], error);
    mx_checkpoint_close(&checkpoint);
    return is_written;
}

static bool generate_quantize_files(struct tensor_gen_job *job, struct mxref_error *error)
{
    struct tensor_request *request = job->request;
    struct mx_stimulus_config *config = &job->config;
    struct mx_conversion conversion = {.operation = MX_QUANTIZE,
                                       .layout = job->layout,
                                       .library = config->library,
                                       .container = config->library == MX_LIBRARY_GGML
                                                        ? MX_CONTAINER_GGUF
                                                        : MX_CONTAINER_SAFETENSORS};
    struct mx_description *source_description = &config->layouts[0];
    struct file_path source, expected;
    struct mx_output output;
    uint64_t case_count = 0;
    *source_description = mx_empty_description;
    source_description->operand = MX_UNSCALED_OPERAND(
        mx_key_is_given(&config->keys, MX_GET_KEY(in)) ? config->keys.in : MX_F32);
    source_description->shape = job->shape;
    source_description->axis = job->layout.axis;
    source_description->pad = job->layout.pad;
    if (!join_path(&source, &job->output_directory, "source", ".safetensors", error) ||
        !join_path(&expected, &job->output_directory, "expected",
                   config->library == MX_LIBRARY_GGML ? ".gguf" : ".safetensors", error) ||
        !open_output(&output, source.text, error) ||
        !close_output(
            &output,
            mx_write_directed_tensor(config, config->library == MX_LIBRARY_MXREF ? "x" : "x.weight",
                                     request->work, &output, &case_count, error),
            error))
        return false;
    conversion.input = open_input(request, source.text, &mx_empty_description, error);
    if (!conversion.input || !write_conversion(request, &conversion, expected.text, error) ||
        !export_arrays(job, "source.", &source, error) ||
        !export_arrays(job, "expected.", &expected, error))
        return false;
    const size_t block =
        (size_t)mx_get_or_default(job->layout.block, mx_formats[config->keys.format].block_size);
    const size_t block_count = mx_ceil_divide(mx_shape_count_elements(&job->shape), block);
    end_progress(request);
    printf("%s: source and expected", job->output_directory.text);
    if (block_count < case_count)
        printf(", with room for about %zu of the %" PRIu64 " directed cases", block_count,
               case_count);
    putchar('\n');
    return true;
}

/* Merges --a-layout or --b-layout with those shared options that apply to the operand's format. */
static bool resolve_operand_layout(struct tensor_gen_job *job, enum product_tensor role,
                                   struct mxref_error *error)
{
    const char *layout_option =
                   get_option_value(job->request, role == TENSOR_B ? "b-layout" : "a-layout"),
               *name = nullptr;
    struct mx_description *layout = &job->config.layouts[role], defaults = job->layout;
    struct mx_label text = mx_sanitize_name(layout_option ? layout_option : "");
    if (!mx_description_parse(layout, layout_option ? text.text : nullptr, &name, error))
        return false;
    if (name || layout->scales || layout->global_scale || layout->operand != MX_UNSPECIFIED ||
        layout->shape.rank)
        return MX_FAIL(
            error, "give a layout like packing=swapped:swizzle=amd, with no type, shape or names");
    defaults.operand = role == TENSOR_B ? job->config.keys.b : job->config.keys.a;
    const struct mx_format format = mx_get_operand_format(defaults.operand);
    if (format.element->bit_width >= 8)
        defaults.packing = MX_UNSPECIFIED;
    if (format.element->bit_width > 8)
        defaults.shuffle = MX_UNSPECIFIED;
    if (!format.scale)
        defaults.block = defaults.swizzle = MX_UNSPECIFIED;
    if (!mx_has_float_scale(&format))
        defaults.tensor_scale = MX_UNSPECIFIED;
    defaults.shape = job->shape;
    if (job->broadcast == (int)role)
        defaults.shape = (struct mx_shape){3,
                                           {mx_shape_get_size(&job->shape, -3),
                                            mx_shape_get_size(&job->shape, -2),
                                            mx_shape_get_size(&job->shape, -1)}};
    mx_description_apply_defaults(layout, &defaults);
    return extract_tensor_shape(&layout->shape, role, layout->axis, error);
}

static bool generate_gemm_files(struct tensor_gen_job *job, struct mxref_error *error)
{
    struct tensor_request *request = job->request;
    const struct mx_stimulus_config *config = &job->config;
    struct mx_product product;
    struct mx_tensor *tensors[MX_ROLE_COUNT] = {&product.a, &product.b, &product.c, &product.bias};
    struct file_path path;
    if (!parse_product_options(request, &product, error) ||
        !resolve_operand_layout(job, TENSOR_A, error) ||
        !resolve_operand_layout(job, TENSOR_B, error))
        return false;
    for (enum mx_role role = 0; role < MX_ROLE_COUNT; role++) {
        const bool is_gguf =
            mx_has_library_layout(config, role) && config->library == MX_LIBRARY_GGML;
        struct mx_output output;
        if ((role == MX_ROLE_C && !config->has_c) || (role == MX_ROLE_BIAS && !config->has_bias))
            continue;
        if (!join_path(&path, &job->output_directory, mx_role_names[role],
                       is_gguf ? ".gguf" : ".safetensors", error) ||
            !open_output(&output, path.text, error) ||
            !close_output(&output, mx_write_operand(config, role, request->work, &output, error),
                          error) ||
            !export_arrays(job, "", &path, error))
            return false;
        const struct mx_input *input = open_input(request, path.text, &mx_empty_description, error);
        if (!input || !mx_input_resolve_tensor(input, input->entries, tensors[role], error))
            return false;
    }
    /* Every accumulator that the keys permit has these bits, and the exact one is the quickest. */
    product.keys = (struct mx_keys){0};
    if (mx_key_is_given(&config->keys, MX_GET_KEY(out)))
        mx_key_set(&product.keys, MX_GET_KEY(out), config->keys.out);
    if (!join_path(&path, &job->output_directory, "expected", ".safetensors", error) ||
        !write_product(request, &product, "expected", path.text, error) ||
        !export_arrays(job, "", &path, error))
        return false;
    end_progress(request);
    printf("%s: a, b%s%s and expected, for results in %s\n", job->output_directory.text,
           config->has_c ? ", c" : "", config->has_bias ? ", bias" : "",
           mx_key_is_given(&config->keys, MX_GET_KEY(out))
               ? mx_format_key_value(MX_GET_KEY(out), config->keys.out).text
               : "f32 (see --out)");
    return true;
}

bool generate_files(struct tensor_gen_job *job, struct mxref_error *error)
{
    close_inputs(job->request);
    return create_directory(&job->output_directory, error) &&
           (job->operation == MX_DOT ? generate_gemm_files(job, error)
                                     : generate_quantize_files(job, error));
}

/* Includes the element's share of its scale. */
static double get_element_bytes(const struct tensor_gen_job *job, int operand)
{
    const struct mx_format format = mx_get_operand_format(operand);
    const int bit_width = format.element->bit_width, packing = job->layout.packing;
    const bool is_packed = bit_width == 4
                               ? packing != MX_PACKING_BYTES && packing != MX_PACKING_MIDDLE
                               : packing == MX_PACKING_DENSE || packing == MX_PACKING_SPLIT;
    return (is_packed ? bit_width / 8.0 : (double)mx_get_type_size(format.element)) +
           (format.scale ? 1.0 / mx_get_or_default(job->layout.block, format.block_size) : 0);
}

static double get_wide_bytes(const struct mx_keys *keys, const struct mx_key *key)
{
    const int type = mx_key_get(keys, key);
    const bool is_given = mx_key_is_given(keys, key) && !MX_GET_FIXED_BITS(type);
    return (double)mx_get_type_size(&mx_types[is_given ? type : MX_F32]);
}

double estimate_file_size(const struct tensor_gen_job *job)
{
    const struct mx_keys *keys = &job->config.keys;
    const double count = (double)mx_shape_count_elements(&job->shape),
                 copy_count = job->array_format == AS_SAFETENSORS ? 1 : 2;
    if (job->operation == MX_QUANTIZE)
        return copy_count * count *
               (get_wide_bytes(keys, MX_GET_KEY(in)) + get_element_bytes(job, keys->format));
    const double m = (double)mx_shape_get_size(&job->shape, -3),
                 n = (double)mx_shape_get_size(&job->shape, -2),
                 k = (double)mx_shape_get_size(&job->shape, -1);
    return copy_count * count *
           (get_element_bytes(job, keys->a) / n + get_element_bytes(job, keys->b) / m +
            get_wide_bytes(keys, MX_GET_KEY(out)) * (1 + job->config.has_c) / k);
}
