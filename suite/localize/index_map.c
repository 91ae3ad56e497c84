/* An index map is recovered from the data that it moved, and none is found in unrelated data. */
#include "localize/index_map.h"

#include "support/support.h"

constexpr int64_t ROW_COUNT = 20;
constexpr int64_t LANE_COUNT = 16;
constexpr int64_t ROW_STRIDE = 24;
constexpr int64_t INDEX_COUNT = ROW_COUNT * ROW_STRIDE;
constexpr size_t SAMPLE_COUNT = ROW_COUNT * LANE_COUNT;
constexpr uint64_t VALUE_COUNT = 6; /* so that each sample has many false candidates */

static const struct mx_index_space space = {
    .axes =
        {{.name = "row", .size = ROW_COUNT, .stride = ROW_STRIDE, .unpadded_stride = LANE_COUNT},
         {.name = "lane", .size = LANE_COUNT, .stride = 1}},
    .axis_count = 2,
    .index_count = INDEX_COUNT};

static const char *const expected_texts[] = {
    "lane xor 1 for lane (neighbours swapped)",
    "an unpadded row stride of 16, not 24",
    "a row stride of 19, not 24",
    "lane / 4 for lane (each serves 4)",
    "row - 1 for row (a stale index, 0 at the start)",
    "min(row, 12) for row (a clamped index)",
    "row 0 for every row (a constant index)",
    "row mod 8 for row, and lane xor 2 for lane",
    "a row stride of 1, not 24, and a lane stride of 20, not 1",
    "bits 0 and 3 of the lane exchanged"};

static int64_t get_faulty_index(int fault, int64_t row, int64_t lane)
{
    const int64_t indices[] = {row * 24 + (lane ^ 1),
                               row * 16 + lane,
                               row * 19 + lane,
                               row * 24 + lane / 4,
                               (row ? row - 1 : 0) * 24 + lane,
                               (row > 12 ? 12 : row) * 24 + lane,
                               lane,
                               row % 8 * 24 + (lane ^ 2),
                               lane * 20 + row,
                               row * 24 + (lane & 6) + lane / 8 + lane % 2 * 8};
    return indices[fault];
}

struct moved_data {
    uint64_t stored[INDEX_COUNT], observed[SAMPLE_COUNT];
};

static bool is_candidate(const void *context, size_t sample, int64_t index)
{
    const struct moved_data *data = context;
    return data->stored[index] == data->observed[sample];
}

/* A negative `fault` observes random values. */
static bool fit_fault(int fault, uint64_t seed, struct mx_index_fit *fit)
{
    struct mx_random random = create_test_random(seed);
    struct moved_data data;
    struct mx_index_sample items[SAMPLE_COUNT];
    for (int64_t i = 0; i < INDEX_COUNT; i++)
        data.stored[i] = mx_random_draw_below(&random, VALUE_COUNT);
    for (int64_t i = 0; i < (int64_t)SAMPLE_COUNT; i++) {
        const int64_t row = i / LANE_COUNT, lane = i % LANE_COUNT;
        items[i] = (struct mx_index_sample){{row, lane}};
        data.observed[i] = fault < 0 ? mx_random_draw_below(&random, VALUE_COUNT)
                                     : data.stored[get_faulty_index(fault, row, lane)];
    }
    const struct mx_index_samples samples = {
        .items = items, .count = SAMPLE_COUNT, .is_candidate = is_candidate, .context = &data};
    return mx_fit_index_map(&space, &samples, fit);
}

START_TEST(test_fit_recovers_map)
{
    struct mx_index_fit fit;
    char text[200] = "";
    ck_assert(fit_fault(_i, (uint64_t)_i, &fit));
    mx_index_map_format(&fit.map, &space, text, sizeof text);
    ck_assert_str_eq(text, expected_texts[_i]);
    ck_assert_uint_eq(fit.explained_count, fit.failing_count);
    ck_assert_uint_eq(fit.contradicted_count, 0);
}
END_TEST

START_TEST(test_fit_rejects_random_data)
{
    struct mx_index_fit fit;
    ck_assert(!fit_fault(-1, (uint64_t)_i, &fit));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, test_fit_recovers_map, 0, MX_ARRAY_SIZE(expected_texts));
    tcase_add_loop_test(tests, test_fit_rejects_random_data, 0, 4);
}
