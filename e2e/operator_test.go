//go:build e2e

package e2e

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/e2e/internal/tools"
)

// buildOperator builds testdata/operator as a module of its own. That takes over
// our versions of all dependencies, so that nothing is downloaded.
func buildOperator(s *scenario.Scenario) string {
	const handover = "github.com/handover-dev/handover"
	root, err := tools.Root()
	s.Must(err)
	dir := s.TempDir()
	s.Must(os.CopyFS(dir, os.DirFS("testdata/operator")))
	for _, name := range []string{"go.mod", "go.sum"} {
		text, err := os.ReadFile(filepath.Join(root, name))
		s.Must(err)
		s.Must(os.WriteFile(filepath.Join(dir, name), text, 0o600))
	}
	for _, args := range [][]string{
		{"mod", "edit", "-module", "example.com/operator", "-require", handover + "@v0.0.0", "-replace", handover + "=" + root},
		{"build", "-buildvcs=false", "-ldflags=-s -w", "-o", "operator", "."},
	} {
		command := exec.CommandContext(s.Ctx, "go", args...)
		command.Dir, command.Env = dir, append(os.Environ(), "GOPROXY=off", "GOWORK=off")
		if out, err := command.CombinedOutput(); err != nil {
			s.Fatalf("%s: %v\n%s", command, err, out)
		}
	}
	return filepath.Join(dir, "operator")
}

func TestAnOperatorInAnotherModuleEmbedsIt(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	program, web := buildOperator(s), s.Pair(scenario.PairOptions{})
	port, err := plane.FreePort()
	s.Must(err)
	address := plane.Address(port)
	operator, err := plane.StartProcess(exec.Command(program,
		"-kubeconfig", s.Kubeconfig(s.User, ""), "-namespace", s.Namespace, "-state-dir", t.TempDir(), "-listen", address,
	), filepath.Join(t.TempDir(), "log"))
	s.Must(err)
	defer operator.Kill()
	awaitSeries := func(series string) {
		s.Await(series+" on the operator's port", func() bool {
			select {
			case <-operator.Done():
				t.Fatalf("the operator ended:\n%s", operator.Tail(20))
			default:
			}
			response, err := http.Get("http://" + address + "/metrics")
			if err != nil {
				return false
			}
			defer func() { _ = response.Body.Close() }()
			text, _ := io.ReadAll(response.Body)
			return strings.Contains(string(text), series)
		})
	}
	awaitSeries(`phase="Steady",workload="web"} 1`)

	mark := web.Mark()
	web.Release(green, "shop:2")
	awaitSeries(`handover_handovers_total{outcome="completed"} 1`)
	web.AwaitCounts(0, 6)
	web.HoldsUnwatched(mark, sixOn(green, "shop:2"))

	s.Must(operator.Signal(syscall.SIGTERM))
	s.Must(operator.Wait())
	mustContain(t, operator.Tail(1000), `"msg":"phase changed"`, `"component":"handover"`, `"workload":"web"`, `"msg":"stopped"`)
	leases, err := s.Plane.Client.CoordinationV1().Leases(s.Namespace).List(s.Ctx, metav1.ListOptions{})
	if s.Must(err); len(leases.Items) != 1 {
		t.Errorf("want only the operator's Lease, got %v", leases.Items)
	}
}
