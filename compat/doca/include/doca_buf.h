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

/** The same, for a caller that knows the `last` buffer of the first chain. */
doca_error_t doca_buf_chain_list_tail(struct doca_buf *first, struct doca_buf *last,
                                      struct doca_buf *second);

/** Cuts the chain that `first` heads in two, so that its member `second` heads the rest. */
doca_error_t doca_buf_unchain_list(struct doca_buf *first, struct doca_buf *second);

/** After the last buffer, `next` is NULL. A lone buffer is first and last, but in no list. */
doca_error_t doca_buf_get_next_in_list(struct doca_buf *buf, struct doca_buf **next);
doca_error_t doca_buf_get_last_in_list(struct doca_buf *buf, struct doca_buf **last);
doca_error_t doca_buf_is_in_list(const struct doca_buf *buf, uint8_t *answer);
doca_error_t doca_buf_is_first_in_list(const struct doca_buf *buf, uint8_t *answer);
doca_error_t doca_buf_is_last_in_list(const struct doca_buf *buf, uint8_t *answer);

/** Counts from `buf` to the end of its chain. */
doca_error_t doca_buf_get_list_len(const struct doca_buf *buf, uint32_t *length);

DOCA_END_DECLS

#endif
