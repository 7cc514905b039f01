// Building blocks. Strings only ever become text nodes.

/** Makes an element from "tag.class.class". Children that are false, null or undefined are left out. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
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

const ageText = (since) => length(Date.now() + skew - Date.parse(since));

/** Milliseconds, for a reader. */
export function length(ms) {
  const s = Math.max(0, Math.floor(ms / 1000));
  if (s < 120) return `${s}s`;
  if (s < 3600) return `${Math.floor(s / 60)}m`;
  if (s < 48 * 3600) return `${Math.floor(s / 3600)}h ${Math.floor(s / 60) % 60}m`;
  return `${Math.floor(s / 86400)}d`;
}

const calendar = new Intl.DateTimeFormat(undefined, { year: "numeric", month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23", timeZoneName: "short" });

/** A time in the reader's zone, which it names. */
export function moment(at) {
  const node = el("time", calendar.format(new Date(at)));
  node.dateTime = at;
  return node;
}

/** A text with its times in the reader's zone. */
export function withMoments(text) {
  return text.split(/(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ)/).map((part, i) => (i % 2 && Date.parse(part) ? moment(part) : part));
}

/** An age that tickAges keeps current. */
export function age(since) {
  const node = el("time.age", ageText(since));
  node.dateTime = since;
  node.title = calendar.format(new Date(since));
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
  return el("span.command", el("code", text), navigator.clipboard && el("button.copy", "Copy"));
}

/** A command stands between backticks, or ends the text after a colon. */
const marked = /`([^`]+)`|(?<=^|: )((?:kubectl|handover) [^`;]+)$/g;
const isCommand = (text) => /^(kubectl|handover) /.test(text ?? "");

export const hasCommand = (text) => [...text.matchAll(marked)].some((match) => isCommand(match[1] ?? match[2]));

/** Text with commands in it. They get the namespace, which the reader's shell may not have. */
export function advice(text, namespace) {
  return text.split(marked).map((part, i) => {
    if (i % 3 === 0 || !part) return part;
    if (!isCommand(part)) return el("code", part);
    return command(/ (-n|-A|--namespace)\b/.test(part) ? part : `${part} -n ${quoted(namespace)}`);
  });
}
