/* What `sidewire mpi` preloads. It stands in for each call under both of its names, since Fortran
 * bindings and profilers call PMPI_. The first call shows which MPI the program has loaded by then,
 * and points all of them at the layer that was built for it. */
#include "base/clock.h"
#include "base/util.h"
#include "calls.h"
#include "withdraw.h"

#include <dlfcn.h>
#include <libgen.h>
#include <link.h>
#include <pthread.h>
#include <sidewire/sidewire.h>
#include <stdio.h>
#include <stdlib.h>

#define CALL_NAME(name, words) "MPI_" #name,
#define EXTENSION_NAME(name, words) "MPIX_" #name,
static const char *const names[] = {EACH_STANDARD_CALL(CALL_NAME) EACH_EXTENSION(EXTENSION_NAME)};

static function_t targets[CALL_COUNT];
static binding_t *binding;
static _Thread_local unsigned depth; /* an MPI calls its own public names too */

static void bind_calls(void);

static uint64_t enter(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, bind_calls);
    return depth++ == 0 ? sw_now() : 0;
}

static void leave(call_t call, uint64_t start)
{
    if (--depth == 0 && binding) {
        atomic_fetch_add(&binding->spent[call].count, 1);
        atomic_fetch_add(&binding->spent[call].ns, sw_now() - start);
    }
}

/* ---- The calls ---------------------------------------------------------------------------- */

#define WORDS_0(type) WORDS_NONE_##type
#define WORDS_NONE_uintptr_t void
#define WORDS_NONE_
#define WORDS_1(type) type a1
#define WORDS_2(type) WORDS_1(type), type a2
#define WORDS_3(type) WORDS_2(type), type a3
#define WORDS_4(type) WORDS_3(type), type a4
#define WORDS_5(type) WORDS_4(type), type a5
#define WORDS_6(type) WORDS_5(type), type a6
#define WORDS_7(type) WORDS_6(type), type a7
#define WORDS_8(type) WORDS_7(type), type a8
#define WORDS_9(type) WORDS_8(type), type a9
#define WORDS_10(type) WORDS_9(type), type a10
#define WORDS_11(type) WORDS_10(type), type a11
#define WORDS_12(type) WORDS_11(type), type a12
#define FORWARD(function, words) ((int (*)(WORDS_##words(uintptr_t)))(function))(WORDS_##words())

/* The slow way binds the calls first, and times them. It stays in use only for a report. */
#define SLOW_CALL(name, words)                                                                     \
    static int slow_##name(WORDS_##words(uintptr_t))                                               \
    {                                                                                              \
        uint64_t start = enter();                                                                  \
        int result = FORWARD(targets[CALL_##name], words);                                         \
        leave(CALL_##name, start);                                                                 \
        return result;                                                                             \
    }
EACH_CALL(SLOW_CALL)

#define SLOW_ROUTE(name, words) (function_t) slow_##name,
static _Atomic(function_t) routes[] = {EACH_CALL(SLOW_ROUTE)};

/* Pairs with the store in bind_calls(): the layer's table is filled before a call reaches it. */
#define EXPORT(symbol, call, words)                                                                \
    SW_API int symbol(WORDS_##words(uintptr_t))                                                    \
    {                                                                                              \
        return FORWARD(atomic_load_explicit(&routes[call], memory_order_acquire), words);          \
    }                                                                                              \
    SW_API int P##symbol(WORDS_##words(uintptr_t)) __attribute__((alias(#symbol)));
#define PUBLIC_CALL(name, words) EXPORT(MPI_##name, CALL_##name, words)
#define PUBLIC_EXTENSION(name, words) EXPORT(MPIX_##name, CALL_##name, words)
EACH_STANDARD_CALL(PUBLIC_CALL)
EACH_EXTENSION(PUBLIC_EXTENSION)

/* ---- Finding the MPI and its layer -------------------------------------------------------- */

static bool is_first_rank(void)
{
    static const char *const variables[] = {"PMIX_RANK", "PMI_RANK", "SLURM_PROCID"};
    for (size_t i = 0; i < sw_count(variables); i++) {
        const char *rank = getenv(variables[i]);
        if (rank)
            return strcmp(rank, "0") == 0;
    }
    return true;
}

static void *any_call_of(void *library)
{
    void *call = dlsym(library, "PMPI_Comm_rank");
    return call ? call : dlsym(library, "MPI_Comm_rank");
}

/* Also finds one that was loaded with RTLD_LOCAL, as Python's modules are. */
static void *open_mpi(char path[PATH_MAX])
{
    void *call = any_call_of(RTLD_NEXT);
    for (struct link_map *map = _r_debug.r_map->l_next; map && !call; map = map->l_next) {
        void *library = dlopen(map->l_name, RTLD_LAZY | RTLD_NOLOAD);
        call = library ? any_call_of(library) : NULL;
        if (library)
            dlclose(library);
    }
    Dl_info info;
    if (!call || !dladdr(call, &info) || !realpath(info.dli_fname, path))
        return NULL;
    return dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
}

static const char *abi_of(void *mpi, const char *path)
{
    static const struct {
        const char *file, *abi;
        bool open_mpi; /* whose version 1.10 also called itself libmpi.so.12 */
    } known[] = {{"libmpi.so.40.", "openmpi", true},
                 {"libmpi.so.12.", "mpich", false},
                 {"libmpich.so.12.", "mpich", false},
                 {"libmpi_abi.so.1.", "abi", false}};
    char file[NAME_MAX + 2];
    snprintf(file, sizeof file, "%s.", strrchr(path, '/') + 1);
    for (size_t i = 0; i < sw_count(known); i++)
        if (strncmp(file, known[i].file, strlen(known[i].file)) == 0 &&
            known[i].open_mpi == !!dlsym(mpi, "ompi_mpi_comm_world"))
            return known[i].abi;
    return NULL;
}

static void *open_layer(void *mpi, const char *mpi_path)
{
    const char *abi = abi_of(mpi, mpi_path);
    const char *why = "Sidewire knows the interfaces of Open MPI 4 and 5, of MPICH and of MPI 5";
    Dl_info self;
    char own[PATH_MAX];
    if (abi && dladdr(names, &self) && realpath(self.dli_fname, own)) {
        char path[PATH_MAX + 32];
        snprintf(path, sizeof path, "%s/mpi-%s.so", dirname(own), abi);
        void *layer = dlopen(path, RTLD_NOW);
        if (layer)
            return layer;
        why = dlerror();
    }
    if (is_first_rank())
        fprintf(stderr,
                "sidewire mpi: there is no library for %s, so the program runs on its MPI alone "
                "(%s)\n",
                mpi_path, why);
    return NULL;
}

static function_t find(void *library, const char *prefix, call_t call)
{
    char name[64];
    snprintf(name, sizeof name, "%s%s", prefix, names[call]);
    return library ? (function_t)dlsym(library, name) : NULL;
}

static void missing(void)
{
    fputs("sidewire mpi: the program made an MPI call that no loaded MPI library has\n", stderr);
    abort();
}

static void bind_calls(void)
{
    char path[PATH_MAX];
    void *mpi = open_mpi(path);
    void *layer = mpi ? open_layer(mpi, path) : NULL;
    const char *report = getenv("SIDEWIRE_MPI_REPORT");
    binding = layer ? dlsym(layer, "sidewire_mpi") : NULL;
    if (binding) {
        binding->names = names;
        binding->reports = report && strcmp(report, "1") == 0;
    }

#define OWN_ADDRESS(name, words) (function_t) MPI_##name,
#define OWN_EXTENSION(name, words) (function_t) MPIX_##name,
    function_t lacking[] = {EACH_STANDARD_CALL(OWN_ADDRESS) EACH_EXTENSION(OWN_EXTENSION)};
    size_t lacking_count = 0;
    for (call_t call = 0; call < CALL_COUNT; call++) {
        function_t native = find(mpi, "P", call);
        native = native ? native : find(mpi, "", call);
        function_t ours = find(layer, "sidewire_", call);
        targets[call] = !native ? missing : ours ? ours : native;
        if (binding)
            binding->native[call] = native;
        if (!native)
            lacking[lacking_count++] = lacking[call];
    }
    withdraw_functions(lacking, lacking_count);
    for (call_t call = 0; call < CALL_COUNT && !(binding && binding->reports); call++)
        atomic_store_explicit(&routes[call], targets[call], memory_order_release);
}
