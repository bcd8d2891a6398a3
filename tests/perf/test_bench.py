"""bench/run and bench/page.py: their verdicts on known figures, and one real run."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

BENCH = Path(os.environ["SOURCE_DIR"]) / "bench"
BUILD = os.environ["BUILD_DIR"]


def run(*argv, env=None):
    return subprocess.run(
        [str(word) for word in argv],
        env=os.environ | (env or {}),
        capture_output=True,
        check=False,
        text=True,
        timeout=200,
    )


def probe(name, values, problem=""):
    return {"name": name, "runs": [{"x": v} for v in values], "problem": problem}


def figure(command):
    return {"command": command, "key": "x"}


def row(label, theirs, target, lower_is_better=False):
    sides = {"ours": figure("ours"), "theirs": figure(theirs)}
    rest = {"target": target, "lower_is_better": lower_is_better, "group": ""}
    return {"label": label, "unit": "u"} | sides | rest


class Bench(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)
        self.results = self.folder / "results.json"

    def page(self):
        out = self.folder / "page.md"
        done = run(sys.executable, "-B", BENCH / "page.py", self.results, "--out", out)
        self.assertEqual(done.returncode, 0, done.stderr)
        return out.read_text()

    def bench(self, *flags, env=None):
        short = ["--runs", 2, "--seconds", 0.005, "--out", self.results]
        return run(BENCH / "run", BUILD, *short, *flags, env=env)

    def test_verdicts_losses_and_plots(self):
        probes = {
            "ours": probe("Sidewire", [2, 9, 4]),
            "peer": probe("Peer", [2, 3, 2]),
            "absent": probe("Absent", [], "skipped: it is missing"),
        }
        rows = [
            row("fast", "peer", ">= 2"),
            row("short", "peer", ">= 2.1"),
            row("late", "peer", "<= 3", lower_is_better=True),
            row("alone", "absent", ">= 1"),
        ]
        curves = {"a<b": [(8, figure("ours")), (64, figure("peer"))]}
        plots = [{"name": "p", "title": "T&", "unit": "u", "curves": curves}]
        section = {"title": "S", "method": "M", "probes": probes, "rows": rows}
        sections = {"s": section | {"plots": plots}}
        saved = {"machine": {"CPU": "c"}, "runs": 3, "sections": sections}
        self.results.write_text(json.dumps(saved))
        page = self.page()
        self.assertIn("| fast | 4 u | Peer | 2 | 2 | 1 to 3 | >= 2 | met |", page)
        self.assertIn("| >= 2.1 | MISSED |", page)
        self.assertIn("| >= 1 | skipped |", page)
        self.assertIn("meets 2 of the 4 targets below; 1 were not measured", page)
        self.assertIn("| S | short (beside Peer) | late (beside Peer) |", page)
        picture = ElementTree.parse(self.folder / "plots/p.svg")
        self.assertIn("a<b", "".join(picture.getroot().itertext()))

    def test_a_real_run(self):
        done = self.bench("two_cores", "--quick", "--runs", 1, "--rows", "idle")
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertRegex(self.page(), r"An idle worker's resident memory \| [\d.]+ MB")

    def test_a_missing_peer_is_skipped_and_a_broken_one_fails(self):
        if len(os.sched_getaffinity(0)) < 2:
            self.skipTest("needs two CPUs")
        cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
        flags = ["shm", "--rows", "8 B tag_lat, inline", "--cpus", cpus]
        done = self.bench(*flags, env={"UCX_PERFTEST": str(self.folder / "none")})
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertIn("0 met, 0 missed, 1 skipped, 0 failed", done.stdout)
        done = self.bench(*flags, env={"UCX_PERFTEST": "false"})
        self.assertEqual(done.returncode, 1, done.stdout + done.stderr)
        self.assertIn("0 met, 0 missed, 0 skipped, 1 failed", done.stdout)


if __name__ == "__main__":
    unittest.main()
