"""The scripted answer that every UI here gives. Each exchange is added to the file that EXCHANGES names."""

import asyncio
import json
import os
import random
import re


def answer(prompt):
    a, b, c = ("".join(random.choices("abcdef", k=5)) for _ in range(3))
    reply = f"Reply {a} is **bold** and slow. 日本語も\n\n- one of {b}\n- two\n\nIt ends at {c}."
    with open(os.environ["EXCHANGES"], "a") as file:
        print(json.dumps([prompt, reply]), file=file)
    return reply


async def words(prompt):
    for word in re.findall(r"\S+\s*", answer(prompt)):
        await asyncio.sleep(0.08)
        yield word
