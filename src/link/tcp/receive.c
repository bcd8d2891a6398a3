/* Reading packets from an incoming link, and delivering their frames. */
#include "link/tcp/tcp.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>

enum {
    FRONT = sizeof(sw_tcp_packet_t) + sizeof(sw_frame_header_t) + SW_MAX_FRAME_HEAD,
    GLANCE = 512,            /* holds a large frame's front, or all of a short packet */
    LANDED_FROM = 32 * 1024, /* less is cheaper to copy than to ask the kernel about */
    WARY_PACKETS = 2,        /* a stream of large frames has short ones in between */
    READS_PER_POLL = 4
};

void sw_tcp_in_end(sw_tcp_in_t *in, sw_status_t status)
{
    sw_tcp_t *tcp = sw_tcp_of(&in->base);
    in->ended = tcp->stirred = true;
    sw_poller_remove(&tcp->poller, &in->socket);
    tcp->incoming_count -= !sw_list_empty(&in->node);
    sw_list_remove(&in->node);
    sw_list_remove(&in->unsettled);
    tcp->events.lost(in->base.owner, status);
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
        in->packets++;
        if (packet.bulk && packet.length >= LANDED_FROM)
            in->wariness = WARY_PACKETS;
        else if (in->wariness > 0)
            in->wariness--;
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

static bool has_come(const sw_tcp_in_t *in, size_t bytes)
{
    int ready = 0;
    return bytes >= LANDED_FROM && ioctl(in->socket.fd, FIONREAD, &ready) == 0 &&
           (size_t)ready >= in->peeked + bytes;
}

/* Leaves the buffer as if the frame had never had its first `part` bytes of data. */
static void shorten(sw_tcp_in_t *in, sw_tcp_packet_t packet, sw_frame_header_t header, size_t part)
{
    packet.length -= (uint32_t)part;
    header.data_length -= (uint32_t)part;
    memcpy(mempcpy(in->buffer, &packet, sizeof packet), &header, sizeof header);
    in->length -= part;
}

/* Reads a large frame's data straight into its place. By a later poll that memory might have gone
 * back to the program, so whatever is read there is delivered at once: either the frame has all
 * come, or it can be divided. False if it did not read. */
static bool land(sw_tcp_in_t *in, sw_tcp_packet_t packet, size_t rest)
{
    const sw_link_events_t *events = &sw_tcp_of(&in->base)->events;
    sw_frame_header_t header;
    memcpy(&header, in->buffer + sizeof packet, sizeof header);
    if (header.head_length > SW_MAX_FRAME_HEAD || header.head_length % 8 != 0 ||
        sw_round_up(sw_frame_bytes(header), 8) != packet.length)
        return false;
    uint32_t grain = events->grain(in->base.owner, header);
    if (grain == 0 && !has_come(in, rest))
        return false;

    uint8_t *head = in->buffer + sizeof packet + sizeof header;
    uint8_t *data = head + header.head_length;
    uint8_t *place = events->land(in->base.owner, header, head, &(uint64_t){0});
    in->landed = grain == 0;
    if (!place)
        return false;
    size_t have = (size_t)(in->buffer + in->length - data);
    size_t padding = packet.length - sw_frame_bytes(header);
    uint8_t next[8 + GLANCE];
    size_t length = sw_tcp_read(in, (struct iovec){place + have, header.data_length - have},
                                (struct iovec){next, padding + GLANCE});
    if (length == 0)
        return true;
    memcpy(place, data, have);
    in->wariness = WARY_PACKETS;
    if (length >= rest) {
        events->frame(in->base.owner, header, head, place);
        in->length = length - rest;
        memcpy(in->buffer, next + padding, in->length);
        in->landed = false;
        return true;
    }
    size_t come = sw_min(have + length, header.data_length);
    size_t part = grain ? come - come % grain : 0;
    memcpy(data, place + part, come - part);
    in->length += length;
    shorten(in, packet, header, part);
    header.data_length = (uint32_t)part;
    if (part > 0)
        events->frame(in->base.owner, header, head, place);
    return true;
}

/* Little of a large frame is read before it is known where that belongs, and one may follow a large
 * frame or a short request. */
static size_t next_read(const sw_tcp_in_t *in, sw_tcp_packet_t packet, size_t rest)
{
    if (packet.bulk)
        return in->length >= FRONT ? rest + GLANCE : GLANCE;
    if (in->wariness > 0)
        return rest + GLANCE;
    if (rest == 0 && in->last_read < SW_TCP_SHORT_READ)
        return SW_TCP_FIRST_READ;
    return rest + SW_TCP_MAX_PACKET;
}

static void read_plain(sw_tcp_in_t *in)
{
    sw_tcp_packet_t packet = {0};
    size_t rest = lacking(in, &packet);
    if (packet.bulk && rest > GLANCE && in->length >= FRONT && !in->landed &&
        land(in, packet, rest)) {
        if (!in->ended)
            deliver(in);
        return;
    }
    size_t capacity = sw_min(next_read(in, packet, rest), SW_TCP_BUFFER - in->length);
    size_t length =
        sw_tcp_read(in, (struct iovec){in->buffer + in->length, capacity}, (struct iovec){0});
    in->length += length;
    if (length > 0)
        deliver(in);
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

static void read_encrypted(sw_tcp_in_t *in)
{
    sw_tcp_t *tcp = sw_tcp_of(&in->base);
    sw_tcp_session_t *session = in->session;
    uint8_t *records = sw_tcp_buffer_get(tcp);
    if (!records) {
        sw_tcp_in_end(in, sw_fail_memory());
        return;
    }
    sw_records_prepare(&session->records);
    size_t length =
        sw_tcp_read(in, (struct iovec){records + session->partial_length, SW_TCP_MAX_DATA / 2},
                    (struct iovec){0});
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
            sw_tcp_in_broken(in, errno);
        session->output = NULL;
        session->output_capacity = session->output_length = 0;
    }
    sw_tcp_buffer_put(tcp, &records);
}

void sw_tcp_receive(sw_watch_t *socket)
{
    sw_tcp_in_t *in = sw_container(socket, sw_tcp_in_t, socket);
    sw_tcp_t *tcp = sw_tcp_of(&in->base);
    /* Such bytes are about to be taken out, and the same poll then tries the socket. */
    if (in->ended || (in->peeked > 0 && sw_tcp_is_tried(in) && !in->settling))
        return;
    if (!in->buffer && !(in->buffer = sw_tcp_buffer_get(tcp))) {
        sw_tcp_in_end(in, sw_fail_memory());
        return;
    }
    for (int turn = 0; turn < READS_PER_POLL && !in->ended; turn++) {
        if (in->session)
            read_encrypted(in);
        else
            read_plain(in);
        if (!in->filled)
            break;
    }
    sw_tcp_plan_read(in);
    if (in->length == 0)
        sw_tcp_buffer_put(tcp, &in->buffer);
}
