/* Many ranks on one host, which the harness gives an ordinary user's limits. RANKS sets how many.
 */
#include "forms.h"
#include "support/processes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    uint64_t segment_kib; /* the team's whole segment, used or not */
    uint64_t share_kib;   /* this process's share of all the shared pages that exist */
} memory_t;

static memory_t measure(void)
{
    FILE *maps = fopen("/proc/self/smaps", "r");
    assert_non_null(maps);
    memory_t memory = {0};
    bool shared = false;
    bool segment = false;
    for (char line[512]; maps && fgets(line, sizeof line, maps);) {
        if (strstr(line, "memfd:")) {
            shared = true;
            segment = strstr(line, "sidewire-team");
        } else if (shared && segment && strncmp(line, "Size:", 5) == 0) {
            memory.segment_kib += strtoull(line + 5, NULL, 10);
        } else if (shared && strncmp(line, "Pss:", 4) == 0) {
            memory.share_kib += strtoull(line + 4, NULL, 10);
            shared = false;
        }
    }
    if (maps)
        fclose(maps);
    return memory;
}

static void every_kind(rank_t *self)
{
    unsigned before = count_descriptors(getpid());
    try_forms(self, sw_team_all(self->domain), self->rank, 3, 16, env_number("BYTES", 40000));
    memory_t memory = measure();
    unsigned descriptors = count_descriptors(getpid());
    if (self->rank == 0)
        print_message("%u ranks: rank 0 has %llu KiB of shared memory and %u descriptors\n",
                      self->size, (unsigned long long)memory.share_kib, descriptors);
    assert_in_range(memory.segment_kib / self->size, 1, 1100);
    assert_in_range(memory.share_kib, 1, 4096);
    assert_in_range(descriptors, 0, before + 64);
}

static void every_kind_needs_few_links_and_little_memory(void **state)
{
    run_ranks((unsigned)env_number("RANKS", 70), *state, every_kind);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        ON(every_kind_needs_few_links_and_little_memory, INLINE, SHM)};
    return RUN_TESTS(tests);
}
