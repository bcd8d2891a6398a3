/* The command of the collective plugin that kernels never post. Its arguments are a
 * sw_collective_args_t, in which `recv` takes the new team and `send` its ranks. */
#ifndef SW_RING_COLLECTIVE_COMMANDS_H
#define SW_RING_COLLECTIVE_COMMANDS_H

enum { SW_COLLECTIVE_SHRINK = 0x80 };

#endif
