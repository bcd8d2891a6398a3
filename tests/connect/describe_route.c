/* describe_route DEVICE: prints what a device's name stands for, which no public call tells. */
#include "net/route.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    sw_route_t route;
    char address[SW_ADDRESS_TEXT];
    if (argc != 2 || sw_route_device(argv[1], &route) != SW_OK) {
        fprintf(stderr, "describe_route: %s\n", argc == 2 ? sw_error() : "name one device");
        return 1;
    }
    printf("%s %s %s gid %d pkey %d\n", route.interface, sw_address_host(&route.address, address),
           route.rdma, route.gid, route.pkey);
    return 0;
}
