/* A selection: one operation or all, and keys that filter the sections and set their values. */
#ifndef MX_FORMAT_SELECTION_H
#define MX_FORMAT_SELECTION_H

#include "format/section.h"

struct mx_selection {
    bool has_operation;
    enum mx_operation operation;
    struct mx_keys keys;    /* each must have an effect on some section */
    struct mx_keys profile; /* `keys` overrides these, which need not have an effect */
};

/* The selection's keys for one operation. For dot, `format` stands for both operands. */
struct mx_keys mx_selection_get_keys(const struct mx_selection *selection,
                                     enum mx_operation operation);

/* A `type`, `format`, `a` or `b` excludes the operations that take none of those given. */
bool mx_is_operation_selected(const struct mx_selection *selection, enum mx_operation operation);

/* For a section that has its cases already: whether the keys that shape its fields agree. */
bool mx_is_section_selected(const struct mx_selection *selection, const struct mx_section *section);

/* Sets the selection's other keys in a section that it selects. */
[[nodiscard]] bool mx_selection_apply(const struct mx_selection *selection,
                                      struct mx_section *section, struct mxref_error *error);

/* The section with some keys changed, without the keys that then have no effect. */
[[nodiscard]] bool mx_section_override_keys(struct mx_section *result,
                                            const struct mx_section *section,
                                            const struct mx_keys *changes,
                                            struct mxref_error *error);

/* Returns only the section's keys that determine the types and the number of its fields. */
struct mx_keys mx_get_shape_keys(const struct mx_section *section);

#endif
