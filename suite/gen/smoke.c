/* The smoke level contains the inputs that the manual lists, checked in double arithmetic. */
#include <math.h>
#include <stdlib.h>

#include "support/generated.h"

static const int input_types[] = {MX_F32, MX_BF16, MX_F16};

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

struct sorted_values {
    double *items;
    size_t count;
};

static bool contains_value(struct sorted_values values, double value)
{
    return bsearch(&value, values.items, values.count, sizeof value, compare_doubles) != nullptr;
}

/* The finite inputs, divided by their block's scale if there is one. */
static struct sorted_values collect_scaled_inputs(const struct mx_batch *batch)
{
    const struct mx_port *ports = batch->section->ports;
    struct sorted_values values = {
        .items = calloc(batch->row_count * ports[MX_X].lane_count, sizeof(double)), .count = 0};
    for (size_t row = 0; row < batch->row_count; row++) {
        double scale = ports[MX_RESULT_SCALE].lane_count
                           ? decode_reference_value(ports[MX_RESULT_SCALE].type,
                                                    mx_get_field(batch, MX_RESULT_SCALE, row, 0))
                           : 1;
        for (size_t lane = 0; lane < ports[MX_X].lane_count; lane++) {
            double value =
                decode_reference_value(ports[MX_X].type, mx_get_field(batch, MX_X, row, lane)) /
                scale;
            if (isfinite(value))
                values.items[values.count++] = value;
        }
    }
    qsort(values.items, values.count, sizeof(double), compare_doubles);
    return values;
}

static void assert_contains_with_neighbours(struct sorted_values values, double value,
                                            const struct mx_section *section)
{
    for (int sign = -1; sign <= 1; sign += 2) {
        const double expected[] = {value, nextafterf((float)value, 0),
                                   nextafterf((float)value, INFINITY)};
        for (size_t i = 0; i < (section->keys.in == MX_F32 ? 3 : 1); i++)
            if (!contains_value(values, sign * expected[i]))
                ck_abort_msg("%s lacks %a", mx_format_section(section).text, sign * expected[i]);
    }
}

/* In each binade, each sticky bit occurs alone above some tie. */
static void assert_contains_sticky_bits(struct sorted_values values, const struct mx_type *type,
                                        const struct mx_section *section)
{
    for (int binade = mx_get_min_exponent(type) - type->fraction_bits - 1;
         binade <= mx_get_max_exponent(type); binade++) {
        double half = ldexp(0.5, MX_MAX(binade, mx_get_min_exponent(type)) - type->fraction_bits);
        for (int bit = binade - mx_types[section->keys.in].fraction_bits; ldexp(1, bit) < half;
             bit++) {
            bool is_found = false;
            for (int64_t halves = 1; (double)halves * half < ldexp(2, binade); halves += 2) {
                double value = (double)halves * half + ldexp(1, bit);
                is_found =
                    is_found || (value >= ldexp(1, binade) &&
                                 (contains_value(values, value) || contains_value(values, -value)));
            }
            if (!is_found)
                ck_abort_msg("%s lacks bit %d past a tie in binade %d",
                             mx_format_section(section).text, bit, binade);
        }
    }
}

static void assert_contains_boundaries(const struct fixture *cases)
{
    const struct mx_type *type = cases->section.ports[MX_RESULT].type;
    struct sorted_values values = collect_scaled_inputs(&cases->batch);
    for (uint64_t code = 0; code < type->max_code; code++) {
        assert_contains_with_neighbours(values, decode_reference_value(type, code + 1),
                                        &cases->section);
        assert_contains_with_neighbours(
            values,
            (decode_reference_value(type, code) + decode_reference_value(type, code + 1)) / 2,
            &cases->section);
    }
    if (cases->section.keys.in == MX_F32)
        assert_contains_sticky_bits(values, type, &cases->section);
    if (cases->section.operation == MX_ENCODE) {
        double max_value = decode_reference_value(type, type->max_code),
               second_value = decode_reference_value(type, type->max_code - 1);
        assert_contains_with_neighbours(values, max_value + (max_value - second_value) / 2,
                                        &cases->section);
    }
    free(values.items);
}

START_TEST(test_smoke_contains_every_boundary)
{
    const struct mx_format *format = &mx_formats[_i / 3];
    const char *in = mx_types[input_types[_i % 3]].name;
    struct fixture *cases =
        generate_cases(MX_DEFAULT_SEED, 0, "encode type=%s in=%s", format->element->name, in);
    assert_contains_boundaries(cases);
    fixture_free(cases);
    cases = generate_cases(MX_DEFAULT_SEED, 0, "quantize format=%s in=%s", format->name, in);
    assert_contains_boundaries(cases);
    fixture_free(cases);
}
END_TEST

START_TEST(test_smoke_covers_every_lane_and_power_of_two)
{
    struct fixture *cases =
        generate_cases(MX_DEFAULT_SEED, 0, "quantize format=%s", mx_formats[_i].name);
    struct sorted_values maxima = {.items = calloc(cases->batch.row_count, sizeof(double)),
                                   .count = 0};
    uint64_t amax_lanes = 0, nan_lanes = 0, inf_lanes = 0,
             all_lanes = mx_make_low_mask(mx_formats[_i].block_size);
    for (size_t row = 0; row < cases->batch.row_count; row++) {
        double amax = 0, second_largest = 0;
        size_t amax_lane = 0, nonfinite_count = 0;
        uint64_t row_nans = 0, row_infs = 0;
        for (size_t lane = 0; lane < cases->section.ports[MX_X].lane_count; lane++) {
            double value =
                fabsf(make_float_from_bits(mx_get_field(&cases->batch, MX_X, row, lane)));
            row_nans |= (uint64_t)(isnan(value) != 0) << lane;
            row_infs |= (uint64_t)(isinf(value) != 0) << lane;
            nonfinite_count += !isfinite(value);
            second_largest = fmax(second_largest, fmin(value, amax));
            amax_lane = value > amax ? lane : amax_lane;
            amax = fmax(amax, value);
        }
        nan_lanes |= nonfinite_count == 1 ? row_nans : 0;
        inf_lanes |= nonfinite_count == 1 ? row_infs : 0;
        amax_lanes |= (uint64_t)(nonfinite_count == 0 && amax > 2 * second_largest) << amax_lane;
        maxima.items[maxima.count++] = nonfinite_count ? 0 : amax;
    }
    ck_assert(amax_lanes == all_lanes && nan_lanes == all_lanes && inf_lanes == all_lanes);
    qsort(maxima.items, maxima.count, sizeof(double), compare_doubles);
    for (int exponent = -148; exponent <= 127; exponent++) {
        ck_assert(contains_value(maxima, nextafterf(ldexpf(1, exponent), 0)));
        ck_assert(contains_value(maxima, nextafterf(ldexpf(1, exponent), INFINITY)));
    }
    free(maxima.items);
    fixture_free(cases);
}
END_TEST

static size_t count_distinct_codes(const struct mx_batch *batch, enum mx_port_id port)
{
    bool is_seen[256] = {false};
    size_t count = 0;
    for (size_t i = 0; i < batch->row_count * batch->section->ports[port].lane_count; i++) {
        uint8_t code = ((const uint8_t *)batch->ports[port])[i];
        count += !is_seen[code];
        is_seen[code] = true;
    }
    return count;
}

START_TEST(test_smoke_contains_every_code_and_scale)
{
    static const char *const sections[] = {"dequantize format", "dot a", "dot length=96 a"};
    const struct mx_format *format = &mx_formats[_i];
    for (size_t i = 0; i < MX_ARRAY_SIZE(sections); i++) {
        struct fixture *cases =
            generate_cases(MX_DEFAULT_SEED, 0, "%s=%s", sections[i], format->name);
        ck_assert_uint_eq(count_distinct_codes(&cases->batch, MX_X),
                          1U << format->element->bit_width);
        ck_assert_uint_ge(count_distinct_codes(&cases->batch, MX_X_SCALE),
                          format->is_standard || i == 0 ? 256 : 255);
        fixture_free(cases);
    }
}
END_TEST

/* All valid keys give fields within their port's width, whatever the block size and length. */
START_TEST(test_unusual_shapes_give_valid_fields)
{
    static const char *const sections[] = {
        "encode type=e8m0 in=f64 round=sra random-bits=1",
        "encode type=e5m2fnuz in=f16 round=src random-bits=32",
        "encode type=ue4m3 in=bf16",
        "quantize format=mxint8 block=1 in=f64 scale=nearest",
        "quantize format=mxfp4 block=2 in=f16 scale=threshold threshold=1.999999999",
        "quantize format=nvfp4 block=7 in=f64 tensor-scale=inverse round=srb random-bits=9",
        "quantize format=nvfp4 in=f16 tensor-scale=yes",
        "quantize format=mxfp6-e2m3 block=300 in=bf16",
        "dequantize format=nvfp4 block=1 out=f16 tensor-scale=yes",
        "dot a=e8m0 b=ue4m3 length=1 addend=yes out=bf16",
        "dot a=f32 length=3 out=f64 acc=custom addend=yes",
        "dot a=mxfp4 b=f16 block=1 length=5 acc=hopper out=f16",
        "dot a=mxint8 block=5 length=11 out=fixed3.9 addend=yes",
        "dot a=nvfp4 b=mxfp4 tensor-scale=yes down-scale=127",
        "dot a=e5m2 length=300 out=fixed130.32 addend=yes acc=exact nan-flag=yes",
    };
    struct fixture *cases = generate_cases(_i, 500, "%s", sections[_i]);
    for (int id = 0; id < MX_PORT_COUNT; id++) {
        const struct mx_port *port = &cases->section.ports[id];
        size_t word_count = mx_ceil_divide(port->field_size, 8);
        for (size_t i = 0; i < cases->batch.row_count * port->lane_count; i++)
            if (mx_load_field(cases->batch.ports[id], port->field_size, (i + 1) * word_count - 1) >
                mx_make_low_mask(port->bit_width - 64 * ((int)word_count - 1)))
                ck_abort_msg("%s: field %zu of port %d is too wide", sections[_i], i, id);
    }
    assert_passes(&cases->batch, "the model");
    fixture_free(cases);
}
END_TEST

static size_t count_changed_fields(const struct mx_batch *batch, enum mx_port_id port, size_t row)
{
    size_t count = 0;
    for (size_t lane = 0; lane < batch->section->ports[port].lane_count; lane++)
        count += mx_get_field(batch, port, row, lane) != mx_get_field(batch, port, row - 1, lane);
    return count;
}

static const char *const stateful_sections[] = {
    "encode type=e4m3 round=sra random-bits=4", "quantize format=nvfp4 tensor-scale=yes",
    "dequantize format=mxfp4", "dot a=nvfp4 length=32 addend=yes tensor-scale=yes"};

START_TEST(test_smoke_changes_one_field_of_each_port)
{
    struct fixture *cases = generate_cases(MX_DEFAULT_SEED, 0, "%s", stateful_sections[_i]);
    unsigned expected_ports = 0, changed_ports = 0;
    for (size_t row = 1; row < cases->batch.row_count; row++) {
        size_t field_count = 0;
        unsigned row_ports = 0;
        for (int port = 0; port < MX_FIRST_OUTPUT; port++) {
            const size_t count = count_changed_fields(&cases->batch, port, row);
            expected_ports |= (unsigned)(cases->section.ports[port].lane_count > 0) << port;
            row_ports |= (unsigned)(count > 0) << port;
            field_count += count;
        }
        changed_ports |= field_count == 1 ? row_ports : 0;
    }
    ck_assert_uint_eq(changed_ports, expected_ports);
    fixture_free(cases);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, test_smoke_contains_every_boundary, 0, 3 * MX_NVFP4);
    tcase_add_loop_test(tests, test_smoke_covers_every_lane_and_power_of_two, 0, MX_FORMAT_COUNT);
    tcase_add_loop_test(tests, test_smoke_contains_every_code_and_scale, 0, MX_FORMAT_COUNT);
    tcase_add_loop_test(tests, test_smoke_changes_one_field_of_each_port, 0,
                        MX_ARRAY_SIZE(stateful_sections));
    tcase_add_loop_test(tests, test_unusual_shapes_give_valid_fields, 0, 15);
}
