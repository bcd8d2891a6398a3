/* Passing commands to DOCA plugins, and their notifications back. */
#include "adapter.h"

#include "base/clock.h"

#include <doca_log.h>

enum {
    SLACK = 256,     /* zeros after a payload, into which some plugins read */
    PARTING_MS = 20, /* of progress before closing, for a last message to get out */
    GRACE_POLLS = 4  /* for the notification of a command that the plugin refused */
};

typedef struct {
    sd_guest_t guests[SD_MAX_PLUGINS];
    size_t count, max_message;
    sw_map_t open; /* commands, by the token that their notification will carry */
    uint64_t last_token;
    sd_table_t *tables;
    /* Larger than any message, since plugins may ignore the capacity that they are given. */
    uint64_t packed[4 * SW_MAX_CALL / 8];
} adapter_t;

static sw_status_t on_open(sw_host_t *host, void **state)
{
    (void)host;
    *state = calloc(1, sizeof(adapter_t));
    return *state ? SW_OK : sw_fail(SW_ERR_NO_MEMORY, "out of memory");
}

static sw_status_t pack(adapter_t *adapter, sd_guest_t *guest,
                        struct urom_worker_notify *notification, size_t *length)
{
    const char *name = guest->info.plugin_name;
    *length = adapter->max_message;
    if (notification->len > *length - sizeof *notification)
        return sw_fail(SW_ERR_LIMIT,
                       "plugin %s answered with %llu bytes and a header, and a message holds %zu",
                       name, (unsigned long long)notification->len, *length);
    doca_error_t error = guest->ctx.iface.notif_pack(notification, length, adapter->packed);
    if (error || *length < sizeof *notification || *length > adapter->max_message)
        return sw_fail(SW_ERR_INVALID, "plugin %s did not pack its answer into %zu bytes: %s", name,
                       adapter->max_message,
                       doca_error_get_descr(error ? error : DOCA_ERROR_TOO_BIG));
    return SW_OK;
}

static void progress(adapter_t *adapter, sd_guest_t *guest)
{
    ucs_list_link_t ready;
    ucs_list_head_init(&ready);
    guest->ctx.iface.progress(&guest->ctx, &ready);
    for (ucs_list_link_t *link = ready.next, *next; link != &ready; link = next) {
        next = link->next;
        struct urom_worker_notif_desc *desc =
            sw_container(link, struct urom_worker_notif_desc, entry);
        uint64_t token = desc->worker_notif.urom_context;
        sw_command_t *command = token ? sw_map_take(&adapter->open, token) : NULL;
        if (command) {
            size_t length;
            sw_status_t status = pack(adapter, guest, &desc->worker_notif, &length);
            sw_host_complete(command, status, NULL, adapter->packed, status == SW_OK ? length : 0);
        }
        free(desc);
    }
}

static sw_activity_t on_poll(void *state)
{
    adapter_t *adapter = state;
    for (size_t i = 0; i < adapter->count; i++)
        progress(adapter, &adapter->guests[i]);
    /* A plugin serves its own network peers, and has nothing to sleep on. */
    return adapter->count ? SW_BUSY : SW_IDLE;
}

static void on_close(void *state)
{
    adapter_t *adapter = state;
    sw_map_free(&adapter->open);
    for (sw_deadline_t end = sw_deadline_ms(PARTING_MS); adapter->count && sw_now() < end;
         sw_nap(100 * SW_US))
        on_poll(adapter);
    while (adapter->count > 0) {
        struct urom_worker_ctx *ctx = &adapter->guests[--adapter->count].ctx;
        if (ctx->iface.close)
            ctx->iface.close(ctx);
    }
    sd_tables_free(adapter->tables);
    free(adapter);
}

static sw_status_t malformed(void)
{
    return sw_fail(SW_ERR_INVALID,
                   "a command for " SD_ADAPTER " is malformed, or names no open plugin");
}

static sw_status_t open_guests(adapter_t *adapter, const sw_command_t *command)
{
    const sd_open_t *request = command->args;
    if (command->args_length != sizeof *request || adapter->count > 0 ||
        request->count > SD_MAX_PLUGINS ||
        request->max_message < sizeof(struct urom_worker_notify) ||
        request->max_message > SW_MAX_CALL)
        return malformed();
    adapter->max_message = request->max_message;
    doca_log_backend_create_standard();
    for (; adapter->count < request->count; adapter->count++) {
        sd_guest_t *guest = &adapter->guests[adapter->count];
        *guest = (sd_guest_t){.ctx.domain_iface = sd_lookups,
                              .info = request->plugins[adapter->count].info,
                              .tables = &adapter->tables};
        char *name = guest->info.plugin_name;
        name[sizeof guest->info.plugin_name - 1] = '\0';
        sw_status_t status =
            sd_file_load(request->plugins[adapter->count].directory, name, &guest->ctx.iface);
        if (status != SW_OK)
            return status;
        doca_error_t error = guest->ctx.iface.open(&guest->ctx);
        if (error)
            return sw_fail(SW_ERR_REFUSED, "plugin %s did not open: %s", name,
                           doca_error_get_descr(error));
    }
    return SW_OK;
}

/* The plugin whose id leads the arguments. */
static sd_guest_t *guest_of(adapter_t *adapter, const sw_command_t *command, size_t least)
{
    for (size_t i = 0; i < adapter->count && command->args_length >= least; i++)
        if (adapter->guests[i].info.id == *(const uint64_t *)command->args)
            return &adapter->guests[i];
    return NULL;
}

/* One at a time, so that a refusal can be pinned on its command. */
static sw_status_t pass_on(adapter_t *adapter, sw_command_t *command)
{
    sd_guest_t *guest = guest_of(adapter, command, sizeof(struct urom_worker_cmd));
    if (!guest)
        return malformed();
    uint64_t token = ++adapter->last_token;
    struct urom_worker_cmd_desc *desc = calloc(1, sizeof *desc + command->args_length + SLACK);
    if (!desc || sw_map_put(&adapter->open, token, command) != SW_OK) {
        free(desc);
        return sw_fail(SW_ERR_NO_MEMORY, "the worker is out of memory");
    }
    memcpy(&desc->worker_cmd, command->args, command->args_length);
    desc->worker_cmd.urom_context = token;
    desc->worker_cmd.len = command->args_length - sizeof desc->worker_cmd;

    ucs_list_link_t commands;
    ucs_list_head_init(&commands);
    ucs_list_add_tail(&commands, &desc->entry);
    doca_error_t error = guest->ctx.iface.worker_cmd(&guest->ctx, &commands);
    if (!ucs_list_is_empty(&commands)) {
        free(desc);
        DOCA_ERROR_PROPAGATE(error, DOCA_ERROR_UNEXPECTED);
    }
    for (int i = 0; error && i < GRACE_POLLS; i++)
        progress(adapter, guest);
    if (error && sw_map_take(&adapter->open, token))
        sw_host_complete(command, SW_OK, &(sw_result_t){.value = error}, NULL, 0);
    return SW_PENDING;
}

static sw_status_t give_address(adapter_t *adapter, sw_command_t *command)
{
    sd_guest_t *guest = guest_of(adapter, command, sizeof(uint64_t));
    if (!guest || !guest->ctx.iface.addr)
        return guest ? SW_OK : malformed();
    /* Some plugins measure their address only in a call that fails. */
    uint64_t length = 0;
    doca_error_t error = guest->ctx.iface.addr(&guest->ctx, NULL, &length);
    if (length > 0)
        error = length > SW_MAX_CALL ? DOCA_ERROR_TOO_BIG
                                     : guest->ctx.iface.addr(&guest->ctx, adapter->packed, &length);
    if (error && error != DOCA_ERROR_NOT_SUPPORTED)
        return sw_fail(SW_ERR_INVALID, "plugin %s gave no address: %s", guest->info.plugin_name,
                       doca_error_get_descr(error));
    sw_host_complete(command, SW_OK, NULL, adapter->packed, error ? 0 : length);
    return SW_PENDING;
}

static sw_status_t describe_file(sw_command_t *command)
{
    sd_file_t file;
    if (command->args_length != sizeof(uint64_t))
        return malformed();
    bool found = sd_file_describe(*(const uint64_t *)command->args, &file);
    sw_host_complete(command, SW_OK, NULL, &file, found ? sizeof file : 0);
    return SW_PENDING;
}

static sw_status_t on_command(void *state, sw_command_t *command)
{
    adapter_t *adapter = state;
    switch (command->op) {
    case SD_OP_COMMAND:
        return pass_on(adapter, command);
    case SD_OP_DESCRIBE:
        return describe_file(command);
    case SD_OP_OPEN:
        return open_guests(adapter, command);
    case SD_OP_ADDRESS:
        return give_address(adapter, command);
    case SD_OP_PART:
        return sd_tables_add(&adapter->tables, command->args, command->args_length);
    default:
        return malformed();
    }
}

const sw_plugin_t sw_plugin = {.size = sizeof sw_plugin,
                               .name = SD_ADAPTER,
                               .version = 1,
                               .open = on_open,
                               .close = on_close,
                               .command = on_command,
                               .poll = on_poll};
