// The page's state and controls.

import { age, command, el, now, quoted, setClock, sync, tickAges } from "./dom.js";
import { follow, get } from "./feed.js";
import { card, finding, row } from "./views.js";

const firstLimit = 50;
const highestLimit = 500;

const $ = (id) => document.getElementById(id);
const tiles = [...document.querySelectorAll("nav button")];
const keyOf = (w) => `${encodeURIComponent(w.namespace)}/${encodeURIComponent(w.name)}`;
const number = (count) => count.toLocaleString("en");

let search, following, overview, heardAt;
/** The open histories by workload, each with the start of the phase in which it was read. */
const histories = new Map();

function setState(state, label, ...notice) {
  if (document.body.dataset.state === state) return;
  document.body.dataset.state = state;
  $("connection").textContent = label;
  $("notice").replaceChildren(...notice);
  $("notice").hidden = notice.length === 0;
}

function onOverview(answer) {
  overview = answer;
  setClock(answer.now);
  heardAt = now();
  $("coordinator").textContent = answer.coordinator === "handover" ? "" : answer.coordinator;
  document.querySelector("main").hidden = !answer.leader;
  if (answer.leader) {
    setState("live", "Live");
    document.title = answer.counts.stalled ? `${answer.counts.stalled} stalled · Handover` : "Handover";
  } else {
    setState("standby", "Standby", el("b", "This copy is a standby."),
      el("p", "Only the leader lists workloads. They appear here if this copy takes over. If no other copy runs, this one is still starting, and its log says what it waits for."),
      el("p", "To see them now: ", command("handover status -A")),
      el("p", "To find the leader: ", command(`kubectl get lease -A --field-selector metadata.name=${quoted(answer.coordinator)}`)));
    document.title = "Standby · Handover";
  }
  draw();
}

function onLost(error) {
  document.title = "No connection · Handover";
  setState("lost", "No connection", el("b", "The coordinator does not answer."),
    el("p", overview?.leader && ["What you see is ", age(heardAt), " old. "], `Trying again (${error.message}).`),
    el("p", "This works without it: ", command("handover status -A")));
}

async function readHistory(w) {
  const key = keyOf(w), entry = { ...(histories.get(key) ?? { note: "Loading…" }), since: w.since };
  histories.set(key, entry);
  const past = await get(`api/v1/workloads/${key}/history`).catch((error) => ({ note: `No history: ${error.message}.` }));
  if (histories.get(key) !== entry) return;
  histories.set(key, { ...past, since: w.since });
  draw();
}

function drawWorkloads(parent, workloads, view) {
  const toggle = (w) => {
    if (!histories.delete(keyOf(w))) readHistory(w);
    draw();
  };
  const items = workloads.map((w) => ({ w, past: histories.get(keyOf(w)) }));
  sync(parent, items, ({ w }) => keyOf(w), ({ w, past }) => view(w, past, () => toggle(w)));
  for (const { w, past } of items) if (past && past.since !== w.since) readHistory(w);
}

function draw() {
  const { workloads, findings, counts } = overview;
  const quiet = (w) => w.phase === "Steady" && !w.error && !w.would;
  drawWorkloads($("cards"), workloads.filter((w) => !quiet(w)), card);
  drawWorkloads($("rows"), workloads.filter(quiet), row);
  sync($("findings"), findings, (f) => JSON.stringify([f.namespace, f.kind, f.name, f.finding]), finding);
  for (const tile of tiles) {
    tile.firstChild.textContent = number(counts[tile.dataset.group]);
    tile.classList.toggle("none", counts[tile.dataset.group] === 0);
  }

  const matching = (...groups) => groups.reduce((sum, g) => sum + (!search.group || search.group === g ? counts[g] : 0), 0);
  const cut = [[workloads.length, matching("stalled", "waiting", "moving", "steady"), "workloads"], [findings.length, matching("findings"), "findings"]]
    .filter(([shown, all]) => shown < all).map(([shown, all, what]) => `${number(shown)} of ${number(all)} ${what}`);
  $("shown").textContent = cut.length ? `Showing ${cut.join(" and ")}, stalls first. Filter to find the others.` : "";
  $("more").hidden = !cut.length || search.limit >= highestLimit;
  $("empty").hidden = workloads.length + findings.length > 0;
  $("empty").replaceChildren(...($("empty").hidden ? [] : search.q || search.group ? ["Nothing matches."]
    : ["No workloads yet. Name a pair of Deployments: ", command("kubectl label -n NAMESPACE deployment blue green handover.dev/workload=web")]));
}

function ask(change) {
  search = { ...search, limit: firstLimit, ...change };
  for (const tile of tiles) tile.setAttribute("aria-pressed", tile.dataset.group === search.group);
  const link = new URLSearchParams(Object.entries({ q: search.q, group: search.group }).filter(([, value]) => value));
  history.replaceState(null, "", link.size ? `#${link}` : location.pathname);
  following?.abort();
  following = new AbortController();
  follow(search, following.signal, onOverview, onLost);
}

/** The search is kept in the address, so that a view can be shared. */
function askAsLinked() {
  const link = new URLSearchParams(location.hash.slice(1));
  $("filter").value = (link.get("q") ?? "").slice(0, $("filter").maxLength);
  ask({ q: $("filter").value, group: tiles.find((tile) => tile.dataset.group === link.get("group"))?.dataset.group ?? "" });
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

let typing;
$("filter").addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(() => ask({ q: $("filter").value }), 150);
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === $("filter")) return;
  event.preventDefault();
  $("filter").focus();
});
for (const tile of tiles) tile.addEventListener("click", () => ask({ group: search.group === tile.dataset.group ? "" : tile.dataset.group }));
$("more").addEventListener("click", () => ask({ limit: Math.min(highestLimit, search.limit + 150) }));
addEventListener("hashchange", askAsLinked);
setInterval(tickAges, 1000);
setUpTheme();
askAsLinked();
