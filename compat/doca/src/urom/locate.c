/* DOCA_UROM_SERVICE_FILE: which daemon serves this host's device. A line is
 *
 *     HOST dpu DAEMON_HOST PCI_ADDRESS NETWORK_DEVICES
 */
#include "common/text.h"
#include "urom/urom.h"

#include <unistd.h>

/* Either name may come with its domain or without. */
static bool same_host(const char *a, const char *b)
{
    size_t length = sw_min(strlen(a), strlen(b));
    return strncasecmp(a, b, length) == 0 && (!a[length] || a[length] == '.') &&
           (!b[length] || b[length] == '.');
}

static doca_error_t search(FILE *file, const char *path, const struct doca_dev *dev,
                           char name[SD_SERVICE_NAME_MAX])
{
    char here[256] = "";
    gethostname(here, sizeof here - 1);
    char line[1024];
    for (unsigned number = 1; fgets(line, sizeof line, file); number++) {
        char host[256], kind[16], daemon[256], written[32], pci[DOCA_DEVINFO_PCI_ADDR_SIZE];
        int fields = sscanf(line, "%255s %15s %255s %31s", host, kind, daemon, written);
        if (fields < 1 || *host == '#')
            continue;
        if (fields < 4 || strcmp(kind, "dpu") != 0 || sd_pci_parse(written, pci))
            return sd_fail(DOCA_ERROR_BAD_CONFIG,
                           "%s:%u is not HOST dpu DAEMON_HOST PCI_ADDRESS DEVICES", path, number);
        if (same_host(host, here) && strcmp(pci, dev->info.pci) == 0) {
            snprintf(name, SD_SERVICE_NAME_MAX, "tcp://%s", daemon);
            return DOCA_SUCCESS;
        }
    }
    return sd_fail(DOCA_ERROR_NOT_FOUND, "%s has no line for host %s and device %s", path, here,
                   dev->info.pci);
}

doca_error_t sd_service_locate(const struct doca_dev *dev, char name[SD_SERVICE_NAME_MAX])
{
    const char *path = getenv("DOCA_UROM_SERVICE_FILE");
    *name = '\0';
    if (!path || !*path)
        return DOCA_SUCCESS;
    FILE *file = sd_text_open(path);
    if (!file)
        return sd_fail(DOCA_ERROR_NOT_FOUND, "cannot read DOCA_UROM_SERVICE_FILE, %s: %m", path);
    doca_error_t error = search(file, path, dev, name);
    fclose(file);
    return error;
}
