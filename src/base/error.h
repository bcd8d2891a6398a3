/* The per-thread error text. sw_fail() itself is public, since plugins use it too. */
#ifndef SW_BASE_ERROR_H
#define SW_BASE_ERROR_H

#include <sidewire/plugin.h>

#define SW_ERROR_MAX 512

/* As sw_fail(), adding errno's text and choosing the status from errno. Never returns SW_OK. */
sw_status_t sw_fail_errno(const char *format, ...) __attribute__((format(printf, 1, 2), cold));

/* For the errno with which a process or a thread failed to start. */
sw_status_t sw_fail_start(int error, const char *what) __attribute__((cold));

static inline sw_status_t sw_fail_canceled(void)
{
    return sw_fail(SW_ERR_CANCELED, "the command was canceled");
}

static inline sw_status_t sw_fail_memory(void)
{
    sw_fail(SW_ERR_NO_MEMORY, "out of memory");
    return SW_ERR_NO_MEMORY;
}

static inline sw_status_t sw_fail_null(const char *function)
{
    sw_fail(SW_ERR_INVALID, "%s was given a null pointer", function);
    return SW_ERR_INVALID;
}

/* Keeps a failure's text while clean-up makes calls that may fail in turn. */
typedef struct {
    sw_status_t status;
    char text[SW_ERROR_MAX];
} sw_failure_t;

void sw_failure_keep(sw_failure_t *failure, sw_status_t status);

static inline sw_status_t sw_failure_raise(const sw_failure_t *failure)
{
    if (failure->status != SW_OK)
        sw_fail(failure->status, "%s", failure->text);
    return failure->status;
}

/* A status that arrived from elsewhere, forced to be a failure that no caller takes for "retry". */
static inline sw_status_t sw_foreign_failure(int64_t status)
{
    return status < SW_ERR_AGAIN && status > -1000 ? (sw_status_t)status : SW_ERR_PROTOCOL;
}

#endif
