/* The table of library conventions, and the array names that follow from it. */
#include "tensor/layout/conventions.h"

#include <stdio.h>
#include <string.h>

const char *const mx_library_names[] = {
    "mxref", "modelopt", "compressed-tensors", "torchao",  "gpt-oss",          "openai",
    "mlx",   "ggml",     "transformers",       "deepseek", "modelopt-experts", nullptr};

constexpr int MXFP8 = 1 << MX_MXFP8_E4M3;
constexpr int MXFP6 = 1 << MX_MXFP6_E2M3;
constexpr int MXFP4 = 1 << MX_MXFP4;
constexpr int FP4 = MXFP4 | 1 << MX_NVFP4;
constexpr int ALL_FORMATS = (1 << MX_FORMAT_COUNT) - 1;
constexpr int TORCHAO_FORMATS = FP4 | MXFP6 | MXFP8 | 1 << MX_MXFP6_E3M2 | 1 << MX_MXFP8_E5M2;

/* clang-format off */
#define WRITABLE(library, formats, tensor_suffix, ...) {library, formats, tensor_suffix, {__VA_ARGS__}, false}
#define READ_ONLY(library, formats, tensor_suffix, ...) {library, formats, tensor_suffix, {__VA_ARGS__}, true}
const struct mx_convention mx_conventions[] = {
    /*       library                        formats          tensor     elements   scales           multiplier           divisor */
    WRITABLE(MX_LIBRARY_MXREF,              ALL_FORMATS,     "",        "",        "_scale",        "_scale_2",          "_global_scale"),
    WRITABLE(MX_LIBRARY_MODELOPT,           FP4 | MXFP8,     "",        "",        "_scale",        "_scale_2",          nullptr),
    WRITABLE(MX_LIBRARY_COMPRESSED_TENSORS, FP4 | MXFP6,     "",        "_packed", "_scale",        nullptr,             "_global_scale"),
    WRITABLE(MX_LIBRARY_COMPRESSED_TENSORS, MXFP8,           "",        "",        "_scale",        nullptr,             nullptr),
    WRITABLE(MX_LIBRARY_TORCHAO,            TORCHAO_FORMATS, "",        "_qdata",  "_scale",        "_per_tensor_scale", nullptr),
    WRITABLE(MX_LIBRARY_GPT_OSS,            MXFP4,           "",        "_blocks", "_scales",       nullptr,             nullptr),
    WRITABLE(MX_LIBRARY_OPENAI,             MXFP4,           "",        ".blocks", ".scales",       nullptr,             nullptr),
    WRITABLE(MX_LIBRARY_MLX,                FP4 | MXFP8,     ".weight", ".weight", ".scales",       nullptr,             nullptr),
    WRITABLE(MX_LIBRARY_GGML,               FP4,             ".weight", ".weight", nullptr,         ".scale",            nullptr),
    WRITABLE(MX_LIBRARY_GGML,               FP4,             "",        "",        nullptr,         ".scale",            nullptr),
    READ_ONLY(MX_LIBRARY_TRANSFORMERS,      MXFP4 | MXFP8,   "",        "",        "_scale_inv",    nullptr,             nullptr),
    READ_ONLY(MX_LIBRARY_DEEPSEEK,          MXFP4 | MXFP8,   ".weight", ".weight", ".scale",        nullptr,             nullptr),
    READ_ONLY(MX_LIBRARY_MODELOPT_EXPERTS,  FP4 | MXFP8,     "",        "",        "_weight_scale", "_weight_scale_2",   nullptr),
    {0},
};
/* clang-format on */

/* torchao names the members of P.weight P._weight_qdata and so on. */
bool mx_format_member_name(struct mx_name_buffer *name, const struct mx_convention *convention,
                           const char *tensor_name, enum mx_tensor_member member)
{
    const char *dot = strrchr(tensor_name, '.'), *suffix = convention->suffixes[member];
    const bool is_torchao = convention->library == MX_LIBRARY_TORCHAO;
    if (!suffix || !mx_has_suffix(tensor_name, convention->tensor_suffix) || (is_torchao && !dot))
        return false;
    const int prefix_length = is_torchao
                                  ? (int)(dot - tensor_name)
                                  : (int)(strlen(tensor_name) - strlen(convention->tensor_suffix));
    return snprintf(name->text, sizeof name->text, "%.*s%s%s%s", prefix_length, tensor_name,
                    is_torchao ? "._" : "", is_torchao ? dot + 1 : "",
                    suffix) < (int)sizeof name->text;
}

bool mx_derive_tensor_name(struct mx_name_buffer *name, const struct mx_convention *convention,
                           const char *elements_name)
{
    const char *suffix = convention->suffixes[MX_MEMBER_ELEMENTS];
    if (!mx_has_suffix(elements_name, suffix) ||
        snprintf(name->text, sizeof name->text, "%.*s%s",
                 (int)(strlen(elements_name) - strlen(suffix)), elements_name,
                 convention->tensor_suffix) >= (int)sizeof name->text)
        return false;
    if (convention->library != MX_LIBRARY_TORCHAO)
        return true;
    char *dot = strrchr(name->text, '.');
    if (!dot || dot[1] != '_')
        return false;
    memmove(dot + 1, dot + 2, strlen(dot + 1));
    return true;
}

struct mx_name_buffer mx_format_layout_key(const char *tensor_name)
{
    struct mx_name_buffer key;
    snprintf(key.text, sizeof key.text, "mxref:%s", tensor_name);
    return key;
}

enum mx_packing mx_get_library_packing(enum mx_library library, int bit_width)
{
    if (bit_width == 4)
        return library == MX_LIBRARY_GGML ? MX_PACKING_HALVES : MX_PACKING_PAIRS;
    return bit_width == 6 && library == MX_LIBRARY_COMPRESSED_TENSORS ? MX_PACKING_DENSE
                                                                      : MX_PACKING_BYTES;
}

const char *mx_get_torchao_type(int format)
{
    static const char *const names[MX_FORMAT_COUNT] = {[MX_MXFP8_E4M3] = "float8_e4m3fn",
                                                       [MX_MXFP8_E5M2] = "float8_e5m2",
                                                       [MX_MXFP6_E2M3] = "fp6_e2m3",
                                                       [MX_MXFP6_E3M2] = "fp6_e3m2",
                                                       [MX_MXFP4] = "float4_e2m1fn_x2"};
    return names[format];
}
