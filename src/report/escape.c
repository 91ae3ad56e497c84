/* Escapes untrusted text for terminals, shells, XML and HTML. */
#include "report/escape.h"

#include <stdint.h>
#include <string.h>

/* The byte count of the first character; 0 unless it is UTF-8 that XML and terminals accept. */
static size_t get_printable_length(const char *text)
{
    static const uint32_t min_code_points[] = {0, ' ', 0xa0, 0x800, 0x10000};
    uint8_t lead_byte = (uint8_t)*text;
    size_t length = lead_byte < 0x80   ? 1
                    : lead_byte < 0xc0 ? 0
                    : lead_byte < 0xe0 ? 2
                    : lead_byte < 0xf0 ? 3
                                       : 4;
    uint32_t code_point = length > 1 ? lead_byte & 0xffU >> length : lead_byte;
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code_point = code_point << 6 | (text[i] & 0x3f);
    }
    bool is_surrogate = code_point >> 11 == 0xd800 >> 11;
    return code_point < min_code_points[length] || code_point == 0x7f || is_surrogate ||
                   (code_point | 1) == 0xffff || code_point > 0x10ffff
               ? 0
               : length;
}

static void print_escaped(FILE *out, const char *text, bool is_shell_quoted)
{
    while (*text) {
        size_t length = get_printable_length(text);
        if (length == 0)
            fprintf(out, is_shell_quoted ? "'$'\\%03o''" : "\\x%02x", (uint8_t)*text);
        else if (is_shell_quoted && *text == '\'')
            fputs("'\\''", out);
        else
            fwrite(text, 1, length, out);
        text += length ? length : 1;
    }
}

void mx_print_sanitized(FILE *out, const char *text)
{
    print_escaped(out, text, false);
}

void mx_print_shell_argument(FILE *out, const char *argument)
{
    static const char safe_characters[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789%+,-./:=@_";
    const char *quote = *argument && !argument[strspn(argument, safe_characters)] ? "" : "'";
    fputs(quote, out);
    print_escaped(out, argument, true);
    fputs(quote, out);
}

char *mx_format_shell_command(char *const *arguments)
{
    char *command = nullptr;
    size_t length = 0;
    FILE *out = open_memstream(&command, &length);
    for (char *const *argument = arguments; out && *argument; argument++) {
        fputs(argument == arguments ? "" : " ", out);
        mx_print_shell_argument(out, *argument);
    }
    return out && fclose(out) == 0 ? command : nullptr;
}

static ssize_t write_escaped(void *out, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (bytes[i] && strchr("<>&\"", bytes[i]))
            fprintf(out, "&#%d;", bytes[i]);
        else
            fputc(bytes[i], out);
    }
    return (ssize_t)length;
}

FILE *mx_open_escaping_stream(FILE *out)
{
    FILE *escaped = fopencookie(out, "w", (cookie_io_functions_t){.write = write_escaped});
    if (escaped && setvbuf(escaped, nullptr, _IONBF, 0) != 0) {
        fclose(escaped);
        return nullptr;
    }
    return escaped;
}
