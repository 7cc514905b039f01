package main

import "fmt"

func rollouts() *board {
	const object = "namespace, kind, name"
	stuck := fmt.Sprintf("max by (%s, cause) (%s)", object, workloads.of("handover_rollout_stuck"))
	began := fmt.Sprintf("min by (%s) (%s)", object, workloads.of("handover_rollout_start_timestamp_seconds"))
	// Around a failover, two copies may give one object two causes.
	stuckObjects := fmt.Sprintf("max by (%s) (%s)", object, workloads.of("handover_rollout_stuck"))
	rolling := fmt.Sprintf("(time() - %s) unless %s", began, stuckObjects)
	blind := fmt.Sprintf("max by (namespace, name) (%s)", workloads.of("handover_finding", `finding="AutoscalerBlind"`))
	return newBoard(rolloutsUID, "Handover / Rollouts", "Every Deployment and StatefulSet that is rolling or stuck, by state and cause.").
		WithVariable(anyOf(variable("namespace", "Namespace", `{__name__=~"handover_rollout_.+|handover_finding", job=~"$job"}`))).
		WithPanel(number("Stuck", "Rollouts with a cause that has lasted.", "red", count(stuckObjects)).Span(8)).
		WithPanel(number("Rolling", "Rollouts that have not ended, and are not stuck.", "blue", count(rolling)).Span(8)).
		WithPanel(number("Blind autoscalers", "HPAs that cannot work out a count.", "purple", count(blind)).Span(8)).
		WithPanel(list("Stuck", "Time since the rollout began. `handover explain` gives the next step for each.",
			fmt.Sprintf("%s * on (%s) group_left () (time() - %s) or 0 * %[1]s", stuck, object, began), "namespace", "kind", "name", "cause", "Value")).
		WithPanel(list("Rolling", "Time since the rollout began.", rolling, "namespace", "kind", "name", "Value")).
		WithPanel(stacked(graph("Rollouts by state", "Those at rest are left out.", "none", line{"stuck", count(stuckObjects)}, line{"rolling", count(rolling)})).
			OverrideByName("stuck", fixedColor("red")).OverrideByName("rolling", fixedColor("blue"))).
		WithPanel(stacked(graph("Stuck by cause", "The runbook of HandoverRolloutStuck says what to do about each.", "none",
			line{"{{cause}}", fmt.Sprintf("count by (cause) (%s)", stuck)}))).
		WithPanel(list("Blind autoscalers", "`handover explain hpa/NAME` says what each lacks.", blind, "namespace", "name").Span(24))
}
