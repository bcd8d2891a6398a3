/* Registering memory with an RDMA card. The frames of one transfer share a pin; keeping pages
 * registered between transfers is left to UCX's cache, which notices when they are unmapped. */
#include "link/ucx/ucx.h"

#include <stdlib.h>

/* Only from `rest` on: what lies before it may have been handed back to the program, and be other
 * pages by now. */
static sw_pin_t *find(sw_ucx_t *ucx, const uint8_t *data, size_t length)
{
    sw_list_each (pin, &ucx->pins, sw_pin_t, node)
        if (pin->end == data + length && pin->rest <= data)
            return pin;
    return NULL;
}

static sw_pin_t *create(sw_ucx_t *ucx, const uint8_t *data, size_t length)
{
    sw_pin_t *pin = malloc(sizeof *pin);
    if (!pin)
        return NULL;
    *pin = (sw_pin_t){.first = data, .end = data + length};
    ucp_mem_map_params_t params = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS |
                                                 UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                                                 UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE,
                                   .address = (void *)data,
                                   .length = length,
                                   .memory_type = UCS_MEMORY_TYPE_HOST};
    if (SW_HUSHED(ucp_mem_map(ucx->context, &params, &pin->handle)) != UCS_OK) {
        free(pin);
        return NULL;
    }
    sw_list_append(&ucx->pins, &pin->node);
    return pin;
}

sw_pin_t *sw_pin_get(sw_ucx_t *ucx, const void *data, size_t length, bool with_key)
{
    sw_pin_t *pin = find(ucx, data, length);
    if (!pin)
        pin = create(ucx, data, length);
    if (!pin)
        return NULL;
    pin->rest = data;
    pin->users++;
    if (with_key && !pin->key &&
        SW_HUSHED(ucp_rkey_pack(ucx->context, pin->handle, &pin->key, &pin->key_length)) !=
            UCS_OK) {
        sw_pin_put(ucx, pin);
        return NULL;
    }
    return pin;
}

void sw_pin_put(sw_ucx_t *ucx, sw_pin_t *pin)
{
    if (!pin || --pin->users > 0)
        return;
    sw_list_remove(&pin->node);
    if (pin->key)
        ucp_rkey_buffer_release(pin->key);
    SW_HUSHED(ucp_mem_unmap(ucx->context, pin->handle));
    free(pin);
}

bool sw_pins_overlap(const sw_ucx_t *ucx, const void *data, size_t length)
{
    uintptr_t start = (uintptr_t)data;
    sw_list_each (pin, &ucx->pins, sw_pin_t, node)
        if ((uintptr_t)pin->first < start + length && start < (uintptr_t)pin->end)
            return true;
    return false;
}
