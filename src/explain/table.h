/* A table whose column widths fit its cells. An empty column is omitted. */
#ifndef MX_EXPLAIN_TABLE_H
#define MX_EXPLAIN_TABLE_H

#include <stdio.h>

#include "base/error.h"

constexpr int MX_TABLE_MAX_COLUMNS = 10;

/* Further rows are omitted or, if is_unlimited, printed under a repeated heading. */
constexpr size_t MX_TABLE_MAX_ROWS = 100;

struct mx_table {
    FILE *out;
    const char *const *headings; /* ends with nullptr */
    bool is_unlimited;
    size_t row_count, omitted_count;
    struct mx_table_row {
        bool spans_columns; /* only its first cell is printed */
        char cells[MX_TABLE_MAX_COLUMNS][144];
    } rows[MX_TABLE_MAX_ROWS];
};

/* Returns false if the table is full: the row is then counted as omitted, and has no cells. */
bool mx_table_add_row(struct mx_table *table, bool spans_columns);

/* Appends to a cell of the last row. */
void mx_table_append_to_cell(struct mx_table *table, int column, const char *format, ...)
    MX_PRINTF(3);

/* Prints and clears the buffered rows, and the count of omitted ones. */
void mx_table_print(struct mx_table *table);

#endif
