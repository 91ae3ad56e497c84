/*
 * Locates where a quantizer stored each right scale and code, and which source element each code
 * came from. The scales and the codes are solved apart, so a fault in each is found.
 */
#include "tensor/diagnose/layout_variant.h"
#include "tensor/diagnose/quantize_plane.h"

/* Scales take few values, so a wrong map explains many. A fault must leave under this share. */
constexpr size_t FAILURES_PER_UNEXPLAINED = 16;
constexpr size_t MIN_UNWRITTEN_COUNT = 2;

struct plane_search {
    struct mx_quantize_window *window;
    enum mx_quantized_plane plane;
    size_t failing_count, written_count; /* with no fault */
    struct mx_plane_fault best;
    struct mx_plane_score best_score;
    struct mx_index_map hidden_map; /* it would fit if each value that it moves was overwritten */
};

static struct mx_plane_score recheck_fault(const struct plane_search *search,
                                           struct mx_plane_fault fault, size_t max_wrong_count,
                                           bool *is_wrong)
{
    struct mx_plane_view view;
    mx_plane_view_init(&view, search->window, search->plane, fault);
    return mx_recheck_plane(&view, max_wrong_count, is_wrong);
}

static struct plane_search start_search(struct mx_quantize_window *window,
                                        enum mx_quantized_plane plane)
{
    struct plane_search search = {.window = window, .plane = plane};
    search.best_score = recheck_fault(&search, search.best, SIZE_MAX, nullptr);
    search.failing_count = search.best_score.wrong_count;
    if (search.failing_count)
        search.written_count =
            recheck_fault(&search, (struct mx_plane_fault){.kind = MX_PLANE_STORED_ELSEWHERE}, 0,
                          nullptr)
                .written_count;
    return search;
}

static void try_fault(struct plane_search *search, struct mx_plane_fault fault)
{
    const size_t limit = MX_MIN(search->best_score.wrong_count,
                                search->failing_count / FAILURES_PER_UNEXPLAINED + 1);
    if (limit == 0)
        return;
    const struct mx_plane_score score = recheck_fault(search, fault, limit, nullptr);
    /* Otherwise a map could explain missing values as overwritten ones. */
    const bool has_moved_values =
        fault.kind != MX_PLANE_STORED_ELSEWHERE || score.written_count > search->written_count;
    if (score.wrong_count < limit && has_moved_values) {
        search->best = fault;
        search->best_score = score;
    } else if (score.wrong_count == 0 && fault.layout == 0 && !search->hidden_map.step_count) {
        search->hidden_map = fault.map;
    }
}

static void try_fitted_map(struct plane_search *search, enum mx_plane_fault_kind kind, int layout)
{
    struct mx_plane_view view;
    mx_plane_view_init(&view, search->window, search->plane,
                       (struct mx_plane_fault){.kind = kind, .layout = layout});
    if (search->best_score.wrong_count && mx_fit_plane_map(&view))
        try_fault(search, view.fault);
}

static void solve_scales(struct plane_search *search)
{
    struct mx_scale_layout layout;
    for (int index = 0; index < MX_SCALE_LAYOUT_COUNT; index++) {
        if (!mx_scale_layout_init(&layout, search->window->result, index) ||
            layout.order == MX_SCALES_CONVERTED)
            continue;
        const struct mx_index_space space = mx_get_scale_space(&layout);
        for (unsigned axis_mask = 0; axis_mask < 1U << MX_COLUMN_AXIS; axis_mask++) {
            const struct mx_index_map map = mx_get_unpadded_map(&space, axis_mask);
            if (map.step_count == __builtin_popcount(axis_mask) && (index == 0) == (axis_mask != 0))
                try_fault(search, (struct mx_plane_fault){MX_PLANE_STORED_ELSEWHERE, index, map});
        }
    }
    try_fitted_map(search, MX_PLANE_TAKEN_FROM_OTHER, 0);
    try_fitted_map(search, MX_PLANE_STORED_ELSEWHERE, 0);
}

/* Returns false if `index` is no variant of the codes' layout, or they cannot be read in it. */
static bool read_variant(struct mx_quantize_window *window, int index, struct mx_fault_text *text)
{
    struct mx_tensor variant = *window->result;
    return !mx_is_scale_swizzle_variant(index) && mx_apply_layout_variant(&variant, index, text) &&
           (variant.packing != window->result->packing ||
            variant.elements.swizzle != window->result->elements.swizzle) &&
           variant.scales.swizzle == window->result->scales.swizzle &&
           mx_read_window_codes(window, &variant);
}

/* Leaves the window's codes in the layout of the best fault. */
static bool solve_codes(struct plane_search *search)
{
    struct mx_fault_text text;
    for (int index = 0; index < MX_LAYOUT_VARIANT_COUNT && search->best_score.wrong_count; index++)
        if (read_variant(search->window, index, &text))
            try_fault(search,
                      (struct mx_plane_fault){.kind = MX_PLANE_OTHER_LAYOUT, .layout = index});
    if (search->best.kind == MX_PLANE_OTHER_LAYOUT)
        return read_variant(search->window, search->best.layout, &text);
    if (!mx_read_window_codes(search->window, search->window->result))
        return false;
    try_fitted_map(search, MX_PLANE_STORED_ELSEWHERE, 0);
    try_fitted_map(search, MX_PLANE_TAKEN_FROM_OTHER, 0);
    return true;
}

static struct mx_fault_text format_fault(const struct plane_search *search)
{
    const struct mx_plane_fault *fault = &search->best;
    const bool has_scales = search->plane == MX_SCALE_PLANE;
    const char *name = has_scales ? "scales" : "codes";
    struct mx_plane_view view;
    struct mx_tensor tensor = *search->window->result;
    struct mx_fault_text result = {.kind = has_scales ? "scale-index" : "element-index"}, layout;
    mx_plane_view_init(&view, search->window, search->plane, *fault);
    if (fault->kind == MX_PLANE_UNWRITTEN) {
        result.kind = "unwritten";
        MX_APPEND_TEXT(result.text.text,
                       "the %s of the wrong blocks all hold %02x, as if they were never written",
                       name, search->best_score.fill_value);
        MX_APPEND_TEXT(result.text.text, "%s",
                       search->hidden_map.step_count ? ", or were stored with " : "");
        mx_index_map_format(&search->hidden_map, &view.space, result.text.text,
                            sizeof result.text.text);
    } else if (fault->map.step_count == 0) {
        if (has_scales)
            layout = mx_format_scale_layout(&view.layouts[1]);
        else
            mx_apply_layout_variant(&tensor, fault->layout, &layout);
        result.kind = layout.kind;
        MX_APPEND_TEXT(result.text.text, "the result has %s", layout.text.text);
    } else {
        if (fault->kind == MX_PLANE_OTHER_SOURCE)
            MX_APPEND_TEXT(result.text.text, "the source was read with ");
        else
            MX_APPEND_TEXT(result.text.text, "the %s %s with ", name,
                           fault->kind == MX_PLANE_STORED_ELSEWHERE
                               ? "were stored"
                               : "are those of other positions,");
        mx_index_map_format(&fault->map, &view.space, result.text.text, sizeof result.text.text);
    }
    return result;
}

/* Counts the blocks of the window in which either plane is wrong under its best fault. */
static size_t count_wrong_blocks(const struct plane_search searches[MX_QUANTIZED_PLANE_COUNT])
{
    const size_t block_count = searches->window->row_count * searches->window->block_count;
    [[gnu::cleanup(mx_free_pointer)]] bool *is_wrong = calloc(block_count, sizeof *is_wrong);
    size_t count = 0;
    for (int plane = 0; plane < MX_QUANTIZED_PLANE_COUNT && is_wrong; plane++)
        recheck_fault(&searches[plane], searches[plane].best, SIZE_MAX, is_wrong);
    for (size_t i = 0; i < block_count; i++)
        count += !is_wrong || is_wrong[i];
    return count;
}

/* Quantizes the source again as `view` maps it. An element from outside the window is zero. */
static bool quantize_mapped_source(struct mx_quantize_window *window,
                                   const struct mx_plane_view *view)
{
    const size_t length = window->result->row_length, count = window->row_count * length,
                 field_size = window->failure->source->elements.field_size;
    [[gnu::cleanup(mx_free_pointer)]] char *mapped = calloc(count, field_size);
    for (size_t i = 0; mapped && i < count; i++) {
        const struct mx_index_sample position =
            mx_make_tensor_sample(window->result, window->first_row + i / length, i % length);
        const uint64_t offset =
            (uint64_t)mx_index_map_apply(&view->fault.map, &view->space, &position) -
            window->first_row * length;
        if (offset < count)
            mx_store_field(mapped, field_size, i,
                           mx_load_field(window->source, field_size, offset));
    }
    return mapped && mx_quantize_window_source(window, mapped);
}

/* A wrong source index changes both planes. Replaces `solution` if that fits as well, with one
 * fault.
 */
static void solve_source(struct mx_quantize_window *window, size_t failing_count,
                         struct mx_fault_solution *solution)
{
    const struct plane_search searches[] = {{.window = window, .plane = MX_SCALE_PLANE},
                                            {.window = window, .plane = MX_CODE_PLANE}};
    struct mx_plane_view view;
    mx_plane_view_init(&view, window, MX_CODE_PLANE,
                       (struct mx_plane_fault){.kind = MX_PLANE_OTHER_SOURCE});
    if (!mx_read_window_codes(window, window->result) || !mx_fit_plane_map(&view) ||
        !quantize_mapped_source(window, &view))
        return;
    const size_t wrong_count = count_wrong_blocks(searches);
    if (2 * wrong_count > failing_count || wrong_count > solution->unexplained_count)
        return;
    solution->faults[0] = format_fault(
        &(struct plane_search){.window = window, .plane = MX_CODE_PLANE, .best = view.fault});
    solution->fault_count = 1;
    solution->unexplained_count = wrong_count;
}

static void solve_unwritten_blocks(struct plane_search *scales, struct plane_search *codes)
{
    const struct mx_plane_fault fault = {.kind = MX_PLANE_UNWRITTEN};
    /* Under a scale that is far too large, zero is the right code. */
    const struct mx_plane_fault follows_scales = {.kind = MX_PLANE_OTHER_SOURCE};
    if (scales->failing_count &&
        recheck_fault(codes, follows_scales, 1, nullptr).wrong_count == 0 &&
        recheck_fault(scales, fault, 1, nullptr).wrong_count > 0)
        return;
    if (codes->failing_count >= MIN_UNWRITTEN_COUNT)
        try_fault(codes, fault);
    /* Wrong codes that follow a wrong scale show that it was computed. */
    if ((scales->failing_count >= MIN_UNWRITTEN_COUNT || scales->hidden_map.step_count) &&
        (codes->best.kind || !codes->failing_count))
        try_fault(scales, fault);
}

static struct mx_fault_solution solve_window(struct mx_quantize_window *window)
{
    struct plane_search searches[] = {start_search(window, MX_SCALE_PLANE),
                                      start_search(window, MX_CODE_PLANE)};
    struct plane_search *scales = &searches[MX_SCALE_PLANE], *codes = &searches[MX_CODE_PLANE];
    struct mx_fault_solution solution = {.tested_count = window->row_count * window->block_count};
    const size_t failing_count = count_wrong_blocks(searches);
    if (mx_solve_tensor_scale(window, failing_count, &solution))
        return solution;
    if (scales->failing_count ? mx_solve_amax_span(window, scales->failing_count, &solution)
                              : mx_solve_unwritten_tail(window, &solution))
        return solution;
    solve_scales(scales);
    /* The codes may be right under the wrong scales. */
    if (scales->best.kind)
        try_fault(codes, (struct mx_plane_fault){.kind = MX_PLANE_OTHER_SOURCE});
    if (failing_count == 0 || !solve_codes(codes))
        return solution;
    solve_unwritten_blocks(scales, codes);
    for (const struct plane_search *search = searches; search < searches + MX_QUANTIZED_PLANE_COUNT;
         search++)
        if (search->best.kind && search->best.kind != MX_PLANE_OTHER_SOURCE)
            solution.faults[solution.fault_count++] = format_fault(search);
    solution.unexplained_count = count_wrong_blocks(searches);
    if (codes->failing_count &&
        (solution.unexplained_count || (scales->best.map.step_count && codes->best.map.step_count)))
        solve_source(window, failing_count, &solution);
    solution.explained_share = 1 - (double)solution.unexplained_count / (double)failing_count;
    if (solution.fault_count && solution.explained_share < 0.5)
        MX_APPEND_TEXT(solution.faults[0].text.text, "; the %s are wrong too",
                       scales->best.kind ? "codes" : "scales");
    return solution;
}

struct mx_fault_solution mx_solve_quantize_indexing(struct mx_engine engine,
                                                    const struct mx_failed_quantization *failure)
{
    [[gnu::cleanup(mx_quantize_window_free)]] struct mx_quantize_window window = {};
    return mx_quantize_window_init(&window, engine, failure) ? solve_window(&window)
                                                             : (struct mx_fault_solution){};
}
