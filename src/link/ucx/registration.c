/* Registering memory with an RDMA NIC. The frames of one transfer share a registration, and none
 * outlives its transfer. UCX's cache would have to hear of every munmap(), which it does not where
 * another library owns the hooks, and would then send a freed buffer's old pages. */
#include "link/ucx/ucx.h"

#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* What UCX's own buffers take for one worker, once its pools have grown. */
#define UCX_BUFFERS (96u << 20)

static bool may_lock_any_amount(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capget, &header, sets) == 0 && sets->effective >> CAP_IPC_LOCK & 1;
}

/* By other workers and other libraries, since the limit is the whole process's. */
static size_t pinned_already(void)
{
    char line[128];
    size_t kib = 0;
    FILE *status = fopen("/proc/self/status", "re");
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, "VmPin:", 6) == 0)
            kib = strtoul(line + 6, NULL, 10);
    if (status)
        fclose(status);
    return kib << 10;
}

sw_status_t sw_registration_budget(size_t *bytes)
{
    struct rlimit limit;
    *bytes = SIZE_MAX;
    if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY ||
        may_lock_any_amount())
        return SW_OK;
    size_t left = limit.rlim_cur - sw_min(limit.rlim_cur, pinned_already());
    if (left < UCX_BUFFERS)
        return sw_fail(SW_ERR_LIMIT,
                       "an RDMA link needs %u MiB of locked memory, and this process has %zu "
                       "KiB left (raise the limit with `ulimit -l`, or LimitMEMLOCK under systemd)",
                       UCX_BUFFERS >> 20, left >> 10);
    *bytes = left - UCX_BUFFERS;
    return SW_OK;
}

/* Only from `rest` on: what lies before it may have been handed back to the program, and be other
 * pages by now. */
static sw_registration_t *find(sw_ucx_t *ucx, const uint8_t *data, size_t length)
{
    sw_list_each (registration, &ucx->registrations, sw_registration_t, node)
        if (registration->end == data + length && registration->rest <= data)
            return registration;
    return NULL;
}

static sw_registration_t *create(sw_ucx_t *ucx, const uint8_t *data, size_t length)
{
    sw_registration_t *registration =
        length <= ucx->may_pin - ucx->pinned ? malloc(sizeof *registration) : NULL;
    if (!registration)
        return NULL;
    *registration = (sw_registration_t){.first = data, .end = data + length};
    ucp_mem_map_params_t params = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS |
                                                 UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                                                 UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE,
                                   .address = (void *)data,
                                   .length = length,
                                   .memory_type = UCS_MEMORY_TYPE_HOST};
    if (SW_HUSHED(ucp_mem_map(ucx->context, &params, &registration->handle)) != UCS_OK) {
        free(registration);
        return NULL;
    }
    ucx->pinned += length;
    sw_list_append(&ucx->registrations, &registration->node);
    return registration;
}

sw_registration_t *sw_registration_get(sw_ucx_t *ucx, const void *data, size_t length,
                                       bool with_key)
{
    sw_registration_t *registration = find(ucx, data, length);
    if (!registration)
        registration = create(ucx, data, length);
    if (!registration)
        return NULL;
    registration->rest = data;
    registration->users++;
    if (with_key && !registration->key &&
        SW_HUSHED(ucp_rkey_pack(ucx->context, registration->handle, &registration->key,
                                &registration->key_length)) != UCS_OK) {
        sw_registration_put(ucx, registration);
        return NULL;
    }
    return registration;
}

void sw_registration_put(sw_ucx_t *ucx, sw_registration_t *registration)
{
    if (!registration || --registration->users > 0)
        return;
    sw_list_remove(&registration->node);
    ucx->pinned -= (size_t)(registration->end - registration->first);
    if (registration->key)
        ucp_rkey_buffer_release(registration->key);
    SW_HUSHED(ucp_mem_unmap(ucx->context, registration->handle));
    free(registration);
}

bool sw_registrations_overlap(const sw_ucx_t *ucx, const void *data, size_t length)
{
    uintptr_t start = (uintptr_t)data;
    sw_list_each (registration, &ucx->registrations, sw_registration_t, node)
        if ((uintptr_t)registration->first < start + length && start < (uintptr_t)registration->end)
            return true;
    return false;
}
