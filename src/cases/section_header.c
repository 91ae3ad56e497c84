/* Parses the @ line that starts a section. */
#include "cases/section_header.h"

#include <string.h>

/* Parses cases=N and overwrites it with spaces, so that only keys remain in `line`. */
static bool extract_case_count(char *line, uint64_t *case_count, struct mxref_error *error)
{
    *case_count = MX_UNKNOWN_COUNT;
    for (char *token = line; (token = strstr(token + 1, "cases"));) {
        char *equals = token + 5 + strspn(token + 5, " \t");
        if ((token[-1] != ' ' && token[-1] != '\t') || *equals != '=')
            continue;
        char *digits = equals + 1 + strspn(equals + 1, " \t");
        size_t length = strcspn(digits, " \t");
        if (*case_count != MX_UNKNOWN_COUNT)
            return MX_FAIL(error, "cases is given twice");
        if (!mx_parse_unsigned(case_count, digits, length) || *case_count == MX_UNKNOWN_COUNT)
            return MX_FAIL(error, "cases cannot be '%s'; it takes a count in decimal",
                           mx_make_excerpt(digits, length).text);
        memset(token, ' ', (size_t)(digits + length - token));
    }
    return true;
}

bool mx_parse_section_header(const char *text, size_t length, struct mx_section *section,
                             uint64_t *case_count, struct mxref_error *error)
{
    char line[4096];
    if (text[0] != '@')
        return MX_FAIL(error,
                       "'%s' comes before any section; start one with a line such as "
                       "'@ encode type=e4m3'",
                       mx_make_excerpt(text, length).text);
    if (length >= sizeof line)
        return MX_FAIL(error, "an @ line is limited to %zu bytes", sizeof line - 1);
    memcpy(line, text, length);
    line[length] = '\0';
    return extract_case_count(line, case_count, error) &&
           mx_section_parse(section, line + 1, length - 1, error);
}
