/* Devices: this machine's network interfaces, with the loopback one first. */
#ifndef DOCA_DEV_H
#define DOCA_DEV_H

#include <doca_compat.h>

DOCA_BEGIN_DECLS

struct doca_devinfo_rep;

#define DOCA_DEVINFO_IBDEV_NAME_SIZE 64
#define DOCA_DEVINFO_IFACE_NAME_SIZE 256
#define DOCA_DEVINFO_PCI_ADDR_SIZE 13
#define DOCA_DEVINFO_PCI_BDF_SIZE 8
#define DOCA_DEVINFO_VUID_SIZE 128
#define DOCA_DEVINFO_REP_PCI_ADDR_SIZE 13
#define DOCA_DEVINFO_REP_VUID_SIZE 128
#define DOCA_DEVINFO_IPV4_ADDR_SIZE 4
#define DOCA_DEVINFO_IPV6_ADDR_SIZE 16
#define DOCA_DEVINFO_MAC_ADDR_SIZE 6

enum doca_devinfo_rep_filter {
    DOCA_DEVINFO_REP_FILTER_ALL,
    DOCA_DEVINFO_REP_FILTER_NET,
    DOCA_DEVINFO_REP_FILTER_EMULATED
};

/** Devices opened from a list outlive it. */
doca_error_t doca_devinfo_create_list(struct doca_devinfo ***list, uint32_t *count);
doca_error_t doca_devinfo_destroy_list(struct doca_devinfo **list);

doca_error_t doca_devinfo_get_ibdev_name(const struct doca_devinfo *info, char *name,
                                         uint32_t size);
doca_error_t doca_devinfo_get_iface_name(const struct doca_devinfo *info, char *name,
                                         uint32_t size);
doca_error_t doca_devinfo_get_pci_addr_str(const struct doca_devinfo *info, char *address);

/** Takes "bb:dd.f" or "dddd:bb:dd.f". */
doca_error_t doca_devinfo_is_equal_pci_addr(const struct doca_devinfo *info, const char *address,
                                            uint8_t *equal);

/** Raw bytes, or DOCA_ERROR_NOT_FOUND. */
doca_error_t doca_devinfo_get_ipv4_addr(const struct doca_devinfo *info, uint8_t *address,
                                        uint32_t size);
doca_error_t doca_devinfo_get_ipv6_addr(const struct doca_devinfo *info, uint8_t *address,
                                        uint32_t size);
doca_error_t doca_devinfo_get_mac_addr(const struct doca_devinfo *info, uint8_t *address,
                                       uint32_t size);

/** In bits per second; 0 if the interface does not say. */
doca_error_t doca_devinfo_get_active_rate(const struct doca_devinfo *info, uint64_t *rate);

/** Counted. The last close gives DOCA_ERROR_IN_USE while a context, map or event has the device.
 * Closing NULL does nothing. */
doca_error_t doca_dev_open(struct doca_devinfo *info, struct doca_dev **dev);
doca_error_t doca_dev_close(struct doca_dev *dev);
struct doca_devinfo *doca_dev_as_devinfo(const struct doca_dev *dev);

/** A device has one representor. Its address is $SIDEWIRE_DOCA_REP_PCI, or else the device's. */
doca_error_t doca_devinfo_rep_cap_is_filter_net_supported(const struct doca_devinfo *info,
                                                          uint8_t *supported);
doca_error_t doca_devinfo_rep_create_list(struct doca_dev *dev, int filter,
                                          struct doca_devinfo_rep ***list, uint32_t *count);
doca_error_t doca_devinfo_rep_destroy_list(struct doca_devinfo_rep **list);
doca_error_t doca_devinfo_rep_is_equal_pci_addr(const struct doca_devinfo_rep *info,
                                                const char *address, uint8_t *equal);
doca_error_t doca_dev_rep_open(struct doca_devinfo_rep *info, struct doca_dev_rep **rep);
doca_error_t doca_dev_rep_close(struct doca_dev_rep *rep);
struct doca_devinfo_rep *doca_dev_rep_as_devinfo(struct doca_dev_rep *rep);

/** Stores 0. */
doca_error_t
doca_devinfo_cap_is_accelerate_resource_reclaim_supported(const struct doca_devinfo *info,
                                                          uint8_t *supported);

/** The rest need the hardware, and give DOCA_ERROR_NOT_SUPPORTED. */
doca_error_t doca_dev_accelerate_resource_reclaim(const struct doca_dev *dev);
doca_error_t doca_devinfo_get_lid(const struct doca_devinfo *info, uint16_t *lid);
doca_error_t doca_devinfo_get_pci_func_type(const struct doca_devinfo *info,
                                            enum doca_pci_func_type *type);
doca_error_t doca_devinfo_get_sf_index(const struct doca_devinfo *info, uint32_t *index);
doca_error_t doca_devinfo_rep_get_vuid(const struct doca_devinfo_rep *info, char *vuid,
                                       uint32_t size);

DOCA_END_DECLS

#endif
