/* The arithmetic of each instruction set that this CPU has, against plain loops, on any bits at
 * all. */
#include "numbers.h"
#include "plugins/collective/reduce.c" // NOLINT(bugprone-suspicious-include): for its static functions
#include "plugins/collective/types.c" // NOLINT(bugprone-suspicious-include): which it calls
#include "support/harness.h"

enum { SOURCES = 3, BYTES = 2 * 65536 + 88 };

typedef void fold_fn(sw_type_t type, sw_reduction_t reduction, const sw_operands_t *operands);

static uint64_t apply_to_integers(sw_type_t type, sw_reduction_t reduction, uint64_t a, uint64_t b)
{
    bool has_sign = type == SW_INT8 || type == SW_INT16 || type == SW_INT32 || type == SW_INT64;
    uint64_t sign = (uint64_t)has_sign << (8 * width_of(type) - 1);
    if (reduction >= SW_LOGICAL_AND) {
        bool logical = reduction <= SW_LOGICAL_XOR;
        a = logical ? a != 0 : a;
        b = logical ? b != 0 : b;
        const uint64_t results[] = {a & b, a | b, a ^ b};
        return results[(reduction - SW_LOGICAL_AND) % 3];
    }
    if (reduction <= SW_PRODUCT)
        return reduction == SW_SUM ? a + b : a * b;
    return ((a ^ sign) < (b ^ sign)) == (reduction == SW_MIN) ? a : b;
}

static double apply_to_reals(sw_reduction_t reduction, double a, double b)
{
    if (isnan(a) || isnan(b))
        return NAN;
    if (reduction <= SW_PRODUCT)
        return reduction == SW_SUM ? a + b : a * b;
    return a == b || (a < b) == (reduction == SW_MIN) ? a : b;
}

static double real_of(sw_type_t type, uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return type == SW_DOUBLE  ? value
           : type == SW_FLOAT ? float_of((uint32_t)bits)
                              : widen(type, (uint16_t)bits);
}

static uint64_t expected_of(sw_type_t type, sw_reduction_t reduction, const uint64_t *values)
{
    uint64_t bits = values[0];
    double real = real_of(type, bits);
    for (int i = 1; i < SOURCES; i++) {
        bits = apply_to_integers(type, reduction, bits, values[i]);
        real = apply_to_reals(reduction, real, real_of(type, values[i]));
        /* A double has bits enough that rounding twice changes nothing. */
        real = type == SW_DOUBLE ? real : (float)real;
    }
    if (type < SW_FLOAT || type > SW_BFLOAT16)
        return bits;
    real = isnan(real) ? NAN : real;
    memcpy(&bits, &real, sizeof bits);
    return type == SW_DOUBLE  ? bits
           : type == SW_FLOAT ? bits_of((float)real)
                              : narrow(type, (float)real);
}

static void check(fold_fn *function, sw_type_t last_type, sw_reduction_t last_for_integers)
{
    /* Misaligned by a byte. The first source holds every 16-bit pattern. */
    static uint8_t memory[SOURCES + 1][BYTES + 2];
    const uint8_t *sources[SOURCES];
    for (int i = 0; i < SOURCES; i++) {
        fill_pattern(memory[i], sizeof memory[i], i);
        sources[i] = memory[i] + 1;
    }
    for (size_t i = 0; i < BYTES / 2; i++)
        memcpy(memory[0] + 1 + 2 * i, &i, 2);
    uint8_t *target = memory[SOURCES] + 1;

    for (sw_type_t type = SW_INT32; type <= last_type; type++) {
        sw_reduction_t last = type >= SW_FLOAT && type <= SW_BFLOAT16 ? SW_MAX : last_for_integers;
        for (sw_reduction_t reduction = SW_SUM; reduction <= last; reduction++) {
            function(type, reduction, &(sw_operands_t){sources, &target, SOURCES, 1, BYTES});
            size_t width = width_of(type);
            for (size_t at = 0; at < BYTES; at += width) {
                uint64_t values[SOURCES] = {0};
                for (int i = 0; i < SOURCES; i++)
                    memcpy(&values[i], sources[i] + at, width);
                uint64_t expected = expected_of(type, reduction, values);
                if (memcmp(target + at, &expected, width) != 0)
                    fail_msg("type %d by %d is wrong at byte %zu", type, reduction, at);
            }
            assert_int_equal(target[BYTES], 0);
        }
    }
}

static void the_baseline(void **state)
{
    (void)state;
    check(fold_baseline, SW_BFLOAT16, SW_MAX);
}

static void avx2(void **state)
{
    (void)state;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) {
        check(fold_avx2, SW_BFLOAT16, SW_MAX);
        return;
    }
#endif
    print_message("this CPU has no AVX2\n");
    skip();
}

static void the_one_chosen_for_this_cpu(void **state)
{
    (void)state;
    check(sw_reduce_operands, SW_UINT16, SW_BITWISE_XOR);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_baseline), cmocka_unit_test(avx2),
                                       cmocka_unit_test(the_one_chosen_for_this_cpu)};
    return RUN_TESTS(tests);
}
