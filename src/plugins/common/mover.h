/* Moving a large range between two programs. There are three ways: a copy from the peer's mapped
 * region, a copy by the kernel from its `malloc` memory, and frames. In each, only the worker of
 * the program that owns a buffer writes it, so no peer can write late into one that was handed
 * back. */
#ifndef SW_PLUGINS_COMMON_MOVER_H
#define SW_PLUGINS_COMMON_MOVER_H

#include "plugins/common/host.h"

/* The most to copy inside a program's post, and in one pass of a worker that shares its engine with
 * the program. Both keep the time short for which the other has to wait. */
enum { SW_POST_BYTES = 8 << 10, SW_TURN_BYTES = 512 << 10 };

/* Names a buffer for a peer on this host to pull from. The key is zero if it must go as frames. */
sw_remote_t sw_mover_offer(sw_host_t *host, uint64_t address, uint64_t length);

/* Copies a piece of what the peer has offered into the program's memory. It succeeds only if the
 * offer still stood after the copy. SW_ERR_AGAIN: the worker wakes when it is worth another try.
 * SW_ERR_UNSUPPORTED: ask for frames instead. After either, the piece may hold anything. */
sw_status_t sw_mover_pull(sw_host_t *host, sw_contact_t *contact, sw_remote_t from,
                          const sw_piece_t *to, uint64_t total);

/* Writes a piece of the program's memory. Here and above, `total` is as for sw_copy_piece(). */
sw_status_t sw_mover_write(sw_host_t *host, const sw_piece_t *to, const void *from, uint64_t total);

/* Copies between a piece of the program's memory and the peer's, which sw_host_map() has given. */
sw_status_t sw_mover_copy(sw_host_t *host, const sw_piece_t *ours, void *theirs, uint64_t total,
                          bool to_peer);

#endif
