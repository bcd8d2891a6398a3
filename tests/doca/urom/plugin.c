/* A UROM plugin with the habits of real ones: it frees its commands, reads past their end, and
 * packs without looking at the capacity. */
#include "plugin.h"

#include <doca_log.h>
#include <doca_urom_plugin.h>
#include <sched.h>
#include <signal.h>
#include <unistd.h>

#define WORKS 0
#define HOST_HALF 1
#define CRASHES_AS_IT_LOADS 2
#define DOES_NOT_OPEN 3

DOCA_LOG_REGISTER(TEST::PLUGIN);

#if VARIANT == CRASHES_AS_IT_LOADS
__attribute__((constructor)) static void explode(void)
{
    raise(SIGKILL);
}
#endif

#if VARIANT != HOST_HALF

uint64_t opens; /* exported, so that it would be shared if plugins were not loaded privately */
static uint64_t polls;
static ucs_list_link_t held, ready;
static _Thread_local bool opened_here;

static void require_one_thread(void)
{
    if (!opened_here)
        abort();
}

static doca_error_t on_open(struct urom_worker_ctx *ctx)
{
    opens++;
    opened_here = true;
    ctx->plugin_ctx = &ready;
    ucs_list_head_init(&held);
    ucs_list_head_init(&ready);
    return VARIANT == DOES_NOT_OPEN ? DOCA_ERROR_DRIVER : DOCA_SUCCESS;
}

static void on_close(struct urom_worker_ctx *ctx)
{
    require_one_thread();
    /* Nobody would notice a crash here, so a close removes a file that the test can look for. */
    const char *witness = getenv(VARIANT == DOES_NOT_OPEN ? "TEST_SHUT_FILE" : "TEST_OPEN_FILE");
    if (witness)
        unlink(witness);
    if (ctx->plugin_ctx != &ready)
        abort();
    for (ucs_list_link_t *link = held.next, *next; link != &held; link = next) {
        next = link->next;
        free(link);
    }
}

static doca_error_t on_address(struct urom_worker_ctx *ctx, void *address, uint64_t *length)
{
    (void)ctx;
    require_one_thread();
    uint64_t pid = (uint64_t)getpid();
    bool fits = *length >= sizeof pid;
    *length = sizeof pid;
    if (fits)
        memcpy(address, &pid, sizeof pid);
    return fits ? DOCA_SUCCESS : DOCA_ERROR_INVALID_VALUE;
}

static void answer(ucs_list_link_t *list, const struct urom_worker_cmd_desc *command,
                   doca_error_t status, const void *body, size_t length)
{
    struct urom_worker_notif_desc *desc = malloc(sizeof *desc + length);
    desc->dest_id = command->dest_id;
    desc->worker_notif = (struct urom_worker_notify){
        command->worker_cmd.type, command->worker_cmd.urom_context, length, status, 0xbad};
    memcpy(desc->worker_notif.plugin_notif, body, length);
    ucs_list_add_tail(list, &desc->entry);
}

static doca_error_t look_up(struct urom_worker_ctx *ctx, const request_t *request, found_t *found)
{
    void *address, *memh, *mkey;
    int seg;
    doca_error_t error = doca_urom_worker_domain_addr_lookup(ctx, request->member, &address);
    DOCA_ERROR_PROPAGATE(
        error, doca_urom_worker_domain_seg_lookup(ctx, request->member, request->address, &seg));
    DOCA_ERROR_PROPAGATE(error, doca_urom_worker_domain_memh_lookup(ctx, request->member, seg,
                                                                    &found->memh_length, &memh));
    DOCA_ERROR_PROPAGATE(error, doca_urom_worker_domain_mkey_lookup(ctx, request->member, seg,
                                                                    &found->mkey_length, &mkey));
    if (error)
        return error;
    found->pid = *(uint64_t *)address;
    found->seg = seg;
    found->memh_end = ((uint8_t *)memh)[found->memh_length - 1];
    found->mkey_end = ((uint8_t *)mkey)[found->mkey_length - 1];
    return DOCA_SUCCESS;
}

static doca_error_t serve(struct urom_worker_ctx *ctx, const struct urom_worker_cmd_desc *desc)
{
    static char large[8192];
    const request_t *request = (const request_t *)desc->worker_cmd.plugin_cmd;
    size_t length = desc->worker_cmd.len;
    if (memcmp(desc->worker_cmd.plugin_cmd + length, large, 64) != 0)
        return DOCA_ERROR_UNEXPECTED;
    if (request->op == ABOUT) {
        cpu_set_t cpus;
        sched_getaffinity(0, sizeof cpus, &cpus);
        about_t about = {
            (uint64_t)getpid(), (uint64_t)getpgrp(), polls, opens, (uint64_t)CPU_COUNT(&cpus), ""};
        const char *setting = getenv("TEST_SETTING");
        snprintf(about.setting, sizeof about.setting, "%s", setting ? setting : "");
        answer(&ready, desc, DOCA_SUCCESS, &about, sizeof about);
    } else if (request->op == LOOK_UP) {
        found_t found = {0};
        doca_error_t error = look_up(ctx, request, &found);
        answer(&ready, desc, error, &found, sizeof found);
    } else if (request->op == OVERSIZE) {
        answer(&ready, desc, DOCA_SUCCESS, large, sizeof large);
    } else if (request->op == CRASH) {
        raise(SIGKILL);
    } else if (request->op != REFUSE) {
        answer(request->op == HOLD ? &held : &ready, desc,
               request->op == FAIL ? DOCA_ERROR_FULL : DOCA_SUCCESS, request, length);
    }
    if (request->op == RELEASE) {
        ucs_list_splice_tail(&ready, &held);
        ucs_list_head_init(&held);
    }
    return request->op == REFUSE || request->op == FAIL ? DOCA_ERROR_NO_LOCK : DOCA_SUCCESS;
}

static doca_error_t on_commands(struct urom_worker_ctx *ctx, ucs_list_link_t *commands)
{
    require_one_thread();
    doca_error_t error = DOCA_SUCCESS;
    for (ucs_list_link_t *link = commands->next, *next; link != commands && !error; link = next) {
        next = link->next;
        ucs_list_del(link);
        error = serve(ctx, (struct urom_worker_cmd_desc *)link);
        free(link);
    }
    return error;
}

static doca_error_t on_progress(struct urom_worker_ctx *ctx, ucs_list_link_t *notifications)
{
    (void)ctx;
    require_one_thread();
    polls++;
    if (ucs_list_is_empty(&ready))
        return DOCA_ERROR_EMPTY;
    ucs_list_splice_tail(notifications, &ready);
    ucs_list_head_init(&ready);
    return DOCA_SUCCESS;
}

static doca_error_t on_pack(struct urom_worker_notify *notification, size_t *length, void *out)
{
    require_one_thread();
    *length = sizeof *notification + notification->len;
    memcpy(out, notification, *length);
    return DOCA_SUCCESS;
}

doca_error_t urom_plugin_get_iface(struct urom_plugin_iface *iface)
{
    *iface = (struct urom_plugin_iface){.open = on_open,
                                        .close = on_close,
                                        .addr = on_address,
                                        .worker_cmd = on_commands,
                                        .progress = on_progress,
                                        .notif_pack = on_pack};
    DOCA_STRUCT_CTOR(*iface);
    return DOCA_SUCCESS;
}

doca_error_t urom_plugin_get_version(uint64_t *version)
{
    *version = PLUGIN_VERSION;
    return DOCA_SUCCESS;
}

#endif
