/* Moving offloaded operations while the program waits in one of the MPI's own calls, such as a
 * fence or a reduction of its own. Otherwise a peer would wait for the helper, which takes
 * milliseconds when no CPU is spare. Open MPI and MPICH 5 can call out from their progress loops.
 */
#include "request.h"

#include <dlfcn.h>

static atomic_bool hooked;
static pthread_t main_thread;

/* An MPI may have a progress thread, although the program has asked for no threads. */
static bool run_hook(void)
{
    return hooked && (layer.threaded || pthread_equal(pthread_self(), main_thread)) &&
           progress_alone();
}

#ifdef OPEN_MPI

static int on_progress(void)
{
    return run_hook();
}

static void attach(void)
{
    int (*add)(int (*)(void)) = (__typeof__(add))dlsym(RTLD_DEFAULT, "opal_progress_register");
    if (add)
        add(on_progress);
}

#else

/* MPICH's names for these are missing from the headers of its relatives. */
enum { KEEP_POLLING = 0, DONE = 1, NO_STREAM = 0x3c000000 };

static int on_progress(void *task)
{
    (void)task;
    run_hook();
    return hooked ? KEEP_POLLING : DONE;
}

static void attach(void)
{
    int (*add)(int (*)(void *), void *, int) =
        (__typeof__(add))dlsym(RTLD_DEFAULT, "PMPIX_Async_start");
    int version;
    PMPI_Get_version(&version, &(int){0});
    if (add && version >= 5)
        add(on_progress, NULL, NO_STREAM);
}

#endif

void hook_start(void)
{
    main_thread = pthread_self();
    hooked = true;
    attach();
}

/* MPICH waits for the hook to end before it runs the callback in which the layer stops. */
WRAPPER(Finalize, void)
{
    hooked = false;
    return NATIVE(Finalize)();
}
