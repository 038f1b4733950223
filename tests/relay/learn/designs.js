// Chat pages that share nothing in how they are built. The address's fragment names the design.
// The server records each prompt, and the name of any button that relay had no business pressing.

const post = async (path, body) => (await fetch(path, { method: "POST", body })).text();
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const one = (selector) => document.querySelector(selector);
const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
const icon = '<svg width="14" height="14" aria-hidden="true"><circle cx="7" cy="7" r="6"/></svg>';
const clock = () => new Date().toLocaleTimeString("en-GB");

function html(markdown) {
  const block = (text) => {
    if (text.startsWith("```")) return design.code(text.replace(/\n?```\n?/g, ""));
    if (text.startsWith("## ")) return `<h2>${text.slice(3)}</h2>`;
    return text.startsWith("- ") ? `<ul>${text.replace(/^- (.*)$/gm, "<li>$1</li>")}</ul>` : `<p>${text}</p>`;
  };
  return escaped(markdown).replace(/\*\*(.+?)\*\*/g, "<strong>$1</strong>").split("\n\n").map(block).join("");
}

// `page` holds the thread and the composer, `mine` and `theirs` are messages, and `work` shows or hides a sign of work.
const designs = {
  // Generated class names, an editable div, a search box, and icon buttons that only a tip explains.
  icons: {
    page: `<input type="search" placeholder="Search"><div data-thread class="k3j9x"></div>
      <div class="p0q1w"><div data-composer contenteditable="true" class="z8m2c"></div>
      <button data-stray="attach" class="b7n4v">${icon}</button><button data-send class="b7n4v s5d6f">${icon}</button></div>`,
    key: "Enter",
    mine: (text) => `<div class="m1a2b u9y8t">${text}</div>`,
    theirs: `<div class="m1a2b r4e3w"><div data-text></div></div><div>
      <button data-stray="delete" data-tip="Delete" class="b7n4v d2f3g">${icon}</button>
      <button data-copy data-tip="Copy" class="b7n4v c6v7b">${icon}</button></div>`,
    work: (on) => (one("[data-send]").className = on ? "b7n4v h1j2k" : "b7n4v s5d6f"),
  },
  // No button at all, Ctrl+Enter to send, a line that shows while it works, and a name and a time in each message.
  japanese: {
    page: `<div data-thread></div><div id="state"></div><textarea data-composer placeholder="ここに入力"></textarea>`,
    key: "Ctrl+Enter",
    mine: (text) => `<section class="hatsugen migi"><div>あなた</div><div class="honbun">${text}</div></section>`,
    get theirs() {
      return `<section class="hatsugen hidari"><div>助手</div><div data-text class="honbun"></div><div>${clock()}</div></section>`;
    },
    work: (on) => (one("#state").innerHTML = on ? '<div class="tenten">返信を書いています</div>' : ""),
  },
  // Both sides' messages are alike, the reply quotes the prompt, only Enter sends, and a link opens a new chat.
  alike: {
    page: `<a href="#alike" data-fresh>New conversation</a><ol data-thread></ol><textarea data-composer></textarea><button data-stray="clear">Clear</button>`,
    key: "Enter",
    quotes: true,
    mine: (text) => `<li class="line" style="list-style: none">${text}</li>`,
    theirs: `<li data-text class="line" style="list-style: none"></li>`,
    work: (on) => (one("[data-composer]").disabled = on),
  },
  // No element of the tree stands for a reply, only a button sends, and nothing at all shows work.
  flat: {
    page: `<main data-thread></main><form><textarea data-composer></textarea><button type="button" data-send>Go</button></form>`,
    mine: (text) => `<div class="question">${text}</div>`,
    theirs: `<div data-text role="none"></div>`,
    work: () => {},
  },
  // Every message is an alert and has a time, the composer's frame claims to be a text box, and code has only a class.
  spoken: {
    page: `<div data-thread></div><div role="textbox" aria-label="Input"><textarea data-composer></textarea></div>`,
    key: "Enter",
    mine: (text) => `<section class="right"><time class="when">${clock()}</time><div role="alert">${text}</div></section>`,
    code: (text) => `<div class="code-block" style="position: relative">${text}<button data-stray="run">Run</button></div>`,
    theirs: `<section class="left"><div data-text role="alert"></div></section>`,
    work: (on) => (one("[data-composer]").readOnly = on),
  },
  // Both sides' messages are alike, in a container that joins the tree only once the probes have filled it.
  scrolling: {
    page: `<main id="app"><div data-thread style="height: auto"></div><textarea data-composer></textarea></main>`,
    key: "Enter",
    mine: (text) => `<section class="bubble">${text}</section>`,
    theirs: `<section data-text class="bubble"></section>`,
    work(on) {
      one("[data-composer]").readOnly = on;
      if (one("[data-thread]").children.length > 4) one("[data-thread]").style.height = "50px";
    },
  },
  // Only a name in a row of its own opens a reply, and a counter follows its last paragraph.
  named: {
    page: `<main data-thread></main><textarea data-composer></textarea>`,
    key: "Enter",
    mine: (text) => `<section class="row">${text}</section>`,
    theirs: `<section class="row">Bot</section>
      <section class="row"><div data-text role="none"></div><section class="pager">1 / 1</section></section>`,
    work: (on) => (one("[data-composer]").readOnly = on),
  },
  // Two boxes that are equally likely to be the composer.
  twins: {
    page: `<div data-thread></div><textarea data-composer id="left"></textarea><textarea id="right"></textarea>`,
    key: "Enter",
    mine: (text) => `<div>${text}</div>`,
    theirs: `<div data-text class="answer"></div>`,
    work: (on) => (one("[data-composer]").readOnly = on),
  },
};

const design = { code: (text) => `<pre><code>${text}</code></pre>`, ...designs[location.hash.slice(1)] };
document.body.innerHTML = design.page;
const [thread, composer] = [one("[data-thread]"), one("[data-composer]")];
const field = composer.isContentEditable ? "innerText" : "value";
let latest = "";

async function send() {
  const prompt = composer[field].trim();
  if (!prompt) return post("/stray", "send");
  composer[field] = "";
  thread.insertAdjacentHTML("beforeend", design.mine(escaped(prompt)));
  design.work(true);
  latest = await post(design.quotes ? "/quote" : "/prompt", prompt);
  thread.insertAdjacentHTML("beforeend", design.theirs);
  const text = [...thread.querySelectorAll("[data-text]")].at(-1);
  for (let share = 1; share <= 8; share++) {
    await sleep(200);
    text.innerHTML = html(latest.slice(0, (latest.length * share) / 8));
    thread.scrollTop = thread.scrollHeight;
  }
  design.work(false);
}

composer.onkeydown = (event) => {
  if (`${event.ctrlKey ? "Ctrl+" : ""}${event.key}` !== design.key) return;
  event.preventDefault();
  send();
};

document.onclick = ({ target }) => {
  const data = target.closest("button, a")?.dataset ?? {};
  if ("fresh" in data) thread.replaceChildren();
  if ("send" in data) send();
  if ("copy" in data) navigator.clipboard.writeText(latest);
  if ("stray" in data) post("/stray", data.stray);
};

document.onmouseover = ({ target }) => {
  one("[role=tooltip]")?.remove();
  const tip = target.closest("button")?.dataset.tip;
  if (tip) document.body.insertAdjacentHTML("beforeend", `<div role="tooltip">${tip}</div>`);
};

document.title = `Design ${location.hash.slice(1)}`;
