//go:build e2e

package adopting

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/proxy"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
)

// firstWrite picks the first request that stores something in a Deployment.
func firstWrite() proxy.Match {
	return proxy.First(1, proxy.And(proxy.Writes, proxy.Resource("deployments"), func(r proxy.Request) bool { return !r.DryRun }))
}

// onTheTwin is a workload from init, whose twin serves shop:2.
func onTheTwin(t *testing.T) (site, *scenario.Coordinator) {
	t.Helper()
	t.Parallel()
	s := newSite(t, "web-b")
	handover := s.Run(scenario.RunOptions{Config: settlesForAnHour})
	handover.Do("init", "web")
	handover.Do("release", "web", "--image", "shop:2")
	return s, handover
}

func (s site) runsOnly(image string) {
	s.Helper()
	s.Await("six pods of "+image+" and no other", func() bool { return len(s.PodsOf(image)) == 6 && len(s.served()) == 6 })
}

// atOnce lets commands decide on the same state, and write together. It returns the index of the one that succeeds.
func (s site) atOnce(handover *scenario.Coordinator, commands ...[]string) (winner int) {
	s.Helper()
	var held []scenario.Held
	for i, args := range commands {
		held = append(held, handover.BeginUpTo(firstWrite(), []string{"alice", "bob"}[i], args...))
	}
	for _, command := range held {
		command.Release()
	}
	results := []scenario.Result{held[0].End(), held[1].End()}
	if winner = slices.IndexFunc(results, func(r scenario.Result) bool { return r.Code == 0 }); winner < 0 {
		s.Fatalf("neither command won: %+v", results)
	}
	scenario.MustExit(s, results[1-winner], 2)
	return winner
}

func TestARollbackIsNotLostToAnUndo(t *testing.T) {
	undo, rollback := []string{"init", "web", "--undo"}, []string{"rollback", "web"}
	t.Run("the rollback comes first", func(t *testing.T) {
		s, handover := onTheTwin(t)
		late := handover.BeginUpTo(firstWrite(), "bob", undo...)
		handover.Do(append(rollback, "--no-wait")...)
		scenario.MustExit(t, late.Finish(), 2, "another command came first: rollback "+s.ByPerson())
		s.runsOnly("shop:1")
	})
	t.Run("the undo comes first", func(t *testing.T) {
		s, handover := onTheTwin(t)
		late := handover.BeginUpTo(firstWrite(), "bob", rollback...)
		handover.Do(append(undo, "--no-wait")...)
		scenario.MustExit(t, late.Finish(), 2, "another command came first: init --undo "+s.ByPerson())
		handover.Do(undo...)
		s.runsOnly("shop:2")
	})
	t.Run("both write at once", func(t *testing.T) {
		s, handover := onTheTwin(t)
		s.runsOnly([]string{"shop:2", "shop:1"}[s.atOnce(handover, undo, rollback)])
	})
	t.Run("the undo is under way", func(t *testing.T) {
		s, handover := onTheTwin(t)
		s.Node.SetNeverReady(s.Namespace, actors.ImageContains("shop:2"))
		undoing := handover.Begin(undo...)
		undoing.AwaitLine(string(machine.Transferring))
		handover.Do(rollback...)
		scenario.MustExit(t, undoing.End(), 1, "was overtaken")
		s.runsOnly("shop:1")
	})
}

func TestOneOfTwoMovesFromOneSourceWins(t *testing.T) {
	t.Parallel()
	s, targets := newSite(t, "east"), []string{"east", "west"}
	for _, name := range targets {
		s.create(deployment(name, 0, map[string]string{"app": "web", "side": name}))
	}
	handover := s.Run(scenario.RunOptions{Config: settlesForAnHour})
	winner := s.atOnce(handover, []string{"move", "web", "--to", "east"}, []string{"move", "web", "--to", "west"})
	list, err := s.Plane.Client.AppsV1().Deployments(s.Namespace).List(s.Ctx, metav1.ListOptions{})
	s.Must(err)
	for _, d := range list.Items {
		if won := d.Name == targets[winner]; won != (d.Status.AvailableReplicas == 6) || len(d.Labels)+len(scenario.Marks(&d)) > 0 {
			t.Errorf("%s has %d pods, %v and %v, and the move to %s has won", d.Name, d.Status.AvailableReplicas, d.Labels, d.Annotations, targets[winner])
		}
	}
	scenario.MustExit(t, handover.CLI("move", "web", "--to", targets[1-winner]), 2, "no replicas to move")
}

func TestAMoveFailsIfItsTargetGetsAnotherTemplate(t *testing.T) {
	t.Parallel()
	s := newSite(t, "store")
	s.create(deployment("store", 0, newLabels))
	s.Node.SetNeverReady(s.Namespace, actors.ImageContains(scenario.FirstImage))
	command := s.Run(scenario.RunOptions{}).Begin("move", "web", "--to", "store")
	command.AwaitLine(string(machine.Transferring))
	s.web.Release(second, "shop:2")
	scenario.MustExit(t, command.End(), 1, "was overtaken", "one with shop:2")
}

func TestOneOfTwoTwinsIsMade(t *testing.T) {
	t.Parallel()
	s := newUnscaledSite(t, "east")
	winner := s.atOnce(s.Run(scenario.RunOptions{}), []string{"init", "web", "--twin", "east"}, []string{"init", "web", "--twin", "west"})
	got := s.Paste("kubectl get deployments -o name -n " + s.Namespace)
	if want := "deployment.apps/" + []string{"east", "west"}[winner]; strings.Count(got, "\n") != 2 || !strings.Contains(got, want) {
		t.Errorf("want web and %s, got:\n%s", want, got)
	}
}

func TestAnUndoThatIsOvertakenSaysSoAndLeavesNoSetting(t *testing.T) {
	s, handover := onTheTwin(t)
	s.Node.SetNeverReady(s.Namespace, actors.ImageContains("shop:2"))
	undoing := handover.Begin("init", "web", "--undo")
	undoing.AwaitLine(string(machine.Transferring))
	s.Must(undoing.Signal(syscall.SIGSTOP))
	s.Node.SetNeverReady(s.Namespace, nil)
	handover.Do("wait", "web", "--to", "web", "--settled")

	// To the workload, an undo that stands still is one that was killed. The next release settles as any does.
	handover.Do("release", "web", "--image", "shop:3")
	handover.AwaitNewPass(s.web)
	if w, settle := handover.AwaitSeen(s.web), s.web.Deployment(first).Annotations["handover.dev/settle"]; w.Phase != machine.Settling || settle != "" {
		t.Errorf("the release is %s, and the original has settle %q", w.Phase, settle)
	}
	s.Must(undoing.Signal(syscall.SIGCONT))
	scenario.MustExit(t, undoing.End(), 1, "shop:3", "It is still a workload")
	s.runsOnly("shop:3")
}
