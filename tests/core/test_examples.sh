#!/usr/bin/env bash
# The first examples, on each placement and link.
# shellcheck source=tests/support/shell.sh
source "$SOURCE_DIR/tests/support/shell.sh"
cd "$BUILD_DIR/examples" || skip "the examples were not built"

expect 0 $'group 0: workers 2 and 4\ngroup 1: workers 1 and 3' ./workers
for placement in adaptive process thread inline; do
    export SIDEWIRE_WORKER=$placement
    expect 0 "50005000, right" env SIDEWIRE_PLUGIN_PATH=plugin ./use_plugin
    for link in shm tcp; do
        expect 0 "rank 1: 1000 round trips" env SIDEWIRE_LINK=$link "$sidewire" run -n 2 ./ping_pong
    done
done
expect 1 "needs two ranks" ./ping_pong
expect 1 "no plugin sum.so" ./use_plugin
expect 1 'SIDEWIRE_WORKER is "nearby": expected' env SIDEWIRE_WORKER=nearby ./ping_pong
expect 1 'SIDEWIRE_LINK is "wire": expected' env SIDEWIRE_LINK=wire ./ping_pong
