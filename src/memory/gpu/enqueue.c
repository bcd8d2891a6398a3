/* Choosing how the GPU makes a list of copies.
 *
 * A call to the driver costs 2 to 3 us for each copy, and a word that a stream writes 0.7 us. One
 * kernel makes thousands in 20 us, but in a worker process it waits about 2 ms for its turn if the
 * program has a kernel running. So only long lists get the kernel. Inside the program none does:
 * loading it would wait for the program's kernels, and they might leave it no room to run. */
#include "base/util.h"
#include "memory/gpu/copier.h"
#include "memory/gpu/driver.h"

enum { MOST_CALLS = 32, MOST_WORDS = 255 }; /* the latter is what one batch of steps holds */

/* clang-format off */
/* The threads of a block copy bytes [%at, %end) side by side, in units of this size. */
#define COPY_LOOP(name, unit, type, value)                                                         \
    name ":\n"                                                                                     \
    "  and.b64 %end, %length, -" #unit ";\n"                                                       \
    "  mad.lo.u64 %i, %thread, " #unit ", %at;\n"                                                  \
    name "_NEXT:\n"                                                                                \
    "  setp.ge.u64 %p, %i, %end;\n"                                                                \
    "  @%p bra " name "_DONE;\n"                                                                   \
    "  add.u64 %a, %from, %i;\n"                                                                   \
    "  ld.global." type " " value ", [%a];\n"                                                      \
    "  add.u64 %a, %to, %i;\n"                                                                     \
    "  st.global." type " [%a], " value ";\n"                                                      \
    "  mad.lo.u64 %i, %threads, " #unit ", %i;\n"                                                  \
    "  bra " name "_NEXT;\n"                                                                       \
    name "_DONE:\n"                                                                                \
    "  mov.u64 %at, %end;\n"

#define IF_ALIGNED(unit, name)                                                                     \
    "  and.b64 %a, %both, " #unit " - 1;\n"                                                        \
    "  setp.eq.u64 %p, %a, 0;\n"                                                                   \
    "  @%p bra " name ";\n"

/* Block b makes copy b, in the widest units that both of its ends allow, and the rest in narrower
 * ones. It is PTX, which the driver compiles, so that the build needs no CUDA. */
static const char kernel_source[] =
    ".version 6.0\n"
    ".target sm_50\n"
    ".address_size 64\n"
    ".visible .entry copy_list(.param .u64 list, .param .u64 to_base, .param .u64 from_base)\n"
    "{\n"
    "  .reg .pred %p;\n"
    "  .reg .u32 %n;\n"
    "  .reg .u64 %to, %from, %length, %both, %thread, %threads, %at, %end, %i, %a, %x, %y;\n"
    "  ld.param.u64 %a, [list];\n"
    "  mov.u32 %n, %ctaid.x;\n"
    "  mad.wide.u32 %a, %n, 24, %a;\n"
    "  ld.global.u64 %to, [%a];\n"
    "  ld.global.u64 %from, [%a + 8];\n"
    "  ld.global.u64 %length, [%a + 16];\n"
    "  ld.param.u64 %a, [to_base];\n"
    "  add.u64 %to, %to, %a;\n"
    "  ld.param.u64 %a, [from_base];\n"
    "  add.u64 %from, %from, %a;\n"
    "  cvt.u64.u32 %thread, %tid.x;\n"
    "  cvt.u64.u32 %threads, %ntid.x;\n"
    "  or.b64 %both, %to, %from;\n"
    "  mov.u64 %at, 0;\n"
    IF_ALIGNED(16, "PAIRS") IF_ALIGNED(8, "WORDS") IF_ALIGNED(4, "HALVES")
    "  bra BYTES;\n"
    COPY_LOOP("PAIRS", 16, "v2.u64", "{%x, %y}")
    COPY_LOOP("WORDS", 8, "u64", "%x")
    COPY_LOOP("HALVES", 4, "u32", "%n")
    COPY_LOOP("BYTES", 1, "u8", "%n")
    "  ret;\n"
    "}\n"
    /* One block of 1,024 threads fetches as many words at a time, and its first stores them in
     * order. No kernel of the program's runs meanwhile, and a switch to one completes the stores. */
    ".visible .entry store_words(.param .u64 list, .param .u64 count, .param .u64 from_base)\n"
    "{\n"
    "  .shared .align 16 .b8 words[16384];\n"
    "  .reg .pred %p;\n"
    "  .reg .u64 %list, %left, %base, %thread, %first, %at, %end, %a, %to, %x;\n"
    "  ld.param.u64 %list, [list];\n"
    "  ld.param.u64 %left, [count];\n"
    "  ld.param.u64 %base, [from_base];\n"
    "  cvt.u64.u32 %thread, %tid.x;\n"
    "  mov.u64 %first, words;\n"
    "FETCH:\n"
    "  setp.ge.u64 %p, %thread, %left;\n"
    "  @%p bra FETCHED;\n"
    "  mad.lo.u64 %a, %thread, 24, %list;\n"
    "  ld.global.u64 %to, [%a];\n"
    "  ld.global.u64 %a, [%a + 8];\n"
    "  add.u64 %a, %a, %base;\n"
    "  ld.global.u64 %x, [%a];\n"
    "  mad.lo.u64 %at, %thread, 16, %first;\n"
    "  st.shared.v2.u64 [%at], {%to, %x};\n"
    "FETCHED:\n"
    "  bar.sync 0;\n"
    "  setp.ne.u64 %p, %thread, 0;\n"
    "  @%p bra STORED;\n"
    "  min.u64 %end, %left, 1024;\n"
    "  mad.lo.u64 %end, %end, 16, %first;\n"
    "  mov.u64 %at, %first;\n"
    "STORE:\n"
    "  ld.shared.v2.u64 {%to, %x}, [%at];\n"
    "  st.volatile.global.u64 [%to], %x;\n"
    "  add.u64 %at, %at, 16;\n"
    "  setp.lt.u64 %p, %at, %end;\n"
    "  @%p bra STORE;\n"
    "STORED:\n"
    "  bar.sync 0;\n"
    "  setp.gt.u64 %p, %left, 1024;\n"
    "  sub.u64 %left, %left, 1024;\n"
    "  add.u64 %list, %list, 24576;\n"
    "  @%p bra FETCH;\n"
    "  ret;\n"
    "}\n";
/* clang-format on */

/* Under MPS the program's kernels run beside ours, and could see the stores out of order. */
static void load_kernels(sw_gpu_t *gpu)
{
    void *module;
    int mps = 1;
    bool tried = gpu->kernels_tried;
    gpu->kernels_tried = true;
    if (tried || SW_ON(gpu, cuModuleLoadData(&module, kernel_source)) != 0)
        return;
    (void)SW_ON(gpu, cuModuleGetFunction(&gpu->copy_list, module, "copy_list"));
    if (sw_cuda.cuDeviceGetAttribute(&mps, CU_DEVICE_MPS_ENABLED, gpu->device) == 0 && !mps)
        (void)SW_ON(gpu, cuModuleGetFunction(&gpu->store_words, module, "store_words"));
}

static bool can_launch(const sw_copier_t *copier, void *const *kernel)
{
    if (copier->site.home->own_process)
        load_kernels(copier->site.gpu);
    return *kernel;
}

static int launch(const sw_copier_t *copier, void *stream, sw_copy_job_t job, uint64_t longest)
{
    enum { WARP = 32, MOST_THREADS = 256, BYTES_PER_THREAD = 64 };
    sw_gpu_t *gpu = copier->site.gpu;
    uint64_t buffer = (uintptr_t)copier->buffer;
    uint64_t list = buffer + job.list;
    uint64_t to = job.way == SW_COPY_OUT ? buffer : 0;
    uint64_t from = job.way == SW_COPY_IN ? buffer : 0;
    unsigned threads =
        (unsigned)sw_min(sw_round_up(longest / BYTES_PER_THREAD + 1, WARP), MOST_THREADS);
    void *arguments[] = {&list, &to, &from};
    return SW_ON(gpu, cuLaunchKernel(gpu->copy_list, (unsigned)job.count, 1, 1, threads, 1, 1, 0,
                                     stream, arguments, NULL));
}

/* Joins two rows of `width` bytes that begin `pitch` apart. */
static int copy_rows(sw_gpu_t *gpu, void *stream, uint64_t to, const uint8_t *from, size_t width,
                     size_t pitch)
{
    sw_rows_t rows = {.from = {.memory = CU_MEMORY_ANY, .address = (uintptr_t)from, .pitch = pitch},
                      .to = {.memory = CU_MEMORY_ANY, .address = to, .pitch = width},
                      .width = width,
                      .height = 2};
    return SW_ON(gpu, cuMemcpy2DAsync_v2(&rows, stream));
}

/* The driver gives a short copy into GPU memory to the compute engine, where it waits for its turn
 * like a kernel. But the copy engine gets any copy of two rows with a gap between them. */
static int copy_in(sw_gpu_t *gpu, void *stream, uint64_t to, uint8_t *from, size_t length)
{
    enum { GAP = 8 };
    if (length >= SW_COPY_LONG || length < 2)
        return SW_ON(gpu, cuMemcpyAsync(to, (uintptr_t)from, length, stream));
    size_t half = length / 2;
    uint8_t *last = from + length + GAP;
    last[0] = from[length - 2];
    last[2] = from[length - 1];
    memmove(from + half + GAP, from + half, half);
    int result = copy_rows(gpu, stream, to, from, half, half + GAP);
    return result || length % 2 == 0 ? result : copy_rows(gpu, stream, to + length - 2, last, 1, 2);
}

static bool is_word(const sw_gpu_copy_t *copy)
{
    return copy->length == sizeof(uint64_t) && copy->to % sizeof(uint64_t) == 0;
}

/* A stream writes a word all at once, and takes no turn for it. */
static int write_words(const sw_copier_t *copier, void *stream, const sw_gpu_copy_t *copies,
                       size_t count)
{
    sw_gpu_t *gpu = copier->site.gpu;
    if (count > MOST_WORDS && can_launch(copier, &gpu->store_words)) {
        const uint8_t *buffer = copier->buffer;
        void *arguments[] = {&copies, &count, &buffer};
        return SW_ON(
            gpu, cuLaunchKernel(gpu->store_words, 1, 1, 1, 1024, 1, 1, 0, stream, arguments, NULL));
    }
    /* A write joins the hardware queue of what came before it, and in any but the copy engine's it
     * could stand behind a stream's wait for this very worker. */
    int result =
        gpu->streams_wait ? copy_rows(gpu, stream, copier->scratch, copier->buffer, 1, 2) : 0;
    for (size_t done = 0; done < count && result == 0; done += MOST_WORDS) {
        sw_gpu_step_t steps[MOST_WORDS];
        unsigned part = (unsigned)sw_min(count - done, MOST_WORDS);
        for (unsigned i = 0; i < part; i++) {
            steps[i] = (sw_gpu_step_t){.kind = SW_GPU_WRITE_64, .address = copies[done + i].to};
            memcpy(&steps[i].value, copier->buffer + copies[done + i].from, sizeof steps[i].value);
        }
        result = SW_ON(gpu, cuStreamBatchMemOp_v2(stream, part, steps, 0));
    }
    return result;
}

static int copy_each(const sw_copier_t *copier, void *stream, sw_copy_job_t job)
{
    sw_gpu_t *gpu = copier->site.gpu;
    const sw_gpu_copy_t *copy = (const void *)(copier->buffer + job.list);
    const sw_gpu_copy_t *end = copy + job.count;
    uint64_t to = job.way == SW_COPY_OUT ? (uintptr_t)copier->buffer : 0;
    bool by_words = job.way == SW_COPY_IN;
    int result = 0;
    while (copy < end && result == 0) {
        size_t words = 0;
        while (by_words && copy + words < end && is_word(copy + words))
            words++;
        if (words > 0) {
            /* The driver refuses them for some memory, such as another process's pool. */
            by_words = write_words(copier, stream, copy, words) == 0;
            copy += by_words ? words : 0;
            continue;
        }
        result = job.way == SW_COPY_IN
                     ? copy_in(gpu, stream, copy->to, copier->buffer + copy->from, copy->length)
                     : SW_ON(gpu, cuMemcpyAsync(to + copy->to, copy->from, copy->length, stream));
        copy++;
    }
    return result;
}

sw_status_t sw_copies_enqueue(const sw_copier_t *copier, void *stream, sw_copy_job_t job)
{
    const sw_gpu_copy_t *copies = (const void *)(copier->buffer + job.list);
    uint64_t longest = 0;
    for (size_t i = 0; i < job.count; i++)
        longest = sw_max(longest, copies[i].length);
    bool by_kernel =
        !job.ordered && job.count > MOST_CALLS && can_launch(copier, &copier->site.gpu->copy_list);
    return sw_driver_status(by_kernel ? launch(copier, stream, job, longest)
                                      : copy_each(copier, stream, job),
                            "copy GPU memory");
}
