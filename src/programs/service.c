#include "base/service_protocol.h"

int main(int argc, char **argv)
{
    return sw_private_service_main(argc, argv);
}
