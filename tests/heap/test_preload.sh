#!/usr/bin/env bash
# The preloaded malloc, in a program that checks it and in ordinary ones.
# shellcheck source=tests/support/shell.sh
source "$SOURCE_DIR/tests/support/shell.sh"
[[ -z $SANITIZE ]] || skip "the sanitizers replace malloc"
preload=(env LD_PRELOAD="$BUILD_DIR/lib/sidewire/libsidewire-malloc.so")

expect 0 "PASSED" "${preload[@]}" SIDEWIRE_HEAP_MIB=64 "$BUILD_DIR/tests/heap/preloaded"

# The shell keeps a long string in the heap, and forks for each part of a pipeline.
# shellcheck disable=SC2016
script='text=$(seq 100000); (text=changed); sort -rn <<<"$text" | sed -n 1p; echo "${#text}"'
expect 0 "588894" "${preload[@]}" bash -c "$script"
expect 0 "100000" bash -c 'ulimit -v 1000000 -f 100000; exec "$@"' - "${preload[@]}" bash -c "$script"
expect 0 "without the shared heap: SIDEWIRE_HEAP_MIB" "${preload[@]}" SIDEWIRE_HEAP_MIB=much true
