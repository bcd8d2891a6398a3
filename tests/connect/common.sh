#!/usr/bin/env bash
# Sourced by the shell tests here. Leaves them in a scratch directory.
# shellcheck source=tests/support/shell.sh
source "$SOURCE_DIR/tests/support/shell.sh"
unset SIDEWIRE_KEY_FILE SIDEWIRE_DEVICE SIDEWIRE_LINK
export PATH=$BUILD_DIR/bin:$BUILD_DIR/examples:$BUILD_DIR/tests/connect:$PATH:/usr/sbin:/sbin
trap 'jobs -p | xargs -r kill 2>/dev/null || true; rm -rf "$scratch"' EXIT
cd "$scratch"

# says FILE TEXT
says() { grep -qF -- "$2" "$1" || fail "$1 lacks \"$2\": $(cat "$1")"; }

# refuses TEXT COMMAND...: the command fails, and says why.
refuses() {
    if "${@:2}" >refusal 2>&1; then fail "${*:2} succeeded"; fi
    says refusal "$1"
}

# run_example LISTEN_AT CALL SERVER_PREFIX CLIENT_PREFIX: a prefix is a command such as `env`.
run_example() {
    rm -f lines && mkfifo lines
    # shellcheck disable=SC2086 # a prefix is several words
    $3 timeout 120 client_server serve "$1" 0 >lines &
    local server=$! port
    {
        read -r _ _ _ port
        # shellcheck disable=SC2086
        $4 timeout 120 client_server call "$2" "$port"
        cat >served
    } <lines
    wait $server
    says served "the counter is 200"
    [[ $(grep -c '^\(first\|second\) from .*: \(request\|disconnected\)$' served) == 4 ]] ||
        fail "expected four events: $(cat served)"
}
