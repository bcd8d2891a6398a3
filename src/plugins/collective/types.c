/* The table of types, and the reductions that are compiled for one instruction set only. */
#include "plugins/collective/reduce.h"

enum {
    ARITHMETIC = 1 << SW_SUM | 1 << SW_PRODUCT | 1 << SW_MIN | 1 << SW_MAX,
    LOGICAL = 1 << SW_LOGICAL_AND | 1 << SW_LOGICAL_OR | 1 << SW_LOGICAL_XOR,
    BITWISE = 1 << SW_BITWISE_AND | 1 << SW_BITWISE_OR | 1 << SW_BITWISE_XOR,
    INTEGER = ARITHMETIC | LOGICAL | BITWISE,
    REAL = ARITHMETIC | 1 << SW_AVERAGE,
    COMPLEX = 1 << SW_SUM | 1 << SW_AVERAGE,
    INDEXED = 1 << SW_MINLOC | 1 << SW_MAXLOC
};

const sw_type_info_t sw_types[] = {[SW_BYTE] = {"byte", 1, false, BITWISE},
                                   [SW_INT32] = {"int32", 4, false, INTEGER},
                                   [SW_UINT32] = {"uint32", 4, false, INTEGER},
                                   [SW_INT64] = {"int64", 8, false, INTEGER},
                                   [SW_UINT64] = {"uint64", 8, false, INTEGER},
                                   [SW_FLOAT] = {"float", 4, true, REAL},
                                   [SW_DOUBLE] = {"double", 8, true, REAL},
                                   [SW_HALF] = {"half", 2, true, REAL},
                                   [SW_BFLOAT16] = {"bfloat16", 2, true, REAL},
                                   [SW_INT8] = {"int8", 1, false, INTEGER},
                                   [SW_UINT8] = {"uint8", 1, false, INTEGER},
                                   [SW_INT16] = {"int16", 2, false, INTEGER},
                                   [SW_UINT16] = {"uint16", 2, false, INTEGER},
                                   [SW_COMPLEX_FLOAT] = {"complex float", 8, true, COMPLEX},
                                   [SW_COMPLEX_DOUBLE] = {"complex double", 16, true, COMPLEX},
                                   [SW_FLOAT_INDEX] = {"float with index", 8, true, INDEXED},
                                   [SW_DOUBLE_INDEX] = {"double with index", 16, true, INDEXED},
                                   [SW_INT32_INDEX] = {"int32 with index", 8, false, INDEXED},
                                   [SW_INT64_INDEX] = {"int64 with index", 16, false, INDEXED},
                                   [SW_TALLY] = {"tally", sizeof(sw_tally_t), false, 0}};

enum { PLAIN_BYTES = 64 };

/* Combines a block of a source into the total. Its length is fixed, so that the compiler vectorizes
 * what it can. */
typedef void combine_fn(uint8_t *total, const uint8_t *more);

// NOLINTBEGIN(bugprone-macro-parentheses,misc-redundant-expression): types, and tests for NaN
#define COMBINE(name, type, result)                                                                \
    static void name(uint8_t *total, const uint8_t *more)                                          \
    {                                                                                              \
        type totals[PLAIN_BYTES / sizeof(type)];                                                   \
        type others[PLAIN_BYTES / sizeof(type)];                                                   \
        memcpy(totals, total, PLAIN_BYTES);                                                        \
        memcpy(others, more, PLAIN_BYTES);                                                         \
        for (size_t i = 0; i < sw_count(totals); i++) {                                            \
            type a = totals[i];                                                                    \
            type b = others[i];                                                                    \
            totals[i] = result;                                                                    \
        }                                                                                          \
        memcpy(total, totals, PLAIN_BYTES);                                                        \
    }

#define LOGICALS(bits)                                                                             \
    COMBINE(and_##bits, uint##bits##_t, (a != 0) & (b != 0))                                       \
    COMBINE(or_##bits, uint##bits##_t, (a != 0) | (b != 0))                                        \
    COMBINE(xor_##bits, uint##bits##_t, (a != 0) ^ (b != 0))

/* Signed sums and products have the bits of unsigned ones, which may wrap. */
#define SHORT_INTEGERS(bits)                                                                       \
    COMBINE(sum_##bits, uint##bits##_t, (uint##bits##_t)(a + b))                                   \
    COMBINE(product_##bits, uint##bits##_t, (uint##bits##_t)((unsigned)a * b))                     \
    COMBINE(min_u##bits, uint##bits##_t, (uint##bits##_t)(b < a ? b : a))                          \
    COMBINE(max_u##bits, uint##bits##_t, (uint##bits##_t)(b > a ? b : a))                          \
    COMBINE(min_##bits, int##bits##_t, (int##bits##_t)(b < a ? b : a))                             \
    COMBINE(max_##bits, int##bits##_t, (int##bits##_t)(b > a ? b : a))

/* A NaN beats any number, as in min and max. */
#define BEATS(than)                                                                                \
    (b.value than a.value || (b.value != b.value && a.value == a.value) ||                         \
     ((b.value == a.value || b.value != b.value) && b.index < a.index))

#define LOCATIONS(name, type)                                                                      \
    typedef struct {                                                                               \
        type value;                                                                                \
        int32_t index;                                                                             \
    } name##_pair_t;                                                                               \
    COMBINE(minloc_##name, name##_pair_t, BEATS(<) ? b : a)                                        \
    COMBINE(maxloc_##name, name##_pair_t, BEATS(>) ? b : a)

LOGICALS(8)
LOGICALS(16)
LOGICALS(32)
LOGICALS(64)
SHORT_INTEGERS(8)
SHORT_INTEGERS(16)
COMBINE(and_bits, uint64_t, (a & b))
COMBINE(or_bits, uint64_t, (a | b))
COMBINE(xor_bits, uint64_t, (a ^ b))
LOCATIONS(float, float)
LOCATIONS(double, double)
LOCATIONS(int32, int32_t)
LOCATIONS(int64, int64_t)
COMBINE(add_tallies, sw_tally_t,
        ((sw_tally_t){sw_max(a.largest, b.largest), a.balance + b.balance}))
// NOLINTEND(bugprone-macro-parentheses,misc-redundant-expression)

static combine_fn *combiner(sw_type_t type, sw_reduction_t reduction)
{
    static combine_fn *const shorts[][4] = {{sum_8, product_8, min_8, max_8},
                                            {sum_8, product_8, min_u8, max_u8},
                                            {sum_16, product_16, min_16, max_16},
                                            {sum_16, product_16, min_u16, max_u16}};
    static combine_fn *const logicals[][3] = {{and_8, or_8, xor_8},
                                              {and_16, or_16, xor_16},
                                              {and_32, or_32, xor_32},
                                              {and_64, or_64, xor_64}};
    static combine_fn *const bitwise[] = {and_bits, or_bits, xor_bits};
    static combine_fn *const locations[][2] = {{minloc_float, maxloc_float},
                                               {minloc_double, maxloc_double},
                                               {minloc_int32, maxloc_int32},
                                               {minloc_int64, maxloc_int64}};
    if (type == SW_TALLY)
        return add_tallies;
    if (reduction >= SW_MINLOC)
        return locations[type - SW_FLOAT_INDEX][reduction - SW_MINLOC];
    if (reduction >= SW_BITWISE_AND)
        return bitwise[reduction - SW_BITWISE_AND];
    if (reduction >= SW_LOGICAL_AND)
        return logicals[__builtin_ctz(sw_type_bytes(type))][reduction - SW_LOGICAL_AND];
    return shorts[type - SW_INT8][reduction];
}

void sw_reduce_plainly(sw_type_t type, sw_reduction_t reduction, const sw_operands_t *operands)
{
    combine_fn *combine = combiner(type, reduction);
    uint8_t total[PLAIN_BYTES] = {0};
    uint8_t last[PLAIN_BYTES] = {0};
    for (size_t at = 0; at < operands->length; at += PLAIN_BYTES) {
        size_t length = sw_min(PLAIN_BYTES, operands->length - at);
        sw_copy(total, operands->sources[0] + at, length);
        for (uint32_t i = 1; i < operands->source_count; i++) {
            const uint8_t *more = operands->sources[i] + at;
            combine(total, length == PLAIN_BYTES ? more : memcpy(last, more, length));
        }
        for (uint32_t i = 0; i < operands->target_count; i++)
            sw_copy(operands->targets[i] + at, total, length);
    }
}

// NOLINTBEGIN(bugprone-macro-parentheses): a type
#define DIVIDE(name, type)                                                                         \
    static void name(type *values, size_t count, type ranks)                                       \
    {                                                                                              \
        size_t at = 0;                                                                             \
        for (; count - at >= PLAIN_BYTES; at += PLAIN_BYTES)                                       \
            for (size_t i = 0; i < PLAIN_BYTES; i++)                                               \
                values[at + i] /= ranks;                                                           \
        for (; at < count; at++)                                                                   \
            values[at] /= ranks;                                                                   \
    }
// NOLINTEND(bugprone-macro-parentheses)

DIVIDE(divide_floats, float)
DIVIDE(divide_doubles, double)

/* `result` is aligned. */
void sw_reduction_finish(sw_type_t type, sw_reduction_t reduction, uint32_t ranks, uint8_t *result,
                         size_t length)
{
    const uint8_t *twice[] = {result, result};
    if (reduction != SW_AVERAGE)
        sw_reduce_plainly(type, SW_LOGICAL_OR, &(sw_operands_t){twice, &result, 2, 1, length});
    else if (type == SW_DOUBLE || type == SW_COMPLEX_DOUBLE)
        divide_doubles((double *)result, length / sizeof(double), ranks);
    else
        divide_floats((float *)result, length / sizeof(float), (float)ranks);
}
