//go:build e2e

package monitoring

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/e2e/internal/tools"
)

const routes = `
route: {receiver: pager, group_by: ['...'], group_wait: 0s, group_interval: 1s}
receivers: [{name: pager, webhook_configs: [{url: %q}]}]
`

// notification is an alert as Alertmanager passes it on.
type notification struct {
	Status              string
	Labels, Annotations map[string]string
}

// pager is the webhook at the far end of an Alertmanager.
type pager struct {
	*scenario.Scenario
	mu  sync.Mutex
	got []notification
}

func (p *pager) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var body struct{ Alerts []notification }
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.got = append(p.got, body.Alerts...)
}

// startAlertmanager sends this Prometheus's alerts on to a pager.
func (p *prometheus) startAlertmanager() *pager {
	p.Helper()
	phone := &pager{Scenario: p.Scenario}
	hook := httptest.NewServer(phone)
	p.Cleanup(hook.Close)
	p.write("alertmanager.yml", fmt.Sprintf(routes, hook.URL))
	program, err := tools.Path(p.Ctx, tools.Alertmanager)
	p.Must(err)
	port, err := plane.FreePort()
	p.Must(err)
	process, err := plane.StartProcess(exec.Command(program, "--config.file", filepath.Join(p.dir, "alertmanager.yml"), "--storage.path", p.TempDir(),
		"--web.listen-address", plane.Address(port), "--cluster.listen-address="), filepath.Join(p.dir, "alertmanager.log"))
	p.Must(err)
	p.Cleanup(func() {
		if p.Failed() {
			p.Logf("Alertmanager's log ends:\n%s", process.Tail(10))
		}
		process.Kill()
	})
	p.write("alertmanagers.json", fmt.Sprintf(`[{"targets": [%q]}]`, plane.Address(port)))
	return phone
}

// await waits for word that an alert is firing or resolved, about the object or workload of that name.
func (p *pager) await(alert, name, status string) (found notification) {
	p.Helper()
	p.Await(fmt.Sprintf("the pager to hear that %s %s is %s", alert, name, status), func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		for _, found = range p.got {
			if found.Labels["alertname"] == alert && found.Labels["name"]+found.Labels["workload"] == name && found.Status == status {
				return true
			}
		}
		return false
	})
	return found
}
