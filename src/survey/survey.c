/* Turning each board on this host into a sw_survey_worker_t. */
#include "survey/survey.h"

#include <dirent.h>
#include <stdlib.h>

#define END_STRING(array) ((array)[sizeof(array) - 1] = '\0')

/* Room for all that describes one worker. */
typedef struct {
    sw_board_t board; /* a copy that holds still */
    const char *plugins[SW_BOARD_PLUGINS + 1];
    sw_survey_peer_t peers[SW_BOARD_ROWS];
    const sw_survey_peer_t *peer_list[SW_BOARD_ROWS];
    sw_survey_path_t paths[SW_DATA_PATHS];
    const sw_survey_path_t *path_list[SW_DATA_PATHS + 1];
    sw_queue_view_t queues[SW_MAX_QUEUES + SW_BOARD_KERNELS];
    const sw_survey_queue_t *queue_list[SW_MAX_QUEUES + SW_BOARD_KERNELS + 1];
} view_t;

static void copy_board(sw_board_t *copy, const sw_board_t *board)
{
    uint32_t rows = (uint32_t)sw_min(board->rows_used, SW_BOARD_ROWS - 1);
    memcpy(copy, board, offsetof(sw_board_t, rows) + (rows + 1) * sizeof board->rows[0]);
    copy->rows_used = rows;
    END_STRING(copy->service);
    END_STRING(copy->worker_host);
    END_STRING(copy->program_host);
    END_STRING(copy->cpus);
    END_STRING(copy->last_error);
    for (size_t i = 0; i < SW_BOARD_PLUGINS; i++)
        END_STRING(copy->plugins[i]);
    for (size_t i = 0; i <= rows; i++) {
        END_STRING(copy->rows[i].name);
        END_STRING(copy->rows[i].transport);
    }
}

static void list_peers(view_t *view, sw_survey_worker_t *worker)
{
    size_t count = 0;
    for (size_t i = 0; i <= view->board.rows_used; i++) {
        const sw_row_t *row = &view->board.rows[i];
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
                                                .received = row->received};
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
    };
    uint64_t *bytes = view->board.paths;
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

static sw_status_t list_queues(view_t *view, const sw_holder_t *holder)
{
    size_t count = 0;
    for (size_t i = 0; i < holder->count && count < SW_MAX_QUEUES; i++) {
        if (holder->sights[i].is_board)
            continue;
        sw_status_t status =
            sw_queue_view(&view->board, &holder->sights[i].memory, &view->queues[count]);
        if (status != SW_OK && status != SW_ERR_NOT_FOUND)
            return status;
        count += status == SW_OK;
    }
    for (size_t i = 0; i < sw_min(view->board.kernel_count, SW_BOARD_KERNELS); i++)
        sw_kernel_view(&view->board, &view->board.kernels[i], &view->queues[count++]);

    for (size_t i = 0; i < count; i++) {
        sw_queue_view_t *queue = &view->queues[i];
        for (size_t k = 0; queue->list[k]; k++)
            queue->oldest[k].command.peer_name = name_of(view, queue->list[k]->peer);
        view->queue_list[i] = &queue->queue;
    }
    view->queue_list[count] = NULL;
    return SW_OK;
}

static const char *state_of(const sw_board_t *board, const sw_holder_t *holder)
{
    if (board->layout == 0)
        return "unreadable";
    if (board->lost != SW_OK)
        return "lost";
    /* A process worker's pid means something to us only in our own pid namespace. */
    bool inside = board->pid == board->holder_pid;
    bool known = !board->worker_host[0] && (inside || holder->pid == holder->own_pid);
    return known && sw_process_stopped(inside ? holder->pid : (pid_t)board->pid) ? "stopped"
                                                                                 : "running";
}

static sw_status_t visit_board(view_t *view, const sw_holder_t *holder, const sw_segment_t *file,
                               sw_survey_fn visit, void *context)
{
    const sw_page_t *page = file->data;
    const sw_board_t *board = &view->board;
    bool sized = file->length == sizeof *page;
    /* Pairs with sw_board_post(). */
    uint64_t layout = sized ? atomic_load_explicit(&page->board.layout, memory_order_acquire) : 1;
    uint64_t pulse = 0;
    if (layout == sw_board_layout()) {
        copy_board(&view->board, &page->board);
        pulse = atomic_load_explicit(&page->pulse, memory_order_relaxed);
    } else {
        memset(&view->board, 0, offsetof(sw_board_t, rows) + sizeof board->rows[0]);
    }
    /* One that is just starting, or a copy of the descriptor in a forked child. */
    if (layout == 0 || (board->layout != 0 && board->holder_pid != holder->own_pid))
        return SW_OK;

    size_t plugins = 0;
    for (; plugins < SW_BOARD_PLUGINS && board->plugins[plugins][0]; plugins++)
        view->plugins[plugins] = board->plugins[plugins];
    view->plugins[plugins] = NULL;

    bool for_remote = board->program_host[0];
    bool polled = board->placement == SW_WORKER_INLINE && pulse != 0;
    uint64_t now = sw_now_coarse();
    sw_survey_worker_t worker = {
        .size = sizeof worker,
        .state = state_of(board, holder),
        .id = board->id,
        .group = board->group,
        .placement = (sw_placement_t)board->placement,
        .pid = board->pid == holder->own_pid && !board->worker_host[0] ? holder->pid : board->pid,
        .program_pid = for_remote ? board->program_pid : holder->pid,
        .program = for_remote ? "" : holder->name,
        .host = board->worker_host,
        .program_host = board->program_host,
        .service = board->service,
        .cpus = board->cpus,
        .idle_ms = polled ? (int64_t)((now - sw_min(pulse, now)) / SW_MS) : -1,
        .errors = board->errors,
        .last_error = board->last_error,
        .plugins = view->plugins,
        .peers = view->peer_list,
        .queues = view->queue_list};
    list_peers(view, &worker);
    list_paths(view, &worker);
    sw_status_t status = list_queues(view, holder);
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
        sw_holder_t holder;
        status = sw_holder_open(pid, &holder);
        for (size_t i = 0; i < holder.count && status == SW_OK; i++)
            if (holder.sights[i].is_board)
                status = visit_board(view, &holder, &holder.sights[i].memory, visit, context);
        sw_holder_close(&holder);
    }
    free(view);
    closedir(processes);
    return status;
}
