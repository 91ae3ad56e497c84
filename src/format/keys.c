/* Lookup of keys, and access to their values through the key table. */
#include "format/keys.h"

#include <string.h>

static bool is_name_equal(const char *name, const char *text, size_t length)
{
    return strlen(name) == length && memcmp(name, text, length) == 0;
}

int mx_find_name_index(const char *const *names, const char *text, size_t length)
{
    for (int i = 0; names && names[i]; i++)
        if (is_name_equal(names[i], text, length))
            return i;
    return -1;
}

const struct mx_key *mx_find_key_by_offset(size_t offset)
{
    const struct mx_key *key = mx_key_table;
    while (key->offset != offset)
        key++;
    return key;
}

const struct mx_key *mx_find_key_by_name(const char *name, size_t length)
{
    for (size_t i = 0; i < mx_key_count; i++)
        if (is_name_equal(mx_key_table[i].name, name, length))
            return &mx_key_table[i];
    return nullptr;
}

static uint64_t get_given_bit(const struct mx_key *key)
{
    return UINT64_C(1) << (key - mx_key_table);
}

int mx_key_get(const struct mx_keys *keys, const struct mx_key *key)
{
    return *(const int *)((const char *)keys + key->offset);
}

void mx_key_set(struct mx_keys *keys, const struct mx_key *key, int value)
{
    *(int *)((char *)keys + key->offset) = value;
    keys->given |= get_given_bit(key);
}

void mx_key_unset(struct mx_keys *keys, const struct mx_key *key)
{
    mx_key_set(keys, key, key->default_value);
    keys->given &= ~get_given_bit(key);
}

bool mx_key_is_given(const struct mx_keys *keys, const struct mx_key *key)
{
    return (keys->given & get_given_bit(key)) != 0;
}

void mx_keys_override(struct mx_keys *keys, const struct mx_keys *overrides)
{
    for (const struct mx_key *key = mx_key_table; key < mx_key_table + mx_key_count; key++)
        if (mx_key_is_given(overrides, key))
            mx_key_set(keys, key, mx_key_get(overrides, key));
}
