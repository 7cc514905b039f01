// Searching what the page already has, for when the server cannot.

/** The part of an overview that matches a search. */
export function narrowed(overview, search) {
  const words = search.q.toLowerCase().split(/\s+/);
  const counts = Object.fromEntries(Object.keys(overview.counts).map((group) => [group, 0]));
  const matching = (items) => items.filter(({ text, group = "findings" }) => {
    if (!words.every((word) => text.includes(word))) return false;
    counts[group]++;
    return !search.group || search.group === group;
  });
  return { ...overview, counts, workloads: matching(overview.workloads), rollouts: matching(overview.rollouts), findings: matching(overview.findings) };
}
