#include "base/service_protocol.h"

int main(int argc, char **argv)
{
    return sw_private_worker_main(argc, argv);
}
