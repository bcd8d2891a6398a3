/* DOCA_UROM_SERVICE_FILE. The daemon that it names is only parsed, and never called. */
#include "client/worker/service.h"
#include "common/dev.h"
#include "rig/input.h"
#include "urom/urom.h"

#include <stdio.h>

void fuzz(void)
{
    static const struct doca_dev dev = {.info.pci = "0000:3b:00.0"};
    static char setting[64];
    size_t length;
    char *text = take_text(-1, &length);
    snprintf(setting, sizeof setting, "DOCA_UROM_SERVICE_FILE=%s", as_file(text, length));
    putenv(setting);
    char name[SD_SERVICE_NAME_MAX];
    if (sd_service_locate(&dev, name) == DOCA_SUCCESS) {
        require(strncmp(name, "tcp://", 6) == 0 && name[6]);
        sw_far_parse(name, "", &(sw_far_t){0});
    } else {
        require(!*name);
    }
    free(text);
}
