/* Enumerates the neighbours of an accumulator parameter set. */
#include "identify/dot_search.h"

#include "base/memory.h"

struct move_builder {
    struct mx_move_list *moves;
    const struct mx_dot_evaluator *evaluator;
    struct mxref_error *error;
    bool has_error;
};

static bool is_power_of_two(int value)
{
    return mx_is_named_value(value) || (value & (value - 1)) == 0;
}

static size_t compute_complexity_penalty(const struct mx_keys *keys)
{
    size_t penalty = !is_power_of_two(keys->step) + !is_power_of_two(keys->steps) +
                     !is_power_of_two(keys->interleave) + !is_power_of_two(keys->group);
    const struct mx_key *key;
    for (size_t i = 0; (key = mx_get_dot_parameter(i)); i++)
        penalty += mx_key_get(keys, key) != key->default_value;
    return penalty;
}

/* A change to one parameter can invalidate another, which is then adjusted. */
static void resolve_conflicts(struct mx_keys *keys)
{
    if (keys->join == MX_JOIN_TREE)
        keys->steps = 1;
    if (keys->join != MX_JOIN_LAST && keys->join != MX_JOIN_TREE && keys->keep == MX_KEEP_EXACT)
        keys->keep = MX_ALL;
    if (keys->step != MX_ALL && keys->step % keys->group)
        keys->step = (keys->step / keys->group + 1) * keys->group;
    if (keys->interleave != MX_NONE &&
        (keys->steps == 1 || keys->step == MX_ALL || keys->step % keys->interleave ||
         keys->interleave % keys->group))
        keys->interleave = MX_NONE;
}

static void add_move(struct move_builder *builder, struct mx_keys keys)
{
    struct mx_move_list *moves = builder->moves;
    struct mx_move *items =
        mx_grow_array(moves->items, moves->count, sizeof *items, builder->error);
    builder->has_error = builder->has_error || !items;
    if (!items)
        return;
    resolve_conflicts(&keys);
    moves->items = items;
    items[moves->count] = (struct mx_move){
        .keys = keys, .rank = compute_complexity_penalty(&keys) << 20 | moves->count};
    moves->count++;
}

/* Adds every combination of values of `varied_keys`, which ends with nullptr. */
static void add_combinations(struct move_builder *builder, struct mx_keys keys,
                             const struct mx_key *const *varied_keys, bool powers_of_two_only)
{
    if (!*varied_keys) {
        add_move(builder, keys);
        return;
    }
    int values[MX_MAX_PARAMETER_VALUES];
    size_t count = mx_list_parameter_values(*varied_keys, builder->evaluator, values);
    bool counts_lanes = *varied_keys == MX_GET_KEY(step) || *varied_keys == MX_GET_KEY(steps) ||
                        *varied_keys == MX_GET_KEY(interleave) || *varied_keys == MX_GET_KEY(group);
    for (size_t i = 0; i < count; i++) {
        if (powers_of_two_only && counts_lanes && !is_power_of_two(values[i]))
            continue;
        /* resolve_conflicts would map each interleave that does not divide the step to `none`. */
        if (*varied_keys == MX_GET_KEY(interleave) && values[i] != MX_NONE &&
            (keys.steps == 1 || keys.step == MX_ALL || values[i] >= keys.step ||
             keys.step % values[i]))
            continue;
        mx_key_set(&keys, *varied_keys, values[i]);
        add_combinations(builder, keys, varied_keys + 1, powers_of_two_only);
    }
}

#define ADD_COMBINATIONS(builder, keys, ...)                                                       \
    add_combinations(builder, keys, (const struct mx_key *const[]){__VA_ARGS__, nullptr}, true)

bool mx_list_moves(struct mx_move_list *moves, const struct mx_keys *keys,
                   const struct mx_dot_evaluator *evaluator, enum mx_move_kind kind,
                   struct mxref_error *error)
{
    struct move_builder builder = {.moves = moves, .evaluator = evaluator, .error = error};
    moves->count = 0;
    switch (kind) {
    case MX_MOVE_ONE_PARAMETER:
        for (size_t i = 0; mx_get_dot_parameter(i); i++)
            add_combinations(&builder, *keys,
                             (const struct mx_key *const[]){mx_get_dot_parameter(i), nullptr},
                             false);
        break;
    case MX_MOVE_STRUCTURE:
        ADD_COMBINATIONS(&builder, *keys, MX_GET_KEY(join), MX_GET_KEY(step), MX_GET_KEY(steps),
                         MX_GET_KEY(interleave));
        ADD_COMBINATIONS(&builder, *keys, MX_GET_KEY(join), MX_GET_KEY(sum_round),
                         MX_GET_KEY(add_round));
        break;
    case MX_MOVE_PARAMETER_PAIR:
        ADD_COMBINATIONS(&builder, *keys, MX_GET_KEY(group), MX_GET_KEY(window));
        ADD_COMBINATIONS(&builder, *keys, MX_GET_KEY(zeros_align), MX_GET_KEY(widen),
                         MX_GET_KEY(window));
        ADD_COMBINATIONS(&builder, *keys, MX_GET_KEY(cut), MX_GET_KEY(window));
        ADD_COMBINATIONS(&builder, *keys, MX_GET_KEY(sum_round), MX_GET_KEY(keep));
        ADD_COMBINATIONS(&builder, *keys, MX_GET_KEY(sum_type), MX_GET_KEY(keep));
        ADD_COMBINATIONS(&builder, *keys, MX_GET_KEY(cut), MX_GET_KEY(sum_round));
        ADD_COMBINATIONS(&builder, *keys, MX_GET_KEY(group), MX_GET_KEY(step));
        ADD_COMBINATIONS(&builder, *keys, MX_GET_KEY(join), MX_GET_KEY(keep));
        break;
    }
    return !builder.has_error;
}

void mx_randomize_parameters(struct mx_keys *keys, struct mx_dot_evaluator *evaluator,
                             struct mx_random *random)
{
    const struct mx_key *key;
    for (size_t i = 0; (key = mx_get_dot_parameter(i)); i++) {
        int values[MX_MAX_PARAMETER_VALUES];
        size_t count = mx_list_parameter_values(key, evaluator, values);
        uint32_t action = mx_random_draw_below(random, 4);
        struct mx_keys changed = *keys;
        if (action < 2)
            mx_key_set(&changed, key,
                       action ? key->default_value : values[mx_random_draw_below(random, count)]);
        resolve_conflicts(&changed);
        if (mx_dot_evaluator_set_keys(evaluator, &changed))
            *keys = changed;
    }
}
