#!/usr/bin/env bash
# DOCA_UROM_SERVICE_FILE leads to a daemon, whose plugins and workers then serve the program.
# shellcheck source=tests/support/shell.sh
source "$SOURCE_DIR/tests/support/shell.sh"

here=$BUILD_DIR/tests/doca/urom
export SIDEWIRE_KEY_FILE=$scratch/key DOCA_UROM_SERVICE_FILE=$scratch/services
"$sidewire" key "$SIDEWIRE_KEY_FILE" >/dev/null
UROM_PLUGIN_PATH=$here/second "$sidewire" serve --name "doca-$$" --listen 127.0.0.1:0 >"$scratch/out" &
service=$!
trap 'kill $service; wait $service; rm -rf "$scratch"' EXIT
soon grep -q '^listening on port' "$scratch/out"
port=$(sed -n 's/^listening on port \([0-9]*\).*/\1/p' "$scratch/out")

cat >"$DOCA_UROM_SERVICE_FILE" <<END
# Only the last line is for this host's first device.
not-$HOSTNAME dpu 127.0.0.1:0 00:00.0 lo
$HOSTNAME dpu 127.0.0.1:0 00:00.1 lo

$HOSTNAME dpu 127.0.0.1:$port 0000:00:00.0 lo
END
expect 0 "PASSED  ] 1 test" "$here/test_doca_urom" 'commands_finish*'
sed -i '1s/^/\xef\xbb\xbf/; s/$/\r/; s/ /\t/g' "$DOCA_UROM_SERVICE_FILE" # as another editor saves it
expect 0 "PASSED  ] 1 test" "$here/test_doca_urom" 'a_bad_plugin*'
expect 0 "PASSED  ] 1 test" "$here/test_doca_urom_domain" 'workers_find*'

# A private service would have served the tests too, so see that the file is what decides.
refused() {
    output=$("$here/test_doca_urom" 'commands_finish*' 2>&1) && fail "it ran without its daemon"
    [[ $output == *"$1"* ]] || fail "no $1 in: $output"
}
export ASAN_OPTIONS=detect_leaks=0
SIDEWIRE_KEY_FILE=$scratch/missing refused DOCA_ERROR_INITIALIZATION
sed -i '$d' "$DOCA_UROM_SERVICE_FILE"
refused DOCA_ERROR_NOT_FOUND
echo "$HOSTNAME 127.0.0.1" >"$DOCA_UROM_SERVICE_FILE"
refused DOCA_ERROR_BAD_CONFIG
