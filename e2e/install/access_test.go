//go:build e2e

package install

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/e2e/internal/tools"
)

// commandsComeThroughAPortForward is for a leader that has the workload plain.
func (s site) commandsComeThroughAPortForward(leader *scenario.Coordinator) {
	s.Helper()
	s.kubectl("create", "role", "look", "-n", s.Namespace, "--verb=get,list", "--resource=deployments,replicasets,statefulsets,horizontalpodautoscalers,pods,services,events")
	s.kubectl("create", "role", "find", "-n", s.home, "--verb=list", "--resource=leases")
	s.kubectl("create", "rolebinding", "look", "-n", s.Namespace, "--role=look", "--user=sre")
	s.kubectl("create", "rolebinding", "find", "-n", s.home, "--role=find", "--user=sre")
	sre := plane.Unprivileged("sre")
	s.Await("the rights to take effect", func() bool {
		return s.may(sre, s.home, "list coordination.k8s.io/leases") && s.may(sre, s.Namespace, "list /pods")
	})
	flags := []string{"--kubeconfig", s.Kubeconfig(sre, ""), "--leader-elect-namespace", s.home, "-n", s.Namespace}
	scenario.MustExit(s, s.Exec(nil, append([]string{"status"}, flags...)...), 0, "Read from the cluster alone", "pods/portforward", "plain")
	scenario.MustExit(s, s.Exec(nil, append([]string{"page"}, flags...)...), 1, "you may not create it in namespace "+s.home)

	s.kubectl("create", "role", "forward", "-n", s.home, "--verb=create", "--resource=pods/portforward")
	s.kubectl("create", "rolebinding", "forward", "-n", s.home, "--role=forward", "--user=sre")
	s.Await("status to come from the leader", func() bool {
		result := s.Exec(nil, append([]string{"status", "-o", "json"}, flags...)...)
		return result.Code == 0 && result.Stderr == "" && strings.Contains(result.Stdout, `"leader": true`) && strings.Contains(result.Stdout, `"plain"`)
	})

	// An administrator's comes over WebSockets, where the API server has those.
	page := leader.Begin("page", "--no-browser", "--address=", "--leader-elect-namespace", s.home)
	page.AwaitLine("until you press Ctrl-C")
	address := regexp.MustCompile(`http://(\S+)/ `).FindStringSubmatch(page.Tail(1))[1]
	if code, body := s.get(address, "", "/"); address == leader.Address || code != http.StatusOK || !strings.Contains(body, "<title>Handover") {
		s.Errorf("the page at %s: %d %s", address, code, body)
	}
	s.Must(page.Signal(os.Interrupt))
	scenario.MustExit(s, page.End(), 0)
}

// get asks an address, under another host name unless that is empty.
func (s site) get(address, host, path string) (code int, body string) {
	s.Helper()
	request, err := http.NewRequestWithContext(s.Ctx, http.MethodGet, "http://"+address+path, nil)
	s.Must(err)
	request.Host = host
	response, err := http.DefaultClient.Do(request)
	s.Must(err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	s.Must(err)
	return response.StatusCode, string(text)
}

// The pod's address is played by 127.0.0.2, and reached from 127.0.0.1 as through the sidecar of a mesh.
func TestThePodsAddressServesOnlyMetricsAndProbes(t *testing.T) {
	t.Parallel()
	s := newSite(scenario.New(t))
	pod := s.withFeature("pageHosts: [handover.example.com]")
	s.Pair(scenario.PairOptions{Replicas: 2})
	port, err := plane.FreePort()
	s.Must(err)
	own, loopback := fmt.Sprintf("127.0.0.2:%d", port), plane.Address(port)
	pod.args = append(pod.args, "--listen="+own)
	pod.start()

	for _, path := range []string{"/metrics", "/healthz", "/readyz"} {
		if code, _ := s.get(own, "", path); code != http.StatusOK {
			t.Errorf("%s on the pod's address: %d", path, code)
		}
	}
	for _, c := range []struct {
		address, host string
		want          int
	}{
		{own, "", http.StatusForbidden},
		{own, "localhost", http.StatusForbidden},
		{own, "handover.handover.svc", http.StatusForbidden},
		{own, "Handover.example.com:443", http.StatusOK},
		{loopback, "", http.StatusOK},
		{loopback, "localhost:1234", http.StatusOK},
		{loopback, "[::1]:1234", http.StatusOK},
		{loopback, "localhost.example.net", http.StatusForbidden},
	} {
		for _, path := range []string{"/", "/static/main.js", "/api/v1/workloads", "/api/v1/overview", "/api/v1/rollouts"} {
			if code, body := s.get(c.address, c.host, path); code != c.want || code == http.StatusForbidden && !strings.Contains(body, "`handover page`") {
				t.Errorf("%s at %s as %q: %d %.100s", path, c.address, c.host, code, body)
			}
		}
	}
	if code, _ := s.get(own, "", "/api/v1/workloads/"+s.Namespace+"/web/history"); code != http.StatusForbidden {
		t.Errorf("the history on the pod's address: %d", code)
	}
}

func TestAChartInDryRunMayNotWrite(t *testing.T) {
	t.Parallel()
	const everything = "rbac: {keda: true, repairs: true, declaredAutoscalers: true}, config: {profiles: [milvus], workloads: [{name: web, service: web}]}"
	for _, values := range []string{"dryRun: true", "extraArgs: [--dry-run]", "extraArgs: [--dry-run=true]"} {
		for _, d := range render(t, "{"+values+", "+everything+"}") {
			if d.Kind == "Job" {
				t.Errorf("%s: the hook would write", values)
			}
			if strings.HasSuffix(d.Kind, "Role") {
				for _, rule := range find[rbacv1.Role](t, []document{d}, d.Kind).Rules {
					if !sets.New("get", "list", "watch").HasAll(rule.Verbs...) {
						t.Errorf("%s: %s %s has %v", values, d.Kind, d.Metadata.Name, rule)
					}
				}
			}
		}
	}

	s := newSite(scenario.New(t))
	pod := s.withFeature("dryRun: true")
	web := s.Pair(scenario.PairOptions{Replicas: 2})
	handover := pod.start()
	handover.AwaitSeen(web)
	web.Release(scenario.Green, "shop:2")
	handover.AwaitLog("would move 2 replicas from blue to green")
	s.neverRefused(handover)
	if s.may(pod.user, s.Namespace, "patch apps/deployments") || s.may(pod.user, s.Namespace, "patch autoscaling/horizontalpodautoscalers") {
		t.Error("the account may write")
	}
}

// mayNotChangeATemplate is for a cluster-wide install, and a pair that its account may patch.
func (s site) mayNotChangeATemplate(web *scenario.Pair) {
	s.Helper()
	if !s.AtLeast("1.30") {
		return
	}
	patch := func(text string) (string, error) {
		out, err := command(s, s.Kubeconfig(s.User, ""), tools.Kubectl, "patch", "deployment", web.Slots[scenario.Blue], "--dry-run=server", "-p", text).CombinedOutput()
		return string(out), err
	}
	s.Await("the policy to refuse the token a template", func() bool {
		out, err := patch(`{"spec":{"template":{"spec":{"containers":[{"name":"app","command":["sh"]}]}}}}`)
		return err != nil && strings.Contains(out, "may not change a pod template")
	})
	if out, err := patch(`{"metadata":{"annotations":{"example.com/note":"allowed"}}}`); err != nil {
		s.Errorf("the token may not annotate: %s", out)
	}
}

// yieldsToTheChart follows the README: a copy on a laptop, and then the chart.
func (s site) yieldsToTheChart() {
	s.Helper()
	web := s.Pair(scenario.PairOptions{})
	laptop := s.Run(scenario.RunOptions{Exactly: []string{
		"run", "--kubeconfig", s.Kubeconfig(plane.Privileged("laptop"), ""), "--state-dir", s.TempDir(), "--listen", plane.Address(0),
	}})
	laptop.AwaitSeen(web)
	s.install("{}")
	pod := s.prepare(s.pods(1)[0]).start()
	laptop.AwaitLog("This copy does nothing, since the coordinator on")
	pod.AwaitMetric(1, "handover_leader")
	if list := laptop.Status(); list.Leader || !strings.Contains(list.StandsBack, "whose Lease is in namespace "+s.home) {
		s.Errorf("the copy on the laptop says %+v", list)
	}

	pod.AwaitSeen(web)
	mark := web.Mark()
	web.Release(scenario.Green, "shop:2")
	pod.AwaitEnd(web, mark, scenario.Green)
	s.Must(checks.Capacity(web.Since(mark), 6))
	writes, err := s.Plane.Writes("laptop")
	s.Must(err)
	for _, w := range writes {
		if w.Time.After(mark.Time) {
			s.Errorf("the copy on the laptop wrote: %s", w)
		}
	}
	pod.Stop()
	laptop.AwaitMetric(1, "handover_leader")
	laptop.Stop()
	s.uninstall()
}
