"""Every command at three sizes, except those that need a desktop or another machine.

Usage: commands_speed.py RELAY_BINARY [SIZE SIZE SIZE]. Exits 1 if a target is missed.
measure_sizes.py has the method.
"""

import sys
import time
import urllib.request
from collections.abc import Iterator

from measure_sizes import RELAY, Home, Timing, draw, measure, prose

SHORT = ["run", "debate", "Short", "--set", "rounds=1"]
ECHOES = ["--seat", "pro=echo", "--seat", "con=echo"]


def long_run(home: Home) -> Iterator[Timing]:
    yield home.command("run, a long run", *home.debate, "replies.json", grows=True)
    for form in ("md", "json", "html"):
        yield home.command(f"show --format {form}", "show", "last", "--format", form, grows=True)
    yield home.command("show --format summary", "show", "last", "--format", "summary", grows=True)
    yield home.command("continue, a long run", "continue", "last", "Why?", grows=True)
    home.run(RELAY, "forget", "last")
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
    yield home.command("say, a long remark", "say", "last", prose(max(1, home.size // 20)), grows=True)
    yield home.command("approve", "approve", "last")
    home.await_run(status="waiting_for_person")
    yield home.command("reply", "reply", "last", "text.txt", grows=True)
    home.await_run(status="waiting_for_approval")
    home.run(RELAY, "stop", "last")


def sends(home: Home) -> Iterator[Timing]:
    topic = ["--set", "topic=@text.txt", "--set", "rounds=1"]
    yield home.command("run, a long topic", "run", "debate", *topic, "--rehearse", grows=True)
    yield home.command("send", "send", "echo", grows=True, stdin="text.txt")
    yield home.command("send, with a pipe", "send", "echo", "Read this.", grows=True, stdin="text.txt")
    yield home.command("send, to three apps", "send", "echo,echo2,echo3", grows=True, stdin="text.txt")
    yield home.command("run, a pipe as its input", "run", "review", "--rehearse", grows=True, stdin="text.txt")
    inbox = home.folder / "handoff/to_me"
    inbox.mkdir(parents=True, exist_ok=True)
    name = f"{draw.getrandbits(32):08x}"
    # A text that was cut inside a code block would look unfinished, and be waited for.
    body = home.text.replace("```", "")
    (inbox / f"{name}.md").write_text(f"Request ID: {name}\nFrom: you\n\nPlease read this.\n{body}\n<!-- end -->\n")
    serve = ["handoff", "serve", "handoff", "--as", "me", "--app", "echo", "--max-requests", "1"]
    yield home.command("handoff serve, one request", *serve, grows=True)


def conversation(home: Home) -> Iterator[Timing]:
    for kind, path in (("a folder", "folder"), ("an image", "image.png"), ("a text", "text.txt")):
        yield home.command(f"run --file, {kind}", *SHORT, "--file", path, "--rehearse", grows=True)
        yield home.command(f"continue, after {kind}", "continue", "last", "Why?", grows=True)
    home.run(RELAY, "send", "echo", f"A pelican. {prose(max(1, home.size // 20))}")
    yield home.command("run --recall", *SHORT, "--recall", "last", *ECHOES, grows=True)
    yield home.command("run, with recall()", "run", "recall.rhai", grows=True)


def schedules(home: Home) -> Iterator[Timing]:
    """With no `crontab` on the PATH, nothing is registered."""
    later = ["schedule", "add", "--at", "2999-01-01 07:00", "debate", "Short", "--rehearse"]
    yield home.command("schedule add", *later, "--file", "text.txt", grows=True)
    for _ in range(home.size // 50):
        home.run(RELAY, *later)
    yield home.command("schedule list", "schedule", "list", grows=True)
    yield home.command("schedule tick", "schedule", "tick", grows=True)
    stored = next((home.folder / "schedules").glob("*.json"))
    yield home.command("schedule remove", "schedule", "remove", stored.stem, grows=True)


def mail(home: Home) -> Iterator[Timing]:
    home.fill_mailbox()
    yield home.command("mail status", "mail", "status")
    yield home.command("mail fetch", "mail", "fetch", grows=True)
    (home.folder / "letter.txt").write_text(prose(max(1, home.size // 20)))
    yield home.command("mail send", "mail", "send", grows=True, stdin="letter.txt")
    yield home.command("mail clear", "mail", "clear", grows=True)


def looks(home: Home) -> Iterator[Timing]:
    yield home.command("check", "check", "long.rhai", grows=True)
    yield home.command("runs", "runs")
    yield home.command("runs --all", "runs", "--all", grows=True)
    yield home.command("search", "search", "the run that the seat", grows=True)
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


_, met = measure([long_run, stopped_run, requests, sends, conversation, schedules, mail, looks])
sys.exit(not met)
