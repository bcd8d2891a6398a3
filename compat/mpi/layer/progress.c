/* Taking completions, and what a caller does when there are none. */
#include "base/clock.h"
#include "request.h"

#include <sched.h>
#include <stdio.h>

enum {
    /* A deep queue is slower, since its rings outgrow the cache. But MPI lets a program keep any
     * number of requests open, so a full queue gives way to a deeper one. */
    FIRST_DEPTH = 2048,
    DEEPER_BITS = 3,
    MOST_QUEUES = 4,

    /* In idle turns. Most waits end before the first poke, which would only delay them. */
    POKE_EVERY = 64, /* in one wait: a few microseconds */
    CROWDED_POKE_EVERY = 8,
    YIELD_EVERY = 16 * POKE_EVERY /* in all; it pokes too */
};

typedef struct {
    sw_queue_t *queue;
    size_t open, depth;
} queue_t;

static queue_t queues[MOST_QUEUES], *newest = queues;
static request_t *abandoned; /* done, and to be freed once the lock is released */
static atomic_uint idle_turns, idle_turns_settled; /* the second, as of the last completion */

static sw_status_t add_queue(queue_t *queue, size_t depth)
{
    sw_queue_options_t options = {.size = sizeof options, .depth = depth};
    sw_status_t status = sw_queue_create(layer.worker, &options, &queue->queue);
    if (status == SW_OK) {
        queue->depth = depth;
        newest = queue;
        layer.queue = queue->queue;
    }
    return status;
}

sw_status_t queues_start(void)
{
    return add_queue(queues, FIRST_DEPTH);
}

void queues_stop(void)
{
    layer.queue = NULL;
    memset(queues, 0, sizeof queues);
}

int explain_failure(const char *message)
{
    fprintf(stderr, "sidewire mpi: rank %u: %s\n", sw_domain_rank(layer.domain), message);
    return MPI_ERR_OTHER;
}

SW_RARE void note_failure(request_t *request, const sw_completion_t *done)
{
    if (done->status == SW_ERR_CANCELED && (request->state & CANCELED))
        request->error = WITHDRAWN;
    else if (done->status == SW_ERR_TRUNCATED)
        request->error = MPI_ERR_TRUNCATE;
    else
        request->error = explain_failure(done->message);
}

SW_ALWAYS_INLINE void settle(const sw_completion_t *done)
{
    request_t *request = (request_t *)(uintptr_t)(done->cookie & ~(uint64_t)COOKIE_RECEIVES);
    if (done->cookie & COOKIE_RECEIVES) {
        request->got.peer = done->flags & SW_GOT_NOTHING ? SW_PEER_NONE : done->peer;
        request->got.tag = (int)(uint32_t)done->tag;
        request->got.length += done->length;
    }
    if (sw_unlikely(done->status != SW_OK))
        note_failure(request, done);
    int open = atomic_load_explicit(&request->open, memory_order_relaxed) - 1;
    if (sw_unlikely(request->state & ABANDONED) && open == 0) {
        request->next = abandoned;
        abandoned = request;
    }
    /* Pairs with request_is_done(), after which the request may be gone. */
    atomic_store_explicit(&request->open, open, memory_order_release);
}

SW_ALWAYS_INLINE bool take_from(queue_t *queue)
{
    sw_completion_t done;
    if (queue->open == 0 || sw_poll(queue->queue, &done) != SW_OK)
        return false;
    queue->open--;
    layer.settled++;
    if (sw_likely(!(done.flags & SW_GOT_NOTHING)))
        atomic_store_explicit(&idle_turns_settled,
                              atomic_load_explicit(&idle_turns, memory_order_relaxed),
                              memory_order_relaxed);
    settle(&done);
    return true;
}

static bool take_one(void)
{
    for (queue_t *queue = newest; !take_from(queue); queue--)
        if (queue == queues)
            return false;
    return true;
}

/* Nothing orders two queues, so the last command on the old one shows when the worker has started
 * all the others. If there can be no deeper queue, posts wait for room. */
SW_RARE void deepen(void)
{
    if (take_one() || newest + 1 == queues + MOST_QUEUES)
        return;
    request_t last = {.open = 1};
    if (sw_probe(layer.queue, layer.first_peer + sw_domain_rank(layer.domain), 0, SW_TAG_EXACT,
                 NULL, SW_NO_WAIT, (uintptr_t)&last) != SW_OK)
        return;
    newest->open++;
    while (last.open > 0)
        take_one();
    add_queue(newest + 1, newest->depth << DEEPER_BITS);
}

SW_HOT int request_posted(request_t *request, sw_status_t status)
{
    if (sw_unlikely(status != SW_OK))
        return explain_failure(sw_error());
    /* Relaxed: only the lock's holder writes it. */
    int open = atomic_load_explicit(&request->open, memory_order_relaxed);
    atomic_store_explicit(&request->open, open + 1, memory_order_relaxed);
    request->queue = layer.queue;
    if (sw_unlikely(++newest->open == newest->depth - 1))
        deepen();
    return MPI_SUCCESS;
}

SW_RARE void free_abandoned(request_t *request)
{
    for (request_t *next; request; request = next) {
        next = request->next;
        request_result(request, MPI_STATUS_IGNORE);
        request_destroy(request);
    }
}

/* A thread that waits would otherwise keep the lock from one that has something to post. */
static bool lock_if_free(void)
{
    return !layer.threaded || (!layer.locking && pthread_mutex_trylock(&layer.mutex) == 0);
}

bool progress_alone(void)
{
    if (!lock_if_free())
        return false;
    bool took = take_one();
    unlock();
    return took;
}

SW_RARE bool progress_slowly(void)
{
    if (!lock_if_free())
        return false;
    bool took = take_one();
    request_t *done = abandoned;
    abandoned = NULL;
    unlock();
    free_abandoned(done);
    return took;
}

SW_HOT bool progress(void)
{
    if (sw_unlikely(layer.threaded || newest != queues))
        return progress_slowly();
    bool took = take_from(queues);
    return (sw_unlikely(abandoned) && progress_slowly()) || took;
}

/* A probe that finds a message makes no progress, and the MPI carries none in the scope. */
void poke(void)
{
    int found;
    OWN(Iprobe)(MPI_ANY_SOURCE, 0, layer.scope, &found, MPI_STATUS_IGNORE);
}

void idle(idler_t idler)
{
    /* Relaxed, here and in take_from(): threads may lose each other's turns. */
    unsigned turns = atomic_load_explicit(&idle_turns, memory_order_relaxed);
    unsigned waited = turns - atomic_load_explicit(&idle_turns_settled, memory_order_relaxed);
    /* A pause counts as a turn, so that the pokes grow no rarer. */
    unsigned step = 1 + (idler == IDLE_WAITING && !layer.crowded ? sw_back_off(waited) : 0);
    turns += step;
    atomic_store_explicit(&idle_turns, turns, memory_order_relaxed);
    bool due = (layer.crowded ? turns % CROWDED_POKE_EVERY : turns % YIELD_EVERY) < step;
    bool pokes = due || (waited + step) % POKE_EVERY < step;
    if (pokes)
        poke();
    if (due || (layer.crowded && idler == IDLE_WAITING) || (layer.threaded && pokes))
        sched_yield();
}

/* Some programs test between every few steps of their work, and a look at all the links takes
 * longer than those. Once a wait has lasted for microseconds, a fraction of one more is little. */
SW_HOT bool polls_too_often(uint64_t *next_look)
{
    enum { AFTER_TURNS = 16, LOOK_EVERY_NS = 500 };
    /* Relaxed: there are no threads. */
    if (layer.threaded || atomic_load_explicit(&idle_turns, memory_order_relaxed) -
                                  atomic_load_explicit(&idle_turns_settled, memory_order_relaxed) <
                              AFTER_TURNS)
        return false;
    uint64_t now = sw_now();
    if (now < *next_look)
        return true;
    *next_look = now + LOOK_EVERY_NS;
    return false;
}

void make_room(void)
{
    if (take_one())
        return;
    unlock();
    idle(IDLE_WAITING);
    lock();
}
