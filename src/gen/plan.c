/* Expands a selection into sections, by varying each key that it does not set. */
#include "gen/plan.h"

#include "base/memory.h"

constexpr int MAX_VARIANT_COUNT = 2 * MX_FORMAT_COUNT + MX_TYPE_COUNT;

/* The values that the plan gives to keys that the selection does not set. */
struct plan_axis {
    struct plan_variant {
        struct mx_keys keys;
        bool is_extension; /* left out of MX_PLAN_CORE, and if the given keys do not permit it */
    } variants[MAX_VARIANT_COUNT];
    size_t count;
};

static struct plan_variant *add_variant(struct plan_axis *axis, const struct mx_key *key, int value)
{
    struct plan_variant *variant = &axis->variants[axis->count++];
    mx_key_set(&variant->keys, key, value);
    return variant;
}

static int get_block_size(const struct mx_keys *keys)
{
    if (mx_key_is_given(keys, MX_GET_KEY(block)))
        return keys->block;
    int a = mx_key_is_given(keys, MX_GET_KEY(a)) ? keys->a : keys->b;
    int b = mx_key_is_given(keys, MX_GET_KEY(b)) ? keys->b : keys->a;
    return MX_MIN(mx_get_operand_format(a).block_size, mx_get_operand_format(b).block_size);
}

/*
 * MX 6.1 permits two element types. Each format is a with the next as b, so that types of the same
 * width, which a unit tells apart by a mode alone, are paired too.
 */
static const int format_cycle[] = {MX_MXFP8_E4M3, MX_MXFP8_E5M2, MX_MXINT8,
                                   MX_MXFP6_E3M2, MX_MXFP6_E2M3, MX_MXFP4};

static void add_mixed_formats(struct plan_axis *axis, const struct mx_keys *keys)
{
    for (size_t i = 0; i < MX_ARRAY_SIZE(format_cycle); i++) {
        struct plan_variant *variant = add_variant(axis, MX_GET_KEY(a), format_cycle[i]);
        mx_key_set(&variant->keys, MX_GET_KEY(b),
                   format_cycle[(i + 1) % MX_ARRAY_SIZE(format_cycle)]);
        variant->is_extension = true;
        struct mx_keys pair_keys = *keys;
        mx_keys_override(&pair_keys, &variant->keys);
        if (!mx_key_is_given(keys, MX_GET_KEY(length)))
            mx_key_set(&variant->keys, MX_GET_KEY(length), 2 * get_block_size(&pair_keys));
    }
}

static void vary_format(struct plan_axis *axis, enum mx_operation operation,
                        const struct mx_keys *keys)
{
    bool is_scalar = !mx_operations[operation].has_blocks;
    const struct mx_key *key = is_scalar             ? MX_GET_KEY(type)
                               : operation == MX_DOT ? MX_GET_KEY(a)
                                                     : MX_GET_KEY(format);
    if (mx_key_is_given(keys, key) || (operation == MX_DOT && mx_key_is_given(keys, MX_GET_KEY(b))))
        return;
    for (int format = 0; format < MX_FORMAT_COUNT; format++)
        if (mx_formats[format].is_standard)
            add_variant(axis, key,
                        is_scalar ? (int)(mx_formats[format].element - mx_types) : format);
    if (operation == MX_DECODE)
        add_variant(axis, key, MX_E8M0);
    if (operation == MX_DOT)
        add_mixed_formats(axis, keys);
}

/* OFP8 5.2.1 names three input types, and requires both overflow modes where they differ. */
static void vary_input_type(struct plan_axis *axis, enum mx_operation operation,
                            const struct mx_keys *keys)
{
    static const int types[] = {MX_F32, MX_BF16, MX_F16};
    if (mx_key_is_applicable(MX_GET_KEY(in), operation) && !mx_key_is_given(keys, MX_GET_KEY(in)))
        for (size_t i = 0; i < MX_ARRAY_SIZE(types); i++)
            add_variant(axis, MX_GET_KEY(in), types[i]);
}

static void vary_overflow(struct plan_axis *axis, enum mx_operation operation,
                          const struct mx_keys *keys)
{
    if (operation != MX_ENCODE || mx_key_is_given(keys, MX_GET_KEY(overflow)))
        return;
    add_variant(axis, MX_GET_KEY(overflow), MX_SAT);
    if (mx_types[keys->type].specials != MX_NO_SPECIALS)
        add_variant(axis, MX_GET_KEY(overflow), MX_OVF);
}

/* The addend varies only together with the length: see is_shape_given. */
static void vary_dot_shape(struct plan_axis *axis, enum mx_operation operation,
                           const struct mx_keys *keys)
{
    if (operation != MX_DOT || mx_key_is_given(keys, MX_GET_KEY(length)))
        return;
    const int block_size = get_block_size(keys);
    const int general_length = block_size * MX_MAX(3, 96 / block_size);
    const struct {
        int length;
        bool has_addend, is_extension;
    } shapes[] = {
        {block_size, false, false},     /* MX 6.1's Dot */
        {general_length, false, false}, /* MX 6.2's DotGeneral */
        {block_size, true, true},
        {general_length, true, true},
        {block_size + (13 * block_size + 31) / 32, false, true},      /* a short last block */
        {block_size * MX_MAX(5, 1024 / block_size + 1), false, true}, /* wraps a 10-bit index */
    };
    for (size_t i = 0; i < MX_ARRAY_SIZE(shapes); i++) {
        if (shapes[i].length > MX_MAX_LENGTH && shapes[i].is_extension)
            continue;
        if (shapes[i].has_addend && mx_key_is_given(keys, MX_GET_KEY(addend)))
            continue;
        struct plan_variant *variant = add_variant(axis, MX_GET_KEY(length), shapes[i].length);
        variant->is_extension = shapes[i].is_extension;
        if (shapes[i].has_addend)
            mx_key_set(&variant->keys, MX_GET_KEY(addend), true);
    }
}

/* A selection that names its input type, its length or a dequantizer's result type is one shape. */
static bool is_shape_given(enum mx_operation operation, const struct mx_keys *keys)
{
    return mx_key_is_given(keys, operation == MX_QUANTIZE ? MX_GET_KEY(in)
                                 : operation == MX_DOT    ? MX_GET_KEY(length)
                                                          : MX_GET_KEY(out));
}

/* The key has no effect, and so adds no section, where the block scales are powers of two. */
static void vary_tensor_scale(struct plan_axis *axis, enum mx_operation operation,
                              const struct mx_keys *keys)
{
    const struct mx_key *key = MX_GET_KEY(tensor_scale);
    const bool is_inverse = mx_key_is_applicable(MX_GET_KEY(order), operation) &&
                            mx_order_has_inverse_scale(keys->order);
    const int value = is_inverse ? MX_TENSOR_DIVIDES : MX_TENSOR_MULTIPLIES;
    struct mx_keys scaled_keys = *keys;
    mx_key_set(&scaled_keys, key, value);
    struct mxref_error ignored_error;
    if (mx_key_is_given(keys, key) || is_shape_given(operation, keys) ||
        !mx_key_check_effect(key, operation, &scaled_keys, &ignored_error))
        return;
    axis->count = 1; /* the first variant sets no key */
    add_variant(axis, key, value)->is_extension = true;
}

/* Each adds no variant if its keys are given or do not apply. The first is the outermost loop. */
static void (*const axis_builders[])(struct plan_axis *, enum mx_operation,
                                     const struct mx_keys *) = {
    vary_format, vary_tensor_scale, vary_input_type, vary_overflow, vary_dot_shape};

struct planner {
    struct mx_plan *plan;
    const struct mx_selection *selection;
    enum mx_plan_scope scope;
    uint64_t effective_key_mask;             /* the `given` bits of keys that some section used */
    struct mxref_error no_effect_errors[64]; /* indexed like mx_key_table */
};

static bool add_section(struct planner *planner, enum mx_operation operation,
                        const struct plan_variant *variant, struct mxref_error *error)
{
    struct mx_plan *plan = planner->plan;
    const struct mx_keys *keys = &variant->keys;
    struct mx_keys effective_keys = mx_get_effective_keys(operation, keys);
    struct mx_section section;
    if (!mx_section_init(&section, operation, &effective_keys, error))
        return variant->is_extension;
    planner->effective_key_mask |= effective_keys.given;
    for (const struct mx_key *key = mx_key_table; key < mx_key_table + mx_key_count; key++) {
        struct mxref_error *no_effect_error = &planner->no_effect_errors[key - mx_key_table];
        if (mx_key_is_given(keys, key) &&
            (mx_key_is_applicable(key, operation) || !no_effect_error->message[0]))
            (void)mx_key_check_effect(key, operation, keys, no_effect_error);
    }
    struct mx_section *sections =
        mx_grow_array(plan->sections, plan->section_count, sizeof *sections, error);
    if (!sections)
        return false;
    plan->sections = sections;
    sections[plan->section_count++] = section;
    return true;
}

static bool add_sections(struct planner *planner, enum mx_operation operation,
                         struct plan_variant base, size_t axis_index, struct mxref_error *error)
{
    if (base.is_extension && planner->scope == MX_PLAN_CORE)
        return true;
    if (axis_index == MX_ARRAY_SIZE(axis_builders))
        return add_section(planner, operation, &base, error);
    struct plan_axis axis = {};
    axis_builders[axis_index](&axis, operation, &base.keys);
    for (size_t i = 0; i < MX_MAX(axis.count, 1); i++) {
        struct plan_variant variant = {base.keys,
                                       base.is_extension || axis.variants[i].is_extension};
        mx_keys_override(&variant.keys, &axis.variants[i].keys);
        if (!add_sections(planner, operation, variant, axis_index + 1, error))
            return false;
    }
    return true;
}

/* Fails if a given key affects no section: the run would not test what the user intended. */
static bool check_keys_were_used(const struct planner *planner, struct mxref_error *error)
{
    for (const struct mx_key *key = mx_key_table; key < mx_key_table + mx_key_count; key++) {
        const struct mxref_error *no_effect_error = &planner->no_effect_errors[key - mx_key_table];
        if (mx_key_is_given(&planner->selection->keys, key) &&
            !(planner->effective_key_mask >> (key - mx_key_table) & 1) &&
            no_effect_error->message[0]) {
            *error = *no_effect_error;
            return false;
        }
    }
    return true;
}

static bool add_selected_operations(struct planner *planner, struct mxref_error *error)
{
    const struct mx_selection *selection = planner->selection;
    for (int operation = 0; operation < MX_OPERATION_COUNT; operation++)
        if (mx_is_operation_selected(selection, operation) &&
            !add_sections(
                planner, operation,
                (struct plan_variant){.keys = mx_selection_get_keys(selection, operation)}, 0,
                error))
            return false;
    return true;
}

bool mx_plan_init(struct mx_plan *plan, const struct mx_selection *selection,
                  enum mx_plan_scope scope, struct mxref_error *error)
{
    *plan = (struct mx_plan){0};
    [[gnu::cleanup(mx_free_pointer)]] struct planner *planner =
        mx_allocate(1, sizeof *planner, error);
    if (!planner)
        return false;
    planner->plan = plan;
    planner->selection = selection;
    planner->scope = scope;
    if (add_selected_operations(planner, error) && check_keys_were_used(planner, error))
        return true;
    mx_plan_free(plan);
    return false;
}

void mx_plan_free(struct mx_plan *plan)
{
    free(plan->sections);
    *plan = (struct mx_plan){0};
}
