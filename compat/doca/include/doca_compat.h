/* Sidewire's implementation of the DOCA source interface. It is not NVIDIA's, and Sidewire is not
 * affiliated with NVIDIA. docs/doca.md lists what differs from the hardware.
 *
 * In every header: a null or out-of-range argument gives DOCA_ERROR_INVALID_VALUE, and an object is
 * used by one thread at a time. */
#ifndef DOCA_COMPAT_H
#define DOCA_COMPAT_H

#include <doca_build_config.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define DOCA_BEGIN_DECLS                                                                           \
    extern "C" {                                                                                   \
    _Pragma("GCC visibility push(default)")
#define DOCA_END_DECLS                                                                             \
    _Pragma("GCC visibility pop")                                                                  \
    }
#else
#define DOCA_BEGIN_DECLS _Pragma("GCC visibility push(default)")
#define DOCA_END_DECLS _Pragma("GCC visibility pop")
#endif

/** The first member of a versioned struct, and the statement that sets it and nothing else. */
#define DOCA_STRUCT_START size_t doca_struct_size
#define DOCA_STRUCT_CTOR(object) ((object).doca_struct_size = sizeof(object))

/* Programs expect these from whichever header they include. */
#include <doca_error.h>
#include <doca_types.h>

#endif
