//go:build e2e

package protection

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
)

func TestKedaIsHeldThroughItsScaledObject(t *testing.T) {
	t.Parallel()
	const ownBehavior = "advanced: {horizontalPodAutoscalerConfig: {behavior: {scaleDown: {stabilizationWindowSeconds: 2}}}}"
	for name, c := range map[string]struct {
		version, spec string
		// count is what load comes to, within the maximum of 10.
		load, count int
		needsHelp   bool
	}{
		"and follows load": {"2.20.1", "", doubled, 10, false},
		// It leaves on its HPA a policy that is only removed from the ScaledObject.
		"of an older release": {"2.17.2", "minReplicaCount: 2\n  " + ownBehavior, replicas, replicas, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := stage(t, scenario.AppOptions{NoHPA: true})
			keda := s.Keda()
			keda.SetVersion(c.version)
			written := s.web.AddScaledObject(keda, "web", scenario.Blue, "example.com/team: shop", c.spec)
			s.web.HPAs = []*autoscalingv2.HorizontalPodAutoscaler{{ObjectMeta: metav1.ObjectMeta{Name: "keda-hpa-web"}}}
			before := s.web.HPA(0)
			s.run(scenario.RunOptions{})

			s.midway("shop:2")
			s.web.LoadFor(int32(c.load))
			s.Await("the count to follow the load", func() bool { return s.web.Replicas() == c.count })
			s.proceed()
			s.web.AwaitRolledOut(0)
			s.Await("the ScaledObject to be given back", func() bool { return scenario.Marks(s.Object(actors.ScaledObjectResource, "web")) == nil })
			s.Within(keda.AwaitPass)
			s.AwaitSyncs(2)

			s.stayedWithin(c.count)
			s.heldThroughWarmUp(s.web.Since(s.mark))
			if diff := cmp.Diff(written.Object["spec"], s.Object(actors.ScaledObjectResource, "web").Object["spec"]); diff != "" {
				t.Errorf("the ScaledObject has changed:\n%s", diff)
			}
			if diff := cmp.Diff(before.Spec, s.web.HPA(0).Spec); diff != "" {
				t.Errorf("KEDA's HPA has changed:\n%s", diff)
			}
			for i, w := range s.web.Writes(s.mark) {
				if w.Resource != "scaledobjects" && !c.needsHelp || i >= mostWrites {
					t.Errorf("write %d is %s", i+1, w)
				}
			}
		})
	}
}

func TestAScaledObjectIsNotPausedWhileItsHPAExists(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	web, keda := s.Pair(scenario.PairOptions{Layout: scenario.NoHPA}), s.Keda()
	web.AddScaledObject(keda, "web", scenario.Blue, "", "minReplicaCount: 2")
	keda.Stop()
	_, err := s.Plane.Dynamic.Resource(actors.ScaledObjectResource).Namespace(s.Namespace).
		Patch(s.Ctx, "web", types.MergePatchType, []byte(`{"status":{"conditions":[{"type":"Paused","status":"True"}]}}`), metav1.PatchOptions{}, "status")
	s.Must(err)
	handover := s.Run(scenario.RunOptions{})
	handover.AwaitSeen(web)

	web.Release(scenario.Green, "shop:2")
	web.AwaitCounts(replicas, 2)
	web.Annotate(scenario.Blue, "handover.dev/progress-deadline", "1s")
	handover.AwaitStall(web, machine.PauseUnconfirmed)
	web.AwaitCounts(replicas, 2)
}
