/*
 * Runs exported vectors on a device and prints its answers for `mxref verify --log`. It is
 * freestanding C99, with no heap, C library, floating point, division or 64-bit arithmetic.
 */
#ifndef MXREF_RUNNER_H
#define MXREF_RUNNER_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Runs every case. You define mxref_putchar, mxref_begin_section and mxref_answer_case. */
void mxref_run(void);

/* Whether a section's keys have all of these space-separated tokens, such as "quantize in=bf16". */
bool mxref_keys_have(const char *keys, const char *tokens);

/* Sends one character to the log. Lines end in '\n'. */
void mxref_putchar(char c);

/* Prepares for a section, given as the text of its @ line. False skips the section. */
bool mxref_begin_section(const char *keys);

/*
 * Answers one case. The fields are in the order of a case file's line, each in the low bits of a
 * word. One over 32 bits takes several words, the low one first. False skips the case.
 */
bool mxref_answer_case(const uint32_t *inputs, uint32_t *outputs);

#ifdef __cplusplus
}
#endif

#endif
