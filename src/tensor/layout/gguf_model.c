/* The table of weights that llama.cpp loads in quantized types. */
#include "tensor/layout/gguf_model.h"

#include <fnmatch.h>
#include <string.h>

#include "format/keys.h"
#include "tensor/layout/conventions.h"

/*
 * The weights that llama.cpp only multiplies by or looks rows up in, which can have any of its
 * types. It rejects a file with an array that it does not use, such as token_embd.scale, and an
 * NVFP4 weight that it multiplies by must have a scale.
 */
/* clang-format off */
static const struct weight_rule {
    const char *pattern; /* of fnmatch with FNM_EXTMATCH */
    enum mx_gguf_support nvfp4_support;
} weight_rules[] = {
    {"blk.+([0-9]).attn_@(q|k|v|qkv|gate|output).weight", MX_GGUF_SUPPORTED},
    {"blk.+([0-9]).ffn_@(gate|up|down)?(_exps|_shexp).weight", MX_GGUF_SUPPORTED},
    {"blk.+([0-9]).ssm_@(in|out|alpha|beta).weight", MX_GGUF_SUPPORTED},
    {"output.weight", MX_GGUF_ON_REQUEST},
    {"blk.+([0-9]).@(ffn_gate_up_exps|attn_q_[ab]|attn_kv_a_mqa|attn_kv_b).weight", MX_GGUF_ON_REQUEST},
    {"?(per_layer_)token_embd.weight", MX_GGUF_UNSUPPORTED},
    {"blk.+([0-9]).@(attn_[kv]_b|ssm_x|ssm_ba|shortconv.@(in|out)_proj).weight", MX_GGUF_UNSUPPORTED},
    {"blk.+([0-9]).@(time|channel)_mix_@(key|value|receptance|gate|output).weight", MX_GGUF_UNSUPPORTED},
    {"@(enc|dec|v|a).blk.+([0-9]).@(?(cross_)attn_@(q|k|v|qkv|o|out)|ffn_@(gate|up|down)).weight", MX_GGUF_UNSUPPORTED},
};
/* clang-format on */

bool mx_is_gguf_model(const struct mx_checkpoint *checkpoint)
{
    for (size_t i = 0; checkpoint->gguf.has_architecture && i < checkpoint->array_count; i++)
        if (strstr(checkpoint->arrays[i].name, "blk.") ||
            strstr(checkpoint->arrays[i].name, "token_embd."))
            return true;
    return false;
}

/* A wide weight may have a .scale that is a parameter of its own, as Gemma 4's experts do. */
static bool has_scale_array(const struct mx_checkpoint *checkpoint, const char *tensor_name)
{
    const struct mx_convention *convention = mx_conventions;
    struct mx_name_buffer name;
    while (convention->library != MX_LIBRARY_GGML)
        convention++;
    return mx_format_member_name(&name, convention, tensor_name, MX_MEMBER_MULTIPLIER) &&
           mx_find_array(checkpoint, name.text);
}

static const struct weight_rule *find_weight_rule(const char *tensor_name)
{
    for (size_t i = 0; i < MX_ARRAY_SIZE(weight_rules); i++)
        if (fnmatch(weight_rules[i].pattern, tensor_name, FNM_EXTMATCH) == 0)
            return &weight_rules[i];
    return nullptr;
}

bool mx_is_gguf_scale_supported(const char *tensor_name)
{
    const struct weight_rule *rule = find_weight_rule(tensor_name);
    return rule && rule->nvfp4_support != MX_GGUF_UNSUPPORTED;
}

enum mx_gguf_support mx_get_gguf_support(const struct mx_checkpoint *model, const char *tensor_name,
                                         int operand)
{
    if (!model) /* another tool may add a model's metadata later */
        return operand == MX_NVFP4 && strcmp(tensor_name, "token_embd.weight") == 0
                   ? MX_GGUF_ON_REQUEST
                   : MX_GGUF_SUPPORTED;
    if (operand == MX_UNSCALED_OPERAND(MX_F32))
        return MX_GGUF_SUPPORTED;
    if (mx_get_gguf_file_type(operand) < 0 ||
        (mx_is_scaled_operand(operand) && has_scale_array(model, tensor_name)))
        return MX_GGUF_UNSUPPORTED;
    const struct weight_rule *rule = find_weight_rule(tensor_name);
    if (!rule)
        return MX_GGUF_UNSUPPORTED;
    return operand == MX_NVFP4 ? rule->nvfp4_support : MX_GGUF_SUPPORTED;
}

int mx_get_gguf_file_type(int operand)
{
    static const struct {
        int operand, file_type; /* enum llama_ftype */
    } file_types[] = {{MX_UNSCALED_OPERAND(MX_F32), 0},
                      {MX_UNSCALED_OPERAND(MX_F16), 1},
                      {MX_UNSCALED_OPERAND(MX_BF16), 32},
                      {MX_MXFP4, 38},
                      {MX_NVFP4, 39}};
    for (size_t i = 0; i < MX_ARRAY_SIZE(file_types); i++)
        if (file_types[i].operand == operand)
            return file_types[i].file_type;
    return -1;
}
