//go:build e2e

// Package protection tests rollouts of one Deployment or StatefulSet that its autoscaler must not spoil.
package protection

import (
	"cmp"
	"fmt"
	"os"
	"testing"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/output/status"
)

const (
	replicas = scenario.AppReplicas
	doubled  = 2 * replicas
	// New pods use thrice what old ones do for warmUp, which is also what Handover is told.
	thrice = 3
	warmUp = 3 * time.Second

	podDelay   = 200 * time.Millisecond
	mostWrites = 6
)

func TestMain(m *testing.M) { os.Exit(scenario.Main(m)) }

// story is a scenario with one protected workload, and a mark from before its first release.
type story struct {
	*scenario.Scenario
	web      *scenario.App
	handover *scenario.Coordinator
	mark     checks.Mark
	// In a story whose copy keeps dying, revive is called while waiting, and spare ends the dying.
	revive, spare func()
}

// stage creates the workload. Unless the options have annotations or labels, it is protected by its own.
func stage(t *testing.T, options scenario.AppOptions) *story {
	t.Helper()
	if options.Annotations == nil && options.HPAAnnotations == nil && options.Labels == nil {
		options.Annotations = scenario.Protect(warmUp)
	}
	s := &story{Scenario: scenario.New(t), revive: func() {}, spare: func() {}}
	s.Patience = 90 * time.Second
	s.web = s.App(options)
	s.web.WarmUp(thrice, warmUp)
	// Pods that flap would keep the shared plane busy. A failure is explained later, and needs them.
	t.Cleanup(func() {
		if !t.Failed() {
			_ = s.deleteTarget() // The test may have deleted it.
		}
	})
	s.mark = s.web.Mark()
	return s
}

func newStory(t *testing.T, options scenario.AppOptions) *story {
	t.Helper()
	return stage(t, options).run(scenario.RunOptions{})
}

// run starts a copy, and waits until it has seen the workload.
func (s *story) run(options scenario.RunOptions) *story {
	s.Helper()
	options.Config = cmp.Or(options.Config, "guards: {patience: 2s}")
	s.handover = s.Run(options)
	s.handover.AwaitPhase(s.web.Pair, machine.Steady)
	return s
}

func (s *story) deleteTarget() error {
	return s.Plane.Dynamic.Resource(s.web.Resource).Namespace(s.Namespace).Delete(s.Ctx, s.web.Name, metav1.DeleteOptions{})
}

func (s *story) await(what string, done func() bool) {
	s.Helper()
	s.Await(what, func() bool {
		s.revive()
		return done()
	})
}

// begin starts a rollout whose pods do not start before proceed. Real pods take seconds, and on
// a busy machine these would be ready before any program could react.
func (s *story) begin(edit func()) {
	s.Helper()
	s.Node.SetDelays(s.Namespace, time.Hour, podDelay)
	edit()
	s.await("the HPA to be frozen", s.web.Frozen)
}

func (s *story) midway(image string) {
	s.Helper()
	s.begin(func() { s.web.Release(image) })
}

// proceed first lets a sync end that began before the freeze.
func (s *story) proceed() {
	s.Helper()
	s.AwaitSyncs(2)
	s.Node.SetDelays(s.Namespace, podDelay, podDelay)
}

// doubleTheLoad first lets the rollout go as far as it can. While pods come and go, a first
// estimate may be one short, which is within the tolerance.
func (s *story) doubleTheLoad() {
	s.Helper()
	s.Await("the rollout to wait for its new pods", func() bool {
		now := s.web.Now()
		return now.Available() == replicas-1 && now.Pods() == replicas+2
	})
	s.AwaitSyncs(4)
	s.web.LoadFor(doubled)
	s.await("the count to follow the load", func() bool { return s.web.Replicas() >= doubled })
}

func (s *story) setDeadline(deadline string) {
	s.Helper()
	s.web.Patch(fmt.Sprintf(`{"metadata":{"annotations":{"handover.dev/progress-deadline":%q}}}`, deadline))
}

func (s *story) awaitGivenBack() {
	s.Helper()
	s.await("the HPA to be given back", s.web.GivenBack)
}

// finish lets the rollout end, and checks that the count went from 6 to count and no further,
// also after the HPA had its say again, and that Handover is quiet then. It returns the number of Handover's writes.
func (s *story) finish(count int, releases ...string) (writes int) {
	s.Helper()
	s.proceed()
	s.web.AwaitRolledOut(0)
	s.awaitGivenBack()
	writes = len(s.web.Writes(s.mark))
	s.spare()
	s.web.StaysQuiet(s.handover)
	s.stayedWithin(count)
	h := s.web.Holds(s.mark, releases...)
	if s.web.Resource.Resource == "deployments" {
		// The rolling update itself takes one pod away.
		s.Must(checks.Capacity(h, replicas-1))
	}
	s.heldThroughWarmUp(h)
	return max(writes, len(s.web.Writes(s.mark)))
}

func (s *story) finishInFewWrites(count int, releases ...string) {
	s.Helper()
	if writes := s.finish(count, releases...); writes > mostWrites {
		s.Errorf("it took %d writes", writes)
	}
}

func (s *story) stayedWithin(count int) {
	s.Helper()
	if lowest, highest := s.web.Range(s.mark); lowest != replicas || highest != count || s.web.Replicas() != count {
		s.Fatalf("the count was between %d and %d, and ends at %d; want %d to %d", lowest, highest, s.web.Replicas(), replicas, count)
	}
}

// heldThroughWarmUp checks that the last thaw came a warm-up after the newest pod turned ready.
func (s *story) heldThroughWarmUp(h checks.History) {
	s.Helper()
	var ready, thawed time.Time
	frozen := false
	for _, event := range h.Events {
		switch object := event.Object.(type) {
		case *corev1.Pod:
			for _, c := range object.Status.Conditions {
				if c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue && c.LastTransitionTime.After(ready) {
					ready = c.LastTransitionTime.Time
				}
			}
		case *autoscalingv2.HorizontalPodAutoscaler:
			if frozen {
				thawed = event.Time
			}
			frozen = scenario.IsFrozen(object)
		}
	}
	if thawed.Before(ready.Add(warmUp)) {
		s.Errorf("the HPA was thawed at %s, and the newest pod turned ready at %s", thawed, ready)
	}
}

// scalesAgain checks that the HPA is as it was written, and follows the load by itself.
func (s *story) scalesAgain(releases ...string) {
	s.Helper()
	s.awaitGivenBack()
	s.web.Holds(s.mark, releases...)
	before := s.web.Replicas()
	s.web.LoadFor(40)
	s.Await("the HPA to scale up", func() bool { return s.web.Replicas() > before })
}

func (s *story) awaitStatus(what string, met func(status.Workload) bool) status.Workload {
	s.Helper()
	return s.handover.AwaitStatus(s.web.Pair, what, met)
}
