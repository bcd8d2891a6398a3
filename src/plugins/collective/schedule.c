/* Choosing a collective's algorithm, and cutting it into rounds. */
#include "plugins/collective/schedule.h"

enum { KIB = 1024 };

enum {
    ARENA_PER_RANK = 512 * KIB,
    NETWORK_ARENA = 4608 * KIB, /* for 4 ranks on a host, that makes windows of whole packets */
    NETWORK_WINDOW = 32 * SW_NETWORK_PIECE,
    BUNDLED_BYTES =
        4096 * KIB,            /* the most that bundles let a rank send at once to all the others */
    MESSAGE_COST = 32 * KIB,   /* about what TCP carries in the time of one more message */
    EXPECTED_FROM = 32 * KIB,  /* less is cheaper to copy than to announce */
    LONG_SHARE = 128 * KIB,    /* for which a copy costs more than more messages do */
    SHORTEST_SHARE = 32 * KIB, /* for which another rank of the host opens its links */
    SHORT_BLOCK = 2 * KIB,
    SLOT_COST = 256,  /* a slot travels as a frame of its own */
    FEW_HOSTS = 8,    /* for a reduction to have links to all of them */
    DIRECT_RANKS = 64 /* that one root may have links to */
};

uint64_t sw_arena_bytes(const sw_topology_t *topology)
{
    uint64_t bytes = (uint64_t)topology->most * ARENA_PER_RANK;
    if (topology->hosts == 1)
        return bytes;
    /* A rank that is alone on its host takes it from private memory, so it may have more. */
    uint64_t least = topology->most == 1 ? 2 * NETWORK_ARENA : NETWORK_ARENA;
    return sw_max(bytes, sw_max(least, (uint64_t)topology->ranks * 2 * SW_LINE));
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

/* ---- Between hosts. A cost is a time, as the bytes that a link carries in it. ---------------- */

static uint32_t doublings_of(const sw_topology_t *topology)
{
    return (uint32_t)__builtin_ctzll(sw_power_of_two(topology->hosts));
}

/* A host's ranks take turns at the rounds, so a long vector is cut into one for each at least. */
static void cut_for_lanes(sw_plan_t *plan, uint64_t pieces, uint64_t sent)
{
    uint64_t lanes = plan->topology->lanes;
    uint64_t piece = sw_clamp((plan->bytes + lanes - 1) / lanes, (SHORTEST_SHARE + sent - 1) / sent,
                              (NETWORK_WINDOW + pieces - 1) / pieces);
    sw_plan_cut(plan, pieces, piece, 1 + 2 * lanes);
}

/* So that the last packet of each share is as full as the others. */
static void cut_into_packets(sw_plan_t *plan)
{
    uint64_t row = plan->topology->hosts * (uint64_t)SW_NETWORK_PIECE;
    if (plan->rounds > plan->topology->lanes && plan->piece >= 2 * row)
        sw_plan_cut(plan, 1, plan->piece - plan->piece % row, plan->depth);
}

typedef struct {
    uint32_t radix, steps;
    uint64_t cost;
} transposition_t;

/* The cheapest for slots of this size, when so many ranks of a host share out its messages. */
static transposition_t transposition_for(uint64_t hosts, uint64_t slot, uint64_t lanes,
                                         uint64_t highest)
{
    transposition_t best = {.cost = UINT64_MAX};
    for (uint32_t bits = 1; 1ull << bits <= sw_min(highest, sw_power_of_two(hosts)); bits++) {
        transposition_t way = {1u << bits, 0, 0};
        for (uint32_t shift = 0; 1ull << shift < hosts; shift += bits, way.steps++) {
            uint64_t digits = sw_min(way.radix, ((hosts - 1) >> shift) + 1);
            uint64_t slots = hosts - hosts / digits;
            way.cost += (digits - 2 + lanes) / lanes * MESSAGE_COST + slots * (slot + SLOT_COST);
        }
        best = way.cost < best.cost ? way : best;
    }
    return best;
}

/* Along a line of hosts each sends every byte once, but the last has long to wait. */
static bool suits_line(const sw_topology_t *topology, uint64_t bytes)
{
    return bytes >= topology->hosts * 2 * (uint64_t)MESSAGE_COST;
}

bool sw_broadcast_proves(const sw_topology_t *topology, uint64_t bytes)
{
    return !suits_line(topology, bytes);
}

static void choose_tree(sw_plan_t *plan, uint32_t source, uint64_t pieces)
{
    const sw_topology_t *topology = plan->topology;
    uint64_t bytes = plan->bytes * pieces;
    plan->relay.tree = true;
    plan->relay.pipeline = plan->relay.sink == SW_ALL_HOSTS && suits_line(topology, bytes);
    plan->relay.source = source;
    plan->stages = 3;
    uint64_t piece = SW_NETWORK_PIECE *
                     sw_clamp(bytes / (4 * SW_NETWORK_PIECE * (uint64_t)topology->hosts), 1, 2);
    if (bytes < 4 * (uint64_t)SW_NETWORK_PIECE)
        piece = plan->relay.input == SW_TEAM_CHAIN ? sw_max(bytes / 4, SHORTEST_SHARE / 2) : bytes;
    sw_plan_cut(plan, plan->kind == SW_EXSCAN ? 2 : pieces, (piece + pieces - 1) / pieces,
                16 + 2 * (uint64_t)topology->most);
}

/* Every host gets all the vectors, or the totals of all the hosts. */
static void choose_spreading(sw_plan_t *plan, bool totals)
{
    const sw_topology_t *topology = plan->topology;
    plan->relay.input = totals ? SW_HOST_CHAIN : SW_ALL_WRITE;
    plan->relay.parts = totals ? SW_BY_HOST : SW_BY_RANK;
    plan->relay.doublings = doublings_of(topology);
    sw_plan_cut(plan, (totals ? topology->hosts : topology->ranks) + 1, plan->bytes, 2);
}

static void choose_transposition(sw_plan_t *plan, transposition_t way)
{
    const sw_topology_t *topology = plan->topology;
    uint64_t hosts = topology->hosts;
    uint64_t bytes = plan->bytes;
    plan->relay.input = SW_ALL_WRITE;
    plan->relay.parts = SW_BY_SHARE;
    plan->relay.transposes = true;
    plan->relay.halvings = way.steps;
    plan->relay.doublings = doublings_of(topology);
    plan->radix = way.radix;
    /* The window is made of shares, so it is one share of the vector that is cut. */
    plan->bytes = ((bytes / plan->unit - 1) / hosts + 1) * plan->unit;
    cut_for_lanes(plan, (topology->most + 1) * hosts, topology->most * hosts);
    plan->bytes = bytes;
    plan->piece *= hosts;
    plan->rounds = (bytes + plan->piece - 1) / plan->piece;
}

static void choose_chain(sw_plan_t *plan, uint64_t pieces)
{
    plan->relay.input = SW_TEAM_CHAIN;
    choose_tree(plan, plan->topology->ranks - 1, pieces);
}

static transposition_t transposition_of_shares(const sw_plan_t *plan)
{
    uint64_t hosts = plan->topology->hosts;
    uint64_t share = sw_max(plan->bytes / hosts, plan->unit);
    return transposition_for(hosts, share * plan->topology->most, 1,
                             hosts <= FEW_HOSTS ? hosts * 2 : 2);
}

/* A reduce or an allreduce whose ranks must be combined in their order. */
static void choose_rank_order(sw_plan_t *plan)
{
    const sw_topology_t *topology = plan->topology;
    uint64_t bytes = plan->bytes;
    uint64_t steps = doublings_of(topology);
    uint64_t spreading = steps * MESSAGE_COST + bytes * topology->ranks;
    if (bytes <= SHORT_BLOCK / 8 || spreading <= 2 * steps * MESSAGE_COST) {
        choose_spreading(plan, false);
        return;
    }
    transposition_t way = transposition_of_shares(plan);
    uint64_t transposing = way.cost + steps * MESSAGE_COST + bytes;
    uint64_t chaining =
        (topology->hosts + steps) * (MESSAGE_COST + sw_min(bytes, SW_NETWORK_PIECE)) + 2 * bytes;
    if (spreading <= sw_min(transposing, chaining))
        choose_spreading(plan, false);
    else if (transposing <= chaining)
        choose_transposition(plan, way);
    else
        choose_chain(plan, 1);
}

static void choose_any_order(sw_plan_t *plan, uint64_t pieces)
{
    const sw_topology_t *topology = plan->topology;
    uint64_t hosts = topology->hosts;
    uint32_t steps = doublings_of(topology);
    if (plan->kind == SW_ALLREDUCE && hosts == 1u << steps && plan->bytes <= LONG_SHARE &&
        steps * plan->bytes <=
            steps * (uint64_t)MESSAGE_COST + 2 * (plan->bytes - plan->bytes / hosts)) {
        plan->relay.input = SW_HOST_CHAIN;
        plan->relay.folds = true;
        plan->relay.doublings = steps;
        cut_for_lanes(plan, steps + 1, 1);
    } else if (pieces == 1 && plan->bytes * (hosts - 1) <= steps * (uint64_t)MESSAGE_COST) {
        choose_spreading(plan, true);
    } else if (pieces == 1 && topology->most == 1 && hosts <= FEW_HOSTS &&
               plan->bytes >= hosts * LONG_SHARE) {
        /* As few bytes as by halving, and they need no copy. */
        choose_transposition(plan, (transposition_t){(uint32_t)hosts, 1, 0});
    } else {
        plan->relay.input = SW_HOST_CHAIN;
        plan->relay.parts = pieces == 1 ? SW_BY_SHARE : SW_BY_RANK;
        plan->relay.halvings = steps;
        plan->relay.doublings = pieces == 1 ? steps : 0;
        cut_for_lanes(plan, pieces, pieces);
        if (pieces == 1)
            cut_into_packets(plan);
    }
}

static void choose_reduction(sw_plan_t *plan)
{
    uint64_t ranks = plan->topology->ranks;
    uint64_t pieces = plan->kind == SW_REDUCE_SCATTER ? ranks : 1;
    bool scans = sw_kind_scans(plan->kind);
    if (scans && plan->bytes * ranks <= MESSAGE_COST / 2)
        choose_spreading(plan, false);
    else if (scans || (plan->ordered && pieces > 1))
        choose_chain(plan, pieces);
    else if (plan->ordered)
        choose_rank_order(plan);
    else
        choose_any_order(plan, pieces);
}

/* The pieces that a window has room for may be far too short for a network. */
static void choose_exchange(sw_plan_t *plan)
{
    uint64_t most = plan->topology->most;
    sw_plan_take(plan, sw_stage_exchange, 2);
    uint64_t longest = 4 * (uint64_t)SW_NETWORK_PIECE;
    uint64_t far = sw_min(longest, BUNDLED_BYTES / (plan->topology->ranks - most));
    sw_plan_cut(plan, most * most, longest, 3);
    if (plan->rounds > 1 && plan->piece < far) {
        plan->bundle = (uint32_t)((far + plan->piece - 1) / plan->piece);
        if (plan->piece > SW_LINE)
            sw_plan_cut(plan, most * most, far / plan->bundle, 3);
    }
    plan->expects = sw_min(plan->piece * plan->bundle, plan->bytes) >= EXPECTED_FROM;
}

static void choose_alltoall(sw_plan_t *plan)
{
    const sw_topology_t *topology = plan->topology;
    uint64_t hosts = topology->hosts;
    uint64_t pairs = (uint64_t)topology->most * topology->most;
    if (plan->skewed || plan->bytes > MESSAGE_COST ||
        2 * hosts * pairs * plan->unit > sw_arena_bytes(topology)) {
        choose_exchange(plan);
        return;
    }
    uint64_t slot = pairs * plan->bytes;
    uint64_t straight =
        (topology->ranks - topology->most) * (uint64_t)MESSAGE_COST + (hosts - 1) * slot;
    /* A quarter more for the copies through the window. */
    transposition_t way = transposition_for(hosts, slot + slot / 4, topology->lanes, UINT32_MAX);
    if (straight <= way.cost) {
        choose_exchange(plan);
        return;
    }
    sw_plan_take(plan, sw_stage_host_exchange, 2 * way.steps + 2);
    plan->radix = way.radix;
    sw_plan_cut(plan, hosts * pairs, plan->bytes, 2);
}

static void choose_relay(sw_plan_t *plan)
{
    const sw_topology_t *topology = plan->topology;
    sw_relay_t *relay = &plan->relay;
    sw_collective_t kind = plan->kind;
    plan->stage = sw_stage_relay;
    if (kind == SW_GATHER || kind == SW_REDUCE)
        relay->sink = topology->host_of[plan->root];

    if (kind == SW_BROADCAST && plan->proves) {
        relay->doublings = doublings_of(topology);
        cut_for_lanes(plan, 2, 1);
    } else if (kind == SW_BROADCAST) {
        choose_tree(plan, plan->root, 1);
    } else if (kind == SW_GATHER || kind == SW_SCATTER || kind == SW_ALLGATHER) {
        relay->input = kind == SW_SCATTER ? SW_ROOT_WRITES : SW_ALL_WRITE;
        *(kind == SW_SCATTER ? &relay->halvings : &relay->doublings) = doublings_of(topology);
        cut_for_lanes(plan, topology->ranks, topology->ranks);
    } else {
        choose_reduction(plan);
    }
    if (relay->halvings + relay->doublings > 0)
        plan->stages = relay->halvings + relay->doublings + 3;
    plan->expects = plan->window >= EXPECTED_FROM;
    plan->windowless = topology->most == 1 && plan->reads_recv && !plan->blocks &&
                       (kind == SW_BROADCAST || kind == SW_ALLGATHER ||
                        (kind == SW_ALLREDUCE && relay->parts == SW_BY_SHARE));
}

static void choose_between_hosts(sw_plan_t *plan)
{
    bool rooted = plan->kind == SW_GATHER || plan->kind == SW_SCATTER;
    if (plan->kind == SW_ALLTOALL)
        choose_alltoall(plan);
    else if (plan->topology->ranks <= DIRECT_RANKS && plan->kind != SW_REDUCE_SCATTER &&
             (plan->skewed || (rooted && plan->bytes > SHORT_BLOCK)))
        choose_exchange(plan);
    else
        choose_relay(plan);
}

void sw_plan_choose(sw_plan_t *plan)
{
    const sw_topology_t *topology = plan->topology;
    plan->host = topology->host_of[plan->rank];
    plan->local = sw_topology_local(topology, plan->rank);
    plan->locals = sw_topology_locals(topology, plan->host);
    plan->expects = plan->windowless = false;
    plan->bundle = 1;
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
    /* Another host may be `depth` rounds ahead of this one. If receives need no window, the first
     * stage announces them that much earlier, and it is the second that waits. */
    bool early = plan->windowless && !plan->relay.transposes;
    uint64_t lead = early && stage == 0 ? 2 * plan->depth : plan->depth;
    if (stage <= early && round >= lead &&
        !sw_step_reached(step, SW_ALL_LOCALS, plan->stages - 1, round - lead + 1))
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
