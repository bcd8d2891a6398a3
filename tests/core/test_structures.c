/* The ring and the map, each against a plain model, with seeded steps. */
#include "support/harness.h"

#include "base/map.c" // NOLINT(bugprone-suspicious-include): the library does not export it
#include "ring/ring.h"

#include <pthread.h>
#include <sched.h>

enum { CAPACITY = 1024, RECORDS = 20000 };

typedef struct {
    void *memory;
    sw_ring_t writer, reader;
} ends_t;

/* As if `position` slots had gone through it. */
static ends_t ring_at(uint64_t position)
{
    ends_t ends = {.memory = aligned_alloc(SW_APART, sw_ring_bytes(CAPACITY))};
    memset(ends.memory, 0, sw_ring_bytes(CAPACITY));
    sw_ring_t ring = sw_ring_attach(ends.memory, CAPACITY);
    ring.position = ring.seen = position;
    *ring.released = position;
    for (uint64_t slot = position - CAPACITY; position > 0 && slot != position; slot++)
        *sw_ring_word(&ring, slot) = SW_RECORD_WORD(slot, 0ull, 0);
    ends.writer = ends.reader = ring;
    return ends;
}

static size_t length_of(uint64_t index)
{
    uint64_t choice = next_random(&index);
    return choice % 64 == 0 ? SW_RECORD_MAX - choice / 64 % 128 : choice / 64 % 300;
}

/* Every word that lands at the start of a slot is the stamp which that slot awaits on its next lap.
 */
static void forge(uint8_t *body, size_t length, uint64_t position, uint64_t index)
{
    fill_pattern(body, length, index);
    for (size_t at = SW_SLOT_BYTES - 8; at + 4 <= length; at += SW_SLOT_BYTES)
        memcpy(body + at, &(uint32_t){SW_STAMP(++position + CAPACITY)}, 4);
}

static bool write_record(sw_ring_t *ring, uint64_t index)
{
    uint8_t *body = sw_ring_reserve(ring, length_of(index));
    if (body) {
        forge(body, length_of(index), ring->position, index);
        sw_ring_publish(ring, length_of(index), index & 0xffff);
    }
    return body;
}

static bool read_record(sw_ring_t *ring, uint64_t index)
{
    sw_record_t record;
    if (!sw_ring_peek(ring, &record))
        return false;
    uint8_t expected[SW_RECORD_MAX];
    assert_int_equal(record.length, length_of(index));
    assert_int_equal(record.label, index & 0xffff);
    forge(expected, record.length, ring->position, index);
    assert_int_equal(memcmp(record.body, expected, record.length), 0);
    sw_ring_consume(ring, &record);
    sw_ring_release(ring);
    return true;
}

static void a_ring_gives_what_was_written_while_its_counters_wrap(void **state)
{
    (void)state;
    static const uint64_t starts[] = {0, (1ull << 32) - 5000, UINT64_MAX - 5000};
    for (uint64_t seed = 0; seed < 3; seed++) {
        ends_t ends = ring_at(starts[seed]);
        uint64_t random = seed;
        for (uint64_t written = 0, read = 0; read < RECORDS;) {
            for (uint64_t left = next_random(&random) % 400; left > 0; left--) {
                uint64_t used = ends.writer.position - ends.reader.position;
                bool fits = used + SW_RECORD_SLOTS(length_of(written)) <= CAPACITY;
                assert_int_equal(write_record(&ends.writer, written), fits);
                written += fits;
            }
            for (uint64_t left = next_random(&random) % 400; left > 0; left--) {
                assert_int_equal(read_record(&ends.reader, read), read < written);
                read += read < written;
            }
        }
        free(ends.memory);
    }
}

static void *write_all(void *ring)
{
    for (uint64_t index = 0; index < RECORDS; index++)
        while (!write_record(ring, index))
            sched_yield();
    return NULL;
}

static void a_ring_joins_two_threads(void **state)
{
    (void)state;
    ends_t ends = ring_at((1ull << 32) - 5000);
    pthread_t writer;
    assert_int_equal(pthread_create(&writer, NULL, write_all, &ends.writer), 0);
    for (uint64_t index = 0; index < RECORDS; index++)
        while (!read_record(&ends.reader, index))
            sched_yield();
    pthread_join(writer, NULL);
    assert_false(read_record(&ends.reader, RECORDS));
    free(ends.memory);
}

static void a_map_agrees_with_an_array(void **state)
{
    (void)state;
    enum { STEPS = 40000 };
    /* Few keys keep the table small, so that runs go round its end; the shifts make keys collide.
     */
    static const struct {
        uint64_t keys, shift;
    } cases[] = {{7, 0}, {15, 60}, {500, 0}, {500, 48}};
    for (uint64_t seed = 0; seed < sizeof cases / sizeof cases[0]; seed++) {
        sw_map_t map = {0};
        bool present[501] = {false};
        size_t count = 0;
        uint64_t random = seed;
        for (int step = 0; step < STEPS; step++) {
            uint64_t index = 1 + next_random(&random) % cases[seed].keys;
            uint64_t key = index << cases[seed].shift;
            bool *value = present[index] ? &present[index] : NULL;
            assert_ptr_equal(sw_map_get(&map, key), value);
            assert_null(sw_map_get(&map, 0));
            if (value || step % 3 == 0)
                assert_ptr_equal(sw_map_take(&map, key), value);
            else
                assert_ok(sw_map_put(&map, key, &present[index]));
            present[index] = !value && step % 3 != 0;
            count += present[index];
            count -= value != NULL;
            assert_int_equal(map.count, count);
        }
        bool *value;
        for (size_t cursor = 0; (value = sw_map_next(&map, &cursor)); *value = false, count--)
            assert_true(*value);
        assert_int_equal(count, 0);
        sw_map_free(&map);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_ring_gives_what_was_written_while_its_counters_wrap),
        cmocka_unit_test(a_ring_joins_two_threads),
        cmocka_unit_test(a_map_agrees_with_an_array),
    };
    return RUN_TESTS(tests);
}
