"""Timing a set of jobs at three sizes, for commands_speed.py and mcp_tools_speed.py.

Their arguments are RELAY_BINARY and, for a slow binary, three other sizes.

At size N a text has N KB, an image has 10N KB, a folder has N texts of 1 KB and an archive of 10N KB, and a long run
has 2N turns of 1 KB. The ledger also holds N short runs and N letters. The texts are lines of this project's manual
and source, shuffled. A command's figure is its processor time, and a tool's is the time to its answer, since a run
that it starts is a process of its own. Each is the least of three.
"""

import json
import random
import re
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from mcp_client import Session
from measure import UNBOUNDED, Bench, missed

RELAY = sys.argv[1]
SIZES = tuple(map(int, sys.argv[2:])) or (1, 100, 1000)
REPEATS = 3
# A job that grows with the size may take this much longer at ten times the size, which no longer fits SQLite's
# cache. One that grew with the square of the size would take a hundred times as long.
MOST_GROWTH = 15
# Any other may take this much longer at the largest size than at the smallest.
MOST_DRIFT = 5

ROOT = Path(__file__).resolve().parent.parent
SOURCES = sorted([*ROOT.glob("docs/*.md"), ROOT / "README.ja.md", *ROOT.glob("src/engine/*.rs")])
LINES = [line for path in SOURCES for line in path.read_text().splitlines(keepends=True)]
# The manual has examples of what the guard blocks.
LINES = [line for line in LINES if not re.search("pass|secret|token|key", line, re.IGNORECASE)]
draw = random.Random(1)

# A name, milliseconds, and whether the job itself grows with the size.
Timing = tuple[str, float, bool]


def prose(kilobytes: int) -> str:
    return "".join(draw.choices(LINES, k=kilobytes * 40 + 100)).encode()[: kilobytes * 1000].decode(errors="ignore")


class Home(Bench):
    def __init__(self, size: int) -> None:
        echo = {"route": "command", "command": ["/bin/cat"], "history": False}
        super().__init__({"echo": echo, "echo2": echo, "echo3": echo})
        # No agent of this machine's is to be found, let alone started.
        self.environment["PATH"] = str(self.folder / "nowhere")
        self.size, self.text = size, prose(size)
        replies = {seat: [prose(1) for _ in range(size + 1)] for seat in ("pro", "con")}
        files = {
            "config/safety.json": json.dumps({"mode": "open", "limits": UNBOUNDED}),
            "text.txt": self.text,
            "replies.json": json.dumps(replies),
            "hang.json": json.dumps(replies | {"con": [*replies["con"][: size - 1], {"hang": True}]}),
            "long.rhai": 'let a = seat("a", "echo");\n' + 'if a.ask("Well?").text == "no" { note("no"); }\n' * size,
            "recall.rhai": 'seat("a", "echo"); assert(recall("pelican").len() > 0, "nothing was recalled");',
            "ask.rhai": 'let you = seat("you", "human"); approve("Ready?"); you.ask("Well?"); approve("Done?");',
        }
        (self.folder / "folder").mkdir()
        for name, text in (files | {f"folder/{number}.txt": prose(1) for number in range(size)}).items():
            (self.folder / name).write_text(text)
        (self.folder / "folder/archive.zip").write_bytes(draw.randbytes(size * 10_000))
        self.image = b"\x89PNG\r\n\x1a\n" + draw.randbytes(size * 10_000)
        (self.folder / "image.png").write_bytes(self.image)
        self.session = Session([RELAY, "mcp"], self.environment)
        for _ in range(size):
            self.run(RELAY, "run", "debate", prose(1)[:80].strip("- \n") or "topic", "--rehearse", "--set", "rounds=1")
        self.debate = ["run", "debate", "Long", "--set", f"rounds={size}", "--replies"]

    def command(self, name: str, *arguments: str, grows: bool = False, stdin: str | None = None) -> Timing:
        return f"relay {name}", self.run(RELAY, *arguments, stdin=stdin).processor_milliseconds, grows

    def tool(self, name: str, grows: bool = False, **arguments: object) -> Timing:
        elapsed, self.answer = self.session.call(name.split(",")[0], **arguments)
        assert self.answer.get("ok", True) or name == "stop_relay", self.answer
        return name, elapsed, grows

    def fill_mailbox(self) -> None:
        for _ in range(self.size):
            self.tool("relay_send", message=prose(1), sender="desktop")

    def await_run(self, **expected: Any) -> None:
        deadline = time.monotonic() + 120
        while True:
            run = self.session.call("wait_relay", run="last", timeout_sec=0)[1]
            if run.items() >= expected.items():
                return
            assert time.monotonic() < deadline, run
            time.sleep(0.02)


def measure(jobs: list[Callable[[Home], Iterator[Timing]]]) -> tuple[set[str], bool]:
    """Prints the figures. Gives the names that were timed, and whether each met its target."""
    figures: dict[tuple[str, bool], dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for size in SIZES:
        home = Home(size)
        with home.session.server:
            for job in jobs * REPEATS:
                for name, milliseconds, grows in job(home):
                    figures[name, grows][size].append(milliseconds)
    print(f"{'ms at size':40}{''.join(f'{size:9}' for size in SIZES)}")
    met = []
    for (name, grows), samples in sorted(figures.items()):
        small, medium, large = (min(samples[size]) for size in SIZES)
        ratio, most, base = (large / medium, MOST_GROWTH, SIZES[1]) if grows else (large / small, MOST_DRIFT, SIZES[0])
        met.append(ratio <= most)
        verdict = f"{ratio:6.1f}x size {base} (at most {most}x){missed(met[-1])}"
        print(f"{name:40}{small:9.1f}{medium:9.1f}{large:9.1f}{verdict}")
    return {name for name, _ in figures}, all(met)
