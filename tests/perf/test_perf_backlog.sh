#!/usr/bin/env bash
# A receiver that falls behind its sender's credit gets completions out of order, which is no error.
# shellcheck source=tests/support/shell.sh
source "$SOURCE_DIR/tests/support/shell.sh"

for worker in inline process; do
    expect 0 "verified" "$sidewire" perf --local -t tag_bw --sizes 256,2048 -n 100000 -O 20000 --worker $worker
done
