/* Enumerates the steps of an index map. */
#include "base/memory.h"
#include "localize/index_map.h"
#include "numeric/int128.h"

constexpr int64_t MAX_SMALL_PARAMETER = 8;
constexpr int64_t MAX_STRIDE_CHANGE = 16;
constexpr int64_t STRIDE_ALIGNMENT = 16;
constexpr int MAX_PERMUTED_BITS = 9;

/* The steps of one operation on one axis. */
struct step_builder {
    struct mx_index_step_list *list;
    enum mx_index_operation operation;
    int axis;
    int64_t size;
};

static void add_step(const struct step_builder *builder, int64_t p, int64_t q)
{
    struct mx_index_step_list *list = builder->list;
    if (list->count < MX_ARRAY_SIZE(list->items))
        list->items[list->count++] =
            (struct mx_index_step){builder->operation, builder->axis, {p, q}};
}

/* Small numbers, then powers of two. */
static int64_t get_next_parameter(int64_t p)
{
    return p < MAX_SMALL_PARAMETER ? p + 1 : 2 * p;
}

static void add_offsets(const struct step_builder *builder)
{
    for (int64_t p = 1; p < builder->size; p = get_next_parameter(p)) {
        add_step(builder, -p, 0);
        add_step(builder, p, 0);
    }
}

static void add_factors(const struct step_builder *builder, int64_t bias)
{
    for (int64_t p = 2; p < builder->size; p = get_next_parameter(p))
        add_step(builder, p + bias, 0);
}

/* The samples may lack the first failing coordinates. */
static void add_limits(const struct step_builder *builder, int64_t min_failing)
{
    const int64_t bias = builder->operation == MX_INDEX_CLAMP ? -1 : 0;
    add_factors(builder, bias);
    for (int64_t p = min_failing;
         p > MX_MAX(min_failing - MAX_SMALL_PARAMETER, MAX_SMALL_PARAMETER); p--)
        add_step(builder, p + bias, 0);
}

static void add_bit_steps(const struct step_builder *builder)
{
    const int bit_count = mx_get_bit_length((uint64_t)builder->size - 1);
    if (builder->operation == MX_INDEX_XOR) {
        for (int64_t p = 1; p < INT64_C(1) << bit_count; p = get_next_parameter(p)) {
            add_step(builder, p, 0);
            if (p >= MAX_SMALL_PARAMETER)
                add_step(builder, 2 * p - 1, 0);
        }
    } else if (builder->operation == MX_INDEX_CLEAR_BIT || builder->operation == MX_INDEX_SET_BIT) {
        for (int p = 0; p < bit_count; p++)
            add_step(builder, p, 0);
    } else {
        for (int high = 1; high < MX_MIN(bit_count, MAX_PERMUTED_BITS); high++)
            for (int low = 0; low < high; low++)
                if (builder->operation == MX_INDEX_SWAP_BITS)
                    add_step(builder, low, high);
                else if (high > 1)
                    add_step(builder, high + 1, low + 1);
    }
}

static void add_steps(const struct step_builder *builder, const struct mx_index_space *space,
                      int64_t min_failing)
{
    switch (builder->operation) {
    case MX_INDEX_CONSTANT:
        for (int64_t p = 0; p < MX_MIN(builder->size - 1, MAX_SMALL_PARAMETER); p++)
            add_step(builder, p, 0);
        add_step(builder, builder->size - 1, 0);
        break;
    case MX_INDEX_OFFSET:
    case MX_INDEX_STALE:
    case MX_INDEX_STALE_TILE:
    case MX_INDEX_ROTATE:
        add_offsets(builder);
        break;
    case MX_INDEX_REVERSE:
        add_step(builder, 0, 0);
        break;
    case MX_INDEX_ROUND_DOWN:
    case MX_INDEX_DIVIDE:
    case MX_INDEX_MULTIPLY:
        add_factors(builder, 0);
        break;
    case MX_INDEX_MODULO:
    case MX_INDEX_CLAMP:
        add_limits(builder, min_failing);
        break;
    case MX_INDEX_OTHER_AXIS:
    case MX_INDEX_SWAP_AXES:
        for (int other = builder->operation == MX_INDEX_SWAP_AXES ? builder->axis + 1 : 0;
             other < space->axis_count; other++)
            if (other != builder->axis && space->axes[other].size > 1)
                add_step(builder, other, 0);
        break;
    case MX_INDEX_STRIDE: {
        const struct mx_index_axis *axis = &space->axes[builder->axis];
        if (axis->unpadded_stride && axis->unpadded_stride != axis->stride)
            add_step(builder, axis->unpadded_stride, 0);
        break;
    }
    default:
        add_bit_steps(builder);
    }
}

void mx_list_index_steps(const struct mx_index_space *space, struct mx_index_sample min_failing,
                         struct mx_index_step_list *list)
{
    list->count = 0;
    for (int operation = 0; operation < MX_INDEX_OPERATION_COUNT; operation++)
        for (int axis = 0; axis < space->axis_count; axis++)
            if (space->axes[axis].size > 1)
                add_steps(&(struct step_builder){list, operation, axis, space->axes[axis].size},
                          space, min_failing.coordinates[axis]);
}

/* A stride is a count of rows or columns, times `unit`. It may be rounded, scaled or another
 * axis's. */
static void add_strides(const struct step_builder *builder, const struct mx_index_space *space,
                        int64_t unit)
{
    const int64_t count = space->axes[builder->axis].stride / unit;
    for (int64_t change = -MX_MIN(MAX_STRIDE_CHANGE, count - 1); change <= MAX_STRIDE_CHANGE;
         change++) {
        const int64_t aligned = (count / STRIDE_ALIGNMENT + change) * STRIDE_ALIGNMENT;
        add_step(builder, (count + change) * unit, 0);
        if (count > 2 * STRIDE_ALIGNMENT && aligned > 0)
            add_step(builder, aligned * unit, 0);
    }
    for (int64_t power = 2; power <= 1 << MAX_PERMUTED_BITS; power *= 2) {
        const int64_t counts[] = {(count + power - 1) / power * power, count / power * power,
                                  count / power, count * power};
        for (size_t i = 0; i < MX_ARRAY_SIZE(counts); i++)
            if (counts[i] > 0 && llabs(counts[i] - count) > MAX_STRIDE_CHANGE)
                add_step(builder, counts[i] * unit, 0);
    }
    for (int axis = 0; axis < space->axis_count; axis++)
        add_step(builder, space->axes[axis].size * unit, 0);
}

void mx_append_stride_steps(const struct mx_index_space *space, struct mx_index_step_list *list)
{
    for (int axis = 0; axis < space->axis_count; axis++) {
        const struct mx_index_axis *declared = &space->axes[axis];
        const int64_t tile_size = MX_MAX(declared->tile_size, 1);
        const struct step_builder builder = {
            .list = list, .operation = MX_INDEX_STRIDE, .axis = axis};
        if (declared->size <= tile_size || !declared->stride)
            continue;
        add_strides(&builder, space, tile_size);
        for (int inner = 0; inner < space->axis_count; inner++) {
            const int64_t unit =
                space->axes[inner].stride / MX_MAX(space->axes[inner].tile_size, 1);
            if (inner != axis && unit > 1 && unit < declared->stride)
                add_strides(&builder, space, unit);
        }
    }
    add_offsets(&(struct step_builder){list, MX_INDEX_OFFSET, MX_FLAT_INDEX, space->index_count});
}
