/* The prefilter of `tensor check gemm` agrees with the checker, at the ends of each interval. */
#include <math.h>
#include <stdio.h>

#include "emu/stimulus.h"
#include "support/support.h"
#include "tensor/check/check.h"

constexpr int ROW_COUNT = 4;
constexpr int COLUMN_COUNT = 5;
constexpr int MAX_LENGTH = 300;
constexpr int OFFSET_COLUMN_COUNT = 32;
constexpr int PLAIN_ROUND_COUNT = 8;
constexpr int ROUND_COUNT = 24;
constexpr int GEMMS_PER_ROUND = 40;

struct random_gemm {
    struct mx_random random;
    struct mx_product_check check;
    struct mx_array arrays[7];
    size_t array_count;
    FILE *file;
    uint64_t file_size;
    /* If set, each OFFSET_COLUMN_COUNT columns have an offset, which A adds and B subtracts. */
    bool has_opposing_exponents;
    int exponent_offsets[MAX_LENGTH / OFFSET_COLUMN_COUNT + 1];
    int product_offset; /* B adds this too */
};

static bool draw_one_in(struct random_gemm *gemm, uint64_t count)
{
    return mx_random_draw_below(&gemm->random, count) == 0;
}

static void allocate_array(struct random_gemm *gemm, const struct mx_tensor *tensor,
                           struct mx_plane *plane)
{
    struct mx_array *array = &gemm->arrays[gemm->array_count++];
    *array = (struct mx_array){.dtype = mx_find_dtype("U8"),
                               .path = "a test's file",
                               .descriptor = fileno(gemm->file),
                               .offset = gemm->file_size,
                               .size = mx_get_plane_size(tensor, plane)};
    gemm->file_size += array->size;
    plane->array = array;
}

/*
 * Draws a code within `binade_count` binades of the type's maximum or of 1, or a zero. With
 * `has_outliers`, one code in 200 is arbitrary.
 */
static uint64_t draw_code(struct random_gemm *gemm, const struct mx_type *type, int binade_count,
                          bool has_outliers)
{
    const int fraction_bits = type->fraction_bits;
    const uint64_t max_code =
        type->exponent_bits < 5 ? type->max_code : (uint64_t)(type->bias + 2) << fraction_bits;
    uint64_t magnitude = max_code - mx_random_draw_bits(&gemm->random, 60) %
                                        MX_MIN(max_code, (uint64_t)binade_count << fraction_bits);
    if (has_outliers && draw_one_in(gemm, 200))
        return mx_random_draw_bits(&gemm->random, type->bit_width);
    magnitude &= ~mx_make_low_mask(binade_count == 2 ? MX_MAX(fraction_bits - 3, 0) : 0);
    return mx_apply_sign(type, draw_one_in(gemm, 3),
                         draw_one_in(gemm, 20) && !type->lacks_zero ? 0 : magnitude);
}

/* Draws +-2, +-3, +-4 or +-6 times 2^`offset`, or a zero: sums of these can be exact. */
static uint64_t draw_short_code(struct random_gemm *gemm, const struct mx_type *type, int offset)
{
    const uint64_t half_binade_count =
        2 * (uint64_t)(type->bias + 1) + mx_random_draw_below(&gemm->random, 4);
    const uint64_t magnitude =
        MX_MIN(half_binade_count << (type->fraction_bits - 1), type->max_code);
    return shift_exponent(
        type, mx_apply_sign(type, draw_one_in(gemm, 2), draw_one_in(gemm, 20) ? 0 : magnitude),
        offset);
}

/* Redraws an operand with `sign` times the exponent offsets, and with zero and subnormal blocks. */
static void draw_opposing_blocks(struct random_gemm *gemm, const struct mx_tensor *tensor,
                                 const struct mx_tile_buffer *buffer, size_t row_count,
                                 size_t length, int sign)
{
    const struct mx_type *element = tensor->format.element, *scale = tensor->format.scale;
    const size_t block_size = scale ? tensor->block : OFFSET_COLUMN_COUNT,
                 block_count = mx_ceil_divide(length, block_size);
    const int base_offset = sign < 0 ? gemm->product_offset : 0;
    const bool has_even_elements = !draw_one_in(gemm, 4);
    for (size_t i = 0; i < row_count * block_count; i++) {
        const size_t first_column = i % block_count * block_size;
        const int offset = base_offset + mx_random_draw_between(&gemm->random, -1, 1) +
                           sign * gemm->exponent_offsets[first_column / OFFSET_COLUMN_COUNT];
        const int element_offset = draw_one_in(gemm, 100) ? -element->bias - 2 : has_even_elements;
        const bool is_zero_block = draw_one_in(gemm, 8);
        if (scale)
            buffer->scales[i] = (uint8_t)shift_exponent(
                scale, (uint64_t)scale->bias << scale->fraction_bits, offset);
        for (size_t k = first_column; k < MX_MIN(first_column + block_size, length); k++)
            mx_store_field(buffer->elements, tensor->elements.field_size,
                           i / block_count * length + k,
                           is_zero_block ? 0
                                         : draw_short_code(gemm, element,
                                                           element_offset + (scale ? 0 : offset)));
    }
}

static void init_random_tensor(struct random_gemm *gemm, struct mx_tensor *tensor, int operand,
                               size_t row_count, size_t length)
{
    struct mx_description description = mx_empty_description;
    struct mxref_error error = {""};
    struct mx_tile_buffer buffer = {0};
    description.operand = operand;
    description.shape = (struct mx_shape){.rank = 2, .sizes = {row_count, length}};
    description.tensor_scale =
        operand == MX_NVFP4 ? mx_random_draw_between(&gemm->random, 0, 2) : 0;
    ck_assert(mx_tensor_init_layout(tensor, &description, &error) &&
              mx_tile_buffer_reserve(&buffer, tensor, mx_get_full_region(tensor), &error));
    tensor->fixed_tensor_scale = draw_one_in(gemm, 2) ? 0.25f : 0.0123f;
    allocate_array(gemm, tensor, &tensor->elements);
    if (tensor->format.scale)
        allocate_array(gemm, tensor, &tensor->scales);
    const int binade_count = 1 << mx_random_draw_between(&gemm->random, 1, 4),
              scale_binade_count = 1 << mx_random_draw_between(&gemm->random, 0, 4);
    const bool has_outliers = draw_one_in(gemm, 6);
    for (size_t i = 0; i < row_count * length; i++)
        mx_store_field(buffer.elements, tensor->elements.field_size, i,
                       draw_code(gemm, tensor->format.element, binade_count, has_outliers));
    for (size_t i = 0; i < row_count * mx_tensor_count_scales(tensor, length); i++)
        buffer.scales[i] =
            (uint8_t)draw_code(gemm, tensor->format.scale, scale_binade_count, has_outliers);
    const struct mx_product *product = &gemm->check.product;
    if (gemm->has_opposing_exponents && (tensor == &product->a || tensor == &product->b))
        draw_opposing_blocks(gemm, tensor, &buffer, row_count, length,
                             tensor == &product->a ? 1 : -1);
    ck_assert_msg(mx_tensor_write(tensor, mx_get_full_region(tensor), &buffer, &error), "%s",
                  error.message);
    mx_tile_buffer_free(&buffer);
}

static int draw_operand(struct random_gemm *gemm)
{
    static const int unscaled_types[] = {MX_E4M3, MX_E5M2FNUZ, MX_BF16, MX_F16, MX_F32};
    if (gemm->has_opposing_exponents && !draw_one_in(gemm, 3))
        return draw_one_in(gemm, 2) ? MX_MXFP4 : MX_MXFP8_E4M3;
    return draw_one_in(gemm, 3) ? MX_UNSCALED_OPERAND(unscaled_types[mx_random_draw_below(
                                      &gemm->random, MX_ARRAY_SIZE(unscaled_types))])
                                : (int)mx_random_draw_below(&gemm->random, MX_FORMAT_COUNT);
}

/*
 * The products are near 1, or near an end of the accumulator's range. The scales stay within
 * `max_offset` binades of 1, and often reach that bound.
 */
static void draw_exponent_offsets(struct random_gemm *gemm, bool has_f16_accumulator)
{
    const int max_offset =
        has_f16_accumulator ? mx_random_draw_between(&gemm->random, 13, 18) : 127;
    const int product_offsets[] = {0, -5, -max_offset - 8, max_offset - 12};
    const int product_offset =
        product_offsets[mx_random_draw_below(&gemm->random, MX_ARRAY_SIZE(product_offsets))];
    for (size_t i = 0; i < MX_ARRAY_SIZE(gemm->exponent_offsets); i++) {
        const int offset = draw_exponent_offset(&gemm->random);
        gemm->exponent_offsets[i] = MX_MIN(MX_MAX(offset, MX_MAX(product_offset, 0) - max_offset),
                                           MX_MIN(product_offset, 0) + max_offset);
    }
    gemm->product_offset = product_offset;
}

static void init_random_product(struct random_gemm *gemm)
{
    static const float factors[] = {1, 1, 1, 1, -0.5f, 0.3f};
    static const int widths[] = {24, 24, 24, 14, 11, 8, 35};
    struct mx_product *product = &gemm->check.product;
    const size_t length =
        1 + mx_random_draw_below(&gemm->random, draw_one_in(gemm, 2) ? 20 : MAX_LENGTH);
    const bool has_f16_accumulator = gemm->has_opposing_exponents && draw_one_in(gemm, 3);
    const int out = MX_UNSCALED_OPERAND(
        has_f16_accumulator    ? MX_F16
        : draw_one_in(gemm, 2) ? MX_F32
                               : mx_random_draw_between(&gemm->random, MX_BF16, MX_F64));
    if (gemm->has_opposing_exponents)
        draw_exponent_offsets(gemm, has_f16_accumulator);
    init_random_tensor(gemm, &product->a, draw_operand(gemm), ROW_COUNT, length);
    init_random_tensor(gemm, &product->b, draw_operand(gemm), COLUMN_COUNT, length);
    init_random_tensor(gemm, &gemm->check.result, out, ROW_COUNT, COLUMN_COUNT);
    if (draw_one_in(gemm, 3) && out != MX_UNSCALED_OPERAND(MX_F64))
        init_random_tensor(gemm, &product->c, out, ROW_COUNT, COLUMN_COUNT);
    if (draw_one_in(gemm, 5))
        init_random_tensor(gemm, &product->bias, MX_UNSCALED_OPERAND(MX_F32), 1, COLUMN_COUNT);
    product->alpha = factors[mx_random_draw_below(&gemm->random, MX_ARRAY_SIZE(factors))];
    product->beta = factors[mx_random_draw_below(&gemm->random, MX_ARRAY_SIZE(factors))];
    product->operand_rounding_type = MX_NO_TYPE;
    mx_key_set(&product->keys, MX_GET_KEY(width),
               has_f16_accumulator
                   ? 11
                   : widths[mx_random_draw_below(&gemm->random, MX_ARRAY_SIZE(widths))]);
    mx_key_set(&product->keys, MX_GET_KEY(zeros_align), draw_one_in(gemm, 8));
    mx_key_set(&product->keys, MX_GET_KEY(store_round),
               draw_one_in(gemm, 2) ? MX_RNE
                                    : mx_random_draw_between(&gemm->random, MX_RNE, MX_RTO));
}

static void check_output(struct random_gemm *gemm, size_t i, size_t j, uint64_t actual_code,
                         bool skips_prefilter, struct mx_tensor_statistics *statistics)
{
    const struct mx_plane *plane = &gemm->check.result.elements;
    const struct mx_work_context work = {.engine = {.kind = MX_ENGINE_EMU, .thread_count = 1}};
    struct mxref_error error = {""};
    gemm->check.skips_prefilter = skips_prefilter;
    uint64_t stored;
    mx_store_field(&stored, plane->field_size, 0, actual_code);
    ck_assert_msg(mx_array_write(plane->array, (i * COLUMN_COUNT + j) * plane->field_size, &stored,
                                 plane->field_size, &error) &&
                      mx_check_product(
                          work, &gemm->check,
                          (struct mx_check_scope){
                              .region = {.row = i, .row_count = 1, .column = j, .column_count = 1}},
                          statistics, &error),
                  "%s", error.message);
}

static uint64_t offset_code(const struct mx_type *out, uint64_t code, int ulp_count)
{
    const int64_t magnitude = (int64_t)mx_get_magnitude(out, code),
                  rank = (mx_is_negative(out, code) ? -magnitude : magnitude) + ulp_count;
    return mx_apply_sign(out, rank < 0,
                         (uint64_t)MX_MIN(rank < 0 ? -rank : rank, (int64_t)out->max_code + 1));
}

/*
 * Returns how many of the tested codes fail. A NaN is checked first, since its mismatch record
 * holds the interval.
 */
static size_t compare_with_checker(struct random_gemm *gemm, size_t i, size_t j)
{
    const struct mx_type *out = gemm->check.result.format.element;
    struct mx_tensor_statistics unfiltered, prefiltered;
    check_output(gemm, i, j, mx_get_quiet_nan(out), true, &unfiltered);
    const struct mx_tensor_mismatch mismatch = unfiltered.mismatches[0];
    const uint64_t low = mismatch.interval.low, high = mismatch.interval.high,
                   expected = mismatch.comparison.expected;
    const uint64_t actual_codes[] = {low,
                                     high,
                                     offset_code(out, low, -1),
                                     offset_code(out, high, 1),
                                     expected,
                                     offset_code(out, expected, 1),
                                     offset_code(out, low, -1000),
                                     offset_code(out, expected, -3),
                                     mx_get_quiet_nan(out)};
    size_t failure_count = 0;
    for (size_t n = 0; n < MX_ARRAY_SIZE(actual_codes); n++) {
        check_output(gemm, i, j, actual_codes[n], true, &unfiltered);
        check_output(gemm, i, j, actual_codes[n], false, &prefiltered);
        ck_assert_msg(unfiltered.counts.failed == prefiltered.counts.failed &&
                          unfiltered.counts.unresolved == prefiltered.counts.unresolved,
                      "the prefilter and the checker differ on actual_codes[%zu] in %s", n,
                      mx_format_section(&gemm->check.product.section).text);
        failure_count += unfiltered.counts.failed;
    }
    if (mismatch.rule == MX_RULE_DOT_INTERVAL && mx_is_finite(out, low) && mx_is_finite(out, high))
        ck_assert_double_ge(mismatch.resolution,
                            decode_reference_value(out, high) - decode_reference_value(out, low));
    return failure_count;
}

START_TEST(test_prefilter_agrees_with_checker)
{
    size_t failure_count = 0;
    for (int n = 0; n < GEMMS_PER_ROUND; n++) {
        struct random_gemm gemm = {
            .random = create_test_random((uint64_t)_i * GEMMS_PER_ROUND + (uint64_t)n),
            .file = tmpfile(),
            .has_opposing_exponents = _i >= PLAIN_ROUND_COUNT};
        ck_assert_ptr_nonnull(gemm.file);
        init_random_product(&gemm);
        for (size_t i = 0; i < ROW_COUNT; i++)
            failure_count += compare_with_checker(&gemm, i, (i + (size_t)n) % COLUMN_COUNT);
        fclose(gemm.file);
    }
    ck_assert_uint_gt(failure_count, 2 * ROW_COUNT * GEMMS_PER_ROUND);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, test_prefilter_agrees_with_checker, 0, ROUND_COUNT);
}
