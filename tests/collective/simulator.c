#include "simulator.h"

#include "base/map.h"
#include "support/harness.h"

#include <stdlib.h>

enum { WORD = sizeof(uint32_t) };

/* What is stored of a word. */
#ifdef DIGESTS
typedef uint8_t word_t;
#else
typedef uint32_t word_t;
#endif

/* Bytes of a stream that have been sent, or whose place has been announced. */
typedef struct part {
    struct part *next;
    uint32_t from, stage, steps;
    bool placed;
    uint64_t round;
    uint64_t length, taken, announced;
    sw_place_t place;
    word_t words[];
} part_t;

typedef struct {
    part_t *first, **end;
} parts_t;

typedef struct {
    sw_step_t step;
    sw_plan_t plan;
    uint64_t action;
    uint32_t rounds[SW_MAX_STAGES], actions[SW_MAX_STAGES];
    uint64_t received[SW_MAX_STAGES]; /* of the next action */
    parts_t inbox, expected;
    word_t *recv; /* if its plan is windowless */
    sw_map_t links;
    uint64_t sent, messages, written;
    uint32_t constant, factor; /* of the reduction up to this rank: see word_of() */
} member_t;

static struct {
    const sw_topology_t *topology;
    scenario_t scenario;
    member_t *members;
    word_t **arenas;
    uint64_t arena_bytes;
    uint32_t *steps; /* by host, round and stage */
    bool moved;
} world;

static uint64_t stored(uint64_t bytes)
{
    return bytes / WORD * sizeof(word_t);
}

/* In rank order only if the order is asked for, so that any other would show. */
static uint32_t combine(uint32_t total, uint32_t more)
{
    return total * (world.scenario.ordered ? 31 : 1) + more;
}

/* A sum of a part for the rank and one for the index, so that every reduction has a formula too. */
static uint32_t word_of(uint32_t rank, uint64_t index)
{
    uint32_t word = (rank * 2654435761u ^ rank >> 3) + (uint32_t)index * 40503u;
    return sizeof(word_t) == WORD ? word : (word ^ word >> 15) * 2246822519u >> 24;
}

static uint32_t expected_of(uint32_t rank, uint64_t index)
{
    sw_collective_t kind = world.scenario.kind;
    uint64_t block = world.scenario.bytes / WORD;
    uint32_t from = sw_kind_collects(kind) ? (uint32_t)(index / block) : world.scenario.root;
    index = (sw_kind_collects(kind) ? index - from * block : index) +
            (sw_kind_deals(kind) ? rank * block : 0);
    if (!sw_kind_combines(kind) && kind != SW_REDUCE_SCATTER)
        return word_of(from, index);
    const member_t *last =
        &world
             .members[sw_kind_scans(kind) ? rank - (kind == SW_EXSCAN) : world.topology->ranks - 1];
    return last->constant + last->factor * word_of(0, index);
}

static uint64_t result_bytes(uint32_t rank)
{
    sw_collective_t kind = world.scenario.kind;
    bool root = rank == world.scenario.root;
    if (((kind == SW_REDUCE || kind == SW_GATHER) && !root) || (kind == SW_BROADCAST && root) ||
        (kind == SW_EXSCAN && rank == 0))
        return 0;
    return world.scenario.bytes * (sw_kind_collects(kind) ? world.topology->ranks : 1);
}

static member_t *member_of(sw_step_t *step)
{
    return sw_container(step, member_t, step);
}

/* NULL for a place that is only a formula. */
static word_t *memory_of(const member_t *member, sw_place_t place, uint64_t length)
{
    if (member->recv &&
        (place.in == SW_IN_RECV || (place.in == SW_IN_SEND && member->plan.in_place))) {
        uint32_t rank = member->plan.rank;
        if (place.in == SW_IN_SEND && world.scenario.kind == SW_ALLGATHER)
            place.offset += rank * world.scenario.bytes;
        assert_true(sw_within(place.offset, length, result_bytes(rank)));
        return member->recv + place.offset / WORD;
    }
    if (place.in != SW_IN_ARENA)
        return NULL;
    if (!sw_within(place.offset, length, world.arena_bytes))
        fail_msg("rank %u reaches past its windows", member->plan.rank);
    return world.arenas[member->plan.host] + place.offset / WORD;
}

/* Reads a place into `total`, or combines it with that. */
static void load(const member_t *member, sw_place_t from, word_t *total, uint64_t length, bool fold)
{
    const word_t *words = memory_of(member, from, length);
    if (!words && from.in != SW_IN_SEND)
        fail_msg("rank %u reads what it may only write", member->plan.rank);
    for (uint64_t i = 0; i < length / WORD; i++) {
        uint32_t word = words ? words[i] : word_of(member->plan.rank, from.offset / WORD + i);
        total[i] = (word_t)(fold ? combine(total[i], word) : word);
    }
}

static void check_result(member_t *member, sw_place_t to, const word_t *words, uint64_t length)
{
    uint32_t rank = member->plan.rank;
    for (uint64_t i = 0; i < length / WORD; i++)
        if (words[i] != (word_t)expected_of(rank, to.offset / WORD + i))
            fail_msg("rank %u has a wrong result of kind %d", rank, world.scenario.kind);
    assert_true(sw_within(to.offset, length, result_bytes(rank)));
    member->written += length;
}

static void store(member_t *member, sw_place_t to, const word_t *words, uint64_t length)
{
    word_t *memory = memory_of(member, to, length);
    if (memory)
        memcpy(memory, words, stored(length));
    else if (to.in == SW_IN_RECV)
        check_result(member, to, words, length);
}

static bool is_done(member_t *member, uint64_t length)
{
    return length == 0 || member->action++ < member->actions[member->step.stage];
}

static bool done(member_t *member)
{
    member->actions[member->step.stage]++;
    return world.moved = true;
}

static uint32_t *steps_of(const member_t *member)
{
    const sw_plan_t *plan = &member->plan;
    return &world.steps[(plan->host * plan->rounds + member->step.round) * plan->stages];
}

/* A message can depend only on what its host received in its own stage or before. */
static uint32_t steps_before(const member_t *member)
{
    uint32_t most = 0;
    for (uint32_t stage = 0; stage <= member->step.stage; stage++)
        most = (uint32_t)sw_max(most, steps_of(member)[stage]);
    return most;
}

static void link_to(member_t *member, uint32_t rank)
{
    assert_int_not_equal(world.topology->host_of[rank], member->plan.host);
    if (!sw_map_get(&member->links, rank + 1))
        assert_ok(sw_map_put(&member->links, rank + 1, member));
}

bool sw_step_reached(sw_step_t *step, uint32_t local, uint32_t stage, uint64_t rounds)
{
    const sw_plan_t *plan = step->plan;
    bool all = local == SW_ALL_LOCALS;
    for (uint32_t other = all ? 0 : local; other < (all ? plan->locals : local + 1); other++)
        if (world.members[sw_topology_rank(world.topology, plan->host, other)].rounds[stage] <
            rounds)
            return false;
    return true;
}

bool sw_step_fold(sw_step_t *step, const sw_place_t *sources, uint32_t count, sw_place_t to,
                  sw_place_t also, uint64_t length)
{
    enum { PART = 4096 };
    member_t *member = member_of(step);
    if (is_done(member, length))
        return true;
    word_t total[PART / WORD];
    for (uint64_t at = 0; at < length; at += PART) {
        uint64_t part = sw_min(PART, length - at);
        for (uint32_t i = 0; i < count; i++)
            load(member, (sw_place_t){sources[i].in, 0, sources[i].offset + at}, total, part,
                 i > 0);
        store(member, (sw_place_t){to.in, 0, to.offset + at}, total, part);
        store(member, (sw_place_t){also.in, 0, also.offset + at}, total, part);
    }
    return done(member);
}

static part_t *append(parts_t *parts, part_t part, uint64_t bytes)
{
    part_t *copy = malloc(sizeof *copy + stored(bytes));
    if (!copy)
        abort();
    *copy = part;
    *parts->end = copy;
    parts->end = &copy->next;
    return copy;
}

static part_t **find(parts_t *parts, uint32_t from, uint32_t stage)
{
    part_t **link = &parts->first;
    while (*link && ((*link)->from != from || (*link)->stage != stage))
        link = &(*link)->next;
    return link;
}

static void take(parts_t *parts, part_t **link, uint64_t bytes)
{
    part_t *part = *link;
    if ((part->taken += bytes) < part->length)
        return;
    if (!(*link = part->next))
        parts->end = link;
    free(part);
}

/* What is expected goes to its place at once, which is the earliest that it could. */
static void deliver(member_t *receiver, part_t *message)
{
    for (part_t **link; message->announced < message->length &&
                        *(link = find(&receiver->expected, message->from, message->stage));) {
        uint64_t bytes =
            sw_min(message->length - message->announced, (*link)->length - (*link)->taken);
        message->placed = bytes == message->length;
        if (message->placed)
            store(receiver, sw_place_after((*link)->place, (*link)->taken), message->words, bytes);
        message->announced += bytes;
        take(&receiver->expected, link, bytes);
    }
}

bool sw_step_send(sw_step_t *step, uint32_t rank, sw_place_t from, uint64_t length)
{
    member_t *member = member_of(step);
    if (is_done(member, length))
        return true;
    /* The least credit that a stream may have: for one round at a time. */
    const part_t *oldest = *find(&world.members[rank].inbox, member->plan.rank, step->stage);
    if (oldest && oldest->round < step->round)
        return false;
    part_t *message = append(&world.members[rank].inbox,
                             (part_t){.from = member->plan.rank,
                                      .stage = step->stage,
                                      .steps = steps_before(member) + 1,
                                      .round = step->round,
                                      .length = length},
                             length);
    load(member, from, message->words, length, false);
    deliver(&world.members[rank], message);
    link_to(member, rank);
    member->sent += length;
    member->messages++;
    return done(member);
}

bool sw_step_expect(sw_step_t *step, uint32_t rank, uint32_t stage, sw_place_t to, uint64_t length)
{
    member_t *member = member_of(step);
    if (is_done(member, length))
        return true;
    uint64_t come = 0;
    for (part_t *message = member->inbox.first; message; message = message->next) {
        if (message->from != rank || message->stage != stage)
            continue;
        uint64_t bytes = sw_min(message->length - message->announced, length - come);
        message->announced += bytes;
        come += bytes;
    }
    if (come < length)
        append(&member->expected,
               (part_t){.from = rank, .stage = stage, .length = length, .taken = come, .place = to},
               0);
    return done(member);
}

bool sw_step_receive(sw_step_t *step, uint32_t rank, uint32_t stage, sw_place_t to, uint64_t length,
                     bool fold)
{
    member_t *member = member_of(step);
    if (is_done(member, length))
        return true;
    for (uint64_t *received = &member->received[step->stage]; *received < length;) {
        part_t **link = find(&member->inbox, rank, stage);
        part_t *message = *link;
        if (!message)
            return false;
        uint64_t bytes = sw_min(message->length - message->taken, length - *received);
        word_t *words = message->words + message->taken / WORD;
        if (fold)
            load(member, sw_place_after(to, *received), words, bytes, true);
        if (!message->placed)
            store(member, sw_place_after(to, *received), words, bytes);
        uint32_t *steps = steps_of(member) + step->stage;
        *steps = (uint32_t)sw_max(*steps, message->steps);
        *received += bytes;
        world.moved = true;
        take(&member->inbox, link, bytes);
    }
    member->received[step->stage] = 0;
    link_to(member, rank);
    return done(member);
}

/* False once it has finished. */
static bool take_turn(member_t *member)
{
    const sw_plan_t *plan = &member->plan;
    for (uint32_t stage = 0; stage < plan->stages; stage++) {
        member->action = 0;
        if (member->rounds[stage] < (stage == 0 ? plan->rounds : member->rounds[stage - 1]) &&
            sw_plan_step(plan, stage, member->rounds[stage], &member->step)) {
            member->rounds[stage]++;
            member->actions[stage] = 0;
            world.moved = true;
        }
    }
    return member->rounds[plan->stages - 1] < plan->rounds;
}

static void run(uint64_t seed)
{
    uint32_t ranks = world.topology->ranks;
    for (bool busy = true; busy;) {
        busy = world.moved = false;
        /* One rank gets as far ahead as it can. */
        for (uint64_t turns = seed ? next_random(&seed) % 64 : 0; turns > 0; turns--)
            take_turn(&world.members[seed / 64 % ranks]);
        for (uint32_t rank = 0; rank < ranks; rank++)
            busy |= take_turn(&world.members[(rank + seed % ranks) % ranks]);
        if (busy && !world.moved)
            fail_msg("the ranks wait for each other in kind %d", world.scenario.kind);
    }
}

/* Ranks may differ in whether their buffers are in place, and can stand in for a window. */
static void choose(member_t *member, uint64_t chance)
{
    sw_plan_t *plan = &member->plan;
    plan->reads_recv = world.scenario.seed && chance % 4 > 0;
    sw_plan_choose(plan);
    /* Only for the order of its actions, since its buffers remain formulas. */
    plan->in_place = plan->kind == SW_ALLTOALL && chance % 4 == 1;
    if (!plan->windowless || result_bytes(plan->rank) == 0)
        return;
    if (!(member->recv = calloc(1, stored(result_bytes(plan->rank)))))
        abort();
    plan->in_place = chance % 4 == 1 && plan->kind != SW_BROADCAST;
    word_t *send = memory_of(member, sw_in_send(0), plan->bytes);
    for (uint64_t i = 0; send && i < plan->bytes / WORD; i++)
        send[i] = (word_t)word_of(plan->rank, i);
}

static void begin(sw_place_t *sources)
{
    const scenario_t *scenario = &world.scenario;
    uint64_t seed = scenario->seed;
    for (uint32_t rank = 0; rank < world.topology->ranks; rank++) {
        member_t *member = &world.members[rank];
        member->plan =
            (sw_plan_t){world.topology,  scenario->kind,    scenario->root, WORD,
                        scenario->bytes, scenario->ordered, .rank = rank,   .sources = sources};
        member->plan.proves = scenario->kind == SW_BROADCAST && scenario->agreed &&
                              world.topology->hosts > 1 &&
                              sw_broadcast_proves(world.topology, scenario->bytes);
        choose(member, next_random(&seed));
        member->inbox.end = &member->inbox.first;
        member->expected.end = &member->expected.first;
        member->constant = combine(rank ? member[-1].constant : 0, word_of(rank, 0));
        member->factor = combine(rank ? member[-1].factor : 0, 1);
    }
    const sw_plan_t *plan = &world.members[0].plan;
    world.arena_bytes = plan->window * sw_min(plan->depth, plan->rounds);
    assert_in_range(world.arena_bytes, 1, sw_arena_bytes(world.topology));
    assert_in_range(plan->stages, 1, SW_MAX_STAGES);
    world.steps = calloc(world.topology->hosts * plan->rounds * plan->stages, sizeof *world.steps);
    for (uint32_t host = 0; host < world.topology->hosts; host++)
        if (!(world.arenas[host] = calloc(1, stored(world.arena_bytes))) || !world.steps)
            abort();
}

static void add_host(cost_t *cost, uint32_t host)
{
    uint64_t sent = 0;
    for (uint32_t local = 0; local < sw_topology_locals(world.topology, host); local++) {
        member_t *member = &world.members[sw_topology_rank(world.topology, host, local)];
        if (member->recv)
            check_result(member, sw_in_recv(0), member->recv, result_bytes(member->plan.rank));
        free(member->recv);
        assert_int_equal(member->written, result_bytes(member->plan.rank));
        assert_null(member->inbox.first);
        assert_null(member->expected.first);
        cost->links = sw_max(cost->links, member->links.count);
        cost->rank_bytes = sw_max(cost->rank_bytes, member->sent);
        cost->messages = sw_max(cost->messages, member->messages);
        sent += member->sent;
        sw_map_free(&member->links);
    }
    cost->host_bytes = sw_max(cost->host_bytes, sent);
    uint64_t count = world.members[0].plan.rounds * world.members[0].plan.stages;
    for (uint64_t i = 0; i < count; i++)
        cost->steps = sw_max(cost->steps, world.steps[host * count + i]);
    free(world.arenas[host]);
}

cost_t simulate(const sw_topology_t *topology, scenario_t scenario)
{
    world.topology = topology;
    world.scenario = scenario;
    world.members = calloc(topology->ranks, sizeof *world.members);
    world.arenas = calloc(topology->hosts, sizeof *world.arenas);
    sw_place_t *sources = calloc(topology->ranks, sizeof *sources);
    if (!world.members || !world.arenas || !sources)
        abort();
    begin(sources);
    run(scenario.seed);
    const sw_plan_t *plan = &world.members[0].plan;
    cost_t cost = {.rounds = plan->rounds, .windows = world.arena_bytes / plan->window};
    for (uint32_t host = 0; host < topology->hosts; host++)
        add_host(&cost, host);
    free(sources);
    free(world.steps);
    free(world.arenas);
    free(world.members);
    return cost;
}

sw_topology_t place(uint32_t hosts, uint32_t each, uint64_t shuffle)
{
    uint32_t ranks = hosts * each;
    uint64_t *places = calloc(ranks, sizeof *places);
    assert_non_null(places);
    for (uint32_t rank = 0; places && rank < ranks; rank++)
        places[rank] = 2 * (shuffle ? next_random(&shuffle) % hosts : rank / each);
    sw_topology_t topology;
    assert_ok(sw_topology_init(&topology, places, ranks));
    free(places);
    return topology;
}

cost_t report(const sw_topology_t *topology, const char *name, scenario_t scenario)
{
    cost_t cost = simulate(topology, scenario);
    print_message("| %s | %u x %u | %llu | %llu | %llu | %llu | %llu |\n", name, topology->hosts,
                  topology->most, (unsigned long long)scenario.bytes,
                  (unsigned long long)cost.links, (unsigned long long)cost.steps,
                  (unsigned long long)cost.rank_bytes, (unsigned long long)cost.host_bytes);
    return cost;
}
