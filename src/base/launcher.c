#include "base/launcher.h"

#include "base/error.h"
#include "base/settings.h"
#include "base/util.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    sw_launcher_kind_t kind;
    const char *rank, *size;
    const char *mark; /* set as well, where the rank's variable alone would mislead */
} signature_t;

static const signature_t signatures[] = {
    {SW_LAUNCHER_ENV, "RANK", "WORLD_SIZE", NULL},
    {SW_LAUNCHER_PMIX, "PMIX_RANK", "OMPI_COMM_WORLD_SIZE", NULL},
    {SW_LAUNCHER_HYDRA, "PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"},
    {SW_LAUNCHER_HYDRA, "PMI_ID", "MPI_LOCALNRANKS", "PMI_PORT"},
    /* A batch script has SLURM_PROCID too, but is no step. */
    {SW_LAUNCHER_SLURM, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_NUM_TASKS"},
    {SW_LAUNCHER_OTHER, "PMI_RANK", "PMI_SIZE", NULL},
    {SW_LAUNCHER_OTHER, "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", NULL},
    {SW_LAUNCHER_OTHER, "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", NULL},
    {SW_LAUNCHER_OTHER, "PALS_RANKID", "PALS_LOCAL_SIZE", NULL},
};

static bool is_present(const signature_t *signature)
{
    if (signature->kind == SW_LAUNCHER_ENV) /* half of the pair is a mistake to report */
        return sw_env(signature->rank) || sw_env(signature->size);
    return sw_env(signature->rank) && (!signature->mark || sw_env(signature->mark));
}

static bool is_set_to(const char *name, const char *value)
{
    return sw_env(name) && strcmp(sw_env(name), value) == 0;
}

static bool says_several(const signature_t *signature)
{
    return (sw_env(signature->rank) && !is_set_to(signature->rank, "0")) ||
           (sw_env(signature->size) && !is_set_to(signature->size, "1"));
}

/* ---- Ancestors ---------------------------------------------------------------------------- */

static FILE *open_proc(pid_t pid, const char *name)
{
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return fopen(path, "re");
}

pid_t sw_process_parent(pid_t pid)
{
    FILE *file = open_proc(pid, "status");
    char line[128];
    pid_t parent = 0;
    while (file && parent == 0 && fgets(line, sizeof line, file))
        if (sw_starts_with(line, "PPid:"))
            parent = (pid_t)strtol(line + strlen("PPid:"), NULL, 10);
    if (file)
        fclose(file);
    return parent;
}

typedef enum { INHERITED, ABSENT, UNREADABLE } presence_t;

/* Whether that process started with the values that these variables have here. */
static presence_t look_in(pid_t pid, const signature_t *signature)
{
    FILE *file = open_proc(pid, "environ");
    if (!file)
        return UNREADABLE;
    bool rank = !sw_env(signature->rank);
    bool size = !sw_env(signature->size);
    char *setting = NULL;
    for (size_t capacity = 0; getdelim(&setting, &capacity, '\0', file) > 0;) {
        char *value = strchr(setting, '=');
        if (!value)
            continue;
        *value++ = '\0';
        rank |= strcmp(setting, signature->rank) == 0 && is_set_to(setting, value);
        size |= strcmp(setting, signature->size) == 0 && is_set_to(setting, value);
    }
    free(setting);
    fclose(file);
    return rank && size ? INHERITED : ABSENT;
}

typedef struct {
    unsigned distance;
    pid_t launcher; /* the first that is seen to lack the variables */
    pid_t nearest;  /* the first that is not seen to have them, such as a daemon of root's */
} origin_t;

static origin_t trace(const signature_t *signature)
{
    enum { MOST_ANCESTORS = 64 };
    origin_t origin = {0};
    for (pid_t pid = getppid(); pid > 0 && origin.distance < MOST_ANCESTORS; origin.distance++) {
        presence_t presence = look_in(pid, signature);
        if (presence != INHERITED && origin.nearest == 0)
            origin.nearest = pid;
        if (presence == ABSENT) {
            origin.launcher = pid;
            break;
        }
        pid = sw_process_parent(pid);
    }
    return origin;
}

/* ---- Choosing ----------------------------------------------------------------------------- */

typedef struct {
    const signature_t *chosen;
    const signature_t *rival; /* as near, and it speaks of several ranks */
    origin_t origin;
} choice_t;

/* `kinds` has a bit for each that may be chosen. */
static choice_t innermost(unsigned kinds)
{
    choice_t choice = {0};
    for (const signature_t *each = signatures; each < signatures + sw_count(signatures); each++) {
        if (!(kinds >> each->kind & 1) || !is_present(each))
            continue;
        origin_t origin = trace(each);
        if (!choice.chosen || origin.distance < choice.origin.distance)
            choice = (choice_t){.chosen = each, .origin = origin};
        else if (origin.distance == choice.origin.distance && says_several(each))
            choice.rival = each;
    }
    return choice;
}

sw_status_t sw_launcher_find(sw_launcher_t *launcher)
{
    static const char *const words[] = {"none", "env", "pmix", "hydra", "slurm", "auto", NULL};
    enum { AUTO = SW_LAUNCHER_OTHER };
    unsigned asked = AUTO;
    *launcher = (sw_launcher_t){0};
    sw_status_t status = sw_env_choice("SIDEWIRE_LAUNCHER", words, &asked);
    if (status != SW_OK || asked == SW_LAUNCHER_NONE)
        return status;

    choice_t choice = innermost(asked == AUTO ? ~0u : 1u << asked);
    const signature_t *chosen = choice.chosen;
    if (!chosen)
        return asked == AUTO ? SW_OK
                             : sw_fail(SW_ERR_NOT_FOUND,
                                       "SIDEWIRE_LAUNCHER is %s, but its variables are not set",
                                       words[asked]);
    if (choice.rival && is_set_to(chosen->size, "1"))
        return sw_fail(SW_ERR_INVALID,
                       "%s is 1, but %s belongs to a job of several: unset the stale variables, or "
                       "choose with SIDEWIRE_LAUNCHER (none makes each rank a job of one)",
                       chosen->size, choice.rival->rank);
    /* Such a launcher tells at most how many ranks this host has, so one is no proof. */
    bool alone = chosen->kind == SW_LAUNCHER_OTHER && is_set_to(chosen->size, "1") &&
                 !says_several(chosen) && !strstr(chosen->size, "LOCAL");
    if (!alone)
        *launcher =
            (sw_launcher_t){chosen->kind, chosen->rank, chosen->size, choice.origin.launcher};
    return SW_OK;
}

void sw_job_cpus(cpu_set_t *cpus)
{
    sched_getaffinity(getpid(), sizeof *cpus, cpus);
    if (CPU_COUNT(cpus) > 2)
        return;
    /* A launcher binds each rank to a core or two. A worker should get a spare one, not that. */
    pid_t binder = innermost(~(1u << SW_LAUNCHER_ENV)).origin.nearest;
    cpu_set_t theirs;
    if (binder > 0 && sched_getaffinity(binder, sizeof theirs, &theirs) == 0)
        CPU_OR(cpus, cpus, &theirs);
}
