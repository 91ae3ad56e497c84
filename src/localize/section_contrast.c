/* Runs the learner on a table with a row for each section. */
#include "localize/section_contrast.h"

#include "base/memory.h"
#include "base/text.h"
#include "localize/learner.h"

/* A run has few sections, and the statement is exact for them, so it needs no further evidence. */
constexpr double MIN_EVIDENCE_BITS = -4;

struct type_list {
    char text[128];
};

/* The values of an enumerated feature that is a type's id. */
static struct type_list format_type_list(void)
{
    struct type_list list = {};
    for (int id = 0; id < MX_TYPE_COUNT; id++)
        MX_APPEND_TEXT(list.text, "%s%s", id ? "|" : "", mx_types[id].name);
    return list;
}

static void add_type_feature(struct mx_feature_table *table, const char *subject,
                             const struct mx_type *type)
{
    MX_ADD_FEATURE(table, ENUM, 0, type ? (int)(type - mx_types) : MX_UNDEFINED, "%s is {%s}",
                   subject, format_type_list().text);
}

static void add_section_row(struct mx_feature_table *table, const struct mx_section *section,
                            bool is_failed)
{
    const struct mx_port *ports = section->ports;
    const bool is_dot = section->operation == MX_DOT;
    add_type_feature(table, is_dot ? "a's element type" : "the input type", ports[MX_X].type);
    add_type_feature(table, "b's element type", ports[MX_Y].type);
    add_type_feature(table, "the result type", ports[MX_RESULT].type);
    MX_ADD_FEATURE(table, FLAG, 0, ports[MX_X_TENSOR].lane_count > 0,
                   "there is {a|no} tensor scale");
    if (section->operation == MX_ENCODE)
        MX_ADD_FEATURE(table, FLAG, 0, section->keys.overflow == MX_SAT,
                       "overflow is {sat|not sat}");
    if (is_dot) {
        const size_t length = ports[MX_X].lane_count, block_size = (size_t)section->keys.block;
        MX_ADD_FEATURE(table, FLAG, 0, section->keys.addend, "there is {an|no} addend");
        MX_ADD_FEATURE(table, FLAG, 0, section->keys.a != section->keys.b,
                       "a and b have {different formats|the same format}");
        MX_ADD_FEATURE(table, FLAG, 0, length % block_size != 0, "the last block is {short|full}");
        MX_ADD_FEATURE(table, FLAG, 0, length > block_size,
                       "there {are several blocks|is one block}");
        MX_ADD_FEATURE(table, NUMBER, 1, (int)mx_ceil_divide(length, block_size),
                       "the number of blocks");
    }
    mx_feature_table_end_row(table, is_failed);
}

struct mx_contrast_text mx_describe_section_contrast(const struct mx_run_result *result,
                                                     enum mx_operation operation)
{
    struct mx_contrast_text contrast = {};
    struct mxref_error ignored_error;
    [[gnu::cleanup(mx_feature_table_free)]] struct mx_feature_table *table =
        mx_feature_table_create(result->section_count, &ignored_error);
    size_t failed_count = 0;
    for (size_t i = 0; table && i < result->section_count; i++) {
        const struct mx_section_result *section = result->sections[i];
        const enum mx_outcome outcome = mx_get_section_outcome(section);
        if (section->section.operation != operation ||
            (outcome != MX_SECTION_PASSED && outcome != MX_SECTION_FAILED))
            continue;
        add_section_row(table, &section->section, outcome == MX_SECTION_FAILED);
        failed_count += outcome == MX_SECTION_FAILED;
    }
    struct mx_condition_list list;
    if (failed_count == 0 ||
        !mx_learn_conditions(&list, table,
                             (struct mx_learner_options){failed_count, MIN_EVIDENCE_BITS},
                             &ignored_error) ||
        list.count != 1 || list.remainder.failed || list.conditions->counts.passed)
        return contrast;
    MX_APPEND_TEXT(contrast.text, "%s fails only in sections where ",
                   mx_operations[operation].name);
    mx_append_condition(contrast.text, sizeof contrast.text, list.conditions);
    MX_APPEND_TEXT(contrast.text, ": all %zu such sections fail, and none of the %zu others",
                   failed_count, list.remainder.passed);
    return contrast;
}
