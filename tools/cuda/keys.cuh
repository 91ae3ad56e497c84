/* Reading a section's keys. */
#pragma once

#include <initializer_list>

#include "answers.h"

constexpr int NOT_FOUND = -1;

/* The index of the key's value in `names`, or NOT_FOUND. A key that is not set has the value "". */
inline int find_key_value(const mxref_batch *batch, const char *key,
                          std::initializer_list<const char *> names)
{
    int index = 0;
    for (const char *name : names) {
        if (strcmp(mxref_key_value(batch, key), name) == 0)
            return index;
        index++;
    }
    return NOT_FOUND;
}

inline bool has_key_value(const mxref_batch *batch, const char *key, const char *value)
{
    return find_key_value(batch, key, {value}) != NOT_FOUND;
}

enum Type {
    E4M3,
    E5M2,
    E2M3,
    E3M2,
    E2M1,
    E8M0
};
