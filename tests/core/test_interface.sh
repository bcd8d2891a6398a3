#!/usr/bin/env bash
# Each public header compiles alone as C and as C++, and the library exports only what they declare.
# shellcheck source=tests/support/shell.sh
source "$SOURCE_DIR/tests/support/shell.sh"
cd "$SOURCE_DIR/include"

flags=(-fsyntax-only -Wall -Wextra -Wpedantic -Werror -I.)
for header in sidewire/*.h; do
    mpi=()
    if grep -q '<mpi.h>' "$header"; then
        pkg-config --exists mpi-c || continue
        read -ra mpi <<<"$(pkg-config --cflags mpi-c | sed 's/-I/-isystem /g') -DOMPI_SKIP_MPICXX"
    fi
    printf '#include <%s>\n' "$header" "$header" >"$scratch/twice"
    cc -x c -std=c11 "${flags[@]}" "${mpi[@]}" "$scratch/twice" || fail "$header as C"
    c++ -x c++ -std=c++11 "${flags[@]}" "${mpi[@]}" "$scratch/twice" || fail "$header as C++"
    echo "ok: $header"
done

# A later field could land in padding at the end, which old programs leave uninitialised.
printf '#include <sidewire/%s.h>\n' connect gpu plugin >"$scratch/all"
if cc -x c -fsyntax-only -Wpadded -I. "$scratch/all" 2>&1 | grep -A1 'padding.* size' |
    grep -E 'sw_([a-z_]*_options|plugin)(_t;| \{)'; then
    fail "that struct ends in padding, so it could not grow"
fi

library=$BUILD_DIR/lib/libsidewire.so
nm -D --defined-only "$library" | awk '$2 != "A" { print $3 }' >"$scratch/exported"
if grep -v '^sw_[a-z0-9_]*@@\?SIDEWIRE_' "$scratch/exported"; then
    fail "those symbols lack the prefix or a version"
fi
cat sidewire/*.* | tr '\n' ' ' | grep -o 'SW_API [^;(#]*(' | grep -o 'sw_[a-z0-9_]*($' | tr -d '(' |
    sort -u >"$scratch/declared"
grep -v SIDEWIRE_PRIVATE "$scratch/exported" | cut -d@ -f1 | sort -u | diff "$scratch/declared" - ||
    fail "what is declared (<) and what is exported (>) differ"
if readelf -d "$library" | grep -E 'NEEDED.*lib(uc[pst]|pmix|mpi|cuda|ibverbs)'; then
    fail "the library must load that only when it is needed"
fi
echo "ok: $(wc -l <"$scratch/declared") functions are exported"
