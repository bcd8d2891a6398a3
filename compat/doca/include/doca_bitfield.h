/* Conversions between the host's byte order and big-endian. They are constant for constants. */
#ifndef DOCA_BITFIELD_H
#define DOCA_BITFIELD_H

#include <doca_compat.h>

#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
#define DOCA_HTOBE16(value) ((uint16_t)(value))
#define DOCA_HTOBE32(value) ((uint32_t)(value))
#else
#define DOCA_HTOBE16(value) __builtin_bswap16(value)
#define DOCA_HTOBE32(value) __builtin_bswap32(value)
#endif
#define DOCA_BETOH16(value) DOCA_HTOBE16(value)
#define DOCA_BETOH32(value) DOCA_HTOBE32(value)

#endif
