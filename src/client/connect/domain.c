/* Domains. Every step of joining ends with all ranks learning how each fared, so they fail
 * together. */
#include "base/system.h"
#include "bootstrap/bootstrap.h"
#include "bootstrap/interface_probe.h"
#include "client/client.h"

#include <poll.h>
#include <sidewire/collective.h>
#include <stdio.h>
#include <stdlib.h>

/* What each rank tells the others after a step. Its size must never change, or ranks of different
 * releases could not even be told that they differ. */
typedef struct {
    uint32_t version;
    int32_t status;
    uint32_t rank, ranks;
    uint64_t values[2];
    char reason[224];
} report_t;

struct sw_domain {
    sw_owned_t owned;
    sw_worker_t *worker;
    sw_bootstrap_t bootstrap;
    sw_peer_t first;
    report_t *reports; /* room for every rank's */
};

/* ---- Gathering ---------------------------------------------------------------------------- */

typedef struct {
    sw_engine_t *engine;
    int stop;
} stand_in_t;

/* While a rank waits for the others, they may be waiting for its inline worker. */
static void *stand_in(void *argument)
{
    const stand_in_t *job = argument;
    struct pollfd fds[] = {{.fd = job->stop, .events = POLLIN},
                           {.fd = sw_engine_fd(job->engine), .events = POLLIN}};
    while (!fds[0].revents)
        poll(fds, sw_count(fds),
             !sw_engine_pass(job->engine) && sw_engine_arm(job->engine) ? -1 : 0);
    return NULL;
}

static sw_status_t gather(sw_domain_t *domain, const void *mine, void *all, size_t length)
{
    stand_in_t job = {domain->worker->engine, -1};
    pthread_t thread;
    bool helped = job.engine && domain->worker->status == SW_OK &&
                  sw_event_create(&job.stop) == SW_OK &&
                  sw_thread_start(&thread, "sidewire-gather", stand_in, &job) == SW_OK;
    sw_status_t status = domain->bootstrap.allgather(&domain->bootstrap, mine, all, length);
    if (helped) {
        sw_event_raise(job.stop);
        pthread_join(thread, NULL);
    }
    sw_close(&job.stop);
    return status;
}

static sw_status_t judge(const sw_bootstrap_t *bootstrap, const report_t *report, uint32_t rank)
{
    if (report->version != SW_PROTOCOL_VERSION)
        return sw_fail(SW_ERR_PROTOCOL,
                       "rank %u speaks protocol version %u, and rank %u version %d", rank,
                       report->version, bootstrap->rank, SW_PROTOCOL_VERSION);
    if (report->rank != rank || report->ranks != bootstrap->ranks)
        return sw_fail(SW_ERR_INVALID, "rank %u of %u calls itself rank %u of %u", rank,
                       bootstrap->ranks, report->rank, report->ranks);
    if (report->status != SW_OK)
        return sw_fail(sw_foreign_failure(report->status), "rank %u failed: %.*s", rank,
                       (int)sizeof report->reason, report->reason);
    return SW_OK;
}

/* Shares this rank's status and two values. `reports` has room for every rank's. */
static sw_status_t agree(sw_domain_t *domain, sw_status_t status, uint64_t first, uint64_t second,
                         report_t *reports)
{
    const sw_bootstrap_t *bootstrap = &domain->bootstrap;
    report_t mine = {SW_PROTOCOL_VERSION, status,          bootstrap->rank,
                     bootstrap->ranks,    {first, second}, ""};
    if (status != SW_OK)
        snprintf(mine.reason, sizeof mine.reason, "%.*s", (int)sizeof mine.reason - 1, sw_error());
    status = gather(domain, &mine, reports, sizeof mine);
    for (uint32_t rank = 0; rank < bootstrap->ranks && status == SW_OK; rank++)
        status = judge(bootstrap, &reports[rank], rank);
    return status;
}

/* ---- Joining ------------------------------------------------------------------------------ */

/* A rank's first report is its worker's host, and its link with these. */
enum { LINK_BITS = 0xff, HAS_DEVICE = 0x100, REMOTE = 0x200, LINK_LOCAL = 0x400 };

/* One rank's search for the network that joins the hosts. */
typedef struct {
    sw_probe_t probe;
    uint32_t anchor; /* the rank that offers its addresses */
    bool tries;      /* this rank tries them for its host */
    bool found;      /* every host reached one; all ranks agree on this */
    uint32_t lonely; /* the first rank that reached none, or the anchor */
    char routed[SW_DEVICE_MAX];
    char tried[SW_ERROR_MAX / 2];
} search_t;

static sw_status_t try_offer(sw_domain_t *domain, search_t *search, sw_candidates_t *offer,
                             report_t *reports)
{
    const sw_worker_t *worker = domain->worker;
    bool apart = worker->placement->remote || !sw_probe_is_ours(offer);
    /* Only trying tells a rank on which interface a link-local address lies. */
    bool tries = apart && !worker->placement->remote && (search->tries || search->probe.link_local);
    sw_status_t status =
        agree(domain, SW_OK, tries ? sw_probe_try(offer) : UINT64_MAX, apart, reports);
    uint64_t reached = (1ull << sw_min(offer->count, sw_count(offer->each))) - 1;
    for (uint32_t rank = domain->bootstrap.ranks; rank-- > 0;) {
        reached &= reports[rank].values[0];
        apart |= reports[rank].values[1] != 0;
        search->lonely = reports[rank].values[0] ? search->lonely : rank;
    }
    sw_probe_list(offer, search->tried, sizeof search->tried);
    search->found = reached || !apart;
    /* Different users of one host count as different hosts, but loopback joins them. */
    if (!apart)
        snprintf(search->routed, sizeof search->routed, "lo");
    else if (!worker->placement->remote && !sw_probe_choose(offer, reached, search->routed))
        search->routed[0] = '\0';
    return status;
}

static sw_status_t probe_interfaces(sw_domain_t *domain, search_t *search, report_t *reports)
{
    const sw_bootstrap_t *bootstrap = &domain->bootstrap;
    sw_candidates_t mine = {0};
    sw_pipe_t *target = NULL;
    sw_candidates_t *offers = calloc(bootstrap->ranks, sizeof *offers);
    sw_status_t status = offers ? SW_OK : sw_fail_memory();
    if (status == SW_OK && bootstrap->rank == search->anchor)
        status = sw_probe_candidates(&search->probe, &mine, &target);
    status = agree(domain, status, 0, 0, reports);
    if (status == SW_OK)
        status = gather(domain, &mine, offers, sizeof mine);
    if (status == SW_OK && offers)
        status = try_offer(domain, search, &offers[search->anchor], reports);
    if (target)
        sw_tcp.close(target);
    free(offers);
    return status;
}

/* Link-local addresses are tried last, unless the ranks met by one. A rank that names its device
 * keeps it whatever the search finds, since an RDMA fabric need not carry TCP. */
static sw_status_t search_network(sw_domain_t *domain, search_t *search, bool undecided,
                                  report_t *reports, char device[SW_DEVICE_MAX])
{
    sw_status_t status = probe_interfaces(domain, search, reports);
    if (status == SW_OK && !search->found && undecided) {
        search->probe.link_local = !search->probe.link_local;
        status = probe_interfaces(domain, search, reports);
    }
    if (status != SW_OK)
        return status;
    if (*domain->worker->device)
        sw_route_refine(device, search->routed);
    else if (*search->routed)
        memcpy(device, search->routed, SW_DEVICE_MAX);
    else if (search->lonely != search->anchor)
        status = sw_fail(SW_ERR_NOT_FOUND,
                         "no network joins all the hosts: name one in SIDEWIRE_DEVICE; rank %u "
                         "reached none of rank %u's addresses: %s",
                         search->lonely, search->anchor, search->tried);
    else
        status = sw_fail(SW_ERR_NOT_FOUND,
                         "no network joins all the hosts: name one in SIDEWIRE_DEVICE; not all "
                         "could reach one of rank %u's addresses: %s",
                         search->anchor, *search->tried ? search->tried : "it has none");
    return agree(domain, status, 0, 0, reports);
}

/* Collective. Leaves `device` empty if shared memory will do for every rank. */
static sw_status_t choose_device(sw_domain_t *domain, report_t *reports, char device[SW_DEVICE_MAX])
{
    const sw_worker_t *worker = domain->worker;
    uint32_t anchor = 0;
    uint32_t local = UINT32_MAX; /* the first rank with a link of shm */
    bool spread = false;
    bool forced = false;
    bool undecided = false;
    bool tries = true;
    bool anchored = false;
    for (uint32_t rank = domain->bootstrap.ranks; rank-- > 0;) {
        uint64_t host = reports[rank].values[0];
        uint64_t traits = reports[rank].values[1];
        spread |= host != worker->host;
        forced |= (traits & LINK_BITS) > SW_LINK_SHM;
        undecided |= !(traits & HAS_DEVICE);
        tries &= rank >= domain->bootstrap.rank || host != worker->host;
        anchored |= !(traits & REMOTE);
        anchor = traits & REMOTE ? anchor : rank;
        local = (traits & LINK_BITS) == SW_LINK_SHM ? rank : local;
    }
    device[0] = '\0';
    if (!spread && !forced)
        return SW_OK;
    if (local != UINT32_MAX)
        return sw_fail(SW_ERR_UNSUPPORTED, "rank %u failed: its link is shm, but %s", local,
                       spread ? "the ranks are on several hosts" : "another rank's is a network");
    snprintf(device, SW_DEVICE_MAX, "%s", *worker->device ? worker->device : "lo");
    search_t search = {.probe = {worker->device, (sw_link_kind_t)worker->config.link,
                                 domain->bootstrap.proven, reports[anchor].values[1] & LINK_LOCAL},
                       .anchor = anchor,
                       .tries = tries,
                       .lonely = anchor};
    return spread && (undecided || anchored)
               ? search_network(domain, &search, undecided, reports, device)
               : SW_OK;
}

static sw_status_t meet(sw_domain_t *domain, const uint8_t *addrs, size_t stride)
{
    sw_status_t status = SW_OK;
    for (uint32_t rank = 0; rank < domain->bootstrap.ranks && status == SW_OK;) {
        sw_message_t request = sw_control_request(SW_CONTROL_GROUP_MEET);
        sw_add_number(&request, domain->first);
        sw_add_number(&request, true);
        sw_add_number(&request, rank);
        do
            sw_add_bytes(&request, addrs + rank++ * stride, stride);
        while (rank < domain->bootstrap.ranks && request.status == SW_OK &&
               request.length + stride + 8 <= SW_MESSAGE_MAX);
        status = sw_worker_control(domain->worker, &request, NULL);
    }
    return status;
}

static sw_status_t exchange_addrs(sw_domain_t *domain, const void *addr, size_t length,
                                  report_t *reports)
{
    uint32_t ranks = domain->bootstrap.ranks;
    size_t stride = 1;
    for (uint32_t rank = 0; rank < ranks; rank++)
        stride = sw_max(stride, sw_min(reports[rank].values[0], SW_MESSAGE_MAX));

    uint8_t *addrs = calloc(ranks + 1, stride);
    sw_status_t status = agree(domain, addrs ? SW_OK : sw_fail_memory(), 0, 0, reports);
    if (status == SW_OK && addrs) {
        uint8_t *mine = memcpy(addrs + ranks * stride, addr, length);
        status = gather(domain, mine, addrs, stride);
        if (status == SW_OK)
            status = agree(domain, meet(domain, addrs, stride), 0, 0, reports);
    }
    free(addrs);
    return status;
}

static sw_status_t join(sw_domain_t *domain, report_t *reports)
{
    sw_worker_t *worker = domain->worker;
    uint64_t traits = worker->config.link | (*worker->device ? HAS_DEVICE : 0) |
                      (worker->placement->remote ? REMOTE : 0) |
                      (sw_address_is_link_local(&domain->bootstrap.proven) ? LINK_LOCAL : 0);
    char device[SW_DEVICE_MAX];
    sw_status_t status = agree(domain, sw_worker_check(worker), worker->host, traits, reports);
    if (status == SW_OK)
        status = choose_device(domain, reports, device);
    if (status != SW_OK)
        return status;

    sw_message_t reply = {0};
    status = sw_peers_add(worker, domain->bootstrap.ranks, domain->bootstrap.rank, 0, device,
                          &domain->first, &reply);
    size_t length = 0;
    const void *addr = status == SW_OK ? sw_take_bytes(&reply, &length) : "";
    status = agree(domain, status, length, 0, reports);
    if (status == SW_OK)
        status = exchange_addrs(domain, addr, length, reports);
    sw_message_free(&reply);
    return status;
}

static void release(sw_owned_t *owned)
{
    sw_domain_t *domain = sw_container(owned, sw_domain_t, owned);
    if (domain->bootstrap.close)
        domain->bootstrap.close(&domain->bootstrap);
    free(domain->reports);
    free(domain);
}

sw_status_t sw_domain_join(sw_worker_t *worker, const sw_domain_options_t *given, sw_domain_t **out)
{
    if (!worker || !out)
        return sw_fail_null(__func__);
    if (worker->generation != sw_generation)
        return sw_fail_forked();
    sw_domain_options_t options;
    sw_status_t status = sw_options_read(&options, sizeof options, given, "sw_domain_options_t");
    if (status != SW_OK)
        return status;
    sw_domain_t *domain = malloc(sizeof *domain);
    if (!domain)
        return sw_fail_memory();
    *domain = (sw_domain_t){.owned = {.release = release, .event = -1}, .worker = worker};
    sw_worker_own(worker, &domain->owned);

    status =
        sw_bootstrap_open(&options, SW_MAX_RANKS, worker->config.timeout_ms, &domain->bootstrap);
    if (status == SW_OK) {
        domain->reports = calloc(domain->bootstrap.ranks, sizeof(report_t));
        status = domain->reports ? join(domain, domain->reports) : sw_fail_memory();
    }
    if (status != SW_OK) {
        sw_domain_leave(domain);
        return status;
    }
    domain->bootstrap.timeout_ms = -1; /* from here on, a rank may be late for good reasons */
    *out = domain;
    return SW_OK;
}

void sw_domain_leave(sw_domain_t *domain)
{
    if (!domain || domain->worker->generation != sw_generation)
        return;
    sw_failure_t earlier;
    sw_failure_keep(&earlier, SW_ERR_INVALID);
    if (domain->first != SW_PEER_NONE)
        sw_peers_close(domain->worker, domain->first, true);
    sw_worker_disown(domain->worker, &domain->owned);
    release(&domain->owned);
    sw_failure_raise(&earlier);
}

/* ---- Using -------------------------------------------------------------------------------- */

uint32_t sw_domain_rank(const sw_domain_t *domain)
{
    return domain ? domain->bootstrap.rank : 0;
}

uint32_t sw_domain_size(const sw_domain_t *domain)
{
    return domain ? domain->bootstrap.ranks : 0;
}

sw_peer_t sw_domain_peer(const sw_domain_t *domain, uint32_t rank)
{
    return rank < sw_domain_size(domain) ? domain->first + rank : SW_PEER_NONE;
}

/* `status` is how this rank's arguments fared, which the others must hear of before they wait. */
static sw_status_t exchange(sw_domain_t *domain, sw_status_t status, const void *mine, void *all,
                            size_t length)
{
    if (domain->worker->generation != sw_generation)
        return sw_fail_forked();
    const report_t *reports = domain->reports;
    status = agree(domain, status, length, 0, domain->reports);
    for (uint32_t rank = 1; rank < domain->bootstrap.ranks && status == SW_OK; rank++)
        if (reports[rank].values[0] != reports[0].values[0])
            status = sw_fail(SW_ERR_INVALID, "rank %u exchanges %zu bytes, but rank 0 %zu", rank,
                             (size_t)reports[rank].values[0], (size_t)reports[0].values[0]);
    return status == SW_OK && length > 0 ? gather(domain, mine, all, length) : status;
}

sw_status_t sw_domain_exchange(sw_domain_t *domain, const void *mine, void *all, size_t length)
{
    if (!domain)
        return sw_fail_null(__func__);
    sw_status_t status = length > 0 && (!mine || !all) ? sw_fail_null(__func__) : SW_OK;
    if (length > SW_MAX_EXCHANGE)
        status =
            sw_fail(SW_ERR_LIMIT, "a rank exchanges at most %d bytes at once", SW_MAX_EXCHANGE);
    return exchange(domain, status, mine, all, length);
}

sw_status_t sw_domain_share(sw_domain_t *domain, const sw_region_t *region, sw_remote_t *starts)
{
    if (!domain)
        return sw_fail_null(__func__);
    sw_region_desc_t desc;
    sw_region_info_t info = {.size = sizeof info};
    sw_status_t status = starts ? SW_OK : sw_fail_null(__func__);
    if (status == SW_OK && region && (status = sw_region_export(region, &desc)) == SW_OK)
        status = sw_region_import(&desc, &info);
    return exchange(domain, status, &info.start, starts, sizeof info.start);
}

sw_worker_t *sw_domain_worker(const sw_domain_t *domain)
{
    return domain->worker;
}

sw_team_t sw_team_all(const sw_domain_t *domain)
{
    if (!domain)
        return (sw_team_t){0};
    return (sw_team_t){sw_domain_peer(domain, 0), 1, sw_domain_size(domain), 0};
}
