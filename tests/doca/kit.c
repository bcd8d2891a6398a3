#include "kit.h"

#include "base/clock.h"

#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

const union doca_data no_data;

static char states[64];

struct doca_dev *open_device(void)
{
    struct doca_devinfo **list;
    struct doca_dev *dev;
    uint32_t count;
    OK(doca_devinfo_create_list(&list, &count));
    OK(doca_dev_open(list[0], &dev));
    OK(doca_devinfo_destroy_list(list));
    return dev;
}

struct doca_mmap *make_map(struct doca_dev *dev, void *address, size_t length, uint32_t access)
{
    struct doca_mmap *map;
    OK(doca_mmap_create(&map));
    OK(doca_mmap_set_permissions(map, access));
    OK(doca_mmap_add_dev(map, dev));
    OK(doca_mmap_set_memrange(map, address, length));
    OK(doca_mmap_start(map));
    return map;
}

struct doca_mmap *import_map(struct doca_dev *dev, struct doca_mmap *map)
{
    const void *desc;
    size_t length;
    OK(doca_mmap_export_rdma(map, dev, &desc, &length));
    assert_in_range(length, 1, 512);
    void *copy = memcpy(malloc(length), desc, length);
    struct doca_mmap *imported;
    OK(doca_mmap_create_from_export(NULL, copy, length, dev, &imported));
    free(copy);
    return imported;
}

enum doca_ctx_states state_of(struct doca_ctx *ctx)
{
    enum doca_ctx_states state;
    OK(doca_ctx_get_state(ctx, &state));
    return state;
}

void progress_once(struct doca_pe *pe)
{
    for (sw_deadline_t end = sw_deadline_ms(PATIENCE_MS); !doca_pe_progress(pe); usleep(50))
        assert_true(sw_now() < end);
}

void progress_to(struct doca_pe *pe, struct doca_ctx *ctx, enum doca_ctx_states state)
{
    while (state_of(ctx) != state)
        progress_once(pe);
}

void expect_calm(struct doca_pe *pe)
{
    for (int i = 0; i < 30; i++, usleep(1000))
        assert_int_equal(doca_pe_progress(pe), 0);
}

bool is_notified(struct doca_pe *pe, int timeout_ms)
{
    struct pollfd fd = {.events = POLLIN};
    OK(doca_pe_get_notification_handle(pe, &fd.fd));
    return poll(&fd, 1, timeout_ms) == 1;
}

void note_state(const union doca_data user_data, struct doca_ctx *ctx,
                enum doca_ctx_states previous, enum doca_ctx_states next)
{
    (void)user_data;
    assert_int_equal(state_of(ctx), next);
    assert_int_not_equal(previous, next);
    size_t length = strlen(states);
    snprintf(states + length, sizeof states - length, "%d", next);
}

const char *states_seen(void)
{
    static char seen[sizeof states];
    memcpy(seen, states, sizeof seen);
    *states = '\0';
    return seen;
}

bool has_logged(const char *text)
{
    static FILE *file;
    static char *logged;
    static size_t length, looked;
    if (!file) {
        struct doca_log_backend *backend;
        file = open_memstream(&logged, &length);
        OK(doca_log_backend_create_with_file_sdk(file, &backend));
    }
    fflush(file);
    bool found = strstr(logged + looked, text);
    if (!found)
        print_message("the log has no \"%s\" in: %s\n", text, logged + looked);
    looked = length;
    return found;
}

child_t start_child(void (*body)(int socket))
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends), 0);
    fflush(NULL);
    pid_t pid = fork();
    assert_true(pid >= 0);
    close(ends[pid != 0]);
    if (pid == 0) {
        harness_in_child();
        body(ends[1]);
        _exit(0);
    }
    return (child_t){pid, ends[0]};
}

static int reap(child_t child)
{
    int status;
    close(child.socket);
    assert_int_equal(waitpid(child.pid, &status, 0), child.pid);
    return status;
}

void kill_child(child_t child)
{
    kill(child.pid, SIGKILL);
    assert_int_equal(reap(child), SIGKILL);
}

void await_child(child_t child)
{
    assert_int_equal(reap(child), 0);
}

uint16_t free_port(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(bind(fd, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}), 0);
    close(fd);
    return ntohs(address.sin_port);
}
