/* Builds the inputs of a block around a chosen amax. */
#ifndef MX_GEN_BLOCKS_H
#define MX_GEN_BLOCKS_H

#include "gen/probes.h"

/* Writes a random tensor scale if the section has `port`. Returns the approximate factor. */
struct mx_float mx_set_tensor_scale(struct mx_case_builder *builder, enum mx_port_id port,
                                    bool is_power_of_two);

/* Writes `scale` to `port`, which the section must have. Returns the approximate factor. */
struct mx_float mx_set_tensor_scale_to(struct mx_case_builder *builder, enum mx_port_id port,
                                       struct mx_float scale);

/* An inverse tensor scale is 2688 / amax for a finite amax, so its binade is at least this. */
constexpr int MX_MIN_INVERSE_SCALE_BINADE = -116;

constexpr struct mx_float MX_SQRT_TWO = {.significand = 0x16a09e667f3bcc9, .exponent = -56};

/* The significand of the amax at which `rule` changes the scale. Not for floor, ceil or search. */
struct mx_float mx_get_rule_threshold(const struct mx_section *section, int rule);

/* The largest amax, divided by a scale, for which the section's rule gives that scale. */
struct mx_float mx_get_max_scaled_amax(const struct mx_section *section);

/* Draws the magnitude code of an amax whose scale is well inside the scale type's range. */
uint64_t mx_draw_typical_amax(struct mx_case_builder *builder, struct mx_float tensor_factor);

/* The approximate block scale times `tensor_factor` for this `amax`, under the default rules. */
struct mx_float mx_estimate_scale_factor(const struct mx_section *section, uint64_t amax,
                                         struct mx_float tensor_factor);

/* A block scale times a tensor scale that is a power of two, so that probes stay exact. */
struct mx_exact_scale {
    struct mx_float factor;
    uint64_t max_magnitude; /* a larger input would change the scale */
};

/* Writes the tensor scale, and draws a typical block scale or takes the largest. */
struct mx_exact_scale mx_choose_exact_scale(struct mx_case_builder *builder, bool is_largest);

/* Writes `probe` times the scale, up to its `max_magnitude`. */
void mx_set_scaled_probe(struct mx_case_builder *builder, size_t lane, struct mx_probe probe,
                         struct mx_exact_scale scale);

/* Writes an amax that gives the block this scale. */
void mx_set_scaled_amax(struct mx_case_builder *builder, size_t lane, struct mx_exact_scale scale);

/*
 * Fills every lane with a random probe of at most `max_magnitude`. Avoids probes that round to zero
 * where possible, as a zero of unspecified sign would make the whole case free.
 */
void mx_fill_block(struct mx_case_builder *builder, uint64_t max_magnitude, struct mx_float factor);

/* Builds a case around a typical amax. It has the signature of a family's `build_case`. */
void mx_set_typical_block(struct mx_case_builder *builder, uint64_t index);

struct mx_chosen_amax {
    uint64_t magnitude;
    struct mx_float factor;
};

/* Draws a typical amax, and fills the block up to a quarter of it: a lower scale under any rule. */
struct mx_chosen_amax mx_fill_block_below_amax(struct mx_case_builder *builder);

/* Fills a block, with `amax` in a random lane and, half the time, the code below it in another. */
void mx_set_block(struct mx_case_builder *builder, uint64_t amax, bool is_negative,
                  struct mx_float tensor_factor);

/* The same, for an amax that is given as a probe. */
void mx_set_block_from_probe(struct mx_case_builder *builder, struct mx_probe amax,
                             struct mx_float tensor_factor);

/* mx_set_tensor_scale for the input of quantize, with any significand. */
static inline struct mx_float mx_set_input_tensor_scale(struct mx_case_builder *builder)
{
    return mx_set_tensor_scale(builder, MX_X_TENSOR, false);
}

/* For dequantize: the lanes hold consecutive codes, from `chunk` * lane count + `offset`. */
void mx_fill_consecutive_codes(struct mx_case_builder *builder, uint64_t chunk, uint64_t offset);

static inline const struct mx_type *mx_get_block_scale_type(const struct mx_section *section)
{
    return mx_formats[section->keys.format].scale;
}

static inline bool mx_is_nvfp4_section(const struct mx_section *section)
{
    return mx_has_float_scale(&mx_formats[section->keys.format]);
}

/* The largest element value of a quantize section. */
static inline struct mx_float mx_get_max_element(const struct mx_section *section)
{
    const struct mx_type *element = mx_get_result_type(section);
    return mx_float_decode_absolute(element, element->max_code);
}

/* Whether the scale of a quantize section depends on the amax's binade alone. */
static inline bool mx_has_floor_scale(const struct mx_section *section)
{
    return !mx_is_nvfp4_section(section) &&
           (section->keys.scale == MX_FLOOR || section->keys.scale == MX_SEARCH);
}

/* An f64 has far more binades than E8M0 has scales, so those beyond this exponent are sampled. */
constexpr int MX_MAX_DENSE_BINADE = 160;

#endif
