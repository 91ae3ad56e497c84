/* The candidates that are enumerated: rules of decoding, layouts, and the steps of index maps. */
#include <math.h>

#include "tensor/diagnose/gemm_search.h"

constexpr int MIN_WRAPPED_BIT_COUNT = 4;
constexpr int MAX_WRAPPED_BIT_COUNT = 8;
constexpr size_t MAX_LANE_PERIOD = 8;

/* A code of a narrow type, with its right value. */
struct decoded_code {
    const struct mx_type *type;
    unsigned code;
    double value;
    bool is_subnormal; /* or E8M0's 2^-127, which f32 holds as one */
};

static double flush_subnormal(struct decoded_code x, int)
{
    return x.is_subnormal ? 0 : x.value;
}

static double add_hidden_bit(struct decoded_code x, int)
{
    const double hidden = ldexp(1, mx_get_min_exponent(x.type));
    return x.is_subnormal && !x.type->lacks_zero ? copysign((fabs(x.value) + hidden) / 2, x.value)
                                                 : x.value;
}

static double scale_subnormal(struct decoded_code x, int exponent)
{
    return x.is_subnormal ? ldexp(x.value, exponent) : x.value;
}

static double clear_bits(struct decoded_code x, int mask)
{
    return mx_decode_to_double(x.type, x.code & ~(unsigned)mask);
}

static double ignore_fraction(struct decoded_code x, int)
{
    return clear_bits(x, (int)mx_make_low_mask(x.type->fraction_bits));
}

static double ignore_sign(struct decoded_code x, int)
{
    return clear_bits(x, (int)mx_get_sign_bit(x.type));
}

static double raise_to_power(struct decoded_code x, int power)
{
    return pow(x.value, power);
}

static double reinterpret_code(struct decoded_code x, int type_id)
{
    const struct mx_type *other = &mx_types[type_id];
    return other->bit_width == x.type->bit_width ? mx_decode_to_double(other, x.code) : x.value;
}

static double wrap_exponent(struct decoded_code x, int bit_count)
{
    return x.type->lacks_zero ? mx_wrap_exponent(x.value, bit_count) : x.value;
}

static double extend_sign(struct decoded_code x, int)
{
    return x.type->lacks_zero ? ldexp(1, (int8_t)x.code - x.type->bias) : x.value;
}

static double convert_to_f16(struct decoded_code x, int)
{
    return mx_decode_to_double(&mx_types[MX_F16],
                               mx_encode_from_double(&mx_types[MX_F16], x.value));
}

static double flush_below(struct decoded_code x, int exponent)
{
    return fabs(x.value) < ldexp(1, exponent) ? 0 : x.value;
}

static double replace_negative_zero(struct decoded_code x, int)
{
    return x.value == 0 && signbit(x.value) ? NAN : x.value;
}

static double reserve_top_binade(struct decoded_code x, int)
{
    return ilogb(x.value) == mx_get_max_exponent(x.type) ? NAN : x.value;
}

static double reserve_max_code(struct decoded_code x, int)
{
    return fabs(x.value) == mx_decode_to_double(x.type, x.type->max_code) ? NAN : x.value;
}

/* A text completes "A's scales were" and "A's elements were". */
static const struct {
    double (*decode)(struct decoded_code x, int parameter);
    int parameter;
    bool is_for_scales_only;
    const char *text;
} decoding_rules[] = {
    {flush_subnormal, 0, false, "read as zero where they are subnormal"},
    {add_hidden_bit, 0, false, "decoded with a hidden one where they are subnormal"},
    {scale_subnormal, -1, false, "halved where they are subnormal"},
    {scale_subnormal, 1, false, "doubled where they are subnormal"},
    {raise_to_power, 0, true, "not applied"},
    {raise_to_power, 2, true, "applied twice"},
    {raise_to_power, -1, true, "inverted"},
    {ignore_fraction, 0, false, "decoded with their fraction ignored"},
    {clear_bits, 1, false, "decoded without their lowest bit"},
    {ignore_sign, 0, false, "decoded without their sign"},
    {clear_bits, 1 << 1, false, "decoded without bit 1"},
    {clear_bits, 1 << 2, false, "decoded without bit 2"},
    {clear_bits, 1 << 3, false, "decoded without bit 3"},
    {clear_bits, 1 << 4, false, "decoded without bit 4"},
    {clear_bits, 1 << 5, false, "decoded without bit 5"},
    {clear_bits, 1 << 6, false, "decoded without bit 6"},
    {reinterpret_code, MX_E4M3, false, "decoded as e4m3"},
    {reinterpret_code, MX_E5M2, false, "decoded as e5m2"},
    {reinterpret_code, MX_E4M3FNUZ, false, "decoded as e4m3fnuz"},
    {reinterpret_code, MX_E5M2FNUZ, false, "decoded as e5m2fnuz"},
    {reinterpret_code, MX_E2M3, false, "decoded as e2m3"},
    {reinterpret_code, MX_E3M2, false, "decoded as e3m2"},
    {reinterpret_code, MX_E8M0, true, "decoded as e8m0"},
    {convert_to_f16, 0, true, "converted to f16, which lacks their range"},
    {flush_below, -24, true, "flushed to zero below 2^-24, the smallest f16"},
    {flush_below, -14, true, "flushed to zero below 2^-14, the smallest normal f16"},
    {replace_negative_zero, 0, false, "read as NaN where they are -0"},
    {reserve_max_code, 0, false, "read as NaN or Inf where they have the largest magnitude"},
    {reserve_top_binade, 0, false, "read as NaN or Inf where they have the largest exponent"},
    {extend_sign, 0, true, "read as signed bytes"},
    {wrap_exponent, 7, true, "decoded with an exponent that wraps at 7 bits"},
    {wrap_exponent, 6, true, "decoded with an exponent that wraps at 6 bits"},
    {wrap_exponent, 5, true, "decoded with an exponent that wraps at 5 bits"}};

/* Returns false if `rule` changes no value of `type`. */
static bool fill_table(struct mx_gemm_fault *fault, const struct mx_type *type, size_t rule)
{
    bool has_changed = false;
    for (unsigned code = 0; code < 1U << type->bit_width; code++) {
        const double value = mx_decode_to_double(type, code);
        const struct decoded_code x = {
            .type = type,
            .code = code,
            .value = value,
            .is_subnormal = type->lacks_zero
                                ? code == 0
                                : !type->is_integer && value != 0 &&
                                      fabs(value) < ldexp(1, mx_get_min_exponent(type))};
        fault->table[code] = decoding_rules[rule].decode(x, decoding_rules[rule].parameter);
        has_changed |= fault->table[code] != value && !isnan(value);
    }
    fault->rule_text = decoding_rules[rule].text;
    return has_changed;
}

/* Tries `rule` as the table of `fault`, in each operand and in both. */
static void try_decoding_rule(struct mx_gemm_search *search, struct mx_gemm_fault fault,
                              size_t rule)
{
    const struct mx_product *product = search->model.product;
    const bool is_element = fault.kind == MX_GEMM_ELEMENT_VALUES;
    const struct mx_type *a = is_element ? product->a.format.element : product->a.format.scale,
                         *b = is_element ? product->b.format.element : product->b.format.scale;
    if (is_element && decoding_rules[rule].is_for_scales_only)
        return;
    for (fault.operand_mask = MX_OPERAND_A;
         fault.operand_mask <= (a == b ? MX_BOTH_OPERANDS : MX_OPERAND_B); fault.operand_mask++)
        if (mx_is_fault_applicable(search, &fault) &&
            fill_table(&fault, fault.operand_mask == MX_OPERAND_B ? b : a, rule))
            mx_try_gemm_fault(search, &fault);
}

void mx_try_decoding_rules(struct mx_gemm_search *search)
{
    for (size_t rule = 0; rule < MX_ARRAY_SIZE(decoding_rules); rule++)
        for (int kind = MX_GEMM_SCALE_VALUES; kind <= MX_GEMM_ELEMENT_VALUES; kind++)
            try_decoding_rule(search, (struct mx_gemm_fault){.kind = kind}, rule);
}

/* An unpacker has separate logic for each element of a byte or a word. */
void mx_try_lane_decoding_rules(struct mx_gemm_search *search)
{
    for (size_t period = 2; period <= MAX_LANE_PERIOD; period *= 2)
        for (size_t residue = 0; residue < period; residue++)
            for (size_t rule = 0; rule < MX_ARRAY_SIZE(decoding_rules); rule++)
                try_decoding_rule(search,
                                  (struct mx_gemm_fault){.kind = MX_GEMM_ELEMENT_VALUES,
                                                         .lanes = {period, residue}},
                                  rule);
}

static void try_fixed_blocks(struct mx_gemm_search *search, size_t first, size_t end)
{
    static const struct {
        double value;
        const char *text;
    } constants[] = {{0, "zero or code 00, or those terms were dropped"},
                     {1, "1, as if they were not applied"},
                     {0x1p-127, "code 00"}};
    for (size_t i = 0; i < MX_ARRAY_SIZE(constants); i++)
        for (int mask = MX_OPERAND_A; mask <= MX_BOTH_OPERANDS; mask++)
            mx_try_gemm_fault(search, &(struct mx_gemm_fault){.kind = MX_GEMM_FIXED_SCALES,
                                                              .operand_mask = mask,
                                                              .blocks = {first, end},
                                                              .rule_text = constants[i].text,
                                                              .table = {constants[i].value}});
}

/* Tries the blocks after the last whole tile of each size, and single blocks at the start of K. */
void mx_try_fixed_scales(struct mx_gemm_search *search)
{
    constexpr size_t MAX_BLOCKS_PER_TILE = 16;
    const size_t count = search->model.block_count;
    for (size_t length = 1, previous = 0; length <= MAX_BLOCKS_PER_TILE; length *= 2) {
        const size_t first = (count - 1) / length * length;
        if (first > 0 && first != previous)
            try_fixed_blocks(search, first, count);
        previous = first;
    }
    for (size_t block = 0; block + 1 < MX_MIN(count, MAX_BLOCKS_PER_TILE); block++)
        try_fixed_blocks(search, block, block + 1);
}

/* An addend that takes another factor of the epilogue, or is added twice, or is subtracted. */
void mx_try_addend_factors(struct mx_gemm_search *search)
{
    const struct mx_product *product = search->model.product;
    const double weights[] = {product->alpha, product->beta, 1 / (double)product->beta, 2, -1};
    const bool has_c = mx_tensor_is_present(&product->c),
               has_bias = mx_tensor_is_present(&product->bias);
    for (size_t i = 0; i < MX_ARRAY_SIZE(weights); i++) {
        for (int mask = 1; mask <= 3 && isnormal(weights[i]); mask++) {
            const bool changes_c = mask & 1, changes_bias = mask & 2;
            if ((has_c || !changes_c) && (has_bias || !changes_bias))
                mx_try_gemm_fault(
                    search, &(struct mx_gemm_fault){.kind = MX_GEMM_PART_WEIGHTS,
                                                    .operand_mask = MX_OPERAND_A,
                                                    .class_count = MX_OUTPUT_PART_COUNT,
                                                    .table = {1, changes_c ? weights[i] : 1,
                                                              changes_bias ? weights[i] : 1}});
        }
    }
}

void mx_try_arithmetic_faults(struct mx_gemm_search *search)
{
    static const struct {
        enum mx_gemm_fault_kind kind;
        int first_variant, end_variant;
    } families[] = {{MX_GEMM_FACTOR, 0, MX_FACTOR_MISUSE_COUNT},
                    {MX_GEMM_OVERFLOW, 0, MX_INTERMEDIATE_COUNT},
                    {MX_GEMM_EXPONENT_WRAP, MIN_WRAPPED_BIT_COUNT, MAX_WRAPPED_BIT_COUNT + 1}};
    for (size_t i = 0; i < MX_ARRAY_SIZE(families); i++)
        for (int variant = families[i].first_variant; variant < families[i].end_variant; variant++)
            mx_try_gemm_fault(search, &(struct mx_gemm_fault){.kind = families[i].kind,
                                                              .operand_mask = MX_OPERAND_A,
                                                              .variant = variant});
}

/* Tries the scales of the operands in `mask` under each combination of unpadded strides. */
static void try_unpadded_strides(struct mx_gemm_search *search, int mask)
{
    for (unsigned axis_mask = 1; axis_mask < 1U << MX_COLUMN_AXIS; axis_mask++) {
        struct mx_gemm_fault faults[2];
        size_t count = 0;
        for (int side = 0; side < 2; side++) {
            struct mx_scale_layout layout;
            faults[count] =
                (struct mx_gemm_fault){.kind = MX_GEMM_SCALE_INDEX, .operand_mask = 1 << side};
            if (!(mask >> side & 1) || !mx_is_fault_applicable(search, &faults[count]))
                continue;
            const struct mx_index_space space = mx_get_fault_space(
                &search->model, &search->faults, MX_GEMM_SCALE_INDEX, side, &layout);
            faults[count].map = mx_get_unpadded_map(&space, axis_mask);
            count += faults[count].map.step_count > 0;
        }
        if (count == 1 && mask != MX_BOTH_OPERANDS) {
            mx_try_gemm_fault(search, &faults[0]);
        } else if (count == 2) {
            search->faults.faults[search->faults.count++] = faults[0];
            mx_try_gemm_fault(search, &faults[1]);
            search->faults.count--;
        }
    }
}

static bool has_scale_layout(const struct mx_gemm_search *search, int mask, int index)
{
    struct mx_scale_layout layout;
    for (int side = 0; side < 2; side++)
        if (mask >> side & 1 &&
            !mx_scale_layout_init(&layout, search->model.operands[side].tensor, index))
            return false;
    return true;
}

void mx_try_scale_layouts(struct mx_gemm_search *search)
{
    for (int mask = MX_OPERAND_A; mask <= MX_BOTH_OPERANDS; mask++)
        try_unpadded_strides(search, mask);
    for (int index = 1; index < MX_SCALE_LAYOUT_COUNT; index++)
        for (int mask = MX_OPERAND_A; mask <= MX_BOTH_OPERANDS; mask++)
            if (has_scale_layout(search, mask, index))
                mx_try_gemm_fault(search, &(struct mx_gemm_fault){.kind = MX_GEMM_SCALE_LAYOUT,
                                                                  .operand_mask = mask,
                                                                  .variant = index});
}

/* The first failing row of an operand is the first failing row or column of the result. */
static struct mx_index_sample get_min_failing(const struct mx_gemm_search *search,
                                              enum mx_gemm_fault_kind kind, int side)
{
    struct mx_index_sample min = search->samples[0].position;
    for (size_t i = 0; i < search->sample_count; i++)
        for (int axis = 0; axis < MX_TENSOR_AXIS_COUNT && search->samples[i].is_failing; axis++)
            min.coordinates[axis] =
                MX_MIN(min.coordinates[axis], search->samples[i].position.coordinates[axis]);
    if (kind == MX_GEMM_SCALE_INDEX || kind == MX_GEMM_BLOCK_INDEX ||
        kind == MX_GEMM_ELEMENT_INDEX) {
        min.coordinates[MX_ROW_AXIS] = min.coordinates[MX_ROW_AXIS + side];
        /* A short last block may take its index from the last whole one. */
        min.coordinates[MX_COLUMN_AXIS] =
            kind == MX_GEMM_ELEMENT_INDEX ? 0 : (int64_t)search->model.block_count - 1;
    }
    return min;
}

/* Whether `step` can be meant for both operands: its parameters are not those of A's layout. */
static bool is_shared_step(const struct mx_index_step *step, const struct mx_index_space *a,
                           const struct mx_index_space *b)
{
    if (step->axis == MX_FLAT_INDEX)
        return true;
    return b->axes[step->axis].size > 1 &&
           (step->operation != MX_INDEX_STRIDE ||
            a->axes[step->axis].stride == b->axes[step->axis].stride);
}

void mx_try_index_steps(struct mx_gemm_search *search, enum mx_gemm_fault_kind kind)
{
    struct mx_index_step_list lists[2];
    struct mx_scale_layout layouts[2];
    struct mx_index_space spaces[2] = {};
    struct mx_gemm_fault fault = {.kind = kind, .map.step_count = 1};
    for (int side = 0; side < 2; side++) {
        lists[side].count = 0;
        fault.operand_mask = 1 << side;
        if (!mx_is_fault_applicable(search, &fault))
            continue;
        spaces[side] =
            mx_get_fault_space(&search->model, &search->faults, kind, side, &layouts[side]);
        mx_list_index_steps(&spaces[side], get_min_failing(search, kind, side), &lists[side]);
        if (spaces[side].axis_count > 1 && kind != MX_GEMM_BLOCK_INDEX)
            mx_append_stride_steps(&spaces[side], &lists[side]);
    }
    for (size_t i = 0; i < MX_MAX(lists[0].count, lists[1].count); i++) {
        for (fault.operand_mask = MX_OPERAND_A; fault.operand_mask <= MX_BOTH_OPERANDS;
             fault.operand_mask++) {
            const struct mx_index_step_list *list = &lists[fault.operand_mask == MX_OPERAND_B];
            if (i >= list->count || (fault.operand_mask == MX_BOTH_OPERANDS &&
                                     !is_shared_step(&list->items[i], &spaces[0], &spaces[1])))
                continue;
            fault.map.steps[0] = list->items[i];
            mx_try_gemm_fault(search, &fault);
        }
    }
}
