/* A command's data: bytes that rode in the ring, one buffer, or a list of buffers. */
#ifndef SW_TRANSFER_PAYLOAD_H
#define SW_TRANSFER_PAYLOAD_H

#include "base/copy.h"
#include "plugins/common/mover.h"

#include <sidewire/format.h>
#include <sidewire/plugin.h>

typedef struct {
    const void *bytes; /* the carried data or the list; NULL for one buffer */
    uint64_t address;  /* of the one buffer */
    uint64_t length;
    uint32_t size; /* of `bytes` */
    bool carried, kept;
    bool cut; /* by sw_payload_confine() */
} sw_payload_t;

sw_status_t sw_payload_parse_list(sw_payload_t *payload);

/* Finds the payload after the command's first `fixed` bytes of arguments, checking those too. */
SW_ALWAYS_INLINE sw_status_t sw_payload_parse(const sw_command_t *command, size_t fixed,
                                              sw_payload_t *payload)
{
    size_t size = command->args_length - fixed;
    *payload = (sw_payload_t){.bytes = (const uint8_t *)command->args + fixed,
                              .length = size,
                              .size = (uint32_t)size,
                              .carried = command->flags & SW_CARRIED};
    if (sw_unlikely(command->args_length < fixed)) {
        sw_fail(SW_ERR_INVALID, "a transfer command is too short");
        return SW_ERR_INVALID;
    }
    if (payload->carried)
        return SW_OK;
    const sw_span_t *span = payload->bytes;
    if (sw_unlikely(size != sizeof *span || span->length > UINT64_MAX - span->address))
        return sw_payload_parse_list(payload);
    *payload = (sw_payload_t){.address = span->address, .length = span->length};
    return SW_OK;
}

/* Ends a destination where one of its buffers runs past a shared region, behind which lie the
 * region's own state and other memory. */
void sw_payload_confine(sw_host_t *host, sw_payload_t *payload);
sw_status_t sw_payload_fail_cut(void) __attribute__((cold));

sw_status_t sw_payload_copy_bytes(sw_host_t *host, sw_payload_t *payload);

/* Makes it outlive the command's arguments, until sw_payload_drop(). */
static inline sw_status_t sw_payload_keep(sw_host_t *host, sw_payload_t *payload)
{
    return payload->bytes ? sw_payload_copy_bytes(host, payload) : SW_OK;
}

static inline void sw_payload_drop(sw_host_t *host, sw_payload_t *payload)
{
    if (sw_unlikely(payload->kept))
        sw_host_free(host, (void *)payload->bytes, payload->size);
}

/* The longest run of up to `limit` bytes at `offset`, in a transfer that stops at `end`. Not for
 * carried data. */
sw_piece_t sw_payload_piece(const sw_payload_t *payload, uint64_t offset, uint64_t limit,
                            uint64_t end);

sw_status_t sw_payload_copy(sw_host_t *host, const sw_payload_t *payload, uint64_t offset,
                            uint64_t length, uint64_t end, void *other, bool to_program);

SW_ALWAYS_INLINE sw_status_t sw_payload_read(sw_host_t *host, const sw_payload_t *payload,
                                             uint64_t offset, uint64_t length, uint64_t end,
                                             void *to)
{
    if (payload->carried) {
        sw_copy_to_shared(to, (const uint8_t *)payload->bytes + offset, length);
        return SW_OK;
    }
    if (sw_unlikely(payload->bytes))
        return sw_payload_copy(host, payload, offset, length, end, to, false);
    return sw_host_read(
        host, &(sw_piece_t){payload->address + offset, length, end - offset - length}, to);
}

SW_ALWAYS_INLINE sw_status_t sw_payload_write(sw_host_t *host, const sw_payload_t *payload,
                                              uint64_t offset, uint64_t length, uint64_t end,
                                              const void *from)
{
    if (sw_unlikely(payload->bytes))
        return sw_payload_copy(host, payload, offset, length, end, (void *)from, true);
    return sw_host_write(
        host, &(sw_piece_t){payload->address + offset, length, end - offset - length}, from);
}

/* Sends `length` bytes at `offset` as one frame, or returns SW_ERR_AGAIN. */
SW_ALWAYS_INLINE sw_status_t sw_payload_send(sw_host_t *host, sw_contact_t *contact, uint32_t kind,
                                             const void *head, size_t head_length,
                                             const sw_payload_t *payload, uint64_t offset,
                                             uint64_t length, uint64_t end)
{
    uint8_t *room = sw_host_reserve(contact, kind, head_length, length, false);
    if (sw_unlikely(!room))
        return SW_ERR_AGAIN;
    sw_copy(room, head, head_length);
    const void *source = contact->maps && !payload->bytes
                             ? sw_host_pointer(host, payload->address + offset, length)
                             : NULL;
    sw_status_t status = SW_OK;
    if (source)
        sw_copy_to_shared(room + head_length, source, length);
    else
        status = sw_payload_read(host, payload, offset, length, end, room + head_length);
    if (sw_likely(status == SW_OK))
        sw_host_commit(contact);
    return status;
}

/* The same for a transfer that the peer will answer, so the link may read the buffer until then.
 */
SW_ALWAYS_INLINE sw_status_t sw_payload_stream(sw_host_t *host, sw_contact_t *contact,
                                               uint32_t kind, const void *head, size_t head_length,
                                               const sw_payload_t *payload, uint64_t offset,
                                               uint64_t length, uint64_t end)
{
    if (length > SW_POST_BYTES && !payload->carried) {
        sw_piece_t piece = sw_payload_piece(payload, offset, length, end);
        if (piece.length == length)
            return sw_host_stream(contact, kind, head, head_length, &piece, false);
    }
    return sw_payload_send(host, contact, kind, head, head_length, payload, offset, length, end);
}

#endif
