/* Opening a GPU, and the program's allocations on it. */
#include "gpunetio/gpu.h"

enum { REGION_ALIGNMENT = 4096 };

typedef struct {
    sw_list_t node;
    void *pointer;
    sw_region_t *region;
} allocation_t;

doca_error_t doca_gpu_create(const char *pci_address, struct doca_gpu **out)
{
    if (!pci_address || !out)
        return DOCA_ERROR_INVALID_VALUE;
    struct doca_gpu *gpu = malloc(sizeof *gpu);
    if (!gpu)
        return DOCA_ERROR_NO_MEMORY;
    *gpu = (struct doca_gpu){.users = 1, .lock = PTHREAD_MUTEX_INITIALIZER};
    sw_list_init(&gpu->allocations);
    sw_list_init(&gpu->tables);
    doca_error_t error = sd_pci_parse(pci_address, gpu->pci);
    if (!error)
        error = sd_check(sw_gpu_select(gpu->pci, NULL));
    if (!error && !(gpu->dev = sd_dev_hold_for_gpu()))
        error = DOCA_ERROR_INITIALIZATION;
    if (error)
        free(gpu);
    else
        *out = gpu;
    return error;
}

void sd_gpu_release(struct doca_gpu *gpu)
{
    if (--gpu->users > 0)
        return;
    sw_list_each (table, &gpu->tables, sd_table_t, node) {
        sw_region_destroy(table->region);
        free(table);
    }
    sd_dev_release_for_gpu(gpu->dev);
    free(gpu);
}

static sd_table_t *reuse_table(struct doca_gpu *gpu, size_t capacity)
{
    sd_table_t *found = NULL;
    pthread_mutex_lock(&gpu->lock);
    sw_list_each (table, &gpu->tables, sd_table_t, node) {
        if (table->capacity == capacity) {
            sw_list_remove(&table->node);
            found = table;
            break;
        }
    }
    pthread_mutex_unlock(&gpu->lock);
    return found;
}

doca_error_t sd_table_take(struct doca_gpu *gpu, size_t length, sd_table_t **out)
{
    size_t capacity = sw_power_of_two(sw_max(length, REGION_ALIGNMENT));
    sd_table_t *table = reuse_table(gpu, capacity);
    if (!table) {
        table = malloc(sizeof *table);
        doca_error_t error = table ? sd_gpu_region(gpu, SW_MEMORY_PINNED, capacity, &table->region)
                                   : DOCA_ERROR_NO_MEMORY;
        if (error) {
            free(table);
            return error;
        }
        table->capacity = capacity;
    }
    gpu->users++;
    *out = table;
    return DOCA_SUCCESS;
}

void sd_table_return(struct doca_gpu *gpu, sd_table_t *table)
{
    pthread_mutex_lock(&gpu->lock);
    sw_list_append(&gpu->tables, &table->node);
    pthread_mutex_unlock(&gpu->lock);
    sd_gpu_release(gpu);
}

static void discard(allocation_t *allocation)
{
    sw_region_destroy(allocation->region);
    free(allocation);
}

doca_error_t doca_gpu_destroy(struct doca_gpu *gpu)
{
    if (!gpu)
        return DOCA_ERROR_INVALID_VALUE;
    sw_list_each (allocation, &gpu->allocations, allocation_t, node)
        discard(allocation);
    sd_gpu_release(gpu);
    return DOCA_SUCCESS;
}

doca_error_t sd_gpu_region(struct doca_gpu *gpu, sw_memory_t memory, size_t length,
                           sw_region_t **region)
{
    sw_region_options_t options = {
        .size = sizeof options, .access = SW_ACCESS_NONE, .memory = memory, .gpu = gpu->pci};
    sw_worker_t *worker;
    doca_error_t error = sd_dev_worker(gpu->dev, &worker);
    return error ? error : sd_check(sw_region_alloc(worker, length, &options, region));
}

doca_error_t doca_gpu_mem_alloc(struct doca_gpu *gpu, size_t size, size_t alignment,
                                enum doca_gpu_mem_type type, void **gpu_pointer, void **cpu_pointer)
{
    bool shared = type != DOCA_GPU_MEM_TYPE_GPU;
    if (!gpu || !gpu_pointer || (shared && !cpu_pointer) || size == 0 ||
        size > SIZE_MAX - alignment || (alignment & (alignment - 1)) ||
        (unsigned)type > DOCA_GPU_MEM_TYPE_CPU_GPU)
        return DOCA_ERROR_INVALID_VALUE;
    allocation_t *allocation = malloc(sizeof *allocation);
    if (!allocation)
        return DOCA_ERROR_NO_MEMORY;
    doca_error_t error =
        sd_gpu_region(gpu, shared ? SW_MEMORY_PINNED : SW_MEMORY_GPU,
                      size + (alignment > REGION_ALIGNMENT ? alignment : 0), &allocation->region);
    if (error) {
        free(allocation);
        return error;
    }
    uintptr_t start = (uintptr_t)sw_region_address(allocation->region);
    *gpu_pointer = allocation->pointer = (void *)sw_round_up(start, sw_max(alignment, 1));
    if (cpu_pointer)
        *cpu_pointer = shared ? allocation->pointer : NULL;
    pthread_mutex_lock(&gpu->lock);
    sw_list_append(&gpu->allocations, &allocation->node);
    pthread_mutex_unlock(&gpu->lock);
    return DOCA_SUCCESS;
}

doca_error_t doca_gpu_mem_free(struct doca_gpu *gpu, void *gpu_pointer)
{
    if (!gpu)
        return DOCA_ERROR_INVALID_VALUE;
    allocation_t *found = NULL;
    pthread_mutex_lock(&gpu->lock);
    sw_list_each (allocation, &gpu->allocations, allocation_t, node) {
        if (allocation->pointer == gpu_pointer) {
            sw_list_remove(&allocation->node);
            found = allocation;
            break;
        }
    }
    pthread_mutex_unlock(&gpu->lock);
    if (!found)
        return sd_fail(DOCA_ERROR_INVALID_VALUE, "%p is not an allocation on this GPU",
                       gpu_pointer);
    discard(found);
    return DOCA_SUCCESS;
}

doca_error_t doca_gpu_dmabuf_fd(struct doca_gpu *gpu, void *gpu_pointer, size_t size, int *fd)
{
    return gpu && gpu_pointer && size && fd ? DOCA_ERROR_NOT_SUPPORTED : DOCA_ERROR_INVALID_VALUE;
}
