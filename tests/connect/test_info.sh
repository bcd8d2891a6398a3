#!/usr/bin/env bash
# `sidewire info` and the naming of devices, on a host whose devices the test made.
# shellcheck source=tests/connect/hosts.sh
. "$SOURCE_DIR/tests/connect/hosts.sh"
command -v python3 >/dev/null || skip "needs python3 to read JSON"
make_hosts 1
ip -n h0 link set net0 address 02:00:00:00:00:07
ip -n h0 link add $'a"b\\\xff' type veth peer name other0

# holds EXPRESSION: in which `devices`, `paths` and `missing` are the report's, by name.
holds() {
    python3 -c 'import json, sys
r = json.load(open("report"))
devices = {d["name"]: d for d in r["devices"]}
paths = {p["transfer"]: p["path"] for p in r["paths"]}
missing = {m["what"]: m["help"] for m in r["missing"]}
assert eval("(" + sys.argv[1] + ")"), r' "$1" || fail "$1"
}
info() { ip netns exec h0 env "$@" >report; }

info sidewire info --json
holds 'devices["net0"]["ipv4"] == "10.7.0.1" and devices["net0"]["mac"] == "02:00:00:00:00:07"
    and devices["net0"]["up"] and r["devices"][0]["loopback"] and not devices["a\"b\\?"]["up"]
    and paths["within this host"] == "shm" and paths["to hosts on net0"] == "tcp/net0"
    and "transfer" in [p["name"] for p in r["plugins"]] and "key" not in missing
    and bool(r["gpus"]) != ("GPU" in missing)'
# The kernel remembers every address that TCP has talked to.
talked_to() { ip netns exec h0 sh -c 'ip tcp_metrics; ss -tanH' 2>/dev/null | grep -F "$1"; }
if talked_to 10.7.0.1; then fail "an interface that nobody asked about was used"; fi
info SIDEWIRE_KEY_FILE= SIDEWIRE_WORKER=thread sidewire info --toward 10.7.0.9
talked_to 10.7.0.1 >/dev/null || fail "the interface that was asked about was not tried"
says report "tcp/net0"
says report "direct"
says report "sidewire key FILE"
if grep -q tcp/docker0 report; then fail "more than the path toward the host is shown"; fi
info SIDEWIRE_DEVICE=absent0 SIDEWIRE_KEY_FILE=nowhere sidewire info --json
holds '"this host has lo" in missing["to other hosts"] and "nowhere" in missing["key"]'
refuses "unexpected argument" sidewire info extra

echo "cards, as /sys describes them: RoCE behind net0, and InfiniBand with no interface"
mkdir -p sys/class/infiniband
for card in roce0=0000:3b:00.1 ib0=0000:af:00.0; do
    directory=devices/pci0000:00/0000:00:02.0/${card#*=}/infiniband/${card%=*}
    port=sys/$directory/ports/1
    mkdir -p "$port"/{gids,gid_attrs/ndevs}
    ln -s "../../$directory" sys/class/infiniband/
    echo "4: ACTIVE" >"$port/state"
    echo "200 Gb/sec (4X HDR)" >"$port/rate"
    echo 0000:0000:0000:0000:0000:ffff:0a07:0001 >"$port/gids/3"
    echo 0000:0000:0000:0000:0000:0000:0000:0000 >"$port/gids/4"
done
echo net0 >sys/class/infiniband/roce0/ports/1/gid_attrs/ndevs/3
with_cards() {
    # shellcheck disable=SC2016
    info SIDEWIRE_LINK=tcp SIDEWIRE_DEVICE="$1" sh -c 'mount --bind /sys/class/net sys/class/net &&
        mount --bind /sys/devices/system sys/devices/system &&
        mount --bind /sys/devices/virtual sys/devices/virtual &&
        mount --rbind sys /sys && exec sidewire info --json'
}
mkdir -p sys/class/net sys/devices/{system,virtual}
for name in roce0 roce0:1@3 3b:00.1 0000:3B:00.1; do
    with_cards $name
    holds 'paths["to other hosts"] == "tcp/net0"'
done
holds 'devices["net0"]["rdma"] == "roce0" and devices["net0"]["pci"] == "0000:3b:00.1"
    and devices["ib0:1"]["speed_mbps"] == 200000 and not devices["ib0:1"]["interface"]
    and "RDMA" not in missing'
for refusal in "roce0@4=no GID at index 4" "roce0:2=no device named" "ib0=no network interface" \
    "docker0@1=has no RDMA device" "net0@x=the GID index"; do
    with_cards "${refusal%=*}"
    says report "${refusal#*=}"
done
