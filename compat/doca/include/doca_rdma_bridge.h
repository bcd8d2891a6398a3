/* Some programs include this header and use nothing of it. Its calls, which take libibverbs
 * objects, are absent. */
#ifndef DOCA_RDMA_BRIDGE_H
#define DOCA_RDMA_BRIDGE_H

#include <doca_rdma.h>

#endif
