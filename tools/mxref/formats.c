/* `mxref formats`: lists the formats, types, accumulator presets and profiles. */
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "cases/profile.h"
#include "cli.h"
#include "decimal/decimal.h"

static void print_type_heading(void)
{
    printf("%-9s %4s %8s %8s %5s  %-23s %-23s %s\n", "type", "bits", "exponent", "fraction", "bias",
           "largest", "least above zero", "special values");
}

static void print_type(const struct mx_type *type)
{
    static const char *const specials[] = {[MX_NO_SPECIALS] = "none",
                                           [MX_IEEE_SPECIALS] = "Inf, NaN",
                                           [MX_ALL_ONES_IS_NAN] = "NaN",
                                           [MX_MINUS_ZERO_IS_NAN] = "NaN in place of -0"};
    printf("%-9s %4d ", type->name, type->bit_width);
    if (type->is_integer)
        printf("%8s %8d %5s  ", "-", type->fraction_bits, "-");
    else
        printf("%8d %8d %5d  ", type->exponent_bits, type->fraction_bits, type->bias);
    printf("%-23s %-23s %s\n", mx_decimal_format_code(type, type->max_code).text,
           mx_decimal_format_code(type, !type->lacks_zero).text, specials[type->specials]);
}

static void print_format_heading(void)
{
    printf("%-11s %-8s %-6s %5s  %s\n", "format", "element", "scale", "block", "defined by");
}

static void print_format(const struct mx_format *format)
{
    printf("%-11s %-8s %-6s %5d  %s\n", format->name, format->element->name, format->scale->name,
           format->block_size, format->is_standard ? "MX Table 1" : "NVIDIA; no standard");
}

static void print_preset_heading(void)
{
    printf("%-14s %-50s %s\n", "accumulator", "what it is", "evidence");
}

static void print_preset(const struct mx_preset *preset)
{
    printf("%-14s %-50s %s\n", preset->name, preset->device, preset->validation);
}

static void print_all_tables(void)
{
    print_format_heading();
    for (int format = 0; format < MX_FORMAT_COUNT; format++)
        print_format(&mx_formats[format]);
    putchar('\n');
    print_type_heading();
    for (int type = 0; type < MX_TYPE_COUNT; type++)
        print_type(&mx_types[type]);
    putchar('\n');
    print_preset_heading();
    for (int preset = 0; preset < MX_PRESET_COUNT; preset++)
        print_preset(&mx_presets[preset]);
    printf("\n%-19s %s\n", "profile", "keys");
    for (const struct mx_profile *profile = mx_profiles; profile->name; profile++)
        printf("%-19s %s\n", profile->name, profile->keys);
}

static void print_codes(const struct mx_type *type)
{
    print_type_heading();
    print_type(type);
    if (type->bit_width > 16)
        return;
    puts("\ncode  value");
    for (uint64_t code = 0; code <= mx_make_low_mask(type->bit_width); code++)
        printf(type->bit_width > 8 ? "%04" PRIx64 "  %s%s\n" : "%02" PRIx64 "    %s%s\n", code,
               mx_decimal_format_code(type, code).text,
               mx_is_subnormal(type, code) ? "  (subnormal)" : "");
}

static bool print_named_entry(const char *name)
{
    for (const struct mx_format *format = mx_formats; format < mx_formats + MX_FORMAT_COUNT;
         format++) {
        if (strcasecmp(format->name, name) == 0) {
            print_format_heading();
            print_format(format);
            putchar('\n');
            print_codes(format->element);
            return true;
        }
    }
    for (const struct mx_type *type = mx_types; type < mx_types + MX_TYPE_COUNT; type++) {
        if (strcasecmp(type->name, name) == 0) {
            print_codes(type);
            return true;
        }
    }
    for (const struct mx_preset *preset = mx_presets; preset < mx_presets + MX_PRESET_COUNT;
         preset++) {
        if (strcasecmp(preset->name, name) == 0) {
            print_preset_heading();
            print_preset(preset);
            if (*preset->keys)
                printf("\nkeys: %s\n", preset->keys);
            if (preset->f16_keys)
                printf("and with out=f16: %s\n", preset->f16_keys);
            return true;
        }
    }
    return false;
}

static int run_formats(struct arguments *arguments, struct mxref_error *error)
{
    if (arguments->positional_count == 0) {
        print_all_tables();
    } else if (!print_named_entry(arguments->positionals[0])) {
        mx_error_set(
            error, "no format, type or accumulator is called '%s'; 'mxref formats' lists them",
            mx_make_excerpt(arguments->positionals[0], strlen(arguments->positionals[0])).text);
        return EXIT_ERROR;
    }
    return 0;
}

const struct command formats_command = {
    .name = "formats",
    .usage = "[NAME]\n\n"
             "Lists the formats, types, accumulators and profiles; or every code of a format or "
             "type, or\n"
             "an accumulator's keys.",
    .summary = "list the formats, or every code of one",
    .max_positional_count = 1,
    .run = run_formats,
};
