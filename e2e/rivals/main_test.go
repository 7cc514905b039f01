//go:build e2e

package rivals

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
)

const (
	blue  = scenario.Blue
	green = scenario.Green

	second  = "shop:2"
	active  = "handover.dev/active"
	webRule = "workloads: [{name: web, deployments: [blue, green]}]"
	// impatient is for handovers that may be rolled back, each of which lasts for a patience.
	impatient = "guards: {patience: 2s}"
)

var (
	mustContain = scenario.MustContain
	mustExit    = scenario.MustExit
	eachLayout  = scenario.EachLayout
)

func TestMain(m *testing.M) { os.Exit(scenario.Main(m)) }

// story is one workload and one copy of Handover.
type story struct {
	*scenario.Scenario
	web      *scenario.Pair
	handover *scenario.Coordinator
	// mark is from before the first release.
	mark checks.Mark
}

// start creates a pair, of three replicas by default, and a copy that has seen it at rest.
func start(t *testing.T, pair scenario.PairOptions, run scenario.RunOptions) *story {
	t.Helper()
	s := scenario.New(t)
	pair.Replicas = cmp.Or(pair.Replicas, 3)
	return watch(s, s.Pair(pair), run)
}

func watch(s *scenario.Scenario, web *scenario.Pair, run scenario.RunOptions) *story {
	s.Helper()
	handover := s.Run(run)
	handover.AwaitSeen(web)
	return &story{Scenario: s, web: web, handover: handover, mark: web.Mark()}
}

func declared() scenario.PairOptions {
	return scenario.PairOptions{Annotations: map[string]string{active: "blue"}}
}

// threeOn is what the default settings promise for three replicas and one release.
func threeOn(slot scenario.Slot) scenario.Expect {
	return scenario.Expect{On: slot, Floor: 3, Ceiling: 4, Releases: []string{second}}
}

// allBut picks every pod but the first few that it is asked about, among those that picked does.
func allBut(few int, picked actors.PodPredicate) actors.PodPredicate {
	var mu sync.Mutex
	var spared []types.UID
	return func(pod *corev1.Pod) bool {
		if !picked(pod) {
			return false
		}
		mu.Lock()
		defer mu.Unlock()
		if len(spared) < few && !slices.Contains(spared, pod.UID) {
			spared = append(spared, pod.UID)
		}
		return !slices.Contains(spared, pod.UID)
	}
}

// allowReady lets only so many pods of the second version get ready.
func (s *story) allowReady(pods int) {
	s.Node.SetNeverReady(s.Namespace, allBut(pods, actors.ImageContains(":2")))
}

// noWarmUp is for new pods that never get metrics, and so never show that they have calmed down.
const noWarmUp = "defaults: {warmUp: 0s}"

// halfway releases to green, and stops a handover of three replicas where it has most to lose:
// every HPA is paused, blue is down to two pods, and one of green's two is available.
func (s *story) halfway() {
	s.Helper()
	s.allowReady(1)
	s.release(green, second)
	s.awaitHalfway()
}

// release gives a slot an image, and declares it active where a declaration decides.
func (s *story) release(slot scenario.Slot, image string) {
	s.Helper()
	s.web.Release(slot, image)
	if s.web.Deployment(blue).Annotations[active] != "" {
		s.web.Annotate(blue, active, s.web.Slots[slot])
	}
}

func (s *story) awaitHalfway() {
	s.Helper()
	s.awaitSlots(pods(2, 2), pods(1, 2))
}

// settling releases to green, and stops the handover with a floor of three under green's HPA.
func (s *story) settling() {
	s.Helper()
	s.web.Annotate(blue, "handover.dev/settle", "1h")
	s.web.Release(green, second)
	s.handover.AwaitPhase(s.web, machine.Settling)
}

func (s *story) endSettling() {
	s.Helper()
	s.web.Annotate(blue, "handover.dev/settle", "0s")
}

func pods(available, desired int) checks.Count {
	return checks.Count{Replicas: desired, Available: available, Pods: desired}
}

func (s *story) awaitSlots(onBlue, onGreen checks.Count) {
	s.Helper()
	s.Await(fmt.Sprintf("blue at %+v and green at %+v", onBlue, onGreen), func() bool {
		return s.web.Now().Slots == [2]checks.Count{onBlue, onGreen}
	})
}

// stall runs the deadline out. One that was short from the start would pass at whichever step a
// busy machine is slow, and so with any reason.
func (s *story) stall(reason machine.Reason) status.Stall {
	s.Helper()
	s.setDeadline("1s")
	defer s.setDeadline("10m")
	return s.handover.AwaitStall(s.web, reason)
}

func (s *story) setDeadline(deadline string) {
	s.Helper()
	s.web.Annotate(blue, "handover.dev/progress-deadline", deadline)
	s.handover.AwaitSeen(s.web)
}

// finish lets all pods get ready, and holds the whole story to the guarantees.
func (s *story) finish(outcome record.Outcome, want scenario.Expect) checks.History {
	s.Helper()
	s.Node.SetNeverReady(s.Namespace, nil)
	if end := s.handover.AwaitEnd(s.web, s.mark, want.On); end.Outcome != outcome {
		s.Errorf("it ended as %s, not %s", end.Outcome, outcome)
	}
	return s.handover.Holds(s.web, s.mark, want)
}

func (s *story) paused(hpa int) bool {
	s.Helper()
	return s.web.Paused(hpa)
}

// awaitAutoscaling waits until the first HPA is live on a slot, and the controller has synced it.
func (s *story) awaitAutoscaling(on scenario.Slot) {
	s.Helper()
	s.web.AwaitHPAOn(on)
	s.AwaitSyncs(1)
}

func (s *story) awaitLetGo() {
	s.Helper()
	s.Await("no workload to be listed", func() bool { return len(s.handover.Status().Workloads) == 0 })
}

// awaitNoRecord waits until no HPA is paused, and no object has an undo record.
func (s *story) awaitNoRecord() {
	s.Helper()
	s.Await("the records to go", func() bool {
		for i := range s.web.HPAs {
			if s.paused(i) || s.web.HPA(i).Annotations[keys.Undo] != "" {
				return false
			}
		}
		return s.web.Deployment(blue).Annotations[keys.Undo]+s.web.Deployment(green).Annotations[keys.Undo] == ""
	})
}

// notes returns the messages that the copy has logged with a reason.
func (s *story) notes(reason string) []string {
	s.Helper()
	var messages []string
	for _, line := range s.handover.Log() {
		if line.Reason == reason {
			messages = append(messages, line.Message)
		}
	}
	return messages
}

func (s *story) deleteHPA() {
	s.Helper()
	s.Must(s.Plane.Client.AutoscalingV2().HorizontalPodAutoscalers(s.Namespace).Delete(s.Ctx, s.web.HPAs[0].Name, metav1.DeleteOptions{}))
	s.web.Others = append(s.web.Others, "horizontalpodautoscalers/"+s.web.HPAs[0].Name)
	s.web.HPAs = s.web.HPAs[1:]
}

// most returns the highest count that a slot's spec had.
func most(h checks.History, slot scenario.Slot) int {
	return scenario.Most(h, func(m checks.Moment) int { return m.Slots[slot].Replicas })
}
