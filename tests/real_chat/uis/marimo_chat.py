import marimo

app = marimo.App(app_title="Marimo chat")


@app.cell
def _():
    import marimo as mo
    from answer import words

    async def respond(messages, config):
        async for word in words(messages[-1].content):
            yield word

    mo.ui.chat(respond)
