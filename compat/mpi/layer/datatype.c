/* What the layer remembers of each datatype, until the program frees it. */
#include "buffer.h"

#include <dlfcn.h>

static type_t no_type = {.key = 1}; /* which no handle has */
type_t *recent_type = &no_type;

static int combiner_of(MPI_Datatype handle)
{
    /* The older call raises an error for a type that was made with large counts. */
    int (*large)(MPI_Datatype, MPI_Count *, MPI_Count *, MPI_Count *, MPI_Count *, int *);
    static _Atomic(void *) found = &found;
    if (found == &found)
        found = dlsym(RTLD_DEFAULT, "PMPI_Type_get_envelope_c");
    large = (__typeof__(large))found;
    int combiner = MPI_UNDEFINED;
    if (large) {
        MPI_Count counts[4];
        large(handle, &counts[0], &counts[1], &counts[2], &counts[3], &combiner);
        return counts[2] > 0 ? MPI_UNDEFINED : combiner;
    }
    int counts[3];
    PMPI_Type_get_envelope(handle, &counts[0], &counts[1], &counts[2], &combiner);
    return combiner;
}

/* Packs bytes that hold their own offsets. */
static bool packs_in_order(const type_t *type)
{
    uint8_t offsets[256];
    uint8_t packed[sizeof offsets];
    for (size_t i = 0; i < sizeof offsets; i++)
        offsets[i] = (uint8_t)i;
    int position = 0;
    return type->size <= (MPI_Count)sizeof offsets &&
           PMPI_Pack((void *)((uintptr_t)offsets - (uintptr_t)type->start), 1, type->handle, packed,
                     sizeof packed, &position, layer.self) == MPI_SUCCESS &&
           memcmp(offsets, packed, (size_t)type->size) == 0;
}

/* Having no gaps is not enough, since a type may list its parts in any order. False is safe. */
static bool is_dense(type_t *type, bool committed)
{
    MPI_Count lower;
    MPI_Count span;
    PMPI_Type_size_x(type->handle, &type->size);
    PMPI_Type_get_extent_x(type->handle, &lower, &type->extent);
    PMPI_Type_get_true_extent_x(type->handle, &type->start, &span);
    if (type->size == 0 || type->size != span)
        return type->size == 0;
    int combiner = combiner_of(type->handle);
    if (combiner == MPI_COMBINER_NAMED)
        return true;
    if (combiner != MPI_COMBINER_DUP && combiner != MPI_COMBINER_CONTIGUOUS &&
        combiner != MPI_COMBINER_VECTOR && combiner != MPI_COMBINER_RESIZED &&
        combiner != MPI_COMBINER_SUBARRAY)
        return committed && packs_in_order(type);

    int numbers[32];
    int counts[3];
    MPI_Aint bounds[2];
    type_t part;
    bool vector = combiner == MPI_COMBINER_VECTOR;
    PMPI_Type_get_envelope(type->handle, &counts[0], &counts[1], &counts[2], &combiner);
    if (counts[0] > (int)sw_count(numbers))
        return false;
    PMPI_Type_get_contents(type->handle, counts[0], counts[1], 1, numbers, bounds, &part.handle);
    bool dense = is_dense(&part, false) && (part.size == type->size || part.size == part.extent) &&
                 (!vector || numbers[0] == 1 || numbers[1] == numbers[2]);
    combiner = combiner_of(part.handle);
    if (combiner != MPI_COMBINER_NAMED && combiner != MPI_COMBINER_F90_REAL &&
        combiner != MPI_COMBINER_F90_COMPLEX && combiner != MPI_COMBINER_F90_INTEGER)
        OWN(Type_free)(&part.handle);
    return dense || (committed && packs_in_order(type));
}

static type_t *learn(MPI_Datatype handle, int *result)
{
    char nothing = 0;
    int position = 0;
    *result = FOR_ARGUMENT;
    if (handle == MPI_DATATYPE_NULL || KEY(handle) == 0 ||
        PMPI_Pack(&nothing, 0, handle, &nothing, 0, &position, layer.self) != MPI_SUCCESS)
        return NULL;
    *result = MPI_ERR_NO_MEM;
    type_t *type = malloc(sizeof *type);
    if (!type)
        return NULL;
    *type = (type_t){.key = KEY(handle), .handle = handle, .users = 1};
    type->dense = is_dense(type, true);
    type->tiles = type->dense && (type->size == type->extent || type->size == 0);

    lock();
    type_t *known = sw_map_get(&layer.types, KEY(handle));
    if (!known && sw_map_put(&layer.types, KEY(handle), type) == SW_OK)
        known = type;
    unlock();
    if (known != type)
        free(type);
    if (known)
        *result = MPI_SUCCESS;
    return known;
}

type_t *type_find_slowly(MPI_Datatype handle, int *result)
{
    type_t *type = look_up(&layer.types, KEY(handle));
    type = type ? type : learn(handle, result);
    if (type && !layer.threaded)
        recent_type = type;
    return type;
}

void type_release(type_t *type)
{
    lock();
    bool last = --type->users == 0;
    unlock();
    if (last && type->freed)
        OWN(Type_free)(&type->handle);
    if (last)
        free(type);
}

/* A receive that is still open needs the handle, to unpack with. */
WRAPPER(Type_free, MPI_Datatype *handle)
{
    lock();
    type_t *type = handle ? sw_map_take(&layer.types, KEY(*handle)) : NULL;
    bool used = type && type->users > 1;
    unlock();
    if (type == recent_type)
        recent_type = &no_type;
    used = used && combiner_of(*handle) != MPI_COMBINER_NAMED;
    if (type) {
        type->freed = used;
        type_release(type);
    }
    if (!used)
        return NATIVE(Type_free)(handle);
    *handle = MPI_DATATYPE_NULL;
    return MPI_SUCCESS;
}
