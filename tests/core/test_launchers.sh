#!/usr/bin/env bash
# A rank joins the job that started it, or says why it cannot. Slurm and torchrun are played by
# their variables; Hydra is real where it is installed.
# shellcheck source=tests/support/shell.sh disable=SC2016
source "$SOURCE_DIR/tests/support/shell.sh"
cd "$scratch"
job=$BUILD_DIR/tests/core/join_job
export SIDEWIRE_WORKER=inline
printf '#!/bin/sh\n"$@"\nexit $?\n' >wrap
# launch VARIABLE COUNT SETTING... COMMAND...: numbers COUNT processes in VARIABLE, as a launcher.
cat >launch <<'END'
#!/bin/bash
pids=()
for ((rank = 0; rank < $2; rank++)); do
    env "$1=$rank" "${@:3}" &
    pids+=($!)
done
for pid in "${pids[@]}"; do wait "$pid" || status=1; done
exit ${status:-0}
END
chmod +x wrap launch
step=(SLURM_JOB_ID=$$ SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=2)
srun=(./launch SLURM_PROCID 2 "${step[@]}")
stale=(env RANK=0 WORLD_SIZE=1 PMIX_RANK=0)

echo "Slurm"
expect 0 "rank 1 of 2" "${srun[@]}" ./wrap "$job"
expect 0 "rank 0 of 1" env SLURM_JOB_ID=$$ SLURM_PROCID=0 SLURM_NTASKS=2 "$job" # a batch script
expect 0 "rank 1 of 2" "${srun[@]}" sh -c 'PMI_RANK=$SLURM_PROCID PMI_SIZE=2 exec "$0"' "$job"
expect 1 "--mpi=pmix" env SLURM_PROCID=0 "${step[@]}" SLURM_STEP_NUM_NODES=2 \
    "SLURM_STEP_NODELIST=n[1-2]" "$job"

echo "the innermost launcher counts"
expect 0 "rank 1 of 2" "${stale[@]}" "${srun[@]}" "$job"
expect 0 "rank 2 of 3" "${srun[@]}" "$sidewire" run -n 3 ./wrap "$job"
expect 0 "rank 0 of 1" "${srun[@]}" "$sidewire" run -n 1 "$job"
expect 1 "WORLD_SIZE is 1, but SLURM_PROCID" "${srun[@]}" RANK=0 WORLD_SIZE=1 "$job"
expect 0 "rank 1 of 2" "${srun[@]}" RANK=0 WORLD_SIZE=1 SIDEWIRE_LAUNCHER=slurm "$job"
expect 0 "rank 0 of 1" "${srun[@]}" SIDEWIRE_LAUNCHER=none "$job"
expect 1 "variables are not set" env SIDEWIRE_LAUNCHER=hydra "$job"

echo "launchers that give no way to meet"
expect 1 "SIDEWIRE_LAUNCHER=none" env PMI_RANK=0 PMI_SIZE=2 "$job"
expect 1 "PALS_RANKID" env PALS_RANKID=0 PALS_LOCAL_SIZE=1 "$job"
expect 0 "rank 0 of 1" env PMI_RANK=0 PMI_SIZE=1 "$job"

echo "port 0"
any_port=(./launch RANK 2 WORLD_SIZE=2 LOCAL_WORLD_SIZE=2 MASTER_ADDR=localhost MASTER_PORT=0)
expect 1 "MASTER_PORT is 0" "${any_port[@]}" "$job"
expect 0 "rank 1 of 2" "${any_port[@]}" SIDEWIRE_JOB=$$ "$job"
# Each job's rank 0 waits for the other job's rank 0 to be there too, and would fail as a duplicate.
late='[ "$RANK" = 0 ] || sleep 0.3; exec "$0"'
expect 0 "rank 1 of 2" ./launch COPY 2 "${any_port[@]}" TORCHELASTIC_RUN_ID=none \
    ./wrap sh -c "$late" "$job"

echo "a worker gets the launcher's CPUs through a wrapper"
cpus=$(sed -n 's/^Cpus_allowed_list:\s*//p' /proc/$$/status)
for placement in process thread; do
    expect 0 "on CPUs $cpus." env SIDEWIRE_WORKER=$placement "${srun[@]}" \
        taskset -c "${cpus%%[-,]*}" ./wrap timeout 100 "$job"
done

if command -v mpiexec.hydra >/dev/null; then
    echo "Hydra"
    hydra=(mpiexec.hydra -launcher fork -localhost 127.0.0.1)
    for mode in "" -pmi-port; do
        expect 0 "rank 2 of 3" "${stale[@]}" "${hydra[@]}" $mode -hosts 127.0.0.1 -n 3 \
            ./wrap timeout 100 "$job" again
        expect 1 "spans hosts" "${hydra[@]}" $mode -hosts 127.0.0.1,127.0.0.2 -n 2 "$job"
    done </dev/null
else
    echo "not tried: Hydra, since mpiexec.hydra is missing"
fi
