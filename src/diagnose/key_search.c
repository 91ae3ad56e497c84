/* The table of candidate keys and values, and the enumeration of their combinations. */
#include "diagnose/key_search.h"

#include <assert.h>

#include "base/memory.h"

struct candidate_key {
    size_t key_offset;
    /* For each kind of search, the axis number from 1, or 0 if that search omits the key. */
    size_t axis_numbers[MX_KEY_SEARCH_KIND_COUNT];
    /* Identify rotates the key's values to start here, so that permissive ones come last. */
    int first_identify_value;
    /* Diagnosis tries these, likeliest first. If there are none, it tries every named value. */
    const struct mx_axis_value *diagnosis_values;
    size_t diagnosis_value_count;
};

/* clang-format off */
#define KEY(member) offsetof(struct mx_keys, member)
#define VALUE(name) {.value = (name)}
#define THRESHOLD(billionths) {.value = MX_THRESHOLD, .threshold = (billionths)}
#define DIAGNOSIS_VALUES(...)                                                                      \
    .diagnosis_values = (const struct mx_axis_value[]){__VA_ARGS__},                               \
    .diagnosis_value_count = MX_ARRAY_SIZE(((const struct mx_axis_value[]){__VA_ARGS__}))

/* Each search reports its first match, so the order of axes and values breaks ties. */
static const struct candidate_key candidate_keys[] = {
    /*                                 diagnosis, identify */
    {KEY(scale),       .axis_numbers = {1, 5},
     DIAGNOSIS_VALUES(VALUE(MX_FLOOR), VALUE(MX_RCEIL), VALUE(MX_EVEN), VALUE(MX_CEIL),
                      VALUE(MX_ADJUSTED), VALUE(MX_NEAREST), THRESHOLD(1'750'000'000),
                      THRESHOLD(1'500'000'000), THRESHOLD(1'414'213'562), VALUE(MX_SEARCH))},
    {KEY(round),       .axis_numbers = {2, 7}},
    {KEY(overflow),    .axis_numbers = {3, 6}},
    {KEY(spec),        .axis_numbers = {4, 1}, DIAGNOSIS_VALUES(VALUE(MX_SPEC_1_0))},
    {KEY(flush),       .axis_numbers = {5, 2}},
    {KEY(zeros_align), .axis_numbers = {6, 0}, DIAGNOSIS_VALUES(VALUE(true))},
    {KEY(store_round), .axis_numbers = {7, 0}},
    /* ct and mlx round quotients in a 16-bit input's type, which order=any does not permit. */
    {KEY(order),       .axis_numbers = {8, 3}, .first_identify_value = MX_ORDER_EXACT,
     DIAGNOSIS_VALUES(VALUE(MX_ORDER_CT), VALUE(MX_ORDER_MLX))},
    {KEY(least_scale), .axis_numbers = {0, 4}},
};
/* clang-format on */

void mx_key_axis_add_value(struct mx_key_axis *axis, int value)
{
    assert(axis->value_count < MX_MAX_AXIS_VALUES);
    axis->values[axis->value_count++] = (struct mx_axis_value){.value = value};
}

struct mx_keys mx_keys_copy_with_value(struct mx_keys keys, const struct mx_key *key, int value)
{
    if (value == MX_AXIS_FROM_SECTION)
        mx_key_unset(&keys, key);
    else
        mx_key_set(&keys, key, value);
    return keys;
}

static struct mx_keys apply_axis_value(struct mx_keys keys, const struct mx_key_axis *axis,
                                       size_t index)
{
    if (axis->values[index].threshold)
        mx_key_set(&keys, MX_GET_KEY(threshold), axis->values[index].threshold);
    return mx_keys_copy_with_value(keys, axis->key, axis->values[index].value);
}

static struct mx_key_axis build_axis(const struct candidate_key *row, enum mx_key_search_kind kind)
{
    const struct mx_key *key = mx_find_key_by_offset(row->key_offset);
    struct mx_key_axis axis = {.key = key};
    if (kind == MX_KEY_SEARCH_DIAGNOSIS && row->diagnosis_values) {
        axis.value_count = row->diagnosis_value_count;
        memcpy(axis.values, row->diagnosis_values, axis.value_count * sizeof *axis.values);
        return axis;
    }
    int name_count = 0;
    while (key->value_names[name_count])
        name_count++;
    int rotation = kind == MX_KEY_SEARCH_IDENTIFY ? row->first_identify_value : 0;
    int first_name = key->kind == MX_KEY_ENUM ? 0 : MX_FIRST_NAMED_VALUE;
    for (int i = 0; i < name_count; i++)
        mx_key_axis_add_value(&axis, first_name + (rotation + i) % name_count);
    return axis;
}

static void filter_axis(struct mx_key_axis *axis, mx_key_filter *filter, const void *context)
{
    size_t kept_count = 0;
    for (size_t i = 0; i < axis->value_count; i++) {
        const struct mx_keys change = apply_axis_value((struct mx_keys){}, axis, i);
        if (filter(context, axis->key, &change))
            axis->values[kept_count++] = axis->values[i];
    }
    axis->value_count = kept_count;
}

struct mx_key_space mx_build_key_space(enum mx_key_search_kind kind, mx_key_filter *filter,
                                       const void *context)
{
    struct mx_key_space space = {};
    for (size_t axis_number = 1; axis_number <= MX_MAX_KEY_AXES; axis_number++) {
        for (size_t row = 0; row < MX_ARRAY_SIZE(candidate_keys); row++) {
            if (candidate_keys[row].axis_numbers[kind] != axis_number)
                continue;
            struct mx_key_axis axis = build_axis(&candidate_keys[row], kind);
            filter_axis(&axis, filter, context);
            if (axis.value_count > 0)
                space.axes[space.axis_count++] = axis;
        }
    }
    return space;
}

static bool search_from_axis(struct mx_keys *keys, const struct mx_key_space *space,
                             size_t first_axis, size_t change_count, mx_key_visitor *visit,
                             void *context)
{
    if (change_count == 0)
        return visit(context, keys);
    for (size_t axis = first_axis; axis + change_count <= space->axis_count; axis++) {
        for (size_t i = 0; i < space->axes[axis].value_count; i++) {
            struct mx_keys candidate = apply_axis_value(*keys, &space->axes[axis], i);
            if (search_from_axis(&candidate, space, axis + 1, change_count - 1, visit, context)) {
                *keys = candidate;
                return true;
            }
        }
    }
    return false;
}

bool mx_search_keys(struct mx_keys *keys, const struct mx_key_space *space, size_t change_count,
                    mx_key_visitor *visit, void *context)
{
    return search_from_axis(keys, space, 0, change_count, visit, context);
}

struct mx_keys mx_minimize_key_cost(struct mx_keys start, const struct mx_key_space *space,
                                    mx_key_cost *compute_cost, void *context)
{
    struct mx_keys best = start;
    uint64_t min_cost = compute_cost(context, &best, UINT64_MAX);
    for (uint64_t previous_cost = UINT64_MAX; min_cost < previous_cost;) {
        previous_cost = min_cost;
        for (size_t axis = space->axis_count; axis-- > 0;) {
            for (size_t i = 0; i < space->axes[axis].value_count; i++) {
                const struct mx_keys candidate = apply_axis_value(best, &space->axes[axis], i);
                uint64_t cost = compute_cost(context, &candidate, min_cost);
                if (cost < min_cost) {
                    min_cost = cost;
                    best = candidate;
                }
            }
        }
    }
    return best;
}
