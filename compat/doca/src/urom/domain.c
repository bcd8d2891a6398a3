/* The UROM domain. Each process describes its workers and buffers, two all-gathers bring the sizes
 * and then the descriptions together, and every worker gets the whole table.
 *
 * It is not a Sidewire domain: that has one worker in each process, and its all-gather blocks. */
#include "urom/urom.h"

#define FAILED UINT64_MAX /* as a size, so that all processes fail together */

typedef struct {
    uint64_t id;
    struct doca_urom_worker *worker;
} member_t;

typedef struct {
    uint8_t *bytes;
    size_t length;
} records_t;

typedef struct doca_urom_domain {
    sd_ctx_t ctx;
    struct doca_urom_domain_oob_coll oob;
    member_t *members;
    size_t member_count, buffer_count, buffer_limit;
    records_t buffers; /* with no member filled in */

    /* While it starts. */
    enum { BEGINNING, GATHERING_SIZES, GATHERING_TABLE } stage;
    bool gathering;
    void *request;
    uint64_t own_size, *sizes;
    records_t own, table;
} domain_t;

/* Returns the zeroed room that it added. */
static uint8_t *extend(records_t *records, size_t length)
{
    uint8_t *bytes = realloc(records->bytes, records->length + length + 1);
    if (!bytes)
        return NULL;
    records->bytes = bytes;
    records->length += length;
    return memset(bytes + records->length - length, 0, length);
}

static doca_error_t append(records_t *records, const sd_record_t *record, const void *first,
                           const void *second)
{
    uint8_t *room = extend(records, sd_record_bytes(record));
    if (!room)
        return DOCA_ERROR_NO_MEMORY;
    memcpy(room, record, sizeof *record);
    sw_copy(room + sizeof *record, first, record->blobs[0]);
    sw_copy(room + sizeof *record + sw_round_up(record->blobs[0], 8), second, record->blobs[1]);
    return DOCA_SUCCESS;
}

static doca_error_t reach(const member_t *member, sd_caller_t *caller)
{
    *caller = (sd_caller_t){0};
    if (member->worker->ctx.state != DOCA_CTX_STATE_RUNNING)
        return sd_fail(DOCA_ERROR_BAD_STATE, "worker %llu of the domain is not running",
                       (unsigned long long)member->id);
    return sd_check(sd_caller_open(member->worker->worker, caller));
}

static doca_error_t describe(domain_t *domain, const member_t *member)
{
    const struct doca_urom_service *service = member->worker->service;
    sd_caller_t caller;
    doca_error_t error = reach(member, &caller);
    for (size_t i = 0; i < service->plugin_count && !error; i++) {
        const struct doca_urom_service_plugin_info *plugin = &service->plugins[i];
        uint8_t address[SW_MAX_CALL];
        size_t length = sizeof address;
        if (!(plugin->id & member->worker->plugins))
            continue;
        error = sd_check(
            sd_call(&caller, SD_OP_ADDRESS, &plugin->id, sizeof plugin->id, address, &length));
        /* By name, since another process's service may number its plugins otherwise. */
        sd_record_t record = {.kind = SD_RECORD_ADDRESS,
                              .member = member->id,
                              .blobs = {sizeof plugin->plugin_name, length}};
        if (!error && length > 0)
            error = append(&domain->own, &record, plugin->plugin_name, address);
    }
    sw_queue_destroy(caller.queue);

    for (size_t at = 0; at < domain->buffers.length && !error;) {
        sd_record_t *record = (sd_record_t *)(domain->buffers.bytes + at);
        const uint8_t *blobs = (const uint8_t *)(record + 1);
        record->member = member->id;
        error = append(&domain->own, record, blobs, blobs + sw_round_up(record->blobs[0], 8));
        at += sd_record_bytes(record);
    }
    return error;
}

static doca_error_t deliver(const domain_t *domain, const member_t *member)
{
    static _Atomic uint64_t last_delivery;
    struct {
        sd_part_t head;
        uint8_t bytes[SW_MAX_CALL - sizeof(sd_part_t)];
    } part;
    part.head = (sd_part_t){.domain = ++last_delivery, .total = domain->table.length};
    sd_caller_t caller;
    doca_error_t error = reach(member, &caller);
    while (!error && part.head.offset < part.head.total) {
        size_t length = sw_min(part.head.total - part.head.offset, sizeof part.bytes);
        memcpy(part.bytes, domain->table.bytes + part.head.offset, length);
        error =
            sd_check(sd_call(&caller, SD_OP_PART, &part, sizeof part.head + length, NULL, NULL));
        part.head.offset += length;
    }
    sw_queue_destroy(caller.queue);
    return error;
}

static doca_error_t gather(domain_t *domain, void *mine, void *all, size_t length)
{
    doca_error_t error =
        domain->oob.allgather(mine, all, length, domain->oob.coll_info, &domain->request);
    if (error)
        return sd_fail(DOCA_ERROR_IO_FAILED, "the program's all-gather did not start: %s",
                       doca_error_get_descr(error));
    domain->gathering = true;
    domain->stage++;
    return DOCA_ERROR_IN_PROGRESS;
}

static doca_error_t test_gathering(domain_t *domain)
{
    doca_error_t error = domain->gathering ? domain->oob.req_test(domain->request) : DOCA_SUCCESS;
    if (error == DOCA_ERROR_IN_PROGRESS || !domain->gathering)
        return error;
    domain->gathering = false;
    domain->oob.req_free(domain->request);
    return error
               ? sd_fail(error, "the program's all-gather failed: %s", doca_error_get_descr(error))
               : error;
}

static doca_error_t gather_sizes(domain_t *domain)
{
    doca_error_t error = DOCA_SUCCESS;
    for (size_t i = 0; i < domain->member_count && !error; i++)
        error = describe(domain, &domain->members[i]);
    domain->own_size = error ? FAILED : domain->own.length;
    return gather(domain, &domain->own_size, domain->sizes, sizeof domain->own_size);
}

static doca_error_t gather_table(domain_t *domain)
{
    uint64_t largest = 0;
    for (uint32_t i = 0; i < domain->oob.n_oob_indexes; i++) {
        if (domain->sizes[i] > UINT32_MAX)
            return sd_fail(DOCA_ERROR_INITIALIZATION,
                           "process %u of the domain could not describe its workers", i);
        largest = sw_max(largest, domain->sizes[i]);
    }
    /* Never empty, which not every all-gather takes. */
    size_t share = largest + 8;
    if (!extend(&domain->own, share - domain->own.length) ||
        !extend(&domain->table, share * domain->oob.n_oob_indexes))
        return DOCA_ERROR_NO_MEMORY;
    return gather(domain, domain->own.bytes, domain->table.bytes, share);
}

static doca_error_t continue_start(sd_ctx_t *ctx)
{
    domain_t *domain = (domain_t *)ctx;
    doca_error_t error = test_gathering(domain);
    if (error)
        return error;
    if (domain->stage != GATHERING_TABLE)
        return domain->stage == BEGINNING ? gather_sizes(domain) : gather_table(domain);
    for (size_t i = 0; i < domain->member_count && !error; i++)
        error = deliver(domain, &domain->members[i]);
    return error;
}

static doca_error_t start(sd_ctx_t *ctx)
{
    domain_t *domain = (domain_t *)ctx;
    if (!domain->oob.allgather)
        return sd_fail(DOCA_ERROR_INVALID_VALUE, "the domain has no all-gather");
    domain->stage = BEGINNING;
    domain->sizes = calloc(domain->oob.n_oob_indexes, sizeof *domain->sizes);
    return domain->sizes ? DOCA_ERROR_IN_PROGRESS : DOCA_ERROR_NO_MEMORY;
}

static bool release(sd_ctx_t *ctx)
{
    domain_t *domain = (domain_t *)ctx;
    /* An all-gather cannot be withdrawn, and writes to these buffers. */
    if (test_gathering(domain) == DOCA_ERROR_IN_PROGRESS)
        return false;
    free(domain->sizes);
    free(domain->own.bytes);
    free(domain->table.bytes);
    domain->own = domain->table = (records_t){0};
    return true;
}

static const sd_ctx_ops_t ops = {
    .start = start, .continue_start = continue_start, .release = release};

doca_error_t doca_urom_domain_create(domain_t **domain)
{
    if (!domain)
        return DOCA_ERROR_INVALID_VALUE;
    *domain = calloc(1, sizeof **domain);
    if (!*domain)
        return DOCA_ERROR_NO_MEMORY;
    sd_ctx_init(&(*domain)->ctx, &ops, NULL);
    return DOCA_SUCCESS;
}

doca_error_t doca_urom_domain_destroy(domain_t *domain)
{
    doca_error_t error = sd_ctx_finish(doca_urom_domain_as_ctx(domain));
    if (!error) {
        free(domain->members);
        free(domain->buffers.bytes);
        free(domain);
    }
    return error;
}

sd_ctx_t *doca_urom_domain_as_ctx(domain_t *domain)
{
    return (sd_ctx_t *)domain;
}

doca_error_t doca_urom_domain_set_oob(domain_t *domain, struct doca_urom_domain_oob_coll *oob)
{
    doca_error_t error = sd_ctx_may_set(doca_urom_domain_as_ctx(domain),
                                        oob && oob->allgather && oob->req_test && oob->req_free &&
                                            oob->oob_index < oob->n_oob_indexes);
    if (!error)
        domain->oob = *oob;
    return error;
}

doca_error_t doca_urom_domain_set_workers(domain_t *domain, uint64_t *ids,
                                          struct doca_urom_worker **workers, size_t count)
{
    bool valid = ids && workers && count > 0;
    for (size_t i = 0; valid && i < count; i++)
        valid = workers[i] && workers[i]->service;
    doca_error_t error = sd_ctx_may_set(doca_urom_domain_as_ctx(domain), valid);
    if (error)
        return error;
    member_t *members = calloc(count, sizeof *members);
    if (!members)
        return DOCA_ERROR_NO_MEMORY;
    for (size_t i = 0; i < count; i++)
        members[i] = (member_t){ids[i], workers[i]};
    free(domain->members);
    domain->members = members;
    domain->member_count = count;
    return DOCA_SUCCESS;
}

doca_error_t doca_urom_domain_set_buffers_count(domain_t *domain, size_t count)
{
    doca_error_t error = sd_ctx_may_set(doca_urom_domain_as_ctx(domain), true);
    if (!error) {
        domain->buffer_limit = count;
        domain->buffer_count = domain->buffers.length = 0;
    }
    return error;
}

doca_error_t doca_urom_domain_add_buffer(domain_t *domain, void *address, size_t length, void *memh,
                                         size_t memh_length, void *mkey, size_t mkey_length)
{
    doca_error_t error =
        sd_ctx_may_set(doca_urom_domain_as_ctx(domain),
                       address && (memh || !memh_length) && (mkey || !mkey_length) &&
                           (memh_length | mkey_length) <= UINT32_MAX);
    if (error)
        return error;
    if (domain->buffer_count == domain->buffer_limit)
        return domain->buffer_limit ? DOCA_ERROR_FULL : DOCA_ERROR_BAD_STATE;
    sd_record_t record = {.kind = SD_RECORD_BUFFER,
                          .address = (uintptr_t)address,
                          .length = length,
                          .blobs = {memh_length, mkey_length}};
    error = append(&domain->buffers, &record, memh, mkey);
    domain->buffer_count += !error;
    return error;
}
