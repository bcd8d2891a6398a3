/* Buffers: a window of a map, and a data part inside it. A source supplies its data part. A
 * destination is filled from the end of its data part, which grows. */
#ifndef DOCA_BUF_H
#define DOCA_BUF_H

#include <doca_compat.h>

DOCA_BEGIN_DECLS

doca_error_t doca_buf_get_head(const struct doca_buf *buf, void **head);
doca_error_t doca_buf_get_len(const struct doca_buf *buf, size_t *length);
doca_error_t doca_buf_get_data(const struct doca_buf *buf, void **data);
doca_error_t doca_buf_get_data_len(const struct doca_buf *buf, size_t *length);
doca_error_t doca_buf_set_data(struct doca_buf *buf, void *data, size_t length);
doca_error_t doca_buf_set_data_len(struct doca_buf *buf, size_t length);
doca_error_t doca_buf_reset_data_len(struct doca_buf *buf);

/** `before` may be NULL. At zero, the buffer and its chain return to their inventories. */
doca_error_t doca_buf_inc_refcount(struct doca_buf *buf, uint16_t *before);
doca_error_t doca_buf_dec_refcount(struct doca_buf *buf, uint16_t *before);
doca_error_t doca_buf_get_refcount(const struct doca_buf *buf, uint16_t *count);

/** Appends one chain to another, for gather and scatter. */
doca_error_t doca_buf_chain_list(struct doca_buf *first, struct doca_buf *second);

DOCA_END_DECLS

#endif
