#!/usr/bin/env bash
# Two hosts that reach each other in only one way, which is a different one each time.
# shellcheck source=tests/connect/hosts.sh
. "$SOURCE_DIR/tests/connect/hosts.sh"
export MASTER_PORT=29500

# hosts TITLE COMMAND...: new hosts with a cable between their eth0 and another between their eth1.
# Each command is one of `ip` for both, in which US is 1 or 2, and THEM is the other.
hosts() {
    echo "$1"
    ip -all netns delete
    for i in 0 1; do ip netns add h$i; done
    for cable in eth0 eth1; do ip -n h0 link add $cable type veth peer $cable netns h1; done
    for i in 0 1; do
        printf '%s\n' "link set "{lo,eth0,eth1}" addrgenmode none up" "${@:2}" |
            sed "s/US/$((i + 1))/g; s/THEM/$((2 - i))/g" | ip -n h$i -batch -
    done
    settle
}

# joined MASTER TRANSPORT: by torchrun's variables, by a launcher's all-gather, and by dialing.
joined() {
    MASTER_ADDR=$1 job "0 1" across_hosts exchange
    says out.1 "$2"
    job "0 1 1" across_hosts by-files "$(mktemp -d -p .)"
    says out.0 "$2"
    ! command -v client_server >/dev/null || run_example "" "$1" "ip netns exec h0" "ip netns exec h1"
}

hosts "a second address, which has a label" \
    "address add 192.168.US.5/24 dev eth0" "address add 10.7.0.US/24 dev eth0 label eth0:1"
joined 10.7.0.1 tcp/eth0
for device in eth0 eth0:1; do
    SIDEWIRE_DEVICE=$device MASTER_ADDR=10.7.0.1 job "0 1" across_hosts exchange
done
# shellcheck disable=SC2016 # each rank expands it
MASTER_ADDR=10.7.0.1 job "0 1" sh -c 'SIDEWIRE_DEVICE=10.7.0.$((RANK + 1)) exec across_hosts exchange'

hosts "a bridge" "link add br0 up type bridge" "link set eth0 master br0" \
    "address add 10.7.0.US/24 dev br0"
joined 10.7.0.1 tcp/br0

hosts "a routed address on lo, and a route with two paths" "address add 10.99.0.US/32 dev lo" \
    "route add 10.99.0.THEM/32 nexthop dev eth0 nexthop dev eth1"
joined 10.99.0.1 tcp/lo

hosts "IPv4's link-local addresses" "address add 169.254.0.US/16 dev eth1"
joined 169.254.0.1 tcp/eth1

if [[ -d /proc/sys/net/ipv6 ]]; then
    hosts "IPv6's link-local addresses" "address add fe80::US/64 dev eth1 nodad"
    joined fe80::1%eth1 tcp/eth1
fi

hosts "no way at all" "address add 10.US.0.1/24 dev eth0" "address add 10.US.1.1/24 dev eth1"
job_fails "rank 1 reached none of rank 0's addresses: 10.1.0.1, 10.1.1.1" "0 1" \
    across_hosts by-files "$(mktemp -d -p .)"
