/* Solves the normal equations by Cholesky's method, after scaling their diagonal to 1. */
#include "tensor/diagnose/least_squares.h"

#include <float.h>
#include <math.h>

#include "base/memory.h"

constexpr size_t MIN_SPARE_EQUATIONS = 3;
constexpr double RIDGE = 0x1p-44;                 /* keeps dependent unknowns finite */
constexpr double MAX_VARIANCE_INFLATION = 0x1p36; /* above it, the ridge decides an unknown */
constexpr double MARGIN_IN_TOLERANCES = 2.5; /* over 4 standard deviations of a uniform error */
constexpr int MAX_SIMPLE_BIT_COUNT = 4;

void mx_least_squares_reset(struct mx_least_squares *system, size_t unknown_count)
{
    system->unknown_count = unknown_count;
    system->equation_count = 0;
    system->target_sum_of_squares = 0;
    memset(system->gram, 0, unknown_count * sizeof *system->gram);
    memset(system->projections, 0, sizeof system->projections);
}

void mx_least_squares_add(struct mx_least_squares *system, const double *coefficients,
                          double target, double tolerance)
{
    const double weight = 1 / (tolerance * tolerance);
    if (!isfinite(weight * target * target) || weight == 0)
        return;
    system->equation_count++;
    system->target_sum_of_squares += weight * target * target;
    for (size_t i = 0; i < system->unknown_count; i++) {
        const double weighted = weight * coefficients[i];
        system->projections[i] += weighted * target;
        for (size_t j = 0; j <= i && weighted != 0; j++)
            system->gram[i][j] += weighted * coefficients[j];
    }
}

static void factorize(struct mx_least_squares *system, const double *scales)
{
    for (size_t i = 0; i < system->unknown_count; i++) {
        double *row = system->gram[i];
        for (size_t j = 0; j <= i; j++) {
            double sum = i == j ? 1 + RIDGE : row[j] * scales[i] * scales[j];
            for (size_t k = 0; k < j; k++)
                sum -= row[k] * system->gram[j][k];
            row[j] = i == j ? sqrt(fmax(sum, RIDGE)) : sum / system->gram[j][j];
        }
    }
}

/* Solves L x = `vector` in place, where the entries before `first` are zero. Returns |x|^2. */
static double substitute_forward(const struct mx_least_squares *system, double *vector,
                                 size_t first)
{
    double sum_of_squares = 0;
    for (size_t i = first; i < system->unknown_count; i++) {
        for (size_t j = first; j < i; j++)
            vector[i] -= system->gram[i][j] * vector[j];
        vector[i] /= system->gram[i][i];
        sum_of_squares += vector[i] * vector[i];
    }
    return sum_of_squares;
}

bool mx_least_squares_solve(struct mx_least_squares *system, struct mx_linear_solution *solution)
{
    const size_t count = system->unknown_count;
    double scales[MX_MAX_UNKNOWNS], *values = solution->values;
    size_t used_count = 0;
    for (size_t i = 0; i < count; i++) {
        scales[i] = system->gram[i][i] > 0 ? 1 / sqrt(system->gram[i][i]) : 0;
        values[i] = system->projections[i] * scales[i];
        used_count += scales[i] > 0;
    }
    if (system->equation_count < used_count + MIN_SPARE_EQUATIONS)
        return false;
    factorize(system, scales);
    const double residual = system->target_sum_of_squares - substitute_forward(system, values, 0);
    const double noise = 2 * (double)(system->equation_count - used_count) +
                         system->target_sum_of_squares * RIDGE * 0x1p8;
    if (!(residual <= noise))
        return false;
    for (size_t i = count; i-- > 0;) {
        for (size_t j = i + 1; j < count; j++)
            values[i] -= system->gram[j][i] * values[j];
        values[i] /= system->gram[i][i];
    }
    for (size_t i = 0; i < count; i++) {
        double unit_vector[MX_MAX_UNKNOWNS] = {};
        unit_vector[i] = 1;
        const double variance = substitute_forward(system, unit_vector, i);
        values[i] *= scales[i];
        solution->margins[i] =
            scales[i] > 0 && variance < MAX_VARIANCE_INFLATION
                ? MARGIN_IN_TOLERANCES * sqrt(variance) * scales[i] + fabs(values[i]) * FLT_EPSILON
                : INFINITY;
    }
    return true;
}

static double round_to_digits(double value, double base, int digit_count)
{
    const double quantum = pow(base, floor(log2(fabs(value)) / log2(base)) + 1 - digit_count);
    return round(value / quantum) * quantum;
}

double mx_simplify_number(double value, double margin)
{
    if (fabs(value) <= margin)
        return 0;
    for (int bit_count = 1; bit_count <= MAX_SIMPLE_BIT_COUNT; bit_count++)
        if (fabs(round_to_digits(value, 2, bit_count) - value) <= margin)
            return round_to_digits(value, 2, bit_count);
    for (int digit_count = 1; digit_count <= FLT_DIG; digit_count++)
        if (fabs(round_to_digits(value, 10, digit_count) - value) <= margin)
            return round_to_digits(value, 10, digit_count);
    return value;
}
