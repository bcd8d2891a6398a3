/* Taking bytes out of an incoming link's socket, and choosing when.
 *
 * A socket that carries nothing back acknowledges with packets of its own, each of which costs half
 * as much as a short message. Linux sends one for every two short packets, but only once the socket
 * is empty. So short packets are only peeked at, and several are then taken out together.
 *
 * Those bytes keep the socket readable, so epoll reports only arrivals. A link therefore stays
 * among the transport's `unsettled`, and is read again in due time, until a read finds nothing. */
#include "base/clock.h"
#include "link/tcp/tcp.h"

#include <errno.h>
#include <netinet/tcp.h>

enum {
    HELD_PACKETS = 4, /* the smallest congestion window that BBR leaves a sender */
    HOLD_NS = 500000, /* what a sender with a smaller one may have to wait */
    ANSWER_NS = 2000  /* in which a program may answer, and should not find its worker busy */
};

/* The other socket may have a better reason, and reports both. */
void sw_tcp_in_broken(sw_tcp_in_t *in, int error)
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

/* A plain recv() takes less time than one with several parts, by more than a short copy does. */
static ssize_t read_after_peeked(sw_tcp_in_t *in, struct iovec first, struct iovec second,
                                 int flags)
{
    uint8_t *again = sw_tcp_of(&in->base)->read_again;
    if (second.iov_len > 0) {
        struct iovec parts[] = {{again, in->peeked}, first, second};
        return recvmsg(in->socket.fd,
                       &(struct msghdr){.msg_iov = parts, .msg_iovlen = sw_count(parts)}, flags);
    }
    if (in->peeked == 0)
        return recv(in->socket.fd, first.iov_base, first.iov_len, flags);
    ssize_t count = recv(in->socket.fd, again, in->peeked + first.iov_len, flags);
    if (count > (ssize_t)in->peeked)
        memcpy(first.iov_base, again + in->peeked, (size_t)count - in->peeked);
    return count;
}

/* The kernel forgets this whenever an acknowledgement has waited for its timer. */
static void delay_acknowledgements(sw_tcp_in_t *in)
{
    uint64_t now = sw_tcp_of(&in->base)->now;
    if (in->acks_set != now)
        setsockopt(in->socket.fd, IPPROTO_TCP, TCP_QUICKACK, &(int){0}, sizeof(int));
    in->acks_set = now;
}

size_t sw_tcp_read(sw_tcp_in_t *in, struct iovec first, struct iovec second)
{
    sw_tcp_t *tcp = sw_tcp_of(&in->base);
    bool peek = !in->settling && in->length == 0 && in->last_read < SW_TCP_SHORT_READ &&
                in->peeked < SW_TCP_SHORT_READ;
    if (second.iov_len == 0 && (peek || in->peeked > 0))
        first.iov_len = sw_min(first.iov_len, SW_TCP_FIRST_READ);
    ssize_t count = read_after_peeked(in, first, second, peek ? MSG_PEEK : 0);
    in->filled = false;
    if (count <= 0) {
        sw_list_remove(&in->unsettled);
        if (count == 0 || errno != EAGAIN)
            sw_tcp_in_broken(in, count < 0 ? errno : 0);
        return 0;
    }
    if (sw_list_empty(&in->unsettled)) {
        sw_list_append(&tcp->unsettled, &in->unsettled);
        in->due = SW_NEVER;
    }
    size_t length = (size_t)count - sw_min((size_t)count, in->peeked);
    in->peeked = in->peeked + length - (peek ? 0 : (size_t)count);
    if (length == 0)
        return 0;
    if (peek)
        delay_acknowledgements(in);
    if (in->out && in->out->state == SW_TCP_FAILED)
        in->out->ticks = 0; /* its report waits for as long as frames keep coming */
    in->filled = length == first.iov_len + second.iov_len;
    tcp->stirred = true;
    return in->last_read = length;
}

static bool holds_enough(const sw_tcp_in_t *in)
{
    const sw_tcp_session_t *session = in->session;
    /* The rest of a packet or of the handshake may be waiting for an acknowledgement. */
    if (in->length > 0 || (session && (session->partial_length > 0 || !session->tls.secured)))
        return true;
    /* Trying a socket that holds bytes would keep its lock from the next packet for too long. */
    return in->packets >= HELD_PACKETS || in->peeked >= SW_TCP_SHORT_READ || sw_tcp_is_tried(in);
}

void sw_tcp_plan_read(sw_tcp_in_t *in)
{
    if (in->peeked == 0)
        in->packets = 0;
    bool soon = in->peeked > 0 && holds_enough(in);
    if (sw_list_empty(&in->unsettled) || (in->due != SW_NEVER && !soon && !in->filled))
        return;
    sw_tcp_t *tcp = sw_tcp_of(&in->base);
    in->due = in->filled ? 0 : sw_min(in->due, sw_now() + (soon ? ANSWER_NS : HOLD_NS));
    tcp->first_due = sw_min(tcp->first_due, in->due);
}

/* This leaves what has come since, and so saves its acknowledgement too. */
static bool discard_peeked(sw_tcp_in_t *in)
{
    /* TCP copies nothing, but a sanitizer expects it to. */
    ssize_t count = recv(in->socket.fd, sw_tcp_of(&in->base)->read_again, in->peeked, MSG_TRUNC);
    in->peeked -= count > 0 ? (size_t)count : 0;
    return in->peeked == 0;
}

static void settle(sw_tcp_in_t *in)
{
    in->due = SW_NEVER;
    if (in->peeked > 0 && sw_tcp_is_tried(in) && discard_peeked(in)) {
        sw_tcp_plan_read(in);
        return;
    }
    in->settling = true;
    sw_tcp_receive(&in->socket);
    in->settling = false;
}

void sw_tcp_settle(sw_tcp_t *tcp, bool all)
{
    uint64_t now = all ? SW_NEVER : sw_now();
    if (now < tcp->first_due)
        return;
    tcp->first_due = SW_NEVER;
    sw_list_each (in, &tcp->unsettled, sw_tcp_in_t, unsettled) {
        if (in->due <= now)
            settle(in);
        else
            tcp->first_due = sw_min(tcp->first_due, in->due);
        if (all && !sw_list_empty(&in->unsettled))
            settle(in);
    }
}
