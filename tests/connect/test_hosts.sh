#!/usr/bin/env bash
# Domains and connections across eight hosts with decoy interfaces, over IPv4.
# shellcheck source=tests/connect/hosts.sh
. "$SOURCE_DIR/tests/connect/hosts.sh"
make_hosts 8
export MASTER_ADDR=10.7.0.1 MASTER_PORT=29500

# used COUNT TRANSPORT: how many of the last job's pairs of ranks, counted from both ends.
used() {
    local rank found=0
    for rank in "${!ranks[@]}"; do found=$((found + $(grep -c " $2\$" "out.$rank" || true))); done
    ((found == $1)) || fail "$2 was used $found times, not $1: $(cat out.*)"
}

echo "eight hosts, one of them with two ranks"
job "0 1 2 3 4 5 6 7 0" across_hosts exchange
used 70 tcp/net0
used 2 shm

echo "a launcher's all-gather, which tells nothing of the network"
mkdir gather{1..5}
job "3 1 2 2" across_hosts by-files gather1
used 10 tcp/net0

echo "under a launcher, encryption needs no key file"
SIDEWIRE_KEY_FILE='' SIDEWIRE_ENCRYPT=1 job "0 1" across_hosts by-files "$(mktemp -d -p .)"
used 2 tcp/net0

echo "a network that only some hosts share is passed over"
ip -n h0 link add near0 up type veth peer name near1 netns h1
ip -n h0 address add 10.5.0.1/24 dev near0
ip -n h1 address add 10.5.0.2/24 dev near1
ip -n h1 link set near1 up
ip -n h0 route replace default via 10.5.0.2
settle
job "0 1 2" across_hosts by-files gather2
used 6 tcp/net0

echo "of the networks that all share, the one with the default route is taken"
job "0 1" across_hosts by-files gather4
says out.0 tcp/near0
if [[ -d /proc/sys/net/ipv6 ]]; then
    ip -n h0 route replace unreachable default
    ip -n h0 route add default via fd07::2
    job "0 1" across_hosts by-files gather5
    used 2 tcp/net6
fi

echo "a device that is named is used; with no common network, every rank says so"
# shellcheck disable=SC2016 # each rank expands it
job "0 1" sh -c 'SIDEWIRE_DEVICE=near$RANK exec across_hosts exchange'
says out.0 tcp/near0
says out.1 tcp/near1
SIDEWIRE_DEVICE=absent0 job_fails "no device named absent0" "0 1" across_hosts exchange
for host in h6 h7; do for link in net0 net6 lone0; do ip -n $host address flush dev $link; done; done
job_fails "no network joins all the hosts" "6 7" across_hosts by-files gather3

echo "listen and connect"
if command -v client_server >/dev/null; then
    run_example "" 10.7.0.3 "ip netns exec h2" "ip netns exec h4"
    says served "from 10.7.0.5"
fi

echo "a rank without the key, or of another job, is turned away while the job goes on"
sidewire key other
as_rank_1() { RANK=1 WORLD_SIZE=2 ip netns exec h1 env "$@" across_hosts exchange; }
RANK=0 WORLD_SIZE=2 ip netns exec h0 timeout 200 across_hosts exchange >root &
refuses "joining it needs a key" as_rank_1 SIDEWIRE_KEY_FILE=
refuses "it has another key" as_rank_1 SIDEWIRE_KEY_FILE=other
refuses "another job" as_rank_1 SIDEWIRE_JOB=other
as_rank_1 SIDEWIRE_KEY_FILE=key >leaf
wait $!
says root tcp/net0

echo "a fault on another host is named on all"
# shellcheck disable=SC2016
job_fails "two processes claim to be rank 1" "0 1 2" \
    sh -c 'RANK=$((RANK == 2 ? 1 : RANK)) exec across_hosts exchange'
refuses "rank 0 did not join within 200 ms" as_rank_1 SIDEWIRE_JOIN_TIMEOUT_MS=200

# one_host_job VARIABLE=VALUE...: while rank 0 waits for rank 1, no port is open.
one_host_job() {
    RANK=0 WORLD_SIZE=2 ip netns exec h0 timeout 200 env "$@" across_hosts exchange >root &
    until ip netns exec h0 ss -xlH | grep -q /job/; do sleep 0.02; done
    sleep 0.05
    [[ -z $(ip netns exec h0 ss -tulH) ]] || fail "a port is open: $(ip netns exec h0 ss -tulp)"
    RANK=1 WORLD_SIZE=2 ip netns exec h0 env "$@" across_hosts exchange >leaf
    wait $!
    says root "1 shm"
}
echo "a job on one host needs no key and opens no port, whatever it calls that host"
one_host_job SIDEWIRE_KEY_FILE=
one_host_job LOCAL_WORLD_SIZE=2
one_host_job MASTER_ADDR=localhost
