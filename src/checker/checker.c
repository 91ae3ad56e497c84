/* Computes a batch's expected outputs, and dispatches each case to its operation's rules. */
#include "checker/checker.h"

#include <stdlib.h>

#include "checker/context.h"
#include "checker/interval.h"

bool mx_checker_reset(struct mx_checker *checker, struct mx_engine engine,
                      const struct mx_section *section, size_t capacity, struct mxref_error *error)
{
    mx_checker_free(checker);
    *checker =
        (struct mx_checker){.engine = engine, .section = section, .expected = {.section = section}};
    checker->memory = mx_batch_allocate(&checker->expected, MX_OUTPUTS, capacity, error);
    checker->terms =
        mx_allocate(section->ports[MX_Y].lane_count + 2, sizeof *checker->terms, error);
    return checker->memory && checker->terms;
}

void mx_checker_free(struct mx_checker *checker)
{
    free(checker->memory);
    free(checker->terms);
    *checker = (struct mx_checker){0};
}

void mx_checker_load(struct mx_checker *checker, const struct mx_batch *actual)
{
    checker->actual = *actual;
    checker->actual.section = checker->section;
    checker->expected.row_count = actual->row_count;
    for (int port = 0; port < MX_FIRST_OUTPUT; port++)
        checker->expected.ports[port] = actual->ports[port];
    mx_engine_run(checker->engine, &checker->expected);
}

static void check_case(const struct mx_checker *checker, const struct mx_batch *actual, size_t row,
                       size_t first_lane, size_t end_lane, struct mx_check_result *result)
{
    static void (*const check_functions[MX_OPERATION_COUNT])(const struct mx_check_context *) = {
        [MX_DECODE] = mx_check_decode,     [MX_ENCODE] = mx_check_encode,
        [MX_QUANTIZE] = mx_check_quantize, [MX_DEQUANTIZE] = mx_check_dequantize,
        [MX_DOT] = mx_check_dot,
    };
    result->mismatch_count = 0;
    result->can_skip = result->is_unconstrained = false;
    result->choice_mask = result->deviation_mask = 0;
    const struct mx_check_context context = {.section = checker->section,
                                             .expected = &checker->expected,
                                             .actual = actual,
                                             .row = row,
                                             .first_lane = first_lane,
                                             .end_lane = end_lane,
                                             .terms = checker->terms,
                                             .result = result};
    check_functions[checker->section->operation](&context);
}

void mx_checker_check_answer(const struct mx_checker *checker, size_t row,
                             struct mx_check_result *result)
{
    check_case(checker, &checker->actual, row, 0, checker->section->ports[MX_RESULT].lane_count,
               result);
}

void mx_checker_check_lane(const struct mx_checker *checker, size_t row, size_t lane,
                           struct mx_check_result *result)
{
    check_case(checker, &checker->actual, row, lane, lane + 1, result);
}

void mx_checker_check_expected(const struct mx_checker *checker, size_t row,
                               struct mx_check_result *result)
{
    check_case(checker, &checker->expected, row, 0, checker->section->ports[MX_RESULT].lane_count,
               result);
}
