"""learn.py RELAY BIN UI TIMES: learns a UI afresh TIMES times, each followed by a turn, and counts the exact ones.

BIN is the folder that has the UI's program. Run it under .ci/with-desktop.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PORT = 8123
PROMPT = "Is this exact?\n日本語 & more"
UIS = {
    "chainlit": ("Assistant", f"run chainlit_chat.py --headless --port {PORT}"),
    "streamlit": (
        "Streamlit",
        f"run streamlit_chat.py --server.headless true --server.address 127.0.0.1 --server.port {PORT} --browser.gatherUsageStats false",
    ),
    "panel": ("Panel chat", f"serve panel_chat.py --address 127.0.0.1 --port {PORT}"),
    "marimo": ("Marimo chat", f"run marimo_chat.py --headless --port {PORT}"),
}
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}

relay, programs, name, times = sys.argv[1:]
title, arguments = UIS[name]
work = Path(shutil.copytree(Path(__file__).parent, Path(tempfile.mkdtemp()) / "uis"))
os.environ["EXCHANGES"] = str(work.parent / "exchanges")


def until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.2)


def is_listening():
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", PORT)) == 0


def attempt():
    home = Path(tempfile.mkdtemp())
    (home / "config").mkdir()
    (home / "config/safety.json").write_text('{"mode": "open"}')
    seen = {"route": "desktop", "window": {"title": f"*{title}*"}, "composer": {"role": "textbox"}}
    (home / "config/apps.json").write_text(json.dumps({"seen": seen}))

    def run(*words):
        environment = {**os.environ, "RELAY_HOME": str(home)}
        return subprocess.run(
            [relay, *words], check=False, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )

    until(lambda: "<- composer" in run("inspect", "seen").stdout)
    trace = os.environ.get("RELAY_TEST_TRACE")
    learnt = run("learn", "chat", "--window", title, "--submit", *(["--trace", trace] if trace else []))
    if learnt.returncode:
        return f"not learnt: {learnt.stderr}"
    turn = json.loads(run("send", "chat", PROMPT, "--submit", "--wait", "--json").stdout)["turns"][0]
    prompt, reply = json.loads(Path(os.environ["EXCHANGES"]).read_text().splitlines()[-1])
    is_exact = (turn["state"], PROMPT, turn["reply"]) == ("answered", prompt.strip(), reply)
    return "exact" if is_exact else f"{turn['state']}: {prompt!r} {turn['reply']!r} {turn['problem']}\n{learnt.stdout}"


subprocess.Popen([f"{programs}/{name}", *arguments.split()], cwd=work, **QUIET)
until(is_listening)
results = []
for _ in range(int(times)):
    flags = [*os.environ["CHROMIUM_FLAGS"].split(), f"--user-data-dir={tempfile.mkdtemp()}"]
    browser = subprocess.Popen(["chromium", *flags, f"--app=http://localhost:{PORT}/"], **QUIET)
    results.append(attempt())
    print(results[-1], flush=True)
    browser.terminate()
    browser.wait()
print(f"{name}: {results.count('exact')} of {times} exact")
sys.exit(results.count("exact") < len(results))
