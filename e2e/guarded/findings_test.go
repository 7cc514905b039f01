//go:build e2e

package guarded

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/handover-dev/handover/e2e/internal/actors"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/output/status"
)

func TestWhatCannotBeGuardedIsSaidAtOnce(t *testing.T) {
	for name, c := range map[string]struct {
		statefulSet bool
		kubectl     string
		says        string
	}{
		"Recreate":    {kubectl: `patch deployment/web -p '{"spec":{"strategy":{"type":"Recreate","rollingUpdate":null}}}'`, says: "Recreate"},
		"quota":       {kubectl: "create quota small --hard pods=8", says: "no room for the 3 extra pods"},
		"StatefulSet": {statefulSet: true, says: "only a Deployment can be guarded"},
		"nodes": {says: "cannot share a node", kubectl: `patch deployment/web -p '{"spec":{"strategy":{"rollingUpdate":{"maxSurge":0,"maxUnavailable":1}},` +
			`"template":{"spec":{"containers":[{"name":"app","ports":[{"containerPort":80,"hostPort":80}]}]}}}}'`},
	} {
		t.Run(name, func(t *testing.T) {
			s := stage(t, scenario.AppOptions{StatefulSet: c.statefulSet, NoHPA: true})
			if c.kubectl != "" {
				s.kubectl(c.kubectl)
			}
			s.web.AwaitRolledOut(6)
			s.Await("any quota to be counted", func() bool { return name != "quota" || strings.Contains(s.kubectl("get quota"), "6/8") })
			s.handover = s.Run(scenario.RunOptions{})
			object := s.web.Resource.Resource + "/web"
			s.kubectl("annotate " + object + " handover.dev/on-stall=rollback 'handover.dev/steps=" + twoGates + "'")
			s.AwaitEvent("NotGuarded", c.says)
			scenario.MustExit(t, s.CLI("check"), 1, "NotGuarded", c.says)
			scenario.MustContain(t, s.handover.CLI("wait", object).Stderr, c.says)
			if said := s.handover.Do("status"); strings.Contains(said, "Its next release gets") {
				t.Errorf("it passes for guarded:\n%s", said)
			}
			if name != "quota" {
				file := filepath.Join(t.TempDir(), "web.yaml")
				s.Must(os.WriteFile(file, []byte(s.kubectl("get "+object+" -o yaml")), 0o600))
				scenario.MustExit(t, s.Exec(nil, "check", "-f", file), 1, "NotGuarded", c.says)
			}
		})
	}
}

func TestAWriterThatUndoesTheHoldIsNamedAndNotFought(t *testing.T) {
	s := withSteps(t, "[{percent: 10, approval: true}]")
	s.Node.SetNeverReady(s.Namespace, actors.ImageContains(second))
	s.web.Annotate(scenario.Blue, "handover.dev/progress-deadline", "1h")
	s.web.Release(second)
	stall := s.handover.AwaitStatus(s.web.Pair, "to give way", func(w status.Workload) bool {
		if s.deployment().Spec.MinReadySeconds > 0 {
			s.kubectl(`patch deployment/web --field-manager shop-operator -p '{"spec":{"minReadySeconds":0,"progressDeadlineSeconds":600}}'`)
		}
		return w.Stall != nil && w.Stall.Reason == machine.GuardReverted
	}).Stall
	scenario.MustContain(t, stall.Message+stall.Next, "shop-operator", "/spec/minReadySeconds")
	scenario.MustExit(t, s.handover.CLI("wait", "deployment/web"), 1, "is not guarded")
	s.handover.Paste(stall.Next)
	s.Await("the hold to be back", func() bool { return s.deployment().Spec.MinReadySeconds > 0 })
}

func TestStepsWithATypoHoldTheFirstPod(t *testing.T) {
	s := withSteps(t, "[{percent: 50, sok: 5s}]")
	scenario.MustExit(t, s.handover.CLI("wait", "deployment/web"), 0, "Warning", `did you mean "soak"`)
	s.web.ReleaseGated(second)
	s.atGate(1, versions{first: 6, second: 1})
}
