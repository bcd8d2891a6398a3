/* A program's control requests to its worker, and the one that creates the engine. */
#include "engine/connect/connect.h"
#include "memory/shared.h"
#include "rig/bare.h"
#include "ring/kernel_memory.h"

enum { OTHER_KEY = 5, PLAIN_KEY = 8, PORT = 7 };

static sw_message_t connect_request(uint64_t subject)
{
    sw_connect_op_t ask = take_byte() % (SW_CONNECT_REJECT + 2);
    sw_message_t request = NUMBERS(SW_CONTROL_CONNECT, ask);
    if (ask == SW_CONNECT_LISTEN || ask == SW_CONNECT_DIAL) {
        sw_conn_params_t params = {0};
        must(sw_address_resolve("here", PORT, &params.addresses));
        sw_add_bytes(&request, &params, sizeof params);
    } else {
        sw_add_number(&request, subject);
    }
    sw_add_bytes(&request, "private", 7);
    return request;
}

static sw_message_t take_request(const bare_t *bare)
{
    sw_control_op_t ask = take_byte() % (SW_CONTROL_STOP + 1);
    uint64_t subject = take_word();
    uint8_t variant = take_byte();
    sw_message_t request;
    switch (ask) {
    case SW_CONTROL_PLUGIN:
        request = NUMBERS(ask);
        sw_add_string(&request, "collective");
        return request;
    case SW_CONTROL_QUEUE_ADD:
        request = variant % 2 ? NUMBERS(ask, subject) : NUMBERS(ask, subject, 64, 100);
        add_memory(&request, 1 << 22, NULL);
        add_event(&request);
        return request;
    case SW_CONTROL_REGION_ADD:
        request = NUMBERS(ask, variant % 2 ? OTHER_KEY : PLAIN_KEY, subject, LENGTH, 7);
        if (variant % 2)
            add_memory(&request, sw_shared_bytes(LENGTH), NULL);
        else if (variant % 4)
            sw_add_bytes(&request, &(sw_gpu_extent_t){0}, sizeof(sw_gpu_extent_t));
        return request;
    case SW_CONTROL_GROUP_ADD:
        request = NUMBERS(ask, variant % 4, 0, 0);
        sw_add_string(&request, (char[]){(char)(variant / 16), '\0'});
        return request;
    case SW_CONTROL_GROUP_MEET: {
        /* With a worker address, if that is what the last request gave. */
        sw_message_t last = sw_message_view(bare->reply.data, bare->reply.length);
        size_t length;
        sw_reply_open(&last);
        sw_take_number(&last);
        const void *addr = sw_take_bytes(&last, &length);
        request = NUMBERS(ask, subject, variant % 2, 0);
        sw_add_bytes(&request, addr, length);
        return request;
    }
    case SW_CONTROL_CONNECT:
        return connect_request(subject);
    default:
        return NUMBERS(ask, subject, variant % 4);
    }
}

static void create_another(void)
{
    sw_message_t request = creation_request();
    sw_engine_t *engine;
    tamper_message(&request);
    if (went_well(sw_engine_create(&request, "", SW_WORKER_PROCESS, &engine))) {
        sw_engine_pass(engine);
        sw_engine_destroy(engine);
    }
    sw_message_free(&request);
}

void fuzz(void)
{
    bare_t bare;
    bare_start(&bare);
    while (input_is_left()) {
        uint8_t step = take_byte();
        if (step < 192) {
            sw_message_t request = take_request(&bare);
            tamper_message(&request);
            bare_ask(&bare, &request);
        } else if (step < 252) {
            bare_pass(&bare);
        } else {
            create_another();
        }
    }
    bare_stop(&bare);
}
