//go:build e2e

package rivals

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
)

func TestAHoldGivesAutoscalingBackAndContinueKeepsWhatItAdded(t *testing.T) {
	t.Parallel()
	eachLayout(t, func(t *testing.T, layout scenario.Layout) {
		s := start(t, scenario.PairOptions{Layout: layout}, scenario.RunOptions{})
		s.halfway()
		s.handover.Do("hold", "web", "--reason", "incident 42")
		s.handover.AwaitPhase(s.web, machine.Held)
		mustContain(t, s.handover.Do("status"), "Held", "incident 42", "handover continue web")
		s.awaitAutoscaling(blue)

		s.web.LoadFor(5)
		s.awaitSlots(pods(4, 4), pods(1, 2))
		s.handover.Do("continue", "web")
		s.handover.AwaitPhase(s.web, machine.Transferring)
		s.finish(record.Completed, scenario.Expect{On: green, Floor: 3, Ceiling: 7, Releases: []string{second}})
		s.web.AwaitCounts(0, 5)
	})
}

func TestAHoldAtRestPutsAReleaseOff(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{}, scenario.RunOptions{})
	mustContain(t, s.handover.Do("continue", "web"), "nothing to do")
	s.handover.Do("hold", "web")
	s.handover.AwaitPhase(s.web, machine.Held)
	s.web.Release(green, second)
	s.handover.StaysQuiet(s.web)
	s.web.Untouched(s.mark)

	s.handover.Do("continue", "web")
	s.finish(record.Completed, threeOn(green))
}

func TestAbortTakesTheReplicasBack(t *testing.T) {
	t.Parallel()
	eachLayout(t, func(t *testing.T, layout scenario.Layout) {
		s := start(t, scenario.PairOptions{Layout: layout}, scenario.RunOptions{})
		mustExit(t, s.handover.CLI("abort", "web"), 1, "no handover is in flight")
		s.halfway()
		s.handover.Do("abort", "web")
		mustExit(t, s.handover.CLI("wait", "web"), 1, "back on blue (aborted)")
		s.finish(record.Aborted, threeOn(blue))
		s.web.AwaitCounts(3, 0)
	}, scenario.NoHPA)
}

func TestAnAbortOutlastsTheDeclarationAndTheStore(t *testing.T) {
	t.Parallel()
	s := start(t, declared(), scenario.RunOptions{})
	s.halfway()
	s.handover.Do("abort", "web")
	s.handover.AwaitEnd(s.web, s.mark, blue)
	s.handover.AwaitPhase(s.web, machine.Held)
	s.finish(record.Aborted, threeOn(blue))

	s.mark = s.web.Mark()
	s.handover.LoseStore()
	s.handover.Restart()
	s.handover.AwaitPhase(s.web, machine.Held)
	s.handover.StaysQuiet(s.web)
	s.web.Untouched(s.mark)

	s.handover.Do("continue", "web")
	s.finish(record.Completed, scenario.Expect{On: green, Floor: 3, Ceiling: 4})
}

func TestAbortEndsAHeldHandover(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{}, scenario.RunOptions{})
	s.halfway()
	s.handover.Do("hold", "web")
	s.handover.AwaitPhase(s.web, machine.Held)
	s.handover.Do("abort", "web")
	s.handover.AwaitEnd(s.web, s.mark, blue)
	s.finish(record.Aborted, threeOn(blue))
}

func TestHistoryHasEachTransitionAndOutlivesARestart(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{}, scenario.RunOptions{})
	s.web.Release(green, second)
	s.finish(record.Completed, threeOn(green))
	s.handover.Restart()
	s.handover.AwaitSeen(s.web)

	var history status.History
	s.Must(json.Unmarshal([]byte(s.handover.Do("history", "web", "-o", "json")), &history))
	var phases []machine.Phase
	last := machine.Transition{To: machine.Steady, At: s.mark.Time}
	for _, next := range history.Transitions {
		if next.From != last.To || next.At.Before(last.At) || next.Cause == "" || next.N != 3 {
			t.Errorf("%+v does not follow %+v", next, last)
		}
		phases, last = append(phases, next.To), next
	}
	if !slices.Equal(phases, []machine.Phase{machine.Pausing, machine.Transferring, machine.Resuming, machine.Draining, machine.Settling, machine.Steady}) {
		t.Errorf("the phases are %v", phases)
	}
	mustContain(t, s.handover.Do("history", "web"), "green gained image shop:2", "blue 3/3, green 0/0", "blue 0/0, green 3/3")
	mustExit(t, s.handover.CLI("history", "nobody"), 1, `no workload "nobody"`)
}

func TestADryRunSaysWhatItWouldDoAndWritesNothing(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{}, scenario.RunOptions{Elect: true, Flags: []string{"--dry-run"}})
	s.web.Release(green, second)
	s.handover.AwaitLog("would move 3 replicas from blue to green")
	s.handover.AwaitLog("would pause HPA web")
	s.handover.StaysQuiet(s.web)
	mustContain(t, s.handover.Do("status"), "Would move 3 replicas from blue to green")
	s.handover.Stop()

	writes := s.AllWrites()
	files, err := os.ReadDir(s.handover.StateDir)
	s.Must(err)
	if len(writes)+len(files) > 0 {
		t.Errorf("it wrote %v to the cluster, and %v to its folder", writes, files)
	}
}

func TestStatusWithNoCoordinatorReadsTheCluster(t *testing.T) {
	t.Parallel()
	s := start(t, scenario.PairOptions{}, scenario.RunOptions{})
	s.halfway()
	s.handover.Kill()

	mustExit(t, s.Ask("status"), 0, "Read from the cluster alone", "PAUSED", "moving 3 replicas from blue to green")
	var list status.List
	s.Must(json.NewDecoder(strings.NewReader(s.Ask("status", "-o", "json").Stdout)).Decode(&list))
	if len(list.Workloads) != 1 || !list.Workloads[0].Autoscalers[0].Paused {
		t.Errorf("the JSON says %+v", list)
	}
}

func TestStatusWithNoCoordinatorShowsAHandoverThatIsDue(t *testing.T) {
	t.Parallel()
	s := scenario.New(t)
	s.Pair(scenario.PairOptions{Replicas: 2, Annotations: map[string]string{active: "green"}})
	mustExit(t, s.Ask("status", "web"), 0, "NoCoordinator", "handover run")
}

func TestAbortIsRefusedWhereARulesOperatorScales(t *testing.T) {
	t.Parallel()
	ground := scenario.New(t)
	milvus := ground.Milvus(actors.MilvusComponents{Image: "milvus:1", QueryNode: &actors.MilvusComponent{Replicas: -1}}, actors.OperatorOptions{})
	s := watch(ground, milvus.Component("querynode", "", 1), scenario.RunOptions{Config: `
workloads:
- name: demo-milvus-querynode
  deployments: [demo-milvus-querynode-0, demo-milvus-querynode-1]
  owner: {resource: milvuses.milvus.io, active: {annotation: milvus.io/querynode-current-group-id}, scales: true}`})
	s.handover.Do("hold", s.web.Name)
	s.handover.AwaitPhase(s.web, machine.Held)

	mustExit(t, s.handover.CLI("abort", s.web.Name), 1, "its operator would refill the new slot", "change on demo")
	if s.web.Deployment(blue).Annotations[keys.Hold] == "" {
		t.Error("the hold was lifted")
	}
}
