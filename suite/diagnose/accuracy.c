/*
 * Injects catalogue faults into the answers to smoke cases, and measures how often each is named.
 */
#include <stdio.h>
#include <stdlib.h>

#include "support/diagnosed.h"

static size_t get_trial_count(void)
{
    const char *text = getenv("TRIALS");
    return text ? strtoul(text, nullptr, 10) : 40;
}

static struct fixture *draw_section(struct mx_random *random)
{
    struct mx_selection selection = {.has_operation = true};
    struct mx_plan plan;
    struct mxref_error error;
    selection.operation = mx_random_draw_below(random, MX_OPERATION_COUNT);
    if (mx_operations[selection.operation].has_blocks &&
        mx_random_draw_below(random, MX_FORMAT_COUNT) == 0)
        mx_key_set(&selection.keys, MX_GET_KEY(format), MX_NVFP4);
    ck_assert(mx_plan_init(&plan, &selection, MX_PLAN_EXTENDED, &error));
    struct fixture *cases = generate_cases(
        MX_DEFAULT_SEED, 0, "%s",
        mx_format_section(&plan.sections[mx_random_draw_below(random, plan.section_count)]).text);
    mx_plan_free(&plan);
    return cases;
}

/* Draws a fault uniformly, and restricts it to one lane with probability 1/2 where that applies. */
static struct mx_mutant draw_mutant(struct mx_random *random, const struct mx_section *section)
{
    struct mxref_error error;
    size_t count = 0, fault_count = 0, variant_count = 0;
    struct mx_mutant *mutants = mx_list_all_lane_mutants(section, &count, &error), all_lanes = {0},
                     single_lane;
    const struct mx_fault *fault = nullptr;
    for (size_t i = 0; i < count; i++)
        if ((i == 0 || mutants[i].fault != mutants[i - 1].fault) &&
            mx_random_draw_below(random, ++fault_count) == 0)
            fault = mutants[i].fault;
    for (size_t i = 0; i < count; i++)
        if (mutants[i].fault == fault && mx_random_draw_below(random, ++variant_count) == 0)
            all_lanes = mutants[i];
    free(mutants);
    size_t lane = mx_random_draw_below(random, section->ports[MX_X].lane_count);
    return mx_random_draw_bool(random) &&
                   mx_mutant_restrict_to_lane(&single_lane, &all_lanes, lane, section)
               ? single_lane
               : all_lanes;
}

static bool has_same_answers(const struct fixture *cases, const struct mx_fault_set *faults,
                             const struct fixture *answers)
{
    struct fixture *other_answers = simulate_answers(cases, faults);
    bool is_same =
        mx_has_same_outputs(&other_answers->batch, &answers->batch, 0, cases->batch.row_count);
    fixture_free(other_answers);
    return is_same;
}

/* Each fault must fail by itself, and change some answer when combined with the other. */
static bool are_all_observable(const struct fixture *cases, const struct mx_fault_set *faults,
                               const struct fixture *answers)
{
    bool is_observable = check_batch(&answers->batch).failed_count > 0;
    for (size_t i = 0; is_observable && faults->count > 1 && i < faults->count; i++) {
        const struct mx_fault_set other_faults = mx_fault_set_copy_without(faults, i);
        struct fixture *other_answers = simulate_answers(cases, &other_faults);
        is_observable = check_batch(&other_answers->batch).failed_count > 0 &&
                        !has_same_answers(cases, &other_faults, answers);
        fixture_free(other_answers);
    }
    return is_observable;
}

enum fault_match : int {
    MATCH_NONE,
    MATCH_EQUIVALENT, /* a different fault that gives the same answer to every case */
    MATCH_SAME_FAULT
};

static bool has_commoner_fault(const struct mx_section_result *section, size_t index)
{
    for (size_t i = 0; i < section->cause_count; i++)
        if (*section->causes[i].fault &&
            section->causes[i].case_count > section->causes[index].case_count)
            return true;
    return false;
}

static enum fault_match classify_match(const struct fixture *cases, const struct fixture *answers,
                                       struct mx_fault_set faults, size_t injected_index,
                                       const struct mx_section_result *section)
{
    const struct mx_fault *fault = faults.mutants[injected_index].fault;
    enum fault_match best = MATCH_NONE;
    for (size_t i = 0; i < section->cause_count; i++) {
        const char *name = section->causes[i].fault;
        if (!*name || (faults.count == 1 && has_commoner_fault(section, i)))
            continue;
        struct mxref_error error;
        ck_assert(mx_mutant_parse(&faults.mutants[injected_index], &name, &error));
        if (faults.mutants[injected_index].fault == fault)
            return MATCH_SAME_FAULT;
        best = has_same_answers(cases, &faults, answers) ? MATCH_EQUIVALENT : best;
    }
    return best;
}

static void print_miss(const struct mx_fault_set *faults, const struct mx_section_result *section)
{
    printf("%s\n", mx_format_section(&section->section).text);
    for (size_t i = 0; i < faults->count; i++)
        printf("    injected %s\n", mx_mutant_format(&faults->mutants[i]).text);
    for (size_t i = 0; i < section->cause_count; i++)
        printf("    named    %s\n", *section->causes[i].fault ? section->causes[i].fault : "none");
}

/* Replaces one answer in ten by the right one, and one in fifty by that of the previous case. */
static void perturb_answers(const struct fixture *answers, const struct fixture *cases,
                            struct mx_random *random)
{
    for (size_t row = 1; row < cases->batch.row_count; row++) {
        size_t percentile = mx_random_draw_below(random, 100);
        const struct mx_batch source = mx_batch_slice(&cases->batch, row - (percentile < 2), 1);
        if (percentile < 12)
            mx_batch_copy(&answers->batch, row, &source, MX_OUTPUTS);
    }
}

/* Returns the fraction of trials in which all `fault_count` faults are named. */
static double measure_accuracy(size_t fault_count, bool is_perturbed, size_t trial_count)
{
    size_t match_counts[MATCH_SAME_FAULT + 1] = {0};
    double max_seconds = 0;
    for (size_t completed_count = 0, draw = 0; completed_count < trial_count; draw++) {
        struct mx_random random = create_test_random(2 * draw + fault_count);
        struct fixture *cases = draw_section(&random);
        struct mx_fault_set faults = {0};
        while (faults.count < fault_count)
            faults.mutants[faults.count++] = draw_mutant(&random, &cases->section);
        struct fixture *answers = simulate_answers(cases, &faults);
        if (are_all_observable(cases, &faults, answers)) {
            struct mx_run_result result = {0};
            struct fixture *observed = simulate_answers(cases, &faults);
            if (is_perturbed)
                perturb_answers(observed, cases, &random);
            double seconds = time_diagnosis(&result, observed);
            fixture_free(observed);
            enum fault_match worst = MATCH_SAME_FAULT;
            for (size_t i = 0; i < fault_count; i++) {
                enum fault_match match =
                    classify_match(cases, answers, faults, i, result.sections[0]);
                worst = MX_MIN(worst, match);
            }
            if (worst == MATCH_NONE)
                print_miss(&faults, result.sections[0]);
            match_counts[worst]++;
            max_seconds = MX_MAX(max_seconds, seconds);
            mx_run_result_free(&result);
            completed_count++;
        }
        fixture_free(answers);
        fixture_free(cases);
    }
    printf(
        "%zu at once%s: of %zu trials, %zu named, %zu by a name that gives the same answers, %zu "
        "missed; the slowest took %.2f s\n",
        fault_count, is_perturbed ? ", perturbed" : "", trial_count, match_counts[MATCH_SAME_FAULT],
        match_counts[MATCH_EQUIVALENT], match_counts[MATCH_NONE], max_seconds);
    fflush(stdout);
    return 1 - (double)match_counts[MATCH_NONE] / (double)trial_count;
}

START_TEST(test_diagnosis_names_single_fault_first)
{
    ck_assert_double_ge(measure_accuracy(1, false, get_trial_count()), 0.95);
}
END_TEST

START_TEST(test_diagnosis_names_both_of_two_faults)
{
    ck_assert_double_ge(measure_accuracy(2, false, get_trial_count() / 2), 0.8);
}
END_TEST

START_TEST(test_diagnosis_names_nearest_fault_of_perturbed_answers)
{
    ck_assert_double_ge(measure_accuracy(1, true, get_trial_count() / 4), 0.6);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, test_diagnosis_names_single_fault_first);
    tcase_add_test(tests, test_diagnosis_names_both_of_two_faults);
    tcase_add_test(tests, test_diagnosis_names_nearest_fault_of_perturbed_answers);
}
