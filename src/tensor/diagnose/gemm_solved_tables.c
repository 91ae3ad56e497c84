/*
 * Solves for a table of weights or of decoded values. Each term belongs to one class, such as its
 * lane or its scale's code, so an output is linear in the table.
 */
#include <math.h>

#include "tensor/diagnose/gemm_search.h"

constexpr size_t EQUATIONS_PER_CLASS = 3;
constexpr size_t MIN_EQUATION_COUNT = 96;
constexpr size_t MAX_EQUATION_COUNT = 1024;
constexpr size_t LANE_PERIODS[] = {32, 128};

/* An entry changes only if the change is this many margins, so that its value is known too. */
constexpr double MIN_CHANGE_IN_MARGINS = 2;

/* Adds each term of the last prediction to its class, without the table's entry. */
static void add_terms(const struct mx_gemm_model *model, const struct mx_gemm_fault *fault,
                      double factor, double *coefficients)
{
    const int side = fault->operand_mask == MX_OPERAND_B;
    const struct mx_model_operand *own = &model->operands[side], *other = &model->operands[!side];
    for (size_t block = 0; block < model->block_count; block++) {
        const double other_scale = other->scales[block] * factor,
                     scale = own->scales[block] * other_scale;
        const size_t first = block * model->block,
                     end = MX_MIN(first + model->block, model->product->k);
        if (fault->kind == MX_GEMM_BLOCK_WEIGHTS)
            coefficients[block / (size_t)fault->variant] += model->block_sums[block] * scale;
        else if (fault->kind == MX_GEMM_SCALE_VALUES)
            coefficients[own->scale_codes[block]] += model->block_sums[block] * other_scale;
        else if (fault->kind == MX_GEMM_LANE_WEIGHTS)
            for (size_t k = first; k < end; k++)
                coefficients[k % fault->class_count] += own->values[k] * other->values[k] * scale;
        else
            for (size_t k = first; k < end; k++)
                coefficients[own->codes[k]] += other->values[k] * scale;
    }
}

static void add_equation(struct mx_gemm_search *search, const struct mx_gemm_fault *fault,
                         struct mx_index_sample position)
{
    const struct mx_prediction prediction =
        mx_predict_output(&search->model, &search->faults, position);
    double coefficients[MX_MAX_UNKNOWNS] = {};
    if (prediction.is_outside)
        return;
    const enum mx_tensor_axis axis = fault->kind == MX_GEMM_MATRIX_WEIGHTS ? MX_MATRIX_AXIS
                                     : fault->kind == MX_GEMM_ROW_WEIGHTS  ? MX_ROW_AXIS
                                                                           : MX_COLUMN_AXIS;
    switch (fault->kind) {
    case MX_GEMM_PART_WEIGHTS:
        memcpy(coefficients, prediction.parts, sizeof prediction.parts);
        break;
    case MX_GEMM_MATRIX_WEIGHTS:
    case MX_GEMM_ROW_WEIGHTS:
    case MX_GEMM_COLUMN_WEIGHTS:
        coefficients[position.coordinates[axis]] = prediction.parts[MX_PART_PRODUCT];
        break;
    default:
        add_terms(&search->model, fault, prediction.factor, coefficients);
    }
    mx_least_squares_add(&search->system, coefficients, prediction.actual - prediction.value,
                         mx_get_equation_tolerance(&search->model, &prediction));
}

/*
 * If the changed scales from `first` to `last` all have one value, tries that value for every
 * smaller scale, and for every larger one.
 */
static void try_thresholds(struct mx_gemm_search *search, const struct mx_gemm_fault *solved,
                           size_t first, size_t last)
{
    const struct mx_type *type =
        search->model.operands[solved->operand_mask == MX_OPERAND_B].tensor->format.scale;
    for (int is_high = 0; is_high < 2; is_high++) {
        struct mx_gemm_fault fault = {
            .kind = solved->kind,
            .operand_mask = solved->operand_mask,
            .codes = {is_high ? first : 0, (is_high ? type->max_code : last) + 1},
            .parameter_count = 2};
        mx_fill_code_values(type, fault.table);
        for (size_t code = fault.codes.first; code < fault.codes.end; code++)
            fault.table[code] = solved->table[is_high ? first : last];
        mx_try_gemm_fault(search, &fault);
        /* The equations do not tell E8M0's smallest value from zero. */
        for (size_t code = 0; !is_high && code < fault.codes.end; code++)
            fault.table[code] = mx_decode_to_double(type, 0);
        mx_try_gemm_fault(search, &fault);
    }
}

/* `fault->table` starts as the right one. */
static void solve_table(struct mx_gemm_search *search, struct mx_gemm_fault *fault)
{
    const size_t count = fault->class_count;
    if (count < 2 || count > MX_MAX_UNKNOWNS || !mx_is_fault_applicable(search, fault))
        return;
    /* Factors near 1 need many equations, which are cheap with so few unknowns. */
    const size_t equation_count = fault->kind == MX_GEMM_PART_WEIGHTS
                                      ? MAX_EQUATION_COUNT
                                      : MX_MAX(EQUATIONS_PER_CLASS * count, MIN_EQUATION_COUNT);
    mx_least_squares_reset(&search->system, count);
    for (size_t i = 0; i < search->sample_count && search->system.equation_count < equation_count;
         i++)
        add_equation(search, fault, search->samples[i].position);
    search->model.cost += (double)(count * count * search->system.equation_count) / 8;
    struct mx_linear_solution changes;
    if (!mx_least_squares_solve(&search->system, &changes))
        return;
    size_t first = count, last = 0;
    for (size_t i = 0; i < count; i++) {
        if (!(fabs(changes.values[i]) > MIN_CHANGE_IN_MARGINS * changes.margins[i]))
            continue;
        fault->table[i] =
            mx_simplify_number(fault->table[i] + changes.values[i], changes.margins[i]);
        fault->parameter_count += first == count || fault->table[i] != fault->table[last];
        first = MX_MIN(first, i);
        last = i;
    }
    if (fault->kind == MX_GEMM_SCALE_VALUES && fault->parameter_count == 1 && first < last)
        try_thresholds(search, fault, first, last);
    mx_try_gemm_fault(search, fault);
}

static void solve_weights(struct mx_gemm_search *search, enum mx_gemm_fault_kind kind, size_t count,
                          size_t run_length)
{
    struct mx_gemm_fault fault = {.kind = kind,
                                  .operand_mask = MX_OPERAND_A,
                                  .variant = (int)run_length,
                                  .class_count = mx_ceil_divide(count, run_length)};
    for (size_t i = 0; i < MX_ARRAY_SIZE(fault.table); i++)
        fault.table[i] = 1;
    solve_table(search, &fault);
}

static void solve_values(struct mx_gemm_search *search, enum mx_gemm_fault_kind kind)
{
    for (int side = 0; side < 2; side++) {
        const struct mx_format *format = &search->model.operands[side].tensor->format;
        const struct mx_type *type = kind == MX_GEMM_SCALE_VALUES ? format->scale : format->element;
        struct mx_gemm_fault fault = {.kind = kind, .operand_mask = 1 << side};
        if (!mx_is_fault_applicable(search, &fault))
            continue;
        fault.class_count = (size_t)1 << type->bit_width;
        mx_fill_code_values(type, fault.table);
        solve_table(search, &fault);
    }
}

/*
 * A table that both operands share makes an output quadratic in it. A type with few codes allows
 * a search instead: one magnitude is read as another multiple of half the smallest.
 */
static void try_shared_entries(struct mx_gemm_search *search)
{
    constexpr int MAX_SEARCHED_BIT_WIDTH = 4;
    const struct mx_product *product = search->model.product;
    const struct mx_type *type = product->a.format.element;
    if (type != product->b.format.element || type->bit_width > MAX_SEARCHED_BIT_WIDTH)
        return;
    const double *values = search->model.operands[0].cache.code_values;
    const size_t sign_bit = mx_get_sign_bit(type);
    const double quantum = values[1] / 2, max = 2 * values[type->max_code];
    struct mx_gemm_fault fault = {.kind = MX_GEMM_ELEMENT_VALUES,
                                  .operand_mask = MX_BOTH_OPERANDS,
                                  .class_count = 2 * sign_bit};
    for (size_t code = 0; code < sign_bit; code++) {
        for (int i = 0; i * quantum <= max; i++) {
            memcpy(fault.table, values, sizeof fault.table);
            fault.table[code] = i * quantum;
            fault.table[code | sign_bit] = -i * quantum;
            mx_try_gemm_fault(search, &fault);
        }
    }
}

void mx_solve_table(struct mx_gemm_search *search, enum mx_gemm_fault_kind kind)
{
    const struct mx_gemm_model *model = &search->model;
    size_t run_length = 1;
    switch (kind) {
    case MX_GEMM_PART_WEIGHTS:
        solve_weights(search, kind, MX_OUTPUT_PART_COUNT, 1);
        break;
    case MX_GEMM_MATRIX_WEIGHTS:
        solve_weights(search, kind, model->product->matrix_count, 1);
        break;
    case MX_GEMM_ROW_WEIGHTS:
        solve_weights(search, kind, model->product->m, 1);
        break;
    case MX_GEMM_COLUMN_WEIGHTS:
        solve_weights(search, kind, model->product->n, 1);
        break;
    case MX_GEMM_LANE_WEIGHTS:
        for (size_t i = 0; i < MX_ARRAY_SIZE(LANE_PERIODS); i++)
            solve_weights(search, kind, MX_MIN(LANE_PERIODS[i], model->product->k), 1);
        break;
    case MX_GEMM_BLOCK_WEIGHTS:
        while (model->block_count > run_length * MX_MAX_UNKNOWNS)
            run_length *= 2;
        solve_weights(search, kind, model->block_count, run_length);
        break;
    default:
        solve_values(search, kind);
        if (kind == MX_GEMM_ELEMENT_VALUES)
            try_shared_entries(search);
    }
}
