#ifndef SW_MPI_WITHDRAW_H
#define SW_MPI_WITHDRAW_H

#include "calls.h"

#include <stddef.h>

/* Makes it as if this library had never exported these functions. Programs such as mpi4py learn
 * what their MPI can do from weak references, which must not find calls that only we have. */
void withdraw_functions(const function_t *functions, size_t count);

#endif
