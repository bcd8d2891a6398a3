/* `sidewire ps` on a GPU queue. The driver is a stand-in, and this thread writes what a kernel
 * would. */
#include "support.h"

#include <sidewire/format.h>
#include <sidewire/gpu.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

ALONE_TEST(a_gpu_queue_shows_its_oldest_command)
{
    end_t end = pair_start(options, serve_until_closed);
    sw_gpu_queue_t *queue;
    assert_ok(sw_gpu_queue_create(end.worker, NULL, &queue));
    /* Too large to complete before it is matched. */
    struct {
        sw_command_header_t header;
        sw_send_args_t args;
        sw_span_t span;
    } send = {{SW_ID_NONE, end.peer}, {0}, {(uintptr_t)end.allocated, PAIR_BYTES}};
    uint8_t *slot = sw_gpu_queue_device(queue)->slots;
    memcpy(slot + 8, &send, sizeof send);
    atomic_store((_Atomic uint64_t *)slot, SW_RECORD_WORD(0, sizeof send, SW_OP_SEND));

    json_t *ps;
    assert_soon(number_at(ps = ps_of(getpid()), "0/oldest/age_ms") >= 200);
    assert_true(json_is_true(field(ps, "0/queues/1/gpu")));
    assert_int_equal(number_at(ps, "0/queues/1/pending"), 1);
    assert_int_equal(number_at(ps, "0/queues/1/posted"), 1);
    assert_string_equal(text_at(ps, "0/oldest/operation"), "send");
    assert_string_equal(text_at(ps, "0/oldest/peer_name"), text_at(ps, "0/peers/0/name"));

    sw_gpu_queue_destroy(queue);
    assert_soon(!field(ps_of(getpid()), "0/queues/1"));
    pair_finish(&end, 0);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {ON(a_gpu_queue_shows_its_oldest_command, THREAD, SHM)};
    return RUN_TESTS(tests);
}
