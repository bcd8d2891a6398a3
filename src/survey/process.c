/* Finding a process's stats pages and queues through /proc, which Yama does not restrict. */
#include "base/system.h"
#include "survey/survey.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* The rest of the line of /proc/PID/status that begins with `field`, or "". */
static void read_status(pid_t pid, const char *field, char *value, size_t capacity)
{
    char line[256];
    snprintf(line, sizeof line, "/proc/%d/status", pid);
    FILE *file = fopen(line, "re");
    value[0] = '\0';
    while (file && !value[0] && fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        if (strncmp(line, field, strlen(field)) == 0)
            snprintf(value, capacity, "%s", line + strlen(field));
    }
    if (file)
        fclose(file);
}

bool sw_process_stopped(pid_t pid)
{
    char state[2];
    read_status(pid, "State:\t", state, sizeof state);
    return state[0] == 'T' || state[0] == 't';
}

static sw_status_t add_sight(sw_surveyed_t *process, int directory, const char *entry,
                             bool is_stats)
{
    /* The number may mean another file by now, so it must not block, and must be a sealed memfd. */
    int fd = openat(directory, entry, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    int seals = fcntl(fd, F_GET_SEALS);
    struct stat file = {0};
    void *data = MAP_FAILED;
    if (seals > 0 && (seals & F_SEAL_SHRINK) && fstat(fd, &file) == 0)
        data = mmap(NULL, (size_t)file.st_size, PROT_READ, MAP_SHARED, fd, 0);
    sw_close(&fd);
    if (data == MAP_FAILED)
        return SW_OK;

    sw_sight_t sight = {{data, (size_t)file.st_size}, is_stats};
    sw_sight_t *sights = reallocarray(process->sights, process->count + 1, sizeof sight);
    if (!sights) {
        sw_segment_unmap(&sight.memory);
        return sw_fail_memory();
    }
    process->sights = sights;
    sights[process->count++] = sight;
    return SW_OK;
}

sw_status_t sw_surveyed_open(pid_t pid, sw_surveyed_t *process)
{
    *process = (sw_surveyed_t){.pid = pid, .own_pid = pid};
    char text[128];
    snprintf(text, sizeof text, "/proc/%d/fd", pid);
    struct stat owner;
    DIR *files = stat(text, &owner) == 0 && owner.st_uid == geteuid() ? opendir(text) : NULL;
    if (!files)
        return SW_OK;

    sw_status_t status = SW_OK;
    for (const struct dirent *entry; status == SW_OK && (entry = readdir(files));) {
        ssize_t length = readlinkat(dirfd(files), entry->d_name, text, sizeof text - 1);
        text[length < 0 ? 0 : length] = '\0';
        bool is_stats = strcmp(text, "/memfd:" SW_STATS_FILE " (deleted)") == 0;
        if (is_stats || strcmp(text, "/memfd:" SW_QUEUE_FILE " (deleted)") == 0)
            status = add_sight(process, dirfd(files), entry->d_name, is_stats);
    }
    closedir(files);

    if (process->count > 0) {
        read_status(pid, "Name:\t", process->name, sizeof process->name);
        read_status(pid, "NSpid:", text, sizeof text);
        const char *innermost = strrchr(text, '\t');
        if (innermost)
            process->own_pid = (pid_t)strtol(innermost, NULL, 10);
    }
    return status;
}

void sw_surveyed_close(sw_surveyed_t *process)
{
    for (size_t i = 0; i < process->count; i++)
        sw_segment_unmap(&process->sights[i].memory);
    free(process->sights);
}
