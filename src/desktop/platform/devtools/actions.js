// Working the page, with no system focus, pointer or clipboard. This runs in the page after tree.js.

/** How long a Copy button may take to copy. */
const COPY_MILLISECONDS = 2000;
/** For how long after a press a late copy is still kept off the clipboard. */
const DIVERT_MILLISECONDS = 30_000;
/** How many levels above the composer its file input may be. One further off has some other use. */
const INPUT_LEVELS = 8;

/** Whether the keys and pointer movements that come now are relay's. */
let isOwnInput = false;
/** @type {number | null} */
let personAt = null;
/** Takes what the page copies, in place of the clipboard. @type {{ take: (text: string) => void, until: number } | null} */
let diversion = null;

/** @type {(event: Event) => void} */
const notePerson = (event) => {
  if (!event.isTrusted || isOwnInput) return;
  personAt = performance.now();
  // What they go on to copy is for their clipboard.
  if (event.type.endsWith("down")) diversion = null;
};

/** Has `diverted` stand in for one of the page's ways of copying, while relay awaits a copy.
 * @type {(owner: any, method: string, diverted: (take: (text: string) => void, value: any) => unknown) => void} */
const divert = (owner, method, diverted) => {
  const original = owner?.[method];
  if (!original) return;
  owner[method] = (/** @type {unknown[]} */ ...values) =>
    (diversion && performance.now() < diversion.until && diverted(diversion.take, values[0])) || original.apply(owner, values);
};

const prepared = new WeakSet();

/** The page, and each frame that relay works in, has its own input and its own clipboard calls. @type {(page: Document) => void} */
const prepare = (page) => {
  const view = page.defaultView;
  if (!view || prepared.has(page)) return;
  prepared.add(page);
  for (const kind of ["keydown", "pointerdown", "pointermove", "wheel"]) view.addEventListener(kind, notePerson, { capture: true, passive: true });
  divert(view.navigator.clipboard, "writeText", async (take, text) => take(String(text)));
  divert(view.navigator.clipboard, "write", async (take, /** @type {ClipboardItem[]} */ items) => {
    const item = items.find((each) => each.types.includes("text/plain"));
    if (item) take(await (await item.getType("text/plain")).text());
  });
  divert(page, "execCommand", (take, command) => {
    if (String(command).toLowerCase() !== "copy") return false;
    const [source, selection, clipboardData] = [page.activeElement ?? page, page.getSelection(), new DataTransfer()];
    const inField = isField(source) ? source.value.slice(source.selectionStart ?? 0, source.selectionEnd ?? 0) : "";
    const [text, holder] = inField ? [inField, source] : [String(selection), selection?.anchorNode?.parentElement ?? source];
    take(offer(holder, "copy", clipboardData) ? clipboardData.getData("text/plain") : text);
    return true;
  });
};
prepare(document);

/** Whether the page dealt with the event itself. @type {(node: Node, kind: string, data: DataTransfer) => boolean} */
const offer = (node, kind, clipboardData) =>
  !node.dispatchEvent(new ClipboardEvent(kind, { clipboardData, bubbles: true, cancelable: true, composed: true }));

/** The element that is, or holds, the node. @type {(number: number) => HTMLElement} */
const elementOf = (number) => {
  const element = lineOf(nodeOf(number)).find(isElement);
  if (!element) throw GONE;
  prepare(element.ownerDocument);
  return element;
};

/** Gives the page's own focus to a text box, or to the one that a wrapper holds. @type {(number: number) => Promise<HTMLElement>} */
const focused = async (number) => {
  const outer = elementOf(number);
  const inner = isField(outer) || outer.isContentEditable ? null : outer.querySelector("textarea, input, [contenteditable]");
  const box = isElement(inner) ? inner : outer;
  if (!box.matches(":focus")) {
    box.focus();
    // An editor learns where the caret is from an event that is queued.
    await new Promise((resolve) => ownTimeout(resolve));
  }
  return box;
};

/** What the browser does with a paste that the page leaves to it. Its own insertion takes 18 s for 100,000 characters.
 * @type {(box: HTMLElement, text: string) => void} */
const write = (box, text) => {
  const lines = text.split(/\r\n|\r|\n/);
  if (isField(box)) {
    box.setRangeText(box.maxLength < 0 ? text : text.slice(0, box.maxLength), 0, box.value.length, "end");
  } else {
    const model = box.querySelector(":scope > :is(p, div)");
    const keepsSpacing = getComputedStyle(box).whiteSpaceCollapse !== "collapse";
    const paragraph = (/** @type {string} */ line) => {
      const element = document.createElement(model?.localName ?? "div");
      if (!keepsSpacing) element.style.whiteSpace = "pre-wrap";
      element.append(line || document.createElement("br"));
      return element;
    };
    const content = new DocumentFragment();
    if (keepsSpacing && !model) content.append(lines.join("\n"));
    else lines.forEach((line) => content.append(paragraph(line)));
    box.replaceChildren(content);
    box.focus();
    box.ownerDocument.getSelection()?.setPosition(box, box.childNodes.length);
  }
  box.dispatchEvent(new InputEvent("input", { inputType: "insertFromPaste", bubbles: true, composed: true }));
};

/** @type {(input: HTMLInputElement, file: File) => boolean} */
const accepts = (input, file) => {
  const fits = (/** @type {string} */ kind) =>
    kind.startsWith(".") ? file.name.toLowerCase().endsWith(kind) : file.type.startsWith(kind.replace(/\*.*/, ""));
  return !input.disabled && input.accept.toLowerCase().split(",").some((kind) => fits(kind.trim()));
};

const acting = {
  /** @type {(number: number, text: string, html: string | null) => Promise<void>} */
  async insert(number, text, html) {
    const [box, data] = [await focused(number), new DataTransfer()];
    data.setData("text/plain", text);
    if (html !== null) data.setData("text/html", html);
    if (!offer(box, "paste", data)) write(box, text);
  },

  /** @type {(number: number, name: string, type: string, base64: string) => Promise<void>} */
  async attach(number, name, type, base64) {
    const [binary, data] = [atob(base64), new DataTransfer()];
    const bytes = new Uint8Array(binary.length).map((_, place) => binary.charCodeAt(place));
    const [box, file] = [await focused(number), new File([bytes], name, { type })];
    data.items.add(file);
    const holders = lineOf(box).slice(1, INPUT_LEVELS + 1).filter(isElement);
    const inputs = holders.flatMap((holder) => [...holder.querySelectorAll("input")]);
    const input = inputs.find((each) => each.type === "file" && accepts(each, file));
    if (!input) return void offer(box, "paste", data);
    input.files = data.files;
    for (const kind of ["input", "change"]) input.dispatchEvent(new Event(kind, { bubbles: true }));
  },

  /** Says whether keys would now reach the text box. @type {(number: number) => Promise<boolean>} */
  focus: async (number) => (await focused(number)).matches(":focus"),

  /** @type {(isOwn: boolean) => void} */
  ownInput: (isOwn) => void (isOwnInput = isOwn),

  /** @type {(number: number) => void} */
  press(number) {
    const [element, how] = [elementOf(number), { bubbles: true, cancelable: true, composed: true, pointerType: "mouse" }];
    for (const kind of ["pointerdown", "mousedown", "pointerup", "mouseup", "click"]) {
      if (!element.matches(":disabled")) element.dispatchEvent(new PointerEvent(kind, how));
    }
  },

  /** @type {(number: number) => Promise<string | null>} */
  copy: (number) =>
    new Promise((take) => {
      diversion = { take, until: performance.now() + DIVERT_MILLISECONDS };
      ownTimeout(take, COPY_MILLISECONDS, null);
      acting.press(number);
    }),

  /** Left, top, right and bottom of what is in sight of it. @type {(number: number) => number[]} */
  reveal(number) {
    const [node, range] = [nodeOf(number), new Range()];
    elementOf(number).scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
    const isRun = isText(node) && node.isConnected;
    if (isRun) range.selectNode(node);
    const { left, top, right, bottom } = (isRun ? range : elementOf(number)).getBoundingClientRect();
    return [left, top, right, bottom].map(Math.round);
  },

  personIdle: () => (personAt === null ? null : Math.round(performance.now() - personAt)),
};

/** The one way in. A text may end in half a character, which relay could not read.
 * @type {(method: string, values: unknown[]) => Promise<string>} */
const call = async (method, values) => {
  const whole = (/** @type {string} */ _, /** @type {unknown} */ value) => (typeof value === "string" ? value.toWellFormed() : value);
  try {
    const done = (await /** @type {any} */ ({ ...watching, ...reading, ...acting })[method](...values)) ?? null;
    const text = JSON.stringify({ done });
    return /\\ud[89a-f]/.test(text) ? JSON.stringify({ done }, whole) : text;
  } catch (error) {
    return JSON.stringify(error === GONE ? "gone" : { failed: String(error) }, whole);
  }
};

Object.defineProperty(globalThis, Symbol.for("relay 2"), { value: call });
