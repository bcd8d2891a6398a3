#!/usr/bin/env bash
# Collectives over several hosts with several ranks each.
# shellcheck source=tests/connect/hosts.sh
. "$SOURCE_DIR/tests/connect/hosts.sh"
make_hosts 4
export MASTER_ADDR=10.7.0.1 SIDEWIRE_WORKER=adaptive
program=$BUILD_DIR/tests/collective/two_levels

echo "every kind, with ranks in blocks, alone and scattered"
job "0 0 1 1 2 2" "$program" forms
SIDEWIRE_ENCRYPT=0 job "0 1 2 3" "$program" forms
SIDEWIRE_WORKER=process job "0 1 1 2 0 1 2 2 1" "$program" forms

echo "blocks that cross in longer pieces than those of the segment, and go straight to their place"
SIDEWIRE_ENCRYPT=0 job "0 0 0 0 1 1 1 1" "$program" blocks 600001

echo "a message that outruns its credit, between hosts whose OpenSSLs prefer different groups"
printf '%s\n' 'openssl_conf=a' '[a]' 'ssl_conf=b' '[b]' 'system_default=c' '[c]' 'Groups=P-256' >p256.cnf
# shellcheck disable=SC2016 # each rank expands it
job "$(printf '0 %.0s' {1..16}; printf '1 %.0s' {1..16})" \
    sh -c '[ "$RANK" -lt 16 ] || export OPENSSL_CONF=p256.cnf; exec "$0" blocks 6144' "$program"

# The last rank's status does not count.
lose() {
    local last
    start_job "0 0 0 1 1 1 2 2 2" "$program" "$@"
    last=${ranks[8]}
    unset 'ranks[8]'
    end_job
    wait "$last" || true
}

echo "a rank is killed, a rank is stopped, and a host is cut off"
# shellcheck disable=SC2016 # for the shell that rank 0 starts
lose 100000 8 'kill -KILL $LAST'
export SIDEWIRE_TIMEOUT_MS=2000
# shellcheck disable=SC2016
lose 1 8 'kill -STOP $LAST'
lose 100000 6 'ip -n switch link set four2 nomaster'
