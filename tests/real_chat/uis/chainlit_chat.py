import chainlit as cl
from answer import words


@cl.on_message
async def respond(prompt):
    reply = cl.Message(content="")
    async for word in words(prompt.content):
        await reply.stream_token(word)
    await reply.send()
