/* Visits a JSON object member by member: the tree of a large header takes ten times its size. */
#ifndef MX_CONTAINER_JSON_MEMBERS_H
#define MX_CONTAINER_JSON_MEMBERS_H

#include <jansson.h>

#include "container/array.h"

/* One value, not yet parsed. */
struct mx_json_span {
    const char *start, *end;
};

typedef bool mx_json_member_visitor(void *context, const char *key, struct mx_json_span value,
                                    struct mxref_error *error);

/* Calls `visit` on each member. It must validate the value, by mx_parse_json or a nested visit. */
[[nodiscard]] bool mx_visit_json_members(struct mx_json_span object, mx_json_member_visitor *visit,
                                         void *context, struct mxref_error *error);

/* As mx_visit_json_members, for the object in `size` bytes at `offset` of `file`. */
[[nodiscard]] bool mx_visit_json_file(const struct mx_array *file, uint64_t offset, uint64_t size,
                                      mx_json_member_visitor *visit, void *context,
                                      struct mxref_error *error);

/* Returns a new reference, or nullptr if `text` is invalid or has too many values. */
json_t *mx_parse_json(struct mx_json_span text, struct mxref_error *error);

#endif
