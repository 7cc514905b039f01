//go:build e2e

package install

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/proxy"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/store"
)

// One process starts with every fault. They are mended one by one, as it reports them.
func TestSidecarOutlastsEachFault(t *testing.T) {
	t.Parallel()
	s := newSite(scenario.New(t))
	s.User = plane.Unprivileged(s.Namespace)
	web := s.Pair(scenario.PairOptions{})
	dir, cluster := t.TempDir(), s.Proxy()
	kubeconfig, state := filepath.Join(dir, "kubeconfig"), filepath.Join(dir, "state")
	config := writeFile(t, filepath.Join(dir, "handover.yaml"), "defaults: {max-surge: 1}\n")
	writeFile(t, state, "not a folder")
	port, err := plane.FreePort()
	s.Must(err)
	squatter, err := net.Listen("tcp", plane.Address(port))
	s.Must(err)
	cluster.Away()

	sidecar := s.Coordinator(scenario.RunOptions{Exactly: []string{
		"run", "--sidecar", "--kubeconfig", kubeconfig, "--config", config, "--state-dir", state, "--listen", plane.Address(port),
		"--namespace", s.Namespace, "--leader-elect-namespace", s.home, "--leader-elect-lease-duration", "8s",
	}})
	sidecar.Launch()
	sidecar.AwaitLog(kubeconfig)
	s.Must(os.Symlink(s.Kubeconfig(s.User, cluster.URL), kubeconfig))

	sidecar.AwaitLog("cannot listen")
	s.Must(squatter.Close())
	sidecar.Address = sidecar.AwaitLog(`"listening"`).Listen
	blocked := func(step, text string) {
		t.Helper()
		sidecar.AwaitLog(text)
		sidecar.AwaitMetric(1, "handover_start_blocked", `step="`+step+`"`)
		if code, body := sidecar.Get("/healthz"); code != http.StatusOK {
			t.Fatalf("/healthz while blocked by the %s: %d %s", step, code, body)
		}
	}

	blocked("config", "unknown key")
	sidecar.AwaitMetric(0, "handover_config_healthy")
	s.Must(os.Rename(writeFile(t, config+".new", "defaults: {maxSurge: 2}\n"), config))

	blocked("store", state)
	rival, _, err := store.Open(filepath.Join(dir, "locked"), func(string, error) {})
	s.Must(err)
	// One rename, so that the sidecar never finds the place free.
	s.Must(os.Symlink("locked", state+".new"))
	s.Must(os.Rename(state+".new", state))
	blocked("store", "another process holds it")
	s.Must(rival.Close())

	blocked("cluster", "cannot reach the cluster")
	s.Must(cluster.Back())
	blocked("cluster", "no permission")
	grant := func(namespace string) {
		s.kubectl("create", "rolebinding", "sidecar", "-n", namespace, "--clusterrole", "cluster-admin", "--user", s.User.Name)
	}
	grant(s.Namespace)
	blocked("lease", "cannot use the Lease")
	grant(s.home)
	sidecar.AwaitMetric(1, "handover_leader")

	outage := cluster.Inject(proxy.Resource("leases"), proxy.Fail(http.StatusServiceUnavailable, "ServiceUnavailable"))
	sidecar.AwaitMetric(0, "handover_leader")
	outage.Remove()
	sidecar.AwaitMetric(1, "handover_leader")

	sidecar.AwaitMetric(0, "handover_start_blocked")
	sidecar.AwaitMetric(1, "handover_config_healthy")
	s.handOver(sidecar, web)
	sidecar.Stop()
}

func TestSidecarOutlastsBadFlags(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	for flag, says := range map[string]string{"--no-such-flag": "unknown flag", "--log-level=loud": "--log-level"} {
		sidecar := s.Coordinator(scenario.RunOptions{Exactly: []string{"run", "--sidecar", "--listen", plane.Address(0), flag}})
		sidecar.Launch()
		if line := sidecar.AwaitLog(says); line.Message != "trying again until this is fixed" {
			t.Errorf("with %s: %s", flag, line.Text)
		}
		sidecar.Stop()
		if result := s.Exec(nil, "run", "--listen", plane.Address(0), flag); result.Code != 1 {
			t.Errorf("%s without --sidecar: %+v", flag, result)
		}
	}
}
