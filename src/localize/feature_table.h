/* A table with a row for each checked output and a column for each named feature. */
#ifndef MX_LOCALIZE_FEATURE_TABLE_H
#define MX_LOCALIZE_FEATURE_TABLE_H

#include <stdint.h>

#include "base/error.h"

/* A row with this value satisfies no condition on the feature. */
constexpr int MX_UNDEFINED = INT16_MIN;
constexpr int MX_MAX_FEATURE_VALUE = 4095; /* in magnitude */
constexpr int MX_MAX_FEATURE_COUNT = 736;
constexpr int MX_SIGNIFICAND_BITS = 10;

/* How a value is printed, and whether conditions on it are ranges or sets. */
enum mx_feature_kind {
    MX_FEATURE_FLAG,        /* 0 or 1. The name has both wordings: "the sum is {|not }zero" */
    MX_FEATURE_ENUM,        /* The name lists the values: "the sum is {zero|finite|NaN}" */
    MX_FEATURE_INDEX,       /* ranges and sets */
    MX_FEATURE_CODE,        /* ranges and sets, in hex */
    MX_FEATURE_NUMBER,      /* ranges, as are the rest */
    MX_FEATURE_BINADE,      /* floor(log2 |x|) */
    MX_FEATURE_SIGNIFICAND, /* the leading MX_SIGNIFICAND_BITS bits of a fraction */
};

struct mx_feature {
    char name[176];
    enum mx_feature_kind kind;
    int penalty; /* in bits of evidence; of two features that fit equally, the lower is reported */
    int16_t *values;
    int min, max; /* of the defined values */
};

struct mx_feature_table {
    size_t row_capacity, row_count;
    bool *is_failed; /* for each row */
    size_t feature_count, next_feature;
    struct mx_feature features[MX_MAX_FEATURE_COUNT];
    bool is_out_of_memory;
};

[[nodiscard]] struct mx_feature_table *mx_feature_table_create(size_t row_capacity,
                                                               struct mxref_error *error);

/* Takes the pointer's address, for [[gnu::cleanup]]. */
void mx_feature_table_free(struct mx_feature_table **table);

void mx_feature_table_define(struct mx_feature_table *table, enum mx_feature_kind kind, int penalty,
                             const char *name_format, ...) MX_PRINTF(4);
void mx_feature_table_store(struct mx_feature_table *table, int value);

/*
 * Stores the current row's next feature. Every row must add the same features in the same order;
 * the first row defines them, with a name in printf's format.
 */
#define MX_ADD_FEATURE(table, kind, penalty, value, ...)                                           \
    ((table)->row_count ? (void)0                                                                  \
                        : mx_feature_table_define(table, MX_FEATURE_##kind, penalty, __VA_ARGS__), \
     mx_feature_table_store(table, value))

/* Stores `count` features with the values that they have in the preceding row. */
void mx_feature_table_repeat(struct mx_feature_table *table, size_t count);

void mx_feature_table_end_row(struct mx_feature_table *table, bool is_failed);

#endif
