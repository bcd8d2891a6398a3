#!/usr/bin/env bash
# Finding rank 0 on another host from what torchrun and a plain srun set.
# shellcheck source=tests/connect/hosts.sh disable=SC2016
. "$SOURCE_DIR/tests/connect/hosts.sh"
make_hosts 2
export PATH=$BUILD_DIR/tests/core:$PATH SIDEWIRE_WORKER=inline

echo "the first node calls itself localhost"
as_node='[ $RANK = 0 ] && export MASTER_ADDR=localhost; exec join_job'
MASTER_ADDR=10.7.0.1 LOCAL_WORLD_SIZE=1 job "0 1" sh -c "$as_node"
says out.1 "rank 1 of 2"
MASTER_ADDR=localhost SIDEWIRE_JOIN_TIMEOUT_MS=100 start_job "0 1" join_job
wait
says out.0 "MASTER_ADDR is loopback"

echo "srun without PMIx"
as_task='export SLURM_PROCID=$RANK SLURM_STEP_NUM_TASKS=$WORLD_SIZE; unset RANK WORLD_SIZE
    [ $SLURM_PROCID -lt 2 ] || export SLURM_GTIDS=$(seq -s, 2 $((SLURM_STEP_NUM_TASKS - 1)))
    exec join_job'
export SLURM_JOB_ID=7 SLURM_STEP_ID=1 SLURM_STEP_NUM_NODES=2 SLURM_STEP_NODELIST='10.[7-8].0.[1,5-6],x'
job "0 0 1" sh -c "$as_task"
says out.2 "rank 2 of 3"

[[ -z $SANITIZE ]] || exit 0
echo "a large job's second node calls through one relay"
job "0 0 $(printf '1 %.0s' {2..64})" sh -c "$as_task"
says out.64 "rank 64 of 65"
