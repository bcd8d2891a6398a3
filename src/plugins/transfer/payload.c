#include "plugins/transfer/payload.h"

sw_status_t sw_payload_parse_list(sw_payload_t *payload)
{
    const sw_span_t *spans = payload->bytes;
    size_t count = payload->size / sizeof *spans;
    if (payload->size % sizeof *spans != 0 || count > SW_MAX_IOV)
        return sw_fail(SW_ERR_INVALID, "a list of buffers is malformed or longer than %d",
                       SW_MAX_IOV);
    payload->length = 0;
    for (size_t i = 0; i < count; i++) {
        if (spans[i].length > UINT64_MAX - spans[i].address ||
            __builtin_add_overflow(payload->length, spans[i].length, &payload->length))
            return sw_fail(SW_ERR_RANGE, "a buffer's length overflows the address space");
    }
    return SW_OK;
}

void sw_payload_confine(sw_host_t *host, sw_payload_t *payload)
{
    for (uint64_t done = 0; done < payload->length && !payload->carried;) {
        sw_piece_t piece = sw_payload_piece(payload, done, UINT64_MAX, payload->length);
        uint64_t usable = sw_host_extent(host, piece.address, piece.length);
        done += usable;
        if (usable < piece.length) {
            payload->length = done;
            payload->cut = true;
        }
    }
}

sw_status_t sw_payload_fail_cut(void)
{
    return sw_fail(SW_ERR_RANGE, "the buffer runs past the end of its region");
}

sw_status_t sw_payload_copy_bytes(sw_host_t *host, sw_payload_t *payload)
{
    void *copy = sw_host_alloc(host, payload->size);
    if (!copy)
        return sw_fail(SW_ERR_NO_MEMORY, "the worker is out of memory");
    sw_copy(copy, payload->bytes, payload->size);
    payload->bytes = copy;
    payload->kept = true;
    return SW_OK;
}

sw_piece_t sw_payload_piece(const sw_payload_t *payload, uint64_t offset, uint64_t limit,
                            uint64_t end)
{
    const sw_span_t whole = {payload->address, payload->length};
    const sw_span_t *span = payload->bytes ? payload->bytes : &whole;
    uint64_t inside = offset;
    if (payload->bytes)
        for (; inside >= span->length; span++)
            inside -= span->length;
    uint64_t run = sw_min(span->length - inside, end - offset);
    uint64_t length = sw_min(run, limit);
    return (sw_piece_t){span->address + inside, length, run - length};
}

sw_status_t sw_payload_copy(sw_host_t *host, const sw_payload_t *payload, uint64_t offset,
                            uint64_t length, uint64_t end, void *other, bool to_program)
{
    for (uint64_t done = 0; done < length;) {
        sw_piece_t piece = sw_payload_piece(payload, offset + done, length - done, end);
        uint8_t *bytes = (uint8_t *)other + done;
        sw_status_t status =
            to_program ? sw_host_write(host, &piece, bytes) : sw_host_read(host, &piece, bytes);
        if (status != SW_OK)
            return status;
        done += piece.length;
    }
    return SW_OK;
}
