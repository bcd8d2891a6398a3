/* Starting and stopping with the MPI, and deciding on all ranks alike how much to offload. */
#include "request.h"

#include <dlfcn.h>
#include <limits.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

binding_t sidewire_mpi;
layer_t layer = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static const char *restriction;

/* What the ranks learn from each other, by a bitwise OR. */
typedef struct {
    uint64_t host, not_host; /* which share a bit only if two ranks' hosts differ */
    uint64_t facts;
} census_t;

enum {
    SWITCHED_OFF = 1,
    MAY_PASS_GPU_MEMORY = 2,
    KEEPS_TO_HOST = 4,
    BAD_SETTING = 8,
    TOLERATES_FAULTS = 16
};

static bool setting(const char *name, bool usual, uint64_t *facts)
{
    const char *value = getenv(name);
    if (!value || !*value)
        return usual;
    if (strcmp(value, "0") != 0 && strcmp(value, "1") != 0) {
        fprintf(stderr, "sidewire mpi: %s must be 0 or 1, not \"%s\"\n", name, value);
        *facts |= BAD_SETTING;
    }
    return *value == '1';
}

/* A receiver cannot know what memory its sender has, so this is judged for the whole job. */
static bool mpi_takes_gpu_memory(void)
{
    static const struct {
        const char *query, *device;
    } kinds[] = {{"MPIX_Query_cuda_support", "/dev/nvidiactl"},
                 {"MPIX_Query_cuda_support", "/dev/dxg"},
                 {"MPIX_Query_hip_support", "/dev/kfd"},
                 {"MPIX_Query_rocm_support", "/dev/kfd"},
                 {"MPIX_Query_ze_support", "/dev/dri"}};
    for (size_t i = 0; i < sw_count(kinds); i++) {
        int (*query)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, kinds[i].query);
        if (query && access(kinds[i].device, F_OK) == 0 && query() == 1)
            return true;
    }
    return false;
}

/* In that mode, Open MPI interrupts the calls of ranks whose peer has died or revoked. */
static bool mpi_tolerates_faults(void)
{
    const bool *enabled = dlsym(RTLD_DEFAULT, "ompi_ftmpi_enabled");
    return enabled && *enabled;
}

static census_t take_census(void)
{
    char name[MPI_MAX_PROCESSOR_NAME];
    int length = 0;
    PMPI_Get_processor_name(name, &length);
    uint64_t host = sw_hash(name, (size_t)length);
    uint64_t facts = 0;
    bool offloads = setting("SIDEWIRE_MPI_OFFLOAD", true, &facts);
    bool networked = setting("SIDEWIRE_MPI_NETWORK", false, &facts);
    bool host_memory = setting("SIDEWIRE_MPI_HOST_MEMORY", false, &facts);
    setting("SIDEWIRE_MPI_REPORT", false, &facts);
    facts |= mpi_tolerates_faults() ? TOLERATES_FAULTS : 0;
    census_t census = {host, ~host,
                       facts | (offloads ? 0 : SWITCHED_OFF) | (networked ? 0 : KEEPS_TO_HOST) |
                           (!host_memory && mpi_takes_gpu_memory() ? MAY_PASS_GPU_MEMORY : 0)};
    OWN(Allreduce)(MPI_IN_PLACE, &census, 3, MPI_UINT64_T, MPI_BOR, MPI_COMM_WORLD);
    return census;
}

static bool is_crowded(MPI_Comm host)
{
    cpu_set_t cpus;
    int ranks;
    if (sched_getaffinity(0, sizeof cpus, &cpus) != 0)
        memset(&cpus, 0xff, sizeof cpus);
    OWN(Allreduce)(MPI_IN_PLACE, &cpus, sizeof cpus, MPI_BYTE, MPI_BOR, host);
    PMPI_Comm_size(host, &ranks);
    return ranks > CPU_COUNT(&cpus);
}

/* Whether every rank of the world has succeeded. The first that has not says why. */
static bool all_succeed(sw_status_t status)
{
    int rank;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int failed = status == SW_OK ? INT_MAX : rank;
    OWN(Allreduce)(MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (failed == rank)
        fprintf(stderr,
                "sidewire mpi: the program runs on its MPI alone, since rank %d failed: %s\n", rank,
                sw_error());
    return failed == INT_MAX;
}

static int allgather(void *context, const void *mine, void *all, size_t length)
{
    (void)context;
    return OWN(Allgather)(mine, (int)length, MPI_BYTE, all, (int)length, MPI_BYTE, layer.scope);
}

static bool join(void)
{
    int rank;
    int ranks;
    PMPI_Comm_rank(layer.scope, &rank);
    PMPI_Comm_size(layer.scope, &ranks);
    sw_domain_options_t joining = {sizeof joining, allgather, NULL, (uint32_t)rank,
                                   (uint32_t)ranks};
    /* The launcher ends a job whose rank has died, and one in a debugger is silent for hours. */
    const char *timeout = getenv("SIDEWIRE_TIMEOUT_MS");
    sw_worker_options_t options = {.size = sizeof options,
                                   .placement = SW_WORKER_ADAPTIVE,
                                   .max_inflight = 1 << 20,
                                   .timeout_ms = timeout && *timeout ? 0 : INT32_MAX};
    sw_status_t status = sw_worker_create(&options, &layer.worker);
    if (all_succeed(status == SW_OK ? queues_start() : status) &&
        all_succeed(sw_domain_join(layer.worker, &joining, &layer.domain)))
        return true;
    queues_stop();
    sw_worker_destroy(layer.worker);
    return false;
}

/* Returns what keeps calls with the MPI, or NULL. */
static const char *start_offloading(void)
{
    int ranks;
    PMPI_Comm_size(MPI_COMM_WORLD, &ranks);
    census_t census = take_census();
    if (census.facts & BAD_SETTING)
        PMPI_Abort(MPI_COMM_WORLD, 2);
    if (census.facts & SWITCHED_OFF)
        return "SIDEWIRE_MPI_OFFLOAD is 0";
    if (ranks == 1)
        return "the job has one rank";
    if (census.facts & TOLERATES_FAULTS)
        return "the MPI's fault tolerance is on";
    if (census.facts & MAY_PASS_GPU_MEMORY)
        return "this MPI takes GPU memory (SIDEWIRE_MPI_HOST_MEMORY=1 says that the program passes "
               "none)";

    MPI_Comm host = MPI_COMM_WORLD;
    bool spread = census.host & census.not_host;
    if (spread)
        OWN(Comm_split_type)(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    layer.crowded = is_crowded(host);
    layer.scope = census.facts & KEEPS_TO_HOST ? host : MPI_COMM_WORLD;
    if (layer.scope != host)
        PMPI_Comm_free(&host);
    if (!join())
        return "a worker could not start or join";

    int *tag_limit;
    int found;
    int level;
    PMPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &tag_limit, &found);
    PMPI_Query_thread(&level);
    layer.tag_limit = *tag_limit;
    layer.threaded = level == MPI_THREAD_MULTIPLE;
    layer.first_peer = sw_domain_peer(layer.domain, 0);
    OWN(Comm_dup)(MPI_COMM_SELF, &layer.self);
    PMPI_Comm_set_errhandler(layer.self, MPI_ERRORS_RETURN);
    comms_start();
    hook_start();
    return layer.scope == MPI_COMM_WORLD ? NULL
                                         : "communicators that span hosts stay with the MPI unless "
                                           "SIDEWIRE_MPI_NETWORK is 1";
}

static void stop_offloading(void)
{
    /* Past this barrier, every message that a rank waited for has reached it. */
    MPI_Request barrier;
    int done = OWN(Ibarrier)(layer.scope, &barrier) != MPI_SUCCESS;
    while (!done && OWN(Test)(&barrier, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS)
        if (!progress())
            idle(IDLE_WAITING);
    while (progress())
        ;
    queues_stop();
    comms_stop();
    probes_stop();
    requests_stop();
    sw_worker_destroy(layer.worker);
    PMPI_Comm_free(&layer.self);
}

/* MPI_Finalize deletes the attributes of MPI_COMM_SELF first, and the oldest last. So the program's
 * own callbacks still find their communicators as they were. */
static int stop(MPI_Comm comm, int key, void *value, void *context)
{
    (void)comm, (void)key, (void)value, (void)context;
    if (sidewire_mpi.reports)
        report_print(restriction);
    if (layer.queue)
        stop_offloading();
    if (layer.scope != MPI_COMM_WORLD)
        PMPI_Comm_free(&layer.scope);
    return MPI_SUCCESS;
}

static int start(int error)
{
    if (error != MPI_SUCCESS)
        return error;
    int keyval;
    layer.scope = MPI_COMM_WORLD;
    restriction = start_offloading();
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, stop, &keyval, NULL);
    PMPI_Comm_set_attr(MPI_COMM_SELF, keyval, NULL);
    PMPI_Comm_free_keyval(&keyval);
    report_start();
    return MPI_SUCCESS;
}

/* An adaptive worker will ask for this. It is free until the MPI has started a thread, and from
 * then on takes the kernel about 10 ms. */
static void register_for_membarrier(void)
{
    syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
}

WRAPPER(Init, int *argc, char ***argv)
{
    register_for_membarrier();
    return start(NATIVE(Init)(argc, argv));
}

WRAPPER(Init_thread, int *argc, char ***argv, int required, int *provided)
{
    register_for_membarrier();
    return start(NATIVE(Init_thread)(argc, argv, required, provided));
}
