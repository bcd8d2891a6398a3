#include "plan.h"

#include "base/util.h"

#include <stdlib.h>
#include <sys/uio.h>

enum { GAP = 3 };

size_t region_length(unsigned region)
{
    static const size_t lengths[] = {
        MAX_TRANSFER + 4099, 2 << 20, 8, 300001, 300001, 64, 4096, 300001};
    return lengths[(region < REGIONS ? region : PASSING) / 2];
}

uint32_t region_access(unsigned region)
{
    enum { ALL = SW_ACCESS_READ | SW_ACCESS_WRITE | SW_ACCESS_ATOMIC };
    static const uint32_t access[] = {ALL,
                                      SW_ACCESS_WRITE,
                                      SW_ACCESS_WRITE,
                                      SW_ACCESS_READ,
                                      SW_ACCESS_WRITE,
                                      SW_ACCESS_ATOMIC,
                                      SW_ACCESS_NONE,
                                      ALL};
    return access[region / 2];
}

bool step_is_received(const step_t *step)
{
    return step->verb == SEND || step->verb == SEND_IMM ||
           (step->verb == PUT_IMM && step->status == SW_OK);
}

size_t local_extent(const local_t *local)
{
    return local->length + (size_t)local->parts * GAP;
}

unsigned local_list(const local_t *local, uint8_t *arena, struct iovec *list)
{
    unsigned parts = local->parts ? local->parts : 1;
    uint64_t random = local->cuts;
    uint8_t *at = arena + local->offset;
    size_t left = local->length;
    for (unsigned i = 0; i < parts; i++) {
        uint64_t cut = next_random(&random);
        size_t length = i + 1 == parts ? left
                        : cut % 5 == 0 ? 0
                                       : cut % (2 * left / (parts - i) + 1);
        list[i] = (struct iovec){at, length};
        at += length + GAP;
        left -= length;
    }
    return parts;
}

static uint64_t below(plan_t *plan, uint64_t limit)
{
    return next_random(&plan->random) % limit;
}

static bool one_in(plan_t *plan, uint64_t count)
{
    return below(plan, count) == 0;
}

/* Every order of magnitude, and often just beside a power of two, where paths change. */
static size_t some_length(plan_t *plan, size_t most)
{
    size_t scale = (size_t)1 << below(plan, one_in(plan, 3) ? 22 : 15);
    size_t length = one_in(plan, 2) ? scale - 1 + below(plan, 3) : below(plan, scale);
    return length <= most ? length : most - below(plan, sw_min(most, 9) + 1);
}

static local_t some_local(plan_t *plan, size_t *used, size_t length, bool listed)
{
    local_t local = {.arena = (unsigned)below(plan, 2), .length = length};
    local.cuts = next_random(&plan->random);
    if (listed && one_in(plan, 4))
        local.parts = 1 + (unsigned)below(plan, one_in(plan, 3) ? SW_MAX_IOV : 4);
    local.offset = used[local.arena] + 1 + below(plan, 64);
    if (one_in(plan, 3))
        local.offset = sw_round_up(local.offset, 64);
    used[local.arena] = local.offset + local_extent(&local);
    return local;
}

static sw_status_t judge(spot_t spot, uint64_t length, uint32_t access, bool word)
{
    if (spot.region >= REGIONS)
        return SW_ERR_KEY;
    if (!(region_access(spot.region) & access))
        return SW_ERR_ACCESS;
    uint64_t size = region_length(spot.region);
    bool inside = spot.offset <= size && length <= size - spot.offset;
    return inside && !(word && spot.offset % 8) ? SW_OK : SW_ERR_RANGE;
}

/* Mostly a good place, and often the same few bytes, so that order matters. */
static spot_t some_spot(plan_t *plan, size_t *length, bool word)
{
    static const unsigned others[] = {READABLE, WRITABLE, ATOMIC_ONLY, SEALED,
                                      PASSING,  PASSING,  STALE,       FORGED};
    spot_t spot = {one_in(plan, 5) ? others[below(plan, sw_count(others))] : OPEN, 0};
    spot.region += (unsigned)below(plan, 2);
    uint64_t size = region_length(spot.region);
    *length = word ? 8 : some_length(plan, sw_min(size, MAX_TRANSFER));
    uint64_t last = size - *length;
    spot.offset = below(plan, sw_min(last, one_in(plan, 2) ? 64 : size) + 1);
    if (one_in(plan, 12))
        spot.offset = last;
    if (word && !one_in(plan, 20))
        spot.offset &= ~(uint64_t)7;
    if (one_in(plan, 25)) {
        const uint64_t bad[] = {last + 1, size + 1, (uint64_t)1 << 32, UINT64_MAX - *length / 2};
        spot.offset = bad[below(plan, sw_count(bad))];
    }
    return spot;
}

static uint8_t *at(const plan_t *plan, spot_t spot)
{
    return plan->memory[spot.region] + spot.offset;
}

static uint64_t load(const plan_t *plan, spot_t spot)
{
    uint64_t word;
    memcpy(&word, at(plan, spot), sizeof word);
    return word;
}

static void store(plan_t *plan, spot_t spot, uint64_t word)
{
    memcpy(at(plan, spot), &word, sizeof word);
}

/* A put that is refused for its target gets a good signal, so that it has one fault only. */
static void plan_signal(plan_t *plan, step_t *step)
{
    unsigned counter = (unsigned)below(plan, 2);
    step->flags |= one_in(plan, 2) ? SW_SIGNAL_ADD : 0;
    if (step->status != SW_OK || one_in(plan, 2)) {
        step->signal = (spot_t){COUNTER + counter, 0};
        step->operand = step->flags & SW_SIGNAL_ADD ? 1 : plan->counts[counter] + 1;
        step->announces = step->status == SW_OK;
        step->value = plan->counts[counter] += step->announces;
    } else {
        size_t length;
        step->signal = some_spot(plan, &length, true);
        step->status = judge(step->signal, length, SW_ACCESS_WRITE, true);
    }
}

static void plan_put(plan_t *plan, step_t *step)
{
    size_t length;
    step->place = some_spot(plan, &length, false);
    unsigned box = (unsigned)below(plan, 2);
    if (one_in(plan, 3) && plan->mailed[box] + length <= region_length(MAILBOX)) {
        step->place = (spot_t){MAILBOX + box, plan->mailed[box]};
        plan->mailed[box] += length;
    }
    step->local = some_local(plan, plan->used, length, true);
    if (length > 0 || step->verb == PUT)
        step->status = judge(step->place, length, SW_ACCESS_WRITE, false);
    if (step->verb == PUT_SIGNAL)
        plan_signal(plan, step);
    if (step->status != SW_OK)
        return;

    if (length > 0)
        fill_pattern(at(plan, step->place), length, step->data);
    if (step->verb == PUT_SIGNAL)
        store(plan, step->signal,
              step->operand + (step->flags & SW_SIGNAL_ADD ? load(plan, step->signal) : 0));
    if (step->verb == PUT_IMM)
        step->landing = some_local(plan, plan->landed, below(plan, 20), true);
}

static void plan_get(plan_t *plan, step_t *step)
{
    size_t length;
    step->place = some_spot(plan, &length, false);
    step->local = some_local(plan, plan->used, length, true);
    step->status = judge(step->place, length, SW_ACCESS_READ, false);
    if (step->status == SW_OK) {
        step->got = malloc(length + 1);
        assert_non_null(step->got);
        sw_copy(step->got, at(plan, step->place), length);
    }
}

static void plan_atomic(plan_t *plan, step_t *step)
{
    size_t length;
    step->place = some_spot(plan, &length, true);
    step->op = (sw_atomic_op_t)below(plan, 3);
    step->status = judge(step->place, length, SW_ACCESS_ATOMIC, true);
    if (step->status != SW_OK)
        return;
    step->value = load(plan, step->place);
    step->compare = step->value + below(plan, 2);
    if (step->op == SW_ATOMIC_ADD)
        store(plan, step->place, step->value + step->operand);
    else if (step->op == SW_ATOMIC_SWAP || step->compare == step->value)
        store(plan, step->place, step->operand);
}

static void plan_send(plan_t *plan, step_t *step)
{
    size_t length = some_length(plan, MAX_TRANSFER);
    size_t room = one_in(plan, 8)   ? below(plan, length + 1)
                  : one_in(plan, 3) ? length + below(plan, 100)
                                    : length;
    step->local = some_local(plan, plan->used, length, true);
    step->landing = some_local(plan, plan->landed, room, true);
}

static void plan_step(plan_t *plan, step_t *step, bool last)
{
    static const verb_t verbs[] = {PUT,     PUT,  PUT,  PUT_SIGNAL, PUT_SIGNAL, PUT_SIGNAL, PUT_IMM,
                                   PUT_IMM, GET,  GET,  GET,        GET,        ATOMIC,     ATOMIC,
                                   ATOMIC,  SEND, SEND, SEND,       SEND_IMM,   CALL};
    verb_t verb = verbs[below(plan, sw_count(verbs))];
    if (last || one_in(plan, 30))
        verb = one_in(plan, 2) ? FLUSH : FENCE;
    *step = (step_t){.verb = verb, .flags = verb < CALL && one_in(plan, 4) ? SW_QUIET : 0};
    step->data = next_random(&plan->random);
    step->operand = next_random(&plan->random);
    step->tag = below(plan, 4) << (one_in(plan, 2) ? 0 : 61);
    if (verb <= PUT_IMM)
        plan_put(plan, step);
    else if (verb == GET)
        plan_get(plan, step);
    else if (verb == ATOMIC)
        plan_atomic(plan, step);
    else if (verb <= SEND_IMM)
        plan_send(plan, step);
    else if (verb == CALL)
        step->local = some_local(plan, plan->used, some_length(plan, SW_MAX_CALL), false);
}

static void forget_steps(plan_t *plan)
{
    while (plan->count > 0)
        free(plan->steps[--plan->count].got);
}

void plan_round(plan_t *plan)
{
    forget_steps(plan);
    for (unsigned i = 0; i < 2; i++)
        plan->used[i] = plan->landed[i] = plan->mailed[i] = 0;
    plan->window = 1u << below(plan, 9);
    for (bool last = false; !last;) {
        size_t fullest =
            sw_max(sw_max(plan->used[0], plan->used[1]), sw_max(plan->landed[0], plan->landed[1]));
        last = plan->count + 1 == MAX_STEPS || fullest + MAX_TRANSFER + 4096 > ARENA_BYTES;
        plan_step(plan, &plan->steps[plan->count++], last);
    }
}

void plan_start(plan_t *plan, uint64_t seed)
{
    *plan = (plan_t){.random = seed};
    for (unsigned i = 0; i < REGIONS; i++) {
        plan->memory[i] = calloc(1, region_length(i));
        assert_non_null(plan->memory[i]);
        if (i / 2 != COUNTER / 2 && i / 2 != MAILBOX / 2)
            fill_pattern(plan->memory[i], region_length(i), seed + i);
    }
}

void plan_end(plan_t *plan)
{
    forget_steps(plan);
    for (unsigned i = 0; i < REGIONS; i++)
        free(plan->memory[i]);
}
