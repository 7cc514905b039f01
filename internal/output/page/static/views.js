// How a workload and a finding look.

import { advice, age, command, el, quoted } from "./dom.js";

const groups = { Stalled: "stalled", Held: "waiting", Waiting: "waiting", Steady: "steady" };
const groupOf = (phase) => groups[phase] ?? "moving";
const badge = (phase) => el(`span.badge.${groupOf(phase)}`, phase);

/** Above this many pods, the gaps between them would hide the bar. */
const mostCells = 40;

function bar(slot, scale, goal) {
  const node = el("div.bar");
  const share = (pods) => `${(100 * pods) / scale}%`;
  const parts = { available: slot.available, starting: Math.max(0, slot.desired - slot.available), terminating: slot.terminating };
  const pods = el(scale <= mostCells ? "div.pods.cells" : "div.pods");
  pods.style.setProperty("--cell", share(1));
  for (const [name, count] of Object.entries(parts)) pods.appendChild(el(`i.${name}`)).style.width = share(count);
  node.append(pods);
  if (goal) node.appendChild(el("i.goal")).style.left = share(goal);
  node.setAttribute("aria-hidden", "true");
  return node;
}

function counts(slot) {
  if (slot.missing) return "missing";
  return `${slot.available}/${slot.desired}` + (slot.terminating ? `, ${slot.terminating} terminating` : "");
}

function slots(w) {
  const goal = w.handover?.n ?? 0;
  const scale = Math.max(1, goal, ...w.slots.map((s) => Math.max(s.desired, s.available) + s.terminating));
  return el("div.slots", w.slots.flatMap((slot) => [
    el("div.slot",
      el("b", slot.name),
      !w.handover && slot.name === w.active && el("span.tag", "active"),
      slot.traffic && el("span.tag", "traffic"),
      el("span.images", slot.images?.join(", "))),
    bar(slot, scale, goal),
    el("div.count", counts(slot)),
  ]));
}

function autoscaling(w) {
  if (!w.autoscalers?.length) return el("span", "No autoscaler");
  const live = w.autoscalers.filter((a) => !a.paused && w.slots.some((s) => s.name === a.target && s.desired > 0));
  const bounds = (a) => `${a.minReplicas}–${a.maxReplicas} on ${a.target}${a.scaleUpOnly ? ", up only" : ""}`;
  const what = w.autoscalers.some((a) => a.kind === "ScaledObject") ? "KEDA autoscaling" : "Autoscaling";
  if (live.length) return el("span", `${what} ${live.map(bounds).join(", ")}`);
  if (w.pausedSince) return el("span.paused", `${what} paused for `, age(w.pausedSince));
  return el("span.paused", w.autoscalers.some((a) => a.paused) ? `${what} paused` : `${what} off: its target is at 0`);
}

const line = (label, ...content) => [el("dt", label), el("dd", ...content)];

function reasons(w) {
  const h = w.handover;
  const next = w.stall ? advice(w.stall.next, w.namespace)
    : w.hold ? command(`handover continue ${quoted(w.name)} -n ${quoted(w.namespace)}`)
    : h?.next && command(h.next);
  const lines = [
    w.owner && line("Owner", w.named ? `${w.owner} names ${w.named} as active` : w.owner),
    h?.step && line("Step", h.step),
    w.stall && line("Why", w.stall.message),
    w.hold && line("Hold", w.hold === "true" ? "no reason given" : w.hold),
    h?.retrying && line("Retry", "it stalled, and is being tried again"),
    w.error && line("Error", `${w.error} (trying again)`),
    ...(w.would ?? []).map((step) => line("Would", step)),
    next && line("Next", next),
  ].filter(Boolean);
  return lines.length > 0 && el("dl", lines.flat());
}

function history(past) {
  if (!past.transitions?.length) return el("p.history", past.note ?? "No transitions in this copy's store.");
  const row = (t) => el("tr",
    el("td", new Date(t.at).toLocaleString()),
    el("td", badge(t.to)),
    el("td", t.counts.filter((c) => c.slot).map((c) => `${c.slot} ${c.available}/${c.desired}`).join(", ")),
    el("td", t.cause));
  return el("div.history", el("table",
    el("tr", ["Time", "Phase", "Available", "Cause"].map((title) => el("th", title))),
    [...past.transitions].reverse().map(row)));
}

function toggle(label, past, onToggle) {
  const button = el("button.toggle", label);
  button.setAttribute("aria-expanded", Boolean(past));
  button.addEventListener("click", onToggle);
  return button;
}

const title = (namespace, name) => el("h3", namespace && el("span", `${namespace} / `), name);
const last = (w) => w.last && el("span", `Last handover ${w.last.outcome.replace("_", " ")} `, age(w.last.ended), " ago");

/** A workload in full. Past is its history, if that is open. */
export function card(w, past, onToggle) {
  const h = w.handover;
  return el(`article.card.${groupOf(w.phase)}`,
    el("div.head", title(w.namespace, w.name), badge(w.phase), w.stall && el("b.reason", w.stall.reason),
      w.since && el("span.since", "for ", age(w.since)), toggle("History", past, onToggle)),
    slots(w),
    reasons(w),
    el("div.facts", h ? el("span", `${h.n} replicas ${h.back ? "back " : ""}from ${h.from} to ${h.to}`) : last(w), autoscaling(w)),
    past && history(past));
}

/** A steady workload, in one line until it is opened. */
export function row(w, past, onToggle) {
  if (past) return card(w, past, onToggle);
  const slot = w.slots.find((s) => s.name === w.active) ?? w.slots[0];
  return el("article.row.steady", title(w.namespace, w.name),
    slot ? bar(slot, Math.max(1, slot.desired, slot.available)) : el("span"),
    el("span", slot && `${counts(slot)} on ${slot.name}`), autoscaling(w), toggle("History", past, onToggle));
}

export function finding(f) {
  return el("article.card.findings",
    el("div.head", title(f.namespace, f.name), el("span.badge.findings", f.finding), el("span.since", f.kind)),
    el("dl", line("What", f.message), f.writer && line("Writer", f.writer), line("Cure", advice(f.cure, f.namespace))));
}
