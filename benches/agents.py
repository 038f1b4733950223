"""Relay beside a new process for each turn: a debate of Claude Code against Gemini CLI, and Codex's later turns.

Run it through `benches/agents RELAY_BINARY`. The model answers at once, so the times are all overhead.
"""

import json
import os
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from pathlib import Path

TURNS = 7
REPEATS = 5
TARGET_SPEEDUP = 3.0
TARGET_SHARE = 0.05
TARGET_CODEX_SPEEDUP = 4.0
REPLY = "A considered reply."

CLAUDE_EVENTS: list[dict[str, object]] = [
    {
        "type": "message_start",
        "message": {"id": "ID", "role": "assistant", "model": "m", "content": [], "usage": {"input_tokens": 9}},
    },
    {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
    {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": REPLY}},
    {"type": "content_block_stop", "index": 0},
    {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 4}},
    {"type": "message_stop"},
]
CODEX_EVENTS: list[dict[str, object]] = [
    {"type": "response.created", "response": {"id": "ID"}},
    {
        "type": "response.output_item.done",
        "item": {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": REPLY}]},
    },
    {
        "type": "response.completed",
        "response": {"id": "ID", "usage": {"input_tokens": 9, "output_tokens": 4, "total_tokens": 13}},
    },
]
GEMINI_EVENT = {
    "candidates": [{"content": {"role": "model", "parts": [{"text": REPLY}]}, "finishReason": "STOP"}],
    "usageMetadata": {"promptTokenCount": 9, "candidatesTokenCount": 4},
}
# An agent that takes no time, so that a whole run of it is relay's own work.
INSTANT_RESULT = {"event": "result", "result": {"conversation_id": "c", "status": "SUCCESS", "response": REPLY}}
INSTANT_AGENT = f"while read -r _; do echo '{json.dumps(INSTANT_RESULT)}'; done"


class Model(BaseHTTPRequestHandler):
    """Answers every CLI at once."""

    disable_nagle_algorithm = True
    answered = 0

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        Model.answered += 1
        if "streamGenerateContent" in self.path:
            body = f"data: {json.dumps(GEMINI_EVENT)}\n\n"
        else:
            events = CODEX_EVENTS if self.path.endswith("/responses") else CLAUDE_EVENTS
            body = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(body.replace('"ID"', f'"message_{Model.answered}"').encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


def set_up() -> None:
    """Starts the model, and points the CLIs and relay at it from the temporary HOME."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    os.environ.update(
        ANTHROPIC_BASE_URL=url,
        ANTHROPIC_API_KEY="dummy",
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
        GOOGLE_GEMINI_BASE_URL=url,
        GEMINI_API_KEY="dummy",
        GEMINI_CLI_TRUST_WORKSPACE="true",
    )
    files = {
        ".gemini/settings.json": {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"name": "gemini-2.5-pro"},
            "privacy": {"usageStatisticsEnabled": False},
        },
        ".relay/config/apps.json": {
            "instant": {"route": "agent", "agent": "agy", "command": ["sh", "-c", INSTANT_AGENT]},
        },
    }
    for name, content in files.items():
        path = Path.home() / name
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(content))
    (Path.home() / ".codex").mkdir()
    # With analytics on, every `codex exec` would wait five seconds for the network as it exits.
    (Path.home() / ".codex/config.toml").write_text(
        "model = 'scripted'\nmodel_provider = 'scripted'\nanalytics.enabled = false\n"
        f"[model_providers.scripted]\nname = 'scripted'\nbase_url = '{url}/v1'\nwire_api = 'responses'\n"
    )
    (Path.home() / "work").mkdir()
    os.chdir(Path.home() / "work")


def output(command: list[str], prompt: str = "") -> str:
    return subprocess.run(command, input=prompt, capture_output=True, text=True, check=True).stdout


def process_for_each_turn() -> None:
    """The baseline: each turn starts its CLI headless, and resumes that seat's session."""
    seats = [
        (["claude", "-p", "--output-format", "json", "--tools", "", "--strict-mcp-config", "--safe-mode"], "result"),
        (["gemini", "--output-format", "json"], "response"),
    ]
    resume: list[list[str]] = [[], []]
    for turn in range(TURNS):
        command, key = seats[turn % 2]
        answer = json.loads(output(command + resume[turn % 2], f"Answer this: {REPLY}"))
        assert answer[key] == REPLY, answer
        resume[turn % 2] = ["--resume", answer["session_id"]]


def debate(relay: str, pro: str, con: str) -> None:
    seats = ["--seat", f"pro={pro}", "--seat", f"con={con}"]
    run = json.loads(output([relay, "run", "debate.rhai", "Tabs or spaces?", "--json", *seats]))
    assert [turn["reply"] for turn in run["turns"]] + [run["summary"]["text"]] == [REPLY] * TURNS, run


def later_turns_of_codex_exec() -> list[float]:
    """The baseline: the seconds of each turn but the first, as a new process that resumes the thread."""
    command = ["codex", "exec", "--json", "--skip-git-repo-check", "-s", "read-only", "-c", "features.plugins=false"]
    resume: list[str] = []
    times = []
    for _ in range(TURNS):
        start = time.perf_counter()
        lines = output([*command, *resume, "-"], f"Answer this: {REPLY}")
        times.append(time.perf_counter() - start)
        assert REPLY in lines, lines
        resume = ["resume", json.loads(lines.splitlines()[0])["thread_id"]]
    return times[1:]


def later_turns_of_codex_seat(relay: str) -> list[float]:
    """The seconds from the end of each turn to the end of the next, which include all of relay's own work."""
    script = f'let a = seat("a", "codex-cli"); for _turn in 0..{TURNS} {{ a.ask("Answer this: {REPLY}"); }}'
    Path("codex.rhai").write_text(script)
    turns = json.loads(output([relay, "run", "codex.rhai", "--json"]))["turns"]
    assert [turn["reply"] for turn in turns] == [REPLY] * TURNS, turns
    ends = [datetime.fromisoformat(turn["ended_at"]) for turn in turns]
    return [(end - before).total_seconds() for before, end in pairwise(ends)]


def codex_holds_its_target(relay: str) -> bool:
    passes = [(later_turns_of_codex_exec(), later_turns_of_codex_seat(relay)) for _ in range(REPEATS + 1)][1:]
    fresh = statistics.median(seconds for times, _ in passes for seconds in times)
    warm = statistics.median(seconds for _, times in passes for seconds in times)
    speedup = fresh / warm
    print(f"A later turn of Codex, median of {REPEATS * (TURNS - 1)}")
    print(f"  a fresh `codex exec`     {fresh * 1000:7.0f} ms")
    print(
        f"  relay                    {warm * 1000:7.0f} ms   {speedup:.1f}x faster (target {TARGET_CODEX_SPEEDUP:.0f}x)"
    )
    return speedup >= TARGET_CODEX_SPEEDUP


def medians(jobs: list[Callable[[], None]]) -> list[float]:
    """Runs the jobs in turn. The first pass only fills the caches."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(REPEATS + 1):
        for job, taken in zip(jobs, times, strict=True):
            start = time.perf_counter()
            job()
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken[1:]) for taken in times]


def main() -> int:
    if "AGENTS_BIN" not in os.environ:
        sys.exit("run this through benches/agents, which keeps the CLIs from your logins")
    relay = sys.argv[1]
    set_up()
    baseline, warm, own = medians(
        [
            process_for_each_turn,
            lambda: debate(relay, "claude-code", "gemini-cli"),
            lambda: debate(relay, "instant", "instant"),
        ]
    )
    speedup, share = baseline / warm, own / baseline
    print(f"{TURNS} turns, Claude Code against Gemini CLI, median of {REPEATS}")
    print(f"  a process for each turn  {baseline * 1000:7.0f} ms")
    print(f"  relay                    {warm * 1000:7.0f} ms   {speedup:.1f}x faster (target {TARGET_SPEEDUP:.0f}x)")
    print(
        f"  relay's own part a turn  {own / TURNS * 1000:7.1f} ms   "
        f"{share:.1%} of a baseline turn (target under {TARGET_SHARE:.0%})"
    )
    return 0 if codex_holds_its_target(relay) and speedup >= TARGET_SPEEDUP and share < TARGET_SHARE else 1


if __name__ == "__main__":
    sys.exit(main())
