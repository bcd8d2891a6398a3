/* UROM services, workers and commands. */
#include "fixture.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

typedef struct doca_urom_service_get_workers_by_gid_task query_t;

static site_t site;

static int set_up(void **state)
{
    (void)state;
    has_logged("");
    OK(site_open(&site));
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    site_close(&site);
    return 0;
}

static about_t about(hand_t *hand, uint64_t plugin)
{
    about_t result;
    OK(ask(hand, plugin, (request_t){.op = ABOUT}, &result, sizeof result));
    return result;
}

TEST(the_list_has_only_files_that_are_plugins)
{
    static const char *const names[] = {"echo", "shut", "twin"};
    const struct doca_urom_service_plugin_info *list;
    size_t count;
    assert_true(has_logged("bomb is left out of the plugins: it crashed"));
    OK(doca_urom_service_get_plugins_list(site.service, &list, &count));
    assert_int_equal(count, 3);
    for (size_t i = 0; i < 3; i++) {
        assert_string_equal(list[i].plugin_name, names[i]);
        assert_true(list[i].id == 1u << i && list[i].version == PLUGIN_VERSION);
    }
}

TEST(a_worker_is_a_process_that_polls_its_plugins)
{
    hand_t hand;
    char setting[] = "TEST_SETTING=one";
    doca_cpu_set_t cpus, one;
    hand_open(&hand, &site, ECHO_ID | TWIN_ID);
    OK(doca_urom_worker_set_env(hand.worker, (char *[]){setting}, 1));
    setting[13] = 'x';
    OK(doca_urom_service_get_cpuset(site.service, &cpus));
    DOCA_CPU_ZERO(&one);
    DOCA_CPU_SET(ucs_cpu_set_find_lcs(&cpus), &one);
    OK(doca_urom_worker_set_cpuset(hand.worker, one));
    DOCA_CPU_SET(1023, &one);
    GIVES(doca_urom_worker_set_cpuset(hand.worker, one), INVALID_VALUE);
    OK(doca_ctx_set_state_changed_cb(hand.ctx, note_state));
    assert_int_equal(hand_start(&hand), DOCA_CTX_STATE_RUNNING);
    uint64_t id;
    OK(doca_urom_worker_get_id(hand.worker, &id));
    assert_int_not_equal(id, DOCA_UROM_WORKER_ID_ANY);

    about_t first = about(&hand, ECHO_ID);
    assert_true(first.opens == 1 && about(&hand, TWIN_ID).opens == 1 && first.cpus == 1);
    assert_string_equal(first.setting, "one");
    assert_int_not_equal(first.group, getpgrp()); /* out of reach of the terminal's interrupt */
    /* A worker that slept between commands would poll a few times for each. */
    for (uint64_t last = first.polls, tries = 0;; tries++) {
        expect_calm(hand.pe);
        uint64_t polls = about(&hand, ECHO_ID).polls;
        if (polls > last + 200)
            break;
        last = polls;
        assert_true(tries < 1000);
    }
    hand_close(&hand);
    assert_string_equal(states_seen(), "1230");
}

TEST(commands_finish_in_any_order_one_per_call)
{
    hand_t hand;
    hand_open(&hand, &site, ECHO_ID);
    hand_start(&hand);
    command_t *held = post_command(&hand, ECHO_ID, (request_t){.op = HOLD});
    GIVES(doca_urom_worker_cmd_task_release(held), NOT_PERMITTED);
    request_t echoed = {0};
    OK(ask(&hand, ECHO_ID, (request_t){ECHO, 3, 4}, &echoed, sizeof echoed));
    assert_true(echoed.member == 3 && echoed.address == 4);
    expect_calm(hand.pe);

    OK(doca_pe_request_notification(hand.pe));
    command_t *release = post_command(&hand, ECHO_ID, (request_t){.op = RELEASE});
    assert_true(is_notified(hand.pe, PATIENCE_MS));
    OK(next_answer(&hand));
    assert_ptr_equal(hand.reported, release);
    OK(next_answer(&hand));
    assert_ptr_equal(hand.reported, held);

    for (int i = 0; i < INFLIGHT; i++)
        post_command(&hand, ECHO_ID, (request_t){.op = HOLD});
    GIVES(doca_urom_worker_cmd_task_allocate(hand.worker, &held), NO_MEMORY);
    GIVES(doca_ctx_stop(hand.ctx), IN_PROGRESS);
    for (int i = 0; i < INFLIGHT; i++)
        GIVES(next_answer(&hand), SHUTDOWN);
    hand_close(&hand);
}

TEST(a_failed_command_leaves_the_worker_running)
{
    hand_t hand;
    hand_open(&hand, &site, ECHO_ID);
    hand_start(&hand);
    GIVES(ask(&hand, ECHO_ID, (request_t){.op = FAIL}, NULL, 0), FULL);
    assert_non_null(doca_urom_worker_cmd_task_get_response(hand.reported));
    GIVES(ask(&hand, ECHO_ID, (request_t){.op = REFUSE}, NULL, 0), NO_LOCK);
    assert_null(doca_urom_worker_cmd_task_get_response(hand.reported));
    assert_int_not_equal(ask(&hand, ECHO_ID, (request_t){.op = OVERSIZE}, NULL, 0), DOCA_SUCCESS);
    assert_true(has_logged("echo answered with 8192 bytes"));
    GIVES(ask(&hand, TWIN_ID, (request_t){.op = ECHO}, NULL, 0), INVALID_VALUE);
    assert_int_equal(about(&hand, ECHO_ID).opens, 1);
    hand_close(&hand);
}

TEST(a_bad_plugin_fails_only_its_own_worker)
{
    hand_t bystander, shut, crashing;
    hand_open(&bystander, &site, ECHO_ID);
    hand_start(&bystander);
    hand_open(&shut, &site, ECHO_ID | SHUT_ID);
    assert_int_equal(hand_start(&shut), DOCA_CTX_STATE_IDLE);
    assert_true(has_logged("plugin shut did not open"));
    OK(doca_urom_worker_set_plugins(shut.worker, 1u << 20));
    assert_int_equal(hand_start(&shut), DOCA_CTX_STATE_IDLE);

    hand_open(&crashing, &site, ECHO_ID);
    hand_start(&crashing);
    post_command(&crashing, ECHO_ID, (request_t){.op = HOLD});
    post_command(&crashing, ECHO_ID, (request_t){.op = CRASH});
    GIVES(next_answer(&crashing), CONNECTION_RESET);
    GIVES(next_answer(&crashing), CONNECTION_RESET);
    assert_null(doca_urom_worker_cmd_task_get_response(crashing.reported));
    assert_true(has_logged("killed by signal 9"));
    progress_to(crashing.pe, crashing.ctx, DOCA_CTX_STATE_IDLE);

    assert_int_equal(about(&bystander, ECHO_ID).opens, 1);
    hand_close(&bystander);
    hand_close(&shut);
    hand_close(&crashing);
}

TEST(only_plugins_that_opened_are_closed)
{
    char opened[] = "TEST_OPEN_FILE=/tmp/sidewire-doca-XXXXXX";
    char shut[] = "TEST_SHUT_FILE=/tmp/sidewire-doca-XXXXXX";
    char *opened_file = strchr(opened, '/'), *shut_file = strchr(shut, '/');
    close(mkstemp(opened_file));
    close(mkstemp(shut_file));
    hand_t hand;
    hand_open(&hand, &site, ECHO_ID | SHUT_ID);
    OK(doca_urom_worker_set_env(hand.worker, (char *[]){opened, shut}, 2));
    assert_int_equal(hand_start(&hand), DOCA_CTX_STATE_IDLE);
    hand_close(&hand);
    /* Plugins close in reverse, so the one that opened is the last. */
    for (int waited_ms = 0; access(opened_file, F_OK) == 0; waited_ms++, usleep(1000))
        assert_true(waited_ms < PATIENCE_MS);
    assert_int_equal(unlink(shut_file), 0);
}

/* ---- Threads and groups ------------------------------------------------------------------- */

static hand_t hands[MAX_WORKERS];
static _Atomic unsigned started, closed;
static char members[64];

static void *start_hand(void *argument)
{
    hand_t *hand = argument;
    uint32_t id = (uint32_t)(hand - hands);
    hand_open(hand, &site, ECHO_ID);
    OK(doca_urom_worker_set_id(hand->worker, id));
    if (id != 3)
        OK(doca_urom_worker_set_gid(hand->worker, id % 2));
    assert_int_equal(hand_start(hand), DOCA_CTX_STATE_RUNNING);
    started++;
    return NULL;
}

static void *close_hand(void *hand)
{
    hand_close(hand);
    closed++;
    return NULL;
}

static void on_members(query_t *task, union doca_data task_data, union doca_data ctx_data)
{
    (void)task_data, (void)ctx_data;
    const uint64_t *ids = doca_urom_service_get_workers_by_gid_task_get_worker_ids(task);
    memset(members, 0, sizeof members);
    for (size_t i = 0; i < doca_urom_service_get_workers_by_gid_task_get_workers_count(task); i++)
        members[i] = (char)('0' + ids[i]);
    OK(doca_urom_service_get_workers_by_gid_task_release(task));
}

static const char *members_of(uint32_t gid)
{
    query_t *task;
    OK(doca_urom_service_get_workers_by_gid_task_allocate_init(site.service, gid, on_members,
                                                               &task));
    OK(doca_task_submit(doca_urom_service_get_workers_by_gid_task_as_task(task)));
    progress_once(site.pe);
    return members;
}

TEST(threads_share_a_service_and_zero_is_an_id_and_a_group)
{
    pthread_t threads[MAX_WORKERS];
    for (int i = 0; i < MAX_WORKERS; i++)
        pthread_create(&threads[i], NULL, start_hand, &hands[i]);
    while (started < MAX_WORKERS)
        expect_calm(site.pe);
    for (int i = 0; i < MAX_WORKERS; i++)
        pthread_join(threads[i], NULL);
    assert_string_equal(members_of(0), "02");
    assert_string_equal(members_of(1), "1");
    assert_string_equal(members_of(UINT32_MAX), "");

    hand_t extra;
    hand_open(&extra, &site, ECHO_ID);
    assert_int_equal(hand_start(&extra), DOCA_CTX_STATE_IDLE);
    assert_true(has_logged("limit of 4 workers"));
    hand_close(&hands[3]);
    OK(doca_urom_worker_set_id(extra.worker, 0));
    assert_int_equal(hand_start(&extra), DOCA_CTX_STATE_IDLE);
    assert_true(has_logged("already has a worker"));
    hand_close(&extra);
    GIVES(doca_urom_service_destroy(site.service), IN_USE);
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, close_hand, &hands[i]);
    while (closed < 3)
        expect_calm(site.pe);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
}

TEST(more_cpus_can_be_pretended)
{
    site_t wide;
    hand_t hand;
    doca_cpu_set_t cpus;
    setenv("SIDEWIRE_DOCA_CPUS", "many", 1);
    GIVES(site_open(&wide), INVALID_VALUE);
    site_close(&wide);
    setenv("SIDEWIRE_DOCA_CPUS", "1024", 1);
    OK(site_open(&wide));
    unsetenv("SIDEWIRE_DOCA_CPUS");
    OK(doca_urom_service_get_cpuset(wide.service, &cpus));
    assert_true(doca_cpu_is_set(7, &cpus) && doca_cpu_is_set(1023, &cpus));
    hand_open(&hand, &wide, ECHO_ID);
    OK(doca_urom_worker_set_cpuset(hand.worker, cpus));
    assert_int_equal(hand_start(&hand), DOCA_CTX_STATE_RUNNING);
    hand_close(&hand);
    site_close(&wide);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_list_has_only_files_that_are_plugins),
        cmocka_unit_test(a_worker_is_a_process_that_polls_its_plugins),
        cmocka_unit_test(commands_finish_in_any_order_one_per_call),
        cmocka_unit_test(a_failed_command_leaves_the_worker_running),
        cmocka_unit_test(a_bad_plugin_fails_only_its_own_worker),
        cmocka_unit_test(only_plugins_that_opened_are_closed),
        cmocka_unit_test(threads_share_a_service_and_zero_is_an_id_and_a_group),
        cmocka_unit_test(more_cpus_can_be_pretended)};
    harness_start(argc, argv);
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
