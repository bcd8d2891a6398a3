/* What a UROM plugin implements. It is a shared library that defines urom_plugin_get_iface() and
 * urom_plugin_get_version(), and all its entry points run on its worker's one thread. */
#ifndef DOCA_UROM_PLUGIN_H
#define DOCA_UROM_PLUGIN_H

#include <doca_compat.h>
#include <ucs/datastruct/list.h>

DOCA_BEGIN_DECLS

struct urom_worker_ctx;

struct urom_worker_cmd {
    uint64_t type;         /* the plugin's id */
    uint64_t urom_context; /* to be copied into the notification */
    uint64_t len;
    uint8_t plugin_cmd[];
};

/** A malloc block, which the plugin unlinks and frees. */
struct urom_worker_cmd_desc {
    ucs_list_link_t entry;
    uint64_t dest_id;
    __extension__ struct urom_worker_cmd worker_cmd;
};

struct urom_worker_notify {
    uint64_t type;
    uint64_t urom_context;
    uint64_t len;
    doca_error_t status;
    uint32_t reserved;
    uint8_t plugin_notif[];
};

/** A malloc block, which the worker frees once it is packed. */
struct urom_worker_notif_desc {
    ucs_list_link_t entry;
    uint64_t dest_id;
    __extension__ struct urom_worker_notify worker_notif;
};

struct urom_plugin_iface {
    DOCA_STRUCT_START;
    doca_error_t (*open)(struct urom_worker_ctx *ctx);
    void (*close)(struct urom_worker_ctx *ctx);
    /** `*length` comes in as the capacity, and goes out as the size needed. */
    doca_error_t (*addr)(struct urom_worker_ctx *ctx, void *address, uint64_t *length);
    doca_error_t (*worker_cmd)(struct urom_worker_ctx *ctx, ucs_list_link_t *commands);
    /** Called without pause. Appends the notifications that are ready. */
    doca_error_t (*progress)(struct urom_worker_ctx *ctx, ucs_list_link_t *notifications);
    /** Writes the header and the body. `*length` comes in as the capacity. */
    doca_error_t (*notif_pack)(struct urom_worker_notify *notification, size_t *length, void *out);
};

struct urom_domain_lookups_iface {
    doca_error_t (*addr_lookup)(struct urom_worker_ctx *ctx, uint64_t id, void **address);
    doca_error_t (*seg_lookup)(struct urom_worker_ctx *ctx, uint64_t id, uint64_t va, int *seg);
    doca_error_t (*memh_lookup)(struct urom_worker_ctx *ctx, uint64_t id, int seg, size_t *length,
                                void **memh);
    doca_error_t (*mkey_lookup)(struct urom_worker_ctx *ctx, uint64_t id, int seg, size_t *length,
                                void **mkey);
};

struct urom_worker_ctx {
    struct urom_plugin_iface iface;
    struct urom_domain_lookups_iface domain_iface;
    void *plugin_ctx;
};

/* `id` is a worker's id within a domain. The results last as long as this worker. */

static inline doca_error_t doca_urom_worker_domain_addr_lookup(struct urom_worker_ctx *ctx,
                                                               uint64_t id, void **address)
{
    return ctx->domain_iface.addr_lookup(ctx, id, address);
}

static inline doca_error_t doca_urom_worker_domain_seg_lookup(struct urom_worker_ctx *ctx,
                                                              uint64_t id, uint64_t va, int *seg)
{
    return ctx->domain_iface.seg_lookup(ctx, id, va, seg);
}

static inline doca_error_t doca_urom_worker_domain_memh_lookup(struct urom_worker_ctx *ctx,
                                                               uint64_t id, int seg, size_t *length,
                                                               void **memh)
{
    return ctx->domain_iface.memh_lookup(ctx, id, seg, length, memh);
}

static inline doca_error_t doca_urom_worker_domain_mkey_lookup(struct urom_worker_ctx *ctx,
                                                               uint64_t id, int seg, size_t *length,
                                                               void **mkey)
{
    return ctx->domain_iface.mkey_lookup(ctx, id, seg, length, mkey);
}

DOCA_END_DECLS

#endif
