/* Registering memory with an RDMA NIC. The frames of one transfer share a registration; keeping
 * pages registered between transfers is left to UCX's cache, which notices when they are unmapped.
 */
#include "link/ucx/ucx.h"

#include <stdlib.h>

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
    sw_registration_t *registration = malloc(sizeof *registration);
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
