/* A program and a service on two hosts, which are network namespaces joined by a veth pair. */
#include "sidewire/launch.h"
#include "support.h"

#include <sidewire/collective.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LENGTH = 3 << 20, SHORT_MS = 500 };

static void leave_for_the_far_host(void)
{
    char command[256];
    snprintf(command, sizeof command,
             "ip link set lo up && ip link add far type veth peer name near netns %d && "
             "ip address add 10.77.0.2/24 dev far && ip address add fd77::2/64 dev far nodad && "
             "ip link set far up",
             getppid());
    assert_true(become_a_new_host());
    assert_true(shell(command));
}

static server_t serve_afar(const char *host)
{
    if (!become_a_new_host() || !shell("ip link add probe type veth 2>/dev/null"))
        skip_alone("making network namespaces needs root, iproute2 and veth");
    server_t server = server_start(host, NULL, leave_for_the_far_host);
    assert_true(shell(
        "ip link delete probe && ip link set lo up && ip address add 10.77.0.1/24 dev near && "
        "ip address add fd77::1/64 dev near nodad && ip link set near up"));
    return server;
}

static sw_worker_t *worker_at(const char *address, uint32_t timeout_ms)
{
    sw_service_t *service;
    sw_worker_t *worker;
    assert_ok(sw_service_open(
        &(sw_service_options_t){sizeof(sw_service_options_t), .name = address}, &service));
    assert_ok(
        sw_worker_create(WORKER_OPTIONS(.service = service, .timeout_ms = timeout_ms), &worker));
    sw_service_close(service);
    return worker;
}

static char far_address[96];

/* Ranks 0 and 1 have their workers on the far host, and rank 2 has its own here. */
static int run_rank(unsigned rank, void *context)
{
    (void)context;
    harness_in_child();
    rank_t self = {.rank = rank, .size = 3};
    setenv("SIDEWIRE_DEVICE", "near", 1);
    if (rank < 2)
        self.worker = worker_at(far_address, 0);
    else
        assert_ok(sw_worker_create(NULL, &self.worker));
    assert_ok(sw_domain_join(self.worker, NULL, &self.domain));
    assert_ok(sw_queue_create(self.worker, NULL, &self.queue));
    sw_peer_t next = sw_domain_peer(self.domain, (rank + 1) % 3);
    uint32_t last = (rank + 2) % 3;
    uint8_t *mine = make_buffer(&self, LENGTH, true, 0).bytes;
    buffer_t inbox = make_buffer(&self, LENGTH + 8, true, 0);
    sw_remote_t theirs = share(&self, inbox.region);

    fill_pattern(mine, LENGTH, rank);
    assert_ok(sw_put_signal(self.queue, next, theirs, mine, LENGTH, sw_remote_at(theirs, LENGTH), 1,
                            0, 0));
    assert_ok(sw_signal_wait(self.queue, SW_PEER_ANY, (uint64_t *)(inbox.bytes + LENGTH), SW_CMP_EQ,
                             1, 0, 0));
    finish(self.queue);
    finish(self.queue);
    assert_true(has_pattern(inbox.bytes, LENGTH, last));

    fill_pattern(mine, LENGTH, rank + 10);
    assert_ok(sw_recv(self.queue, SW_PEER_ANY, 4, SW_TAG_EXACT, inbox.bytes, LENGTH, 0, 0));
    assert_ok(sw_send(self.queue, next, 4, mine, LENGTH, 0, 0));
    finish(self.queue);
    finish(self.queue);
    assert_true(has_pattern(inbox.bytes, LENGTH, last + 10));

    int32_t *terms = (int32_t *)mine;
    for (int32_t i = 0; i < LENGTH / 4; i++)
        terms[i] = i + (int32_t)rank;
    assert_ok(sw_allreduce(self.queue, sw_team_all(self.domain), terms, terms, LENGTH / 4, SW_INT32,
                           SW_SUM, 0, 0));
    finish(self.queue);
    for (int32_t i = 0; i < LENGTH / 4; i++)
        assert_true(terms[i] == 3 * i + 3);

    sw_peer_info_t info = {.size = sizeof info};
    assert_ok(sw_peer_query(self.worker, next, &info));
    assert_string_equal(info.transport, rank == 0 ? "shm" : rank == 1 ? "tcp/far" : "tcp/near");
    barrier(&self);
    sw_worker_destroy(self.worker);
    return 0;
}

ALONE_TEST(a_domain_mixes_remote_and_local_workers)
{
    server_t server = serve_afar("10.77.0.2");
    memcpy(far_address, server.address, sizeof far_address);
    assert_int_equal(launch_ranks("test", 3, run_rank, NULL), 0);
    server_stop(&server);
}

ALONE_TEST(a_remote_worker_listens_on_its_own_host)
{
    server_t server = serve_afar("10.77.0.2");
    sw_worker_t *workers[] = {worker_at(server.address, 0), NULL};
    sw_queue_t *queues[2];
    sw_peer_t peers[2];
    sw_listener_t *listener;
    assert_ok(sw_worker_create(NULL, &workers[1]));
    for (int i = 0; i < 2; i++)
        assert_ok(sw_queue_create(workers[i], NULL, &queues[i]));
    assert_ok(sw_listener_create(workers[0], NULL, 0, NULL, &listener));
    assert_ok(sw_peer_dial(workers[1], "10.77.0.2", sw_listener_port(listener), NULL, 0, NULL,
                           &peers[1]));
    assert_ok(sw_listener_next(queues[0], listener, 0, 0));
    peers[0] = finish(queues[0]).peer;
    assert_ok(sw_peer_accept(workers[0], peers[0], NULL, 0));

    char text[8] = "";
    assert_ok(sw_recv(queues[1], peers[1], 1, SW_TAG_EXACT, text, sizeof text, 0, 0));
    assert_ok(sw_send(queues[0], peers[0], 1, "afar", 5, 0, 0));
    finish(queues[1]);
    assert_string_equal(text, "afar");
    for (int i = 0; i < 2; i++)
        sw_worker_destroy(workers[i]);
    server_stop(&server);
}

ALONE_TEST(an_outage_loses_nothing_and_a_cut_ends_both_sides)
{
    server_t server = serve_afar("[fd77::2]");
    unsigned descriptors = count_descriptors(server.pid);
    sw_worker_t *patient = worker_at(server.address, PATIENCE_MS);
    sw_worker_t *hasty = worker_at(server.address, (uint32_t)allowing_for_load(SHORT_MS));
    sw_queue_t *queues[2];
    assert_ok(sw_queue_create(patient, NULL, &queues[0]));
    assert_ok(sw_queue_create(hasty, NULL, &queues[1]));

    /* Packets vanish, and neither end is told. */
    assert_true(shell("ip -6 route add blackhole fd77::2/128"));
    assert_ok(sw_flush(queues[0], 0, 0));
    assert_ok(sw_flush(queues[1], 0, 0));
    finish_as(queues[1], SW_ERR_WORKER_LOST, server.address);
    await_end(worker_pid(hasty));
    sw_worker_destroy(hasty);
    sw_completion_t none;
    assert_fails(sw_poll(queues[0], &none), SW_ERR_AGAIN, NULL);

    assert_true(shell("ip -6 route delete blackhole fd77::2/128"));
    finish(queues[0]);
    sw_worker_destroy(patient);
    assert_soon(count_descriptors(server.pid) == descriptors);
    server_stop(&server);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_domain_mixes_remote_and_local_workers),
        cmocka_unit_test(a_remote_worker_listens_on_its_own_host),
        cmocka_unit_test(an_outage_loses_nothing_and_a_cut_ends_both_sides)};
    return RUN_TESTS(tests);
}
