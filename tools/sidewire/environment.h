#ifndef SIDEWIRE_TOOL_ENVIRONMENT_H
#define SIDEWIRE_TOOL_ENVIRONMENT_H

#include <stdlib.h>

/* NULL for an empty variable too, as the library reads them. */
static inline const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

#endif
