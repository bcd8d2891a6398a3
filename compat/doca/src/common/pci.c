/* The two ends of an export over PCI. */
#include "common/pci.h"

#include "base/clock.h"
#include "common/local.h"

#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

#define MAGIC "SWpci1"

enum { ANSWER_MS = 30000 };

typedef struct sd_exporter {
    char name[SD_EXPORTER_NAME];
    sw_worker_t *worker;
    pid_t process;
    int listener;
    pthread_t thread;
} exporter_t;

typedef struct {
    sw_list_t node;
    sw_peer_t peer;
} importer_t;

static bool is_gone(sw_worker_t *worker, sw_peer_t peer)
{
    sw_peer_info_t info = {.size = sizeof info};
    return sw_peer_query(worker, peer, &info) != SW_OK || info.status != SW_OK;
}

/* ---- The exporter ------------------------------------------------------------------------- */

static void *admit_importers(void *argument)
{
    const exporter_t *exporter = argument;
    struct pollfd listener = {.fd = exporter->listener, .events = POLLIN};
    sw_list_t importers;
    sw_list_init(&importers);
    while (poll(&listener, 1, -1) < 0 || !(listener.revents & (POLLHUP | POLLNVAL))) {
        sw_list_each (importer, &importers, importer_t, node) {
            if (is_gone(exporter->worker, importer->peer)) {
                sw_peer_close(exporter->worker, importer->peer);
                sw_list_remove(&importer->node);
                free(importer);
            }
        }
        importer_t *importer = malloc(sizeof *importer);
        if (importer && !sd_local_admit(listener.fd, exporter->worker, &importer->peer)) {
            sw_list_append(&importers, &importer->node);
        } else {
            free(importer);
            sw_nap(100 * SW_MS); /* out of descriptors, say, with the caller still waiting */
        }
    }
    sw_list_each (importer, &importers, importer_t, node)
        free(importer);
    return NULL;
}

static doca_error_t start_exporter(exporter_t *exporter, sw_worker_t *worker)
{
    *exporter = (exporter_t){.worker = worker, .process = getpid()};
    uint64_t number;
    if (getrandom(&number, sizeof number, 0) != sizeof number)
        return sd_fail(DOCA_ERROR_OPERATING_SYSTEM, "cannot draw a name: %m");
    snprintf(exporter->name, sizeof exporter->name, "export/%016" PRIx64, number);
    doca_error_t error = sd_local_listen(exporter->name, &exporter->listener);
    if (error)
        return error;
    /* The program's signals are for its own threads. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&exporter->thread, NULL, admit_importers, exporter);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!failure)
        return DOCA_SUCCESS;
    close(exporter->listener);
    return sd_fail(DOCA_ERROR_OPERATING_SYSTEM, "cannot start a thread: %s", strerror(failure));
}

doca_error_t sd_pci_export(struct doca_dev *dev, sd_pci_desc_t *desc)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    doca_error_t error = DOCA_SUCCESS;
    pthread_mutex_lock(&lock);
    if (!dev->exporter || dev->exporter->process != getpid()) {
        sd_pci_stop(dev);
        exporter_t *exporter = malloc(sizeof *exporter);
        error = exporter ? start_exporter(exporter, dev->worker) : DOCA_ERROR_NO_MEMORY;
        if (error)
            free(exporter);
        else
            dev->exporter = exporter;
    }
    if (!error) {
        memcpy(desc->magic, MAGIC, sizeof MAGIC);
        memcpy(desc->exporter, dev->exporter->name, sizeof desc->exporter);
    }
    pthread_mutex_unlock(&lock);
    return error;
}

void sd_pci_stop(struct doca_dev *dev)
{
    exporter_t *exporter = dev->exporter;
    if (!exporter)
        return;
    if (exporter->process == getpid()) {
        shutdown(exporter->listener, SHUT_RDWR);
        pthread_join(exporter->thread, NULL);
    }
    close(exporter->listener);
    free(exporter);
    dev->exporter = NULL;
}

/* ---- An importer -------------------------------------------------------------------------- */

static pthread_mutex_t owners_lock = PTHREAD_MUTEX_INITIALIZER;
static sw_list_t owners = {&owners, &owners};

bool sd_pci_read(const void *bytes, size_t length, sd_pci_desc_t *desc)
{
    if (length < sizeof *desc || memcmp(bytes, MAGIC, sizeof MAGIC) != 0)
        return false;
    memcpy(desc, bytes, sizeof *desc);
    return desc->exporter[sizeof desc->exporter - 1] == '\0';
}

static doca_error_t connect_to(sd_owner_t *owner)
{
    struct pollfd caller = {.events = POLLIN};
    doca_error_t error = sd_local_dial(owner->name, 0, &caller.fd);
    if (error)
        return error;
    sw_deadline_t end = sw_deadline_ms(ANSWER_MS);
    while ((error = sd_local_join(caller.fd, owner->worker, &owner->peer)) == DOCA_ERROR_AGAIN &&
           sw_now() < end)
        poll(&caller, 1, sw_remaining_ms(end));
    close(caller.fd);
    if (error == DOCA_ERROR_AGAIN)
        return sd_fail(DOCA_ERROR_TIME_OUT, "the exporter has not answered for %d ms", ANSWER_MS);
    return error;
}

/* Takes a share in a live owner of that name, so that many maps need only one peer. */
static sd_owner_t *find_owner(const sd_owner_t *wanted)
{
    sd_owner_t *found = NULL;
    pthread_mutex_lock(&owners_lock);
    sw_list_each (owner, &owners, sd_owner_t, node) {
        if (owner->worker == wanted->worker && strcmp(owner->name, wanted->name) == 0 &&
            !is_gone(owner->worker, owner->peer)) {
            owner->users++;
            found = owner;
            break;
        }
    }
    pthread_mutex_unlock(&owners_lock);
    return found;
}

doca_error_t sd_owner_open(struct doca_dev *dev, const sd_pci_desc_t *desc, sd_owner_t **out)
{
    sd_owner_t wanted = {.dev = dev, .users = 1};
    memcpy(wanted.name, desc->exporter, sizeof wanted.name);
    doca_error_t error = sd_dev_worker(dev, &wanted.worker);
    if (error || (*out = find_owner(&wanted)))
        return error;
    sd_owner_t *owner = malloc(sizeof *owner);
    error = owner ? connect_to(&wanted) : DOCA_ERROR_NO_MEMORY;
    if (error) {
        free(owner);
        return error;
    }
    *owner = wanted;
    sd_dev_hold(dev);
    pthread_mutex_lock(&owners_lock);
    sw_list_append(&owners, &owner->node);
    pthread_mutex_unlock(&owners_lock);
    *out = owner;
    return DOCA_SUCCESS;
}

void sd_owner_close(sd_owner_t *owner)
{
    if (!owner)
        return;
    pthread_mutex_lock(&owners_lock);
    bool last = --owner->users == 0;
    if (last)
        sw_list_remove(&owner->node);
    pthread_mutex_unlock(&owners_lock);
    if (last) {
        sw_peer_close(owner->worker, owner->peer);
        sd_dev_release(owner->dev);
        free(owner);
    }
}
