// How a workload, a rollout and a finding look.

import { advice, age, command, el, hasCommand, moment, quoted, withMoments } from "./dom.js";
import { history, phaseBadge, isRollback } from "./history.js";

/** Above this many pods, the gaps between them would hide the bar. */
const mostCells = 40;

const partsOfSlot = (slot) => ({ available: slot.available, starting: Math.max(0, slot.desired - slot.available), terminating: slot.terminating });

/** Old pods keep a rollout available however badly it goes, so they are no sign of health. */
function partsOfRollout(r) {
  const old = Math.min(r.available, Math.max(0, r.current - r.updated));
  const stuck = r.state === "stuck" || r.state === "short";
  const failing = stuck ? Math.max(1, Math.min(r.problems?.[0]?.pods ?? 0, r.updated)) : 0;
  const available = Math.max(0, Math.min(r.available - old, r.updated - failing));
  return { old, available, failing, starting: Math.max(0, r.updated - available - failing) };
}

const sum = (parts) => Object.values(parts).reduce((a, b) => a + (b ?? 0), 0);

function bar(parts, scale, goal) {
  const node = el("div.bar");
  const share = (pods) => `${(100 * pods) / scale}%`;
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

/** One autoscaler that is protected or paused by hand. Its target is its only slot, if Handover can read that. */
const isProtection = (w) => w.source === "protection";

/** One Deployment with steps or a rollback. */
const isGuarded = (w) => w.source === "guarded";

/** A pair at rest shows the phase of its protection. */
const shownPhase = (w) => w.phase === "Steady" && ["Stalled", "Paused", "Protecting", "Settling"].find((p) => w.autoscalers?.some((a) => a.protection === p)) || w.phase;

function slots(w) {
  const goal = w.handover?.n ?? 0;
  const parts = (slot) => {
    const r = w.rollouts?.find(({ name }) => name === slot.name);
    return r && (isProtection(w) || isGuarded(w) && w.handover || r.state === "stuck") ? { ...partsOfRollout(isGuarded(w) ? { ...r, available: slot.ready } : r), terminating: slot.terminating } : partsOfSlot(slot);
  };
  const scale = Math.max(1, goal, ...w.slots.flatMap((s) => [s.desired, sum(parts(s))]));
  return el("div.slots", w.slots.flatMap((slot) => [
    el("div.slot",
      el("b", slot.name),
      !w.handover && !w.kind && slot.name === w.active && el("span.tag", "active"),
      slot.traffic && el("span.tag", "traffic"),
      el("span.images", slot.images?.join(", "))),
    bar(parts(slot), scale, goal),
    el("div.count", counts(slot)),
  ]));
}

function autoscaling(w) {
  if (!w.autoscalers?.length) return el("span", "No autoscaler");
  const live = w.autoscalers.filter((a) => !a.paused && (w.slots.length === 0 || w.slots.some((s) => s.name === a.target && s.desired > 0)));
  const bounds = (a) => `${a.minReplicas}–${a.maxReplicas} on ${a.target}`;
  const what = w.autoscalers.some((a) => a.kind === "ScaledObject") ? "KEDA autoscaling" : "Autoscaling";
  if (live.length) return el("span", `${what} ${live.map(bounds).join(", ")}`, shownPhase(w) === "Steady" && w.protection && ", protected");
  const how = shownPhase(w) === "Protecting" ? "held" : w.pause?.only ? `${w.pause.only} paused` : "paused";
  if (w.pausedSince && w.autoscalers.some((a) => a.scaleUpOnly)) return el("span", `${what} up only for `, age(w.pausedSince));
  if (w.pausedSince) return el("span.paused", `${what} ${how} for `, age(w.pausedSince));
  return el("span.paused", w.autoscalers.some((a) => a.paused) ? `${what} paused` : `${what} off: its target is at 0`);
}

const line = (label, ...content) => [el("dt", label), el("dd", content.flat().flatMap((part) => (typeof part === "string" ? withMoments(part) : part)))];

const explain = (kind, name, namespace) => command(`handover explain ${quoted(`${kind.toLowerCase()}/${name}`)} -n ${quoted(namespace)}`);

function problems(r) {
  const label = r.state === "rolling" || r.state === "paused" ? "Awaits" : "Why";
  return (r.problems ?? []).flatMap((p) => [
    line(label, el("b", p.cause), p.pods > 1 && ` (${p.pods} pods)`, `: ${p.message}`),
    p.next && line("Next", command(p.next)),
  ]).filter(Boolean);
}

/** What is wrong with a workload's pods. A stall says that itself. */
function podReasons(w) {
  const lines = w.stall ? [] : (w.rollouts ?? []).flatMap(problems);
  if (lines.length > 0 || w.group !== "unhealthy") return lines;
  const slot = w.rollouts?.[0]?.name ?? w.active;
  return [line("Why", `${slot} lacks pods, for no cause that is known yet`), line("Next", explain(w.kind ?? "deployment", slot, w.namespace))];
}

const versions = (r) => [r.from, r.to].map((images) => images?.join(", ")).filter(Boolean).join(" → ");

function reasons(w) {
  const h = w.handover, rejected = w.phase === "Steady" && w.rejected;
  const resume = command(`handover continue ${quoted(w.name)} -n ${quoted(w.namespace)}`);
  const next = w.stall ? advice(w.stall.next, w.namespace)
    : w.pause ? ["wait, or end it sooner with ", command(w.pause.next)]
    : w.hold ? resume
    : rejected ? ["give it another image, or try again with ", resume]
    : h?.next && command(h.next);
  const lines = [
    w.owner && line("Owner", w.named ? `${w.owner} names ${w.named} as active` : w.owner),
    w.guard && line("Guard", w.guard),
    w.rejectedVersion && line("Rejected", w.rejectedVersion),
    h?.step && line("Step", h.step),
    h?.warmUpEnds && line("Warm-up", "autoscaling comes back at ", moment(h.warmUpEnds)),
    h?.held && !h.warmUpEnds && line("Paused", h.held),
    h?.settleEnds && line("Settling", `the autoscaler keeps a minimum of ${h.n} until `, moment(h.settleEnds)),
    w.queued && line("Queue", `the handover to ${w.queued} waits for its turn, since maxConcurrent others are in flight`),
    w.drift?.length > 0 && line("Drift", `the two Deployments differ in ${w.drift.join(", ")}`),
    w.protection && line(w.pause ? "Pause" : "Protection", w.protection),
    ...(isProtection(w) ? w.rollouts ?? [] : []).map((r) => line("Rollout", `${r.state}: ${versions(r)}, ${r.updated} of ${r.desired} updated`)),
    w.stall && line("Why", w.stall.message),
    ...podReasons(w),
    rejected && line("Rejected", `the release on ${rejected} was rolled back or aborted, and is not tried again unasked`),
    w.hold && line("Hold", w.hold === "true" ? "no reason given" : w.hold),
    h?.retrying && line("Retry", "it stalled, and is being tried again"),
    w.error && line("Error", `${w.error} (trying again)`),
    ...(w.would ?? []).map((step) => line("Would", step)),
    next && line("Next", next),
  ].filter(Boolean);
  return lines.length > 0 && el("dl", lines.flat());
}

function toggle(past) {
  const button = el("button.toggle", "History");
  button.setAttribute("aria-expanded", Boolean(past));
  return button;
}

const title = (namespace, name) => el("h3", namespace && el("span", `${namespace} / `), name);
const last = (w) => w.last && el("span", isRollback(w.last) ? "Last rollback " : `Last ${isGuarded(w) ? "release" : "handover"} ${w.last.outcome.replace("_", " ")} `, age(w.last.ended), " ago");

const causeOf = (r) => r.problems?.[0]?.cause;

/** A workload in full. Past is its history, if that is open. */
export function card(w, past) {
  const h = w.handover, unhealthy = w.group === "unhealthy";
  const reason = w.stall ? [w.stall.reason, w.stall.cause].filter(Boolean).join(": ") : unhealthy && w.rollouts?.map(causeOf).find(Boolean);
  return el(`article.card.${w.group}`,
    el("div.head", title(w.namespace, w.name), unhealthy ? el("span.badge", "Unhealthy") : phaseBadge(shownPhase(w)), reason && el("b.reason", reason),
      w.since && !unhealthy && el("span.since", "for ", age(w.since)), toggle(past)),
    slots(w),
    reasons(w),
    el("div.facts", h ? el("span", `${h.n} replicas ${h.back ? "back " : ""}from ${h.from} to ${h.to}`) : last(w), autoscaling(w)),
    past && history(w, past));
}

/** A steady workload, in one line until it is opened. */
export function row(w, past) {
  if (past || shownPhase(w) !== "Steady") return card(w, past);
  const slot = w.slots.find((s) => s.name === w.active) ?? w.slots[0];
  return el("article.row.steady", title(w.namespace, w.name),
    slot ? bar(partsOfSlot(slot), Math.max(1, slot.desired, slot.available)) : el("span"),
    el("span", slot && `${counts(slot)} on ${slot.name}`), autoscaling(w), toggle(past));
}

export function rollout(r) {
  const lines = problems(r), unhealthy = r.group === "unhealthy";
  if (unhealthy) lines.push(line("More", explain(r.kind, r.name, r.namespace)));
  return el(`article.card.${r.group}`,
    el("div.head", title(r.namespace, r.name), el("span.badge", r.state[0].toUpperCase() + r.state.slice(1)), unhealthy && causeOf(r) && el("b.reason", causeOf(r)),
      el("span.since", r.kind, r.since && [", began ", age(r.since), " ago"])),
    el("div.slots", el("div.slot", el("span.images", versions(r))),
      bar(partsOfRollout(r), Math.max(1, r.desired, sum(partsOfRollout(r)))),
      el("div.count", `${r.available}/${r.desired}`, r.kind === "Job" ? " succeeded" : `, ${r.updated} updated`)),
    lines.length > 0 && el("dl", lines.flat()));
}

/** Where the cure is no command, one that shows the object. A rule is in the config, and no object. */
function look(f) {
  return command(f.kind === "Rule" ? "handover status -A" : `kubectl describe ${quoted(f.kind.toLowerCase())} ${quoted(f.name)} -n ${quoted(f.namespace)}`);
}

export function finding(f) {
  return el("article.card.findings",
    el("div.head", title(f.namespace, f.name), el("span.badge.findings", f.finding), el("span.since", f.kind, f.since && [", seen for ", age(f.since)])),
    el("dl", line("What", f.message), f.writer && line("Writer", f.writer), line("Fix", advice(f.cure, f.namespace)), !hasCommand(f.cure) && line("Look", look(f))));
}

export const hint = () => el("p.hint", "No workloads yet. To have a bad release turned back: ",
  command("kubectl annotate -n NAMESPACE deployment web handover.dev/on-stall=rollback"),
  " To protect its rollouts from its autoscaler: ", command("kubectl annotate -n NAMESPACE deployment web handover.dev/protect=true"),
  " To hand over between two Deployments: ", command("kubectl label -n NAMESPACE deployment blue green handover.dev/workload=web"));
