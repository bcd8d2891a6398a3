#!/usr/bin/env bash
# What the shell tests share. Source it.
set -euo pipefail

sidewire=$BUILD_DIR/bin/sidewire
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export sidewire

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

skip() {
    echo "skipped: $*"
    exit 77
}

# expect STATUS TEXT COMMAND...: it must exit so and print that. Its output is left in $output.
expect() {
    local wanted=$1 text=$2 status=0
    shift 2
    output=$(timeout 120 "$@" 2>&1) || status=$?
    [[ $status == "$wanted" && $output == *"$text"* ]] ||
        fail "$* gave $status, not $wanted and \"$text\":"$'\n'"$output"
    echo "ok: ${*//$'\n'/ }"
}

# soon COMMAND...: it must succeed within a minute.
soon() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        ((SECONDS < deadline)) || fail "$* never succeeded"
        sleep 0.02
    done
}

# ended PID...
ended() {
    local pid
    for pid; do
        [[ $(ps -o stat= -p "$pid") != [^Z]* ]] || return 1
    done
}
