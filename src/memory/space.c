#include "memory/space.h"

#include "base/error.h"
#include "base/system.h"

#include <inttypes.h>
#include <stdlib.h>

void sw_space_init(sw_space_t *space, bool direct)
{
    *space = (sw_space_t){.direct = direct, .areas.dense = true, .reach.stage_socket = -1};
    sw_list_init(&space->gpu_areas);
    sw_list_init(&space->loans);
}

void sw_loan_free(sw_loan_t *loan)
{
    sw_list_remove(&loan->node);
    sw_close(&loan->fd);
    free(loan->reason);
    free(loan);
}

static void free_area(sw_area_t *area)
{
    if (area->block) {
        sw_segment_unmap(&area->block->mapping);
        sw_close(&area->block->fd);
        free(area->block);
    }
    if (area->on_gpu) {
        sw_list_remove(&area->on_gpu->node);
        sw_gpu_close(&area->on_gpu->view);
        free(area->on_gpu);
    }
    free(area);
}

void sw_space_free(sw_space_t *space)
{
    sw_ferry_t *ferry;
    for (size_t cursor = 0; (ferry = sw_map_next(&space->ferries, &cursor));)
        sw_ferry_destroy(ferry);
    sw_map_free(&space->ferries);
    sw_list_each (loan, &space->loans, sw_loan_t, node)
        sw_loan_free(loan);
    sw_area_t *area;
    for (size_t cursor = 0; (area = sw_map_next(&space->areas, &cursor));) {
        sw_space_revoke(area);
        free_area(area);
    }
    sw_map_free(&space->areas);
    free(space->blocks);
    sw_segment_unmap(&space->reach.stage);
    sw_close(&space->reach.stage_socket);
}

/* How many blocks begin at or before `address`. */
static size_t blocks_up_to(const sw_space_t *space, uint64_t address)
{
    size_t low = 0;
    for (size_t high = space->block_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (space->blocks[middle]->address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static sw_status_t add_block(sw_space_t *space, sw_area_t *area, sw_message_t *request)
{
    sw_block_t **blocks = reallocarray(space->blocks, space->block_count + 1, sizeof(sw_block_t *));
    if (!blocks)
        return sw_fail_memory();
    space->blocks = blocks;
    sw_block_t *block = area->block = malloc(sizeof *block);
    if (!block)
        return sw_fail_memory();
    *block = (sw_block_t){.address = area->address,
                          .length = area->length,
                          .data = (uint8_t *)(uintptr_t)area->address,
                          .key = area->key,
                          .fd = sw_take_fd(request)};
    sw_status_t status = sw_message_check(request);
    if (status != SW_OK || space->direct)
        return status;
    status = sw_segment_map(block->fd, sw_shared_bytes(area->length), &block->mapping);
    block->data = block->mapping.data;
    return status;
}

sw_status_t sw_space_add(sw_space_t *space, sw_message_t *request)
{
    sw_area_t *area = calloc(1, sizeof *area);
    if (!area)
        return sw_fail_memory();
    area->key = sw_take_number(request);
    area->address = sw_take_number(request);
    area->length = sw_take_number(request);
    area->access = (uint32_t)sw_take_number(request);

    sw_status_t status = sw_message_check(request);
    if (status == SW_OK &&
        (area->key == 0 || sw_map_get(&space->areas, area->key) || area->length > SW_MAX_REGION ||
         area->address > UINT64_MAX - area->length))
        status = sw_fail(SW_ERR_INVALID, "a region's key or extent is impossible");
    if (status == SW_OK && (area->key & SW_KEY_MAPPABLE))
        status = add_block(space, area, request);
    else if (status == SW_OK && request->cursor < request->length)
        status = sw_space_add_gpu(space, area, request);
    if (status == SW_OK)
        status = sw_map_put(&space->areas, area->key, area);
    if (status != SW_OK) {
        free_area(area);
        return status;
    }

    if (area->block) {
        size_t at = blocks_up_to(space, area->address);
        memmove(space->blocks + at + 1, space->blocks + at,
                (space->block_count++ - at) * sizeof(sw_block_t *));
        space->blocks[at] = area->block;
    }
    return SW_OK;
}

void sw_space_revoke(sw_area_t *area)
{
    area->revoked = true;
    if (area->block) {
        area->block->key = 0;
        atomic_store(sw_shared_revoked(area->block->data, area->length), 1);
    }
}

void sw_space_remove(sw_space_t *space, sw_area_t *area)
{
    if (area->on_gpu)
        sw_space_settle(space);
    sw_list_each (loan, &space->loans, sw_loan_t, node)
        if (loan->lent && loan->key == area->key)
            sw_loan_free(loan);
    if (area->block) {
        size_t at = blocks_up_to(space, area->address) - 1;
        while (space->blocks[at] != area->block)
            at--;
        memmove(space->blocks + at, space->blocks + at + 1,
                (--space->block_count - at) * sizeof(sw_block_t *));
        space->recent = NULL;
    }
    free_area(sw_map_take(&space->areas, area->key));
}

SW_ALWAYS_INLINE bool holds(const sw_block_t *block, uint64_t address, uint64_t length)
{
    return sw_within(address - block->address, length, block->length);
}

const sw_block_t *sw_space_block(sw_space_t *space, uint64_t address, uint64_t length)
{
    if (space->recent && holds(space->recent, address, length))
        return space->recent;
    size_t count = blocks_up_to(space, address);
    if (count == 0 || !holds(space->blocks[count - 1], address, length))
        return NULL;
    return space->recent = space->blocks[count - 1];
}

sw_status_t sw_area_refusal(const sw_area_t *area, sw_remote_t place, uint64_t length,
                            uint32_t access)
{
    if (!area || area->revoked)
        return sw_fail(SW_ERR_KEY, "the region's key is stale or unknown: it was revoked or "
                                   "destroyed, or is another peer's");
    uint32_t missing = access & ~area->access;
    if (missing)
        return sw_fail(SW_ERR_ACCESS, "the region does not permit %s",
                       missing & SW_ACCESS_WRITE  ? "writes"
                       : missing & SW_ACCESS_READ ? "reads"
                                                  : "atomics");
    return sw_fail(SW_ERR_RANGE,
                   "%" PRIu64 " bytes at offset %" PRIu64 " lie outside the region's %" PRIu64,
                   length, place.offset, area->length);
}

SW_RARE void *find_pointer(sw_space_t *space, uint64_t address, uint64_t length)
{
    if (space->direct)
        return sw_space_gpu_area(space, address, length) ? NULL : (void *)(uintptr_t)address;
    const sw_block_t *block = sw_space_block(space, address, length);
    return block ? block->data + (address - block->address) : NULL;
}

SW_HOT void *sw_space_pointer(sw_space_t *space, uint64_t address, uint64_t length)
{
    if (space->direct && sw_likely(sw_list_empty(&space->gpu_areas)))
        return (void *)(uintptr_t)address;
    const sw_block_t *block = space->recent;
    if (sw_likely(block && holds(block, address, length)))
        return block->data + (address - block->address);
    return find_pointer(space, address, length);
}

static sw_status_t copy_indirectly(sw_space_t *space, const sw_piece_t *piece, void *local,
                                   bool to_program)
{
    if (piece->length == 0)
        return SW_OK;
    const sw_gpu_area_t *on_gpu =
        sw_space_gpu_area(space, piece->address, piece->length + piece->ahead);
    if (on_gpu)
        return sw_space_copy_gpu(space, on_gpu, piece, local, to_program);
    if (space->direct)
        return sw_fail(SW_ERR_RANGE, "a buffer of %" PRIu64 " bytes is null", piece->length);
    return sw_reach_move(&space->reach, piece, local, to_program);
}

sw_status_t sw_space_read(sw_space_t *space, const sw_piece_t *from, void *to)
{
    const void *source = sw_space_pointer(space, from->address, from->length);
    if (sw_unlikely(!source))
        return copy_indirectly(space, from, to, false);
    sw_copy(to, source, from->length);
    return SW_OK;
}

sw_status_t sw_space_write(sw_space_t *space, const sw_piece_t *to, const void *from)
{
    if (sw_unlikely(space->writing) && to->ahead == 0 &&
        !sw_space_gpu_area(space, to->address, to->length))
        sw_space_settle(space);
    void *target = sw_space_pointer(space, to->address, to->length);
    if (sw_unlikely(!target))
        return copy_indirectly(space, to, (void *)from, true);
    sw_copy(target, from, to->length);
    return SW_OK;
}
