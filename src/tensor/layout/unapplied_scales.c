/* Heuristics, on names and shapes, that attach each unapplied scale to the tensor that owns it. */
#include "tensor/layout/unapplied_scales.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tensor/layout/metadata.h"

constexpr int MAX_SUFFIX_TOKENS = 8; /* between a tensor's name and the end of its scale's */
constexpr int MAX_AFFIX_LENGTH = 32;
constexpr int MIN_BLOCK_SIZE = 8; /* in stored elements: NVFP4 has 8 bytes in a block */

enum token_class {
    TOKEN_SCALE = 1,
    TOKEN_STATISTIC = 2, /* a scale may be derived from it */
    TOKEN_UNRELATED = 4  /* it names an activation, a cache or another parameter */
};

/* Shell patterns for the tokens of a name, which dots and underscores separate. */
static const struct {
    enum token_class token_class;
    const char *patterns[16];
} token_patterns[] = {
    {TOKEN_SCALE,
     {"*scale", "*scale[!d]*", "scaling", "sf", "sf?", "scb", "exp", "exponent*", "*e8m0*"}},
    {TOKEN_STATISTIC, {"*amax", "*absmax", "alpha"}},
    {TOKEN_UNRELATED,
     {"input*", "act", "activation*", "output*", "pre", "smooth*", "bias", "*norm", "logit*",
      "softmax", "prob", "kv", "cache", "shift", "lora"}},
};

/* vLLM keeps the scales of the KV cache in the projections' modules. */
static const char *const cache_scale_names[] = {"q_scale", "k_scale", "v_scale"};

/* What a tensor's name can add to the part that it shares with its scale's. */
static const char *const element_suffixes[] = {
    "",     "_packed", "_qdata",   "_blocks", ".blocks",    "_data",   "_q",     "_fp4",
    "_fp8", ".weight", ".qweight", "_quant",  "_quantized", "_tensor", "_cache", "_codes"};

static unsigned classify_token(const char *token)
{
    for (size_t i = 0; i < MX_ARRAY_SIZE(token_patterns); i++)
        for (const char *const *pattern = token_patterns[i].patterns; *pattern; pattern++)
            if (fnmatch(*pattern, token, FNM_CASEFOLD) == 0)
                return token_patterns[i].token_class;
    return 0;
}

/* The union of the classes of a name's tokens. */
static unsigned classify_name(const char *name)
{
    unsigned classes = 0;
    for (size_t i = 0; i < MX_ARRAY_SIZE(cache_scale_names); i++)
        if (strcmp(name, cache_scale_names[i]) == 0)
            classes = TOKEN_UNRELATED;
    for (; *name; name += strspn(name, "._")) {
        char token[64] = "";
        const size_t length = strcspn(name, "._");
        classes |= classify_token(memcpy(token, name, MX_MIN(length, sizeof token - 1)));
        name += length;
    }
    return classes;
}

/* The part of a name after its module's. */
static const char *get_leaf_name(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

static bool is_e8m0_array(const struct mx_tensor_entry *entry)
{
    const struct mx_dtype *dtype = entry->members[MX_MEMBER_ELEMENTS]->dtype;
    return dtype && dtype->type == MX_E8M0;
}

static bool has_scale_name(const struct mx_tensor_entry *entry)
{
    return classify_name(get_leaf_name(entry->name)) & TOKEN_SCALE;
}

static size_t count_elements(const struct mx_tensor_entry *entry)
{
    return mx_shape_count_elements(&entry->members[MX_MEMBER_ELEMENTS]->shape);
}

static size_t count_rows(const struct mx_tensor_entry *entry)
{
    const struct mx_shape row_shape =
        mx_shape_drop_axes(entry->members[MX_MEMBER_ELEMENTS]->shape, 1);
    return mx_shape_count_elements(&row_shape);
}

/* The row count of a tensor that `scale` would match: a vector has one scale for each row. */
static size_t count_scaled_rows(const struct mx_tensor_entry *scale)
{
    return count_rows(scale) > 1 ? count_rows(scale) : count_elements(scale);
}

/* Integers wider than a byte are taken as indices, unless a name marks them as elements. */
static bool can_have_scales(const struct mx_tensor_entry *entry, bool is_named_by_scale)
{
    const struct mx_dtype *dtype = entry->members[MX_MEMBER_ELEMENTS]->dtype;
    const char *leaf = get_leaf_name(entry->name);
    return entry->convention || (mx_dtype_can_hold_codes(dtype) && !is_e8m0_array(entry) &&
                                 (is_named_by_scale || dtype->bits <= 8 || strstr(leaf, "weight") ||
                                  strstr(leaf, "packed")));
}

static bool is_float_array(const struct mx_tensor_entry *entry)
{
    const struct mx_dtype *dtype = entry->members[MX_MEMBER_ELEMENTS]->dtype;
    return !dtype || mx_is_wide_type(dtype->type); /* the type in an unreadable shard is unknown */
}

static void attach_scale(struct mx_tensor_entry *owner, struct mx_tensor_entry *scale,
                         bool is_named)
{
    const bool is_of_kind[] = {[MX_UNAPPLIED_ANY] = true,
                               [MX_UNAPPLIED_FLOAT] = is_float_array(scale),
                               [MX_UNAPPLIED_NAMED] = is_named};
    for (int kind = 0; kind < MX_UNAPPLIED_KIND_COUNT; kind++)
        if (is_of_kind[kind] && !owner->unapplied_scales[kind])
            owner->unapplied_scales[kind] = scale->members[MX_MEMBER_ELEMENTS];
    scale->is_unapplied_scale = true;
}

struct scale_search {
    struct mx_input *input;
    char *name; /* scratch, for any entry's name and an affix */
    /* Module name -> index of a scale that names no tensor: [0] of any type, [1] of a wide one. */
    json_t *module_scales[2];
    /* Module name and row count -> index of a scale that only its shape ties to a tensor. */
    json_t *row_scales;
};

static void free_scale_search(struct scale_search *search)
{
    free(search->name);
    for (size_t i = 0; i < MX_ARRAY_SIZE(search->module_scales); i++)
        json_decref(search->module_scales[i]);
    json_decref(search->row_scales);
}

/* The indices of the other shards' arrays follow those of the entries. */
static struct mx_tensor_entry *get_candidate(const struct mx_input *input, size_t index,
                                             struct mx_tensor_entry *remote_entry)
{
    if (index < input->entry_count)
        return &input->entries[index];
    const struct mx_array *array = &input->other_shards.arrays[index - input->entry_count];
    *remote_entry = (struct mx_tensor_entry){.name = array->name, .members = {array}};
    return remote_entry;
}

/* Finds the entry whose name is the first `length` bytes of `prefix`, then `suffix`. */
static struct mx_tensor_entry *find_concatenated_name(const struct scale_search *search,
                                                      const char *prefix, size_t length,
                                                      const char *suffix)
{
    memcpy(mempcpy(search->name, prefix, length), suffix, strlen(suffix) + 1);
    return (struct mx_tensor_entry *)mx_input_find(search->input, search->name);
}

/*
 * Attaches `scale` to the tensors named by its name's first `length` bytes and an element suffix.
 */
static bool attach_by_prefix(const struct scale_search *search, struct mx_tensor_entry *scale,
                             size_t length)
{
    const bool is_float_scalar = scale->members[MX_MEMBER_ELEMENTS]->dtype &&
                                 is_float_array(scale) && count_elements(scale) == 1;
    const unsigned classes =
        classify_name(scale->name + length + 1) | (is_e8m0_array(scale) ? TOKEN_SCALE : 0);
    if (classes == TOKEN_UNRELATED)
        return false;
    /* With no scale token, or with an unrelated one, it must extend the tensor's full name. */
    const bool is_certain = classes && !(classes & TOKEN_UNRELATED);
    const size_t suffix_count = is_certain ? MX_ARRAY_SIZE(element_suffixes) : 1;
    bool has_owner = false;
    for (size_t i = 0; i < suffix_count; i++) {
        struct mx_tensor_entry *owner =
            find_concatenated_name(search, scale->name, length, element_suffixes[i]);
        const struct mx_array *remote_owner =
            mx_find_array(&search->input->other_shards, search->name);
        has_owner |= is_certain && remote_owner && remote_owner->dtype &&
                     mx_dtype_can_hold_codes(remote_owner->dtype) &&
                     !(classify_name(get_leaf_name(remote_owner->name)) & TOKEN_SCALE);
        if (!owner || owner == scale || !can_have_scales(owner, true))
            continue;
        if (classes & TOKEN_UNRELATED && owner->convention)
            continue;
        if (!classes && !is_float_scalar &&
            (owner->convention || count_rows(scale) == 1 ||
             count_rows(scale) != count_rows(owner) ||
             count_elements(scale) > count_elements(owner) / MIN_BLOCK_SIZE))
            continue;
        attach_scale(owner, scale, classes & TOKEN_SCALE);
        has_owner |= !has_scale_name(owner); /* the scale of a scale is its tensor's too */
    }
    return has_owner;
}

static bool attach_by_longest_prefix(const struct scale_search *search,
                                     struct mx_tensor_entry *scale)
{
    for (size_t length = strlen(scale->name), token_count = 0;
         length-- > 0 && token_count < MAX_SUFFIX_TOKENS;) {
        if (scale->name[length] != '.' && scale->name[length] != '_')
            continue;
        if (attach_by_prefix(search, scale, length))
            return true;
        token_count++;
    }
    return false;
}

/* Handles names that end with the owner's: scale_a and sfa belong to the tensor a. */
static bool attach_by_suffix(const struct scale_search *search, struct mx_tensor_entry *scale)
{
    const char *leaf = get_leaf_name(scale->name), *underscore = strrchr(leaf, '_');
    const char *suffix = underscore                    ? underscore + 1
                         : strncmp(leaf, "sf", 2) == 0 ? leaf + 2
                                                       : nullptr;
    struct mx_tensor_entry *owner =
        suffix ? find_concatenated_name(search, scale->name, (size_t)(leaf - scale->name), suffix)
               : nullptr;
    if (!owner || has_scale_name(owner) || !can_have_scales(owner, true))
        return false;
    attach_scale(owner, scale, false);
    return true;
}

static const char *get_module_name(const struct scale_search *search, const char *name)
{
    *(char *)mempcpy(search->name, name, (size_t)(get_leaf_name(name) - name)) = '\0';
    return search->name;
}

static const char *format_row_key(const struct scale_search *search, const char *name,
                                  size_t row_count)
{
    snprintf(search->name + strlen(get_module_name(search, name)), MAX_AFFIX_LENGTH, "%zu",
             row_count);
    return search->name;
}

static bool record_index(json_t *indices, const char *key, size_t index, struct mxref_error *error)
{
    return json_object_set_new_nocheck(indices, key, json_integer((json_int_t)index)) == 0 ||
           MX_FAIL(error, "out of memory");
}

/* For a scale token before the leaf, as in P.scale.weight, X_scale.0 and scales.X. */
static bool find_nested_owner(const struct scale_search *search, struct mx_tensor_entry *scale,
                              size_t index, struct mxref_error *error)
{
    struct mx_name_buffer parent;
    const char *first_dot = strchr(scale->name, '.');
    if (!first_dot || scale->convention)
        return true;
    snprintf(parent.text, sizeof parent.text, "%.*s",
             (int)(get_leaf_name(scale->name) - scale->name - 1), scale->name);
    struct mx_tensor_entry *owner =
        find_concatenated_name(search, first_dot + 1, strlen(first_dot + 1), "");
    if (owner && can_have_scales(owner, false) && classify_name(parent.text) & TOKEN_SCALE)
        attach_scale(owner, scale, false);
    return classify_name(get_leaf_name(parent.text)) != TOKEN_SCALE ||
           record_index(search->row_scales,
                        format_row_key(search, parent.text, count_scaled_rows(scale)), index,
                        error);
}

/* Attaches an entry to the tensor that it names, or else records it under its module. */
static bool find_owner(struct scale_search *search, size_t index, struct mxref_error *error)
{
    struct mx_tensor_entry remote_entry,
        *scale = get_candidate(search->input, index, &remote_entry);
    const unsigned classes = classify_name(get_leaf_name(scale->name));
    const bool is_scale = classes & (TOKEN_SCALE | TOKEN_STATISTIC) || is_e8m0_array(scale);
    if (scale == &remote_entry && mx_find_array(&search->input->checkpoint, scale->name))
        return true;
    if (attach_by_longest_prefix(search, scale))
        return true;
    if (!is_scale)
        return find_nested_owner(search, scale, index, error);
    /* In a dump of a product, a top-level alpha is the product's factor. */
    if (attach_by_suffix(search, scale) || strcmp(scale->name, "alpha") == 0)
        return true;
    const bool is_unrelated = classes & TOKEN_UNRELATED;
    if (is_unrelated && !is_e8m0_array(scale)) {
        if (count_elements(scale) == 1)
            return true;
        if (!record_index(search->row_scales,
                          format_row_key(search, scale->name, count_scaled_rows(scale)), index,
                          error))
            return false;
        if (is_float_array(scale) && count_rows(scale) == 1) /* it may scale the input's channels */
            return true;
    }
    for (int is_float = 0; is_float <= (is_float_array(scale) && !is_unrelated); is_float++)
        if (!record_index(search->module_scales[is_float], get_module_name(search, scale->name),
                          index, error))
            return false;
    return true;
}

/* Beside block scales, a float array for each row of a module's weight is a second scale. */
static bool is_second_scale(const struct mx_tensor_entry *owner,
                            const struct mx_tensor_entry *scale)
{
    return strchr(owner->name, '.') && is_float_array(scale) && has_scale_name(scale) &&
           (count_rows(scale) > 1 || strstr(get_leaf_name(scale->name), "output"));
}

/* An E8M0 array that is named after its type at most, and is too large to be block scales. */
static bool is_e8m0_data(const struct mx_tensor_entry *owner, const struct mx_tensor_entry *array)
{
    return is_e8m0_array(array) &&
           (!has_scale_name(array) || strcmp(get_leaf_name(array->name), "e8m0") == 0) &&
           count_elements(array) >= count_elements(owner);
}

static void attach_module_scales(const struct scale_search *search, struct mx_tensor_entry *owner)
{
    if (!can_have_scales(owner, false) || has_scale_name(owner))
        return;
    for (size_t i = 0; i <= MX_ARRAY_SIZE(search->module_scales); i++) {
        const bool is_by_rows = i == MX_ARRAY_SIZE(search->module_scales);
        json_t *index =
            is_by_rows
                ? json_object_get(search->row_scales,
                                  format_row_key(search, owner->name, count_rows(owner)))
                : json_object_get(search->module_scales[i], get_module_name(search, owner->name));
        if (!index)
            continue;
        struct mx_tensor_entry remote_entry,
            *scale = get_candidate(search->input, (size_t)json_integer_value(index), &remote_entry);
        if (scale == owner || is_e8m0_data(owner, scale))
            continue;
        if (!owner->convention)
            attach_scale(owner, scale, false);
        else if (is_by_rows ? is_second_scale(owner, scale)
                            : !(classify_name(get_leaf_name(scale->name)) & TOKEN_UNRELATED))
            attach_scale(owner, scale, is_by_rows);
    }
}

bool mx_find_unapplied_scales(struct mx_input *input, struct mxref_error *error)
{
    size_t max_length = 0;
    for (size_t i = 0; i < input->entry_count; i++)
        max_length = MX_MAX(max_length, strlen(input->entries[i].name));
    const struct mx_checkpoint *other_shards = &input->other_shards;
    for (size_t i = 0; i < other_shards->array_count; i++)
        max_length = MX_MAX(max_length, strlen(other_shards->arrays[i].name));
    [[gnu::cleanup(free_scale_search)]] struct scale_search search = {
        .input = input,
        .name = mx_allocate(max_length + MAX_AFFIX_LENGTH, 1, error),
        .module_scales = {json_object(), json_object()},
        .row_scales = json_object()};
    if (!search.name)
        return false;
    for (size_t i = 0; i < input->entry_count + other_shards->array_count; i++)
        if (!find_owner(&search, i, error))
            return false;
    for (size_t i = 0; i < input->entry_count; i++)
        attach_module_scales(&search, &input->entries[i]);
    return true;
}

static bool report_unapplied_scale(const struct mx_input *input, const struct mx_array *array,
                                   const char *remedy, struct mxref_error *error)
{
    if (!mx_find_array(&input->checkpoint, array->name))
        return MX_FAIL(
            error, "the array '%s' in another shard looks like a scale of it; pass the index %s",
            mx_sanitize_name(array->name).text,
            mx_sanitize_name(input->other_shards.files->path).text);
    return MX_FAIL(error,
                   "the array '%s', %s [%s], looks like a scale of it that mxref cannot apply; %s",
                   mx_sanitize_name(array->name).text, array->dtype->name,
                   mx_shape_format(&array->shape).text, remedy);
}

bool mx_check_bare_elements(const struct mx_input *input, const struct mx_tensor_entry *entry,
                            struct mxref_error *error)
{
    const struct mx_array *const *scales = entry->unapplied_scales;
    return entry->convention || input->scales || !scales[MX_UNAPPLIED_ANY] ||
           report_unapplied_scale(
               input, scales[scales[MX_UNAPPLIED_NAMED] ? MX_UNAPPLIED_NAMED : MX_UNAPPLIED_ANY],
               "--scales NAME applies block scales of one byte, and FILE:scales=none "
               "reads the unscaled elements",
               error);
}

bool mx_check_extra_scales(const struct mx_tensor *tensor, const struct mx_input *input,
                           const struct mx_tensor_entry *entry, struct mxref_error *error)
{
    const struct mx_array *named_scale = entry->unapplied_scales[MX_UNAPPLIED_NAMED],
                          *float_scale = entry->unapplied_scales[MX_UNAPPLIED_FLOAT];
    const bool is_nvfp4 = tensor->operand == MX_NVFP4;
    if (input->global_scale || input->has_global_number)
        return true;
    if (is_nvfp4 && mx_get_or_default(input->path_description.tensor_scale,
                                      input->option_description.tensor_scale) == MX_TENSOR_NO)
        named_scale = named_scale == float_scale ? nullptr : named_scale;
    else if (is_nvfp4 && !tensor->tensor_scale && float_scale)
        return report_unapplied_scale(
            input, float_scale,
            "--global-scale NAME applies it as the tensor scale, and --tensor-scale no ignores it",
            error);
    return !named_scale || input->scales || mx_has_layout_key(input, entry) ||
           report_unapplied_scale(input, named_scale,
                                  "--scales NAME or --global-scale NAME selects the array to use",
                                  error);
}
