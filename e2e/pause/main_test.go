//go:build e2e

// Package pause tests pauses by hand, and what the commands show of them and of protections.
package pause

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/output/status"
)

const blue = scenario.Blue

func TestMain(m *testing.M) { os.Exit(scenario.Main(m)) }

// site has the Deployment blue with three pods, which is no slot, and as a rule the HPA web.
type site struct {
	*scenario.Scenario
	web *scenario.Pair
}

func newSite(t *testing.T, layout scenario.Layout) site {
	t.Helper()
	s := scenario.New(t)
	return site{s, s.Pair(scenario.PairOptions{Replicas: 3, Layout: layout, Labels: labels.Set{}})}
}

// disabled is "up", "down", "up down" or empty.
func disabled(b *autoscalingv2.HorizontalPodAutoscalerBehavior) string {
	var off []string
	add := func(name string, rules *autoscalingv2.HPAScalingRules) {
		if rules != nil && rules.SelectPolicy != nil && *rules.SelectPolicy == autoscalingv2.DisabledPolicySelect {
			off = append(off, name)
		}
	}
	if b != nil {
		add("up", b.ScaleUp)
		add("down", b.ScaleDown)
	}
	return strings.Join(off, " ")
}

func (s site) expectDisabled(want string) {
	s.Helper()
	if got := disabled(s.web.HPA(0).Spec.Behavior); got != want {
		s.Fatalf("the HPA has %q disabled, want %q", got, want)
	}
}

// staysAt lets the HPA act on a load, and requires that it leaves the count.
func (s site) staysAt(replicas, load int32) {
	s.Helper()
	s.web.LoadFor(load)
	s.AwaitSyncs(4)
	if got := *s.web.Deployment(blue).Spec.Replicas; got != replicas {
		s.Fatalf("under a load for %d the count is %d, want %d", load, got, replicas)
	}
}

func (s site) awaitAsWritten() {
	s.Helper()
	s.Await("our marks to leave the HPA", func() bool { return len(scenario.Marks(s.web.HPA(0))) == 0 })
	if diff := cmp.Diff(s.web.HPAs[0].Spec, s.web.HPA(0).Spec); diff != "" {
		s.Errorf("the HPA is not as its user wrote it:\n%s", diff)
	}
}

func (s site) awaitPhase(c *scenario.Coordinator, name string, phase machine.Phase) (found status.Workload) {
	s.Helper()
	s.Await(name+" to be "+string(phase), func() bool {
		for _, found = range c.Status().Workloads {
			if found.Name == name {
				return found.Phase == phase
			}
		}
		return false
	})
	return found
}

// overview is what the page gets of each workload.
func (s site) overview(c *scenario.Coordinator) (page struct {
	Workloads []struct {
		Group    status.Group
		Pause    *status.Pause
		Rollouts []status.Rollout
	}
	Rollouts []status.Rollout
}) {
	s.Helper()
	_, body := c.Get("/api/v1/overview")
	s.Must(json.Unmarshal([]byte(body), &page))
	return page
}

// succeedsQuietly requires success with no warning.
func succeedsQuietly(t testing.TB, result scenario.Result, parts ...string) {
	t.Helper()
	if scenario.MustExit(t, result, 0, parts...); result.Stderr != "" {
		t.Errorf("it warned: %s", result.Stderr)
	}
}

// fails requires one line of error, and nothing else.
func fails(t testing.TB, result scenario.Result, parts ...string) {
	t.Helper()
	if scenario.MustExit(t, result, 1, parts...); result.Stdout != "" || strings.Count(result.Stderr, "\n") != 1 {
		t.Errorf("want one line of error, got %+v", result)
	}
}
