/* The frames of the engine and of every built-in plugin, edited on their way between ranks. */
#include "rig/system.h"
#include "rig/traffic.h"

void fuzz(void)
{
    sw_worker_options_t options = {.size = sizeof options, .placement = SW_WORKER_INLINE};
    run_traffic(&options, AT_FRAMES, true);
}
