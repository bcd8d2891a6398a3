"""Each folder uses only what "Layers" in docs/architecture.md allows, by includes and by symbols."""

import os
import re
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path

ROOT = Path(os.environ["SOURCE_DIR"])
SRC = ROOT / "src"
OBJECTS = Path(os.environ["BUILD_DIR"]) / "src/CMakeFiles/sidewire.dir"
INCLUDE = re.compile(r'^#include ["<](?:\.\./)*(?:src/)?([^">]+)', re.MULTILINE)

ENGINE_H = ["engine/engine.h", "engine/core/stats.h"]
FAST_PATH = [f"plugins/transfer/{name}.h" for name in ("entry", "frames", "scatter")]
CONTAINERS = [f"base/{name}.h" for name in ("clock", "list", "map", "util")]
# These declare, for the folders below them, what those folders define together.
SHARED = {"engine/": ENGINE_H, "client/": ["client/client.h"]}


def read_layers():
    text = (ROOT / "docs/architecture.md").read_text()
    rows = re.findall(r"^\| `src/([a-z/]+)` \|.*\|(.*)\|$", text, re.MULTILINE)
    return {folder: re.findall("`([^`]+)`", uses) for folder, uses in rows}


LAYERS = read_layers()


def layer_of(path):
    return next((str(up) for up in Path(path).parents if str(up) in LAYERS), None)


def may_use(user, used):
    order = list(LAYERS)
    named = any(fnmatch(used, pattern) for pattern in ["base", *LAYERS[user]])
    return used == user or (named and order.index(used) < order.index(user))


def open_headers(layer):
    """The headers that a folder may use, whichever folder they or their functions are in."""
    if layer in ("engine", "engine/queue", "plugins"):
        return FAST_PATH
    return ENGINE_H if "engine.h" in LAYERS[layer] else []


def includes(file):
    return [name for name in INCLUDE.findall(file.read_text()) if (SRC / name).exists()]


def check_includes():
    for file in SRC.rglob("*.[ch]"):
        path = str(file.relative_to(SRC))
        layer = layer_of(path)
        if any(path in headers for headers in SHARED.values()):
            continue
        if not layer:
            yield f"docs/architecture.md has no layer for src/{path}"
            continue
        shared = [h for top, hs in SHARED.items() if path.startswith(top) for h in hs]
        for name in includes(file):
            if name not in open_headers(layer) + shared and not may_use(
                layer, layer_of(name) or name
            ):
                yield f"src/{path} includes {name}"
    for folder in ("include", "tools", "examples", "bench", "compat", "bindings"):
        for pattern in ("*.[ch]", "*.cu", "*.cuh"):
            for file in (ROOT / folder).rglob(pattern):
                for name in includes(file):
                    if folder != "compat" or name not in CONTAINERS:
                        yield f"{file.relative_to(ROOT)} includes {name}"


def check_symbols():
    defined, wanted = {}, []
    for source in SRC.rglob("*.c"):
        path = str(source.relative_to(SRC))
        if not (OBJECTS / f"{path}.o").exists():
            continue  # a module or a program, which sees only what the library exports
        listing = subprocess.check_output(
            ["nm", "-gP", OBJECTS / f"{path}.o"], text=True
        )
        for name, kind in re.findall(r"^(sw_\w+) (\w)", listing, re.MULTILINE):
            if kind == "U":
                wanted.append((path, name))
            else:
                defined[name] = path
    if len(wanted) < 100:
        yield f"nm found only {len(wanted)} uses of symbols in {OBJECTS}"
    for path, name in wanted:
        layer = layer_of(path)
        declared = "".join((SRC / header).read_text() for header in open_headers(layer))
        called_back = layer.startswith("plugins") and name.startswith("sw_host_")
        if not (
            called_back
            or may_use(layer, layer_of(defined[name]))
            or re.search(rf"\b{name}\(", declared)
        ):
            yield f"src/{path} uses {name} of src/{defined[name]}"


faults = [*check_includes(), *check_symbols()]
print("\n".join(faults) or f"ok: {len(LAYERS)} layers")
sys.exit(bool(faults))
