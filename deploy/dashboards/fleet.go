package main

import (
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

const (
	workloads scope = `job=~"$job", namespace=~"$namespace"`
	// A copy's own series have the namespace of its pod, which the variable is not about.
	copies scope = `job=~"$job"`
)

func fleet() *board {
	b := newBoard(fleetUID, "Handover / Fleet", "Every workload, with stalls first, and the coordinator's health.").
		WithVariable(anyOf(variable("namespace", "Namespace", `{__name__=~"handover_workload_phase|handover_finding", job=~"$job"}`)))
	addPresent(b)
	addPast(b)
	addHealth(b)
	return b
}

func addPresent(b *board) {
	findings := fmt.Sprintf("max by (namespace, kind, name, finding) (%s)", workloads.of("handover_finding"))
	paused := workloads.once("pause_start_timestamp_seconds")
	underWay := workloads.phase(`phase!~"Steady|Stalled"`)
	b.WithPanel(number("Stalled", "Workloads that cannot go on.", "red", count(workloads.once("stalled")))).
		WithPanel(number("Under way", "Workloads that move, wait at a step, or are held, protected through a rollout or paused by hand.", "blue", count(underWay))).
		WithPanel(number("Autoscaling paused", "Workloads with no live autoscaler.", "orange", count(paused))).
		WithPanel(number("Findings", "Faults between operators and autoscalers.", "purple", count(findings))).
		WithPanel(number("Workloads", "All that Handover follows.", "text", count(workloads.once("phase")))).
		WithPanel(number("Leader", "Whether every coordinator has a copy that acts.", "green",
			fmt.Sprintf("min(max by (job) (%s)) or vector(0)", copies.of("handover_leader"))).
			Mappings(words(word("None", "red"), word("Up", "green")))).
		WithPanel(list("Stalls", "`handover status` gives the next step for each.",
			fmt.Sprintf("%s * on (namespace, workload) group_left () (time() - %s)", workloads.once("stalled", "reason", "cause"), workloads.once("phase_start_timestamp_seconds")),
			"namespace", "workload", "reason", "cause", "Value")).
		WithPanel(list("Under way", "Time in the current phase.", "time() - "+underWay, "namespace", "workload", "phase", "Value")).
		WithPanel(list("Findings", "`handover status` gives the cure for each.", findings, "namespace", "kind", "name", "finding")).
		WithPanel(list("Autoscaling paused", "Time with no live autoscaler.", "time() - "+paused, "namespace", "workload", "Value"))
}

func addPast(b *board) {
	byPhase := stacked(graph("Workloads by phase", "Steady ones are left out, since they would dwarf the rest.", "none",
		line{"{{phase}}", fmt.Sprintf("count by (phase) (%s)", workloads.phase(`phase!="Steady"`))}))
	for _, p := range phases {
		byPhase.OverrideByName(string(p.Phase), fixedColor(p.color))
	}
	const whole = " For all namespaces."
	quantile := func(q float64, by, histogram string) string {
		return fmt.Sprintf("histogram_quantile(%g, sum by (%s) (rate(%s[1h]))) >= 0", q, by, copies.of(histogram+"_bucket"))
	}
	b.WithRow(dashboard.NewRowBuilder("Over time")).
		WithPanel(byPhase).
		WithPanel(stacked(graph("Handovers ended", "By outcome."+whole, "none",
			line{"{{outcome}}", fmt.Sprintf("round(sum by (outcome) (increase(%s[$__interval])))", copies.of("handover_handovers_total"))})).
			Interval("5m").DrawStyle(common.GraphDrawStyleBars)).
		WithPanel(graph("Length of a handover", "Of those that ended in the hour before."+whole, "s",
			line{"median", quantile(0.5, "le", "handover_duration_seconds")}, line{"95th percentile", quantile(0.95, "le", "handover_duration_seconds")})).
		WithPanel(graph("Time in a phase", "95th percentile of the phases that ended in the hour before."+whole, "s",
			line{"{{phase}}", quantile(0.95, "le, phase", "handover_phase_duration_seconds")}))
}

func addHealth(b *board) {
	each := func(metric string) string { return fmt.Sprintf("max by (instance) (%s)", copies.of(metric)) }
	rate := func(by, metric string) string {
		return fmt.Sprintf("sum by (%s) (rate(%s[$__rate_interval]))", by, copies.of(metric))
	}
	b.WithRow(dashboard.NewRowBuilder("Coordinator")).
		WithPanel(timeline("Copies", "Which copy leads.", words(word("Standby", "blue"), word("Leader", "green")),
			line{"{{instance}}", each("handover_leader")}).Span(12)).
		WithPanel(timeline("Store and config", "Failing if they fail on any copy.", words(word("Failing", "red"), word("Healthy", "green")),
			line{"store", "min(" + copies.of("handover_store_healthy") + ")"}, line{"config", "min(" + copies.of("handover_config_healthy") + ")"}).Span(12)).
		WithPanel(graph("Writes and retries", "Writes to workloads, and passes that were queued again.", "ops",
			line{"{{result}}", rate("result", "handover_writes_total")}, line{"retries", rate("", "handover_queue_retries_total")}).Span(6)).
		WithPanel(graph("Queue", "Workloads waiting for a worker.", "none", line{"{{instance}}", each("handover_queue_depth")}).Span(6)).
		WithPanel(graph("Time to save", "99th percentile of the store's commits.", "s",
			line{"{{instance}}", fmt.Sprintf("histogram_quantile(0.99, %s) >= 0", rate("le, instance", "handover_store_commit_duration_seconds_bucket"))}).Span(6)).
		WithPanel(graph("Memory and store", "Resident memory, and the size of the store's file.", "bytes",
			line{"memory {{instance}}", each("process_resident_memory_bytes") + " and on (instance) " + copies.of("handover_leader")},
			line{"store {{instance}}", each("handover_store_size_bytes")}).Span(6))
}
