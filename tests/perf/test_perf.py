"""`sidewire perf`, run as its users run it. No test judges a speed."""

import csv
import json
import os
import pty
import re
import shutil
import socket
import subprocess
import tempfile
import unittest
from html.parser import HTMLParser
from pathlib import Path

BUILD = Path(os.environ["BUILD_DIR"])
TOOL = str(BUILD / "bin/sidewire")
HERE = BUILD / "tests/perf"
SHORT = ["-n", "40", "-w", "2"]
INLINE = ["--worker", "inline"]
UCX_COLUMNS = ["avg_lat", "overall_lat", "avg_bw", "overall_bw", "avg_mr", "overall_mr"]
STREAMS = ["tag_bw", "ucp_put_bw", "ucp_get"]
WORDS = ["ucp_add", "ucp_fadd", "ucp_swap", "ucp_cswap"]
COLLECTIVES = [
    "broadcast",
    "reduce",
    "allreduce",
    "reduce_scatter",
    "allgather",
    "alltoall",
]


def run(*argv, env=None):
    return subprocess.run(
        [str(word) for word in argv],
        env=os.environ | (env or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
        text=True,
        errors="replace",
        timeout=120,
    )


def local(*flags, env=None, tool=TOOL):
    return run(tool, "perf", "--local", *SHORT, *flags, env=env)


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)

    def file(self, content, name="batch"):
        path = self.folder / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def batch(self, lines):
        return self.file("".join(f"{i} {line}\n" for i, line in enumerate(lines)))

    def results(self, done):
        self.assertEqual(done.returncode, 0, done.stderr)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def measure(self, *flags, **how):
        return self.results(local("--json", *flags, **how))

    def verified(self, results, count):
        self.assertEqual([r["verified"] for r in results], [True] * count)

    def fails(self, done, status, words):
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertRegex(done.stderr, words)

    def with_module(self):
        """A copy of the tool, in a tree of its own that has the module."""
        (self.folder / "bin").mkdir()
        (self.folder / "lib/sidewire/perf").mkdir(parents=True)
        shutil.copy(HERE / "module.so", self.folder / "lib/sidewire/perf")
        tool = shutil.copy(TOOL, self.folder / "bin")
        return {"tool": tool, "env": {"LD_LIBRARY_PATH": str(BUILD / "lib")}}


class Measuring(Case):
    def test_every_pair_test_on_every_path(self):
        sized = ["tag_lat", "ucp_put_lat", "overlap", *STREAMS]
        lines = [f"-t {test} --sizes 0,5,200,70001" for test in sized]
        batch = self.batch(lines + [f"-t {test} -O 3" for test in WORDS])
        paths = [("shm", "inline"), ("shm", "thread"), ("shm", "process")]
        if (BUILD / "lib/sidewire/link-ucx.so").exists():
            paths.append(("tcp", "inline"))
        for link, worker in paths:
            with self.subTest(link=link, worker=worker):
                flags = ["-n", 12, "--link", link, "--worker", worker]
                results = self.measure("-b", batch, *flags)
                self.verified(results, 4 * len(sized) + len(WORDS))
                for r in results:
                    self.assertEqual((r["link"], r["worker"]), (link, worker))
                    self.assertEqual(r["iterations"], 12)
                    self.assertLessEqual(r["latency_us_p50"], r["latency_us_p99"])
                    rate = r["mb_per_s"] * 2**20 / r["msg_per_s"]
                    self.assertAlmostEqual(rate, r["size"], delta=r["size"] * 1e-5)

    def test_groups_count_every_sender(self):
        senders = {"pairs": 2, "many-to-one": 3, "all-to-all": 12}
        tests = [*STREAMS, "ucp_cswap"]
        batch = self.batch(f"-t {t} --pattern {p}" for t in tests for p in senders)
        results = self.measure("-b", batch, "--ranks", 4, "-O", 5, *INLINE)
        self.verified(results, len(tests) * len(senders))
        for r in results:
            self.assertEqual(
                round(r["msg_per_s"] * r["seconds"]), 40 * senders[r["pattern"]]
            )

    def test_large_messages_in_a_window_have_a_slot_each(self):
        lines = [f"-t {t} -s 9K -O 5 --pattern all-to-all" for t in STREAMS[:2]]
        lines += ["-t tag_bw -s 9K -m heap", "-t tag_bw -s 17M -n 5 -w 0"]
        results = self.measure("-b", self.batch(lines), *INLINE)
        self.verified(results, 4)
        self.assertEqual({r["buffers"] for r in results}, {"used"})
        self.assertEqual([r.get("in_flight") for r in results], [4, 4, None, 2])

    def test_collectives(self):
        batch = self.batch(f"-t {test} --sizes 4,40K" for test in COLLECTIVES)
        results = self.measure("-b", batch, "--ranks", 3, "-n", 5, *INLINE)
        self.verified(results, 2 * len(COLLECTIVES))
        self.assertEqual(self.measure("-t", "barrier", *INLINE)[0]["size"], 0)

    def test_tests_of_one_rank(self):
        lines = ["-t plugin_lat --sizes 0,16K -O 64", "-t worker_start -n 2 -w 0"]
        kinds = ("posted", "unexpected", "regions")
        lines += [f"-t scale_{kind} --entries 1500 -n 2 -w 0" for kind in kinds]
        results = self.measure("-b", self.batch(lines))
        self.verified(results, 6)
        self.assertEqual({r["ranks"] for r in results}, {1})
        self.assertEqual([r["link"] for r in results], ["none"] * 3 + ["shm"] * 3)

    def test_threads_memory_and_waiting(self):
        lines = ["-T 3", "-m ordinary,host -s 100K", "-E sleep", "-E poll -n 3 -w 0"]
        results = self.measure("-t", "tag_bw", "-b", self.batch(lines))
        self.verified(results, 4)
        self.assertEqual(round(results[0]["msg_per_s"] * results[0]["seconds"]), 120)
        self.assertEqual(results[1]["memory"], "ordinary,host")
        self.assertIn(results[1]["memory_path"], ("process_vm", "staged"))

    def test_sizes_as_ucx_reads_them_and_sweeps(self):
        lines = ["-s 16,48", "-s 1024:16", "-s 0..5", "--sizes 3,1k..2K"]
        results = self.measure("-t", "plugin_lat", "-b", self.batch(lines), *INLINE)
        sizes = [64, 16384, 0, 1, 2, 4, 5, 3, 1024, 2048]
        self.assertEqual([r["size"] for r in results], sizes)

    def test_statistics_of_known_times(self):
        flags = ["-t", "known", "-n", 1000, "-s", "1M", "-R", 98, *INLINE]
        (result,) = self.measure(*flags, **self.with_module())
        wanted = {"p50": 5, "percentile": 5, "p99": 500, "max": 500, "mean": 14.9}
        for key, value in wanted.items():
            self.assertAlmostEqual(result[f"latency_us_{key}"] / value, 1, delta=0.01)
        self.assertAlmostEqual(result["mb_per_s"], 1e6 / 14.9, delta=1)
        self.assertEqual((result["count"], result["verified"]), (1000, False))

    def test_placement(self):
        first, last = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
        cpus = ["-c", f"{last},{first}", "--worker-cpus", f"{first},{last}"]
        (result,) = self.measure("-t", "tag_lat", *cpus)
        self.assertEqual(
            (result["cpus"], result["worker_cpus"]), (f"{last}", f"{first}")
        )
        one_core = ["taskset", "-c", first, TOOL, "perf", "--local", "--json", *SHORT]
        self.verified(self.results(run(*one_core, "-t", "ucp_put_lat")), 1)

    def test_the_worker_variable_in_any_case(self):
        (result,) = self.measure("-t", "tag_lat", env={"SIDEWIRE_WORKER": "Inline"})
        self.assertEqual(result["worker"], "inline")


class Honesty(Case):
    def faulty(self, fault):
        asan = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
        preload = str(HERE / "faults.so")
        return {"FAULT": fault, "LD_PRELOAD": preload, "ASAN_OPTIONS": asan}

    def test_wrong_data_fails_the_run(self):
        messages = ["tag_lat", "ucp_put_lat", "tag_bw"]
        cases = [("last-byte", t, s) for t in ("tag_lat", *STREAMS) for s in (99, 9999)]
        cases += [("one-stamp", test, 8) for test in messages + WORDS]
        for fault, test, size in [*cases, ("one-stamp", "tag_bw", 9999)]:
            with self.subTest(fault=fault, test=test, size=size):
                flags = ["-t", test, "-s", size, "-n", 300, "--json", *INLINE]
                done = local(*flags, env=self.faulty(fault))
                self.fails(done, 1, "wrong data|out of order")
                self.assertEqual(done.stdout, "")

    def test_every_byte_of_every_message_is_read_unless_untouched(self):
        for test in ("tag_lat", "ucp_put_lat", "tag_bw"):
            for size in (99, 9999):
                with self.subTest(test=test, size=size):
                    flags = ["-t", test, "-s", size, "-n", 300, *INLINE]
                    fault = self.faulty("one-tail")
                    self.fails(local(*flags, env=fault), 1, f"byte {size - 1} of")
                    (result,) = self.measure(*flags, "--untouched", env=fault)
                    self.assertEqual(result["buffers"], "untouched")
        flags = ["-t", "tag_bw", "-s", 9999, "-n", 300, "--untouched", *INLINE]
        self.fails(local(*flags, env=self.faulty("one-stamp")), 1, "out of order")

    def test_ucx_tls_is_not_ignored_in_silence(self):
        flags, env = ["-t", "tag_lat", *INLINE], {"UCX_TLS": "tcp"}
        self.assertEqual(local(*flags, env=env).stderr.count("UCX_TLS does not"), 1)
        self.assertNotIn("UCX_TLS", local(*flags, "--link", "shm", env=env).stderr)

    def test_the_clock_waits_for_the_receiver(self):
        flags = ["-t", "tag_bw", "-n", 1, "-w", 0, *INLINE]
        (result,) = self.measure(*flags, env=self.faulty("slow-receiver"))
        self.assertGreater(result["seconds"], 0.1)

    def test_a_rank_that_dies_fails_the_run(self):
        done = local("-t", "tag_bw", "-n", 1000, env=self.faulty("die"))
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("rank 0", done.stderr)

    def test_all_ranks_name_the_one_whose_setup_failed(self):
        how = self.with_module()
        report = self.folder / "report.html"
        flags = ["-t", "unlucky", "-s", "8..16", "--report", report, *SHORT, *INLINE]
        done = run(TOOL, "run", "-n", 3, how["tool"], "perf", *flags, env=how["env"])
        self.assertEqual(done.returncode, 1)
        self.assertEqual(done.stderr.count("at 16 bytes: rank 2: no <luck>"), 3)
        self.assertIn("rank 2: no &#60;luck&#62;", report.read_text())

    def test_failures_of_setup(self):
        for flags, words in [
            (["-c", f"{min(os.sched_getaffinity(0))},1023"], "rank 1: .*CPU 1023"),
            (["-s", "1000G"], "this host's memory"),
            (["--report", self.folder / "no/such.html"], "cannot write .*such.html"),
        ]:
            self.fails(local("-t", "tag_bw", *INLINE, *flags), 1, words)

    def test_a_full_disk_fails_the_run(self):
        command = '"$0" perf --local -t plugin_lat -n 5 --worker inline >/dev/full'
        self.fails(run("sh", "-c", command, TOOL), 1, "cannot write the results")


class Input(Case):
    def test_refusals_name_their_cause(self):
        for flags, words in [
            ("-t am_lat", "ucx_perftest's test am_lat is not supported"),
            ("-t nonsense", 'no test "nonsense"'),
            ("", "no test is named"),
            ("-t tag_bw -x rc", r"ucx_perftest's -x \(UCT transport"),
            ("-t tag_bw -fU", "ucx_perftest's -U"),
            ("-t tag_bw --daemon-local 127.0.0.1", "--daemon-local"),
            ("-t tag_bw -D iov", "-D iov"),
            ("-t tag_bw -m rocm", "-m rocm is not supported"),
            ("-t tag_bw --bogus", "no flag --bogus"),
            ("-t tag_bw -n", "-n needs a value"),
            ("-t tag_bw -n -1", '-n takes .* not "-1"'),
            ("-t tag_bw -n 1e6", '-n takes .* not "1e6"'),
            ("-t tag_bw -s 99999999999G", "-s takes"),
            ("-t tag_bw -s 64..8", "-s takes"),
            ("-t tag_bw -R nan", "-R takes"),
            ("-t tag_bw -c 1-0", "not a list of CPUs"),
            ("-t tag_bw -v --json", "not both"),
            ("-t tag_bw 127.0.0.1", "takes no server"),
            ("-t tag_bw --ranks 3", "even number"),
            ("-t tag_lat --pattern all-to-all", "cannot run with --pattern"),
            ("-t ucp_add -s 4", "works on 8 bytes"),
        ]:
            with self.subTest(flags):
                self.fails(local(*flags.split()), 2, words)

    def test_ucx_flags_that_ask_for_what_is_done_anyway(self):
        lines = ["-I -E sleep", "-e", "-T 2 -M multi", "-z", "-X", "-V -D contig"]
        results = self.measure("-t", "tag_lat", "-b", self.batch(lines), *INLINE)
        self.verified(results, len(lines))
        self.fails(local("-t", "tag_lat", "-M", "many"), 2, "single, serialized, multi")

    def test_batch_files_as_people_save_them(self):
        plain = "# sizes\n\n  a -s 16 # first\nb\t-s\t32"
        for content in [
            plain,
            plain.replace("\n", "\r\n") + "\r\n \r\n",
            plain.replace("\n", "\r"),
            plain.replace(" ", "\N{NO-BREAK SPACE}"),
            plain.encode("utf-8-sig"),
            plain.encode("utf-16"),
        ]:
            with self.subTest(content):
                batch = self.file(content)
                results = self.measure("-t", "plugin_lat", "-b", batch, *INLINE)
                found = [(r["batch"], r["size"]) for r in results]
                self.assertEqual(found, [(["a"], 16), (["b"], 32)])

    def test_a_bad_batch_file_runs_nothing(self):
        for content, words in [
            ("a -s 8\r\n\r\nb -s x\r\n", "batch, line 3: -s takes"),
            ("-s 8\n", "line 1: a line begins with a name"),
            ("a -s 8 16\n", '"16" is not a flag'),
            ("a -p 1\n", "-p belongs on the command line"),
            ("# nothing\n", "holds no tests"),
            ("a -s 8\0\n", "is not text"),
        ]:
            done = local("-t", "tag_bw", "-b", self.file(content))
            self.fails(done, 2, words)
            self.assertEqual(done.stdout, "")
        self.fails(local("-b", self.folder / "none"), 2, "cannot read .*none")


class Output(Case):
    def test_csv_has_ucx_columns_and_keeps_text_as_text(self):
        tests = self.file('a,"b" -t tag_lat\n=1+1 -t tag_bw\n', "tests")
        sizes = self.file("8 -s 8\n16 -s 16\n", "x,y")
        done = local("-b", tests, "-b", sizes, "-v", "-f", "-R", "99.9", *INLINE)
        header, *rows = csv.reader(done.stdout.splitlines())
        first = ["tests", "x,y", "iterations", "99.9_percentile_lat"]
        self.assertEqual(header, first + UCX_COLUMNS)
        labels = [[name, size] for name in ('a,"b"', "'=1+1") for size in ("8", "16")]
        self.assertEqual([row[:2] for row in rows], labels)
        self.assertEqual({(len(row), int(row[2])) for row in rows}, {(len(header), 40)})
        self.assertIn("tag_bw: shm link, inline worker", done.stderr)

    def test_csv_names_the_percentile_of_every_row(self):
        def rows(*lines):
            flags = ["-t", "plugin_lat", "-v", "-f", *INLINE]
            done = local("-b", self.batch(lines), *flags)
            return list(csv.DictReader(done.stdout.splitlines()))

        self.assertIn("50.0_percentile_lat", rows("")[0])
        self.assertIn("99.99_percentile_lat", rows("-R 99.99", "-R 99.99")[0])
        mixed = rows("-R 50", "-R 99.9")
        self.assertEqual([row["percentile"] for row in mixed], ["50", "99.9"])
        self.assertEqual(list(mixed[1])[3:], ["percentile_lat", *UCX_COLUMNS])

    def test_the_report_stands_alone(self):
        batch = self.file(b"<script>\xff -t tag_lat\nb -t tag_bw\n")
        report = self.folder / "<b>.html"
        done = local("-b", batch, "-s", "1..8", "--report", report, *INLINE)
        self.assertEqual(done.stdout.count("verified"), 8, done.stderr)
        tags = []
        parser = HTMLParser()
        parser.handle_starttag = lambda tag, attributes: tags.append(tag)
        parser.feed(report.read_text())
        self.assertEqual((tags.count("svg"), tags.count("circle")), (2, 16))
        self.assertFalse({"script", "link", "img", "b"} & set(tags))
        self.assertNotRegex(report.read_text(), r'[" ,]-?(nan|inf)\b|https?:')

    def test_progress_on_a_terminal(self):
        """The run is far too long to finish, and is stopped once it has shown its bar."""
        ours, theirs = pty.openpty()
        argv = [TOOL, "perf", "--local", "-t", "plugin_lat", "-n", "9" * 12, *INLINE]
        with subprocess.Popen(argv, stdout=theirs, stderr=theirs) as process:
            os.close(theirs)
            with open(ours, "rb", buffering=0) as terminal:
                seen = b""
                while b"%" not in seen:
                    seen += terminal.read(100)
                process.terminate()
                process.wait()
        self.assertRegex(seen, rb"\rplugin_lat 8 B \[ +\] +0%")


class Meeting(Case):
    def server(self, *flags, env=None):
        argv = [TOOL, "perf", "-p", "0", *map(str, flags)]
        process = subprocess.Popen(
            argv, env=os.environ | (env or {}), stderr=subprocess.PIPE, text=True
        )
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process, re.search(r"port (\d+)", process.stderr.readline())[1]

    def client(self, address, port, *flags):
        return run(TOOL, "perf", address, "-p", port, "--json", *SHORT, *flags)

    def test_a_server_runs_what_its_client_asks(self):
        server, port = self.server()
        batch = self.batch(["-t tag_lat", "-t ucp_get -s 1K..2K -T 2 --worker thread"])
        self.verified(self.results(self.client("localhost", port, "-b", batch)), 3)
        self.assertEqual(server.wait(60), 0)

    def test_empty_variables_name_no_launcher(self):
        names = ["WORLD_SIZE", "PMIX_RANK", "PMI_RANK", "SLURM_STEP_NUM_TASKS"]
        server, port = self.server(env=dict.fromkeys(names, ""))
        done = self.client("localhost", port, "-t", "tag_lat", *INLINE)
        self.verified(self.results(done), 1)
        self.assertEqual(server.wait(60), 0)

    def test_ipv6(self):
        try:
            socket.create_server(("::1", 0), family=socket.AF_INET6).close()
        except OSError:
            self.skipTest("this machine has no ::1")
        _, port = self.server("-6")
        flags = ["-6", "-t", "tag_bw", *INLINE]
        self.fails(self.client("127.0.0.1", port, *flags), 1, "IPv6 address")
        self.verified(self.results(self.client("::1", port, *flags)), 1)

    def test_a_server_outlasts_a_wrong_key(self):
        right, wrong = self.folder / "right", self.folder / "wrong"
        for key in (right, wrong):
            self.assertEqual(run(TOOL, "key", key).returncode, 0)
        flags = ["-t", "tag_lat", *INLINE]
        _, port = self.server("--key", right)
        self.fails(self.client("127.0.0.1", port, "--key", wrong, *flags), 1, "key")
        done = self.client("127.0.0.1", port, "--key", right, *flags)
        self.verified(self.results(done), 1)

    def test_both_ends_say_why_setup_failed(self):
        server, port = self.server("-c", 1023)
        done = self.client("127.0.0.1", port, "-t", "tag_lat", *INLINE)
        self.fails(done, 1, "rank 1: cannot run on CPU 1023")
        self.assertIn("cannot run on CPU 1023", server.stderr.read())
        self.assertEqual(server.wait(60), 1)

    def test_under_mpirun(self):
        mpirun = shutil.which("mpirun.openmpi")
        if not mpirun or not (BUILD / "lib/sidewire/bootstrap-pmix.so").exists():
            self.skipTest("Open MPI or PMIx is missing")
        launch = [mpirun, "--allow-run-as-root", "--oversubscribe", "-n", 2]
        launch += ["--mca", "oob_tcp_if_include", "lo"]
        env = {"ASAN_OPTIONS": "detect_leaks=0"}  # PMIx's own
        done = run(*launch, TOOL, "perf", "-t", "tag_bw", "--json", *SHORT, env=env)
        self.verified(self.results(done), 1)


if __name__ == "__main__":
    unittest.main()
