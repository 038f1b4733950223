"""Every command that reads the ledger, on a small one and on one of 100,000 turns.

Usage: ledger_speed.py RELAY_BINARY. Exits 1 if a target is missed.
"""

import json
import random
import sys
from itertools import accumulate
from statistics import median

from measure import Bench, within

RELAY = sys.argv[1]
RUNS, ROUNDS = 1000, 50
draw = random.Random(1)
# Made-up words with the skewed frequencies of real ones, a fifth of them in kanji.
WORDS = [
    "".join(chr(0x4E00 + draw.randrange(2000)) for _ in range(2))
    if index % 5 == 4
    else "".join(draw.choices("eeettaaooiinnsshrdlcumwfgypbvk", k=draw.randrange(2, 10)))
    for index in range(30_000)
]
WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def add_run(bench: Bench, rounds: int, topic: str) -> None:
    def replies() -> list[str]:
        return [" ".join(draw.choices(WORDS, cum_weights=WEIGHTS, k=150)) for _ in range(rounds + 1)]

    (bench.folder / "replies.json").write_text(json.dumps({"pro": replies(), "con": replies()}))
    bench.run(RELAY, "run", "debate.rhai", topic, "--replies", "replies.json", "--set", f"rounds={rounds}")


small, large = Bench(), Bench()
for bench, runs, rounds in ((small, 10, 3), (large, RUNS, ROUNDS)):
    add_run(bench, 3, "a needle about 猫舌")
    for _ in range(runs):
        add_run(bench, rounds, "hay")
    add_run(bench, 3, "hay")
print(f"the large ledger: {RUNS * ROUNDS * 2} turns of about 1 KB, {large.megabytes('relay.db*'):.0f} MB")

SEARCHES = {
    "a phrase in one run": "a needle about",
    "two kanji in one run": "猫舌",
    "one letter": "e",
    "the commonest word": WORDS[0],
    "a common word in kanji": WORDS[4],
    "a rare word": WORDS[20_000],
    "an absent word": "absent",
    "two common kanji that never meet": WORDS[4][0] + WORDS[9][1],
    "a rare word between common ones": f"{WORDS[2]} {WORDS[300]} {WORDS[1]}",
    "three common words": " ".join(WORDS[5:8]),
    "the twelve commonest words": " ".join(WORDS[:12]),
    "common words and an absent one": f"{WORDS[0]} {WORDS[1]} 犬舌",
}
JOBS = [
    ("runs", 5.0, ["runs"]),
    ("show", 5.0, ["show", "last"]),
    ("starting a run", 1.2, ["run", "debate.rhai", "start", "--rehearse", "--set", "rounds=1"]),
]
met = []
for what, target, command in JOBS:
    samples = [[bench.run(RELAY, *command).milliseconds for bench in (large, small)] for _ in range(31)]
    on_large, on_small = (median(column) for column in zip(*samples))
    met.append(within(f"{what} (ms)", on_large, on_small, target))
for what, query in SEARCHES.items():
    taken = median(large.run(RELAY, "search", query).milliseconds for _ in range(5))
    met.append(within(f"search for {what} (ms)", taken, 500, 1))
sys.exit(0 if all(met) else 1)
