/* Scalar types and block formats, as data. */
#ifndef MX_FORMAT_TYPES_H
#define MX_FORMAT_TYPES_H

#include <stdint.h>

enum mx_type_id {
    MX_E4M3,
    MX_E5M2,
    MX_E2M3,
    MX_E3M2,
    MX_E2M1,
    MX_INT8,
    MX_E8M0,
    MX_UE4M3,
    MX_E4M3FNUZ,
    MX_E5M2FNUZ,
    MX_F32, /* the wide types, which `in` and `out` name, start here */
    MX_BF16,
    MX_F16,
    MX_F64,
    MX_TYPE_COUNT
};

/* Whether `type_id` is one that `in` and `out` can name. False for a negative `type_id`. */
static inline bool mx_is_wide_type(int type_id)
{
    return type_id >= MX_F32;
}

enum mx_specials {
    MX_NO_SPECIALS,
    MX_IEEE_SPECIALS,    /* the top exponent holds Inf and NaNs */
    MX_ALL_ONES_IS_NAN,  /* every magnitude bit set */
    MX_MINUS_ZERO_IS_NAN /* the sign bit alone */
};

/*
 * A magnitude is an exponent field and a fraction field. An integer type is the two's complement
 * of such a magnitude with one exponent bit, which spaces all its values evenly.
 */
struct mx_type {
    const char *name;
    int bit_width; /* of its field */
    int exponent_bits, fraction_bits, bias;
    enum mx_specials specials;
    uint64_t max_code; /* the largest finite value */
    bool is_unsigned;
    bool lacks_zero; /* and subnormals: exponent field 0 is a normal number */
    bool is_integer;
    const char *clause; /* where its encoding is defined */
};

extern const struct mx_type mx_types[MX_TYPE_COUNT];

/* The exponents of the smallest normal and the largest finite value. */
static inline int mx_get_min_exponent(const struct mx_type *type)
{
    return (type->lacks_zero ? 0 : 1) - type->bias;
}

static inline int mx_get_max_exponent(const struct mx_type *type)
{
    return (int)(type->max_code >> type->fraction_bits) - type->bias;
}

static inline uint64_t mx_make_low_mask(int bit_count)
{
    return bit_count < 64 ? (UINT64_C(1) << bit_count) - 1 : UINT64_MAX;
}

static inline uint64_t mx_get_magnitude_mask(const struct mx_type *type)
{
    return mx_make_low_mask(type->exponent_bits + type->fraction_bits);
}

/* Zero for an unsigned type. */
static inline uint64_t mx_get_sign_bit(const struct mx_type *type)
{
    return type->is_unsigned ? 0 : mx_get_magnitude_mask(type) + 1;
}

/* FP6 and FP4, in which MX leaves the sign of a zero result open. */
static inline bool mx_has_unspecified_zero_sign(const struct mx_type *type)
{
    return type->specials == MX_NO_SPECIALS && !type->is_integer;
}

enum mx_format_id {
    MX_MXFP8_E4M3,
    MX_MXFP8_E5M2,
    MX_MXFP6_E2M3,
    MX_MXFP6_E3M2,
    MX_MXFP4,
    MX_MXINT8,
    MX_NVFP4,
    MX_FORMAT_COUNT
};

struct mx_format {
    const char *name;
    const struct mx_type *element;
    const struct mx_type *scale; /* nullptr for a dot product's operand that is a bare type */
    int block_size;
    bool is_standard; /* MX Table 1 names it */
};

extern const struct mx_format mx_formats[MX_FORMAT_COUNT];

/* An operand is a format's id or, with no scales, MX_UNSCALED_OPERAND of a type's id. */
#define MX_UNSCALED_OPERAND(type_id) (MX_FORMAT_COUNT + (type_id))
struct mx_format mx_get_operand_format(int operand);

/* NVFP4's kind of scale: a rounded quotient, where MX has a power of two. */
static inline bool mx_has_float_scale(const struct mx_format *format)
{
    return format->scale && format->scale->fraction_bits > 0;
}

/* Whether `operand` is a format's id. A negative (unspecified) `operand` counts as one. */
static inline bool mx_is_scaled_operand(int operand)
{
    return operand < MX_FORMAT_COUNT;
}

/* The inverse of MX_UNSCALED_OPERAND. */
static inline int mx_get_unscaled_type_id(int operand)
{
    return operand - MX_FORMAT_COUNT;
}

#endif
