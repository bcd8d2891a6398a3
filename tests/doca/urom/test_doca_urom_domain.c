/* UROM domains, with two sites in one process that an all-gather in memory joins. */
#include "fixture.h"

enum { LARGE = 40000 }; /* more than one message holds */

typedef struct {
    site_t site;
    hand_t hand;
    struct doca_urom_domain *domain;
    struct doca_ctx *ctx;
    char memory[2][100];
    unsigned begun, freed;
    struct {
        void *mine, *all;
        size_t length;
    } rounds[8];
} party_t;

static party_t parties[2];

static doca_error_t begin(void *mine, void *all, size_t length, void *info, void **request)
{
    party_t *party = *request = info;
    party->rounds[party->begun].mine = memcpy(malloc(length), mine, length);
    party->rounds[party->begun].all = all;
    party->rounds[party->begun++].length = length;
    return DOCA_SUCCESS;
}

static doca_error_t test(void *request)
{
    party_t *party = request;
    unsigned round = party->begun - 1;
    if (parties[0].begun <= round || parties[1].begun <= round)
        return DOCA_ERROR_IN_PROGRESS;
    size_t length = party->rounds[round].length;
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(parties[i].rounds[round].length, length);
        memcpy((char *)party->rounds[round].all + i * length, parties[i].rounds[round].mine,
               length);
    }
    return DOCA_SUCCESS;
}

static doca_error_t release(void *request)
{
    ((party_t *)request)->freed++;
    return DOCA_SUCCESS;
}

static int set_up(void **state)
{
    (void)state;
    static char blob[LARGE];
    memset(parties, 0, sizeof parties);
    for (uint32_t i = 0; i < 2; i++) {
        party_t *party = &parties[i];
        OK(site_open(&party->site));
        hand_open(&party->hand, &party->site, ECHO_ID | (i ? TWIN_ID : 0));
        hand_start(&party->hand);
        OK(doca_urom_domain_create(&party->domain));
        party->ctx = doca_urom_domain_as_ctx(party->domain);
        OK(doca_pe_connect_ctx(party->site.pe, party->ctx));
        OK(doca_urom_domain_set_oob(
            party->domain, &(struct doca_urom_domain_oob_coll){begin, test, release, party, 2, i}));
        OK(doca_urom_domain_set_workers(party->domain, &(uint64_t){10 * i}, &party->hand.worker,
                                        1));
        GIVES(doca_urom_domain_add_buffer(party->domain, blob, 1, NULL, 0, NULL, 0), BAD_STATE);
        OK(doca_urom_domain_set_buffers_count(party->domain, 2));
        for (size_t k = 0; k < 2; k++) {
            memset(blob, (int)(1 + 2 * i + k), sizeof blob);
            OK(doca_urom_domain_add_buffer(party->domain, party->memory[k], 100, blob,
                                           i ? LARGE : 3, blob, 5));
        }
        GIVES(doca_urom_domain_add_buffer(party->domain, blob, 1, NULL, 0, NULL, 0), FULL);
    }
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    for (party_t *party = parties; party < parties + 2; party++) {
        OK(doca_ctx_stop(party->ctx));
        OK(doca_urom_domain_destroy(party->domain));
        hand_close(&party->hand);
        site_close(&party->site);
        assert_int_equal(party->begun, party->freed);
        while (party->begun > 0)
            free(party->rounds[--party->begun].mine);
    }
    return 0;
}

static void start_both(enum doca_ctx_states outcome)
{
    GIVES(doca_ctx_start(parties[0].ctx), IN_PROGRESS);
    expect_calm(parties[0].site.pe);
    GIVES(doca_ctx_start(parties[1].ctx), IN_PROGRESS);
    assert_int_equal(state_of(parties[1].ctx), DOCA_CTX_STATE_STARTING);
    int changes = 0;
    for (int turn = 0; turn < 20; turn++)
        changes += doca_pe_progress(parties[turn % 2].site.pe);
    assert_true(changes == 2 && state_of(parties[0].ctx) == outcome &&
                state_of(parties[1].ctx) == outcome);
}

TEST(workers_find_each_others_addresses_and_buffers)
{
    start_both(DOCA_CTX_STATE_RUNNING);
    for (uint64_t i = 0; i < 2; i++) {
        hand_t *asking = &parties[!i].hand;
        about_t about = {0};
        found_t found = {0};
        OK(ask(&parties[i].hand, ECHO_ID, (request_t){.op = ABOUT}, &about, sizeof about));
        request_t request = {LOOK_UP, 10 * i, (uintptr_t)&parties[i].memory[1][99]};
        OK(ask(asking, ECHO_ID, request, &found, sizeof found));
        assert_true(found.pid == about.pid && found.seg == 1 && found.mkey_length == 5);
        assert_true(found.memh_length == (i ? LARGE : 3) && found.memh_end == 2 + 2 * i &&
                    found.mkey_end == found.memh_end);
        if (i == 0)
            GIVES(ask(asking, TWIN_ID, request, NULL, 0), NOT_FOUND); /* that member lacks it */
        request.address++;
        GIVES(ask(asking, ECHO_ID, request, NULL, 0), NOT_FOUND);
        GIVES(ask(asking, ECHO_ID, (request_t){LOOK_UP, 5, 0}, NULL, 0), NOT_FOUND);
    }
}

TEST(one_dead_worker_fails_every_process)
{
    has_logged("");
    GIVES(ask(&parties[1].hand, ECHO_ID, (request_t){.op = CRASH}, NULL, 0), CONNECTION_RESET);
    progress_to(parties[1].hand.pe, parties[1].hand.ctx, DOCA_CTX_STATE_IDLE);
    start_both(DOCA_CTX_STATE_IDLE);
    assert_true(has_logged("process 1 of the domain"));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(workers_find_each_others_addresses_and_buffers, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(one_dead_worker_fails_every_process, set_up, tear_down)};
    return RUN_TESTS(tests);
}
