/* Reading the malloc memory of a peer's program on this host, where the kernel allows it.
 *
 * It is never written: a worker that was held up could not know that the buffer had been handed
 * back meanwhile. A late read does no harm, and is found out afterwards by the program's token: a
 * random word that it clears before it takes its buffers back from a lost worker. The token also
 * proves that a pid, which may be reused or of another namespace, is that program's. */
#include "engine/peer/endpoint.h"
#include "plugins/common/host.h"

#include <errno.h>
#include <sys/uio.h>

bool sw_host_both_inline(sw_contact_t *contact)
{
    const sw_ep_t *ep = sw_plugin_ep_of(contact)->ep;
    return contact->maps && sw_runs_in_calls(ep->engine->config.placement) &&
           sw_runs_in_calls(ep->addr.head.placement);
}

bool sw_host_has_spare_cpu(const sw_host_t *host)
{
    const sw_engine_t *engine = host->engine;
    return engine->config.placement == SW_WORKER_ADAPTIVE &&
           atomic_load_explicit(&engine->page->helper_spin_ns, memory_order_relaxed) != 0;
}

bool sw_host_is_helped(const sw_host_t *host)
{
    return !host->engine->queues.in_call && sw_host_has_spare_cpu(host);
}

bool sw_host_expose(sw_host_t *host, uint64_t address, uint64_t length, sw_remote_t *place)
{
    const sw_engine_t *engine = host->engine;
    if (engine->config.token == 0 || sw_space_gpu_region(&engine->space, address, length))
        return false;
    *place = (sw_remote_t){engine->config.token, address};
    return true;
}

/* The range and then the token, in one call. Returns 0 or an errno. */
static int read_with_token(const sw_worker_addr_head_t *addr, sw_remote_t place, uint64_t length,
                           void *to)
{
    uint64_t token = 0;
    struct iovec here[] = {{to, length}, {&token, sizeof token}};
    struct iovec there[] = {{(void *)(uintptr_t)place.offset, length},
                            {(void *)(uintptr_t)addr->token_address, sizeof token}};
    if (process_vm_readv((pid_t)addr->program_pid, here, 2, there, 2, 0) < 0)
        return errno;
    return token == place.key ? 0 : EFAULT;
}

sw_status_t sw_host_fetch(sw_contact_t *contact, sw_remote_t place, uint64_t length, void *to)
{
    sw_ep_t *ep = sw_plugin_ep_of(contact)->ep;
    if (!contact->maps || !ep->in || ep->engine->config.token == 0 || place.key == 0 ||
        (place.key & SW_KEY_MAPPABLE))
        return SW_ERR_UNSUPPORTED;
    /* A refusal is remembered, since Yama logs each one. */
    if (ep->share.readable == SW_UNTRIED)
        ep->share.readable =
            read_with_token(&ep->addr.head, place, 0, to) ? SW_UNREADABLE : SW_READABLE;
    if (ep->share.readable == SW_UNREADABLE)
        return SW_ERR_UNSUPPORTED;

    int error = length > 0 ? read_with_token(&ep->addr.head, place, length, to) : 0;
    if (error == 0)
        ep->engine->page->stats.paths[SW_BY_PROCESS_VM] += length;
    else if (error != EFAULT)
        ep->share.readable = SW_UNREADABLE;
    /* A peer that has given up on us has handed its buffers back. Pairs with shm_close(). */
    atomic_thread_fence(memory_order_acquire);
    return error == 0 && !atomic_load_explicit(ep->in->ended, memory_order_relaxed)
               ? SW_OK
               : SW_ERR_UNSUPPORTED;
}
