/* How a peer comes to its end: by closing, by saying goodbye, by dying or by falling silent.
 *
 * Events only mark an endpoint. The steps are taken in sw_eps_settle(), between callbacks, so that
 * no plugin or link ever sees something vanish under it. */
#include "engine/peer/endpoint.h"

#include <stdio.h>

/* How long to wait for a goodbye to be answered, once it has left. An inline worker may not be
 * polling, but closing a socket at once could destroy what it has not read. */
#define LINGER_NS (1000 * SW_MS)

static const char refusal[] =
    "it has no open end with this secret, so the descriptor is stale or was used before";

static void mark_gone(sw_ep_t *ep, sw_status_t status, const char *verb, const char *detail)
{
    if (ep->status == SW_OK) {
        ep->status = status;
        if (asprintf(&ep->reason, "%s %s%s", sw_ep_name(ep), verb, detail) < 0)
            ep->reason = NULL;
    }
    if (ep->state != SW_EP_GONE)
        sw_list_enlist(&ep->engine->peers.unsettled, &ep->unsettled);
}

void sw_ep_fail(void *owner, sw_status_t status)
{
    sw_ep_t *ep = owner;
    ep->answered = true;
    mark_gone(ep, sw_foreign_failure(status), "is lost: ", sw_error());
}

void sw_ep_bye(sw_ep_t *ep, const sw_frame_t *frame)
{
    int64_t status = SW_ERR_PROTOCOL;
    if (frame->head_length == sizeof status)
        memcpy(&status, frame->head, sizeof status);
    char why[SW_ERROR_MAX];
    snprintf(why, sizeof why, "%.*s", (int)sw_min(frame->data_length, sizeof why - 1),
             (const char *)frame->data);

    /* Its socket may have closed before we read this, which is the better explanation. */
    if (ep->state < SW_EP_LEAVING && !ep->discarding) {
        free(ep->reason);
        ep->reason = NULL;
        ep->status = SW_OK;
    }
    ep->discarding = ep->said_bye = ep->answered = true;
    /* A rank that leaves its domain says nothing to those it never talked to, until they call. */
    bool left = ep->group->domain && status == SW_ERR_REFUSED;
    /* A caller whose time ran out just as it was accepted may or may not have opened its link. */
    bool gave_up = ep->connect.handshake && (status == SW_ERR_REFUSED || status == SW_ERR_TIMEOUT);
    if (status == SW_ERR_CLOSED || left || gave_up)
        mark_gone(ep, SW_ERR_CLOSED, "has closed its end", "");
    else
        mark_gone(ep, sw_foreign_failure(status), "dropped this end: ", why);
}

void sw_ep_refused(void *owner)
{
    int64_t status = SW_ERR_REFUSED;
    sw_ep_bye(owner, &(sw_frame_t){SW_FRAME_BYE, sizeof status, &status, refusal, strlen(refusal)});
}

void sw_ep_close(sw_ep_t *ep)
{
    if (ep->state == SW_EP_OPEN) {
        ep->state = SW_EP_CLOSING;
        ep->deadline = sw_now() + sw_engine_timeout(ep->engine);
        sw_list_enlist(&ep->engine->peers.unsettled, &ep->unsettled);
    } else if (ep->state < SW_EP_OPEN) {
        mark_gone(ep, SW_ERR_CLOSED, "was closed by this program", "");
    }
}

/* Returns SW_ERR_AGAIN if any plugin does. */
static sw_status_t tell_plugins(sw_ep_t *ep, sw_peer_event_t event)
{
    sw_status_t result = SW_OK;
    for (unsigned i = 0; ep->plugin_eps && i < ep->engine->host_count; i++) {
        sw_host_t *host = &ep->engine->hosts[i];
        if (host->plugin.peer &&
            host->plugin.peer(host->state, &ep->plugin_eps[i].contact, event) == SW_ERR_AGAIN)
            result = SW_ERR_AGAIN;
    }
    return result;
}

static void leave(sw_ep_t *ep)
{
    sw_engine_t *engine = ep->engine;
    bool by_us = ep->group->closing || ep->group->refusal || engine->stopping;
    if (!sw_ep_is_self(ep)) {
        engine->peers.live_others--;
        engine->peers.open_others -= ep->state >= SW_EP_OPEN;
    }
    engine->generation++;
    ep->state = SW_EP_LEAVING;
    ep->discarding = true;
    ep->deadline = SW_NEVER;
    sw_list_remove(&ep->node);
    for (unsigned i = 0; ep->plugin_eps && i <= engine->host_count; i++) {
        ep->plugin_eps[i].contact.status = ep->status;
        ep->plugin_eps[i].contact.reason = ep->reason ? ep->reason : "the peer is gone";
    }

    tell_plugins(ep, SW_PEER_GONE);
    /* A server's receives outlive a client that closes, for another may connect. */
    if (engine->peers.live_others == 0 && !by_us && !sw_ep_is_self(ep) &&
        (ep->group->domain || ep->status != SW_ERR_CLOSED)) {
        engine->peers.last_gone = ep;
        tell_plugins(ep, SW_PEER_ALONE);
    }
    engine->peers.events->gone(ep);
    if (!by_us)
        sw_ep_keep_one_open(engine);
}

static void say_bye(sw_ep_t *ep)
{
    int64_t status = ep->status;
    const char *why = status == SW_ERR_CLOSED || !ep->reason ? "" : ep->reason;
    if (ep->group->refusal) {
        status = SW_ERR_REFUSED;
        why = refusal;
    }
    sw_host_send(sw_ep_contact(ep), SW_FRAME_BYE, &status, sizeof status, why, strlen(why));
    sw_frames_flush(ep);
}

static void close_links(sw_ep_t *ep, bool dead)
{
    sw_frames_drop(ep);
    if (ep->out)
        ep->out->ops->close(ep->out, dead);
    if (ep->in)
        ep->in->ops->close(ep->in, dead);
    ep->out = ep->in = NULL;
}

void sw_ep_cut(sw_ep_t *ep)
{
    close_links(ep, false);
    if (ep->state == SW_EP_KNOWN)
        ep->state = SW_EP_NEW; /* which sw_ep_open() leaves alone */
}

void sw_ep_sever(sw_ep_t *ep)
{
    close_links(ep, false);
    if (ep->state < SW_EP_LEAVING) {
        ep->group->closing = true;
        mark_gone(ep, SW_ERR_CLOSED, "was closed by this program", "");
        leave(ep);
    }
    ep->state = SW_EP_GONE;
    ep->engine->peers.recent = NULL;
    sw_ep_note_change(ep);
    sw_list_remove(&ep->unsettled);
}

/* What a peer sent before it died counts, even if its link has not been accepted yet. */
static void hear_last_words(sw_ep_t *ep)
{
    sw_poller_run(&ep->engine->poller, 0);
    enum { MAX_TURNS = 4096 }; /* more than a link holds, in case the peer is alive after all */
    for (int turn = 0; turn < MAX_TURNS && !ep->discarding; turn++) {
        uint64_t before = ep->frames_in;
        ep->transport->ops->poll(ep->transport);
        if (ep->frames_in == before)
            break;
    }
}

static bool has_lingered(sw_ep_t *ep, uint64_t now)
{
    if (!ep->out || ep->answered)
        return true;
    bool sent = sw_list_empty(&ep->backlog) && ep->out->ops->idle(ep->out);
    if (sent && ep->transport->kind == SW_LINK_SHM)
        return true;
    uint64_t timeout = sw_engine_timeout(ep->engine);
    ep->deadline = sw_min(ep->deadline, now + (sent ? sw_min(LINGER_NS, timeout) : timeout));
    return now >= ep->deadline;
}

static void settle(sw_ep_t *ep, uint64_t now)
{
    if (ep->state == SW_EP_CLOSING && ep->status == SW_OK) {
        /* Plugins first: what they withdraw may be what the other commands are waiting for. */
        if (tell_plugins(ep, SW_PEER_CLOSING) == SW_OK && !ep->engine->peers.events->needed(ep))
            mark_gone(ep, SW_ERR_CLOSED, "was closed by this program", "");
        else if (now >= ep->deadline)
            sw_ep_fail(ep,
                       sw_fail(SW_ERR_PEER_LOST, "it did not let its transfers finish in time"));
        else
            return;
    }

    if (ep->state < SW_EP_LEAVING) {
        if (ep->state >= SW_EP_OPEN && ep->answered)
            hear_last_words(ep);
        /* Before any command fails, since the link may still be reading its buffer. */
        if (ep->out && ep->answered) {
            sw_frames_flush(ep);
            say_bye(ep);
            close_links(ep, ep->status == SW_ERR_PEER_LOST && !ep->said_bye);
        }
        leave(ep);
        if (ep->out)
            say_bye(ep);
    }

    if (has_lingered(ep, now)) {
        sw_ep_sever(ep);
        if (ep->group->refusal)
            sw_group_free(ep->group);
    }
}

void sw_eps_settle(sw_engine_t *engine)
{
    uint64_t now = sw_now();
    sw_list_each (ep, &engine->peers.unsettled, sw_ep_t, unsettled)
        settle(ep, now);
}

/* Beats are counted rather than time, so that a pause of our own is not blamed on the peer. */
void sw_eps_beat(sw_engine_t *engine)
{
    sw_list_each (ep, &engine->peers.linked, sw_ep_t, node) {
        bool heard = ep->frames_in != ep->frames_at_beat;
        /* An inline worker is silent for as long as its program computes. */
        bool excused = ep->addr.head.placement == SW_WORKER_INLINE && !engine->config.timeout_given;
        ep->frames_at_beat = ep->frames_in;
        ep->silent_beats = heard || excused ? 0 : ep->silent_beats + 1;
        /* Even on a full link: whoever receives a long transfer has no other reason to speak. */
        if (ep->silent_beats > SW_BEATS)
            sw_ep_fail(ep, sw_fail(SW_ERR_PEER_LOST, "it has been silent for %u ms",
                                   engine->config.timeout_ms));
        else if (ep->silent_beats > 0)
            sw_host_send(sw_ep_contact(ep), SW_FRAME_PING, NULL, 0, NULL, 0);
    }
}
