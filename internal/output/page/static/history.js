// How a workload's past looks: an entry for each handover, with its transitions beneath.

import { el, length, moment } from "./dom.js";
import { keyed } from "./patch.js";

export const isRollback = (ending) => ending.asked?.verb === "rollback" && ["completed", "reversed"].includes(ending.outcome);

const tones = { Stalled: "stalled", Held: "waiting", Waiting: "waiting", Paused: "waiting", Queued: "waiting", Steady: "steady", completed: "steady", rolled_back: "stalled" };

/** A phase, in its colour. */
export const phaseBadge = (phase) => el(`span.badge.${tones[phase] ?? "moving"}`, phase);

function transitions(list) {
  const row = (t) => keyed(`${t.at} ${t.to}`, el("li", moment(t.at), el("span", phaseBadge(t.to)),
    el("span", t.counts.filter((c) => c.slot).map((c) => `${c.slot} ${c.available}/${c.desired}`).join(", ")), el("span", t.cause)));
  return list.length > 0 && el("details", el("summary", list.length === 1 ? "1 transition" : `${list.length} transitions`), el("ol", list.map(row)));
}

// These are the callers' own words, so they are only ever text.
const asked = (s) => `${s.verb} by ${s.by}${s.reason ? ` (${s.reason})` : ""}`;

function ended(h, own) {
  const rollback = isRollback(h);
  // A reversal has the versions of the release that it undid.
  const [from, to] = rollback && h.outcome === "reversed" ? [h.newVersion, h.oldVersion] : [h.oldVersion, h.newVersion];
  return keyed(h.started, el("div.entry",
    el("div.head", el(`span.outcome.badge.${tones[h.outcome] ?? "waiting"}`, rollback ? "rollback" : h.outcome.replace("_", " ")),
      el("span.versions", from || to ? `${from || "unknown"} → ${to || "unknown"}` : `on ${h.to}`),
      el("span.when", moment(h.started), `, took ${length(Date.parse(h.ended) - Date.parse(h.started))}`)),
    h.asked && el("p", asked(h.asked)),
    (h.cause || h.detail) && el("p", h.cause && el("b", `${h.cause}: `), h.detail),
    transitions(own)));
}

/** Newest first. */
export function history(w, past) {
  let left = past.transitions ?? [];
  // An ending is noted before the last transition is made, so a handover lasts until it is Steady or the next begins.
  const take = (handover, next) => {
    const during = left.filter((t) => Date.parse(t.at) >= Date.parse(handover.started) && !(Date.parse(t.at) > Date.parse(next?.started)));
    const own = during.slice(0, during.findIndex((t) => t.to === "Steady") + 1 || undefined);
    left = left.filter((t) => !own.includes(t));
    return own;
  };
  const current = (h) => Date.parse(h.started) === Date.parse(w.handover?.started);
  const over = (past.handovers ?? []).filter((h) => !current(h) || w.phase === "Settling");
  const underWay = over.some(current) ? undefined : w.handover;
  const entries = over.map((h, i) => ended(h, take(h, over[i + 1] ?? underWay))).reverse();
  if (underWay) {
    const own = take(w.handover);
    const images = (name) => w.slots.find((s) => s.name === name)?.images?.join(", ") ?? name;
    entries.unshift(keyed(w.handover.started, el("div.entry",
      el("div.head", el("span.outcome.badge.moving", "under way"), el("span.versions", `${images(w.handover.from)} → ${images(w.handover.to)}`),
        el("span.when", moment(w.handover.started))),
      transitions(own))));
  }
  const said = (s) => el("p", moment(s.at), ` ${asked(s)}`);
  if (past.statements?.length) entries.push(keyed("asked", el("div.entry", el("div.head", "Who asked for what"), past.statements.toReversed().map(said))));
  const single = w.source === "protection";
  if (left.length > 0) entries.push(keyed("other", el("div.entry", el("div.head", single ? "Changes of phase" : "Other changes of phase"), transitions(left))));
  return el("div.history", past.note ? el("p", past.note) : entries.length > 0 ? entries : el("p", `No ${single ? "rollout or pause" : "handover"} is on record.`));
}
