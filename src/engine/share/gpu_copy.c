/* Copying between the program's GPU memory and that of a peer on this host, within the GPUs.
 *
 * Only a worker process does. Inside the program, closing a peer's memory would wait for the
 * program's kernels, which may themselves be waiting for the worker.
 *
 * Such memory goes back into use as soon as its region is destroyed. So the worker is on the
 * region's list of writers while it copies and no longer, and the owner waits for that list. */
#include "engine/share/share.h"
#include "plugins/common/gpu.h"
#include "plugins/common/host.h"

/* A copy within the GPU waits about 2 ms for its turn if the program has a kernel running, which is
 * likely if it has a GPU queue. Frames take that long for about 16 MiB. */
enum { WORTH_IT = 1 << 20, WORTH_A_TURN = 16 << 20, BLOCK_COST = 4096 };

/* How many leading blocks lie in GPU memory at both ends, with ours all on `*gpu`. */
static size_t count_candidates(sw_engine_t *engine, const sw_block_t *blocks, size_t count,
                               sw_gpu_t **gpu)
{
    uint64_t cost = 0;
    size_t found = 0;
    for (; found < count && sw_key_is_on_gpu(blocks[found].remote.key); found++) {
        const sw_block_t *block = &blocks[found];
        const sw_gpu_region_t *ours =
            sw_space_gpu_holder(&engine->space, (uintptr_t)block->local, block->length);
        if (!ours || !ours->view.gpu || (*gpu && ours->view.gpu != *gpu))
            break;
        *gpu = ours->view.gpu;
        cost += block->length + BLOCK_COST;
    }
    return cost >= (engine->queues.gpu_count ? WORTH_A_TURN : WORTH_IT) ? found : 0;
}

/* Narrows `*count` to the leading blocks whose regions are mapped and permit the copy. */
static sw_status_t import_all(sw_ep_t *ep, sw_gpu_t *gpu, const sw_block_t *blocks, size_t *count,
                              uint32_t access)
{
    bool asked = false;
    for (size_t i = 0; i < *count; i++) {
        sw_import_t *import;
        sw_status_t status = sw_import_gpu(ep, blocks[i].remote.key, gpu, &import);
        if (status == SW_ERR_AGAIN)
            asked = true;
        else if (status != SW_OK ||
                 !sw_access_allowed(&import->region, blocks[i].remote, blocks[i].length, access))
            *count = i;
    }
    return asked ? SW_ERR_AGAIN : *count > 0 ? SW_OK : SW_ERR_UNSUPPORTED;
}

/* These loads come after joining the list of writers, which the owner reads after storing either.
 */
static bool stands(const sw_import_t *import)
{
    return !atomic_load(import->revoked) && !atomic_load(import->ep->out->ended);
}

static bool join(sw_import_t *import, sw_list_t *joined, bool writes)
{
    if (!sw_list_empty(&import->copying))
        return stands(import);
    sw_list_append(joined, &import->copying);
    return (!writes || sw_shared_swap_writer(import->memory.data, 0, 0, import->terms.writer)) &&
           stands(import);
}

/* False if a region was withdrawn meanwhile, so that what was read from it may be anything. */
static bool leave(sw_list_t *joined, bool writes)
{
    bool stood = true;
    sw_list_each (import, joined, sw_import_t, copying) {
        sw_list_remove(&import->copying);
        stood &= stands(import);
        if (writes)
            sw_shared_swap_writer(import->memory.data, 0, import->terms.writer, 0);
    }
    return stood;
}

static sw_status_t copy(sw_ep_t *ep, const sw_block_t *blocks, size_t count, bool to_peer)
{
    sw_space_t *space = &ep->engine->space;
    sw_batches_t *batches = NULL;
    sw_list_t joined;
    sw_list_init(&joined);
    sw_status_t status = sw_space_settle(space);
    uint64_t bytes = 0;
    for (const sw_block_t *block = blocks; block < blocks + count && status == SW_OK; block++) {
        sw_import_t *import = sw_map_get(&ep->share.imports[SW_BY_WORKER], block->remote.key);
        uint64_t theirs = import->view.address + block->remote.offset;
        uint64_t ours;
        if (!join(import, &joined, to_peer) ||
            !sw_space_locate_gpu(space, (uintptr_t)block->local, block->length, &batches, &ours))
            status = SW_ERR_UNSUPPORTED;
        else
            status = sw_batches_copy(batches, to_peer ? theirs : ours, to_peer ? ours : theirs,
                                     block->length);
        bytes += block->length;
    }
    sw_status_t landed = batches ? sw_batches_land(batches) : SW_OK;
    /* Frames then do it all again, or learn from the owner what is wrong. */
    if ((!leave(&joined, to_peer) && !to_peer) || status != SW_OK || landed != SW_OK)
        return SW_ERR_UNSUPPORTED;
    sw_host_count(&ep->engine->hosts[SW_PLUGIN_TRANSFER], SW_BY_MAPPED, bytes);
    ep->engine->work++;
    return SW_OK;
}

sw_status_t sw_host_copy_gpu(sw_contact_t *contact, const sw_block_t *blocks, size_t count,
                             bool to_peer, bool behind, size_t *done)
{
    sw_ep_t *ep = sw_plugin_ep_of(contact)->ep;
    sw_gpu_t *gpu = NULL;
    if (!contact->maps || !ep->out || ep->engine->space.direct ||
        (count = count_candidates(ep->engine, blocks, count, &gpu)) == 0)
        return SW_ERR_UNSUPPORTED;
    sw_status_t status =
        import_all(ep, gpu, blocks, &count, to_peer ? SW_ACCESS_WRITE : SW_ACCESS_READ);
    if (status == SW_OK)
        status = behind ? SW_ERR_AGAIN : copy(ep, blocks, count, to_peer);
    if (status == SW_OK && to_peer)
        sw_host_nudge(contact);
    *done = status == SW_OK ? count : 0;
    return status;
}
