#include <pthread.h>
#include <stddef.h>

/* If set, the handlers write to its first two bytes. */
__attribute__((visibility("default"))) char *handlers_buffer;

static void prepare(void)
{
    if (handlers_buffer)
        handlers_buffer[0] = 'p';
}

static void child(void)
{
    if (handlers_buffer)
        handlers_buffer[1] = 'c';
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(prepare, NULL, child);
}
