/* The memory that a team's ranks on one host share: a record and a few slots for each, and two
 * arenas, which collectives use by turns. Only the pages that are touched exist.
 *
 * The host's first rank makes it, and its descriptor goes down a binomial tree of neighbours. */
#include "plugins/collective/collective.h"

#include "base/system.h"

#include <stdlib.h>

enum { MAX_OFFERS = 8 }; /* descriptors in flight to one peer, which its contact counts */

static size_t shared_rank_bytes(const sw_team_state_t *team)
{
    return sw_round_up(offsetof(sw_shared_rank_t, sleepers) + sw_round_up(team->locals, 64) / 8,
                       SW_APART);
}

static size_t front_bytes(const sw_team_state_t *team)
{
    return team->locals * (shared_rank_bytes(team) + SW_SLOTS * sizeof(sw_shared_slot_t));
}

static size_t segment_bytes(const sw_team_state_t *team)
{
    return front_bytes(team) + 2 * sw_team_arena_bytes(team);
}

static void lay_out(sw_team_state_t *team, uint8_t *memory)
{
    team->shared_rank_bytes = shared_rank_bytes(team);
    team->shared_ranks = memory;
    team->slots = (sw_shared_slot_t *)(memory + team->locals * team->shared_rank_bytes);
    team->arena = memory + front_bytes(team);
}

/* A rank that is alone on its host has the same, as private memory. Zeroed, since the padding of a
 * window goes to other hosts; a team of one, which is made anew for each collective, is spared
 * that. */
static sw_status_t make_private(sw_team_state_t *team)
{
    size_t bytes = segment_bytes(team) + SW_APART;
    team->private = team->name.ranks == 1 ? malloc(bytes) : calloc(1, bytes);
    if (!team->private)
        return sw_fail_memory();
    uint8_t *memory = team->private + -(uintptr_t)team->private % SW_APART;
    memset(memory, 0, shared_rank_bytes(team));
    lay_out(team, memory);
    for (uint32_t i = 0; i < SW_SLOTS; i++)
        atomic_init(&team->slots[i].turn, 0);
    return SW_OK;
}

void sw_team_attach(sw_team_state_t *team)
{
    sw_collectives_t *plugin = team->plugin;
    if (team->locals == 1 || team->segment.length != segment_bytes(team)) {
        sw_team_close_segment(team);
        sw_fail(SW_ERR_PROTOCOL, "the team's shared memory is not of the size that it expected");
        sw_team_fail(team, team->finished, sw_team_blame(team, SW_ERR_PROTOCOL), SW_ALL_LATER);
        return;
    }
    lay_out(team, team->segment.data);
    sw_shared_rank_t *own = sw_team_shared(team, team->local);
    atomic_store(&own->waker, sw_host_waker_address(plugin->waker));
    atomic_store(&own->finished, team->finished);
    sw_slots_wake(team);
    for (uint32_t step = (uint32_t)sw_power_of_two(team->local + 1);
         team->local + step < team->locals; step *= 2)
        team->owed |= step;
    sw_team_offer_segment(team);
}

static sw_status_t open_waker(sw_collectives_t *plugin)
{
    return plugin->waker ? SW_OK : sw_host_waker_open(plugin->host, &plugin->waker);
}

sw_status_t sw_team_open_segment(sw_team_state_t *team)
{
    if (team->local > 0) {
        uint32_t step = (uint32_t)sw_power_of_two(team->local + 1) / 2;
        team->blocker = sw_team_rank_of(team, team->local - step);
        return SW_PENDING;
    }
    sw_status_t status = team->locals == 1 ? make_private(team) : open_waker(team->plugin);
    if (status == SW_OK && team->locals > 1)
        status = sw_segment_create("sidewire-team", segment_bytes(team), &team->segment,
                                   &team->segment_fd);
    if (status != SW_OK)
        return sw_team_blame(team, status);
    if (team->locals > 1)
        sw_team_attach(team);
    return SW_OK;
}

static bool offer(sw_team_state_t *team, uint32_t step)
{
    sw_contact_t *contact;
    if (sw_team_reach(team, sw_team_rank_of(team, team->local + step), &contact) != SW_OK)
        return true;
    if ((uintptr_t)contact->state == MAX_OFFERS || !sw_host_give_fd(contact, team->segment_fd))
        return false;
    sw_head_t head = sw_team_head(team, 0);
    head.value = team->segment.length;
    sw_host_send(contact, SW_COLLECTIVE_SEGMENT, &head, sizeof head, NULL, 0);
    contact->state = (void *)((uintptr_t)contact->state + 1);
    team->unanswered |= step;
    return true;
}

void sw_team_offer_segment(sw_team_state_t *team)
{
    for (uint32_t left = team->owed; left && team->posted >= team->owed_from; left &= left - 1)
        if (offer(team, left & -left))
            team->owed &= ~(left & -left);
    if (team->owed)
        sw_team_add_chore(team);
    else if (team->slots && !team->unanswered)
        sw_close(&team->segment_fd);
}

static sw_status_t map(sw_team_state_t *team, int *fd, uint64_t length)
{
    sw_status_t status = *fd >= 0 ? open_waker(team->plugin)
                                  : sw_fail(SW_ERR_LIMIT, "too many open files (raise the limit "
                                                          "with `ulimit -n`)");
    if (status == SW_OK)
        status = sw_segment_map(*fd, length, &team->segment);
    if (status != SW_OK)
        return status;
    team->segment_fd = *fd;
    *fd = -1;
    if (team->peers)
        sw_team_attach(team);
    return SW_OK;
}

/* If it cannot be mapped, only the next collective fails, and it is offered again after that. */
sw_status_t sw_segment_hear(sw_team_state_t *team, sw_contact_t *contact, const sw_head_t *head)
{
    int fd = sw_host_take_fd(contact);
    sw_status_t status = SW_OK;
    if (team && !team->segment.data && !team->slots)
        status = map(team, &fd, head->value);
    sw_close(&fd);
    sw_failure_t failure;
    sw_failure_keep(&failure, status);
    sw_head_t answer = *head;
    answer.status = status;
    answer.sequence = team ? team->finished : 0;
    answer.rank = SW_UNKNOWN_RANK; /* the team may be freed, or not made yet */
    sw_host_send(contact, SW_COLLECTIVE_MAPPED, &answer, sizeof answer, NULL, 0);
    if (status != SW_OK)
        sw_team_fail(
            team, team->finished,
            sw_fail(status, "a rank cannot map the team's shared memory: %s", failure.text),
            SW_ONLY_THIS);
    return SW_OK;
}

sw_status_t sw_segment_hear_answer(sw_team_state_t *team, sw_contact_t *contact,
                                   const sw_head_t *head)
{
    if (!contact->state)
        return sw_collective_malformed();
    contact->state = (void *)((uintptr_t)contact->state - 1);
    for (uint32_t left = team ? team->unanswered : 0; left; left &= left - 1) {
        uint32_t step = left & -left;
        if (team->peers[sw_team_rank_of(team, team->local + step)] != contact->peer)
            continue;
        team->unanswered &= ~step;
        if (head->status != SW_OK) {
            team->owed |= step;
            team->owed_from = sw_max(team->owed_from, head->sequence + 2);
        }
        sw_team_offer_segment(team);
    }
    return SW_OK;
}

void sw_team_close_segment(sw_team_state_t *team)
{
    free(team->private);
    team->private = NULL;
    sw_segment_unmap(&team->segment);
    sw_close(&team->segment_fd);
}
