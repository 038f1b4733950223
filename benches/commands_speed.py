"""Every command and MCP tool at three sizes, except those that need a desktop or another machine.

Usage: commands_speed.py RELAY_BINARY. Exits 1 if a target is missed.

At size N a text has N KB, a long run has 2N turns of 1 KB, and the ledger also holds N short runs and N letters.
The texts are lines of this project's manual and source, shuffled. A command's figure is its processor time, and
a tool's is the time to its answer, since a run that it starts is a process of its own. Each is the least of three.
"""

import json
import random
import re
import sys
import time
import urllib.request
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mcp_client import Session
from measure import UNBOUNDED, Bench, missed

RELAY = sys.argv[1]
SIZES = (1, 100, 1000)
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
        super().__init__({"echo": {"route": "command", "command": ["/bin/cat"], "history": False}})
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
            "ask.rhai": 'let you = seat("you", "human"); approve("Ready?"); you.ask("Well?"); approve("Done?");',
        }
        for name, text in files.items():
            (self.folder / name).write_text(text)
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

    def await_run(self, **expected: Any) -> None:
        deadline = time.monotonic() + 60
        while True:
            run = self.session.call("wait_relay", run="last", timeout_sec=0)[1]
            if run.items() >= expected.items():
                return
            assert time.monotonic() < deadline, run
            time.sleep(0.02)


def long_run(home: Home) -> Iterator[Timing]:
    yield home.command("run, a long run", *home.debate, "replies.json", grows=True)
    for form in ("md", "json", "html"):
        yield home.command(f"show --format {form}", "show", "last", "--format", form, grows=True)
    yield home.tool("wait_relay, a summary", True, run="last")
    yield home.tool("wait_relay, a transcript", True, run="last", transcript=True)
    yield home.command("forget, a long run", "forget", "last", grows=True)


def stopped_run(home: Home) -> Iterator[Timing]:
    yield home.command("run --detach", *home.debate, "hang.json", "--detach", grows=True)
    home.await_run(turns=2 * home.size)
    yield home.command("stop", "stop", "last", grows=True)
    home.await_run(ending="stopped")
    yield home.command("summarize", "summarize", "last", grows=True)
    yield home.command("resume", "resume", "last", "--skip", grows=True)


def requests(home: Home) -> Iterator[Timing]:
    home.run(RELAY, "run", "ask.rhai", "--detach")
    home.await_run(status="waiting_for_approval")
    yield home.command("say", "say", "last", "Be brief.")
    yield home.command("approve", "approve", "last")
    home.await_run(status="waiting_for_person")
    yield home.command("reply", "reply", "last", "text.txt", grows=True)
    home.await_run(status="waiting_for_approval")
    yield home.tool("stop_relay", True, run="last")


def sends(home: Home) -> Iterator[Timing]:
    topic = ["--set", "topic=@text.txt", "--set", "rounds=1"]
    yield home.command("run, a long topic", "run", "debate", *topic, "--rehearse", grows=True)
    yield home.command("send", "send", "echo", grows=True, stdin="text.txt")
    yield home.tool("send_prompt_to_app", True, app="echo", prompt=home.text, submit=True, wait_for_reply=True)
    assert home.answer["status"] == "answered"
    yield home.tool("start_relay", True, topic=home.text, inputs={"rounds": 1}, rehearse=True)
    home.await_run(ending="finished")
    inbox = home.folder / "handoff/to_me"
    inbox.mkdir(parents=True, exist_ok=True)
    name = f"{draw.getrandbits(32):08x}"
    (inbox / f"{name}.md").write_text(
        f"Request ID: {name}\nFrom: you\n\nPlease read this.\n{home.text}\n<!-- end -->\n"
    )
    serve = ["handoff", "serve", "handoff", "--as", "me", "--app", "echo", "--max-requests", "1"]
    yield home.command("handoff serve, one request", *serve, grows=True)


def conversation(home: Home) -> Iterator[Timing]:
    seats = ["--seat", "pro=echo", "--seat", "con=echo", "--set", "rounds=1"]
    yield home.command("run --file", "run", "debate", "Short", "--file", "text.txt", "--rehearse", grows=True)
    yield home.command("continue, after a file", "continue", "last", "Why?", grows=True)
    yield home.tool("continue_relay", True, run="last", text="Why?")
    home.await_run(ending="finished")
    home.run(RELAY, "run", "debate", "Short", *seats)
    yield home.command("show --format summary", "show", "last", "--format", "summary")
    yield home.command("run --recall", "run", "debate", "Short", "--recall", "last", *seats)
    held = home.session.call("start_relay", source='seat("a", "echo"); approve("Go?");')[1]["run"]
    yield home.tool("say_in_relay", run=held, text="Be brief.")
    home.run(RELAY, "stop", held)


def schedules(home: Home) -> Iterator[Timing]:
    """With no `crontab` on the PATH, nothing is registered."""
    later = ["--at", "2999-01-01 07:00", "debate", "Short", "--file", "text.txt"]
    yield home.command("schedule add", "schedule", "add", *later, grows=True)
    yield home.command("schedule list", "schedule", "list")
    yield home.command("schedule tick", "schedule", "tick")
    (stored,) = (home.folder / "schedules").glob("*.json")
    yield home.command("schedule remove", "schedule", "remove", stored.stem)


def mail(home: Home) -> Iterator[Timing]:
    def fill() -> None:
        for _ in range(home.size):
            home.tool("relay_send", message=prose(1), sender="desktop")

    fill()
    yield home.command("mail status", "mail", "status")
    yield home.tool("relay_status")
    yield home.tool("relay_fetch", reader="code", limit=1)
    yield home.command("mail fetch", "mail", "fetch", grows=True)
    letter = prose(max(1, home.size // 20))
    (home.folder / "letter.txt").write_text(letter)
    yield home.command("mail send", "mail", "send", grows=True, stdin="letter.txt")
    yield home.tool("relay_send", True, message=letter)
    yield home.tool("relay_read", True, id=home.answer["id"])
    yield home.command("mail clear", "mail", "clear", grows=True)
    fill()
    yield home.tool("relay_clear", True)


def looks(home: Home) -> Iterator[Timing]:
    yield home.command("check", "check", "long.rhai", grows=True)
    yield home.command("runs", "runs")
    yield home.command("runs --all", "runs", "--all", grows=True)
    yield home.command("search", "search", "the run that the seat")
    yield home.tool("search_relays", True, query="the run that the seat")
    yield home.tool("list_apps")
    for command in (["doctor"], ["init"], ["setup", "codex", "--dry-run"], ["completions", "bash"]):
        yield home.command(command[0], *command)
    began = time.perf_counter()
    with home.start(RELAY, "ui") as server:
        assert server.stdout
        try:
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(server.stdout.readline()).read()
            yield "relay ui, until its first page", (time.perf_counter() - began) * 1000, False
        finally:
            server.terminate()


def main() -> int:
    figures: dict[tuple[str, bool], dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for size in SIZES:
        home = Home(size)
        with home.session.server:
            for job in (long_run, stopped_run, requests, sends, conversation, schedules, mail, looks) * REPEATS:
                for name, milliseconds, grows in job(home):
                    figures[name, grows][size].append(milliseconds)
    print(f"{'ms at size':34}{''.join(f'{size:9}' for size in SIZES)}")
    met = []
    for (name, grows), samples in sorted(figures.items()):
        small, medium, large = (min(samples[size]) for size in SIZES)
        ratio, most, base = (large / medium, MOST_GROWTH, SIZES[1]) if grows else (large / small, MOST_DRIFT, SIZES[0])
        met.append(ratio <= most)
        verdict = f"{ratio:6.1f}x size {base} (at most {most}x){missed(met[-1])}"
        print(f"{name:34}{small:9.1f}{medium:9.1f}{large:9.1f}{verdict}")
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
