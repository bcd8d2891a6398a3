/* UROM: services start workers, workers run plugins' commands, and domains tell workers about each
 * other. All three are contexts, and their setters need an idle one. */
#ifndef DOCA_UROM_H
#define DOCA_UROM_H

#include <assert.h> /* programs expect it from here */
#include <doca_ctx.h>
#include <doca_urom_plugin.h>
#include <ucs/type/cpu_set.h>

DOCA_BEGIN_DECLS

struct doca_urom_domain;
struct doca_urom_service;
struct doca_urom_service_get_workers_by_gid_task;
struct doca_urom_worker;
struct doca_urom_worker_cmd_task;

typedef ucs_cpu_set_t doca_cpu_set_t;
#define doca_cpu_is_set(cpu, set) ucs_cpu_is_set(cpu, set)
#define DOCA_CPU_ZERO(set) UCS_CPU_ZERO(set)
#define DOCA_CPU_SET(cpu, set) UCS_CPU_SET(cpu, set)

#define DOCA_UROM_WORKER_ID_ANY UINT64_MAX
#define DOCA_UROM_PLUGIN_NAME_MAX_LEN 48

/* ---- Service: once it runs, any threads may start and stop workers on it ------------------ */

struct doca_urom_service_plugin_info {
    uint64_t id; /* a single bit */
    uint64_t version;
    char plugin_name[DOCA_UROM_PLUGIN_NAME_MAX_LEN];
};

doca_error_t doca_urom_service_create(struct doca_urom_service **service);
doca_error_t doca_urom_service_destroy(struct doca_urom_service *service);
struct doca_ctx *doca_urom_service_as_ctx(struct doca_urom_service *service);
doca_error_t doca_urom_service_set_dev(struct doca_urom_service *service, struct doca_dev *dev);
doca_error_t doca_urom_service_set_max_workers(struct doca_urom_service *service, uint32_t count);

/** For a command or a notification, with its header: 4096 by default, and at most 16384. */
doca_error_t doca_urom_service_set_max_comm_msg_size(struct doca_urom_service *service,
                                                     size_t size);

/** The plugins on UROM_PLUGIN_PATH. The array is the service's. */
doca_error_t doca_urom_service_get_plugins_list(struct doca_urom_service *service,
                                                const struct doca_urom_service_plugin_info **list,
                                                size_t *count);
doca_error_t doca_urom_service_get_cpuset(struct doca_urom_service *service, doca_cpu_set_t *set);

typedef void (*doca_urom_service_get_workers_by_gid_task_completion_cb_t)(
    struct doca_urom_service_get_workers_by_gid_task *task, union doca_data task_user_data,
    union doca_data ctx_user_data);

doca_error_t doca_urom_service_get_workers_by_gid_task_allocate_init(
    struct doca_urom_service *service, uint32_t gid,
    doca_urom_service_get_workers_by_gid_task_completion_cb_t callback,
    struct doca_urom_service_get_workers_by_gid_task **task);
struct doca_task *doca_urom_service_get_workers_by_gid_task_as_task(
    struct doca_urom_service_get_workers_by_gid_task *task);
size_t doca_urom_service_get_workers_by_gid_task_get_workers_count(
    struct doca_urom_service_get_workers_by_gid_task *task);
const uint64_t *doca_urom_service_get_workers_by_gid_task_get_worker_ids(
    struct doca_urom_service_get_workers_by_gid_task *task);
doca_error_t doca_urom_service_get_workers_by_gid_task_release(
    struct doca_urom_service_get_workers_by_gid_task *task);

/* ---- Worker: starting and stopping both finish in progress calls -------------------------- */

doca_error_t doca_urom_worker_create(struct doca_urom_worker **worker);
doca_error_t doca_urom_worker_destroy(struct doca_urom_worker *worker);
struct doca_ctx *doca_urom_worker_as_ctx(struct doca_urom_worker *worker);
doca_error_t doca_urom_worker_set_service(struct doca_urom_worker *worker,
                                          struct doca_urom_service *service);

/** A worker whose id is in use fails to start. */
doca_error_t doca_urom_worker_set_id(struct doca_urom_worker *worker, uint64_t id);
doca_error_t doca_urom_worker_get_id(struct doca_urom_worker *worker, uint64_t *id);
doca_error_t doca_urom_worker_set_gid(struct doca_urom_worker *worker, uint32_t gid);
doca_error_t doca_urom_worker_get_gid(struct doca_urom_worker *worker, uint32_t *gid);
doca_error_t doca_urom_worker_set_plugins(struct doca_urom_worker *worker, uint64_t plugins);
doca_error_t doca_urom_worker_set_max_inflight_tasks(struct doca_urom_worker *worker,
                                                     uint32_t count);
doca_error_t doca_urom_worker_set_cpuset(struct doca_urom_worker *worker, doca_cpu_set_t set);

/** Copies `count` strings of the form NAME=value. */
doca_error_t doca_urom_worker_set_env(struct doca_urom_worker *worker, char *const env[],
                                      size_t count);

/* ---- Commands: each gets one notification, and one callback serves success and failure ---- */

typedef void (*doca_urom_worker_cmd_task_completion_cb_t)(struct doca_urom_worker_cmd_task *task,
                                                          union doca_data task_user_data,
                                                          union doca_data ctx_user_data);

doca_error_t doca_urom_worker_cmd_task_allocate(struct doca_urom_worker *worker,
                                                struct doca_urom_worker_cmd_task **task);
doca_error_t doca_urom_worker_cmd_task_allocate_init(struct doca_urom_worker *worker,
                                                     uint64_t plugin,
                                                     struct doca_urom_worker_cmd_task **task);
void doca_urom_worker_cmd_task_set_plugin(struct doca_urom_worker_cmd_task *task, uint64_t plugin);
void doca_urom_worker_cmd_task_set_cb(struct doca_urom_worker_cmd_task *task,
                                      doca_urom_worker_cmd_task_completion_cb_t callback);

/** Its data part starts as the whole capacity: shorten it to what is to be sent. */
struct doca_buf *doca_urom_worker_cmd_task_get_payload(struct doca_urom_worker_cmd_task *task);

/** The notification without its header, or NULL if none came. */
struct doca_buf *doca_urom_worker_cmd_task_get_response(struct doca_urom_worker_cmd_task *task);

/** 32 bytes for the program's own use. */
void *doca_urom_worker_cmd_task_get_user_data(struct doca_urom_worker_cmd_task *task);
struct doca_task *doca_urom_worker_cmd_task_as_task(struct doca_urom_worker_cmd_task *task);
doca_error_t doca_urom_worker_cmd_task_release(struct doca_urom_worker_cmd_task *task);

/* ---- Domain: the start is collective, and progress calls drive it ------------------------- */

/** A non-blocking all-gather. `req_test` gives DOCA_ERROR_IN_PROGRESS until it has finished. */
struct doca_urom_domain_oob_coll {
    doca_error_t (*allgather)(void *mine, void *all, size_t length, void *coll_info, void **req);
    doca_error_t (*req_test)(void *req);
    doca_error_t (*req_free)(void *req);
    void *coll_info;
    uint32_t n_oob_indexes;
    uint32_t oob_index;
};

doca_error_t doca_urom_domain_create(struct doca_urom_domain **domain);
doca_error_t doca_urom_domain_destroy(struct doca_urom_domain *domain);
struct doca_ctx *doca_urom_domain_as_ctx(struct doca_urom_domain *domain);

/** The setters copy what they are given. The workers must run until the start has finished. */
doca_error_t doca_urom_domain_set_oob(struct doca_urom_domain *domain,
                                      struct doca_urom_domain_oob_coll *oob);
doca_error_t doca_urom_domain_set_workers(struct doca_urom_domain *domain, uint64_t *ids,
                                          struct doca_urom_worker **workers, size_t count);
doca_error_t doca_urom_domain_set_buffers_count(struct doca_urom_domain *domain, size_t count);
doca_error_t doca_urom_domain_add_buffer(struct doca_urom_domain *domain, void *address,
                                         size_t length, void *memh, size_t memh_length, void *mkey,
                                         size_t mkey_length);

DOCA_END_DECLS

#endif
