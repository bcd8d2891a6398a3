/* MPICH's launcher, which has no PMIx. Its own protocol admits one client for each rank, and that
 * place is MPI's, so ranks on one host meet at a local socket named after the launcher. */
#include "base/error.h"
#include "base/settings.h"
#include "base/system.h"
#include "base/util.h"
#include "bootstrap/bootstrap.h"

#include <poll.h>
#include <stdio.h>
#include <sys/time.h>

enum { ANSWER_SECONDS = 10, LINE_BYTES = 1024 };

static int call_launcher(void)
{
    char host[SW_HOST_MAX];
    uint16_t port = 0;
    sw_addresses_t addresses;
    if (sw_address_split(sw_env("PMI_PORT"), host, &port) != SW_OK ||
        sw_address_resolve(host, port, &addresses) != SW_OK)
        return -1;
    int fd = -1;
    sw_streams_hold();
    for (uint32_t i = 0; i < addresses.count && fd < 0; i++) {
        const sw_address_t *address = &addresses.each[i];
        struct timeval patience = {.tv_sec = ANSWER_SECONDS};
        fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) != 0 ||
            connect(fd, &address->any, sw_address_length(address)) != 0) {
            sw_fail_errno("cannot connect");
            sw_close(&fd);
        }
    }
    return fd;
}

/* Replaces the question in `line` with its answer, and returns the value after `field`, or NULL. */
static const char *ask(int fd, char line[LINE_BYTES], const char *field)
{
    sw_deadline_t deadline = sw_deadline_ms(ANSWER_SECONDS * 1000ll);
    ssize_t moved = send(fd, line, strlen(line), MSG_NOSIGNAL);
    size_t length = 0;
    while (moved > 0 && !memchr(line, '\n', length) && sw_fd_wait(fd, POLLIN, deadline)) {
        moved = recv(fd, line + length, LINE_BYTES - 1 - length, 0);
        length += moved > 0 ? (size_t)moved : 0;
    }
    line[length] = '\0';
    char *value = strchr(line, '\n') ? strstr(line, field) : NULL;
    if (!value) {
        sw_fail(SW_ERR_PROTOCOL, "its answer lacks \"%s\"", field);
        return NULL;
    }
    value += strlen(field);
    value[strcspn(value, " \n")] = '\0';
    return value;
}

/* With -pmi-port no variable gives the job's size. The launcher answers these two questions without
 * taking the caller for the rank's MPI library. */
static sw_status_t ask_if_one_host(bool *one_host)
{
    char line[LINE_BYTES] = "cmd=get_my_kvsname\n";
    char question[LINE_BYTES];
    int fd = call_launcher();
    const char *job = fd >= 0 ? ask(fd, line, "kvsname=") : NULL;
    if (job)
        snprintf(question, sizeof question, "cmd=get kvsname=%.256s key=PMI_process_mapping\n",
                 job);
    const char *mapping = job ? ask(fd, question, "value=") : NULL;
    sw_close(&fd);
    if (!mapping)
        return sw_fail(SW_ERR_UNSUPPORTED,
                       "the launcher at PMI_PORT %s did not tell the job's size: %s; " SW_JOIN_HINT,
                       sw_env("PMI_PORT"), sw_error());
    /* One triple of first host, number of hosts, and ranks on each. */
    *one_host = sw_starts_with(mapping, "(vector,(0,1,") && !strstr(mapping, "),(");
    return SW_OK;
}

sw_status_t sw_hydra_describe(const sw_launcher_t *launcher, uint32_t max_ranks,
                              sw_bootstrap_t *bootstrap, sw_meeting_t *meeting)
{
    bool one_host = true;
    uint64_t local = 0;
    sw_status_t status =
        strcmp(launcher->rank_name, "PMI_ID") == 0 ? ask_if_one_host(&one_host) : SW_OK;
    if (status == SW_OK && one_host)
        status = sw_bootstrap_read_rank(launcher, max_ranks, bootstrap);
    if (status == SW_OK)
        status = sw_env_number("MPI_LOCALNRANKS", 1, max_ranks, &local);
    if (status != SW_OK)
        return status;
    if (!one_host || local != bootstrap->ranks)
        return sw_fail(SW_ERR_UNSUPPORTED,
                       "this launcher has no PMIx, and the job spans hosts: " SW_JOIN_HINT);
    if (bootstrap->ranks == 1)
        return SW_OK;
    if (launcher->pid)
        snprintf(meeting->job, sizeof meeting->job, "hydra-%d", launcher->pid);
    else if (!sw_env("SIDEWIRE_JOB"))
        return sw_fail(SW_ERR_UNSUPPORTED, "the launcher is outside this rank's pid namespace, so "
                                           "the job needs a name in SIDEWIRE_JOB");
    else
        sw_meeting_name(meeting, sw_env("SIDEWIRE_JOB"));
    return SW_OK;
}
