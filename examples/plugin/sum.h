/* What the `sum` plugin and its callers agree on. */
#ifndef SUM_H
#define SUM_H

#include <stdint.h>

enum { SUM_OP_ADD = 0 }; /* replies with the total, a uint64_t */

typedef struct {
    uint64_t address; /* of `count` uint64_t values in the calling program */
    uint64_t count;
} sum_args_t;

#endif
