/* Telling a forked child from its parent. */
#include "client/client.h"

unsigned sw_generation;
static pthread_mutex_t global_lock = PTHREAD_MUTEX_INITIALIZER;

void sw_global_lock(void)
{
    pthread_mutex_lock(&global_lock);
}

void sw_global_unlock(void)
{
    pthread_mutex_unlock(&global_lock);
}

static void in_child(void)
{
    sw_generation++;
    sw_global_unlock();
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(sw_global_lock, sw_global_unlock, in_child);
}
