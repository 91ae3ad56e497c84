/* What the files of the public API share. */
#ifndef MX_API_OPERATION_H
#define MX_API_OPERATION_H

#include "engine/engine.h"

struct mxref_op {
    struct mx_engine engine;
    struct mx_keys given_keys;
    struct mx_section section;
    struct mx_keys_text section_text;
};

/*
 * The caller's `error`, or if that is null a temporary that lasts until the enclosing block ends.
 */
#define MX_ERROR_OR_DEFAULT(error) ((error) ? (error) : &(struct mxref_error){""})

#endif
