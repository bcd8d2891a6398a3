/* What the built-in plugins may ask of their worker to move many pieces of GPU memory quickly. One
 * at a time, each piece would cost a wait for the GPU. */
#ifndef SW_PLUGINS_COMMON_GPU_H
#define SW_PLUGINS_COMMON_GPU_H

#include <sidewire/format.h>
#include <sidewire/plugin.h>

/* Whether the program has any region in GPU memory. */
bool sw_host_has_gpu_memory(const sw_host_t *host);

/* A whole region that peers may write and the worker can touch, or else NULL. */
uint8_t *sw_host_writable(sw_host_t *host, uint64_t key, uint64_t *length);

/* As sw_host_write() of the piece and then of the word, but with one wait for the GPU. */
sw_status_t sw_host_write_with_word(sw_host_t *host, const sw_piece_t *to, const void *from,
                                    uint64_t word, uint64_t value);

/* ---- Deferred writes ---------------------------------------------------------------------- */

typedef enum {
    SW_WRITE_ORDERED, /* after all earlier ones */
    SW_WRITE_FIRST,   /* so are the unordered ones that follow it */
    SW_WRITE_UNORDERED
} sw_write_order_t;

/* As sw_host_write(), but SW_PENDING if it is GPU memory and the write has been deferred. It lands
 * before any later sw_host_write(), or read of GPU memory. */
sw_status_t sw_host_defer(sw_host_t *host, sw_span_t to, const void *from, sw_write_order_t order);
void sw_host_land(sw_host_t *host);

/* Starts the deferred writes on their way; and says whether those have landed. */
void sw_host_checkpoint(sw_host_t *host);
bool sw_host_checkpoint_passed(sw_host_t *host);

/* Counts the times that some were lost. The second fails if it has moved since. */
uint64_t sw_host_losses(const sw_host_t *host);
sw_status_t sw_host_check_losses(const sw_host_t *host, uint64_t since);

/* ---- Reading ahead ------------------------------------------------------------------------ */

/* Pieces that will be wanted in this order. NULL is an empty list. */
typedef struct sw_read_ahead sw_read_ahead_t;

/* What one batch should hold at most, with each piece rounded up; and how many to keep in hand. */
enum {
    SW_AHEAD_BYTES = 2 << 20,
    SW_AHEAD_ALIGNMENT = 128,
    SW_AHEAD_BATCHES = 4,
};

/* Adds a batch, of which it keeps what lies in GPU memory. It is only a hint, and cannot fail. */
void sw_host_read_ahead(sw_host_t *host, sw_read_ahead_t **ahead, const sw_span_t *spans,
                        size_t count);
void sw_host_end_ahead(sw_read_ahead_t **ahead);
bool sw_host_expects(const sw_read_ahead_t *ahead, const sw_piece_t *piece);

/* As sw_host_read() and sw_host_stream(), for the piece that it expects. */
sw_status_t sw_host_read_expected(sw_read_ahead_t *ahead, const sw_piece_t *from, void *to);
sw_status_t sw_host_stream_expected(sw_read_ahead_t *ahead, sw_contact_t *contact, uint32_t kind,
                                    const void *head, size_t head_length, const sw_piece_t *data,
                                    bool always);

/* ---- From GPU to GPU ---------------------------------------------------------------------- */

/* Whether a peer's key is that of GPU memory. */
bool sw_host_is_gpu_key(uint64_t key);

/* Whether it is that of GPU memory which the library allocated. */
bool sw_host_is_allocated_gpu_key(uint64_t key);

/* Puts or gets the leading blocks that lie in GPU memory at both ends, in no order, if the peer is
 * on this host and they are enough to be worth it. SW_ERR_UNSUPPORTED: use frames instead.
 * SW_ERR_AGAIN: the peer has been asked for a region, or it is `behind` with earlier frames. */
sw_status_t sw_host_copy_gpu(sw_contact_t *contact, const sw_block_t *blocks, size_t count,
                             bool to_peer, bool behind, size_t *done);

#endif
