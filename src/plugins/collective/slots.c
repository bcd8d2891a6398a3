/* Waiting for the other ranks of this host, and waking those that wait for this one.
 *
 * A worker that is about to sleep sets its bit at each rank that it waits for, and looks once more;
 * a rank that has changed anything then looks at its bits. With a full fence between the two steps
 * on both sides, at least one sees the other. */
#include "plugins/collective/collective.h"

SW_RARE void ask_to_be_woken(sw_team_state_t *team, uint32_t local)
{
    _Atomic uint64_t *word = &sw_team_shared(team, local)->sleepers[team->local / 64];
    uint64_t bit = 1ull << team->local % 64;
    team->plugin->asked_to_wake |= !(atomic_fetch_or(word, bit) & bit);
    atomic_thread_fence(memory_order_seq_cst);
    team->blocker = sw_team_rank_of(team, local);
}

SW_HOT sw_status_t sw_slots_wait_for(sw_team_state_t *team, uint32_t local)
{
    if (sw_unlikely(team->plugin->arming))
        ask_to_be_woken(team, local);
    return SW_PENDING;
}

SW_RARE void wake_sleepers(sw_team_state_t *team, uint32_t word)
{
    uint64_t bits = atomic_exchange(&sw_team_shared(team, team->local)->sleepers[word], 0);
    for (; bits; bits &= bits - 1) {
        uint32_t local = word * 64 + (uint32_t)__builtin_ctzll(bits);
        if (local < team->locals && team->plugin->waker)
            sw_host_wake(team->plugin->waker, atomic_load(&sw_team_shared(team, local)->waker));
    }
}

SW_HOT void sw_slots_wake(sw_team_state_t *team)
{
    const _Atomic uint64_t *sleepers = sw_team_shared(team, team->local)->sleepers;
    team->changed = false;
    atomic_thread_fence(memory_order_seq_cst);
    for (uint32_t word = 0; word * 64 < team->locals; word++)
        if (sw_unlikely(atomic_load_explicit(&sleepers[word], memory_order_relaxed)))
            wake_sleepers(team, word);
}

/* Until then a rank may still read the slots of earlier collectives, or write to their windows. */
sw_status_t sw_slots_await_finished(sw_team_state_t *team, uint64_t count)
{
    uint64_t least = team->finished;
    for (uint32_t local = 0; local < team->locals; local++) {
        uint64_t finished =
            atomic_load_explicit(&sw_team_shared(team, local)->finished, memory_order_acquire);
        if (finished < count)
            return sw_slots_wait_for(team, local);
        least = sw_min(least, finished);
    }
    team->all_finished = least;
    return SW_OK;
}

SW_RARE sw_status_t disagree(const sw_operation_t *op, uint32_t local)
{
    const sw_team_state_t *team = op->team;
    sw_signature_t theirs = sw_team_slot(team, local)->signature;
    return sw_signature_conflict(&op->signature, team->rank, &theirs, sw_team_rank_of(team, local));
}

/* Returns SW_OK once these ranks have all posted the same collective. */
SW_HOT sw_status_t sw_slots_compare(sw_operation_t *op, uint32_t first, uint32_t end)
{
    sw_team_state_t *team = op->team;
    const sw_shared_slot_t *slots = sw_team_slot(team, 0);
    uint64_t turn = op->sequence + 1;
    for (uint32_t local = (uint32_t)sw_max(first, team->compared); local < end; local++) {
        if (atomic_load_explicit(&slots[local].turn, memory_order_acquire) != turn) {
            /* So that the later ones' cache misses pass in this wait. */
            for (uint32_t later = local + 1; later < sw_min(end, local + 32); later++)
                __builtin_prefetch(&slots[later]);
            team->compared = first == 0 ? local : 0;
            return sw_slots_wait_for(team, local);
        }
        if (sw_unlikely(!sw_signature_equal(&slots[local].signature, &op->signature)))
            return disagree(op, local);
    }
    if (first == 0 && end == team->locals) {
        team->compared = end;
        team->all_finished = op->sequence;
        team->met = true;
    }
    return SW_OK;
}
