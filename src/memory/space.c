#include "memory/space.h"

#include "base/error.h"
#include "base/system.h"
#include "memory/protection.h"

#include <inttypes.h>
#include <stdlib.h>

void sw_space_init(sw_space_t *space, bool direct)
{
    *space = (sw_space_t){.direct = direct, .regions.dense = true, .program.stage_socket = -1};
    space->awaits_heap = direct;
    space->copiers =
        (sw_copier_home_t){.own_process = !direct, .program_socket = &space->program.stage_socket};
}

static void free_region(sw_space_t *space, sw_space_region_t *region)
{
    if (region->mapping) {
        sw_segment_unmap(&region->mapping->segment);
        sw_close(&region->mapping->fd);
        free(region->mapping);
    }
    if (region->on_gpu)
        sw_space_remove_gpu(space, region->on_gpu);
    free(region);
}

void sw_space_close(sw_space_t *space)
{
    sw_space_region_t *region;
    for (size_t cursor = 0; (region = sw_map_next(&space->regions, &cursor));) {
        sw_space_revoke(region);
        free_region(space, region);
    }
    sw_map_free(&space->regions);
    free(space->mappings);
    sw_heap_detach(&space->heap);
}

void sw_space_free(sw_space_t *space)
{
    sw_space_free_gpu(space);
    sw_segment_unmap(&space->program.stage);
    sw_close(&space->program.stage_socket);
}

/* How many mappings begin at or before `address`. */
static size_t mappings_up_to(const sw_space_t *space, uint64_t address)
{
    size_t low = 0;
    for (size_t high = space->mapping_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (space->mappings[middle]->address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static sw_status_t add_mapping(sw_space_t *space, sw_space_region_t *region, sw_message_t *request)
{
    sw_mapping_t **mappings =
        reallocarray(space->mappings, space->mapping_count + 1, sizeof(sw_mapping_t *));
    if (!mappings)
        return sw_fail_memory();
    space->mappings = mappings;
    sw_mapping_t *mapping = region->mapping = malloc(sizeof *mapping);
    if (!mapping)
        return sw_fail_memory();
    *mapping = (sw_mapping_t){.address = region->address,
                              .length = region->length,
                              .data = (uint8_t *)(uintptr_t)region->address,
                              .key = region->key,
                              .fd = sw_take_fd(request)};
    sw_status_t status = sw_message_check(request);
    if (status != SW_OK || space->direct)
        return status;
    status = sw_segment_map(mapping->fd, sw_shared_bytes(region->length), &mapping->segment);
    mapping->data = mapping->segment.data;
    sw_shared_omit_from_dumps(&mapping->segment);
    return status;
}

sw_status_t sw_space_add(sw_space_t *space, sw_message_t *request)
{
    sw_space_region_t *region = calloc(1, sizeof *region);
    if (!region)
        return sw_fail_memory();
    region->key = sw_take_number(request);
    region->address = sw_take_number(request);
    region->length = sw_take_number(request);
    region->access = (uint32_t)sw_take_number(request);

    sw_status_t status = sw_message_check(request);
    if (status == SW_OK &&
        (region->key == 0 || sw_map_get(&space->regions, region->key) ||
         region->length > SW_MAX_REGION || region->address > UINT64_MAX - region->length))
        status = sw_fail(SW_ERR_INVALID, "a region's key or extent is impossible");
    if (status == SW_OK && (region->key & SW_KEY_MAPPABLE))
        status = add_mapping(space, region, request);
    else if (status == SW_OK && request->cursor < request->length)
        status = sw_space_add_gpu(space, region, request);
    if (status == SW_OK)
        status = sw_map_put(&space->regions, region->key, region);
    if (status != SW_OK) {
        free_region(space, region);
        return status;
    }

    if (space->direct && !region->mapping && !region->on_gpu) {
        region->unproven = region->access;
        region->access = 0;
    }
    if (region->mapping) {
        size_t at = mappings_up_to(space, region->address);
        memmove(space->mappings + at + 1, space->mappings + at,
                (space->mapping_count++ - at) * sizeof(sw_mapping_t *));
        space->mappings[at] = region->mapping;
    }
    return SW_OK;
}

void sw_space_revoke(sw_space_region_t *region)
{
    region->revoked = true;
    if (region->mapping)
        region->mapping->key = 0;
    uint64_t length;
    void *state = sw_space_state(region, &length);
    if (state)
        atomic_store(sw_shared_revoked(state, length), SW_REVOKED);
}

void sw_space_remove(sw_space_t *space, sw_space_region_t *region)
{
    if (region->mapping) {
        size_t at = mappings_up_to(space, region->address) - 1;
        while (space->mappings[at] != region->mapping)
            at--;
        memmove(space->mappings + at, space->mappings + at + 1,
                (--space->mapping_count - at) * sizeof(sw_mapping_t *));
        space->recent = NULL;
    }
    free_region(space, sw_map_take(&space->regions, region->key));
}

SW_ALWAYS_INLINE bool holds(const sw_mapping_t *mapping, uint64_t address, uint64_t length)
{
    return sw_within(address - mapping->address, length, mapping->length);
}

/* The thread that makes the heap cannot tell an inline worker, which may be in use on another. If
 * this fails, the heap is malloc memory to this worker. */
SW_RARE void add_heap(sw_space_t *space)
{
    sw_message_t request = {0};
    space->awaits_heap = false;
    if (sw_heap_attach(&space->heap, &request) == SW_OK)
        sw_space_add(space, &request);
    sw_message_free(&request);
}

const sw_mapping_t *sw_space_mapping(sw_space_t *space, uint64_t address, uint64_t length)
{
    if (space->recent && holds(space->recent, address, length))
        return space->recent;
    if (sw_unlikely(space->awaits_heap && sw_heap_exists()))
        add_heap(space);
    size_t count = mappings_up_to(space, address);
    if (count == 0 || !holds(space->mappings[count - 1], address, length))
        return NULL;
    return space->recent = space->mappings[count - 1];
}

uint64_t sw_space_extent(sw_space_t *space, uint64_t address, uint64_t length)
{
    const sw_mapping_t *mapping = sw_space_mapping(space, address, 1);
    return mapping ? sw_min(length, mapping->address + mapping->length - address) : length;
}

sw_status_t sw_access_prove(sw_space_region_t *region, sw_remote_t place, uint64_t length,
                            uint32_t access)
{
    if (!region)
        return sw_access_refusal(region, place, length, access);
    sw_space_region_t promised = *region;
    promised.access |= region->unproven;
    sw_status_t status = sw_access_check(&promised, place, length, access);
    if (status != SW_OK || length == 0)
        return status;
    bool writes = access & SW_ACCESS_CHANGE;
    if (sw_memory_permits(region->address, region->length, writes)) {
        region->access |= region->unproven & (writes ? UINT32_MAX : SW_ACCESS_READ);
        region->unproven &= ~region->access;
    } else if (!sw_memory_permits(region->address + place.offset, length, writes)) {
        return sw_program_memory_refusal(region->address + place.offset, length, writes);
    }
    return SW_OK;
}

sw_status_t sw_access_refusal(const sw_space_region_t *region, sw_remote_t place, uint64_t length,
                              uint32_t access)
{
    if (!region || region->revoked)
        return sw_fail(SW_ERR_KEY, "the region's key is stale or unknown: it was revoked or "
                                   "destroyed, or is another peer's");
    uint32_t missing = access & ~region->access;
    if (missing)
        return sw_fail(SW_ERR_ACCESS, "the region does not permit %s",
                       missing & SW_ACCESS_WRITE  ? "writes"
                       : missing & SW_ACCESS_READ ? "reads"
                                                  : "atomics");
    return sw_fail(SW_ERR_RANGE,
                   "%" PRIu64 " bytes at offset %" PRIu64 " lie outside the region's %" PRIu64,
                   length, place.offset, region->length);
}

SW_RARE void *find_pointer(sw_space_t *space, uint64_t address, uint64_t length)
{
    if (space->direct)
        return sw_space_gpu_region(space, address, length) ? NULL : (void *)(uintptr_t)address;
    const sw_mapping_t *mapping = sw_space_mapping(space, address, length);
    return mapping ? mapping->data + (address - mapping->address) : NULL;
}

SW_HOT void *sw_space_pointer(sw_space_t *space, uint64_t address, uint64_t length)
{
    if (space->direct && sw_likely(space->gpu_count == 0))
        return (void *)(uintptr_t)address;
    const sw_mapping_t *mapping = space->recent;
    if (sw_likely(mapping && holds(mapping, address, length)))
        return mapping->data + (address - mapping->address);
    return find_pointer(space, address, length);
}

static sw_status_t copy_indirectly(sw_space_t *space, const sw_piece_t *piece, void *local,
                                   bool to_program)
{
    if (piece->length == 0)
        return SW_OK;
    const sw_gpu_region_t *on_gpu =
        sw_space_gpu_region(space, piece->address, piece->length + piece->ahead);
    if (on_gpu)
        return sw_space_copy_gpu(space, on_gpu, piece, local, to_program);
    if (sw_space_extent(space, piece->address, piece->length) < piece->length)
        return sw_fail(SW_ERR_RANGE,
                       "a buffer of %" PRIu64 " bytes runs past the end of its region",
                       piece->length);
    if (space->direct)
        return sw_fail(SW_ERR_RANGE, "a buffer of %" PRIu64 " bytes is null", piece->length);
    return sw_program_memory_move(&space->program, piece, local, to_program);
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
        !sw_space_gpu_region(space, to->address, to->length))
        sw_space_settle(space);
    void *target = sw_space_pointer(space, to->address, to->length);
    if (sw_unlikely(!target))
        return copy_indirectly(space, to, (void *)from, true);
    sw_copy(target, from, to->length);
    return SW_OK;
}
