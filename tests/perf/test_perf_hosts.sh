#!/usr/bin/env bash
# A server and its client on two hosts use the interface that joins them, not the default route's.
# shellcheck source=tests/connect/hosts.sh
. "$SOURCE_DIR/tests/connect/hosts.sh"
[[ -e $BUILD_DIR/lib/sidewire/link-ucx.so ]] || skip "built without UCX"
make_hosts 2

ip netns exec h1 timeout 120 sidewire perf 2>server &
server=$!
until grep -qs 'waiting for a client on port 13337$' server; do
    kill -0 $server || fail "the server ended: $(cat server)"
    sleep 0.05
done
ip netns exec h0 timeout 120 sidewire perf 10.7.0.2 -t tag_bw -s 100K -n 20 -w 0 --json >result
wait $server
says result '"link": "tcp", "transport": "tcp/net0"'
says result '"verified": true'
