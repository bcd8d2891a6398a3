/* Failures: a DOCA code for the caller, and the cause in the library's log. */
#ifndef SW_DOCA_ERROR_H
#define SW_DOCA_ERROR_H

#include <doca_log.h>
#include <sidewire/sidewire.h>

/* Logs the cause and returns `error`. */
#define sd_fail(error, ...) (sd_log(DOCA_LOG_LEVEL_ERROR, __VA_ARGS__), (doca_error_t)(error))
#define sd_log(level, ...) sd_log_line(level, __FILE__, __LINE__, __func__, __VA_ARGS__)

void sd_log_line(uint32_t level, const char *file, int line, const char *function,
                 const char *format, ...) __attribute__((format(printf, 5, 6), cold));

/* The code for a Sidewire call's result. A failure is logged with sw_error(). */
#define sd_check(status) sd_check_at(status, __FILE__, __LINE__, __func__)
doca_error_t sd_check_at(sw_status_t status, const char *file, int line, const char *function);

/* What -l and --sdk-log-level set. */
void sd_log_set_level(bool library, uint32_t level);

/* The body of a getter with one result. */
#define SD_GET(object, out, value)                                                                 \
    do {                                                                                           \
        if (!(object) || !(out))                                                                   \
            return DOCA_ERROR_INVALID_VALUE;                                                       \
        *(out) = (value);                                                                          \
        return DOCA_SUCCESS;                                                                       \
    } while (0)

#endif
