/* Parsing and formatting of sections: defaults, invalid keys and round trips. */
#include <string.h>

#include "cases/profile.h"
#include "support/support.h"

static const struct {
    const char *input, *formatted;
} section_texts[] = {
    {"decode", "decode type=e4m3 out=f32"},
    {"encode  type = E2M1", "encode type=e2m1 in=f32 round=rne overflow=sat"},
    {"quantize format=nvfp4",
     "quantize format=nvfp4 block=16 in=f32 round=rne overflow=sat scale=floor spec=1.1"},
    {"quantize threshold=1.50 scale=threshold nan=any",
     "quantize format=mxfp8-e4m3 block=32 in=f32 round=rne overflow=sat scale=threshold spec=1.1 "
     "threshold=1.5"},
    {"dequantize block=8", "dequantize format=mxfp8-e4m3 block=8 out=f32"},
    {"dot a=nvfp4", "dot a=nvfp4 b=nvfp4 block=16 length=16 addend=no acc=any width=24 out=f32"},
    {"dot b=bf16 a=mxfp4 block=8 acc=hopper window=13 keep=12 nan=any",
     "dot a=mxfp4 b=bf16 block=8 length=8 addend=no acc=hopper width=24 out=f32 nan=any keep=12"},
    {"dot a=e4m3 out=fixed43.18",
     "dot a=e4m3 b=e4m3 block=32 length=32 addend=no acc=any width=24 out=fixed43.18"},
    {"dot a=e4m3 acc=ada out=f16 sum-type=f32",
     "dot a=e4m3 b=e4m3 block=32 length=32 addend=no acc=ada width=24 out=f16 sum-type=f32"},
};

START_TEST(test_format_section_includes_defaults)
{
    struct fixture *fixture = fixture_create(1, "%s", section_texts[_i].input);
    struct mx_keys_text formatted = mx_format_section(&fixture->section);
    ck_assert_str_eq(formatted.text, section_texts[_i].formatted);
    fixture_free(fixture);
}
END_TEST

static const struct {
    const char *text, *message;
} invalid_sections[] = {
    {"", "unknown operation"},
    {"encode colour=red", "unknown key 'colour'"},
    {"encode type", "'type' is not key=value"},
    {"encode type=f32", "type cannot be 'f32'; it takes e4m3 e5m2"},
    {"encode type=e4m3 type=e5m2", "type is given twice"},
    {"decode round=rne", "decode has no key 'round'"},
    {"decode out=fixed8.0", "only dot"},
    {"quantize block=0", "1..65536"},
    {"quantize block=99999999999999999999", "block cannot be"},
    {"quantize threshold=1.5", "needs scale=threshold"},
    {"quantize scale=threshold threshold=2.5", "1.0..2.0"},
    {"quantize format=nvfp4 scale=rceil", "needs a format with E8M0 scales"},
    {"quantize tensor-scale=yes", "needs the format nvfp4"},
    {"quantize format=nvfp4 tensor-scale=yes order=te", "takes tensor-scale=inverse"},
    {"quantize zero-scale=ff", "is a NaN"},
    {"quantize nonfinite-scale=finite", "needs spec=1.0"},
    {"encode nan=7e", "is not a NaN in e4m3"},
    {"encode type=e2m1 nan-to=1f", "too wide"},
    {"dot a=f64", "a cannot be"},
    {"dot window=13", "needs acc=custom"},
    {"dot acc=hopper out=fixed64.20", "fixed-point out is exact"},
    {"dot acc=blackwell-fp4 block=8 length=64", "must divide block"},
    {"dot acc=custom step=6 group=4", "must divide step"},
    {"dot acc=custom keep=24", "23 fraction bits"},
    {"dot acc=custom keep=exact", "needs join=last"},
};

START_TEST(test_parse_section_rejects_invalid_keys)
{
    struct mx_section section;
    struct mxref_error error = {""};
    ck_assert(!mx_section_parse(&section, invalid_sections[_i].text,
                                strlen(invalid_sections[_i].text), &error));
    ck_assert_msg(strstr(error.message, invalid_sections[_i].message), "%s: %s",
                  invalid_sections[_i].text, error.message);
}
END_TEST

static int draw_key_value(const struct mx_key *key, struct mx_random *random)
{
    int name_count = 0;
    while (key->value_names && key->value_names[name_count])
        name_count++;
    if (key->kind == MX_KEY_ENUM)
        return mx_random_draw_between(random, 0, name_count - 1);
    if (name_count && mx_random_draw_bool(random))
        return MX_FIRST_NAMED_VALUE + mx_random_draw_between(random, 0, name_count - 1);
    if (key->kind == MX_KEY_HEX)
        return (int)mx_random_draw_bits(random, 7);
    int max = key->kind == MX_KEY_PRESET ? MX_PRESET_COUNT - 1 : key->max;
    return mx_random_draw_between(random, key->min,
                                  key->kind == MX_KEY_NUMBER && max > 200 ? key->min + 15 : max);
}

START_TEST(test_section_text_round_trips)
{
    struct mx_random random = create_test_random(0);
    for (int valid_count = 0; valid_count < 3000;) {
        enum mx_operation operation =
            (enum mx_operation)mx_random_draw_below(&random, MX_OPERATION_COUNT);
        struct mx_keys keys = {0};
        for (const struct mx_key *key = mx_key_table; key < mx_key_table + mx_key_count; key++)
            if (mx_random_draw_below(&random, key->is_always_written ? 2 : 6) == 0)
                mx_key_set(&keys, key, draw_key_value(key, &random));
        keys = mx_get_effective_keys(operation, &keys);
        struct mx_section original, parsed;
        struct mxref_error error;
        if (!mx_section_init(&original, operation, &keys, &error))
            continue;
        valid_count++;
        struct mx_keys_text text = mx_format_section(&original);
        if (!mx_section_parse(&parsed, text.text, strlen(text.text), &error))
            ck_abort_msg("%s: %s", text.text, error.message);
        for (const struct mx_key *key = mx_key_table; key < mx_key_table + mx_key_count; key++)
            if (mx_key_is_applicable(key, operation) &&
                mx_key_get(&original.keys, key) != mx_key_get(&parsed.keys, key))
                ck_abort_msg("%s: key %s differs after parsing", text.text, key->name);
    }
}
END_TEST

static void assert_parses(const char *text)
{
    struct mx_keys keys = {0};
    struct mxref_error error = {""};
    ck_assert_msg(!text || mx_keys_parse(&keys, text, strlen(text), &error), "%s: %s", text,
                  error.message);
}

START_TEST(test_presets_and_profiles_parse)
{
    for (int preset = 0; preset < MX_PRESET_COUNT; preset++) {
        assert_parses(mx_presets[preset].keys);
        assert_parses(mx_presets[preset].f16_keys);
    }
    for (const struct mx_profile *profile = mx_profiles; profile->name; profile++)
        assert_parses(profile->keys);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, test_format_section_includes_defaults, 0,
                        MX_ARRAY_SIZE(section_texts));
    tcase_add_loop_test(tests, test_parse_section_rejects_invalid_keys, 0,
                        MX_ARRAY_SIZE(invalid_sections));
    tcase_add_test(tests, test_section_text_round_trips);
    tcase_add_test(tests, test_presets_and_profiles_parse);
}
