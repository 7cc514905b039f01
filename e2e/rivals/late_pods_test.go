//go:build e2e

package rivals

import (
	"testing"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

func TestAPodThatIsStillInAdmissionCountsAgainstTheSurge(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{}, scenario.RunOptions{})
	admission, err := actors.DelayPods(s.Ctx, s.Plane, s.Namespace)
	s.Must(err)
	s.Cleanup(admission.Stop)
	s.web.Release(green, second)
	s.Await("green's first pod to be in the making", func() bool { return admission.Waiting() == 1 })
	s.handover.AwaitPhase(s.web, machine.Transferring)

	// That pod still comes, only to end. A second beside it would be one too many.
	s.web.Scale(green, 0)
	s.Await("the Deployment controller to see the reset", func() bool {
		d := s.web.Deployment(green)
		return d.Status.ObservedGeneration == d.Generation
	})
	s.handover.AwaitSeen(s.web)
	// A later pass shows that the one which saw the reset has made its writes.
	s.setDeadline("9m")
	if count := *s.web.Deployment(green).Spec.Replicas; count != 0 {
		t.Errorf("green was raised to %d while a pod was in the making", count)
	}

	admission.Stop()
	s.finish(record.Completed, threeOn(green))
}
