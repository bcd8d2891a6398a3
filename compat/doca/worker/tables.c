/* Domains' tables, and plugins' look-ups in them. A table stays until the worker ends, because
 * plugins keep what they look up. */
#include "adapter.h"

#include <stdlib.h>

struct sd_table {
    sd_table_t *older;
    uint64_t domain, received, total;
    uint64_t words[];
};

sw_status_t sd_tables_add(sd_table_t **tables, const sd_part_t *part, size_t length)
{
    if (length < sizeof *part || part->total > UINT32_MAX)
        return sw_fail(SW_ERR_INVALID, "a domain's table is malformed, or beyond 4 GiB");
    length -= sizeof *part;
    sd_table_t *table = *tables;
    while (table && table->domain != part->domain)
        table = table->older;
    if (!table) {
        table = malloc(sizeof *table + part->total);
        if (!table)
            return sw_fail(SW_ERR_NO_MEMORY, "there is no memory for a domain's table");
        *table = (sd_table_t){*tables, part->domain, 0, part->total};
        *tables = table;
    }
    if (part->offset != table->received || !sw_within(part->offset, length, table->total))
        return sw_fail(SW_ERR_INVALID, "a part of a domain's table is out of place");
    memcpy((char *)table->words + part->offset, part + 1, length);
    table->received += length;
    return SW_OK;
}

void sd_tables_free(sd_table_t *tables)
{
    for (sd_table_t *older; tables; tables = older) {
        older = tables->older;
        free(tables);
    }
}

static uint8_t *blob_of(sd_record_t *record, int which)
{
    return (uint8_t *)(record + 1) + (which ? sw_round_up(record->blobs[0], 8) : 0);
}

/* The member's next record of this kind from word `*at` on, or NULL. */
static sd_record_t *next(sd_table_t *table, uint64_t *at, uint64_t member, uint64_t kind)
{
    while (sw_within(*at * 8, sizeof(sd_record_t), table->received)) {
        sd_record_t *record = (sd_record_t *)&table->words[*at];
        if (record->kind == SD_RECORD_NONE) {
            ++*at;
            continue;
        }
        if ((record->blobs[0] | record->blobs[1]) > UINT32_MAX)
            return NULL;
        *at += sd_record_bytes(record) / 8;
        if (*at * 8 <= table->received && record->member == member && record->kind == kind)
            return record;
    }
    return NULL;
}

/* The newest whole table that says such a thing about the member. */
static sd_table_t *table_of(struct urom_worker_ctx *ctx, uint64_t member, uint64_t kind)
{
    sd_table_t *table = *((sd_guest_t *)ctx)->tables;
    while (table && (table->received < table->total || !next(table, &(uint64_t){0}, member, kind)))
        table = table->older;
    return table;
}

static doca_error_t find_address(struct urom_worker_ctx *ctx, uint64_t id, void **address)
{
    if (!address)
        return DOCA_ERROR_INVALID_VALUE;
    const char *name = ((sd_guest_t *)ctx)->info.plugin_name;
    sd_table_t *table = table_of(ctx, id, SD_RECORD_ADDRESS);
    uint64_t at = 0;
    for (sd_record_t *record; table && (record = next(table, &at, id, SD_RECORD_ADDRESS));) {
        if (strncmp((const char *)blob_of(record, 0), name, record->blobs[0]) == 0) {
            *address = blob_of(record, 1);
            return DOCA_SUCCESS;
        }
    }
    return DOCA_ERROR_NOT_FOUND;
}

static doca_error_t find_segment(struct urom_worker_ctx *ctx, uint64_t id, uint64_t va, int *seg)
{
    if (!seg)
        return DOCA_ERROR_INVALID_VALUE;
    sd_table_t *table = table_of(ctx, id, SD_RECORD_BUFFER);
    uint64_t at = 0;
    int index = 0;
    for (sd_record_t *record; table && (record = next(table, &at, id, SD_RECORD_BUFFER)); index++) {
        if (va >= record->address && va - record->address < record->length) {
            *seg = index;
            return DOCA_SUCCESS;
        }
    }
    return DOCA_ERROR_NOT_FOUND;
}

static doca_error_t find_blob(struct urom_worker_ctx *ctx, uint64_t id, int seg, int which,
                              size_t *length, void **blob)
{
    if (!length || !blob)
        return DOCA_ERROR_INVALID_VALUE;
    sd_table_t *table = table_of(ctx, id, SD_RECORD_BUFFER);
    uint64_t at = 0;
    for (sd_record_t *record;
         table && seg >= 0 && (record = next(table, &at, id, SD_RECORD_BUFFER)); seg--) {
        if (seg == 0) {
            *length = record->blobs[which];
            *blob = blob_of(record, which);
            return DOCA_SUCCESS;
        }
    }
    return DOCA_ERROR_NOT_FOUND;
}

static doca_error_t find_handle(struct urom_worker_ctx *ctx, uint64_t id, int seg, size_t *length,
                                void **memh)
{
    return find_blob(ctx, id, seg, 0, length, memh);
}

static doca_error_t find_key(struct urom_worker_ctx *ctx, uint64_t id, int seg, size_t *length,
                             void **mkey)
{
    return find_blob(ctx, id, seg, 1, length, mkey);
}

const struct urom_domain_lookups_iface sd_lookups = {find_address, find_segment, find_handle,
                                                     find_key};
