#!/usr/bin/env bash
# Each folder includes only those that come before it under "Layers" in docs/architecture.md.
# shellcheck source=tests/support/shell.sh
source "$SOURCE_DIR/tests/support/shell.sh"
cd "$SOURCE_DIR"

mapfile -t layers < <(sed -n '/^## Layers/,/^## Decisions/p' docs/architecture.md |
    grep -o '^| [^|]*' | grep -o 'src/[a-z]*' | cut -d/ -f2)
any=$(IFS='|' && echo "${layers[*]}")
for folder in src/*/; do
    [[ $folder =~ ^src/($any)/$ ]] || fail "docs/architecture.md has no layer for $folder"
done

# only FOLDER PATTERN: of the library's own headers, it includes none but those.
only() {
    local include='#include ["<](\.\./)*(src/)?'
    if grep -rnE "$include($any)/" "$1" | grep -vE "$include($2)"; then
        fail "$1 may not include that"
    fi
    echo "ok: $1"
}

allowed=none/
for layer in "${layers[@]}"; do
    allowed+="|$layer/"
    only "src/$layer" "$allowed"
done
only src/plugins 'base/|plugins/'
only compat 'base/(clock|list|map|util)\.h'
for folder in include tools examples bench; do
    only $folder none/
done
