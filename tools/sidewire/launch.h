/* Starting the ranks of a job on this machine. */
#ifndef SIDEWIRE_TOOL_LAUNCH_H
#define SIDEWIRE_TOOL_LAUNCH_H

#define LAUNCH_MAX_RANKS 4096

/* Forks `ranks` processes that each exit with what `body` returns, in an environment where
 * sw_domain_join() finds the others. Forwards signals to them. When one fails the rest are stopped,
 * and its status is returned as a shell would give it. `who` starts any message. */
int launch_ranks(const char *who, unsigned ranks, int (*body)(unsigned rank, void *context),
                 void *context);

#endif
