/*
 * Usage: classify MUTANT_COUNT SOLVER_SECONDS SMOKE_CASE_COUNT
 *
 * Prints "NUMBER CLASS METHOD" for each mutant of netlist.aig. For each hole it writes
 * hole-NUMBER.cases, a case with the mutant's answer. A SMOKE_CASE_COUNT of 0 means all the cases.
 */
#include <stdio.h>

#include "cases/writer.h"
#include "gen/gen.h"
#include "netlist/fatal.h"
#include "netlist/local_search.h"
#include "netlist/locality.h"
#include "netlist/miter.h"

constexpr size_t MAX_WITNESSES = 4;
constexpr int SEARCH_ROUND_COUNT = 8;

enum mutant_class {
    UNDECIDED,
    KILLED,
    HOLE,
    PERMITTED,
    EQUIVALENT
};
static const char *const class_names[] = {"undecided", "killed", "hole", "permitted", "equivalent"};

struct mutant {
    size_t number;
    struct mutant_logic logic;
    enum mutant_class class;
    const char *method; /* that decided the class; null until then */
    /* Uniform samples of the cases with a different, permitted answer that is not NaN. */
    struct test_case witnesses[MAX_WITNESSES];
    size_t witness_count;
    bool has_nan_difference;
};

struct campaign {
    struct unit *unit;
    struct miter_context miter;
    struct mutant *mutants;
    size_t mutant_count;
    struct mx_random random;
};

static void set_class(struct mutant *mutant, enum mutant_class class, const char *method)
{
    mutant->class = class;
    mutant->method = method;
    free_mutant_logic(&mutant->logic);
}

/* Saves `row` of the simulated batch, in which the mutant violates a rule. */
static void record_hole(const struct campaign *campaign, struct mutant *mutant,
                        const struct unit_section *section, size_t row, const char *method)
{
    struct mx_check_result result;
    verify_original(campaign->unit, section, row);
    check_answer(campaign->unit, section, mutant->logic.outputs, row, &result);

    struct mx_buffer text = {};
    struct mxref_error error;
    exit_on_failure(
        mx_write_section_header(&text, &section->section, 1, &error) &&
            mx_write_case(&text, &section->batch, row, MX_ALL_PORTS, nullptr, false, &error),
        &error);
    char path[FILENAME_MAX];
    snprintf(path, sizeof path, "hole-%zu.cases", mutant->number);
    FILE *file = fopen(path, "w");
    if (!file || fwrite(text.bytes, 1, text.length, file) != text.length || fclose(file) != 0)
        err(EXIT_ERROR, "cannot write %s", path);
    mx_buffer_free(&text);
    set_class(mutant, HOLE, method);
}

static void sample_witness(struct campaign *campaign, struct mutant *mutant,
                           struct unit_section *section, size_t row)
{
    if (is_answer_nan(section, row)) {
        mutant->has_nan_difference = true;
        return;
    }
    size_t slot = mutant->witness_count++;
    if (slot >= MAX_WITNESSES)
        slot = mx_random_draw_below(&campaign->random, mutant->witness_count);
    if (slot < MAX_WITNESSES)
        mutant->witnesses[slot] = load_case(section, row);
}

/* Returns the first row of the simulated batch that the checker rejects, or SIZE_MAX. */
static size_t find_rejected_row(struct campaign *campaign, struct mutant *mutant,
                                struct unit_section *section)
{
    size_t rows[AIG_PATTERN_COUNT];
    size_t row_count = find_differing_rows(campaign->unit, section, &mutant->logic, rows);
    for (size_t i = 0; i < row_count; i++) {
        struct mx_check_result result;
        check_answer(campaign->unit, section, mutant->logic.outputs, rows[i], &result);
        if (result.mismatch_count)
            return rows[i];
        sample_witness(campaign, mutant, section, rows[i]);
    }
    return SIZE_MAX;
}

static void run_batch(struct campaign *campaign, struct unit_section *section, enum mx_level level)
{
    simulate_original(campaign->unit, section);
    for (size_t row = 0; row < section->batch.row_count; row++)
        verify_original(campaign->unit, section, row);
    for (size_t i = 0; i < campaign->mutant_count; i++) {
        struct mutant *mutant = &campaign->mutants[i];
        size_t row = mutant->method ? SIZE_MAX : find_rejected_row(campaign, mutant, section);
        if (row != SIZE_MAX && level == MX_SMOKE)
            set_class(mutant, KILLED, "smoke");
        else if (row != SIZE_MAX)
            record_hole(campaign, mutant, section, row, "full-level");
    }
}

static void run_level(struct campaign *campaign, enum mx_level level, uint64_t case_count)
{
    const struct mx_stimulus stimulus = {
        .level = level, .seed = MX_DEFAULT_SEED, .case_count = case_count};
    struct mx_cases cases = {};
    for (size_t i = 0; i < campaign->unit->section_count; i++) {
        struct unit_section *section = &campaign->unit->sections[i];
        struct mx_schedule schedule;
        struct mxref_error error;
        mx_schedule_init(&schedule, &section->section, &stimulus);
        exit_on_failure(mx_cases_reset(&cases, &section->section, &error), &error);
        const size_t batch_size = MX_MIN(cases.capacity, AIG_PATTERN_COUNT);
        for (uint64_t index = 0; index < schedule.case_count; index += batch_size) {
            section->batch.row_count = (size_t)MX_MIN(batch_size, schedule.case_count - index);
            mx_generate_cases(&schedule, index, section->batch.row_count, &cases);
            mx_batch_copy(&section->batch, 0, &cases.batch, MX_INPUTS);
            run_batch(campaign, section, level);
        }
    }
    mx_cases_free(&cases);
}

static void simulate_case(struct unit *unit, const struct test_case *test_case)
{
    store_case(test_case, 0);
    test_case->section->batch.row_count = 1;
    simulate_original(unit, test_case->section);
}

/* Records a hole if the mutant violates a rule on `witness` or near it. Simplifies `witness`. */
static bool search_witness(struct campaign *campaign, struct mutant *mutant,
                           struct test_case *witness, const char *method)
{
    if (!search_near_case(campaign->unit, &mutant->logic, SEARCH_ROUND_COUNT, &campaign->random,
                          witness))
        return false;
    struct unit_section *section = witness->section;
    simulate_case(campaign->unit, witness);
    record_hole(campaign, mutant, section, find_rejected_row(campaign, mutant, section), method);
    return true;
}

/* For a mutant with no witness: decides its class, or finds one. */
static void solve_for_witness(struct campaign *campaign, struct mutant *mutant)
{
    struct test_case *witness = &mutant->witnesses[0];
    enum solver_status status =
        find_difference(&campaign->miter, mutant->number, mutant->has_nan_difference, witness);
    if (status == TIMED_OUT) {
        set_class(mutant, UNDECIDED, "timeout");
    } else if (status == UNSATISFIABLE && mutant->has_nan_difference) {
        set_class(mutant, PERMITTED, "proof");
    } else if (status == UNSATISFIABLE) {
        set_class(mutant, EQUIVALENT, "proof");
    } else if (!search_witness(campaign, mutant, witness, "solver")) {
        /* If the difference is in a NaN, the next miter excludes those. */
        simulate_case(campaign->unit, witness);
        verify_original(campaign->unit, witness->section, 0);
        if (is_answer_nan(witness->section, 0) && !mutant->has_nan_difference)
            mutant->has_nan_difference = true;
        else
            mutant->witness_count = 1;
    }
}

static void classify_survivor(struct campaign *campaign, struct mutant *mutant)
{
    while (mutant->witness_count == 0 && !mutant->method)
        solve_for_witness(campaign, mutant);
    const size_t witness_count = MX_MIN(mutant->witness_count, MAX_WITNESSES);
    for (size_t i = 0; i < witness_count && !mutant->method; i++)
        search_witness(campaign, mutant, &mutant->witnesses[i], "local-search");
    if (mutant->method)
        return;
    struct test_case solution;
    if (find_large_difference(&campaign->miter, mutant->number, &mutant->witnesses[0], &solution) !=
            SATISFIABLE ||
        !search_witness(campaign, mutant, &solution, "solver"))
        set_class(mutant, PERMITTED, "search");
}

static void remove_local_equivalents(struct campaign *campaign)
{
    for (size_t i = 0; i < campaign->mutant_count; i++) {
        struct mutant *mutant = &campaign->mutants[i];
        if (!mutant->method && mutant->witness_count == 0 && !mutant->has_nan_difference &&
            is_locally_equivalent(campaign->unit, mutant->number))
            set_class(mutant, EQUIVALENT, "local-proof");
    }
}

static size_t parse_number(const char *text)
{
    char *end;
    size_t number = strtoul(text, &end, 10);
    if (*text < '0' || *text > '9' || *end)
        errx(EXIT_ERROR, "'%s' is not a decimal number", text);
    return number;
}

int main(int argument_count, char **arguments)
{
    if (argument_count != 4)
        errx(EXIT_ERROR, "usage: classify MUTANT_COUNT SOLVER_SECONDS SMOKE_CASE_COUNT");
    struct unit *unit = open_unit();
    struct campaign campaign = {.unit = unit,
                                .miter = {unit, (int)parse_number(arguments[2])},
                                .mutant_count = parse_number(arguments[1]),
                                .random = mx_random_create(MX_DEFAULT_SEED, 0, 0)};
    campaign.mutants = allocate_array(campaign.mutant_count, sizeof *campaign.mutants);
    for (size_t i = 0; i < campaign.mutant_count; i++)
        campaign.mutants[i] =
            (struct mutant){.number = i + 1, .logic = extract_mutant_logic(unit, i + 1)};
    run_level(&campaign, MX_SMOKE, parse_number(arguments[3]));
    remove_local_equivalents(&campaign);
    run_level(&campaign, MX_FULL, 0);
    for (size_t i = 0; i < campaign.mutant_count; i++) {
        struct mutant *mutant = &campaign.mutants[i];
        if (!mutant->method)
            classify_survivor(&campaign, mutant);
        printf("%zu %s %s\n", mutant->number, class_names[mutant->class], mutant->method);
    }
    free(campaign.mutants);
    close_unit(unit);
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_ERROR;
}
