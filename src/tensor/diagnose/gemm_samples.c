/* Samples a failed product's outputs, and measures the information in the failing ones. */
#include "base/random.h"
#include "tensor/diagnose/gemm_search.h"

constexpr double SAMPLED_TERM_COUNT = 1 << 24;
constexpr size_t MIN_SAMPLE_COUNT = 48;

static struct mx_region get_sampled_region(const struct mx_failed_product *failure, size_t index,
                                           struct mx_random *random)
{
    if (index < failure->region_count &&
        failure->regions[index].row_count * failure->regions[index].column_count == 1)
        return failure->regions[index];
    return index % 2 ? failure->regions[mx_random_draw_below(random, failure->region_count)]
                     : mx_product_get_full_region(failure->product);
}

static void add_sample(struct mx_gemm_search *search, size_t row, size_t column)
{
    const struct mx_tensor shape = {.row_count = search->model.product->m};
    const struct mx_index_sample position = mx_make_tensor_sample(&shape, row, column);
    for (size_t i = 0; i < search->sample_count; i++)
        if (memcmp(&search->samples[i].position, &position, sizeof position) == 0)
            return;
    search->samples[search->sample_count++] = (struct mx_output_sample){.position = position};
}

/* Takes every output of a small product. Otherwise half are from the regions that have failures. */
void mx_draw_output_samples(struct mx_gemm_search *search)
{
    const struct mx_failed_product *failure = search->model.failure;
    const struct mx_product *product = failure->product;
    const size_t count =
        MX_MIN(MX_MAX((size_t)(SAMPLED_TERM_COUNT / (double)product->k), MIN_SAMPLE_COUNT),
               MX_MAX_OUTPUT_SAMPLES);
    const uint64_t output_count = mx_shape_count_elements(&product->shape);
    struct mx_random random = mx_random_create(0, 0, 0);
    for (size_t i = 0; i < MX_MIN(count, output_count); i++) {
        const struct mx_region region = get_sampled_region(failure, i, &random);
        const size_t row =
            region.row + mx_random_draw_below(&random, MX_MIN(region.row_count, UINT32_MAX));
        add_sample(search, row, region.column + mx_random_draw_below(&random, region.column_count));
    }
    for (size_t i = 0; output_count <= count && i < output_count; i++)
        add_sample(search, i / product->n, i % product->n);
    for (size_t i = search->sample_count; i > 1; i--) {
        struct mx_output_sample *other = &search->samples[mx_random_draw_below(&random, i)],
                                last = search->samples[i - 1];
        search->samples[i - 1] = *other;
        *other = last;
    }
}

/* Moves the next sample in that state to `index`, if there is one. */
static bool move_sample(struct mx_gemm_search *search, size_t index, bool is_failing,
                        bool must_be_informative)
{
    for (size_t i = index; i < search->sample_count; i++) {
        if (search->samples[i].is_failing != is_failing ||
            (must_be_informative && !mx_is_informative(search->samples[i].prediction.actual)))
            continue;
        const struct mx_output_sample sample = search->samples[i];
        search->samples[i] = search->samples[index];
        search->samples[index] = sample;
        return true;
    }
    return false;
}

static void mark_distinct_samples(struct mx_gemm_search *search)
{
    for (size_t i = 0; i < search->sample_count; i++) {
        struct mx_output_sample *sample = &search->samples[i];
        sample->is_distinct = sample->is_failing && mx_is_informative(sample->prediction.actual);
        for (size_t j = 0; j < i && sample->is_distinct; j++)
            sample->is_distinct =
                !search->samples[j].is_distinct ||
                fabs(search->samples[j].prediction.actual) != fabs(sample->prediction.actual);
    }
}

static int compare_keys(const void *first, const void *second)
{
    const uint64_t a = *(const uint64_t *)first, b = *(const uint64_t *)second;
    return (a > b) - (a < b);
}

/* A key is twice a group's number, plus 1 for a member. Returns INFINITY if a group is mixed. */
static double count_subset_bits(uint64_t *keys, size_t key_count)
{
    size_t counts[2] = {};
    qsort(keys, key_count, sizeof *keys, compare_keys);
    for (size_t i = 0; i < key_count; i++) {
        if (i > 0 && (keys[i] ^ keys[i - 1]) == 1)
            return INFINITY;
        counts[keys[i] & 1] += i == 0 || keys[i] != keys[i - 1];
    }
    double bit_count = 0; /* log2 of the binomial coefficient */
    for (size_t i = 1; i <= counts[1]; i++)
        bit_count += log2((double)(counts[0] + i) / (double)i);
    return bit_count;
}

/* The bits that select the failing zeros, or NaNs and Infs: as outputs, whole rows or columns. */
static double count_pattern_bits(const struct mx_gemm_search *search, bool selects_zeros)
{
    const struct mx_product *product = search->model.product;
    uint64_t keys[MX_MAX_OUTPUT_SAMPLES];
    double bit_count = INFINITY;
    for (int axis = MX_ROW_AXIS; axis <= MX_TENSOR_AXIS_COUNT; axis++) {
        for (size_t i = 0; i < search->sample_count; i++) {
            const struct mx_output_sample *sample = &search->samples[i];
            const int64_t *position = sample->position.coordinates;
            const double actual = sample->prediction.actual;
            const uint64_t group =
                axis == MX_TENSOR_AXIS_COUNT
                    ? i
                    : (uint64_t)position[MX_MATRIX_AXIS] * MX_MAX(product->m, product->n) +
                          (uint64_t)position[axis];
            keys[i] = 2 * group +
                      (sample->is_failing && (selects_zeros ? actual == 0 : !isfinite(actual)));
        }
        bit_count = fmin(bit_count, count_subset_bits(keys, search->sample_count));
    }
    return bit_count;
}

void mx_classify_output_samples(struct mx_gemm_search *search)
{
    constexpr size_t ORDERED_SAMPLE_COUNT = 256;
    search->failing_count = 0;
    for (struct mx_output_sample *sample = search->samples;
         sample < search->samples + search->sample_count; sample++) {
        sample->prediction = mx_predict_output(&search->model, &search->faults, sample->position);
        sample->is_failing = !sample->prediction.is_outside &&
                             !mx_is_prediction_met(&search->model, &sample->prediction);
        search->failing_count += sample->is_failing;
    }
    for (size_t i = 0; i < MX_MIN(search->sample_count, ORDERED_SAMPLE_COUNT); i++)
        if (i % 2 || !move_sample(search, i, true, true))
            move_sample(search, i, i % 2 == 0, false);
    mark_distinct_samples(search);
    search->nonfinite_bits = count_pattern_bits(search, false);
    search->zero_bits = count_pattern_bits(search, true);
}
