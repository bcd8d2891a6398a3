/* The adapter: a Sidewire plugin that hosts DOCA UROM plugins in its worker. */
#ifndef SW_DOCA_ADAPTER_H
#define SW_DOCA_ADAPTER_H

#include "base/map.h"
#include "base/util.h"
#include "urom/protocol.h"

#include <sidewire/plugin.h>

typedef struct sd_table sd_table_t;

typedef struct {
    struct urom_worker_ctx ctx; /* first, so that a look-up finds the rest */
    struct doca_urom_service_plugin_info info;
    sd_table_t *const *tables;
} sd_guest_t;

/* files.c: the index-th file on UROM_PLUGIN_PATH. False past the last. */
bool sd_file_describe(uint64_t index, sd_file_t *file);
sw_status_t sd_file_load(uint64_t directory, const char *name, struct urom_plugin_iface *iface);

/* tables.c: what domains have told this worker, the newest first. */
extern const struct urom_domain_lookups_iface sd_lookups;
sw_status_t sd_tables_add(sd_table_t **tables, const sd_part_t *part, size_t length);
void sd_tables_free(sd_table_t *tables);

#endif
