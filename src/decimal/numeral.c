/* Formats exact values for `mxref explain`, and parses its input values. */
#include "decimal/numeral.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "model/batch.h"
#include "model/codes.h"
#include "model/encode.h"
#include "model/fixed.h"
#include "model/rounding.h"

constexpr int MAX_EXACT_DIGITS = 15;
constexpr int MAX_SIGNIFICAND_BITS = 11;    /* of the m in "m x 2^e" */
constexpr int MIN_POWER_FORM_EXPONENT = 30; /* from 2^30, that form is preferred to digits */
constexpr int MAX_DIGITS = 40;
constexpr int MAX_PARSED_EXPONENT = 1000000; /* a clamp, far beyond every type */

static struct mx_numeral format_with_digits(const mpfr_t value, int digit_count, const char *prefix)
{
    struct mx_numeral numeral;
    mpfr_snprintf(numeral.text, sizeof numeral.text, "%s%.*Rg", prefix, digit_count, value);
    return numeral;
}

/* Returns whether `value` holds the decimal exactly. */
static bool parse_exact_decimal(mpfr_t value, const char *text)
{
    return mpfr_strtofr(value, text, nullptr, 10, MPFR_RNDN) == 0;
}

static struct mx_numeral format_as_power(const mpfr_t value)
{
    struct mx_numeral numeral;
    MX_DECLARE_NUMBER(significand);
    mpfr_div_2si(significand, value, mx_get_binade(value), MX_EXACT);
    if (mpfr_min_prec(value) == 1)
        snprintf(numeral.text, sizeof numeral.text, "%s2^%ld", mpfr_signbit(value) ? "-" : "",
                 mx_get_binade(value));
    else
        mpfr_snprintf(numeral.text, sizeof numeral.text, "%.15Rgx2^%ld", significand,
                      mx_get_binade(value));
    return numeral;
}

/* Enough digits to distinguish f32 or f64 values, and to differ from any nearby code or tie. */
static struct mx_numeral format_approximation(const mpfr_t value)
{
    mpfr_prec_t bits = mpfr_min_prec(value);
    int digit_count = bits <= 24 ? 9 : bits <= 64 ? 17 : 12;
    MX_DECLARE_NUMBER(printed_value);
    for (;; digit_count += 4) {
        struct mx_numeral numeral = format_with_digits(value, digit_count, "~");
        bool is_representable = parse_exact_decimal(printed_value, numeral.text + 1);
        if (is_representable && mpfr_equal_p(printed_value, value))
            return format_with_digits(value, digit_count, "");
        if (!is_representable || mpfr_min_prec(printed_value) >= bits || digit_count >= MAX_DIGITS)
            return numeral;
    }
}

static struct mx_numeral format_value(const mpfr_t value)
{
    struct mx_numeral numeral = format_with_digits(value, MAX_EXACT_DIGITS, "");
    if (!mpfr_regular_p(value))
        return numeral;
    MX_DECLARE_NUMBER(printed_value);
    bool is_exact =
        parse_exact_decimal(printed_value, numeral.text) && mpfr_equal_p(printed_value, value);
    if (is_exact && !strchr(numeral.text, 'e') && mx_get_binade(value) < MIN_POWER_FORM_EXPONENT)
        return numeral;
    if (mpfr_min_prec(value) <= MAX_SIGNIFICAND_BITS)
        return format_as_power(value);
    return is_exact ? numeral : format_approximation(value);
}

struct mx_numeral mx_numeral_format(const struct mx_number *number)
{
    return mx_numeral_format_in_quanta(number, 0);
}

struct mx_numeral mx_numeral_format_in_quanta(const struct mx_number *number, long quantum_exponent)
{
    MX_GUARD_MPFR_STATE();
    mpfr_t value;
    mpfr_init2(value, mpfr_get_prec(number->value));
    mpfr_div_2si(value, number->value, quantum_exponent, MX_EXACT);
    struct mx_numeral numeral = format_value(value);
    mpfr_clear(value);
    return numeral;
}

struct mx_numeral mx_numeral_format_neighbour(const struct mx_number *number, long quantum_exponent,
                                              bool is_away_from_zero)
{
    MX_GUARD_MPFR_STATE();
    mpfr_t value;
    mpfr_init2(value, mpfr_get_prec(number->value) + 1);
    mpfr_set(value, number->value, MX_EXACT);
    enum mx_rounding_mode outward = mpfr_signbit(value) ? MX_RDN : MX_RUP;
    mx_round_to_multiple(value, quantum_exponent,
                         mx_make_rounding(is_away_from_zero ? outward : MX_RTZ));
    struct mx_numeral numeral = format_value(value);
    mpfr_clear(value);
    return numeral;
}

struct mx_numeral mx_numeral_format_code(const struct mx_type *type, uint64_t code)
{
    MX_GUARD_MPFR_STATE();
    MX_DECLARE_NUMBER(value);
    mx_decode_value(value, type, code);
    return format_value(value);
}

struct mx_numeral mx_numeral_format_field(const struct mx_batch *batch, enum mx_port_id port,
                                          size_t row, size_t lane)
{
    MX_GUARD_MPFR_STATE();
    MX_DECLARE_SUM(value);
    mx_decode_field(value, batch, port, row, lane);
    return format_value(value);
}

/* Rounds to odd, so that the one rounding that follows is that of the text itself. */
static bool parse_numeral(mpfr_t value, const char *text)
{
    const char *digits = text + (*text == '-' || *text == '+');
    bool is_hex = digits[0] == '0' && tolower((unsigned char)digits[1]) == 'x';
    if (is_hex ? !strpbrk(text, ".pP") : strchr(text, '@') != nullptr)
        return false;
    char *end = (char *)digits;
    if (strncmp(digits, "2^", 2) == 0) {
        mpfr_set_si(value, *text == '-' ? -1 : 1, MX_EXACT);
    } else {
        if (mpfr_strtofr(value, text, &end, is_hex ? 16 : 10, MPFR_RNDZ) != 0)
            mx_set_sticky_bit(value);
        if (end == text || (*end != 'x' && *end != '*'))
            return end != text && !*end;
        end++;
    }
    if (strncmp(end, "2^", 2) != 0)
        return false;
    const char *power = end + 2;
    long exponent = strtol(power, &end, 10);
    mpfr_mul_2si(value, value, MX_MAX(MX_MIN(exponent, MAX_PARSED_EXPONENT), -MAX_PARSED_EXPONENT),
                 MPFR_RNDA);
    return end != power && !*end;
}

bool mx_is_numeral(const char *text)
{
    MX_GUARD_MPFR_STATE();
    MX_DECLARE_NUMBER(value);
    return parse_numeral(value, text);
}

/* Returns whether the field holds `value` exactly. */
static bool set_typed_field(const struct mx_batch *batch, enum mx_port_id port, size_t row,
                            size_t lane, mpfr_t value)
{
    const struct mx_type *type = batch->section->ports[port].type;
    const struct mx_model_context context = {
        .round = MX_RNE,
        .overflow = MX_OVF,
        .nan = {.nan = MX_NAN_SIGNED_QUIET, .nan_to = MX_NAN_TO_ZERO},
        .uses_int8_min = true};
    MX_DECLARE_SUM(parsed_value);
    mpfr_set(parsed_value, value, MX_EXACT);
    const uint64_t code = mx_encode_value(value, type, 0, &context);
    mx_set_field(batch, port, row, lane, code);
    mx_decode_value(value, type, code);
    return mpfr_nan_p(parsed_value) ? mpfr_nan_p(value) : mpfr_equal_p(value, parsed_value);
}

bool mx_set_field_from_numeral(const struct mx_batch *batch, enum mx_port_id port, size_t row,
                               size_t lane, const char *text)
{
    MX_GUARD_MPFR_STATE();
    MX_DECLARE_SUM(value);
    parse_numeral(value, text);
    mpfr_setsign(value, value, *text == '-', MX_EXACT); /* for a NaN */
    if (batch->section->ports[port].type)
        return set_typed_field(batch, port, row, lane, value);
    const enum mx_fixed_status status = mx_round_to_fixed(value, batch->section->keys.out, nullptr);
    mx_set_fixed_field(batch, port, row, value);
    return status == MX_FIXED_EXACT;
}
