/* Reads and writes the header of a .npy file, which is a Python dictionary. */
#include <endian.h>
#include <string.h>

#include "container/file_formats.h"
#include "format/key_text.h"

constexpr int MAX_HEADER_BYTES = 10000; /* numpy's own limit */
constexpr int HEADER_ALIGNMENT = 64;
constexpr int VERSION_1_PREFIX_SIZE = 10; /* magic, version and header length */

/* Returns the start of the value of `key` in `header`, or "". */
static const char *find_value(const char *header, const char *key)
{
    const char *match = strstr(header, key);
    return match ? match + strlen(key) + strspn(match + strlen(key), "'\": ") : "";
}

static bool parse_descr(struct mx_array *array, const char *descr, struct mxref_error *error)
{
    array->is_big_endian = *descr == '>';
    const char *type_code = descr + (*descr && strchr("<>|=", *descr));
    const size_t length = strcspn(type_code, "'\"");
    for (const struct mx_dtype *dtype = mx_dtypes; dtype->name; dtype++)
        if (dtype->npy_descr && length == 2 && memcmp(dtype->npy_descr, type_code, 2) == 0)
            array->dtype = dtype;
    return array->dtype || MX_FAIL(error, "the descr '%s' is not a supported numeric type",
                                   mx_make_excerpt(descr, strcspn(descr, ",}")).text);
}

static bool parse_shape(struct mx_shape *shape, const char *text, struct mxref_error *error)
{
    if (*text != '(')
        return MX_FAIL(error, "the header has no shape");
    for (text += 1 + strspn(text + 1, " "); *text != ')'; text += strspn(text, "L, ")) {
        const size_t length = strspn(text, "0123456789");
        uint64_t size = 0;
        if (!mx_parse_unsigned(&size, text, length))
            return MX_FAIL(error, "the shape overflows, or is not a tuple of sizes");
        if (!mx_shape_append(shape, size, error))
            return false;
        text += length;
    }
    return true;
}

bool mx_read_npy(struct mx_checkpoint *checkpoint, const struct mx_array *file,
                 struct mxref_error *error)
{
    uint8_t prefix[12];
    if (!mx_check_file_range(file, 0, sizeof prefix, error) ||
        !mx_array_read(file, 0, prefix, sizeof prefix, error))
        return false;
    if (memcmp(prefix, "\x93NUMPY", 6) != 0 || prefix[6] < 1 || prefix[6] > 3)
        return MX_FAIL(error, "this is not a .npy file of version 1, 2 or 3");
    const size_t prefix_size = prefix[6] == 1 ? VERSION_1_PREFIX_SIZE : sizeof prefix;
    uint32_t header_size = 0;
    memcpy(&header_size, prefix + 8, prefix_size - 8);
    header_size = le32toh(header_size);
    char header[MAX_HEADER_BYTES + 1] = "";
    if (!mx_check_file_range(file, prefix_size, header_size, error))
        return false;
    if (header_size > MAX_HEADER_BYTES)
        return MX_FAIL(error, "the header is over the limit of %d bytes", MAX_HEADER_BYTES);
    struct mx_array *array = mx_add_array(checkpoint, file, "", 0, error);
    if (!array || !mx_array_read(file, prefix_size, header, header_size, error) ||
        !parse_descr(array, find_value(header, "descr"), error) ||
        !parse_shape(&array->shape, find_value(header, "shape"), error) ||
        !mx_array_compute_size(array, error))
        return false;
    const char *order = find_value(header, "fortran_order");
    if (strncmp(order, "True", 4) != 0 && strncmp(order, "False", 5) != 0)
        return MX_FAIL(error, "the header has no fortran_order");
    array->is_column_major = *order == 'T' && array->shape.rank > 1 && array->size > 0;
    array->offset = prefix_size + header_size;
    return mx_check_file_range(file, array->offset, array->size, error) &&
           mx_check_extents(checkpoint, 0, array->offset, true, error);
}

/* The header's length depends only on the rank of `shape`. */
static void write_header(FILE *out, const struct mx_dtype *dtype, const struct mx_shape *shape)
{
    char header[512];
    /* ml_dtypes saves its types as untyped bytes. */
    const char *descr = dtype->npy_descr ? dtype->npy_descr : dtype->bits == 16 ? "V2" : "V1";
    snprintf(header, sizeof header, "{'descr': '<%s', 'fortran_order': False, 'shape': (%s%s), }",
             descr, mx_shape_format(shape).text, shape->rank == 1 ? "," : "");
    const int length = (shape->rank <= 2 ? 2 : 4) * HEADER_ALIGNMENT - VERSION_1_PREFIX_SIZE;
    fprintf(out, "\x93NUMPY\1%c%c%c%-*s\n", 0, length, 0, length - 1, header);
}

bool mx_write_npy_header(FILE *out, struct mx_container_contents *contents,
                         struct mxref_error *error)
{
    if (contents->array_count != 1)
        return MX_FAIL(error, "a .npy file holds one array, not %zu: write a .safetensors file",
                       contents->array_count);
    write_header(out, contents->arrays[0]->dtype, &contents->arrays[0]->shape);
    return true;
}
