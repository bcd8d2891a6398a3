/* Which half of a host and DPU pair is being built. Pass -DDOCA_ARCH_DPU for the DPU's half. */
#ifndef DOCA_BUILD_CONFIG_H
#define DOCA_BUILD_CONFIG_H

#include <doca_compat.h>

#if !defined(DOCA_ARCH_DPU) && !defined(DOCA_ARCH_HOST)
#define DOCA_ARCH_HOST
#endif

#endif
