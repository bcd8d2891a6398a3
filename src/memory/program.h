/* How a worker process reaches its program's malloc memory: by process_vm_readv where the kernel
 * allows that, and otherwise by asking a thread of the program to stage the data. A remote worker
 * brings its own way. */
#ifndef SW_MEMORY_PROGRAM_H
#define SW_MEMORY_PROGRAM_H

#include "base/segment.h"

#include <sidewire/plugin.h>
#include <sys/types.h>

#define SW_STAGE_BYTES (256 * 1024)

typedef sw_status_t sw_remote_copy_fn(void *context, const sw_piece_t *piece, void *local,
                                      bool to_program);

typedef struct {
    pid_t pid;                   /* 0 once the kernel has refused */
    uint64_t *paths;             /* bytes, by sw_data_path_t */
    uint64_t guard, guard_value; /* see sw_program_guard() */
    int stage_socket;
    sw_segment_t stage;
    sw_remote_copy_fn *remote_copy;
    void *context;
} sw_program_memory_t;

/* The program's side: a random word at a random address. A pid outlasts exec, and may be reused, so
 * the worker touches this word in every copy, which fails in any other program. */
const uint64_t *sw_program_guard(void);

/* Tries the kernel's way on the program's guard, which holds `expected`, and keeps it if it
 * works. A failure's text is the reason for staging. */
sw_status_t sw_program_memory_probe(sw_program_memory_t *program, pid_t pid, uint64_t address,
                                    uint64_t expected);

/* As sw_host_read() and sw_host_write(). */
sw_status_t sw_program_memory_move(sw_program_memory_t *program, const sw_piece_t *piece,
                                   void *local, bool to_program);

/* The failure for a range that the program does not have. */
sw_status_t sw_program_memory_refusal(uint64_t address, size_t length, bool to_program);

/* Copies within this process, with a false instead of a crash for a bad address. `stage_file`, of
 * at least that length, is for where the kernel refuses process_vm_readv. */
bool sw_program_memory_copy_own(int stage_file, uint64_t address, void *local, size_t length,
                                bool to_program);

/* The program's side: answers one request. SW_ERR_CLOSED once the worker is gone. */
sw_status_t sw_program_memory_serve(int stage_socket, int stage_file);

/* Frees what serving has kept on this thread. */
void sw_program_memory_end(void);

#endif
