#!/usr/bin/env bash
# Every collective must give what MPI gives, and the heat solver what it does on MPI alone.
set -euo pipefail
program=$BUILD_DIR/tests/collective/beside_mpi
if [[ ! -x $program || ! -x ${MPIEXEC:-} ]]; then
    echo "skipped: no MPI is installed"
    exit 77
fi

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
export OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_osc=^ucx OMPI_MCA_op=^avx
export OMPI_MCA_oob_tcp_if_include=lo UCX_NET_DEVICES=lo
# MPI's own leaks would drown ours, which the other tests of collectives look for.
export ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0

timeout 240 "$MPIEXEC" -n 8 "$program"
if [[ -x $BUILD_DIR/examples/stencil ]]; then
    timeout 50 "$MPIEXEC" -n 3 "$BUILD_DIR/examples/stencil" 50 80
fi
