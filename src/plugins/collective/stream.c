/* Data between hosts. Each stage has a stream of its own to each rank, so that one which is ahead
 * never holds up another. What comes before its turn goes to its place if the schedule has
 * announced one, and otherwise waits here, as far as credit lets it. */
#include "plugins/collective/collective.h"

#include "plugins/builtin.h"

#include <stdlib.h>

enum {
    CREDIT = 2 << 20, /* for each stream */
    CREDIT_STEP = CREDIT / 2,
    GRAIN = 256,
    LONGEST_FRAME = 4 * SW_NETWORK_PIECE
};

typedef struct {
    sw_list_t node;
    uint64_t sequence;
    sw_signature_t signature;
    uint32_t stage;
    uint32_t length, taken;
    uint32_t announced;  /* bytes that a sw_stream_expect() has covered */
    uint32_t allocated;  /* bytes for this and the data behind it; zero while it is the frame's */
    const uint8_t *data; /* NULL if it is in its place */
} arrival_t;

/* Where the next bytes of a stream belong. */
typedef struct {
    sw_list_t node;
    uint64_t sequence;
    uint32_t stage;
    sw_place_t place;
    uint64_t length;
} expectation_t;

/* All the streams to and from one rank. */
typedef struct {
    sw_list_t unsent;
    sw_list_t arrivals, expectations;
    arrival_t *landing; /* where the link is reading a frame that has no place yet */
    sw_contact_t *contact;
    uint32_t owed[SW_STREAMS];  /* by that rank */
    uint64_t begun[SW_STREAMS]; /* the round that was last sent, as sw_stream_send() names it */
    uint32_t taken[SW_STREAMS]; /* since it was last given credit */
} streams_t;

uint32_t sw_collective_grain(uint32_t kind)
{
    return kind == SW_COLLECTIVE_DATA ? GRAIN : 0;
}

/* Enough to cover a short frame's record, and the same for a long one however a link divides it. */
static uint32_t credit_for(uint64_t length)
{
    return (uint32_t)sw_round_up(length, GRAIN);
}

static streams_t *streams_of(sw_team_state_t *team, sw_contact_t *contact)
{
    streams_t *streams = sw_map_get(&team->streams, contact->peer);
    if (streams)
        return streams;
    streams = calloc(1, sizeof *streams);
    if (!streams || sw_map_put(&team->streams, contact->peer, streams) != SW_OK) {
        free(streams);
        return NULL;
    }
    streams->contact = contact;
    sw_list_init(&streams->unsent);
    sw_list_init(&streams->arrivals);
    sw_list_init(&streams->expectations);
    return streams;
}

static sw_status_t find(sw_team_state_t *team, uint32_t rank, streams_t **streams)
{
    *streams = sw_map_get(&team->streams, team->peers[rank]);
    sw_contact_t *contact;
    if (!*streams && sw_host_contact(sw_team_host(team), team->peers[rank], &contact) == SW_OK)
        *streams = streams_of(team, contact);
    return *streams ? SW_OK : sw_team_blame(team, sw_fail_memory());
}

static sw_status_t wait_for(sw_team_state_t *team, uint32_t rank, const streams_t *streams)
{
    sw_contact_t *contact = streams->contact;
    team->blocker = rank;
    if (contact->status == SW_OK)
        return SW_PENDING;
    team->lost = true;
    if (sw_host_leaving(contact))
        return sw_team_blame(team, sw_fail(SW_ERR_CLOSED, "it left the domain"));
    return sw_fail(contact->status, "%s", contact->reason);
}

/* ---- Sending -------------------------------------------------------------------------------- */

static void count_sent(sw_team_state_t *team, streams_t *streams, uint32_t stage, uint64_t length)
{
    streams->owed[stage] += credit_for(length);
    sw_list_enlist(&team->unsent, &streams->unsent);
}

sw_status_t sw_stream_send(sw_operation_t *op, uint32_t rank, uint32_t stage, uint64_t round,
                           const uint8_t *data, uint64_t *length, uint8_t **room)
{
    sw_team_state_t *team = op->team;
    streams_t *streams;
    sw_status_t status = find(team, rank, &streams);
    if (status != SW_OK)
        return status;
    sw_contact_t *contact = streams->contact;
    /* Only a round's beginning needs credit. The other rank may take nothing until it has sent its
     * own whole round, which the window bounds. */
    uint64_t name = (op->sequence << 32) + round + 1;
    if ((streams->owed[stage] >= CREDIT && streams->begun[stage] != name) ||
        contact->status != SW_OK)
        return wait_for(team, rank, streams);
    streams->begun[stage] = name;
    sw_head_t head = sw_team_head(team, op->sequence);
    head.signature = op->signature;
    head.stage = stage;
    *length = sw_min(*length, sw_min(contact->max_data, LONGEST_FRAME) & -(uint64_t)SW_LINE);
    if (data && sw_host_try_send(contact, SW_COLLECTIVE_DATA, &head, sizeof head, data, *length)) {
        count_sent(team, streams, stage, *length);
        return SW_OK;
    }
    *room = data ? NULL : sw_host_reserve(contact, SW_COLLECTIVE_DATA, sizeof head, *length, false);
    if (!*room)
        return wait_for(team, rank, streams);
    memcpy(*room, &head, sizeof head);
    *room += sizeof head;
    return SW_OK;
}

void sw_stream_commit(sw_team_state_t *team, uint32_t rank, uint32_t stage, uint64_t length)
{
    streams_t *streams = sw_map_get(&team->streams, team->peers[rank]);
    sw_host_commit(streams->contact);
    count_sent(team, streams, stage, length);
}

bool sw_streams_have_left(sw_team_state_t *team)
{
    sw_list_each (streams, &team->unsent, streams_t, unsent)
        if (sw_host_drained(streams->contact))
            sw_list_remove(&streams->unsent);
    return sw_list_empty(&team->unsent);
}

sw_status_t sw_stream_hear_credit(sw_team_state_t *team, sw_peer_t peer, const sw_head_t *head)
{
    streams_t *streams = sw_map_get(&team->streams, peer);
    if (!streams || head->stage >= SW_STREAMS || head->value > streams->owed[head->stage])
        return sw_collective_malformed();
    streams->owed[head->stage] -= (uint32_t)head->value;
    return SW_OK;
}

/* ---- Expecting ------------------------------------------------------------------------------ */

sw_status_t sw_stream_expect(sw_operation_t *op, uint32_t rank, uint32_t stage, sw_place_t place,
                             uint64_t length)
{
    sw_team_state_t *team = op->team;
    streams_t *streams;
    sw_status_t status = find(team, rank, &streams);
    if (status != SW_OK)
        return status;
    uint64_t come = 0;
    sw_list_each (arrival, &streams->arrivals, arrival_t, node) {
        if (arrival->sequence != op->sequence || arrival->stage != stage)
            continue;
        uint32_t part = (uint32_t)sw_min(arrival->length - arrival->announced, length - come);
        arrival->announced += part;
        come += part;
    }
    if (come == length)
        return SW_OK;
    expectation_t *expectation = sw_host_alloc(sw_team_host(team), sizeof *expectation);
    if (!expectation)
        return sw_team_blame(team, sw_fail_memory());
    *expectation = (expectation_t){.sequence = op->sequence,
                                   .stage = stage,
                                   .place = sw_place_after(place, come),
                                   .length = length - come};
    sw_list_append(&streams->expectations, &expectation->node);
    return SW_OK;
}

static void forget(sw_team_state_t *team, expectation_t *expectation)
{
    sw_list_remove(&expectation->node);
    sw_host_free(sw_team_host(team), expectation, sizeof *expectation);
}

/* Only the collective that runs has any: the buffers of a finished one are the program's again. */
static expectation_t *next_expectation(sw_team_state_t *team, streams_t *streams,
                                       const sw_head_t *head)
{
    sw_list_each (expectation, &streams->expectations, expectation_t, node) {
        if (expectation->sequence < team->finished)
            forget(team, expectation);
        else if (expectation->sequence == head->sequence && expectation->stage == head->stage)
            return expectation;
    }
    return NULL;
}

/* NULL unless all of a frame is expected in one piece of memory that the worker can touch. */
static uint8_t *place_of(sw_team_state_t *team, streams_t *streams, const sw_head_t *head,
                         uint64_t length)
{
    const expectation_t *expectation = next_expectation(team, streams, head);
    return expectation && length <= expectation->length
               ? sw_runner_pointer(team, expectation->place)
               : NULL;
}

static void meet_expectations(sw_team_state_t *team, streams_t *streams, const sw_head_t *head,
                              arrival_t *arrival)
{
    uint8_t *place = place_of(team, streams, head, arrival->length);
    if (place && place != arrival->data)
        memcpy(place, arrival->data, arrival->length);
    if (place)
        arrival->data = NULL;
    for (expectation_t *expectation; arrival->announced < arrival->length &&
                                     (expectation = next_expectation(team, streams, head));) {
        uint32_t part = (uint32_t)sw_min(arrival->length - arrival->announced, expectation->length);
        arrival->announced += part;
        expectation->place.offset += part;
        expectation->length -= part;
        if (expectation->length == 0)
            forget(team, expectation);
    }
}

static arrival_t *make_arrival(sw_team_state_t *team, size_t length)
{
    arrival_t *arrival = sw_host_alloc(sw_team_host(team), sizeof *arrival + length);
    if (arrival)
        arrival->allocated = (uint32_t)(sizeof *arrival + length);
    return arrival;
}

static void free_arrival(sw_team_state_t *team, arrival_t *arrival)
{
    if (arrival && arrival->allocated > 0)
        sw_host_free(sw_team_host(team), arrival, arrival->allocated);
}

/* If it then has to wait for its turn, it can stay where it is. */
static uint8_t *make_landing(sw_team_state_t *team, streams_t *streams, size_t length)
{
    free_arrival(team, streams->landing);
    streams->landing = make_arrival(team, length);
    return streams->landing ? (uint8_t *)(streams->landing + 1) : NULL;
}

/* The engine takes an address of the program's, so only a worker inside it can name its arena. */
bool sw_stream_land(void *state, sw_contact_t *contact, const sw_frame_t *frame, sw_piece_t *piece)
{
    sw_head_t head;
    sw_team_state_t *team;
    if (frame->kind != SW_COLLECTIVE_DATA || frame->head_length != sizeof head)
        return false;
    memcpy(&head, frame->head, sizeof head);
    if (head.rank == SW_UNKNOWN_RANK ||
        sw_team_hear_of(state, contact->peer, &head, &team) != SW_OK || !team)
        return false;
    streams_t *streams = sw_map_get(&team->streams, contact->peer);
    if (!streams || frame->data_length > LONGEST_FRAME)
        return false;
    uint8_t *place = place_of(team, streams, &head, frame->data_length);
    if (!place)
        place = make_landing(team, streams, frame->data_length);
    *piece = (sw_piece_t){(uintptr_t)place, frame->data_length, 0};
    return place && sw_host_pointer(sw_team_host(team), piece->address, piece->length) == place;
}

/* ---- Receiving ------------------------------------------------------------------------------ */

static void release(sw_team_state_t *team, arrival_t *arrival)
{
    sw_list_remove(&arrival->node);
    free_arrival(team, arrival);
}

static void drop(sw_team_state_t *team, streams_t *streams, arrival_t *arrival)
{
    uint32_t stage = arrival->stage;
    streams->taken[stage] += credit_for(arrival->length);
    release(team, arrival);
    if (streams->taken[stage] < CREDIT_STEP)
        return;
    sw_head_t head = sw_team_head(team, 0);
    head.stage = stage;
    head.value = streams->taken[stage];
    streams->taken[stage] = 0;
    sw_host_send(streams->contact, SW_COLLECTIVE_CREDIT, &head, sizeof head, NULL, 0);
}

/* A rank sends its collectives' frames in their order, so those of finished ones are in front. */
static arrival_t *next_arrival(sw_team_state_t *team, streams_t *streams, uint32_t stage)
{
    sw_list_each (arrival, &streams->arrivals, arrival_t, node) {
        if (arrival->sequence < team->finished)
            drop(team, streams, arrival);
        else if (arrival->sequence > team->finished)
            break;
        else if (arrival->stage == stage)
            return arrival;
    }
    return NULL;
}

sw_status_t sw_stream_peek(sw_operation_t *op, uint32_t rank, uint32_t stage, sw_arrival_t *out)
{
    sw_team_state_t *team = op->team;
    streams_t *streams;
    sw_status_t status = find(team, rank, &streams);
    if (status != SW_OK)
        return status;
    const arrival_t *arrival = next_arrival(team, streams, stage);
    if (!arrival)
        return wait_for(team, rank, streams);
    if (!sw_signature_equal(&arrival->signature, &op->signature))
        return sw_signature_conflict(&op->signature, team->rank, &arrival->signature, rank);
    *out = (sw_arrival_t){arrival->data ? arrival->data + arrival->taken : NULL,
                          arrival->length - arrival->taken};
    return SW_OK;
}

void sw_stream_consume(sw_team_state_t *team, uint32_t rank, uint32_t stage, uint64_t length)
{
    streams_t *streams = sw_map_get(&team->streams, team->peers[rank]);
    arrival_t *arrival = next_arrival(team, streams, stage);
    arrival->taken += (uint32_t)length;
    if (arrival->taken == arrival->length)
        drop(team, streams, arrival);
}

/* A small part of a frame is copied, or credit would not bound the memory. */
static sw_status_t keep(sw_team_state_t *team, streams_t *streams, arrival_t *arrival)
{
    sw_list_remove(&arrival->node);
    arrival_t *kept = streams->landing;
    if (kept && arrival->data == (uint8_t *)(kept + 1) && arrival->length >= kept->allocated / 2)
        streams->landing = NULL;
    else if (!(kept = make_arrival(team, arrival->data ? arrival->length : 0)))
        return sw_fail_memory();
    else if (arrival->data)
        arrival->data = memcpy(kept + 1, arrival->data, arrival->length);
    arrival->allocated = kept->allocated;
    *kept = *arrival;
    sw_list_append(&streams->arrivals, &kept->node);
    return SW_OK;
}

/* A frame that the collective is waiting for goes to its place without a copy in between. */
sw_status_t sw_stream_hear(sw_team_state_t *team, sw_contact_t *contact, const sw_head_t *head,
                           const sw_frame_t *frame)
{
    if (head->stage >= SW_STREAMS || frame->data_length == 0 || frame->data_length > LONGEST_FRAME)
        return sw_collective_malformed();
    streams_t *streams = streams_of(team, contact);
    if (!streams)
        return sw_fail_memory();
    arrival_t arrival = {.sequence = head->sequence,
                         .signature = head->signature,
                         .stage = head->stage,
                         .length = (uint32_t)frame->data_length,
                         .data = frame->data};
    if (!sw_list_empty(&streams->expectations))
        meet_expectations(team, streams, head, &arrival);
    sw_list_append(&streams->arrivals, &arrival.node);
    if (team->started && head->sequence == team->finished)
        sw_runner_take(sw_team_first(team), head->stage);
    else if (head->sequence < team->finished)
        drop(team, streams, &arrival);
    sw_status_t status = sw_list_empty(&arrival.node) ? SW_OK : keep(team, streams, &arrival);
    free_arrival(team, streams->landing);
    streams->landing = NULL;
    return status;
}

void sw_streams_purge(sw_team_state_t *team)
{
    streams_t *streams;
    for (size_t cursor = 0; (streams = sw_map_next(&team->streams, &cursor));)
        next_arrival(team, streams, SW_STREAMS);
}

void sw_streams_free(sw_team_state_t *team)
{
    streams_t *streams;
    for (size_t cursor = 0; (streams = sw_map_next(&team->streams, &cursor));) {
        sw_list_each (arrival, &streams->arrivals, arrival_t, node)
            release(team, arrival);
        sw_list_each (expectation, &streams->expectations, expectation_t, node)
            forget(team, expectation);
        free_arrival(team, streams->landing);
        free(streams);
    }
    sw_map_free(&team->streams);
}
