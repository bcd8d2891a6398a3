/* Asking peers for their regions, and keeping them mapped. */
#include "engine/share/share.h"

#include "base/system.h"

enum {
    MAX_ASKING = 16,        /* descriptors in flight on one link */
    STALE_NS = 1000 * SW_MS /* unused for this long, a mapping gives way to a new one */
};

static void free_import(sw_import_t *import, sw_importer_t importer)
{
    sw_ep_t *ep = import->ep;
    ep->share.recent_import = NULL;
    ep->engine->shares.mapping_count -= importer == SW_BY_WORKER;
    if (import->memory.data && !import->gpu && (import->region.access & SW_ACCESS_CHANGE))
        sw_shared_swap_writer(import->memory.data, import->region.length, import->terms.writer, 0);
    sw_gpu_close(&import->view);
    sw_segment_unmap(&import->memory);
    sw_list_remove(&import->node);
    sw_close(&import->fd);
    free(import->reason);
    free(import);
}

static void forget(sw_import_t *import, sw_importer_t importer)
{
    free_import(sw_map_take(&import->ep->share.imports[importer], import->region.key), importer);
}

static void give_back(sw_import_t *import)
{
    sw_ep_t *ep = import->ep;
    sw_share_head_t head = {.key = import->region.key, .importer = SW_BY_WORKER};
    forget(import, SW_BY_WORKER);
    sw_share_send(ep, SW_FRAME_UNIMPORT, head, NULL, 0);
}

static sw_import_t *ask(sw_ep_t *ep, uint64_t key, sw_importer_t importer)
{
    sw_import_t *import = malloc(sizeof *import);
    if (!import || sw_map_put(&ep->share.imports[importer], key, import) != SW_OK) {
        free(import);
        return NULL;
    }
    *import = (sw_import_t){.region.key = key, .ep = ep, .status = SW_PENDING, .fd = -1};
    sw_list_init(&import->node);
    sw_list_init(&import->copying);
    ep->engine->shares.mapping_count += importer == SW_BY_WORKER;
    ep->share.asking++;
    sw_share_send(ep, SW_FRAME_IMPORT, (sw_share_head_t){key, importer, SW_OK}, NULL, 0);
    return import;
}

void sw_imports_drop(sw_ep_t *ep)
{
    for (sw_importer_t importer = 0; importer < SW_IMPORTERS; importer++) {
        sw_import_t *import;
        for (size_t cursor = 0; (import = sw_map_next(&ep->share.imports[importer], &cursor));)
            free_import(import, importer);
        sw_map_free(&ep->share.imports[importer]);
    }
}

/* ---- For the worker ----------------------------------------------------------------------- */

static void note_use(sw_import_t *import)
{
    sw_engine_t *engine = import->ep->engine;
    import->used = engine->upkeep_time;
    sw_list_remove(&import->node);
    sw_list_append(&engine->shares.mappings, &import->node);
}

/* The fast path notes nothing, so a mapping that it may have used counts as used now. */
static void set_recent(sw_ep_t *ep, sw_import_t *import)
{
    if (ep->share.recent_import)
        note_use(ep->share.recent_import);
    ep->share.recent_import = import;
}

/* Only a stale mapping gives way: that keeps this callback's pointers good, and going through more
 * regions than fit from mapping each anew. */
static bool make_room(sw_engine_t *engine)
{
    sw_shares_t *shares = &engine->shares;
    if (shares->mapping_count < SW_MAX_IMPORTS || sw_list_empty(&shares->mappings))
        return shares->mapping_count < SW_MAX_IMPORTS;
    sw_import_t *oldest = sw_list_first(&shares->mappings, sw_import_t, node);
    if (oldest == oldest->ep->share.recent_import)
        set_recent(oldest->ep, NULL);
    if (engine->upkeep_time - oldest->used < STALE_NS)
        return false;
    set_recent(oldest->ep, NULL);
    give_back(oldest);
    return true;
}

static sw_status_t start_mapping(sw_contact_t *contact, uint64_t key)
{
    sw_ep_t *ep = sw_plugin_ep_of(contact)->ep;
    for (size_t i = 0; i < sw_count(ep->share.refused_keys); i++)
        if (ep->share.refused_keys[i] == key)
            return SW_ERR_UNSUPPORTED;
    if (contact->status != SW_OK)
        return sw_ep_raise(ep);
    if (ep->share.asking >= MAX_ASKING)
        return SW_ERR_AGAIN;
    return make_room(ep->engine) && ask(ep, key, SW_BY_WORKER) ? SW_ERR_AGAIN : SW_ERR_UNSUPPORTED;
}

SW_RARE sw_status_t map_slowly(sw_contact_t *contact, sw_remote_t place, uint64_t length,
                               uint32_t access, void **pointer)
{
    sw_ep_t *ep = sw_plugin_ep_of(contact)->ep;
    if (!contact->maps || !(place.key & SW_KEY_MAPPABLE))
        return SW_ERR_UNSUPPORTED;
    sw_import_t *import = sw_map_get(&ep->share.imports[SW_BY_WORKER], place.key);
    if (sw_unlikely(!import))
        return start_mapping(contact, place.key);
    /* A peer that has given up on us has handed its buffers back to its program. This load and the
     * next come after joining the list of writers, which the owner reads after storing either. */
    if (sw_unlikely(!import->memory.data || !ep->out || atomic_load(ep->out->ended)))
        return SW_ERR_AGAIN;
    uint32_t revoked = atomic_load(import->revoked);
    if (sw_unlikely(revoked == SW_REVOKED_BY_LOSS))
        return SW_ERR_AGAIN;
    import->region.revoked = revoked;
    if (import != ep->share.recent_import)
        set_recent(ep, import);
    sw_status_t status = sw_access_check(&import->region, place, length, access);
    if (sw_likely(status == SW_OK))
        *pointer = (uint8_t *)import->memory.data + place.offset;
    return status;
}

SW_HOT sw_status_t sw_host_map(sw_contact_t *contact, sw_remote_t place, uint64_t length,
                               uint32_t access, void **pointer)
{
    const sw_import_t *import = sw_plugin_ep_of(contact)->ep->share.recent_import;
    /* Only map_slowly() knows whether a peer's buffer is still on offer. Relaxed: whoever learnt of
     * a revocation from the owner has synchronized with it since. */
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

sw_status_t sw_import_gpu(sw_ep_t *ep, uint64_t key, sw_gpu_t *gpu, sw_import_t **out)
{
    sw_import_t *import = key ? sw_map_get(&ep->share.imports[SW_BY_WORKER], key) : NULL;
    if (!import) {
        sw_status_t status = key ? start_mapping(sw_ep_contact(ep), key) : SW_ERR_UNSUPPORTED;
        if (key && (import = sw_map_get(&ep->share.imports[SW_BY_WORKER], key)))
            import->gpu = gpu;
        return status == SW_ERR_AGAIN ? status : SW_ERR_UNSUPPORTED;
    }
    if (import->status == SW_PENDING)
        return SW_ERR_AGAIN;
    note_use(import);
    *out = import;
    return import->view.gpu == gpu ? SW_OK : SW_ERR_UNSUPPORTED;
}

/* One that cannot be mapped is kept too, with no view: a list may name more such regions than are
 * remembered as refused. */
static bool map_gpu_answer(sw_import_t *import)
{
    sw_export_info_t *terms = &import->terms;
    if (import->status != SW_OK)
        return false;
    terms->extent.pci[sizeof terms->extent.pci - 1] = '\0';
    sw_handles_t handles = {0};
    int state = -1;
    if (sw_handles_unpack(import->fd, &handles, &state) != SW_OK ||
        !sw_within(terms->extent.offset, terms->length, terms->extent.size) ||
        sw_segment_map(state, sw_shared_bytes(0), &import->memory) != SW_OK ||
        sw_gpu_import(import->gpu, &terms->extent, &handles, &import->view) != SW_OK)
        import->view = (sw_gpu_view_t){0};
    import->fd = -1;
    sw_handles_free(&handles);
    sw_close(&state);
    import->region.length = terms->length;
    import->region.access = terms->access;
    import->revoked = import->memory.data;
    note_use(import);
    return true;
}

static bool map_answer(sw_import_t *import)
{
    const sw_export_info_t *terms = &import->terms;
    if (import->fd < 0 || terms->length > SW_MAX_REGION ||
        sw_segment_map(import->fd, sw_shared_bytes(terms->length), &import->memory) != SW_OK)
        return false;
    sw_close(&import->fd);
    sw_shared_omit_from_dumps(&import->memory);
    import->region.length = terms->length;
    import->region.access = terms->access;
    import->revoked = sw_shared_revoked(import->memory.data, terms->length);
    note_use(import);
    return !(terms->access & SW_ACCESS_CHANGE) ||
           sw_shared_swap_writer(import->memory.data, terms->length, 0, terms->writer);
}

void sw_import_recalled(sw_ep_t *ep, uint64_t key)
{
    sw_import_t *import = sw_map_get(&ep->share.imports[SW_BY_WORKER], key);
    if (import && import->status == SW_OK)
        give_back(import);
}

sw_status_t sw_import_answered(sw_ep_t *ep, sw_share_head_t head, const sw_frame_t *frame)
{
    sw_import_t *import = sw_map_get(&ep->share.imports[head.importer], head.key);
    if (!import || import->status != SW_PENDING ||
        (head.status == SW_OK && frame->data_length != sizeof import->terms))
        return sw_fail(SW_ERR_PROTOCOL, "it offered memory that was not asked for");
    ep->share.asking--;
    if (head.status == SW_ERR_AGAIN) {
        forget(import, head.importer);
        return SW_OK;
    }
    import->status = head.status == SW_OK ? SW_OK : sw_foreign_failure(head.status);
    if (import->status == SW_OK) {
        memcpy(&import->terms, frame->data, sizeof import->terms);
        if (ep->in->ops->take_fd)
            import->fd = ep->in->ops->take_fd(ep->in);
    } else {
        import->reason = strndup(frame->data, sw_min(frame->data_length, SW_ERROR_MAX));
    }
    if (head.importer == SW_BY_PROGRAM || (import->gpu ? map_gpu_answer : map_answer)(import))
        return SW_OK;

    /* Frames will do instead, and the owner then says what is wrong with the key, if anything. */
    ep->share.refused_keys[ep->share.refusals++ % sw_count(ep->share.refused_keys)] = head.key;
    if (import->status == SW_OK)
        give_back(import);
    else
        forget(import, SW_BY_WORKER);
    return SW_OK;
}

/* ---- For the program ---------------------------------------------------------------------- */

sw_status_t sw_import_for_program(sw_engine_t *engine, sw_message_t *request, sw_message_t *reply)
{
    sw_ep_t *ep;
    sw_status_t status = sw_ep_address(engine, sw_take_number(request), &ep);
    uint64_t key = sw_take_number(request);
    if (status != SW_OK)
        return status;
    if (!sw_ep_contact(ep)->maps)
        return sw_fail(SW_ERR_UNSUPPORTED, "%s is reached by a network", sw_ep_name(ep));
    if (key == 0)
        return sw_access_refusal(NULL, (sw_remote_t){0}, 0, 0);
    sw_import_t *import =
        sw_map_get(&ep->share.imports[SW_BY_PROGRAM], key) ?: ask(ep, key, SW_BY_PROGRAM);
    if (!import)
        return sw_fail_memory();
    if (import->status == SW_PENDING)
        return sw_fail(SW_ERR_AGAIN, "%s has not answered", sw_ep_name(ep));

    if (import->status != SW_OK)
        status = sw_fail(import->status, "%s did not lend the region: %s", sw_ep_name(ep),
                         import->reason ? import->reason : "");
    sw_add_bytes(reply, &import->terms, sizeof import->terms);
    if (import->fd >= 0)
        sw_add_fd(reply, import->fd);
    forget(import, SW_BY_PROGRAM);
    return status;
}

sw_status_t sw_import_return(sw_engine_t *engine, sw_peer_t peer, uint64_t key)
{
    sw_ep_t *ep;
    sw_status_t status = sw_ep_address(engine, peer, &ep);
    if (status == SW_OK)
        sw_share_send(ep, SW_FRAME_UNIMPORT, (sw_share_head_t){key, SW_BY_PROGRAM, SW_OK}, NULL, 0);
    return status;
}

sw_status_t sw_unimport_for_program(sw_engine_t *engine, sw_message_t *request, sw_message_t *reply)
{
    (void)reply;
    sw_peer_t peer = (sw_peer_t)sw_take_number(request);
    return sw_import_return(engine, peer, sw_take_number(request));
}
