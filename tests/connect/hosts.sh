#!/usr/bin/env bash
# Sourced first by a test that needs several hosts. It starts the test again in namespaces of its
# own, which reach no real network, need no root where user namespaces are allowed, and end with it.
if [[ -z ${IN_NAMESPACES:-} ]]; then
    flags=(--net --mount)
    ((EUID == 0)) || flags+=(--user --map-root-user)
    if ! PATH=$PATH:/usr/sbin:/sbin unshare "${flags[@]}" sh -c 'mount -t tmpfs none /run &&
        ip netns add h0 && ip netns exec h0 ip link add type bridge && ip link add type veth'; then
        echo "skipped: needs iproute2, and root or user namespaces"
        exit 77
    fi
    IN_NAMESPACES=1 exec unshare "${flags[@]}" bash "$0"
fi
mount -t tmpfs none /run
# shellcheck source=tests/connect/common.sh
. "$SOURCE_DIR/tests/connect/common.sh"
sidewire key key
export SIDEWIRE_KEY_FILE=$PWD/key

# make_hosts COUNT: hosts h0, h1, ... Only net0 (10.7.0.x) and net6 (fd07::x) lead to the others.
# docker0 has one address on every host, and lone0, with the default route, a likely-looking one.
make_hosts() {
    ip netns add switch
    for bridge in four six; do ip -n switch link add $bridge up type bridge mcast_snooping 0; done
    for ((i = 0; i < $1; i++)); do
        ip netns add "h$i"
        ip -n "h$i" -batch - <<-END
			link set lo up
			link add docker0 up type veth peer name lone0
			link set lone0 up
			address add 172.17.0.1/16 dev docker0
			address add 10.9.0.$((i + 1))/24 dev lone0
			route add default via 10.9.0.254
			link add net0 up type veth peer name four$i netns switch
			link add net6 up type veth peer name six$i netns switch
			address add 10.7.0.$((i + 1))/24 dev net0
		END
        ip -n switch link set "four$i" up master four
        ip -n switch link set "six$i" up master six
        [[ ! -d /proc/sys/net/ipv6 ]] || ip -n "h$i" address add "fd07::$((i + 1))/64" dev net6 nodad
    done
    settle
}

# The kernel reports carriers in batches, up to a second late.
settle() {
    while [[ $(ip -all netns exec ip link) == *NO-CARRIER* ]]; do sleep 0.05; done
}

# start_job "HOST..." COMMAND...: one rank on each host named, writing to out.RANK.
start_job() {
    local hosts rank
    read -ra hosts <<<"$1"
    ranks=()
    for rank in "${!hosts[@]}"; do
        RANK=$rank WORLD_SIZE=${#hosts[@]} ip netns exec "h${hosts[rank]}" timeout 200 "${@:2}" \
            >"out.$rank" 2>&1 &
        ranks+=($!)
    done
}

end_job() {
    local rank
    for rank in "${!ranks[@]}"; do
        wait "${ranks[rank]}" || fail "rank $rank: $(cat "out.$rank")"
    done
}

job() {
    start_job "$@"
    end_job
}

# job_fails TEXT "HOST..." COMMAND...: every rank fails, and says this.
job_fails() {
    local rank
    start_job "${@:2}"
    for rank in "${!ranks[@]}"; do
        if wait "${ranks[rank]}"; then fail "rank $rank succeeded"; fi
        says "out.$rank" "$1"
    done
}
