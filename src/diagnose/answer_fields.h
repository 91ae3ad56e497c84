/* Indexes and compares the fields of an answer. */
#ifndef MX_DIAGNOSE_ANSWER_FIELDS_H
#define MX_DIAGNOSE_ANSWER_FIELDS_H

#include <string.h>

#include "format/batch.h"
#include "format/codes.h"

/* Field 0 of an answer is its scale or NaN flag, even if it has neither. Its lanes follow. */
enum {
    MX_SCALE_OR_FLAG_FIELD,
    MX_FIRST_LANE_FIELD
};

static inline size_t mx_count_answer_fields(const struct mx_section *section)
{
    return MX_FIRST_LANE_FIELD + section->ports[MX_RESULT].lane_count;
}

static inline enum mx_port_id mx_get_field_port(const struct mx_section *section, size_t field)
{
    if (field != MX_SCALE_OR_FLAG_FIELD)
        return MX_RESULT;
    return section->operation == MX_QUANTIZE ? MX_RESULT_SCALE : MX_RESULT_FLAG;
}

static inline size_t mx_get_field_lane(size_t field)
{
    return field - (field != MX_SCALE_OR_FLAG_FIELD);
}

/* Whether a dequantized value may come from any order of f32 operations, which is slow to check. */
static inline bool mx_permits_any_order(const struct mx_section *section)
{
    return section->operation == MX_DEQUANTIZE && section->keys.tensor_scale &&
           section->keys.order == MX_ORDER_ANY;
}

static inline uint64_t mx_get_field_code(const struct mx_batch *row, size_t field)
{
    return mx_get_field(row, mx_get_field_port(row->section, field), 0, mx_get_field_lane(field));
}

/* Only a dot's single result can be wider than 64 bits. */
static inline bool mx_has_same_high_words(const struct mx_batch *a, const struct mx_batch *b,
                                          size_t field)
{
    size_t size = a->section->ports[MX_RESULT].field_size;
    return field == MX_SCALE_OR_FLAG_FIELD || size <= 8 ||
           memcmp((char *)a->ports[MX_RESULT] + 8, (char *)b->ports[MX_RESULT] + 8, size - 8) == 0;
}

static inline bool mx_has_same_field(const struct mx_batch *a, const struct mx_batch *b,
                                     size_t field)
{
    return mx_get_field_code(a, field) == mx_get_field_code(b, field) &&
           mx_has_same_high_words(a, b, field);
}

static inline bool mx_are_equivalent_zeros(const struct mx_section *section, uint64_t a, uint64_t b)
{
    const struct mx_type *type = section->ports[MX_RESULT].type;
    return type && section->keys.zero_sign == MX_ZERO_ANY && mx_is_zero(type, a) &&
           mx_is_zero(type, b) &&
           (section->operation == MX_DOT || mx_has_unspecified_zero_sign(type));
}

#endif
