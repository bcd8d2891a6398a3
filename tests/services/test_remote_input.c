/* A remote worker's answers to requests and items that the library would never send. */
#include "base/service_protocol.h"
#include "client/worker/service.h"
#include "memory/shared.h"
#include "net/tls.h"
#include "remote/tunnel.h"
#include "support.h"

#include <stdlib.h>

static sw_tunnel_t tunnel;

static sw_status_t ignore(sw_tunnel_t *from, const sw_item_t *item, const void *bytes)
{
    (void)from, (void)item, (void)bytes;
    return SW_OK;
}

static sw_message_t numbers(const uint64_t *values, size_t count)
{
    sw_message_t message = {0};
    for (size_t i = 0; i < count; i++)
        sw_add_number(&message, values[i]);
    return message;
}

#define NUMBERS(...) numbers((uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}) / 8)

/* The reply's status, or the tunnel's if that ends first. */
static sw_status_t ask(sw_message_t request)
{
    tunnel.outgoing = request;
    sw_message_t reply;
    while (!sw_tunnel_take_control(&tunnel, &reply)) {
        if (!sw_tunnel_ok(&tunnel))
            return tunnel.failure.status;
        sw_tunnel_beat(&tunnel);
        sw_tunnel_pump(&tunnel);
        if (!sw_tunnel_receive(&tunnel))
            sw_tunnel_sleep(&tunnel, -1, -1);
    }
    return sw_reply_open(&reply);
}

/* Starts a worker, with a request for its engine that asks to share the caller's address space. */
static sw_status_t start(const server_t *server, uint32_t timeout_ms)
{
    sw_far_t far;
    sw_message_t request = NUMBERS(SW_SERVICE_MAGIC, SW_PROTOCOL_VERSION, SW_SERVICE_START, 0, 0);
    sw_message_t reply = {0};
    sw_add_string(&request, "");
    sw_add_strings(&request, NULL);
    tunnel = (sw_tunnel_t){.take = ignore};
    assert_ok(sw_far_parse(server->address, NULL, &far));
    assert_ok(sw_far_ask(&far, &request, &reply, sw_deadline_ms(PATIENCE_MS), &tunnel.conn));
    sw_message_free(&request);
    sw_message_free(&reply);
    sw_tunnel_open(&tunnel);

    sw_engine_config_t config = {.placement = SW_WORKER_INLINE, .timeout_ms = timeout_ms};
    cpu_set_t cpus = {0};
    request = NUMBERS(SW_PROTOCOL_VERSION);
    sw_add_bytes(&request, &config, sizeof config);
    sw_add_bytes(&request, &cpus, sizeof cpus);
    sw_add_strings(&request, NULL);
    return ask(request);
}

static void stop(void)
{
    sw_tunnel_close(&tunnel);
    sw_conn_close(tunnel.conn);
}

static sw_status_t note_read(sw_tunnel_t *from, const sw_item_t *item, const void *bytes)
{
    (void)from, (void)bytes;
    return item->kind == SW_ITEM_READ && item->a == 4096 ? SW_ERR_EXISTS : SW_OK;
}

ALONE_TEST(requests_that_name_the_workers_host_are_refused)
{
    server_t server = server_start("127.0.0.1", NULL, NULL);
    assert_int_equal(start(&server, 0), SW_ERR_PROTOCOL);
    stop();
    assert_ok(start(&server, PATIENCE_MS));
    assert_int_equal(ask(NUMBERS(SW_CONTROL_PROBE, 4096, 0)), SW_ERR_UNSUPPORTED);
    assert_int_equal(ask(NUMBERS(SW_CONTROL_STAGE)), SW_ERR_UNSUPPORTED);
    assert_int_equal(ask(NUMBERS(SW_CONTROL_IMPORT, 1, 1)), SW_ERR_UNSUPPORTED);
    assert_int_equal(ask(NUMBERS(1000)), SW_ERR_UNSUPPORTED);
    assert_int_equal(ask(NUMBERS(SW_CONTROL_REGION_ADD, 2, 4096, 8, 7, SW_MEMORY_GPU)),
                     SW_ERR_UNSUPPORTED);
    assert_int_equal(ask(NUMBERS(SW_CONTROL_REGION_ADD, 2 | SW_KEY_MAPPABLE, 4096, 8, 7)),
                     SW_ERR_UNSUPPORTED);
    assert_int_equal(ask(NUMBERS(SW_CONTROL_QUEUE_ADD, 1ull << 40)), SW_ERR_LIMIT);
    assert_ok(ask(NUMBERS(SW_CONTROL_QUEUE_ADD, 8)));

    /* Whatever placement it was told, the worker asks the program for an address's bytes. */
    struct {
        sw_command_header_t header;
        sw_wait_args_t args;
    } wait = {.args.address = 4096};
    tunnel.take = note_read;
    sw_tunnel_put(&tunnel, (sw_item_t){SW_ITEM_RECORD, sizeof wait, 1, SW_OP_SIGNAL_WAIT}, &wait);
    assert_int_equal(ask(NUMBERS(SW_CONTROL_STOP)), SW_ERR_EXISTS);
    stop();
    server_stop(&server);
}

ALONE_TEST(a_malformed_item_ends_that_worker_alone)
{
    static const uint8_t zeros[SW_ITEM_MAX + 8];
    static const struct {
        sw_item_t item;
        unsigned times;
    } cases[] = {{{SW_ITEM_RECORD, SW_RECORD_MAX + 8, 1, 0}, 1},
                 {{SW_ITEM_RECORD, 8, 1, 1 << 16}, 1},
                 {{SW_ITEM_RECORD, 1, 1, 0}, 1},
                 {{SW_ITEM_ROOM, 0, 1, 1000}, 1},
                 {{SW_ITEM_CONTROL, SW_ITEM_MAX, 0, 0}, 3},
                 {{SW_ITEM_BEAT, SW_ITEM_MAX + 8, 0, 0}, 1},
                 {{SW_ITEM_DATA, 8, 0, 0}, 1},
                 {{SW_ITEM_WRITTEN, 0, 0, 0}, 1},
                 {{SW_ITEM_READ, 0, 4096, 8}, 1},
                 {{SW_ITEM_WRITE, 8, 4096, 0}, 1},
                 {{1000, 0, 0, 0}, 1}};
    server_t server = server_start("127.0.0.1", NULL, NULL);
    unsigned descriptors = count_descriptors(server.pid);
    for (size_t i = 0; i < sw_count(cases); i++) {
        assert_ok(start(&server, PATIENCE_MS));
        assert_ok(ask(NUMBERS(SW_CONTROL_QUEUE_ADD, 8)));
        for (unsigned k = 0; k < cases[i].times; k++)
            sw_tunnel_put(&tunnel, cases[i].item, zeros);
        assert_int_equal(ask((sw_message_t){0}), SW_ERR_CLOSED);
        stop();
    }
    assert_soon(count_descriptors(server.pid) == descriptors);
    server_stop(&server);
}

/* Nothing follows the length, so only a refusal at once ends the connection before its time. */
ALONE_TEST(an_oversized_message_is_refused_by_its_length)
{
    enum { SILENT_MS = 10000 };
    server_t server = server_start("127.0.0.1", NULL, NULL);
    sw_far_t far;
    sw_addresses_t addresses;
    assert_ok(sw_far_parse(server.address, NULL, &far));
    assert_ok(sw_address_resolve(far.host, far.port, &addresses));
    static const uint32_t lengths[] = {SW_MESSAGE_MAX + 1, UINT32_MAX};
    for (size_t i = 0; i < sw_count(lengths); i++) {
        sw_pipe_t *pipe;
        sw_tls_t tls;
        size_t done = 0;
        uint64_t start = now_ms();
        assert_ok(sw_tcp.connect(addresses.each, &pipe));
        assert_ok(sw_tls_start(&tls, pipe, &far.key, false));
        assert_soon(sw_tls_secure(&tls) == SW_OK);
        assert_ok(sw_tls_write(&tls, &lengths[i], sizeof lengths[i], &done));
        assert_soon(sw_tls_read(&tls, &(char){0}, 1, &done) == SW_ERR_CLOSED);
        assert_true(now_ms() - start < SILENT_MS);
        sw_tls_stop(&tls);
    }
    server_stop(&server);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(requests_that_name_the_workers_host_are_refused),
        cmocka_unit_test(an_oversized_message_is_refused_by_its_length),
        cmocka_unit_test(a_malformed_item_ends_that_worker_alone)};
    return RUN_TESTS(tests);
}
