/* What a program says to a service. A request is SW_PROTOCOL_VERSION, one of these, and the fields
 * before the arrow.
 *
 * Over TCP, SW_SERVICE_MAGIC comes first and a connection carries one request. Where a local
 * program passes sockets, the connection itself is handed over to the other process after the
 * reply, and is the worker's lifeline too. */
#ifndef SW_BASE_SERVICE_PROTOCOL_H
#define SW_BASE_SERVICE_PROTOCOL_H

#include "base/message.h"

typedef enum {
    /* -> worker limit, CPU list, pid */
    SW_SERVICE_INFO = 1,
    /* a socket, on which another process then sends a reply of names and versions */
    SW_SERVICE_PLUGINS,
    /* id, group, CPU list, environment, the worker's control socket, a lifeline -> id, pid, CPU
     * list
     *
     * The lifeline is a socket that the service alone holds. When the worker has ended it carries
     * one packet that says how, and if it closes without one the service itself has died. The
     * program shuts it down to have the worker killed. */
    SW_SERVICE_START,
    /* group -> count, ids */
    SW_SERVICE_GROUP,
    /* a remote worker's id and pid -> how it ended, as a failure, if that was not long ago */
    SW_SERVICE_FATE
} sw_service_op_t;

#define SW_SERVICE_MAGIC 0x767265735753u /* "SWserv" */
#define SW_SERVICE_PORT 7457

/* A remote worker's exit status when its program has fallen silent. */
#define SW_EXIT_ABANDONED 113

#define SW_DEFAULT_WORKERS 256
#define SW_MAX_WORKERS 8192

#define SW_SERVICE_PROGRAM "sidewire-service"
#define SW_WORKER_PROGRAM "sidewire-worker"
#define SW_SERVICE_SOCKET "service/%s"

/* The two helper programs are little more than calls of these, which the library exports under a
 * private version: a worker must run in the same library that its plugins link with. */
SW_API int sw_private_service_main(int argc, char **argv);
SW_API int sw_private_worker_main(int argc, char **argv);

#endif
