/* The element types, and 16-bit floats done slowly from their definition. */
#ifndef TESTS_COLLECTIVE_NUMBERS_H
#define TESTS_COLLECTIVE_NUMBERS_H

#include <math.h>
#include <sidewire/collective.h>

static inline size_t width_of(sw_type_t type)
{
    static const size_t widths[] = {1, 4, 4, 8, 8, 4, 8, 2, 2, 1, 1, 2, 2, 8, 16, 8, 16, 8, 16};
    return widths[type];
}

static inline float widen(sw_type_t type, uint16_t bits)
{
    int fraction_bits = type == SW_HALF ? 10 : 7;
    int bias = type == SW_HALF ? 15 : 127;
    int exponent = (bits & 0x7fff) >> fraction_bits;
    int fraction = bits & ((1 << fraction_bits) - 1);
    double value = ldexp(fraction + (exponent ? 1 << fraction_bits : 0),
                         (exponent ? exponent : 1) - bias - fraction_bits);
    if (exponent == 2 * bias + 1)
        value = fraction ? NAN : INFINITY;
    return (float)(bits >> 15 ? -value : value);
}

static inline uint16_t narrow(sw_type_t type, float value)
{
    int fraction_bits = type == SW_HALF ? 10 : 7;
    int bias = type == SW_HALF ? 15 : 127;
    int infinity = (2 * bias + 1) << fraction_bits;
    if (isnan(value))
        return (uint16_t)(infinity | 1 << (fraction_bits - 1));
    double magnitude = fmin(fabsf(value), ldexp(1, bias + 1));
    int exponent = ilogb(fmax(magnitude, ldexp(1, 1 - bias)));
    int units = (int)rint(ldexp(magnitude, fraction_bits - exponent));
    return (uint16_t)((((exponent + bias - 1) << fraction_bits) + units) |
                      (signbit(value) ? 0x8000 : 0));
}

#endif
