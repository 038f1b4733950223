"""Every MCP tool at three sizes.

Usage: mcp_tools_speed.py RELAY_BINARY [SIZE SIZE SIZE]. Exits 1 if a target is missed.
measure_sizes.py has the method.
"""

import sys
from base64 import b64encode
from collections.abc import Iterator

from measure_sizes import RELAY, Home, Timing, measure, prose

listed: set[str] = set()


def long_run(home: Home) -> Iterator[Timing]:
    home.run(RELAY, *home.debate, "replies.json")
    yield home.tool("wait_relay, a summary", True, run="last")
    yield home.tool("wait_relay, a transcript", True, run="last", transcript=True)
    yield home.tool("continue_relay", True, run="last", text="Why?")
    home.await_run(ending="finished")


def starts(home: Home) -> Iterator[Timing]:
    image = {"image.png": b64encode(home.image).decode()}
    for kind, given in (
        ("a long topic", {"topic": home.text}),
        ("a text", {"topic": "Short", "files": {"text.txt": home.text}}),
        ("an image", {"topic": "Short", "files_base64": image}),
    ):
        yield home.tool(f"start_relay, {kind}", True, inputs={"rounds": 1}, rehearse=True, **given)
        home.await_run(ending="finished")
    held = home.session.call("start_relay", source='seat("a", "echo"); approve("Go?");')[1]["run"]
    yield home.tool("say_in_relay", run=held, text="Be brief.")
    yield home.tool("stop_relay", run=held)


def sends(home: Home) -> Iterator[Timing]:
    for kind, others in (("one app", []), ("three apps", ["echo2", "echo3"])):
        sent = {"app": "echo", "other_apps": others, "prompt": home.text, "submit": True, "wait_for_reply": True}
        yield home.tool(f"send_prompt_to_app, {kind}", True, **sent)
        assert home.answer["status"] == "answered"


def mail(home: Home) -> Iterator[Timing]:
    home.fill_mailbox()
    yield home.tool("relay_status")
    yield home.tool("relay_fetch", reader="code", limit=1)
    yield home.tool("relay_send", True, message=prose(max(1, home.size // 20)))
    yield home.tool("relay_read", True, id=home.answer["id"])
    yield home.tool("relay_clear", True)


def looks(home: Home) -> Iterator[Timing]:
    listed.update(tool["name"] for tool in home.session.request("tools/list", {})["tools"])
    yield home.tool("search_relays", True, query="the run that the seat")
    yield home.tool("search_relays, the latest runs")
    yield home.tool("list_apps")


timed, met = measure([long_run, starts, sends, mail, looks])
assert listed == {name.split(",")[0] for name in timed}, "a tool is not timed"
sys.exit(not met)
