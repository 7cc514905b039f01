package main

import (
	"fmt"
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

const chosen scope = `job=~"$job", namespace="$namespace", workload="$workload"`

func workload() *board {
	phase, names := phaseAsNumber()
	since := func(name string) string { return "time() - " + chosen.once(name+"_timestamp_seconds") }
	// A workload that reports no pause has a live autoscaler, or none.
	pause := since("pause_start") + " or 0 * " + chosen.once("phase")
	available := fmt.Sprintf("sum(%s)", chosen.once("available_replicas", "slot"))
	bySlot := func(name string) string { return chosen.once(name+"_replicas", "slot") }
	n := line{"needed", chosen.once("required_replicas")}
	return newBoard(workloadUID, "Handover / Workload", "One workload: its phases, its replicas, and its pauses.").
		WithVariable(variable("namespace", "Namespace", copies.of("handover_workload_phase"))).
		WithVariable(variable("workload", "Workload", copies.of("handover_workload_phase", `namespace="$namespace"`))).
		Link(dashboard.NewDashboardLinkBuilder("Fleet").Type(dashboard.DashboardLinkTypeLink).Icon("dashboard").KeepTime(true).
			Url("/d/" + fleetUID + "?${datasource:queryparam}&${job:queryparam}")).
		WithPanel(number("Phase", "The current phase.", "text", phase).Mappings(names)).
		WithPanel(number("In this phase", "Time since the phase began.", "text", since("phase_start")).Unit("s")).
		WithPanel(number("Stall", "The reason. `handover status` gives the next step.", "red", chosen.once("stalled", "reason")).
			DisplayName("${__field.labels.reason}").TextMode(common.BigValueTextModeName).NoValue("None")).
		WithPanel(number("Autoscaling paused", "Time with no live autoscaler.", "orange", pause).Unit("s").Mappings(words(word("No", "green")))).
		WithPanel(number("Available", "Pods of both Deployments.", "text", available)).
		WithPanel(number("Needed", "The replicas being handed over.", "text", n.expr).NoValue("No handover")).
		WithPanel(number("Step", "The step that a release is at.", "text", chosen.once("step")).NoValue("None")).
		WithPanel(number("At its gate", "Time that the step has waited for its soak, check or approval.", "orange", since("gate_start")).Unit("s").NoValue("No gate")).
		WithPanel(number("Rejected", "The version that was turned back, while the Deployment still has it.", "red", chosen.once("rejected", "version")).
			DisplayName("${__field.labels.version}").TextMode(common.BigValueTextModeName).NoValue("None")).
		WithPanel(timeline("Phases", "One that is shorter than the scrape interval may not show; `handover history` has all.", names, line{"phase", phase})).
		WithPanel(graph("Available and needed pods", "During a handover, both Deployments together should stay at or above the minimum.", "none",
			line{"{{slot}}", bySlot("available")}, line{"both", available}, n, line{"minimum", chosen.once("min_available_replicas")}).
			Decimals(0).OverrideByName("needed", dashed("text")).OverrideByName("minimum", dashed("red"))).
		WithPanel(graph("Desired and terminating pods", "Each Deployment's spec.replicas, and the pods that are on their way out.", "none",
			line{"{{slot}}", bySlot("desired")}, line{"{{slot}} terminating", bySlot("terminating")}, n).
			Decimals(0).OverrideByName("needed", dashed("text"))).
		WithPanel(graph("Age of the pause", "Zero while an autoscaler is live.", "s", line{"paused for", pause}).LineInterpolation(common.LineInterpolationLinear)).
		WithPanel(graph("Time without progress", "A handover stalls when this passes its progressDeadline.", "s",
			line{"since the last progress", since("last_progress") + " and " + n.expr}).LineInterpolation(common.LineInterpolationLinear))
}

// phaseAsNumber returns a query, and the names of its values. A band of a
// timeline is one series, so the phase has to move from the label to the value.
func phaseAsNumber() (string, []dashboard.ValueMapping) {
	var cases []string
	var names []dashboard.ValueMappingResult
	for i, p := range phases {
		cases = append(cases, fmt.Sprintf("%d * %s", i, chosen.of("handover_workload_phase", fmt.Sprintf("phase=%q", p.Phase))))
		names = append(names, word(string(p.Phase), p.color))
	}
	return fmt.Sprintf("max((%s) and on (phase) %s)", strings.Join(cases, " or "), chosen.phase()), words(names...)
}

func dashed(color string) []dashboard.DynamicConfigValue {
	return append(fixedColor(color),
		dashboard.DynamicConfigValue{Id: "custom.lineStyle", Value: common.LineStyle{Fill: new(common.LineStyleFillDash), Dash: []float64{10, 10}}},
		dashboard.DynamicConfigValue{Id: "custom.fillOpacity", Value: 0})
}
