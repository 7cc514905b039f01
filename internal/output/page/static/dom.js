// Building blocks. Strings only ever become text nodes.

/** Makes an element from "tag.class.class". Children that are false, null or undefined are left out. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

const drawnFrom = new WeakMap();

/** Shows items in a parent, and redraws only those that changed, so that selection and focus survive. */
export function sync(parent, items, keyOf, draw) {
  const old = new Map([...parent.children].map((node) => [drawnFrom.get(node).key, node]));
  const focused = document.activeElement;
  let refocus;
  const nodes = items.map((item) => {
    const key = keyOf(item), text = JSON.stringify(item), before = old.get(key);
    old.delete(key);
    if (before && drawnFrom.get(before).text === text) return before;
    const node = draw(item);
    drawnFrom.set(node, { key, text });
    if (before?.contains(focused)) refocus = node.getElementsByClassName(focused.className)[0];
    return node;
  });
  const wanted = new Set(nodes);
  for (const node of [...parent.children]) if (!wanted.has(node)) node.remove();
  nodes.forEach((node, i) => parent.children[i] === node || parent.insertBefore(node, parent.children[i] ?? null));
  refocus?.focus({ preventScroll: true });
  parent.closest("section").hidden = nodes.length === 0;
}

let skew = 0;

/** Ages follow the coordinator's clock, not the reader's. */
export function setClock(now) {
  skew = Date.parse(now) - Date.now();
}

/** The time on the coordinator's clock. */
export function now() {
  return new Date(Date.now() + skew).toISOString();
}

function ageText(since) {
  const s = Math.max(0, Math.floor((Date.now() + skew - Date.parse(since)) / 1000));
  if (s < 120) return `${s}s`;
  if (s < 3600) return `${Math.floor(s / 60)}m`;
  if (s < 48 * 3600) return `${Math.floor(s / 3600)}h ${Math.floor(s / 60) % 60}m`;
  return `${Math.floor(s / 86400)}d`;
}

/** An age that tickAges keeps current. */
export function age(since) {
  const node = el("time.age", ageText(since));
  node.dateTime = since;
  node.title = new Date(since).toLocaleString();
  return node;
}

export function tickAges() {
  for (const node of document.querySelectorAll("time.age")) {
    const text = ageText(node.dateTime);
    if (node.textContent !== text) node.textContent = text;
  }
}

/** Quotes a word for a shell, where it needs that. */
export function quoted(word) {
  return /^[\w./:=@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** A command that one click selects, with a button where the browser allows the clipboard. */
export function command(text) {
  const copy = navigator.clipboard && el("button.copy", "Copy");
  copy?.addEventListener("click", async () => {
    copy.textContent = await navigator.clipboard.writeText(text).then(() => "Copied", () => "Not allowed");
    setTimeout(() => (copy.textContent = "Copy"), 1500);
  });
  return el("span.command", el("code", text), copy);
}

/** Advice marks commands with backticks. They get the namespace, which the reader's shell may not have. */
export function advice(text, namespace) {
  return text.split(/`([^`]+)`/).map((part, i) => {
    if (i % 2 === 0) return part;
    if (!/^(kubectl|handover) /.test(part)) return el("code", part);
    return command(/ (-n|-A|--namespace)\b/.test(part) ? part : `${part} -n ${quoted(namespace)}`);
  });
}
