// Noticing that the page has changed, or is about to. This runs in the page, followed by tree.js and actions.js.

let hasChanged = false;
let onChange = () => {};
function noteChange() {
  hasChanged = true;
  onChange();
}
const observer = new MutationObserver(noteChange);
const watched = new WeakSet();

/** The page's timers with the times that they are due, and its open requests with the times that they were made.
 * @type {Map<unknown, number>} */
const underWay = new Map();
const [ownTimeout, ownClear, ownFetch] = [setTimeout.bind(window), clearTimeout.bind(window), fetch.bind(window)];
Object.assign(window, {
  /** @type {(handler: TimerHandler, delay?: number, ...values: unknown[]) => number} */
  setTimeout(handler, delay, ...values) {
    if (typeof handler !== "function") return ownTimeout(handler, delay);
    const timer = ownTimeout(() => {
      underWay.delete(timer);
      handler.apply(window, values);
    }, delay);
    underWay.set(timer, performance.now() + (Number(delay) || 0));
    return timer;
  },
  /** @type {(timer?: number) => void} */
  clearTimeout(timer) {
    underWay.delete(timer);
    ownClear(timer);
  },
  /** @type {typeof fetch} */
  fetch(...values) {
    underWay.set(values, performance.now());
    return ownFetch(...values).finally(() => underWay.delete(values));
  },
});

/** Changes in a frame or a shadow tree are reported only to those who watch it. @type {<T extends Node>(root: T) => T} */
const watch = (root) => {
  if (!watched.has(root)) {
    watched.add(root);
    observer.observe(root, { subtree: true, childList: true, characterData: true, attributes: true });
    root.addEventListener("input", noteChange, true);
  }
  return root;
};

const watching = {
  /** Whether no timer is due within that time, and no request made within it is open. @type {(milliseconds: number) => boolean} */
  isAtRest: (milliseconds) => [...underWay.values()].every((at) => Math.abs(at - performance.now()) > milliseconds),

  /** @type {(milliseconds: number) => Promise<boolean>} */
  async changed(milliseconds) {
    watch(document);
    if (!hasChanged && milliseconds) {
      await new Promise((resolve) => {
        const timer = ownTimeout(resolve, milliseconds);
        onChange = () => resolve(clearTimeout(timer));
      });
    }
    const result = hasChanged;
    hasChanged = false;
    return result;
  },
};
