/* The tests that the tool knows. */
#include "perf/tool.h"

#include <dirent.h>
#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_TESTS = 128 };

static const perf_test_t *tests[MAX_TESTS + 1]; /* by name */
static char unloaded[512];                      /* why a module is missing */

static const char *const ucx_only[] = {"am_lat",
                                       "put_lat",
                                       "add_lat",
                                       "get",
                                       "fadd",
                                       "swap",
                                       "cswap",
                                       "am_bw",
                                       "put_bw",
                                       "get_bw",
                                       "add_mr",
                                       "tag_sync_lat",
                                       "tag_sync_bw",
                                       "stream_bw",
                                       "stream_lat",
                                       "ucp_am_lat",
                                       "ucp_am_bw",
                                       "ucp_put_single_bw",
                                       "ucp_put_single_lat",
                                       "ucp_put_multi_bw",
                                       "ucp_put_multi_lat",
                                       "ucp_put_partial_bw",
                                       "ucp_put_partial_lat"};

void perf_add(const perf_test_t *test)
{
    for (size_t i = 0; i < MAX_TESTS && test; i++) {
        if (!tests[i] || strcmp(tests[i]->name, test->name) > 0) {
            const perf_test_t *displaced = tests[i];
            tests[i] = test;
            test = displaced;
        }
    }
}

void tests_load_modules(void)
{
    char program[PATH_MAX] = "";
    char *directory;
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0 ||
        asprintf(&directory, "%s/../lib/sidewire/perf", dirname(program)) < 0)
        return;
    struct dirent **names;
    int count = scandir(directory, &names, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        char path[2 * PATH_MAX];
        const char *suffix = strrchr(names[i]->d_name, '.');
        snprintf(path, sizeof path, "%s/%s", directory, names[i]->d_name);
        if (suffix && strcmp(suffix, ".so") == 0 && !dlopen(path, RTLD_NOW))
            snprintf(unloaded, sizeof unloaded, " (a module did not load: %s)", dlerror());
        free(names[i]);
    }
    if (count >= 0)
        free(names);
    free(directory);
}

void tests_list(FILE *out)
{
    for (size_t i = 0; tests[i]; i++)
        fprintf(out, "  %-18s%s\n", tests[i]->name, tests[i]->summary);
}

const perf_test_t *test_find(const char *name)
{
    for (size_t i = 0; tests[i]; i++)
        if (strcmp(tests[i]->name, name) == 0)
            return tests[i];
    for (size_t i = 0; i < COUNT(ucx_only); i++) {
        if (strcmp(ucx_only[i], name) == 0) {
            complain("ucx_perftest's test %s is not supported; --help lists the tests", name);
            return NULL;
        }
    }
    complain("there is no test \"%s\"; --help lists the tests%s", name, unloaded);
    return NULL;
}
