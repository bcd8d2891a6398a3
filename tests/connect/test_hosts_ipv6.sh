#!/usr/bin/env bash
# Domains and connections across eight hosts that only IPv6 joins.
# shellcheck source=tests/connect/hosts.sh
. "$SOURCE_DIR/tests/connect/hosts.sh"
[[ -d /proc/sys/net/ipv6 ]] || skip "this kernel has no IPv6"
make_hosts 8
ip -n switch link delete four
# Some of the interfaces have an IPv4 address too, which leads nowhere.
for i in 0 2 5; do ip -n h$i address add "10.6.$i.1/24" dev net6; done

MASTER_ADDR=fd07::1 job "0 1 2 3 4 5 6 7" across_hosts exchange
[[ $(cat out.* | grep -c ' tcp/net6$') == 56 ]] || fail "not all went by net6: $(cat out.*)"

MASTER_ADDR=fd07::1 SIDEWIRE_DEVICE=net6/6 job "0 1" across_hosts exchange

if command -v client_server >/dev/null; then
    run_example fd07::3 fd07::3 "ip netns exec h2" "ip netns exec h4"
    says served "from fd07::5"
    run_example "" fd07::3 "ip netns exec h2 env SIDEWIRE_DEVICE=net6" "ip netns exec h5"
fi
