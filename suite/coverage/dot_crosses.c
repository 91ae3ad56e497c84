/* The smoke level reaches every point of a dot section, and a masked input reaches none. */
#include <stdio.h>

#include "coverage/points.h"
#include "support/generated.h"

static const char *const sections[] = {
    "a=mxfp8-e5m2 length=96 addend=yes",
    "a=mxfp8-e4m3 length=45",
    "a=mxfp8-e4m3 length=1056",
    "a=mxfp6-e3m2",
    "a=mxint8 addend=yes",
    "a=mxint8 b=mxfp8-e5m2 length=64",
    "a=mxfp4 length=96",
    "a=nvfp4 addend=yes",
    "a=nvfp4 length=96 addend=yes tensor-scale=yes",
    "a=nvfp4 length=32 tensor-scale=yes",
    "a=nvfp4 length=23",
    "a=nvfp4 length=1040",
    "a=nvfp4 b=mxfp4 length=32",
    "a=e4m3 length=8",
    "a=e5m2fnuz length=16 addend=yes out=f16",
    "a=e2m1 length=2 addend=yes",
    "a=e2m1 length=1",
    "a=bf16 b=mxfp4 length=64 addend=yes",
    "a=f16 length=4 addend=yes out=f64 acc=exact",
    "a=mxfp8-e4m3 block=8 length=24 addend=yes out=bf16",
    "a=mxfp8-e5m2 length=64 addend=yes out=f16 width=11",
    "a=mxfp6-e2m3 block=128 length=256 width=14",
    "a=mxfp4 block=1 length=3",
    "a=mxfp8-e4m3 length=64 addend=yes down-scale=20 acc=custom",
    "a=e4m3 addend=yes acc=hopper",
    "a=e4m3 length=8 acc=exact out=fixed43.18 nan-flag=yes",
    "a=mxint8 length=64 out=fixed32.8 addend=yes",
};

static struct mx_coverage_points mark_batch(const struct mx_batch *batch)
{
    struct mx_checker checker = {};
    struct mx_coverage_points points;
    struct mxref_error error;
    ck_assert(mx_checker_reset(&checker, (struct mx_engine){MX_ENGINE_EMU, 1}, batch->section,
                               batch->row_count, &error));
    ck_assert(mx_coverage_points_init(&points, batch->section, &error));
    mx_checker_load(&checker, batch);
    mx_coverage_points_mark(&points, &checker, nullptr);
    mx_checker_free(&checker);
    return points;
}

START_TEST(test_smoke_reaches_every_point)
{
    struct fixture *cases = generate_cases((uint64_t)_i + 1, 0, "dot %s", sections[_i]);
    struct mx_coverage_points points = mark_batch(&cases->batch);
    char missed[1024] = "";
    for (size_t group = 0; group < MX_POINT_GROUP_COUNT; group++) {
        const size_t missed_count = mx_coverage_points_count(&points, group, MX_POINT_MISSED);
        if (missed_count == 0)
            continue;
        const uint8_t *first = memchr(points.states[group], MX_POINT_MISSED, points.counts[group]);
        snprintf(missed + strlen(missed), sizeof missed - strlen(missed), " %zu of %s (%s)",
                 missed_count, mx_point_groups[group].name,
                 mx_format_point_name(group, (size_t)(first - points.states[group])).text);
    }
    ck_assert_msg(!*missed, "%s: smoke misses%s", sections[_i], missed);
    mx_coverage_points_free(&points);
    fixture_free(cases);
}
END_TEST

/* Each row has the inputs of one or two cases, and a point that they reach or do not reach. */
static const struct {
    const char *section, *inputs[2];
    enum mx_point_group_id group;
    const char *point;
    bool is_hit;
} examples[] = {
    {"a=mxfp8-e4m3 length=64",
     {"7f 38 00*31 5f 38 00*31 7f 38 00*31 5f 38 00*31"},
     MX_GROUP_DOT_BLOCK_DISTANCE,
     "distance 64",
     true},
    {"a=mxfp8-e4m3 length=64",
     {"7f 38 7f 00*30 5f 38 00*31 7f 38 00*31 5f 38 00*31"},
     MX_GROUP_DOT_BLOCK_DISTANCE,
     "distance 64",
     false},
    {"a=mxfp8-e4m3 addend=yes",
     {"87 38 00*31 87 38 00*31 07800000"},
     MX_GROUP_DOT_ADDEND_DISTANCE,
     "c below, distance 128",
     true},
    {"a=mxfp8-e5m2",
     {"7f 7c 7f 00*30 7f 3c 3c 00*30"},
     MX_GROUP_DOT_LANE_CLASSES,
     "one product Inf, a later one NaN",
     true},
    {"a=mxfp8-e5m2",
     {"ff 7c 7f 00*30 7f 3c 3c 00*30"},
     MX_GROUP_DOT_LANE_CLASSES,
     "one product Inf, a later one NaN",
     false},
    {"a=mxfp8-e4m3", {"7f 7f 00*31 7f 7f 00*31"}, MX_GROUP_DOT_CLASSES, "a NaN, b NaN", true},
    {"a=mxfp8-e4m3", {"7f 7f 7f 00*30 7f 7f 00*31"}, MX_GROUP_DOT_CLASSES, "a NaN, b NaN", false},
    {"a=mxfp8-e4m3 length=64",
     {"7f 00*32 6b 38 00*31 7f 00*32 6b 38 00*31"},
     MX_GROUP_DOT_ZERO_EXPONENT,
     "zero block above the sum, log2 distance 5",
     true},
    {"a=mxfp8-e4m3 addend=yes",
     {"7f 00 01 00*30 7f 7e 01 00*30 36800100"},
     MX_GROUP_DOT_ZERO_EXPONENT,
     "zero product above c, log2 distance 4",
     true},
    {"a=mxfp4 block=1 length=5",
     {"7f 2 7f 2 7f 2 7f 2 80 2 7f 2 7f 2 7f 2 7f 2 7f 2"},
     MX_GROUP_DOT_SCALE_INDEX,
     "block 4, log2 offset 2",
     true},
    {"a=mxfp4 block=1 length=5",
     {"80 2 7f 2 7f 2 7f 2 80 2 7f 2 7f 2 7f 2 7f 2 7f 2"},
     MX_GROUP_DOT_SCALE_INDEX,
     "block 4, log2 offset 2",
     false},
    {"a=mxfp8-e5m2",
     {"7f 00 3c 00*30 7f 00 fc 00*30"},
     MX_GROUP_DOT_LANE_SPECIAL,
     "lane 1, operand b, alone -Inf",
     true},
    {"a=mxfp8-e5m2",
     {"7f 7d 3c 00*30 7f 00 fc 00*30"},
     MX_GROUP_DOT_LANE_SPECIAL,
     "lane 1, operand b, alone -Inf",
     false},
    {"a=mxfp8-e4m3 length=64",
     {"7f 38 00*31 7f 20 00*31 7f 38 00*31 7f 38 00*31"},
     MX_GROUP_DOT_LOCAL_DISTANCE,
     "block 1, distance 3",
     false},
    {"a=mxfp8-e4m3 length=64",
     {"7f 00*32 7f 20 38 00*30 7f 00*32 7f 38 38 00*30"},
     MX_GROUP_DOT_LOCAL_DISTANCE,
     "block 1, distance 3",
     true},
    {"a=mxfp8-e4m3 length=64",
     {"7f 38 00*31 7a 20 00*31 7f 38 00*31 7f 38 00*31"},
     MX_GROUP_DOT_SCALE_DIFFERENCE,
     "difference 5",
     true},
    {"a=mxfp8-e4m3", {"7f 38 a0 00*30 7f 38 38 00*30"}, MX_GROUP_DOT_BORROW, "ones 3", true},
    {"a=mxfp8-e4m3 out=bf16",
     {"7f 38 02 01 00*29 7f 38 38 30 00*29"},
     MX_GROUP_DOT_ROUNDING,
     "even, round bit 1, sticky offset 2",
     true},
    {"a=mxfp4",
     {"7f 2*32 7f 2*32", "82 2*32 7f 2*32"},
     MX_GROUP_DOT_ONE_FIELD,
     "only a new a_scale",
     true},
    {"a=mxfp4",
     {"7f 2*32 7f 2*32", "82 2*32 7f 3*32"},
     MX_GROUP_DOT_ONE_FIELD,
     "only a new a_scale",
     false},
};

START_TEST(test_point_needs_an_observable_input)
{
    const size_t row_count = examples[_i].inputs[1] ? 2 : 1, group = examples[_i].group;
    struct fixture *cases = fixture_create(row_count, "dot %s", examples[_i].section);
    for (size_t row = 0; row < row_count; row++)
        set_fields(&cases->batch, row, false, examples[_i].inputs[row]);
    struct mx_coverage_points points = mark_batch(&cases->batch);
    enum mx_point_state state = MX_POINT_UNREACHABLE;
    for (size_t i = 0; i < points.counts[group]; i++)
        if (points.states[group][i] &&
            strcmp(mx_format_point_name(group, i).text, examples[_i].point) == 0)
            state = points.states[group][i];
    ck_assert_int_eq(state, examples[_i].is_hit ? MX_POINT_HIT : MX_POINT_MISSED);
    mx_coverage_points_free(&points);
    fixture_free(cases);
}
END_TEST

/* Returns 0 or 1 for the sign of the Infs of an E5M2 block, and -1 if it has none or both. */
static int get_inf_sign(const struct mx_batch *batch, size_t row, size_t block)
{
    unsigned sign_mask = 0;
    for (size_t lane = 32 * block; lane < 32 * (block + 1); lane++) {
        const uint64_t a = mx_get_field(batch, MX_X, row, lane),
                       b = mx_get_field(batch, MX_Y, row, lane);
        if ((a & 0x7f) == 0x7c || (b & 0x7f) == 0x7c)
            sign_mask |= 1U << ((a ^ b) >> 7);
    }
    return sign_mask == 1 || sign_mask == 2 ? (int)sign_mask - 1 : -1;
}

START_TEST(test_opposite_infs_occur_in_both_orders)
{
    struct fixture *cases = generate_cases((uint64_t)_i + 1, 0, "dot a=mxfp8-e5m2 length=64");
    int counts[2] = {0, 0};
    for (size_t row = 0; row < cases->batch.row_count; row++) {
        const int sign = get_inf_sign(&cases->batch, row, 0);
        if (sign >= 0 && get_inf_sign(&cases->batch, row, 1) == !sign)
            counts[sign]++;
    }
    ck_assert_int_ge(counts[0], 6);
    ck_assert_int_ge(counts[1], 6);
    fixture_free(cases);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, test_smoke_reaches_every_point, 0, MX_ARRAY_SIZE(sections));
    tcase_add_loop_test(tests, test_point_needs_an_observable_input, 0, MX_ARRAY_SIZE(examples));
    tcase_add_loop_test(tests, test_opposite_infs_occur_in_both_orders, 0, 3);
}
