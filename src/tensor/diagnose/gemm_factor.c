/* The ways in which a kernel misapplies alpha and the tensor scales. */
#include <math.h>

#include "tensor/diagnose/gemm_model.h"

enum factor_part {
    ALPHA = 1,
    A_SCALE = 2,
    B_SCALE = 4
};

static const struct {
    unsigned part_mask;
    const char *name;
} subjects[] = {{ALPHA, "alpha"},
                {A_SCALE, "A's tensor scale"},
                {B_SCALE, "B's tensor scale"},
                {A_SCALE | B_SCALE, "the product of the tensor scales"},
                {ALPHA | A_SCALE | B_SCALE, "the product of alpha and the tensor scales"}};

static const struct {
    int power, rounding_type;
    const char *text;
} misuses[] = {{0, MX_NO_TYPE, "not applied"}, {2, MX_NO_TYPE, "applied twice"},
               {-1, MX_NO_TYPE, "inverted"},   {1, MX_BF16, "rounded to bf16"},
               {1, MX_F16, "rounded to f16"},  {1, MX_E4M3, "rounded to e4m3"}};

static_assert(MX_ARRAY_SIZE(subjects) * MX_ARRAY_SIZE(misuses) == MX_FACTOR_MISUSE_COUNT);

double mx_round_double(double value, const struct mx_type *type, const struct mx_type *range_type,
                       double (*round_to_integer)(double))
{
    if (!isnormal(value))
        return value;
    const double quantum =
        ldexp(1, MX_MAX(ilogb(value), mx_get_min_exponent(range_type)) - type->fraction_bits);
    return round_to_integer(value / quantum) * quantum;
}

double mx_compute_misused_factor(const struct mx_product *product, const float tensor_scales[2],
                                 int index)
{
    const double parts[] = {
        product->alpha,
        product->a.tensor_scale == MX_TENSOR_DIVIDES ? 1.0 / tensor_scales[0] : tensor_scales[0],
        product->b.tensor_scale == MX_TENSOR_DIVIDES ? 1.0 / tensor_scales[1] : tensor_scales[1]};
    const unsigned part_mask =
        index < 0 ? 0 : subjects[(size_t)index % MX_ARRAY_SIZE(subjects)].part_mask;
    double factor = ldexp(1, -product->section.keys.down_scale), misused = 1;
    for (size_t i = 0; i < MX_ARRAY_SIZE(parts); i++)
        *(part_mask >> i & 1 ? &misused : &factor) *= parts[i];
    if (index < 0)
        return factor;
    auto const misuse = &misuses[(size_t)index / MX_ARRAY_SIZE(subjects)];
    return factor * (misuse->rounding_type == MX_NO_TYPE
                         ? pow(misused, misuse->power)
                         : mx_round_double(misused, &mx_types[misuse->rounding_type],
                                           &mx_types[misuse->rounding_type], nearbyint));
}

void mx_append_factor_misuse(int index, struct mx_label *text)
{
    MX_APPEND_TEXT(text->text, "%s was %s", subjects[(size_t)index % MX_ARRAY_SIZE(subjects)].name,
                   misuses[(size_t)index / MX_ARRAY_SIZE(subjects)].text);
}

int mx_move_factor_misuse_to_b(int index)
{
    return subjects[(size_t)index % MX_ARRAY_SIZE(subjects)].part_mask == A_SCALE ? index + 1 : -1;
}

/* Whether misuse `index` multiplies the products of the first and the last matrix by `factor`. */
static bool gives_factor(const struct mx_product *product, int index, double factor)
{
    struct mxref_error ignored_error;
    for (size_t is_last = 0; is_last < 2; is_last++) {
        float scales[2];
        for (int side = 0; side < 2; side++) {
            const struct mx_tensor *tensor = side ? &product->b : &product->a;
            if (!mx_read_row_tensor_scale(tensor,
                                          is_last * (tensor->matrix_count - 1) * tensor->row_count,
                                          &scales[side], &ignored_error))
                return false;
        }
        const double ratio = mx_compute_misused_factor(product, scales, index) /
                             mx_compute_misused_factor(product, scales, -1);
        if (!(fabs(ratio - factor) < fmin(fabs(ratio - 1) / 6, fabs(ratio) * 0x1p-10)))
            return false;
    }
    return true;
}

void mx_append_factor_origin(const struct mx_product *product, double factor, struct mx_label *text)
{
    constexpr int MAX_ORIGIN_COUNT = 2;
    const bool has_scales[] = {product->a.tensor_scale, product->b.tensor_scale};
    for (int index = 0, count = 0; index < MX_FACTOR_MISUSE_COUNT && count < MAX_ORIGIN_COUNT;
         index++) {
        const unsigned part_mask = subjects[(size_t)index % MX_ARRAY_SIZE(subjects)].part_mask;
        const unsigned present_mask = (product->alpha != 1 ? ALPHA : 0) |
                                      (has_scales[0] ? A_SCALE : 0) | (has_scales[1] ? B_SCALE : 0);
        /* A product of parts is named only if no single part fits. */
        if (!(part_mask & present_mask) || (count && part_mask & (part_mask - 1)) ||
            !gives_factor(product, index, factor))
            continue;
        MX_APPEND_TEXT(text->text, "%s", count++ ? ", or " : ", as if ");
        mx_append_factor_misuse(index, text);
    }
}
