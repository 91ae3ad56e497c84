/* Reads two rows as a faulty kernel would, and sums their products. */
#include "tensor/diagnose/gemm_model.h"

#include <float.h>
#include <math.h>

constexpr size_t OPERAND_CACHE_BYTES = 24 << 20;
constexpr size_t OUTPUT_CACHE_BYTES = 8 << 20;
constexpr size_t MAX_MODEL_LENGTH = 1 << 20;
constexpr size_t UNSCALED_BLOCK = 32;
/* A map that gathers one row from more uncached rows than this is not followed. */
constexpr size_t MAX_MISSES_PER_ROW = 256;
constexpr double F16_OVERFLOW_THRESHOLD = 65520;

/* The work of each step, in the unit of `cost`. */
constexpr double OUTPUT_COST = 600;
constexpr double BLOCK_COST = 120;
constexpr double TERM_COST = 2;
constexpr double MAPPED_TERM_COST = 25;
constexpr double MISS_COST = 1500;

const struct mx_gemm_fault *mx_find_gemm_fault(const struct mx_gemm_fault_set *set,
                                               enum mx_gemm_fault_kind kind, int side)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->faults[i].kind == kind && set->faults[i].operand_mask >> side & 1)
            return &set->faults[i];
    return nullptr;
}

static bool init_operand(const struct mx_gemm_model *model, struct mx_model_operand *operand)
{
    const struct mx_tensor *tensor = operand->tensor;
    operand->values = calloc(model->product->k, sizeof *operand->values);
    operand->codes = calloc(model->product->k, 1);
    operand->scales = calloc(model->block_count, sizeof *operand->scales);
    operand->scale_codes = calloc(model->block_count, 1);
    if (tensor->format.scale) {
        mx_fill_code_values(tensor->format.scale, operand->scale_values);
        operand->stored_scales = mx_read_stored_scales(tensor);
    }
    return mx_row_cache_init(&operand->cache, tensor, OPERAND_CACHE_BYTES) && operand->values &&
           operand->codes && operand->scales && operand->scale_codes &&
           (operand->stored_scales || !tensor->format.scale);
}

bool mx_gemm_model_init(struct mx_gemm_model *model, const struct mx_failed_product *failure)
{
    const struct mx_product *product = failure->product;
    const size_t block = mx_compute_gcd(product->a.format.scale ? product->a.block : 0,
                                        product->b.format.scale ? product->b.block : 0);
    *model = (struct mx_gemm_model){.failure = failure,
                                    .product = product,
                                    .block = block ? block : UNSCALED_BLOCK,
                                    .operands = {{.tensor = &product->a}, {.tensor = &product->b}}};
    model->block_count = mx_ceil_divide(product->k, model->block);
    if (MX_MAX(product->k, product->n) > MAX_MODEL_LENGTH)
        return false;
    model->block_sums = calloc(model->block_count, sizeof *model->block_sums);
    model->block_terms = calloc(model->block_count, sizeof *model->block_terms);
    return model->block_sums && model->block_terms && init_operand(model, &model->operands[0]) &&
           init_operand(model, &model->operands[1]) &&
           mx_row_cache_init(&model->result, failure->result, OUTPUT_CACHE_BYTES) &&
           (!mx_tensor_is_present(&product->c) ||
            mx_row_cache_init(&model->c, &product->c, OUTPUT_CACHE_BYTES)) &&
           (!mx_tensor_is_present(&product->bias) ||
            mx_row_cache_init(&model->bias, &product->bias, OUTPUT_CACHE_BYTES));
}

void mx_gemm_model_free(struct mx_gemm_model *model)
{
    for (struct mx_model_operand *operand = model->operands; operand < model->operands + 2;
         operand++) {
        mx_row_cache_free(&operand->cache);
        free(operand->stored_scales);
        free(operand->values);
        free(operand->codes);
        free(operand->scales);
        free(operand->scale_codes);
    }
    mx_row_cache_free(&model->result);
    mx_row_cache_free(&model->c);
    mx_row_cache_free(&model->bias);
    free(model->block_sums);
    free(model->block_terms);
}

/* The index of one kind that a kernel computes. */
struct indexer {
    const struct mx_index_map *map;
    struct mx_scale_layout layout;
    struct mx_index_space space;
};

static void init_indexer(struct indexer *indexer, const struct mx_gemm_model *model,
                         const struct mx_gemm_fault_set *set, enum mx_gemm_fault_kind kind,
                         int side)
{
    static const struct mx_index_map identity = {};
    const struct mx_gemm_fault *fault = mx_find_gemm_fault(set, kind, side);
    indexer->map = fault ? &fault->map : &identity;
    indexer->space = mx_get_fault_space(model, set, kind, side, &indexer->layout);
}

/* Returns -1 for an index outside the space. */
static int64_t get_index(const struct indexer *indexer, struct mx_index_sample position)
{
    const int64_t index = mx_index_map_apply(indexer->map, &indexer->space, &position);
    return index >= 0 && index < indexer->space.index_count ? index : -1;
}

/* Replaces `position` by the one that is at its index, in a space with no padding. */
static bool map_position(const struct indexer *indexer, struct mx_index_sample *position)
{
    if (indexer->map->step_count == 0)
        return true;
    const int64_t index = get_index(indexer, *position);
    for (int axis = 0; axis < indexer->space.axis_count; axis++)
        position->coordinates[axis] =
            index / indexer->space.axes[axis].stride % indexer->space.axes[axis].size;
    return index >= 0;
}

static const struct mx_cached_row *get_row(struct mx_gemm_model *model, struct mx_row_cache *cache,
                                           size_t row, enum mx_packing packing)
{
    const size_t miss_count = cache->miss_count;
    const struct mx_cached_row *cached = mx_row_cache_get(cache, row, packing);
    if (cache->miss_count != miss_count)
        model->cost += MISS_COST + TERM_COST * (double)cache->row_length;
    return cached;
}

static double get_wide_value(struct mx_gemm_model *model, struct mx_row_cache *cache, int64_t index)
{
    const size_t length = model->product->n;
    const struct mx_cached_row *row =
        get_row(model, cache, (size_t)index / length, MX_PACKING_BYTES);
    return row ? row->values[(size_t)index % length] : NAN;
}

double mx_get_stored_output(struct mx_gemm_model *model, int64_t index)
{
    return get_wide_value(model, &model->result, index);
}

/* Loads `count` elements from `position` on, as the operand's elements from `first` on. */
static bool load_elements(struct mx_gemm_model *model, struct mx_model_operand *operand,
                          const struct indexer *indexer, enum mx_packing packing,
                          struct mx_index_sample position, size_t first, size_t count)
{
    const size_t row_length = operand->cache.row_length,
                 run_length = indexer->map->step_count ? 1 : count;
    model->cost += indexer->map->step_count ? MAPPED_TERM_COST * (double)count : 0;
    for (size_t k = first; k < first + count;
         k += run_length, position.coordinates[MX_COLUMN_AXIS]++) {
        const int64_t index = get_index(indexer, position);
        const size_t column = (size_t)index % row_length;
        const struct mx_cached_row *row =
            index < 0 ? nullptr
                      : get_row(model, &operand->cache, (size_t)index / row_length, packing);
        if (!row)
            return false;
        const size_t stored_count = MX_MIN(run_length, row_length - column);
        memcpy(operand->values + k, row->values + column, stored_count * sizeof *row->values);
        memcpy(operand->codes + k, row->codes + column, stored_count);
        for (size_t i = stored_count; i < run_length; i++)
            operand->values[k + i] = operand->codes[k + i] = 0;
        if (k == 0)
            operand->tensor_scale = row->tensor_scale;
    }
    return true;
}

static bool load_blocks(struct mx_gemm_model *model, const struct mx_gemm_fault_set *set, int side,
                        int64_t matrix, int64_t row)
{
    struct mx_model_operand *operand = &model->operands[side];
    const struct mx_gemm_fault *packing = mx_find_gemm_fault(set, MX_GEMM_PACKING, side);
    const size_t max_miss_count = operand->cache.miss_count + MAX_MISSES_PER_ROW;
    struct indexer blocks, elements, scales;
    const bool has_scales = operand->stored_scales;
    init_indexer(&blocks, model, set, MX_GEMM_BLOCK_INDEX, side);
    init_indexer(&elements, model, set, MX_GEMM_ELEMENT_INDEX, side);
    if (has_scales)
        init_indexer(&scales, model, set, MX_GEMM_SCALE_INDEX, side);
    for (size_t block = 0, k = 0; block < model->block_count; block++, k += model->block) {
        struct mx_index_sample position = {{matrix, row, (int64_t)block}};
        if (!map_position(&blocks, &position) || operand->cache.miss_count > max_miss_count)
            return false;
        position.coordinates[MX_COLUMN_AXIS] *= (int64_t)model->block;
        if (!load_elements(model, operand, &elements,
                           packing ? (enum mx_packing)packing->variant : operand->tensor->packing,
                           position, k, MX_MIN(model->block, model->product->k - k)))
            return false;
        if (!has_scales)
            continue;
        position.coordinates[MX_COLUMN_AXIS] /= (int64_t)operand->tensor->block;
        const int64_t offset = get_index(&scales, position);
        if (offset < 0)
            return false;
        operand->scale_codes[block] = operand->stored_scales[offset];
    }
    return true;
}

static bool load_operand(struct mx_gemm_model *model, const struct mx_gemm_fault_set *set, int side,
                         struct mx_index_sample output)
{
    struct mx_model_operand *operand = &model->operands[side];
    const struct mx_gemm_fault *scales = mx_find_gemm_fault(set, MX_GEMM_SCALE_VALUES, side),
                               *elements = mx_find_gemm_fault(set, MX_GEMM_ELEMENT_VALUES, side);
    struct mx_index_sample matrix = {
        {output.coordinates[MX_MATRIX_AXIS] % (int64_t)operand->tensor->matrix_count}};
    if (!load_blocks(model, set, side, matrix.coordinates[0],
                     output.coordinates[MX_ROW_AXIS + side]))
        return false;
    for (size_t block = 0; block < model->block_count; block++)
        operand->scales[block] =
            !operand->stored_scales
                ? 1
                : (scales ? scales->table : operand->scale_values)[operand->scale_codes[block]];
    const struct mx_gemm_fault *fixed = mx_find_gemm_fault(set, MX_GEMM_FIXED_SCALES, side);
    for (size_t block = fixed ? fixed->blocks.first : 0; fixed && block < fixed->blocks.end;
         block++)
        operand->scales[block] = fixed->table[0];
    for (size_t k = elements ? elements->lanes.residue : 0; elements && k < model->product->k;
         k += MX_MAX(elements->lanes.period, 1))
        operand->values[k] = elements->table[operand->codes[k]];
    struct indexer tensor_scales;
    struct mxref_error ignored_error;
    init_indexer(&tensor_scales, model, set, MX_GEMM_TENSOR_SCALE_INDEX, side);
    return tensor_scales.map->step_count == 0 ||
           (map_position(&tensor_scales, &matrix) &&
            mx_read_row_tensor_scale(operand->tensor,
                                     (size_t)matrix.coordinates[0] * operand->tensor->row_count,
                                     &operand->tensor_scale, &ignored_error));
}

static double get_weight(const struct mx_gemm_fault_set *set, enum mx_gemm_fault_kind kind,
                         size_t index)
{
    const struct mx_gemm_fault *fault = mx_find_gemm_fault(set, kind, 0);
    return fault ? fault->table[index / (size_t)MX_MAX(fault->variant, 1) % fault->class_count] : 1;
}

double mx_wrap_exponent(double value, int bit_count)
{
    if (!isnormal(value))
        return value;
    const int exponent = ilogb(value), half = 1 << (bit_count - 1);
    return ldexp(value,
                 (int)((unsigned)(exponent + half) % (2U * (unsigned)half)) - half - exponent);
}

static double get_max_operand(const struct mx_gemm_model *model)
{
    double max = 0;
    for (const struct mx_model_operand *operand = model->operands; operand < model->operands + 2;
         operand++)
        for (size_t k = 0; k < model->product->k; k++)
            max = fmax(max, fabs(operand->values[k] * operand->scales[k / model->block]));
    return max;
}

/* The loaded rows' sum of products, before the tensor scales and alpha. */
struct term_sum {
    double value, magnitude;
    double maxima[MX_INTERMEDIATE_COUNT];
};

static struct term_sum sum_terms(struct mx_gemm_model *model, const struct mx_gemm_fault_set *set)
{
    struct mx_model_operand *a = &model->operands[0], *b = &model->operands[1];
    const struct mx_gemm_fault *wrap = mx_find_gemm_fault(set, MX_GEMM_EXPONENT_WRAP, 0),
                               *lanes = mx_find_gemm_fault(set, MX_GEMM_LANE_WEIGHTS, 0);
    struct term_sum total = {};
    for (size_t k = 0; lanes && k < model->product->k; k++)
        a->values[k] *= lanes->table[k % lanes->class_count];
    for (size_t block = 0; block < model->block_count; block++) {
        double sum = 0, magnitude = 0, scale = a->scales[block] * b->scales[block];
        for (size_t k = block * model->block;
             k < MX_MIN((block + 1) * model->block, model->product->k); k++) {
            sum += a->values[k] * b->values[k];
            magnitude += fabs(a->values[k] * b->values[k]);
        }
        scale = (wrap ? mx_wrap_exponent(scale, wrap->variant) : scale) *
                get_weight(set, MX_GEMM_BLOCK_WEIGHTS, block);
        model->block_sums[block] = sum;
        model->block_terms[block] = sum * scale;
        total.value += sum * scale;
        total.magnitude += magnitude * fabs(scale);
        double *maxima = total.maxima;
        maxima[MX_INTERMEDIATE_BLOCK_SUM] = MX_MAX(maxima[MX_INTERMEDIATE_BLOCK_SUM], fabs(sum));
        maxima[MX_INTERMEDIATE_SCALES] = MX_MAX(maxima[MX_INTERMEDIATE_SCALES], scale);
        maxima[MX_INTERMEDIATE_PARTIAL_SUM] =
            MX_MAX(maxima[MX_INTERMEDIATE_PARTIAL_SUM], fabs(total.value));
    }
    return total;
}

/*
 * The error that accumulators have in practice. The interval's worst case grows with K, and would
 * let a wrong fault fit.
 */
static double estimate_tolerance(const struct mx_gemm_model *model,
                                 const struct mx_prediction *prediction, double magnitude)
{
    const struct mx_product *product = model->product;
    const double root = sqrt((double)product->k), sum = fabs(prediction->parts[MX_PART_PRODUCT]),
                 addends =
                     fabs(prediction->parts[MX_PART_C]) + fabs(prediction->parts[MX_PART_BIAS]);
    double tolerance = ldexp(2 * magnitude + root * (sum + addends),
                             1 - MX_MIN(model->failure->width, FLT_MANT_DIG));
    if (product->operand_rounding_type != MX_NO_TYPE)
        tolerance +=
            ldexp(3 * magnitude / root, -mx_types[product->operand_rounding_type].fraction_bits);
    if (isfinite(model->failure->max_close_error))
        tolerance = fmin(tolerance,
                         fmin(magnitude / (double)product->k / 4, model->failure->max_close_error));
    return tolerance +
           (model->is_approximate ? 0x1p-7 * (sum + addends + 2 * magnitude / root) : 0);
}

/* The finite outputs of such a kernel have the precision of f16. */
static void apply_overflow(const struct mx_gemm_model *model, enum mx_intermediate intermediate,
                           struct term_sum sum, struct mx_prediction *prediction)
{
    sum.maxima[MX_INTERMEDIATE_SUM] = fabs(sum.value);
    sum.maxima[MX_INTERMEDIATE_RESULT] = fabs(prediction->value);
    sum.maxima[MX_INTERMEDIATE_OPERAND] = get_max_operand(model);
    const double rounded_magnitude =
        intermediate <= MX_INTERMEDIATE_RESULT ? fabs(sum.value) : sum.magnitude;
    prediction->tolerance +=
        ldexp(rounded_magnitude * fabs(prediction->factor), -mx_types[MX_F16].fraction_bits);
    if (sum.maxima[intermediate] >= F16_OVERFLOW_THRESHOLD)
        prediction->value = NAN;
}

/* Reads the value of the result, C or the bias that a kernel uses for the output at `position`. */
static bool read_indexed_value(struct mx_gemm_model *model, const struct mx_gemm_fault_set *set,
                               enum mx_gemm_fault_kind kind, struct mx_row_cache *cache,
                               struct mx_index_sample position, double *value)
{
    struct indexer indexer;
    if (!cache->slots)
        return true;
    init_indexer(&indexer, model, set, kind, 0);
    const int64_t index = get_index(&indexer, position);
    if (index >= 0)
        *value = get_wide_value(model, cache, index);
    return index >= 0;
}

static struct mx_prediction predict_own_output(struct mx_gemm_model *model,
                                               const struct mx_gemm_fault_set *set,
                                               struct mx_index_sample position)
{
    const struct mx_product *product = model->product;
    struct mx_prediction prediction = {};
    double *parts = prediction.parts;
    struct indexer outputs;
    init_indexer(&outputs, model, set, MX_GEMM_OUTPUT_INDEX, 0);
    model->cost +=
        OUTPUT_COST + BLOCK_COST * (double)model->block_count + TERM_COST * (double)product->k;
    if (!read_indexed_value(model, set, MX_GEMM_STORE_INDEX, &model->result, position,
                            &prediction.actual) ||
        !map_position(&outputs, &position) || !load_operand(model, set, 0, position) ||
        !load_operand(model, set, 1, position))
        return (struct mx_prediction){.is_outside = true};
    prediction.lacks_addend =
        !read_indexed_value(model, set, MX_GEMM_C_INDEX, &model->c, position, &parts[MX_PART_C]);
    prediction.lacks_addend |= !read_indexed_value(model, set, MX_GEMM_BIAS_INDEX, &model->bias,
                                                   position, &parts[MX_PART_BIAS]);

    const struct mx_gemm_fault *misuse = mx_find_gemm_fault(set, MX_GEMM_FACTOR, 0),
                               *overflow = mx_find_gemm_fault(set, MX_GEMM_OVERFLOW, 0);
    const struct term_sum sum = sum_terms(model, set);
    const float tensor_scales[] = {model->operands[0].tensor_scale,
                                   model->operands[1].tensor_scale};
    prediction.factor =
        mx_compute_misused_factor(product, tensor_scales, misuse ? misuse->variant : -1) *
        get_weight(set, MX_GEMM_PART_WEIGHTS, MX_PART_PRODUCT) *
        get_weight(set, MX_GEMM_MATRIX_WEIGHTS, (size_t)position.coordinates[MX_MATRIX_AXIS]) *
        get_weight(set, MX_GEMM_ROW_WEIGHTS, (size_t)position.coordinates[MX_ROW_AXIS]) *
        get_weight(set, MX_GEMM_COLUMN_WEIGHTS, (size_t)position.coordinates[MX_COLUMN_AXIS]);
    const struct mx_gemm_fault *slices = mx_find_gemm_fault(set, MX_GEMM_ROUNDED_SLICES, 0);
    parts[MX_PART_PRODUCT] = slices ? mx_sum_slices(model, &slices->split, prediction.factor)
                                    : sum.value * prediction.factor;
    parts[MX_PART_C] *= product->beta * get_weight(set, MX_GEMM_PART_WEIGHTS, MX_PART_C);
    parts[MX_PART_BIAS] *= get_weight(set, MX_GEMM_PART_WEIGHTS, MX_PART_BIAS);
    prediction.value = parts[MX_PART_PRODUCT] + parts[MX_PART_C] + parts[MX_PART_BIAS];
    prediction.tolerance =
        estimate_tolerance(model, &prediction, sum.magnitude * fabs(prediction.factor));
    prediction.may_overflow = sum.magnitude * fmax(fabs(prediction.factor), 1) > FLT_MAX;
    if (overflow)
        apply_overflow(model, overflow->variant, sum, &prediction);
    if (prediction.lacks_addend && !mx_is_prediction_met(model, &prediction))
        return (struct mx_prediction){.is_outside = true};
    return prediction;
}

struct mx_prediction mx_predict_output(struct mx_gemm_model *model,
                                       const struct mx_gemm_fault_set *set,
                                       struct mx_index_sample position)
{
    struct mx_prediction added = {};
    if (mx_find_gemm_fault(set, MX_GEMM_ADDED_INDEX, 0)) {
        struct indexer indexer;
        struct mx_index_sample other = position;
        init_indexer(&indexer, model, set, MX_GEMM_ADDED_INDEX, 0);
        if (map_position(&indexer, &other) && memcmp(&other, &position, sizeof other) != 0)
            added = predict_own_output(model, set, other);
    }
    struct mx_prediction prediction = predict_own_output(model, set, position);
    prediction.parts[MX_PART_PRODUCT] += added.parts[MX_PART_PRODUCT];
    prediction.value += added.parts[MX_PART_PRODUCT];
    prediction.tolerance += added.tolerance;
    return prediction;
}
