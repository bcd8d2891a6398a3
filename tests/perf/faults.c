/* Spoils some of the tool's transfers as $FAULT says, to show that it notices. */
#include <dlfcn.h>
#include <sidewire/sidewire.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { VICTIM = 50 };

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static bool is(const char *fault)
{
    const char *chosen = getenv("FAULT");
    return chosen && strcmp(chosen, fault) == 0;
}

/* The tool's own barriers are not quiet, and are left alone. */
static const void *spoil(const void *buffer, size_t length, unsigned flags)
{
    static uint8_t copy[1 << 16];
    static unsigned calls;
    if (!(flags & SW_QUIET) || length == 0 || length > sizeof copy)
        return buffer;
    bool victim = ++calls == VICTIM;
    if (is("die") && victim)
        raise(SIGKILL);
    if (!is("last-byte") && !((is("one-stamp") || is("one-tail")) && victim))
        return buffer;
    memcpy(copy, buffer, length);
    copy[is("one-stamp") ? 0 : length - 1] ^= 1;
    return copy;
}

sw_status_t sw_send(sw_queue_t *queue, sw_peer_t peer, uint64_t tag, const void *buffer,
                    size_t length, unsigned flags, uint64_t cookie)
{
    return REAL(sw_send)(queue, peer, tag, spoil(buffer, length, flags), length, flags, cookie);
}

sw_status_t sw_send_imm(sw_queue_t *queue, sw_peer_t peer, uint64_t tag, uint32_t immediate,
                        const void *buffer, size_t length, unsigned flags, uint64_t cookie)
{
    immediate += is("one-stamp") && immediate == VICTIM;
    return REAL(sw_send_imm)(queue, peer, tag, immediate,
                             is("last-byte") ? spoil(buffer, length, flags) : buffer, length, flags,
                             cookie);
}

sw_status_t sw_put(sw_queue_t *queue, sw_peer_t peer, sw_remote_t target, const void *buffer,
                   size_t length, unsigned flags, uint64_t cookie)
{
    return REAL(sw_put)(queue, peer, target, spoil(buffer, length, flags), length, flags, cookie);
}

sw_status_t sw_put_signal(sw_queue_t *queue, sw_peer_t peer, sw_remote_t target, const void *buffer,
                          size_t length, sw_remote_t signal, uint64_t value, unsigned flags,
                          uint64_t cookie)
{
    return REAL(sw_put_signal)(queue, peer, target, spoil(buffer, length, flags), length, signal,
                               value, flags, cookie);
}

sw_status_t sw_get(sw_queue_t *queue, sw_peer_t peer, sw_remote_t source, void *buffer,
                   size_t length, unsigned flags, uint64_t cookie)
{
    return REAL(sw_get)(queue, peer, source, buffer, length - (is("last-byte") ? 2 : 0), flags,
                        cookie);
}

sw_status_t sw_atomic(sw_queue_t *queue, sw_peer_t peer, sw_remote_t target, sw_atomic_op_t op,
                      uint64_t operand, uint64_t compare, unsigned flags, uint64_t cookie)
{
    operand += is("one-stamp") && cookie == VICTIM;
    return REAL(sw_atomic)(queue, peer, target, op, operand, compare, flags, cookie);
}

/* A receiver that is slow to take the timed round's one message, long after it was sent. */
sw_status_t sw_recv(sw_queue_t *queue, sw_peer_t peer, uint64_t tag, uint64_t mask, void *buffer,
                    size_t length, unsigned flags, uint64_t cookie)
{
    static unsigned rounds;
    if (is("slow-receiver") && tag >> 63 == 0 && ++rounds == 2)
        usleep(500000);
    return REAL(sw_recv)(queue, peer, tag, mask, buffer, length, flags, cookie);
}
