/* The all-gather of mpirun and srun. A module, so that only jobs under those load PMIx. */
#include "bootstrap/bootstrap.h"

#include <pmix.h>
#include <pthread.h>
#include <sidewire/plugin.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static pmix_proc_t self;
static pmix_status_t started;
static pid_t started_in;
static atomic_uint rounds; /* keys cannot be reused, and every rank gathers in the same order */

static sw_status_t fail_pmix(const char *what, pmix_status_t status)
{
    return sw_fail(status == PMIX_ERR_TIMEOUT ? SW_ERR_TIMEOUT : SW_ERR_SYSTEM,
                   "PMIx cannot %s: %s", what, PMIx_Error_string(status));
}

static void finish(void)
{
    if (getpid() == started_in)
        PMIx_Finalize(NULL, 0);
}

/* Once for the whole process: launchers take a rank that finalizes for one that is done. */
static void start(void)
{
    started = PMIx_Init(&self, NULL, 0);
    started_in = getpid();
    if (started == PMIX_SUCCESS)
        atexit(finish);
}

static pmix_status_t fence(int64_t timeout_ms)
{
    pmix_proc_t all = self;
    all.rank = PMIX_RANK_WILDCARD;
    pmix_info_t info[] = {
        {.key = PMIX_COLLECT_DATA, .value = {.type = PMIX_BOOL, .data.flag = true}},
        {.key = PMIX_TIMEOUT,
         .value = {.type = PMIX_INT, .data.integer = (int)(timeout_ms / 1000 + 1)}}};
    return PMIx_Fence(&all, 1, info, timeout_ms < 0 ? 1 : 2);
}

static sw_status_t gather(sw_bootstrap_t *bootstrap, const void *mine, void *all, size_t length)
{
    pmix_key_t key;
    snprintf(key, sizeof key, "sidewire.%u", rounds++);
    pmix_value_t value = {.type = PMIX_BYTE_OBJECT, .data.bo = {(char *)mine, length}};
    pmix_status_t status = PMIx_Put(PMIX_GLOBAL, key, &value);
    if (status == PMIX_SUCCESS)
        status = PMIx_Commit();
    if (status == PMIX_SUCCESS)
        status = fence(bootstrap->timeout_ms);

    pmix_proc_t other = self;
    for (other.rank = 0; other.rank < bootstrap->ranks && status == PMIX_SUCCESS; other.rank++) {
        pmix_value_t *found;
        status = PMIx_Get(&other, key, NULL, 0, &found);
        if (status != PMIX_SUCCESS)
            break;
        if (found->type == PMIX_BYTE_OBJECT && found->data.bo.size == length)
            memcpy((char *)all + other.rank * length, found->data.bo.bytes, length);
        else
            status = PMIX_ERR_TYPE_MISMATCH;
        PMIX_VALUE_RELEASE(found);
    }
    return status == PMIX_SUCCESS ? SW_OK : fail_pmix("gather from every rank", status);
}

SW_API sw_pmix_open_fn sw_pmix_open;

sw_status_t sw_pmix_open(sw_bootstrap_t *bootstrap)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    if (started != PMIX_SUCCESS)
        return fail_pmix("reach the launcher", started);

    pmix_proc_t job = self;
    job.rank = PMIX_RANK_WILDCARD;
    pmix_value_t *size;
    pmix_status_t status = PMIx_Get(&job, PMIX_JOB_SIZE, NULL, 0, &size);
    if (status != PMIX_SUCCESS)
        return fail_pmix("tell the job's size", status);
    bootstrap->rank = self.rank;
    bootstrap->ranks = size->data.uint32;
    bootstrap->allgather = gather;
    PMIX_VALUE_RELEASE(size);
    return SW_OK;
}
