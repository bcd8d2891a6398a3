/* A running UROM service on the test plugins, and workers on it. */
#ifndef TESTS_DOCA_UROM_FIXTURE_H
#define TESTS_DOCA_UROM_FIXTURE_H

#include "doca/kit.h"
#include "plugin.h"

#include <doca_urom.h>

#define PLUGINS BUILD_DIR "/tests/doca/urom/"

typedef struct doca_urom_worker_cmd_task command_t;

enum { ECHO_ID = 1, SHUT_ID = 2, TWIN_ID = 4, INFLIGHT = 4, MAX_WORKERS = 4 };

typedef struct {
    struct doca_dev *dev;
    struct doca_pe *pe;
    struct doca_urom_service *service;
} site_t;

typedef struct {
    struct doca_pe *pe;
    struct doca_urom_worker *worker;
    struct doca_ctx *ctx;
    command_t *reported;
} hand_t;

/* Returns what the start gave. */
doca_error_t site_open(site_t *site);
void site_close(site_t *site);

/* An idle worker with an engine of its own. The start returns the state that it settles in. */
void hand_open(hand_t *hand, const site_t *site, uint64_t plugins);
enum doca_ctx_states hand_start(hand_t *hand);
void hand_close(hand_t *hand);

command_t *post_command(hand_t *hand, uint64_t plugin, request_t request);

/* The status of the next command to be reported, which is then released but stays in `reported`. */
doca_error_t next_answer(hand_t *hand);

/* Runs a command, and copies its response if it succeeds. */
doca_error_t ask(hand_t *hand, uint64_t plugin, request_t request, void *response, size_t length);

#endif
