/* Threads that take turns, and the clock by which they wait. */
#include "input.h"
#include "system.h"

#include <poll.h>
#include <sys/epoll.h>
#include <ucontext.h>
#include <unistd.h>

enum { MAX_FIBERS = 12, STACK_BYTES = 512 * 1024 };

#define START_NS (1000000 * SW_MS)

void __sanitizer_start_switch_fiber(void **fake_stack, const void *bottom, size_t size);
void __sanitizer_finish_switch_fiber(void *fake_stack, const void **bottom, size_t *size);

typedef struct {
    bool alive, unjoined;
    sw_deadline_t wakes;
    void *(*run)(void *);
    void *argument;
    const void *stack;
    size_t stack_bytes;
    ucontext_t context;
} fiber_t;

static fiber_t fibers[MAX_FIBERS]; /* the first is libFuzzer's own thread */
static fiber_t *current = fibers, *previous;
static uint64_t now = START_NS;
static unsigned vain_turns; /* since one last got on */

void fibers_begin(void)
{
    now = START_NS;
    fibers[0].alive = true;
}

uint64_t elapsed_ms(void)
{
    return (now - START_NS) / SW_MS;
}

/* ---- Switching ---------------------------------------------------------------------------- */

static void switch_to_next(void)
{
    fiber_t *self = current;
    do
        current = current + 1 < fibers + MAX_FIBERS ? current + 1 : fibers;
    while (!current->alive);
    if (current == self)
        return;
    void *fake_stack = NULL;
    previous = self;
    __sanitizer_start_switch_fiber(self->alive ? &fake_stack : NULL, current->stack,
                                   current->stack_bytes);
    swapcontext(&self->context, &current->context);
    __sanitizer_finish_switch_fiber(fake_stack, &previous->stack, &previous->stack_bytes);
}

static void live(void)
{
    __sanitizer_finish_switch_fiber(NULL, &previous->stack, &previous->stack_bytes);
    current->run(current->argument);
    current->alive = false;
    vain_turns = 0;
    switch_to_next();
}

/* For a fiber that has looked in vain: true if it should look again. */
static bool pause_until(sw_deadline_t deadline)
{
    if (now >= deadline)
        return false;
    current->wakes = deadline;
    unsigned alive = 0;
    sw_deadline_t earliest = SW_NEVER;
    for (const fiber_t *fiber = fibers; fiber < fibers + MAX_FIBERS; fiber++) {
        alive += fiber->alive;
        earliest = fiber->alive ? sw_min(earliest, fiber->wakes) : earliest;
    }
    if (++vain_turns > alive) {
        require(earliest != SW_NEVER && "no deadlock");
        now = sw_max(now, earliest);
        vain_turns = 0;
    }
    switch_to_next();
    return true;
}

#define WAIT(condition, deadline)                                                                  \
    do {                                                                                           \
        sw_deadline_t until = (deadline);                                                          \
        for (vain_turns = 0; !(condition) && pause_until(until);) {                                \
        }                                                                                          \
        vain_turns = 0;                                                                            \
    } while (0)

void fibers_end(void)
{
    for (fiber_t *fiber = fibers + 1; fiber < fibers + MAX_FIBERS; fiber++) {
        WAIT(!fiber->alive, SW_NEVER);
        fiber->unjoined = false;
    }
}

/* ---- What the library calls ---------------------------------------------------------------- */

MOCK(sw_status_t, sw_thread_start, pthread_t *thread, const char *name, void *(*run)(void *),
     void *argument)
{
    static char stacks[MAX_FIBERS][STACK_BYTES];
    (void)name;
    size_t index = 1;
    while (index < MAX_FIBERS && fibers[index].unjoined)
        index++;
    if (index == MAX_FIBERS)
        return SW_ERR_LIMIT;
    fiber_t *fiber = &fibers[index];
    *fiber = (fiber_t){.alive = true,
                       .unjoined = true,
                       .run = run,
                       .argument = argument,
                       .stack = stacks[index],
                       .stack_bytes = STACK_BYTES};
    *thread = index;
    getcontext(&fiber->context);
    fiber->context.uc_stack = (stack_t){.ss_sp = stacks[index], .ss_size = STACK_BYTES};
    makecontext(&fiber->context, live, 0);
    fiber->context.uc_stack.ss_size = 0; /* or the sanitizer forgets the stack at every switch */
    return SW_OK;
}

MOCK(int, pthread_join, pthread_t thread, void **result)
{
    if (thread >= MAX_FIBERS)
        return __real_pthread_join(thread, result);
    WAIT(!fibers[thread].alive, SW_NEVER);
    fibers[thread].unjoined = false;
    return 0;
}

/* libFuzzer itself goes by the time of day. */
MOCK(int, clock_gettime, clockid_t clock, struct timespec *time)
{
    if (clock != CLOCK_MONOTONIC && clock != CLOCK_MONOTONIC_COARSE)
        return __real_clock_gettime(clock, time);
    now += SW_US;
    uint64_t told = clock == CLOCK_MONOTONIC ? now : now - now % (4 * SW_MS);
    *time = (struct timespec){(time_t)(told / (1000 * SW_MS)), (long)(told % (1000 * SW_MS))};
    return 0;
}

MOCK(int, poll, struct pollfd *fds, nfds_t count, int timeout_ms)
{
    int ready;
    WAIT((ready = __real_poll(fds, count, 0)), timeout_ms ? sw_deadline_ms(timeout_ms) : 0);
    return ready;
}

MOCK(int, epoll_wait, int fd, struct epoll_event *events, int capacity, int timeout_ms)
{
    int ready;
    WAIT((ready = __real_epoll_wait(fd, events, capacity, 0)),
         timeout_ms ? sw_deadline_ms(timeout_ms) : 0);
    return ready;
}

/* A nap is a step of some loop that polls, so a long one gets that over with. */
MOCK(int, nanosleep, const struct timespec *duration, struct timespec *left)
{
    if (gettid() != getpid())
        return __real_nanosleep(duration, left);
    WAIT(false, now + 20 * SW_MS);
    return 0;
}

MOCK(int, sched_yield, void)
{
    WAIT(false, now + 100 * SW_US);
    return 0;
}

/* The kernel's timers would go by its own clock, so none is ever set. */
MOCK(int, timerfd_settime, void)
{
    return 0;
}
