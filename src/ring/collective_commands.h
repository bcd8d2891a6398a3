/* The command of the collective plugin that kernels never post. Its arguments are a
 * sw_collective_args_t, in which `recv` takes the new team and `send` its ranks. */
#ifndef SW_RING_COLLECTIVE_COMMANDS_H
#define SW_RING_COLLECTIVE_COMMANDS_H

enum { SW_COLLECTIVE_SHRINK = 0x80 };

/* Among the flags of one that was canceled before it reached the plugin, which must still fail it.
 */
enum { SW_COLLECTIVE_CANCELED = 1 << 30 };

#endif
