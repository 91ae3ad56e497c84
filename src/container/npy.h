/* Opens a .npy file, which holds one array. */
#ifndef MX_CONTAINER_NPY_H
#define MX_CONTAINER_NPY_H

#include "container/checkpoint.h"

/* Returns the array of `path`, or nullptr. Close `checkpoint` in either case. */
const struct mx_array *mx_npy_open(struct mx_checkpoint *checkpoint, const char *path,
                                   struct mxref_error *error);

#endif
