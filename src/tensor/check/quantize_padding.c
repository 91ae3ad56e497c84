/* Checks the padding of a quantized tensor. Kernels read whole tiles, and NaN times zero is NaN. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tensor/check/check.h"

const char *const mx_padding_rule_names[] = {"finite", "zero", "any", nullptr};

/* The size of one read. */
constexpr size_t MAX_ROW_COUNT = 128;
constexpr size_t MAX_COLUMN_COUNT = 4096;

struct padding_scan {
    struct mx_plane plane; /* with its padding as rows and columns */
    const struct mx_type *type;
    enum mx_padding_rule rule;
    size_t row_count;     /* of data, in each matrix */
    size_t first_column;  /* the first byte of a row that may have padding bits */
    const uint8_t *masks; /* the data bits of the bytes from there on */
    size_t mask_count;

    uint64_t violation_count;
    size_t row, column; /* of the first violation */
    uint8_t code;
};

static void scan_row(struct padding_scan *scan, const uint8_t *bytes, size_t row,
                     struct mx_region region)
{
    const bool has_data = row % scan->plane.row_count < scan->row_count;
    for (size_t i = 0; i < region.column_count; i++) {
        const size_t column = region.column + i, index = column - scan->first_column;
        const uint8_t mask = has_data && index < scan->mask_count ? scan->masks[index] : 0;
        const bool is_valid =
            scan->rule == MX_PADDING_ZERO
                ? !(bytes[i] & ~mask)
                : (bytes[i] & mx_get_magnitude_mask(scan->type)) <= scan->type->max_code;
        if (!is_valid && scan->violation_count++ == 0) {
            scan->row = row;
            scan->column = column;
            scan->code = bytes[i];
        }
    }
}

static bool scan_region(struct padding_scan *scan, struct mx_region region,
                        struct mxref_error *error)
{
    [[gnu::cleanup(mx_buffer_free)]] struct mx_buffer buffer = {}, scratch = {};
    for (size_t i = 0; region.column_count && i < region.row_count; i += MAX_ROW_COUNT) {
        for (size_t j = 0; j < region.column_count; j += MAX_COLUMN_COUNT) {
            const struct mx_region part = {.row = region.row + i,
                                           .row_count = MX_MIN(MAX_ROW_COUNT, region.row_count - i),
                                           .column = region.column + j,
                                           .column_count =
                                               MX_MIN(MAX_COLUMN_COUNT, region.column_count - j)};
            uint8_t *bytes =
                (uint8_t *)mx_buffer_reserve(&buffer, part.row_count * part.column_count, error);
            if (!bytes || !mx_plane_read(&scan->plane, part, bytes, &scratch, error))
                return false;
            for (size_t row = 0; row < part.row_count; row++)
                scan_row(scan, bytes + row * part.column_count, part.row + row, part);
        }
    }
    return true;
}

/* Scans the end of each row of data, and the rows below the data. */
static bool check_plane(const struct mx_tensor *tensor, const struct mx_plane *plane,
                        struct padding_scan scan, struct mx_tensor_diagnostic *diagnostic,
                        struct mxref_error *error)
{
    if (scan.rule == MX_PADDING_FINITE && scan.type->specials == MX_NO_SPECIALS)
        return true;
    const size_t row_count = mx_get_padded_row_count(plane),
                 column_count = mx_get_padded_column_count(plane),
                 matrix_count = tensor->matrix_count * tensor->row_count / plane->row_count;
    scan.plane = *plane;
    scan.plane.row_count = row_count;
    scan.plane.column_count = column_count;
    scan.row_count = plane->row_count;
    for (size_t row = 0; row < matrix_count * row_count; row += row_count) {
        const struct mx_region row_ends = {.row = row,
                                           .row_count = plane->row_count,
                                           .column = scan.first_column,
                                           .column_count = column_count - scan.first_column};
        const struct mx_region padding_rows = {.row = row + plane->row_count,
                                               .row_count = row_count - plane->row_count,
                                               .column_count = column_count};
        if (!scan_region(&scan, row_ends, error) || !scan_region(&scan, padding_rows, error))
            return false;
    }
    if (scan.violation_count)
        mx_set_diagnostic(diagnostic, MX_STATUS_BAD_PADDING,
                          "the padding of the %s of '%s' has %" PRIu64
                          " %s byte%s, the first (%02x) in matrix "
                          "%zu at row %zu, column %zu of the %zu x %zu padded bytes (--padding %s)",
                          plane == &tensor->scales ? "scales" : "elements",
                          mx_sanitize_name(tensor->name).text, scan.violation_count,
                          scan.rule == MX_PADDING_ZERO              ? "non-zero"
                          : scan.type->specials == MX_IEEE_SPECIALS ? "NaN or Inf"
                                                                    : "NaN",
                          scan.violation_count == 1 ? "" : "s", scan.code, scan.row / row_count,
                          scan.row % row_count, scan.column, row_count, column_count,
                          mx_padding_rule_names[scan.rule]);
    return true;
}

/*
 * The last group of packed codes shares bytes with padding. Packing all-ones gives the data mask.
 */
static bool check_elements(const struct mx_tensor *tensor, enum mx_padding_rule rule,
                           struct mx_tensor_diagnostic *diagnostic, struct mxref_error *error)
{
    const struct mx_type *type = tensor->format.element;
    const size_t group_size = tensor->packing == MX_PACKING_HALVES ? tensor->block
                              : type->bit_width < 8                ? 4
                                                                   : 1;
    const size_t tail_count = tensor->row_length % group_size;
    [[gnu::cleanup(mx_free_pointer)]] uint8_t *codes = mx_allocate(2, group_size, error);
    if (!codes)
        return false;
    uint8_t *masks = codes + group_size;
    memset(codes, (int)mx_make_low_mask(type->bit_width), tail_count);
    mx_pack_codes(tensor->packing, tensor->block, codes, tail_count, 0, masks);
    const struct padding_scan scan = {
        .type = type,
        .rule = rule,
        .first_column =
            mx_get_packed_size(tensor->packing, tensor->block, tensor->row_length - tail_count),
        .masks = masks,
        .mask_count = mx_get_packed_size(tensor->packing, tensor->block, tail_count)};
    return check_plane(tensor, &tensor->elements, scan, diagnostic, error);
}

bool mx_check_padding(const struct mx_tensor *tensor, enum mx_padding_rule rule,
                      struct mx_tensor_diagnostic *diagnostic, struct mxref_error *error)
{
    if (rule == MX_PADDING_ANY || tensor->inline_scale_count ||
        mx_shape_count_elements(&tensor->shape) == 0)
        return true;
    const struct padding_scan scales = {.type = tensor->format.scale,
                                        .rule = rule,
                                        .first_column =
                                            mx_tensor_count_scales(tensor, tensor->row_length)};
    return check_plane(tensor, &tensor->scales, scales, diagnostic, error) &&
           check_elements(tensor, rule, diagnostic, error);
}
