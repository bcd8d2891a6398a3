#!/usr/bin/env bash
# The library's own tests of its operations, with every worker a remote one.
set -euo pipefail
work=$(mktemp -d)
export SIDEWIRE_KEY_FILE=$work/key
"$BUILD_DIR/bin/sidewire" key "$SIDEWIRE_KEY_FILE" >/dev/null
mkfifo "$work/out"
"$BUILD_DIR/bin/sidewire" serve --name "suites-$$" --listen 127.0.0.1:0 >"$work/out" &
service=$!
trap 'kill $service; wait $service; rm -r "$work"' EXIT
port=$(sed -n '/^listening on port/{s/[^0-9]*\([0-9]*\).*/\1/p;q}' "$work/out")
export SIDEWIRE_SERVICE=127.0.0.1:$port

"$BUILD_DIR/tests/test_messages" '*PROCESS, SHM*'
"$BUILD_DIR/tests/test_one_sided" '*PROCESS*'
"$BUILD_DIR/tests/collective/test_collectives" '*PROCESS, SHM*'
"$BUILD_DIR/tests/collective/test_remote_memory" 'a_full_inbox*'
