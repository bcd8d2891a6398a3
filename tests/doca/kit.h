/* What the DOCA tests share. They use the DOCA headers as a program would. */
#ifndef TESTS_DOCA_KIT_H
#define TESTS_DOCA_KIT_H

#include <doca_buf_inventory.h>
#include <doca_dev.h>
#include <doca_log.h>
#include <doca_mmap.h>
#include <doca_pe.h>
#include <doca_rdma.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "support/harness.h"

#define OK(call) assert_string_equal(doca_error_get_name(call), "DOCA_SUCCESS")
#define GIVES(call, error) assert_string_equal(doca_error_get_name(call), "DOCA_ERROR_" #error)
#define TEST(name) static void name(__attribute__((unused)) void **state)

enum {
    REMOTE_ALL = DOCA_ACCESS_FLAG_LOCAL_READ_WRITE | DOCA_ACCESS_FLAG_RDMA_READ |
                 DOCA_ACCESS_FLAG_RDMA_WRITE | DOCA_ACCESS_FLAG_RDMA_ATOMIC
};

extern const union doca_data no_data;

/* The first device, which is the loopback one. */
struct doca_dev *open_device(void);

struct doca_mmap *make_map(struct doca_dev *dev, void *address, size_t length, uint32_t access);
struct doca_mmap *import_map(struct doca_dev *dev, struct doca_mmap *map);

enum doca_ctx_states state_of(struct doca_ctx *ctx);

/* Calls progress until it returns 1. */
void progress_once(struct doca_pe *pe);
void progress_to(struct doca_pe *pe, struct doca_ctx *ctx, enum doca_ctx_states state);

/* Progress returns 0 for a while. */
void expect_calm(struct doca_pe *pe);

/* Whether the engine's descriptor becomes readable in time. */
bool is_notified(struct doca_pe *pe, int timeout_ms);

/* A state callback, and the digits of the states that it has seen entered since the last look. */
void note_state(const union doca_data user_data, struct doca_ctx *ctx,
                enum doca_ctx_states previous, enum doca_ctx_states next);
const char *states_seen(void);

/* Whether the library has logged `text` since the last look. The first call starts listening. */
bool has_logged(const char *text);

/* Runs `body` in a process of its own. Each side has one end of a socket of packets. */
typedef struct {
    int pid, socket;
} child_t;

child_t start_child(void (*body)(int socket));
void kill_child(child_t child);
void await_child(child_t child); /* which must have returned from its body */

/* A port that was free on the loopback address a moment ago. */
uint16_t free_port(void);

#ifdef __cplusplus
}
#endif

#endif
