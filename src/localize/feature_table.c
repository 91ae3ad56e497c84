/* Column storage of the feature table. */
#include "localize/feature_table.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/memory.h"

struct mx_feature_table *mx_feature_table_create(size_t row_capacity, struct mxref_error *error)
{
    struct mx_feature_table *table = mx_allocate(1, sizeof *table, error);
    if (!table)
        return nullptr;
    table->row_capacity = row_capacity;
    table->is_failed = mx_allocate(row_capacity, sizeof *table->is_failed, error);
    if (!table->is_failed)
        mx_feature_table_free(&table);
    return table;
}

void mx_feature_table_free(struct mx_feature_table **table)
{
    if (!*table)
        return;
    for (size_t i = 0; i < (*table)->feature_count; i++)
        free((*table)->features[i].values);
    free((*table)->is_failed);
    free(*table);
    *table = nullptr;
}

void mx_feature_table_define(struct mx_feature_table *table, enum mx_feature_kind kind, int penalty,
                             const char *name_format, ...)
{
    assert(table->feature_count < MX_MAX_FEATURE_COUNT);
    struct mx_feature *feature = &table->features[table->feature_count++];
    *feature = (struct mx_feature){.kind = kind,
                                   .penalty = penalty,
                                   .values = calloc(table->row_capacity, sizeof *feature->values),
                                   .min = MX_MAX_FEATURE_VALUE,
                                   .max = -MX_MAX_FEATURE_VALUE};
    table->is_out_of_memory |= !feature->values;
    va_list arguments;
    va_start(arguments, name_format);
    vsnprintf(feature->name, sizeof feature->name, name_format, arguments);
    va_end(arguments);
}

void mx_feature_table_store(struct mx_feature_table *table, int value)
{
    struct mx_feature *feature = &table->features[table->next_feature++];
    if (table->is_out_of_memory)
        return;
    if (abs(value) > MX_MAX_FEATURE_VALUE) {
        value = MX_UNDEFINED;
    } else {
        feature->min = MX_MIN(feature->min, value);
        feature->max = MX_MAX(feature->max, value);
    }
    feature->values[table->row_count] = (int16_t)value;
}

void mx_feature_table_repeat(struct mx_feature_table *table, size_t count)
{
    for (size_t i = 0; i < count && !table->is_out_of_memory; i++) {
        int16_t *values = table->features[table->next_feature + i].values + table->row_count;
        values[0] = values[-1];
    }
    table->next_feature += count;
}

void mx_feature_table_end_row(struct mx_feature_table *table, bool is_failed)
{
    assert(table->next_feature == table->feature_count);
    table->is_failed[table->row_count++] = is_failed;
    table->next_feature = 0;
}
