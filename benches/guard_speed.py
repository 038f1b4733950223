"""The processor time of `relay send` with 3 MB that is built to keep the guard busy, against 3 MB of prose.

Usage: guard_speed.py RELAY_BINARY [BYTES]. Exits 1 if any input takes more than five times as long.
"""

import sys
from pathlib import Path

from measure import Bench, within

RELAY, SIZE = sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 3_000_000
REPEATS = 3
# Each is repeated to fill the input. They are the slowest that were found for each of the guard's scanners.
UNITS = [
    *["token=", "api_key=", "pw=pw,", "pw=pw:", "pw ", "pw,", "pw\n", "pw (", 'pw:"', "ｐｗ＝", "my key "],
    *["password is ", "key=pw=", "the password is ghp_a8Kd02LmQp7ZxW4vB1nR "],
    *["the password for the ", "password is a1b2 ", "pwはaが", "パスは", "login:a:", "/pw:a/", "password: abcdefg\n"],
    *["pw=a1b2c3 ", "pw is a1b2 ", "pwはabcdが", "password=x.yz_1 ", "://a:bcde@"],
    *["://a/@", "://a:b@", " -pabcd", "mysql -p", "-eyJ", "BEGIN PRIVATE KEY ", "sk-a ", "MT.", "[masked JWT]pw "],
]


def milliseconds(unit: str) -> float:
    times = []
    for _ in range(REPEATS):
        bench = Bench({"count": {"route": "command", "command": ["wc", "-c"]}})
        (bench.folder / "text").write_text(unit * (SIZE // len(unit.encode())))
        times.append(bench.run(RELAY, "send", "count", "--wait", "--mask-secrets", stdin="text").processor_milliseconds)
    return min(times)


prose = milliseconds((Path(__file__).resolve().parent.parent / "docs/runs.md").read_text())
slowest = sorted(((milliseconds(unit), unit) for unit in UNITS), reverse=True)
shown = [*slowest[:3], *(pair for pair in slowest[3:] if pair[1] == "token=")]
met = [within(f"{unit!r} repeated, against prose (ms)", time, prose, 5) for time, unit in shown]
sys.exit(0 if all(met) else 1)
