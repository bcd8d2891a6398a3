/* Representors. Each device has one, which only stands for "the host" when a server is created. */
#include "common/dev.h"

struct doca_devinfo_rep {
    char pci[DOCA_DEVINFO_REP_PCI_ADDR_SIZE];
};

struct doca_dev_rep {
    struct doca_devinfo_rep info;
};

typedef struct {
    struct doca_devinfo_rep *entries[1];
    struct doca_devinfo_rep info;
} list_t;

SD_LIMIT(doca_devinfo_rep_cap_is_filter_net_supported, uint8_t, true)

doca_error_t doca_devinfo_rep_create_list(struct doca_dev *dev, int filter,
                                          struct doca_devinfo_rep ***out, uint32_t *count)
{
    if (!dev || !out || !count || (unsigned)filter > DOCA_DEVINFO_REP_FILTER_EMULATED)
        return DOCA_ERROR_INVALID_VALUE;
    struct doca_devinfo_rep info;
    const char *pci = getenv("SIDEWIRE_DOCA_REP_PCI");
    doca_error_t error = sd_pci_parse(pci && *pci ? pci : dev->info.pci, info.pci);
    if (error)
        return error;
    list_t *list = malloc(sizeof *list);
    if (!list)
        return DOCA_ERROR_NO_MEMORY;
    *list = (list_t){{&list->info}, info};
    *out = list->entries;
    *count = filter != DOCA_DEVINFO_REP_FILTER_EMULATED;
    return DOCA_SUCCESS;
}

doca_error_t doca_devinfo_rep_destroy_list(struct doca_devinfo_rep **list)
{
    doca_error_t error = list ? DOCA_SUCCESS : DOCA_ERROR_INVALID_VALUE;
    free(list);
    return error;
}

doca_error_t doca_devinfo_rep_get_vuid(const struct doca_devinfo_rep *info, char *vuid,
                                       uint32_t size)
{
    return info && vuid && size ? DOCA_ERROR_NOT_SUPPORTED : DOCA_ERROR_INVALID_VALUE;
}

doca_error_t doca_devinfo_rep_is_equal_pci_addr(const struct doca_devinfo_rep *info,
                                                const char *address, uint8_t *equal)
{
    return sd_pci_equal(info ? info->pci : NULL, address, equal);
}

doca_error_t doca_dev_rep_open(struct doca_devinfo_rep *info, struct doca_dev_rep **rep)
{
    if (!info || !rep)
        return DOCA_ERROR_INVALID_VALUE;
    *rep = malloc(sizeof **rep);
    if (!*rep)
        return DOCA_ERROR_NO_MEMORY;
    (*rep)->info = *info;
    return DOCA_SUCCESS;
}

doca_error_t doca_dev_rep_close(struct doca_dev_rep *rep)
{
    doca_error_t error = rep ? DOCA_SUCCESS : DOCA_ERROR_INVALID_VALUE;
    free(rep);
    return error;
}

struct doca_devinfo_rep *doca_dev_rep_as_devinfo(struct doca_dev_rep *rep)
{
    return rep ? &rep->info : NULL;
}
