/* A call's data as plain bytes. Only one side of a transfer may have a derived type, so data always
 * travels packed: in place if the program's buffer is dense, and otherwise through a copy. */
#ifndef SW_MPI_BUFFER_H
#define SW_MPI_BUFFER_H

#include "layer.h"

typedef struct {
    uint64_t key;
    MPI_Datatype handle;
    MPI_Count size, extent;
    MPI_Count start; /* of an element's first byte */
    bool dense;      /* an element's bytes lie side by side, in their packed order */
    bool tiles;      /* and so do those of several */
    bool freed;      /* by the program, so its last user frees the handle */
    unsigned users;
} type_t;

/* datatype.c */
extern type_t *recent_type; /* never NULL, and never a real one with MPI_THREAD_MULTIPLE */
type_t *type_find_slowly(MPI_Datatype handle, int *result);
void type_release(type_t *type);

/* NULL if the MPI refuses the handle, or without memory: `*result` then says which. */
SW_ALWAYS_INLINE type_t *type_find(MPI_Datatype handle, int *result)
{
    return sw_likely(recent_type->key == KEY(handle)) ? recent_type
                                                      : type_find_slowly(handle, result);
}

typedef struct {
    char *address;
    MPI_Count count;
    type_t *type; /* NULL if `count` is zero */
} piece_t;

typedef struct {
    char *bytes;
    size_t length;
    piece_t *pieces; /* NULL if `bytes` are the program's own, and otherwise what they copy */
    int piece_count;
} buffer_t;

/* These return MPI_SUCCESS, an error code or FOR_ARGUMENT. */
SW_ALWAYS_INLINE int piece_set(piece_t *piece, const void *address, MPI_Count count,
                               MPI_Datatype handle)
{
    *piece = (piece_t){(char *)address, count, NULL};
    if (sw_unlikely(count <= 0))
        return count < 0 ? FOR_ARGUMENT : MPI_SUCCESS;
    int result = MPI_SUCCESS;
    piece->type = type_find(handle, &result);
    if (sw_unlikely(!piece->type))
        return result;
    bool null = !address && piece->type->start == 0 && piece->type->size > 0;
    return sw_unlikely(null) ? FOR_ARGUMENT : MPI_SUCCESS;
}

static inline size_t piece_length(const piece_t *piece)
{
    return piece->type ? (size_t)(piece->count * piece->type->size) : 0;
}

static inline bool piece_is_dense(const piece_t *piece)
{
    return !piece->type || piece->type->tiles || (piece->count == 1 && piece->type->dense);
}

static inline char *piece_bytes(const piece_t *piece)
{
    return (char *)((uintptr_t)piece->address + (uintptr_t)(piece->type ? piece->type->start : 0));
}

/* Makes room for a packed copy of the pieces, one after another. */
int buffer_stage(buffer_t *buffer, const piece_t *pieces, int count);

SW_ALWAYS_INLINE int buffer_set(buffer_t *buffer, const void *address, MPI_Count count,
                                MPI_Datatype type, bool copy)
{
    piece_t piece;
    int result = piece_set(&piece, address, count, type);
    if (sw_unlikely(result != MPI_SUCCESS))
        return result;
    if (sw_unlikely(copy || !piece_is_dense(&piece)))
        return buffer_stage(buffer, &piece, 1);
    buffer->bytes = piece_bytes(&piece);
    buffer->length = piece_length(&piece);
    return MPI_SUCCESS;
}

/* Only for a staged buffer. */
int buffer_pack(const buffer_t *buffer);
int buffer_unpack(const buffer_t *buffer, size_t length);
void buffer_free(buffer_t *buffer);

#endif
