/* Part of <sidewire/device.cuh>, and no API: one thread's use of the ring and the mailboxes, as
 * <sidewire/format.h> lays them out. */
#ifndef SIDEWIRE_DEVICE_QUEUE_CUH
#define SIDEWIRE_DEVICE_QUEUE_CUH

#include <sidewire/device/machine.cuh>
#include <sidewire/format.h>
#include <sidewire/gpu.h>

enum {
    SW_DEV_INLINE = 256, /* data of at most so many bytes is copied during the call */
    SW_DEV_TIMEOUT = -2  /* as a timeout: the queue's own */
};

/** Stands for a command whose completion a kernel wants. A plain value, whose fields are private.
 */
struct sw_dev_ticket_t {
    uint32_t id; /* SW_ID_NONE if no worker was needed */
    sw_peer_t peer;
    uint64_t length; /* of the transfer */
    void *reply;
    uint64_t room; /* at `reply`; or, with no id, an atomic's old value */
};

namespace sw_detail
{

struct command {
    uint32_t label, flags;
    sw_peer_t peer; /* that it is addressed to */
    uint32_t arg_count;
    uint64_t args[7];
    const void *tail; /* bytes that ride behind the arguments */
    uint32_t tail_length;
    bool names_memory; /* which the worker will read or write */
};

/* A command that has arguments only. */
template <uint32_t count>
SW_DEVICE command bare(uint32_t label, sw_peer_t peer, const uint64_t (&args)[count])
{
    command c = {label, 0, peer, count, {}, nullptr, 0, false};
    SW_UNROLL
    for (uint32_t i = 0; i < count; i++)
        c.args[i] = args[i];
    return c;
}

SW_DEVICE sw_status_t status_of(uint64_t state)
{
    return state == SW_FORMAT_VERSION ? SW_OK
           : (int64_t)state < 0       ? (sw_status_t)(int64_t)state
                                      : SW_ERR_PROTOCOL;
}

/* Reads host memory, and tells the other threads what it found. */
SW_DEVICE_COLD void look_for_stop(sw_dev_queue_t *queue)
{
    if (uint64_t stop = load(&queue->notices->stop))
        compare_swap(&queue->state, SW_FORMAT_VERSION, stop);
}

/* Cheap enough for any number of threads: ten times a millisecond, one of them asks the host. */
SW_DEVICE sw_status_t queue_status(sw_dev_queue_t *queue, uint64_t now)
{
    uint64_t due = load(&queue->next_look);
    if (now >= due && compare_swap(&queue->next_look, due, now + 100000) == due)
        look_for_stop(queue);
    return status_of(load(&queue->state));
}

/* For a wait that cannot be given up without leaving a hole in the ring or a mailbox in doubt. */
SW_DEVICE_COLD sw_status_t break_queue(sw_dev_queue_t *queue, sw_status_t status)
{
    if (compare_swap(&queue->state, SW_FORMAT_VERSION, (uint64_t)status) == SW_FORMAT_VERSION &&
        load(&queue->notices->stop) == 0)
        store(&queue->notices->stop, (uint64_t)status);
    return status;
}

/* The failure of a peer that the worker has reported gone. Asks it to look, for next time. */
SW_DEVICE_COLD sw_status_t inquire(sw_dev_queue_t *queue, sw_peer_t peer)
{
    /* Pairs with answer_inquiries(): the wait's last look sees all that the peer wrote. */
    uint64_t answer = load_acquire(&queue->notices->gone[peer % SW_INQUIRIES]);
    if ((sw_peer_t)answer == peer)
        return (sw_status_t)(int32_t)(answer >> 32);
    store(&queue->notices->asked[peer % SW_INQUIRIES], peer);
    return SW_OK;
}

/* What every wait does between two looks. */
struct patience {
    int timeout_ms;
    sw_peer_t peer; /* whose end ends the wait too */
    unsigned turns;
    uint64_t start, asked;

    SW_DEVICE explicit patience(int timeout, sw_peer_t from = SW_PEER_NONE)
        : timeout_ms(timeout), peer(from), turns(0), start(0), asked(0)
    {
    }

    SW_DEVICE sw_status_t turn(sw_dev_queue_t *queue)
    {
        if (++turns > 256)
            nap();
        if (turns % 32 != 0 && timeout_ms != 0)
            return SW_OK;
        uint64_t now = now_ns();
        if (start == 0)
            start = asked = now;
        sw_status_t status = queue_status(queue, now);
        if (status == SW_OK && peer != SW_PEER_NONE && (now - asked > 2000000 || timeout_ms == 0)) {
            asked = now;
            status = inquire(queue, peer);
        }
        int64_t limit = timeout_ms == SW_DEV_TIMEOUT ? (int64_t)queue->timeout_ms : timeout_ms;
        bool late = limit >= 0 && (int64_t)(now - start) >= limit * 1000000;
        return status == SW_OK && late ? SW_ERR_TIMEOUT : status;
    }
};

/* ---- The ring ----------------------------------------------------------------------------- */

SW_DEVICE_COLD sw_status_t await_room(sw_dev_queue_t *queue, uint64_t end)
{
    for (patience wait(SW_DEV_TIMEOUT); load(&queue->room) < end;) {
        if (load(&queue->refreshing) == 0 && exchange(&queue->refreshing, 1) == 0) {
            /* Pairs with sw_ring_release(): never overwrite a slot that is still being read. */
            uint64_t room = load(queue->released) + queue->capacity;
            /* Unordered with the lock, so it may set `room` back, which only costs another look. */
            store(&queue->room, room);
            exchange(&queue->refreshing, 0);
            if (room >= end)
                break;
        }
        nap();
        if (sw_status_t status = wait.turn(queue))
            return break_queue(queue, status);
    }
    /* A kernel that posts and never waits hears of a stop here, once a lap. */
    return queue_status(queue, now_ns());
}

SW_DEVICE sw_status_t reserve(sw_dev_queue_t *queue, uint32_t slots, uint64_t &position)
{
    /* All three at once, since each takes as long as the whole of a CPU's post. */
    uint64_t state = load(&queue->state), room = load(&queue->room);
    position = fetch_add(&queue->head, slots);
    if (state != SW_FORMAT_VERSION)
        return status_of(state);
    return position + slots <= room ? SW_OK : await_room(queue, position + slots);
}

SW_DEVICE uint32_t length_of(const command &c)
{
    return (uint32_t)sizeof(sw_command_header_t) + 8 * c.arg_count + c.tail_length;
}

SW_DEVICE uint64_t *record_at(const sw_dev_queue_t *queue, uint64_t position)
{
    return (uint64_t *)(queue->slots + (position & (queue->capacity - 1)) * SW_SLOT_BYTES);
}

SW_DEVICE uint64_t tail_word(const command &c, uint32_t offset)
{
    const uint8_t *bytes = (const uint8_t *)c.tail + offset;
    uint64_t word = 0;
    if (offset + 8 <= c.tail_length && (uintptr_t)bytes % 8 == 0)
        memcpy(&word, __builtin_assume_aligned(bytes, 8), 8);
    else
        for (uint32_t i = 0; i < 8 && offset + i < c.tail_length; i++)
            word |= (uint64_t)bytes[i] << 8 * i;
    return word;
}

/* Word 1 and onwards of the record. */
SW_DEVICE uint64_t word_of(const command &c, uint32_t id, uint32_t index)
{
    if (index == 1)
        return id | c.flags << SW_ID_BITS | (uint64_t)c.peer << 32;
    if (index < 2 + c.arg_count)
        return c.args[index - 2];
    uint32_t offset = 8 * (index - 2 - c.arg_count);
    return offset < c.tail_length ? tail_word(c, offset) : 0;
}

SW_DEVICE void write_body(uint64_t *record, const command &c, uint32_t id)
{
    store(record + 1, word_of(c, id, 1));
    /* Unrolled as far as there can be arguments, which then stay in registers. */
    SW_UNROLL
    for (uint32_t i = 2; i < 10; i += 2)
        if (8 * i < 8 + length_of(c))
            store_pair(record + i, word_of(c, id, i), word_of(c, id, i + 1));
    for (uint32_t i = 10; 8 * i < 8 + length_of(c); i += 2) {
        uint32_t offset = 8 * (i - 2 - c.arg_count);
        store_pair(record + i, tail_word(c, offset),
                   offset + 8 < c.tail_length ? tail_word(c, offset + 8) : 0);
    }
}

SW_DEVICE sw_status_t write(sw_dev_queue_t *queue, const command &c, uint32_t id,
                            uint64_t &position)
{
    uint32_t length = length_of(c);
    /* With a window open, direct writes may have gone before, and this must not overtake them. */
    uint64_t mapped = load(&queue->mapped);
    bool loose = SW_RECORD_SLOTS(length) == 1 && !c.names_memory;
    uint64_t words[8] = {};
    if (loose) {
        SW_UNROLL
        for (uint32_t i = 1; i < 8; i++) {
            words[i] = word_of(c, id, i);
            loose &= words[i] != SW_BLANK;
        }
    }
    if (sw_status_t status = reserve(queue, SW_RECORD_SLOTS(length), position))
        return status;

    uint64_t *record = record_at(queue, position);
    if (loose && !mapped) {
        words[0] = SW_RECORD_WORD(position, length | SW_RECORD_LOOSE, c.label);
        SW_UNROLL
        for (uint32_t i = 0; i < 8; i += 2)
            if (8 * i < 8 + length)
                store_pair(record + i, words[i], words[i + 1]);
    } else {
        write_body(record, c, id);
        fence(); /* pairs with sw_ring_peek(): the record, and the data that it names, are whole */
        store(record, SW_RECORD_WORD(position, length, c.label));
    }
    return SW_OK;
}

SW_DEVICE sw_status_t write_all(sw_dev_queue_t *queue, const command *commands, unsigned count)
{
    uint32_t slots = 0;
    for (unsigned i = 0; i < count; i++)
        slots += SW_RECORD_SLOTS(length_of(commands[i]));
    uint64_t first;
    sw_status_t status = reserve(queue, slots, first);
    if (status != SW_OK || count == 0)
        return status;

    uint64_t position = first;
    for (unsigned i = 0; i < count; position += SW_RECORD_SLOTS(length_of(commands[i++])))
        write_body(record_at(queue, position), commands[i], SW_ID_NONE);
    fence(); /* as in write() */
    position = first;
    for (unsigned i = 0; i < count; position += SW_RECORD_SLOTS(length_of(commands[i++])))
        store(record_at(queue, position),
              SW_RECORD_WORD(position, length_of(commands[i]), commands[i].label));
    return SW_OK;
}

/* ---- Mailboxes ---------------------------------------------------------------------------- */

SW_DEVICE_COLD sw_status_t take_mailbox(sw_dev_queue_t *queue, uint32_t &id)
{
    for (patience wait(SW_DEV_TIMEOUT);;) {
        uint32_t index = (uint32_t)fetch_add(&queue->next_mailbox, 1) % queue->depth;
        uint64_t uses = load(&queue->uses[index]);
        if (uses % 2 == 0 && compare_swap(&queue->uses[index], uses, uses + 1) == uses) {
            id = index | (uint32_t)(uses / 2 % SW_MAILBOX_USES) << SW_MAILBOX_BITS;
            return SW_OK;
        }
        if (sw_status_t status = wait.turn(queue))
            return status;
    }
}

SW_DEVICE uint32_t index_of(uint32_t id)
{
    return id & ((1u << SW_MAILBOX_BITS) - 1);
}

SW_DEVICE const sw_mailbox_t *mailbox_of(const sw_dev_queue_t *queue, uint32_t id)
{
    return (const sw_mailbox_t *)(queue->mailboxes +
                                  index_of(id) * SW_MAILBOX_BYTES(queue->reply_bytes));
}

/* Waits for the mailbox's word. */
SW_DEVICE sw_status_t await_mail(sw_dev_queue_t *queue, uint32_t id, int timeout_ms, uint64_t &word)
{
    const sw_mailbox_t *mailbox = mailbox_of(queue, id);
    sw_status_t status = SW_OK;
    for (patience wait(timeout_ms);; status = wait.turn(queue)) {
        /* Pairs with sw_kernel_complete(): the result, and data that the command fetched. */
        word = load_acquire(&mailbox->word);
        if ((word & (SW_ID_NONE | SW_MAIL_DONE)) == (id | SW_MAIL_DONE))
            return SW_OK;
        if (status != SW_OK)
            return status;
    }
}

SW_DEVICE void free_mailbox(sw_dev_queue_t *queue, uint32_t id)
{
    fetch_add(&queue->uses[index_of(id)], 1);
}

/* Reads the result out of a full mailbox. */
SW_DEVICE void read_mail(const sw_mailbox_t *mailbox, const sw_dev_ticket_t &ticket,
                         sw_completion_t &done)
{
    sw_result_record_t result = mailbox->result;
    uint64_t length = mailbox->reply_length;
    done.peer = result.peer ? result.peer : ticket.peer;
    done.length = result.length;
    done.tag = done.value = result.value;
    done.immediate = result.immediate;
    done.flags = result.id_flags >> SW_ID_BITS;
    if (length > ticket.room) {
        length = ticket.room;
        done.status = SW_ERR_TRUNCATED;
    }
    group_copy<SW_THREAD>(ticket.reply, mailbox + 1, length);
    fence(); /* pairs with take_mailbox(): all is read before the next completion overwrites it */
}

SW_DEVICE sw_status_t collect(sw_dev_queue_t *queue, const sw_dev_ticket_t &ticket, int timeout_ms,
                              sw_completion_t &done)
{
    done = sw_completion_t{0, SW_OK, ticket.peer, ticket.length, 0, 0, 0, 0, "", 0};
    if (ticket.id == SW_ID_NONE) {
        done.value = ticket.room;
        return SW_OK;
    }
    uint64_t word;
    if (sw_status_t status = await_mail(queue, ticket.id, timeout_ms, word))
        return status;
    done.status = (sw_status_t)(int16_t)(word >> 32);
    if (word & SW_MAIL_RESULT)
        read_mail(mailbox_of(queue, ticket.id), ticket, done);
    free_mailbox(queue, ticket.id);
    return SW_OK;
}

SW_DEVICE command engine_command(uint32_t op, uint64_t subject)
{
    return bare(SW_LABEL((uint32_t)SW_PLUGIN_ENGINE, op), SW_PEER_NONE, {subject});
}

SW_DEVICE_COLD sw_status_t flush(sw_dev_queue_t *queue)
{
    if (load(&queue->mapped))
        fence(); /* pairs with the acquire of whoever is told afterwards: direct puts are visible */
    uint64_t flushed = load(&queue->flushed);
    if (load(&queue->head) == flushed)
        return queue_status(queue, now_ns());

    uint32_t id;
    uint64_t position, word;
    sw_status_t status = take_mailbox(queue, id);
    if (status == SW_OK)
        status = write(queue, engine_command(SW_OP_FLUSH, 0), id, position);
    if (status == SW_OK)
        status = await_mail(queue, id, SW_DEV_TIMEOUT, word);
    if (status != SW_OK)
        return break_queue(queue, status);
    free_mailbox(queue, id);

    /* Not the command's own status, which would tell only one of several flushing threads. */
    status = (sw_status_t)(int16_t)(word >> 48);
    if (status == SW_OK)
        store(&queue->flushed, position + 1);
    return status;
}

} // namespace sw_detail

#endif
