package main

import (
	"fmt"
	"strings"

	"github.com/handover-dev/handover/internal/output/status"
)

// rolloutStates has the most urgent first. Only a rollout that is under way has an age.
var rolloutStates = []struct {
	state              status.RolloutState
	color, description string
	aged               bool
}{
	{status.Stuck, "red", "Rollouts with a cause that has lasted. `handover explain` gives the next step for each.", true},
	{status.Short, "orange", "Their rollout has ended, and pods that once served are not ready.", false},
	{status.Rolling, "blue", "Rollouts that advance, or whose cause has not lasted long enough to count.", true},
	{status.RolloutPaused, "yellow", "Rollouts that wait for their user: paused, at a partition, or with OnDelete.", false},
}

func rollouts() *board {
	const object = "namespace, kind, name"
	// Around a failover two copies report, and a sum would count twice.
	states := func(by string, matchers ...string) string {
		return fmt.Sprintf("max by (%s) (%s)", by, workloads.of("handover_rollout_state", matchers...))
	}
	in := func(state status.RolloutState) string { return fmt.Sprintf("state=%q", state) }
	title := func(state status.RolloutState) string { return strings.ToUpper(string(state[:1])) + string(state[1:]) }
	began := fmt.Sprintf("min by (%s) (%s)", object, workloads.of("handover_rollout_start_timestamp_seconds"))
	blind := fmt.Sprintf("max by (namespace, name) (%s)", workloads.of("handover_finding", `finding="AutoscalerBlind"`))

	b := newBoard(rolloutsUID, "Handover / Rollouts", "Every Deployment, StatefulSet, DaemonSet and Job that is not at rest, by state and cause.").
		WithVariable(anyOf(variable("namespace", "Namespace", `{__name__=~"handover_rollout_.+|handover_finding", job=~"$job"}`)))
	var lines []line
	for _, s := range rolloutStates {
		counted := count(states(object, in(s.state)))
		b.WithPanel(number(title(s.state), s.description, s.color, counted).Span(5))
		lines = append(lines, line{string(s.state), counted})
	}
	b.WithPanel(number("Blind autoscalers", "HPAs that cannot work out a count.", "purple", count(blind)))
	byState := stacked(graph("Rollouts by state", "Those at rest are left out.", "none", lines...))
	for _, s := range rolloutStates {
		rows, columns := states(object+", cause", in(s.state)), []string{"namespace", "kind", "name", "cause"}
		if s.aged {
			rows, columns = fmt.Sprintf("%s * on (%s) group_left () (time() - %s) or 0 * %[1]s", rows, object, began), append(columns, "Value")
		}
		b.WithPanel(list(title(s.state), s.description, rows, columns...))
		byState.OverrideByName(string(s.state), fixedColor(s.color))
	}
	return b.WithPanel(byState).
		WithPanel(stacked(graph("Rollouts by cause", "The runbook of HandoverRolloutStuck says what to do about each.", "none",
			line{"{{cause}} ({{state}})", fmt.Sprintf("count by (state, cause) (%s)", states(object+", state, cause", `cause!=""`))}))).
		WithPanel(list("Blind autoscalers", "`handover explain hpa/NAME` says what each lacks.", blind, "namespace", "name").Span(24))
}
