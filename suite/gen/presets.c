/* The smoke level detects a one-step change of any preset parameter that affects the results. */
#include <stdio.h>
#include <string.h>

#include "format/selection.h"
#include "identify/dot_evaluator.h"
#include "support/generated.h"

/*
 * Changes that do not affect an instruction on its own operands, each with the reason. The test
 * also requires that cases from another seed do not detect them.
 */
#define NO_LATE_ADD "add-round "     /* only join=last and tree add late */
#define ONE_STEP "steps interleave " /* without join=last or interleave, steps only group */
#define UNSCALED "round-scales window-floor " /* no scales; no FP8 product is near the floor */
#define IN_RANGE "sum-overflow "              /* no FP8 sum takes an f32 addend out of range */
#define NO_WINDOW "cut window-floor widen zeros-align window=120 " /* these act on a window */
#define NEAREST "sum-overflow=ieee sum-overflow=inf "              /* to nearest, both give Inf */
#define SMALL_SCALES "round-scales window-floor sum-overflow "     /* UE4M3 reaches no end of f32 */
#define F32 "sum-type "                                            /* out is f32 */

static const struct {
    const char *section, *equivalent_changes;
} instructions[] = {
    {"acc=ada a=e5m2 b=e4m3", NO_LATE_ADD ONE_STEP UNSCALED IN_RANGE F32},
    {"acc=ada a=e4m3 b=e5m2 out=f16", NO_LATE_ADD ONE_STEP UNSCALED NEAREST},
    {"acc=hopper a=e5m2 b=e4m3", NO_LATE_ADD ONE_STEP UNSCALED IN_RANGE F32},
    {"acc=hopper a=mxfp8-e4m3", NO_LATE_ADD ONE_STEP F32},
    {"acc=hopper a=e4m3 b=e5m2 out=f16", NO_LATE_ADD ONE_STEP UNSCALED NEAREST},
    {"acc=mma-via-f16 a=e4m3 b=e5m2", UNSCALED IN_RANGE F32},
    {"acc=mma-via-f16 a=e4m3 b=e5m2 out=f16", UNSCALED NEAREST},
    {"acc=blackwell a=mxfp8-e4m3", NO_LATE_ADD ONE_STEP F32},
    {"acc=blackwell a=mxfp4", NO_LATE_ADD ONE_STEP F32},
    {"acc=blackwell-fp4 a=mxfp4", NO_LATE_ADD ONE_STEP F32 "widen "},
    {"acc=blackwell-fp4 a=nvfp4", SMALL_SCALES NO_LATE_ADD ONE_STEP F32 "widen "},
    {"acc=cdna3 a=e4m3fnuz b=e5m2fnuz", NO_LATE_ADD ONE_STEP UNSCALED IN_RANGE F32},
    {"acc=f32-chain a=mxfp8-e5m2", NO_LATE_ADD ONE_STEP NO_WINDOW NEAREST F32},
    {"acc=f32-tree a=mxfp8-e5m2", NO_WINDOW NEAREST F32},
};

/* Lists every other enum value, or the number plus and minus 1; for lanes, also half and double. */
static size_t list_adjacent_values(const struct mx_key *key, const struct mx_section *section,
                                   int *values)
{
    int value = mx_key_get(&section->keys, key);
    size_t count = 0;
    if (key->kind == MX_KEY_ENUM) {
        for (int choice = 0; key->value_names[choice]; choice++)
            if (choice != value)
                values[count++] = choice;
        return count;
    }
    if (key == MX_GET_KEY(keep))
        value = section->accumulator.kept_bits;
    if (key == MX_GET_KEY(interleave))
        value = (int)section->accumulator.run_length;
    if (mx_is_named_value(value)) {
        values[0] = key == MX_GET_KEY(window) ? key->max : key->min;
        return 1;
    }
    values[count++] = value - 1;
    values[count++] = value + 1;
    if (key == MX_GET_KEY(step) || key == MX_GET_KEY(group) || key == MX_GET_KEY(interleave)) {
        values[count++] = value / 2;
        values[count++] = value * 2;
    }
    return count;
}

static bool is_listed(const char *list, const struct mx_key *key, int value)
{
    char padded[256], name[64], pair[64];
    snprintf(padded, sizeof padded, " %s", list);
    snprintf(name, sizeof name, " %s ", key->name);
    snprintf(pair, sizeof pair, " %s=%s ", key->name, mx_format_key_value(key, value).text);
    return strstr(padded, name) || strstr(padded, pair);
}

static bool is_detected(const struct fixture *cases, const struct mx_section *device)
{
    uint64_t results[256];
    for (size_t first = 0; first < cases->batch.row_count; first += MX_ARRAY_SIZE(results)) {
        struct mx_batch slice = mx_batch_slice(
            &cases->batch, first, MX_MIN(MX_ARRAY_SIZE(results), cases->batch.row_count - first));
        struct mx_batch answers = slice;
        answers.section = device;
        answers.ports[MX_RESULT] = results;
        mx_engine_run((struct mx_engine){MX_ENGINE_EMU, 1}, &answers);
        answers.section = slice.section;
        if (!mx_has_same_outputs(&slice, &answers, 0, slice.row_count) &&
            check_batch(&answers).failed_count)
            return true;
    }
    return false;
}

START_TEST(test_smoke_detects_each_parameter_step)
{
    struct fixture *smoke_cases =
        generate_cases(MX_DEFAULT_SEED, 0, "dot length=96 addend=yes %s", instructions[_i].section);
    struct fixture *independent_cases =
        generate_cases(99, 6000, "dot length=96 addend=yes %s", instructions[_i].section);
    char undetected[1024] = "";
    const struct mx_key *key;
    for (size_t parameter = 0; (key = mx_get_dot_parameter(parameter)); parameter++) {
        int values[8];
        for (size_t i = 0, count = list_adjacent_values(key, &smoke_cases->section, values);
             i < count; i++) {
            struct mx_section device = smoke_cases->section;
            struct mxref_error ignored_error;
            mx_key_set(&device.keys, key, values[i]);
            if ((key->kind == MX_KEY_NUMBER && (values[i] < key->min || values[i] > key->max)) ||
                !mx_section_update_accumulator(&device, &ignored_error) ||
                is_detected(smoke_cases, &device))
                continue;
            bool is_detectable = is_detected(independent_cases, &device);
            if (is_detectable || !is_listed(instructions[_i].equivalent_changes, key, values[i]))
                snprintf(undetected + strlen(undetected), sizeof undetected - strlen(undetected),
                         " %s=%s%s", key->name, mx_format_key_value(key, values[i]).text,
                         is_detectable ? " (detected by other cases)" : "");
        }
    }
    ck_assert_msg(!*undetected, "%s: smoke misses%s", instructions[_i].section, undetected);
    fixture_free(smoke_cases);
    fixture_free(independent_cases);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, test_smoke_detects_each_parameter_step, 0,
                        MX_ARRAY_SIZE(instructions));
}
