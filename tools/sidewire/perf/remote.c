/* A server and its client: two ranks that meet on the library's side channel. The client is rank 0,
 * so as in ucx_perftest it chooses the tests, sends, and prints the results. */
#include "environment.h"
#include "perf/tool.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <sidewire/connect.h>
#include <stdlib.h>
#include <unistd.h>

enum { ADDRESS_MAX = 64, CONNECT_RETRY_MS = 3000 };

typedef struct {
    sw_channel_t *channel;
    uint32_t rank;
} pair_t;

/* The two ends of the client's route, as it sees them. */
typedef struct {
    char program[16];
    char addresses[2][ADDRESS_MAX]; /* by rank */
} greeting_t;

static int gather_in_pair(void *context, const void *mine, void *all, size_t length)
{
    const pair_t *pair = context;
    memmove((char *)all + pair->rank * length, mine, length);
    return sw_channel_exchange(pair->channel, mine, (char *)all + !pair->rank * length, length) !=
           SW_OK;
}

static bool address_text(const struct sockaddr *address, char text[ADDRESS_MAX])
{
    socklen_t length =
        address->sa_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
    return getnameinfo(address, length, text, ADDRESS_MAX, NULL, 0, NI_NUMERICHOST) == 0;
}

/* Connecting a datagram socket sends nothing, and shows which of our addresses is on the route. */
static bool find_route(const options_t *options, greeting_t *greeting)
{
    struct addrinfo hints = {.ai_family = options->ipv6 ? AF_INET6 : AF_UNSPEC,
                             .ai_socktype = SOCK_DGRAM};
    struct addrinfo *found;
    int error = getaddrinfo(options->server, "9", &hints, &found);
    if (error)
        return complain("cannot find %s%s: %s", options->ipv6 ? "an IPv6 address for " : "",
                        options->server, gai_strerror(error));
    struct sockaddr_storage own = {0};
    socklen_t length = sizeof own;
    int fd = socket(found->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && connect(fd, found->ai_addr, found->ai_addrlen) == 0 &&
        getsockname(fd, (struct sockaddr *)&own, &length) == 0)
        address_text((struct sockaddr *)&own, greeting->addresses[0]);
    if (fd >= 0)
        close(fd);
    address_text(found->ai_addr, greeting->addresses[1]);
    freeaddrinfo(found);
    return true;
}

/* NULL, for the library's own choice, if no interface but loopback has this address. */
static const char *interface_with(const char *address)
{
    static char name[IF_NAMESIZE];
    struct ifaddrs *all;
    if (getifaddrs(&all) != 0)
        return NULL;
    for (const struct ifaddrs *at = all; at; at = at->ifa_next) {
        char text[ADDRESS_MAX];
        if (at->ifa_addr && !(at->ifa_flags & IFF_LOOPBACK) && address_text(at->ifa_addr, text) &&
            strncmp(text, address, ADDRESS_MAX) == 0)
            snprintf(name, sizeof name, "%s", at->ifa_name);
    }
    freeifaddrs(all);
    return *name ? name : NULL;
}

static bool call(const options_t *options, greeting_t *greeting, sw_channel_t **channel)
{
    sw_connect_options_t how = {
        .size = sizeof how, .key_file = options->key_file, .retry_ms = CONNECT_RETRY_MS};
    return find_route(options, greeting) &&
           (sw_channel_connect(options->ipv6 ? greeting->addresses[1] : options->server,
                               (uint16_t)options->port, &how, channel) == SW_OK ||
            complain("cannot reach a server: %s", sw_error()));
}

static bool answer(const options_t *options, sw_channel_t **channel)
{
    sw_connect_options_t how = {.size = sizeof how,
                                .key_file = options->key_file,
                                .flags = options->open ? SW_CONNECT_OPEN : 0};
    sw_channel_t *listener;
    if (sw_channel_listen(NULL, (uint16_t)options->port, &how, &listener) != SW_OK)
        return complain("cannot serve: %s", sw_error());
    const char *key = options->key_file ? options->key_file : variable("SIDEWIRE_KEY_FILE");
    fprintf(stderr, "sidewire perf: waiting for a client on port %u%s\n", sw_channel_port(listener),
            options->open || key ? ""
                                 : ", from this host only: for others give --key FILE or --open");
    sw_status_t status;
    while ((status = sw_channel_accept(listener, channel)) == SW_ERR_TIMEOUT) {
    }
    bool good = status == SW_OK || complain("cannot accept a client: %s", sw_error());
    sw_channel_close(listener);
    return good;
}

int remote_run(options_t *options)
{
    pair_t pair = {.rank = options->server ? 0 : 1};
    greeting_t mine = {.program = "sidewire perf"};
    greeting_t theirs;
    bool good =
        options->server ? call(options, &mine, &pair.channel) : answer(options, &pair.channel);
    if (good && sw_channel_exchange(pair.channel, &mine, &theirs, sizeof mine) != SW_OK)
        good = complain("the other end did not greet us: %s", sw_error());
    else if (good && memcmp(mine.program, theirs.program, sizeof mine.program) != 0)
        good = complain("the other end is not sidewire perf");

    int status = 1;
    if (good) {
        if (!options->device && !variable("SIDEWIRE_DEVICE"))
            options->device =
                interface_with(options->server ? mine.addresses[0] : theirs.addresses[1]);
        job_t job = {.options = options,
                     .rank = pair.rank,
                     .ranks = 2,
                     .allgather = gather_in_pair,
                     .context = &pair,
                     .adopts = !options->server};
        status = job_run(&job);
    } else {
        fprintf(stderr, "sidewire perf: %s\n", complaint());
    }
    sw_channel_close(pair.channel);
    return status;
}
