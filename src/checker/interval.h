/*
 * The interval of the sums that any accumulator of a given width can give. Its bounds are multiples
 * of a power of two, the grid g. docs/conformance.md has the definition and the proof.
 */
#ifndef MX_CHECKER_INTERVAL_H
#define MX_CHECKER_INTERVAL_H

#include "checker/range.h"

/* The minimum exponent of g, for any terms. */
int mx_get_finest_grid(const struct mx_section *section, int width);

/* The units of g that an inexact term with has_odd_scale adds to each bound. */
unsigned mx_get_block_slack(const struct mx_section *section, int width);

/* The width of a section's named accumulator. */
int mx_get_accumulator_width(const struct mx_section *section);

/* Whether the last conversion is a store, which rounds as `store-round` says. */
static inline bool mx_has_store(const struct mx_type *out, int width)
{
    return width > out->fraction_bits + 1;
}

struct mx_interval {
    bool is_unbounded;  /* there are too many terms for any grid at this width */
    int grid_exponent;  /* g is 2 to this power */
    uint64_t low, high; /* codes of `out` */

    bool can_exceed_range;            /* a product or a partial sum can underflow or overflow */
    bool permits_inf[2], permits_nan; /* outside [low, high]; Inf is indexed by sign */
};

struct mx_interval mx_compute_interval(const struct mx_terms *terms,
                                       const struct mx_section *section, int width);

bool mx_interval_contains(const struct mx_interval *interval, const struct mx_type *out,
                          uint64_t code);

/* Whether low and high differ in value. */
bool mx_interval_has_multiple_values(const struct mx_interval *interval, const struct mx_type *out);

/* Whether the interval constrains nothing: it is unbounded, or contains every code. */
bool mx_interval_is_vacuous(const struct mx_interval *interval, const struct mx_type *out);

#endif
