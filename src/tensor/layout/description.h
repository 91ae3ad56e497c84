/* A partial tensor layout, as options or a file's metadata specify it. */
#ifndef MX_TENSOR_LAYOUT_DESCRIPTION_H
#define MX_TENSOR_LAYOUT_DESCRIPTION_H

#include "container/array.h"
#include "format/keys.h"

constexpr int MX_UNSPECIFIED = INT_MIN;
constexpr int MX_TENSOR_AMAX = MX_TENSOR_DIVIDES + 1; /* MLX stores the amax, not a scale */

/* Each int member is MX_UNSPECIFIED until it is set. */
struct mx_description {
    int operand; /* a format's id, or MX_UNSCALED_OPERAND of a type's */
    int block, packing, swizzle, shuffle, axis;
    int pad;                  /* a stored row is padded to a multiple of `pad` elements */
    int tensor_scale;         /* enum mx_tensor_scale */
    struct mx_shape shape;    /* rank 0 if unspecified */
    const char *scales;       /* an array's name, or a file's */
    const char *global_scale; /* likewise, or a number */
};

extern const struct mx_description mx_empty_description;

static inline int mx_get_or_default(int value, int fallback)
{
    return value == MX_UNSPECIFIED ? fallback : value;
}

/* Sets the member called `name`. `value` must outlive `description`. */
[[nodiscard]] bool mx_description_set(struct mx_description *description, const char *name,
                                      const char *value, struct mxref_error *error);

/*
 * Parses colon-separated `name=value` parts, splitting `text` in place. A part with no '=' goes to
 * `tensor_name`.
 */
[[nodiscard]] bool mx_description_parse(struct mx_description *description, char *text,
                                        const char **tensor_name, struct mxref_error *error);

/* Copies each unspecified member of `description` from `defaults`. */
void mx_description_apply_defaults(struct mx_description *description,
                                   const struct mx_description *defaults);

#endif
