// Searching what the page already has, for when the server cannot. The texts are those of status/overview.go.

const rolloutTexts = (r) => [`${r.namespace}/${r.name}`, r.kind, r.state, r.from, r.to, r.problems?.map((p) => p.cause)];
const workloadTexts = (w) => [`${w.namespace}/${w.name}`, w.phase, w.stall?.reason, w.stall?.cause, w.slots.map((s) => [s.name, s.images]), w.rollouts?.map(rolloutTexts)];
const findingTexts = (f) => [`${f.namespace}/${f.name}`, `${f.namespace}/${f.workload ?? ""}`, f.kind, f.finding];

/** The part of an overview that matches a search. */
export function narrowed(overview, search) {
  const words = search.q.toLowerCase().split(/\s+/);
  const counts = Object.fromEntries(Object.keys(overview.counts).map((group) => [group, 0]));
  const matching = (items, texts) => items.filter((item) => {
    const text = texts(item).flat(Infinity).join(" ").toLowerCase(), group = item.group ?? "findings";
    if (!words.every((word) => text.includes(word))) return false;
    counts[group]++;
    return !search.group || search.group === group;
  });
  return {
    ...overview, counts,
    workloads: matching(overview.workloads, workloadTexts), rollouts: matching(overview.rollouts, rolloutTexts), findings: matching(overview.findings, findingTexts),
  };
}
