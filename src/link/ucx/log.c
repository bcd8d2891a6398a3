/* Keeps UCX from printing on our behalf. Its log is the whole process's, and the program may use
 * UCX too (through MPI, say), so only what it says inside our calls is held back. */
#include "base/error.h"
#include "link/ucx/ucx.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucs/debug/log_def.h>

_Thread_local unsigned sw_ucx_depth;
static _Thread_local char complaint[SW_ERROR_MAX / 2];
static bool whole_process;

static ucs_log_func_rc_t on_log(const char *file, unsigned line, const char *function,
                                ucs_log_level_t level, const ucs_log_component_config_t *component,
                                const char *format, va_list arguments)
{
    (void)file, (void)line, (void)function, (void)component;
    if (level == UCS_LOG_LEVEL_FATAL || level > UCS_LOG_LEVEL_WARN ||
        (sw_ucx_depth == 0 && !whole_process))
        return UCS_LOG_FUNC_RC_CONTINUE;
    if (level == UCS_LOG_LEVEL_ERROR && !*complaint)
        vsnprintf(complaint, sizeof complaint, format, arguments);
    return UCS_LOG_FUNC_RC_STOP;
}

static void install(void)
{
    if (!getenv("UCX_LOG_LEVEL") && !getenv("UCX_LOG_FILE"))
        ucs_log_push_handler(on_log);
}

void sw_ucx_hush(bool own_process)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (own_process && !whole_process)
        whole_process = true;
    pthread_once(&once, install);
    sw_ucx_forgive();
}

void sw_ucx_forgive(void)
{
    *complaint = '\0';
}

sw_status_t sw_ucx_fail(sw_status_t status, const char *what, ucs_status_t cause)
{
    sw_fail(status, "UCX %s cannot %s: %s", ucp_get_version_string(), what,
            *complaint ? complaint : ucs_status_string(cause));
    *complaint = '\0';
    return status;
}
