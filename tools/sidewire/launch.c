#include "launch.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* After a failure the other ranks get a moment to report it themselves, then SIGTERM, then SIGKILL.
 */
enum { NOTICE_SECONDS = 1, TERMINATE_SECONDS = 3 };

typedef struct {
    const char *who;
    pid_t pids[LAUNCH_MAX_RANKS]; /* zero once reaped */
    unsigned started, running;
    int result;
    int next_signal;
} job_t;

static void set_number(const char *name, unsigned value)
{
    char text[16];
    snprintf(text, sizeof text, "%u", value);
    setenv(name, text, 1);
}

static void describe_job(unsigned ranks)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    char name[64];
    snprintf(name, sizeof name, "run-%d-%ld", getpid(), now.tv_nsec);
    setenv("SIDEWIRE_JOB", name, 1);
    setenv("MASTER_ADDR", "127.0.0.1", 1);
    set_number("WORLD_SIZE", ranks);
    set_number("LOCAL_WORLD_SIZE", ranks);
}

static void signal_all(const job_t *job, int number)
{
    for (unsigned rank = 0; rank < job->started; rank++)
        if (job->pids[rank] > 0)
            kill(job->pids[rank], number);
}

static void fail(job_t *job, int result)
{
    job->result = result;
    job->next_signal = SIGTERM;
    alarm(NOTICE_SECONDS);
}

static void note_exit(job_t *job, unsigned rank, int status)
{
    job->pids[rank] = 0;
    job->running--;
    if (status == 0 || job->result != 0)
        return;
    if (WIFSIGNALED(status))
        fprintf(stderr, "%s: rank %u was killed by signal %d (%s)\n", job->who, rank,
                WTERMSIG(status), strsignal(WTERMSIG(status)));
    else
        fprintf(stderr, "%s: rank %u exited with status %d\n", job->who, rank, WEXITSTATUS(status));
    fail(job, WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}

/* `first` is the child that the signal was for: waitpid(-1) would go by age, not by time of death.
 */
static void reap(job_t *job, pid_t first)
{
    int status;
    pid_t pid = waitpid(first, &status, WNOHANG);
    for (; pid > 0 || (pid = waitpid(-1, &status, WNOHANG)) > 0; pid = 0)
        for (unsigned rank = 0; rank < job->started; rank++)
            if (job->pids[rank] == pid)
                note_exit(job, rank, status);
}

/* A failed rank's service and workers fall to us, and end within moments. */
static void reap_orphans(void)
{
    for (int naps = 0; naps < 500;) {
        pid_t pid = waitpid(-1, NULL, WNOHANG);
        if (pid < 0)
            return;
        if (pid == 0 && ++naps)
            usleep(1000);
    }
}

static void supervise(job_t *job, const sigset_t *watched)
{
    while (job->running > 0) {
        siginfo_t info;
        int number = sigwaitinfo(watched, &info);
        if (number == SIGCHLD) {
            reap(job, info.si_pid);
        } else if (number == SIGALRM) {
            signal_all(job, job->next_signal);
            job->next_signal = SIGKILL;
            alarm(TERMINATE_SECONDS);
        } else if (number > 0 && info.si_code != SI_KERNEL) {
            /* A terminal's own signals have gone to the whole process group already. */
            signal_all(job, number);
        }
    }
    alarm(0);
    reap_orphans();
}

int launch_ranks(const char *who, unsigned ranks, int (*body)(unsigned rank, void *context),
                 void *context)
{
    static const int numbers[] = {SIGCHLD, SIGALRM, SIGINT,  SIGTERM,
                                  SIGHUP,  SIGQUIT, SIGUSR1, SIGUSR2};
    sigset_t watched;
    sigset_t before;
    sigemptyset(&watched);
    for (size_t i = 0; i < sizeof numbers / sizeof numbers[0]; i++)
        sigaddset(&watched, numbers[i]);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &watched, &before);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    describe_job(ranks);
    fflush(NULL);

    job_t job = {.who = who};
    pid_t launcher = getpid();
    while (job.started < ranks && job.result == 0) {
        pid_t pid = fork();
        if (pid == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            if (getppid() != launcher)
                _exit(1);
            /* A shell starts background jobs with these ignored, and forwarding would do nothing.
             */
            signal(SIGINT, SIG_DFL);
            signal(SIGQUIT, SIG_DFL);
            sigprocmask(SIG_SETMASK, &before, NULL);
            set_number("RANK", job.started);
            set_number("LOCAL_RANK", job.started);
            exit(body(job.started, context));
        }
        if (pid < 0) {
            fprintf(stderr, "%s: cannot start rank %u: %s\n", who, job.started, strerror(errno));
            fail(&job, 1);
        } else {
            job.pids[job.started++] = pid;
            job.running++;
        }
    }
    supervise(&job, &watched);
    for (const struct timespec now = {0}; sigtimedwait(&watched, NULL, &now) > 0;) {
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    return job.result;
}
