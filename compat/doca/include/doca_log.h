/* Logging, from any thread. Nothing is printed until a back end exists. */
#ifndef DOCA_LOG_H
#define DOCA_LOG_H

#include <doca_compat.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

DOCA_BEGIN_DECLS

struct doca_log_backend;

enum doca_log_level {
    DOCA_LOG_LEVEL_DISABLE = 10,
    DOCA_LOG_LEVEL_CRIT = 20,
    DOCA_LOG_LEVEL_ERROR = 30,
    DOCA_LOG_LEVEL_WARNING = 40,
    DOCA_LOG_LEVEL_INFO = 50,
    DOCA_LOG_LEVEL_DEBUG = 60,
    DOCA_LOG_LEVEL_TRACE = 70
};

/** The program's messages: warnings and worse to stderr, the rest to stdout. */
doca_error_t doca_log_backend_create_standard(void);

/** The library's messages, which name the cause of each failure. `file` or `fd` stays the caller's.
 */
doca_error_t doca_log_backend_create_with_file_sdk(FILE *file, struct doca_log_backend **backend);
doca_error_t doca_log_backend_create_with_fd_sdk(int fd, struct doca_log_backend **backend);
doca_error_t doca_log_backend_set_sdk_level(struct doca_log_backend *backend, uint32_t level);

/** What the macros call. */
void doca_log_line(uint32_t level, const char *file, int line, const char *function,
                   const char *format, ...) __attribute__((format(printf, 5, 6)));

/* A line names its file, so the source's name is not needed. */
#define DOCA_LOG_REGISTER(...)                                                                     \
    static const char doca_log_source[] __attribute__((unused)) = #__VA_ARGS__

#define DOCA_LOG(level, ...) doca_log_line(level, __FILE__, __LINE__, __func__, __VA_ARGS__)
#define DOCA_LOG_CRIT(...) DOCA_LOG(DOCA_LOG_LEVEL_CRIT, __VA_ARGS__)
#define DOCA_LOG_ERR(...) DOCA_LOG(DOCA_LOG_LEVEL_ERROR, __VA_ARGS__)
#define DOCA_LOG_WARN(...) DOCA_LOG(DOCA_LOG_LEVEL_WARNING, __VA_ARGS__)
#define DOCA_LOG_INFO(...) DOCA_LOG(DOCA_LOG_LEVEL_INFO, __VA_ARGS__)
#define DOCA_LOG_DBG(...) DOCA_LOG(DOCA_LOG_LEVEL_DEBUG, __VA_ARGS__)
#define DOCA_LOG_TRC(...) DOCA_LOG(DOCA_LOG_LEVEL_TRACE, __VA_ARGS__)

DOCA_END_DECLS

#endif
