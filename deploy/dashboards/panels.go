package main

import (
	"strconv"

	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/statetimeline"
	"github.com/grafana/grafana-foundation-sdk/go/table"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

// phases gives each phase one colour on both dashboards.
var phases = []struct {
	machine.Phase
	color string
}{
	{machine.Steady, "green"}, {machine.Pausing, "super-light-blue"}, {machine.Transferring, "blue"}, {machine.Waiting, "yellow"},
	{machine.Resuming, "dark-blue"}, {machine.Draining, "purple"}, {machine.Settling, "super-light-green"},
	{machine.RollingBack, "dark-purple"}, {machine.Held, "orange"}, {machine.Stalled, "red"},
	{machine.Protecting, "light-blue"}, {machine.Paused, "dark-yellow"}, {machine.Queued, "super-light-yellow"},
}

func query(ref int, expr string) *prometheus.DataqueryBuilder {
	return prometheus.NewDataqueryBuilder().Datasource(source).RefId(string(rune('A' + ref))).Expr(expr)
}

// steps has one colour below a value, and another from there on.
func steps(below string, value float64, from string) *dashboard.ThresholdsConfigBuilder {
	return dashboard.NewThresholdsConfigBuilder().Mode(dashboard.ThresholdsModeAbsolute).
		Steps([]dashboard.Threshold{{Color: below}, {Value: &value, Color: from}})
}

func fixedColor(color string) []dashboard.DynamicConfigValue {
	return []dashboard.DynamicConfigValue{{Id: "color", Value: dashboard.FieldColor{Mode: dashboard.FieldColorModeIdFixed, FixedColor: &color}}}
}

// words shows the values 0, 1 and so on as text.
func words(results ...dashboard.ValueMappingResult) []dashboard.ValueMapping {
	options := map[string]dashboard.ValueMappingResult{}
	for i, result := range results {
		options[strconv.Itoa(i)] = result
	}
	return []dashboard.ValueMapping{{ValueMap: &dashboard.ValueMap{Type: dashboard.MappingTypeValueToText, Options: options}}}
}

func word(text, color string) dashboard.ValueMappingResult {
	return dashboard.ValueMappingResult{Text: &text, Color: &color}
}

// number is a value as it is now, in a colour once it is above zero.
func number(title, description, color, expr string) *stat.PanelBuilder {
	return stat.NewPanelBuilder().Title(title).Description(description).Datasource(source).Span(4).Height(4).
		WithTarget(query(0, expr).Instant()).Thresholds(steps("text", 1, color)).NoValue("unknown").
		ColorMode(common.BigValueColorModeValue).GraphMode(common.BigValueGraphModeNone).
		ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"lastNotNull"}))
}

type line struct{ legend, expr string }

func graph(title, description, unit string, lines ...line) *timeseries.PanelBuilder {
	panel := timeseries.NewPanelBuilder().Title(title).Description(description).Datasource(source).Span(12).Height(8).
		Unit(unit).Min(0).LineWidth(2).FillOpacity(10).LineInterpolation(common.LineInterpolationStepAfter).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(true).DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom)).
		Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeMulti).Sort(common.SortOrderDescending))
	for i, l := range lines {
		panel.WithTarget(query(i, l.expr).LegendFormat(l.legend).Range())
	}
	return panel
}

func stacked(panel *timeseries.PanelBuilder) *timeseries.PanelBuilder {
	return panel.Decimals(0).FillOpacity(50).LineWidth(1).Stacking(common.NewStackingConfigBuilder().Mode(common.StackingModeNormal))
}

// organize is the options of Grafana's transformation of that name.
type organize struct {
	Exclude map[string]bool   `json:"excludeByName"`
	Index   map[string]int    `json:"indexByName"`
	Rename  map[string]string `json:"renameByName"`
}

// list has a row for each series and a column for each label. The column Value,
// if it is named, is an age, and puts the oldest first.
func list(title, description, expr string, columns ...string) *table.PanelBuilder {
	options := organize{Exclude: map[string]bool{"Time": true, "Value": true}, Index: map[string]int{}, Rename: map[string]string{"Value": "for"}}
	for i, column := range columns {
		options.Index[column] = i
		delete(options.Exclude, column)
	}
	return table.NewPanelBuilder().Title(title).Description(description).Datasource(source).Span(12).Height(7).NoValue("None").
		WithTarget(query(0, "sort_desc("+expr+")").Instant().Format(prometheus.PromQueryFormatTable)).
		WithTransformation(dashboard.DataTransformerConfig{Id: "organize", Options: options}).
		OverrideByName("for", []dashboard.DynamicConfigValue{{Id: "unit", Value: "s"}}).
		OverrideByName("workload", []dashboard.DynamicConfigValue{{Id: "links", Value: []dataLink{toWorkload}}})
}

type dataLink struct {
	Title string `json:"title"`
	URL   string `json:"url"`
}

var toWorkload = dataLink{"Open the workload", "/d/" + workloadUID + "?${datasource:queryparam}&${job:queryparam}&${__url_time_range}" +
	"&var-namespace=${__data.fields.namespace}&var-workload=${__data.fields.workload}"}

// timeline has a band for each series, which shows its value in words.
func timeline(title, description string, values []dashboard.ValueMapping, lines ...line) *statetimeline.PanelBuilder {
	panel := statetimeline.NewPanelBuilder().Title(title).Description(description).Datasource(source).Span(24).Height(5).
		Mappings(values).MergeValues(true).FillOpacity(80).
		// Under the default scheme, thresholds, Grafana would merge values before it maps them.
		ColorScheme(dashboard.NewFieldColorBuilder().Mode(dashboard.FieldColorModeIdFixed).FixedColor("text")).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(false))
	for i, l := range lines {
		panel.WithTarget(query(i, l.expr).LegendFormat(l.legend).Range())
	}
	return panel
}
