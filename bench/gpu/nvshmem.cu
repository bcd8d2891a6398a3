/* NVSHMEM doing what gpu_direct_lat and gpu_put_bw do, with the one PE that one GPU allows.
 *
 *     nvcc -O3 -arch=native -rdc=true nvshmem.cu -I$NVSHMEM_HOME/include -L$NVSHMEM_HOME/lib \
 *         -lnvshmem_device -l:libnvshmem_host.so.3
 */
#include <chrono>
#include <nvshmem.h>
#include <nvshmemx.h>
#include <stdio.h>

enum : size_t { TRIPS = 50000, BYTES = 256 << 20, PIECE = 128 << 10, PUTS = 1000, APART = 16 };

static __device__ int wrong;

static __global__ void ping_pong(uint64_t *words, uint64_t base)
{
    uint64_t *mine = words + APART * blockIdx.x, *theirs = words + APART * (1 - blockIdx.x);
    for (uint64_t number = base + 1; number <= base + TRIPS; number++) {
        uint64_t data = ~number;
        if (blockIdx.x == 0)
            nvshmem_putmem_signal(theirs, &data, 8, theirs + 1, number, NVSHMEM_SIGNAL_SET, 0);
        nvshmem_signal_wait_until(mine + 1, NVSHMEM_CMP_EQ, number);
        if (*(volatile uint64_t *)mine != data)
            wrong = 1;
        if (blockIdx.x == 1)
            nvshmem_putmem_signal(theirs, &data, 8, theirs + 1, number, NVSHMEM_SIGNAL_SET, 0);
    }
}

static __global__ void put_pieces(char *to, const char *from)
{
    nvshmemx_putmem_block(to + blockIdx.x * PIECE, from + blockIdx.x * PIECE, PIECE, 0);
}

static __global__ void pattern(uint32_t *words, bool check)
{
    uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
    if (!check)
        words[i] = i;
    else if (words[i] != i)
        wrong = 1;
}

/* Of the second run. */
template <typename Work> static double seconds(Work work)
{
    work(0);
    cudaDeviceSynchronize();
    auto start = std::chrono::steady_clock::now();
    work(1);
    cudaDeviceSynchronize();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

int main()
{
    nvshmemx_uniqueid_t id = NVSHMEMX_UNIQUEID_INITIALIZER;
    nvshmemx_init_attr_t how = NVSHMEMX_INIT_ATTR_INITIALIZER;
    if (cudaSetDevice(0) || cudaFree(nullptr) || nvshmemx_get_uniqueid(&id) ||
        nvshmemx_set_attr_uniqueid_args(0, 1, &id, &how) ||
        nvshmemx_init_attr(NVSHMEMX_INIT_WITH_UNIQUEID, &how))
        return 1;
    uint64_t *words = (uint64_t *)nvshmem_calloc(2 * APART, 8);
    char *from = (char *)nvshmem_malloc(BYTES), *to = (char *)nvshmem_calloc(BYTES, 1);
    if (!words || !from || !to)
        return 1;

    double trips = seconds([&](int run) { ping_pong<<<2, 1>>>(words, run * TRIPS); });
    pattern<<<BYTES / 4096, 1024>>>((uint32_t *)from, false);
    double puts = seconds([&](int) {
        for (size_t i = 0; i < PUTS; i++)
            put_pieces<<<BYTES / PIECE, 512>>>(to, from);
    });
    pattern<<<BYTES / 4096, 1024>>>((uint32_t *)to, true);
    int failed = 1;
    cudaMemcpyFromSymbol(&failed, wrong, sizeof failed);
    printf("{\"latency_us\": %g, \"mb_per_s\": %g, \"verified\": %s}\n", trips / TRIPS / 2 * 1e6,
           (BYTES >> 20) * PUTS / puts, failed ? "false" : "true");
    nvshmem_finalize();
    return failed;
}
