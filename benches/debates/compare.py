"""Compares two versions of `debate`, and one direct answer, blind and in both orders. See README.md."""

import json
import os
import random
import re
import subprocess
import sys
from pathlib import Path

RIVALS = ["old", "direct"]
JUDGING = """Someone put the matter below to an adviser, and must now decide what to do. Two answers follow.
Which would lead them to the better decision? Weigh correctness first, then how well the answer is reasoned and how
usable it is. Length and layout earn nothing by themselves, and the order of the two means nothing.
Give your reasons briefly, and end with one line: `BETTER: 1`, `BETTER: 2` or `BETTER: tie`.

<matter>
{}
</matter>

<answer-1>
{}
</answer-1>

<answer-2>
{}
</answer-2>
"""


def relay(binary: str, home: Path, *arguments: str) -> str:
    home.mkdir(parents=True, exist_ok=True)
    variables = {**os.environ, "RELAY_HOME": str(home)}
    done = subprocess.run([binary, *arguments], env=variables, cwd=home, check=True, stdout=subprocess.PIPE)
    return done.stdout.decode()


def questions(folder: Path) -> dict[str, str]:
    return dict(json.loads((folder / "questions.json").read_text(encoding="utf-8")))


def start(folder: Path, binaries: dict[str, str], app: str) -> None:
    """Starts every debate, detached, and lists them in runs.json."""
    runs = []
    for name, question in questions(folder).items():
        for version, binary in binaries.items():
            seats = [f"--seat=pro={app}", f"--seat=con={app}"]
            started = relay(binary, folder / version, "run", "debate", question, *seats, "--detach", "--json")
            runs.append({"question": name, "version": version, "binary": binary, "run": json.loads(started)["run"]})
    (folder / "runs.json").write_text(json.dumps(runs, indent=1))


def pairs(folder: Path) -> None:
    """Writes one file for each pair and order, under a number that tells nothing."""
    answers = {
        (name, "direct"): (folder / "direct" / f"{name}.txt").read_text(encoding="utf-8") for name in questions(folder)
    }
    for run in json.loads((folder / "runs.json").read_text()):
        report = json.loads(relay(run["binary"], folder / run["version"], "show", run["run"], "--format", "json"))
        if report["ending"] != "finished" or report["summary"]["by"] == "relay":
            sys.exit(f"{run['version']} run {run['run']} has not finished with a seat's summary")
        answers[run["question"], run["version"]] = report["summary"]["text"]
    orders = [order for rival in RIVALS for order in (("new", rival), (rival, "new"))]
    key = [(name, first, second) for name in questions(folder) for first, second in orders]
    random.Random(1).shuffle(key)
    for made in ("pairs", "verdicts"):
        (folder / made).mkdir(exist_ok=True)
    for number, (name, first, second) in enumerate(key):
        text = JUDGING.format(questions(folder)[name], answers[name, first].strip(), answers[name, second].strip())
        (folder / "pairs" / f"{number:02}.txt").write_text(text, encoding="utf-8")
    (folder / "key.json").write_text(json.dumps(key))


def score(folder: Path) -> None:
    results: dict[str, dict[str, list[str]]] = {rival: {name: [] for name in questions(folder)} for rival in RIVALS}
    for number, (name, first, second) in enumerate(json.loads((folder / "key.json").read_text())):
        verdict = (folder / "verdicts" / f"{number:02}.txt").read_text(encoding="utf-8")
        better = re.findall(r"BETTER: *(1|2|tie)", verdict)[-1]
        results[second if first == "new" else first][name].append({"1": first, "2": second}.get(better, "tie"))
    for rival, winners in results.items():
        every = [winner for both in winners.values() for winner in both]
        print(f"new against {rival}: {every.count('new')} won, {every.count('tie')} tied, {every.count(rival)} lost")
        for name, both in winners.items():
            print(f"  {name}: {', '.join(both)}")


match sys.argv[1:]:
    case ["start", folder, old, new, app]:
        start(Path(folder).resolve(), {"old": os.path.abspath(old), "new": os.path.abspath(new)}, app)
    case ["pairs", folder]:
        pairs(Path(folder).resolve())
    case ["score", folder]:
        score(Path(folder))
    case _:
        sys.exit("usage: compare.py start DIR OLD_RELAY NEW_RELAY APP | pairs DIR | score DIR")
