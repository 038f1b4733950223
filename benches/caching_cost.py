"""The input of a 10-round debate and its summary, billed by the rules of Anthropic's prompt cache.

Usage: caching_cost.py RELAY_BINARY PEERS_PYTHON. Exits 1 if relay's costs more than half of AutoGen's.

A request that asks for caching stores its messages, if they have at least 1,024 tokens, at 1.25 times the input price.
It reads the longest stored run of messages that it starts with at 0.1 times. A request that does not ask pays in full.
Four characters count as a token, and no entry expires, as when each seat speaks at least every five minutes.
"""

import json
import math
import sys
from pathlib import Path
from typing import Any

from instant_server import FILLER, Handler, Server
from measure import Bench, api, debate, within

RELAY, PYTHON = sys.argv[1:]
ROUNDS, FEWEST_TOKENS = 10, 1024
# Dollars for a million tokens, as for Claude Sonnet.
INPUT, READ, WRITE = 3.0, 0.3, 3.75

Messages = tuple[tuple[str, str], ...]


def tokens(messages: Messages) -> int:
    return sum(len(text) // 4 for _, text in messages)


class BillingServer(Server):
    def __init__(self) -> None:
        super().__init__()
        self.RequestHandlerClass = BillingHandler
        self.stored: set[Messages] = set()
        self.dollars, self.tokens = 0.0, 0

    def bill(self, request: dict[str, Any]) -> dict[str, int]:
        turns = ((message["role"], message["content"]) for message in request["messages"])
        messages = (("system", request.get("system", "")), *turns)
        read = written = 0
        if "cache_control" in request and tokens(messages) >= FEWEST_TOKENS:
            read = max((tokens(start) for start in self.stored if messages[: len(start)] == start), default=0)
            written = tokens(messages) - read
            self.stored.add(messages)
        plain = tokens(messages) - read - written
        self.dollars += (plain * INPUT + read * READ + written * WRITE) / 1e6
        self.tokens += tokens(messages)
        return {"input_tokens": plain, "cache_read_input_tokens": read, "cache_creation_input_tokens": written}


class BillingHandler(Handler):
    server: BillingServer

    def answer(self, number: int, body: bytes) -> None:
        usage = self.server.bill(json.loads(body))
        if not self.path.endswith("/messages"):
            super().answer(number, body)
            return
        content = [{"type": "text", "text": f"REPLY-{number} {FILLER}"}]
        message = {"content": content, "stop_reason": "end_turn", "usage": usage | {"output_tokens": 500}}
        self.reply(200, "application/json", json.dumps(message))


with BillingServer() as ours, BillingServer() as theirs:
    bench = Bench({"model": api(ours.url) | {"protocol": "anthropic", "price": {"input": INPUT, "output": 0}}})
    run = json.loads(bench.run(*debate(RELAY, ROUNDS), "--json").output)
    bench.run(PYTHON, str(Path(__file__).resolve().parent / "peers/autogen_job.py"), theirs.url, str(ROUNDS))
assert ours.calls == theirs.calls == 2 * ROUNDS + 1
assert math.isclose(run["usage"]["cost"], ours.dollars), "relay records another cost"
print(f"input tokens: relay {ours.tokens}, AutoGen {theirs.tokens}")
sys.exit(0 if within("input cost against AutoGen's (US cents)", ours.dollars * 100, theirs.dollars * 100, 0.5) else 1)
