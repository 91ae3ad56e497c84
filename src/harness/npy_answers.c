/*
 * The driver of answers in a .npy array, one row per case. Values are never converted, since a
 * rounding here would be attributed to the DUT.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "container/npy.h"
#include "harness/harness.h"

struct npy_driver {
    struct mx_dut_driver driver;
    struct mx_checkpoint file;
    const struct mx_array *array;
    size_t consumed_item_count;
    uint64_t answer_count; /* read so far */
    struct mx_buffer items;
};

static const char *get_field_type_name(const struct mx_port *port)
{
    return port->type ? port->type->name : "its field";
}

static bool check_layout(const struct mx_array *array, const struct mx_section *section,
                         struct mxref_error *error)
{
    const struct mx_shape *shape = &array->shape;
    size_t word_count = mx_count_port_words(section, MX_OUTPUTS);
    if (shape->rank > 1 && mx_shape_count_elements(shape) != shape->sizes[0] * word_count)
        return MX_FAIL(error,
                       "the shape is (%s), but a row must be one answer: %zu field%s in '%s'",
                       mx_shape_format(shape).text, word_count, word_count == 1 ? "" : "s",
                       mx_format_section(section).text);
    for (int id = MX_FIRST_OUTPUT; id < MX_PORT_COUNT; id++) {
        const struct mx_port *port = &section->ports[id];
        bool is_typed = port->type && port->type - mx_types == array->dtype->type;
        if (port->lane_count && array->dtype->content != MX_DTYPE_RAW_BITS && !is_typed)
            return MX_FAIL(error,
                           "the array is of %s, but an answer has %s; save that type, or its bits "
                           "as integers",
                           array->dtype->name, port->type ? port->type->name : "fixed point");
    }
    return true;
}

/* A negative integer is a field's two's complement, or its bits in a signed type of its size. */
static bool convert_to_field_bits(uint64_t *item, const struct mx_array *array,
                                  const struct mx_port *port, size_t index,
                                  struct mxref_error *error)
{
    int item_bit_width = array->dtype->bits;
    uint64_t max_value = mx_get_word_mask(port, index);
    if (array->dtype->npy_descr[0] != 'i' || !(*item >> (item_bit_width - 1)))
        return *item <= max_value ||
               MX_FAIL(error, "0x%" PRIx64 " is too wide for %s, which has %d bit%s", *item,
                       get_field_type_name(port), port->bit_width, port->bit_width == 1 ? "" : "s");
    uint64_t extended = *item | ~mx_make_low_mask(item_bit_width);
    bool is_signed = port->type ? port->type->is_integer : port->bit_width > 1;
    *item = extended & max_value;
    return ((is_signed || item_bit_width == port->bit_width) && ~extended <= max_value / 2) ||
           MX_FAIL(error, "%" PRId64 " does not fit %s", (int64_t)extended,
                   get_field_type_name(port));
}

static bool unpack_answer(const struct mx_array *array, const char *items,
                          const struct mx_batch *batch, size_t row, struct mxref_error *error)
{
    size_t item_index = 0;
    for (int id = MX_FIRST_OUTPUT; id < MX_PORT_COUNT; id++) {
        const struct mx_port *port = &batch->section->ports[id];
        for (size_t i = 0; i < port->lane_count * mx_get_words_per_field(port); i++) {
            uint64_t item = mx_load_field(items, mx_array_get_unit_size(array), item_index++);
            if (!convert_to_field_bits(&item, array, port, i, error))
                return false;
            mx_set_field(batch, id, row, i, item);
        }
    }
    return true;
}

static bool read_answers(struct npy_driver *npy, const struct mx_cases *cases,
                         struct mxref_error *error)
{
    const struct mx_batch *batch = &cases->batch;
    size_t word_count = mx_count_port_words(batch->section, MX_OUTPUTS),
           item_size = mx_array_get_unit_size(npy->array);
    size_t remaining_count =
        (mx_shape_count_elements(&npy->array->shape) - npy->consumed_item_count) / word_count;
    if (!check_layout(npy->array, batch->section, error))
        return false;
    if (remaining_count < batch->row_count)
        return MX_FAIL(error, "too few answers: they end after %" PRIu64 ", in '%s'",
                       npy->answer_count + remaining_count, mx_format_section(batch->section).text);
    size_t size = batch->row_count * word_count * item_size;
    char *items = mx_buffer_reserve(&npy->items, size, error);
    if (!items ||
        !mx_array_read(npy->array, npy->consumed_item_count * item_size, items, size, error))
        return false;
    for (size_t row = 0; row < batch->row_count;
         row++, npy->answer_count++, npy->consumed_item_count += word_count) {
        if (!unpack_answer(npy->array, items + row * word_count * item_size, batch, row, error))
            return MX_FAIL_WITH_PREFIX(error, "at index %" PRIu64 ": ", npy->answer_count);
        cases->answer_statuses[row] = MX_ANSWERED;
    }
    return true;
}

static bool get_answers(struct mx_dut_driver *driver, const struct mx_cases *cases,
                        [[maybe_unused]] const struct mx_batch *expected, struct mxref_error *error)
{
    struct npy_driver *npy = (struct npy_driver *)driver;
    return read_answers(npy, cases, error) || MX_FAIL_WITH_PREFIX(error, "%s: ", npy->array->path);
}

static bool finish_answers(struct mx_dut_driver *driver, struct mxref_error *error)
{
    const struct npy_driver *npy = (struct npy_driver *)driver;
    return npy->consumed_item_count == mx_shape_count_elements(&npy->array->shape) ||
           MX_FAIL(error, "%s: too many answers: the shape is (%s), for %" PRIu64 " cases",
                   npy->array->path, mx_shape_format(&npy->array->shape).text, npy->answer_count);
}

static void close_answers(struct mx_dut_driver *driver)
{
    struct npy_driver *npy = (struct npy_driver *)driver;
    mx_buffer_free(&npy->items);
    mx_checkpoint_close(&npy->file);
    free(npy);
}

struct mx_dut_driver *mx_open_npy_answers(const char *path, struct mxref_error *error)
{
    struct npy_driver *npy = mx_allocate(1, sizeof *npy, error);
    if (!npy)
        return nullptr;
    npy->driver = (struct mx_dut_driver){
        .get_answers = get_answers, .finish = finish_answers, .close = close_answers};
    npy->array = mx_npy_open(&npy->file, path, error);
    if (npy->array)
        return &npy->driver;
    close_answers(&npy->driver);
    return nullptr;
}
