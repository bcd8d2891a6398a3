/* The one all-gather that a domain needs before it has any links. */
#ifndef SW_BOOTSTRAP_BOOTSTRAP_H
#define SW_BOOTSTRAP_BOOTSTRAP_H

#include "base/launcher.h"
#include "net/address.h"
#include "net/key.h"

typedef struct sw_bootstrap {
    uint32_t rank, ranks;
    int64_t timeout_ms;  /* for each all-gather; negative for none */
    uint32_t silence_ms; /* after which another host counts as lost, whatever that timeout */
    sw_address_t proven; /* one of this host's that another has reached, or zeros */
    sw_status_t (*allgather)(struct sw_bootstrap *bootstrap, const void *mine, void *all,
                             size_t length);
    void (*close)(struct sw_bootstrap *bootstrap); /* may be NULL; due even if opening failed */
    void *state;
    sw_allgather_fn callers;
} sw_bootstrap_t;

/* Chooses by the options and the environment. */
sw_status_t sw_bootstrap_open(const sw_domain_options_t *options, uint32_t max_ranks,
                              uint32_t silence_ms, sw_bootstrap_t *bootstrap);

/* Where the ranks find rank 0. On its own host that is a local socket named by `job`. */
typedef struct {
    char job[64];
    char master[SW_HOST_MAX]; /* rank 0's host, or "" for this one */
    uint16_t port;            /* for ranks on other hosts; zero if there are known to be none */
    sw_key_t key;             /* without one, the port stays shut */
    uint32_t host_first, host_ranks; /* consecutive ranks known to be on this host, or zeros */
    const char *hint;                /* ends the message about a missing rank; may be NULL */
} sw_meeting_t;

#define SW_PORT_SPAN 10000
#define SW_JOIN_HINT                                                                               \
    "join with sw_domain_join_mpi(), or set RANK, WORLD_SIZE and MASTER_ADDR "                     \
    "(SIDEWIRE_LAUNCHER=none "                                                                     \
    "makes each rank a job of one)"

/* One for each launcher without PMIx. It sets the rank and size, and for a job of several describes
 * the meeting. */
typedef sw_status_t sw_describe_fn(const sw_launcher_t *launcher, uint32_t max_ranks,
                                   sw_bootstrap_t *bootstrap, sw_meeting_t *meeting);
sw_describe_fn sw_environment_describe, sw_hydra_describe, sw_slurm_describe;

/* meeting.c. `their_port` is one that the launcher uses, from which ours follows. */
sw_status_t sw_bootstrap_read_rank(const sw_launcher_t *launcher, uint32_t max_ranks,
                                   sw_bootstrap_t *bootstrap);
void sw_meeting_name(sw_meeting_t *meeting, const char *name);
sw_status_t sw_meeting_across_hosts(sw_meeting_t *meeting, uint32_t rank, const char *master,
                                    uint64_t their_port);

/* The rank and size are already set. */
sw_status_t sw_root_allgather_open(const sw_meeting_t *meeting, sw_bootstrap_t *bootstrap);

/* The PMIx module's one entry point. It sets the rank and size. */
typedef sw_status_t sw_pmix_open_fn(sw_bootstrap_t *bootstrap);

#endif
