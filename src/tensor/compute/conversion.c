/* Plans which tensors are converted or copied, declares their arrays, and then writes them. */
#include "tensor/compute/conversion.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tensor/compute/shared_amax.h"
#include "tensor/compute/values.h"
#include "tensor/layout/gguf_model.h"
#include "tensor/layout/metadata.h"

constexpr int COPIED_ARRAY_COUNT = MX_MEMBER_COUNT + 1; /* and the descriptor */

struct tensor_pair {
    struct mx_tensor source, result;
};

/* One tensor of the output. */
struct conversion_step {
    const struct mx_tensor_entry *entry;
    struct tensor_pair *pair; /* nullptr if the entry is copied */
    const struct mx_array *copies[COPIED_ARRAY_COUNT];
};

struct converter {
    struct mx_conversion *conversion;
    struct mx_work_context work;
    struct mx_writer writer;
    struct mx_amax_cache amax_cache;
    struct conversion_step *steps; /* one for each entry of the input */
    bool writes_gguf_model;
};

struct conversion_job {
    struct tensor_pair pair;
    struct mx_section section;
    struct mx_decoder decoder;
    float tensor_scale;
};

static bool quantize_region(void *context, struct mx_worker *worker, struct mx_region region,
                            struct mxref_error *error)
{
    const struct conversion_job *job = context;
    struct mx_tile_buffer *values = &worker->tile_buffers[0], *codes = &worker->tile_buffers[1];
    codes->tensor_scale = job->tensor_scale;
    return mx_tensor_read(&job->pair.source, region, values, error) &&
           mx_tile_buffer_reserve(codes, &job->pair.result, region, error) &&
           mx_quantize_region(worker->engine, &job->section, values->elements, region, codes,
                              error) &&
           mx_tensor_write(&job->pair.result, region, codes, error);
}

static bool dequantize_region(void *context, struct mx_worker *worker, struct mx_region region,
                              struct mxref_error *error)
{
    const struct conversion_job *job = context;
    struct mx_tile_buffer *values = &worker->tile_buffers[1];
    return mx_tile_buffer_reserve(values, &job->pair.result, region, error) &&
           mx_decode_region(&job->decoder, worker, region, values->elements, error) &&
           mx_tensor_write(&job->pair.result, region, values, error);
}

static bool prepare_job(struct conversion_job *job, const struct mx_conversion *conversion,
                        struct mxref_error *error)
{
    const struct mx_keys keys =
        mx_selection_get_keys(&conversion->selection, conversion->operation);
    return conversion->operation == MX_QUANTIZE
               ? mx_init_quantize_section(&job->section, &job->pair.source, &job->pair.result,
                                          &conversion->selection, error)
               : mx_decoder_init(&job->decoder, &job->pair.source, &keys, error);
}

static bool choose_tensor_scale(struct converter *converter, struct conversion_job *job,
                                const struct mx_tensor_entry *entry, struct mxref_error *error)
{
    const struct mx_description *layout = &converter->conversion->layout;
    if (layout->global_scale) {
        char *end = nullptr;
        job->tensor_scale = strtof(layout->global_scale, &end);
        return (!*end && isnormal(job->tensor_scale) && job->tensor_scale > 0) ||
               MX_FAIL(error, "--global-scale must be a positive f32, not '%s'",
                       mx_sanitize_name(layout->global_scale).text);
    }
    double amax;
    if (!mx_compute_shared_amax(&converter->amax_cache, entry, converter->work, &amax, error))
        return false;
    job->tensor_scale = mx_compute_default_tensor_scale(amax, job->pair.result.tensor_scale);
    return true;
}

static const struct mx_array *get_copied_array(const struct mx_tensor_entry *entry, int index)
{
    return index < MX_MEMBER_COUNT ? entry->members[index] : entry->descriptor;
}

static bool execute_step(struct converter *converter, const struct conversion_step *step,
                         struct mxref_error *error)
{
    const struct mx_conversion *conversion = converter->conversion;
    const struct mx_work_context work = converter->work;
    for (int i = 0; i < COPIED_ARRAY_COUNT; i++)
        if (step->copies[i] &&
            !mx_copy_array(work, step->copies[i], get_copied_array(step->entry, i), error))
            return false;
    if (!step->pair)
        return true;
    struct conversion_job job = {.pair = *step->pair};
    const struct mx_tensor *result = &job.pair.result;
    const struct mx_tensor_walk walk = {
        .tensor = &job.pair.source,
        .paired_tensor = result,
        .region = mx_get_full_region(result),
        .visit = conversion->operation == MX_QUANTIZE ? quantize_region : dequantize_region,
        .context = &job};
    return prepare_job(&job, conversion, error) &&
           (!result->tensor_scale || choose_tensor_scale(converter, &job, step->entry, error)) &&
           mx_write_tensor_scale(result, job.tensor_scale, error) &&
           mx_walk_tensor(work, &walk, error);
}

static const char *get_output_name(const struct mx_conversion *conversion,
                                   const struct mx_tensor_entry *entry)
{
    if (*entry->name)
        return entry->name;
    return conversion->patterns ? conversion->patterns : "layer.weight";
}

static bool plan_conversion(struct converter *converter, struct conversion_step *step,
                            struct mxref_error *error)
{
    const struct mx_conversion *conversion = converter->conversion;
    const bool is_quantize = conversion->operation == MX_QUANTIZE;
    struct conversion_job job = {0};
    struct mx_tensor *source = &job.pair.source, *result = &job.pair.result;
    if (!mx_input_resolve_tensor(conversion->input, step->entry, source, error))
        return false;
    struct mx_description description = is_quantize ? conversion->layout : mx_empty_description;
    description.shape = source->shape;
    if (!is_quantize) {
        if (!prepare_job(&job, conversion, error))
            return false;
        description.operand = MX_UNSCALED_OPERAND((int)(job.decoder.out - mx_types));
        description.axis = source->axis;
    }
    if (!mx_writer_add_tensor(&converter->writer, result, get_output_name(conversion, step->entry),
                              &description, is_quantize ? source->format.element : nullptr, error))
        return false;
    step->pair = mx_allocate(1, sizeof *step->pair, error);
    if (!step->pair)
        return false;
    *step->pair = job.pair;
    mx_add_progress_total(converter->work,
                          (uint64_t)mx_shape_count_elements(&result->shape) *
                              (result->tensor_scale && !description.global_scale ? 2 : 1));
    if (description.global_scale && !result->tensor_scale)
        return MX_FAIL(error, "--global-scale needs nvfp4 with a tensor scale");
    return prepare_job(&job, conversion, error) &&
           (!result->tensor_scale || description.global_scale ||
            mx_check_fused_group(&converter->amax_cache, step->entry, error));
}

static bool plan_copy(struct converter *converter, struct conversion_step *step,
                      struct mxref_error *error)
{
    const struct mx_tensor_entry *entry = step->entry;
    struct mx_writer *writer = &converter->writer;
    if (!mx_check_entry_scales(converter->conversion->input, entry, error))
        return false;
    const struct mx_array *tensor_scale = entry->members[MX_MEMBER_MULTIPLIER];
    if (converter->writes_gguf_model && tensor_scale && !mx_is_gguf_scale_supported(entry->name))
        return MX_FAIL(
            error,
            "llama.cpp is not known to load a model with the array '%s'; quantize the original "
            "model again, or run 'tensor dequantize -o OUT.gguf' on this one first",
            mx_sanitize_name(tensor_scale->name).text);
    for (int member = 0; member < COPIED_ARRAY_COUNT; member++) {
        const struct mx_array *array = get_copied_array(entry, member);
        if (!array)
            continue;
        step->copies[member] =
            mx_writer_add_array(writer, array->name, array->dtype, &array->shape, error);
        if (!step->copies[member])
            return false;
        mx_add_progress_total(converter->work, array->size);
    }
    if (!entry->convention || entry->convention->library == MX_LIBRARY_TORCHAO)
        mx_writer_register_copy(writer, entry->name);
    return true;
}

static bool is_converted(const struct mx_conversion *conversion,
                         const struct mx_tensor_entry *entry, bool any_has_scales)
{
    const struct mx_input *input = conversion->input;
    if (conversion->operation == MX_QUANTIZE)
        return mx_is_selected_for_quantize(input, entry, conversion->patterns,
                                           conversion->excluded_patterns);
    const enum mx_entry_match_kind match = mx_entry_match(entry, conversion->patterns);
    const bool has_numeric_type = entry->members[MX_MEMBER_ELEMENTS]->dtype->type != MX_NO_TYPE;
    return match == MX_MATCHES_NAME ||
           (match && (input->entry_count == 1 || mx_entry_has_scales(input, entry) ||
                      (has_numeric_type && (conversion->patterns || !any_has_scales))));
}

static int get_output_operand(const struct mx_conversion *conversion)
{
    const struct mx_keys keys =
        mx_selection_get_keys(&conversion->selection, conversion->operation);
    if (conversion->operation == MX_QUANTIZE)
        return conversion->layout.operand;
    /* mx_decoder_init rejects a fixed-point type. */
    return MX_UNSCALED_OPERAND(
        mx_key_is_given(&keys, MX_GET_KEY(out)) && !MX_GET_FIXED_BITS(keys.out) ? keys.out
                                                                                : MX_F32);
}

/* Clears `should_convert` for a wide tensor that llama.cpp would not load, unless it was named. */
static bool check_gguf_support(const struct converter *converter,
                               const struct mx_tensor_entry *entry, bool *should_convert,
                               struct mxref_error *error)
{
    const struct mx_conversion *conversion = converter->conversion;
    const struct mx_input *input = conversion->input;
    const int operand = get_output_operand(conversion);
    const enum mx_gguf_support support = mx_get_gguf_support(
        converter->writes_gguf_model ? &input->checkpoint : nullptr, entry->name, operand);
    if (support == MX_GGUF_SUPPORTED)
        return true;
    if (mx_entry_match(entry, conversion->patterns) != MX_MATCHES_NAME &&
        !mx_entry_has_scales(input, entry)) {
        *should_convert = false;
        return true;
    }
    return support == MX_GGUF_ON_REQUEST ||
           MX_FAIL(error,
                   "'%s' is not a tensor that llama.cpp is known to load as %s; a .safetensors "
                   "file can hold it",
                   mx_sanitize_name(entry->name).text, mx_get_operand_format(operand).name);
}

/* A GGUF model stays a model only if the output has all of its tensors. */
static void plan_gguf_model(struct converter *converter, bool any_has_scales)
{
    struct mx_conversion *conversion = converter->conversion;
    const struct mx_input *input = conversion->input;
    struct mx_container_contents *contents = &converter->writer.contents;
    if (conversion->container != MX_CONTAINER_GGUF || !mx_is_gguf_model(&input->checkpoint))
        return;
    for (size_t i = 0;
         conversion->operation == MX_DEQUANTIZE && conversion->patterns && i < input->entry_count;
         i++)
        contents->is_partial |= !is_converted(conversion, &input->entries[i], any_has_scales);
    converter->writes_gguf_model = !contents->is_partial;
    contents->gguf_file_type = mx_get_gguf_file_type(get_output_operand(conversion));
    /* llama.cpp requires the array; a scale of 1 gives the values that no scale does. */
    struct mx_description *layout = &conversion->layout;
    if (conversion->operation == MX_QUANTIZE && layout->operand == MX_NVFP4 &&
        layout->tensor_scale == MX_TENSOR_NO && !layout->global_scale) {
        layout->tensor_scale = MX_TENSOR_MULTIPLIES;
        layout->global_scale = "1";
    }
}

static bool plan_entry(struct converter *converter, struct conversion_step *step, bool is_selected,
                       bool copies_others, struct mxref_error *error)
{
    struct mx_conversion *conversion = converter->conversion;
    bool should_convert = is_selected;
    if (should_convert && conversion->container == MX_CONTAINER_GGUF &&
        !check_gguf_support(converter, step->entry, &should_convert, error))
        return false;
    /* llama.cpp rejects this array beside an output.weight that is no longer NVFP4. */
    if (converter->writes_gguf_model && conversion->operation == MX_DEQUANTIZE &&
        strcmp(step->entry->name, "output.input_scale") == 0)
        return true;
    if (should_convert) {
        conversion->converted_count++;
        return plan_conversion(converter, step, error);
    }
    if (!is_selected && !copies_others)
        return true;
    conversion->copied_count++;
    return plan_copy(converter, step, error);
}

static bool plan_steps(struct converter *converter, struct mxref_error *error)
{
    struct conversion_step *steps = converter->steps;
    const struct mx_conversion *conversion = converter->conversion;
    const struct mx_input *input = conversion->input;
    const bool is_quantize = conversion->operation == MX_QUANTIZE;
    const struct mx_tensor_entry *only_entry = nullptr;
    if (conversion->container == MX_CONTAINER_NPY || conversion->container == MX_CONTAINER_RAW) {
        if (is_quantize)
            return MX_FAIL(error, "elements and scales need a .safetensors or .gguf file");
        only_entry = mx_input_find_unique(input, conversion->patterns, error);
        if (!only_entry)
            return false;
    }
    bool any_has_scales = false;
    for (size_t i = 0; i < input->entry_count; i++)
        any_has_scales |= mx_entry_has_scales(input, &input->entries[i]);
    if (!is_quantize || !any_has_scales) /* it would describe no tensor of the output */
        json_object_del(converter->writer.contents.metadata, MX_COMFY_METADATA_KEY);
    plan_gguf_model(converter, any_has_scales);
    for (size_t i = 0; i < input->entry_count; i++) {
        const struct mx_tensor_entry *entry = steps[i].entry = &input->entries[i];
        if (!plan_entry(converter, &steps[i],
                        only_entry ? entry == only_entry
                                   : is_converted(conversion, entry, any_has_scales),
                        !only_entry && (is_quantize || !conversion->patterns), error))
            return false;
    }
    return conversion->converted_count > 0 ||
           MX_FAIL(error, "%s has no tensor to %s%s%s; 'mxref tensor list' shows them",
                   input->path.text, mx_operations[conversion->operation].name,
                   conversion->patterns ? " that matches " : "",
                   conversion->patterns ? mx_sanitize_name(conversion->patterns).text : "");
}

static void free_converter(struct converter *converter)
{
    for (size_t i = 0; converter->steps && i < converter->conversion->input->entry_count; i++)
        free(converter->steps[i].pair);
    free(converter->steps);
    mx_amax_cache_free(&converter->amax_cache);
    mx_writer_free(&converter->writer);
}

bool mx_run_conversion(struct mx_conversion *conversion, struct mx_work_context work,
                       struct mx_output *output, struct mxref_error *error)
{
    const struct mx_input *input = conversion->input;
    [[gnu::cleanup(free_converter)]] struct converter converter = {
        .conversion = conversion,
        .work = work,
        .writer = mx_writer_create(conversion->container, conversion->library, &input->checkpoint),
        .amax_cache = {.input = input,
                       .patterns = conversion->patterns,
                       .excluded_patterns = conversion->excluded_patterns}};
    converter.writer.poisons_padding = conversion->poisons_padding;
    converter.steps = mx_allocate(input->entry_count, sizeof *converter.steps, error);
    if (!converter.steps || !plan_steps(&converter, error) ||
        !mx_writer_start(&converter.writer, output, error))
        return false;
    for (size_t i = 0; i < input->entry_count; i++)
        if (!execute_step(&converter, &converter.steps[i], error))
            return false;
    return mx_writer_finish(&converter.writer, error);
}
