#include "memory/program.h"

#include "base/error.h"
#include "base/path.h"
#include "base/socket.h"
#include "base/system.h"
#include "base/util.h"
#include "memory/gpu/proxy.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

typedef struct {
    uint64_t kind, address, length;
} stage_request_t;

sw_status_t sw_program_memory_refusal(uint64_t address, size_t length, bool to_program)
{
    return sw_fail(SW_ERR_RANGE,
                   "%zu bytes at 0x%" PRIx64 " are not %s memory of the program (GPU memory must "
                   "be in a region)",
                   length, address, to_program ? "writable" : "readable");
}

static uint64_t *guard;

/* Far from where the kernel puts mappings by itself, so that no other program has memory there. */
static void make_guard(void)
{
    const uint64_t far = 1ull << 36;
    uint64_t random = sw_now();
    sw_random(&random, sizeof random);
    uintptr_t hint = ((uintptr_t)&guard - far - random % far) & ~(sw_page_size() - 1);
    void *page = mmap((void *)hint, sizeof *guard, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    static uint64_t unguarded;
    guard = page == MAP_FAILED ? &unguarded : page;
    *guard = random;
}

const uint64_t *sw_program_guard(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_guard);
    return guard;
}

/* Returns 0 or an errno, which is ESRCH if the guard is gone. One call works on one address space
 * and stops at its first fault, so the guard goes first. */
static int copy_by_kernel(sw_program_memory_t *program, uint64_t address, void *local,
                          size_t length, bool to_program)
{
    size_t done = 0;
    do {
        struct iovec here[] = {{&program->guard_value, sizeof *guard},
                               {(char *)local + done, length - done}};
        struct iovec there[] = {{(void *)(uintptr_t)program->guard, sizeof *guard},
                                {(void *)(uintptr_t)(address + done), length - done}};
        ssize_t moved = to_program ? process_vm_writev(program->pid, here, 2, there, 2, 0)
                                   : process_vm_readv(program->pid, here, 2, there, 2, 0);
        if (moved < 0)
            return errno == EFAULT ? ESRCH : errno;
        if ((size_t)moved == sizeof *guard && length > 0)
            return EFAULT;
        done += (size_t)moved - sizeof *guard;
    } while (done < length);
    return 0;
}

static sw_status_t fail_ended(void)
{
    return sw_fail(SW_ERR_PEER_LOST, "its program has ended"); /* only peers are left to tell */
}

static sw_status_t copy_by_stage(sw_program_memory_t *program, uint64_t address, uint8_t *local,
                                 size_t length, bool to_program)
{
    for (size_t done = 0; done < length; done += SW_STAGE_BYTES) {
        stage_request_t request = {to_program ? SW_STAGE_WRITE : SW_STAGE_READ, address + done,
                                   sw_min(length - done, SW_STAGE_BYTES)};
        if (to_program)
            memcpy(program->stage.data, local + done, request.length);

        /* No deadline: a stopped program may go on, and the service ends us if it dies. */
        uint8_t copied = 0;
        unsigned fd_count;
        if (sw_packet_send(program->stage_socket, &request, sizeof request, NULL, 0, SW_NEVER) ||
            !sw_fd_wait(program->stage_socket, POLLIN, SW_NEVER) ||
            sw_packet_receive(program->stage_socket, &copied, 1, NULL, 0, &fd_count))
            return fail_ended();
        if (!copied)
            return sw_program_memory_refusal(address, length, to_program);
        if (!to_program)
            memcpy(local + done, program->stage.data, request.length);
        program->paths[SW_BY_PROGRAM_STAGED] += request.length;
    }
    return SW_OK;
}

sw_status_t sw_program_memory_probe(sw_program_memory_t *program, pid_t pid, uint64_t address,
                                    uint64_t expected)
{
    program->pid = 0;
    if (pid == 0)
        return sw_fail(SW_ERR_UNSUPPORTED, "the program is in another pid namespace");
    sw_program_memory_t trial = {.pid = pid, .guard = address, .guard_value = ~expected};
    errno = copy_by_kernel(&trial, address, &trial, 0, false);
    if (trial.guard_value != expected)
        return sw_fail_errno(
            "the kernel refuses process_vm_readv (see kernel.yama.ptrace_scope and "
            "the container's seccomp profile)");
    program->pid = pid;
    program->guard = address;
    program->guard_value = expected;
    return SW_OK;
}

static sw_status_t copy_nearby(sw_program_memory_t *program, uint64_t address, void *local,
                               size_t length, bool to_program)
{
    if (program->pid != 0) {
        errno = copy_by_kernel(program, address, local, length, to_program);
        if (errno == 0) {
            program->paths[SW_BY_PROGRAM_VM] += length;
            return SW_OK;
        }
        if (errno == EFAULT || errno == EINVAL)
            return sw_program_memory_refusal(address, length, to_program);
        if (errno == ESRCH)
            return fail_ended();
        /* A program can take the permission away at any time, by naming another ptracer. */
        program->pid = 0;
    }
    return copy_by_stage(program, address, local, length, to_program);
}

sw_status_t sw_program_memory_move(sw_program_memory_t *program, const sw_piece_t *piece,
                                   void *local, bool to_program)
{
    if (program->remote_copy)
        return program->remote_copy(program->context, piece, local, to_program);
    return copy_nearby(program, piece->address, local, piece->length, to_program);
}

bool sw_program_memory_copy_own(int stage_file, uint64_t address, void *local, size_t length,
                                bool to_program)
{
    uint64_t word = 0; /* a process cannot outlive itself, so any word will do for a guard */
    sw_program_memory_t self = {.pid = getpid(), .guard = (uintptr_t)&word};
    int error = copy_by_kernel(&self, address, local, length, to_program);
    if (error == 0 || error == EFAULT || error == EINVAL)
        return error == 0;
    void *memory = (void *)(uintptr_t)address;
    return pwrite(stage_file, to_program ? local : memory, length, 0) == (ssize_t)length &&
           pread(stage_file, to_program ? memory : local, length, 0) == (ssize_t)length;
}

sw_status_t sw_program_memory_serve(int stage_socket, int stage_file)
{
    union {
        sw_proxy_request_t on_gpu;
        stage_request_t on_host;
    } packet = {0};
    int file = -1;
    unsigned fd_count;
    sw_status_t status =
        sw_packet_receive(stage_socket, &packet, sizeof packet, &file, 1, &fd_count);
    if (packet.on_gpu.kind == SW_STAGE_GPU) {
        /* The worker would wait for ever, and takes this for the program's end. */
        if (status != SW_OK || (status = sw_proxy_serve(&packet.on_gpu, file)) != SW_OK)
            shutdown(stage_socket, SHUT_RDWR);
        return status;
    }
    if (status != SW_OK)
        return status;
    stage_request_t request = packet.on_host;

    /* Through the file rather than a mapping, so that a bad address is an error, not a crash. */
    void *memory = (void *)(uintptr_t)request.address;
    size_t length = sw_min(request.length, SW_STAGE_BYTES);
    ssize_t moved = request.kind == SW_STAGE_WRITE ? pread(stage_file, memory, length, 0)
                                                   : pwrite(stage_file, memory, length, 0);
    uint8_t copied = moved == (ssize_t)request.length;
    return sw_packet_send(stage_socket, &copied, 1, NULL, 0, SW_NEVER);
}

void sw_program_memory_end(void)
{
    sw_proxy_end();
}
