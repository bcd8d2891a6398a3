/* Seeded collectives of every kind, each checked against a plain loop over the ranks. */
#ifndef TESTS_COLLECTIVE_FORMS_H
#define TESTS_COLLECTIVE_FORMS_H

#include "support/harness.h"

#include <sidewire/collective.h>

/* The kinds come in turn, and no buffer is longer than about `most` bytes. The caller is the team's
 * rank `rank`. */
void try_forms(rank_t *self, sw_team_t team, uint32_t rank, uint64_t seed, unsigned cases,
               size_t most);

#endif
