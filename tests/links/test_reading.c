/* How an incoming TCP link reads. The test is both the engine behind it and its caller. */
#include "link/tcp/tcp.h"
#include "sockets.h"

#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

enum { WHOLE, DIVISIBLE, GRAIN = 256, LENGTH = 40003, SHORT = 16, MOST_LINKS = 3 };

static const sw_credential_t credential = {.name = 1};
static uint8_t place[LENGTH];

static struct {
    sw_transport_t *transport;
    sw_tcp_in_t *links[MOST_LINKS];
    int callers[MOST_LINKS];
    unsigned count, parts, losses;
    size_t placed, packed; /* bytes of data that were read into `place`, and that were copied */
} rig;

static bool find_credential(void *context, uint64_t name, sw_credential_t *found)
{
    (void)context, (void)name;
    *found = credential;
    return true;
}

static void on_hello(void *context, sw_link_t *incoming, const void *bytes, size_t length)
{
    (void)context, (void)bytes, (void)length;
    incoming->owner = rig.links[rig.count++] = sw_container(incoming, sw_tcp_in_t, base);
}

static bool on_frame(void *owner, sw_frame_header_t header, const void *head, const void *data)
{
    (void)owner;
    assert_memory_equal(head, "the head", header.head_length);
    assert_ptr_equal(data, place + rig.placed);
    rig.placed += header.data_length;
    rig.parts++;
    assert_true(rig.placed == LENGTH || (header.kind == DIVISIBLE && rig.placed % GRAIN == 0));
    return true;
}

static size_t on_frames(void *owner, const uint8_t *bytes, size_t length, bool *more)
{
    (void)owner;
    sw_frame_header_t header;
    memcpy(&header, bytes, sizeof header);
    memcpy(place + rig.placed, bytes + sizeof header + header.head_length, header.data_length);
    rig.packed += header.data_length;
    *more = true;
    return length;
}

static void *on_land(void *owner, sw_frame_header_t header, const void *head, uint64_t *ahead)
{
    (void)owner, (void)head, (void)ahead;
    assert_int_equal(rig.placed + header.data_length, LENGTH);
    return place + rig.placed;
}

static uint32_t on_grain(void *owner, sw_frame_header_t header)
{
    (void)owner;
    return header.kind == DIVISIBLE ? GRAIN : 0;
}

static void on_lost(void *owner, sw_status_t status)
{
    (void)owner;
    assert_fails(status, SW_ERR_PEER_LOST, "the connection was closed");
    rig.losses++;
}

static bool poll_links(void)
{
    return rig.transport->ops->poll(rig.transport);
}

#define poll_until(condition)                                                                      \
    for (uint64_t deadline = now_ms() + PATIENCE_MS; !(condition); poll_links())                   \
    assert_true(now_ms() < deadline)

/* Up to SW_TCP_MAX_TRIED links are read by every poll, and more only when epoll says so. */
static void open_links(unsigned count)
{
    memset(&rig, 0, sizeof rig);
    sw_route_t route = {"lo", .address.v4 = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}}};
    sw_link_events_t events = {NULL, on_hello, on_frame, on_lost, on_frames, on_land, on_grain};
    assert_ok(sw_tcp_open(&route, PATIENCE_MS, &events,
                          &(sw_credentials_t){.ours = find_credential}, &rig.transport));
    const sw_tcp_address_t *address = rig.transport->address;
    for (unsigned i = 0; i < count; i++) {
        sw_tcp_greeting_t greeting = {.listener = address->listener, .name = credential.name};
        sw_key_t unused;
        assert_ok(sw_tcp_seal(&greeting, &credential.secret, &unused));
        rig.callers[i] = call(sw_address_port(&address->address), &greeting, sizeof greeting);
        setsockopt(rig.callers[i], IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        poll_until(rig.count > i);
    }
}

static void close_links(void)
{
    for (unsigned i = 0; i < rig.count; i++) {
        sw_tcp_in_close(&rig.links[i]->base, false);
        close(rig.callers[i]);
    }
    rig.transport->ops->destroy(rig.transport);
}

static size_t unread(void)
{
    return unread_bytes(rig.links[0]->socket.fd);
}

/* Returns once the bytes have arrived, and none has been read. */
static void transmit(const uint8_t *bytes, size_t length)
{
    size_t expected = unread() + length;
    assert_int_equal(send(rig.callers[0], bytes, length, 0), length);
    assert_soon(unread() == expected);
}

static size_t make_packet(uint8_t *bytes, uint8_t kind, uint32_t length)
{
    sw_frame_header_t header = {0, kind, 8, length};
    sw_tcp_packet_t packet = {(uint32_t)sw_round_up(sw_frame_bytes(header), 8), length == LENGTH};
    uint8_t *head = mempcpy(mempcpy(bytes, &packet, sizeof packet), &header, sizeof header);
    fill_pattern(mempcpy(head, "the head", 8), length, length);
    return sizeof packet + packet.length;
}

static void a_large_frame_may_be_cut_anywhere(void **state)
{
    (void)state;
    static uint8_t bytes[LENGTH + 64];
    uint64_t seed = 1;
    for (unsigned turn = 0; turn < 160; turn++) {
        uint8_t kind = turn % 2;
        if (turn % 80 == 0)
            open_links(turn ? MOST_LINKS : 1);
        size_t length = make_packet(bytes, kind, LENGTH);
        rig.placed = rig.packed = rig.parts = 0;
        memset(place, 0, sizeof place);
        /* In the front, twice in the data, and in the last bytes or their padding. */
        size_t middle = 1024 + next_random(&seed) % 16384;
        size_t cuts[] = {0,
                         1 + turn / 2 * 3,
                         middle,
                         middle + 1 + next_random(&seed) % 600,
                         length - 1 - turn / 2 % 12,
                         length};
        for (size_t i = 1; i < sw_count(cuts); i++) {
            transmit(bytes + cuts[i - 1], cuts[i] - cuts[i - 1]);
            poll_until(unread() == 0);
        }
        assert_int_equal(rig.placed + rig.packed, LENGTH);
        assert_true(has_pattern(place, LENGTH, LENGTH));
        if (kind == DIVISIBLE)
            assert_true(rig.parts >= 2 && rig.packed <= GRAIN);
        if (turn % 80 == 79)
            close_links();
    }
}

/* So it is with a stream that asks for credit, or a transfer that is announced. */
static void a_large_frame_lands_after_a_short_one(void **state)
{
    (void)state;
    static uint8_t bytes[LENGTH + 128];
    open_links(MOST_LINKS);
    for (int turn = 0; turn < 3; turn++) {
        rig.placed = rig.packed = 0;
        size_t length = make_packet(bytes, WHOLE, SHORT);
        /* The first takes the link by surprise, so too little of it is left unless it divides. */
        transmit(bytes, length + make_packet(bytes + length, turn ? WHOLE : DIVISIBLE, LENGTH));
        poll_until(rig.placed + rig.packed == LENGTH + SHORT);
        assert_int_equal(rig.packed, SHORT);
        assert_true(has_pattern(place, LENGTH, LENGTH));
    }
    close_links();
}

static void short_packets_stay_in_the_socket_but_not_for_long(void **state)
{
    (void)state;
    uint8_t bytes[64];
    size_t length = make_packet(bytes, WHOLE, SHORT);
    open_links(MOST_LINKS);
    transmit(bytes, length);
    poll_until(rig.packed == SHORT);
    assert_int_equal(unread(), length);
    for (size_t count = 2; count < 20; count++) {
        transmit(bytes, length);
        poll_until(rig.packed >= count * SHORT);
    }
    poll_until(unread() == 0);
    assert_int_equal(rig.packed, 19 * SHORT);
    close_links();
}

/* epoll reports the last bytes and the end as one event, and then says no more. */
static void a_worker_does_not_sleep_on_what_is_unread(void **state)
{
    (void)state;
    uint8_t bytes[64];
    for (unsigned links = 1; links <= MOST_LINKS; links++) {
        open_links(links);
        transmit(bytes, make_packet(bytes, WHOLE, SHORT));
        shutdown(rig.callers[0], SHUT_WR);
        struct pollfd end = {rig.links[0]->socket.fd, POLLRDHUP, 0};
        assert_int_equal(poll(&end, 1, PATIENCE_MS), 1);
        for (bool awake = true; awake; rig.transport->ops->disarm(rig.transport))
            awake = !rig.transport->ops->arm(rig.transport, false) || poll_links();
        assert_int_equal(rig.packed, SHORT);
        assert_int_equal(rig.losses, 1);
        close_links();
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_large_frame_may_be_cut_anywhere),
        cmocka_unit_test(a_large_frame_lands_after_a_short_one),
        cmocka_unit_test(short_packets_stay_in_the_socket_but_not_for_long),
        cmocka_unit_test(a_worker_does_not_sleep_on_what_is_unread)};
    return RUN_TESTS(tests);
}
