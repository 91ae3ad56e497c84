/* Parses a FILE:LINE argument. A file whose own name has that form takes precedence. */
#include <string.h>
#include <unistd.h>

#include "cli.h"

bool parse_case_location(struct mx_read_options *read_options, const char *location,
                         char storage[PATH_MAX], struct mxref_error *error)
{
    const char *colon = strrchr(location, ':');
    uint64_t line_number = 0;
    read_options->path = location;
    if (!colon || !mx_parse_unsigned(&line_number, colon + 1, strlen(colon + 1)) ||
        access(location, F_OK) == 0)
        return true;
    snprintf(storage, PATH_MAX, "%.*s", (int)(colon - location), location);
    read_options->path = storage;
    read_options->selected_line = line_number;
    return line_number > 0 || MX_FAIL(error, "%s: line numbers start at 1", location);
}
