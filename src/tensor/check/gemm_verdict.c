/* The verdict of `tensor check gemm`. See "Resolution" in docs/tensors.md. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "tensor/check/case_diagnosis.h"
#include "tensor/check/cause_search.h"
#include "tensor/check/verify.h"
#include "tensor/diagnose/dot_case.h"

/*
 * With fewer distinct outputs that are not close, one of the many candidates could fit by chance.
 */
constexpr int MIN_EVIDENCE_COUNT = 16;
constexpr size_t SAMPLE_SIZE = 8;

static struct mx_label format_settings(const struct mx_product *product)
{
    struct mx_label label;
    const bool rounds_operands = product->operand_rounding_type != MX_NO_TYPE;
    int length = snprintf(label.text, sizeof label.text, "alpha=%.9g", product->alpha);
    if (mx_tensor_is_present(&product->c))
        length += snprintf(label.text + length, sizeof label.text - (size_t)length, " beta=%.9g",
                           product->beta);
    snprintf(label.text + length, sizeof label.text - (size_t)length, "%s%s%s",
             mx_tensor_is_present(&product->bias) ? " bias=yes" : "",
             rounds_operands ? " round-operands=" : "",
             rounds_operands ? mx_types[product->operand_rounding_type].name : "");
    return label;
}

static const char *get_result_name(const struct mx_product_check *check)
{
    return *check->result.name ? check->result.name : "result";
}

static bool add_result(struct mx_tensor_result *result, const struct mx_product_check *check,
                       const struct mx_tensor_statistics *statistics, struct mxref_error *error)
{
    result->settings = format_settings(&check->product);
    return mx_tensor_result_add(result, get_result_name(check), &check->product.shape,
                                &check->product.section, statistics, error);
}

static bool check_full_product(struct mx_work_context work, struct mx_product_check *check,
                               struct mx_tensor_statistics *statistics, struct mxref_error *error)
{
    return mx_check_product(work, check,
                            (struct mx_check_scope){.region = mx_get_full_region(&check->result)},
                            statistics, error);
}

static bool reproduces_region(struct mx_work_context work, struct mx_product_check *check,
                              struct mx_region region, struct mx_tensor_statistics *statistics)
{
    struct mxref_error ignored_error; /* the preset does not support these operands */
    return mx_check_product(work, check,
                            (struct mx_check_scope){.region = region, .stops_early = true},
                            statistics, &ignored_error) &&
           statistics->counts.failed == 0;
}

/* The preset may start from the addend, and may keep an f16 result's sum in f32. */
static bool is_reproduced_by(int preset, struct mx_work_context work,
                             const struct mx_product_check *check, struct mx_region sample)
{
    const struct mx_product *product = &check->product;
    for (int variant = 0; variant < 4; variant++) {
        struct mx_product_check preset_check = *check;
        struct mx_keys *keys = &preset_check.product.keys;
        struct mx_tensor_statistics statistics;
        const bool starts_from_addend = variant & 1, keeps_f32 = variant & 2;
        if (keeps_f32 && !(mx_presets[preset].f16_keys && product->section.keys.out == MX_F16))
            break;
        mx_key_set(keys, MX_GET_KEY(acc), preset);
        mx_key_set(keys, MX_GET_KEY(addend), starts_from_addend);
        if (keeps_f32)
            mx_key_set(keys, MX_GET_KEY(sum_type), MX_SUM_F32);
        if (reproduces_region(work, &preset_check, sample, &statistics) &&
            mx_get_product_width(&preset_check.product) >= product->section.keys.width &&
            reproduces_region(work, &preset_check, mx_product_get_full_region(product),
                              &statistics))
            return true;
    }
    return false;
}

static const char *find_reproducing_preset(struct mx_work_context work,
                                           const struct mx_product_check *check,
                                           const struct mx_tensor_statistics *closeness_statistics)
{
    const struct mx_region sample =
        mx_get_clamped_region(closeness_statistics, closeness_statistics->mismatches->row,
                              closeness_statistics->mismatches->column, SAMPLE_SIZE, SAMPLE_SIZE);
    for (int preset = MX_FIRST_NAMED_PRESET; preset < MX_PRESET_COUNT; preset++)
        if (is_reproduced_by(preset, work, check, sample))
            return mx_presets[preset].name;
    return nullptr;
}

static bool proves_fault(const struct mx_tensor_result *result)
{
    const struct mx_tensor_statistics *statistics = &result->statistics;
    /* Next to an outlier, a conforming accumulator also drops small terms. */
    return result->cause_count > 0 && !result->causes->is_ambiguous &&
           mx_count_distinct_failures(statistics) >= MIN_EVIDENCE_COUNT &&
           statistics->out_of_range_count == 0 &&
           2 * statistics->truncatable_count < statistics->counts.failed;
}

static void describe_unresolved(struct mx_tensor_statistics *statistics,
                                const struct mx_product_check *check,
                                const struct mx_tensor_statistics *closeness_statistics)
{
    const struct mx_tensor_mismatch *first = closeness_statistics->mismatches;
    const struct mx_type *out = mx_product_get_output_type(&check->product);
    mx_set_diagnostic(&statistics->diagnostic, MX_STATUS_UNRESOLVED,
                      "%" PRIu64 " of %" PRIu64
                      " outputs of '%s' are within the interval of width=%d, but not close to the "
                      "exact product%s: [%zu,%zu] is %.6g, expected %.6g within %.3g",
                      closeness_statistics->counts.failed, closeness_statistics->counts.checked,
                      mx_sanitize_name(get_result_name(check)).text,
                      check->product.section.keys.width,
                      closeness_statistics->zero_count == closeness_statistics->counts.failed
                          ? ", and are all zero"
                          : "",
                      first->row, first->column, mx_decode_to_double(out, first->comparison.actual),
                      mx_decode_to_double(out, first->comparison.expected), first->resolution);
}

/* Every output is inside its interval, but some are not close. */
static bool decide_unresolved(struct mx_tensor_result *result, struct mx_work_context work,
                              const struct mx_product_check *check,
                              struct mx_tensor_waivers *waivers,
                              struct mx_tensor_statistics *statistics, struct mxref_error *error)
{
    struct mx_product_check closeness_check = *check;
    struct mx_tensor_statistics closeness_statistics;
    closeness_check.tests_closeness = true;
    closeness_check.waivers = statistics->counts.waived ? waivers : nullptr;
    if (!check_full_product(work, &closeness_check, &closeness_statistics, error))
        return false;
    closeness_check.waivers = nullptr;
    result->preset = find_reproducing_preset(work, check, &closeness_statistics);
    if (result->preset)
        return true;
    closeness_statistics.resolution = statistics->resolution;
    if (!add_result(result, check, &closeness_statistics, error) ||
        !mx_find_product_causes(result, work, &closeness_check, error))
        return false;
    if (proves_fault(result))
        return true;
    struct mx_tensor_result causes_only = {.options = result->options,
                                           .cause_count = result->cause_count};
    memcpy(causes_only.causes, result->causes, sizeof causes_only.causes);
    mx_tensor_result_free(result);
    *result = causes_only;
    describe_unresolved(statistics, check, &closeness_statistics);
    return true;
}

struct waived_product_check {
    struct mx_work_context work;
    struct mx_product_check check;
    struct mx_tensor_statistics *statistics;
};

static bool check_waived_product(void *context, struct mxref_error *error)
{
    struct waived_product_check *pass = context;
    const struct mx_tensor_waivers *waivers = pass->check.waivers;
    /* Without faults, a failed product is checked faster and leaves fewer outputs undecided. */
    if (waivers->excluded_mask + 1 == 1U << waivers->fault_set.count)
        pass->check.waivers = nullptr;
    mx_add_progress_total(pass->work, mx_shape_count_elements(&pass->check.result.shape));
    return check_full_product(pass->work, &pass->check, pass->statistics, error);
}

/* If the product has failed, checks it again under the waivers. */
static bool apply_waivers(struct mx_work_context work, const struct mx_product_check *check,
                          const struct mx_waivers *file, struct mx_tensor_waivers *waivers,
                          struct mx_tensor_statistics *statistics, struct mxref_error *error)
{
    struct waived_product_check pass = {.work = work, .check = *check, .statistics = statistics};
    pass.check.waivers = waivers;
    return !statistics->counts.failed || !waivers->fault_set.count ||
           mx_tensor_waivers_apply(waivers, file, check_waived_product, &pass, error);
}

/* The stages of the known faults that can have the effect of a cause; 0 if there are none. */
static unsigned get_equivalent_stages(const struct mx_tensor_cause *cause)
{
    static const struct {
        const char *kind;
        enum mx_fault_stage stage;
    } equivalents[] = {{"store-round", MX_STAGE_VALUE},     {"out", MX_STAGE_VALUE},
                       {"factor", MX_STAGE_VALUE},          {"factor", MX_STAGE_TENSOR},
                       {"factor", MX_STAGE_BLOCK_SUM},      {"subnormals", MX_STAGE_ELEMENT},
                       {"element-value", MX_STAGE_ELEMENT}, {"scale-value", MX_STAGE_FACTOR},
                       {"addend", MX_STAGE_ADDEND},         {"short-sums", MX_STAGE_KEYS},
                       {"dropped", MX_STAGE_PRODUCT},       {"dropped", MX_STAGE_BLOCK_SUM},
                       {"doubled", MX_STAGE_PRODUCT},       {"doubled", MX_STAGE_BLOCK_SUM}};
    unsigned stage_mask = 0;
    for (size_t i = 0; i < MX_ARRAY_SIZE(equivalents); i++)
        if (strcmp(cause->kind, equivalents[i].kind) == 0)
            stage_mask |= 1U << equivalents[i].stage;
    return stage_mask;
}

static bool diagnose_outputs(struct mx_tensor_result *result, const struct mx_product_check *check,
                             const struct mx_tensor_waivers *waivers, struct mxref_error *error)
{
    struct mx_failed_tensor failure = {
        .result = &check->result, .waivers = waivers, .product = &check->product};
    if (mx_is_explained(result)) {
        failure.stage_mask = get_equivalent_stages(result->causes);
        if (!failure.stage_mask)
            return true;
    }
    mx_list_failures(&failure, &result->statistics);
    if (!mx_diagnose_tensor_cases(&result->sample, &failure, error))
        return false;
    /* The causes include the keys under which the whole product passes. */
    for (size_t i = 0; i < result->sample.section_count; i++)
        if (result->sample.sections[i]->is_sampled)
            result->sample.sections[i]->passing_keys = (struct mx_keys){};
    mx_select_diagnosis(result);
    return true;
}

bool mx_verify_product(struct mx_tensor_result *result, struct mx_work_context work,
                       struct mx_product_check *check, struct mxref_error *error)
{
    struct mx_tensor_statistics statistics;
    const struct mx_tensor_counts *counts = &statistics.counts;
    mx_add_progress_total(work, mx_shape_count_elements(&check->result.shape));
    if (!check_full_product(work, check, &statistics, error))
        return false;
    struct mx_section dot_section;
    struct mx_tensor_waivers waivers = {};
    const bool is_dot = mx_get_dot_section(&check->product, &dot_section);
    if (is_dot &&
        (!mx_tensor_waivers_init(&waivers, result->options.waivers, &dot_section, error) ||
         !apply_waivers(work, check, result->options.waivers, &waivers, &statistics, error)))
        return false;
    work = mx_disable_progress(work);
    if (counts->failed)
        return add_result(result, check, &statistics, error) &&
               (result->options.skips_diagnosis ||
                (mx_find_product_causes(result, work, check, error) &&
                 (!is_dot || diagnose_outputs(result, check, &waivers, error))));
    if (counts->unresolved && !decide_unresolved(result, work, check, &waivers, &statistics, error))
        return false;
    if (result->verdict == MX_FAILED)
        return true;
    if (check->product.section.keys.acc == MX_ACC_ANY && counts->product_dependent == 0 &&
        counts->checked > counts->nonfinite)
        mx_set_diagnostic(
            &statistics.diagnostic, MX_STATUS_UNRESOLVED,
            "the product changes no output of '%s': each is what C and the bias alone "
            "would give, or zero",
            mx_sanitize_name(get_result_name(check)).text);
    return add_result(result, check, &statistics, error);
}
