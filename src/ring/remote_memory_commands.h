/* The commands of the remote memory plugin, as a program writes them in its ring. */
#ifndef SW_RING_REMOTE_MEMORY_COMMANDS_H
#define SW_RING_REMOTE_MEMORY_COMMANDS_H

#include <sidewire/remote_memory.h>

enum { SW_PLUGIN_REMOTE_MEMORY = 3 };

/* These are its kinds of frame, and the first three are its commands too. */
enum { SW_REMOTE_APPEND, SW_REMOTE_SCATTER, SW_REMOTE_GATHER, SW_REMOTE_ANSWER };

/* An append is one item. */
typedef struct {
    sw_remote_t place;
    sw_layout_t layout;
    uint64_t buffer;
} sw_remote_args_t;

#endif
