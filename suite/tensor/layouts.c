/* Packings and swizzles against the formulas of the libraries that define them. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "support/support.h"
#include "tensor/compute/values.h"

static const struct {
    enum mx_packing packing;
    const char *codes, *bytes;
} packing_cases[] = {
    {MX_PACKING_PAIRS, "\1\2\3\4", "\x21\x43"},
    {MX_PACKING_SWAPPED, "\1\2\3\4", "\x12\x34"},
    {MX_PACKING_HALVES, "\1\2\3\4", "\x31\x42"},
    {MX_PACKING_MIDDLE, "\1\2\3\17", "\x04\x08\x0c\x3c"},
    {MX_PACKING_DENSE, "\x01\x12\x23\x3c", "\x81\x34\xf2"},
    {MX_PACKING_SPLIT, "\x01\x12\x23\x3c", "\x04\xf8\x63"},
};

START_TEST(test_pack_codes_matches_known_bytes)
{
    uint8_t bytes[8] = {0}, codes[8] = {0};
    mx_pack_codes(packing_cases[_i].packing, 4, (const uint8_t *)packing_cases[_i].codes, 4, 0,
                  bytes);
    ck_assert_str_eq((char *)bytes, packing_cases[_i].bytes);
    mx_unpack_codes(packing_cases[_i].packing, 4, bytes, 4, codes);
    ck_assert_str_eq((char *)codes, packing_cases[_i].codes);
}
END_TEST

START_TEST(test_packed_row_equals_its_packed_blocks)
{
    constexpr int BLOCK_SIZE = 16;
    constexpr int MAX_CODE_COUNT = 131;
    const enum mx_packing packing = packing_cases[_i].packing;
    const int bit_width = packing == MX_PACKING_DENSE || packing == MX_PACKING_SPLIT ? 6 : 4;
    struct mx_random random = create_test_random((uint64_t)_i);
    for (size_t count = 1; count <= MAX_CODE_COUNT; count++) {
        uint8_t codes[MAX_CODE_COUNT],
            row_bytes[MAX_CODE_COUNT + BLOCK_SIZE] = {0},
                                       block_bytes[MAX_CODE_COUNT + BLOCK_SIZE] = {0},
                                       restored_codes[MAX_CODE_COUNT];
        for (size_t i = 0; i < count; i++)
            codes[i] = (uint8_t)mx_random_draw_bits(&random, bit_width);
        mx_pack_codes(packing, BLOCK_SIZE, codes, count, 0, row_bytes);
        for (size_t i = 0; i < count; i += BLOCK_SIZE)
            mx_pack_codes(packing, BLOCK_SIZE, codes + i, MX_MIN(BLOCK_SIZE, count - i), 0,
                          block_bytes + mx_get_packed_size(packing, BLOCK_SIZE, i));
        ck_assert_mem_eq(row_bytes, block_bytes, sizeof row_bytes);
        mx_unpack_codes(packing, BLOCK_SIZE, row_bytes, count, restored_codes);
        ck_assert_mem_eq(restored_codes, codes, count);
    }
}
END_TEST

constexpr int ROW_COUNT = 300;
constexpr int COLUMN_COUNT = 19;

static size_t compute_expected_offset(enum mx_swizzle swizzle, size_t row, size_t column)
{
    switch (swizzle) {
    case MX_SWIZZLE_TRANSPOSED:
        return column * ROW_COUNT + row;
    case MX_SWIZZLE_NVIDIA:
        return (row / 128 * 5 + column / 4) * 512 + row % 32 * 16 + row % 128 / 32 * 4 + column % 4;
    case MX_SWIZZLE_AMD:
    case MX_SWIZZLE_AMD_TRITON:
        return (row / 32 * 3 + column / 8) * 256 + column % 4 * 64 + row % 16 * 4 +
               column % 8 / 4 * 2 + row % 32 / 16;
    case MX_SWIZZLE_GFX1250_32X8:
        return (row / 32 * 3 + column / 8) * 256 + row % 32 * 8 + column % 8;
    case MX_SWIZZLE_GFX1250_32X4:
        return (row / 32 * 5 + column / 4) * 128 + row % 32 * 4 + column % 4;
    case MX_SWIZZLE_AMD_WEIGHTS:
        return row / 16 * 16 * 32 + column / 16 * 256 + row % 16 * 16 + column % 16;
    case MX_SWIZZLE_NONE:
    case MX_SWIZZLE_COUNT:
        break;
    }
    return row * COLUMN_COUNT + column;
}

START_TEST(test_plane_offsets_match_swizzle_formulas)
{
    static const size_t matrix_sizes[MX_SWIZZLE_COUNT] = {5700,     5700,     384 * 20, 512 * 24,
                                                          320 * 24, 320 * 20, 320 * 24, 304 * 32};
    uint8_t fields[2 * ROW_COUNT * COLUMN_COUNT], stored[2 * 512 * 24], region_fields[70 * 9];
    struct mx_random random = create_test_random((uint64_t)_i);
    struct mx_buffer scratch = {0};
    struct mxref_error error;
    FILE *file = tmpfile();
    ck_assert_ptr_nonnull(file);
    const struct mx_array array = {
        .dtype = mx_find_dtype("U8"), .descriptor = fileno(file), .size = 2 * matrix_sizes[_i]};
    const struct mx_plane plane = {.array = &array,
                                   .swizzle = _i,
                                   .field_size = 1,
                                   .row_count = ROW_COUNT,
                                   .column_count = COLUMN_COUNT};
    ck_assert_uint_eq(mx_get_padded_row_count(&plane) * mx_get_padded_column_count(&plane),
                      matrix_sizes[_i]);
    for (size_t i = 0; i < sizeof fields; i++)
        fields[i] = (uint8_t)mx_random_draw_word(&random);
    const struct mx_region full_region = {.row_count = 2 * ROW_COUNT, .column_count = COLUMN_COUNT};
    /* It is unaligned, and spans both matrices. */
    const struct mx_region region = {
        .row = ROW_COUNT - 33, .row_count = 70, .column = 7, .column_count = 9};
    ck_assert(mx_array_write(&array, 0, memset(stored, 0, sizeof stored), array.size, &error));
    ck_assert(mx_plane_write(&plane, full_region, fields, &scratch, &error));
    ck_assert(mx_array_read(&array, 0, stored, array.size, &error));
    ck_assert(mx_plane_read(&plane, region, region_fields, &scratch, &error));
    size_t mismatch_count = 0;
    for (size_t i = 0; i < sizeof fields; i++)
        mismatch_count +=
            stored[i / COLUMN_COUNT / ROW_COUNT * matrix_sizes[_i] +
                   compute_expected_offset(_i, i / COLUMN_COUNT % ROW_COUNT, i % COLUMN_COUNT)] !=
            fields[i];
    for (size_t i = 0; i < sizeof region_fields; i++)
        mismatch_count +=
            region_fields[i] != fields[(ROW_COUNT - 33 + i / 9) * COLUMN_COUNT + 7 + i % 9];
    ck_assert_uint_eq(mismatch_count, 0);
    mx_buffer_free(&scratch);
    fclose(file);
}
END_TEST

START_TEST(test_convert_codes_round_trips_16_bit_types)
{
    static uint16_t codes[1 << 16], restored_codes[1 << 16];
    static float values[1 << 16];
    const struct mx_type *type = &mx_types[_i];
    size_t mismatch_count = 0;
    for (size_t i = 0; i < MX_ARRAY_SIZE(codes); i++)
        codes[i] = (uint16_t)i;
    mx_convert_codes(&mx_types[MX_F32], values, type, codes, MX_ARRAY_SIZE(codes));
    mx_convert_codes(type, restored_codes, &mx_types[MX_F32], values, MX_ARRAY_SIZE(codes));
    for (size_t i = 0; i < MX_ARRAY_SIZE(codes); i++)
        mismatch_count += mx_is_nan(type, i) ? !isnan(values[i])
                                             : values[i] != decode_reference_value(type, i) ||
                                                   restored_codes[i] != i;
    ck_assert_uint_eq(mismatch_count, 0);
    ck_assert_uint_eq(mx_find_max_finite_code(type, codes, MX_ARRAY_SIZE(codes)), type->max_code);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, test_pack_codes_matches_known_bytes, 0,
                        MX_ARRAY_SIZE(packing_cases));
    tcase_add_loop_test(tests, test_packed_row_equals_its_packed_blocks, 0,
                        MX_ARRAY_SIZE(packing_cases));
    tcase_add_loop_test(tests, test_plane_offsets_match_swizzle_formulas, 0, MX_SWIZZLE_COUNT);
    tcase_add_loop_test(tests, test_convert_codes_round_trips_16_bit_types, MX_BF16, MX_F64);
}
