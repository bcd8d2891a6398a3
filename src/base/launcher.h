/* Who started this process. Launchers nest, and a rank inherits the variables of them all; scripts,
 * `timeout` and profilers stand between a launcher and its rank. So the parent says nothing, and
 * the launcher is found as the nearest ancestor whose own environment lacks the rank's variables.
 */
#ifndef SW_BASE_LAUNCHER_H
#define SW_BASE_LAUNCHER_H

#include <sched.h>
#include <sidewire/sidewire.h>
#include <sys/types.h>

/* In the order of preference, where one process has set the variables of several. */
typedef enum {
    SW_LAUNCHER_NONE,
    SW_LAUNCHER_ENV, /* torchrun, `sidewire run` or a script */
    SW_LAUNCHER_PMIX,
    SW_LAUNCHER_HYDRA,
    SW_LAUNCHER_SLURM,
    SW_LAUNCHER_OTHER /* one that numbers its ranks but gives them no way to meet */
} sw_launcher_kind_t;

typedef struct {
    sw_launcher_kind_t kind;
    const char *rank_name, *size_name; /* its variables; the second may be unset */
    pid_t pid;                         /* zero if it is out of sight */
} sw_launcher_t;

/* The innermost, or the one that SIDEWIRE_LAUNCHER names. */
sw_status_t sw_launcher_find(sw_launcher_t *launcher);

/* Zero at the top, or if there is no such process. */
pid_t sw_process_parent(pid_t pid);

/* Where a program's workers may run. */
void sw_job_cpus(cpu_set_t *cpus);

#endif
