/* `tensor check quantize`: pairs the tensors of two inputs, and gives each a status. */
#include <stdio.h>
#include <stdlib.h>

#include "tensor/check/verify.h"

struct checkpoint_job {
    struct mx_tensor_result *tensor_result;
    struct mx_work_context work;
    const struct mx_checkpoint_check *check;
    const char *source_patterns, *result_patterns;
    const struct mx_tensor_entry *single_source, *single_result; /* a pair whose names may differ */
    bool *is_paired;                                             /* for each entry of the source */
    bool is_dry_run; /* only validates the files and sets the progress total */
};

static const struct mx_array *get_elements(const struct mx_tensor_entry *entry)
{
    return entry->members[MX_MEMBER_ELEMENTS];
}

/* True of a .npy file or a raw dump. */
static bool is_unnamed(const struct mx_input *input)
{
    return input->entry_count == 1 && !*input->entries->name;
}

static bool is_wide_matrix(const struct mx_tensor_entry *entry)
{
    return mx_has_wide_elements(entry) && get_elements(entry)->shape.rank >= 2;
}

/* A source of untyped words may hold wide values, as --type declares. */
static bool is_newly_quantized(const struct mx_checkpoint_check *check,
                               const struct mx_tensor_entry *source,
                               const struct mx_tensor_entry *result)
{
    const struct mx_dtype *dtype = get_elements(source)->dtype;
    return mx_entry_has_scales(check->result, result) &&
           !mx_entry_has_scales(check->source, source) && dtype != get_elements(result)->dtype &&
           (mx_has_wide_elements(source) || dtype->content == MX_DTYPE_RAW_BITS);
}

/* Includes packed or narrow matrices whose scales are lost. */
static bool may_be_quantized(const struct mx_input *input, const struct mx_tensor_entry *entry)
{
    const struct mx_array *array = get_elements(entry);
    return mx_entry_has_scales(input, entry) ||
           (!mx_has_wide_elements(entry) && array->shape.rank >= 2 &&
            (array->dtype->bits <= 32 || array->dtype->content == MX_DTYPE_GGML_BLOCKS));
}

static bool is_excluded(const struct mx_checkpoint_check *check,
                        const struct mx_tensor_entry *entry)
{
    return check->excluded_patterns && *entry->name &&
           mx_entry_match(entry, check->excluded_patterns);
}

/* Two entries have one name where a file holds both X and X_packed. */
static const struct mx_tensor_entry *find_source(const struct mx_input *source,
                                                 const struct mx_tensor_entry *result)
{
    const struct mx_tensor_entry *found = mx_input_find(source, result->name);
    while (found && found > source->entries && strcmp(found[-1].name, result->name) == 0)
        found--;
    for (const struct mx_tensor_entry *entry = found;
         entry && entry < source->entries + source->entry_count &&
         strcmp(entry->name, result->name) == 0;
         entry++)
        if (strcmp(get_elements(entry)->name, get_elements(result)->name) == 0)
            return entry;
    return found;
}

/* Returns the only selected entry, or nullptr. */
static const struct mx_tensor_entry *find_single_entry(const struct mx_checkpoint_check *check,
                                                       const struct mx_input *input,
                                                       const char *patterns, bool needs_scales)
{
    const struct mx_tensor_entry *found = nullptr;
    for (const struct mx_tensor_entry *entry = input->entries;
         entry < input->entries + input->entry_count; entry++) {
        const enum mx_entry_match_kind match = mx_entry_match(entry, patterns);
        if (!match || is_excluded(check, entry) ||
            (needs_scales && match != MX_MATCHES_NAME && input->entry_count > 1 &&
             !mx_entry_has_scales(input, entry)))
            continue;
        if (found)
            return nullptr;
        found = entry;
    }
    return found;
}

/* One source tensor and one quantized tensor are a pair whatever their names, as in a dump. */
static void find_single_pair(struct checkpoint_job *job)
{
    const struct mx_checkpoint_check *check = job->check;
    const struct mx_input *source = check->source;
    const struct mx_tensor_entry *result =
        find_single_entry(check, check->result, check->patterns, true);
    if (!result || (source->entry_count > 1 && !source->pattern && *result->name))
        return;
    const struct mx_tensor_entry *single = find_single_entry(
        check, source, source->entry_count > 1 || source->pattern ? job->source_patterns : nullptr,
        false);
    const struct mx_tensor_entry *same_name = find_source(source, result);
    if (!single ||
        (!check->patterns && same_name && same_name != single && is_wide_matrix(same_name)))
        return;
    job->single_source = single;
    job->single_result = result;
}

/* Rejects a pattern that matches nothing, which would silently narrow the check. */
static bool check_patterns(const struct mx_checkpoint_check *check, const char *patterns,
                           struct mxref_error *error)
{
    const struct mx_input *inputs[] = {check->source, check->result};
    if (!patterns || mx_input_find(check->source, patterns) ||
        mx_input_find(check->result, patterns))
        return true;
    for (const char *remaining = patterns; *remaining; remaining += strspn(remaining, ", ")) {
        struct mx_name_buffer pattern;
        const size_t length = strcspn(remaining, ",");
        snprintf(pattern.text, sizeof pattern.text, "%.*s", (int)length, remaining);
        bool has_match = false;
        for (size_t i = 0; i < MX_ARRAY_SIZE(inputs); i++)
            for (size_t j = 0; !has_match && j < inputs[i]->entry_count; j++)
                has_match = mx_entry_match(&inputs[i]->entries[j], pattern.text);
        if (!has_match)
            return MX_FAIL(error, "neither %s nor %s has a tensor that matches '%s'",
                           check->source->path.text, check->result->path.text,
                           mx_sanitize_name(pattern.text).text);
        remaining += length;
    }
    return true;
}

static bool add_other_tensor(const struct checkpoint_job *job, const struct mx_tensor_entry *entry,
                             const struct mx_tensor_diagnostic *diagnostic,
                             struct mxref_error *error)
{
    return job->is_dry_run ||
           mx_tensor_result_add_other(job->tensor_result, entry->name, &get_elements(entry)->shape,
                                      diagnostic, error);
}

static bool check_quantized_pair(const struct checkpoint_job *job,
                                 const struct mx_tensor_entry *source,
                                 const struct mx_tensor_entry *result, struct mxref_error *error)
{
    const struct mx_checkpoint_check *check = job->check;
    const struct mx_keys *keys = &check->selection.keys;
    struct mx_block_check pair = {.selection = check->selection,
                                  .allows_clipping = check->allows_clipping};
    if (!mx_input_resolve_tensor(check->source, source, &pair.source, error) ||
        !mx_input_resolve_tensor(check->result, result, &pair.result, error))
        return false;
    if (mx_key_is_given(keys, MX_GET_KEY(tensor_scale)) && keys->tensor_scale &&
        !pair.result.tensor_scale)
        return MX_FAIL(error, "'%s' has no tensor scale; --global-scale gives one",
                       mx_sanitize_name(result->name).text);
    /* A kernel may flatten a batch, but a checkpoint keeps its shapes. A scalar becomes [1]. */
    if (result != job->single_result &&
        (pair.source.shape.rank > 0 || mx_shape_count_elements(&pair.result.shape) != 1) &&
        !mx_is_shape_preserved(check->source, pair.source.shape, check->result,
                               pair.result.shape)) {
        struct mx_tensor_diagnostic diagnostic = {0};
        mx_set_diagnostic(
            &diagnostic, MX_STATUS_INCOMPARABLE, "the source is [%s], but the result '%s' is [%s]",
            mx_shape_format(&pair.source.shape).text, mx_sanitize_name(result->name).text,
            mx_shape_format(&pair.result.shape).text);
        return add_other_tensor(job, source, &diagnostic, error);
    }
    if (!job->is_dry_run)
        return mx_verify_quantized_tensor(job->tensor_result, job->work, &pair, check->padding,
                                          error);
    mx_add_progress_total(job->work, mx_shape_count_elements(&pair.result.shape));
    return true;
}

static bool check_copied_pair(const struct checkpoint_job *job,
                              const struct mx_tensor_entry *source,
                              const struct mx_tensor_entry *result, struct mxref_error *error)
{
    const struct mx_checkpoint_check *check = job->check;
    const size_t element_count = mx_shape_count_elements(&get_elements(source)->shape);
    struct mx_tensor_diagnostic diagnostic;
    if (job->is_dry_run) {
        mx_add_progress_total(job->work, element_count);
        return true;
    }
    job->tensor_result->unquantized_count += is_wide_matrix(source);
    mx_advance_progress(job->work, element_count);
    return mx_check_copy(job->work, check->source, source, check->result, result, &diagnostic,
                         error) &&
           add_other_tensor(job, source, &diagnostic, error);
}

static bool check_result_entry(struct checkpoint_job *job, const struct mx_tensor_entry *result,
                               struct mxref_error *error)
{
    const struct mx_checkpoint_check *check = job->check;
    if (job->single_result && result == job->single_result) {
        job->is_paired[job->single_source - check->source->entries] = true;
        return check_quantized_pair(job, job->single_source, result, error);
    }
    const struct mx_tensor_entry *source = find_source(check->source, result);
    const bool is_selected = mx_entry_match(result, job->result_patterns) ||
                             (source && mx_entry_match(source, job->source_patterns));
    if (!is_selected || (job->single_result && job->result_patterns))
        return true;
    if (source)
        job->is_paired[source - check->source->entries] = true;
    if (is_excluded(check, result) || (source && is_excluded(check, source))) {
        job->tensor_result->excluded_count += !job->is_dry_run;
        return true;
    }
    if (source && is_newly_quantized(check, source, result))
        return check_quantized_pair(job, source, result, error);
    if (source)
        return check_copied_pair(job, source, result, error);
    /* Quantizers add arrays such as input_scale, which no source determines. */
    struct mx_tensor_diagnostic diagnostic = {.status = MX_STATUS_AUXILIARY};
    if (may_be_quantized(check->result, result) ||
        mx_entry_match(result, job->result_patterns) == MX_MATCHES_NAME)
        mx_set_diagnostic(&diagnostic, MX_STATUS_NO_SOURCE, "%s has no tensor '%s'",
                          check->source->path.text, mx_sanitize_name(result->name).text);
    return add_other_tensor(job, result, &diagnostic, error);
}

static bool check_unpaired_source(const struct checkpoint_job *job,
                                  const struct mx_tensor_entry *source, struct mxref_error *error)
{
    const struct mx_checkpoint_check *check = job->check;
    struct mx_tensor_diagnostic diagnostic = {0};
    if (job->is_paired[source - check->source->entries] ||
        !mx_entry_match(source, job->source_patterns))
        return true;
    if (is_excluded(check, source)) {
        job->tensor_result->excluded_count++;
        return true;
    }
    job->tensor_result->unquantized_count += is_wide_matrix(source);
    mx_set_diagnostic(&diagnostic, MX_STATUS_MISSING, "%s has no tensor '%s'",
                      check->result->path.text, mx_sanitize_name(source->name).text);
    return add_other_tensor(job, source, &diagnostic, error);
}

bool mx_verify_checkpoint(struct mx_tensor_result *tensor_result, struct mx_work_context work,
                          const struct mx_checkpoint_check *check, struct mxref_error *error)
{
    const struct mx_input *source = check->source, *result = check->result;
    struct checkpoint_job job = {
        .tensor_result = tensor_result,
        .work = work,
        .check = check,
        .source_patterns = source->pattern ? source->pattern : check->patterns,
        .result_patterns = check->patterns ? check->patterns : source->pattern};
    find_single_pair(&job);
    if (!job.single_result && (is_unnamed(source) || is_unnamed(result)))
        return MX_FAIL(error,
                       "%s holds one tensor with no name, but %s has no single %s to pair with it; "
                       "name one as FILE:NAME ('mxref tensor list' shows them)",
                       (is_unnamed(source) ? source : result)->path.text,
                       (is_unnamed(source) ? result : source)->path.text,
                       is_unnamed(source) ? "tensor with block scales" : "tensor");
    if (!check_patterns(check, source->pattern, error) ||
        !check_patterns(check, check->patterns, error))
        return false;
    [[gnu::cleanup(mx_free_pointer)]] bool *is_paired =
        mx_allocate(source->entry_count, sizeof *is_paired, error);
    if (!is_paired)
        return false;
    job.is_paired = is_paired;
    for (int pass = 0; pass < 2; pass++) {
        job.is_dry_run = pass == 0;
        for (size_t i = 0; i < result->entry_count; i++)
            if (!check_result_entry(&job, &result->entries[i], error))
                return false;
    }
    for (size_t i = 0; i < source->entry_count; i++)
        if (!check_unpaired_source(&job, &source->entries[i], error))
            return false;
    const size_t *counts = tensor_result->verdict_counts;
    return tensor_result->tensor_count || counts[MX_FAILED] || counts[MX_NO_VERDICT] ||
           MX_FAIL(error,
                   "%s has no %snewly quantized tensor with block scales; --scales names "
                   "their array or file",
                   result->path.text, job.result_patterns ? "matching " : "");
}
