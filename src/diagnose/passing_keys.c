/* The key search's evaluator for diagnosis: rechecks retained answers under changed keys. */
#include "diagnose/passing_keys.h"

#include "checker/checker.h"
#include "diagnose/key_search.h"
#include "format/selection.h"

/* Combinations of more changes are numerous, so they are tried only while nothing has passed. */
constexpr size_t MAX_UNCONDITIONAL_CHANGES = 2;

constexpr size_t MIN_FAILURES_PER_REMAINING = 4;
constexpr size_t SCREENED_ROW_COUNT = 8;
constexpr size_t MAX_SLICE_SIZE = 512;

struct passing_key_search {
    struct mx_key_candidates *candidates;
    const struct mx_batch *actual;
    const uint8_t *roles;
    size_t screened_rows[SCREENED_ROW_COUNT]; /* failed rows, evenly spaced */
    struct mxref_error *error;
    bool has_error;
};

static struct passing_key_search start_search(struct mx_key_candidates *candidates,
                                              const struct mx_observation_log *log,
                                              struct mxref_error *error)
{
    struct passing_key_search search = {.candidates = candidates,
                                        .actual = &log->actual.batch,
                                        .roles = log->roles,
                                        .error = error};
    for (size_t row = 0, failure_index = 0, count = 0; count < SCREENED_ROW_COUNT; row++) {
        failure_index += log->roles[row] == MX_ROLE_FAILED;
        while (count < SCREENED_ROW_COUNT &&
               count * log->failure_count / SCREENED_ROW_COUNT < failure_index)
            search.screened_rows[count++] = row;
    }
    return search;
}

static size_t count_slice_failures(struct passing_key_search *search,
                                   const struct mx_section *section, size_t first_row,
                                   size_t row_count)
{
    const struct mx_engine engine = {.kind = MX_ENGINE_EMU, .thread_count = 1};
    [[gnu::cleanup(mx_checker_free)]] struct mx_checker checker = {};
    if (search->has_error ||
        !mx_checker_reset(&checker, engine, section, row_count, search->error)) {
        search->has_error = true;
        return row_count;
    }
    const struct mx_batch slice = mx_batch_slice(search->actual, first_row, row_count);
    size_t count = 0;
    mx_checker_load(&checker, &slice);
    for (size_t row = 0; row < row_count; row++) {
        if (!mx_is_observation_role(search->roles[first_row + row]))
            continue;
        struct mx_check_result check_result;
        mx_checker_check_answer(&checker, row, &check_result);
        count += check_result.mismatch_count > 0;
    }
    return count;
}

/* May stop above `limit`. Most candidates fail in the first rows, so the slices start small. */
static uint64_t count_failures(struct passing_key_search *search, const struct mx_section *section,
                               uint64_t limit)
{
    size_t row_count = search->actual->row_count;
    uint64_t count = 0;
    for (size_t first = 0, slice_size = 8; first < row_count && count <= limit;
         first += slice_size, slice_size = MX_MIN(4 * slice_size, MAX_SLICE_SIZE))
        count +=
            count_slice_failures(search, section, first, MX_MIN(slice_size, row_count - first));
    return count;
}

/* Builds the candidate for `changes`. Returns whether at most `limit` screened rows fail. */
static bool screen_changes(struct passing_key_search *search, struct mx_key_candidate *candidate,
                           const struct mx_keys *changes, size_t limit)
{
    struct mxref_error ignored_error;
    candidate->changes = *changes;
    if (!mx_section_override_keys(&candidate->section, search->actual->section, changes,
                                  &ignored_error))
        return false;
    size_t count = 0;
    for (size_t i = 0; i < SCREENED_ROW_COUNT && count <= limit; i++)
        count += count_slice_failures(search, &candidate->section, search->screened_rows[i], 1);
    return count <= limit;
}

/* Records `changes` if every answer passes under them. Returns true once the list is full. */
static bool evaluate_changes(void *context, const struct mx_keys *changes)
{
    struct passing_key_search *search = context;
    struct mx_key_candidates *candidates = search->candidates;
    if (candidates->count == MX_MAX_KEY_CANDIDATES)
        return true;
    struct mx_key_candidate *candidate = &candidates->items[candidates->count];
    if (screen_changes(search, candidate, changes, 0) &&
        count_failures(search, &candidate->section, 0) == 0)
        candidates->count++;
    return false;
}

/* Whether `change` is valid for the section, alters it, and leaves its ports unchanged. */
static bool is_effective_change(const void *context, const struct mx_key *key,
                                const struct mx_keys *change)
{
    const struct mx_section *section = context;
    struct mx_section changed;
    struct mxref_error ignored_error;
    /* Only deterministic rounding modes are proposed. */
    if (key == MX_GET_KEY(round) && mx_is_stochastic(change->round))
        return false;
    return mx_section_override_keys(&changed, section, change, &ignored_error) &&
           changed.ports[MX_RANDOM].lane_count == section->ports[MX_RANDOM].lane_count &&
           mx_section_compare(&changed, section) != 0;
}

/* A preset fixes every accumulator parameter, so it is not combined with other changes. */
static void try_accumulator_presets(struct passing_key_search *search, mx_key_visitor *visit)
{
    const struct mx_key *key = MX_GET_KEY(acc);
    for (int preset = MX_ACC_EXACT; preset < MX_PRESET_COUNT; preset++) {
        const struct mx_keys change = mx_keys_copy_with_value((struct mx_keys){}, key, preset);
        if (preset != MX_ACC_CUSTOM && is_effective_change(search->actual->section, key, &change))
            visit(search, &change);
    }
}

bool mx_key_candidates_find(struct mx_key_candidates *candidates,
                            const struct mx_observation_log *log, struct mxref_error *error)
{
    const struct mx_section *section = log->actual.batch.section;
    struct passing_key_search search = start_search(candidates, log, error);
    candidates->count = 0;
    if (section->operation == MX_DOT)
        try_accumulator_presets(&search, evaluate_changes);
    const struct mx_key_space space =
        mx_build_key_space(MX_KEY_SEARCH_DIAGNOSIS, is_effective_change, section);
    for (size_t change_count = 1; change_count <= space.axis_count; change_count++) {
        if (change_count > MAX_UNCONDITIONAL_CHANGES && candidates->count > 0)
            break;
        mx_search_keys(&(struct mx_keys){}, &space, change_count, evaluate_changes, &search);
    }
    return !search.has_error;
}

/* Makes `changes` the nearest candidate if fewer answers fail under them. */
static bool evaluate_near_changes(void *context, const struct mx_keys *changes)
{
    struct passing_key_search *search = context;
    struct mx_key_candidates *candidates = search->candidates;
    struct mx_key_candidate candidate;
    if (!screen_changes(search, &candidate, changes,
                        SCREENED_ROW_COUNT / MIN_FAILURES_PER_REMAINING))
        return false;
    uint64_t count =
        count_failures(search, &candidate.section, candidates->nearest_failure_count - 1);
    if (count < candidates->nearest_failure_count) {
        candidates->nearest = candidate;
        candidates->nearest_failure_count = count;
    }
    return false;
}

bool mx_key_candidates_find_nearest(struct mx_key_candidates *candidates,
                                    const struct mx_observation_log *log, struct mxref_error *error)
{
    const struct mx_section *section = log->actual.batch.section;
    struct passing_key_search search = start_search(candidates, log, error);
    const struct mx_key_space space =
        mx_build_key_space(MX_KEY_SEARCH_DIAGNOSIS, is_effective_change, section);
    candidates->nearest_failure_count = log->failure_count / MIN_FAILURES_PER_REMAINING + 1;
    if (section->operation == MX_DOT)
        try_accumulator_presets(&search, evaluate_near_changes);
    for (size_t change_count = 1;
         change_count <= MAX_UNCONDITIONAL_CHANGES && !candidates->nearest.changes.given;
         change_count++)
        mx_search_keys(&(struct mx_keys){}, &space, change_count, evaluate_near_changes, &search);
    return !search.has_error;
}

bool mx_key_candidates_filter(struct mx_key_candidates *candidates, const struct mx_batch *actual,
                              const uint8_t *roles, struct mxref_error *error)
{
    struct passing_key_search search = {.actual = actual, .roles = roles, .error = error};
    size_t kept_count = 0;
    for (size_t i = 0; i < candidates->count; i++)
        if (count_failures(&search, &candidates->items[i].section, 0) == 0)
            candidates->items[kept_count++] = candidates->items[i];
    candidates->count = kept_count;
    if (candidates->nearest.changes.given)
        candidates->nearest_failure_count +=
            count_failures(&search, &candidates->nearest.section, UINT64_MAX);
    return !search.has_error;
}
