/* What can be asked about a device. */
#include "common/dev.h"

#include <arpa/inet.h>
#include <ctype.h>

doca_error_t sd_pci_parse(const char *text, char address[DOCA_DEVINFO_PCI_ADDR_SIZE])
{
    static const char form[] = "0000:00:00.0";
    enum { LONG = sizeof form - 1, SHORT = 7 };
    size_t length = strlen(text);
    /* nvidia-smi writes the domain with eight digits. */
    if (length == LONG + 4 && strncmp(text, "0000", 4) == 0)
        return sd_pci_parse(text + 4, address);
    bool valid = length == LONG || length == SHORT;
    memcpy(address, form, sizeof form);
    for (size_t i = 0, at = LONG - length; valid && i < length; i++, at++) {
        valid = form[at] == '0' ? isxdigit((unsigned char)text[i]) : text[i] == form[at];
        address[at] = (char)tolower((unsigned char)text[i]);
    }
    return valid ? DOCA_SUCCESS
                 : sd_fail(DOCA_ERROR_INVALID_VALUE, "\"%s\" is not a PCI address such as 3b:00.0",
                           text);
}

static doca_error_t copy_out(void *to, size_t size, const void *from, size_t length)
{
    if (!to || size < length)
        return DOCA_ERROR_INVALID_VALUE;
    memcpy(to, from, length);
    return DOCA_SUCCESS;
}

static doca_error_t copy_text(char *to, size_t size, const char *text)
{
    return copy_out(to, size, text, strlen(text) + 1);
}

doca_error_t doca_devinfo_get_ibdev_name(const struct doca_devinfo *info, char *name, uint32_t size)
{
    return info ? copy_text(name, size, info->name) : DOCA_ERROR_INVALID_VALUE;
}

doca_error_t doca_devinfo_get_iface_name(const struct doca_devinfo *info, char *name, uint32_t size)
{
    return info ? copy_text(name, size, info->device.interface) : DOCA_ERROR_INVALID_VALUE;
}

doca_error_t doca_devinfo_get_pci_addr_str(const struct doca_devinfo *info, char *address)
{
    return info ? copy_text(address, DOCA_DEVINFO_PCI_ADDR_SIZE, info->pci)
                : DOCA_ERROR_INVALID_VALUE;
}

doca_error_t sd_pci_equal(const char *own, const char *text, uint8_t *equal)
{
    char pci[DOCA_DEVINFO_PCI_ADDR_SIZE];
    if (!text || sd_pci_parse(text, pci) != DOCA_SUCCESS)
        return DOCA_ERROR_INVALID_VALUE;
    SD_GET(own, equal, strcmp(pci, own) == 0);
}

doca_error_t doca_devinfo_is_equal_pci_addr(const struct doca_devinfo *info, const char *address,
                                            uint8_t *equal)
{
    return sd_pci_equal(info ? info->pci : NULL, address, equal);
}

doca_error_t doca_devinfo_get_active_rate(const struct doca_devinfo *info, uint64_t *rate)
{
    SD_GET(info, rate, info->device.speed_mbps * 1000000ull);
}

static doca_error_t get_address(int family, const char *text, uint8_t *address, uint32_t size)
{
    uint8_t bytes[DOCA_DEVINFO_IPV6_ADDR_SIZE];
    char bare[INET6_ADDRSTRLEN];
    snprintf(bare, sizeof bare, "%.*s", (int)strcspn(text, "%"), text);
    if (inet_pton(family, bare, bytes) != 1)
        return DOCA_ERROR_NOT_FOUND;
    return copy_out(address, size, bytes,
                    family == AF_INET ? DOCA_DEVINFO_IPV4_ADDR_SIZE : sizeof bytes);
}

doca_error_t doca_devinfo_get_ipv4_addr(const struct doca_devinfo *info, uint8_t *address,
                                        uint32_t size)
{
    return info ? get_address(AF_INET, info->device.ipv4, address, size) : DOCA_ERROR_INVALID_VALUE;
}

doca_error_t doca_devinfo_get_ipv6_addr(const struct doca_devinfo *info, uint8_t *address,
                                        uint32_t size)
{
    return info ? get_address(AF_INET6, info->device.ipv6, address, size)
                : DOCA_ERROR_INVALID_VALUE;
}

doca_error_t doca_devinfo_get_mac_addr(const struct doca_devinfo *info, uint8_t *address,
                                       uint32_t size)
{
    return info ? copy_out(address, size, info->device.mac, sizeof info->device.mac)
                : DOCA_ERROR_INVALID_VALUE;
}

/* ---- What only the hardware has ----------------------------------------------------------- */

doca_error_t doca_devinfo_get_pci_func_type(const struct doca_devinfo *info,
                                            enum doca_pci_func_type *type)
{
    return info && type ? DOCA_ERROR_NOT_SUPPORTED : DOCA_ERROR_INVALID_VALUE;
}

doca_error_t doca_devinfo_get_sf_index(const struct doca_devinfo *info, uint32_t *index)
{
    return info && index ? DOCA_ERROR_NOT_SUPPORTED : DOCA_ERROR_INVALID_VALUE;
}

doca_error_t doca_devinfo_get_lid(const struct doca_devinfo *info, uint16_t *lid)
{
    return info && lid ? DOCA_ERROR_NOT_SUPPORTED : DOCA_ERROR_INVALID_VALUE;
}

SD_LIMIT(doca_devinfo_cap_is_accelerate_resource_reclaim_supported, uint8_t, false)

doca_error_t doca_dev_accelerate_resource_reclaim(const struct doca_dev *dev)
{
    return dev ? DOCA_ERROR_NOT_SUPPORTED : DOCA_ERROR_INVALID_VALUE;
}
