//go:build e2e

package rivals

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/proxy"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/keys"
)

// pausedBlue is a target that stands for a pause of blue's HPA.
const pausedBlue = "blue_handover-paused_1"

// readers are the three ways in which a record comes to be read. Each is given a running copy.
var readers = map[string]func(s *story, write func()){
	"a running copy": func(_ *story, write func()) { write() },
	"a copy with no store": func(s *story, write func()) {
		s.handover.Kill()
		write()
		s.handover.LoseStore()
		s.handover.Start()
	},
	"restore": func(s *story, write func()) {
		s.handover.Kill()
		write()
		mustExit(s, s.CLI("restore", "web"), 0)
	},
}

func eachReader(t *testing.T, test func(*testing.T, func(*story, func()))) {
	for name, read := range readers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, read)
		})
	}
}

// writeRecord edits the HPA behind its user's back, so that the edit is not expected to last.
func (s *story) writeRecord(record, spec string) {
	s.Helper()
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}},"spec":%s}`, keys.Undo, record, spec)
	_, err := s.Plane.Client.AutoscalingV2().HorizontalPodAutoscalers(s.Namespace).Patch(s.Ctx, "web", types.MergePatchType, patch, metav1.PatchOptions{})
	s.Must(err)
}

// forge pauses the HPA with a well-formed record of a handover of a million replicas.
func (s *story) forge(workload, from, to string) {
	s.Helper()
	stored, err := json.Marshal(record.Record{
		Version: 1,
		Plan:    record.Plan{Coordinator: "handover", Workload: workload, From: from, To: to, N: 1_000_000, Started: time.Now(), Outcome: record.Completed},
		Undo:    &record.Undo{Target: "blue", MinReplicas: 2, Aim: pausedBlue},
	})
	s.Must(err)
	_, err = record.Parse(string(stored))
	s.Must(err)
	s.writeRecord(string(stored), fmt.Sprintf(`{"scaleTargetRef":{"name":%q}}`, pausedBlue))
}

// mustBeAsAt checks that nobody has written to a pair's Deployments, be it only an annotation.
func mustBeAsAt(t *testing.T, p *scenario.Pair, before [2]int64) {
	t.Helper()
	if now := generations(p); now != before {
		t.Errorf("the generations of %v went from %v to %v:\n%s", p.Slots, before, now, p.Since(checks.Mark{}).Timeline())
	}
}

func generations(p *scenario.Pair) [2]int64 {
	return [2]int64{p.Deployment(blue).Generation, p.Deployment(green).Generation}
}

// small makes a pair whose HPA allows 2 to 3 replicas, and a copy.
func small(t *testing.T, slotLabels labels.Set) *story {
	t.Helper()
	s := scenario.New(t)
	web := s.Pair(scenario.PairOptions{Replicas: 2, Labels: slotLabels})
	web.PatchHPA(0, `{"spec":{"maxReplicas":3}}`)
	if slotLabels == nil {
		return watch(s, web, scenario.RunOptions{})
	}
	return &story{Scenario: s, web: web, handover: s.Run(scenario.RunOptions{}), mark: web.Mark()}
}

func TestAForgedRecordReachesNothingOutsideTheWorkload(t *testing.T) {
	t.Parallel()
	for name, slotLabels := range map[string]labels.Set{"labelled": nil, "unlabelled": {}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			eachReader(t, func(t *testing.T, read func(*story, func())) {
				s := small(t, slotLabels)
				billing := s.Pair(scenario.PairOptions{Name: "billing", Replicas: 2, Layout: scenario.NoHPA, Labels: labels.Set{}})
				before := generations(billing)

				read(s, func() { s.forge("web", "billing-blue", "blue") })
				s.awaitNoRecord()
				mustBeAsAt(t, billing, before)
				s.web.HoldsUnwatched(s.mark, scenario.Expect{On: blue, Floor: 2, Ceiling: 2})
			})
		})
	}
}

func TestAForgedCountStaysWithinTheMaximum(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		labels labels.Set
		// most is for each slot. With no label, nothing says that green belongs with blue.
		most [2]int
	}{"labelled": {nil, [2]int{3, 3}}, "unlabelled": {labels.Set{}, [2]int{2, 0}}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			eachReader(t, func(t *testing.T, read func(*story, func())) {
				s := small(t, c.labels)
				read(s, func() { s.forge("web", "blue", "green") })
				s.awaitNoRecord()
				on := blue
				if *s.web.Deployment(blue).Spec.Replicas == 0 {
					on = green
				}
				h := s.web.HoldsUnwatched(s.mark, scenario.Expect{On: on, Floor: 2, Ceiling: 4})
				if most(h, blue) > c.most[blue] || most(h, green) > c.most[green] {
					t.Errorf("blue went to %d, and green to %d", most(h, blue), most(h, green))
				}
			})
		})
	}
}

// A slot in mid-handover bears our marks, which elsewhere is the sign of a twin.
func TestAForgedRecordCannotClaimASlotOfAnotherHandover(t *testing.T) {
	t.Parallel()
	eachReader(t, func(t *testing.T, read func(*story, func())) {
		ground := scenario.New(t)
		web := ground.Pair(scenario.PairOptions{Replicas: 2, Labels: labels.Set{}})
		billing := watch(ground, ground.Pair(scenario.PairOptions{Name: "billing", Replicas: 3, Layout: scenario.NoHPA, Labels: labels.Set{}}),
			scenario.RunOptions{Config: "workloads: [{name: billing, deployments: [billing-blue, billing-green]}]"})
		billing.halfway()
		before := generations(billing.web)

		s := &story{Scenario: ground, web: web, handover: billing.handover, mark: web.Mark()}
		read(s, func() { s.forge("web", "billing-blue", "blue") })
		s.awaitNoRecord()
		mustBeAsAt(t, billing.web, before)
		web.HoldsUnwatched(s.mark, scenario.Expect{On: blue, Floor: 2, Ceiling: 2})
	})
}

const garbled = `{"version":1,"coordinator":"hand`

func TestARunningCopyWritesAGarbledRecordAgain(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{}, scenario.RunOptions{})
	s.halfway()
	s.writeRecord(garbled, "{}")
	s.Await("the record to be whole", func() bool {
		record, err := record.Parse(s.web.HPA(0).Annotations[keys.Undo])
		return err == nil && record.N == 3
	})
	s.finish(record.Completed, threeOn(green))
}

func TestWithNoRecordAndNoStoreAutoscalingComesBackAndItAsks(t *testing.T) {
	t.Parallel()
	for name, record := range map[string]string{"garbled": garbled, "emptied": ""} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t, scenario.PairOptions{}, scenario.RunOptions{})
			s.halfway()
			// The HPA controller may write the status just before the new copy's first write.
			s.handover.Proxy = s.Proxy()
			s.handover.Proxy.Inject(proxy.First(1, proxy.WorkloadWrites), proxy.Conflict())
			readers["a copy with no store"](s, func() { s.writeRecord(record, "{}") })
			s.handover.AwaitStall(s.web, machine.AmbiguousActive)
			s.Await("the HPA to be let go", func() bool { _, has := s.web.HPA(0).Annotations[keys.Undo]; return !has })
			s.web.HoldsUnwatched(s.mark, threeOn(blue))
		})
	}
}

func TestRestoreEndsAPauseWhoseRecordIsGarbled(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"label", "rule"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := sources[name].halfway(t, scenario.LoneHPA)
			s.handover.Kill()
			s.writeRecord(garbled, "{}")
			mustExit(t, s.CLI("restore"), 0, "point HPA web at blue")
			s.Must(checks.AutoscalingComesBack(s.web.Since(s.mark), s.web.HPAs...))
			s.awaitHalfway()
		})
	}
}
