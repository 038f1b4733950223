"""Calls every tool through the official Python SDK. Usage: sdk.py RELAY_BINARY auto|legacy."""

import asyncio
import json
import os
import sys
from typing import Any, Literal

from mcp import Client, StdioServerParameters
from mcp.types import TextContent, TextResourceContents


async def exercise(client: Client) -> None:
    untried = {tool.name for tool in (await client.list_tools()).tools}

    async def call(tool: str, **arguments: object) -> Any:
        untried.discard(tool)
        result = await client.call_tool(tool, arguments)
        block = result.content[0]
        assert not result.is_error and isinstance(block, TextContent), result
        return json.loads(block.text)

    apps = {app["name"]: app for app in (await call("list_apps"))["apps"]}
    assert apps["echo"]["ready"], apps
    sent = await call("send_prompt_to_app", app="echo", prompt="こだま", submit=True, wait_for_reply=True)
    assert (sent["status"], sent["reply"]) == ("answered", "こだま"), sent

    seats = {"pro": "echo", "con": "echo"}
    run = (await call("start_relay", script="debate", topic="Tabs", seats=seats, submit=True))["run"]
    ended = await call("wait_relay", run=run)
    assert (ended["status"], ended["turns"]) == ("finished", 6) and ended["summary_by"] in seats, ended
    assert (await call("search_relays", query="tabs"))["hits"][0]["run"] == run
    held = await call("start_relay", topic="Spaces", seats=seats)
    assert held["status"] == "waiting_for_approval", held
    assert (await call("say_in_relay", run=held["run"], text="Be brief."))["ok"]
    again = await call("continue_relay", run=run, text="Why?", files={"a.md": "Because."}, submit=True)
    assert (await call("wait_relay", run=again["run"]))["continues"] == run
    assert (await call("stop_relay", run=held["run"]))["runs"][0]["status"] == "stopped"

    number = (await call("relay_send", message="手紙", sender="desktop"))["id"]
    assert (await call("relay_status"))["unread"] == 1
    (resource,) = (await client.list_resources()).resources
    (latest,) = (await client.read_resource(str(resource.uri))).contents
    assert isinstance(latest, TextResourceContents) and latest.text == "1. [Desktop]: 手紙", latest
    assert (await call("relay_fetch", reader="code"))["message"] == "手紙"
    assert (await call("relay_read", id=number))["message"] == "手紙"
    assert await call("relay_clear") == {"ok": True, "deleted": 1}
    assert not untried, untried


async def main(relay: str, mode: Literal["auto", "legacy"]) -> None:
    server = StdioServerParameters(command=relay, args=["mcp", "--client", "code"], env=dict(os.environ))
    async with Client(server, mode=mode) as client:
        await exercise(client)
        print(client.protocol_version)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], "legacy" if sys.argv[2] == "legacy" else "auto"))
