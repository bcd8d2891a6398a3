#!/usr/bin/env bash
# Ranks that are not evenly spaced, in a second domain of the same workers.
# shellcheck source=tests/support/shell.sh
source "$SOURCE_DIR/tests/support/shell.sh"
cd "$BUILD_DIR/examples" || skip "the examples were not built"

for setting in "process shm" "thread tcp"; do
    read -r placement link <<<"$setting"
    expect 0 "" env SIDEWIRE_WORKER="$placement" SIDEWIRE_LINK="$link" "$sidewire" run -n 6 ./subset
    sums=(0 1 10 10 4 10)
    for rank in "${!sums[@]}"; do
        [[ $output == *"rank $rank: its team's ranks add up to ${sums[rank]}, and all to 15"* ]] ||
            fail "rank $rank has the wrong sums: $output"
    done
done
expect 1 "an inline worker cannot" env SIDEWIRE_WORKER=inline ./subset
