#include "pair.h"

pair_t pair_open(void)
{
    static const sw_link_kind_t links[] = {SW_LINK_AUTO, SW_LINK_SHM, SW_LINK_TCP};
    sw_worker_options_t options = {.size = sizeof options,
                                   .placement = SW_WORKER_INLINE,
                                   .link = take_from(links),
                                   .max_inflight = 64,
                                   .timeout_ms = 400};
    pair_t pair;
    must(sw_worker_create(&options, &pair.worker));
    must(sw_queue_create(pair.worker, NULL, &pair.queue));
    return pair;
}

sw_status_t pair_complete(const pair_t *pair, sw_completion_t *done)
{
    sw_status_t status = sw_wait(pair->queue, 20, done);
    return status == SW_OK ? done->status : status;
}

void pair_converse(const pair_t *pair, const sw_peer_t ends[2])
{
    static char word[8];
    sw_completion_t done;
    for (int i = 0; i < 2; i++)
        if (went_well(sw_peer_await(pair->queue, ends[i], 0, 0)))
            (void)went_well(pair_complete(pair, &done));
    if (went_well(sw_send(pair->queue, ends[0], 1, "a word", 7, 0, 0)))
        (void)went_well(pair_complete(pair, &done));
    if (went_well(sw_recv(pair->queue, ends[1], 1, SW_TAG_EXACT, word, sizeof word, 0, 0)))
        (void)went_well(pair_complete(pair, &done));
    for (int i = 0; i < 2; i++) {
        sw_peer_info_t info = {.size = sizeof info};
        if (went_well(sw_peer_query(pair->worker, ends[i], &info)))
            require(memchr(info.name, 0, sizeof info.name) && info.data_length <= sizeof info.data);
    }
}
