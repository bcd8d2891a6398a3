/* The buffers in which long frames travel, which the two ends of a pair of links pass to and fro.
 *
 * In a ring, each cache line changes cores twice for each use: to the reader, and back to the
 * writer. A cell belongs to whoever read it last, who sends its next long frame in it. Where data
 * goes both ways, as in a halo exchange, each line then changes cores once. An end that has more
 * cells than it needs returns them, so a stream that goes one way keeps its supply.
 *
 * The cells lie in the files of both links. A set of them is a mask: the lower half for those of
 * this end's outgoing link, and the upper half for those of its incoming one. */
#ifndef SW_LINK_SHM_CELLS_H
#define SW_LINK_SHM_CELLS_H

#include "base/util.h"

#include <sidewire/format.h>
#include <stdatomic.h>
#include <stdbool.h>

enum {
    SW_CELLS = 24,         /* in each file */
    SW_CELLS_BORROWED = 8, /* the most that an end keeps beyond as many as it has brought */
    SW_CELL_BYTES = SW_RECORD_MAX,
    SW_CELL_HALF = 32
};

_Static_assert(SW_CELL_BYTES % SW_SLOT_BYTES == 0, "no two cells share a cache line");

typedef struct {
    uint64_t warm, cold;        /* free ones: those that this end has read last, and the rest */
    bool brought;               /* this end uses those of its own file */
    uint8_t *files[2];          /* where each half lies; the second is NULL until a cell has come */
    _Atomic uint64_t *returned; /* by the other end; NULL until this end's link is up */
} sw_cells_t;

/* What the other end calls a cell, and a set of them. */
static inline unsigned sw_cell_mirror(unsigned cell)
{
    return cell ^ SW_CELL_HALF;
}

static inline uint64_t sw_cells_mirror(uint64_t cells)
{
    return cells << SW_CELL_HALF | cells >> SW_CELL_HALF;
}

/* NULL if there is no such cell. */
static inline uint8_t *sw_cell_memory(const sw_cells_t *cells, uint32_t cell)
{
    uint32_t index = cell % SW_CELL_HALF;
    uint8_t *file =
        cell < 2 * SW_CELL_HALF && index < SW_CELLS ? cells->files[cell / SW_CELL_HALF] : NULL;
    return file ? file + (size_t)index * SW_CELL_BYTES : NULL;
}

static inline void sw_cells_bring(sw_cells_t *cells)
{
    cells->brought = true;
    cells->cold |= (1ull << SW_CELLS) - 1;
}

static inline void sw_cells_collect(sw_cells_t *cells)
{
    uint64_t half = (1ull << SW_CELLS) - 1;
    uint64_t real = half | (cells->files[1] ? half << SW_CELL_HALF : 0);
    /* The first is a hint. The second pairs with sw_cells_receive(). */
    if (atomic_load_explicit(cells->returned, memory_order_relaxed))
        cells->cold |= atomic_exchange_explicit(cells->returned, 0, memory_order_acquire) & real;
}

/* The best free cell, which stays free until sw_cells_send(); or -1. */
static inline int sw_cells_choose(sw_cells_t *cells)
{
    if (!cells->warm && !cells->cold)
        sw_cells_collect(cells);
    uint64_t free = cells->warm ? cells->warm : cells->cold;
    return free ? __builtin_ctzll(free) : -1;
}

static inline void sw_cells_send(sw_cells_t *cells, unsigned cell)
{
    cells->warm &= ~(1ull << cell);
    cells->cold &= ~(1ull << cell);
}

/* Once its frame has been read. `theirs` is the other end's `returned`. Several go back at a time,
 * since each return takes that word's cache line from the sender. */
static inline void sw_cells_receive(sw_cells_t *cells, unsigned cell, _Atomic uint64_t *theirs)
{
    enum { AT_ONCE = 4 };
    uint64_t back = 1ull << cell;
    if (cells->returned) {
        sw_cells_collect(cells);
        int most = (cells->brought ? SW_CELLS : 0) + SW_CELLS_BORROWED;
        if (__builtin_popcountll(cells->warm | cells->cold) < most) {
            cells->warm |= back;
            return;
        }
    }
    for (int i = 1; i < AT_ONCE; i++) {
        back |= cells->warm & -cells->warm;
        cells->warm &= ~back;
    }
    atomic_fetch_or_explicit(theirs, sw_cells_mirror(back), memory_order_release);
}

#endif
