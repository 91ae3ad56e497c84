/*
 * The example as a filter: cases on standard input, a line of answers for each on standard output.
 *
 *     cc -std=c99 -O2 -o example-filter filter.c section.c arithmetic.c -lm
 *     mxref run -- ./example-filter
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "section.h"

#define WHITESPACE " \t\r\n"

static void read_section(struct section *section, char *text)
{
    const char *operation = strtok(text, WHITESPACE);
    section_begin(section, operation ? operation : "");
    for (char *key; (key = strtok(NULL, WHITESPACE)) && *key != '#';) {
        char *value = key + strcspn(key, "=");
        if (*value)
            *value++ = '\0';
        section_set(section, key, value);
    }
    section_end(section);
}

static uint32_t read_field(char **text)
{
    char *start = *text;
    unsigned long field = strtoul(start, text, 16);
    if (*text == start) {
        fputs("example-filter: a case has too few hexadecimal fields\n", stderr);
        exit(EXIT_FAILURE);
    }
    return (uint32_t)field;
}

/* Each block is its scale, then its codes. */
static void read_blocks(char **text, size_t length, size_t block, uint8_t *scales, uint8_t *codes)
{
    for (size_t i = 0; i < length; i++) {
        if (i % block == 0)
            scales[i / block] = (uint8_t)read_field(text);
        codes[i] = (uint8_t)read_field(text);
    }
}

static void print_value(const struct type *type, double value)
{
    printf("%0*" PRIx32, type->bits / 4, encode(type, value, false));
}

static void answer_case(const struct section *section, char *text)
{
    static uint8_t scales[MAX_LENGTH], codes[MAX_LENGTH], scales_b[MAX_LENGTH], codes_b[MAX_LENGTH];
    static double values[MAX_LENGTH];
    switch (section->operation) {
    case DECODE:
        print_value(section->out, decode(section->element, read_field(&text)));
        break;
    case ENCODE:
        printf("%02" PRIx32,
               encode(section->element, decode(section->in, read_field(&text)), section->saturate));
        break;
    case QUANTIZE:
        for (size_t i = 0; i < section->block; i++)
            values[i] = decode(section->in, read_field(&text));
        printf("%02x",
               quantize(section->element, values, section->block, section->saturate, codes));
        for (size_t i = 0; i < section->block; i++)
            printf(" %02x", codes[i]);
        break;
    case DEQUANTIZE:
        read_blocks(&text, section->block, section->block, scales, codes);
        for (size_t i = 0; i < section->block; i++) {
            if (i > 0)
                putchar(' ');
            print_value(section->out, dequantize(section->element, scales[0], codes[i]));
        }
        break;
    case DOT: {
        struct operand a = {section->element, scales, codes},
                       b = {section->element_b, scales_b, codes_b};
        read_blocks(&text, section->length, section->block, scales, codes);
        read_blocks(&text, section->length, section->block, scales_b, codes_b);
        float addend = section->addend ? (float)decode(section->out, read_field(&text)) : 0;
        print_value(section->out, dot(a, b, section->length, section->block, addend));
        break;
    }
    case UNSUPPORTED:
        putchar('-');
    }
    putchar('\n');
}

int main(void)
{
    static char line[32 * MAX_LENGTH]; /* more than the longest case that mxref sends */
    struct section section = {.operation = UNSUPPORTED};
    while (fgets(line, sizeof line, stdin)) {
        char *text = line + strspn(line, WHITESPACE);
        if (*text == '@') /* NOLINT(*ArrayBound): strspn stops at the terminator */
            read_section(&section, text + 1);
        else if (*text != '\0' && *text != '#')
            answer_case(&section, text);
    }
    return ferror(stdin) || fflush(stdout) != 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
