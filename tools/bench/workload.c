/* Builds a workload's inputs, times it, and checks a sample of its results against the model. */
#include "bench.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/memory.h"
#include "base/random.h"
#include "emu/scalar.h"

/* Values repeat with this period, which is no multiple of a row's length. */
constexpr int POOL_SIZE = (1 << 20) + 96;
constexpr int MAX_CHECKED_ELEMENT_COUNT = 200000;

void exit_with_error(const char *subject, const char *reason)
{
    fprintf(stderr, "bench: %s: %s\n", subject, reason);
    exit(EXIT_FAILURE);
}

void *allocate_or_exit(size_t size)
{
    void *memory = aligned_alloc(64, mx_ceil_divide(size + 1, 64) * 64);
    if (!memory)
        exit_with_error("aligned_alloc", "out of memory");
    return memset(memory, 1, size);
}

static double get_monotonic_time(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

double measure_min_time(void (*run)(void *), void *context)
{
    double min_time = INFINITY, start = get_monotonic_time(), end = start;
    for (int run_count = 0; end - start < 0.05 || (run_count < 7 && end - start < 2); run_count++) {
        double run_start = end;
        run(context);
        end = get_monotonic_time();
        min_time = MX_MIN(min_time, end - run_start);
    }
    return min_time;
}

static double draw_gaussian(struct mx_random *random)
{
    double radius = sqrt(-2 * log((mx_random_draw_word(random) + 1.0) * 0x1p-32));
    return radius * cos(M_PI * mx_random_draw_word(random) * 0x1p-31);
}

static double draw_hard_value(struct mx_random *random, int block_exponent, bool has_specials)
{
    static const double specials[] = {INFINITY, NAN, 0x1p-140, -0x1p-149};
    double value = draw_gaussian(random);
    uint32_t choice = mx_random_draw_below(random, 4096);
    if (choice < 4 && has_specials)
        return specials[choice];
    value = choice < 512    ? 0
            : choice < 1024 ? round(value * 8) / 8
            : choice < 1056 ? value * 64
                            : value;
    return ldexp(value, block_exponent);
}

static void fill_values(void *values, const struct mx_type *type, size_t count,
                        enum input_distribution distribution, bool has_specials, uint64_t seed)
{
    struct mx_random random = mx_random_create(seed, 0, 0);
    const struct mx_keys keys = {.nan = MX_ANY};
    const size_t size = (size_t)type->bit_width / 8;
    int exponent = 0;
    for (size_t i = 0; i < MX_MIN(count, POOL_SIZE); i++) {
        if (i % 32 == 0)
            exponent = mx_random_draw_between(&random, -8, 8);
        double value = distribution == INPUTS_HARD
                           ? draw_hard_value(&random, exponent, has_specials)
                           : draw_gaussian(&random);
        mx_store_field(values, size, i,
                       mx_emu_encode_ieee_value(mx_float_from_double(value), type, &keys));
    }
    for (size_t i = POOL_SIZE; i < count; i += POOL_SIZE)
        memcpy((char *)values + i * size, values, MX_MIN(POOL_SIZE, count - i) * size);
}

/* Codes are what quantizing or encoding the values gives. */
static void fill_operand(struct workload *workload, int operand, size_t row_count,
                         enum input_distribution distribution, enum mx_port_id port_id)
{
    const struct mx_format format = mx_get_operand_format(operand);
    const size_t length = workload->shape.length, count = row_count * length;
    const bool has_specials = workload->section.operation != MX_DOT;
    if (format.element->bit_width > 8) {
        fill_values(workload->ports[port_id], format.element, count, distribution, has_specials,
                    port_id);
        return;
    }
    float *values = allocate_or_exit(count * sizeof *values);
    fill_values(values, &mx_types[MX_F32], count, distribution, has_specials, port_id);
    char text[64];
    snprintf(text, sizeof text, format.scale ? "quantize format=%s" : "encode type=%s",
             format.name);
    struct mxref_error error;
    struct mxref_op *op = mxref_op_new(text, &error);
    uint8_t *scales = workload->ports[port_id == MX_X ? MX_X_SCALE : MX_Y_SCALE];
    if (!(format.scale
              ? mxref_quantize(op, row_count, length, values, nullptr, nullptr, scales,
                               workload->ports[port_id], &error)
              : mxref_encode(op, count, values, nullptr, workload->ports[port_id], &error)))
        exit_with_error(text, error.message);
    mxref_op_free(op);
    free(values);
}

static size_t count_cases(const struct workload *workload)
{
    const struct workload_shape shape = workload->shape;
    return shape.row_count * (shape.column_count
                                  ? shape.column_count
                                  : shape.length / workload->section.ports[MX_X].lane_count);
}

static void allocate_ports(struct workload *workload)
{
    const struct workload_shape shape = workload->shape;
    for (int port_id = 0; port_id < MX_PORT_COUNT; port_id++) {
        size_t row_count = count_cases(workload);
        if (port_id == MX_X_TENSOR || port_id == MX_Y_TENSOR)
            row_count = 1;
        else if (shape.column_count && (port_id == MX_X || port_id == MX_X_SCALE))
            row_count = shape.row_count;
        else if (shape.column_count && (port_id == MX_Y || port_id == MX_Y_SCALE))
            row_count = shape.column_count;
        size_t size = row_count * mx_get_row_size(&workload->section.ports[port_id]);
        workload->ports[port_id] = size ? allocate_or_exit(size) : nullptr;
        *(mx_is_output_port(port_id) ? &workload->bytes_written : &workload->bytes_read) +=
            (double)size;
        if (size && (port_id == MX_X_TENSOR || port_id == MX_Y_TENSOR))
            *(float *)workload->ports[port_id] = 0.0019f;
        struct mx_random random = mx_random_create(0, 0, 0);
        for (size_t i = 0; port_id == MX_RANDOM && i < size; i++)
            ((uint8_t *)workload->ports[port_id])[i] = (uint8_t)mx_random_draw_word(&random);
    }
}

void workload_init(struct workload *workload, const char *text, struct workload_shape shape,
                   enum input_distribution distribution)
{
    struct mxref_error error;
    struct mx_section *section = &workload->section;
    *workload = (struct workload){.shape = shape, .op = mxref_op_new(text, &error)};
    if (!workload->op || !mx_section_parse(section, text, strlen(text), &error))
        exit_with_error(text, error.message);
    allocate_ports(workload);
    workload->element_count = (double)(count_cases(workload) * section->ports[MX_X].lane_count);
    const struct mx_keys *keys = &section->keys;
    const int operands[MX_OPERATION_COUNT] = {[MX_DECODE] = MX_UNSCALED_OPERAND(keys->type),
                                              [MX_ENCODE] = MX_UNSCALED_OPERAND(keys->in),
                                              [MX_QUANTIZE] = MX_UNSCALED_OPERAND(keys->in),
                                              [MX_DEQUANTIZE] = keys->format,
                                              [MX_DOT] = keys->a};
    fill_operand(workload, operands[section->operation], shape.row_count, distribution, MX_X);
    if (section->operation == MX_DOT)
        fill_operand(workload, keys->b, shape.column_count ? shape.column_count : shape.row_count,
                     distribution, MX_Y);
}

void workload_free(struct workload *workload)
{
    for (int port_id = 0; port_id < MX_PORT_COUNT; port_id++)
        free(workload->ports[port_id]);
    mxref_op_free(workload->op);
}

static bool call_operation(const struct workload *workload, struct mxref_error *error)
{
    const struct mxref_op *op = workload->op;
    const size_t row_count = workload->shape.row_count, length = workload->shape.length;
    void *const *ports = workload->ports, *results = ports[MX_RESULT];
    const struct mxref_operand a = {ports[MX_X], ports[MX_X_SCALE], ports[MX_X_TENSOR]};
    const struct mxref_operand b = {ports[MX_Y], ports[MX_Y_SCALE], ports[MX_Y_TENSOR]};
    switch (workload->section.operation) {
    case MX_DECODE:
        return mxref_decode(op, row_count * length, a.elements, results, error);
    case MX_ENCODE:
        return mxref_encode(op, row_count * length, a.elements, ports[MX_RANDOM], results, error);
    case MX_QUANTIZE:
        return mxref_quantize(op, row_count, length, a.elements, a.tensor_scale, ports[MX_RANDOM],
                              ports[MX_RESULT_SCALE], results, error);
    case MX_DEQUANTIZE:
        return mxref_dequantize(op, row_count, length, &a, results, error);
    case MX_DOT:
        return workload->shape.column_count
                   ? mxref_gemm(op, row_count, workload->shape.column_count, length, &a, &b,
                                nullptr, results, nullptr, error)
                   : mxref_dot(op, row_count, length, &a, &b, nullptr, results, nullptr, error);
    case MX_OPERATION_COUNT:
        break;
    }
    abort();
}

static void run_workload(void *workload)
{
    struct mxref_error error;
    if (!call_operation(workload, &error))
        exit_with_error(mxref_op_text(((struct workload *)workload)->op), error.message);
}

static struct mx_batch get_case(const struct workload *workload, size_t index)
{
    const size_t column_count = workload->shape.column_count;
    struct mx_gemm gemm = {
        .section = &workload->section, .m = workload->shape.row_count, .n = column_count};
    memcpy(gemm.ports, workload->ports, sizeof gemm.ports);
    if (column_count)
        return mx_gemm_get_case(&gemm, index / column_count, index % column_count);
    struct mx_batch batch = {.section = &workload->section, .row_count = index + 1};
    memcpy(batch.ports, workload->ports, sizeof batch.ports);
    batch.ports[MX_X_TENSOR] = batch.ports[MX_Y_TENSOR] = nullptr;
    batch = mx_batch_slice(&batch, index, 1);
    batch.ports[MX_X_TENSOR] = workload->ports[MX_X_TENSOR];
    batch.ports[MX_Y_TENSOR] = workload->ports[MX_Y_TENSOR];
    return batch;
}

static void check_against_model(const struct workload *workload)
{
    const size_t case_count = count_cases(workload);
    const size_t sample_count =
        MX_MIN(500, MAX_CHECKED_ELEMENT_COUNT / workload->section.ports[MX_X].lane_count);
    struct mx_random random = mx_random_create(1, 0, 0);
    void *outputs = allocate_or_exit(mx_batch_get_size(&workload->section, MX_OUTPUTS, 1));
    for (size_t i = 0; i < sample_count; i++) {
        struct mx_batch actual = get_case(workload, i ? mx_random_draw_below(&random, case_count)
                                                      : case_count - 1),
                        expected = actual;
        mx_batch_bind(&expected, MX_OUTPUTS, 1, outputs);
        mx_engine_run((struct mx_engine){.kind = MX_ENGINE_MODEL, .thread_count = 1}, &expected);
        if (!mx_has_same_outputs(&actual, &expected, 0, 1))
            exit_with_error(mxref_op_text(workload->op), "a timed result differs from the model's");
    }
    free(outputs);
}

double measure_workload_rate(struct workload *workload, const char *engine, int thread_count)
{
    struct mxref_error error;
    if (!mxref_op_set_engine(workload->op, engine, &error))
        exit_with_error(engine, error.message);
    mxref_op_set_threads(workload->op, thread_count);
    memset(workload->ports[MX_RESULT], 1,
           count_cases(workload) * mx_get_row_size(&workload->section.ports[MX_RESULT]));
    double seconds = measure_min_time(run_workload, workload);
    check_against_model(workload);
    return workload->element_count / seconds;
}
