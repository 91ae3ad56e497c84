/*
 * Units with faults that are written without src/fault, on the example's arithmetic. The
 * environment variable FAULT selects one.
 */
#ifndef SUITE_LOCALIZE_FAULTY_UNITS_H
#define SUITE_LOCALIZE_FAULTY_UNITS_H

#include <mxref_plugin.h>

#include "../../tools/example/section.h"

struct unit {
    struct section section;
    const struct type *scale_type;
    const struct mxref_batch *batch;
};

bool has_fault(const char *name);

double decode_scale(const struct unit *unit, uint8_t code);
double load_wide_value(const struct type *type, const void *array, size_t index);
void store_wide_value(const struct type *type, void *array, size_t index, double value);

void run_faulty_dot(const struct unit *unit, size_t row);

#endif
