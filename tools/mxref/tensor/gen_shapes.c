/* The sets of shapes that `tensor gen --shape` takes by name. */
#include <string.h>

#include "gen.h"

/* A quantizer's source is [M,K]. `batch_size` is 0 if there is no batch. */
struct named_shape {
    size_t m, n, k, batch_size;
    bool broadcasts_a, has_inexact_tensor_scales;
    bool has_narrow_scales; /* for the diagnosis of indices; the other shapes test the range */
};

static const struct named_shape awkward_shapes[] = {
    /* Single rows, one past and one short of a tile, short blocks, and K tails. */
    {.m = 1, .n = 1, .k = 32},
    {.m = 1, .n = 129, .k = 160},
    {.m = 3, .n = 5, .k = 33},
    {.m = 31, .n = 33, .k = 96},
    {.m = 129, .n = 127, .k = 288, .has_narrow_scales = true},
    {.m = 130, .n = 257, .k = 1504},
    {.m = 384, .n = 128, .k = 544, .has_narrow_scales = true},
    {.m = 257, .n = 8, .k = 1001},
    /* Thin, for the paths that split K: odd numbers of blocks, and one that splits evenly. */
    {.m = 1, .n = 7, .k = 2080},
    {.m = 5, .n = 3, .k = 352},
    {.m = 7, .n = 6, .k = 4096},
    /* Batches whose matrices end inside a tile of scales. */
    {.m = 5, .n = 66, .k = 96, .batch_size = 3},
    {.m = 33, .n = 12, .k = 320, .has_narrow_scales = true, .batch_size = 2, .broadcasts_a = true},
    /* For the paths that need whole tiles, with 6 and 7 tiles of 128 to fill a pipeline along K. */
    {.m = 256, .n = 256, .k = 768, .has_narrow_scales = true},
    {.m = 16, .n = 72, .k = 896, .has_narrow_scales = true},
    /* For persistent kernels: 360 tiles of 64x64, with 9 rows of 128; and 149 columns of 128. */
    {.m = 1090, .n = 1220, .k = 96},
    {.m = 17, .n = 19010, .k = 64},
    /* A short K keeps the interval narrow enough to show the tensor scales' low bits. */
    {.m = 35, .n = 37, .k = 64, .has_inexact_tensor_scales = true},
    /* Whole blocks of 16, of which the last is half of a tile of 32 along K. */
    {.m = 18, .n = 20, .k = 176, .has_narrow_scales = true},
};

static const struct named_shape large_shapes[] = {
    /* 594 tiles of 128x256, partial in both directions. */
    {.m = 4100, .n = 4360, .k = 160},
    /* A has 2^31 + 2,126,944 elements, so its last 515 rows are past a 32-bit index. */
    {.m = 520739, .n = 8, .k = 4128},
};

struct shape_set {
    const char *name;
    const struct named_shape *shapes;
    size_t count;
    bool prints_size;
};

static const struct shape_set shape_sets[] = {
    {"awkward", awkward_shapes, MX_ARRAY_SIZE(awkward_shapes), false},
    {"large", large_shapes, MX_ARRAY_SIZE(large_shapes), true},
};

const struct shape_set *find_shape_set(const char *name)
{
    for (size_t i = 0; i < MX_ARRAY_SIZE(shape_sets); i++)
        if (strcmp(shape_sets[i].name, name) == 0)
            return &shape_sets[i];
    return nullptr;
}

/* A library's convention needs whole blocks. */
static void select_shape(struct tensor_gen_job *job, const struct shape_set *set, size_t index)
{
    const struct named_shape *named = &set->shapes[index];
    const size_t multiple = job->config.library == MX_LIBRARY_MXREF  ? 1
                            : job->config.library == MX_LIBRARY_GGML ? 64
                                                                     : 32;
    struct mx_shape shape = {};
    if (named->batch_size)
        shape.sizes[shape.rank++] = named->batch_size;
    shape.sizes[shape.rank++] = named->m;
    if (job->operation == MX_DOT)
        shape.sizes[shape.rank++] = named->n;
    shape.sizes[shape.rank++] = mx_ceil_divide(named->k, multiple) * multiple;
    job->shape = shape;
    job->broadcast = named->broadcasts_a ? BROADCAST_A : BROADCAST_NONE;
    job->config.shape_index = index;
    job->config.has_narrow_scales =
        named->has_narrow_scales || get_option_value(job->request, "narrow-scales");
    job->config.has_inexact_tensor_scales = named->has_inexact_tensor_scales;
}

static struct mx_label format_directory_name(const struct mx_shape *shape)
{
    struct mx_label name = mx_shape_format(shape);
    for (char *comma; (comma = strchr(name.text, ','));)
        *comma = 'x';
    return name;
}

static void print_size(struct tensor_gen_job *job, const struct shape_set *set)
{
    double size = 0;
    for (size_t i = 0; i < set->count; i++) {
        select_shape(job, set, i);
        size += estimate_file_size(job);
        printf("%s%s", i ? " and " : "", format_directory_name(&job->shape).text);
    }
    printf(" need about %.1f GB of disk\n", size / 1e9);
    fflush(stdout);
}

bool generate_shape_set(struct tensor_gen_job *job, const struct shape_set *set,
                        struct mxref_error *error)
{
    const struct file_path parent = job->output_directory;
    if (set->prints_size)
        print_size(job, set);
    bool is_written = create_directory(&parent, error);
    for (size_t i = 0; is_written && i < set->count; i++) {
        select_shape(job, set, i);
        is_written = join_path(&job->output_directory, &parent,
                               format_directory_name(&job->shape).text, "", error) &&
                     generate_files(job, error);
    }
    return is_written;
}
