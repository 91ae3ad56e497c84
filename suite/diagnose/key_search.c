/* The order of the key search, which decides the match that each command reports. */
#include "diagnose/key_search.h"
#include "base/text.h"
#include "format/key_text.h"
#include "support/support.h"

static bool keep_all(const void *, const struct mx_key *, const struct mx_keys *)
{
    return true;
}

/* Keeps overflow=sat|ovf, spec=1.0 and flush=in|out. */
static bool keep_selected_values(const void *, const struct mx_key *key,
                                 const struct mx_keys *change)
{
    return key == MX_GET_KEY(overflow) || change->spec == MX_SPEC_1_0 ||
           change->flush == MX_FLUSH_IN || change->flush == MX_FLUSH_OUT;
}

struct visit_log {
    char text[512];
};

static bool log_visit(void *context, const struct mx_keys *keys)
{
    struct visit_log *log = context;
    MX_APPEND_TEXT(log->text, "%s;", mx_format_keys(keys, false).text);
    return false;
}

static bool has_flush_out(void *, const struct mx_keys *keys)
{
    return keys->flush == MX_FLUSH_OUT;
}

static uint64_t count_differences(void *, const struct mx_keys *keys, uint64_t)
{
    return (uint64_t)(keys->overflow != MX_OVF) + (keys->flush != MX_FLUSH_IN);
}

START_TEST(test_key_space_orders_axes_for_each_search)
{
    static const char *const expected[MX_KEY_SEARCH_KIND_COUNT] = {
        [MX_KEY_SEARCH_DIAGNOSIS] =
            "scale round overflow spec flush zeros-align store-round order ",
        [MX_KEY_SEARCH_IDENTIFY] = "spec flush order least-scale scale overflow round "};
    const struct mx_key_space space = mx_build_key_space(_i, keep_all, nullptr);
    char names[128] = "";
    for (size_t i = 0; i < space.axis_count; i++)
        MX_APPEND_TEXT(names, "%s ", space.axes[i].key->name);
    ck_assert_str_eq(names, expected[_i]);
}
END_TEST

START_TEST(test_search_visits_each_pair_with_last_axis_fastest)
{
    const struct mx_key_space space =
        mx_build_key_space(MX_KEY_SEARCH_DIAGNOSIS, keep_selected_values, nullptr);
    struct visit_log log = {};
    ck_assert(!mx_search_keys(&(struct mx_keys){}, &space, 2, log_visit, &log));
    ck_assert_str_eq(log.text, "overflow=sat spec=1.0;overflow=sat flush=in;overflow=sat flush=out;"
                               "overflow=ovf spec=1.0;overflow=ovf flush=in;overflow=ovf flush=out;"
                               "spec=1.0 flush=in;spec=1.0 flush=out;");
}
END_TEST

START_TEST(test_search_returns_first_match)
{
    const struct mx_key_space space =
        mx_build_key_space(MX_KEY_SEARCH_DIAGNOSIS, keep_selected_values, nullptr);
    struct mx_keys keys = {};
    ck_assert(mx_search_keys(&keys, &space, space.axis_count, has_flush_out, nullptr));
    const struct mx_keys_text actual = mx_format_keys(&keys, false);
    ck_assert_str_eq(actual.text, "overflow=sat spec=1.0 flush=out");
}
END_TEST

START_TEST(test_minimize_changes_only_keys_that_lower_cost)
{
    const struct mx_key_space space =
        mx_build_key_space(MX_KEY_SEARCH_DIAGNOSIS, keep_all, nullptr);
    const struct mx_keys keys =
        mx_minimize_key_cost((struct mx_keys){}, &space, count_differences, nullptr);
    const struct mx_keys_text actual = mx_format_keys(&keys, false);
    ck_assert_str_eq(actual.text, "overflow=ovf flush=in");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, test_key_space_orders_axes_for_each_search, 0,
                        MX_KEY_SEARCH_KIND_COUNT);
    tcase_add_test(tests, test_search_visits_each_pair_with_last_axis_fastest);
    tcase_add_test(tests, test_search_returns_first_match);
    tcase_add_test(tests, test_minimize_changes_only_keys_that_lower_cost);
}
