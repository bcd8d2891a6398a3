/* How test_injection.c steers inject.c, in a file that each process of a program maps. */
#ifndef TESTS_INJECT_H
#define TESTS_INJECT_H

#include <stdatomic.h>

#define INJECTION_VARIABLE "INJECTION_FILE"

typedef struct {
    atomic_int countdown; /* the call that takes it from 1 to 0 fails */
    int only;             /* the one process whose calls count, or zero */
    char failed[32];      /* that call's name */
} injection_t;

#endif
