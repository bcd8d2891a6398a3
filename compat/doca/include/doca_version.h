/* The release of the interface that this layer follows. */
#ifndef DOCA_VERSION_H
#define DOCA_VERSION_H

#include <doca_compat.h>

DOCA_BEGIN_DECLS

#define DOCA_VERSION_STRING "3.3.0"

static inline const char *doca_version(void)
{
    return DOCA_VERSION_STRING;
}

const char *doca_version_runtime(void);

DOCA_END_DECLS

#endif
