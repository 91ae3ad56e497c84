/* Describes a fault of the GEMM model. */
#include <math.h>

#include "tensor/diagnose/gemm_model.h"
#include "tensor/diagnose/layout_variant.h"

constexpr size_t MAX_LISTED_ENTRIES = 3;

#define APPEND(...) MX_APPEND_TEXT(text->text, __VA_ARGS__)

/* The mask 0 stands for one operand that may be either. */
static const char *const subjects[] = {"A or B was", "A was", "B was", "A and B were"};
static const char *const owners[] = {"A's or B's", "A's", "B's", "A's and B's"};

static const struct {
    const char *name;
    const char *text; /* precedes a map; or the noun of a class */
} kinds[MX_GEMM_FAULT_KIND_COUNT] = {
    [MX_GEMM_TENSOR_SCALE_INDEX] = {"tensor-scale", "tensor scales were read with"},
    [MX_GEMM_BIAS_INDEX] = {"addend", "the bias was read with"},
    [MX_GEMM_C_INDEX] = {"addend", "C was read with"},
    [MX_GEMM_SCALE_INDEX] = {"scale-index", "scales were read with"},
    [MX_GEMM_OUTPUT_INDEX] = {"output-index", "outputs hold the values of other outputs, with"},
    [MX_GEMM_BLOCK_INDEX] = {"block-index", "elements and scales were read with"},
    [MX_GEMM_ELEMENT_INDEX] = {"element-index", "elements were read with"},
    [MX_GEMM_ADDED_INDEX] = {"output-index", "outputs also hold the sums of other outputs, with"},
    [MX_GEMM_STORE_INDEX] = {"output-index", "the result was stored with"},
    [MX_GEMM_PART_WEIGHTS] = {.name = "factor"},
    [MX_GEMM_MATRIX_WEIGHTS] = {"factor", "matrix"},
    [MX_GEMM_LANE_WEIGHTS] = {"terms", "k"},
    [MX_GEMM_BLOCK_WEIGHTS] = {"terms", "block"},
    [MX_GEMM_ROW_WEIGHTS] = {"factor", "row"},
    [MX_GEMM_COLUMN_WEIGHTS] = {"factor", "column"},
    [MX_GEMM_SCALE_VALUES] = {"scale-value", "scale"},
    [MX_GEMM_ELEMENT_VALUES] = {"element-value", "element"},
    [MX_GEMM_FACTOR] = {.name = "factor"},
    [MX_GEMM_OVERFLOW] = {.name = "overflow"},
    [MX_GEMM_EXPONENT_WRAP] = {.name = "scale-value"},
    [MX_GEMM_FIXED_SCALES] = {.name = "scale-value"},
    [MX_GEMM_ROUNDED_SLICES] = {.name = "short-sums"}};

static const char *const intermediate_names[MX_INTERMEDIATE_COUNT] = {
    [MX_INTERMEDIATE_SUM] = "the sum, before alpha and the tensor scales,",
    [MX_INTERMEDIATE_RESULT] = "the result",
    [MX_INTERMEDIATE_PARTIAL_SUM] = "a partial sum, before alpha and the tensor scales,",
    [MX_INTERMEDIATE_BLOCK_SUM] = "a block's sum, before its scales,",
    [MX_INTERMEDIATE_SCALES] = "the product of two scales",
    [MX_INTERMEDIATE_OPERAND] = "an element times its scale"};

static void format_weight(double weight, struct mx_label *text)
{
    if (weight == 0 || weight == 2 || weight == -1)
        APPEND("%s", weight == 0 ? "dropped" : weight == 2 ? "doubled" : "negated");
    else
        APPEND("multiplied by %.6g", weight);
}

static void format_part_weights(const struct mx_product *product, const double *weights,
                                struct mx_fault_text *fault)
{
    struct mx_label *text = &fault->text;
    if (weights[MX_PART_PRODUCT] != 1) {
        APPEND("a constant factor: the products were multiplied by %.6g", weights[MX_PART_PRODUCT]);
        mx_append_factor_origin(product, weights[MX_PART_PRODUCT], text);
    } else {
        fault->kind = "addend";
    }
    for (int part = MX_PART_C; part <= MX_PART_BIAS; part++) {
        if (weights[part] == 1)
            continue;
        const double factor = part == MX_PART_C ? weights[part] * product->beta : weights[part];
        APPEND("%s%s was multiplied by %.4g, not %.6g", *text->text ? "; " : "",
               part == MX_PART_C ? "C" : "the bias", factor, part == MX_PART_C ? product->beta : 1);
        if (fabs(weights[part] / product->alpha - 1) < 0x1p-6)
            APPEND(", as if it was added before alpha");
        else if (part == MX_PART_BIAS && mx_tensor_is_present(&product->c) &&
                 fabs(factor / product->beta - 1) < 0x1p-6)
            APPEND(", as if by beta");
    }
}

/* Returns the shortest period that repeats, or else `count`. */
static size_t find_period(const double *weights, size_t count)
{
    for (size_t period = 1; 2 * period <= count; period *= 2)
        if (memcmp(weights, weights + period, (count - period) * sizeof *weights) == 0)
            return period;
    return count;
}

static void format_weights(const struct mx_gemm_model *model, const struct mx_gemm_fault *fault,
                           struct mx_label *text)
{
    const size_t period = find_period(fault->table, fault->class_count),
                 run_length = (size_t)fault->variant;
    const bool is_periodic = period < fault->class_count ||
                             (fault->kind == MX_GEMM_LANE_WEIGHTS && period < model->product->k);
    const bool is_along_k =
        fault->kind == MX_GEMM_LANE_WEIGHTS || fault->kind == MX_GEMM_BLOCK_WEIGHTS;
    size_t run_count = 0;
    for (size_t first = 0, end; first < period; first = end) {
        for (end = first + 1; end < period && fault->table[end] == fault->table[first];)
            end++;
        if (fault->table[first] == 1 || run_count++ >= MAX_LISTED_ENTRIES)
            continue;
        APPEND("%s%s",
               run_count > 1 ? "; with "
               : is_along_k  ? "the terms with "
                             : "a factor in part of the result: the products with ",
               kinds[fault->kind].text);
        if (is_periodic)
            APPEND(" mod %zu", period * run_length);
        APPEND(" = %zu", first * run_length);
        if ((end - first) * run_length > 1)
            APPEND(" to %zu", end * run_length - 1);
        APPEND("%s", run_count == 1 ? " were " : ", ");
        format_weight(fault->table[first], text);
    }
    if (run_count > MAX_LISTED_ENTRIES)
        APPEND("; and %zu more such runs", run_count - MAX_LISTED_ENTRIES);
}

static void format_values(const struct mx_model_operand *operand, const struct mx_gemm_fault *fault,
                          struct mx_label *text)
{
    const double *values =
        fault->kind == MX_GEMM_SCALE_VALUES ? operand->scale_values : operand->cache.code_values;
    size_t count = 0;
    APPEND("%s %ss ", owners[fault->operand_mask], kinds[fault->kind].text);
    if (fault->lanes.period)
        APPEND("with k mod %zu = %zu ", fault->lanes.period, fault->lanes.residue);
    APPEND("were ");
    if (fault->codes.end) {
        const bool is_low = fault->codes.first == 0;
        const size_t code = is_low ? fault->codes.end - 1 : fault->codes.first;
        APPEND("read as %.6g where they are %.6g (code %02zx) or %s", fault->table[code],
               values[code], code, is_low ? "less" : "more");
        return;
    }
    APPEND("%s", fault->rule_text ? fault->rule_text : "decoded with a wrong table");
    for (size_t code = 0; code < fault->class_count; code++) {
        if (fault->table[code] == values[code] || isnan(values[code]) ||
            count++ >= MAX_LISTED_ENTRIES)
            continue;
        APPEND("%s code %02zx as %.6g, not %.6g", count == 1 ? ":" : ";", code, fault->table[code],
               values[code]);
    }
    if (count > MAX_LISTED_ENTRIES)
        APPEND("; and at least %zu more", count - MAX_LISTED_ENTRIES);
}

static void format_fixed_scales(const struct mx_gemm_model *model,
                                const struct mx_gemm_fault *fault, struct mx_label *text)
{
    APPEND("%s scales of block %zu", owners[fault->table[0] == 0 ? 0 : fault->operand_mask],
           fault->blocks.first);
    if (fault->blocks.end > fault->blocks.first + 1)
        APPEND(" to %zu", fault->blocks.end - 1);
    APPEND("%s were read as %s", fault->blocks.end == model->block_count ? ", the K tail," : "",
           fault->rule_text);
}

static struct mx_fault_text format_layout(const struct mx_tensor *operand,
                                          const struct mx_gemm_fault *fault, int mask)
{
    struct mx_tensor tensor = *operand;
    struct mx_fault_text variant;
    struct mx_scale_layout layout = {};
    if (fault->kind == MX_GEMM_PACKING) {
        mx_apply_layout_variant(&tensor, fault->variant, &variant);
    } else {
        mx_scale_layout_init(&layout, operand, fault->variant);
        variant = mx_format_scale_layout(&layout);
    }
    struct mx_fault_text result = {.kind = variant.kind};
    struct mx_label *text = &result.text;
    const bool is_converted = layout.order == MX_SCALES_CONVERTED;
    APPEND("%s %s with %s", subjects[mask], is_converted ? "handed to the kernel" : "read",
           variant.text.text);
    const bool is_read_by_rows =
        layout.order == MX_SCALES_PADDED_ROWS ||
        (layout.order == MX_SCALES_OTHER_SWIZZLE && layout.swizzle == MX_SWIZZLE_NONE &&
         mx_swizzle_is_tiled(operand->scales.swizzle));
    if (is_read_by_rows || (is_converted && operand->scales.swizzle == MX_SWIZZLE_NONE &&
                            mx_swizzle_is_tiled(layout.swizzle)))
        APPEND("%s", MX_SWIZZLED_TWICE_TEXT);
    return result;
}

struct mx_fault_text mx_format_gemm_fault(const struct mx_gemm_model *model,
                                          const struct mx_gemm_fault_set *set, size_t index,
                                          bool may_be_b)
{
    const struct mx_gemm_fault *fault = &set->faults[index];
    const int side = fault->operand_mask == MX_OPERAND_B, mask = may_be_b ? 0 : fault->operand_mask;
    struct mx_fault_text result = {.kind = kinds[fault->kind].name};
    struct mx_label *text = &result.text;
    if (fault->kind <= MX_GEMM_SCALE_LAYOUT)
        return format_layout(model->operands[side].tensor, fault, mask);
    if (fault->kind <= MX_GEMM_STORE_INDEX) {
        struct mx_scale_layout layout;
        const struct mx_index_space space =
            mx_get_fault_space(model, set, fault->kind, side, &layout);
        if (mx_is_operand_fault(fault->kind))
            APPEND("%s ", owners[mask]);
        APPEND("%s ", kinds[fault->kind].text);
        mx_index_map_format(&fault->map, &space, text->text, sizeof text->text);
    } else if (fault->kind == MX_GEMM_PART_WEIGHTS) {
        format_part_weights(model->product, fault->table, &result);
    } else if (fault->kind <= MX_GEMM_COLUMN_WEIGHTS) {
        format_weights(model, fault, text);
    } else if (fault->kind <= MX_GEMM_ELEMENT_VALUES) {
        format_values(&model->operands[side], fault, text);
    } else if (fault->kind == MX_GEMM_FACTOR) {
        APPEND("a %sfactor, as if ", model->product->matrix_count == 1 ? "constant " : "");
        mx_append_factor_misuse(fault->variant, text);
        APPEND("%s", may_be_b ? ", or B's was" : "");
    } else if (fault->kind == MX_GEMM_OVERFLOW) {
        APPEND("a 16-bit intermediate overflows: an output is Inf or NaN where %s exceeds the "
               "range of f16",
               intermediate_names[fault->variant]);
    } else if (fault->kind == MX_GEMM_FIXED_SCALES) {
        format_fixed_scales(model, fault, text);
    } else if (fault->kind == MX_GEMM_ROUNDED_SLICES) {
        mx_append_split(model, &fault->split, text);
    } else {
        APPEND("the exponent of the product of two scales wraps at %d bits", fault->variant);
    }
    return result;
}
