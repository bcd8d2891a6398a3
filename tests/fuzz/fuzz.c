/* Feeds what a worker parses: commands in its ring, frames from a peer, control requests,
 * descriptors and settings. An input is a script of those, so that one can prepare for the next.
 *
 * The engine is a process worker's, with no program to reach: every address but one region's is an
 * error. It is connected only to itself, and is never asked to open or call an address. */
#include "base/system.h"
#include "engine/peer.h"
#include "engine/port.h"

#include <stdio.h>

enum { DEPTH = 32, KEY = 3, ADDRESS = 1 << 20, LENGTH = 1 << 16, MAX_WORDS = 16 };

/* Peer 1 is the one rank of a domain; these two are the ends of a connection. */
enum { NEAR = 2, FAR = 3 };

typedef struct {
    sw_engine_t *engine;
    sw_segment_t queue;
    sw_queue_memory_t rings;
    const uint8_t *next, *end;
} run_t;

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);
const char *__asan_default_options(void);

/* A plugin may ask for as much memory as a command says, and must cope with a refusal. */
__attribute__((visibility("default"))) const char *__asan_default_options(void)
{
    return "allocator_may_return_null=1:max_allocation_size_mb=64";
}

static void must(sw_status_t status)
{
    if (status != SW_OK) {
        fprintf(stderr, "fuzz: %s\n", sw_error());
        abort();
    }
}

/* ---- Reading the script ------------------------------------------------------------------- */

static uint8_t take_byte(run_t *run)
{
    return run->next < run->end ? *run->next++ : 0;
}

/* Mostly values that mean something here, since random ones would all fail the first check. */
static uint64_t take_word(run_t *run)
{
    static const uint64_t notable[] = {
        KEY,   KEY,         ADDRESS,    ADDRESS,    ADDRESS + LENGTH - 8, LENGTH,       LENGTH + 1,
        20000, SW_PEER_ANY, UINT64_MAX, 1ull << 32, 1ull << 63,           SW_MAX_REGION};
    uint8_t choice = take_byte(run);
    if (choice < 96)
        return choice % 4;
    if (choice < 128)
        return (choice - 96) * 8ull;
    if (choice < 224)
        return notable[choice % sw_count(notable)];
    uint64_t word = 0;
    for (int i = 0; i < (choice < 248 ? 2 : 8); i++)
        word |= (uint64_t)take_byte(run) << (choice < 248 ? 32 : 8) * i;
    return word;
}

static size_t take_words(run_t *run, uint64_t *words, size_t most)
{
    size_t count = take_byte(run) % (most + 1);
    for (size_t i = 0; i < count; i++)
        words[i] = take_word(run);
    return count * sizeof *words;
}

/* In a block of its exact length, so that the sanitizer sees a read past it. */
static uint8_t *take_block(run_t *run, size_t *length)
{
    *length = take_byte(run);
    *length = sw_min(*length, (size_t)(run->end - run->next));
    uint8_t *block = malloc(*length + 1);
    memcpy(block + 1, run->next, *length);
    run->next += *length;
    return block + 1;
}

static uint8_t take_plugin(run_t *run)
{
    uint8_t choice = take_byte(run);
    return choice < 128   ? SW_PLUGIN_TRANSFER
           : choice < 224 ? (uint8_t)(choice % (run->engine->host_count + 1))
                          : SW_PLUGIN_ENGINE;
}

/* ---- Its steps ---------------------------------------------------------------------------- */

static sw_status_t ask(run_t *run, sw_message_t *request, sw_message_t *reply)
{
    sw_message_free(reply);
    sw_engine_answer(run->engine, request, reply);
    sw_message_free(request);
    return sw_reply_open(reply);
}

static void post_command(run_t *run)
{
    uint32_t plugin = take_plugin(run);
    uint32_t label = SW_LABEL(plugin, take_byte(run) % 16);
    uint8_t who = take_byte(run);
    uint64_t body[1 + MAX_WORDS];
    sw_command_header_t header = {who / 4 % DEPTH | (uint32_t)take_byte(run) << SW_ID_BITS,
                                  who % 4};
    memcpy(body, &header, sizeof header);
    size_t length = sizeof header + take_words(run, body + 1, who & 128 ? MAX_WORDS : 7);
    void *room = sw_ring_reserve(&run->rings.commands, length);
    if (room) {
        memcpy(room, body, length);
        sw_ring_publish(&run->rings.commands, length, label);
    }
}

static void deliver(run_t *run, const uint8_t *bytes, size_t length)
{
    sw_node_t *node = sw_map_get(&run->engine->nodes, NEAR);
    bool more;
    if (node && node->in)
        sw_frames_unpack(node, bytes, length, &more);
}

static void deliver_frame(run_t *run)
{
    uint64_t words[1 + 2 * MAX_WORDS];
    sw_frame_header_t header = {.plugin = take_plugin(run)};
    header.kind = take_byte(run) % 20;
    header.head_length = (uint16_t)take_words(run, words + 1, 8);
    header.data_length = (uint32_t)take_words(run, words + 1 + header.head_length / 8, 4);
    memcpy(words, &header, sizeof header);
    uint8_t *frame = memcpy(malloc(sw_frame_bytes(header)), words, sw_frame_bytes(header));
    deliver(run, frame, sw_frame_bytes(header));
    free(frame);
}

static void send_request(run_t *run)
{
    static const sw_ask_t asks[] = {SW_ASK_STAGE,        SW_ASK_PLUGIN,     SW_ASK_QUEUE_ADD,
                                    SW_ASK_QUEUE_REMOVE, SW_ASK_REGION_ADD, SW_ASK_REGION_REVOKE,
                                    SW_ASK_GROUP_CLOSE,  SW_ASK_PEER_QUERY, SW_ASK_REGION_REMOVE,
                                    SW_ASK_BORROW,       SW_ASK_RETURN,     SW_ASK_STOP};
    uint64_t words[5] = {asks[take_byte(run) % sw_count(asks)]};
    sw_message_t request = sw_message_view(words, 8 + take_words(run, words + 1, 4));
    sw_message_t reply = {0};
    ask(run, &request, &reply);
    sw_message_free(&reply);
}

static void parse_block(run_t *run)
{
    size_t length;
    uint8_t *block = take_block(run, &length);
    sw_card_t card;
    sw_card_read(block, length, &card);
    sw_message_t reply = sw_message_view(block, length);
    sw_reply_open(&reply);

    sw_region_desc_t desc = {0};
    sw_region_info_t info = {.size = sizeof info};
    memcpy(&desc, block, sw_min(length, sizeof desc));
    sw_region_import(&desc, &info);

    char *text = strndup((const char *)block, length);
    cpu_set_t cpus;
    char list[SW_CPU_LIST_MAX];
    if (sw_cpus_parse(text, &cpus) == SW_OK)
        sw_cpus_format(&cpus, list);
    free(text);
    deliver(run, block, length);
    free(block - 1);
}

static void pass(run_t *run)
{
    sw_engine_pass(run->engine);
    for (sw_record_t record; sw_ring_peek(&run->rings.completions, &record);)
        sw_ring_consume(&run->rings.completions, &record);
    sw_ring_release(&run->rings.completions);
}

/* ---- Setting up --------------------------------------------------------------------------- */

static sw_message_t numbers(const uint64_t *values, size_t count)
{
    sw_message_t message = {0};
    for (size_t i = 0; i < count; i++)
        sw_add_number(&message, values[i]);
    return message;
}

#define NUMBERS(...) numbers((uint64_t[]){__VA_ARGS__}, sw_count(((uint64_t[]){__VA_ARGS__})))

/* Keeps the mapping only if there is a `segment` for it. */
static void add_memory(sw_message_t *request, size_t length, sw_segment_t *segment)
{
    sw_segment_t unwanted = {0};
    int fd;
    must(sw_segment_create("fuzz", length, segment ? segment : &unwanted, &fd));
    sw_add_fd(request, fd);
    sw_close(&fd);
    sw_segment_unmap(&unwanted);
}

static void add_event(sw_message_t *request)
{
    int fd;
    must(sw_event_create(&fd));
    sw_add_fd(request, fd);
    sw_close(&fd);
}

static void add_peers(run_t *run, sw_message_t *reply)
{
    for (uint64_t peer = 1; peer <= FAR; peer++) {
        sw_message_t request = NUMBERS(SW_ASK_GROUP_ADD, peer == 1, 0, 0);
        sw_add_string(&request, "");
        must(ask(run, &request, reply));
        if (peer == NEAR)
            continue;
        size_t length;
        sw_take_number(reply);
        const void *card = sw_take_bytes(reply, &length);
        request = NUMBERS(SW_ASK_GROUP_MEET, peer == FAR ? NEAR : 1, peer == 1, 0);
        sw_add_bytes(&request, card, length);
        must(ask(run, &request, reply));
    }
    for (int i = 0; i < 2; i++)
        sw_poller_run(&run->engine->poller, 0);
}

static void start(run_t *run)
{
    sw_engine_config_t config = {.link = SW_LINK_SHM, .timeout_ms = INT32_MAX};
    sw_message_t request = NUMBERS(SW_PROTOCOL_VERSION);
    sw_message_t reply = {0};
    sw_add_bytes(&request, &config, sizeof config);
    sw_add_bytes(&request, &(cpu_set_t){0}, sizeof(cpu_set_t));
    sw_add_strings(&request, NULL);
    add_memory(&request, sizeof(sw_page_t), NULL);
    add_event(&request);
    must(sw_engine_create(&request, "", SW_WORKER_PROCESS, &run->engine));
    sw_message_free(&request);

    request = NUMBERS(SW_ASK_STAGE);
    add_event(&request); /* no socket, so staging fails at once */
    add_memory(&request, SW_STAGE_BYTES, NULL);
    must(ask(run, &request, &reply));

    request = NUMBERS(SW_ASK_QUEUE_ADD, DEPTH);
    add_memory(&request, sw_queue_bytes(DEPTH), &run->queue);
    add_event(&request);
    must(ask(run, &request, &reply));
    run->rings = sw_queue_attach(run->queue.data, DEPTH);

    request = NUMBERS(SW_ASK_REGION_ADD, KEY, ADDRESS, LENGTH,
                      SW_ACCESS_READ | SW_ACCESS_WRITE | SW_ACCESS_ATOMIC);
    add_memory(&request, sw_shared_bytes(LENGTH), NULL);
    must(ask(run, &request, &reply));
    add_peers(run, &reply);
    sw_message_free(&reply);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    run_t run = {.next = bytes, .end = bytes + length};
    start(&run);
    while (run.next < run.end) {
        /* A bad frame or a request tends to end the peer, so commands come oftenest. */
        uint8_t step = take_byte(&run);
        if (step < 176)
            post_command(&run);
        else if (step < 236)
            pass(&run);
        else if (step < 248)
            deliver_frame(&run);
        else if (step < 254)
            send_request(&run);
        else
            parse_block(&run);
    }
    for (int i = 0; i < 4; i++)
        pass(&run);
    sw_engine_destroy(run.engine);
    sw_segment_unmap(&run.queue);
    return 0;
}
