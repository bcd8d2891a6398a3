#!/usr/bin/env bash
# examples/client_server.c on one host, and the command that makes its key.
# shellcheck source=tests/connect/common.sh
. "$SOURCE_DIR/tests/connect/common.sh"
command -v client_server >/dev/null || skip "the examples are not built"

sidewire key one
sidewire key two
[[ $(stat -c %a one) == 600 ]] || fail "others may read a new key"
if cmp -s one two; then fail "two keys are the same"; fi
cp two before
refuses "File exists" sidewire key two
cmp two before
refuses "Usage" sidewire key

run_example localhost localhost env env
keyed="env SIDEWIRE_KEY_FILE=one"
run_example 127.0.0.1 127.0.0.1 "$keyed SIDEWIRE_WORKER=inline" "$keyed SIDEWIRE_LINK=tcp"
refuses "needs a key" client_server serve 0.0.0.0 0
