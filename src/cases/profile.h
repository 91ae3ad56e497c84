/* Profiles: text files of keys, and the built-in ones. */
#ifndef MX_CASES_PROFILE_H
#define MX_CASES_PROFILE_H

#include "format/keys.h"

struct mx_profile {
    const char *name, *keys;
};

/* Terminated by a null name. */
extern const struct mx_profile mx_profiles[];

/* A built-in name takes precedence over a file of that name; ./NAME selects the file. */
[[nodiscard]] bool mx_read_profile(struct mx_keys *keys, const char *name,
                                   struct mxref_error *error);

/* The built-in profile of this name, or nullptr. */
const struct mx_profile *mx_find_profile(const char *name);

#endif
