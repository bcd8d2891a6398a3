#!/usr/bin/env bash
# A cable between two hosts silently stops carrying packets.
# shellcheck source=tests/connect/hosts.sh
. "$SOURCE_DIR/tests/connect/hosts.sh"
make_hosts 2
export MASTER_ADDR=10.7.0.1
cut="ip -n switch link set four1 nomaster"

echo "it heals within the timeout, and nothing is lost"
job "0 1" across_hosts heals "$cut" "ip -n switch link set four1 master four"

echo "it does not, and both ranks fail by name"
SIDEWIRE_TIMEOUT_MS=2000 job "0 1" across_hosts breaks "$cut"
