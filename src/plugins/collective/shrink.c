/* Agreeing on which ranks are left.
 *
 * The lowest rank that is not gone leads. Every other reports to it, and once each has reported or
 * is gone, it tells them the outcome. If it is lost meanwhile, the next leads. Some ranks may have
 * the outcome by then and never report again, so a leader calls on all, and those that have one
 * answer with it. A rank reports to a new leader only once the old one's link has ended, so it can
 * get no outcome that the new leader has not heard of. */
#include "plugins/collective/collective.h"

#include <stdlib.h>

typedef struct sw_shrink {
    sw_command_t *command; /* while it waits */
    uint64_t team_address, ranks_address;
    bool posted, decided, leading;
    uint32_t leader; /* that this rank has reported to, and one */
    uint32_t words;
    uint64_t sets[]; /* of ranks */
} shrink_t;

enum { REPORTED, CALLING, SURVIVORS, TOLD, SETS };

static bool has(const shrink_t *shrink, unsigned set, uint32_t rank)
{
    return shrink->sets[set * shrink->words + rank / 64] >> rank % 64 & 1;
}

static void add(shrink_t *shrink, unsigned set, uint32_t rank)
{
    shrink->sets[set * shrink->words + rank / 64] |= 1ull << rank % 64;
}

static uint64_t *survivors(shrink_t *shrink)
{
    return shrink->sets + (size_t)SURVIVORS * shrink->words;
}

static shrink_t *shrink_of(sw_team_state_t *team)
{
    uint32_t words = (team->name.ranks + 63) / 64;
    if (!team->shrink &&
        (team->shrink = calloc(1, sizeof(shrink_t) + SETS * sizeof(uint64_t) * words)))
        team->shrink->words = words;
    sw_team_add_chore(team);
    return team->shrink;
}

bool sw_shrink_waits(const sw_team_state_t *team)
{
    return team->shrink && team->shrink->command;
}

sw_status_t sw_shrink_post(sw_team_state_t *team, sw_command_t *command)
{
    const sw_collective_args_t *args = command->args;
    if (!args->recv)
        return sw_fail(SW_ERR_INVALID, "the place for the new team is null");
    shrink_t *shrink = shrink_of(team);
    if (!shrink)
        return sw_fail_memory();
    if (shrink->command)
        return sw_fail(SW_ERR_EXISTS, "the team is being shrunk already");
    shrink->command = command;
    shrink->posted = true;
    shrink->team_address = (uintptr_t)args->recv;
    shrink->ranks_address = (uintptr_t)args->send;
    add(shrink, REPORTED, team->rank);
    if (team->broken_from > team->finished)
        sw_team_fail(team, team->finished,
                     sw_team_blame(team, sw_fail(SW_ERR_CLOSED, "it is shrinking the team")),
                     SW_ALL_LATER);
    return SW_PENDING;
}

sw_status_t sw_shrink_hear(sw_team_state_t *team, const sw_head_t *head, const sw_frame_t *frame)
{
    shrink_t *shrink = shrink_of(team);
    if (!shrink)
        return sw_fail_memory();
    if (frame->kind != SW_COLLECTIVE_SHRUNK) {
        add(shrink, frame->kind == SW_COLLECTIVE_SURVIVOR ? REPORTED : CALLING, head->rank);
        return SW_OK;
    }
    if (frame->data_length != shrink->words * sizeof(uint64_t))
        return sw_collective_malformed();
    if (!shrink->decided)
        memcpy(survivors(shrink), frame->data, frame->data_length);
    shrink->decided = true;
    add(shrink, TOLD, head->rank);
    return SW_OK;
}

static bool is_gone(const sw_team_state_t *team, uint32_t rank)
{
    sw_contact_t *contact;
    return rank != team->rank && sw_team_reach(team, rank, &contact) != SW_OK;
}

static void lead(sw_team_state_t *team, shrink_t *shrink)
{
    sw_head_t head = sw_team_head(team, 0);
    for (uint32_t rank = team->rank + 1; !shrink->leading && rank < team->name.ranks; rank++)
        sw_team_tell(team, rank, SW_COLLECTIVE_ROLL_CALL, &head, NULL, 0);
    shrink->leading = true;
    for (uint32_t rank = team->rank; rank < team->name.ranks; rank++)
        if (!has(shrink, REPORTED, rank) && !is_gone(team, rank))
            return;
    for (uint32_t rank = team->rank; rank < team->name.ranks; rank++)
        if (!is_gone(team, rank))
            add(shrink, SURVIVORS, rank);
    shrink->decided = true;
}

static void seek_outcome(sw_team_state_t *team, shrink_t *shrink)
{
    uint32_t leader = shrink->leader ? shrink->leader - 1 : 0;
    while (is_gone(team, leader))
        leader++;
    if (leader == team->rank) {
        lead(team, shrink);
    } else if (shrink->leader != leader + 1) {
        sw_head_t head = sw_team_head(team, 0);
        sw_team_tell(team, leader, SW_COLLECTIVE_SURVIVOR, &head, NULL, 0);
    }
    shrink->leader = leader + 1;
}

/* To every rank that has asked. True once all that has left this worker. */
static bool tell_outcome(sw_team_state_t *team, shrink_t *shrink)
{
    sw_head_t head = sw_team_head(team, 0);
    bool left = true;
    for (uint32_t rank = 0; rank < team->name.ranks; rank++) {
        sw_contact_t *contact;
        if (rank == team->rank || !(has(shrink, REPORTED, rank) || has(shrink, CALLING, rank)) ||
            sw_team_reach(team, rank, &contact) != SW_OK)
            continue;
        if (!has(shrink, TOLD, rank))
            sw_host_send(contact, SW_COLLECTIVE_SHRUNK, &head, sizeof head, survivors(shrink),
                         shrink->words * sizeof(uint64_t));
        add(shrink, TOLD, rank);
        left &= sw_host_drained(contact);
    }
    return left;
}

static sw_status_t make_team(sw_team_state_t *team, const shrink_t *shrink)
{
    if (!has(shrink, SURVIVORS, team->rank))
        return sw_fail(SW_ERR_PEER_LOST, "the other ranks have taken this one for lost");
    sw_team_t value = {.channel = team->name.channel};
    for (uint32_t rank = 0; rank < team->name.ranks; rank++)
        value.ranks += has(shrink, SURVIVORS, rank);
    sw_rank_list_t *list =
        sw_rank_list_create(team->plugin, team->domain, value.ranks, &value.first);
    if (!list)
        return sw_fail_memory();
    for (uint32_t rank = 0; rank < team->name.ranks; rank++)
        if (has(shrink, SURVIVORS, rank))
            list->ranks[list->filled++] = team->peers[rank] - team->domain;
    /* So that it is no team that the program could have made, nor the old one. */
    sw_rank_list_seal(list, sw_hash(&team->name, sizeof team->name));

    sw_host_t *host = sw_team_host(team);
    sw_piece_t ranks = {shrink->ranks_address, value.ranks * sizeof list->ranks[0], 0};
    sw_status_t status = ranks.address ? sw_host_write(host, &ranks, list->ranks) : SW_OK;
    if (status == SW_OK)
        status = sw_host_write(host, &(sw_piece_t){shrink->team_address, sizeof value, 0}, &value);
    if (status != SW_OK)
        free(sw_map_take(&team->plugin->lists, value.first));
    return status;
}

void sw_shrink_end(sw_team_state_t *team, sw_status_t status)
{
    if (!sw_shrink_waits(team))
        return;
    sw_host_complete(team->shrink->command, status, NULL, NULL, 0);
    team->shrink->command = NULL;
}

bool sw_shrink_advance(sw_team_state_t *team)
{
    shrink_t *shrink = team->shrink;
    if (!shrink->posted || team->leaving)
        return false;
    if (!shrink->decided)
        seek_outcome(team, shrink);
    if (!shrink->decided)
        return false;
    if (!tell_outcome(team, shrink))
        return true;
    if (shrink->command)
        sw_shrink_end(team, make_team(team, shrink));
    return false;
}
