// What the page says of the coordinator itself.

import { age, command, el, moment, quoted } from "./dom.js";

const notice = (tone, heading, ...lines) => el(`div.notice.${tone}`, el("b", heading), lines.map((line) => line && el("p", line)));

/** The state of the page, its label and its notice. Lost has the error, and when the server last answered. */
export function standing(overview, lost) {
  if (lost) {
    return ["lost", "No connection", notice("stalled", "The coordinator does not answer.",
      [(overview?.leader || overview?.asOf) && ["What you see is ", age(overview.asOf ?? lost.heardAt), " old, and the filter covers only that. "], `Trying again (${lost.message}).`].flat(),
      ["This works without it: ", command("handover status -A")])];
  }
  const scope = overview.watches?.[0] ?? {};
  if (overview.unauthorized) {
    return ["cut-off", "No access", notice("stalled", ["The cluster has refused this copy's credentials since ", moment(overview.unreachableSince), "."],
      "What you see may be old, and no handover starts or goes on. Renew its token or kubeconfig.")];
  }
  if (scope.unreadable?.some((u) => u.vital)) return ["cut-off", "No access"];
  if (overview.unreachableSince) {
    return ["cut-off", "No cluster", notice("stalled", ["Cannot reach the cluster since ", moment(overview.unreachableSince), "."],
      overview.leader || overview.asOf ? ["What you see is old: it is the state of ", age(overview.unreachableSince), " ago or more."] : "This copy does not lead, and has no state to show.",
      ["No handover starts or goes on. To check the API server: ", command("kubectl get --raw /readyz")])];
  }
  if (!overview.leader) {
    return ["standby", "Standby", notice("waiting", overview.standsBack ? "This copy leaves the work to another install." : "This copy is a standby.", overview.standsBack,
      overview.asOf && ["What you see is what it knew ", age(overview.asOf), " ago, when it last led."],
      "Only the leader lists workloads. They appear here if this copy takes over. If no other copy runs, this one is still starting, and its log says what it waits for.",
      ["To see them now: ", command("handover status -A")],
      ["To find the leader: ", command(`kubectl get lease -A --field-selector metadata.name=${quoted(overview.coordinator)}`)])];
  }
  if (overview.catchingUp) {
    return ["catching-up", "Catching up", notice("waiting", "Catching up.",
      "This copy has only just begun to look, and a fault is listed once it has lasted. Stalls, stuck rollouts and findings may still be missing.")];
  }
  return scope.unreadable || scope.empty ? ["partial", "Partial view"] : ["live", "Live"];
}

/** What the copy looks at, in a few words. */
export function watched(overview) {
  const { namespaces = [], selector } = overview.watches?.[0] ?? {};
  const where = namespaces.length === 0 ? "all namespaces" : `${namespaces.length === 1 ? "namespace" : "namespaces"} ${namespaces.join(", ")}`;
  return `Watches ${where}${selector ? `, with the labels ${selector}` : ""}`;
}

/** What the copy cannot see. */
export function gapNotice(overview) {
  const { unreadable = [], empty = [] } = overview.watches?.[0] ?? {};
  return unreadable.length + empty.length > 0 && notice(unreadable.some((u) => u.vital) ? "stalled" : "waiting", "This copy does not see everything.",
    ...unreadable.map((u) => `It may not list and watch ${u.resource}, so ${u.loss}. Grant that right.`),
    ...empty.map((name) => [`Namespace ${name} has no Deployment, StatefulSet, DaemonSet or Job. To see whether the name is right: `, command(`kubectl get namespace ${quoted(name)}`)]));
}

export function storeNotice(errors) {
  return errors && notice("waiting", "Cannot save history and timers.", ...errors,
    "Handovers go on from memory. Check the volume of --state-dir; saving resumes by itself.");
}

/** What a link has asked for, and does not exist. */
export function goneNotice(names) {
  return names && notice("waiting", `${names.join(", ")} ${names.length === 1 ? "is" : "are"} not listed.`, "It is gone, or it was a rollout that is complete by now.");
}
