#include "base/copy.h"

#ifdef __x86_64__
#include <emmintrin.h>
#endif

enum {
    LINE = 64,
    PAGE = 4096,
    CLAIM_FROM = 512,
    CLAIM_UP_TO = 32 * 1024,
    CLAIM_AHEAD = 1024,
    /* By the time that the program reads this much, the start has left the cache in any case. */
    BYPASS_FROM = 8 << 20
};

/* Stores that miss wait for one another, and prefetches do not. */
void sw_copy_claiming(void *to, const void *from, size_t length)
{
    if (length < CLAIM_FROM || length > CLAIM_UP_TO) {
        sw_copy(to, from, length);
        return;
    }
    uint8_t *target = to;
    const uint8_t *source = from;
    for (size_t at = 0; at < sw_min(length, CLAIM_AHEAD); at += LINE)
        sw_claim_line(target + at);
    size_t at = 0;
    for (; at + CLAIM_AHEAD < length; at += LINE) {
        sw_claim_line(target + at + CLAIM_AHEAD);
        memcpy(target + at, source + at, LINE);
    }
    memcpy(target + at, source + at, length - at);
}

void sw_copy_piece(void *to, const void *from, size_t length, uint64_t total)
{
    uint8_t *target = to;
    const uint8_t *source = from;
    size_t at = 0;
#ifdef __x86_64__
    if (total >= BYPASS_FROM && length >= PAGE && to != from) {
        at = -(uintptr_t)to % LINE;
        memcpy(target, source, at);
        /* The CPU's own prefetcher stops at each page. */
        for (size_t first = 0; first < PAGE; first += LINE)
            __builtin_prefetch(source + first, 0, 2);
        for (; at + LINE <= length; at += LINE) {
            if (at + PAGE < length)
                __builtin_prefetch(source + at + PAGE, 0, 2);
#pragma GCC unroll 4
            for (size_t part = at; part < at + LINE; part += sizeof(__m128i))
                _mm_stream_si128((void *)(target + part),
                                 _mm_loadu_si128((const void *)(source + part)));
        }
        _mm_sfence(); /* these stores are not ordered with the one that announces them */
    }
#else
    (void)total;
#endif
    sw_copy(target + at, source + at, length - at);
}
