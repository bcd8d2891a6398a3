/* Asking the kernel what this process may do with its own memory, without a crash for an answer. */
#ifndef SW_MEMORY_PROTECTION_H
#define SW_MEMORY_PROTECTION_H

#include <stdbool.h>
#include <stdint.h>

/* True also if there is no way to tell. */
bool sw_memory_permits(uint64_t address, uint64_t length, bool writes);

#endif
