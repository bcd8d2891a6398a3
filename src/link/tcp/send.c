/* Packing frames into packets, and handing them to the kernel.
 *
 * An eager send completes as soon as its frame is committed, and the program may then exit. So a
 * link takes such a frame only if the kernel is known to have room for it. Of a longer frame, whose
 * command waits for the peer's answer, a part may stay behind in `unsent`. */
#include "link/tcp/tcp.h"

#include <errno.h>
#include <linux/sock_diag.h>
#include <sys/uio.h>

enum {
    /* Enough to hide the system call, and few enough for both ends to overlap. */
    FRAMES_PER_PACKET = 512,
    PACKET_COST = 2048, /* what the kernel charges for a packet beside its bytes, at most */
    SHORT_FRAME = 64,   /* these have the last of the room, since answers must get out */
    KEPT_ROOM = 16384
};

static sw_tcp_out_t *out_of(const sw_link_t *base)
{
    return sw_container(base, sw_tcp_out_t, base);
}

/* ---- The socket --------------------------------------------------------------------------- */

void sw_tcp_out_watch(sw_tcp_out_t *out, bool blocked)
{
    if (out->blocked == blocked || out->state == SW_TCP_FAILED)
        return;
    out->blocked = blocked;
    sw_status_t status = sw_poller_add(&sw_tcp_of(&out->base)->poller, &out->socket,
                                       EPOLLIN | (blocked ? EPOLLOUT : 0));
    if (status != SW_OK)
        sw_tcp_out_fail(out, status);
}

/* How many bytes the kernel took. After a failure that is all of them, since none will ever go. */
static size_t send_parts(sw_tcp_out_t *out, struct iovec *parts, size_t count)
{
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = count};
    ssize_t sent = count == 1 ? send(out->socket.fd, parts->iov_base, parts->iov_len, MSG_NOSIGNAL)
                              : sendmsg(out->socket.fd, &message, MSG_NOSIGNAL);
    if (sw_likely(sent >= 0))
        return (size_t)sent;
    if (errno == EAGAIN)
        return 0;
    sw_tcp_out_broken(out, errno);
    return SIZE_MAX;
}

static void send_rest(sw_tcp_out_t *out)
{
    size_t length = out->unsent_end - out->unsent_start;
    size_t sent =
        length ? send_parts(out, &(struct iovec){out->unsent + out->unsent_start, length}, 1) : 0;
    if (sw_unlikely(sent < length)) {
        out->unsent_start += sent;
        out->room = 0;
        sw_tcp_out_watch(out, true);
        return;
    }
    sw_tcp_buffer_put(sw_tcp_of(&out->base), &out->unsent);
    out->unsent_start = out->unsent_end = 0;
}

void sw_tcp_send_unsent(sw_tcp_out_t *out)
{
    if (out->state == SW_TCP_OPEN && out->unsent)
        send_rest(out);
    if (out->state == SW_TCP_OPEN && !out->unsent)
        sw_tcp_out_watch(out, false);
}

static bool need_unsent(sw_tcp_out_t *out)
{
    if (!out->unsent)
        out->unsent = sw_tcp_buffer_get(sw_tcp_of(&out->base));
    if (!out->unsent)
        sw_tcp_out_fail(out, sw_fail_memory());
    return out->unsent;
}

/* With no parts, it continues the handshake. */
bool sw_tcp_encrypt(sw_tcp_out_t *out, const struct iovec *parts, size_t count)
{
    sw_tcp_session_t *session = out->session;
    if (!need_unsent(out))
        return false;
    session->output = out->unsent;
    session->output_length = out->unsent_end;
    session->output_capacity = SW_TCP_BUFFER;
    sw_status_t status =
        parts ? sw_tcp_session_write(session, parts, count) : sw_tcp_session_shake(session);
    out->unsent_end = session->output_length;
    if (status == SW_OK || (status == SW_ERR_AGAIN && !parts))
        return true;
    sw_tcp_out_fail(out, sw_fail(SW_ERR_PEER_LOST, "the link over %s failed: %s",
                                 out->base.transport->name, sw_error()));
    return false;
}

static void send_packet(sw_tcp_out_t *out, struct iovec *parts, size_t count, size_t length)
{
    out->room -= sw_min(out->room, length + PACKET_COST);
    out->early -= sw_min(out->early, length);
    if (out->state != SW_TCP_OPEN)
        return;
    if (out->session) {
        if (sw_tcp_encrypt(out, parts, count)) {
            send_rest(out);
            sw_records_prepare(&out->session->records);
        }
        return;
    }
    size_t sent = send_parts(out, parts, count);
    if (sw_likely(sent >= length) || !need_unsent(out))
        return;
    for (size_t i = 0; i < count; i++) {
        size_t skipped = sw_min(sent, parts[i].iov_len);
        memcpy(out->unsent + out->unsent_end, (const uint8_t *)parts[i].iov_base + skipped,
               parts[i].iov_len - skipped);
        out->unsent_end += parts[i].iov_len - skipped;
        sent -= skipped;
    }
    out->room = 0;
    sw_tcp_out_watch(out, true);
}

/* By the kernel's own rule for waking a writer, so that a refusal is always followed by a wake-up.
 */
SW_RARE bool measure_room(sw_tcp_out_t *out, size_t bytes)
{
    uint32_t memory[SK_MEMINFO_VARS];
    if (getsockopt(out->socket.fd, SOL_SOCKET, SO_MEMINFO, memory, &(socklen_t){sizeof memory})) {
        out->room = SW_TCP_MAX_PACKET;
        return true;
    }
    size_t queued = memory[SK_MEMINFO_WMEM_QUEUED];
    size_t vacant = memory[SK_MEMINFO_SNDBUF] - sw_min(queued, memory[SK_MEMINFO_SNDBUF]);
    out->room = vacant - vacant / 8; /* each segment has a header too */
    if (out->room >= bytes + KEPT_ROOM || vacant >= queued / 2)
        return true;
    sw_tcp_out_watch(out, true);
    return false;
}

/* Whether a new packet may begin, with a frame of this size. */
static bool has_room(sw_tcp_out_t *out, size_t bytes)
{
    if (sw_unlikely(out->state != SW_TCP_OPEN || out->unsent))
        return false;
    if (out->session && !out->session->tls.secured &&
        (!out->session->tls.early || bytes > out->early))
        return false;
    return out->room >= bytes + (bytes <= SHORT_FRAME ? PACKET_COST : KEPT_ROOM) ||
           (!out->blocked && measure_room(out, bytes));
}

/* ---- Packing ------------------------------------------------------------------------------ */

static uint8_t *first_frame(const sw_tcp_out_t *out)
{
    return out->packet + sizeof(sw_tcp_packet_t);
}

static size_t used(const sw_tcp_out_t *out)
{
    return out->base.cursor ? (size_t)(out->base.cursor - first_frame(out)) : 0;
}

bool sw_tcp_gather(sw_link_t *base, void *room, const void *data, size_t length)
{
    sw_tcp_out_t *out = out_of(base);
    if (out->session || out->gap_count == SW_TCP_MAX_GAPS)
        return false;
    out->gaps[out->gap_count].room = room;
    out->gaps[out->gap_count++].data = (struct iovec){(void *)data, length};
    return true;
}

SW_RARE void send_gathered(sw_tcp_out_t *out, uint8_t *packet, size_t length)
{
    struct iovec parts[2 * SW_TCP_MAX_GAPS + 1];
    size_t count = 0;
    uint8_t *at = packet;
    for (unsigned i = 0; i < out->gap_count; i++) {
        parts[count++] = (struct iovec){at, (size_t)(out->gaps[i].room - at)};
        parts[count++] = out->gaps[i].data;
        at = out->gaps[i].room + out->gaps[i].data.iov_len;
    }
    parts[count++] = (struct iovec){at, (size_t)(packet + length - at)};
    out->gap_count = 0;
    send_packet(out, parts, count, length);
}

void sw_tcp_flush(sw_link_t *base, bool frames)
{
    (void)frames;
    sw_tcp_out_t *out = out_of(base);
    uint8_t *packet = out->packet;
    if (!packet)
        return;
    sw_tcp_packet_t header = {.length = (uint32_t)used(out)};
    out->packet = base->cursor = base->limit = NULL;
    out->budget = 0;
    memcpy(packet, &header, sizeof header);
    size_t length = sizeof header + header.length;
    if (sw_unlikely(out->gap_count > 0))
        send_gathered(out, packet, length);
    else if (header.length > 0)
        send_packet(out, &(struct iovec){packet, length}, 1, length);
    sw_tcp_buffer_put(sw_tcp_of(base), &packet);
}

static size_t budget_with(const sw_tcp_out_t *out, size_t padded)
{
    size_t most = sw_min(out->room - sw_min(out->room, KEPT_ROOM), SW_TCP_MAX_PACKET);
    if (out->session && !out->session->tls.secured)
        most = sw_min(most, out->early);
    return sw_max(out->budget, sw_min(padded * FRAMES_PER_PACKET, most));
}

void *sw_tcp_reserve(sw_link_t *base, size_t bytes)
{
    sw_tcp_out_t *out = out_of(base);
    size_t padded = sw_round_up(bytes, 8);
    if (used(out) + padded > budget_with(out, padded))
        sw_tcp_flush(base, true);
    base->limit = base->cursor; /* the frame may be abandoned, and so may the offer of more room */
    if (!base->cursor && !has_room(out, padded))
        return NULL;
    if (!out->packet && !(out->packet = sw_tcp_buffer_get(sw_tcp_of(base)))) {
        sw_tcp_out_fail(out, sw_fail_memory());
        return NULL;
    }
    uint8_t *room = first_frame(out) + used(out);
    memset(room + padded - 8, 0, 8); /* padding must not carry old memory off the host */
    return room;
}

void sw_tcp_commit(sw_link_t *base, size_t bytes)
{
    sw_tcp_out_t *out = out_of(base);
    size_t padded = sw_round_up(bytes, 8);
    out->budget = sw_max(budget_with(out, padded), used(out) + padded);
    base->cursor = first_frame(out) + used(out) + padded;
    base->limit = first_frame(out) + out->budget;
}

sw_status_t sw_tcp_send_zero_copy(sw_link_t *base, sw_frame_header_t header, const void *head,
                                  const void *data, uint64_t ahead)
{
    (void)ahead;
    static const uint8_t padding[8];
    sw_tcp_out_t *out = out_of(base);
    size_t bytes = sw_frame_bytes(header);
    size_t padded = sw_round_up(bytes, 8);
    sw_tcp_flush(base, true);
    if (!has_room(out, padded))
        return SW_ERR_AGAIN;

    struct {
        sw_tcp_packet_t packet;
        sw_frame_header_t frame;
        uint8_t head[SW_MAX_FRAME_HEAD];
    } front = {.packet = {(uint32_t)padded, true}, .frame = header};
    sw_copy(front.head, head, header.head_length);
    struct iovec parts[] = {{&front, sizeof front.packet + sizeof header + header.head_length},
                            {(void *)data, header.data_length},
                            {(void *)padding, padded - bytes}};
    send_packet(out, parts, padded > bytes ? 3 : 2, sizeof front.packet + padded);
    return SW_OK;
}
