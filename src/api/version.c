/* The version of the library. */
#include "mxref.h"

const char *mxref_version(void)
{
    return PACKAGE_VERSION;
}
