#!/usr/bin/env bash
# The manual's code compiles, its links lead somewhere, and it names every call and setting.
# shellcheck source=tests/support/shell.sh
source "$SOURCE_DIR/tests/support/shell.sh"
cd "$SOURCE_DIR"
pages=(README.md docs/*.md)

awk -v to="$scratch" '
    /^```/ && out { close(out); out = ""; next }
    /^```(c|cuda)$/ { n = split(FILENAME, parts, "/"); out = to "/" parts[n] "." FNR ($0 == "```c" ? ".c" : ".cu"); next }
    out { print > out }' "${pages[@]}"
read -ra mpi <<<"$(pkg-config --cflags mpi-c 2>/dev/null)"
includes=(-Iinclude -Icompat/doca/include -Iexamples "${mpi[@]}")
for block in "$scratch"/*.c; do
    if grep -q 'int main' "$block"; then
        expect 0 "" cc -Wall -Wextra -Werror ${SANITIZE:+"-fsanitize=$SANITIZE"} "${includes[@]}" "$block" -o "${block%.c}" \
            -L"$BUILD_DIR/lib" -Wl,-rpath,"$BUILD_DIR/lib" -lsidewire
    else
        expect 0 "" cc -fsyntax-only -Wall -Werror -Wno-unused "${includes[@]}" "$block"
    fi
done
for block in "$scratch"/*.cu; do
    if [[ -e $block && -z $SANITIZE ]] && command -v nvcc >/dev/null; then
        expect 0 "" nvcc -ptx "${includes[@]}" "$block" -o /dev/null
    fi
done
for block in "$scratch"/{README,tutorial}.md.*.c; do
    [[ ! -x ${block%.c} ]] || expect 0 "rank 1" "$sidewire" run -n 2 "${block%.c}"
done

for page in "${pages[@]}"; do
    while read -r target; do
        [[ -e $(dirname "$page")/$target ]] || fail "$page links to $target, which does not exist"
    done < <(grep -oE '\]\([^)#: ]+[)#]' "$page" | sed 's/^..//; s/.$//')
done
nm -D --defined-only "$BUILD_DIR/lib/libsidewire.so" | grep -v PRIVATE | grep -o ' sw_[a-z0-9_]*' | while read -r call; do
    grep -qw "$call" docs/api.md || fail "docs/api.md lacks $call"
done
grep -rhoE '"SIDEWIRE_[A-Z_]+"' src tools compat | tr -d '"' | sort -u | while read -r setting; do
    grep -qw "$setting" docs/settings.md || fail "docs/settings.md lacks $setting"
done
