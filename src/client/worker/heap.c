#include "client/worker/heap.h"

#include "memory/heap/heap.h"

#include <sidewire/heap.h>
#include <stdlib.h>

typedef struct {
    sw_owned_t owned;
    sw_list_t node;
    sw_worker_t *worker;
    sw_heap_slot_t slot;
    bool closed;
} member_t;

static pthread_mutex_t members_lock = PTHREAD_MUTEX_INITIALIZER;
static sw_list_t members;
static atomic_bool announced; /* the heap exists, and every member has been told */

/* The parent's workers are not the child's, and the lock's holder did not come along. */
static void forget_members(void)
{
    members_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    sw_list_init(&members);
}

static void watch_forks(void)
{
    sw_list_init(&members);
    pthread_atfork(NULL, NULL, forget_members);
}

static void lock_members(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&members_lock);
}

/* A worker that cannot map the heap still reaches it, as it does malloc memory. */
static void tell(member_t *member)
{
    sw_worker_t *worker = member->worker;
    sw_message_t request = sw_control_request(SW_CONTROL_REGION_ADD);
    if (sw_heap_attach(&member->slot, &request) != SW_OK) {
        sw_message_free(&request);
        return;
    }
    pthread_mutex_lock(&worker->owned_lock);
    member->owned.revoked = member->slot.revoked;
    pthread_mutex_unlock(&worker->owned_lock);
    if (sw_worker_control(worker, &request, NULL) == SW_OK)
        sw_worker_widen(worker, &worker->mapped, sw_heap_base, member->slot.length);
}

/* A killed worker's peers learn only from its slot that their transfers are void, so that stays. */
static void release(sw_owned_t *owned)
{
    member_t *member = sw_container(owned, member_t, owned);
    if (member->closed)
        sw_heap_detach(&member->slot);
    free(member);
}

sw_status_t sw_heap_add_worker(sw_worker_t *worker)
{
    if (worker->placement->in_program || worker->placement->remote)
        return SW_OK;
    member_t *member = malloc(sizeof *member);
    if (!member)
        return sw_fail_memory();
    *member = (member_t){.owned = {.release = release, .event = -1}, .worker = worker};
    sw_worker_own(worker, &member->owned);
    lock_members();
    sw_list_append(&members, &member->node);
    if (announced)
        tell(member);
    pthread_mutex_unlock(&members_lock);
    return SW_OK;
}

void sw_heap_remove_worker(sw_worker_t *worker, bool closed)
{
    lock_members();
    sw_list_each (member, &members, member_t, node) {
        if (member->worker == worker) {
            member->closed = closed;
            sw_list_remove(&member->node);
        }
    }
    pthread_mutex_unlock(&members_lock);
}

static sw_status_t announce(void)
{
    sw_status_t status = sw_heap_open();
    if (status != SW_OK)
        return status;
    lock_members();
    if (!announced) {
        sw_list_each (member, &members, member_t, node)
            tell(member);
    }
    announced = true;
    pthread_mutex_unlock(&members_lock);
    return SW_OK;
}

sw_status_t sw_heap_alloc(size_t length, size_t alignment, void **address)
{
    if (!address)
        return sw_fail_null(__func__);
    if (alignment & (alignment - 1))
        return sw_fail(SW_ERR_INVALID, "an alignment is a power of two, not %zu", alignment);
    sw_status_t status = announced ? SW_OK : announce();
    return status == SW_OK ? sw_heap_take(length, alignment, address) : status;
}
