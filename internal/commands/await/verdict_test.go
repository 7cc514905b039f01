package await

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/commands/view"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/output/status/statustest"
)

var noon, steady, moving, stalled, held = statustest.Noon, statustest.Steady, statustest.Moving, statustest.Stalled, statustest.Held

const done, waiting = "done", "waiting"

// outcomeOf is done, waiting, or the message that goes with exit code 1.
func outcomeOf(v verdict) string {
	switch {
	case !v.over:
		return waiting
	case v.err == nil:
		return done
	case errors.Is(v.err, commands.ErrFailed):
		return v.err.Error()
	}
	return "another exit code"
}

func TestWaitVerdicts(t *testing.T) {
	invalid := func(w *status.Workload) {
		w.Findings = []status.Finding{{Finding: "IdleSlotRunning"}, {Finding: string(machine.InvalidSettings), Message: "why", Cure: "how"}}
	}
	ended := func(outcome record.Outcome) func(*status.Workload) {
		return func(w *status.Workload) { w.Last = &record.Ending{Outcome: outcome, To: "blue"} }
	}
	settling := func(w *status.Workload) { w.Phase, w.Handover.Outcome = machine.Settling, record.Completed }
	back := func(w *status.Workload) { w.Handover.Back, w.Handover.Outcome = true, record.Aborted }
	for name, c := range map[string]struct {
		goal     Goal
		workload status.Workload
		want     string
	}{
		"at rest":                   {Goal{}, steady(), done},
		"completed":                 {Goal{To: "blue", Image: "shop:1"}, steady(ended(record.Completed)), done},
		"reversed":                  {Goal{}, steady(ended(record.Reversed)), done},
		"in flight":                 {Goal{To: "green"}, steady(moving), waiting},
		"not begun, by slot":        {Goal{To: "green"}, steady(), waiting},
		"not begun, by image":       {Goal{Image: "shop:2"}, steady(), waiting},
		"named but not begun":       {Goal{}, steady(func(w *status.Workload) { w.Named = "green" }), waiting},
		"settling":                  {Goal{}, steady(moving, settling), done},
		"settling is not settled":   {Goal{Settled: true}, steady(moving, settling), waiting},
		"moved to another image":    {Goal{Image: "shop:3"}, steady(moving, settling), waiting},
		"settling after an abort":   {Goal{}, steady(moving, settling, back), "web is back on green (aborted)"},
		"stalled":                   {Goal{}, steady(moving, stalled), "web is stalled (PodsNotReady): green is not ready. Next: look at it"},
		"held":                      {Goal{}, steady(held), "web is on hold: incident. Next: handover continue web -n shop"},
		"invalid settings":          {Goal{To: "green"}, steady(invalid), "web can start no handover (InvalidSettings): why. Next: how"},
		"invalid in flight":         {Goal{}, steady(moving, invalid), waiting},
		"through invalid settings":  {Goal{ThroughStalls: true}, steady(invalid), waiting},
		"through a stall":           {Goal{ThroughStalls: true}, steady(moving, stalled), waiting},
		"through a hold":            {Goal{ThroughStalls: true}, steady(held), waiting},
		"rolled back":               {Goal{Image: "shop:2"}, steady(ended(record.RolledBack)), "web is back on blue (rolled_back)"},
		"aborted":                   {Goal{}, steady(ended(record.Aborted)), "web is back on blue (aborted)"},
		"the abort was the goal":    {Goal{To: "blue"}, steady(ended(record.Aborted)), done},
		"a fix is being looked at":  {Goal{Image: "shop:2"}, steady(ended(record.RolledBack), func(w *status.Workload) { w.Reviewing = true }), waiting},
		"another image rolled back": {Goal{Image: "shop:3"}, steady(ended(record.RolledBack)), waiting},
	} {
		t.Run(name, func(t *testing.T) {
			if got := outcomeOf(c.goal.judge(c.workload)); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestWaitVerdictsOnPods(t *testing.T) {
	image := Goal{Image: "shop:1"}
	pods := func(all, updated, available int32) func(*appsv1.Deployment) {
		return func(d *appsv1.Deployment) {
			d.Status.Replicas, d.Status.UpdatedReplicas, d.Status.AvailableReplicas = all, updated, available
		}
	}
	expired := func(d *appsv1.Deployment) {
		d.Status.Conditions = []appsv1.DeploymentCondition{{Type: appsv1.DeploymentProgressing, Reason: "ProgressDeadlineExceeded"}}
	}
	paused := func(d *appsv1.Deployment) { d.Spec.Paused = true }
	zero := func(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(0)) }
	type edits []func(*appsv1.Deployment)
	for name, c := range map[string]struct {
		goal  Goal
		edits edits
		want  string
	}{
		"all there":                           {image, nil, done},
		"all there, though paused":            {image, edits{paused}, done},
		"all there after the deadline":        {image, edits{expired}, done},
		"counts of the last template":         {image, edits{func(d *appsv1.Deployment) { d.Status.ObservedGeneration-- }}, waiting},
		"edited since the coordinator looked": {image, edits{func(d *appsv1.Deployment) { d.Generation, d.Status.ObservedGeneration = 4, 4 }}, waiting},
		"only old pods are available":         {image, edits{pods(5, 1, 4)}, waiting},
		"an old pod is left":                  {image, edits{pods(5, 4, 5)}, waiting},
		"recreated and not ready":             {Goal{}, edits{pods(4, 4, 0)}, waiting},
		"pods are lacking":                    {image, edits{pods(3, 3, 3)}, waiting},
		"past the deadline":                   {Goal{}, edits{pods(5, 1, 4), expired}, "web is in an update that has passed its progress deadline: blue has 0 of 4"},
		"through the deadline":                {Goal{ThroughStalls: true}, edits{pods(5, 1, 4), expired}, waiting},
		"paused":                              {image, edits{pods(4, 0, 4), paused}, "web is in an update that is paused"},
		"an image at zero":                    {image, edits{zero, pods(0, 0, 0)}, "web runs no pod of shop:1"},
		"a slot at zero":                      {Goal{To: "blue"}, edits{zero, pods(0, 0, 0)}, done},
	} {
		d := &appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{Name: "blue", Generation: 3}, Spec: appsv1.DeploymentSpec{Replicas: new(int32(4))},
			Status: appsv1.DeploymentStatus{ObservedGeneration: 3, Replicas: 4, UpdatedReplicas: 4, AvailableReplicas: 4},
		}
		for _, edit := range c.edits {
			edit(d)
		}
		if got := outcomeOf(c.goal.judgePods(steady(), kube.TrimDeployment(d))); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestWaitTrustsOnlyACoordinatorThatHasCaughtUp(t *testing.T) {
	failing := steady(func(w *status.Workload) { w.Error = "cannot read" })
	for name, c := range map[string]struct {
		workload status.Workload
		green    int64
		want     bool
	}{
		"level":   {steady(), 5, true},
		"ahead":   {steady(), 4, true},
		"behind":  {steady(), 6, false},
		"failing": {failing, 5, false},
	} {
		if got := c.workload.CaughtUp(map[string]int64{"blue": 3, "green": c.green}); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestWaitReadsTheDeclarationOfAScaledObject(t *testing.T) {
	api := http.NewServeMux()
	api.HandleFunc("GET /apis/keda.sh/v1alpha1/namespaces/shop/scaledobjects/web", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprint(w, `{"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "metadata": {"name": "web", "annotations": {"handover.dev/active": "green"}}}`)
	})
	api.HandleFunc("GET /apis/keda.sh/v1alpha1/namespaces/shop/scaledobjects/forbidden", func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusForbidden)
	})
	server := httptest.NewServer(api)
	defer server.Close()
	client, err := kube.NewClient(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		autoscaler, named string
		want              bool
	}{{"web", "blue", false}, {"web", "green", true}, {"forbidden", "blue", true}, {"deleted", "blue", true}} {
		w := steady(func(w *status.Workload) {
			w.Namespace, w.Named = "shop", c.named
			w.Autoscalers = []status.Autoscaler{{Kind: string(machine.KindScaledObject), Name: c.autoscaler}}
		})
		if got, err := KnowsDeclaration(t.Context(), client, w); got != c.want || err != nil {
			t.Errorf("%+v: got %t, %v", c, got, err)
		}
	}
}

func TestWaitVerdictsOnARollout(t *testing.T) {
	crashes := []status.Problem{{Cause: "CrashLoop", Hard: true, Since: noon.Add(-time.Minute), Message: "It ends.", Next: "look"}}
	for name, c := range map[string]struct {
		goal    Goal
		rollout status.Rollout
		want    string
	}{
		"complete":            {Goal{}, status.Rollout{State: status.Complete}, done},
		"of another image":    {Goal{Image: "shop:2"}, status.Rollout{State: status.Stuck, Problems: crashes}, waiting},
		"an image at zero":    {Goal{Image: "shop:2"}, status.Rollout{State: status.Complete, To: []string{"shop:2"}}, "deployment/api runs no pod of shop:2, since it has no replicas"},
		"stuck":               {Goal{}, status.Rollout{State: status.Stuck, Problems: crashes}, "deployment/api is stuck (CrashLoop): It ends. Next: look"},
		"short":               {Goal{Patience: time.Minute}, status.Rollout{State: status.Short, Problems: crashes}, "deployment/api is short (CrashLoop): It ends. Next: look"},
		"short for a while":   {Goal{Patience: time.Hour}, status.Rollout{State: status.Short, Problems: crashes}, waiting},
		"through being stuck": {Goal{ThroughStalls: true}, status.Rollout{State: status.Stuck, Problems: crashes}, waiting},
	} {
		if got := outcomeOf(c.goal.judgeRollout(view.Object{Kind: view.KindDeployment, Namespace: "shop", Name: "api"}, c.rollout, noon)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
