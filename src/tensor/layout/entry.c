/* Finds entries by name and by pattern. */
#include "tensor/layout/entry.h"

#include <fnmatch.h>
#include <stdio.h>

static int compare_entries(const void *a, const void *b)
{
    return strcmp(((const struct mx_tensor_entry *)a)->name,
                  ((const struct mx_tensor_entry *)b)->name);
}

void mx_input_sort_entries(struct mx_input *input)
{
    qsort(input->entries, input->entry_count, sizeof *input->entries, compare_entries);
}

/* `name` may also be that of the elements' array, or of the module of a ".weight" tensor. */
static bool has_name(const struct mx_tensor_entry *entry, const char *name)
{
    const size_t length = strlen(name);
    return strcmp(entry->name, name) == 0 ||
           strcmp(entry->members[MX_MEMBER_ELEMENTS]->name, name) == 0 ||
           (strncmp(entry->name, name, length) == 0 &&
            strcmp(entry->name + length, ".weight") == 0);
}

enum mx_entry_match_kind mx_entry_match(const struct mx_tensor_entry *entry, const char *patterns)
{
    if (!*entry->name || (patterns && has_name(entry, patterns)))
        return MX_MATCHES_NAME;
    enum mx_entry_match_kind match = patterns ? MX_NO_MATCH : MX_MATCHES_PATTERN;
    for (const char *cursor = patterns; cursor && *cursor; cursor += strspn(cursor, ", ")) {
        struct mx_name_buffer pattern;
        const size_t length = strcspn(cursor, ",");
        snprintf(pattern.text, sizeof pattern.text, "%.*s", (int)length, cursor);
        if (has_name(entry, pattern.text))
            return MX_MATCHES_NAME;
        if (fnmatch(pattern.text, entry->name, 0) == 0)
            match = MX_MATCHES_PATTERN;
        cursor += length;
    }
    return match;
}

const struct mx_tensor_entry *mx_input_find(const struct mx_input *input, const char *name)
{
    const struct mx_tensor_entry key = {.name = (char *)name};
    return bsearch(&key, input->entries, input->entry_count, sizeof key, compare_entries);
}
