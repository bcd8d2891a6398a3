/* MPI_Alloc_mem from the shared heap, which peers on this host copy from directly. */
#include "layer.h"

#include <sidewire/heap.h>

static size_t alignment_of(MPI_Info info)
{
    char value[24];
    int found = false;
    if (info != MPI_INFO_NULL)
        PMPI_Info_get(info, "mpi_minimum_memory_alignment", sizeof value - 1, value, &found);
    return found ? sw_max(strtoull(value, NULL, 10), 64) : 0;
}

WRAPPER(Alloc_mem, MPI_Aint length, MPI_Info info, void *address)
{
    if (layer.queue && length > 0 && address &&
        sw_heap_alloc((size_t)length, alignment_of(info), address) == SW_OK)
        return MPI_SUCCESS;
    return NATIVE(Alloc_mem)(length, info, address);
}

WRAPPER(Free_mem, void *address)
{
    if (sw_heap_size(address) == 0)
        return NATIVE(Free_mem)(address);
    sw_heap_free(address);
    return MPI_SUCCESS;
}
