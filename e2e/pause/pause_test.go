//go:build e2e

package pause

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/output/status"
)

func TestAPauseHoldsShowsAndSurvivesARestart(t *testing.T) {
	t.Parallel()
	s := newSite(t, scenario.LoneHPA)
	handover := s.Run(scenario.RunOptions{})

	succeedsQuietly(t, handover.CLI("pause", "hpa/web", "--for", "2h", "--reason", "migration 42"), "hpa/web: paused "+s.ByPerson()+" until", "(migration 42)")
	s.expectDisabled("up down")
	// A sync that began before the freeze must not see the new load.
	s.AwaitSyncs(2)
	s.staysAt(3, 6)
	paused := s.awaitPhase(handover, "blue", machine.Paused)
	scenario.MustContain(t, handover.Do("status"), "Paused", "PAUSED for", "left", "Autoscaling is paused "+s.ByPerson()+" until", "(migration 42)")
	scenario.MustContain(t, handover.Do("explain", "hpa/web"), "(migration 42)", "is paused by hand")
	scenario.MustContain(t, handover.Do("history", "blue"), "Paused", "(migration 42)")
	if page := s.overview(handover).Workloads; len(page) != 1 || page[0].Group != status.GroupWaiting || page[0].Pause.By != s.Caller("person") || page[0].Pause.Reason != "migration 42" {
		t.Errorf("the page gets %+v", page)
	}
	handover.AwaitMetric(float64(paused.Pause.Until.Unix()), "handover_workload_pause_end_timestamp_seconds", `workload="blue"`)
	began, exported := handover.Metric("handover_workload_pause_start_timestamp_seconds", `workload="blue"`)
	if !exported {
		t.Error("the pause metric is missing")
	}

	handover.Restart()
	handover.AwaitMetric(began, "handover_workload_pause_start_timestamp_seconds", `workload="blue"`)
	handover.LoseStore()
	handover.Restart()
	if again := s.awaitPhase(handover, "blue", machine.Paused); *again.Pause != *paused.Pause {
		t.Errorf("with a lost store the pause is %+v, want %+v", again.Pause, paused.Pause)
	}
	s.staysAt(3, 6)

	scenario.MustContain(t, handover.Paste(paused.Pause.Next), "hpa/web: resumed")
	s.expectDisabled("")
	s.web.AwaitCounts(6, 0)
	s.awaitAsWritten()
	handover.AwaitNoMetric("handover_workload_phase")
	succeedsQuietly(t, handover.CLI("resume", "hpa/web"), "nothing to do")
}

func TestAPauseOfOneDirectionIsReplacedAndExpires(t *testing.T) {
	t.Parallel()
	s := newSite(t, scenario.LoneHPA)
	handover := s.Run(scenario.RunOptions{})

	succeedsQuietly(t, handover.CLI("pause", "deployment/blue", "--only", "down"), "scaling down is paused")
	s.expectDisabled("down")
	s.web.LoadFor(5)
	s.web.AwaitCounts(5, 0)
	s.staysAt(5, 2)
	scenario.MustContain(t, handover.Do("status"), "scaling down PAUSED", "Autoscaling down is paused "+s.ByPerson())

	succeedsQuietly(t, handover.CLI("pause", "blue", "--only", "up"), "scaling up is paused")
	s.expectDisabled("up")
	s.web.AwaitCounts(2, 0)
	s.staysAt(2, 4)

	succeedsQuietly(t, handover.CLI("pause", "blue", "--for", "2s"))
	s.web.AwaitCounts(4, 0)
	s.awaitAsWritten()
}

func TestAScaledObjectIsPausedAndEndsAsWritten(t *testing.T) {
	t.Parallel()
	s := newSite(t, scenario.NoHPA)
	keda := s.Keda()
	written := s.web.AddScaledObject(keda, "web", blue, "", "")
	handover := s.Run(scenario.RunOptions{})

	fails(t, handover.CLI("pause", "hpa/keda-hpa-web"), "name scaledobject/web instead")
	succeedsQuietly(t, handover.CLI("pause", "deployment/blue"), "scaledobject/web: paused "+s.ByPerson())
	s.Await("KEDA to pass the freeze on", func() bool {
		hpa, err := s.Plane.Client.AutoscalingV2().HorizontalPodAutoscalers(s.Namespace).Get(s.Ctx, "keda-hpa-web", metav1.GetOptions{})
		return err == nil && disabled(hpa.Spec.Behavior) == "up down"
	})
	s.AwaitSyncs(2)
	// KEDA itself would take it to zero now.
	keda.SetInactive("web")
	s.staysAt(3, 6)
	keda.SetInactive()
	scenario.MustContain(t, handover.Do("status", "blue"), "handover resume scaledobject/web -n "+s.Namespace)

	succeedsQuietly(t, handover.CLI("resume", "scaledobject/web"), "resumed")
	s.web.AwaitCounts(6, 0)
	// This one has no behavior, and so keeps ours for a while.
	s.awaitPhase(handover, "blue", machine.Settling)
	s.web.Annotate(blue, "handover.dev/settle", "0s")
	s.Await("our marks to leave", func() bool { return len(scenario.Marks(s.Object(actors.ScaledObjectResource, "web"))) == 0 })
	if diff := cmp.Diff(written.Object["spec"], s.Object(actors.ScaledObjectResource, "web").Object["spec"]); diff != "" {
		t.Errorf("the ScaledObject is not as its user wrote it:\n%s", diff)
	}
}

func TestWithNoCoordinatorAPauseWarnsAndCommandsEndIt(t *testing.T) {
	t.Parallel()
	s := newSite(t, scenario.LoneHPA)
	s.web.PatchHPA(0, `{"spec":{"behavior":null}}`)

	scenario.MustExit(t, s.Ask("pause", "hpa/web", "--reason", "incident"), 0, "Nothing ends this pause until `handover run` is running", "handover resume hpa/web -n "+s.Namespace)
	s.expectDisabled("up down")
	scenario.MustExit(t, s.Ask("status"), 0, "Paused", "paused "+s.ByPerson(), "(incident)")
	fails(t, s.Ask("hold", "blue"), "is no pair")
	succeedsQuietly(t, s.Ask("resume", "hpa/web"), "resumed")
	s.awaitAsWritten()

	scenario.MustExit(t, s.Ask("pause", "hpa/web", "--for", "3s"), 0)
	s.Await("status to say that the time is up", func() bool {
		// On a slow machine the pause may have run out before the command could freeze anything.
		if disabled(s.web.HPA(0).Spec.Behavior) == "" {
			s.Ask("pause", "hpa/web", "--for", "3s")
		}
		return strings.Contains(s.Ask("status").Stdout, "Stalled (NoCoordinator)")
	})
	before := s.web.HPA(0)
	succeedsQuietly(t, s.CLI("restore", "blue", "--dry-run"), "blue: would remove handover.dev/manual-pause", "would resume HPA web")
	if after := s.web.HPA(0); !cmp.Equal(before.Spec, after.Spec) || !cmp.Equal(before.Annotations, after.Annotations) {
		t.Errorf("a dry run changed the HPA to %+v", after)
	}
	succeedsQuietly(t, s.CLI("restore"), "blue: restored")
	s.awaitAsWritten()
	succeedsQuietly(t, s.CLI("restore"), "No handover is in flight")

	// One that starts later ends what has run out.
	scenario.MustExit(t, s.Ask("pause", "hpa/web", "--for", "3s"), 0)
	s.Run(scenario.RunOptions{Config: "defaults: {settle: 1s}"})
	s.awaitAsWritten()
}

func TestACoordinatorThatWatchesElsewhereIsNoComfort(t *testing.T) {
	t.Parallel()
	s := newSite(t, scenario.LoneHPA)
	other := scenario.On(t, s.Ground).Run(scenario.RunOptions{})

	scenario.MustExit(t, s.CLI("pause", "hpa/web", "--address", other.Address), 0, "No coordinator has taken this pause on")
	succeedsQuietly(t, s.CLI("resume", "hpa/web", "--address", other.Address), "resumed")
	s.awaitAsWritten()
}

func TestAPauseGoesByTheCallersRights(t *testing.T) {
	t.Parallel()
	s := newSite(t, scenario.LoneHPA)
	tenant := *s.Scenario
	tenant.User = plane.Unprivileged("tenant-" + s.Namespace)
	as := func(args ...string) scenario.Result {
		return s.Exec([]string{"KUBECONFIG=" + s.Kubeconfig(tenant.User, "")}, args...)
	}
	grant := func(verbs ...string) {
		tenant.Grant(rbacv1.PolicyRule{APIGroups: []string{"autoscaling"}, Resources: []string{"horizontalpodautoscalers"}, Verbs: verbs})
	}

	fails(t, as("pause", "hpa/web"), "no permission", "horizontalpodautoscalers")
	grant("list", "get")
	fails(t, as("pause", "hpa/web"), "hpa/web: ", "needs to get, list and patch it")
	s.awaitAsWritten()

	grant("patch")
	scenario.MustExit(t, as("pause", "deployment/blue"), 0, "paused by "+s.Caller(tenant.User.Name), "your rights do not show whether there is one")
	s.expectDisabled("up down")
	succeedsQuietly(t, as("resume", "hpa/web"), "resumed")
	s.awaitAsWritten()

	handover := s.Run(scenario.RunOptions{})
	scenario.MustExit(t, as("pause", "hpa/web"), 0)
	s.awaitPhase(handover, "blue", machine.Paused)
	succeedsQuietly(t, as("resume", "hpa/web"), "resumed")
	s.awaitAsWritten()

	// A running coordinator does not put back what restore has ended.
	handover.Do("pause", "hpa/web")
	scenario.MustContain(t, handover.Do("restore"), "blue: restored")
	handover.AwaitNoMetric("handover_workload_phase")
	s.awaitAsWritten()
}

func TestAHandoverWaitsForAPause(t *testing.T) {
	t.Parallel()
	s := site{Scenario: scenario.New(t)}
	s.web = s.Pair(scenario.PairOptions{Replicas: 3})
	handover := s.Run(scenario.RunOptions{})
	handover.AwaitSeen(s.web)

	succeedsQuietly(t, handover.CLI("pause", "web", "--reason", "sale"), "hpa/web: paused")
	handover.AwaitStatus(s.web, "to show its autoscaler as paused", func(w status.Workload) bool { return w.Autoscalers[0].Paused })
	mark := s.web.Mark()
	s.Node.SetNeverReady(s.Namespace, actors.ImageContains("shop:2"))
	s.web.Release(scenario.Green, "shop:2")
	stall := handover.AwaitStall(s.web, machine.AutoscalerPinned)
	scenario.MustContain(t, stall.Message, "paused "+s.ByPerson(), "(sale)")
	handover.AwaitNewPass(s.web)
	s.web.AwaitCounts(3, 0)
	s.expectDisabled("up down")

	handover.Paste(stall.Next)
	handover.AwaitPhase(s.web, machine.Transferring)
	s.Node.SetNeverReady(s.Namespace, nil)
	handover.AwaitEnd(s.web, mark, scenario.Green)
	handover.Holds(s.web, mark, scenario.Expect{On: scenario.Green, Floor: 3, Ceiling: 4, Releases: []string{"shop:2"}})
}

func TestBadInputGetsOneErrorAndWritesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, scenario.LoneHPA)
	s.web.AddHPA("second", blue)
	s.web.AddHPA("newer", scenario.Green)
	s.web.PatchHPA(2, `{"metadata":{"annotations":{"handover.dev/freeze":"{\"version\":99}"}}}`)
	for args, says := range map[string]string{
		"pause":                         "name one object",
		"resume hpa/web hpa/second":     "name one object",
		"pause hpa/":                    "names nothing",
		"pause hpa/wbe":                 "found no autoscaler",
		"pause statefulset/blue":        "found no autoscaler for statefulset/blue",
		"pause deployment/blue":         "several autoscalers scale deployment/blue",
		"pause hpa/web --for 0s":        "between 1s and 720h",
		"pause hpa/web --for 721h":      "between 1s and 720h",
		"pause hpa/web --only sideways": `up or down, not "sideways"`,
		"pause hpa/newer":               "a newer version of Handover",
	} {
		fails(t, s.Ask(strings.Fields(args)...), says)
	}
	s.awaitAsWritten()
	if marks := scenario.Marks(s.web.HPA(2)); len(marks) != 1 {
		t.Errorf("a pause that failed has left %v", marks)
	}
}
