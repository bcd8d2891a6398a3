#!/usr/bin/env bash
# `sidewire run`, and the tool's own arguments.
# shellcheck disable=SC2016 # the ranks' shells expand these
# shellcheck source=tests/support/shell.sh
source "$SOURCE_DIR/tests/support/shell.sh"

expect 0 "sidewire 0." "$sidewire" --version
expect 0 "Usage: sidewire COMMAND" "$sidewire" --help
mapfile -t commands < <(sed -n 's/^  \([a-z]*\) .*/\1/p' <<<"$output")
((${#commands[@]} >= 2)) || fail "--help lists no commands"
for command in "${commands[@]}"; do
    expect 0 "Usage: sidewire $command" "$sidewire" "$command" --help
    expect 0 "Usage: sidewire $command" "$sidewire" help "$command"
done
expect 2 'no command "walk"' "$sidewire" walk
expect 2 "Usage" "$sidewire"
expect 1 "--max-workers" "$sidewire" serve --max-workers 0
expect 1 "not a service name" "$sidewire" serve --name ../up
expect 1 "--absent is not an option" "$sidewire" serve --absent

expect 2 "-n is missing" "$sidewire" run true
expect 2 "the program is missing" "$sidewire" run -n 2
for count in 0 -1 4097 2x ""; do
    expect 2 "from 1 to 4096, not \"$count\"" "$sidewire" run -n "$count" true
done
expect 127 "cannot run $scratch/absent" "$sidewire" run -n 2 "$scratch/absent"
expect 126 "Permission denied" "$sidewire" run -n 2 "$scratch"

# Arguments reach the program untouched, even those that look like the tool's.
expect 0 "" "$sidewire" run -n 3 sh -c 'echo "$RANK/$WORLD_SIZE $1 $2"' sh -n '$(a) *'
[[ $(sort <<<"$output") == $'0/3 -n $(a) *\n1/3 -n $(a) *\n2/3 -n $(a) *' ]] || fail "got $output"

# The first failure counts, not those that follow from it, and the other ranks are stopped.
expect 7 "rank 1 exited with status 7" "$sidewire" run -n 3 sh -c '
    case $RANK in
    0) trap "exit 9" TERM; while sleep 0.05; do :; done ;;
    1) exit 7 ;;
    2) exec sleep 600 ;;
    esac'
expect 137 "rank 0 was killed by signal 9" "$sidewire" run -n 1 sh -c 'kill -9 $$'

# Starts two ranks that exit with 42 on the signal, and sets $launcher and $ranks.
start_ranks() {
    rm -f "$scratch"/pid*
    "$sidewire" run -n 2 sh -c 'trap "exit 42" "$1"; echo $$ >"$2/pid$RANK"
        while sleep 0.02; do :; done' sh "$1" "$scratch" 2>/dev/null &
    launcher=$!
    soon test -s "$scratch/pid0" -a -s "$scratch/pid1"
    mapfile -t ranks < <(cat "$scratch"/pid*)
}

for signal in INT TERM HUP USR1; do
    start_ranks $signal
    kill -$signal "$launcher"
    status=0
    wait "$launcher" || status=$?
    [[ $status == 42 ]] || fail "SIG$signal was not passed on: the status is $status"
    ended "${ranks[@]}" || fail "a rank outlived its launcher"
    echo "ok: SIG$signal is passed on"
done

start_ranks TERM
disown "$launcher"
kill -KILL "$launcher"
soon ended "${ranks[@]}"
echo "ok: the ranks die with their launcher"
