/* Commands as a worker finds them: in a program's ring, in a kernel's, and parked for a stream. */
#include "rig/bare.h"
#include "rig/system.h"
#include "ring/kernel_memory.h"

#include <sidewire/collective.h>

enum { MAX_WORDS = 12, REPLY_BYTES = 64, HALF = ADDRESS + LENGTH / 2, LOOPBACK = 1, REMOTE = 3 };

#define TRANSFER(op) SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_##op)
#define ENGINE(op) SW_LABEL(SW_PLUGIN_ENGINE, SW_OP_##op)
#define PAIR(low, high) ((low) | (uint64_t)(high) << 32)
#define SHAPE(label, flags, peer, ...)                                                             \
    {                                                                                              \
        label, 8 + sizeof((uint64_t[]){__VA_ARGS__}),                                              \
        {                                                                                          \
            PAIR((uint32_t)(flags) << SW_ID_BITS, peer), __VA_ARGS__                               \
        }                                                                                          \
    }
#define COLLECTIVE(kind, first, count)                                                             \
    SHAPE(SW_LABEL(SW_PLUGIN_COLLECTIVE, kind), 0, 0, PAIR(first, 1), 2, ADDRESS, HALF, count,     \
          SW_FLOAT, 0, ADDRESS)

/* Well-formed commands, for tamper() to start from. */
static const struct {
    uint32_t label, length;
    uint64_t words[MAX_WORDS];
} shapes[] = {
    SHAPE(TRANSFER(SEND), SW_CARRIED, NEAR, 1, 0, 7),
    SHAPE(TRANSFER(SEND), 0, NEAR, 1, 0, ADDRESS, 20000),
    SHAPE(TRANSFER(SEND), SW_HAS_IMMEDIATE, FAR, 1, 9, ADDRESS, 8, HALF, 100),
    SHAPE(TRANSFER(RECV), 0, 0, 1, UINT64_MAX, FAR, HALF, 20000),
    SHAPE(TRANSFER(RECV), SW_CARRY_BACK, 0, 0, 0, SW_PEER_ANY, HALF, 64),
    SHAPE(TRANSFER(SEND), SW_CARRIED | SW_SYNC, NEAR, 1, 0, 7),
    SHAPE(TRANSFER(PROBE), SW_NO_WAIT, 0, 1, 0xff, FAR),
    SHAPE(TRANSFER(CLAIM), 0, 0, 0, 0, SW_PEER_ANY),
    SHAPE(TRANSFER(RECV_CLAIMED), 0, 0, 1, HALF, 20000),
    SHAPE(TRANSFER(PUT_LIST), 0, NEAR, ADDRESS, 4, KEY, 0, 1),
    SHAPE(TRANSFER(GET_LIST), SW_SIGNAL_ADD, FAR, HALF, 2, KEY, 8, 1),
    SHAPE(TRANSFER(PUT), SW_CARRIED, NEAR, KEY, 0, 7),
    SHAPE(TRANSFER(PUT), SW_CARRIED, NEAR, KEY - 1, 0, 7), /* not mappable, so it goes by frames */
    SHAPE(TRANSFER(PUT), 0, NEAR, KEY, LENGTH / 2, ADDRESS, 20000),
    SHAPE(TRANSFER(PUT_SIGNAL), 0, NEAR, KEY, 64, KEY, 0, 1, HALF, 100),
    SHAPE(TRANSFER(PUT_IMM), 0, NEAR, KEY, 64, 1, 9, HALF, 100),
    SHAPE(TRANSFER(GET), 0, NEAR, KEY, 0, HALF, 20000),
    SHAPE(TRANSFER(ATOMIC), 0, NEAR, KEY, 0, 1, 0, SW_ATOMIC_ADD),
    SHAPE(TRANSFER(SIGNAL_WAIT), 0, 0, ADDRESS, 1, PAIR(FAR, SW_CMP_GE)),
    SHAPE(ENGINE(FLUSH), 0, 0, 0),
    SHAPE(ENGINE(FENCE), 0, 0, 0),
    SHAPE(ENGINE(CANCEL), 0, 0, 1),
    SHAPE(ENGINE(WATCH), 0, 0, NEAR),
    SHAPE(SW_LABEL(LOOPBACK, 0), 0, 0, 1, 2, 3),
    COLLECTIVE(SW_ALLREDUCE, FIRST_OF_RANK_0, 4),
    COLLECTIVE(SW_ALLREDUCE, FIRST_OF_RANK_1, 4),
    COLLECTIVE(SW_ALLREDUCE, FIRST_OF_RANK_0, 5000),
    COLLECTIVE(SW_ALLREDUCE, FIRST_OF_RANK_1, 5000),
    COLLECTIVE(SW_ALLTOALLV, FIRST_OF_RANK_0, 0),
    COLLECTIVE(SW_ALLTOALLV, FIRST_OF_RANK_1, 0),
    SHAPE(SW_LABEL(REMOTE, 0), 0, NEAR, KEY, 0, 1, 100, 0, 0, HALF),
    SHAPE(SW_LABEL(REMOTE, 1), 0, NEAR, KEY, 0, 300, 64, 80, 0, HALF),
    SHAPE(SW_LABEL(REMOTE, 2), 0, NEAR, KEY, 0, 16, 8, 0, ADDRESS, HALF)};

typedef struct {
    uint32_t label;
    size_t length;
    uint8_t *body; /* to be freed */
} command_t;

static command_t take_command(void)
{
    size_t shape = take_byte() % sw_count(shapes);
    uint64_t words[MAX_WORDS];
    memcpy(words, shapes[shape].words, sizeof words);
    uint8_t id = take_byte();
    words[0] |= id < 192 ? id % DEPTH : SW_ID_NONE;
    command_t command = {shapes[shape].label, shapes[shape].length, NULL};
    command.body = tamper(words, &command.length);
    if (id % 16 == 15)
        command.label ^= (uint32_t)take_byte() << (id & 16 ? 8 : 0);
    return command;
}

static void post(sw_ring_t *ring, bool loose, unsigned times)
{
    command_t command = take_command();
    for (void *room; times-- > 0 && (room = sw_ring_reserve(ring, command.length));) {
        uint64_t position = ring->position;
        sw_copy(room, command.body, command.length);
        sw_ring_publish(ring, command.length, command.label);
        if (loose)
            *sw_ring_word(ring, position) |= (uint64_t)SW_RECORD_LOOSE << 32;
    }
    free(command.body);
}

static void park(sw_kernel_header_t *header)
{
    command_t command = take_command();
    unsigned index = take_byte() % SW_STREAM_DEPTH;
    sw_stream_command_t *parked = &header->stream_commands[index];
    parked->label = command.label;
    parked->args_length = (uint32_t)(command.length - sizeof parked->header);
    sw_copy((char *)parked + offsetof(sw_stream_command_t, header), command.body,
            sw_min(command.length, sizeof parked->header + sizeof parked->args));
    header->go[index] = header->kicks[0] = ++header->serial[index];
    free(command.body);
}

static void remove_queue(bare_t *bare, uint64_t handle)
{
    sw_message_t request = NUMBERS(SW_CONTROL_QUEUE_REMOVE, handle);
    must(bare_ask(bare, &request));
}

void fuzz(void)
{
    bare_t bare;
    bare_start(&bare);
    sw_segment_t memory;
    sw_message_t request = NUMBERS(SW_CONTROL_QUEUE_ADD, DEPTH, REPLY_BYTES, 100);
    add_memory(&request, sw_kernel_bytes(DEPTH, REPLY_BYTES), &memory);
    must(bare_ask(&bare, &request));
    sw_kernel_memory_t kernel = sw_kernel_attach(memory.data, DEPTH);

    /* Some frames come only of a kernel's commands. */
    tampering = take_byte() % 4 == 3 ? AT_FRAMES : 0;
    while (input_is_left()) {
        uint8_t step = take_byte();
        if (step < 128)
            post(&bare.rings.commands, false, 1);
        else if (step < 160)
            post(&kernel.commands, step % 2, 1 + step / 2 % 4);
        else if (step < 176)
            park(kernel.header);
        else if (step < 180)
            kernel.header->notices.asked[step % SW_INQUIRIES] = take_word();
        else if (step < 184)
            remove_queue(&bare, step % 2 + 1);
        else
            bare_pass(&bare);
    }
    bare_stop(&bare);
    sw_segment_unmap(&memory);
}
