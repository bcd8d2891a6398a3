/* Keeping idle links out of a poll, whose cost would otherwise grow with their number.
 *
 * A parked link's doorbell says that its reader is asleep, so the writer's next frame comes with a
 * wake-up on the socket. A busy worker seldom looks at its sockets, so each poll also glances at a
 * few parked links in turn. */
#include "link/shm/shm.h"

enum { ALWAYS_POLLED = 16, GLANCES = 4, SWEEP_NS = 10 * SW_MS };

void sw_shm_unwatch(shm_t *shm, shm_link_t *link)
{
    if (link->role == PARKED)
        sw_map_take(&shm->parked_by_owner, (uintptr_t)link->base.owner);
    shm->polled_count -= link->role == POLLED;
    sw_list_remove(&link->node);
}

void sw_shm_watch(shm_t *shm, shm_link_t *link)
{
    sw_shm_unwatch(shm, link);
    sw_list_append(&shm->incoming, &link->node);
    link->role = POLLED;
    link->swept = UINT64_MAX;
    shm->chores |= ++shm->polled_count > ALWAYS_POLLED;
}

static bool has_record(const shm_link_t *link)
{
    return !link->broken && sw_ring_peek(&link->ring, &(sw_record_t){0});
}

static void park(shm_t *shm, shm_link_t *link)
{
    uintptr_t owner = (uintptr_t)link->base.owner;
    sw_doorbell_set(&link->control->frames, SW_DOORBELL_ASLEEP | SW_DOORBELL_WATCHING);
    if (has_record(link) || sw_map_get(&shm->parked_by_owner, owner) ||
        sw_map_put(&shm->parked_by_owner, owner, link) != SW_OK)
        return;
    sw_shm_unwatch(shm, link);
    sw_list_append(&shm->parked, &link->node);
    link->role = PARKED;
}

static void sweep(shm_t *shm)
{
    uint64_t now = sw_now_coarse();
    if (now < shm->next_sweep)
        return;
    shm->next_sweep = now + SWEEP_NS;
    sw_list_each (link, &shm->incoming, shm_link_t, node) {
        if (link->swept == link->ring.position && shm->polled_count > ALWAYS_POLLED)
            park(shm, link);
        link->swept = link->ring.position;
    }
}

void sw_shm_tend_idle(shm_t *shm)
{
    if (shm->polled_count > ALWAYS_POLLED)
        sweep(shm);
    for (int i = 0; i < GLANCES && !sw_list_empty(&shm->parked); i++) {
        shm_link_t *link = sw_list_first(&shm->parked, shm_link_t, node);
        sw_list_unlink(&link->node);
        sw_list_append(&shm->parked, &link->node);
        if (has_record(link))
            sw_shm_watch(shm, link);
    }
    shm->chores = shm->polled_count > ALWAYS_POLLED || !sw_list_empty(&shm->parked);
}
