#include "buffer.h"

#include <limits.h>
#include <malloc.h>

/* Long blocks are kept for the next call, since malloc() would fault their pages in anew. */
enum { KEPT_FROM = 128 << 10, MOST_KEPT = 16, MOST_KEPT_BYTES = 64 << 20 };

static void *kept_blocks[MOST_KEPT];
static size_t kept_bytes;

static void *block_take(size_t length)
{
    void *block = NULL;
    lock();
    for (size_t i = 0; length >= KEPT_FROM && i < MOST_KEPT && !block; i++) {
        size_t room = malloc_usable_size(kept_blocks[i]);
        if (room >= length && room / 2 <= length) {
            block = kept_blocks[i];
            kept_blocks[i] = NULL;
            kept_bytes -= room;
        }
    }
    unlock();
    return block ? block : malloc(length);
}

/* The oldest make room for it. */
static void block_give(void *block)
{
    static size_t oldest;
    size_t room = malloc_usable_size(block);
    if (room < KEPT_FROM || room > MOST_KEPT_BYTES) {
        free(block);
        return;
    }
    lock();
    size_t at;
    do {
        at = oldest++ % MOST_KEPT;
        kept_bytes -= malloc_usable_size(kept_blocks[at]);
        free(kept_blocks[at]);
        kept_blocks[at] = NULL;
    } while (kept_bytes + room > MOST_KEPT_BYTES);
    kept_blocks[at] = block;
    kept_bytes += room;
    unlock();
}

int buffer_stage(buffer_t *buffer, const piece_t *pieces, int count)
{
    size_t length = 0;
    for (int i = 0; i < count; i++)
        length += piece_length(&pieces[i]);
    size_t head = sw_round_up((size_t)count * sizeof *pieces, 64);
    piece_t *kept = block_take(head + length);
    if (!kept)
        return MPI_ERR_NO_MEM;
    lock();
    for (int i = 0; i < count; i++) {
        kept[i] = pieces[i];
        if (kept[i].type)
            kept[i].type->users++;
    }
    unlock();
    *buffer = (buffer_t){(char *)kept + head, length, kept, count};
    return MPI_SUCCESS;
}

void buffer_free(buffer_t *buffer)
{
    for (int i = 0; i < buffer->piece_count; i++)
        if (buffer->pieces[i].type)
            type_release(buffer->pieces[i].type);
    block_give(buffer->pieces);
    buffer->pieces = NULL;
}

/* A message to oneself does what MPI_Pack cannot: part of an element, an element past 2 GiB, and
 * in some MPIs the addresses of MPI_BOTTOM. */
static int convert_by_message(const piece_t *piece, char *packed, size_t length, bool packs)
{
    enum { CHUNK = 1 << 30, TAGS = 1 << 14 };
    static atomic_uint serial;
    int tag = (int)(serial++ % TAGS);
    MPI_Datatype parts[] = {MPI_DATATYPE_NULL, MPI_BYTE};
    MPI_Datatype bytes;
    int error = PMPI_Type_contiguous(CHUNK, MPI_BYTE, &parts[0]);
    if (error != MPI_SUCCESS)
        return error;
    error = PMPI_Type_create_struct(2, (int[]){(int)(length / CHUNK), (int)(length % CHUNK)},
                                    (MPI_Aint[]){0, (MPI_Aint)(length - length % CHUNK)}, parts,
                                    &bytes);
    OWN(Type_free)(&parts[0]);
    if (error != MPI_SUCCESS)
        return error;
    PMPI_Type_commit(&bytes);
    int count = (int)piece->count;
    MPI_Datatype type = piece->type->handle;
    error = packs ? OWN(Sendrecv)(piece->address, count, type, 0, tag, packed, 1, bytes, 0, tag,
                                  layer.self, MPI_STATUS_IGNORE)
                  : OWN(Sendrecv)(packed, 1, bytes, 0, tag, piece->address, count, type, 0, tag,
                                  layer.self, MPI_STATUS_IGNORE);
    OWN(Type_free)(&bytes);
    return error;
}

static int convert(piece_t piece, char *packed, size_t length, bool packs)
{
    if (piece_is_dense(&piece)) {
        sw_copy(packs ? packed : piece_bytes(&piece), packs ? piece_bytes(&piece) : packed, length);
        return MPI_SUCCESS;
    }
    const type_t *type = piece.type;
    size_t size = (size_t)type->size;
    int error = MPI_SUCCESS;
    while (length > 0 && error == MPI_SUCCESS) {
        piece.count = (MPI_Count)sw_max(sw_min(length, INT_MAX) / size, 1);
        size_t part = sw_min(length, (size_t)piece.count * size);
        int position = 0;
        if (part < size || part > INT_MAX || !piece.address)
            error = convert_by_message(&piece, packed, part, packs);
        else if (packs)
            error = PMPI_Pack(piece.address, (int)piece.count, type->handle, packed, (int)part,
                              &position, layer.self);
        else
            error = PMPI_Unpack(packed, (int)part, &position, piece.address, (int)piece.count,
                                type->handle, layer.self);
        piece.address =
            (char *)((uintptr_t)piece.address + (uintptr_t)(piece.count * type->extent));
        packed += part;
        length -= part;
    }
    return error;
}

static int convert_all(const buffer_t *buffer, size_t length, bool packs)
{
    int error = MPI_SUCCESS;
    size_t done = 0;
    for (int i = 0; i < buffer->piece_count && error == MPI_SUCCESS; i++) {
        size_t part = sw_min(piece_length(&buffer->pieces[i]), length - done);
        error = convert(buffer->pieces[i], buffer->bytes + done, part, packs);
        done += part;
    }
    return error;
}

int buffer_pack(const buffer_t *buffer)
{
    return convert_all(buffer, buffer->length, true);
}

int buffer_unpack(const buffer_t *buffer, size_t length)
{
    return convert_all(buffer, length, false);
}
