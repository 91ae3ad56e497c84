/*
 * Enumerates the orders of operations of NVFP4 dequantization. A value is p s t or p s / g:
 * element, block scale and tensor scale. A library that stores the tensor's amax A computes p s A /
 * 2688. Each order is evaluated, so there is no tolerance.
 */
#include "checker/orders.h"

#include <fenv.h>
#include <math.h>
#include <string.h>

#include "emu/blocks.h"
#include "emu/nvfp4.h"

constexpr int MAGNITUDE_COUNT = MX_E2M1_CODE_COUNT / 2;
constexpr int MAX_FACTOR_COUNT = 4;
/* In f32 ulps: no amax further away rounds to a normal tensor scale. */
constexpr int MAX_AMAX_DISTANCE = 2;
constexpr int CACHE_CAPACITY = 16;

/* A factor or a partial product, for each magnitude of the element. */
struct order_factor {
    double values[MAGNITUDE_COUNT];
    bool is_divisor;
};

struct order_search {
    const struct mx_check_context *context;
    struct order_factor element, scale;
    bool is_f64; /* the type of the operations, which is otherwise f32 */
    struct mx_order_results *closest;
    size_t mismatch_count; /* of `closest` */
    bool has_deviation;    /* some order differs from the model's results */
    /* Most orders give the same few products, which are compared with the answer only once. */
    struct order_factor cache[CACHE_CAPACITY];
    size_t cache_count;
};

static bool is_finished(const struct order_search *search)
{
    return search->mismatch_count == 0 && search->has_deviation;
}

static bool is_same_result(const struct mx_type *out, uint64_t a, uint64_t b)
{
    return a == b || (mx_is_nan(out, a) && mx_is_nan(out, b));
}

static bool is_new_product(struct order_search *search, const struct order_factor *product)
{
    for (size_t i = 0; i < search->cache_count; i++)
        /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): NaN must equal itself */
        if (memcmp(search->cache[i].values, product->values, sizeof product->values) == 0)
            return false;
    if (search->cache_count < CACHE_CAPACITY)
        search->cache[search->cache_count++] = *product;
    return true;
}

static void compare_product(struct order_search *search, const struct order_factor *product)
{
    if (!is_new_product(search, product))
        return;
    const struct mx_check_context *context = search->context;
    const struct mx_section *section = context->section;
    const struct mx_type *out = section->ports[MX_RESULT].type;
    uint64_t codes[MX_E2M1_CODE_COUNT];
    for (size_t code = 0; code < MX_E2M1_CODE_COUNT; code++) {
        bool is_negative = code >= MAGNITUDE_COUNT;
        double value = product->values[code % MAGNITUDE_COUNT];
        codes[code] =
            mx_emu_encode_scaled_value(section, is_negative ? -value : value, is_negative, true);
    }
    size_t mismatch_count = 0;
    for (size_t lane = context->first_lane; lane < context->end_lane; lane++) {
        struct mx_field_comparison field = mx_get_field_comparison(context, MX_RESULT, lane);
        uint64_t code = codes[mx_get_element_code(context, lane)];
        mismatch_count += !is_same_result(out, code, field.actual);
        search->has_deviation |= !is_same_result(out, code, field.expected);
    }
    if (mismatch_count < search->mismatch_count) {
        search->mismatch_count = mismatch_count;
        memcpy(search->closest->codes, codes, sizeof codes);
    }
}

static struct order_factor make_factor(double value, bool is_divisor)
{
    struct order_factor factor = {.is_divisor = is_divisor};
    for (size_t i = 0; i < MAGNITUDE_COUNT; i++)
        factor.values[i] = value;
    return factor;
}

/*
 * a b, or a / b if only one is a divisor. Products of f32 values are exact as doubles, and their
 * quotients round to f32 or a narrower type as the exact ones do.
 */
static struct order_factor combine_factors(const struct order_factor *a,
                                           const struct order_factor *b, bool is_f64)
{
    struct order_factor result = *a;
    for (size_t i = 0; i < MAGNITUDE_COUNT; i++) {
        double value = a->is_divisor == b->is_divisor ? a->values[i] * b->values[i]
                                                      : a->values[i] / b->values[i];
        result.values[i] = is_f64 ? value : (float)value;
    }
    return result;
}

/* Evaluates every expression tree over the factors. */
static void enumerate_orders(struct order_search *search, const struct order_factor *factors,
                             size_t count)
{
    if (count == 1 && !factors->is_divisor)
        compare_product(search, factors);
    for (size_t left = 0; left < count; left++) {
        for (size_t right = 0; right < count && !is_finished(search); right++) {
            /* Multiplication commutes; division does not. */
            if (right <= left && factors[left].is_divisor == factors[right].is_divisor)
                continue;
            struct order_factor remaining[MAX_FACTOR_COUNT];
            size_t remaining_count = 0;
            remaining[remaining_count++] =
                combine_factors(&factors[left], &factors[right], search->is_f64);
            for (size_t i = 0; i < count; i++)
                if (i != left && i != right)
                    remaining[remaining_count++] = factors[i];
            enumerate_orders(search, remaining, remaining_count);
        }
    }
}

static double divide_rounded(const struct order_search *search, double dividend, double divisor)
{
    return search->is_f64 ? dividend / divisor : (float)(dividend / divisor);
}

/* The tensor scale is applied as it is, or through its rounded reciprocal. */
static void enumerate_tensor_scale_orders(struct order_search *search, double tensor_scale,
                                          bool is_divisor)
{
    struct order_factor factors[] = {search->element, search->scale,
                                     make_factor(tensor_scale, is_divisor)};
    enumerate_orders(search, factors, MX_ARRAY_SIZE(factors));
    factors[2] = make_factor(divide_rounded(search, 1, tensor_scale), !is_divisor);
    enumerate_orders(search, factors, MX_ARRAY_SIZE(factors));
}

static void enumerate_amax_orders(struct order_search *search, float amax)
{
    const double range = MX_NVFP4_RANGE, max_element = 6, max_scale = range / max_element;
    struct order_factor factors[] = {search->element, search->scale, make_factor(amax, false),
                                     make_factor(range, true)};
    enumerate_orders(search, factors, MX_ARRAY_SIZE(factors));
    factors[3] = make_factor(divide_rounded(search, 1, range), false);
    enumerate_orders(search, factors, MX_ARRAY_SIZE(factors));
    enumerate_tensor_scale_orders(search, divide_rounded(search, range, amax), true);
    /* The division by 2688 may take two steps. */
    factors[2] = make_factor(
        divide_rounded(search, divide_rounded(search, amax, max_element), max_scale), false);
    enumerate_orders(search, factors, 3);
    factors[2] = make_factor(
        divide_rounded(search, divide_rounded(search, amax, max_scale), max_element), false);
    enumerate_orders(search, factors, 3);
}

static void evaluate_amax(struct order_search *search, float amax)
{
    int order = search->context->section->keys.order;
    if (order == MX_ORDER_ANY) {
        enumerate_amax_orders(search, amax);
        return;
    }
    const struct order_factor block_factor =
        make_factor(mx_emu_compute_amax_factor(order, (float)search->scale.values[0], amax), false);
    const struct order_factor product = combine_factors(&search->element, &block_factor, false);
    compare_product(search, &product);
}

/*
 * Evaluates each amax that rounds to the tensor scale. Some tensor scales have none, so the amax
 * computed back from the tensor scale is always evaluated.
 */
static void enumerate_amaxes(struct order_search *search, float tensor_scale, bool is_divisor)
{
    const float nearest =
        is_divisor ? MX_NVFP4_RANGE / tensor_scale : MX_NVFP4_RANGE * tensor_scale;
    if (isinf(nearest))
        return;
    evaluate_amax(search, nearest);
    for (int direction = -1; direction <= 1; direction += 2) {
        float amax = nearest;
        for (int distance = 1; distance <= MAX_AMAX_DISTANCE; distance++) {
            amax = nextafterf(amax, (float)direction * INFINITY);
            if ((is_divisor ? MX_NVFP4_RANGE / amax : amax / MX_NVFP4_RANGE) == tensor_scale)
                evaluate_amax(search, amax);
        }
    }
}

/* The model's product, whose last operation is not rounded, and the exact product. */
static void evaluate_single_roundings(struct order_search *search, float tensor_scale,
                                      bool is_divisor)
{
    const struct order_factor tensor_factor = make_factor(tensor_scale, is_divisor);
    struct order_factor partial = combine_factors(&search->scale, &tensor_factor, false);
    struct order_factor product = combine_factors(&search->element, &partial, true);
    compare_product(search, &product);
    partial = combine_factors(&search->element, &search->scale, true);
    product = combine_factors(&partial, &tensor_factor, true);
    compare_product(search, &product);
}

/* Prefilter: true if no product is near a rounding boundary of `out`, so that all orders agree. */
static bool is_far_from_boundaries(const struct order_search *search, float tensor_scale,
                                   bool is_divisor)
{
    const struct mx_section *section = search->context->section;
    if (!(fabsf(tensor_scale) >= 0x1p-60F && fabsf(tensor_scale) <= 0x1p60F))
        return false;
    const double scale = search->scale.values[0];
    const double block_factor = is_divisor ? scale / tensor_scale : scale * tensor_scale;
    for (size_t i = 0; i < MAGNITUDE_COUNT; i++) {
        double value = search->element.values[i] * block_factor;
        if (mx_emu_encode_scaled_value(section, value * (1 - MX_MAX_ORDER_ERROR), false, true) !=
            mx_emu_encode_scaled_value(section, value * (1 + MX_MAX_ORDER_ERROR), false, true))
            return false;
    }
    return true;
}

static void search_orders(struct order_search *search, float tensor_scale)
{
    const struct mx_keys *keys = &search->context->section->keys;
    const bool is_divisor = keys->tensor_scale == MX_TENSOR_DIVIDES;
    if (is_far_from_boundaries(search, tensor_scale, is_divisor))
        return;
    if (keys->order != MX_ORDER_ANY) {
        enumerate_amaxes(search, tensor_scale, is_divisor);
        return;
    }
    evaluate_single_roundings(search, tensor_scale, is_divisor);
    for (int is_f64 = 0; is_f64 <= (keys->out == MX_F64); is_f64++) {
        search->is_f64 = is_f64;
        enumerate_tensor_scale_orders(search, tensor_scale, is_divisor);
        enumerate_amaxes(search, tensor_scale, is_divisor);
    }
}

bool mx_find_closest_order(const struct mx_check_context *context, struct mx_order_results *closest)
{
    const struct mx_section *section = context->section;
    const struct mx_keys *keys = &section->keys;
    if (!keys->tensor_scale || !(keys->order == MX_ORDER_ANY || mx_is_amax_order(keys->order)))
        return false;
    const struct mx_float scale = mx_emu_decode_field(context->expected, MX_X_SCALE, context->row);
    const struct mx_float tensor_scale =
        mx_emu_decode_field(context->expected, MX_X_TENSOR, context->row);
    if (scale.kind != MX_FLOAT_FINITE || !mx_float_is_regular(tensor_scale))
        return false;
    fenv_t caller_environment;
    fegetenv(&caller_environment);
    fesetenv(FE_DFL_ENV);
    struct order_search search = {.context = context,
                                  .scale = make_factor(mx_float_to_double(scale), false),
                                  .closest = closest,
                                  .mismatch_count = SIZE_MAX};
    const struct mx_type *type = section->ports[MX_X].type;
    for (size_t code = 0; code < MAGNITUDE_COUNT; code++) {
        struct mx_float element = mx_float_decode(type, code);
        search.element.values[code] = mx_float_to_double(
            keys->flush & MX_FLUSH_IN ? mx_float_flush_subnormal(element, type) : element);
    }
    search_orders(&search, mx_emu_get_tensor_scale(context->expected, context->row));
    fesetenv(&caller_environment);
    closest->choice = keys->order == MX_ORDER_ANY ? MX_CHOICE_PRODUCT_ORDER : MX_CHOICE_TENSOR_AMAX;
    return search.has_deviation;
}
