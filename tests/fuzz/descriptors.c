/* The descriptors of peers and regions, which programs carry by means of their own. */
#include "rig/pair.h"

static void overwrite(void *desc, size_t size)
{
    size_t length = size;
    uint8_t *edited = tamper(desc, &length);
    memset(desc, 0, size);
    sw_copy(desc, edited, sw_min(length, size));
    free(edited);
}

static void use_region(const pair_t *pair, sw_peer_t peer)
{
    enum { HASHED = sizeof(sw_region_desc_t) - sizeof(uint64_t) };
    sw_region_t *region;
    sw_region_desc_t desc;
    must(sw_region_alloc(pair->worker, 4096, NULL, &region));
    must(sw_region_export(region, &desc));
    overwrite(&desc, sizeof desc);
    uint64_t hash = sw_hash(&desc, HASHED);
    if (take_byte() < 224)
        memcpy(desc.bytes + HASHED, &hash, sizeof hash);

    sw_region_info_t info = {.size = sizeof info};
    if (went_well(sw_region_import(&desc, &info)) &&
        went_well(
            sw_put(pair->queue, peer, sw_remote_at(info.start, info.length - 1), "x", 1, 0, 0)))
        (void)went_well(pair_complete(pair, &(sw_completion_t){0}));
}

void fuzz(void)
{
    pair_t pair = pair_open();
    sw_peer_t ends[2];
    sw_peer_desc_t descs[2];
    for (int i = 0; i < 2; i++)
        must(sw_peer_create(pair.worker, NULL, &ends[i], &descs[i]));
    for (int i = 0; i < 2; i++) {
        overwrite(&descs[1 - i], sizeof *descs);
        (void)went_well(sw_peer_connect(pair.worker, ends[i], &descs[1 - i]));
    }
    pair_converse(&pair, ends);
    use_region(&pair, ends[0]);
    sw_worker_destroy(pair.worker);
}
