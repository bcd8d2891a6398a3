#include "bare.h"

#include "base/system.h"
#include "memory/program.h"
#include "memory/shared.h"

#include <sched.h>

sw_message_t numbers(const uint64_t *values, size_t count)
{
    sw_message_t message = {0};
    for (size_t i = 0; i < count; i++)
        sw_add_number(&message, values[i]);
    return message;
}

void add_memory(sw_message_t *request, size_t length, sw_segment_t *segment)
{
    sw_segment_t unwanted = {0};
    int fd;
    must(sw_segment_create("fuzz", length, segment ? segment : &unwanted, &fd));
    sw_add_fd(request, fd);
    sw_close(&fd);
    sw_segment_unmap(&unwanted);
}

void add_event(sw_message_t *request)
{
    int fd;
    must(sw_event_create(&fd));
    sw_add_fd(request, fd);
    sw_close(&fd);
}

sw_message_t creation_request(void)
{
    sw_engine_config_t config = {.link = SW_LINK_SHM, .timeout_ms = 1000};
    sw_message_t request = NUMBERS(SW_PROTOCOL_VERSION);
    sw_add_bytes(&request, &config, sizeof config);
    sw_add_bytes(&request, &(cpu_set_t){0}, sizeof(cpu_set_t));
    sw_add_strings(&request, (const char *[]){"loopback", NULL});
    add_memory(&request, sizeof(sw_page_t), NULL);
    add_event(&request);
    return request;
}

sw_status_t bare_ask(bare_t *bare, sw_message_t *request)
{
    sw_message_free(&bare->reply);
    sw_engine_answer(bare->engine, request, &bare->reply);
    sw_message_free(request);
    return sw_reply_open(&bare->reply);
}

/* A domain's two ranks, or a connection's two ends. */
static void add_pair(bare_t *bare, bool domain)
{
    sw_message_t replies[2];
    for (uint64_t i = 0; i < 2; i++) {
        sw_message_t request = NUMBERS(SW_CONTROL_GROUP_ADD, domain ? 2 : 0, domain ? i : 0, 0);
        sw_add_string(&request, "");
        must(bare_ask(bare, &request));
        replies[i] = bare->reply;
        bare->reply = (sw_message_t){0};
    }
    uint64_t firsts[2];
    const void *addrs[2];
    size_t lengths[2];
    for (int i = 0; i < 2; i++) {
        firsts[i] = sw_take_number(&replies[i]);
        addrs[i] = sw_take_bytes(&replies[i], &lengths[i]);
    }
    for (int i = 0; i < 2; i++) {
        sw_message_t request = NUMBERS(SW_CONTROL_GROUP_MEET, firsts[i], domain, 0);
        for (int j = 0; j < 2; j++)
            if (domain || j != i)
                sw_add_bytes(&request, addrs[j], lengths[j]);
        must(bare_ask(bare, &request));
    }
    sw_message_free(&replies[0]);
    sw_message_free(&replies[1]);
}

void bare_start(bare_t *bare)
{
    *bare = (bare_t){0};
    sw_message_t request = creation_request();
    must(sw_engine_create(&request, "", SW_WORKER_PROCESS, &bare->engine));
    sw_message_free(&request);

    request = NUMBERS(SW_CONTROL_STAGE);
    add_event(&request); /* no socket, so staging fails at once */
    add_memory(&request, SW_STAGE_BYTES, NULL);
    must(bare_ask(bare, &request));

    request = NUMBERS(SW_CONTROL_QUEUE_ADD, DEPTH);
    add_memory(&request, sw_queue_bytes(DEPTH), &bare->queue);
    add_event(&request);
    must(bare_ask(bare, &request));
    bare->rings = sw_queue_attach(bare->queue.data, DEPTH);

    request = NUMBERS(SW_CONTROL_REGION_ADD, KEY, ADDRESS, LENGTH,
                      SW_ACCESS_READ | SW_ACCESS_WRITE | SW_ACCESS_ATOMIC);
    add_memory(&request, sw_shared_bytes(LENGTH), NULL);
    must(bare_ask(bare, &request));
    add_pair(bare, true);
    add_pair(bare, false);
}

void bare_pass(bare_t *bare)
{
    sw_nap(0); /* so that a tick has passed, and the engine looks at its descriptors */
    sw_engine_pass(bare->engine);
    for (sw_record_t record; sw_ring_peek(&bare->rings.completions, &record);)
        sw_ring_consume(&bare->rings.completions, &record);
    sw_ring_release(&bare->rings.completions);
}

void bare_stop(bare_t *bare)
{
    for (int i = 0; i < 4; i++)
        bare_pass(bare);
    sw_engine_destroy(bare->engine);
    sw_segment_unmap(&bare->queue);
    sw_message_free(&bare->reply);
}
