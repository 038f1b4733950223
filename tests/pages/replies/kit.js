// The parts from which a case builds its reply, with the labels of relay's built-in profiles.

export const skins = {
  "chatgpt-web": { title: "ChatGPT", box: "Chat with ChatGPT", send: "Send prompt", stop: "Stop streaming", you: "You said:", app: "ChatGPT said:", copy: "Copy response" },
  "claude-web": { title: "Claude", box: "Write your prompt to Claude", send: "Send message", stop: "Stop response", you: "You said: …", app: "Claude responded: …", copy: "Copy" },
  "gemini-web": { title: "Google Gemini", box: "Enter a prompt for Gemini", send: "Send message", stop: "Stop response", you: "You said", app: "Gemini said", copy: "Copy", body: 'role="group" class="markdown-main-panel"' },
};
export const skin = {};
export const [log, dock, send] = ["log", "dock", "send"].map((id) => document.getElementById(id));

export const ANSWER = "Pick **SQLite**: one machine is enough for this load.";
export const HALF = "Three things decide it.\n\nFirst, writes are rare. Second, the one that matters most is";
// It is cut off between two sentences, so its words give nothing away.
export const OPENING = "Three things decide it.\n\nFirst, writes are rare.";
export const REASONING = "The user wants a store, so let me weigh the load first.\n\nPostgres looks safer, but it needs a server.\n\nThen again nobody there can run one, and writes are rare.";
export const RIVALS = ["Pick SQLite, since one machine is enough.\n\nVERDICT: sqlite", "Pick Postgres, since you will outgrow one machine.\n\nVERDICT: postgres"];
export const REPORT = "SQLite wins on cost and on upkeep.";

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
export const working = (on) => (send.textContent = on ? skin.stop : skin.send);

export function add(parent, html) {
  parent.insertAdjacentHTML("beforeend", html);
  log.scrollTop = log.scrollHeight;
  return parent.lastElementChild;
}

export const message = (parent = log) => add(parent, `<article><h6 class="unseen">${skin.app}</h6></article>`);
export const body = (parent) => add(parent, `<div ${skin.body ?? ""}></div>`);
const paragraph = (text) => `<p>${text.replace(/\*\*(.+?)\*\*/g, "<strong>$1</strong>")}</p>`;

// Streams a paragraph at a time. A block that starts with `<` is HTML.
export async function stream(parent, text) {
  for (const block of text.split("\n\n")) {
    add(parent, block.startsWith("<") ? block : paragraph(block));
    await sleep(250);
  }
  return parent;
}

export function copyButton(parent, text, label = skin.copy) {
  add(parent, `<button>${label}</button>`).onclick = () => navigator.clipboard.writeText(text);
}

export function actions(parent, text) {
  const row = add(parent, '<div role="group" aria-label="Response actions"></div>');
  copyButton(row, text);
  add(row, "<button>Good response</button>");
  return row;
}

// A whole message: `shown` on the screen, and `copied` from its Copy button.
export async function say(parent, shown, copied = shown) {
  await stream(body(parent), shown);
  return actions(parent, copied);
}

export const think = (parent, text = REASONING) =>
  stream(add(parent, '<div><button aria-expanded="true">Thought for 4 seconds</button><div></div></div>').lastChild, text);

export const panel = () => add(document.body, `<aside><h1>Store comparison</h1><p>${REPORT}</p></aside>`);
