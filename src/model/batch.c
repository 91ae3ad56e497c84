/* Applies the operations to batches: decodes each row's fields, and stores the resulting codes. */
#include "model/batch.h"

#include <string.h>

#include "base/memory.h"
#include "model/epilogue.h"
#include "model/fixed.h"
#include "model/internal.h"
#include "model/model.h"

/* The `order` and `endian` arguments of mpz_import and mpz_export. */
constexpr int LOW_WORD_FIRST = -1;
constexpr int NATIVE_ENDIAN = 0;

struct mx_model_context mx_model_make_context(const struct mx_section *section,
                                              struct mx_trace *trace)
{
    struct mx_model_context context = mx_model_resolve_keys(&section->keys, &section->accumulator);
    context.input_type = section->ports[MX_X].type;
    context.result_type = section->ports[MX_RESULT].type;
    context.trace = trace;
    return context;
}

static void decode_fixed_field(mpfr_t value, const struct mx_batch *batch, enum mx_port_id port,
                               size_t row)
{
    const size_t field_size = batch->section->ports[port].field_size;
    const size_t word_size = MX_MIN(field_size, sizeof(uint64_t));
    mpz_t code;
    mpz_init(code);
    mpz_import(code, field_size / word_size, LOW_WORD_FIRST, word_size, NATIVE_ENDIAN, 0,
               mx_get_row(batch, port, row));
    mx_decode_fixed(value, code, batch->section->keys.out);
    mpz_clear(code);
}

void mx_set_fixed_field(const struct mx_batch *batch, enum mx_port_id port, size_t row,
                        const mpfr_t value)
{
    const size_t field_size = batch->section->ports[port].field_size;
    const size_t word_size = MX_MIN(field_size, sizeof(uint64_t));
    void *field = mx_get_row(batch, port, row);
    mpz_t code;
    mpz_init(code);
    mx_encode_fixed(code, value, batch->section->keys.out);
    memset(field, 0, field_size);
    mpz_export(field, nullptr, LOW_WORD_FIRST, word_size, NATIVE_ENDIAN, 0, code);
    mpz_clear(code);
}

void mx_decode_field(mpfr_t value, const struct mx_batch *batch, enum mx_port_id port, size_t row,
                     size_t lane)
{
    const struct mx_type *type = batch->section->ports[port].type;
    if (type)
        mx_decode_value(value, type, mx_get_field(batch, port, row, lane));
    else if (mx_is_fixed_point_port(batch->section, port))
        decode_fixed_field(value, batch, port, row);
    else
        mpfr_set_uj(value, mx_get_field(batch, port, row, lane), MX_EXACT);
}

struct mx_value_array mx_decode_port(const struct mx_batch *batch, enum mx_port_id port, size_t row)
{
    const struct mx_port *layout = &batch->section->ports[port];
    const struct mx_value_array array = mx_value_array_create(
        layout->type, layout->lane_count, (mpfr_prec_t)layout->field_size * CHAR_BIT);
    for (size_t lane = 0; lane < array.length; lane++)
        mx_decode_field(array.values[lane], batch, port, row, lane);
    return array;
}

void mx_decode_tensor_scale(mpfr_t tensor_scale, const struct mx_batch *batch, size_t row)
{
    if (batch->section->keys.tensor_scale == MX_TENSOR_NO)
        mpfr_set_ui(tensor_scale, 1, MX_EXACT);
    else
        mx_decode_field(tensor_scale, batch, MX_X_TENSOR, row, 0);
}

uint32_t mx_model_get_random_word(const struct mx_batch *batch, size_t row, size_t lane)
{
    const struct mx_keys *keys = &batch->section->keys;
    if (!mx_is_stochastic(keys->round))
        return 0;
    return (uint32_t)(mx_get_field(batch, MX_RANDOM, row, lane) &
                      mx_make_low_mask(keys->random_bits));
}

static void free_dot_values(struct mx_dot_values *inputs)
{
    mx_value_array_free(&inputs->a.elements);
    mx_value_array_free(&inputs->a.scales);
    mx_value_array_free(&inputs->a.tensor_scale);
    mx_value_array_free(&inputs->b.elements);
    mx_value_array_free(&inputs->b.scales);
    mx_value_array_free(&inputs->b.tensor_scale);
    mx_value_array_free(&inputs->addend);
}

void mx_compute_row_sum(mpfr_t sum, const struct mx_batch *batch, size_t row,
                        const struct mx_model_context *context)
{
    [[gnu::cleanup(free_dot_values)]] struct mx_dot_values inputs = {
        .a = {.elements = mx_decode_port(batch, MX_X, row),
              .scales = mx_decode_port(batch, MX_X_SCALE, row),
              .tensor_scale = mx_decode_port(batch, MX_X_TENSOR, row)},
        .b = {.elements = mx_decode_port(batch, MX_Y, row),
              .scales = mx_decode_port(batch, MX_Y_SCALE, row),
              .tensor_scale = mx_decode_port(batch, MX_Y_TENSOR, row)},
        .addend = mx_decode_port(batch, MX_ADDEND, row),
    };
    mx_compute_sum(sum, &inputs, context);
}

static void run_decode(const struct mx_batch *batch, size_t row,
                       const struct mx_model_context *context)
{
    const uint64_t code = mx_get_field(batch, MX_X, row, 0);
    mx_set_field(batch, MX_RESULT, row, 0, mx_compute_decode(code, context));
}

static void run_encode(const struct mx_batch *batch, size_t row,
                       const struct mx_model_context *context)
{
    MX_DECLARE_NUMBER(value);
    mx_decode_field(value, batch, MX_X, row, 0);
    const uint32_t random_word = mx_model_get_random_word(batch, row, 0);
    mx_set_field(batch, MX_RESULT, row, 0, mx_compute_encode(value, random_word, context));
}

static void run_quantize(const struct mx_batch *batch, size_t row,
                         const struct mx_model_context *context)
{
    [[gnu::cleanup(mx_value_array_free)]] struct mx_value_array block =
        mx_decode_port(batch, MX_X, row);
    MX_DECLARE_NUMBER(tensor_scale);
    MX_DECLARE_NUMBER(scale);
    MX_DECLARE_NUMBER(value);
    mx_decode_tensor_scale(tensor_scale, batch, row);
    const uint64_t scale_code = mx_compute_block_scale(&block, tensor_scale, context);
    mx_set_field(batch, MX_RESULT_SCALE, row, 0, scale_code);
    mx_decode_value(scale, context->format->scale, scale_code);
    for (size_t lane = 0; lane < block.length; lane++) {
        mx_trace_event(context->trace, MX_EVENT_LANE, (long)lane, nullptr);
        mx_decode_field(value, batch, MX_X, row, lane);
        const uint32_t random_word = mx_model_get_random_word(batch, row, lane);
        mx_set_field(batch, MX_RESULT, row, lane,
                     mx_compute_block_element(value, scale, tensor_scale, random_word, context));
    }
}

static void run_dequantize(const struct mx_batch *batch, size_t row,
                           const struct mx_model_context *context)
{
    MX_DECLARE_NUMBER(tensor_scale);
    MX_DECLARE_NUMBER(scale);
    MX_DECLARE_NUMBER(element);
    mx_decode_tensor_scale(tensor_scale, batch, row);
    mx_decode_field(scale, batch, MX_X_SCALE, row, 0);
    for (size_t lane = 0; lane < batch->section->ports[MX_X].lane_count; lane++) {
        mx_trace_event(context->trace, MX_EVENT_LANE, (long)lane, nullptr);
        mx_decode_field(element, batch, MX_X, row, lane);
        mx_set_field(batch, MX_RESULT, row, lane,
                     mx_compute_dequantize(element, scale, tensor_scale, context));
    }
}

static void run_dot(const struct mx_batch *batch, size_t row,
                    const struct mx_model_context *context)
{
    const struct mx_keys *keys = &batch->section->keys;
    MX_DECLARE_SUM(sum);
    mx_compute_row_sum(sum, batch, row, context);
    if (!mx_is_fixed_point_port(batch->section, MX_RESULT)) {
        mx_set_field(batch, MX_RESULT, row, 0, mx_encode_sum(sum, context));
        return;
    }
    const enum mx_fixed_status status = mx_round_to_fixed(sum, keys->out, context->trace);
    mx_set_fixed_field(batch, MX_RESULT, row, sum);
    if (keys->nan_flag)
        mx_set_field(batch, MX_RESULT_FLAG, row, 0, status == MX_FIXED_NONFINITE);
}

typedef void row_function(const struct mx_batch *batch, size_t row,
                          const struct mx_model_context *context);

static row_function *const row_functions[MX_OPERATION_COUNT] = {
    [MX_DECODE] = run_decode,         [MX_ENCODE] = run_encode, [MX_QUANTIZE] = run_quantize,
    [MX_DEQUANTIZE] = run_dequantize, [MX_DOT] = run_dot,
};

static void run_batch(const struct mx_batch *batch, struct mx_trace *trace)
{
    MX_GUARD_MPFR_STATE();
    const struct mx_model_context context = mx_model_make_context(batch->section, trace);
    for (size_t row = 0; row < batch->row_count; row++)
        row_functions[batch->section->operation](batch, row, &context);
    mpfr_free_cache2(MPFR_FREE_LOCAL_CACHE); /* the cache would leak if this thread ended */
}

void mx_model_run(const struct mx_batch *batch)
{
    run_batch(batch, nullptr);
}

bool mx_model_run_traced(struct mx_trace *trace, const struct mx_batch *batch,
                         struct mxref_error *error)
{
    run_batch(batch, trace);
    return !trace->is_incomplete || MX_FAIL(error, "out of memory");
}

uint64_t mx_model_compute_output(const struct mx_section *section, const struct mx_batch *products,
                                 struct mx_epilogue epilogue)
{
    MX_GUARD_MPFR_STATE();
    const struct mx_model_context sum_context = mx_model_make_context(products->section, nullptr);
    const struct mx_model_context output_context = mx_model_make_context(section, nullptr);
    MX_DECLARE_SUM(sum);
    mx_compute_row_sum(sum, products, 0, &sum_context);
    return mx_compute_epilogue(sum, &epilogue, &sum_context, &output_context);
}
