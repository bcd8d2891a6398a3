/* Mapping the allocated regions of peers on this host: ask by key, and get the memfd. */
#include "engine/share/mapping.h"
#include "base/system.h"

enum { MAX_ASKING = 16 }; /* descriptors in flight on one link */

typedef struct {
    uint64_t key;
    uint64_t length; /* in an answer; zero is a refusal */
    uint64_t access;
} map_head_t;

typedef struct sw_import {
    sw_space_region_t region;
    sw_segment_t memory; /* none while the question is open */
    _Atomic uint32_t *revoked;
} import_t;

static void tell(sw_ep_t *ep, uint32_t kind, map_head_t head)
{
    sw_host_send(sw_ep_contact(ep), kind, &head, sizeof head, NULL, 0);
}

static void free_import(sw_ep_t *ep, import_t *import)
{
    ep->share.recent_import = NULL;
    if (import)
        sw_segment_unmap(&import->memory);
    free(import);
}

static sw_status_t ask(sw_ep_t *ep, uint64_t key)
{
    if (ep->share.asking == MAX_ASKING)
        return SW_ERR_AGAIN;
    import_t *import = calloc(1, sizeof *import);
    if (!import || sw_map_put(&ep->share.imports, key, import) != SW_OK) {
        free(import);
        return SW_ERR_UNSUPPORTED;
    }
    ep->share.asking++;
    tell(ep, SW_FRAME_MAP_ASK, (map_head_t){.key = key});
    return SW_ERR_AGAIN;
}

SW_RARE sw_status_t map_slowly(sw_contact_t *contact, sw_remote_t place, uint64_t length,
                               uint32_t access, void **pointer)
{
    sw_ep_t *ep = sw_plugin_ep_of(contact)->ep;
    if (!contact->maps || !(place.key & SW_KEY_MAPPABLE))
        return SW_ERR_UNSUPPORTED;
    import_t *import = sw_map_get(&ep->share.imports, place.key);
    if (sw_unlikely(!import)) {
        for (size_t i = 0; i < sw_count(ep->share.refused_keys); i++)
            if (ep->share.refused_keys[i] == place.key)
                return SW_ERR_UNSUPPORTED;
        return contact->status != SW_OK ? sw_ep_raise(ep) : ask(ep, place.key);
    }
    /* A peer that has given up on us has handed its buffers back to its program. Relaxed, as below.
     */
    if (sw_unlikely(!import->memory.data || !ep->out ||
                    atomic_load_explicit(ep->out->ended, memory_order_relaxed)))
        return SW_ERR_AGAIN;

    ep->share.recent_import = import;
    /* Relaxed: whoever learnt of the revocation from the owner has synchronized with it since. */
    import->region.revoked = atomic_load_explicit(import->revoked, memory_order_relaxed);
    sw_status_t status = sw_access_check(&import->region, place, length, access);
    if (sw_likely(status == SW_OK))
        *pointer = (uint8_t *)import->memory.data + place.offset;
    return status;
}

SW_HOT sw_status_t sw_host_map(sw_contact_t *contact, sw_remote_t place, uint64_t length,
                               uint32_t access, void **pointer)
{
    const import_t *import = sw_plugin_ep_of(contact)->ep->share.recent_import;
    /* Relaxed, as in map_slowly(), which alone knows whether a peer's buffer is still on offer. */
    if (sw_likely(access != 0 && import && import->region.key == place.key &&
                  (import->region.access & access) == access &&
                  sw_within(place.offset, length, import->region.length) &&
                  !atomic_load_explicit(import->revoked, memory_order_relaxed))) {
        *pointer = (uint8_t *)import->memory.data + place.offset;
        return SW_OK;
    }
    void *found = NULL; /* so that the common case can keep its own in a register */
    sw_status_t status = map_slowly(contact, place, length, access, &found);
    if (status == SW_OK)
        *pointer = found;
    return status;
}

static void give(sw_ep_t *ep, uint64_t key)
{
    map_head_t head = {.key = key};
    sw_space_region_t *region = sw_map_get(&ep->engine->space.regions, key);
    if (region && region->mapping && !region->revoked && ep->out && ep->out->ops->give_fd &&
        (sw_map_get(&ep->share.exports, key) || sw_map_put(&ep->share.exports, key, ep) == SW_OK)) {
        if (ep->out->ops->give_fd(ep->out, region->mapping->fd) == SW_OK)
            head = (map_head_t){key, region->length, region->access};
        else
            sw_map_take(&ep->share.exports, key);
    }
    tell(ep, SW_FRAME_MAP_GIVE, head);
}

static sw_status_t take(sw_ep_t *ep, map_head_t head)
{
    import_t *import = sw_map_get(&ep->share.imports, head.key);
    if (!import || import->memory.data || head.length > SW_MAX_REGION)
        return sw_fail(SW_ERR_PROTOCOL, "it offered memory that was not asked for");
    ep->share.asking--;
    ep->engine->work++;

    int fd = head.length ? ep->in->ops->take_fd(ep->in) : -1;
    if (fd >= 0 && sw_segment_map(fd, sw_shared_bytes(head.length), &import->memory) == SW_OK) {
        import->region = (sw_space_region_t){
            .key = head.key, .length = head.length, .access = (uint32_t)head.access};
        import->revoked = sw_shared_revoked(import->memory.data, head.length);
        sw_shared_omit_from_dumps(&import->memory);
    } else {
        /* Frames will do instead, and the owner then says what is wrong with the key, if anything.
         */
        free_import(ep, sw_map_take(&ep->share.imports, head.key));
        ep->share.refused_keys[ep->share.refusals++ % sw_count(ep->share.refused_keys)] = head.key;
    }
    sw_close(&fd);
    return SW_OK;
}

sw_status_t sw_mapping_frame(sw_ep_t *ep, const sw_frame_t *frame)
{
    map_head_t head;
    if (frame->head_length != sizeof head)
        return sw_fail(SW_ERR_PROTOCOL, "it sent a malformed frame");
    memcpy(&head, frame->head, sizeof head);

    switch (frame->kind) {
    case SW_FRAME_MAP_ASK:
        give(ep, head.key);
        return SW_OK;
    case SW_FRAME_MAP_GIVE:
        return take(ep, head);
    case SW_FRAME_UNMAP: {
        const import_t *import = sw_map_get(&ep->share.imports, head.key);
        if (import && import->memory.data)
            free_import(ep, sw_map_take(&ep->share.imports, head.key));
        tell(ep, SW_FRAME_UNMAPPED, head);
        return SW_OK;
    }
    case SW_FRAME_UNMAPPED:
        sw_map_take(&ep->share.exports, head.key);
        return SW_OK;
    default:
        return sw_fail(SW_ERR_PROTOCOL, "it sent a frame of unknown kind %u", frame->kind);
    }
}

void sw_mapping_recall(sw_engine_t *engine, uint64_t key)
{
    sw_list_each (ep, &engine->peers.linked, sw_ep_t, node)
        if (sw_map_get(&ep->share.exports, key))
            tell(ep, SW_FRAME_UNMAP, (map_head_t){.key = key});
}

const sw_ep_t *sw_mapping_holder(const sw_engine_t *engine, uint64_t key)
{
    sw_list_each (ep, &engine->peers.linked, sw_ep_t, node)
        if (sw_map_get(&ep->share.exports, key))
            return ep;
    return NULL;
}

void sw_mappings_drop(sw_ep_t *ep)
{
    import_t *import;
    for (size_t cursor = 0; (import = sw_map_next(&ep->share.imports, &cursor));)
        free_import(ep, import);
    sw_map_free(&ep->share.imports);
    sw_map_free(&ep->share.exports);
}
