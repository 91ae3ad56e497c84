/* A quantizer's faults in the amax, in the tensor scale, and at the ends of rows. */
#include <math.h>

#include "tensor/diagnose/quantize_plane.h"

/* A scale has about 5 bits of information, and there are few spans. */
constexpr size_t MIN_FIXED_SCALE_COUNT = 3;
constexpr size_t FIXED_PER_UNEXPLAINED = 8;
constexpr size_t MIN_UNWRITTEN_ROW_COUNT = 2;

/* The elements that enter a block's amax. */
static const struct amax_span {
    int direction;                 /* in which a short block is extended to a whole one */
    size_t block_count, row_count; /* of the aligned group that shares the amax */
    int neighbour; /* the offset of the only other block that enters it, within any group */
    const char *text;
} amax_spans[] = {
    {1, 1, 1, 0, "the amax of the short last block includes the start of the next row"},
    {-1, 1, 1, 0, "the amax of the short last block includes the end of the previous block"},
    {0, 2, 1, 0, "each 2 blocks along K share one amax"},
    {0, 4, 1, 0, "each 4 blocks along K share one amax"},
    {0, 8, 1, 0, "each 8 blocks along K share one amax"},
    {0, INT32_MAX, 1, 0, "all blocks of a row share one amax"},
    {0, 2, 1, -1, "the amax of each odd block includes the previous block"},
    {0, 2, 1, 1, "the amax of each even block includes the next block"},
    {0, 1, 1, -1, "the amax of each block includes the previous block"},
    {0, 1, 1, 1, "the amax of each block includes the next block"},
    {0, 1, 2, 0, "the blocks of each 2 rows share one amax"},
    {0, 1, 4, 0, "the blocks of each 4 rows share one amax"},
    {0, 1, 8, 0, "the blocks of each 8 rows share one amax"},
    {0, 1, 16, 0, "the blocks of each 16 rows share one amax"},
    {0, 1, 32, 0, "the blocks of each 32 rows share one amax"}};

/* The largest magnitude of `span` in one row of the window, as a code of the source. */
static uint64_t find_span_amax(const struct mx_quantize_window *window,
                               const struct amax_span *span, size_t row, size_t block)
{
    const struct mx_tensor *source = window->failure->source;
    const size_t length = window->result->row_length, size = window->result->block,
                 start = row * length;
    size_t first = block * size, end = first + span->block_count * size;
    if (span->block_count == 1) {
        first -= span->neighbour < 0 && block > 0 ? size : 0;
        end += span->neighbour > 0 ? size : 0;
    }
    if (span->direction <= 0)
        end = MX_MIN(end, length);
    if (span->direction < 0)
        first = end - MX_MIN(end, size);
    uint64_t max_code = 0;
    for (size_t i = start + first; i < MX_MIN(start + end, window->row_count * length); i++)
        max_code = MX_MAX(max_code, mx_load_field(window->source, source->elements.field_size, i) &
                                        ~mx_get_sign_bit(source->format.element));
    return max_code;
}

/* Copies the amax of the group at `rows` and `block` into the first element of its blocks. */
static void widen_amax(const struct mx_quantize_window *window, const struct amax_span *span,
                       struct mx_region rows, size_t block, char *widened)
{
    const size_t first = block + (span->block_count > 1 && span->neighbour < 0),
                 end = MX_MIN(span->neighbour ? first + 1 : block + span->block_count,
                              window->block_count);
    uint64_t max_code = 0;
    for (size_t row = rows.row; row < rows.row + rows.row_count; row++)
        max_code = MX_MAX(max_code, find_span_amax(window, span, row, block));
    for (size_t row = rows.row; row < rows.row + rows.row_count; row++)
        for (size_t i = first; i < end; i++)
            mx_store_field(widened, window->failure->source->elements.field_size,
                           row * window->result->row_length + i * window->result->block, max_code);
}

static void widen_source(const struct mx_quantize_window *window, const struct amax_span *span,
                         char *widened)
{
    const size_t matrix_row_count = window->result->row_count;
    for (struct mx_region rows = {}; rows.row < window->row_count; rows.row += rows.row_count) {
        const size_t matrix_row = (window->first_row + rows.row) % matrix_row_count,
                     available_count =
                         MX_MIN(matrix_row_count - matrix_row, window->row_count - rows.row);
        rows.row_count = MX_MIN(span->row_count - matrix_row % span->row_count, available_count);
        for (size_t block = 0; block < window->block_count; block += span->block_count)
            widen_amax(window, span, rows, block, widened);
    }
}

/* Counts the blocks whose scale is not the expected one, or whose codes do not suit their scale. */
static size_t count_unexplained_blocks(const struct mx_quantize_window *window)
{
    struct mx_plane_view scales, codes;
    mx_plane_view_init(&scales, window, MX_SCALE_PLANE, (struct mx_plane_fault){});
    mx_plane_view_init(&codes, window, MX_CODE_PLANE,
                       (struct mx_plane_fault){.kind = MX_PLANE_OTHER_SOURCE});
    const size_t count = mx_recheck_plane(&scales, SIZE_MAX, nullptr).wrong_count;
    return count +
           mx_recheck_plane(&codes, count < window->row_count ? SIZE_MAX : 1, nullptr).wrong_count;
}

/* States the fault if `window->expected`, which was computed under it, fixes nearly all blocks. */
static bool try_expected_blocks(const struct mx_quantize_window *window, size_t wrong_count,
                                const char *kind, const char *text,
                                struct mx_fault_solution *solution)
{
    const size_t count = count_unexplained_blocks(window);
    if (count * FIXED_PER_UNEXPLAINED > wrong_count)
        return false;
    solution->faults[solution->fault_count++] = (struct mx_fault_text){.kind = kind};
    MX_APPEND_TEXT(solution->faults->text.text, "%s", text);
    solution->unexplained_count = count;
    solution->explained_share = 1 - (double)count / (double)wrong_count;
    return true;
}

bool mx_solve_tensor_scale(struct mx_quantize_window *window, size_t wrong_count,
                           struct mx_fault_solution *solution)
{
    if (!window->result->tensor_scale || wrong_count < MIN_FIXED_SCALE_COUNT ||
        !mx_set_default_tensor_scales(window))
        return false;
    if (mx_quantize_window_source(window, window->source) &&
        try_expected_blocks(window, wrong_count, "tensor-scale",
                            "the blocks fit the tensor scale that the amax gives, amax / 2688, but "
                            "the result stores another, as if it was rounded or stale",
                            solution))
        return true;
    /* The same calls succeeded when the window was loaded. */
    (void)(mx_read_window_tensor_scales(window) &&
           mx_quantize_window_source(window, window->source));
    return false;
}

bool mx_solve_amax_span(struct mx_quantize_window *window, size_t wrong_scale_count,
                        struct mx_fault_solution *solution)
{
    const size_t size = window->row_count * window->result->row_length *
                        window->failure->source->elements.field_size;
    [[gnu::cleanup(mx_free_pointer)]] char *widened = mx_allocate(size, 1, &(struct mxref_error){});
    if (!widened || wrong_scale_count < MIN_FIXED_SCALE_COUNT)
        return false;
    for (const struct amax_span *span = amax_spans; span < amax_spans + MX_ARRAY_SIZE(amax_spans);
         span++) {
        memcpy(widened, window->source, size);
        widen_source(window, span, widened);
        if (!mx_quantize_window_source(window, widened))
            break;
        if (try_expected_blocks(window, wrong_scale_count, "amax", span->text, solution))
            return true;
    }
    /* The same call succeeded when the window was loaded. */
    (void)mx_quantize_window_source(window, window->source);
    return false;
}

bool mx_solve_unwritten_tail(const struct mx_quantize_window *window,
                             struct mx_fault_solution *solution)
{
    const size_t length = window->result->row_length;
    const uint8_t fill_code = window->actual_codes[length - 1];
    size_t first = length, wrong_row_count = 0;
    for (size_t row = 0; row < window->row_count; row++) {
        for (size_t k = 0; k < length; k++) {
            const size_t index = row * window->row_stride + k;
            const uint8_t scale =
                window->expected.scales[row * window->block_count + k / window->result->block];
            if (isnan(window->scale_values[scale]) ||
                mx_has_same_value(window, window->actual_codes[index],
                                  window->expected.codes[index]))
                continue;
            first = MX_MIN(first, k);
            wrong_row_count++;
            break;
        }
    }
    if (wrong_row_count < MIN_UNWRITTEN_ROW_COUNT || length - first >= window->result->block)
        return false;
    for (size_t row = 0; row < window->row_count; row++)
        for (size_t k = first; k < length; k++)
            if (window->actual_codes[row * window->row_stride + k] != fill_code)
                return false;
    struct mx_fault_text *fault = &solution->faults[solution->fault_count++];
    *fault = (struct mx_fault_text){.kind = "unwritten"};
    if (first + 1 == length)
        MX_APPEND_TEXT(fault->text.text, "the last element of each row, k = %zu, has", first);
    else
        MX_APPEND_TEXT(fault->text.text, "the last elements of each row, k = %zu to %zu, have",
                       first, length - 1);
    MX_APPEND_TEXT(fault->text.text, " code %02x, as if never written", fill_code);
    solution->explained_share = 1;
    return true;
}
