/* Recognizes compressed files, archives, CSV and terminal escape codes. */
#include "cases/unsupported.h"

#include <string.h>

#include "cases/signature.h"

static const struct binary_format {
    const char *magic, *description, *remedy;
} binary_formats[] = {
    {"\x1f\x8b", "compressed with gzip", "decompress it with gzip -d"},
    {"BZh", "compressed with bzip2", "decompress it with bzip2 -d"},
    {"\3757zXZ", "compressed with xz", "decompress it with xz -d"},
    {"\x28\xb5\x2f\xfd", "compressed with zstd", "decompress it with zstd -d"},
    {"\x04\x22\x4d\x18", "compressed with lz4", "decompress it with lz4 -d"},
    {"7z\xbc\xaf\x27\x1c", "a 7-Zip archive", "extract the file with 7z x"},
    {"PK\3\4", "a zip archive, such as .npz or .xlsx",
     "extract the file with unzip, save one array with numpy.save, or save the sheet as text"},
    {MX_NPY_MAGIC, "a .npy array",
     "only verify and coverage read one, by its path and not from a pipe"},
};

bool mx_check_not_binary(const char *bytes, size_t length, struct mxref_error *error)
{
    for (size_t i = 0; i < MX_ARRAY_SIZE(binary_formats); i++) {
        const struct binary_format *format = &binary_formats[i];
        const size_t magic_length = strlen(format->magic);
        if (length >= magic_length && memcmp(bytes, format->magic, magic_length) == 0)
            return MX_FAIL(error, "the input is %s; %s", format->description, format->remedy);
    }
    return true;
}

void mx_diagnose_unsupported_text(const char *text, size_t length, struct mxref_error *error)
{
    if (memmem(text, length, "\033[", 2)) {
        mx_error_set(error,
                     "'%s' has a terminal escape code; write the file with colour turned off",
                     mx_make_excerpt(text, length).text);
        return;
    }
    /* Semicolons first: the locales that use them also use decimal commas. */
    const char *feature = memchr(text, ';', length)      ? "semicolons"
                          : memchr(text, ',', length)    ? "commas"
                          : length > 0 && text[0] == '"' ? "quotes"
                                                         : nullptr;
    if (feature)
        mx_error_set(error,
                     "'%s' has %s, as in CSV; write the fields in hexadecimal with spaces between "
                     "them (tr ',;\"' ' '), and no header row or index column",
                     mx_make_excerpt(text, length).text, feature);
}
