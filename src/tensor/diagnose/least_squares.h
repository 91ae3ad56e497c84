/* Weighted linear least squares, with an error bound on each unknown. */
#ifndef MX_TENSOR_DIAGNOSE_LEAST_SQUARES_H
#define MX_TENSOR_DIAGNOSE_LEAST_SQUARES_H

#include <stddef.h>

constexpr size_t MX_MAX_UNKNOWNS = 256;

/* The normal equations, which are too large for the stack. */
struct mx_least_squares {
    size_t unknown_count, equation_count;
    double gram[MX_MAX_UNKNOWNS][MX_MAX_UNKNOWNS]; /* its lower triangle */
    double projections[MX_MAX_UNKNOWNS];
    double target_sum_of_squares;
};

struct mx_linear_solution {
    double values[MX_MAX_UNKNOWNS];
    double margins[MX_MAX_UNKNOWNS]; /* huge or INFINITY for an unknown that is not determined */
};

void mx_least_squares_reset(struct mx_least_squares *system, size_t unknown_count);

/* Adds: `coefficients` times the unknowns is within `tolerance` of `target`. Skips it unless
 * finite. */
void mx_least_squares_add(struct mx_least_squares *system, const double *coefficients,
                          double target, double tolerance);

/* Returns false if the equations contradict each other, or are too few to show it. Destroys
 * `system`. */
bool mx_least_squares_solve(struct mx_least_squares *system, struct mx_linear_solution *solution);

/* Returns a number with few binary or decimal digits that is within `margin` of `value`. */
double mx_simplify_number(double value, double margin);

#endif
