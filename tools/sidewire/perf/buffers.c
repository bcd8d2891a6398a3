/* Tests' buffers, and the patterns in them. */
#include "perf/tool.h"

#include <sidewire/heap.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static uint8_t *map(perf_run_t *run, size_t length)
{
    void *bytes = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes != MAP_FAILED)
        return bytes;
    perf_fail(run, "cannot allocate %zu bytes", length);
    return NULL;
}

/* Memory is promised before it exists, and filling too much of it would end in the OOM killer. */
static bool fits(perf_run_t *run, size_t length)
{
    size_t total = length;
    for (uint32_t i = 0; i < run->buffer_count; i++)
        total += run->buffers[i].length;
    const trial_t *trial = run->lane->trial;
    size_t share = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE) /
                   trial->job->local_ranks / trial->lane_count;
    if (total > share)
        perf_fail(run, "buffers of %zu bytes exceed its share of this host's memory, %zu", total,
                  share);
    return total <= share;
}

perf_buffer_t *perf_buffer(perf_run_t *run, perf_memory_t memory, size_t length)
{
    if (run->buffer_count == PERF_MAX_BUFFERS)
        perf_fail(run, "a test has at most %d buffers", PERF_MAX_BUFFERS);
    if (*run->failure || !fits(run, length))
        return NULL;
    perf_buffer_t *buffer = &run->buffers[run->buffer_count++];
    *buffer = (perf_buffer_t){.length = length ? length : 1, .memory = memory};
    if (memory == PERF_ORDINARY || memory == PERF_CUDA) {
        buffer->view = map(run, buffer->length);
        if (!buffer->view)
            return NULL;
    }
    sw_region_options_t options = {.size = sizeof options,
                                   .memory = memory == PERF_CUDA     ? SW_MEMORY_GPU
                                             : memory == PERF_PINNED ? SW_MEMORY_PINNED
                                                                     : SW_MEMORY_HOST};
    sw_status_t status = SW_OK;
    if (memory == PERF_HEAP) {
        void *address;
        status = sw_heap_alloc(buffer->length, 0, &address);
        buffer->view = status == SW_OK ? memset(address, 0, buffer->length) : NULL;
    }
    if (status == SW_OK && (memory == PERF_ORDINARY || memory == PERF_HEAP))
        status =
            sw_region_register(run->worker, buffer->view, buffer->length, NULL, &buffer->region);
    else if (status == SW_OK)
        status = sw_region_alloc(run->worker, buffer->length, &options, &buffer->region);
    if (status != SW_OK) {
        perf_fail(run, "cannot have %zu bytes of %s memory: %s", length, memory_names[memory],
                  sw_error());
        return NULL;
    }
    buffer->address = sw_region_address(buffer->region);
    if (!buffer->view)
        buffer->view = buffer->address;
    return buffer;
}

void *perf_state(perf_run_t *run, size_t length)
{
    run->state = calloc(1, length);
    if (!run->state)
        perf_fail(run, "out of memory");
    return run->state;
}

void buffers_share(perf_run_t *run)
{
    for (perf_buffer_t *buffer = run->buffers; buffer < run->buffers + run->buffer_count; buffer++)
        perf_must(run, sw_domain_share(run->domain, buffer->region, buffer->starts),
                  "cannot share a buffer");
}

void buffers_free(perf_run_t *run)
{
    while (run->buffer_count > 0) {
        perf_buffer_t *buffer = &run->buffers[--run->buffer_count];
        sw_region_destroy(buffer->region);
        if (buffer->view && (buffer->memory == PERF_ORDINARY || buffer->memory == PERF_CUDA))
            munmap(buffer->view, buffer->length);
        if (buffer->memory == PERF_HEAP)
            sw_heap_free(buffer->view);
    }
    free(run->state);
    run->state = NULL;
}

/* The worker does the copies, so the tool needs no CUDA of its own. */
void perf_upload(perf_run_t *run, const perf_buffer_t *buffer)
{
    if (buffer->memory != PERF_CUDA)
        return;
    while (
        perf_refused(run, sw_put(run->queue, run->first_peer + run->rank, buffer->starts[run->rank],
                                 buffer->view, buffer->length, SW_QUIET, 0))) {
    }
    perf_flush(run);
}

void perf_download(perf_run_t *run, const perf_buffer_t *buffer)
{
    if (buffer->memory != PERF_CUDA)
        return;
    while (
        perf_refused(run, sw_get(run->queue, run->first_peer + run->rank, buffer->starts[run->rank],
                                 buffer->view, buffer->length, SW_QUIET, 0))) {
    }
    perf_flush(run);
}

/* ---- Patterns: no word repeats, and each depends on the round and the rank ---------------- */

static const uint64_t stride = 0x9e3779b97f4a7c15;

static uint64_t first_word(const perf_run_t *run, uint32_t rank)
{
    uint64_t word = (run->seed * PERF_MAX_RANKS + rank + 1) * 0xbf58476d1ce4e5b9;
    return word ^ word >> 29;
}

/* The timed loops write and check every byte, so they take several words at a time. */
typedef uint64_t words_t __attribute__((vector_size(16)));

void perf_fill(const perf_run_t *run, uint32_t rank, void *bytes, size_t length)
{
    uint64_t word = first_word(run, rank);
    words_t words = {word, word + stride};
    uint8_t *at = bytes;
#pragma GCC unroll 4
    for (; length >= sizeof words; at += sizeof words, length -= sizeof words, words += 2 * stride)
        memcpy(at, &words, sizeof words);
    words_t last = words;
    memcpy(at, &last, length);
}

static bool has_words(const uint8_t *at, size_t count, uint64_t word)
{
    words_t wanted = {word, word + stride};
    words_t wrong = {0, 0};
#pragma GCC unroll 4
    for (words_t got; count > 0; count--, at += sizeof got, wanted += 2 * stride) {
        memcpy(&got, at, sizeof got);
        wrong |= got ^ wanted;
    }
    return (wrong[0] | wrong[1]) == 0;
}

void perf_expect(perf_run_t *run, uint32_t rank, const void *bytes, size_t skip, size_t length)
{
    const uint8_t *got = bytes;
    uint64_t first = first_word(run, rank);
    size_t whole = skip < length ? (length - skip) / sizeof(words_t) : 0;
    if (skip % sizeof first == 0 &&
        has_words(got + skip, whole, first + skip / sizeof first * stride))
        skip += whole * sizeof(words_t);
    for (size_t at = skip / sizeof first * sizeof first; at < length; at += sizeof first) {
        uint64_t word = first + at / sizeof word * stride;
        if (length - at >= sizeof word && memcmp(got + at, &word, sizeof word) == 0)
            continue;
        uint8_t wanted[sizeof word];
        memcpy(wanted, &word, sizeof word);
        for (size_t i = at; i < at + sizeof word && i < length; i++) {
            if (i >= skip && got[i] != wanted[i - at]) {
                perf_fail(run, "wrong data from rank %u: byte %zu of %zu is 0x%02x, not 0x%02x",
                          rank, i, length, got[i], wanted[i - at]);
                return;
            }
        }
    }
}
