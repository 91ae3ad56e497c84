/* Parses a section's keys. */
#include "section.h"

#include <stdlib.h>
#include <string.h>

static bool is_equal(const char *text, const char *other)
{
    return strcmp(text, other) == 0;
}

static const struct type *find_element_type(const char *format)
{
    static const char *const formats[][2] = {
        {"mxfp8-e4m3", "e4m3"}, {"mxfp8-e5m2", "e5m2"}, {"mxfp6-e2m3", "e2m3"},
        {"mxfp6-e3m2", "e3m2"}, {"mxfp4", "e2m1"},      {"mxint8", "int8"},
    };
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
        if (is_equal(format, formats[i][0]))
            return find_type(formats[i][1]);
    return NULL;
}

static bool set_type(const struct type **member, const struct type *type)
{
    *member = type;
    return type != NULL;
}

static bool set_size(size_t *member, const char *value)
{
    *member = strtoul(value, NULL, 10);
    return *member >= 1 && *member <= MAX_LENGTH;
}

static bool set_boolean(bool *member, const char *value, const char *on, const char *off)
{
    *member = is_equal(value, on);
    return *member || is_equal(value, off);
}

static bool apply_key(struct section *section, const char *key, const char *value)
{
    if (is_equal(key, "type"))
        return set_type(&section->element, find_type(value));
    if (is_equal(key, "format") || is_equal(key, "a"))
        return set_type(&section->element, find_element_type(value));
    if (is_equal(key, "b"))
        return set_type(&section->element_b, find_element_type(value));
    if (is_equal(key, "in"))
        return set_type(&section->in, find_type(value));
    if (is_equal(key, "out"))
        return set_type(&section->out, find_type(value));
    if (is_equal(key, "block"))
        return set_size(&section->block, value);
    if (is_equal(key, "length"))
        return set_size(&section->length, value);
    if (is_equal(key, "overflow"))
        return set_boolean(&section->saturate, value, "sat", "ovf");
    if (is_equal(key, "addend"))
        return set_boolean(&section->addend, value, "yes", "no");
    if (is_equal(key, "width"))
        return strtoul(value, NULL, 10) <= 24;
    return is_equal(key, "cases") || (is_equal(key, "round") && is_equal(value, "rne")) ||
           (is_equal(key, "scale") && is_equal(value, "floor")) ||
           (is_equal(key, "acc") && is_equal(value, "any")) ||
           (is_equal(key, "spec") && (is_equal(value, "1.1") || is_equal(value, "1.0")));
}

void section_begin(struct section *section, const char *operation)
{
    static const char *const names[] = {"decode", "encode", "quantize", "dequantize", "dot"};
    const struct type *f32 = find_type("f32");
    *section = (struct section){UNSUPPORTED, .in = f32, .out = f32, .block = 32, .saturate = true};
    for (int i = 0; i < UNSUPPORTED; i++)
        if (is_equal(operation, names[i]))
            section->operation = (enum operation)i;
}

void section_set(struct section *section, const char *key, const char *value)
{
    if (!apply_key(section, key, value))
        section->operation = UNSUPPORTED;
}

void section_end(struct section *section)
{
    if (!section->element)
        section->element = section->element_b ? section->element_b : find_type("e4m3");
    if (!section->element_b)
        section->element_b = section->element;
    if (!section->length)
        section->length = section->block;
    if ((section->operation == ENCODE && section->element->encoding == POWER_OF_TWO) ||
        (section->operation == DOT && section->out != find_type("f32")))
        section->operation = UNSUPPORTED;
}
