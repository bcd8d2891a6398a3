#!/usr/bin/env bash
# Joining under Open MPI's launcher: through PMIx, and through an MPI communicator.
# shellcheck source=tests/support/shell.sh
source "$SOURCE_DIR/tests/support/shell.sh"
[[ $(mpirun --version 2>&1) == *"Open MPI"* ]] || skip "mpirun is missing or is not Open MPI's"
[[ -f $BUILD_DIR/lib/sidewire/bootstrap-pmix.so ]] || skip "this build has no PMIx"
[[ -x $BUILD_DIR/tests/core/join_mpi ]] || skip "this build found no MPI"

# Neither MPI nor PMIx frees everything.
export ASAN_OPTIONS=detect_leaks=0
mpirun=(mpirun --allow-run-as-root --oversubscribe --mca oob_tcp_if_include lo
    --mca pml ob1 --mca btl "self,vader")
expect 0 "rank 1: 1000 round trips" "${mpirun[@]}" -n 2 "$BUILD_DIR/examples/ping_pong"
expect 0 "rank 0 of 3 heard from rank 2" "${mpirun[@]}" -n 3 "$BUILD_DIR/tests/core/join_mpi"
