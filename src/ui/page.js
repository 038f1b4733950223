// Keeps the page in step with the ledger, and sends its forms. The server renders everything that is shown.

/** @typedef {{ gone: string[] | null, parts: [id: string, before: string | null, html: string][] }} Patch */
/** @typedef {{ title: string, state: string, patch: Patch }} Update */

const RECONNECT_MS = 2000;
/** Longer than a double click. */
const SETTLE_MS = 800;
const main = element("main");
const offline = element("offline");
const unsent = element("unsent");
/** The same in every post of this page, so that repeating one starts no second run. */
const pageKey = crypto.getRandomValues(new Uint32Array(4)).join("-");
let lastPost = -Infinity;
let postsInFlight = 0;

/** @param {string} id */
function element(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Makes `node` hold what `model` holds. Nodes are kept where they can be, and with them the focus, a selection,
 * typed text and open folds.
 * @param {Node} node
 * @param {Node} model
 */
function morph(node, model) {
  const olds = [...node.childNodes];
  const news = [...model.childNodes];
  olds.slice(news.length).forEach((old) => old.remove());
  news.forEach((fresh, index) => {
    const old = olds[index];
    if (!old) {
      node.appendChild(fresh);
    } else if (old.nodeName !== fresh.nodeName) {
      old.replaceWith(fresh);
    } else if (old instanceof Element && fresh instanceof Element) {
      for (const name of old.getAttributeNames()) {
        if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
      }
      for (const { name, value } of fresh.attributes) {
        if (old.getAttribute(name) !== value) old.setAttribute(name, value);
      }
      morph(old, fresh);
    } else if (old.nodeValue !== fresh.nodeValue) {
      old.nodeValue = fresh.nodeValue;
    }
  });
}

/** @param {Update} update */
function apply({ title, patch: { gone, parts } }) {
  const root = document.documentElement;
  const wasAtEnd = scrollY > 0 && root.scrollHeight - scrollY - innerHeight < 40;
  const showsEnd = wasAtEnd || isInView(document.getElementById("summing-up"));
  const hadSummary = document.getElementById("summary") !== null;
  const named = new Set(parts.map(([id]) => id));
  const unwanted = gone?.map(element) ?? [...main.children].filter((part) => !named.has(part.id));
  unwanted.forEach((part) => part.remove());
  for (const [id, before, html] of parts) {
    const part = document.getElementById(id) ?? newPart(id);
    const next = before === null ? main.firstElementChild : element(before).nextElementSibling;
    if (part !== next) main.insertBefore(part, next);
    morph(part, Object.assign(document.createElement("template"), { innerHTML: html }).content);
    localize(part);
  }
  document.title = `${title} · relay`;
  restoreTyping();
  const summary = document.getElementById("summary");
  if (summary && !hadSummary && showsEnd) summary.scrollIntoView();
  else if (wasAtEnd && !summary) scrollTo(0, root.scrollHeight);
}

/**
 * What appears just after a click cannot be pressed yet, or a double click would answer a question unread.
 * @param {string} id
 */
function newPart(id) {
  const part = Object.assign(document.createElement("div"), { id, className: "part" });
  const wait = lastPost + SETTLE_MS - performance.now();
  if (wait > 0 && id !== "controls") {
    part.inert = true;
    setTimeout(() => (part.inert = false), wait);
  }
  return part;
}

/** @param {Element | null} part */
function isInView(part) {
  const box = part?.getBoundingClientRect();
  return box !== undefined && box.bottom > 0 && box.top < innerHeight;
}

/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Field */

/**
 * The fields whose values outlive a reload, each with its key in the tab's storage.
 * @param {ParentNode} scope
 * @returns {[string, Field][]}
 */
function keptFields(scope) {
  const fields = /** @type {NodeListOf<Field>} */ (scope.querySelectorAll("[name]:not(button, [type=hidden], [type=password], [type=file])"));
  return [...fields].map((field) => [`${location.pathname} ${field.closest(".part")?.id} ${field.name}`, field]);
}

/** Puts back what was typed. A reply whose request has gone is shown apart, so that it is not lost. */
function restoreTyping() {
  const fields = new Map(keptFields(main));
  for (const [key, value] of Object.entries(sessionStorage)) {
    const field = fields.get(key);
    if (field instanceof HTMLInputElement && field.type === "checkbox") {
      field.checked = value === "true";
    } else if (field) {
      if (field.value !== value) field.value = value;
    } else if (key.startsWith(`${location.pathname} request-`) && value.trim() && postsInFlight === 0) {
      const kept = /** @type {HTMLTextAreaElement} */ (unsent.querySelector("textarea"));
      [kept.value, kept.dataset.key, kept.hidden, unsent.hidden] = [value, key, false, false];
      say(unsent, "This request was answered elsewhere, or is no longer open. Your text was not sent:");
    }
  }
}

/** Marks the word that a search found, in the turn that its link names, and shows it. */
function markSearchHit() {
  const query = new URLSearchParams(location.search);
  const [word, id] = [query.get("mark"), location.hash.slice(1)];
  if (!word || !id) return;
  // The word may be in any attempt at the turn. An input stands only in the prompts that it went into.
  const cards = document.querySelectorAll(`[id="${CSS.escape(id)}"], [id^="${CSS.escape(id.replace(/-1$/, "-"))}"]`);
  const inside = ["prompt", "input"].includes(query.get("in") ?? "") ? ".sent pre" : ".prose, h1, .topic pre";
  const scopes = (query.get("in") === "input" ? [main] : [...cards]).flatMap((card) => [...card.querySelectorAll(inside)]);
  // Markup in the word is not on the screen, and then its longest plain piece is marked.
  const pieces = word.split(/[^\p{L}\p{N}]+/u).sort((one, other) => other.length - one.length);
  const mark = markFirst(scopes, word) ?? markFirst(scopes, pieces[0] || word);
  mark?.closest("details")?.setAttribute("open", "");
  // Cards that are far down get their real height only once they are near the screen.
  const show = () => mark?.scrollIntoView({ block: "center" });
  show();
  requestAnimationFrame(() => requestAnimationFrame(show));
}

/**
 * @param {Element[]} scopes
 * @param {string} word
 */
function markFirst(scopes, word) {
  for (const scope of scopes) {
    const walker = document.createTreeWalker(scope, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      const start = walker.currentNode.nodeValue?.indexOf(word) ?? -1;
      if (start < 0) continue;
      const [range, mark] = [new Range(), document.createElement("mark")];
      range.setStart(walker.currentNode, start);
      range.setEnd(walker.currentNode, start + word.length);
      range.surroundContents(mark);
      return mark;
    }
  }
  return null;
}

/** @param {ParentNode} scope */
function localize(scope) {
  for (const time of scope.querySelectorAll("time")) {
    time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  }
}

/** @param {string} state What the page shows, as the server named it. */
function follow(state) {
  /** @type {EventSource | undefined} */
  let source;
  // A browser allows six connections to a server, so hidden tabs give theirs up.
  const connect = () => {
    source?.close();
    if (document.hidden) return;
    const address = new URL(location.href);
    address.searchParams.set("since", state);
    source = new EventSource(address);
    source.onopen = () => (offline.hidden = true);
    source.onmessage = ({ data }) => {
      const update = /** @type {Update} */ (JSON.parse(data));
      apply(update);
      state = update.state;
    };
    source.onerror = () => {
      source?.close();
      offline.hidden = false;
      setTimeout(connect, RECONNECT_MS);
    };
  };
  document.addEventListener("visibilitychange", connect);
  connect();
}

/**
 * @param {HTMLElement} place A form, or the card for what has no form any more.
 * @param {string} message
 */
function say(place, message) {
  const pieces = message.split(/`([^`]*)`/);
  const code = (/** @type {string} */ textContent) => Object.assign(document.createElement("code"), { textContent });
  place.querySelector("output")?.replaceChildren(...pieces.map((piece, index) => (index % 2 ? code(piece) : piece)));
}

/**
 * @param {File} file
 * @returns {Promise<string[]>} A field that holds its bytes in Base64.
 */
function fileField(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve([`file.${file.name}`, String(reader.result).split(";base64,")[1] ?? ""]);
    reader.onerror = reject;
    reader.readAsDataURL(file);
  });
}

/**
 * Posts a form in place, so that a refusal leaves what was typed.
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button
 */
async function post(form, button) {
  if (form.ariaBusy) return;
  const entries = [...new FormData(form, button)].filter(([, value]) => typeof value === "string" || value.name);
  const bytes = entries.reduce((sum, [, value]) => sum + (value instanceof File ? value.size : 0), 0);
  const mostBytes = Number(form.querySelector("[type=file]")?.getAttribute("data-most-bytes"));
  if (bytes > mostBytes) return say(form, `The files take more than ${mostBytes / 2 ** 20} MiB. Give fewer or smaller files.`);
  const typed = keptFields(form);
  [form.ariaBusy, lastPost] = ["true", performance.now()];
  postsInFlight += 1;
  say(form, "");
  let message = "A file could not be read. Choose it again; a folder cannot be given here.";
  try {
    const fields = await Promise.all(entries.map(([name, value]) => (value instanceof File ? fileField(value) : [name, value])));
    message = "relay ui did not answer. Check that it is still running.";
    const response = await fetch(form.action, { method: "POST", body: new URLSearchParams([...fields, ["key", pageKey]]) });
    if (response.ok) typed.forEach(([key]) => sessionStorage.removeItem(key));
    const next = response.headers.get("location");
    // The form stays busy until the next page has come.
    if (next) return location.assign(next);
    if (response.ok) form.reset();
    form.classList.toggle("done", response.ok);
    message = await response.text();
  } catch {
    // The message above stands.
  }
  form.ariaBusy = null;
  postsInFlight -= 1;
  if (!form.isConnected && message) unsent.hidden = false;
  if (form.isConnected || message) say(form.isConnected ? form : unsent, message);
  restoreTyping();
}

/** @param {HTMLButtonElement} button */
async function copy(button) {
  const prompt = /** @type {HTMLElement} */ (button.closest(".request")?.querySelector(".carry"));
  try {
    await navigator.clipboard.writeText(prompt.textContent ?? "");
    button.textContent = "Copied";
  } catch {
    // Browsers offer no clipboard over plain HTTP to another host.
    getSelection()?.selectAllChildren(prompt);
    button.textContent = "Selected: copy it now";
  }
}

document.addEventListener("submit", (event) => {
  if (event.target instanceof HTMLFormElement && event.target.method === "post") {
    event.preventDefault();
    post(event.target, event.submitter);
  }
});

document.addEventListener("click", ({ target }) => {
  const button = target instanceof Element ? target.closest("button") : null;
  if (button?.classList.contains("copy")) copy(button);
  const field = button?.form?.elements.namedItem(button.dataset.field ?? "");
  if (button && field instanceof HTMLSelectElement) {
    field.value = button.value;
    field.dispatchEvent(new Event("input", { bubbles: true }));
    field.focus();
  }
});

main.addEventListener("input", ({ target }) => {
  const [key, field] = keptFields(main).find(([, field]) => field === target) ?? [];
  if (!key || !field) return;
  // Removing it first leaves no older text behind when this one is too long for the storage.
  sessionStorage.removeItem(key);
  sessionStorage.setItem(key, field instanceof HTMLInputElement && field.type === "checkbox" ? String(field.checked) : field.value);
});

unsent.querySelector("button")?.addEventListener("click", () => {
  const kept = /** @type {HTMLTextAreaElement} */ (unsent.querySelector("textarea"));
  sessionStorage.removeItem(kept.dataset.key ?? "");
  unsent.hidden = kept.hidden = true;
  restoreTyping();
});

// A page that comes back from the browser's history has a used key, and a busy form.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
addEventListener("load", markSearchHit);

localize(document);
restoreTyping();
const { state } = element("top").dataset;
if (state) follow(state);
