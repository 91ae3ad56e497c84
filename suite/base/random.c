/* The generator is Philox4x32-10, as in its authors' library, Random123. */
#include <Random123/philox.h>

#include "support/support.h"

START_TEST(test_random_words_equal_random123)
{
    uint64_t seed = UINT64_C(0x9e3779b97f4a7c15) * (uint64_t)_i, index = ~seed >> _i;
    struct mx_random random = mx_random_create(seed, (uint32_t)_i, index);
    for (uint32_t position = 0; position < 8; position++) {
        philox4x32_ctr_t counter = {
            {position, (uint32_t)_i, (uint32_t)index, (uint32_t)(index >> 32)}};
        philox4x32_ctr_t words =
            philox4x32(counter, ((philox4x32_key_t){{(uint32_t)seed, (uint32_t)(seed >> 32)}}));
        for (int i = 0; i < 4; i++)
            ck_assert_uint_eq(mx_random_draw_word(&random), words.v[i]);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, test_random_words_equal_random123, 0, 8);
}
