/* The built-in profiles, and the parser of profile files. */
#include "cases/profile.h"

#include <string.h>

#include "cases/lines.h"
#include "format/key_text.h"

/* A profile holds choices, never faults. `make survey` tests each library against its row. */
const struct mx_profile mx_profiles[] = {
    {"compressed-tensors", "scale=threshold threshold=1.75 order=ct beyond-f32=ieee"},
    {"cuda", "nan-to=max zero-sign=keep directed-overflow=ieee unsigned-input=magnitude"},
    {"gfloat", "spec=1.0 zero-sign=keep int8-min=-128 directed-overflow=ieee zero-scale=00 "
               "huge-scale=clamp"},
    {"ggml", "zero-sign=positive zero-scale=00"},
    {"gguf", "zero-sign=positive zero-scale=00"},
    {"microxcaling", "round=rna int8-min=-127 huge-scale=nan"},
    {"ml_dtypes", "overflow=ovf nan=signed-quiet nan-to=flipped-zero zero-sign=keep "
                  "unsigned-input=nan"},
    {"mlx", "scale=rceil order=mlx least-scale=00 zero-scale=00 beyond-f32=ieee"},
    {"onnx", "nan-to=flipped-zero zero-sign=keep unsigned-input=magnitude beyond-f32=ieee"},
    {"torchao", "order=torchao least-scale=08 zero-sign=keep zero-scale=00 beyond-f32=ieee"},
    {nullptr, nullptr},
};

static bool read_keys(struct mx_keys *keys, struct mx_line_reader *lines, struct mxref_error *error)
{
    enum mx_read_status status;
    while ((status = mx_read_line(lines, error)) == MX_READ_OK)
        if (!mx_keys_parse(keys, lines->text, lines->length, error))
            return mx_add_error_location(lines, error);
    return status == MX_READ_END && (keys->given || MX_FAIL(error, "%s sets no key", lines->name));
}

const struct mx_profile *mx_find_profile(const char *name)
{
    for (const struct mx_profile *profile = mx_profiles; profile->name; profile++)
        if (strcmp(profile->name, name) == 0)
            return profile;
    return nullptr;
}

bool mx_read_profile(struct mx_keys *keys, const char *name, struct mxref_error *error)
{
    *keys = (struct mx_keys){0};
    const struct mx_profile *profile = mx_find_profile(name);
    if (profile)
        return mx_keys_parse(keys, profile->keys, strlen(profile->keys), error);
    [[gnu::cleanup(mx_file_close)]] struct mx_file file;
    if (!mx_file_open(&file, name, false, error))
        return MX_FAIL_WITH_PREFIX(error, "no built-in profile has this name, and ");
    [[gnu::cleanup(mx_line_reader_free)]] struct mx_line_reader lines = mx_make_line_reader(&file);
    return read_keys(keys, &lines, error);
}
