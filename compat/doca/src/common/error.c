/* Error codes: their names, and their counterparts among Sidewire's. */
#include "common/error.h"

#include "base/util.h"

#include <doca_version.h>

#define ERROR(name, text) [DOCA_ERROR_##name] = {"DOCA_ERROR_" #name, text}

static const struct {
    const char *name, *text;
} errors[] = {
    [DOCA_SUCCESS] = {"DOCA_SUCCESS", "Success"},
    ERROR(UNKNOWN, "Unknown error"),
    ERROR(NOT_PERMITTED, "Operation not permitted"),
    ERROR(IN_USE, "Still in use"),
    ERROR(NOT_SUPPORTED, "Not supported"),
    ERROR(AGAIN, "Try again later"),
    ERROR(INVALID_VALUE, "Invalid value"),
    ERROR(NO_MEMORY, "Out of memory, or the pool is empty"),
    ERROR(INITIALIZATION, "Could not be set up"),
    ERROR(TIME_OUT, "Timed out"),
    ERROR(SHUTDOWN, "Stopped before it finished"),
    ERROR(CONNECTION_RESET, "The other side closed or died"),
    ERROR(CONNECTION_ABORTED, "The connection could not be made"),
    ERROR(CONNECTION_INPROGRESS, "Still connecting"),
    ERROR(NOT_CONNECTED, "Not connected"),
    ERROR(NO_LOCK, "Could not take a lock"),
    ERROR(NOT_FOUND, "Not found"),
    ERROR(IO_FAILED, "The transfer failed"),
    ERROR(BAD_STATE, "Not allowed in this state"),
    ERROR(UNSUPPORTED_VERSION, "Unsupported version"),
    ERROR(OPERATING_SYSTEM, "A system call failed"),
    ERROR(DRIVER, "A driver call failed"),
    ERROR(UNEXPECTED, "Unexpected result"),
    ERROR(ALREADY_EXIST, "Already exists"),
    ERROR(FULL, "No room left"),
    ERROR(EMPTY, "Nothing there"),
    ERROR(IN_PROGRESS, "In progress"),
    ERROR(TOO_BIG, "Too big"),
    ERROR(AUTHENTICATION, "Authentication failed"),
    ERROR(BAD_CONFIG, "Bad configuration"),
    ERROR(SKIPPED, "Skipped"),
};

const char *doca_error_get_name(doca_error_t error)
{
    return (size_t)error < sw_count(errors) ? errors[error].name : "unrecognized error code";
}

const char *doca_error_get_descr(doca_error_t error)
{
    return (size_t)error < sw_count(errors) ? errors[error].text : "Unrecognized error code";
}

const char *doca_version_runtime(void)
{
    return DOCA_VERSION_STRING;
}

static doca_error_t translate(sw_status_t status)
{
    switch (status) {
    case SW_ERR_INVALID:
        return DOCA_ERROR_INVALID_VALUE;
    case SW_ERR_NO_MEMORY:
        return DOCA_ERROR_NO_MEMORY;
    case SW_ERR_LIMIT:
    case SW_ERR_FULL:
        return DOCA_ERROR_FULL;
    case SW_ERR_NOT_FOUND:
        return DOCA_ERROR_NOT_FOUND;
    case SW_ERR_EXISTS:
        return DOCA_ERROR_ALREADY_EXIST;
    case SW_ERR_UNSUPPORTED:
        return DOCA_ERROR_NOT_SUPPORTED;
    case SW_ERR_SYSTEM:
        return DOCA_ERROR_OPERATING_SYSTEM;
    case SW_ERR_TIMEOUT:
        return DOCA_ERROR_TIME_OUT;
    case SW_ERR_CANCELED:
        return DOCA_ERROR_SHUTDOWN;
    case SW_ERR_TRUNCATED:
    case SW_ERR_RANGE:
    case SW_ERR_ACCESS:
    case SW_ERR_KEY:
        return DOCA_ERROR_IO_FAILED;
    case SW_ERR_PROTOCOL:
    case SW_ERR_REFUSED:
        return DOCA_ERROR_CONNECTION_ABORTED;
    case SW_ERR_CLOSED:
    case SW_ERR_PEER_LOST:
    case SW_ERR_WORKER_LOST:
    case SW_ERR_SERVICE_LOST:
        return DOCA_ERROR_CONNECTION_RESET;
    case SW_ERR_FORKED:
        return DOCA_ERROR_BAD_STATE;
    default:
        return DOCA_ERROR_UNKNOWN;
    }
}

doca_error_t sd_check_at(sw_status_t status, const char *file, int line, const char *function)
{
    if (status == SW_OK)
        return DOCA_SUCCESS;
    if (status == SW_ERR_AGAIN)
        return DOCA_ERROR_AGAIN;
    sd_log_line(status == SW_ERR_CANCELED ? DOCA_LOG_LEVEL_DEBUG : DOCA_LOG_LEVEL_ERROR, file, line,
                function, "%s", sw_error());
    return translate(status);
}
