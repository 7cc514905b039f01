//go:build e2e

package gitops

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/scenario"
)

// fluxProgram builds testdata/flux into Go's cache, and returns its path there.
var fluxProgram = sync.OnceValues(func() (string, error) {
	var complaints strings.Builder
	build := exec.Command("go", "tool", "-n", "flux")
	build.Dir, build.Env, build.Stderr = "testdata/flux", append(os.Environ(), "GOWORK=off"), &complaints
	path, err := build.Output()
	if err != nil {
		return "", fmt.Errorf("build testdata/flux: %w\n%s", err, &complaints)
	}
	return strings.TrimSpace(string(path)), nil
})

// flux is a running testdata/flux.
type flux struct {
	s        *scenario.Scenario
	requests *json.Encoder
	answers  *json.Decoder
}

type (
	fluxRequest struct {
		Apply, Judge []runtime.Object
		Ignore       []ignoreRule
	}
	ignoreRule struct {
		Paths    []string
		Selector struct{ Kind string }
	}
	fluxAnswer struct {
		Changed, Health []string
		Error           string
	}
)

func (s *story) startFlux() *flux {
	s.Helper()
	path, err := fluxProgram()
	s.Must(err)
	cmd := exec.CommandContext(s.Ctx, path, s.Kubeconfig(plane.Privileged("flux"), ""))
	cmd.Stderr = os.Stderr
	in, err := cmd.StdinPipe()
	s.Must(err)
	out, err := cmd.StdoutPipe()
	s.Must(err)
	s.Must(cmd.Start())
	s.Cleanup(func() {
		s.Must(in.Close())
		s.Must(cmd.Wait())
	})
	return &flux{s.Scenario, json.NewEncoder(in), json.NewDecoder(out)}
}

func (f *flux) ask(request fluxRequest) (answer fluxAnswer) {
	f.s.Helper()
	f.s.Must(f.requests.Encode(request))
	f.s.Must(f.answers.Decode(&answer))
	if answer.Error != "" {
		f.s.Fatal("flux: " + answer.Error)
	}
	return answer
}

// health is the verdict of kstatus.
func (f *flux) health(hpa *autoscalingv2.HorizontalPodAutoscaler) string {
	f.s.Helper()
	typed := *hpa
	typed.TypeMeta = hpaType
	return f.ask(fluxRequest{Judge: []runtime.Object{&typed}}).Health[0]
}
