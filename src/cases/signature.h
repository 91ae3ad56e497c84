/* Detects a file's format from its first bytes. */
#ifndef MX_CASES_SIGNATURE_H
#define MX_CASES_SIGNATURE_H

#define MX_NPY_MAGIC "\x93NUMPY"

/* Skips a byte order mark and white space. False for a pipe, from which nothing is read. */
bool mx_file_has_signature(const char *path, const char *signature);

#endif
