/* Buffers the rows of a table, and prints them in aligned columns. */
#include "explain/table.h"

#include <stdarg.h>
#include <string.h>

#include "base/memory.h"

bool mx_table_add_row(struct mx_table *table, bool spans_columns)
{
    if (table->row_count == MX_TABLE_MAX_ROWS && table->is_unlimited)
        mx_table_print(table);
    if (table->row_count == MX_TABLE_MAX_ROWS) {
        table->omitted_count++;
        return false;
    }
    table->rows[table->row_count++] = (struct mx_table_row){.spans_columns = spans_columns};
    return true;
}

void mx_table_append_to_cell(struct mx_table *table, int column, const char *format, ...)
{
    char *cell = table->rows[table->row_count - 1].cells[column];
    size_t length = strlen(cell);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cell + length, sizeof table->rows->cells[0] - length, format, arguments);
    va_end(arguments);
}

/* Spaces are deferred until the next cell, so that the line has no trailing spaces. */
static void print_cells(FILE *out, const char *const *cells, const int *widths)
{
    int pending_space_count = 2;
    for (int column = 0; column < MX_TABLE_MAX_COLUMNS; column++) {
        if (widths[column] == 0)
            continue;
        if (*cells[column])
            pending_space_count -= fprintf(out, "%*s%s", pending_space_count, "", cells[column]);
        pending_space_count += widths[column] + 2;
    }
    fputc('\n', out);
}

void mx_table_print(struct mx_table *table)
{
    if (table->row_count == 0)
        return;
    const struct mx_table_row *end = table->rows + table->row_count;
    int widths[MX_TABLE_MAX_COLUMNS] = {0};
    for (int column = 0; table->headings[column]; column++) {
        for (const struct mx_table_row *row = table->rows; row < end; row++)
            if (!row->spans_columns)
                widths[column] = MX_MAX(widths[column], (int)strlen(row->cells[column]));
        if (widths[column] > 0)
            widths[column] = MX_MAX(widths[column], (int)strlen(table->headings[column]));
    }
    fputc('\n', table->out);
    print_cells(table->out, table->headings, widths);
    for (const struct mx_table_row *row = table->rows; row < end; row++) {
        const char *cells[MX_TABLE_MAX_COLUMNS];
        for (int column = 0; column < MX_TABLE_MAX_COLUMNS; column++)
            cells[column] = row->cells[column];
        if (row->spans_columns)
            fprintf(table->out, "%s\n", cells[0]);
        else
            print_cells(table->out, cells, widths);
    }
    if (table->omitted_count)
        fprintf(table->out, "  and %zu more rows, which --verbose shows\n", table->omitted_count);
    table->row_count = table->omitted_count = 0;
}
