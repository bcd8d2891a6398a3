/* Joining domains through the caller's all-gather and the environment, and failing to. */
#include "support/processes.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* ---- The caller's all-gather: the ranks are threads ---------------------------------------- */

enum { THREADS = 5 };

typedef struct {
    pthread_barrier_t barrier;
    const void *parts[THREADS];
} table_t;

typedef struct {
    table_t *table;
    uint32_t seat;
    sw_worker_options_t worker;
    sw_domain_options_t domain;
    sw_status_t status;
    const char *text;
} guest_t;

static int gather_at_table(void *context, const void *mine, void *all, size_t length)
{
    const guest_t *guest = context;
    guest->table->parts[guest->seat] = mine;
    pthread_barrier_wait(&guest->table->barrier);
    for (size_t seat = 0; seat < THREADS; seat++)
        memcpy((char *)all + seat * length, guest->table->parts[seat], length);
    pthread_barrier_wait(&guest->table->barrier);
    return 0;
}

/* Each rank puts its number into the next one's region, and sends it to every rank. */
static void use_domain(sw_worker_t *worker, sw_domain_t *domain)
{
    rank_t self = {worker, domain, NULL, sw_domain_rank(domain), sw_domain_size(domain), 0, NULL};
    assert_ok(sw_queue_create(worker, NULL, &self.queue));
    assert_int_equal(sw_domain_peer(domain, self.size), SW_PEER_NONE);
    buffer_t word = make_buffer(&self, 8, true, 0);
    sw_remote_t place = share(&self, word.region);
    assert_ok(sw_put_signal(self.queue, sw_domain_peer(domain, (self.rank + 1) % self.size), place,
                            NULL, 0, place, self.rank + 1, SW_QUIET, 0));
    for (uint32_t rank = 0; rank < self.size; rank++)
        assert_ok(sw_send(self.queue, sw_domain_peer(domain, rank), 0, &self.rank, 4, SW_QUIET, 0));
    for (uint32_t rank = 0, got; rank < self.size; rank++) {
        assert_ok(sw_recv(self.queue, sw_domain_peer(domain, rank), 0, 0, &got, 4, 0, 0));
        finish(self.queue);
        assert_int_equal(got, rank);
    }
    assert_int_equal(*(_Atomic uint64_t *)word.bytes, self.rank ? self.rank : self.size);
    barrier(&self);
}

static void *sit_down(void *argument)
{
    guest_t *guest = argument;
    sw_worker_t *worker;
    sw_domain_t *domain = NULL;
    assert_ok(sw_worker_create(&guest->worker, &worker));
    assert_fails(sw_domain_join(worker, &guest->domain, &domain), guest->status, guest->text);
    if (guest->status == SW_OK)
        use_domain(worker, domain);
    else
        assert_null(domain);
    sw_worker_destroy(worker);
    return NULL;
}

/* Rank 3 is changed by `spoil`, if there is one. */
static void join_at_table(sw_link_kind_t link, void (*spoil)(guest_t *), sw_status_t status,
                          const char *text)
{
    table_t table;
    guest_t guests[THREADS];
    pthread_t threads[THREADS];
    pthread_barrier_init(&table.barrier, NULL, THREADS);
    for (uint32_t seat = 0; seat < THREADS; seat++) {
        guests[seat] = (guest_t){
            .table = &table,
            .seat = seat,
            .worker = {.size = sizeof(sw_worker_options_t),
                       .placement = 1 + seat % 3,
                       .link = link},
            .domain = {sizeof(sw_domain_options_t), gather_at_table, &guests[seat], seat, THREADS},
            .status = status,
            .text = text};
        if (seat == 3 && spoil)
            spoil(&guests[seat]);
        assert_int_equal(pthread_create(&threads[seat], NULL, sit_down, &guests[seat]), 0);
    }
    for (size_t seat = 0; seat < THREADS; seat++)
        pthread_join(threads[seat], NULL);
}

ALONE_TEST(ranks_of_every_placement_join_through_the_callers_all_gather)
{
    join_at_table(options->link, NULL, SW_OK, NULL);
}

static void take_another_rank(guest_t *guest)
{
    guest->domain.rank = 1;
}

static void claim_more_ranks(guest_t *guest)
{
    guest->domain.ranks++;
}

static void ask_for_an_absent_device(guest_t *guest)
{
    guest->worker.device = "absent0";
}

static void refuse_networks(guest_t *guest)
{
    guest->worker.link = SW_LINK_SHM;
}

ALONE_TEST(one_ranks_fault_fails_them_all_and_is_named)
{
    join_at_table(SW_LINK_SHM, take_another_rank, SW_ERR_INVALID,
                  "rank 3 of 5 calls itself rank 1");
    join_at_table(SW_LINK_SHM, claim_more_ranks, SW_ERR_INVALID, "of 6");
    join_at_table(SW_LINK_TCP, ask_for_an_absent_device, SW_ERR_NOT_FOUND, "rank 3 failed");
    join_at_table(SW_LINK_TCP, refuse_networks, SW_ERR_UNSUPPORTED, "rank 3 failed");
}

static int fail_to_gather(void *context, const void *mine, void *all, size_t length)
{
    (void)context, (void)mine, (void)all, (void)length;
    return 17;
}

/* ---- The environment: the ranks are processes ---------------------------------------------- */

static void describe_rank(pid_t job, const char *rank, const char *ranks)
{
    char name[32];
    snprintf(name, sizeof name, "test-%d", job);
    setenv("SIDEWIRE_JOB", name, 1);
    setenv("MASTER_ADDR", "127.0.0.1", 1);
    setenv("RANK", rank, 1);
    setenv("WORLD_SIZE", ranks, 1);
}

/* `job` lists the processes as pairs of digits, a rank and a size. All must fail alike. */
static void expect_all_to_fail(const char *job, sw_status_t status, const char *text)
{
    size_t count = (strlen(job) + 1) / 3;
    pid_t pids[8];
    for (size_t i = 0; i < count; i++) {
        pids[i] = fork_child();
        if (pids[i] == 0) {
            describe_rank(getppid(), (char[]){job[3 * i], 0}, (char[]){job[3 * i + 1], 0});
            sw_worker_options_t options = {.size = sizeof options, .placement = SW_WORKER_INLINE};
            sw_worker_t *worker;
            sw_domain_t *domain;
            assert_ok(sw_worker_create(&options, &worker));
            assert_fails(sw_domain_join(worker, NULL, &domain), status, text);
            sw_worker_destroy(worker);
            exit(0);
        }
    }
    for (size_t i = 0; i < count; i++)
        assert_int_equal(reap(pids[i]), 0);
}

ALONE_TEST(a_missing_rank_is_named)
{
    char timeout[24];
    snprintf(timeout, sizeof timeout, "%u", (unsigned)allowing_for_load(400));
    setenv("SIDEWIRE_JOIN_TIMEOUT_MS", timeout, 1);
    expect_all_to_fail("04 14 34", SW_ERR_TIMEOUT, "rank 2 did not join");
    setenv("SIDEWIRE_JOIN_TIMEOUT_MS", "20", 1);
    expect_all_to_fail("12", SW_ERR_TIMEOUT, "rank 0 did not join");
}

ALONE_TEST(a_duplicate_rank_is_named)
{
    expect_all_to_fail("03 13 13", SW_ERR_EXISTS, "rank 1");
    expect_all_to_fail("02 02", SW_ERR_EXISTS, "rank 0");
}

ALONE_TEST(differing_sizes_are_named)
{
    expect_all_to_fail("02 13", SW_ERR_INVALID, "rank 1 says that there are 3 ranks");
}

ALONE_TEST(bad_settings_are_named)
{
    sw_worker_t *worker;
    sw_domain_t *domain;
    assert_ok(sw_worker_create(options, &worker));
    sw_domain_options_t asked = {sizeof asked, fail_to_gather, NULL, 0, 2};
    assert_fails(sw_domain_join(worker, &asked, &domain), SW_ERR_SYSTEM, "returned 17");
    asked.rank = 2;
    assert_fails(sw_domain_join(worker, &asked, &domain), SW_ERR_INVALID, "no rank 2 of 2");
    describe_rank(getpid(), "2", "2");
    assert_fails(sw_domain_join(worker, NULL, &domain), SW_ERR_INVALID, "RANK is \"2\"");
    describe_rank(getpid(), "0", "two");
    assert_fails(sw_domain_join(worker, NULL, &domain), SW_ERR_INVALID, "WORLD_SIZE is \"two\"");
    describe_rank(getpid(), "0", "2");
    unsetenv("MASTER_ADDR");
    assert_fails(sw_domain_join(worker, NULL, &domain), SW_ERR_INVALID, "MASTER_ADDR");
    unsetenv("WORLD_SIZE");
    assert_fails(sw_domain_join(worker, NULL, &domain), SW_ERR_INVALID, "set together");
    unsetenv("RANK");
    assert_ok(sw_domain_join(worker, NULL, &domain));
    use_domain(worker, domain);
    sw_worker_destroy(worker);
}

RANKS_TEST(many_ranks_all_reach_each_other, 24)
{
    use_domain(self->worker, self->domain);
}

RANKS_TEST(an_exchange_fails_everywhere_or_nowhere, 3)
{
    uint8_t *mine = malloc(SW_MAX_EXCHANGE + 1);
    uint8_t *all = malloc(3 * (SW_MAX_EXCHANGE + 1));
    fill_pattern(mine, SW_MAX_EXCHANGE, self->rank);
    assert_fails(sw_domain_exchange(self->domain, mine, all, self->rank == 2 ? 9 : 8),
                 SW_ERR_INVALID, "rank 2 exchanges 9 bytes");
    assert_fails(sw_domain_exchange(self->domain, mine, all, SW_MAX_EXCHANGE + (self->rank == 1)),
                 SW_ERR_LIMIT, "rank 1 failed");
    assert_ok(sw_domain_exchange(self->domain, mine, all, SW_MAX_EXCHANGE));
    for (size_t rank = 0; rank < 3; rank++)
        assert_true(has_pattern(all + rank * SW_MAX_EXCHANGE, SW_MAX_EXCHANGE, rank));
    free(mine);
    free(all);

    if (self->rank != 2)
        assert_fails(sw_domain_exchange(self->domain, NULL, NULL, 0), SW_ERR_PEER_LOST, "rank 2");
    sw_domain_leave(self->domain);
    self->domain = NULL;
}

RANKS_TEST(a_rank_whose_worker_died_fails_the_join_everywhere, 3)
{
    sw_worker_t *worker;
    sw_domain_t *domain;
    assert_ok(sw_worker_create(self->options, &worker));
    if (self->rank == 1)
        kill(worker_pid(worker), SIGKILL);
    assert_fails(sw_domain_join(worker, NULL, &domain), SW_ERR_WORKER_LOST, "rank 1 failed");
    sw_worker_destroy(worker);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        ON(ranks_of_every_placement_join_through_the_callers_all_gather, DEFAULT, SHM),
        ON(ranks_of_every_placement_join_through_the_callers_all_gather, DEFAULT, TCP),
        cmocka_unit_test(one_ranks_fault_fails_them_all_and_is_named),
        cmocka_unit_test(a_missing_rank_is_named),
        cmocka_unit_test(a_duplicate_rank_is_named),
        cmocka_unit_test(differing_sizes_are_named),
        ON(bad_settings_are_named, INLINE, SHM),
        ON(many_ranks_all_reach_each_other, INLINE, SHM),
        ON(an_exchange_fails_everywhere_or_nowhere, INLINE, SHM),
        ON(a_rank_whose_worker_died_fails_the_join_everywhere, PROCESS, SHM),
    };
    return RUN_TESTS(tests);
}
