/* The public arithmetic functions of mxref.h. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "emu/stimulus.h"
#include "engine/engine.h"
#include "format/section.h"
#include "support/support.h"

static struct mxref_op *create_op(const char *text)
{
    struct mxref_error error = {""};
    struct mxref_op *op = mxref_op_new(text, &error);
    ck_assert_msg(op, "%s", error.message);
    return op;
}

START_TEST(test_scalars_round_trip)
{
    struct mxref_op *encode = create_op("encode type=e2m1"),
                    *decode = create_op("decode type=e2m1");
    const float values[] = {0.75f, -7, 2.5f}, nearest[] = {1, -6, 2};
    uint8_t codes[3];
    float decoded[3];
    ck_assert(mxref_encode(encode, 3, values, nullptr, codes, nullptr));
    ck_assert_mem_eq(codes, "\x02\x0f\x04", 3);
    ck_assert(mxref_decode(decode, 3, codes, decoded, nullptr));
    ck_assert_mem_eq(decoded, nearest, sizeof nearest);
    ck_assert_str_eq(mxref_op_text(decode), "decode type=e2m1 out=f32");
    mxref_op_free(encode);
    mxref_op_free(decode);
}
END_TEST

START_TEST(test_encode_ignores_excess_random_bits)
{
    struct mxref_op *op = create_op("encode type=e2m1 round=sra random-bits=2");
    ck_assert(mxref_op_set_engine(op, _i ? "model" : "emu", nullptr));
    const float values[] = {1.125f, 1.125f};
    const uint8_t random[] = {0xfe, 0xff};
    uint8_t codes[2];
    ck_assert(mxref_encode(op, 2, values, random, codes, nullptr));
    ck_assert_mem_eq(codes, "\x02\x03", 2);
    mxref_op_free(op);
}
END_TEST

START_TEST(test_gemm_and_dot_accept_partial_blocks)
{
    struct mxref_op *op = create_op("dot a=mxfp4 b=e2m1 block=2 acc=exact addend=yes");
    ck_assert(mxref_op_set_engine(op, _i ? "model" : "emu", nullptr));
    ck_assert_uint_eq(mxref_op_scale_count(op, 3), 2);
    ck_assert_uint_eq(mxref_op_result_size(op), sizeof(float));
    /* The rows are 1 2 6 and -0.5 3 1, and 1 1 1 and 2 0 -4. */
    const struct mxref_operand a = {"\2\4\5\12\7\2", (const uint8_t[]){127, 128, 126, 127},
                                    nullptr};
    const struct mxref_operand b = {"\2\2\2\4\0\16", nullptr, nullptr};
    const float addends[] = {100, 200, 300, 400};
    const float products[] = {109, 178, 303.5f, 395}, dots[] = {109, 195};
    float results[4] = {0};
    ck_assert(mxref_gemm(op, 2, 2, 3, &a, &b, addends, results, nullptr, nullptr));
    for (size_t i = 0; i < MX_ARRAY_SIZE(products); i++)
        ck_assert_float_eq(results[i], products[i]);
    ck_assert(mxref_dot(op, 2, 3, &a, &b, addends, results, nullptr, nullptr));
    for (size_t i = 0; i < MX_ARRAY_SIZE(dots); i++)
        ck_assert_float_eq(results[i], dots[i]);
    mxref_op_free(op);
}
END_TEST

START_TEST(test_dot_may_exceed_max_case_length)
{
    const size_t length = 2 * MX_MAX_LENGTH + 3;
    struct mxref_op *op = create_op(_i ? "dot a=e2m1 acc=blackwell" : "dot a=e2m1 acc=exact");
    const struct mxref_operand threes = {memset(malloc(length), 5, length), nullptr, nullptr};
    float result = 0;
    ck_assert(mxref_gemm(op, 1, 1, length, &threes, &threes, nullptr, &result, nullptr, nullptr));
    ck_assert(result == 9.0f * (float)length);
    free((void *)threes.elements);
    mxref_op_free(op);
}
END_TEST

static size_t count_row_fields(const struct mx_section *section, int port, size_t length)
{
    if (port == MX_X_SCALE || port == MX_RESULT_SCALE)
        return mx_ceil_divide(length, (size_t)section->keys.block);
    return port == MX_X_TENSOR ? 1 : length;
}

/* Compares each block with the model; a short last block gets a section of its own size. */
static void check_blocks(const struct mx_batch *batch, size_t length, size_t row)
{
    size_t block = (size_t)batch->section->keys.block;
    for (size_t lane = 0; lane < length; lane += block) {
        struct mx_section section = *batch->section;
        section.keys.block = (int)MX_MIN(block, length - lane);
        mx_section_init_ports(&section);
        struct mx_batch actual = {&section, 1, {nullptr}};
        for (int port = 0; port < MX_PORT_COUNT; port++) {
            size_t field_index = row * count_row_fields(batch->section, port, length) +
                                 count_row_fields(batch->section, port, lane);
            if (batch->ports[port])
                actual.ports[port] =
                    (char *)batch->ports[port] +
                    (port == MX_X_TENSOR ? 0 : field_index * section.ports[port].field_size);
        }
        struct mx_batch expected = actual;
        void *outputs = mx_batch_allocate(&expected, MX_OUTPUTS, 1, nullptr);
        mx_engine_run((struct mx_engine){MX_ENGINE_MODEL, 1}, &expected);
        if (!mx_has_same_outputs(&actual, &expected, 0, 1))
            ck_abort_msg("%s: row %zu, lane %zu of %zu", mx_format_section(batch->section).text,
                         row, lane, length);
        free(outputs);
    }
}

START_TEST(test_rows_of_any_length_equal_model)
{
    for (int i = 0; i < 150; i++) {
        struct mx_random random = create_test_random((uint64_t)i);
        struct mx_section section;
        draw_random_section(&section, _i, &random);
        bool is_large = i < 3; /* enough for several threads and chunks */
        size_t length = 1 + mx_random_draw_below(&random, i % 2 ? 200 : 700) + (is_large ? 300 : 0);
        struct mx_batch batch = {&section, is_large ? 5000 : 3, {nullptr}};
        for (int port = 0; port < MX_PORT_COUNT; port++) {
            const struct mx_port *port_info = &section.ports[port];
            size_t count = count_row_fields(&section, port, length) * batch.row_count;
            batch.ports[port] =
                port_info->lane_count ? malloc(count * port_info->field_size) : nullptr;
            if (port_info->lane_count && !mx_is_output_port(port))
                draw_random_fields(batch.ports[port], count, port_info,
                                   (struct value_distribution){3, 500, 1}, &random);
        }
        if (batch.ports[MX_X_TENSOR])
            *(float *)batch.ports[MX_X_TENSOR] = 0.37f;
        struct mxref_op *op = create_op(mx_format_section(&section).text);
        mxref_op_set_threads(op, 3);
        void **ports = batch.ports;
        const struct mxref_operand operand = {ports[MX_X], ports[MX_X_SCALE], ports[MX_X_TENSOR]};
        ck_assert(_i == MX_QUANTIZE
                      ? mxref_quantize(op, batch.row_count, length, ports[MX_X], ports[MX_X_TENSOR],
                                       ports[MX_RANDOM], ports[MX_RESULT_SCALE], ports[MX_RESULT],
                                       nullptr)
                      : mxref_dequantize(op, batch.row_count, length, &operand, ports[MX_RESULT],
                                         nullptr));
        for (size_t row = batch.row_count; row > 0; row -= MX_MIN(row, is_large ? 97 : 1))
            check_blocks(&batch, length, row - 1);
        for (int port = 0; port < MX_PORT_COUNT; port++)
            free(batch.ports[port]);
        mxref_op_free(op);
    }
}
END_TEST

#define ASSERT_ERROR(call, substring)                                                              \
    ck_assert_msg(!(call) && strstr(error.message, substring), "%s", error.message)

START_TEST(test_api_reports_invalid_arguments)
{
    struct mxref_error error = {""};
    float values[32] = {0};
    uint8_t codes[32] = {0}, scale = 0;
    const struct mxref_operand operand = {codes, &scale, nullptr};
    ASSERT_ERROR(mxref_op_new("quantize format=mxfp5", &error), "mxfp5");
    ck_assert_ptr_null(mxref_op_new(nullptr, nullptr));
    struct mxref_op *op = create_op("quantize format=nvfp4"), *dot = create_op("dot length=32");
    ASSERT_ERROR(mxref_op_set_engine(op, "sse", &error), "takes emu model scalar");
    ASSERT_ERROR(mxref_decode(op, 1, codes, values, &error), "made from 'decode'");
    ASSERT_ERROR(mxref_decode(nullptr, 1, codes, values, &error), "NULL");
    ASSERT_ERROR(mxref_quantize(op, 1, 16, values, values, nullptr, &scale, codes, &error),
                 "tensor-scale=yes");
    ASSERT_ERROR(mxref_quantize(op, 1, 16, values, nullptr, nullptr, nullptr, codes, &error),
                 "scales may not be NULL");
    ASSERT_ERROR(mxref_quantize(op, SIZE_MAX, 16, values, nullptr, nullptr, &scale, codes, &error),
                 "exceeds the addressable size");
    ASSERT_ERROR(mxref_dot(dot, 1, 16, &operand, &operand, nullptr, values, nullptr, &error),
                 "length=32");
    ASSERT_ERROR(mxref_gemm(dot, 1, 1, 0, &operand, &operand, nullptr, values, nullptr, &error),
                 "not 0");
    ASSERT_ERROR(mxref_gemm(dot, 1, 1, 32, &operand, nullptr, nullptr, values, nullptr, &error),
                 "second operand");
    ck_assert(mxref_quantize(op, 0, 16, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr));
    ck_assert(mxref_gemm(dot, 0, 5, 32, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr));
    mxref_op_free(op);
    mxref_op_free(dot);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, test_scalars_round_trip);
    tcase_add_loop_test(tests, test_encode_ignores_excess_random_bits, 0, 2);
    tcase_add_loop_test(tests, test_gemm_and_dot_accept_partial_blocks, 0, 2);
    tcase_add_loop_test(tests, test_dot_may_exceed_max_case_length, 0, 2);
    tcase_add_loop_test(tests, test_rows_of_any_length_equal_model, MX_QUANTIZE, MX_DEQUANTIZE + 1);
    tcase_add_test(tests, test_api_reports_invalid_arguments);
}
