/*
 * Computes the epilogue in doubles, and in exact rationals when the error bound spans a boundary.
 */
#include "tensor/compute/gemm_epilogue.h"

#include <gmp.h>
#include <math.h>
#include <stdlib.h>

#include "emu/scalar.h"
#include "format/section.h"

constexpr int EXACT_WORD_COUNT = 12; /* holds any sum of products exactly */
constexpr int EXACT_FRACTION_BITS = 448;

static void compute_exact_sum(mpq_t sum, struct mx_engine engine, const struct mx_tile *tile,
                              size_t row, size_t column)
{
    struct mx_section fixed_section = tile->product->sum_section;
    uint64_t words[EXACT_WORD_COUNT];
    fixed_section.keys.out = MX_MAKE_FIXED(64 * EXACT_WORD_COUNT, EXACT_FRACTION_BITS);
    mx_section_init_ports(&fixed_section);
    fixed_section.accumulator.type = nullptr;
    const struct mx_batch products = mx_tile_get_case(tile, &fixed_section, row, column, words);
    mx_engine_run(engine, &products);
    const bool is_negative = words[EXACT_WORD_COUNT - 1] >> 63;
    for (size_t word = 0; is_negative && word < EXACT_WORD_COUNT; word++)
        words[word] = ~words[word];
    mpz_import(mpq_numref(sum), EXACT_WORD_COUNT, -1, sizeof *words, 0, 0, words);
    if (is_negative)
        mpz_com(mpq_numref(sum), mpq_numref(sum));
    mpq_div_2exp(sum, sum, EXACT_FRACTION_BITS);
}

/* Rounds to odd, with more bits than any wide type. Destroys `ratio`. */
static struct mx_float round_ratio(mpq_t ratio)
{
    const bool is_negative = mpq_sgn(ratio) < 0;
    const long shift = 60 + (long)mpz_sizeinbase(mpq_denref(ratio), 2) -
                       (long)mpz_sizeinbase(mpq_numref(ratio), 2);
    mpq_abs(ratio, ratio);
    (shift < 0 ? mpq_div_2exp : mpq_mul_2exp)(ratio, ratio, (mp_bitcnt_t)labs(shift));
    mpz_tdiv_qr(mpq_numref(ratio), mpq_denref(ratio), mpq_numref(ratio), mpq_denref(ratio));
    uint64_t significand = 0; /* up to 61 bits, more than an unsigned long may hold */
    mpz_export(&significand, nullptr, -1, sizeof significand, 0, 0, mpq_numref(ratio));
    return (struct mx_float){.significand = significand | (mpz_sgn(mpq_denref(ratio)) != 0),
                             .exponent = (int)-shift,
                             .kind = MX_FLOAT_FINITE,
                             .is_negative = is_negative};
}

/* `factor` is finite and not zero. */
static void multiply_by_factor(mpq_t value, const struct mx_factor *factor)
{
    mpq_t part;
    mpq_init(part);
    for (size_t i = 0; i < MX_ARRAY_SIZE(factor->numerators); i++) {
        mpq_set_d(part, factor->numerators[i]);
        mpq_mul(value, value, part);
    }
    for (size_t i = 0; i < MX_ARRAY_SIZE(factor->denominators); i++) {
        mpq_set_d(part, factor->denominators[i]);
        mpq_div(value, value, part);
    }
    mpq_clear(part);
}

/* `value` has a relative error of at most 2^-52, so only a near tie needs exact arithmetic. */
float mx_round_factor(const struct mx_factor *factor)
{
    const double value = factor->value;
    if (!isnormal(value) || (float)(value * (1 - 0x1p-50)) == (float)(value * (1 + 0x1p-50)))
        return (float)value;
    mpq_t exact;
    mpq_init(exact);
    mpq_set_ui(exact, 1, 1);
    multiply_by_factor(exact, factor);
    const struct mx_type *f32 = &mx_types[MX_F32];
    const double magnitude =
        mx_decode_to_double(f32, mx_emu_encode_nearest_magnitude(round_ratio(exact), f32));
    mpq_clear(exact);
    return (float)copysign(magnitude, value);
}

static struct mx_float compute_exact_output(struct mx_engine engine, const struct mx_tile *tile,
                                            size_t row, size_t column, const double addends[2])
{
    mpq_t total, addend;
    mpq_inits(total, addend, nullptr);
    if (tile->factor.value != 0) {
        compute_exact_sum(total, engine, tile, row, column);
        multiply_by_factor(total, &tile->factor);
    }
    for (size_t i = 0; i < 2; i++) {
        mpq_set_d(addend, addends[i]);
        mpq_add(total, total, addend);
    }
    const struct mx_float result = round_ratio(total);
    mpq_clears(total, addend, nullptr);
    return result;
}

static uint64_t encode_output(const struct mx_product *product, struct mx_float value)
{
    const struct mx_keys *keys = &product->section.keys;
    const struct mx_type *out = mx_product_get_output_type(product);
    value.is_negative &= value.kind != MX_FLOAT_NAN;
    const uint64_t code = mx_emu_encode_ieee_value(value, out, keys);
    return keys->zero_sign == MX_ZERO_POSITIVE && mx_is_zero(out, code) ? 0 : code;
}

/* Evaluates in doubles, unless the two ends of the error bound round to different codes. */
static uint64_t apply_exact_epilogue(struct mx_engine engine, const struct mx_tile *tile,
                                     size_t row, size_t column, double sum)
{
    double addends[2];
    mx_tile_get_addends(tile, row, column, addends);
    const double scaled = sum * tile->factor.value, value = scaled + (addends[0] + addends[1]);
    const double error_bound = (fabs(scaled) + fabs(addends[0]) + fabs(addends[1])) * 0x1p-50;
    if (!isfinite(value) || error_bound == 0)
        return encode_output(tile->product, mx_float_from_double(value));
    const uint64_t code = encode_output(tile->product, mx_float_from_double(value - error_bound));
    return code == encode_output(tile->product, mx_float_from_double(value + error_bound))
               ? code
               : encode_output(tile->product,
                               compute_exact_output(engine, tile, row, column, addends));
}

uint64_t mx_apply_epilogue(struct mx_engine engine, const struct mx_tile *tile, size_t row,
                           size_t column, uint64_t sum_code)
{
    const struct mx_product *product = tile->product;
    const struct mx_epilogue epilogue = mx_tile_get_epilogue(tile, row, column);
    const double sum = mx_decode_to_double(product->sum_section.ports[MX_RESULT].type, sum_code);
    if (!mx_has_hardware_accumulator(&product->section.keys))
        return apply_exact_epilogue(engine, tile, row, column, sum);
    const float addend = fmaf(epilogue.beta, epilogue.c, epilogue.bias);
    return encode_output(product,
                         mx_float_from_double(fmaf(tile->rounded_factor, (float)sum, addend)));
}
