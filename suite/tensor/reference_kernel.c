/*
 * A GEMM kernel in f32, with a choice of correct methods and of faults. It shares no code with
 * src/.
 *
 *     reference_kernel DIRECTORY A B OUT BATCH M N K ALPHA
 *
 * It reads the files of `tensor gen gemm --as raw`. For each variant that applies to the arguments,
 * it writes the results as f32 to NAME.bin, and prints NAME and the status that a check must give.
 */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct type {
    const char *name;
    int bit_width, fraction_bits, bias;
    unsigned max_code;
};

static const struct type E2M1 = {"e2m1", 4, 1, 1, 7}, E2M3 = {"e2m3", 6, 3, 1, 0x1f},
                         E4M3 = {"e4m3", 8, 3, 7, 0x7e}, E5M2 = {"e5m2", 8, 2, 15, 0x7b},
                         BF16 = {"bf16", 16, 7, 127, 0x7f7f}, F16 = {"f16", 16, 10, 15, 0x7bff},
                         TF32 = {"tf32", 19, 10, 127, 0x3fbff},
                         F32 = {"f32", 32, 23, 127, 0x7f7fffff};

/* What a variant needs. Those of an operand refer to the operand that it alters. */
enum {
    E8M0_SCALE = 1 << 0,
    E4M3_SCALE = 1 << 1,
    ANY_SCALE = 1 << 2,
    NARROW = 1 << 3,
    WIDE = 1 << 4,
    FULL_RANGE = 1 << 5, /* the result and the other operand have f32's exponents */
    MIN_SCALE = 1 << 6,  /* no product with scale 00 has to underflow */
    ODD_ALPHA = 1 << 7,
    STORE = 1 << 8,
    NO_STORE = 1 << 9,
    BOTH_NVFP4 = 1 << 10
};

static const struct format {
    const char *name;
    const struct type *element;
    int block_size;
    unsigned properties;
} formats[] = {
    {"mxfp4", &E2M1, 32, NARROW | ANY_SCALE | E8M0_SCALE | FULL_RANGE | MIN_SCALE},
    {"mxfp6-e2m3", &E2M3, 32, NARROW | ANY_SCALE | E8M0_SCALE | FULL_RANGE | MIN_SCALE},
    {"mxfp8-e4m3", &E4M3, 32, NARROW | ANY_SCALE | E8M0_SCALE | FULL_RANGE | MIN_SCALE},
    {"mxfp8-e5m2", &E5M2, 32, NARROW | ANY_SCALE | E8M0_SCALE | FULL_RANGE | MIN_SCALE},
    {"nvfp4", &E2M1, 16, NARROW | ANY_SCALE | E4M3_SCALE},
    {"e4m3", &E4M3, 32, NARROW},
    {"bf16", &BF16, 32, WIDE | FULL_RANGE | MIN_SCALE},
    {"f16", &F16, 32, WIDE},
    {"f32", &F32, 32, WIDE | FULL_RANGE},
};

/* The correct methods, then the faults of the sum, then those of one operand. */
#define VARIANTS(X)                                                                                \
    X(BLOCK_SCALE_PRODUCT, 0)                                                                      \
    X(A_SCALE_FIRST, 0)                                                                            \
    X(B_SCALE_FIRST, 0)                                                                            \
    X(DEQUANTIZE_TO_F32, 0)                                                                        \
    X(DEQUANTIZE_TO_OUT, STORE)                                                                    \
    X(ALPHA_FIRST, 0)                                                                              \
    X(SPLIT_K, 0)                                                                                  \
    X(F16_SUM_OVERFLOWS, E4M3_SCALE)                                                               \
    X(BF16_PARTIAL_SUMS, 0)                                                                        \
    X(TF32_PARTIAL_SUMS, 0)                                                                        \
    X(TF32_SPLIT_K, 0)                                                                             \
    X(EXPONENT_WRAPS_AT_6_BITS, E8M0_SCALE | FULL_RANGE)                                           \
    X(F16_TENSOR_SCALE_PRODUCT, BOTH_NVFP4)                                                        \
    X(BF16_ALPHA, ODD_ALPHA)                                                                       \
    X(F16_ALPHA, ODD_ALPHA)                                                                        \
    X(TRUNCATING_STORE, STORE)                                                                     \
    X(LAST_TERM_DROPPED, 0)                                                                        \
    X(SUBNORMAL_SCALE_IS_ZERO, E4M3_SCALE)                                                         \
    X(SCALE_LOSES_LOW_BIT, E4M3_SCALE)                                                             \
    X(SCALE_448_IS_NAN, E4M3_SCALE)                                                                \
    X(SCALE_IS_SIGNED, E8M0_SCALE)                                                                 \
    X(SCALE_00_IS_ZERO, E8M0_SCALE | MIN_SCALE)                                                    \
    X(SCALE_IS_FLUSHED_IN_F16, E8M0_SCALE | FULL_RANGE)                                            \
    X(SCALE_SATURATES_AT_D0, E8M0_SCALE | MIN_SCALE)                                               \
    X(SCALE_OF_PREVIOUS_BLOCK, ANY_SCALE)                                                          \
    X(FIRST_TENSOR_SCALE, E4M3_SCALE)                                                              \
    X(F16_TENSOR_SCALE, E4M3_SCALE | ODD_ALPHA | NO_STORE)                                         \
    X(LARGEST_ELEMENT_IS_LOWER, NARROW)                                                            \
    X(SUBNORMAL_ELEMENT_IS_ZERO, NARROW)                                                           \
    X(NEGATIVE_ZERO_IS_NAN, 0)                                                                     \
    X(ELEMENT_LOSES_LOW_BITS, WIDE)

#define DECLARE_ID(name, requirements) name,
#define DECLARE_ROW(name, requirements) {#name, requirements},
enum variant {
    VARIANTS(DECLARE_ID) VARIANT_COUNT,
    FIRST_FAULT = F16_SUM_OVERFLOWS,
    FIRST_OPERAND_FAULT = SUBNORMAL_SCALE_IS_ZERO,
    NO_FAULT = BLOCK_SCALE_PRODUCT
};
static const struct {
    const char *name;
    unsigned requirements;
} variants[] = {VARIANTS(DECLARE_ROW)};

constexpr int STEP_LENGTH = 16;
constexpr int MAX_FILE_SIZE = 1 << 20;

struct operand {
    const struct format *format;
    int row_count;
    enum variant fault;
    uint8_t elements[MAX_FILE_SIZE], scales[MAX_FILE_SIZE];
    float tensor_scales[MAX_FILE_SIZE / sizeof(float)];
};

static struct operand a, b;
static const struct type *out;
static int batch_size, length;
static float alpha;

static float decode(const struct type *type, unsigned code)
{
    const unsigned sign = 1U << (type->bit_width - 1), one = 1U << type->fraction_bits;
    const int field = (int)((code & ~sign) >> type->fraction_bits);
    const float magnitude = ldexpf((float)(code % one + (field ? one : 0)),
                                   (field ? field : 1) - type->bias - type->fraction_bits);
    return code & sign ? -magnitude : magnitude;
}

static float round_to(const struct type *type, float value, float (*round_function)(float))
{
    if (!isfinite(value) || value == 0 || type == &F32)
        return value;
    const int exponent = (int)fmaxf(logbf(value), (float)(1 - type->bias)) - type->fraction_bits;
    const float rounded = ldexpf(round_function(ldexpf(value, -exponent)), exponent);
    return fabsf(rounded) > decode(type, type->max_code) ? copysignf(INFINITY, value) : rounded;
}

static float read_element(const struct operand *operand, int row, int lane)
{
    const struct type *type = operand->format->element;
    const size_t index = (size_t)row * (size_t)length + (size_t)lane;
    const size_t size = (size_t)(type->bit_width + 7) / 8;
    const unsigned sign = 1U << (type->bit_width - 1);
    unsigned code = type == &E2M1 ? operand->elements[index / 2] >> index % 2 * 4 & 15U : 0;
    for (size_t i = 0; type != &E2M1 && i < size; i++)
        code |= (unsigned)operand->elements[index * size + i] << 8 * i;
    if (operand->fault == LARGEST_ELEMENT_IS_LOWER && (code & ~sign) == type->max_code)
        code--;
    if (operand->fault == SUBNORMAL_ELEMENT_IS_ZERO && (code & ~sign) >> type->fraction_bits == 0)
        code = 0;
    if (operand->fault == ELEMENT_LOSES_LOW_BITS)
        code &= type == &F32 ? ~0x1fffU : ~1U;
    return operand->fault == NEGATIVE_ZERO_IS_NAN && code == sign ? NAN : decode(type, code);
}

static float read_scale(const struct operand *operand, int row, int lane)
{
    const struct format *format = operand->format;
    const int block_count = (length + format->block_size - 1) / format->block_size;
    const int block = lane / format->block_size;
    const bool is_stale = operand->fault == SCALE_OF_PREVIOUS_BLOCK && block == block_count / 2;
    const uint8_t code = operand->scales[row * block_count + block - is_stale];
    if (!(format->properties & ANY_SCALE))
        return 1;
    switch (operand->fault) {
    case SUBNORMAL_SCALE_IS_ZERO:
        return code < 8 ? 0 : decode(&E4M3, code);
    case SCALE_LOSES_LOW_BIT:
        return decode(&E4M3, code < 8 ? code : code & ~1U);
    case SCALE_448_IS_NAN:
        return code == 0x7e ? NAN : decode(&E4M3, code);
    case SCALE_IS_SIGNED:
        return ldexpf(1, (int8_t)code - 127);
    case SCALE_00_IS_ZERO:
        return code ? ldexpf(1, code - 127) : 0;
    case SCALE_IS_FLUSHED_IN_F16:
        return code < 127 - 14 ? 0 : ldexpf(1, code - 127);
    case SCALE_SATURATES_AT_D0:
        return ldexpf(1, (code < 0xd0 ? code : 0xd0) - 127);
    default:
        return format->properties & E4M3_SCALE ? decode(&E4M3, code) : ldexpf(1, code - 127);
    }
}

static float read_tensor_scale(const struct operand *operand, int row)
{
    if (!(operand->format->properties & E4M3_SCALE))
        return 1;
    const float scale =
        operand->tensor_scales[operand->fault == FIRST_TENSOR_SCALE ? 0 : row / operand->row_count];
    return operand->fault == F16_TENSOR_SCALE ? round_to(&F16, scale, rintf) : scale;
}

static float dequantize(const struct operand *operand, int row, int lane, const struct type *type)
{
    const float scale = read_scale(operand, row, lane) * read_tensor_scale(operand, row);
    const float value = read_element(operand, row, lane) * scale;
    return operand->format->properties & NARROW ? round_to(type, value, rintf) : value;
}

/* A chain of f32 additions, from the last lane down. */
static float sum_dequantized(enum variant variant, int i, int j)
{
    const struct type *type = variant == DEQUANTIZE_TO_OUT ? out : &F32;
    const float factor = variant == ALPHA_FIRST ? alpha : 1;
    float sum = 0;
    for (int lane = length - 1; lane >= 0; lane--)
        sum += factor * dequantize(&a, i, lane, type) * dequantize(&b, j, lane, type);
    return variant == ALPHA_FIRST ? sum : sum * alpha;
}

static float sum_step(enum variant variant, int i, int j, int first_lane)
{
    const int end_lane = length - (variant == LAST_TERM_DROPPED);
    const float a_scale = read_scale(&a, i, first_lane), b_scale = read_scale(&b, j, first_lane);
    float sum = 0;
    for (int lane = first_lane; lane < first_lane + STEP_LENGTH && lane < end_lane; lane++)
        sum += read_element(&a, i, lane) * read_element(&b, j, lane);
    if (variant == EXPONENT_WRAPS_AT_6_BITS)
        return ldexpf(sum, ((ilogbf(a_scale) + ilogbf(b_scale) + 32) & 63) - 32);
    if (variant == A_SCALE_FIRST)
        return sum * a_scale * b_scale;
    return variant == B_SCALE_FIRST ? sum * b_scale * a_scale : sum * (a_scale * b_scale);
}

static float sum_steps(enum variant variant, int i, int j)
{
    const bool is_split = variant == SPLIT_K || variant == TF32_SPLIT_K;
    const struct type *type = variant == BF16_PARTIAL_SUMS   ? &BF16
                              : variant == TF32_PARTIAL_SUMS ? &TF32
                                                             : &F32;
    float sums[3] = {}, total = 0;
    for (int lane = 0; lane < length; lane += STEP_LENGTH) {
        float *sum = &sums[is_split ? 3 * lane / length : 0];
        *sum = round_to(type, *sum + sum_step(variant, i, j, lane), rintf);
    }
    for (int n = 0; n < 3; n++)
        total += round_to(variant == TF32_SPLIT_K ? &TF32 : &F32, sums[n], rintf);
    return variant == F16_SUM_OVERFLOWS && fabsf(total) > 65504 ? total * INFINITY : total;
}

static float compute_output(enum variant variant, int i, int j)
{
    if (variant >= DEQUANTIZE_TO_F32 && variant <= ALPHA_FIRST)
        return sum_dequantized(variant, i, j);
    const float tensor_scales =
        round_to(variant == F16_TENSOR_SCALE_PRODUCT ? &F16 : &F32,
                 read_tensor_scale(&a, i) * read_tensor_scale(&b, j), rintf);
    const struct type *alpha_type = variant == BF16_ALPHA  ? &BF16
                                    : variant == F16_ALPHA ? &F16
                                                           : &F32;
    return sum_steps(variant, i, j) * (tensor_scales * round_to(alpha_type, alpha, rintf));
}

static FILE *open_file(const char *prefix, const char *name, const char *suffix, const char *mode)
{
    char path[256];
    snprintf(path, sizeof path, "%s%s%s.bin", prefix, name, suffix);
    FILE *file = fopen(path, mode);
    if (!file) {
        perror(path);
        exit(2);
    }
    return file;
}

static unsigned get_properties(const struct operand *operand, const struct operand *other)
{
    const unsigned shared = FULL_RANGE | MIN_SCALE, own = operand->format->properties;
    unsigned properties = (own & ~shared) | (out == &F32 ? NO_STORE : STORE);
    if (out != &F16)
        properties |= (own & other->format->properties & shared) |
                      (own & other->format->properties & E4M3_SCALE ? BOTH_NVFP4 : 0);
    return alpha == 1 ? properties : (properties & ~MIN_SCALE) | ODD_ALPHA;
}

/* `operand` is the one that a fault of an operand alters. */
static void run_variant(enum variant variant, struct operand *operand)
{
    const char *prefix = variant < FIRST_OPERAND_FAULT ? "" : operand == &a ? "A_" : "B_";
    if (variants[variant].requirements & ~get_properties(operand, operand == &a ? &b : &a))
        return;
    FILE *file = open_file(prefix, variants[variant].name, "", "wb");
    operand->fault = variant;
    for (int i = 0; i < batch_size * a.row_count; i++) {
        for (int column = 0; column < b.row_count; column++) {
            const float result =
                round_to(out, compute_output(variant, i, i / a.row_count * b.row_count + column),
                         variant == TRUNCATING_STORE ? truncf : rintf);
            fwrite(&result, sizeof result, 1, file);
        }
    }
    operand->fault = NO_FAULT;
    fclose(file);
    printf("%s%s %d\n", prefix, variants[variant].name, variant >= FIRST_FAULT);
}

static const struct format *find_format(const char *name)
{
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
        if (strcmp(formats[i].name, name) == 0)
            return &formats[i];
    fprintf(stderr, "unknown format %s\n", name);
    exit(2);
}

static void read_array(void *array, const char *directory, const char *name, const char *suffix)
{
    FILE *file = open_file(directory, name, suffix, "rb");
    if (fread(array, 1, MAX_FILE_SIZE, file) == MAX_FILE_SIZE) {
        fprintf(stderr, "%s%s has %d bytes or more\n", name, suffix, MAX_FILE_SIZE);
        exit(2);
    }
    fclose(file);
}

static void read_operand(struct operand *operand, const char *directory, const char *name)
{
    read_array(operand->elements, directory, name, "");
    if (operand->format->properties & ANY_SCALE)
        read_array(operand->scales, directory, name, "_scale");
    if (operand->format->properties & E4M3_SCALE)
        read_array(operand->tensor_scales, directory, name, "_scale_2");
}

static int parse_size(const char *text)
{
    return (int)strtol(text, nullptr, 10);
}

int main(int argc, char **argv)
{
    if (argc != 10)
        return 2;
    a.format = find_format(argv[2]);
    b.format = find_format(argv[3]);
    out = find_format(argv[4])->element;
    batch_size = parse_size(argv[5]);
    a.row_count = parse_size(argv[6]);
    b.row_count = parse_size(argv[7]);
    length = parse_size(argv[8]);
    alpha = strtof(argv[9], nullptr);
    read_operand(&a, argv[1], "/a");
    read_operand(&b, argv[1], "/b");
    for (enum variant variant = 0; variant < VARIANT_COUNT; variant++) {
        run_variant(variant, &b);
        if (variant >= FIRST_OPERAND_FAULT)
            run_variant(variant, &a);
    }
    return 0;
}
