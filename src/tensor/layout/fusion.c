/* The table of fused projections, and the search for a tensor's group. */
#include "tensor/layout/fusion.h"

#include <stdio.h>
#include <string.h>

/*
 * Names relative to a parent module, after llm-compressor's FUSED_MODULE_MAPPINGS and vLLM's
 * packed_modules_mapping. Rows that share a present member form one group.
 */
/* clang-format off */
static const struct fusion_rule {
    const char *members[5];
    const char *required_sibling; /* a sibling without which the row does not apply, or nullptr */
} fusion_rules[] = {
    /* Attention */
    {{"q_proj", "k_proj", "v_proj", "output_gate_proj", "indexer.index_qk_proj"}, nullptr},
    {{"wq", "wk", "wv"}, nullptr},
    {{"q", "k", "v"}, nullptr},
    {{"query", "key", "value"}, nullptr},
    {{"query_net", "key_net", "value_net"}, nullptr},
    {{"key_proj", "value_proj"}, nullptr},
    {{"wq_du", "wk_dv", "wv_dv", "wr_du"}, nullptr},
    /* Latent attention, and its compressors and indexers */
    {{"q_a_proj", "kv_a_proj_with_mqa", "g_proj"}, "q_a_proj"},
    {{"q_a_proj", "kv_proj"}, nullptr},
    {{"wq_a", "wkv_a_with_mqa", "wkv"}, nullptr},
    {{"kv_proj", "gate_proj"}, nullptr},
    {{"wkv", "wgate"}, nullptr},
    {{"wk", "weights_proj"}, nullptr},
    /* Linear attention */
    {{"in_proj_qkv", "in_proj_z"}, nullptr},
    {{"in_proj_b", "in_proj_a"}, nullptr},
    {{"q_proj", "b_proj", "f_a_proj", "g_proj", "g_a_proj"}, "f_a_proj"},
    {{"q_proj", "b_proj", "forget_gate.f_a_proj", "g_proj", "g_a_proj"}, "forget_gate.f_a_proj"},
    {{"q_proj", "b_proj"}, "f_proj"},
    {{"q_proj", "b_proj"}, "forget_gate.f_proj"},
    {{"q_proj", "g_proj"}, "a_proj"},
    /* Feed-forward layers and experts */
    {{"gate_proj", "up_proj", "dense_h_to_4h"}, nullptr},
    {{"w1", "w3"}, nullptr},
    {{"c_fc_0", "c_fc_1"}, nullptr},
    {{"fc1", "fc3"}, "fc3"},
    {{"input_mix_weight_down", "block_inject_weight"}, nullptr},
};
/* clang-format on */

/* A tensor's name is `parent_length` bytes, then a member of a rule, then `suffix`. */
struct name_parts {
    const char *name, *suffix;
    int parent_length;
};

/* Only stacked experts and bare projections lack ".weight": a tensor named q is an activation. */
static bool split_name(struct name_parts *parts, const char *name, const struct fusion_rule *rule)
{
    const char *suffix = mx_has_suffix(name, ".weight") ? ".weight" : "";
    const size_t length = strlen(name) - strlen(suffix);
    for (size_t i = 0; i < MX_ARRAY_SIZE(rule->members) && rule->members[i]; i++) {
        const char *member = rule->members[i];
        const size_t member_length = strlen(member), start = length - member_length;
        if (member_length <= length && (start == 0 || name[start - 1] == '.') &&
            memcmp(name + start, member, member_length) == 0) {
            *parts =
                (struct name_parts){.name = name, .suffix = suffix, .parent_length = (int)start};
            return *suffix || strstr(member, "_proj") || strstr(name, "experts.");
        }
    }
    return false;
}

static const struct mx_tensor_entry *
find_sibling(const struct mx_input *input, const struct name_parts *parts, const char *member)
{
    struct mx_name_buffer name;
    return snprintf(name.text, sizeof name.text, "%.*s%s%s", parts->parent_length, parts->name,
                    member, parts->suffix) < (int)sizeof name.text
               ? mx_input_find(input, name.text)
               : nullptr;
}

static void add_entry(struct mx_fused_group *group, const struct mx_tensor_entry *entry)
{
    for (size_t i = 0; i < group->count; i++)
        if (group->entries[i] == entry)
            return;
    if (entry && group->count < MX_MAX_FUSED_ENTRIES)
        group->entries[group->count++] = entry;
}

bool mx_is_fusable(const char *name)
{
    struct name_parts parts;
    for (size_t i = 0; i < MX_ARRAY_SIZE(fusion_rules); i++)
        if (split_name(&parts, name, &fusion_rules[i]))
            return true;
    return false;
}

struct mx_fused_group mx_find_fused_group(const struct mx_input *input,
                                          const struct mx_tensor_entry *entry)
{
    struct mx_fused_group group = {.entries = {entry}, .count = 1};
    for (size_t index = 0; index < group.count; index++) {
        for (const struct fusion_rule *rule = fusion_rules;
             rule < fusion_rules + MX_ARRAY_SIZE(fusion_rules); rule++) {
            struct name_parts parts;
            if (!split_name(&parts, group.entries[index]->name, rule) ||
                (rule->required_sibling && !find_sibling(input, &parts, rule->required_sibling)))
                continue;
            for (size_t i = 0; i < MX_ARRAY_SIZE(rule->members) && rule->members[i]; i++)
                add_entry(&group, find_sibling(input, &parts, rule->members[i]));
        }
    }
    return group;
}
