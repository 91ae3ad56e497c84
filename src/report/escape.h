/* Escaping of untrusted text for terminals, shells, XML and HTML. */
#ifndef MX_REPORT_ESCAPE_H
#define MX_REPORT_ESCAPE_H

#include <stdio.h>

/* Prints `text`, with each byte of a control character or of invalid UTF-8 as \xNN. */
void mx_print_sanitized(FILE *out, const char *text);

/* Prints one argument of a shell command, quoted if necessary. */
void mx_print_shell_argument(FILE *out, const char *argument);

/* Formats the NULL-terminated `arguments` as a shell command. The caller frees the result. */
char *mx_format_shell_command(char *const *arguments);

/* Opens an unbuffered stream that writes to `out`, with < > & and " as character references. */
FILE *mx_open_escaping_stream(FILE *out);

#endif
