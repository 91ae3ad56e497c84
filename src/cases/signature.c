/* Compares the start of a regular file with a signature. */
#include "cases/signature.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

bool mx_file_has_signature(const char *path, const char *signature)
{
    struct stat status;
    if (strcmp(path, "-") == 0 || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    char start[256];
    start[fread(start, 1, sizeof start - 1, file)] = '\0';
    fclose(file);
    return strncmp(start + strspn(start, "\xef\xbb\xbf \t\r\n"), signature, strlen(signature)) == 0;
}
