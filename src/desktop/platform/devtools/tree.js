// The page as an accessibility tree. This runs in the page after changes.js.
//
// Chromium's own tree takes seconds to search in a long thread, so this one is worked out from the DOM when asked. It
// keeps the elements that Chromium keeps, under the same names, so that one profile serves both back ends.

/** Stands for the tab, above the document that a reload replaces. */
const TAB = new DocumentFragment();
/** Thrown for a node that is no longer in the tree. */
const GONE = Symbol("gone");

/** @type {(lists: Record<string, string>) => Map<string, string>} */
const byWord = (lists) => new Map(Object.entries(lists).flatMap(([role, words]) => words.split(" ").map((word) => [word, role])));

const ARIA_ROLES = byWord({
  alert: "alert",
  button: "button switch",
  cell: "cell gridcell columnheader rowheader",
  checkbox: "checkbox radio",
  combobox: "combobox",
  dialog: "dialog alertdialog",
  heading: "heading",
  image: "img image",
  link: "link",
  list: "list listbox",
  listitem: "listitem option",
  menu: "menu menubar",
  menuitem: "menuitem menuitemcheckbox menuitemradio",
  other: "code emphasis strong deletion insertion math time tooltip tablist slider spinbutton meter timer",
  paragraph: "paragraph",
  progressbar: "progressbar",
  row: "row",
  separator: "separator",
  status: "status",
  tab: "tab",
  table: "table grid",
  textbox: "textbox searchbox",
});

const TAG_ROLES = byWord({
  button: "button summary",
  cell: "td th",
  combobox: "select",
  dialog: "dialog",
  document: "iframe",
  group: "article aside blockquote dd details dl dt fieldset figcaption figure footer form header main nav search section",
  heading: "h1 h2 h3 h4 h5 h6",
  image: "img canvas",
  list: "ul ol menu",
  listitem: "li",
  other: "abbr audio code del em ins label mark math meter ruby s strong sub sup time video",
  paragraph: "p",
  progressbar: "progress",
  row: "tr",
  separator: "hr",
  status: "output",
  table: "table",
  text: "br",
  textbox: "textarea",
});

const INPUT_ROLES = byWord({ button: "button submit reset image file", checkbox: "checkbox radio", other: "range color number" });
const LEAVES = new Set("audio canvas img input meter progress select textarea video".split(" "));
const NAMED_BY_CONTENT = new Set("button cell checkbox heading link menuitem tab".split(" "));

// A frame has classes of its own, so `instanceof` cannot tell these.
/** @param {Node | null} node @returns {node is HTMLElement} */
const isElement = (node) => node?.nodeType === Node.ELEMENT_NODE;
/** @param {Node | null} node @returns {node is Text} */
const isText = (node) => node?.nodeType === Node.TEXT_NODE;
/** @param {Node} node @returns {node is HTMLInputElement} */
const isField = (node) => isElement(node) && (node.localName === "input" || node.localName === "textarea");
/** @type {(element: Element, name: string) => string} */
const attribute = (element, name) => element.getAttribute(name) ?? "";
/** @type {(text: string) => string} */
const squeezed = (text) => text.replace(/[ \t\r\n]+/g, " ");

// Numbers go on from the time, so that none from before a reload names another node.
let lastNumber = Date.now() * 1000;
/** @type {WeakMap<Node, number>} */
const numbers = new WeakMap([[TAB, 0]]);
/** @type {Map<number, WeakRef<Node>>} */
const numbered = new Map([[0, new WeakRef(TAB)]]);
const collected = new FinalizationRegistry((/** @type {number} */ number) => numbered.delete(number));

/** @param {Node} node */
function numberOf(node) {
  if (!numbers.has(node)) {
    numbers.set(node, ++lastNumber);
    numbered.set(lastNumber, new WeakRef(node));
    collected.register(node, lastNumber);
  }
  return numbers.get(node);
}

/** What is drawn inside `node`, shown or not. @type {(node: Node) => Node[]} */
const inside = (node) => {
  if (node === TAB) return [watch(document)];
  if (node === document) return document.body ? [document.body] : [];
  if (!isElement(node) || LEAVES.has(node.localName) || roleOf(node) === "image") return [];
  if (node.localName === "iframe") {
    // Another site's frame cannot be read, and stays empty.
    const framed = /** @type {HTMLIFrameElement} */ (node).contentDocument;
    return framed?.body ? [watch(framed).body] : [];
  }
  const nodes = node.localName === "slot" ? /** @type {HTMLSlotElement} */ (node).assignedNodes() : [];
  const first = nodes.length ? null : (node.shadowRoot ? watch(node.shadowRoot) : node).firstChild;
  for (let child = first; child; child = child.nextSibling) nodes.push(child);
  const isFolded = node.localName === "details" && !node.hasAttribute("open");
  return isFolded ? nodes.filter((child) => isElement(child) && child.localName === "summary") : nodes;
};

/** A list item and the bullet or number that the browser draws for it, each under the other. @type {WeakMap<Node, Node>} */
const markers = new WeakMap();

/** The reverse of `inside`. @type {(node: Node) => Node | null} */
const around = (node) => {
  if (node === document) return TAB;
  if (isText(node) && markers.has(node)) return markers.get(node) ?? null;
  const owner = node.ownerDocument;
  if (node === owner?.body) return owner === document ? document : (owner.defaultView?.frameElement ?? null);
  const parent = /** @type {Element} */ (node).assignedSlot ?? node.parentNode;
  return parent?.nodeType === Node.DOCUMENT_FRAGMENT_NODE ? (/** @type {ShadowRoot} */ (parent).host ?? null) : parent;
};

/** @type {(item: Node) => Node[]} */
const markerOf = (item) => {
  if (!isElement(item) || item.localName !== "li") return [];
  const { display, listStyleType } = getComputedStyle(item);
  if (display !== "list-item" || listStyleType === "none") return [];
  const list = /** @type {HTMLOListElement} */ (item.parentElement);
  const marker = markers.get(item) ?? new Text();
  markers.set(item, marker).set(marker, item);
  const isNumbered = list?.localName === "ol";
  const number = () => /** @type {HTMLLIElement} */ (item).value || list.start + [...list.children].indexOf(item);
  marker.nodeValue = isNumbered ? `${number()}. ` : "• ";
  return [marker];
};

/** Empty for an element that only lays out others. @type {(node: Node) => string} */
const roleOf = (node) => {
  if (!isElement(node)) return node === TAB ? "window" : node === document ? "document" : isText(node) ? "text" : "";
  const [given, tag] = [node.getAttribute("role")?.trim().split(" ")[0], node.localName];
  const isEditor = node.hasAttribute("contenteditable") && node.isContentEditable && !node.parentElement?.isContentEditable;
  if (given && given !== "none" && given !== "presentation") return ARIA_ROLES.get(given) ?? (isEditor ? "textbox" : "group");
  if (isEditor) return "textbox";
  if (given && node.tabIndex < 0) return "";
  if (tag === "input") return INPUT_ROLES.get(attribute(node, "type").toLowerCase()) ?? "textbox";
  if (tag === "a") return node.hasAttribute("href") ? "link" : "";
  if (tag === "svg") return node.querySelector("text, foreignObject") ? "group" : "image";
  return tag === "img" && node.getAttribute("alt") === "" ? "" : (TAG_ROLES.get(tag) ?? "");
};

/** Whether nothing in it is in the tree. @type {(node: Node) => boolean} */
const isHidden = (node) =>
  isElement(node) &&
  (node.ariaHidden === "true" || node.inert || (!node.checkVisibility() && getComputedStyle(node).display !== "contents"));

/** What stands next to `node` on its line, if anything. @type {(node: Node, way: "previousSibling" | "nextSibling") => Node | null} */
const neighbour = (node, way) => {
  for (let next = node[way]; next; next = next[way]) {
    if (isText(next) && (way === "previousSibling" ? next.data : squeezed(next.data).replace(" ", ""))) return next;
    if (!isElement(next)) continue;
    const { display, position } = getComputedStyle(next);
    if (display === "none" || position === "absolute" || position === "fixed") continue;
    return /^(inline|contents|ruby|math)/.test(display) && next.localName !== "br" ? next : null;
  }
  const parent = node.parentElement;
  return parent && /^(inline|contents)$/.test(getComputedStyle(parent).display) ? neighbour(parent, way) : null;
};

/** A run of text with the spacing that is drawn. @type {(run: Text) => string} */
const drawnText = (run) => {
  const holder = around(run);
  if (markers.has(run) || !isElement(holder)) return run.data;
  const { visibility, whiteSpaceCollapse } = getComputedStyle(holder);
  if (visibility !== "visible") return "";
  if (whiteSpaceCollapse === "preserve" || whiteSpaceCollapse === "break-spaces") return run.data;
  const lines = whiteSpaceCollapse === "preserve-breaks" ? run.data.split(/[ \t]*\n[ \t]*/) : [run.data];
  let text = lines.map(squeezed).join("\n");
  if (text.startsWith(" ")) {
    const before = neighbour(run, "previousSibling");
    if (!before || (isText(before) && /[ \t\r\n]$/.test(before.data))) text = text.slice(1);
  }
  return text.endsWith(" ") && !neighbour(run, "nextSibling") ? text.slice(0, -1) : text;
};

/** Whether it is in the tree itself, where otherwise its children take its place. @type {(node: Node) => boolean} */
const isKept = (node) => {
  if (isText(node)) return drawnText(node) !== "";
  if (!isElement(node)) return roleOf(node) !== "";
  const style = getComputedStyle(node);
  if (style.visibility !== "visible" || node.localName === "body") return false;
  if (roleOf(node) || node.getAttributeNames().some((name) => /^(aria-(?!hidden)|(id|title|tabindex|onclick)$)/.test(name))) return true;
  if (node.localName === "span" || node.hasAttribute("role") || /^(inline|contents|table-.*group)$/.test(style.display)) return false;
  const isInLine = (/** @type {Node} */ child) =>
    isText(child) ? /\S/.test(child.data) : isElement(child) && getComputedStyle(child).display.startsWith("inline");
  return style.position !== "static" || /auto|scroll/.test(style.overflow) || inside(node).some(isInLine);
};

/** What stands for `node` in the tree. @type {(node: Node) => Node[]} */
const inTree = (node) => (isHidden(node) ? [] : isKept(node) ? [node] : childrenOf(node));

/** @type {(node: Node) => Node[]} */
const childrenOf = (node) => [...markerOf(node), ...inside(node)].flatMap(inTree);

/** `node` and its ancestors in the tree, or none if it is not in the tree. @type {(node: Node) => Node[]} */
const lineOf = (node) => {
  const line = [];
  for (let next = /** @type {Node | null} */ (node); next && !isHidden(next); next = around(next)) line.push(next);
  return line.at(-1) === TAB && isKept(node) ? line : [];
};

/** @type {(number: number) => Node} */
const nodeOf = (number) => {
  const node = numbered.get(number)?.deref();
  if (!node || !lineOf(node).length) throw GONE;
  return node;
};

/** The words that a node gives to a name. @type {(node: Node, named: Node) => string} */
const wordsOf = (node, named) => {
  if (!isElement(node)) return isText(node) ? node.data : "";
  const drawn = (/** @type {string} */ side) => getComputedStyle(node, side).content.match(/^"(.*)"$/)?.[1] ?? "";
  const parts = inside(node).filter((child) => child !== named && !isHidden(child)).map((child) => {
    if (!isElement(child)) return wordsOf(child, named);
    const label = labelOf(child);
    const words = label || wordsOf(child, named) || attribute(child, "title");
    return label || child.localName === "br" || getComputedStyle(child).display !== "inline" ? ` ${words} ` : words;
  });
  return drawn("::before") + parts.join("") + drawn("::after");
};

/** @type {(element: HTMLElement) => string} */
const labelOf = (element) =>
  attribute(element, "aria-label").trim() ||
  attribute(element, "alt") ||
  (element.localName === "svg" ? (element.querySelector(":scope > title")?.textContent ?? "") : "");

/** @type {(element: HTMLElement) => string} */
const placeholderOf = (element) => attribute(element, "placeholder") || attribute(element, "aria-placeholder");

/** @type {(node: Node, role: string) => string} */
const nameOf = (node, role) => {
  if (!isElement(node)) return isText(node) ? drawnText(node) : document.title;
  if (role === "text") return "\n";
  // A label counts even while it is hidden.
  const read = (/** @type {HTMLElement} */ label) => labelOf(label) || (isHidden(label) ? label.textContent : wordsOf(label, node));
  const all = (/** @type {Iterable<Element> | null | undefined} */ labels) => (labels ? [...labels].filter(isElement).map(read).join(" ").trim() : "");
  const name =
    (node.hasAttribute("aria-labelledby") && all(node.ariaLabelledByElements)) ||
    labelOf(node) ||
    (isField(node) && (all(node.labels) || (role === "button" ? node.value : placeholderOf(node)))) ||
    (NAMED_BY_CONTENT.has(role) && wordsOf(node, node).trim()) ||
    attribute(node, "title") ||
    placeholderOf(node);
  return squeezed(name).trim();
};

/** @type {(element: HTMLElement, role: string) => boolean} */
const isEnabled = (element, role) => {
  if (element.matches(":disabled") || element.closest("[aria-disabled=true]")) return false;
  if (role !== "textbox" && role !== "combobox") return true;
  const isBehindDialog = document.querySelector("dialog:modal")?.contains(element) === false;
  return !isBehindDialog && !element.matches("[readonly], [aria-readonly=true], [contenteditable=false]");
};

/** The fields of `Element` in element.rs, in their order. @type {(node: Node) => unknown[]} */
const describe = (node) => {
  const role = roleOf(node) || "group";
  const start = [numberOf(node), role, nameOf(node, role)];
  if (!isElement(node) || role === "text") return start;
  const isFocused = /** @type {Document} */ (node.getRootNode()).activeElement === node;
  const url = role === "link" ? String(/** @type {HTMLAnchorElement} */ (node).href ?? "") : "";
  const texts = [attribute(node, "class"), attribute(node, "id"), placeholderOf(node), node.localName, url];
  return [...start, ...texts, !isEnabled(node, role), isFocused, node.ariaBusy === "true"];
};

/**
 * A selector, loosened: a value must hold one of its key's words. Relay decides what really matches.
 * @typedef {{ role: string[], name: string[], class: string[], id: string[], placeholder: string[] }} Prefilter
 */

/** @type {(value: string, words: string[]) => boolean} */
const holdsOne = (value, words) => words.some((word) => value.includes(word));

/** @type {(node: Node, prefilters: Prefilter[]) => boolean} */
const mayMatch = (node, prefilters) => {
  const role = roleOf(node) || "group";
  const holds = (/** @type {string[]} */ words, /** @type {(element: HTMLElement) => string} */ value) =>
    !words.length || holdsOne(isElement(node) ? value(node) : "", words);
  return prefilters.some(
    (prefilter) =>
      (!prefilter.role.length || prefilter.role.includes(role)) &&
      holds(prefilter.class, (element) => attribute(element, "class")) &&
      holds(prefilter.id, (element) => attribute(element, "id")) &&
      holds(prefilter.placeholder, placeholderOf) &&
      (!prefilter.name.length || holdsOne(isText(node) ? node.data : nameOf(node, role), prefilter.name)),
  );
};

const reading = {
  /** @type {(wanted: number[]) => unknown[]} */
  elements: (wanted) => wanted.map((number) => describe(nodeOf(number))),

  /** @type {(number: number) => unknown[]} */
  path: (number) => lineOf(nodeOf(number)).filter(isKept).reverse().map(numberOf),

  /** @type {(number: number) => unknown[]} */
  children: (number) => childrenOf(nodeOf(number)).map(numberOf),

  /** @type {(parent: number, child: number, earlier: number) => unknown[]} */
  siblings(parent, child, earlier) {
    const [holder, after, before] = [nodeOf(parent), /** @type {Node[][]} */ ([]), /** @type {Node[]} */ ([])];
    const line = lineOf(nodeOf(child));
    const way = line.slice(0, line.indexOf(holder) + 1);
    if (way.length < 2 || way.slice(1, -1).some(isKept)) throw GONE;
    for (let depth = way.length - 1; depth > 0; depth--) {
      const nodes = [...markerOf(way[depth]), ...inside(way[depth])];
      const place = nodes.indexOf(way[depth - 1]);
      for (let at = 0; at < place && before.length < earlier; at++) before.push(...inTree(nodes[at]));
      after.unshift(nodes.slice(place + 1).flatMap(inTree));
    }
    return [before.slice(0, earlier).map(numberOf), after.flat().map(numberOf)];
  },

  /** Each node, then its children. @type {(number: number) => unknown[]} */
  tree(number) {
    const [described, pending] = [/** @type {unknown[]} */ ([]), [nodeOf(number)]];
    for (let node; (node = pending.pop()); ) {
      const children = childrenOf(node);
      described.push([describe(node), children.length]);
      while (children.length) pending.push(/** @type {Node} */ (children.pop()));
    }
    return described;
  },

  /** At most `most`, from the end backwards. @type {(scopes: number[], prefilters: Prefilter[], most: number) => unknown[]} */
  find(scopes, prefilters, most) {
    const found = /** @type {unknown[]} */ ([]);
    const search = (/** @type {Node} */ node) => {
      const nodes = inside(node);
      for (let place = nodes.length - 1; place >= 0 && found.length < most; place--) search(nodes[place]);
      if (found.length < most && mayMatch(node, prefilters) && lineOf(node).length) found.push(describe(node));
    };
    scopes.flatMap((scope) => numbered.get(scope)?.deref() ?? []).reverse().forEach(search);
    return found;
  },

  /** Null for an editor, whose text is in its tree. @type {(number: number) => string | null} */
  value(number) {
    const node = nodeOf(number);
    return isField(node) ? node.value : null;
  },
};
