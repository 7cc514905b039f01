//go:build e2e

package features

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/keys"
)

type kedaSite struct {
	*site
	keda *actors.Keda
	// written are the ScaledObjects as their user wrote them.
	written []*unstructured.Unstructured
}

func newKedaSite(t *testing.T, inactive ...string) *kedaSite {
	t.Helper()
	s := &kedaSite{site: newSite(t, scenario.PairOptions{Layout: scenario.NoHPA, Annotations: map[string]string{"handover.dev/settle": "1s"}})}
	s.keda = s.Keda(inactive...)
	return s
}

// withLoneScaledObject has one ScaledObject, web, for both slots.
func withLoneScaledObject(t *testing.T, annotations string) *kedaSite {
	t.Helper()
	s := newKedaSite(t)
	s.addScaledObject("web", blue, annotations, "minReplicaCount: 2")
	s.run("")
	return s
}

func (s *kedaSite) addScaledObject(name string, slot scenario.Slot, annotations, more string) {
	s.Helper()
	s.written = append(s.written, s.web.AddScaledObject(s.keda, name, slot, annotations, more))
}

// liveOn lists the targets of KEDA's HPAs.
func (s *kedaSite) liveOn() string {
	s.Helper()
	s.Within(s.keda.AwaitPass)
	hpas, err := s.Plane.Client.AutoscalingV2().HorizontalPodAutoscalers(s.Namespace).List(s.Ctx, metav1.ListOptions{})
	s.Must(err)
	targets := []string{}
	for _, hpa := range hpas.Items {
		targets = append(targets, hpa.Spec.ScaleTargetRef.Name)
	}
	return fmt.Sprint(targets)
}

// asWritten checks that autoscaling has come back, a lone ScaledObject on the given slot.
func (s *kedaSite) asWritten(on scenario.Slot, wantLive string) {
	s.Helper()
	for _, want := range s.written {
		if len(s.written) == 1 {
			s.Must(unstructured.SetNestedField(want.Object, s.web.Slots[on], "spec", "scaleTargetRef", "name"))
		}
		got := s.Object(actors.ScaledObjectResource, want.GetName())
		if diff := cmp.Diff(want.Object["spec"], got.Object["spec"]) + cmp.Diff(want.GetAnnotations(), got.GetAnnotations(), cmpopts.EquateEmpty()); diff != "" {
			s.Errorf("ScaledObject %s (-written +now):\n%s", want.GetName(), diff)
		}
		if left := scenario.Marks(got); len(left) > 0 {
			s.Errorf("ScaledObject %s still has %v", want.GetName(), left)
		}
	}
	if live := s.liveOn(); live != wantLive {
		s.Errorf("KEDA has HPAs on %s, want %s", live, wantLive)
	}
}

func TestOneScaledObjectFollowsTheReplicas(t *testing.T) {
	t.Parallel()
	s := withLoneScaledObject(t, actors.KedaPaused+`: "false"`)
	s.statusSays("2-10 on blue (KEDA)")
	s.web.LoadFor(6)
	s.holdHalfway()
	s.web.Release(green, newImage)
	s.awaitHalfway()
	if live := s.liveOn(); live != "[]" {
		t.Errorf("in mid-handover KEDA has HPAs on %s", live)
	}
	s.handover.AwaitMetric(1, "handover_workload_autoscaler", `kind="ScaledObject"`, `mode="scale-up-only"`)
	s.statusSays("(scale-up-only)")

	s.letGo()
	s.ends(green, record.Completed, 6, 8)
	s.asWritten(green, "[green]")
	s.web.LoadFor(8)
	s.web.AwaitCounts(0, 8)
	if findings := s.handover.Status().Findings; len(findings) > 0 {
		t.Errorf("findings: %+v", findings)
	}
}

func TestAPausedScaledObjectFollowsLoadAlsoAfterALostStore(t *testing.T) {
	t.Parallel()
	s := withLoneScaledObject(t, "")
	// A new process can judge the load only by pods that are past their warm-up, as old ones usually are.
	s.web.Annotate(blue, keys.WarmUp, "1s")
	s.web.LoadFor(6)
	s.holdHalfway()
	s.web.Release(green, newImage)
	s.awaitHalfway()
	s.web.LoadFor(9)
	s.crash()
	s.handover.AwaitMetric(9, "handover_workload_required_replicas")
	s.letGo()
	s.ends(green, record.Completed, 6, 9+3)
	s.asWritten(green, "[green]")
}

func TestAScaledObjectForEachSlot(t *testing.T) {
	t.Parallel()
	s := newKedaSite(t, "green")
	s.addScaledObject("blue", blue, "", "")
	s.addScaledObject("green", green, "", "minReplicaCount: 0")
	s.run("")
	s.web.LoadFor(6)
	s.holdHalfway()
	s.web.Release(green, newImage)
	s.awaitHalfway()
	s.handover.AwaitMetric(2, "handover_workload_autoscaler", `kind="ScaledObject"`, `mode="scale-up-only"`)

	s.keda.SetInactive("blue")
	s.letGo()
	s.ends(green, record.Completed, 6, 8)
	s.asWritten(green, "[blue green]")
}

func TestAUsersPauseOfKedaStays(t *testing.T) {
	t.Parallel()
	s := withLoneScaledObject(t, actors.KedaPaused+`: "true"`)
	s.web.Release(green, newImage)
	h := s.ends(green, record.Completed, 6, 8)
	s.asWritten(green, "[]")
	for _, moment := range h.Moments() {
		if moment.Autoscalers != "" {
			t.Fatalf("the pause was lifted for a while: %s", moment.Autoscalers)
		}
	}
}

func TestPausedReplicasBlockAHandover(t *testing.T) {
	t.Parallel()
	s := withLoneScaledObject(t, actors.KedaPausedReplicas+`: "6"`)
	s.web.Release(green, newImage)
	stall := s.handover.AwaitStall(s.web, machine.AutoscalerPinned)
	scenario.MustContain(s, stall.Message, actors.KedaPausedReplicas)
	s.web.Untouched(s.mark)

	s.handover.Paste(stall.Next)
	s.written[0].SetAnnotations(nil)
	s.ends(green, record.Completed, 6, 8)
	s.asWritten(green, "[green]")
}

func TestAStallGivesKedaBack(t *testing.T) {
	t.Parallel()
	s := withLoneScaledObject(t, "")
	s.Node.SetNeverReady(s.Namespace, actors.ImageContains(newImage))
	s.web.Release(green, newImage)
	s.awaitUnready(2)
	s.runOutOfTime(machine.PodsNotReady)
	s.Await("KEDA to scale blue again", func() bool { return s.liveOn() == "[blue]" })

	s.handover.Do("abort", "web")
	s.ends(blue, record.Aborted, 6, 8)
	s.asWritten(blue, "[blue]")
}

func TestTheOldSlotStaysWholeWhileKedaIsDown(t *testing.T) {
	t.Parallel()
	s := withLoneScaledObject(t, "")
	s.keda.Stop()
	s.web.Release(green, newImage)
	s.web.AwaitCounts(6, 2)
	scenario.MustContain(s, s.runOutOfTime(machine.PauseUnconfirmed).Next, "KEDA")
	s.web.AwaitCounts(6, 2)

	s.keda = s.Keda()
	s.handover.Do("continue", "web")
	s.ends(green, record.Completed, 6, 8)
	s.asWritten(green, "[green]")
}

func TestKedaComesBackAfterALostStore(t *testing.T) {
	t.Parallel()
	s := withLoneScaledObject(t, "")
	s.holdHalfway()
	s.web.Release(green, newImage)
	s.awaitHalfway()
	s.crash()
	s.letGo()
	s.ends(green, record.Completed, 6, 8)
	s.asWritten(green, "[green]")
}

func TestRestoreLiftsOurPauseOfKeda(t *testing.T) {
	t.Parallel()
	s := withLoneScaledObject(t, "")
	s.holdHalfway()
	s.web.Release(green, newImage)
	s.awaitHalfway()
	s.handover.Kill()

	if result := s.CLI("restore", "web"); result.Code != 0 {
		t.Fatalf("restore: %+v", result)
	}
	s.letGo()
	s.web.AwaitCounts(6, 2)
	s.asWritten(blue, "[blue]")
	s.Must(checks.Capacity(s.web.Since(s.mark), 6))
}

func TestTheFloorHoldsAgainstAnIdleCount(t *testing.T) {
	t.Parallel()
	s := newKedaSite(t)
	s.addScaledObject("web", blue, "", "minReplicaCount: 2\n  idleReplicaCount: 0")
	s.web.Annotate(blue, "handover.dev/settle", "1h")
	s.run("")
	s.holdHalfway()
	s.web.Release(green, newImage)
	s.awaitHalfway()
	s.keda.SetInactive("web")
	s.letGo()
	s.handover.AwaitPhase(s.web, machine.Settling)
	s.Within(s.keda.AwaitPass)
	s.Must(checks.Capacity(s.web.Since(s.mark), 6))

	s.crash()
	s.web.Annotate(blue, "handover.dev/settle", "0s")
	s.handover.AwaitEnd(s.web, s.mark, green)
	s.asWritten(green, "[green]")
	s.web.AwaitCounts(0, 0)
}

func TestKedaIsResumedWhereItWasWhenItsWebhookRefusesTheNewSlot(t *testing.T) {
	t.Parallel()
	s := withLoneScaledObject(t, "")
	const message = "the container app doesn't have the cpu request defined"
	webhook := s.Refuse(actors.ScaledObjectResource, message, func(object string) bool { return strings.Contains(object, `"scaleTargetRef":{"name":"green"}`) })
	s.web.Release(green, newImage)
	scenario.MustContain(s, s.handover.AwaitStall(s.web, machine.WriteFailed).Message, message)
	s.Await("KEDA to scale blue again", func() bool { return s.liveOn() == "[blue]" })

	webhook.Stop()
	s.handover.Do("continue", "web")
	s.handover.AwaitEnd(s.web, s.mark, green)
	s.asWritten(green, "[green]")
	s.Must(checks.Capacity(s.web.Since(s.mark), 6))
}

func TestAKedaThatCannotPauseIsNamedByItsVersion(t *testing.T) {
	t.Parallel()
	s := newKedaSite(t)
	s.keda.SetVersion("2.11.2")
	s.addScaledObject("web", blue, "", "minReplicaCount: 2")
	s.run("")
	s.web.Release(green, newImage)
	stall := s.handover.AwaitStall(s.web, machine.AutoscalerTooOld)
	scenario.MustContain(s, stall.Message, "KEDA 2.11.2")
	s.handover.Paste(stall.Next)
	s.web.Untouched(s.mark)

	// The label of a chart, which KEDA copies over its own, is no version of KEDA.
	s.PatchObject(actors.ScaledObjectResource, "web", `{"metadata":{"labels":{"app.kubernetes.io/version":"2.3.0"}}}`)
	s.ends(green, record.Completed, 6, 8)
}
