/*
 * A section as a NumPy structured array: a record for each case, with `free`, `family` and then a
 * little-endian member for each port. The title of `free` has the keys, so np.save keeps them.
 */
#ifndef MX_EXPORT_NPY_RECORD_H
#define MX_EXPORT_NPY_RECORD_H

#include "export/vectors.h"

#define MX_NPY_HEADER_START "{'descr': [(('mxref npy version="

constexpr int MX_NPY_PREFIX_BYTES = 10;
constexpr int MX_NPY_FIRST_PORT_OFFSET = 1 + sizeof(struct mx_family_name);

struct mx_npy_dictionary {
    char text[sizeof(struct mx_keys_text) + 1024];
};

/* The header up to the case count, exactly as NumPy writes it. */
struct mx_npy_dictionary mx_npy_format_dictionary(const struct mx_section *section,
                                                  enum mx_port_set port_set);

size_t mx_npy_get_record_size(const struct mx_section *section, enum mx_port_set port_set);

/* Each copies the ports of one row. Unpacking fails if a bit above a field's width is set. */
void mx_npy_pack(uint8_t *record, const struct mx_batch *batch, size_t row,
                 enum mx_port_set port_set);
[[nodiscard]] bool mx_npy_unpack(const uint8_t *record, const struct mx_batch *batch, size_t row,
                                 enum mx_port_set port_set, struct mxref_error *error);

#endif
