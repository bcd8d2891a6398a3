/* The element types, and the arithmetic on them. */
#ifndef SW_PLUGINS_COLLECTIVE_REDUCE_H
#define SW_PLUGINS_COLLECTIVE_REDUCE_H

#include "plugins/collective/collective.h"

/* A sw_tally_t, which no program can name. */
#define SW_TALLY (SW_INT64_INDEX + 1)

typedef struct {
    const char *name;
    uint8_t bytes;
    bool rounds;         /* so the order of a reduction shows in its result */
    uint16_t reductions; /* a bit for each that it has */
} sw_type_info_t;

extern const sw_type_info_t sw_types[];

static inline unsigned sw_type_bytes(uint32_t type)
{
    return sw_types[type].bytes;
}

/* A target may be one of the sources, and a lone source is copied as it is. */
typedef struct {
    const uint8_t *const *sources;
    uint8_t *const *targets;
    uint32_t source_count, target_count;
    size_t length;
} sw_operands_t;

/* reduce.c. An average is a sum here. */
void sw_reduce_operands(sw_type_t type, sw_reduction_t reduction, const sw_operands_t *operands);
void sw_widen(sw_type_t type, const uint8_t *from, uint8_t *to, size_t count); /* to floats */
void sw_narrow(sw_type_t type, const uint8_t *from, uint8_t *to, size_t count);

/* types.c: all that reduce.c has no copy of for each instruction set. */
void sw_reduce_plainly(sw_type_t type, sw_reduction_t reduction, const sw_operands_t *operands);

/* Divides an average, or makes 0 or 1 of a logical result that may be one rank's alone. */
void sw_reduction_finish(sw_type_t type, sw_reduction_t reduction, uint32_t ranks, uint8_t *result,
                         size_t length);

static inline bool sw_reduction_finishes(const sw_signature_t *signature, uint64_t ranks)
{
    uint8_t reduction = signature->reduction;
    return sw_unlikely(reduction > SW_MAX) &&
           (reduction == SW_AVERAGE ||
            (reduction <= SW_LOGICAL_XOR && (ranks == 1 || sw_kind_scans(signature->kind))));
}

#endif
