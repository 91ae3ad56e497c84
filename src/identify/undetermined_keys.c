/* Formats the values of a key that the answers do not determine. */
#include <stdio.h>
#include <string.h>

#include "identify/inference.h"

struct mx_undetermined_key *mx_add_undetermined_key(struct mx_inferred_keys *inferred,
                                                    const struct mx_key *key, const char *text)
{
    struct mx_undetermined_key *undetermined =
        &inferred->undetermined[inferred->undetermined_count++];
    undetermined->key = key;
    snprintf(undetermined->values, sizeof undetermined->values, "%s", text);
    return undetermined;
}

void mx_add_undetermined_values(struct mx_inferred_keys *inferred, const struct mx_key *key,
                                const int *values, size_t count, const bool *is_match)
{
    struct mx_undetermined_key *undetermined = mx_add_undetermined_key(inferred, key, "");
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        if (!is_match[first])
            continue;
        while (key->kind != MX_KEY_ENUM && last + 1 < count && is_match[last + 1] &&
               !mx_is_named_value(values[last + 1]) && values[last + 1] == values[last] + 1)
            last++;
        size_t length = strlen(undetermined->values);
        snprintf(undetermined->values + length, sizeof undetermined->values - length, "%s%s%s%s",
                 length ? " " : "", mx_format_key_value(key, values[first]).text,
                 last > first ? ".." : "",
                 last > first ? mx_format_key_value(key, values[last]).text : "");
    }
}
