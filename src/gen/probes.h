/*
 * In src/gen, a probe is an input value at or near a rounding boundary of a narrow type. The
 * probes of `mxref identify` are whole cases.
 */
#ifndef MX_GEN_PROBES_H
#define MX_GEN_PROBES_H

#include "gen/family.h"

constexpr struct mx_float MX_UNIT_FACTOR = {.significand = 1, .exponent = 0};

/* A value, plus an offset in ulps of the input type. */
struct mx_probe {
    struct mx_float value;
    int ulp_offset;
    bool is_negative;
};

enum mx_probe_kind {
    MX_PROBE_CODE,  /* each code's value and its neighbours, and one value past the largest */
    MX_PROBE_TIE,   /* each midpoint and its neighbours */
    MX_PROBE_STICKY /* in each binade, each discarded bit alone: past a code and past a midpoint */
};

uint64_t mx_get_probe_count(const struct mx_section *section, enum mx_probe_kind kind);
struct mx_probe mx_build_probe(struct mx_case_builder *builder, enum mx_probe_kind kind,
                               uint64_t index);

/* A probe of a random kind, between the magnitude codes `min_code` and `max_code` + 1. */
struct mx_probe mx_draw_probe(struct mx_case_builder *builder, uint64_t min_code,
                              uint64_t max_code);

/* The midpoint between the code `magnitude` and the next one. */
struct mx_float mx_get_midpoint(const struct mx_type *type, uint64_t magnitude);

/* Sets one more bit of `value`, `bits_below` positions below its last. */
static inline struct mx_float mx_append_sticky_bit(struct mx_float value, int bits_below)
{
    return mx_float_make(value.significand << bits_below | 1, value.exponent - bits_below);
}

/* The finite magnitude code in `in` of `probe` * `factor`. `factor` has fewer than 32 bits. */
uint64_t mx_get_probe_magnitude(const struct mx_type *in, struct mx_probe probe,
                                struct mx_float factor);

/* Writes an input lane and, in a stochastic mode, a random word near its rounding threshold. */
void mx_set_input(struct mx_case_builder *builder, size_t lane, uint64_t magnitude,
                  bool is_negative, struct mx_float factor);

/* Fills every lane with a random probe, whose magnitude code is at most `max_magnitude`. */
void mx_set_random_probes(struct mx_case_builder *builder, uint64_t min_code, uint64_t max_code,
                          struct mx_float factor, uint64_t max_magnitude);

/* Lanes that are filled together, each from one random word. */
struct mx_lane_chunk {
    size_t first_lane, lane_count; /* both start at 0 */
    uint32_t random_words[32];
    uint64_t inputs[32];
};

/* Stores the inputs of `chunk` and advances to the next chunk. Returns false after the last. */
bool mx_advance_lane_chunk(struct mx_case_builder *builder, struct mx_lane_chunk *chunk);

/* In a stochastic mode, writes the random words of lanes that were filled by chunks. */
void mx_set_threshold_words(struct mx_case_builder *builder, struct mx_float factor);

#endif
