/* Derives the sections of a product from its tensors and keys, and binds a tile to their ports. */
#include "tensor/compute/gemm.h"

bool mx_product_check_shape(const struct mx_product *product, const struct mx_tensor *tensor,
                            const char *role, bool may_repeat, struct mxref_error *error)
{
    if (!mx_tensor_is_wide(tensor))
        return MX_FAIL(error, "%s must be f32, bf16, f16 or f64, not %s", role,
                       tensor->format.name);
    if (tensor->row_count == product->m && tensor->row_length == product->n &&
        (tensor->matrix_count == product->matrix_count ||
         (may_repeat && tensor->matrix_count == 1)))
        return true;
    return MX_FAIL(error, "%s is [%s], but the product is [%s]%s", role,
                   mx_shape_format(&tensor->shape).text, mx_shape_format(&product->shape).text,
                   tensor->row_count == product->n && tensor->row_length == product->m
                       ? "; FILE:axis=-2 reads it transposed"
                       : "");
}

static bool resolve_shape(struct mx_product *product, struct mxref_error *error)
{
    const struct mx_tensor *a = &product->a, *b = &product->b, *bias = &product->bias;
    const struct mx_tensor *batched_operand =
        b->matrix_count != 1 || b->shape.rank > a->shape.rank ? b : a;
    batched_operand = a->matrix_count != 1 ? a : batched_operand;
    if (a->row_length != b->row_length ||
        (a->matrix_count != b->matrix_count && a->matrix_count != 1 && b->matrix_count != 1))
        return MX_FAIL(error, "A is [%s] and B is [%s], but they must be [M,K] and [N,K]%s",
                       mx_shape_format(&a->shape).text, mx_shape_format(&b->shape).text,
                       a->row_length == b->row_count && a->row_length != b->row_length
                           ? "; FILE:axis=-2 reads a B that is [K,N]"
                           : "");
    product->matrix_count = batched_operand->matrix_count;
    product->m = a->row_count;
    product->n = b->row_count;
    product->k = a->row_length;
    product->shape = mx_shape_drop_axes(batched_operand->shape, 2);
    if (product->k > MX_MAX_LENGTH)
        return MX_FAIL(error, "K is %zu, over the limit of %d", product->k, MX_MAX_LENGTH);
    if (!mx_shape_append(&product->shape, product->m, error) ||
        !mx_shape_append(&product->shape, product->n, error))
        return false;
    if (mx_tensor_is_present(bias) &&
        (!mx_tensor_is_wide(bias) || bias->row_length != product->n ||
         (bias->matrix_count * bias->row_count != 1 &&
          bias->matrix_count * bias->row_count != product->matrix_count)))
        return MX_FAIL(
            error, "the bias is %s [%s], but must have %zu wide values, once or for each matrix",
            bias->format.name, mx_shape_format(&bias->shape).text, product->n);
    return !mx_tensor_is_present(&product->c) ||
           mx_product_check_shape(product, &product->c, "C", true, error);
}

static bool set_operand_key(struct mx_keys *keys, const struct mx_key *key,
                            const struct mx_tensor *tensor, int rounding_type,
                            struct mxref_error *error)
{
    if (mx_key_is_given(keys, key) && mx_key_get(keys, key) != tensor->operand)
        return MX_FAIL(error, "the keys specify %s=%s, but the file holds %s", key->name,
                       mx_get_operand_format(mx_key_get(keys, key)).name, tensor->format.name);
    mx_key_set(keys, key,
               rounding_type == MX_NO_TYPE ? tensor->operand : MX_UNSCALED_OPERAND(rounding_type));
    return mx_key_get(keys, key) != MX_UNSCALED_OPERAND(MX_F64) ||
           MX_FAIL(error, "an operand cannot be f64; --round-operands f32 takes it as f32");
}

/* A dot has one block size, so an operand with larger blocks repeats its scales. */
static int get_common_block_size(const struct mx_product *product)
{
    const size_t block = mx_compute_gcd(product->a.format.scale ? product->a.block : 0,
                                        product->b.format.scale ? product->b.block : 0);
    return block && product->operand_rounding_type == MX_NO_TYPE ? (int)block
                                                                 : mx_formats[0].block_size;
}

/* Whether the addend and tensor scales of a dot can express alpha, beta, C and the bias. */
static bool can_compute_as_dot(const struct mx_product *product,
                               const struct mx_section *dot_section, bool has_tensor_scale)
{
    const bool has_c = mx_tensor_is_present(&product->c),
               has_bias = mx_tensor_is_present(&product->bias);
    const struct mx_tensor *addend = has_c ? &product->c : &product->bias;
    if (product->alpha != 1 || (has_c && (has_bias || product->beta != 1)))
        return false;
    if (has_tensor_scale && (dot_section->keys.window != MX_WINDOW_EXACT ||
                             product->a.tensor_scale == MX_TENSOR_DIVIDES ||
                             product->b.tensor_scale == MX_TENSOR_DIVIDES))
        return false;
    return !mx_tensor_is_present(addend) ||
           (addend->format.element == dot_section->ports[MX_RESULT].type &&
            (product->keys.addend || !mx_has_hardware_accumulator(&dot_section->keys)));
}

static bool prepare_epilogue(struct mx_product *product, struct mx_keys keys,
                             struct mxref_error *error)
{
    const bool is_hardware = mx_has_hardware_accumulator(&product->section.keys);
    const int max_width = 48; /* the checker scales its terms in doubles */
    if (is_hardware && product->keys.addend)
        return MX_FAIL(error, "addend=yes starts the accumulator from one addend of the type out, "
                              "with no alpha, beta or tensor scale");
    if (product->c.operand == MX_UNSCALED_OPERAND(MX_F64) ||
        product->bias.operand == MX_UNSCALED_OPERAND(MX_F64))
        return MX_FAIL(
            error,
            "C and the bias must be f32, bf16 or f16 in a product with an epilogue, not f64");
    if (product->section.keys.width > max_width || product->section.keys.flush)
        return MX_FAIL(error,
                       "a product with an epilogue (alpha, beta, or an addend or tensor scale "
                       "outside the dot) needs a width of at most %d, and no flush",
                       max_width);
    if (!is_hardware || !(mx_product_get_output_type(product) == &mx_types[MX_F16] &&
                          product->section.accumulator.type == &mx_types[MX_F16]))
        mx_key_set(&keys, MX_GET_KEY(out), is_hardware ? MX_F32 : MX_F64);
    mx_key_unset(&keys, MX_GET_KEY(nan));
    mx_key_unset(&keys, MX_GET_KEY(store_round));
    return mx_dot_section_init(&product->sum_section, &keys, product->k, error);
}

bool mx_product_prepare(struct mx_product *product, struct mxref_error *error)
{
    struct mx_keys keys = product->keys;
    const bool has_addend =
        mx_tensor_is_present(&product->c) || mx_tensor_is_present(&product->bias);
    const bool has_tensor_scale = product->operand_rounding_type == MX_NO_TYPE &&
                                  (product->a.tensor_scale || product->b.tensor_scale);
    if (!resolve_shape(product, error) ||
        !set_operand_key(&keys, MX_GET_KEY(a), &product->a, product->operand_rounding_type,
                         error) ||
        !set_operand_key(&keys, MX_GET_KEY(b), &product->b, product->operand_rounding_type, error))
        return false;
    if (MX_GET_FIXED_BITS(keys.out))
        return MX_FAIL(error,
                       "out must be f32, bf16, f16 or f64 for a tensor, not a fixed-point type");
    if (keys.addend && !has_addend)
        return MX_FAIL(error, "addend=yes needs --c or --bias");
    mx_key_set(&keys, MX_GET_KEY(block), get_common_block_size(product));
    mx_key_unset(&keys, MX_GET_KEY(addend));
    mx_key_unset(&keys, MX_GET_KEY(tensor_scale));
    if (!mx_dot_section_init(&product->section, &keys, product->k, error))
        return false;
    product->has_epilogue = !can_compute_as_dot(product, &product->section, has_tensor_scale);
    if (product->has_epilogue)
        return prepare_epilogue(product, keys, error);
    mx_key_set(&keys, MX_GET_KEY(addend), has_addend);
    mx_key_set(&keys, MX_GET_KEY(tensor_scale), has_tensor_scale);
    return mx_dot_section_init(&product->section, &keys, product->k, error);
}

struct mx_gemm mx_tile_get_gemm(const struct mx_tile *tile, const struct mx_section *section)
{
    const struct mx_row_block *a = &tile->row_blocks[0], *b = &tile->row_blocks[1];
    struct mx_gemm gemm = {.section = section,
                           .m = a->row_count,
                           .n = b->row_count,
                           .ports = {[MX_X] = a->elements.bytes,
                                     [MX_X_SCALE] = a->scales.bytes,
                                     [MX_Y] = b->elements.bytes,
                                     [MX_Y_SCALE] = b->scales.bytes,
                                     [MX_ADDEND] = tile->addends.bytes,
                                     [MX_X_TENSOR] = (float *)&a->tensor_scale,
                                     [MX_Y_TENSOR] = (float *)&b->tensor_scale}};
    for (int port = 0; port < MX_PORT_COUNT; port++)
        if (section->ports[port].lane_count == 0)
            gemm.ports[port] = nullptr;
    return gemm;
}

struct mx_batch mx_tile_get_case(const struct mx_tile *tile, const struct mx_section *section,
                                 size_t row, size_t column, void *result)
{
    const struct mx_gemm gemm = mx_tile_get_gemm(tile, section);
    struct mx_batch batch = mx_gemm_get_case(&gemm, row, column);
    batch.ports[MX_RESULT] = result;
    return batch;
}
