/* The hello that opens a link, with the worker address inside it. */
#include "rig/pair.h"
#include "rig/system.h"

void fuzz(void)
{
    pair_t pair = pair_open();
    tampering = AT_HELLOS;
    for (int rounds = 1 + take_byte() % 3; rounds > 0; rounds--) {
        sw_peer_t ends[2];
        sw_peer_desc_t descs[2];
        uint8_t how = take_byte();
        for (int i = 0; i < 2; i++)
            must(sw_peer_create(pair.worker, NULL, &ends[i], &descs[i]));
        /* A caller whose descriptor is stale gets a refusal, which has a hello too. */
        if (how % 4 == 1) {
            must(sw_peer_close(pair.worker, ends[1]));
            tampered = true;
        }
        /* The other end may learn the worker address from the hello alone. */
        for (int i = 0; i < (how & 4 ? 1 : 2); i++)
            (void)went_well(sw_peer_connect(pair.worker, ends[i], &descs[1 - i]));
        pair_converse(&pair, ends);
    }
    sw_worker_destroy(pair.worker);
}
