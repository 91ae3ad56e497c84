/* The faults of kernels that split K: partial sums in a narrow type, and slice-local indices. */
#include <math.h>

#include "tensor/diagnose/gemm_search.h"

constexpr size_t MAX_SLICE_COUNT = 64;
constexpr size_t MAX_TILE_LENGTH = 512;
constexpr size_t MAX_LOCAL_SLICE_COUNT = 8;
constexpr size_t MIN_LOCAL_BLOCK_COUNT = 4; /* the listed index steps have the smaller moduli */
constexpr double BLOCK_TERM_COST = 1.5;
constexpr double ROUNDING_COST = 40;

/* f16 differs from tf32 only in its range. */
static const struct {
    enum mx_type_id precision_type, range_type;
    double (*round_to_integer)(double);
    const char *text;
} sum_formats[] = {{MX_BF16, MX_F32, nearbyint, "rounded to bf16"},
                   {MX_F16, MX_F32, nearbyint, "rounded to the precision of f16 or tf32"},
                   {MX_F16, MX_F16, nearbyint, "rounded to f16"},
                   {MX_BF16, MX_F32, trunc, "truncated to bf16"},
                   {MX_F16, MX_F32, trunc, "truncated to the precision of f16 or tf32"}};

static size_t get_first_tile(const struct mx_k_split *split, size_t tile_count, size_t slice)
{
    const size_t count = split->slice_count;
    switch (split->order) {
    case MX_SLICES_EQUAL:
        return MX_MIN(slice * mx_ceil_divide(tile_count, count), tile_count);
    case MX_SLICES_LONGER_FIRST:
        return slice * (tile_count / count) + MX_MIN(slice, tile_count % count);
    case MX_SLICES_ROUNDED_DOWN:
        return slice * tile_count / count;
    case MX_SLICES_ROUNDED_UP:
        return mx_ceil_divide(slice * tile_count, count);
    default:
        return slice;
    }
}

static double sum_slice(const struct mx_gemm_model *model, const struct mx_k_split *split,
                        size_t slice)
{
    const size_t length = split->blocks_per_tile,
                 tile_count = mx_ceil_divide(model->block_count, length);
    const bool is_interleaved = split->order == MX_SLICES_INTERLEAVED;
    const size_t end = is_interleaved ? tile_count : get_first_tile(split, tile_count, slice + 1);
    double sum = 0;
    for (size_t tile = get_first_tile(split, tile_count, slice); tile < end;
         tile += is_interleaved ? split->slice_count : 1)
        for (size_t i = tile * length; i < MX_MIN((tile + 1) * length, model->block_count); i++)
            sum += model->block_terms[i];
    return sum;
}

static double round_sum(const struct mx_k_split *split, int rounded_sum, double value)
{
    auto const format = &sum_formats[split->format_index];
    return split->rounding_mask & rounded_sum
               ? mx_round_double(value, &mx_types[format->precision_type],
                                 &mx_types[format->range_type], format->round_to_integer)
               : value;
}

double mx_sum_slices(const struct mx_gemm_model *model, const struct mx_k_split *split,
                     double factor)
{
    double total = 0;
    for (size_t slice = 0; slice < split->slice_count; slice++) {
        const double sum = sum_slice(model, split, slice) * (split->is_scaled ? factor : 1);
        total = round_sum(split, MX_ROUNDS_TOTAL, total + round_sum(split, MX_ROUNDS_SLICES, sum));
    }
    return total * (split->is_scaled ? 1 : factor);
}

void mx_append_split(const struct mx_gemm_model *model, const struct mx_k_split *split,
                     struct mx_label *text)
{
    const char *rounding = sum_formats[split->format_index].text;
    if (split->slice_count == 1) {
        MX_APPEND_TEXT(text->text, "the sum of the products was %s before the %s", rounding,
                       split->is_scaled ? "addends and the store" : "epilogue");
    } else if (split->rounding_mask == MX_ROUNDS_TOTAL) {
        MX_APPEND_TEXT(text->text, "partial sums: the running total was %s, about every %zu terms",
                       rounding, model->block_count / split->slice_count * model->block);
    } else {
        MX_APPEND_TEXT(
            text->text, "split-K: the partial sums of %zu %sslices of K were %s%s",
            split->slice_count, split->order == MX_SLICES_INTERLEAVED ? "interleaved " : "",
            rounding, split->rounding_mask & MX_ROUNDS_TOTAL ? ", as was their running total" : "");
    }
}

/* Whether no simpler split has the same slices. */
static bool is_distinct_split(const struct mx_k_split *split, size_t tile_count)
{
    if (split->slice_count == 1)
        return split->order == MX_SLICES_EQUAL && split->blocks_per_tile == 1 &&
               split->rounding_mask == MX_ROUNDS_SLICES;
    if (split->order == MX_SLICES_EQUAL)
        return get_first_tile(split, tile_count, split->slice_count - 1) < tile_count;
    return split->slice_count < tile_count &&
           (split->order == MX_SLICES_INTERLEAVED || tile_count % split->slice_count);
}

/* The model holds the terms of the first failing sample, which reject most splits cheaply. */
static void try_split(struct mx_gemm_search *search, const struct mx_k_split *split)
{
    struct mx_gemm_model *model = &search->model;
    struct mx_prediction prediction = search->samples->prediction;
    prediction.value +=
        mx_sum_slices(model, split, prediction.factor) - prediction.parts[MX_PART_PRODUCT];
    model->cost +=
        BLOCK_TERM_COST * (double)model->block_count + ROUNDING_COST * (double)split->slice_count;
    if (!mx_is_prediction_met(model, &prediction)) {
        search->candidate_count++;
        return;
    }
    mx_try_gemm_fault(search, &(struct mx_gemm_fault){.kind = MX_GEMM_ROUNDED_SLICES,
                                                      .operand_mask = MX_OPERAND_A,
                                                      .split = *split});
    mx_predict_output(model, &search->faults, search->samples->position);
}

static void try_roundings(struct mx_gemm_search *search, struct mx_k_split split)
{
    const size_t tile_count = mx_ceil_divide(search->model.block_count, split.blocks_per_tile);
    const int scaling_count = search->samples->prediction.factor == 1 ? 1 : 2;
    for (split.rounding_mask = MX_ROUNDS_SLICES;
         split.rounding_mask <= (MX_ROUNDS_SLICES | MX_ROUNDS_TOTAL); split.rounding_mask++) {
        for (size_t i = 0; i < (size_t)scaling_count * MX_ARRAY_SIZE(sum_formats) &&
                           is_distinct_split(&split, tile_count);
             i++) {
            split.format_index = i % MX_ARRAY_SIZE(sum_formats);
            split.is_scaled = i >= MX_ARRAY_SIZE(sum_formats);
            try_split(search, &split);
        }
    }
}

void mx_try_rounded_slices(struct mx_gemm_search *search)
{
    struct mx_gemm_model *model = &search->model;
    const struct mx_prediction *first = &search->samples->prediction;
    const double max_cost = model->cost + (search->max_cost - model->cost) / 3;
    mx_predict_output(model, &search->faults, search->samples->position);
    double magnitude = 0;
    for (size_t block = 0; block < model->block_count; block++)
        magnitude += fabs(model->block_terms[block] * first->factor);
    /* No rounding to 8 bits gives a larger error. */
    if (!(fabs(first->actual - first->value) <= (magnitude + fabs(first->value)) / 4))
        return;
    for (size_t count = 1; count <= MX_MIN(MAX_SLICE_COUNT, model->block_count) &&
                           model->cost < max_cost && !mx_is_search_done(search);
         count++)
        for (int order = 0; order < MX_SLICE_ORDER_COUNT; order++)
            for (size_t length = 1; length * model->block <= MAX_TILE_LENGTH; length *= 2)
                try_roundings(search, (struct mx_k_split){.slice_count = count,
                                                          .blocks_per_tile = length,
                                                          .order = order});
}

/* Every slice reads from the start of K. */
static void try_local_index(struct mx_gemm_search *search, size_t block_count)
{
    static const enum mx_gemm_fault_kind kinds[] = {MX_GEMM_SCALE_INDEX, MX_GEMM_BLOCK_INDEX,
                                                    MX_GEMM_ELEMENT_INDEX};
    for (size_t i = 0; i < MX_ARRAY_SIZE(kinds); i++) {
        const size_t modulus =
            block_count * (kinds[i] == MX_GEMM_ELEMENT_INDEX ? search->model.block : 1);
        struct mx_gemm_fault fault = {
            .kind = kinds[i],
            .map = {.steps = {{MX_INDEX_MODULO, MX_COLUMN_AXIS, {(int64_t)modulus}}},
                    .step_count = 1}};
        for (fault.operand_mask = MX_OPERAND_A; fault.operand_mask <= MX_BOTH_OPERANDS;
             fault.operand_mask++)
            mx_try_gemm_fault(search, &fault);
    }
}

void mx_try_local_indices(struct mx_gemm_search *search)
{
    const struct mx_gemm_model *model = &search->model;
    for (size_t count = 2; count <= MAX_LOCAL_SLICE_COUNT; count++) {
        for (size_t length = 1, previous = 0; length * model->block <= MAX_TILE_LENGTH;
             length *= 2) {
            const size_t block_count = mx_ceil_divide(model->block_count, count * length) * length;
            if (block_count != previous && block_count >= MIN_LOCAL_BLOCK_COUNT &&
                block_count < model->block_count)
                try_local_index(search, block_count);
            previous = block_count;
        }
    }
}
