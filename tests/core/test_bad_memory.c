/* Memory that cannot take what a command asks of it fails that command, and harms nothing else. */
#include "support/harness.h"

#include <sidewire/remote_memory.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>

enum { PART = 1 << 16 };

/* Writable, read-only and inaccessible parts, at sizes that are asked about in different ways. */
RANKS_TEST(a_peer_cannot_reach_protected_memory, 2)
{
    for (size_t part = PART; part <= 16 * (size_t)PART; part *= 16) {
        uint8_t *bytes =
            mmap(NULL, 3 * part, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        assert_int_equal(mprotect(bytes + part, part, PROT_READ), 0);
        assert_int_equal(mprotect(bytes + 2 * part, part, PROT_NONE), 0);
        sw_region_t *region;
        assert_ok(sw_region_register(self->worker, bytes, 3 * part, NULL, &region));
        sw_remote_t writable = share(self, region);
        sw_remote_t readable = sw_remote_at(writable, part);
        sw_queue_t *queue = self->queue;
        uint64_t word = 7;

        assert_ok(sw_put(queue, self->other, readable, &word, 8, 0, 0));
        assert_ok(sw_put_signal(queue, self->other, writable, NULL, 0, readable, 1, 0, 0));
        assert_ok(sw_atomic(queue, self->other, readable, SW_ATOMIC_ADD, 1, 0, 0, 0));
        assert_ok(
            sw_scatter(queue, self->other, readable, (sw_layout_t){1, 8, 8, NULL}, &word, 0, 0));
        for (int i = 0; i < 4; i++)
            finish_as(queue, SW_ERR_RANGE, "not writable");
        assert_ok(sw_get(queue, self->other, sw_remote_at(readable, part), &word, 8, 0, 0));
        finish_as(queue, SW_ERR_RANGE, "not readable");

        word = 7;
        assert_ok(sw_put(queue, self->other, writable, &word, 8, 0, 0));
        finish(queue);
        assert_ok(sw_get(queue, self->other, readable, &word, 8, 0, 0));
        finish(queue);
        assert_int_equal(word, 0);

        barrier(self);
        assert_int_equal(mprotect(bytes, 3 * part, PROT_READ | PROT_WRITE), 0);
        barrier(self);
        assert_ok(sw_put(queue, self->other, readable, &(uint64_t){9}, 8, 0, 0));
        finish(queue);
        barrier(self);
        assert_true(bytes[0] == 7 && bytes[part] == 9);
        sw_region_destroy(region);
        munmap(bytes, 3 * part);
    }
}

RANKS_TEST(a_buffer_that_runs_past_its_region_fails_only_when_it_is_overrun, 2)
{
    buffer_t memory = make_buffer(self, PART, true, 0);
    buffer_t source = make_buffer(self, 16 * (size_t)PART, false, 0);
    sw_remote_t theirs = share(self, memory.region);
    uint8_t *last = memory.bytes + PART - 8;
    sw_queue_t *queue = self->queue;
    memset(source.bytes, 1, 16 * (size_t)PART);

    const size_t lengths[] = {8, 9, 64, 5000, PART, 16 * (size_t)PART};
    for (size_t i = 0; i < 2 * sizeof lengths / sizeof *lengths; i++) {
        size_t length = lengths[i / 2];
        struct iovec list[] = {{last - 4, 2}, {last + 2, length + 64}};
        if (self->rank == 0)
            assert_ok(sw_send(queue, self->other, 0, source.bytes, length, 0, 0));
        else if (i % 2)
            assert_ok(sw_recv(queue, self->other, 0, SW_TAG_EXACT, list, 2, SW_IOV, 0));
        else
            assert_ok(sw_recv(queue, self->other, 0, SW_TAG_EXACT, last, length + 64, 0, 0));
        bool fits = self->rank == 0 || length <= 8;
        finish_as(queue, fits ? SW_OK : SW_ERR_RANGE, fits ? NULL : "past the end of its region");
    }
    assert_ok(sw_get(queue, self->other, theirs, last, 64, 0, 0));
    finish_as(queue, SW_ERR_RANGE, "past the end of its region");

    barrier(self);
    assert_ok(sw_put(queue, self->other, theirs, source.bytes, 64, 0, 0));
    finish(queue);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        EACH_PLACEMENT(a_peer_cannot_reach_protected_memory, SHM),
        ON(a_peer_cannot_reach_protected_memory, THREAD, TCP),
        EACH_PLACEMENT(a_buffer_that_runs_past_its_region_fails_only_when_it_is_overrun, SHM),
        ON(a_buffer_that_runs_past_its_region_fails_only_when_it_is_overrun, INLINE, TCP),
    };
    return RUN_TESTS(tests);
}
