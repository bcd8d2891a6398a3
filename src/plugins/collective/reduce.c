/* The arithmetic. A block of each source is folded into an accumulator that stays in registers, in
 * rank order. The loops have fixed lengths and no branches, so that the compiler vectorizes them,
 * once for each instruction set. */
#include "plugins/collective/reduce.h"

#include <math.h>

enum { BLOCK_BYTES = 256, SHORT_BLOCK_BYTES = 64 }; /* of accumulator */

/* A copy for every case is what makes it fast, but would take a sanitizer a minute to compile. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SPECIALIZED static __attribute__((noinline, noclone))
#else
#define SPECIALIZED SW_ALWAYS_INLINE
#endif

enum { AHEAD = 1024 };

#define SAME(value) (value)

/* With two streams for each rank, most in other cores' caches, the CPU's own prefetcher lags. */
SW_ALWAYS_INLINE void prefetch(const void *block, size_t bytes, bool to_write)
{
#pragma GCC unroll 4
    for (size_t at = AHEAD; at < AHEAD + bytes; at += SW_LINE) {
        if (to_write)
            __builtin_prefetch((const void *)((uintptr_t)block + at), 1);
        else
            __builtin_prefetch((const void *)((uintptr_t)block + at), 0);
    }
}

SW_ALWAYS_INLINE uint32_t bits_of(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

SW_ALWAYS_INLINE float float_of(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Not `?:`, which the compiler would turn into a branch round the floating-point side. */
SW_ALWAYS_INLINE uint32_t choose(bool first, uint32_t a, uint32_t b)
{
    return (a & -(uint32_t)first) | (b & ~-(uint32_t)first);
}

/* Which NaN an operation yields differs between CPUs, so every NaN is stored as the same one. */
#define ONE_NAN(value) ((value) != (value) ? NAN : (value))

SW_ALWAYS_INLINE float widen_bfloat16(uint16_t bits)
{
    return float_of((uint32_t)bits << 16);
}

SW_ALWAYS_INLINE uint16_t narrow_bfloat16(float value)
{
    uint32_t bits = bits_of(value);
    uint32_t nearest_even = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    return (uint16_t)choose((bits & 0x7fffffff) > 0x7f800000, 0x7fc0, nearest_even);
}

enum { REBIAS = (127 - 15) << 23 }; /* from a half's exponent to a float's */

SW_ALWAYS_INLINE float widen_half(uint16_t half)
{
    uint32_t bits = half;
    uint32_t magnitude = bits & 0x7fff;
    uint32_t normal = (magnitude << 13) + choose(magnitude >= 0x7c00, 2 * REBIAS, REBIAS);
    uint32_t subnormal = bits_of((float)(int32_t)magnitude * 0x1p-24f);
    return float_of(choose(magnitude < 0x400, subnormal, normal) | (bits & 0x8000) << 16);
}

SW_ALWAYS_INLINE uint16_t narrow_half(float value)
{
    uint32_t magnitude = bits_of(value) & 0x7fffffff;
    uint32_t normal = (magnitude - REBIAS + 0xfff + (magnitude >> 13 & 1)) >> 13;
    /* Beside 0.5 a float's last bit is worth a subnormal half's, so the addition rounds it. */
    uint32_t subnormal = bits_of(float_of(magnitude) + 0.5f) - bits_of(0.5f);
    uint32_t half = choose(magnitude < bits_of(0x1p-14f), subnormal, normal);
    half = choose(magnitude >= bits_of(0x1p16f), 0x7c00, half) | (bits_of(value) >> 16 & 0x8000);
    return (uint16_t)choose(magnitude > 0x7f800000, 0x7e00, half);
}

/* Defines fold_NAME() for elements stored as `stored` and accumulated as `wide`. Buffers need not
 * be aligned. Of equal values, min and max keep the earlier. */
// NOLINTBEGIN(bugprone-macro-parentheses,misc-redundant-expression): types, and tests for NaN
#define DEFINE_FOLD(name, stored, wide, widen, narrow)                                             \
    typedef stored __attribute__((may_alias, aligned(1))) name##_loose_t;                          \
                                                                                                   \
    SPECIALIZED void block_##name(const sw_operands_t *operands, sw_reduction_t reduction,         \
                                  size_t at, size_t count, bool far)                               \
    {                                                                                              \
        wide total[BLOCK_BYTES / sizeof(wide)];                                                    \
        stored result[BLOCK_BYTES / sizeof(wide)];                                                 \
        const name##_loose_t *source = (const name##_loose_t *)operands->sources[0] + at;          \
        if (far)                                                                                   \
            prefetch(source, sizeof result, false);                                                \
        for (size_t i = 0; i < count; i++)                                                         \
            total[i] = widen(source[i]);                                                           \
        for (uint32_t next = 1; next < operands->source_count; next++) {                           \
            source = (const name##_loose_t *)operands->sources[next] + at;                         \
            if (far)                                                                               \
                prefetch(source, sizeof result, false);                                            \
            for (size_t i = 0; i < count; i++) {                                                   \
                wide a = total[i];                                                                 \
                wide b = widen(source[i]);                                                         \
                bool later = (reduction == SW_MIN ? b < a : b > a) | (b != b);                     \
                total[i] = reduction == SW_SUM       ? a + b                                       \
                           : reduction == SW_PRODUCT ? a * b                                       \
                           : later                   ? b                                           \
                                                     : a;                                                            \
            }                                                                                      \
        }                                                                                          \
        for (size_t i = 0; i < count; i++)                                                         \
            result[i] = narrow(total[i]);                                                          \
        for (uint32_t next = 0; next < operands->target_count; next++) {                           \
            name##_loose_t *target = (name##_loose_t *)operands->targets[next] + at;               \
            if (far)                                                                               \
                prefetch(target, sizeof result, true);                                             \
            for (size_t i = 0; i < count; i++)                                                     \
                target[i] = result[i];                                                             \
        }                                                                                          \
    }                                                                                              \
                                                                                                   \
    SW_ALWAYS_INLINE void fold_##name(const sw_operands_t *operands, sw_reduction_t reduction)     \
    {                                                                                              \
        const size_t block = BLOCK_BYTES / sizeof(wide);                                           \
        size_t count = operands->length / sizeof(stored);                                          \
        size_t at = 0;                                                                             \
        for (; count - at >= block; at += block)                                                   \
            block_##name(operands, reduction, at, block, (count - at) * sizeof(stored) > AHEAD);   \
        for (; count - at >= SHORT_BLOCK_BYTES / sizeof(wide);                                     \
             at += SHORT_BLOCK_BYTES / sizeof(wide))                                               \
            block_##name(operands, reduction, at, SHORT_BLOCK_BYTES / sizeof(wide), false);        \
        for (; at < count; at++)                                                                   \
            block_##name(operands, reduction, at, 1, false);                                       \
    }

DEFINE_FOLD(int32, int32_t, int32_t, SAME, SAME)
DEFINE_FOLD(uint32, uint32_t, uint32_t, SAME, SAME)
DEFINE_FOLD(int64, int64_t, int64_t, SAME, SAME)
DEFINE_FOLD(uint64, uint64_t, uint64_t, SAME, SAME)
DEFINE_FOLD(float, float, float, SAME, ONE_NAN)
DEFINE_FOLD(double, double, double, SAME, ONE_NAN)
DEFINE_FOLD(half, uint16_t, float, widen_half, narrow_half)
DEFINE_FOLD(bfloat16, uint16_t, float, widen_bfloat16, narrow_bfloat16)
// NOLINTEND(bugprone-macro-parentheses,misc-redundant-expression)

SW_ALWAYS_INLINE void fold_by(sw_type_t type, sw_reduction_t reduction,
                              const sw_operands_t *operands)
{
    /* Signed sums and products have the bits of unsigned ones, which may wrap. */
    bool ordered = reduction == SW_MIN || reduction == SW_MAX;
    if (type == SW_INT32 && ordered)
        fold_int32(operands, reduction);
    else if (type == SW_INT64 && ordered)
        fold_int64(operands, reduction);
    else if (type == SW_INT32 || type == SW_UINT32)
        fold_uint32(operands, reduction);
    else if (type == SW_INT64 || type == SW_UINT64)
        fold_uint64(operands, reduction);
    else if (type == SW_FLOAT)
        fold_float(operands, reduction);
    else if (type == SW_DOUBLE)
        fold_double(operands, reduction);
    else if (type == SW_HALF)
        fold_half(operands, reduction);
    else
        fold_bfloat16(operands, reduction);
}

/* Each call has a constant reduction, so that the choice leaves the loops. */
SW_ALWAYS_INLINE void fold(sw_type_t type, sw_reduction_t reduction, sw_operands_t operands)
{
    if (reduction == SW_SUM)
        fold_by(type, SW_SUM, &operands);
    else if (reduction == SW_PRODUCT)
        fold_by(type, SW_PRODUCT, &operands);
    else if (reduction == SW_MIN)
        fold_by(type, SW_MIN, &operands);
    else
        fold_by(type, SW_MAX, &operands);
}

static void fold_baseline(sw_type_t type, sw_reduction_t reduction, const sw_operands_t *operands)
{
    fold(type, reduction, *operands);
}

#ifdef __x86_64__
static __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,prfchw"))) void
fold_avx512(sw_type_t type, sw_reduction_t reduction, const sw_operands_t *operands)
{
    fold(type, reduction, *operands);
}

static __attribute__((target("avx2"))) void fold_avx2(sw_type_t type, sw_reduction_t reduction,
                                                      const sw_operands_t *operands)
{
    fold(type, reduction, *operands);
}
#endif

/* In blocks of a fixed length, for the compiler's sake. */
#define CONVERT(from_t, to_t, convert)                                                             \
    for (size_t at = 0; at < count; at += BLOCK_BYTES) {                                           \
        size_t some = sw_min(BLOCK_BYTES, count - at);                                             \
        from_t before[BLOCK_BYTES] = {0};                                                          \
        to_t after[BLOCK_BYTES];                                                                   \
        memcpy(before, from + at * sizeof *before, some * sizeof *before);                         \
        for (size_t i = 0; i < BLOCK_BYTES; i++)                                                   \
            after[i] = convert(before[i]);                                                         \
        memcpy(to + at * sizeof *after, after, some * sizeof *after);                              \
    }

void sw_widen(sw_type_t type, const uint8_t *from, uint8_t *to, size_t count)
{
    if (type == SW_HALF) {
        CONVERT(uint16_t, float, widen_half)
    } else {
        CONVERT(uint16_t, float, widen_bfloat16)
    }
}

void sw_narrow(sw_type_t type, const uint8_t *from, uint8_t *to, size_t count)
{
    if (type == SW_HALF) {
        CONVERT(float, uint16_t, narrow_half)
    } else {
        CONVERT(float, uint16_t, narrow_bfloat16)
    }
}

void sw_reduce_operands(sw_type_t type, sw_reduction_t reduction, const sw_operands_t *operands)
{
    if (operands->source_count == 1) {
        for (uint32_t i = 0; i < operands->target_count; i++)
            if (operands->targets[i] != operands->sources[0])
                memcpy(operands->targets[i], operands->sources[0], operands->length);
        return;
    }
    if (type == SW_COMPLEX_FLOAT || type == SW_COMPLEX_DOUBLE)
        type = type == SW_COMPLEX_FLOAT ? SW_FLOAT : SW_DOUBLE;
    if (type > SW_BFLOAT16 || reduction > SW_MAX) {
        sw_reduce_plainly(type, reduction, operands);
        return;
    }
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl")) {
        fold_avx512(type, reduction, operands);
        return;
    }
    if (__builtin_cpu_supports("avx2")) {
        fold_avx2(type, reduction, operands);
        return;
    }
#endif
    fold_baseline(type, reduction, operands);
}
