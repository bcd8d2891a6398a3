/* Choosing a collective's algorithm, and cutting it into rounds. */
#include "plugins/collective/schedule.h"

enum { KIB = 1024 };

enum {
    ARENA_PER_RANK = 512 * KIB,
    NETWORK_SLICE = 512 * KIB,
    SHORTEST_SHARE = 32 * KIB, /* for which another rank of the host opens its links */
    LATENCY_BYTES = 64 * KIB,  /* about what a link carries in the time of one more step */
    SHORT_BLOCK = 2 * KIB,
    DIRECT_RANKS = 64 /* that one root may have links to */
};

uint64_t sw_arena_bytes(const sw_topology_t *topology)
{
    uint64_t bytes = (uint64_t)topology->most * ARENA_PER_RANK;
    if (topology->hosts == 1)
        return bytes;
    return sw_max(bytes, sw_max(8 * NETWORK_SLICE, (uint64_t)topology->ranks * 2 * SW_LINE));
}

void sw_plan_cut(sw_plan_t *plan, uint64_t pieces, uint64_t piece, uint64_t depth)
{
    enum { PAGE = 4096, STAGGER = 256 };
    uint64_t arena = sw_arena_bytes(plan->topology);
    uint64_t room = arena - arena / (PAGE / STAGGER);
    piece = sw_round_up(sw_min(piece, plan->bytes), SW_LINE);
    plan->rounds = 1;
    if (piece < plan->bytes || pieces * piece > room) {
        while (depth > 1 && pieces * depth * SW_LINE > room)
            depth /= 2;
        piece = sw_min(piece, room / (pieces * depth) & -(uint64_t)SW_LINE);
        piece = piece ? piece : plan->unit;
        plan->rounds = (plan->bytes + piece - 1) / piece;
    }
    plan->piece = piece;
    plan->depth = (uint32_t)depth;
    /* Pieces that are read side by side must not all fall into the same sets of the cache. */
    plan->pitch = piece + (piece >= PAGE && pieces > 1 ? STAGGER : 0);
    plan->window = pieces * plan->pitch;
}

/* A host's ranks take turns at the rounds, so a long vector is cut into one for each at least. */
static uint64_t network_piece(const sw_plan_t *plan, uint64_t pieces)
{
    uint64_t share = (plan->bytes + plan->topology->lanes - 1) / plan->topology->lanes;
    return sw_clamp(share, SHORTEST_SHARE / pieces + 1, NETWORK_SLICE / pieces + 1);
}

static void choose_tree(sw_plan_t *plan, uint32_t source, uint64_t pieces)
{
    const sw_topology_t *topology = plan->topology;
    /* Along a line of hosts each sends every byte once, but the last has long to wait. */
    bool pipeline = plan->relay.sink == SW_ALL_HOSTS &&
                    plan->bytes * pieces >= (uint64_t)topology->hosts * 2 * LATENCY_BYTES;
    plan->relay.tree = true;
    plan->relay.pipeline = pipeline;
    plan->relay.source = source;
    plan->stages = 3;
    bool chained = plan->relay.input == SW_TEAM_CHAIN;
    uint64_t shortest = chained
                            ? sw_clamp(plan->bytes * pieces / 4, LATENCY_BYTES / 4, LATENCY_BYTES)
                            : LATENCY_BYTES;
    uint64_t piece = sw_clamp(plan->bytes / (4 * (uint64_t)topology->hosts), shortest / pieces,
                              NETWORK_SLICE / 2 / pieces + 1);
    sw_plan_cut(plan, plan->kind == SW_EXSCAN ? 2 : pieces, piece,
                16 + 2 * (uint64_t)topology->most);
}

static void choose_reduction(sw_plan_t *plan, uint32_t steps)
{
    const sw_topology_t *topology = plan->topology;
    uint64_t ranks = topology->ranks;
    uint64_t depth = 4 + 2 * (uint64_t)topology->lanes;
    uint64_t pieces = plan->kind == SW_REDUCE_SCATTER ? ranks : 1;
    bool scans = sw_kind_scans(plan->kind);
    bool chained = plan->ordered || scans;
    sw_relay_t *relay = &plan->relay;
    if (pieces == 1 && chained &&
        (plan->bytes * ranks <= LATENCY_BYTES / (scans ? 4 : 1) ||
         (plan->bytes <= SHORT_BLOCK / 8 && !scans))) {
        relay->input = SW_ALL_WRITE;
        relay->doublings = steps;
        sw_plan_cut(plan, ranks + 1, plan->bytes, 2);
    } else if (chained) {
        relay->input = SW_TEAM_CHAIN;
        choose_tree(plan, (uint32_t)ranks - 1, pieces);
    } else if (pieces == 1 && plan->bytes * topology->hosts <= LATENCY_BYTES) {
        relay->input = SW_HOST_CHAIN;
        relay->parts = SW_BY_HOST;
        relay->doublings = steps;
        sw_plan_cut(plan, topology->hosts + 1, plan->bytes, 2);
    } else {
        relay->input = SW_HOST_CHAIN;
        relay->parts = pieces == 1 ? SW_BY_SHARE : SW_BY_RANK;
        relay->halvings = steps;
        relay->doublings = pieces == 1 ? steps : 0;
        sw_plan_cut(plan, pieces, network_piece(plan, pieces), depth);
    }
}

bool sw_broadcast_proves(const sw_topology_t *topology, uint64_t bytes)
{
    return bytes * topology->hosts <= LATENCY_BYTES;
}

static void choose_between_hosts(sw_plan_t *plan)
{
    const sw_topology_t *topology = plan->topology;
    uint64_t ranks = topology->ranks;
    uint64_t most = topology->most;
    uint32_t steps = (uint32_t)__builtin_ctzll(sw_power_of_two(topology->hosts));
    bool rooted = plan->kind == SW_GATHER || plan->kind == SW_SCATTER;
    bool direct = ranks <= DIRECT_RANKS && plan->kind != SW_REDUCE_SCATTER &&
                  (plan->skewed || (rooted && plan->bytes > SHORT_BLOCK));
    sw_relay_t *relay = &plan->relay;
    plan->stage = sw_stage_relay;
    if (plan->kind == SW_GATHER || plan->kind == SW_REDUCE)
        relay->sink = topology->host_of[plan->root];

    if (plan->kind == SW_ALLTOALL && !plan->skewed && most > 1 && plan->bytes <= 2 * SHORT_BLOCK &&
        4 * most * ranks * SW_LINE <= sw_arena_bytes(topology)) {
        sw_plan_take(plan, sw_stage_host_exchange, 4);
        sw_plan_cut(plan, 2 * most * ranks, plan->bytes, 2);
    } else if (plan->kind == SW_ALLTOALL || direct) {
        sw_plan_take(plan, sw_stage_exchange, 2);
        sw_plan_cut(plan, most * most, NETWORK_SLICE / 2, 3);
    } else if (plan->kind == SW_BROADCAST && plan->proves) {
        relay->parts = SW_BY_HOST;
        relay->doublings = steps;
        sw_plan_cut(plan, topology->hosts, plan->bytes, 2);
    } else if (plan->kind == SW_BROADCAST) {
        choose_tree(plan, plan->root, 1);
    } else if (rooted || plan->kind == SW_ALLGATHER) {
        relay->input = plan->kind == SW_SCATTER ? SW_ROOT_WRITES : SW_ALL_WRITE;
        *(plan->kind == SW_SCATTER ? &relay->halvings : &relay->doublings) = steps;
        sw_plan_cut(plan, ranks, network_piece(plan, ranks), 4 + 2 * (uint64_t)topology->lanes);
    } else {
        choose_reduction(plan, steps);
    }
    if (relay->halvings + relay->doublings > 0)
        plan->stages = relay->halvings + relay->doublings + 3;
}

void sw_plan_choose(sw_plan_t *plan)
{
    const sw_topology_t *topology = plan->topology;
    plan->host = topology->host_of[plan->rank];
    plan->local = sw_topology_local(topology, plan->rank);
    plan->locals = sw_topology_locals(topology, plan->host);
    plan->relay = (sw_relay_t){.source = plan->root, .sink = SW_ALL_HOSTS};
    if (plan->bytes == 0)
        plan->stages = plan->rounds = 0;
    else if (topology->hosts > 1)
        choose_between_hosts(plan);
    else
        sw_plan_within_host(plan);
}

bool sw_plan_step(const sw_plan_t *plan, uint32_t stage, uint64_t round, sw_step_t *step)
{
    step->plan = plan;
    step->stage = stage;
    step->round = round;
    step->at = round * plan->piece;
    step->length = sw_min(plan->piece, plan->bytes - step->at);
    step->window = (round < plan->depth ? round : round % plan->depth) * plan->window;
    if (stage == 0 && round >= plan->depth &&
        !sw_step_reached(step, SW_ALL_LOCALS, plan->stages - 1, round - plan->depth + 1))
        return false;
    return plan->stage(step);
}

static sw_extent_t piece_of(const sw_step_t *step, uint64_t offset, uint64_t count)
{
    return (sw_extent_t){offset + step->at, sw_min(count - sw_min(count, step->at), step->length)};
}

static bool flows(const sw_plan_t *plan, uint32_t from, uint32_t to)
{
    if (plan->kind == SW_BROADCAST)
        return from == plan->root && to != from;
    if (plan->kind == SW_SCATTER)
        return from == plan->root;
    return (plan->kind != SW_GATHER && plan->kind != SW_REDUCE) || to == plan->root;
}

sw_extent_t sw_piece_to(const sw_step_t *step, uint32_t rank)
{
    const sw_plan_t *plan = step->plan;
    if (plan->blocks)
        return piece_of(step, plan->blocks[rank].send_offset, plan->blocks[rank].send_count);
    return (sw_extent_t){(sw_kind_deals(plan->kind) ? rank * plan->bytes : 0) + step->at,
                         flows(plan, plan->rank, rank) ? step->length : 0};
}

sw_extent_t sw_piece_from(const sw_step_t *step, uint32_t rank)
{
    const sw_plan_t *plan = step->plan;
    if (plan->blocks)
        return piece_of(step, plan->blocks[rank].recv_offset, plan->blocks[rank].recv_count);
    return (sw_extent_t){(sw_kind_collects(plan->kind) ? rank * plan->bytes : 0) + step->at,
                         flows(plan, rank, plan->rank) ? step->length : 0};
}
