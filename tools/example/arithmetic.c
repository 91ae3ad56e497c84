/* A double holds every value here exactly, so only `encode` and `dot` round. */
#include "arithmetic.h"

#include <math.h>
#include <string.h>

enum {
    SCALE_BIAS = 127,
    SCALE_MAX = 0xfe,
    SCALE_NAN = 0xff
};

/* clang-format off */
static const struct type types[] = {
    {"e4m3", FLOATING,      8,  3,   -6, 0x7e,       0,          0x7f},
    {"e5m2", FLOATING,      8,  2,  -14, 0x7b,       0x7c,       0x7e},
    {"e2m3", FLOATING,      6,  3,    0, 0x1f,       0,          0},
    {"e3m2", FLOATING,      6,  2,   -2, 0x1f,       0,          0},
    {"e2m1", FLOATING,      4,  1,    0, 0x07,       0,          0},
    {"int8", INTEGER,       8,  6,    0, 0x7f,       0,          0},
    {"e8m0", POWER_OF_TWO,  8,  0, -127, SCALE_MAX,  0,          SCALE_NAN},
    {"f32",  FLOATING,     32, 23, -126, 0x7f7fffff, 0x7f800000, 0x7fc00000},
    {"bf16", FLOATING,     16,  7, -126, 0x7f7f,     0x7f80,     0x7fc0},
    {"f16",  FLOATING,     16, 10,  -14, 0x7bff,     0x7c00,     0x7e00},
};
/* clang-format on */

const struct type *find_type(const char *name)
{
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if (strcmp(types[i].name, name) == 0)
            return &types[i];
    return NULL;
}

/* MX 5.4.1: there is no zero, so 00 is 2^-127. */
static double scale_value(uint32_t scale)
{
    return scale == SCALE_NAN ? NAN : ldexp(1, (int)scale - SCALE_BIAS);
}

static double magnitude_value(const struct type *type, uint32_t code)
{
    if (code > type->max)
        return code == type->inf ? INFINITY : NAN;
    uint32_t one = 1U << type->fraction_bits, fraction = code % one;
    int field = (int)(code / one), least = type->emin - type->fraction_bits;
    return field == 0 ? ldexp(fraction, least) : ldexp(one + fraction, least + field - 1);
}

/* MX 5.3 */
double decode(const struct type *type, uint32_t code)
{
    uint32_t sign = 1U << (type->bits - 1);
    if (type->encoding == POWER_OF_TWO)
        return scale_value(code);
    if (type->encoding == INTEGER)
        return ldexp(code & sign ? code - 2.0 * sign : code, -type->fraction_bits);
    return code & sign ? -magnitude_value(type, code - sign) : magnitude_value(type, code);
}

/* OFP8 5.2.1: round first, then compare with the largest number. */
static uint32_t magnitude_code(const struct type *type, double magnitude, bool saturate)
{
    if (isfinite(magnitude)) {
        int exponent = ilogb(fmax(magnitude, ldexp(1, type->emin)));
        double steps = nearbyint(ldexp(magnitude, type->fraction_bits - exponent));
        /* Codes count up through the binades, so a carry out of the fraction needs no care. */
        double code = ldexp(exponent - type->emin, type->fraction_bits) + steps;
        if (code <= type->max)
            return (uint32_t)code;
    }
    if (saturate || !type->nan)
        return type->max;
    return type->inf ? type->inf : type->nan;
}

uint32_t encode(const struct type *type, double value, bool saturate)
{
    if (isnan(value))
        return type->nan;
    uint32_t code = magnitude_code(type, fabs(value), saturate), sign = 1U << (type->bits - 1);
    if (!signbit(value))
        return code;
    return type->encoding == INTEGER ? (2 * sign - code) % (2 * sign) : sign | code;
}

/* MX 6.3. The exponent comes from ilogb: floor(log2(x)) is wrong just under a power of two. */
uint8_t quantize(const struct type *type, const double *values, size_t count, bool saturate,
                 uint8_t *codes)
{
    double largest = 0;
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(values[i])) {
            memset(codes, 0, count);
            return SCALE_NAN;
        }
        largest = fmax(largest, fabs(values[i]));
    }
    int scale = largest == 0 ? 0 : ilogb(largest) - ilogb(decode(type, type->max)) + SCALE_BIAS;
    scale = scale < 0 ? 0 : scale > SCALE_MAX ? SCALE_MAX : scale;
    for (size_t i = 0; i < count; i++)
        codes[i] = (uint8_t)encode(type, ldexp(values[i], SCALE_BIAS - scale), saturate);
    return (uint8_t)scale;
}

/* MX 5.1 */
double dequantize(const struct type *type, uint8_t scale, uint8_t code)
{
    return scale_value(scale) * decode(type, code);
}

/* MX 6.1 and 6.2 leave precision and order open: this adds in float, one block at a time. */
float dot(struct operand a, struct operand b, size_t length, size_t block, float addend)
{
    float total = addend;
    for (size_t n = 0; n * block < length; n++) {
        float sum = 0;
        for (size_t i = n * block; i < (n + 1) * block && i < length; i++)
            sum += (float)(decode(a.type, a.codes[i]) * decode(b.type, b.codes[i]));
        total += (float)(sum * scale_value(a.scales[n]) * scale_value(b.scales[n]));
    }
    return total;
}
