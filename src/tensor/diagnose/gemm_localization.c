/* Says what the wrong outputs hold, where no fault of the model predicts them. */
#include "tensor/diagnose/gemm_search.h"

constexpr size_t MIN_UNWRITTEN_COUNT = 4;

/* Tiles of the result start at multiples of this, so the outputs of one square share a tile. */
constexpr int64_t TILE_ALIGNMENT = 16;
constexpr size_t NEIGHBOUR_COUNT = 8;
constexpr size_t TRACED_SAMPLE_COUNT = 24;
constexpr double PROBE_COST = 15;

static struct mx_label *start_localization(struct mx_gemm_search *search, const char *kind,
                                           size_t tested_count)
{
    search->localization = (struct mx_fault_solution){.faults = {{.kind = kind}},
                                                      .fault_count = 1,
                                                      .tested_count = tested_count,
                                                      .explained_share = 1};
    return &search->localization.faults[0].text;
}

static void add_unproven_alternative(struct mx_gemm_search *search)
{
    if (search->unproven.count == 1)
        mx_add_alternative(&search->localization,
                           mx_format_gemm_fault(&search->model, &search->unproven, 0, false));
}

/* Unwritten outputs hold one value, or the addends alone if the kernel accumulates into them. */
static bool localize_unwritten_outputs(struct mx_gemm_search *search)
{
    const struct mx_prediction *first = &search->samples[0].prediction;
    size_t constant_count = 0, addend_count = 0, distinct_count = 0;
    for (const struct mx_output_sample *sample = search->samples;
         sample < search->samples + search->sample_count; sample++) {
        struct mx_prediction addends = sample->prediction;
        addends.value -= addends.parts[MX_PART_PRODUCT];
        constant_count +=
            sample->is_failing && addends.actual == first->actual && isfinite(first->actual);
        addend_count += sample->is_failing && mx_is_prediction_met(&search->model, &addends);
        distinct_count += sample->is_failing && sample->prediction.value != first->value;
    }
    if (distinct_count + 1 < MIN_UNWRITTEN_COUNT ||
        MX_MAX(constant_count, addend_count) < search->failing_count)
        return false;
    struct mx_label *text = start_localization(search, "unwritten", search->sample_count);
    if (constant_count == search->failing_count)
        MX_APPEND_TEXT(text->text,
                       "the wrong outputs all hold %.9g, as if they were never computed or stored",
                       first->actual);
    else
        MX_APPEND_TEXT(text->text, "the wrong outputs hold the addend alone, with no product");
    add_unproven_alternative(search);
    return true;
}

/* Whether the stored scale that follows the last block of the first row is padding, and NaN. */
static bool has_nan_past_tail(const struct mx_model_operand *operand)
{
    struct mx_scale_layout layout;
    if (!operand->stored_scales || !mx_scale_layout_init(&layout, operand->tensor, 0))
        return false;
    const struct mx_index_space space = mx_get_scale_space(&layout);
    const struct mx_index_sample position = {{0, 0, space.axes[MX_COLUMN_AXIS].size}};
    return (size_t)space.axes[MX_COLUMN_AXIS].size < mx_get_padded_column_count(&layout.plane) &&
           isnan(operand->scale_values[operand->stored_scales[mx_index_map_apply(
               &(struct mx_index_map){}, &space, &position)]]);
}

/* Of all the faults that give NaN, only those that read a stored NaN say where it came from. */
static bool localize_nans(struct mx_gemm_search *search)
{
    const struct mx_gemm_model *model = &search->model;
    for (size_t i = 0; i < search->sample_count; i++)
        if (search->samples[i].is_failing && !isnan(search->samples[i].prediction.actual))
            return false;
    search->unproven.count = 0;
    mx_try_scale_layouts(search);
    const bool reads_tail =
        search->failing_count == search->sample_count &&
        (has_nan_past_tail(&model->operands[0]) || has_nan_past_tail(&model->operands[1]));
    if (!reads_tail && search->unproven.count != 1)
        return true;
    struct mx_label *text = start_localization(search, "padding", search->sample_count);
    if (reads_tail) {
        MX_APPEND_TEXT(text->text, "the outputs are NaN, as if the scales' padding past the K tail "
                                   "was read" MX_NAN_EVIDENCE_TEXT);
        add_unproven_alternative(search);
    } else {
        MX_APPEND_TEXT(text->text, "the wrong outputs are NaN, as if %.120s" MX_NAN_EVIDENCE_TEXT,
                       mx_format_gemm_fault(model, &search->unproven, 0, false).text.text);
    }
    return true;
}

/* An output's value that is left to explain, and the index of that output. */
struct residual {
    int64_t index;
    double value, tolerance, bit_count;
};

struct tile_tracer {
    struct mx_gemm_search *search;
    bool keeps_own_sum; /* the other output was added to the right value, and did not replace it */
    struct residual residuals[NEIGHBOUR_COUNT];
    size_t residual_count;
};

static int64_t get_result_row(const struct mx_gemm_model *model, struct mx_index_sample position)
{
    return position.coordinates[MX_MATRIX_AXIS] * (int64_t)model->product->m +
           position.coordinates[MX_ROW_AXIS];
}

static void add_residual(struct tile_tracer *tracer, struct mx_index_sample position)
{
    struct mx_gemm_model *model = &tracer->search->model;
    const struct mx_prediction right = mx_predict_output(model, &tracer->search->faults, position);
    const double value = right.actual - (tracer->keeps_own_sum ? right.value : 0),
                 tolerance = 2 * mx_get_equation_tolerance(model, &right);
    if (mx_is_informative(value) && !mx_is_prediction_met(model, &right))
        tracer->residuals[tracer->residual_count++] = (struct residual){
            .index = get_result_row(model, position) * (int64_t)model->product->n +
                     position.coordinates[MX_COLUMN_AXIS],
            .value = value,
            .tolerance = tolerance,
            .bit_count = mx_count_output_bits(value, fabs(right.actual - right.value), tolerance)};
}

/* Collects the residuals of `position` and of the failing outputs near it, in its tile. */
static void collect_residuals(struct tile_tracer *tracer, struct mx_index_sample position)
{
    const struct mx_product *product = tracer->search->model.product;
    tracer->residual_count = 0;
    for (int64_t i = 0;
         i < TILE_ALIGNMENT * TILE_ALIGNMENT && tracer->residual_count < NEIGHBOUR_COUNT; i++) {
        struct mx_index_sample neighbour = position;
        neighbour.coordinates[MX_ROW_AXIS] ^= i / TILE_ALIGNMENT;
        neighbour.coordinates[MX_COLUMN_AXIS] ^= i % TILE_ALIGNMENT;
        if ((size_t)neighbour.coordinates[MX_ROW_AXIS] < product->m &&
            (size_t)neighbour.coordinates[MX_COLUMN_AXIS] < product->n)
            add_residual(tracer, neighbour);
    }
}

/* Whether each residual is the stored output at `offset` from it, which is probe `probe_count`. */
static bool matches_offset(const struct tile_tracer *tracer, int64_t offset, size_t probe_count)
{
    struct mx_gemm_model *model = &tracer->search->model;
    const int64_t output_count = (int64_t)mx_shape_count_elements(&model->product->shape);
    double bit_count = 0;
    model->cost += PROBE_COST;
    for (size_t i = 0; i < tracer->residual_count; i++) {
        const struct residual *residual = &tracer->residuals[i];
        const int64_t index = residual->index + offset;
        if (index >= output_count || index < 0)
            return false;
        if (!(fabs(mx_get_stored_output(model, index) - residual->value) <= residual->tolerance))
            return false;
        bit_count += residual->bit_count;
    }
    return offset != 0 && mx_is_beyond_chance(bit_count, probe_count, 0);
}

/* Sets `source` to the same position in the other tile whose outputs the one at `position` holds.
 */
static bool find_source(struct tile_tracer *tracer, struct mx_index_sample position,
                        struct mx_index_sample *source)
{
    const struct mx_gemm_search *search = tracer->search;
    const struct mx_product *product = search->model.product;
    const int64_t n = (int64_t)product->n, row = position.coordinates[MX_ROW_AXIS],
                  column = position.coordinates[MX_COLUMN_AXIS],
                  index = get_result_row(&search->model, position) * n + column;
    size_t probe_count = 0;
    collect_residuals(tracer, position);
    for (int64_t matrix = 0; matrix < (int64_t)product->matrix_count; matrix++) {
        for (int64_t i = row % TILE_ALIGNMENT;
             i < (int64_t)product->m && search->model.cost < search->max_cost;
             i += TILE_ALIGNMENT) {
            for (int64_t j = column % TILE_ALIGNMENT; j < n; j += TILE_ALIGNMENT) {
                *source = (struct mx_index_sample){{matrix, i, j}};
                if (matches_offset(tracer, get_result_row(&search->model, *source) * n + j - index,
                                   ++probe_count))
                    return true;
            }
        }
    }
    return false;
}

static void format_tile_fault(struct mx_gemm_search *search, bool keeps_own_sum,
                              const struct mx_index_sample pair[2], size_t tested_count)
{
    const struct mx_gemm_model *model = &search->model;
    struct mx_label *text = start_localization(search, "tile", tested_count);
    MX_APPEND_TEXT(text->text, "the wrong outputs hold %s: [%lld,%lld] %s [%lld,%lld]",
                   keeps_own_sum ? "their own sum plus the output of another tile, as if an "
                                   "accumulator was not cleared between tiles"
                                 : "the outputs of another tile",
                   (long long)get_result_row(model, pair[0]),
                   (long long)pair[0].coordinates[MX_COLUMN_AXIS],
                   keeps_own_sum ? "includes" : "equals", (long long)get_result_row(model, pair[1]),
                   (long long)pair[1].coordinates[MX_COLUMN_AXIS]);
}

/* A scheduler may give tiles to its workers in any order, so each sample has its own source. */
static bool localize_tiles(struct mx_gemm_search *search, bool keeps_own_sum)
{
    constexpr size_t MAX_MISS_LEAD = 3;
    struct tile_tracer tracer = {.search = search, .keeps_own_sum = keeps_own_sum};
    struct mx_index_sample pair[2], source;
    size_t found_count = 0, missed_count = 0;
    for (const struct mx_output_sample *sample = search->samples;
         sample < search->samples + search->sample_count && found_count < TRACED_SAMPLE_COUNT &&
         missed_count < found_count / 2 + MAX_MISS_LEAD && search->model.cost < search->max_cost;
         sample++) {
        if (!sample->is_distinct)
            continue;
        if (!find_source(&tracer, sample->position, &source)) {
            missed_count++;
        } else if (found_count++ == 0) {
            pair[0] = sample->position;
            pair[1] = source;
        }
    }
    if (found_count < MAX_MISS_LEAD * (missed_count + 1))
        return false;
    format_tile_fault(search, keeps_own_sum, pair, found_count + missed_count);
    search->localization.unexplained_count = missed_count;
    return true;
}

void mx_localize_outputs(struct mx_gemm_search *search)
{
    if (!localize_nans(search) && !localize_unwritten_outputs(search) &&
        !localize_tiles(search, true))
        localize_tiles(search, false);
}
