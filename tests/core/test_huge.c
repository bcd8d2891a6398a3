/* Lengths and offsets beyond 4 GiB, in a few MiB of memory: the source is untouched zero pages but
 * for some marks, and all of the target's first 4 GiB are views of one small file. */
#include "support/pair.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define FOUR_GIB (1ull << 32)

enum { VIEW = 4 << 20, TAIL = 70001, MARK = 4096 };

#define LENGTH (FOUR_GIB + TAIL)

static uint8_t *reserve(void)
{
    void *bytes = mmap(NULL, LENGTH + 1, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (bytes == MAP_FAILED)
        skip_alone("this machine will not reserve 4 GiB of address space");
    return bytes;
}

static uint8_t *make_target(void)
{
    uint8_t *bytes = reserve();
    int file = memfd_create("view", MFD_CLOEXEC);
    assert_int_equal(ftruncate(file, VIEW), 0);
    for (uint64_t at = 0; at < FOUR_GIB; at += VIEW)
        assert_ptr_equal(mmap(bytes + at, VIEW, PROT_READ | PROT_WRITE,
                              MAP_SHARED | MAP_FIXED | MAP_POPULATE, file, 0),
                         bytes + at);
    close(file);
    return bytes;
}

/* The views hold whatever came last: the end of the first 4 GiB. */
static void assert_arrived(uint8_t *target)
{
    assert_true(has_pattern(target + FOUR_GIB - MARK, MARK + TAIL, 1));
    assert_int_equal(target[0], 0);
    assert_int_equal(target[LENGTH], 0);
    memset(target + FOUR_GIB - MARK, 0, MARK + TAIL);
}

static sw_region_t *announce(end_t *end, sw_region_t *region)
{
    tell(end, region_start(region).key);
    return region;
}

static void take_everything(end_t *end)
{
    uint8_t *target = make_target();
    sw_region_t *region;
    assert_ok(sw_recv(end->queue, end->peer, 1, SW_TAG_EXACT, target, LENGTH + 1, 0, 0));
    assert_int_equal(finish(end->queue).length, LENGTH);
    assert_arrived(target);

    assert_ok(sw_region_register(end->worker, target, LENGTH, NULL, &region));
    announce(end, region);
    pair_meet(end);
    assert_arrived(target);

    assert_ok(sw_region_alloc(end->worker, LENGTH, NULL, &region));
    const uint8_t *sparse = sw_region_address(announce(end, region));
    pair_meet(end);
    assert_true(has_pattern(sparse + FOUR_GIB + 8, MARK, 1));
    assert_int_equal(*(const uint64_t *)(sparse + FOUR_GIB), 42);
    assert_int_equal(*(const uint64_t *)sparse | *(const uint64_t *)(sparse + 8), 0);
    serve_until_closed(end);
}

ALONE_TEST(a_message_a_put_and_an_offset_pass_four_gibibytes)
{
    uint8_t *source = reserve();
    madvise(source, LENGTH, MADV_HUGEPAGE); /* saves a million page faults, where it works */
    uint8_t *mark = source + FOUR_GIB - MARK;
    fill_pattern(mark, MARK + TAIL, 1);
    end_t end = pair_start(options, take_everything);
    assert_ok(sw_send(end.queue, end.peer, 1, source, LENGTH, 0, 0));
    assert_int_equal(finish(end.queue).length, LENGTH);

    sw_remote_t place = {hear(&end), 0};
    assert_ok(sw_put(end.queue, end.peer, place, source, LENGTH, 0, 0));
    assert_int_equal(finish(end.queue).length, LENGTH);
    pair_meet(&end);

    place = (sw_remote_t){hear(&end), FOUR_GIB};
    assert_ok(
        sw_put_signal(end.queue, end.peer, sw_remote_at(place, 8), mark, MARK, place, 42, 0, 0));
    assert_ok(sw_get(end.queue, end.peer, sw_remote_at(place, 8), end.ordinary, MARK, 0, 0));
    finish(end.queue);
    finish(end.queue);
    assert_true(has_pattern(end.ordinary, MARK, 1));
    pair_meet(&end);
    assert_ok(sw_put(end.queue, end.peer, sw_remote_at(place, FOUR_GIB), mark, 8, 0, 0));
    finish_as(end.queue, SW_ERR_RANGE, "offset 8589934592");
    pair_finish(&end, 0);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        ON(a_message_a_put_and_an_offset_pass_four_gibibytes, THREAD, SHM),
    };
    return RUN_TESTS(tests);
}
