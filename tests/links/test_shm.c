/* What shared-memory links and mappings take from a process, and what happens when it runs short.
 * Both ends are inline workers of one thread, so that the test decides who runs when. */
#include "client/client.h"
#include "engine/peer/endpoint.h"
#include "link/shm/shm.h"
#include "support/pair.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

enum { FILES = 200, PEERS = 40 };

typedef struct {
    sw_worker_t *worker;
    sw_queue_t *queue;
} side_t;

/* What each side calls the other. */
typedef struct {
    sw_peer_t sender, receiver;
} pair_t;

static side_t sender, receiver;

static void start(void)
{
    sw_worker_options_t options = {
        .size = sizeof options, .placement = SW_WORKER_INLINE, .link = SW_LINK_SHM};
    side_t *sides[] = {&sender, &receiver};
    for (size_t i = 0; i < 2; i++) {
        options.id = i + 1;
        assert_ok(sw_worker_create(&options, &sides[i]->worker));
        assert_ok(sw_queue_create(sides[i]->worker, NULL, &sides[i]->queue));
    }
}

static void stop(void)
{
    sw_worker_destroy(sender.worker);
    sw_worker_destroy(receiver.worker);
}

static pair_t make_pair(void)
{
    pair_t pair;
    sw_peer_desc_t descs[2];
    assert_ok(sw_peer_create(sender.worker, NULL, &pair.receiver, &descs[0]));
    assert_ok(sw_peer_create(receiver.worker, NULL, &pair.sender, &descs[1]));
    assert_ok(sw_peer_connect(sender.worker, pair.receiver, &descs[1]));
    return pair;
}

/* Runs both sides until this one has a completion. The other must have none before. */
static sw_completion_t await(const side_t *side)
{
    const side_t *other = side == &sender ? &receiver : &sender;
    sw_completion_t done;
    for (uint64_t end = now_ms() + PATIENCE_MS; sw_poll(side->queue, &done) != SW_OK;) {
        sw_queue_arm(other->queue); /* which makes a pass, and takes no completion */
        assert_true(now_ms() < end);
    }
    return done;
}

static void run_both(unsigned ms)
{
    for (uint64_t end = now_ms() + ms; now_ms() < end;) {
        assert_fails(sw_poll(sender.queue, &(sw_completion_t){0}), SW_ERR_AGAIN, NULL);
        assert_fails(sw_poll(receiver.queue, &(sw_completion_t){0}), SW_ERR_AGAIN, NULL);
    }
}

static uint8_t outgoing[65536], incoming[65536];

static void post_message(pair_t pair, size_t length)
{
    static uint64_t seed;
    fill_pattern(outgoing, length, ++seed);
    assert_ok(sw_recv(receiver.queue, pair.sender, 0, SW_TAG_EXACT, incoming, length, 0, 0));
    assert_ok(sw_send(sender.queue, pair.receiver, 0, outgoing, length, SW_QUIET, 0));
}

static void await_message(size_t length)
{
    assert_ok(await(&receiver).status);
    assert_memory_equal(incoming, outgoing, length);
}

static void move(pair_t pair, size_t length)
{
    post_message(pair, length);
    await_message(length);
}

/* ---- Memory, and the cost of a poll --------------------------------------------------------- */

static shm_link_t *link_to(const side_t *side, sw_peer_t peer)
{
    const sw_ep_t *ep = sw_map_get(&side->worker->engine->peers.eps, peer);
    return link_of(ep->out);
}

ALONE_TEST(links_grow_with_their_traffic_within_a_budget)
{
    start();
    pair_t pairs[PEERS];
    shm_link_t *links[PEERS];
    for (int i = 0; i < PEERS; i++) {
        move(pairs[i] = make_pair(), 8);
        links[i] = link_to(&sender, pairs[i].receiver);
        assert_true(links[i]->size == RING_SMALL && !links[i]->cells.brought);
    }
    for (int i = 0; i < 200; i++)
        move(pairs[0], 8);
    assert_int_equal(links[0]->size, RING_LARGE);
    for (int i = 0; i < PEERS; i++) {
        move(pairs[i], sizeof outgoing);
        assert_int_equal(links[i]->cells.brought > 0, i < 16);
        assert_int_equal(links[i]->size, i > 0 && i < 16 ? RING_SMALL : RING_LARGE);
    }

    assert_ok(sw_peer_close(sender.worker, pairs[0].receiver));
    move(pairs[PEERS - 1], sizeof outgoing);
    assert_true(links[PEERS - 1]->cells.brought);
    stop();
}

/* Makes the receiver the sender. */
static pair_t turn_round(pair_t pair)
{
    side_t first = sender;
    sender = receiver;
    receiver = first;
    return (pair_t){pair.receiver, pair.sender};
}

static uint64_t cells_of(const shm_link_t *link)
{
    return link->cells.warm | link->cells.cold | link->control->returned;
}

ALONE_TEST(an_answer_goes_in_the_cells_that_came_and_none_is_ever_lost)
{
    start();
    pair_t pair = make_pair();
    move(pair, sizeof outgoing);
    uint64_t came = link_to(&receiver, pair.sender)->cells.warm;
    assert_int_equal(came, 0xfull << SW_CELL_HALF);
    move(pair = turn_round(pair), sizeof outgoing);
    assert_int_equal(link_to(&receiver, pair.sender)->cells.warm, sw_cells_mirror(came));

    uint64_t random = 1;
    for (int i = 0; i < 2000; i++) {
        if (next_random(&random) % 8 == 0)
            pair = turn_round(pair);
        move(pair, 2048 + next_random(&random) % (sizeof outgoing - 2048));
        uint64_t ours = cells_of(link_to(&sender, pair.receiver));
        uint64_t theirs = sw_cells_mirror(cells_of(link_to(&receiver, pair.sender)));
        assert_int_equal(ours & theirs, 0);
        assert_int_equal(__builtin_popcountll(ours | theirs), 2 * SW_CELLS);
        assert_true(__builtin_popcountll(ours) >= SW_CELLS - SW_CELLS_BORROWED);
    }
    stop();
}

ALONE_TEST(a_cell_that_does_not_exist_breaks_the_link)
{
    const uint32_t records[][2] = {{SW_CELLS, 8}, {2 * SW_CELL_HALF, 8}, {0, SW_CELL_BYTES + 1}};
    for (size_t i = 0; i < sizeof records / sizeof records[0]; i++) {
        enum { IN_CELL = 2 };
        start();
        pair_t pair = make_pair();
        move(pair, 8);
        sw_ring_t *ring = &link_to(&sender, pair.receiver)->ring;
        memcpy(sw_ring_body(ring), records[i], sizeof records[i]);
        sw_ring_publish(ring, sizeof records[i], IN_CELL);
        assert_ok(sw_recv(receiver.queue, pair.sender, 0, SW_TAG_EXACT, incoming, 8, 0, 0));
        assert_non_null(strstr(await(&receiver).message, "malformed"));
        stop();
    }
}

static void await_parking(void)
{
    const shm_t *shm = shm_of(receiver.worker->engine->peers.transports[0].transport);
    assert_soon((run_both(1), shm->polled_count == 16));
}

ALONE_TEST(idle_links_are_not_polled_and_still_heard)
{
    start();
    pair_t pairs[PEERS];
    for (int i = 0; i < PEERS; i++)
        move(pairs[i] = make_pair(), 8);
    await_parking();
    for (int i = 0; i < PEERS; i++)
        move(pairs[i], 8);

    for (int i = 0; i < PEERS; i += 7) {
        await_parking();
        assert_soon(sw_queue_arm(receiver.queue) == SW_OK);
        assert_ok(sw_send(sender.queue, pairs[i].receiver, 0, outgoing, 8, 0, 0));
        finish(sender.queue);
        struct pollfd asleep = {.fd = sw_queue_fd(receiver.queue), .events = POLLIN};
        assert_int_equal(poll(&asleep, 1, 0), 1);
        assert_ok(sw_recv(receiver.queue, pairs[i].sender, 0, SW_TAG_EXACT, incoming, 8, 0, 0));
        finish(receiver.queue);
    }

    await_parking();
    for (int i = 0; i < PEERS; i++)
        post_message(pairs[i], 0);
    sw_worker_destroy(sender.worker);
    for (int i = 0; i < PEERS; i++)
        finish(receiver.queue);
    sw_worker_destroy(receiver.worker);
}

static uint64_t put_into(pair_t pair, const sw_region_t *region)
{
    uint64_t before = path_bytes(sender.worker, "mapped");
    ++*outgoing;
    assert_ok(sw_put(sender.queue, pair.receiver, region_start(region), outgoing, 1, 0, 0));
    assert_ok(await(&sender).status);
    assert_int_equal(*(uint8_t *)sw_region_address(region), *outgoing);
    return path_bytes(sender.worker, "mapped") - before;
}

/* It sets the worker's count, instead of making that many regions. */
ALONE_TEST(past_the_limit_of_mappings_puts_go_as_frames_until_one_is_stale)
{
    start();
    pair_t pair = make_pair();
    move(pair, 8);
    sw_region_t *regions[3];
    for (int i = 0; i < 3; i++)
        assert_ok(sw_region_alloc(receiver.worker, 8, NULL, &regions[i]));
    sw_shares_t *shares = &sender.worker->engine->shares;
    shares->mapping_count = SW_MAX_IMPORTS - 2;
    uint64_t began = now_ms();
    assert_int_equal(put_into(pair, regions[0]) + put_into(pair, regions[1]), 2);
    unsigned mappings = count_shared_mappings(getpid());
    assert_true(put_into(pair, regions[2]) == 0 || now_ms() - began > 900);
    assert_soon((run_both(20), put_into(pair, regions[2]) == 1));
    assert_int_equal(shares->mapping_count, SW_MAX_IMPORTS);
    assert_int_equal(count_shared_mappings(getpid()), mappings);
    put_into(pair, regions[0]);
    stop();
}

/* ---- Descriptors ---------------------------------------------------------------------------- */

static void limit_files(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = FILES;
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);
}

static int hoard[FILES];
static int hoarded;

static void leave_free(int count)
{
    while ((hoard[hoarded] = open("/dev/null", O_RDONLY | O_CLOEXEC)) >= 0)
        hoarded++;
    while (count-- > 0 && hoarded > 0)
        close(hoard[--hoarded]);
}

ALONE_TEST(a_short_lack_of_descriptors_loses_nothing)
{
    start();
    limit_files();
    for (int spare = 0; spare < 8; spare++) {
        if (spare % 2)
            leave_free(spare / 2);
        pair_t pair = make_pair();
        post_message(pair, 8);
        leave_free(spare / 2);
        for (uint64_t end = now_ms() + 20; now_ms() < end;) {
            sw_queue_arm(sender.queue);
            sw_queue_arm(receiver.queue);
        }
        leave_free(FILES);
        await_message(8);
        assert_ok(sw_send(receiver.queue, pair.sender, 0, NULL, 0, SW_QUIET, 0));
        assert_ok(sw_recv(sender.queue, pair.receiver, 0, SW_TAG_EXACT, NULL, 0, 0, 0));
        assert_ok(await(&sender).status);
    }
    stop();
}

ALONE_TEST(a_lasting_lack_is_named_and_harms_no_later_peer)
{
    start();
    limit_files();
    pair_t pair = make_pair();
    assert_ok(sw_peer_watch(sender.queue, pair.receiver, 0, 0));
    leave_free(1);
    assert_fails(await(&sender).status, SW_ERR_LIMIT, "ulimit -n");
    leave_free(FILES);
    move(make_pair(), 8);
    stop();
}

static int sockets[2];

static void fill_descriptors_in_flight(void)
{
    limit_files();
    drop_capabilities();

    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, sockets), 0);
    union {
        struct cmsghdr head;
        char bytes[CMSG_SPACE((FILES + 1) * sizeof(int))];
    } rights = {.head = {CMSG_LEN((FILES + 1) * sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
    for (int i = 0; i <= FILES; i++)
        memcpy(CMSG_DATA(&rights.head) + i * sizeof(int), &(int){STDERR_FILENO}, sizeof(int));
    struct msghdr packet = {.msg_iov = &(struct iovec){"", 1},
                            .msg_iovlen = 1,
                            .msg_control = &rights,
                            .msg_controllen = sizeof rights};
    assert_soon(sendmsg(sockets[0], &packet, 0) == 1); /* other processes' count too */
}

/* The limit goes up as well, whatever other tests have in flight. */
static void *land_descriptors_soon(void *unused)
{
    nap_ms(20);
    close(sockets[1]);
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    return unused;
}

ALONE_TEST(a_link_waits_for_room_among_descriptors_in_flight)
{
    start();
    fill_descriptors_in_flight();
    post_message(make_pair(), 8);
    run_both(20);
    land_descriptors_soon(NULL);
    await_message(8);
    stop();
}

ALONE_TEST(a_request_to_a_worker_waits_for_that_room)
{
    sw_worker_t *worker;
    sw_queue_t *queue;
    pthread_t thread;
    assert_ok(sw_worker_create(options, &worker));
    fill_descriptors_in_flight();
    assert_int_equal(pthread_create(&thread, NULL, land_descriptors_soon, NULL), 0);
    assert_ok(sw_queue_create(worker, NULL, &queue));
    pthread_join(thread, NULL);
    sw_worker_destroy(worker);
}

/* It sets the owner's deadlines, instead of waiting for them. */
ALONE_TEST(a_mapping_waits_for_that_room_but_not_for_ever)
{
    start();
    pair_t pair = make_pair();
    sw_region_t *regions[3];
    for (int i = 0; i < 3; i++)
        assert_ok(sw_region_alloc(receiver.worker, 8, NULL, &regions[i]));
    assert_int_equal(put_into(pair, regions[0]), 1);
    fill_descriptors_in_flight();
    sw_shares_t *shares = &receiver.worker->engine->shares;
    shares->lack_forgotten = SW_NEVER;
    assert_int_equal(put_into(pair, regions[1]), 0);

    pthread_t thread;
    shares->lack_forgotten = 0;
    assert_int_equal(pthread_create(&thread, NULL, land_descriptors_soon, NULL), 0);
    assert_int_equal(put_into(pair, regions[2]), 1);
    pthread_join(thread, NULL);
    stop();
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(links_grow_with_their_traffic_within_a_budget),
        cmocka_unit_test(an_answer_goes_in_the_cells_that_came_and_none_is_ever_lost),
        cmocka_unit_test(a_cell_that_does_not_exist_breaks_the_link),
        cmocka_unit_test(idle_links_are_not_polled_and_still_heard),
        cmocka_unit_test(past_the_limit_of_mappings_puts_go_as_frames_until_one_is_stale),
        cmocka_unit_test(a_short_lack_of_descriptors_loses_nothing),
        cmocka_unit_test(a_lasting_lack_is_named_and_harms_no_later_peer),
        cmocka_unit_test(a_link_waits_for_room_among_descriptors_in_flight),
        ON(a_request_to_a_worker_waits_for_that_room, PROCESS, SHM),
        cmocka_unit_test(a_mapping_waits_for_that_room_but_not_for_ever),
    };
    return RUN_TESTS(tests);
}
