/* 64-bit words: atomics on them, and signals in them. */
#include "plugins/transfer/transfer.h"

#include <stdatomic.h>

sw_status_t sw_word_aligned(uint64_t address)
{
    if (sw_likely(address % sizeof(uint64_t) == 0))
        return SW_OK;
    return sw_fail(SW_ERR_RANGE, "a signal or atomic word must be aligned to 8 bytes");
}

uint64_t sw_word_apply(void *word, uint64_t op, uint64_t operand, uint64_t compare)
{
    _Atomic uint64_t *target = word;
    if (op == SW_ATOMIC_ADD)
        return atomic_fetch_add(target, operand);
    if (op == SW_ATOMIC_SWAP)
        return atomic_exchange(target, operand);
    atomic_compare_exchange_strong(target, &compare, operand);
    return compare;
}

void sw_word_signal(void *word, uint64_t value, bool add)
{
    /* Pairs with the acquire of whoever reads the signal: the data before it is then visible. */
    if (add)
        atomic_fetch_add_explicit((_Atomic uint64_t *)word, value, memory_order_release);
    else
        atomic_store_explicit((_Atomic uint64_t *)word, value, memory_order_release);
}
