/* How a peer comes to its end: by closing, by saying goodbye, by dying or by falling silent.
 *
 * Events only mark a node. The steps are taken in sw_nodes_settle(), between callbacks, so that no
 * plugin or link ever sees something vanish under it. */
#include "engine/peer/endpoint.h"
#include "engine/queue/wq.h"

#include <stdio.h>

/* How long to wait for a goodbye to be answered, once it has left. An inline worker may not be
 * polling, but closing a socket at once could destroy what it has not read. */
#define LINGER_NS (1000 * SW_MS)

static void mark(sw_node_t *node, sw_status_t status, const char *verb, const char *detail)
{
    if (node->status == SW_OK) {
        node->status = status;
        if (asprintf(&node->reason, "%s %s%s", sw_node_name(node), verb, detail) < 0)
            node->reason = NULL;
    }
    if (node->state != SW_NODE_GONE)
        sw_list_enlist(&node->engine->unsettled, &node->unsettled);
}

void sw_node_fail(void *owner, sw_status_t status)
{
    sw_node_t *node = owner;
    node->answered = true;
    mark(node, sw_foreign_failure(status), "is lost: ", sw_error());
}

void sw_node_bye(sw_node_t *node, const sw_frame_t *frame)
{
    int64_t status = SW_ERR_PROTOCOL;
    if (frame->head_length == sizeof status)
        memcpy(&status, frame->head, sizeof status);
    char why[SW_ERROR_MAX];
    snprintf(why, sizeof why, "%.*s", (int)sw_min(frame->data_length, sizeof why - 1),
             (const char *)frame->data);

    /* Its socket may have closed before we read this, which is the better explanation. */
    if (node->state < SW_NODE_LEAVING && !node->deaf) {
        free(node->reason);
        node->reason = NULL;
        node->status = SW_OK;
    }
    node->deaf = node->said_bye = node->answered = true;
    /* A rank that leaves its domain says nothing to those it never talked to, until they call. */
    bool left = node->group->domain && status == SW_ERR_REFUSED;
    /* A caller whose time ran out just as it was accepted may or may not have opened its link. */
    bool gave_up = node->handshake && (status == SW_ERR_REFUSED || status == SW_ERR_TIMEOUT);
    if (status == SW_ERR_CLOSED || left || gave_up)
        mark(node, SW_ERR_CLOSED, "has closed its end", "");
    else
        mark(node, sw_foreign_failure(status), "dropped this end: ", why);
}

void sw_node_close(sw_node_t *node)
{
    if (node->state == SW_NODE_OPEN) {
        node->state = SW_NODE_CLOSING;
        node->deadline = sw_now() + sw_engine_timeout(node->engine);
        sw_list_enlist(&node->engine->unsettled, &node->unsettled);
    } else if (node->state < SW_NODE_OPEN) {
        mark(node, SW_ERR_CLOSED, "was closed by this program", "");
    }
}

/* Returns SW_ERR_AGAIN if any plugin does. */
static sw_status_t tell_plugins(sw_node_t *node, sw_peer_event_t event)
{
    sw_status_t result = SW_OK;
    for (unsigned i = 0; node->ties && i < node->engine->host_count; i++) {
        sw_host_t *host = &node->engine->hosts[i];
        if (host->plugin.peer &&
            host->plugin.peer(host->state, &node->ties[i].contact, event) == SW_ERR_AGAIN)
            result = SW_ERR_AGAIN;
    }
    return result;
}

static void fail_requests(sw_node_t *node, sw_list_t *list)
{
    while (!sw_list_empty(list))
        sw_host_complete(&sw_list_first(list, sw_request_t, lane)->command, sw_node_raise(node),
                         &(sw_result_t){.peer = node->peer}, NULL, 0);
}

static void leave(sw_node_t *node)
{
    sw_engine_t *engine = node->engine;
    bool by_us = node->group->closing || node->group->refusal || engine->stopping;
    if (!sw_node_is_self(node)) {
        engine->live_others--;
        engine->open_others -= node->state >= SW_NODE_OPEN;
    }
    node->state = SW_NODE_LEAVING;
    node->deaf = true;
    node->deadline = SW_NEVER;
    sw_list_remove(&node->node);
    for (unsigned i = 0; node->ties && i <= engine->host_count; i++) {
        node->ties[i].contact.status = node->status;
        node->ties[i].contact.reason = node->reason ? node->reason : "the peer is gone";
    }

    tell_plugins(node, SW_PEER_GONE);
    fail_requests(node, &node->lane);
    sw_list_remove(&node->held);
    sw_mappings_drop(node);
    /* A server's receives outlive a client that closes, for another may connect. */
    if (engine->live_others == 0 && !by_us && !sw_node_is_self(node) &&
        (node->group->domain || node->status != SW_ERR_CLOSED)) {
        engine->last_gone = node;
        tell_plugins(node, SW_PEER_ALONE);
    }
    fail_requests(node, &node->watchers);
    if (!by_us)
        sw_witness_ensure(engine);
}

static void say_bye(sw_node_t *node)
{
    int64_t status = node->status;
    const char *why = status == SW_ERR_CLOSED || !node->reason ? "" : node->reason;
    if (node->group->refusal) {
        status = SW_ERR_REFUSED;
        why = "it has no open end with this secret, so the descriptor is stale or was used before";
    }
    sw_host_send(sw_node_contact(node), SW_FRAME_BYE, &status, sizeof status, why, strlen(why));
    sw_frames_flush(node);
}

static void close_links(sw_node_t *node, bool dead)
{
    sw_frames_drop(node);
    if (node->out)
        node->out->ops->close(node->out, dead);
    if (node->in)
        node->in->ops->close(node->in, dead);
    node->out = node->in = NULL;
}

void sw_node_cut(sw_node_t *node)
{
    close_links(node, false);
    if (node->state == SW_NODE_KNOWN)
        node->state = SW_NODE_NEW; /* which sw_node_open() leaves alone */
}

void sw_node_sever(sw_node_t *node)
{
    close_links(node, false);
    if (node->state < SW_NODE_LEAVING) {
        node->group->closing = true;
        mark(node, SW_ERR_CLOSED, "was closed by this program", "");
        leave(node);
    }
    node->state = SW_NODE_GONE;
    node->engine->recent = NULL;
    node->engine->crowd_changed = true;
    sw_list_remove(&node->unsettled);
}

/* What a peer sent before it died counts, even if its link has not been accepted yet. */
static void hear_last_words(sw_node_t *node)
{
    sw_poller_run(&node->engine->poller, 0);
    enum { MAX_TURNS = 4096 }; /* more than a link holds, in case the peer is alive after all */
    for (int turn = 0; turn < MAX_TURNS && !node->deaf; turn++) {
        uint64_t before = node->frames_in;
        node->transport->ops->poll(node->transport);
        if (node->frames_in == before)
            break;
    }
}

static bool has_lingered(sw_node_t *node, uint64_t now)
{
    if (!node->out || node->answered)
        return true;
    bool sent = sw_list_empty(&node->parked) && node->out->ops->idle(node->out);
    if (sent && node->transport->kind == SW_LINK_SHM)
        return true;
    uint64_t timeout = sw_engine_timeout(node->engine);
    node->deadline = sw_min(node->deadline, now + (sent ? sw_min(LINGER_NS, timeout) : timeout));
    return now >= node->deadline;
}

static bool awaited_by_fences(const sw_node_t *node)
{
    sw_list_each (port, &node->engine->ports, sw_port_t, node)
        sw_list_each (request, &port->behind, sw_request_t, open)
            if (request->peer == node->peer)
                return true;
    return false;
}

static void settle(sw_node_t *node, uint64_t now)
{
    if (node->state == SW_NODE_CLOSING && node->status == SW_OK) {
        /* Plugins first: what they withdraw may be what the other commands are waiting for. */
        if (tell_plugins(node, SW_PEER_CLOSING) == SW_OK && sw_list_empty(&node->lane) &&
            !awaited_by_fences(node))
            mark(node, SW_ERR_CLOSED, "was closed by this program", "");
        else if (now >= node->deadline)
            sw_node_fail(node,
                         sw_fail(SW_ERR_PEER_LOST, "it did not let its transfers finish in time"));
        else
            return;
    }

    if (node->state < SW_NODE_LEAVING) {
        if (node->state >= SW_NODE_OPEN && node->answered)
            hear_last_words(node);
        /* Before any command fails, since the link may still be borrowing its buffer. */
        if (node->out && node->answered) {
            sw_frames_flush(node);
            say_bye(node);
            close_links(node, node->status == SW_ERR_PEER_LOST && !node->said_bye);
        }
        leave(node);
        if (node->out)
            say_bye(node);
    }

    if (has_lingered(node, now)) {
        sw_node_sever(node);
        if (node->group->refusal)
            sw_group_free(node->group);
    }
}

void sw_nodes_settle(sw_engine_t *engine)
{
    uint64_t now = sw_now();
    sw_list_each (node, &engine->unsettled, sw_node_t, unsettled)
        settle(node, now);
}

/* Beats are counted rather than time, so that a pause of our own is not blamed on the peer. */
void sw_nodes_beat(sw_engine_t *engine)
{
    sw_list_each (node, &engine->linked, sw_node_t, node) {
        bool heard = node->frames_in != node->frames_at_beat;
        /* An inline worker is silent for as long as its program computes. */
        bool excused =
            node->card.head.placement == SW_WORKER_INLINE && !engine->config.timeout_given;
        node->frames_at_beat = node->frames_in;
        node->silent_beats = heard || excused ? 0 : node->silent_beats + 1;
        /* Even on a full link: whoever receives a long transfer has no other reason to speak. */
        if (node->silent_beats > SW_BEATS)
            sw_node_fail(node, sw_fail(SW_ERR_PEER_LOST, "it has been silent for %u ms",
                                       engine->config.timeout_ms));
        else if (node->silent_beats > 0)
            sw_host_send(sw_node_contact(node), SW_FRAME_PING, NULL, 0, NULL, 0);
    }
}
