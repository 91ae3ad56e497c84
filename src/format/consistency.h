/* Keys that are each valid but contradict one another. */
#ifndef MX_FORMAT_CONSISTENCY_H
#define MX_FORMAT_CONSISTENCY_H

#include "format/ports.h"

/* Checks all keys but the accumulator's, which mx_check_accumulator checks. */
[[nodiscard]] bool mx_check_consistency(enum mx_operation operation, const struct mx_keys *keys,
                                        const struct mx_port ports[MX_PORT_COUNT],
                                        struct mxref_error *error);

#endif
