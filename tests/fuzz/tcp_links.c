/* An incoming TCP link: its greeting, the real TLS handshake and records, and its packets. The
 * caller holds the secret, and edits what it sends both before and after it is encrypted. */
#include "link/tcp/tcp.h"
#include "rig/input.h"

#include <unistd.h>

enum {
    LISTENER = 77,
    NAME = 5,
    HEAD_BYTES = 16,
    MOST_PACKETS = 12,
    FRAME_FRONT = sizeof(sw_frame_header_t) + HEAD_BYTES
};

static sw_credential_t credential;
static sw_link_t *admitted;
static uint8_t place[SW_TCP_MAX_PACKET];
static size_t delivered;

/* The sanitizer checks a length that is handed on. */
static void read_ends(const uint8_t *bytes, size_t length)
{
    static volatile uint8_t sink __attribute__((unused));
    if (length > 0)
        sink = bytes[0] ^ bytes[length - 1];
}

static bool find_credential(void *context, uint64_t name, sw_credential_t *found)
{
    (void)context;
    *found = credential;
    return name == NAME;
}

static void on_hello(void *context, sw_link_t *incoming, const void *bytes, size_t length)
{
    (void)context;
    require(length == sizeof "hello" && memcmp(bytes, "hello", length) == 0);
    incoming->owner = admitted = incoming;
}

static bool on_frame(void *owner, sw_frame_header_t header, const void *head, const void *data)
{
    require(owner == admitted && header.head_length <= SW_MAX_FRAME_HEAD && data == place);
    read_ends(head, header.head_length);
    read_ends(data, header.data_length);
    delivered += sw_round_up(header.data_length, 8);
    return true;
}

static size_t on_frames(void *owner, const uint8_t *bytes, size_t length, bool *more)
{
    require(owner == admitted && (uintptr_t)bytes % 8 == 0);
    read_ends(bytes, length);
    *more = true;
    delivered += length - sw_min(length, FRAME_FRONT);
    return *bytes == UINT8_MAX ? SW_MALFORMED : length;
}

static void *on_land(void *owner, sw_frame_header_t header, const void *head, uint64_t *ahead)
{
    (void)owner, (void)ahead;
    read_ends(head, header.head_length);
    return take_byte() % 2 ? NULL : place;
}

static uint32_t on_grain(void *owner, sw_frame_header_t header)
{
    (void)owner;
    return header.kind % 2 ? 256 : 0;
}

static void on_lost(void *owner, sw_status_t status)
{
    require(owner == admitted && status < SW_ERR_AGAIN && tampered);
}

static void run(sw_tcp_t *tcp)
{
    for (int turn = 0; turn < 64 && sw_poller_run(&tcp->poller, 0) > 0; turn++) {
    }
}

static void drain(sw_tcp_t *tcp)
{
    while (!sw_list_empty(&tcp->unsettled))
        sw_tcp_settle(tcp, true);
}

/* In two parts, between which the worker may look. */
static void transmit(sw_tcp_t *tcp, int fd, const void *original, size_t length)
{
    uint8_t *bytes = tamper(original, &length);
    size_t first = sw_min(length, (size_t)take_byte() * take_byte());
    send(fd, bytes, first, MSG_NOSIGNAL);
    if (take_byte() % 2)
        run(tcp);
    send(fd, bytes + first, length - first, MSG_NOSIGNAL);
    run(tcp);
    if (length > SW_TCP_SHORT_READ || take_byte() % 2)
        drain(tcp);
    free(bytes);
}

static size_t make_packet(uint8_t *bytes)
{
    static const uint32_t lengths[] = {0, 8, 13, 2000, 20000, 70001};
    sw_frame_header_t header = {0, take_byte(), HEAD_BYTES, take_from(lengths)};
    sw_tcp_packet_t packet = {(uint32_t)sw_round_up(sw_frame_bytes(header), 8), take_byte() % 2};
    memset(bytes, 0, sizeof packet + packet.length);
    memcpy(bytes, &packet, sizeof packet);
    memcpy(bytes + sizeof packet, &header, sizeof header);
    return sizeof packet + packet.length;
}

static void hear_handshake(sw_tcp_session_t *session, int fd)
{
    uint8_t answer[2048];
    ssize_t count = recv(fd, answer, sizeof answer, 0);
    if (count <= 0)
        return;
    session->input_length = (size_t)count;
    uint8_t *edited = tamper(answer, &session->input_length);
    session->input = edited;
    (void)went_well(sw_tcp_session_shake(session));
    session->input_length = 0;
    free(edited);
}

static void encrypt_packet(sw_tcp_session_t *session, const uint8_t *original, size_t length)
{
    uint8_t *bytes = tamper(original, &length);
    if (session->records.cipher)
        session->records.per_key = 1 + take_byte() % 8u;
    (void)went_well(sw_tcp_session_write(session, &(struct iovec){bytes, length}, 1));
    free(bytes);
}

static void converse(sw_tcp_t *tcp, int fd)
{
    static uint8_t packet[SW_TCP_BUFFER];
    static uint8_t records[SW_TCP_BUFFER];
    struct {
        sw_tcp_greeting_t greeting;
        char hello[sizeof "hello"];
    } first = {{.listener = LISTENER, .name = NAME, .hello_length = sizeof first.hello}, "hello"};
    sw_key_t key;
    sw_tcp_session_t *session = NULL;
    must(sw_tcp_seal(&first.greeting, &credential.secret, &key));
    if (credential.encrypted) {
        must(sw_tcp_session_open(&key, &(sw_address_t){0}, false, &session));
        session->output = records;
        session->output_capacity = sizeof records;
    }
    transmit(tcp, fd, &first, sizeof first.greeting + sizeof first.hello);

    size_t sent = 0;
    for (int count = 0; count < MOST_PACKETS && input_is_left(); count++) {
        size_t length = make_packet(packet);
        sent += length - sizeof(sw_tcp_packet_t) - FRAME_FRONT;
        if (session) {
            session->output_length = 0;
            if (!session->tls.secured && take_byte() % 2)
                hear_handshake(session, fd);
            encrypt_packet(session, packet, length);
            length = session->output_length;
        }
        transmit(tcp, fd, session ? records : packet, length);
    }
    drain(tcp);
    require(tampered || (admitted && delivered == sent));
    sw_tcp_session_close(&session);
}

void fuzz(void)
{
    sw_tcp_t tcp = {.events = {NULL, on_hello, on_frame, on_lost, on_frames, on_land, on_grain},
                    .credentials.ours = find_credential,
                    .address.listener = LISTENER,
                    .ticking = true};
    sw_list_init(&tcp.callers);
    sw_list_init(&tcp.incoming);
    sw_list_init(&tcp.unsettled);
    unsigned others = tcp.incoming_count = take_byte() % 2 * SW_TCP_MAX_TRIED;
    credential = (sw_credential_t){.name = NAME, .secret = {{1}}, .encrypted = take_byte() % 2};
    admitted = NULL;
    delivered = 0;
    int fds[2];
    must(sw_poller_open(&tcp.poller));
    require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds) == 0);
    sw_tcp_greet(&tcp, fds[0]);
    converse(&tcp, fds[1]);

    if (admitted)
        sw_tcp_in_close(admitted, false);
    sw_list_each (caller, &tcp.callers, sw_tcp_in_t, node)
        sw_tcp_in_close(&caller->base, true);
    require(tcp.caller_count == 0 && tcp.incoming_count == others);
    while (tcp.spare_buffers)
        free(sw_tcp_buffer_get(&tcp));
    close(fds[1]);
    sw_poller_close(&tcp.poller);
}
