/* Reading packets from an incoming link, and delivering their frames. */
#include "base/clock.h"
#include "link/tcp/tcp.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/uio.h>

enum {
    SHORT_READ = 1024,
    FRONT = sizeof(sw_tcp_packet_t) + sizeof(sw_frame_header_t) + SW_MAX_FRAME_HEAD,
    LANDED_FROM = 32 * 1024, /* less is cheaper to copy than to ask about */
    READS_PER_POLL = 4
};

void sw_tcp_in_end(sw_tcp_in_t *in, sw_status_t status)
{
    sw_tcp_t *tcp = sw_tcp_of(&in->base);
    in->ended = tcp->stirred = true;
    sw_poller_remove(&tcp->poller, &in->socket);
    tcp->incoming_count -= !sw_list_empty(&in->node);
    sw_list_remove(&in->node);
    tcp->events.lost(in->base.owner, status);
}

/* The other socket may have a better reason, and reports both. */
static void hear_end(sw_tcp_in_t *in, int error)
{
    sw_tcp_out_t *out = in->out;
    if (out)
        sw_tcp_out_hear(out);
    errno = error;
    if (out && out->state == SW_TCP_FAILED && out->reason)
        sw_fail(SW_ERR_PEER_LOST, "%s", out->reason);
    else if (error == 0 || error == ECONNRESET)
        sw_fail(SW_ERR_PEER_LOST, "the link over %s failed: the connection was closed",
                in->base.transport->name);
    else
        sw_fail_errno("the link over %s failed", in->base.transport->name);
    sw_tcp_in_end(in, SW_ERR_PEER_LOST);
}

/* Zero if nothing has come, or the link has ended. */
static size_t account(sw_tcp_in_t *in, ssize_t length)
{
    if (length <= 0) {
        if (length == 0 || errno != EAGAIN)
            hear_end(in, length < 0 ? errno : 0);
        return 0;
    }
    sw_tcp_of(&in->base)->stirred = true;
    if (in->out && in->out->state == SW_TCP_FAILED)
        in->out->ticks = 0; /* its report waits for as long as frames keep coming */
    return in->last_read = (size_t)length;
}

static bool discard_peeked(sw_tcp_in_t *in)
{
    sw_tcp_t *tcp = sw_tcp_of(&in->base);
    uint8_t *unused =
        sw_tcp_buffer_get(tcp); /* TCP copies nothing, but a sanitizer expects it to */
    in->peeked -= account(in, recv(in->socket.fd, unused, in->peeked, MSG_TRUNC));
    sw_tcp_buffer_put(tcp, &unused);
    return in->peeked == 0;
}

/* A program may answer a message within moments, and its worker should then not be in the kernel.
 */
static bool awaits_answer(sw_tcp_in_t *in)
{
    enum { PATIENCE_NS = 2000 };
    if (in->discard_at == 0 || !in->out || in->out->state != SW_TCP_OPEN)
        return false;
    uint64_t now = sw_now();
    in->discard_at = sw_min(in->discard_at, now + PATIENCE_NS);
    return now < in->discard_at;
}

/* A socket that carries nothing back sends a packet to acknowledge each short read, which takes as
 * long as the message did. So the kernel is asked to acknowledge only every other one; and such a
 * read only peeks, which puts that off until the program has had its turn. */
static size_t read_socket(sw_tcp_in_t *in, void *bytes, size_t capacity)
{
    int fd = in->socket.fd;
    /* If more has come, the next poll finds it. */
    if (in->peeked > 0 && (awaits_answer(in) || !discard_peeked(in) ||
                           sw_tcp_of(&in->base)->incoming_count > SW_TCP_MAX_TRIED))
        return 0;
    bool peek = in->last_read < SHORT_READ;
    size_t length = account(in, recv(fd, bytes, capacity, peek ? MSG_PEEK : 0));
    if (length == 0 || !peek)
        return length;
    in->peeked = length;
    in->discard_at = SW_NEVER;
    uint64_t now = sw_tcp_of(&in->base)->now;
    if (in->acks_set != now)
        setsockopt(fd, IPPROTO_TCP, TCP_QUICKACK, &(int){0}, sizeof(int));
    in->acks_set = now;
    return length;
}

static void malformed(sw_tcp_in_t *in)
{
    sw_tcp_in_end(in, sw_fail(SW_ERR_PROTOCOL, "it sent a malformed frame"));
}

static bool deliver_frames(sw_tcp_in_t *in, const uint8_t *bytes, size_t length)
{
    const sw_link_events_t *events = &sw_tcp_of(&in->base)->events;
    for (size_t at = 0; at < length;) {
        bool more; /* the buffer is needed again, so there can be no break */
        size_t taken = events->frames(in->base.owner, bytes + at, length - at, &more);
        if (sw_unlikely(taken == SW_MALFORMED))
            return false;
        at += taken;
    }
    return true;
}

/* Delivers the whole packets in the buffer, and moves what is left to its start. */
static void deliver(sw_tcp_in_t *in)
{
    size_t at = 0;
    for (sw_tcp_packet_t packet; in->length - at >= sizeof packet;) {
        memcpy(&packet, in->buffer + at, sizeof packet);
        bool sound = packet.length <= SW_TCP_MAX_PACKET && packet.length % 8 == 0;
        if (sound && in->length - at < sizeof packet + packet.length)
            break;
        if (sw_unlikely(!sound ||
                        !deliver_frames(in, in->buffer + at + sizeof packet, packet.length))) {
            malformed(in);
            return;
        }
        at += sizeof packet + packet.length;
        in->landed = false;
        in->after_bulk = packet.bulk;
    }
    in->length -= at;
    if (at > 0 && in->length > 0)
        memmove(in->buffer, in->buffer + at, in->length);
}

/* The bytes that the buffer's packet still lacks, or zero if its length is not known. */
static size_t lacking(const sw_tcp_in_t *in, sw_tcp_packet_t *packet)
{
    if (in->length < sizeof *packet)
        return 0;
    memcpy(packet, in->buffer, sizeof *packet);
    return sizeof *packet + packet->length - in->length;
}

/* Reads a large frame's data straight into its place, but only if all of it has come: by a later
 * poll, that memory might have gone back to the program. False if it did not read. */
static bool land(sw_tcp_in_t *in, sw_tcp_packet_t packet, size_t rest)
{
    const sw_link_events_t *events = &sw_tcp_of(&in->base)->events;
    sw_frame_header_t header;
    memcpy(&header, in->buffer + sizeof packet, sizeof header);
    int ready = 0;
    if (header.head_length > SW_MAX_FRAME_HEAD || header.head_length % 8 != 0 ||
        sw_round_up(sw_frame_bytes(header), 8) != packet.length ||
        ioctl(in->socket.fd, FIONREAD, &ready) != 0 || (size_t)ready < rest)
        return false;

    uint8_t *head = in->buffer + sizeof packet + sizeof header;
    uint8_t *data = head + header.head_length;
    uint8_t *place = events->land(in->base.owner, header, head, &(uint64_t){0});
    in->landed = true;
    if (!place)
        return false;
    size_t have = (size_t)(in->buffer + in->length - data);
    size_t padding = packet.length - sw_frame_bytes(header);
    uint8_t next[8 + FRONT];
    struct iovec parts[] = {{place + have, header.data_length - have}, {next, padding + FRONT}};
    ssize_t length = readv(in->socket.fd, parts, sw_count(parts));
    if (length <= 0)
        return false; /* an ordinary read finds out why */
    account(in, length);
    if ((size_t)length < rest) {
        memcpy(data + have, place + have, sw_min((size_t)length, parts[0].iov_len));
        in->length += (size_t)length;
        return true;
    }
    memcpy(place, data, have);
    events->frame(in->base.owner, header, head, place);
    in->length = (size_t)length - rest;
    memcpy(in->buffer, next + padding, in->length);
    in->landed = false;
    in->after_bulk = true;
    return true;
}

/* Little of a large frame is read before it is known where that belongs, and one may follow a large
 * frame or a short request. */
static size_t next_read(const sw_tcp_in_t *in, sw_tcp_packet_t packet, size_t rest)
{
    if (packet.bulk)
        return in->length >= FRONT ? rest + FRONT : FRONT;
    if (rest > 0)
        return rest + SW_TCP_MAX_PACKET;
    if (in->after_bulk)
        return FRONT;
    return in->last_read < SHORT_READ ? LANDED_FROM / 2 : SW_TCP_MAX_PACKET;
}

/* These two return whether more is likely to be waiting. */
static bool read_plain(sw_tcp_in_t *in)
{
    sw_tcp_packet_t packet = {0};
    size_t rest = lacking(in, &packet);
    if (packet.bulk && rest >= LANDED_FROM && in->length >= FRONT && !in->landed && !in->peeked &&
        land(in, packet, rest)) {
        deliver(in);
        return in->length > 0;
    }
    size_t capacity = sw_min(next_read(in, packet, rest), SW_TCP_BUFFER - in->length);
    size_t length = read_socket(in, in->buffer + in->length, capacity);
    in->length += length;
    if (length > 0)
        deliver(in);
    return length == capacity;
}

static sw_status_t keep_partial(sw_tcp_session_t *session)
{
    if (!session->partial && !(session->partial = malloc(SW_RECORD_DATA + SW_RECORD_EXTRA)))
        return sw_fail_memory();
    session->partial_length = session->input_length;
    memcpy(session->partial, session->input, session->input_length);
    return SW_OK;
}

static void decrypt(sw_tcp_in_t *in)
{
    sw_tcp_session_t *session = in->session;
    sw_status_t status;
    do {
        status = sw_tcp_session_read(session, in->buffer + in->length, &in->length);
        deliver(in);
    } while (status == SW_OK && !in->ended && session->input_length > 0);
    if (in->ended)
        return;
    if (status != SW_OK && status != SW_ERR_AGAIN)
        sw_tcp_in_end(in, sw_fail(SW_ERR_PROTOCOL, "what came over %s was altered on the way: %s",
                                  in->base.transport->name, sw_error()));
    else if (session->input_length > 0 && (status = keep_partial(session)) != SW_OK)
        sw_tcp_in_end(in, status);
}

static bool read_encrypted(sw_tcp_in_t *in)
{
    sw_tcp_t *tcp = sw_tcp_of(&in->base);
    sw_tcp_session_t *session = in->session;
    uint8_t *records = sw_tcp_buffer_get(tcp);
    if (!records) {
        sw_tcp_in_end(in, sw_fail_memory());
        return false;
    }
    sw_records_prepare(&session->records);
    size_t length = read_socket(in, records + session->partial_length, SW_TCP_MAX_DATA / 2);
    if (length > 0) {
        uint8_t answer[2048];
        if (session->partial_length > 0)
            memcpy(records, session->partial, session->partial_length);
        session->input = records;
        session->input_length = session->partial_length + length;
        session->partial_length = 0;
        session->output = answer;
        session->output_length = 0;
        session->output_capacity = sizeof answer;
        decrypt(in);
        /* The handshake always fits. The caller may have exited, and its frames still count. */
        if (session->output_length > 0 && !in->ended &&
            send(in->socket.fd, answer, session->output_length, MSG_NOSIGNAL) < 0 &&
            errno != EPIPE && errno != ECONNRESET)
            hear_end(in, errno);
        session->output = NULL;
        session->output_capacity = session->output_length = 0;
    }
    sw_tcp_buffer_put(tcp, &records);
    return length == SW_TCP_MAX_DATA / 2;
}

void sw_tcp_receive(sw_watch_t *socket)
{
    sw_tcp_in_t *in = sw_container(socket, sw_tcp_in_t, socket);
    sw_tcp_t *tcp = sw_tcp_of(&in->base);
    if (in->ended)
        return;
    if (!in->buffer && !(in->buffer = sw_tcp_buffer_get(tcp))) {
        sw_tcp_in_end(in, sw_fail_memory());
        return;
    }
    for (int turn = 0; turn < READS_PER_POLL && !in->ended; turn++)
        if (!(in->session ? read_encrypted(in) : read_plain(in)))
            break;
    if (in->length == 0)
        sw_tcp_buffer_put(tcp, &in->buffer);
}
