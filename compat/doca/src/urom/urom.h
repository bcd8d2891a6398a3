/* A UROM service is a Sidewire service, and a UROM worker a process worker with the adapter.
 *
 * To Sidewire, worker id 0 means "choose" and group 0 is where the ungrouped go, while DOCA
 * programs use both as they are. So each is one higher there, which also turns ANY into 0. */
#ifndef SW_DOCA_UROM_H
#define SW_DOCA_UROM_H

#include "common/ctx.h"
#include "urom/protocol.h"

#include <stdatomic.h>

enum { SD_CPU_LIST_MAX = 5 * UCS_CPU_SETSIZE, SD_SERVICE_NAME_MAX = 272 };

struct doca_urom_service {
    sd_ctx_t ctx;
    sd_pool_t pool;
    uint32_t max_workers;
    size_t max_message;
    atomic_uint attached, started; /* workers, which any thread may have */

    /* Fixed while it runs. */
    sw_service_t *service;
    doca_cpu_set_t real_cpus, cpus; /* the second is what the program is told */
    size_t plugin_count;
    struct doca_urom_service_plugin_info plugins[SD_MAX_PLUGINS];
    uint64_t directories[SD_MAX_PLUGINS];
};

struct doca_urom_worker {
    sd_ctx_t ctx;
    sd_pool_t pool;
    struct doca_urom_service *service;
    uint64_t wanted_id, id, group, plugins;
    uint32_t max_inflight;
    doca_cpu_set_t cpus;
    char **env;

    /* From the start until IDLE. */
    size_t max_message;
    sw_worker_t *worker;
    uint32_t adapter;
    sw_list_t open; /* commands that await their notification */
};

/* command.c */
doca_error_t sd_commands_prepare(struct doca_urom_worker *worker);
const char *sd_command_fault(const sd_task_t *task);
doca_error_t sd_command_submit(sd_task_t *task);
void sd_command_complete(const sw_completion_t *done);

/* call.c: one of the adapter's commands, for set-up. It blocks. `length` may be NULL. */
typedef struct {
    sw_queue_t *queue;
    uint32_t adapter;
} sd_caller_t;

sw_status_t sd_caller_open(sw_worker_t *worker, sd_caller_t *caller);
sw_status_t sd_call(const sd_caller_t *caller, uint32_t op, const void *args, size_t args_length,
                    void *reply, size_t *length);

/* locate.c: leaves `name` empty unless a service file names a daemon. */
doca_error_t sd_service_locate(const struct doca_dev *dev, char name[SD_SERVICE_NAME_MAX]);

/* cpus.c */
doca_error_t sd_cpus_learn(struct doca_urom_service *service, const char *list);
doca_error_t sd_cpus_choose(const struct doca_urom_service *service, const doca_cpu_set_t *set,
                            char list[SD_CPU_LIST_MAX]);

#endif
