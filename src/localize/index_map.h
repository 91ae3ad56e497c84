/*
 * Fits a map from the index that a DUT should have used to the one that it did use, and describes
 * it. A sample is a position's coordinates and the set of indices that would explain its data.
 */
#ifndef MX_LOCALIZE_INDEX_MAP_H
#define MX_LOCALIZE_INDEX_MAP_H

#include <stdint.h>

#include "base/text.h"

constexpr int MX_MAX_INDEX_AXES = 4;
constexpr int MX_MAX_INDEX_STEPS = 2;
constexpr size_t MX_MAX_INDEX_SAMPLES = 1024;

/* The `axis` of a step that applies to the index, and not to one coordinate. */
constexpr int MX_FLAT_INDEX = -1;

struct mx_index_axis {
    const char *name; /* a singular noun: "lane", "row" */
    int64_t size;
    int64_t stride;          /* of the index, per tile of this axis; 0 if it has none */
    int64_t tile_size;       /* 0 if the axis is not tiled */
    int64_t unpadded_stride; /* `stride` without the layout's padding; 0 if it has none */
};

struct mx_index_sample {
    int64_t coordinates[MX_MAX_INDEX_AXES];
};

struct mx_index_space {
    struct mx_index_axis axes[MX_MAX_INDEX_AXES];
    int axis_count;
    int64_t index_count;
    /*
     * Returns the expected index of coordinates, which may exceed their axes but are not negative.
     * If nullptr, the index is the sum of each coordinate times its stride.
     */
    int64_t (*get_index)(const void *layout, const int64_t *coordinates);
    const void *layout;
};

struct mx_index_samples {
    /* Passing ones too, which refute a map that is too wide. The first MX_MAX_INDEX_SAMPLES count.
     */
    const struct mx_index_sample *items;
    size_t count;
    /* Whether `index`, in [0, index_count), explains the data of items[sample]. */
    bool (*is_candidate)(const void *context, size_t sample, int64_t index);
    const void *context;
};

/* With x a coordinate or the index, n its size, and p and q the parameters. Simplest first. */
enum mx_index_operation {
    MX_INDEX_CONSTANT,    /* p */
    MX_INDEX_OFFSET,      /* x + p */
    MX_INDEX_STALE,       /* x + p, clamped to [0, n - 1] */
    MX_INDEX_STALE_TILE,  /* x + p, or x where that is outside [0, n - 1] */
    MX_INDEX_ROTATE,      /* (x + p) mod n */
    MX_INDEX_REVERSE,     /* n - 1 - x */
    MX_INDEX_ROUND_DOWN,  /* x - x mod p */
    MX_INDEX_DIVIDE,      /* x / p */
    MX_INDEX_MODULO,      /* x mod p */
    MX_INDEX_CLAMP,       /* min(x, p) */
    MX_INDEX_MULTIPLY,    /* x p */
    MX_INDEX_XOR,         /* x xor p */
    MX_INDEX_CLEAR_BIT,   /* x without bit p */
    MX_INDEX_SET_BIT,     /* x with bit p */
    MX_INDEX_SWAP_BITS,   /* x with bits p and q exchanged */
    MX_INDEX_ROTATE_BITS, /* x with its low p bits rotated left by q */
    MX_INDEX_OTHER_AXIS,  /* the coordinate of axis p */
    MX_INDEX_SWAP_AXES,   /* exchanges x and the coordinate of axis p */
    MX_INDEX_STRIDE,      /* the axis has stride p */
    MX_INDEX_OPERATION_COUNT
};

struct mx_index_step {
    enum mx_index_operation operation;
    int axis;
    int64_t parameters[2];
};

struct mx_index_map {
    struct mx_index_step steps[MX_MAX_INDEX_STEPS];
    int step_count;
};

struct mx_index_fit {
    struct mx_index_map map;
    size_t failing_count;      /* samples whose expected index is not a candidate */
    size_t explained_count;    /* of those, the ones whose mapped index is */
    size_t outside_count;      /* of those, the ones that the map takes outside [0, index_count) */
    size_t contradicted_count; /* passing samples whose mapped index is not a candidate */
};

/*
 * Returns false unless a map explains at least half of the failing samples that it keeps inside the
 * index range, and more of them than chance would. Samples must be independent of each other.
 */
bool mx_fit_index_map(const struct mx_index_space *space, const struct mx_index_samples *samples,
                      struct mx_index_fit *fit);

struct mx_index_step_list {
    struct mx_index_step items[2048];
    size_t count;
};

/*
 * Sets `list` to the steps with small parameters, simplest first, for a caller whose data depends
 * on many indices at once. A modulus or a clamp is also tried just below `min_failing`.
 */
void mx_list_index_steps(const struct mx_index_space *space, struct mx_index_sample min_failing,
                         struct mx_index_step_list *list);

/* Appends the strides and offsets that are near the declared ones. A fit solves for these. */
void mx_append_stride_steps(const struct mx_index_space *space, struct mx_index_step_list *list);

/* The result may be outside [0, index_count). An empty map gives the expected index. */
int64_t mx_index_map_apply(const struct mx_index_map *map, const struct mx_index_space *space,
                           const struct mx_index_sample *sample);

/* Appends a noun phrase, such as "lane xor 1 for lane" or "a row stride of 3, not 4". */
void mx_index_map_format(const struct mx_index_map *map, const struct mx_index_space *space,
                         char *text, size_t size);

#endif
