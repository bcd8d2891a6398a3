/* One operation, repeated beside many things that are idle. bench/idle-costs runs this under
 * callgrind, which counts only what happens inside a measure() call.
 *
 *     bench-idle-costs OPERATION IDLE_KIND IDLE_COUNT REPEATS
 *
 * Both ends are inline workers of this one thread, so no count includes a wait. */
#include <sidewire/sidewire.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { BUSY_TAG = 1, IDLE_COOKIES = 1000 };

#define MUST(condition) ((condition) ? (void)0 : die(#condition))
#define TRY(call) MUST((call) == SW_OK)

typedef struct {
    sw_worker_t *worker;
    sw_queue_t *queue;
} end_t;

/* What each end calls the other. */
typedef struct {
    sw_peer_t sender, receiver;
} pair_t;

static end_t sender, receiver; /* what is idle belongs to the receiver */
static pair_t busy, spare;
static uint64_t word, round_number;
static sw_remote_t word_place;

static _Noreturn void die(const char *what)
{
    fprintf(stderr, "bench-idle-costs: not %s: %s\n", what, sw_error());
    exit(1);
}

static void open_end(end_t *end, uint32_t depth)
{
    /* A long timeout, since under callgrind a heartbeat would come too often. */
    sw_worker_options_t options = {.size = sizeof options,
                                   .placement = SW_WORKER_INLINE,
                                   .max_inflight = depth,
                                   .timeout_ms = 3600000};
    TRY(sw_worker_create(&options, &end->worker));
    TRY(sw_queue_create(end->worker, NULL, &end->queue));
}

/* Until both ends have had one completion. */
static void finish_both(void)
{
    bool sent = false;
    bool received = false;
    for (sw_completion_t done = {0}; !sent || !received;) {
        sent |= sw_poll(sender.queue, &done) == SW_OK;
        MUST(done.status == SW_OK);
        received |= sw_poll(receiver.queue, &done) == SW_OK;
        MUST(done.status == SW_OK);
    }
}

static void message_between(pair_t pair)
{
    uint64_t got = 0;
    round_number++;
    TRY(sw_recv(receiver.queue, pair.sender, BUSY_TAG, SW_TAG_EXACT, &got, sizeof got, 0, 0));
    TRY(sw_send(sender.queue, pair.receiver, BUSY_TAG, &round_number, sizeof got, 0, 0));
    finish_both();
    MUST(got == round_number);
}

static pair_t connect_pair(void)
{
    pair_t pair;
    sw_peer_desc_t descs[2];
    TRY(sw_peer_create(sender.worker, NULL, &pair.receiver, &descs[0]));
    TRY(sw_peer_create(receiver.worker, NULL, &pair.sender, &descs[1]));
    TRY(sw_peer_connect(sender.worker, pair.receiver, &descs[1]));
    message_between(pair);
    return pair;
}

/* ---- Operations --------------------------------------------------------------------------- */

static void send_message(void)
{
    message_between(busy);
}

static void send_signal(void)
{
    TRY(sw_signal_wait(receiver.queue, busy.sender, &word, SW_CMP_EQ, ++round_number, 0, 0));
    TRY(sw_put_signal(sender.queue, busy.receiver, word_place, NULL, 0, word_place, round_number, 0,
                      0));
    finish_both();
}

static void cancel_newest(void)
{
    sw_completion_t done;
    TRY(sw_signal_wait(receiver.queue, busy.sender, &word, SW_CMP_EQ, UINT64_MAX, 0, 1));
    TRY(sw_cancel(receiver.queue, 1));
    TRY(sw_wait(receiver.queue, -1, &done));
    MUST(done.status == SW_ERR_CANCELED && done.cookie == 1);
}

static void close_peer(void)
{
    TRY(sw_peer_close(receiver.worker, spare.sender));
}

/* ---- Idle things -------------------------------------------------------------------------- */

static void add_idle(const char *kind, uint64_t *own_word, uint32_t number)
{
    uint64_t cookie = IDLE_COOKIES + number;
    if (strcmp(kind, "peers") == 0) {
        connect_pair();
    } else if (strcmp(kind, "waits") == 0) {
        TRY(sw_signal_wait(receiver.queue, busy.sender, own_word, SW_CMP_NE, 0, 0, cookie));
    } else {
        bool masked = strcmp(kind, "masked") == 0;
        MUST(masked || strcmp(kind, "receives") == 0);
        TRY(sw_recv(receiver.queue, busy.sender, cookie << 8, masked ? ~0xffull : SW_TAG_EXACT,
                    own_word, sizeof *own_word, 0, cookie));
    }
}

static __attribute__((noinline)) void measure(void (*volatile operation)(void))
{
    operation();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } operations[] = {{"message", send_message},
                      {"signal", send_signal},
                      {"cancel", cancel_newest},
                      {"close", close_peer}};
    MUST(argc == 5);
    void (*operation)(void) = NULL;
    for (size_t i = 0; i < sizeof operations / sizeof *operations; i++)
        operation = strcmp(argv[1], operations[i].name) == 0 ? operations[i].run : operation;
    uint32_t count = (uint32_t)strtoul(argv[3], NULL, 10);
    uint64_t repeats = strtoul(argv[4], NULL, 10);
    uint64_t *words = calloc(count + 1, sizeof *words);
    struct rlimit files;
    MUST(operation && words && getrlimit(RLIMIT_NOFILE, &files) == 0);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});

    open_end(&sender, 0);
    open_end(&receiver, count + 1024);
    busy = connect_pair();
    sw_region_t *region;
    sw_region_desc_t desc;
    sw_region_info_t info = {.size = sizeof info};
    TRY(sw_region_register(receiver.worker, &word, sizeof word, NULL, &region));
    TRY(sw_region_export(region, &desc));
    TRY(sw_region_import(&desc, &info));
    word_place = info.start;
    for (uint32_t i = 0; i < count; i++)
        add_idle(argv[2], &words[i], i);

    /* As many again go first, uncounted, in which links that have fallen idle are put aside. */
    for (uint64_t i = 0; i < 2 * repeats; i++) {
        if (operation == close_peer)
            spare = connect_pair();
        if (i < repeats)
            operation();
        else
            measure(operation);
    }
    _Exit(0); /* closing everything would take callgrind far longer than the measurement */
}
