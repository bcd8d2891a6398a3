/* What a program sees under the preloaded malloc. test_preload.sh runs it. */
#include "support/harness.h"

#include <errno.h>
#include <malloc.h>
#include <sidewire/heap.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LARGE = 1 << 20 };

extern char *handlers_buffer;

static void every_form_serves_large_sizes_from_the_heap(void **state)
{
    (void)state;
    for (size_t size = 100; size <= LARGE; size = size == 100 ? LARGE : SIZE_MAX) {
        void *forms[] = {NULL,
                         aligned_alloc(LARGE, size),
                         memalign(LARGE, size),
                         valloc(size),
                         malloc(size),
                         calloc(size, 1),
                         realloc(NULL, size),
                         reallocarray(NULL, size, 1)};
        assert_int_equal(posix_memalign(&forms[0], LARGE, size), 0);
        for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
            assert_int_equal(sw_heap_size(forms[i]), size == LARGE ? LARGE : 0);
            assert_true(malloc_usable_size(forms[i]) >= size);
            assert_int_equal((uintptr_t)forms[i] % (i < 3 ? LARGE : 16), 0);
            free(forms[i]);
        }
    }
}

static void bad_requests_fail_as_they_would_without_it(void **state)
{
    (void)state;
    volatile size_t huge = SIZE_MAX / 2 + 2;
    void *address = NULL;
    assert_int_equal(posix_memalign(&address, 24, LARGE), EINVAL);
    assert_int_equal(posix_memalign(&address, 2, LARGE), EINVAL);
    void *refused[] = {calloc(huge, 2), malloc(huge)};
    assert_int_equal(errno, ENOMEM);
    for (size_t i = 0; i < 2; i++) {
        assert_null(refused[i]);
        free(refused[i]);
    }
}

static void calloc_clears_memory_that_was_used(void **state)
{
    (void)state;
    for (size_t size = LARGE + 1; size < 32 * LARGE; size *= 8) {
        free(memset(malloc(size), 1, size));
        char *bytes = calloc(1, size);
        assert_true(sw_heap_size(bytes) >= size);
        assert_null(memchr(bytes, 1, size));
        free(bytes);
    }
}

/* The heap holds 64 MiB, so the largest size goes to the C library. */
static void realloc_keeps_the_bytes_in_and_out_of_the_heap(void **state)
{
    (void)state;
    const size_t sizes[] = {100, LARGE, LARGE + 1, 80 * LARGE, 9 * LARGE, LARGE, 100};
    void *bytes = NULL;
    for (size_t i = 0, filled = 0; i < sizeof sizes / sizeof *sizes; i++) {
        bytes = realloc(bytes, sizes[i]);
        assert_true(has_pattern(bytes, filled < sizes[i] ? filled : sizes[i], i));
        assert_int_equal(sw_heap_size(bytes) > 0, sizes[i] >= LARGE && sizes[i] < 64 * LARGE);
        filled = sizes[i] < 2 * LARGE ? sizes[i] : 2 * LARGE;
        fill_pattern(bytes, filled, i + 1);
    }
    unsigned moves = 0;
    for (size_t size = LARGE; size < 8 * LARGE; size += 1000) {
        uintptr_t before = (uintptr_t)bytes;
        bytes = realloc(bytes, size);
        moves += (uintptr_t)bytes != before;
    }
    assert_in_range(moves, 1, 10);
    free(bytes);
}

static void other_libraries_fork_handlers_see_the_right_copy(void **state)
{
    (void)state;
    handlers_buffer = calloc(1, LARGE);
    assert_true(sw_heap_size(handlers_buffer) > 0);
    pid_t child = fork();
    if (child == 0)
        _exit(strcmp(handlers_buffer, "pc") != 0);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_string_equal(handlers_buffer, "p");
    free(handlers_buffer);
    handlers_buffer = NULL;
}

RANKS_TEST(messages_between_malloc_buffers_are_mapped, 2)
{
    uint8_t *out = malloc(LARGE);
    uint8_t *in = malloc(LARGE);
    fill_pattern(out, LARGE, self->rank);
    assert_ok(sw_recv(self->queue, self->other, 1, SW_TAG_EXACT, in, LARGE, 0, 0));
    assert_ok(sw_send(self->queue, self->other, 1, out, LARGE, 0, 0));
    finish(self->queue);
    finish(self->queue);
    assert_true(has_pattern(in, LARGE, 1 - self->rank));
    assert_true(path_bytes(self->worker, "mapped") >= LARGE / 2);
    assert_int_equal(path_bytes(self->worker, "process_vm"), 0);
    free(out);
    free(in);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_serves_large_sizes_from_the_heap),
        cmocka_unit_test(bad_requests_fail_as_they_would_without_it),
        cmocka_unit_test(calloc_clears_memory_that_was_used),
        cmocka_unit_test(realloc_keeps_the_bytes_in_and_out_of_the_heap),
        cmocka_unit_test(other_libraries_fork_handlers_see_the_right_copy),
        EACH_PLACEMENT(messages_between_malloc_buffers_are_mapped, SHM),
    };
    return RUN_TESTS(tests);
}
