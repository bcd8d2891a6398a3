#!/usr/bin/env bash
# Which RDMA port, GID and partition an interface's name leads to, in a /sys that the test made.
# shellcheck source=tests/connect/hosts.sh
. "$SOURCE_DIR/tests/connect/hosts.sh"
ip link add eth0 type veth peer name eth0.7
ip link add ib0 type veth peer name ib0.8001
ip address add 10.0.0.1/24 dev eth0
ip address add 10.0.7.1/24 dev eth0.7
ip address add 10.0.8.1/24 dev eth0.7
ip address add 10.1.0.1/24 dev ib0
ip address add 10.1.1.1/24 dev ib0.8001

mount -t tmpfs none /sys
put() { mkdir -p "$(dirname "/sys/class/$1")" && echo "$2" >"/sys/class/$1"; }
put infiniband/roce0/ports/1/state "4: ACTIVE"
index=0
for gid in eth0=0a00:0001 eth0.7=0a00:0701 eth0.7=0a00:0801; do
    for type in "IB/RoCE v1" "RoCE v2"; do
        put infiniband/roce0/ports/1/gids/$index "0000:0000:0000:0000:0000:ffff:${gid#*=}"
        put infiniband/roce0/ports/1/gid_attrs/ndevs/$index "${gid%=*}"
        put infiniband/roce0/ports/1/gid_attrs/types/$((index++)) "$type"
    done
done
put infiniband/mlx0/ports/1/state "4: ACTIVE"
put infiniband/mlx0/device/net/ib0/dev_port 0
put net/ib0/pkey 0xffff
put net/ib0.8001/parent ib0
put net/ib0.8001/pkey 0x8001

# means DEVICE DESCRIPTION
means() { [[ $(describe_route "$1") == "$2" ]] || fail "$1 means $(describe_route "$1"), not $2"; }
means eth0 "eth0 10.0.0.1 roce0:1 gid 1 pkey -1"
means eth0.7 "eth0.7 10.0.7.1 roce0:1 gid 3 pkey -1"
means 10.0.8.1 "eth0.7 10.0.8.1 roce0:1 gid 5 pkey -1"
means eth0.7@2 "eth0.7 10.0.7.1 roce0:1 gid 2 pkey -1"
UCX_IB_GID_INDEX=0 means eth0.7 "eth0.7 10.0.7.1 roce0:1 gid -1 pkey -1"
means ib0 "ib0 10.1.0.1 mlx0:1 gid -1 pkey -1"
means ib0.8001 "ib0.8001 10.1.1.1 mlx0:1 gid -1 pkey 1"
