//go:build e2e

package monitoring

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/e2e/internal/tools"
)

// quick shortens the chart's waits. Those that a missed scrape could set off span several scrapes.
const quick = `downWithPauseFor: 10s, noLeaderFor: 10s, copyDownFor: 10s, capacityFor: 4s, stalledFor: 0s, stalledKeepFiringFor: 6s,
  blindFor: 0s, findingFor: 0s, startBlockedFor: 0s, storeFor: 0s, configFor: 0s, rejectedFor: 0s, pausedSeconds: 240, phaseSeconds: {Transferring: 240}`

const config = `
global: {scrape_interval: 2s, evaluation_interval: 1s}
rule_files: [rules.yaml]
alerting: {alertmanagers: [{file_sd_configs: [{files: [alertmanagers.json], refresh_interval: 2s}]}]}
scrape_configs:
- job_name: %q
  honor_labels: true
  file_sd_configs: [{files: [targets.json], refresh_interval: 2s}]
`

type prometheus struct {
	*scenario.Scenario
	dir, address, job string
	rules             []rule
}

func startPrometheus(s *scenario.Scenario, values string, targets ...target) *prometheus {
	s.Helper()
	port, err := plane.FreePort()
	s.Must(err)
	rules := ruleFile(s, values)
	p := &prometheus{Scenario: s, dir: s.TempDir(), address: plane.Address(port), job: job(s), rules: alertRules(s, rules)}
	p.write("rules.yaml", rules)
	p.write("prometheus.yml", fmt.Sprintf(config, p.job))
	p.discover(targets...)

	program, err := tools.Path(s.Ctx, tools.Prometheus)
	s.Must(err)
	cmd := exec.Command(program, "--web.listen-address", p.address, "--rules.alert.resend-delay", "2s")
	cmd.Dir = p.dir
	process, err := plane.StartProcess(cmd, filepath.Join(p.dir, "log"))
	s.Must(err)
	s.Cleanup(func() {
		if s.Failed() {
			var alerts json.RawMessage
			err := p.get(s.Ctx, "alerts", nil, &alerts)
			s.Logf("alerts (%v): %s\nPrometheus's log ends:\n%s", err, alerts, process.Tail(10))
		}
		process.Kill()
	})
	s.Within(func(ctx context.Context) error {
		return process.Await(ctx, func(ctx context.Context) error {
			return p.get(ctx, "query", url.Values{"query": {"up"}}, new(json.RawMessage))
		})
	})
	return p
}

// write renames, so that Prometheus never reads half a file.
func (p *prometheus) write(name, text string) {
	p.Helper()
	path := filepath.Join(p.dir, name)
	p.Must(os.WriteFile(path+".new", []byte(text), 0o600))
	p.Must(os.Rename(path+".new", path))
}

type target struct {
	Targets []string       `json:"targets"`
	Labels  model.LabelSet `json:"labels"`
}

// pod labels a copy as a ServiceMonitor would.
func pod(name model.LabelValue, c *scenario.Coordinator) target {
	return target{[]string{c.Address}, model.LabelSet{"instance": name, "pod": name, "namespace": "ops"}}
}

// discover makes these the only targets.
func (p *prometheus) discover(targets ...target) {
	p.Helper()
	text, err := json.Marshal(append([]target{}, targets...))
	p.Must(err)
	p.write("targets.json", string(text))
}

// get decodes an answer's data, into any as encoding/json does.
func (p *prometheus) get(ctx context.Context, path string, query url.Values, data any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+p.address+"/api/v1/"+path+"?"+query.Encode(), nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	var answer struct {
		Error string
		Data  json.RawMessage
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || answer.Error != "" {
		return fmt.Errorf("%s %v: %s %s", path, query, response.Status, answer.Error)
	}
	return json.Unmarshal(answer.Data, data)
}

func (p *prometheus) queryAt(expr string, at time.Time) model.Vector {
	p.Helper()
	var data struct{ Result model.Vector }
	p.Must(p.get(p.Ctx, "query", url.Values{"query": {expr}, "time": {at.Format(time.RFC3339Nano)}}, &data))
	return data.Result
}

func (p *prometheus) query(expr string) model.Vector {
	p.Helper()
	return p.queryAt(expr, time.Now())
}

func (p *prometheus) awaitData(expr string) {
	p.Helper()
	p.Await(expr, func() bool { return len(p.query(expr)) > 0 })
}

// awaitFreshRules waits until the rules have run on a scrape of the leader that began after the call.
func (p *prometheus) awaitFreshRules() {
	p.Helper()
	now := func() float64 { return float64(time.Now().UnixMilli()) / 1000 }
	p.awaitData(fmt.Sprintf("timestamp(handover_leader) > %f and handover_leader == 1", now()))
	// The alerts come after the recording rules, so only a second run shows that the first is over.
	for range 2 {
		p.awaitData(fmt.Sprintf("job:handover_leader:last_seen_seconds > %f", now()))
	}
}

type alert struct {
	State               string
	ActiveAt            time.Time
	Labels, Annotations map[string]string
}

// alerts returns the pending and firing alerts of one name.
func (p *prometheus) alerts(name string) []alert {
	p.Helper()
	var data struct{ Alerts []alert }
	p.Must(p.get(p.Ctx, "alerts", nil, &data))
	return slices.DeleteFunc(data.Alerts, func(a alert) bool { return a.Labels["alertname"] != name })
}

// awaitFiring waits until an alert fires, once and with that in its description.
func (p *prometheus) awaitFiring(name, says string) (found alert) {
	p.Helper()
	p.Await(fmt.Sprintf("one %s that says %q", name, says), func() bool {
		alerts := p.alerts(name)
		if len(alerts) == 1 {
			found = alerts[0]
		}
		return found.State == "firing" && strings.Contains(found.Annotations["description"], says)
	})
	return found
}

func (p *prometheus) awaitClear(name string) {
	p.Helper()
	p.Await(name+" to clear", func() bool { return len(p.alerts(name)) == 0 })
}

// expectOnly fails if an alert with another name has ever fired, or a rule cannot be evaluated.
func (p *prometheus) expectOnly(names ...string) {
	p.Helper()
	if fired := p.query(fmt.Sprintf(`count_over_time(ALERTS{alertstate="firing", alertname!~%q}[1h])`, strings.Join(names, "|"))); len(fired) > 0 {
		p.Errorf("these fired too:\n%s", fired)
	}
	var data struct {
		Groups []struct {
			Rules []struct{ Name, LastError string }
		}
	}
	p.Must(p.get(p.Ctx, "rules", nil, &data))
	for _, r := range data.Groups[0].Rules {
		if r.LastError != "" {
			p.Errorf("%s: %s", r.Name, r.LastError)
		}
	}
}

// awaitDue waits until an alert would fire for one workload alone, if nothing changed for that long.
func (p *prometheus) awaitDue(name, workload string, after time.Duration) {
	p.Helper()
	expr := p.rules[slices.IndexFunc(p.rules, func(r rule) bool { return r.Alert == name })].Expr
	p.Await(name+" to be due", func() bool {
		due := p.queryAt(expr, time.Now().Add(after))
		return len(due) == 1 && string(due[0].Metric["workload"]) == workload
	})
}
