/* Applies and describes an index map. */
#include "localize/index_map.h"

#include <inttypes.h>

#include "base/memory.h"

static int64_t rotate_low_bits(int64_t value, int64_t width, int64_t distance)
{
    const int64_t mask = (INT64_C(1) << width) - 1, low = value & mask;
    return (value & ~mask) | ((low << distance | low >> (width - distance)) & mask);
}

static int64_t apply_operation(const struct mx_index_step *step, int64_t x, int64_t size)
{
    const int64_t p = step->parameters[0], q = step->parameters[1];
    switch (step->operation) {
    case MX_INDEX_CONSTANT:
        return p;
    case MX_INDEX_OFFSET:
        return x + p;
    case MX_INDEX_STALE:
        return MX_MAX(MX_MIN(x + p, size - 1), 0);
    case MX_INDEX_STALE_TILE:
        return x + p >= 0 && x + p < size ? x + p : x;
    case MX_INDEX_ROTATE:
        return (x + p + size) % size;
    case MX_INDEX_REVERSE:
        return size - 1 - x;
    case MX_INDEX_ROUND_DOWN:
        return x - x % p;
    case MX_INDEX_DIVIDE:
        return x / p;
    case MX_INDEX_MODULO:
        return x % p;
    case MX_INDEX_CLAMP:
        return MX_MIN(x, p);
    case MX_INDEX_MULTIPLY:
        return x * p;
    case MX_INDEX_XOR:
        return x ^ p;
    case MX_INDEX_CLEAR_BIT:
        return x & ~(INT64_C(1) << p);
    case MX_INDEX_SET_BIT:
        return x | INT64_C(1) << p;
    case MX_INDEX_SWAP_BITS:
        return x ^ ((x >> p ^ x >> q) & 1) * (INT64_C(1) << p | INT64_C(1) << q);
    case MX_INDEX_ROTATE_BITS:
        return rotate_low_bits(x, p, q);
    default:
        return x;
    }
}

static void map_coordinate(const struct mx_index_step *step, const struct mx_index_space *space,
                           int64_t *coordinates)
{
    const int64_t x = coordinates[step->axis];
    if (step->operation == MX_INDEX_OTHER_AXIS || step->operation == MX_INDEX_SWAP_AXES)
        coordinates[step->axis] = coordinates[step->parameters[0]];
    else
        coordinates[step->axis] = apply_operation(step, x, space->axes[step->axis].size);
    if (step->operation == MX_INDEX_SWAP_AXES)
        coordinates[step->parameters[0]] = x;
}

static int64_t get_expected_index(const struct mx_index_space *space, const int64_t *coordinates)
{
    int64_t index = 0;
    for (int axis = 0; axis < space->axis_count; axis++) {
        if (space->get_index && coordinates[axis] < 0)
            return -1;
        index += coordinates[axis] * space->axes[axis].stride;
    }
    return space->get_index ? space->get_index(space->layout, coordinates) : index;
}

int64_t mx_index_map_apply(const struct mx_index_map *map, const struct mx_index_space *space,
                           const struct mx_index_sample *sample)
{
    const struct mx_index_step *const end = map->steps + map->step_count;
    struct mx_index_sample mapped = *sample;
    for (const struct mx_index_step *step = map->steps; step < end; step++)
        if (step->axis != MX_FLAT_INDEX)
            map_coordinate(step, space, mapped.coordinates);
    int64_t index = get_expected_index(space, mapped.coordinates);
    if (index < 0)
        return index;
    for (const struct mx_index_step *step = map->steps; step < end; step++) {
        if (step->axis == MX_FLAT_INDEX) {
            index = apply_operation(step, index, space->index_count);
        } else if (step->operation == MX_INDEX_STRIDE) {
            const struct mx_index_axis *axis = &space->axes[step->axis];
            index += mapped.coordinates[step->axis] / MX_MAX(axis->tile_size, 1) *
                     (step->parameters[0] - axis->stride);
        }
    }
    return index;
}

static void format_stride(const struct mx_index_axis *axis, int64_t stride, char *text, size_t size)
{
    mx_append_text(text, size, "%s %s stride of %" PRId64,
                   stride == axis->unpadded_stride ? "an unpadded" : "a", axis->name, stride);
    if (axis->tile_size > 1)
        mx_append_text(text, size, " per tile of %" PRId64, axis->tile_size);
    mx_append_text(text, size, ", not %" PRId64, axis->stride);
}

static void format_step(const struct mx_index_step *step, const struct mx_index_space *space,
                        char *text, size_t size)
{
    const struct mx_index_axis flat = {.name = "offset", .size = space->index_count},
                               *axis = step->axis < 0 ? &flat : &space->axes[step->axis];
    const char *x = axis->name;
    const long long p = step->parameters[0], q = step->parameters[1], magnitude = llabs(p),
                    n = axis->size;

    const char sign = p < 0 ? '-' : '+';
#define APPEND(...) mx_append_text(text, size, __VA_ARGS__)
    switch (step->operation) {
    case MX_INDEX_CONSTANT:
        APPEND("%s %lld for every %s (a constant index)", x, p, x);
        break;
    case MX_INDEX_OFFSET:
        APPEND("%s %c %lld for %s", x, sign, magnitude, x);
        break;
    case MX_INDEX_STALE:
        APPEND("%s %c %lld for %s (%s)", x, sign, magnitude, x,
               p < 0 ? "a stale index, 0 at the start" : "clamped at the end");
        break;
    case MX_INDEX_STALE_TILE:
        APPEND("%s %c %lld for %s (the %s tile of %lld, where there is one)", x, sign, magnitude, x,
               p < 0 ? "previous" : "next", magnitude);
        break;
    case MX_INDEX_ROTATE:
        APPEND("(%s %c %lld) mod %lld for %s", x, sign, magnitude, n, x);
        break;
    case MX_INDEX_REVERSE:
        APPEND("%lld - %s for %s (reversed)", n - 1, x, x);
        break;
    case MX_INDEX_ROUND_DOWN:
        APPEND("%s - %s mod %lld for %s (the first of each %lld serves them all)", x, x, p, x, p);
        break;
    case MX_INDEX_DIVIDE:
        APPEND("%s / %lld for %s (each serves %lld)", x, p, x, p);
        break;
    case MX_INDEX_MODULO:
        APPEND("%s mod %lld for %s", x, p, x);
        break;
    case MX_INDEX_CLAMP:
        APPEND("min(%s, %lld) for %s (a clamped index)", x, p, x);
        break;
    case MX_INDEX_MULTIPLY:
        APPEND("%s * %lld for %s", x, p, x);
        break;
    case MX_INDEX_XOR:
        APPEND("%s xor %lld for %s", x, p, x);
        if (!(p & (p + 1)))
            APPEND(p == 1 ? " (neighbours swapped)" : " (each %lld reversed)", p + 1);
        break;
    case MX_INDEX_CLEAR_BIT:
        APPEND("bit %lld of the %s cleared", p, x);
        break;
    case MX_INDEX_SET_BIT:
        APPEND("bit %lld of the %s set", p, x);
        break;
    case MX_INDEX_SWAP_BITS:
        APPEND("bits %lld and %lld of the %s exchanged", p, q, x);
        break;
    case MX_INDEX_ROTATE_BITS:
        APPEND("%s in the order 0, %" PRId64 ", %" PRId64 ", %" PRId64
               ", ... within each %lld (interleaved)",
               x, rotate_low_bits(1, p, q), rotate_low_bits(2, p, q), rotate_low_bits(3, p, q),
               1LL << p);
        break;
    case MX_INDEX_OTHER_AXIS:
        APPEND("the %s index for the %s", space->axes[magnitude].name, x);
        break;
    case MX_INDEX_SWAP_AXES:
        APPEND("%s and %s exchanged", x, space->axes[magnitude].name);
        break;
    default:
        format_stride(axis, p, text, size);
    }
#undef APPEND
}

void mx_index_map_format(const struct mx_index_map *map, const struct mx_index_space *space,
                         char *text, size_t size)
{
    for (int i = 0; i < map->step_count; i++) {
        if (i > 0)
            mx_append_text(text, size,
                           map->steps[0].axis == map->steps[i].axis ? ", then " : ", and ");
        format_step(&map->steps[i], space, text, size);
    }
}
