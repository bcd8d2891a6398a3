/* The program's log and the library's. */
#include "common/error.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

struct doca_log_backend {
    struct doca_log_backend *next;
    FILE *file;
    _Atomic uint32_t level;
};

typedef struct {
    uint32_t level;
    const char *file, *function;
    int line;
} origin_t;

static atomic_bool standard;
static _Atomic uint32_t program_level = DOCA_LOG_LEVEL_INFO;
static _Atomic uint32_t
    library_level; /* from the command line, where it overrides the back ends' */
static struct doca_log_backend *_Atomic backends;

doca_error_t doca_log_backend_create_standard(void)
{
    standard = true;
    return DOCA_SUCCESS;
}

doca_error_t doca_log_backend_create_with_file_sdk(FILE *file, struct doca_log_backend **out)
{
    if (!file || !out)
        return DOCA_ERROR_INVALID_VALUE;
    struct doca_log_backend *backend = malloc(sizeof *backend);
    if (!backend)
        return DOCA_ERROR_NO_MEMORY;
    *backend = (struct doca_log_backend){backends, file, DOCA_LOG_LEVEL_WARNING};
    while (!atomic_compare_exchange_weak(&backends, &backend->next, backend))
        continue;
    *out = backend;
    return DOCA_SUCCESS;
}

doca_error_t doca_log_backend_create_with_fd_sdk(int fd, struct doca_log_backend **out)
{
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    FILE *file = copy < 0 ? NULL : fdopen(copy, "w");
    if (!file) {
        doca_error_t error =
            sd_fail(DOCA_ERROR_INVALID_VALUE, "cannot log to descriptor %d: %m", fd);
        if (copy >= 0)
            close(copy);
        return error;
    }
    doca_error_t error = doca_log_backend_create_with_file_sdk(file, out);
    if (error)
        fclose(file);
    return error;
}

doca_error_t doca_log_backend_set_sdk_level(struct doca_log_backend *backend, uint32_t level)
{
    if (!backend || level < DOCA_LOG_LEVEL_DISABLE || level > DOCA_LOG_LEVEL_TRACE)
        return DOCA_ERROR_INVALID_VALUE;
    backend->level = level;
    return DOCA_SUCCESS;
}

void sd_log_set_level(bool library, uint32_t level)
{
    *(library ? &library_level : &program_level) = level;
}

static void print(FILE *to, const origin_t *origin, const char *format, va_list arguments)
{
    static const char labels[][4] = {"CRT", "CRT", "CRT", "ERR", "WRN", "INF", "DBG", "TRC"};
    int error = errno;
    uint64_t now = sw_clock(CLOCK_REALTIME);
    struct tm time;
    localtime_r(&(time_t){(time_t)(now / (1000 * SW_MS))}, &time);
    const char *slash = strrchr(origin->file, '/');

    va_list copy;
    va_copy(copy, arguments);
    flockfile(to);
    fprintf(to, "[%02d:%02d:%02d:%06d][%d][DOCA][%s][%s:%d][%s] ", time.tm_hour, time.tm_min,
            time.tm_sec, (int)(now / SW_US % 1000000), (int)syscall(SYS_gettid),
            labels[origin->level / 10 % 8], slash ? slash + 1 : origin->file, origin->line,
            origin->function);
    errno = error; /* for %m */
    vfprintf(to, format, copy);
    fputc('\n', to);
    fflush(to); /* programs prompt with log lines */
    funlockfile(to);
    va_end(copy);
    errno = error;
}

void doca_log_line(uint32_t level, const char *file, int line, const char *function,
                   const char *format, ...)
{
    if (!standard || level > program_level)
        return;
    va_list arguments;
    va_start(arguments, format);
    print(level <= DOCA_LOG_LEVEL_WARNING ? stderr : stdout,
          &(origin_t){level, file, function, line}, format, arguments);
    va_end(arguments);
}

void sd_log_line(uint32_t level, const char *file, int line, const char *function,
                 const char *format, ...)
{
    origin_t origin = {level, file, function, line};
    uint32_t chosen = library_level;
    va_list arguments;
    va_start(arguments, format);
    for (struct doca_log_backend *backend = backends; backend; backend = backend->next)
        if (level <= (chosen ? chosen : backend->level))
            print(backend->file, &origin, format, arguments);
    /* A code alone cannot name the cause, so a program that logs at all hears of failures. */
    if (!backends && level <= (chosen ? chosen : standard ? DOCA_LOG_LEVEL_ERROR : 0))
        print(stderr, &origin, format, arguments);
    va_end(arguments);
}
