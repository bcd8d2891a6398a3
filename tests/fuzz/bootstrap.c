/* What ranks tell each other while they join a domain: the star's messages, and what is gathered.
 */
#include "bootstrap/bootstrap.h"
#include "base/system.h"
#include "rig/pair.h"
#include "rig/system.h"

enum { RANKS = 3, MOST_BYTES = 70000 };

/* ---- The star: rank 1 is on rank 0's host, and rank 2 on another ---------------------------- */

static size_t share;

static void *be_rank(void *number)
{
    uint32_t rank = (uint32_t)(uintptr_t)number;
    sw_meeting_t meeting = {.job = "job", .port = 7, .key = {{1}}};
    if (rank == 2)
        strcpy(meeting.master, "there");
    sw_bootstrap_t bootstrap = {.rank = rank, .ranks = RANKS, .timeout_ms = 100};
    char *mine = calloc(1, share);
    char *all = calloc(RANKS, share);
    if (went_well(sw_root_allgather_open(&meeting, &bootstrap)))
        (void)went_well(bootstrap.allgather(&bootstrap, mine, all, share));
    bootstrap.close(&bootstrap);
    free(mine);
    free(all);
    return NULL;
}

static void run_star(void)
{
    share = take_byte() % 8 == 7 ? MOST_BYTES : 24;
    tampering = AT_STREAMS | AT_PACKETS;
    for (uintptr_t rank = 1; rank < RANKS; rank++)
        must(sw_thread_start(&(pthread_t){0}, "rank", be_rank, (void *)rank));
    be_rank(NULL);
}

/* ---- Joining: the other rank says what this one does, but for its number --------------------- */

typedef struct {
    uint32_t rank;
    bool apart;
} twin_t;

static int gather(void *context, const void *mine, void *all, size_t length)
{
    enum { REPORT_BYTES = 256, RANK_AT = 8, HOST_AT = 16 };
    twin_t *twin = context;
    uint8_t *theirs = memcpy((uint8_t *)all + (1 - twin->rank) * length, mine, length);
    if (length == REPORT_BYTES) {
        theirs[RANK_AT] ^= 1;
        theirs[HOST_AT] ^= twin->apart;
        tampered |= twin->apart;
        twin->apart = false;
    }
    size_t edited_length = length;
    uint8_t *edited = tamper(theirs, &edited_length);
    sw_copy(theirs, edited, sw_min(length, edited_length));
    free(edited);
    memcpy((uint8_t *)all + twin->rank * length, mine, length);
    return 0;
}

static void join(uint8_t how)
{
    pair_t pair = pair_open();
    twin_t twin = {how >> 1 & 1, how & 4};
    sw_domain_options_t options = {sizeof options, gather, &twin, twin.rank, 2};
    sw_domain_t *domain;
    sw_remote_t starts[2];
    if (went_well(sw_domain_join(pair.worker, &options, &domain))) {
        (void)went_well(sw_domain_share(domain, NULL, starts));
        sw_send(pair.queue, sw_domain_peer(domain, 1 - twin.rank), 0, NULL, 0, 0, 0);
        pair_complete(&pair, &(sw_completion_t){0});
    }
    sw_worker_destroy(pair.worker);
}

void fuzz(void)
{
    uint8_t how = take_byte();
    if (how & 1)
        join(how);
    else
        run_star();
}
