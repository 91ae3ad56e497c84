/* Opens a checkpoint that must be a .npy file. */
#include "container/npy.h"

const struct mx_array *mx_npy_open(struct mx_checkpoint *checkpoint, const char *path,
                                   struct mxref_error *error)
{
    const bool is_npy = mx_checkpoint_open(checkpoint, path, true, error) &&
                        (checkpoint->container == MX_CONTAINER_NPY ||
                         MX_FAIL(error, "%s is not a .npy file", mx_sanitize_name(path).text));
    return is_npy ? checkpoint->arrays : nullptr;
}
