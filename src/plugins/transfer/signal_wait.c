/* Signal waits. The program, a kernel or a peer that has mapped a word changes it unannounced, so
 * the words have to be looked at. Lest idle waits slow everything else, a pass looks only at the
 * newest and at the next few of a round through them all. The round goes faster where that costs a
 * message nothing: before a sleep, and for a small share of each tick of the coarse clock. */
#include "base/clock.h"
#include "plugins/transfer/transfer.h"

#include <stdatomic.h>

enum {
    NEWEST = 2,
    PER_PASS = 6,
    BEFORE_SLEEP = 256,
    PER_CLOCK_READING = 32,
    TICK_SHARE = 32,        /* the round may take one part in this many of the time */
    LONGEST_SLICE_US = 250, /* which a message may have to wait */
};

/* ---- Keeping them ------------------------------------------------------------------------- */

static sw_status_t ring_join(sw_map_t *firsts, uint64_t key, sw_list_t *node)
{
    sw_list_t *first = sw_map_get(firsts, key);
    if (!first)
        return sw_map_put(firsts, key, node);
    sw_list_append(first, node);
    return SW_OK;
}

static void ring_leave(sw_map_t *firsts, uint64_t key, sw_list_t *node)
{
    if (sw_map_get(firsts, key) == node) {
        if (sw_list_empty(node))
            sw_map_take(firsts, key);
        else
            sw_map_replace(firsts, key, node->next);
    }
    sw_list_unlink(node);
}

/* Words are aligned, and no key may be zero. */
static uint64_t word_key(uint64_t address)
{
    return address | 1;
}

static sw_op_t *op_at(sw_list_t *node)
{
    return sw_container(node, sw_op_t, node);
}

static void unlist(sw_waits_t *waits, sw_op_t *op)
{
    if (sw_list_empty(&op->node))
        return;
    if (waits->cursor == &op->node)
        waits->cursor = op->node.prev;
    if (waits->thorough_cursor == &op->node)
        waits->thorough_cursor = op->node.prev;
    sw_list_remove(&op->node);
    waits->count--;
    ring_leave(&waits->by_word, word_key(op->wait.address), &op->wait.same_word);
    if (op->key.peer != SW_PEER_NONE)
        ring_leave(&waits->by_peer, op->key.peer, &op->wait.same_peer);
}

static sw_status_t enlist(sw_waits_t *waits, sw_op_t *op)
{
    sw_wait_t *wait = &op->wait;
    sw_list_init(&wait->same_word);
    sw_list_init(&wait->same_peer);
    sw_list_append(&waits->all, &op->node);
    waits->count++;
    sw_status_t status = ring_join(&waits->by_word, word_key(wait->address), &wait->same_word);
    if (status == SW_OK && op->key.peer != SW_PEER_NONE)
        status = ring_join(&waits->by_peer, op->key.peer, &wait->same_peer);
    if (status != SW_OK)
        unlist(waits, op);
    return status;
}

SW_RARE void finish(sw_waits_t *waits, sw_op_t *op, sw_status_t status, sw_peer_t peer,
                    uint64_t value)
{
    unlist(waits, op);
    sw_op_finish(op, status, &(sw_result_t){.peer = peer, .value = value});
}

void sw_waits_init(sw_waits_t *waits, sw_host_t *host)
{
    *waits = (sw_waits_t){.host = host, .cursor = &waits->all, .thorough_cursor = &waits->all};
    sw_list_init(&waits->all);
}

void sw_waits_free(sw_waits_t *waits)
{
    sw_map_free(&waits->by_peer);
    sw_map_free(&waits->by_word);
}

void sw_wait_cancel(sw_waits_t *waits, sw_command_t *command)
{
    finish(waits, sw_op_of(command), sw_fail_canceled(), SW_PEER_NONE, 0);
}

/* ---- Looking at them ---------------------------------------------------------------------- */

/* Completes the wait if it is over. A word that takes a system call is read only when `thorough`.
 */
static bool check(sw_waits_t *waits, sw_op_t *op, bool thorough)
{
    const sw_wait_t *wait = &op->wait;
    const _Atomic uint64_t *word = sw_host_pointer(waits->host, wait->address, sizeof *word);
    uint64_t value = 0;
    sw_status_t status = SW_OK;
    if (sw_likely(word))
        value = atomic_load_explicit(word, memory_order_acquire); /* pairs with sw_word_signal() */
    else if (thorough)
        status = sw_host_read(waits->host, &(sw_piece_t){wait->address, sizeof value, 0}, &value);
    else
        return false;

    bool over = op->got == SW_CMP_GE ? value >= wait->value
                                     : (value == wait->value) == (op->got == SW_CMP_EQ);
    if (!over && status == SW_OK)
        return false;
    finish(waits, op, status, op->key.peer, value);
    return true;
}

sw_status_t sw_wait_start(sw_transfer_t *transfer, sw_command_t *command)
{
    const sw_wait_args_t *args = command->args;
    if (command->args_length != sizeof *args || args->compare > SW_CMP_NE)
        return sw_fail(SW_ERR_INVALID, "a signal wait has an unknown comparison");
    sw_status_t status = sw_word_aligned(args->address);
    if (status != SW_OK)
        return status;

    sw_op_t *op = sw_op_of(command);
    sw_op_begin(op, SW_STAGE_WAIT, NULL);
    op->wait.address = args->address;
    op->wait.value = args->value;
    op->key.peer = args->from;
    op->got = (uint8_t)args->compare;
    sw_list_init(&op->node);
    if (check(&transfer->waits, op, true))
        return SW_PENDING;
    if (args->from != SW_PEER_NONE)
        status = sw_expect(transfer, args->from);
    if (status == SW_OK)
        status = enlist(&transfer->waits, op);
    return status == SW_OK ? SW_PENDING : status;
}

static void go_round(sw_waits_t *waits, sw_list_t **cursor, size_t steps, bool thorough)
{
    for (steps = sw_min(steps, waits->count); steps > 0; steps--) {
        sw_list_t *before = (*cursor)->next == &waits->all ? &waits->all : *cursor;
        sw_list_t *node = before->next;
        *cursor = check(waits, op_at(node), thorough) ? before : node;
    }
}

/* A round has its own cursor if it is thorough, or the other would carry it past most words. */
static void go_round_thoroughly(sw_waits_t *waits, size_t steps)
{
    go_round(waits, &waits->thorough_cursor, steps, true);
    waits->suspects -= sw_min(steps, waits->suspects);
}

SW_RARE void use_tick(sw_waits_t *waits, uint64_t elapsed)
{
    sw_deadline_t end = sw_now() + sw_min(elapsed / TICK_SHARE, LONGEST_SLICE_US * SW_US);
    size_t left = waits->count;
    do {
        size_t steps = sw_min(left, PER_CLOCK_READING);
        go_round_thoroughly(waits, steps);
        left -= steps;
    } while (left > 0 && sw_now() < end);
}

static void check_newest(sw_waits_t *waits, size_t count, bool thorough)
{
    sw_list_t *node = &waits->all;
    for (count = sw_min(count, waits->count); count > 0; count--)
        node = node->prev;
    for (sw_list_t *next; node != &waits->all; node = next) {
        next = node->next;
        check(waits, op_at(node), thorough);
    }
}

sw_activity_t sw_waits_poll(sw_waits_t *waits, bool *written)
{
    uint64_t tick = sw_now_coarse();
    uint64_t elapsed = tick - waits->tick;
    bool few = waits->count <= NEWEST + PER_PASS;
    bool thorough = *written || elapsed > 0 || (few && waits->suspects > 0);
    waits->suspects = few ? 0 : *written ? waits->count : waits->suspects;
    waits->tick = tick;
    *written = false;

    check_newest(waits, few ? waits->count : NEWEST, thorough);
    if (!few) {
        if (sw_host_is_about_to_sleep(waits->host))
            go_round(waits, &waits->cursor, BEFORE_SLEEP, false);
        if (waits->suspects > 0)
            go_round_thoroughly(waits, PER_PASS);
        else
            go_round(waits, &waits->cursor, PER_PASS, false);
        if (elapsed > 0)
            use_tick(waits, elapsed);
    }
    return waits->count == 0 ? SW_IDLE : waits->suspects > 0 ? SW_BUSY : SW_WATCHING;
}

void sw_waits_notify(sw_waits_t *waits, uint64_t address)
{
    /* Waits on one word tend to end in order, and the round finds those that do not. */
    for (sw_list_t *first; (first = sw_map_get(&waits->by_word, word_key(address))) &&
                           check(waits, sw_container(first, sw_op_t, wait.same_word), true);) {
    }
}

void sw_waits_fail(sw_waits_t *waits, sw_peer_t from, const sw_contact_t *gone)
{
    for (sw_list_t *first; (first = sw_map_get(&waits->by_peer, from));) {
        sw_op_t *op = sw_container(first, sw_op_t, wait.same_peer);
        /* Signalling may have been the last thing that the peer did. */
        if (!check(waits, op, true))
            finish(waits, op, sw_fail_gone(gone), gone->peer, 0);
    }
}
