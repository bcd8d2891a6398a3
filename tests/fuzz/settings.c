/* What users write: CPU lists, addresses, names of devices and services, and key files. */
#include "base/settings.h"
#include "client/worker/service.h"
#include "net/address.h"
#include "rig/input.h"

#include <sidewire/connect.h>

static void parse_cpus(const char *text)
{
    cpu_set_t cpus[2];
    char list[SW_CPU_LIST_MAX];
    if (sw_cpus_parse(text, &cpus[0]) != SW_OK)
        return;
    sw_cpus_format(&cpus[0], list);
    must(sw_cpus_parse(list, &cpus[1]));
    require(CPU_EQUAL(&cpus[0], &cpus[1]));
}

void fuzz(void)
{
    uint8_t what = take_byte();
    size_t length;
    char *text = take_text(-1, &length);
    sw_far_t far;
    if (what % 8 == 0) {
        sw_key_load(as_file(text, length), &far.key);
    } else if (what % 8 == 1) {
        sw_device_find(text, &(sw_device_info_t){.size = sizeof(sw_device_info_t)});
    } else {
        parse_cpus(text);
        if (sw_far_parse(text, "", &far) != SW_ERR_INVALID)
            sw_address_resolve(far.host, far.port, &(sw_addresses_t){0});
        if (sw_name_check("plugin", text) == SW_OK)
            require(!strpbrk(text, "./") && strlen(text) < SW_NAME_MAX);
        char directory[16];
        for (const char *rest = text; sw_path_next(&rest, directory, sizeof directory);)
            require(!strchr(directory, ':'));
    }
    free(text);
}
