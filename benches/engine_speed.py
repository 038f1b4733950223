"""The debate beside AutoGen and LangGraph, against the same instant server, turn about.

Usage: engine_speed.py RELAY_BINARY PEERS_PYTHON. Exits 1 if a target is missed.
"""

import json
import signal
import sys
import time
from pathlib import Path
from statistics import median

from instant_server import FILLER, Server
from measure import Bench, api, beats, debate, within

REPEATS = 15
RELAY, PYTHON = sys.argv[1:]


def peer(name: str, server: Server, rounds: int) -> list[str]:
    return [PYTHON, str(Path(__file__).resolve().parent / "peers" / f"{name}_job.py"), server.url, str(rounds)]


def whole_debate() -> list[bool]:
    ours, first, theirs = [], [], []
    with Server() as server:
        bench = Bench({"model": api(server.url)})
        commands = debate(RELAY, 3), peer("autogen", server, 3)
        # This also warms the disk cache for both.
        memory = [bench.peak_mebibytes(*command) for command in commands]
        for _ in range(REPEATS):
            ours.append(bench.run(*commands[0]).milliseconds)
            first.append(Bench({"model": api(server.url)}).run(*commands[0]).milliseconds)
            theirs.append(bench.run(*commands[1]).milliseconds)
        assert server.calls == 7 * (2 + 3 * REPEATS)
    return [
        beats("7-turn debate (ms)", median(ours), "AutoGen", median(theirs), 30),
        beats("7-turn debate that also makes the ledger (ms)", median(first), "AutoGen", median(theirs), 30),
        beats("peak memory (MiB)", memory[0], "AutoGen", memory[1], 4),
    ]


def interrupt(is_relay: bool) -> float:
    with Server(hang_at=3) as server:
        bench = Bench({"model": api(server.url)})
        process = bench.start(*(debate(RELAY, 3) if is_relay else peer("langgraph", server, 3)))
        assert server.hanging.wait(60)
        time.sleep(0.1)
        began = time.perf_counter()
        process.send_signal(signal.SIGINT)
        output = process.communicate()[0]
        elapsed = time.perf_counter() - began
    assert not is_relay or "Left unanswered" in output
    return elapsed * 1000


def ctrl_c() -> list[bool]:
    ours, theirs = zip(*((interrupt(True), interrupt(False)) for _ in range(7)))
    return [beats("Ctrl-C to exit (ms)", median(ours), "LangGraph", median(theirs), 5)]


def storage() -> list[bool]:
    with Server() as server:
        short, long, theirs = (Bench({"model": api(server.url)}) for _ in range(3))
        short.run(*debate(RELAY, 100))
        long.run(*debate(RELAY, 400))
        theirs.run(*peer("langgraph", server, 100))
    stored = [bench.megabytes("relay.db*") + bench.megabytes("transcripts/*") for bench in (short, long)]
    ours, peers = stored[0], theirs.megabytes("state.db*")
    return [
        beats("200 turns: ledger and transcript (MB)", ours, "LangGraph", peers, 10),
        within("800 turns against 200 (MB)", stored[1], ours, 4.2),
    ]


def four_seats() -> list[bool]:
    with Server() as server:
        bench = Bench({"model": api(server.url)})
        bench.run(RELAY, "runs")
        empty = bench.megabytes("relay.db*")
        script = 'let all = ["a", "b", "c", "d"].map(|name| seat(name, "model")); for i in 0..10 { respond_all(all, "Go on."); }'
        (bench.folder / "four.rhai").write_text(script)
        run = json.loads(bench.run(RELAY, "run", "four.rhai", "Tabs or spaces?", "--json").output)
    replies = sum(len(turn["reply"].encode()) for turn in [*run["turns"], run["summary"]["turn"]]) / 1e3
    return [
        within(
            "4 seats, 10 rounds: the ledger against the replies (KB)",
            (bench.megabytes("relay.db*") - empty) * 1e3,
            replies,
            2,
        )
    ]


def sixteen_seats() -> list[bool]:
    """Each seat is a command that is sent its whole history, and the run is printed with every prompt."""
    bench = Bench({"long": {"route": "command", "command": ["sh", "-c", "cat > /dev/null; echo $$; cat reply.txt"]}})
    (bench.folder / "reply.txt").write_text((FILLER + "\n") * 50)
    names = json.dumps([f"seat{number}" for number in range(16)])
    script = f'let all = {names}.map(|name| seat(name, "long")); for i in 0..10 {{ respond_all(all, "Go on."); }}'
    (bench.folder / "many.rhai").write_text(script)
    peak = bench.peak_mebibytes(RELAY, "run", "many.rhai", "Tabs or spaces?", "--json")
    what = "16 seats, 10 rounds, 100 KB replies"
    return [
        within(f"{what}: peak memory (MiB)", peak, 250, 1),
        within(
            f"{what}: the transcript against the replies (MB)",
            bench.megabytes("transcripts/*"),
            161 * bench.megabytes("reply.txt"),
            2,
        ),
    ]


def side_by_side() -> list[bool]:
    delays = range(300, 1001, 100)
    with Server() as server:
        bench = Bench({"quick": api(server.url)} | {str(delay): api(server.url, f"slow-{delay}") for delay in delays})
        names = json.dumps([str(delay) for delay in delays])
        script = f'seat("chair", "quick"); ask_all({names}.map(|app| seat(app, app)), "Well?");'
        (bench.folder / "all.rhai").write_text(script)
        whole = median(bench.run(RELAY, "run", "all.rhai").milliseconds for _ in range(5))
    return [within("ask_all over 8 seats, whole process, against the slowest (ms)", whole, max(delays), 1.1)]


sys.exit(0 if all(whole_debate() + ctrl_c() + storage() + four_seats() + sixteen_seats() + side_by_side()) else 1)
