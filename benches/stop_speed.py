"""From a stop to the end of a seat's child process, while something else is broken. For Linux.

Usage: stop_speed.py RELAY_BINARY. Exits 1 if a target is missed.
"""

import fcntl
import os
import resource
import select
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from statistics import median

from measure import Bench, missed

RELAY = sys.argv[1]
TARGET_MS = 100
DEADLINE_SECONDS = 0.6
SCRIPT = 'ask_all([seat("a", "worker"), seat("b", "other")], "go");'
FAULTS = ["nothing", "a full pipe", "a locked ledger", "a full disk", "an unreadable run", "a busy guard"]
FIRST_CHECK = "8 MB of input being checked"


def sample(way: str, fault: str) -> float:
    other = "until [ -e now ]; do sleep 0.002; done; cat worst" if fault == "a busy guard" else "sleep 600"
    worker = "sleep 600 & echo $! > pid; wait"
    bench = Bench(
        {
            name: {"route": "command", "command": ["sh", "-c", line]}
            for name, line in {"worker": worker, "other": other}.items()
        }
    )
    (bench.folder / "test.rhai").write_text(SCRIPT)
    (bench.folder / "worst").write_text("token=" * 170_000)
    with ExitStack() as held:
        if fault == "an unreadable run":
            bench.run(RELAY, "run", "debate", "t", "--rehearse")
            with closing(sqlite3.connect(bench.folder / "relay.db")) as ledger:
                ledger.executescript("UPDATE runs SET ending = NULL; UPDATE turns SET turn = 'broken'")
        errors = subprocess.DEVNULL
        if fault == "a full pipe":
            unread, errors = os.pipe()
            held.callback(os.close, unread)
            held.callback(os.close, errors)
            os.write(errors, b"x" * fcntl.fcntl(errors, fcntl.F_GETPIPE_SZ))
        minutes = DEADLINE_SECONDS / 60 if way == "--max-minutes" else 10
        started = time.perf_counter()
        # Python ignores SIGXFSZ, and the run inherits that, so a limit on file size fails its writes as a full disk does.
        run = subprocess.Popen(
            [RELAY, "run", "test.rhai", "--max-minutes", str(minutes)],
            cwd=bench.folder,
            env=bench.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            restore_signals=False,
        )
        pid = bench.folder / "pid"
        while not pid.exists() or not pid.read_text().endswith("\n"):
            time.sleep(0.002)
        child = os.pidfd_open(int(pid.read_text()))
        held.callback(os.close, child)
        if fault == "a locked ledger":
            held.enter_context(closing(sqlite3.connect(bench.folder / "relay.db"))).execute("BEGIN IMMEDIATE")
        elif fault == "a full disk":
            resource.prlimit(run.pid, resource.RLIMIT_FSIZE, (0, 0))
        time.sleep(max(0.0, started + DEADLINE_SECONDS - 0.02 - time.perf_counter()))
        (bench.folder / "now").touch()
        time.sleep(0.02)

        began = time.perf_counter()
        if way == "SIGTERM":
            run.send_signal(signal.SIGTERM)
        elif way == "relay stop":
            held.enter_context(bench.start(RELAY, "stop"))
        has_ended = select.select([child], [], [], 30)[0]
        elapsed = time.perf_counter() - began
        assert has_ended and run.wait(30) in (3, 130)
    return elapsed * 1000


def sample_before_the_first_turn(way: str) -> float:
    """No child has started while the guard reads the inputs, so this is the time until relay exits."""
    bench = Bench()
    (bench.folder / "worst").write_text("password=x9Zq token=" * 400_000)
    seconds = 0.15
    minutes = seconds / 60 if way == "--max-minutes" else 10
    command = [RELAY, "run", "debate", "t", "--rehearse", "--file", "worst", "--mask-secrets"]
    with bench.start(*command, "--max-minutes", str(minutes)) as run, ExitStack() as held:
        while not list(bench.folder.glob("live/*.held")):
            time.sleep(0.001)
        time.sleep(seconds)
        began = time.perf_counter()
        if way == "SIGTERM":
            run.send_signal(signal.SIGTERM)
        elif way == "relay stop":
            held.enter_context(bench.start(RELAY, "stop"))
        run.communicate()
        assert run.returncode in (3, 130)
        return (time.perf_counter() - began) * 1000


met = []
for fault in [*FAULTS, FIRST_CHECK]:
    for way in ["SIGTERM", "relay stop", "--max-minutes"]:
        samples = [sample_before_the_first_turn(way) if fault == FIRST_CHECK else sample(way, fault) for _ in range(5)]
        met.append(max(samples) <= TARGET_MS)
        figures = f"{median(samples):.0f} ms, at worst {max(samples):.0f} (at most {TARGET_MS})"
        print(f"{way} with {fault}: {figures}{missed(met[-1])}")
sys.exit(0 if all(met) else 1)
