/* A link's TLS records, with OpenSSL's own record layer at the other end. */
#include "link/tcp/tcp.h"
#include "support/harness.h"

#include <openssl/ssl.h>

enum { MOST = 70000 };

static sw_tcp_session_t *client, *server;
static uint8_t wire[2 * MOST], sent[MOST], got[MOST + SW_RECORD_DATA + 1];

static void speak(sw_tcp_session_t *session)
{
    session->output = wire;
    session->output_length = 0;
    session->output_capacity = sizeof wire;
}

static void pass(const sw_tcp_session_t *from, sw_tcp_session_t *to)
{
    static uint8_t copy[sizeof wire];
    to->input = memcpy(copy, wire, from->output_length);
    to->input_length = from->output_length;
    speak(to);
}

static void read_handshake(void)
{
    pass(client, server);
    for (size_t length = 0; server->input_length > 0;)
        assert_true(sw_tls_read(&server->tls, got, SW_RECORD_DATA, &length) >= SW_ERR_AGAIN);
}

/* Leaves both ends with OpenSSL's records. */
static int shake_hands(void **state)
{
    (void)state;
    sw_key_t key = {{1, 2, 3}};
    assert_ok(sw_tcp_session_open(&key, &(sw_address_t){0}, false, &client));
    assert_ok(sw_tcp_session_open(&key, &(sw_address_t){0}, true, &server));
    speak(client);
    assert_ok(sw_tcp_session_write(client, &(struct iovec){"early", 5}, 1));
    read_handshake();
    pass(server, client);
    assert_ok(sw_tls_secure(&client->tls));
    read_handshake();
    assert_true(server->tls.secured);
    return 0;
}

static int hang_up(void **state)
{
    (void)state;
    sw_tcp_session_close(&client);
    sw_tcp_session_close(&server);
    return 0;
}

static size_t make_message(uint64_t *seed)
{
    size_t length = 1 + next_random(seed) % (MOST >> next_random(seed) % 12);
    fill_pattern(sent, length, *seed);
    return length;
}

static void openssl_opens_what_a_link_seals(void **state)
{
    (void)state;
    assert_ok(sw_tls_hand_over(&client->tls, &client->records));
    client->records.per_key = 300; /* so that the sequence number takes two bytes */
    for (uint64_t i = 0, seed = 1; i < 700; i++) {
        size_t length = make_message(&seed);
        size_t first = next_random(&seed) % (length + 1);
        struct iovec parts[] = {{sent, first}, {sent, 0}, {sent + first, length - first}};
        speak(client);
        assert_ok(sw_tcp_session_write(client, parts, 3));
        pass(client, server);
        for (size_t at = 0, part; at < length; at += part)
            assert_int_equal(SSL_read_ex(server->tls.ssl, got + at, length - at, &part), 1);
        assert_memory_equal(got, sent, length);
        assert_in_range(client->records.sequence, 1, 300);
    }
}

static void a_link_opens_what_openssl_seals(void **state)
{
    (void)state;
    assert_ok(sw_tls_hand_over(&server->tls, &server->records));
    for (uint64_t i = 0, seed = 2; i < 700; i++) {
        size_t length = make_message(&seed);
        speak(client);
        if (i == 100)
            SSL_set_block_padding(client->tls.ssl, 512);
        if (i % 300 == 299)
            SSL_key_update(client->tls.ssl, SSL_KEY_UPDATE_NOT_REQUESTED);
        for (size_t done = 0; done < length;)
            assert_ok(sw_tls_write(&client->tls, sent + done, length - done, &done));
        pass(client, server);
        size_t at = 0;
        while (server->input_length > 0)
            assert_ok(sw_tcp_session_read(server, got + at, &at));
        assert_int_equal(at, length);
        assert_memory_equal(got, sent, length);
    }
}

static sw_status_t open_as(uint64_t sequence, size_t length, size_t *opened)
{
    const uint8_t *bytes = wire;
    server->records.sequence = sequence;
    return sw_records_open(&server->records, &bytes, &length, got, opened);
}

static void a_record_opens_only_whole_unchanged_and_in_its_turn(void **state)
{
    (void)state;
    assert_ok(sw_tls_hand_over(&client->tls, &client->records));
    assert_ok(sw_tls_hand_over(&server->tls, &server->records));
    speak(client);
    assert_ok(sw_tcp_session_write(client, &(struct iovec){"message", 7}, 1));
    size_t length = client->output_length;
    size_t opened = 0;
    for (size_t bit = 0; bit < 8 * length; bit++) {
        assert_int_equal(open_as(0, bit / 8, &opened), SW_ERR_AGAIN);
        wire[bit / 8] ^= (uint8_t)(1 << bit % 8);
        assert_int_equal(open_as(0, sizeof wire, &opened), SW_ERR_PROTOCOL);
        wire[bit / 8] ^= (uint8_t)(1 << bit % 8);
    }
    assert_fails(open_as(1, length, &opened), SW_ERR_PROTOCOL, "fails its check");
    assert_int_equal(opened, 0);
    assert_ok(open_as(0, length, &opened));
    assert_int_equal(opened, 7);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(openssl_opens_what_a_link_seals, shake_hands, hang_up),
        cmocka_unit_test_setup_teardown(a_link_opens_what_openssl_seals, shake_hands, hang_up),
        cmocka_unit_test_setup_teardown(a_record_opens_only_whole_unchanged_and_in_its_turn,
                                        shake_hands, hang_up)};
    return RUN_TESTS(tests);
}
