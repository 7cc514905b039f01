//go:build e2e

package protection

import (
	"slices"
	"strings"
	"testing"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/output/status"
)

// warmsForAnHour is a workload of which Handover may take no new pod for warm by its age. Its new pods use thrice their share for a time.
func warmsForAnHour(t *testing.T, spike time.Duration, options scenario.AppOptions) *story {
	t.Helper()
	options.Annotations = scenario.Protect(time.Hour)
	s := stage(t, options)
	s.web.WarmUp(thrice, spike)
	return s.run(scenario.RunOptions{})
}

func (s *story) awaitWords(text string) {
	s.Helper()
	s.awaitStatus("to say "+text, func(w status.Workload) bool { return strings.Contains(w.Protection, text) })
}

// nudge changes the load by a hair, so that the HPA reports, and Handover measures.
func (s *story) nudge(times int) {
	s.Helper()
	for i := range times {
		s.Metrics.SetLoad(s.Namespace, labels.Set{"app": "web"}, 80*replicas-10-int64(1-i%2)*12)
		s.AwaitSyncs(2)
	}
}

func TestLoadThatDoublesJustAfterTheRolloutGetsPods(t *testing.T) {
	t.Parallel()
	for name, spike := range map[string]time.Duration{"the pods have calmed down": warmUp, "they still warm up": time.Hour} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := warmsForAnHour(t, spike, scenario.AppOptions{})
			s.midway("shop:2")
			s.proceed()
			s.web.AwaitRolledOut(replicas)
			if s.nudge(2); spike == warmUp {
				s.awaitWords("raised if the load rises")
			} else {
				s.awaitWords("may add a pod too many")
			}
			s.stayedWithin(replicas)

			s.web.LoadFor(doubled)
			s.Await("the count to follow the load", func() bool { return s.web.Replicas() >= doubled })
			if !s.web.Frozen() {
				t.Error("the HPA was given back")
			}
		})
	}
}

func TestOldPodsWhoseReadinessFlapsStillShowTheLoad(t *testing.T) {
	t.Parallel()
	s := stage(t, scenario.AppOptions{Annotations: scenario.Protect(10 * time.Second)}).run(scenario.RunOptions{})
	s.midway("shop:broken")
	s.awaitWords("raised if the load rises")
	s.proceed()
	s.nudge(6)
	s.web.LoadFor(doubled)
	s.Await("the count to follow the load", func() bool {
		for _, pod := range s.PodsOf(scenario.FirstImage) {
			s.TurnReadyAgain(pod)
		}
		return s.web.Replicas() >= doubled-1
	})
}

func TestTheHPAsPoliciesHoldWhileLoadIsFollowed(t *testing.T) {
	t.Parallel()
	s := newStory(t, scenario.AppOptions{Behavior: &autoscalingv2.HorizontalPodAutoscalerBehavior{ScaleUp: &autoscalingv2.HPAScalingRules{
		Policies: []autoscalingv2.HPAScalingPolicy{{Type: autoscalingv2.PodsScalingPolicy, Value: 2, PeriodSeconds: 1800}},
	}}})
	s.midway("shop:2")
	s.AwaitSyncs(2)
	s.web.LoadFor(20)
	s.Await("the count to follow the load", func() bool { return s.web.Replicas() > replicas })
	s.web.LoadFor(25)
	s.AwaitSyncs(5)
	s.stayedWithin(replicas + 2)
}

func TestKedasPauseOfScalingOutIsRespected(t *testing.T) {
	t.Parallel()
	s := stage(t, scenario.AppOptions{NoHPA: true})
	keda := s.Keda()
	// This one has the annotation, and needs help to thaw its HPA.
	keda.SetVersion("2.18.0")
	s.web.AddScaledObject(keda, "web", scenario.Blue, actors.KedaPausedScaleOut+`: "true"`, "minReplicaCount: 2")
	s.web.HPAs = []*autoscalingv2.HorizontalPodAutoscaler{{}}
	s.web.HPAs[0].Name = "keda-hpa-web"
	s.run(scenario.RunOptions{})
	s.midway("shop:2")
	s.web.LoadFor(doubled)
	s.AwaitSyncs(5)
	s.proceed()
	s.web.AwaitRolledOut(0)
	s.Await("the ScaledObject to be given back", func() bool { return scenario.Marks(s.Object(actors.ScaledObjectResource, "web")) == nil })
	s.AwaitSyncs(2)
	s.stayedWithin(replicas)
	for _, w := range s.web.Writes(s.mark) {
		if w.Resource == "horizontalpodautoscalers" && slices.Contains(strings.Split(string(w.Body), `"`), "scaleUp") {
			t.Errorf("Handover has lifted its user's pause: %s", w)
		}
	}
}
