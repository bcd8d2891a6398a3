/* Turning each stats page on this host into a sw_survey_worker_t. */
#include "survey/survey.h"

#include <dirent.h>
#include <stdlib.h>

#define END_STRING(array) ((array)[sizeof(array) - 1] = '\0')

/* Room for all that describes one worker. */
typedef struct {
    sw_stats_t stats; /* a copy that holds still */
    const char *plugins[SW_STATS_PLUGINS + 1];
    sw_survey_peer_t peers[SW_STATS_PEERS];
    const sw_survey_peer_t *peer_list[SW_STATS_PEERS];
    sw_survey_path_t paths[SW_DATA_PATHS];
    const sw_survey_path_t *path_list[SW_DATA_PATHS + 1];
    sw_queue_view_t queues[SW_MAX_QUEUES + SW_STATS_GPU_QUEUES];
    const sw_survey_queue_t *queue_list[SW_MAX_QUEUES + SW_STATS_GPU_QUEUES + 1];
} view_t;

static void copy_stats(sw_stats_t *copy, const sw_stats_t *stats)
{
    uint32_t rows = (uint32_t)sw_min(stats->rows_used, SW_STATS_PEERS - 1);
    memcpy(copy, stats, offsetof(sw_stats_t, rows) + (rows + 1) * sizeof stats->rows[0]);
    copy->rows_used = rows;
    END_STRING(copy->service);
    END_STRING(copy->worker_host);
    END_STRING(copy->program_host);
    END_STRING(copy->cpus);
    END_STRING(copy->last_error);
    for (size_t i = 0; i < SW_STATS_PLUGINS; i++)
        END_STRING(copy->plugins[i]);
    for (size_t i = 0; i <= rows; i++) {
        END_STRING(copy->rows[i].name);
        END_STRING(copy->rows[i].transport);
    }
}

static void list_peers(view_t *view, sw_survey_worker_t *worker)
{
    size_t count = 0;
    for (size_t i = 0; i <= view->stats.rows_used; i++) {
        const sw_peer_stats_t *row = &view->stats.rows[i];
        worker->sent += row->sent;
        worker->received += row->received;
        if (i == 0 || row->peer == SW_PEER_NONE)
            continue;
        view->peers[count] = (sw_survey_peer_t){.size = sizeof(sw_survey_peer_t),
                                                .peer = row->peer,
                                                .status = row->status,
                                                .name = row->name,
                                                .transport = row->transport,
                                                .sent = row->sent,
                                                .received = row->received,
                                                .encrypted = row->encrypted != 0};
        view->peer_list[count] = &view->peers[count];
        count++;
    }
    view->peer_list[count] = NULL;
}

static void list_paths(view_t *view, sw_survey_worker_t *worker)
{
    static const char *const names[SW_DATA_PATHS] = {
        [SW_BY_FRAMES] = "frames",         [SW_BY_ZERO_COPY] = "zero_copy",
        [SW_BY_MAPPED] = "mapped",         [SW_BY_PROCESS_VM] = "process_vm",
        [SW_BY_PROGRAM_VM] = "program_vm", [SW_BY_PROGRAM_STAGED] = "program_staged",
        [SW_BY_SLICES] = "slices",
    };
    uint64_t *bytes = view->stats.paths;
    bytes[SW_BY_FRAMES] = worker->sent - sw_min(worker->sent, bytes[SW_BY_ZERO_COPY]);
    for (size_t i = 0; i < SW_DATA_PATHS; i++) {
        view->paths[i] = (sw_survey_path_t){sizeof(sw_survey_path_t), names[i], bytes[i]};
        view->path_list[i] = &view->paths[i];
    }
    view->path_list[SW_DATA_PATHS] = NULL;
    worker->paths = view->path_list;
}

static const char *name_of(const view_t *view, sw_peer_t peer)
{
    for (size_t i = 0; view->peer_list[i]; i++)
        if (view->peers[i].peer == peer)
            return view->peers[i].name;
    return peer == SW_PEER_ANY ? "any peer" : "";
}

static sw_status_t list_queues(view_t *view, const sw_surveyed_t *process)
{
    size_t count = 0;
    for (size_t i = 0; i < process->count && count < SW_MAX_QUEUES; i++) {
        if (process->sights[i].is_stats)
            continue;
        sw_status_t status =
            sw_queue_view(&view->stats, &process->sights[i].memory, &view->queues[count]);
        if (status != SW_OK && status != SW_ERR_NOT_FOUND)
            return status;
        count += status == SW_OK;
    }
    for (size_t i = 0; i < sw_min(view->stats.kernel_count, SW_STATS_GPU_QUEUES); i++)
        sw_kernel_view(&view->stats, &view->stats.kernels[i], &view->queues[count++]);

    for (size_t i = 0; i < count; i++) {
        sw_queue_view_t *queue = &view->queues[i];
        for (size_t k = 0; queue->list[k]; k++)
            queue->oldest[k].command.peer_name = name_of(view, queue->list[k]->peer);
        view->queue_list[i] = &queue->queue;
    }
    view->queue_list[count] = NULL;
    return SW_OK;
}

static const char *state_of(const sw_stats_t *stats, const sw_surveyed_t *process)
{
    if (stats->layout == 0)
        return "unreadable";
    if (stats->lost != SW_OK)
        return "lost";
    /* A process worker's pid means something to us only in our own pid namespace. */
    bool inside = stats->pid == stats->owner_pid;
    bool known = !stats->worker_host[0] && (inside || process->pid == process->own_pid);
    return known && sw_process_stopped(inside ? process->pid : (pid_t)stats->pid) ? "stopped"
                                                                                  : "running";
}

static sw_status_t visit_stats(view_t *view, const sw_surveyed_t *process, const sw_segment_t *file,
                               sw_survey_fn visit, void *context)
{
    const sw_page_t *page = file->data;
    const sw_stats_t *stats = &view->stats;
    bool sized = file->length == sizeof *page;
    /* Pairs with sw_stats_publish(). */
    uint64_t layout = sized ? atomic_load_explicit(&page->stats.layout, memory_order_acquire) : 1;
    uint64_t heartbeat = 0;
    if (layout == sw_stats_layout()) {
        copy_stats(&view->stats, &page->stats);
        heartbeat = atomic_load_explicit(&page->heartbeat, memory_order_relaxed);
    } else {
        memset(&view->stats, 0, offsetof(sw_stats_t, rows) + sizeof stats->rows[0]);
    }
    /* One that is just starting, or a copy of the descriptor in a forked child. */
    if (layout == 0 || (stats->layout != 0 && stats->owner_pid != process->own_pid))
        return SW_OK;

    size_t plugins = 0;
    for (; plugins < SW_STATS_PLUGINS && stats->plugins[plugins][0]; plugins++)
        view->plugins[plugins] = stats->plugins[plugins];
    view->plugins[plugins] = NULL;

    bool for_remote = stats->program_host[0];
    bool polled = stats->placement == SW_WORKER_INLINE && heartbeat != 0;
    uint64_t now = sw_now_coarse();
    sw_survey_worker_t worker = {
        .size = sizeof worker,
        .state = state_of(stats, process),
        .id = stats->id,
        .group = stats->group,
        .placement = (sw_placement_t)stats->placement,
        .pid = stats->pid == process->own_pid && !stats->worker_host[0] ? process->pid : stats->pid,
        .program_pid = for_remote ? stats->program_pid : process->pid,
        .program = for_remote ? "" : process->name,
        .host = stats->worker_host,
        .program_host = stats->program_host,
        .service = stats->service,
        .cpus = stats->cpus,
        .idle_ms = polled ? (int64_t)((now - sw_min(heartbeat, now)) / SW_MS) : -1,
        .errors = stats->errors,
        .last_error = stats->last_error,
        .plugins = view->plugins,
        .peers = view->peer_list,
        .queues = view->queue_list};
    list_peers(view, &worker);
    list_paths(view, &worker);
    sw_status_t status = list_queues(view, process);
    return status == SW_OK ? visit(context, &worker) : status;
}

sw_status_t sw_survey(sw_survey_fn visit, void *context)
{
    if (!visit)
        return sw_fail_null(__func__);
    DIR *processes = opendir("/proc");
    if (!processes)
        return sw_fail_errno("cannot list processes in /proc");
    view_t *view = aligned_alloc(alignof(view_t), sizeof *view);
    sw_status_t status = view ? SW_OK : sw_fail_memory();
    for (const struct dirent *entry; status == SW_OK && (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid <= 0)
            continue;
        sw_surveyed_t process;
        status = sw_surveyed_open(pid, &process);
        for (size_t i = 0; i < process.count && status == SW_OK; i++)
            if (process.sights[i].is_stats)
                status = visit_stats(view, &process, &process.sights[i].memory, visit, context);
        sw_surveyed_close(&process);
    }
    free(view);
    closedir(processes);
    return status;
}
