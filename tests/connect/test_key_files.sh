#!/usr/bin/env bash
# A key file as editors, secret stores and pipes deliver it is the same key, or is refused by cause.
# shellcheck source=tests/support/shell.sh
source "$SOURCE_DIR/tests/support/shell.sh"
cd "$scratch"
umask 077
"$sidewire" key key
key=$(<key)
"$sidewire" serve --name "keys-$$" --listen 127.0.0.1:0 --key-file key >served &
service=$!
trap 'kill $service; wait $service; rm -r "$scratch"' EXIT
soon grep -q '^listening' served
SIDEWIRE_SERVICE=127.0.0.1:$(sed -n 's/^listening on port \([0-9]*\).*/\1/p' served)
export SIDEWIRE_SERVICE SIDEWIRE_KEY_FILE=saved
program=$BUILD_DIR/tests/core/join_job

for form in '%s' '%s\r\n' '\xef\xbb\xbf%s\r\n' '%s\t\n' '\n  %s\n\n' '%200s\n'; do
    # shellcheck disable=SC2059 # the form is the format
    printf "$form" "${key^^}" >saved
    expect 0 "rank 0 of 1" "$program"
done

# Slowly and in pieces, and to a program that loads it twice.
expect 0 "rank 0 of 1" env SIDEWIRE_KEY_FILE=/dev/fd/7 "$program" again \
    7< <(printf %s "${key:0:9}" && sleep 0.1 && echo "${key:9}")
mkfifo fifo
(sleep 0.1 && cat key >fifo) &
expect 0 "rank 0 of 1" env SIDEWIRE_KEY_FILE=fifo "$program" again
expect 1 "it is empty" env SIDEWIRE_KEY_FILE=/dev/fd/7 "$program" 7< <(true)

iconv -t UTF-16 key >saved
expect 1 "not text in UTF-8" "$program"
for wrong in "${key:1}" "${key}0" "$key $key" "$(printf '%s%5000s.' "$key" '')"; do
    echo "$wrong" >saved
    expect 1 "64 hexadecimal digits" "$program"
done
