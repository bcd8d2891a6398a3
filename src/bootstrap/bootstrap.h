/* The one all-gather that a domain needs before it has any links. */
#ifndef SW_BOOTSTRAP_BOOTSTRAP_H
#define SW_BOOTSTRAP_BOOTSTRAP_H

#include <sidewire/sidewire.h>

typedef struct sw_bootstrap {
    uint32_t rank, ranks;
    int64_t timeout_ms; /* for each all-gather; negative for none */
    sw_status_t (*allgather)(struct sw_bootstrap *bootstrap, const void *mine, void *all,
                             size_t length);
    void (*close)(struct sw_bootstrap *bootstrap); /* may be NULL; due even if opening failed */
    void *state;
    sw_allgather_fn callers;
} sw_bootstrap_t;

/* Chooses by the options and the environment. */
sw_status_t sw_bootstrap_open(const sw_domain_options_t *options, uint32_t max_ranks,
                              sw_bootstrap_t *bootstrap);

/* Every rank connects to rank 0, at a place named by `job`. The rank and size are already set. */
sw_status_t sw_star_open(const char *job, sw_bootstrap_t *bootstrap);

/* The PMIx module's one entry point. It sets the rank and size. */
typedef sw_status_t sw_pmix_open_fn(sw_bootstrap_t *bootstrap);

#endif
