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

    def result_page(self, name):
        return (self.folder / "results" / name).read_text()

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
        page = self.page() + self.result_page("s.md")
        self.assertIn("| fast | 4 u | Peer | 2 | 2 | 1 to 3 | >= 2 | met |", page)
        self.assertIn("| >= 2.1 | MISSED |", page)
        self.assertIn("| >= 1 | skipped |", page)
        self.assertIn(
            "meets 2 of the 4 targets of `bench/run`; 1 were not measured", page
        )
        self.assertIn(
            "(results/s.md) | short (beside Peer) | late (beside Peer) |", page
        )
        picture = ElementTree.parse(self.folder / "results/p.svg")
        self.assertIn("a<b", "".join(picture.getroot().itertext()))

    def test_steps_are_judged_over_the_fastest_mpi_with_the_same_memory(self):
        times = {
            "adaptive": (1, 8),
            "adaptive,heap": (1, 1),
            "openmpi": (4, 4),
            "intel": (2, 16),
            "intel-heap": (1, 4),
            "mpich-thread": (0.1, 0.1),
        }
        cell = {"method": "step", "operation": "allreduce", "ranks": 2}
        records = [
            cell | {"who": who, "bytes": size, "us": [us / 2, us, us * 3]}
            for who, both in times.items()
            for size, us in zip((64, 4096), both)
        ]
        self.results.write_text(json.dumps({"machine": {}, "records": records}))
        page = self.page()
        self.assertRegex(
            page, r"`malloc`.* \| 1 \| geom.* 2 cells \| <= 0.95 \| MISSED"
        )
        self.assertIn("| 2 | worst: 4 KiB allreduce on 2 ranks | <= 1.3 | MISSED", page)
        self.assertRegex(page, r"shared heap.* \| 0.5 \| geom.* <= 0.85 \| met")
        self.assertIn("| 64 B | 2 | 1 ±125% (0.500) |", self.result_page("steps.md"))
        ElementTree.parse(self.folder / "results/steps.svg")

    def test_real_steps(self):
        mpiexec = shutil.which("mpiexec.openmpi")
        program = Path(BUILD) / "bench/bench-steps"
        if not mpiexec or b"libmpi.so.40" not in (
            program.read_bytes() if program.exists() else b""
        ):
            self.skipTest("the step benchmark was not built with Open MPI")
        (self.folder / "openmpi/bin").mkdir(parents=True)
        (self.folder / "openmpi/bin/mpiexec").symlink_to(mpiexec)
        (self.folder / "steps.openmpi").symlink_to(program)
        steps = [
            BENCH / "steps/run",
            BUILD,
            "--peers",
            self.folder,
            "--out",
            self.results,
        ]
        steps += ["--runs", 1, "--run-ms", 0.1, "--ranks", 2]
        operations = ["exchange", "allreduce", "alltoall", "broadcast", "allgather"]
        env = {"ASAN_OPTIONS": "detect_leaks=0"}  # Open MPI's own
        who = ["--who", "adaptive,heap,refused", "openmpi", "--sizes", "64K"]
        done = run(*steps, *who, "--operations", *operations, env=env)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertIn("geometric mean of 5 cells", self.page())
        done = run(*steps, "--who", "inline,SIDEWIRE_LINK=pigeon", env=env)
        self.assertEqual(done.returncode, 1)
        self.assertIn("FAILED after 0 of 21 cases", done.stdout)

    def test_a_real_run(self):
        done = self.bench("two_cores", "--quick", "--runs", 1, "--rows", "idle")
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertIn("(results/two_cores.md)", self.page())
        self.assertRegex(
            self.result_page("two_cores.md"), r"resident memory \| [\d.]+ MB"
        )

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
