#include "base/error.h"

#include "base/util.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

static _Thread_local char last_error[SW_ERROR_MAX];

const char *sw_error(void)
{
    return last_error;
}

const char *sw_version(void)
{
    return SW_VERSION;
}

const char *sw_status_name(sw_status_t status)
{
#define NAME(constant) [SW_PENDING - (constant)] = #constant
    static const char *const names[] = {
        NAME(SW_PENDING),         NAME(SW_OK),
        NAME(SW_ERR_AGAIN),       NAME(SW_ERR_INVALID),
        NAME(SW_ERR_NO_MEMORY),   NAME(SW_ERR_LIMIT),
        NAME(SW_ERR_NOT_FOUND),   NAME(SW_ERR_EXISTS),
        NAME(SW_ERR_UNSUPPORTED), NAME(SW_ERR_SYSTEM),
        NAME(SW_ERR_TIMEOUT),     NAME(SW_ERR_CANCELED),
        NAME(SW_ERR_TRUNCATED),   NAME(SW_ERR_RANGE),
        NAME(SW_ERR_ACCESS),      NAME(SW_ERR_KEY),
        NAME(SW_ERR_PROTOCOL),    NAME(SW_ERR_REFUSED),
        NAME(SW_ERR_CLOSED),      NAME(SW_ERR_PEER_LOST),
        NAME(SW_ERR_WORKER_LOST), NAME(SW_ERR_SERVICE_LOST),
        NAME(SW_ERR_FORKED),      NAME(SW_ERR_FULL),
    };
#undef NAME
    uint64_t index = (uint64_t)((int64_t)SW_PENDING - status);
    return index < sw_count(names) ? names[index] : "an unknown status";
}

sw_status_t sw_fail(sw_status_t status, const char *format, ...)
{
    /* Formatted aside, because the old text is often one of the arguments. */
    char text[SW_ERROR_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(last_error, text, strlen(text) + 1);
    return status;
}

/* The setting that an errno means has run out, or NULL. */
static const char *limit_behind(int error)
{
    switch (error) {
    case EMFILE:
        return "`ulimit -n`";
    case ETOOMANYREFS:
        return "`ulimit -n`, which also bounds a user's descriptors in flight";
    case ENFILE:
        return "`sysctl fs.file-max`";
    case EFBIG:
        return "`ulimit -f`, which also bounds shared memory";
    default:
        return NULL;
    }
}

sw_status_t sw_fail_errno(const char *format, ...)
{
    int error = errno;
    char what[SW_ERROR_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);

    char buffer[128];
    const char *why = strerror_r(error, buffer, sizeof buffer);
    const char *limit = limit_behind(error);
    if (limit)
        return sw_fail(SW_ERR_LIMIT, "%s: %s (raise the limit with %s)", what, why, limit);
    return sw_fail(error == ENOMEM ? SW_ERR_NO_MEMORY : SW_ERR_SYSTEM, "%s: %s", what, why);
}

sw_status_t sw_fail_start(int error, const char *what)
{
    errno = error;
    sw_status_t status = sw_fail_errno("cannot start %s", what);
    if (error != EAGAIN)
        return status;
    return sw_fail(SW_ERR_LIMIT, "%s (see `ulimit -u`, `ulimit -v` and the cgroup's pids.max)",
                   last_error);
}

void sw_failure_keep(sw_failure_t *failure, sw_status_t status)
{
    failure->status = status;
    snprintf(failure->text, sizeof failure->text, "%s", status == SW_OK ? "" : last_error);
}
