/* Memory that is exported "over PCI". Its descriptor alone must reach it, though the exporter may
 * have no context and make no call, so a thread of the exporter gives each importer a peer. */
#ifndef SW_DOCA_PCI_H
#define SW_DOCA_PCI_H

#include "base/list.h"
#include "common/dev.h"

enum { SD_EXPORTER_NAME = 24 };

/* What is exported for a map or a sync event. A region that is absent is all zeros. */
typedef struct {
    char magic[8];
    char exporter[SD_EXPORTER_NAME];
    sw_region_desc_t pci, rdma;
} sd_pci_desc_t;

/* An exporter, as all that one device has imported from it sees it. */
typedef struct {
    sw_list_t node;
    char name[SD_EXPORTER_NAME];
    struct doca_dev *dev;
    sw_worker_t *worker;
    sw_peer_t peer;
    unsigned users;
} sd_owner_t;

/* Fills in all but the regions. The device's worker must be running. */
doca_error_t sd_pci_export(struct doca_dev *dev, sd_pci_desc_t *desc);

/* Ends the device's thread, if it has one, before its worker is destroyed. */
void sd_pci_stop(struct doca_dev *dev);

/* False if the bytes are no such descriptor. */
bool sd_pci_read(const void *bytes, size_t length, sd_pci_desc_t *desc);

/* Blocks until the exporter has answered. The owner holds the device. */
doca_error_t sd_owner_open(struct doca_dev *dev, const sd_pci_desc_t *desc, sd_owner_t **owner);
void sd_owner_close(sd_owner_t *owner);

#endif
