/* What every Check program shares. */
#ifndef SUITE_SUPPORT_H
#define SUITE_SUPPORT_H

#include <check.h>

#include "base/random.h"
#include "format/batch.h"

/* Each test file defines this. */
void add_tests(TCase *tests);

/* A stream for a property test: fixed, unless MXREF_TEST_SEED is set. */
struct mx_random create_test_random(uint64_t index);

/* A section from printf-style text, with zeroed arrays. Each call fails the test on an error. */
struct fixture {
    struct mx_section section;
    struct mx_batch batch;
    void *memory;
};
struct fixture *fixture_create(size_t row_count, const char *format, ...) MX_PRINTF(2);
void fixture_free(struct fixture *fixture);

/* Sets the inputs or outputs of a row from hex fields in line order. "3f*30" repeats a field; "3f*"
 * fills. */
void set_fields(const struct mx_batch *batch, size_t row, bool is_output, const char *fields);

uint32_t get_float_bits(float value);
float make_float_from_bits(uint64_t bits);
uint64_t get_double_bits(double value);
double make_double_from_bits(uint64_t bits);

/* A code's value, computed independently of the model. */
double decode_reference_value(const struct mx_type *type, uint64_t code);

#endif
