#!/usr/bin/env bash
# An installed tree gives DOCA programs what they build with: pkg-config files, headers that stand
# alone, every library name, and a run path.
# shellcheck source=tests/support/shell.sh
source "$SOURCE_DIR/tests/support/shell.sh"

cmake --install "$BUILD_DIR" --prefix "$scratch/prefix" >/dev/null
[[ -z $(find "$scratch"/prefix/{include,lib} -iname '*doca*' -not -path '*/lib/sidewire/*') ]] ||
    fail "a file outside lib/sidewire could shadow a real DOCA"
cd "$scratch"
place=$scratch/prefix/lib/sidewire/doca
export PKG_CONFIG_PATH=$place/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
mapfile -t packages < <(basename -s .pc "$place"/pkgconfig/*.pc)
read -ra cflags <<<"-Wall -Wextra -Werror $(pkg-config --cflags "${packages[@]}")"
read -ra libs <<<"$(pkg-config --libs "${packages[@]}") ${SANITIZE:+-fsanitize=$SANITIZE}"

for header in "$place"/include/*.h; do
    name=$(basename "$header" .h)
    [[ $name != doca_urom* || -e $place/pkgconfig/doca-urom.pc ]] || continue
    case $name in
    doca_log) brings='FILE *f; void *(*g)(size_t) = malloc; size_t (*h)(const char *) = strlen;' ;;
    doca_pe | doca_rdma | doca_dma | doca_gpunetio) brings='enum doca_ctx_states s;' ;;
    doca_urom) brings='struct urom_worker_cmd_desc *d; ucs_list_link_t l;' ;;
    *) brings= ;;
    esac
    echo "#include <$name.h>"$'\n'"bool b; uint8_t u; doca_error_t e; union doca_data v; $brings" >"$name.c"
done
cc -std=gnu11 -fsyntax-only "${cflags[@]}" ./*.c
c++ -x c++ -fsyntax-only "${cflags[@]}" ./*.c

cat >program.cpp <<'END'
#include <doca_dev.h>
#include <doca_log.h>

DOCA_LOG_REGISTER(SOME::NAME);

int main()
{
    doca_devinfo **list;
    uint32_t count;
    char name[DOCA_DEVINFO_IBDEV_NAME_SIZE];
    if (doca_log_backend_create_standard() || doca_devinfo_create_list(&list, &count) ||
        doca_devinfo_get_ibdev_name(list[0], name, sizeof name))
        return 1;
    DOCA_LOG_INFO("first is %s", name);
    return doca_devinfo_destroy_list(list);
}
END
[[ $(pkg-config --variable=libdir doca-common) -ef $place ]] || fail "doca-common has no libdir"
c++ "${cflags[@]}" program.cpp -o program "${libs[@]}" \
    -L"$(pkg-config --variable=libdir doca-gpunetio)" -ldoca_gpunetio_device
expect 0 "first is lo" env -i ./program
c++ -I"$place/include" program.cpp -o by-prefix -L"$place/lib64" -Wl,-rpath,"$place/lib64" \
    -ldoca_common -ldoca_argp ${SANITIZE:+"-fsanitize=$SANITIZE"}
expect 0 "first is lo" env -i ./by-prefix
expect 0 '"way": "native-allocated"' "$BUILD_DIR/bench/bench-doca-write" 40 1
