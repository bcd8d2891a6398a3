/* Connecting by address: a listener's handshake, and a side channel, from both ends. */
#include "base/system.h"
#include "rig/pair.h"
#include "rig/system.h"

enum { PORT = 7 };

static const sw_connect_options_t brief = {.size = sizeof brief, .retry_ms = 1, .timeout_ms = 100};

static void dial(const pair_t *pair, uint8_t how)
{
    sw_listener_t *listener;
    sw_peer_t ends[2];
    sw_completion_t request;
    must(sw_listener_create(pair->worker, "here", PORT, &brief, &listener));
    must(sw_peer_dial(pair->worker, "here", PORT, "may I?", 6, &brief, &ends[0]));
    must(sw_listener_next(pair->queue, listener, 0, 1));
    if (went_well(pair_complete(pair, &request)) && request.cookie == 1) {
        ends[1] = request.peer;
        tampered |= how & 2;
        (void)went_well(
            (how & 2 ? sw_peer_reject : sw_peer_accept)(pair->worker, ends[1], "so", 2));
        pair_converse(pair, ends);
    }
    sw_listener_destroy(listener);
}

static void use_channel(sw_channel_t *channel, sw_worker_t *worker)
{
    static char bytes[2][70000];
    sw_peer_t peer;
    if (went_well(sw_channel_exchange(channel, bytes[0], bytes[1], 16)) &&
        went_well(sw_channel_peer(channel, worker, NULL, &peer)))
        (void)went_well(sw_channel_exchange(channel, bytes[0], bytes[1], sizeof *bytes));
    sw_channel_close(channel);
}

static void *call_channel(void *worker)
{
    sw_channel_t *channel;
    if (went_well(sw_channel_connect("here", PORT, &brief, &channel)))
        use_channel(channel, worker);
    return NULL;
}

static void meet_on_channel(const pair_t *pair)
{
    sw_channel_t *listener;
    sw_channel_t *channel;
    pthread_t caller;
    must(sw_channel_listen("here", PORT, &brief, &listener));
    must(sw_thread_start(&caller, "caller", call_channel, pair->worker));
    if (went_well(sw_channel_accept(listener, &channel)))
        use_channel(channel, pair->worker);
    pthread_join(caller, NULL);
    sw_channel_close(listener);
}

void fuzz(void)
{
    pair_t pair = pair_open();
    uint8_t how = take_byte();
    tampering = AT_STREAMS;
    if (how & 1)
        meet_on_channel(&pair);
    else
        dial(&pair, how);
    sw_worker_destroy(pair.worker);
}
