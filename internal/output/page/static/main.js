// The page's state and controls.

import { el, now, setClock, tickAges } from "./dom.js";
import { follow, get, watchForSilence } from "./feed.js";
import { gapNotice, goneNotice, standing, storeNotice, watched } from "./notices.js";
import { keepingPlace, keyed, patch } from "./patch.js";
import { narrowed } from "./search.js";
import { card, finding, hint, rollout, row } from "./views.js";

const firstLimit = 50;
const highestLimit = 500;

const $ = (id) => document.getElementById(id);
const tiles = [...document.querySelectorAll("nav button")];
const keyOf = (w) => `${encodeURIComponent(w.namespace)}/${encodeURIComponent(w.name)}`;
const number = (count) => count.toLocaleString("en");

let search, following, overview, heardAt, lost;
/** The search that the overview answers. */
let answered;
/** The workload that the address has open, until it has been scrolled to. */
let linked;
/** The open histories by workload, each with the stamp that the workload had when it was read. */
const histories = new Map();
const stampOf = (w) => `${w.since} ${w.last?.ended}`;

const hasLists = (answer) => answer?.leader || answer?.asOf;
const heard = watchForSilence(onLost);

function onOverview(answer) {
  heard();
  setClock(answer.now);
  if (hasLists(answer) || !hasLists(overview)) {
    [overview, answered] = [answer, search];
  } else {
    // A copy that stops, starts or stands by lists nothing. What it listed last stays, as old.
    const { workloads, rollouts, findings, counts, managed, asOf } = overview;
    overview = { ...answer, workloads, rollouts, findings, counts, managed, asOf: asOf ?? heardAt };
  }
  [heardAt, lost] = [now(), null];
  for (const past of histories.values()) if (past.failed) past.stamp = null;
  draw();
}

function onLost(error) {
  lost = { message: error.message, heardAt };
  draw();
}

async function readHistory(w) {
  const key = keyOf(w), stamp = stampOf(w), entry = { ...histories.get(key), stamp, failed: false };
  histories.set(key, entry);
  const past = await get(`api/v1/workloads/${key}/history`).catch((error) => ({ note: `No history: ${error.message}.`, failed: true }));
  if (histories.get(key) !== entry) return;
  histories.set(key, { ...past, stamp });
  draw();
}

function fill(id, articles) {
  patch($(id), articles);
  $(id).closest("section").hidden = articles.length === 0;
}

function drawLists({ workloads, rollouts, findings }) {
  const quiet = (w) => w.group === "steady" && !w.error && !w.would && !w.rejected;
  const as = (view) => (w) => keyed(keyOf(w), view(w, histories.get(keyOf(w))));
  fill("cards", workloads.filter((w) => !quiet(w)).map(as(card)));
  fill("rollouts", rollouts.map((r) => {
    const node = keyed(JSON.stringify([r.namespace, r.kind, r.name]), rollout(r));
    node.dataset.name = keyOf(r);
    return node;
  }));
  fill("findings", findings.map((f) => keyed(JSON.stringify([f.namespace, f.kind, f.name, f.finding]), finding(f))));
  fill("rows", workloads.filter(quiet).map(as(row)));
  // A copy that does not lead serves no history, and asking in vain would lose the one that is shown.
  const readable = (past) => past.note || (overview.leader && !lost);
  for (const w of workloads) {
    const past = histories.get(keyOf(w));
    if (past && past.stamp !== stampOf(w) && readable(past)) readHistory(w);
  }
}

function drawCounts({ workloads, rollouts, findings, counts, managed }, sure) {
  for (const tile of tiles) {
    const count = counts[tile.dataset.group];
    tile.firstChild.textContent = count === 0 && overview.catchingUp ? "?" : number(count);
    tile.classList.toggle("none", count === 0);
  }
  const matching = (...groups) => groups.reduce((sum, g) => sum + (!search.group || search.group === g ? counts[g] : 0), 0);
  const cut = [
    [workloads.length + rollouts.length, matching("stalled", "unhealthy", "waiting", "moving", "steady"), rollouts.length > 0 ? "workloads and rollouts" : "workloads"],
    [findings.length, matching("findings"), "findings"],
  ].filter(([shown, all]) => shown < all).map(([shown, all, what]) => `${number(shown)} of ${number(all)} ${what}`);
  $("shown").textContent = cut.length ? `Showing ${cut.join(" and ")}, the worst first. Filter to find the others.` : "";
  const hidesMore = !cut.length || search.limit >= highestLimit;
  if (hidesMore && document.activeElement === $("more")) $("shown").focus({ preventScroll: true });
  $("more").hidden = hidesMore;
  const none = workloads.length + rollouts.length + findings.length === 0;
  patch($("empty"), search.q || search.group ? (none ? [el("p", "Nothing matches.")] : [])
    : managed > 0 ? [] : [none && sure && el("p", "No rollout is under way, and there is no finding."), hint()].filter(Boolean));
}

function draw() {
  if (!overview && !lost) return;
  const [state, label, notice] = standing(overview, lost);
  keepingPlace(() => {
    document.body.dataset.state = state;
    patch($("connection"), [new Text(label)]);
    patch($("notice"), [notice, !lost && gapNotice(overview), !lost && storeNotice(overview.storeErrors), state === "live" && goneNotice(overview.gone)].filter(Boolean));
    $("notice").hidden = !$("notice").firstChild;
    const worst = ["stalled", "unhealthy"].filter((group) => overview?.counts[group]).map((group) => `${overview.counts[group]} ${group}`);
    document.title = [state === "live" ? worst.join(", ") : label, state === "partial" && worst.join(", "), "Handover"].filter(Boolean).join(" · ");
    if (!overview) return;
    $("coordinator").textContent = overview.coordinator === "handover" ? "" : overview.coordinator;
    $("scope").textContent = watched(overview);
    document.querySelector("main").hidden = !hasLists(overview);
    const shown = (lost || overview.asOf) && (search.q !== answered.q || search.group !== answered.group) ? narrowed(overview, search) : overview;
    drawLists(shown);
    drawCounts(shown, state === "live");
  });
  const target = linked && document.querySelector(`article[data-key="${CSS.escape(linked)}"], article[data-name="${CSS.escape(linked)}"]`);
  if (target) {
    target.scrollIntoView({ block: "center" });
    linked = null;
  }
}

/** The view is kept in the address, so that it can be shared. Back returns from a step. */
function writeLink(isStep) {
  const link = new URLSearchParams([["q", search.q], ["group", search.group], ["limit", search.limit > firstLimit && search.limit],
    ...[...histories.keys()].map((key) => ["open", key])].filter(([, value]) => value));
  history[isStep ? "pushState" : "replaceState"](null, "", link.size ? `#${String(link).replaceAll("%2F", "/")}` : location.pathname);
}

let typing;
/** Whether the last step was made by typing. More letters then belong to it. */
let typed;

function ask(change, { delay = 0, isStep = false } = {}) {
  search = { ...search, limit: firstLimit, open: [...histories.keys()].map(decoded), ...change };
  for (const tile of tiles) tile.setAttribute("aria-pressed", tile.dataset.group === search.group);
  writeLink(isStep);
  typed = delay > 0;
  following?.abort();
  following = new AbortController();
  clearTimeout(typing);
  typing = setTimeout(() => follow(search, following.signal, onOverview, onLost), delay);
  if (lost) draw();
}

function decoded(key) {
  try { return decodeURIComponent(key); } catch { return key; }
}

const open = (key) => histories.set(key, { note: "Loading…" });

function askAsLinked() {
  const link = new URLSearchParams(location.hash.slice(1));
  $("filter").value = (link.get("q") ?? "").slice(0, $("filter").maxLength);
  histories.clear();
  link.getAll("open").forEach(open);
  linked = link.get("open");
  ask({
    q: $("filter").value, group: tiles.find((tile) => tile.dataset.group === link.get("group"))?.dataset.group ?? "",
    limit: Math.min(highestLimit, Math.max(firstLimit, parseInt(link.get("limit"), 10) || 0)),
  });
}

function toggle(key) {
  if (!histories.delete(key)) open(key);
  writeLink();
  draw();
}

async function copy(button) {
  button.textContent = await navigator.clipboard.writeText(button.previousSibling.textContent).then(() => "Copied", () => "Not allowed");
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

function setUpTheme() {
  const root = document.documentElement;
  // A browser may refuse storage. The choice then lasts until the page is closed.
  const stored = (use) => { try { return use(localStorage); } catch { return null; } };
  const system = matchMedia("(prefers-color-scheme: dark)");
  const systemTheme = () => (system.matches ? "dark" : "light");
  root.dataset.theme = stored((s) => s.getItem("handover-theme")) ?? "";
  $("theme").addEventListener("click", () => {
    const next = (root.dataset.theme || systemTheme()) === "dark" ? "light" : "dark";
    root.dataset.theme = next === systemTheme() ? "" : next;
    stored((s) => s.setItem("handover-theme", root.dataset.theme));
  });
}

$("filter").addEventListener("input", () => ask({ q: $("filter").value }, { delay: 150, isStep: !typed }));
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === $("filter")) return;
  event.preventDefault();
  $("filter").focus();
});
addEventListener("click", ({ target }) => {
  if (target.matches(".toggle")) toggle(target.closest("article").dataset.key);
  if (target.matches(".copy")) copy(target);
});
for (const tile of tiles) tile.addEventListener("click", () => ask({ group: search.group === tile.dataset.group ? "" : tile.dataset.group }, { isStep: true }));
$("more").addEventListener("click", () => ask({ limit: Math.min(highestLimit, search.limit + 150) }));
addEventListener("hashchange", askAsLinked);
setInterval(tickAges, 1000);
setUpTheme();
askAsLinked();
