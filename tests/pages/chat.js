// A chat app that can misbehave in the ways that real ones do. The test's server gives it its options, a list of
// steps for each reply, and further steps at any time. It tells the server what it was sent and what it showed.

const post = async (path, body) => (await fetch(path, { method: "POST", body: JSON.stringify(body) })).json();
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const report = (event, detail = null) => post("/event", { event, detail, at: Date.now() });

const options = await post("/options", null);
const labels = { composer: "Message", send: "Send", stop: "Stop", reply: "Assistant", copy: "Copy", ...options.labels };
const [nav, thread, notices, form] = ["nav", ".thread", ".notices", "form"].map((name) => document.querySelector(name));

const tab = String(Math.random());
let messages = JSON.parse(sessionStorage.getItem("messages")) ?? [];
let otherChat = [];
let attachment = null;
let reply = null;
let stopped = false;
let release = () => {};
let released = 0;
let finishedAt = 0;

function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, value));
  element.append(...children);
  return element;
}

function button(label, onclick) {
  return Object.assign(make("button", { type: "button" }, label), { onclick });
}

const COPY = {
  writeText: (text) => navigator.clipboard.writeText(text),
  write: (text) => navigator.clipboard.write([new ClipboardItem({ "text/html": "<b>rich</b>", "text/plain": text })]),
  async selection(text) {
    const field = document.body.appendChild(make("textarea", {}, text));
    field.select();
    document.execCommand("copy");
    field.remove();
  },
  async event(text) {
    const fill = (event) => [event.preventDefault(), event.clipboardData.setData("text/plain", text)];
    document.addEventListener("copy", fill, { once: true });
    document.execCommand("copy");
  },
};

function copyButton(text) {
  return button(labels.copy, async () => {
    if (options.copiesLate) await Promise.all([report("copying"), sleep(options.copiesLate)]);
    if (options.copy !== "dead") await COPY[options.copiesBy ?? "writeText"](text()).finally(() => report("copied"));
  });
}

function inline(text) {
  return text.split(/(\*\*.+?\*\*|`.+?`|\[.+?\]\(.+?\))/).map((piece, index) => {
    const link = piece.match(/^\[(.+)\]\((.+)\)$/);
    if (index % 2 === 0) return piece;
    if (link) return make("a", { href: link[2] }, link[1]);
    return piece[0] === "`" ? make("code", {}, piece.slice(1, -1)) : make("strong", {}, piece.slice(2, -2));
  });
}

function block(text) {
  const items = (tag) => make(tag, {}, ...text.split("\n").map((line) => make("li", {}, ...inline(line.replace(/^\S+ /, "")))));
  if (text.startsWith("## ")) return make("h2", {}, text.slice(3));
  if (text.startsWith("- ")) return items("ul");
  return text.startsWith("1. ") ? items("ol") : make("p", {}, ...inline(text));
}

function markdown(text) {
  return text.split(/^```(\w*\n[^]*?)\n```$/m).flatMap((piece, index) => {
    if (index % 2 === 0) return piece.trim().split("\n\n").filter(Boolean).map(block);
    const [language, ...lines] = piece.split("\n");
    const code = make("pre", {}, make("code", { class: `language-${language}` }, lines.join("\n")));
    return make("div", { class: "code" }, options.copy === "none" ? "" : copyButton(() => lines.join("\n")), code);
  });
}

function drawMessage(message) {
  if (message.from === "tool") return make("div", { class: "tool" }, message.text);
  const hasCopy = options.copy !== "none" && !message.bare && !(options.copy === "late" && message === reply);
  const actions = make("div", { class: "actions" }, hasCopy ? copyButton(() => message.text) : "");
  if (message.from === "person") {
    const shown = message.attached ? [button("Pasted text.txt")] : options.markdownPrompts ? markdown(message.text) : [message.text];
    return make("div", { class: "row" }, make("article", { "aria-label": "You" }, make("div", { class: "text" }, ...shown)), actions);
  }
  if (options.headings === "in a header") {
    const header = make("div", { role: "group" }, button("Show thinking"), make("h5", {}, labels.reply));
    return make("article", {}, header, make("div", { role: "group" }, ...markdown(message.text)), actions);
  }
  if (options.headings) {
    return make("div", { class: "row" }, make("div", { class: "turn" }, make("h5", {}, labels.reply), ...markdown(message.text)), actions);
  }
  const frame = message.frame ? make("iframe", { title: message.frame, sandbox: "", srcdoc: "<p>The real answer is in here.</p>" }) : "";
  return make("div", { class: "row" }, make("article", { "aria-label": labels.reply, class: message.class ?? "" }, ...markdown(message.text), frame), actions);
}

const rows = new WeakMap();

function draw(changed) {
  if (changed && rows.has(changed)) rows.get(changed).replaceChildren(...drawMessage(changed).childNodes);
  const shown = messages.slice(-(options.virtual ?? messages.length)).map((message) => {
    if (options.redraw || !rows.has(message)) rows.set(message, drawMessage(message));
    return rows.get(message);
  });
  const kept = new Set(shown);
  [...thread.children].filter((row) => !kept.has(row)).forEach((row) => row.remove());
  thread.append(...shown.filter((row) => !row.isConnected));
  thread.scrollTop = thread.scrollHeight;
  if (!options.history) sessionStorage.setItem("messages", JSON.stringify(messages));
}

function add(message) {
  messages.push(message);
  draw();
  return message;
}

const composer = options.editor
  ? make("div", { class: "editor", role: "textbox", contenteditable: "true", "aria-label": labels.composer })
  : make("textarea", { "aria-label": labels.composer });
// A real editor from editors/editors.js, in place of the composer and its paste handling.
const widgets = options.widget && (await import(URL.createObjectURL(new Blob([options.widget.source], { type: "text/javascript" }))));
const holder = make("div", { class: "editor" });
const widget = widgets?.[options.widget.name](holder, { role: "textbox", "aria-label": labels.composer });
const chips = make("div", { class: "chips" });
const send = button(labels.send, () => submit("button"));
const stop = button(labels.stop, () => {
  stopped = true;
  report("stopped");
  release();
});

const draft = () => widget?.text() ?? (options.editor ? [...composer.childNodes].map((line) => line.textContent).join("\n") : composer.value);

function setDraft(text) {
  if (widget) widget.clear();
  else if (options.editor) composer.replaceChildren(...text.split("\n").filter(Boolean).map((line) => make("p", {}, line)));
  else composer.value = text;
}

composer.onpaste = async (event) => {
  event.preventDefault();
  if (event.clipboardData.files.length) return options.files === "paste" && upload(event.clipboardData.files[0]);
  let text = event.clipboardData.getData("text/plain").replaceAll("\r\n", "\n");
  if (options.drops) text = text.replaceAll(options.drops, "");
  report("pasting");
  if (options.showsLate) await sleep(options.showsLate);
  if (options.readsLate) {
    await sleep(options.readsLate);
    text = await navigator.clipboard.readText();
  }
  if (text.length > options.attachesOver) {
    attachment = text;
    chips.append(button("Pasted text.txt"));
  } else {
    setDraft(draft() + text.slice(0, options.truncatesAt));
  }
  report("pasted", text);
};

// `files` is "input", "paste", "ignored", "too large" or "dropped". An upload keeps Send disabled for a moment.
const picker = make("input", { type: "file", hidden: "", accept: "image/*,.pdf" });
const files = [];
let uploads = 0;

async function upload(file) {
  if (options.files === "ignored") return;
  chips.append(make("span", { title: "File" }, file.name));
  send.disabled = ++uploads > 0;
  await sleep(1200);
  if (options.files === "too large") steps.notice(["alert", "That file is too large"]);
  else if (options.files === "dropped") chips.replaceChildren();
  else files.push({ name: file.name, type: file.type, bytes: [...new Uint8Array(await file.arrayBuffer())] });
  send.disabled = --uploads > 0;
}

picker.onchange = () => upload(picker.files[0]);

composer.onkeydown = (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  submit("key");
};

function showStop(shown) {
  if (options.stop === "none") return;
  if (shown) send.replaceWith(stop);
  else stop.replaceWith(send);
}

async function submit(how) {
  const text = attachment ?? draft();
  if (!text || options.ignoresSend === how) return;
  add({ from: "person", text, attached: attachment !== null });
  nav.replaceChildren(nav.firstChild, make("a", { href: "#" }, text.slice(0, 200)));
  if (options.retitles) document.title = text.slice(0, 30);
  setDraft("");
  chips.replaceChildren();
  [attachment, stopped] = [null, false];
  composer.disabled = options.locks ?? false;
  showStop(options.stop !== "never");
  await run(await post("/prompt", { text, how, tab, files: files.splice(0), at: Date.now() }));
  const last = reply;
  [reply, stopped, composer.disabled] = [null, false, false];
  draw(last);
  showStop(false);
  finishedAt = Date.now();
  report("finished");
}

// The rule of the quickest tool of relay's kind: poll every 500 ms, and wait 500 ms more once Stop has gone.
function pollLikeAPeer() {
  let generating = false;
  setInterval(() => {
    if (generating && !stop.isConnected) setTimeout(() => report("peer", Date.now() - finishedAt), 500);
    generating = stop.isConnected;
  }, 500);
}

const steps = {
  say(text) {
    reply ??= add({ from: "app", text: "" });
    reply.text += text;
    draw(reply);
  },
  frame: (title) => draw(Object.assign(reply, { frame: title })),
  wait: sleep,
  async hold() {
    report("holding");
    if (released === 0) await new Promise((resolve) => (release = resolve));
    released = 0;
  },
  release() {
    released = 1;
    release();
  },
  tool(text) {
    reply = null;
    add({ from: "tool", text });
  },
  message: add,
  // Runs steps a moment later, whether or not the reply has ended by then.
  later: ([milliseconds, list]) => void setTimeout(run, milliseconds, list),
  afterRequest: (list) => void post("/slow", null).then(() => run(list)),
  stop(shown) {
    if (shown) form.append(stop);
    else stop.remove();
  },
  send: showStop,
  busy: (busy) => thread.setAttribute("aria-busy", busy),
  notice: ([role, text]) => notices.append(make("div", { role, "aria-label": role === "progressbar" ? text : "" }, text)),
  clearNotices: () => notices.replaceChildren(),
  type: setDraft,
  submit: () => void submit("person"),
  switchChat(others) {
    [messages, otherChat] = [others ?? otherChat, messages];
    draw();
    showStop(reply !== null && messages.includes(reply));
  },
  keep(count) {
    options.virtual = count;
    draw();
  },
  focus: () => composer.focus(),
  count: () => report("count", messages.length),
  place([left, top, width, height]) {
    resizeTo(width, height);
    moveTo(left, top);
  },
  reload: () => location.reload(),
  go: (url) => location.assign(url),
  close: () => window.close(),
  report: (event) => report(event, draft()),
};

async function run(list) {
  for (const step of list) {
    const [name, argument] = Object.entries(step)[0];
    if (!stopped) await steps[name](argument);
  }
}

for (let number = messages.length; number < (options.history ?? 0); number++) {
  messages.push({ from: number % 2 ? "app" : "person", text: `Earlier message ${number}, with **some** markup.\n\nAnd more.` });
}
document.title = options.title;
document.body.classList.toggle("on-hover", options.copy === "hover");
nav.append(button("New chat", () => steps.switchChat([])));
form.append(chips, widget ? holder : composer, button("Stop dictation", () => report("dictation")), send);
if (options.files && options.files !== "paste") form.append(picker);
if (options.secondComposer) document.body.append(make("aside", {}, make("textarea", { "aria-label": labels.composer })));
if (options.peer) pollLikeAPeer();
draw();
report("ready");
for (;;) await run(await post("/steps", null));
