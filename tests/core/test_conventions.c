/* The rules at the top of sidewire.h that no one call owns. */
#include "support/processes.h"

#include <sidewire/connect.h>
#include <signal.h>
#include <string.h>

ALONE_TEST(destructors_leave_the_error_alone_when_the_worker_is_dead)
{
    sw_service_t *service;
    sw_worker_t *worker;
    sw_queue_t *queue;
    sw_region_t *region;
    sw_domain_t *domain;
    sw_listener_t *listener;
    sw_channel_t *channel;
    sw_completion_t done;
    assert_ok(sw_service_open(NULL, &service));
    assert_ok(sw_worker_create(
        &(sw_worker_options_t){sizeof(sw_worker_options_t), SW_WORKER_PROCESS, .service = service},
        &worker));
    assert_ok(sw_queue_create(worker, NULL, &queue));
    assert_ok(sw_region_alloc(worker, 1, NULL, &region));
    assert_ok(sw_domain_join(worker, NULL, &domain));
    assert_ok(sw_listener_create(worker, "127.0.0.1", 0, NULL, &listener));
    assert_ok(sw_channel_listen("127.0.0.1", 0, NULL, &channel));
    kill(worker_pid(worker), SIGKILL);
    assert_fails(sw_wait(queue, PATIENCE_MS, &done), SW_ERR_WORKER_LOST, NULL);

    assert_fails(sw_worker_query(NULL, NULL), SW_ERR_INVALID, NULL);
    sw_channel_close(channel);
    sw_listener_destroy(listener);
    sw_domain_leave(domain);
    sw_region_destroy(region);
    sw_queue_destroy(queue);
    sw_worker_destroy(worker);
    sw_service_close(service);
    assert_string_equal(sw_error(), "sw_worker_query was given a null pointer");
}

RANKS_TEST(the_fields_of_a_later_releases_info_struct_come_back_zero, 1)
{
    struct {
        sw_peer_info_t known;
        uint64_t later;
    } info;
    memset(&info, 'x', sizeof info);
    info.known.size = sizeof info;
    assert_ok(sw_peer_query(self->worker, self->other, &info.known));
    assert_non_null(strstr(info.known.name, "rank 0"));
    assert_int_equal(info.later, 0);
}

RANKS_TEST(the_commands_that_concern_connections_take_flags_too, 1)
{
    sw_listener_t *listener;
    sw_peer_t caller;
    sw_completion_t done;
    assert_ok(sw_listener_create(self->worker, "127.0.0.1", 0, NULL, &listener));
    uint16_t port = sw_listener_port(listener);
    assert_fails(sw_listener_next(self->queue, listener, SW_QUIET, 0), SW_ERR_INVALID, "flags");
    assert_fails(sw_peer_watch(self->queue, self->other, SW_IOV, 0), SW_ERR_INVALID, "flags");
    assert_fails(sw_peer_await(self->queue, self->other, SW_IOV, 0), SW_ERR_INVALID, "flags");

    assert_ok(sw_peer_dial(self->worker, "127.0.0.1", port, NULL, 0, NULL, &caller));
    assert_ok(sw_peer_await(self->queue, caller, SW_QUIET, 1));
    assert_ok(sw_peer_await(self->queue, caller, 0, 2));
    assert_ok(sw_listener_next(self->queue, listener, 0, 0));
    assert_ok(sw_peer_accept(self->worker, finish(self->queue).peer, NULL, 0));
    assert_int_equal(finish(self->queue).cookie, 2);
    assert_fails(sw_poll(self->queue, &done), SW_ERR_AGAIN, NULL);

    assert_ok(sw_peer_dial(self->worker, "127.0.0.1", port, NULL, 0, NULL, &caller));
    assert_ok(sw_peer_await(self->queue, caller, SW_QUIET, 3));
    assert_ok(sw_listener_next(self->queue, listener, 0, 0));
    assert_ok(sw_peer_reject(self->worker, finish(self->queue).peer, NULL, 0));
    assert_int_equal(finish_as(self->queue, SW_ERR_REFUSED, "rejected").cookie, 3);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(destructors_leave_the_error_alone_when_the_worker_is_dead),
        ON(the_fields_of_a_later_releases_info_struct_come_back_zero, INLINE, SHM),
        EACH_PLACEMENT(the_commands_that_concern_connections_take_flags_too, SHM),
    };
    return RUN_TESTS(tests);
}
