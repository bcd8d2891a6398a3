#!/usr/bin/env bash
# Under PMIx, and under MPI's join, links are encrypted on request with no key file.
# shellcheck source=tests/connect/common.sh
. "$SOURCE_DIR/tests/connect/common.sh"
[[ $(mpirun --version 2>&1) == *"Open MPI"* ]] || skip "mpirun is missing or is not Open MPI's"
[[ -f $BUILD_DIR/lib/sidewire/bootstrap-pmix.so ]] || skip "this build has no PMIx"
[[ -x $BUILD_DIR/tests/connect/launched ]] || skip "this build found no MPI"

# Neither MPI nor PMIx frees everything.
export ASAN_OPTIONS=detect_leaks=0 SIDEWIRE_LINK=tcp
unset SIDEWIRE_ENCRYPT
job=(mpirun --allow-run-as-root --oversubscribe --mca oob_tcp_if_include lo
    --mca pml ob1 --mca btl "self,vader" -n 2 "$BUILD_DIR/tests/connect/launched")
expect 0 "rank 0: tcp/lo, plain." "${job[@]}"
for join in "" mpi; do
    SIDEWIRE_ENCRYPT=1 expect 0 "rank 0: tcp/lo, encrypted." "${job[@]}" $join
    [[ $output == *"rank 1: tcp/lo, encrypted."* ]] || fail "rank 1 disagrees: $output"
done
