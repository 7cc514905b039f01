package main

import (
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

const (
	fleetUID    = "handover-fleet"
	workloadUID = "handover-workload"
	rolloutsUID = "handover-rollouts"
)

// board is in the classic format, the only one that every Grafana in use can provision.
type board = dashboard.DashboardBuilder //nolint:staticcheck // see above

var source = common.DataSourceRef{Type: new("prometheus"), Uid: new("${datasource}")}

func newBoard(uid, title, description string) *board {
	b := dashboard.NewDashboardBuilder(title) //nolint:staticcheck // see board
	return b.Uid(uid).Description(description).Tags([]string{"handover"}).
		Time("now-6h", "now").Refresh("30s").Tooltip(dashboard.DashboardCursorSyncCrosshair).
		WithVariable(dashboard.NewDatasourceVariableBuilder("datasource").Label("Data source").Type("prometheus")).
		WithVariable(anyOf(variable("job", "Job", "handover_leader")))
}

// variable offers the values that a label has in some series.
func variable(label, title, series string) *dashboard.QueryVariableBuilder {
	return dashboard.NewQueryVariableBuilder(label).Label(title).Datasource(source).
		Query(dashboard.StringOrMap{String: new(fmt.Sprintf("label_values(%s, %s)", series, label))}).
		Refresh(dashboard.VariableRefreshOnTimeRangeChanged).Sort(dashboard.VariableSortAlphabeticalAsc)
}

func anyOf(v *dashboard.QueryVariableBuilder) *dashboard.QueryVariableBuilder {
	return v.Multi(true).IncludeAll(true).AllValue(".*").Current(dashboard.VariableOption{
		Text: dashboard.StringOrArrayOfString{String: new("All")}, Value: dashboard.StringOrArrayOfString{String: new("$__all")},
	})
}

// scope is the label matchers that a dashboard's variables set.
type scope string

// of selects a metric, with more matchers if given.
func (s scope) of(metric string, matchers ...string) string {
	all := string(s)
	for _, matcher := range matchers {
		all += ", " + matcher
	}
	return fmt.Sprintf("%s{%s}", metric, all)
}

// once keeps one series for each workload and further label. Around a failover
// the old and the new leader both report, and a sum would count twice.
func (s scope) once(name string, labels ...string) string {
	by := "namespace, workload"
	for _, label := range labels {
		by += ", " + label
	}
	return fmt.Sprintf("max by (%s) (%s)", by, s.of("handover_workload_"+name))
}

// phase has one series for each workload, whose value is the start of its phase.
// Where two copies disagree, the later phase counts.
func (s scope) phase(matchers ...string) string {
	phase := s.of("handover_workload_phase", matchers...)
	return fmt.Sprintf("max by (namespace, workload, phase) (topk by (namespace, workload) (1, %s * ignoring (phase) group_left () %s or %[1]s))",
		phase, s.of("handover_workload_phase_start_timestamp_seconds"))
}

// count is zero, not absent, as long as a leader reports. With no leader nothing is known.
func count(series string) string {
	return fmt.Sprintf(`count(%s) or 0 * count(handover_leader{job=~"$job"} == 1)`, series)
}
