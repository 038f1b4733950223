import panel as pn
from answer import words


async def respond(prompt, user, instance):
    reply = ""
    async for word in words(prompt):
        reply += word
        yield reply


pn.chat.ChatInterface(callback=respond).servable(title="Panel chat")
