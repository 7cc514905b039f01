//go:build e2e

package monitoring

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

type dashboard struct {
	Templating struct {
		List []struct{ Name, Type, Query string }
	}
	Panels []struct {
		Title, Type string
		Targets     []struct {
			Expr    string
			Instant bool
		}
	}
}

var labelValues = regexp.MustCompile(`^label_values\((.*), (\w+)\)$`)

// guardPanels have data only at a step or after a rejection, and are checked by awaitPanel.
var guardPanels = []string{"Step", "At its gate", "Rejected"}

// checkDashboards asks what Grafana would ask. Every query must have data, and
// the numbers of the fleet and of one workload must be as given, by their titles.
func (p *prometheus) checkDashboards(workload string, ofFleet, ofWorkload map[string]float64) {
	p.Helper()
	p.checkDashboard("handover-fleet.json", workload, ofFleet)
	p.checkDashboard("handover-workload.json", workload, ofWorkload)
}

// checkDashboard returns the row of each table, by its title.
func (p *prometheus) checkDashboard(name, workload string, numbers map[string]float64) map[string]model.Metric {
	p.Helper()
	rows := map[string]model.Metric{}
	chosen := map[string]string{"job": p.job, "namespace": p.Namespace, "workload": workload}
	fill := strings.NewReplacer("$job", p.job, "$namespace", p.Namespace, "$workload", workload, "$__rate_interval", "5m", "$__interval", "5m").Replace
	var d dashboard
	p.Must(json.Unmarshal([]byte(dashboards(p)[name]), &d))
	for _, variable := range d.Templating.List {
		if variable.Type == "query" {
			var values []string
			parts := labelValues.FindStringSubmatch(fill(variable.Query))
			p.Must(p.get(p.Ctx, "label/"+parts[2]+"/values", url.Values{"match[]": {parts[1]}}, &values))
			if !slices.Contains(values, chosen[variable.Name]) {
				p.Errorf("%s offers %v for %s", name, values, variable.Name)
			}
		}
	}
	unseen := maps.Clone(numbers)
	for _, panel := range d.Panels {
		if slices.Contains(guardPanels, panel.Title) {
			continue
		}
		for _, target := range panel.Targets {
			expr := fill(target.Expr)
			want, known := numbers[panel.Title]
			p.Await(fmt.Sprintf("the right data in %s, %s: %s", name, panel.Title, expr), func() bool {
				if !target.Instant {
					return len(p.lastMinutes(expr)) > 0
				}
				// Each table has one row here, though the leader is scraped twice.
				got := p.query(expr)
				if len(got) == 1 && panel.Type == "table" {
					rows[panel.Title] = got[0].Metric
				}
				return len(got) == 1 && (!known || panel.Type != "stat" || float64(got[0].Value) == want)
			})
			delete(unseen, panel.Title)
		}
	}
	if len(unseen) > 0 {
		p.Errorf("%s has no panels for %v", name, unseen)
	}
	return rows
}

// awaitPanel waits until the query of a panel of the workload's dashboard, with a condition after it, has data.
func (p *prometheus) awaitPanel(title, workload, condition string) {
	p.Helper()
	var d dashboard
	p.Must(json.Unmarshal([]byte(dashboards(p)["handover-workload.json"]), &d))
	for _, panel := range d.Panels {
		if panel.Title == title {
			p.awaitData("(" + strings.NewReplacer("$job", p.job, "$namespace", p.Namespace, "$workload", workload).Replace(panel.Targets[0].Expr) + ") " + condition)
			return
		}
	}
	p.Fatalf("there is no panel %s", title)
}

func (p *prometheus) lastMinutes(expr string) model.Matrix {
	p.Helper()
	var data struct{ Result model.Matrix }
	now := time.Now().Unix()
	p.Must(p.get(p.Ctx, "query_range", url.Values{"query": {expr}, "start": {fmt.Sprint(now - 300)}, "end": {fmt.Sprint(now)}, "step": {"2"}}, &data))
	return data.Result
}
