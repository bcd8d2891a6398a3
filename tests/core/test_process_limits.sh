#!/usr/bin/env bash
# What is settled as a process starts or loads the library: its stack limit, and dlclose().
# shellcheck source=tests/support/shell.sh
source "$SOURCE_DIR/tests/support/shell.sh"

for placement in process thread inline adaptive; do
    export SIDEWIRE_WORKER=$placement
    expect 0 "still loaded" env ASAN_OPTIONS=detect_leaks=0 "$BUILD_DIR/tests/core/unload" \
        "$BUILD_DIR/lib/libsidewire.so"
    # A sanitizer has needs of its own. Threads take the limit as their size, so 1 TiB is too much.
    [[ -z $SANITIZE && $(ulimit -Hs) == unlimited ]] || continue
    for kib in 64 $((1 << 30)); do
        for link in shm tcp; do
            expect 0 "rank 1 of 2" env SIDEWIRE_LINK=$link "$sidewire" run -n 2 \
                prlimit --stack=$((kib << 10)) "$BUILD_DIR/tests/core/join_job"
        done
    done
done
