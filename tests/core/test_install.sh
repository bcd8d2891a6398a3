#!/usr/bin/env bash
# An installed tree, after being moved, serves an ordinary user through pkg-config and CMake.
# shellcheck source=tests/support/shell.sh
source "$SOURCE_DIR/tests/support/shell.sh"

# This is what `make install` does after building.
cmake --install "$BUILD_DIR" --prefix "$scratch/first" >/dev/null
prefix=$scratch/moved
mv "$scratch/first" "$prefix"
while read -r file; do
    if readelf -d "$file" 2>/dev/null | grep -F -e "$BUILD_DIR" -e "$scratch/first"; then
        fail "$file looks for libraries outside its tree"
    fi
done < <(find "$prefix" -type f)

mkdir "$scratch/work"
cd "$scratch/work"
cp "$SOURCE_DIR"/examples/{ping_pong.c,use_plugin.c} .
cp -r "$SOURCE_DIR/examples/plugin" .
cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.20)
project(user C)
find_package(sidewire 0.1 REQUIRED)
add_executable(ping_pong ping_pong.c)
target_link_libraries(ping_pong sidewire::sidewire)
END

user=(env -i PATH="$prefix/bin:$PATH" CFLAGS="${SANITIZE:+-fsanitize=$SANITIZE}"
    PKG_CONFIG_PATH="$prefix/lib/pkgconfig")
if ((EUID == 0)); then
    chmod -R a+rX "$scratch"
    chmod a+w . "$prefix/lib/sidewire/plugins"
    user=(setpriv --reuid=65534 --regid=65534 --clear-groups "${user[@]}")
fi

# shellcheck disable=SC2016 # the user's shell expands these
expect 0 "" "${user[@]}" sh -ec 'flags="$CFLAGS $(pkg-config --cflags --libs sidewire)"
    cc ping_pong.c $flags -o ping_pong
    cc use_plugin.c $flags -o use_plugin
    cc -shared -fPIC plugin/sum.c $flags -o "$(pkg-config --variable=plugindir sidewire)/sum.so"'
expect 0 "data verified" "${user[@]}" sidewire run -n 2 ./ping_pong
expect 0 "data verified" "${user[@]}" SIDEWIRE_LINK=tcp sidewire run -n 2 ./ping_pong
expect 0 "right" "${user[@]}" ./use_plugin

expect 0 "" "${user[@]}" cmake -S . -B build -DCMAKE_PREFIX_PATH="$prefix"
expect 0 "" "${user[@]}" cmake --build build
expect 0 "data verified" "${user[@]}" sidewire run -n 2 build/ping_pong
