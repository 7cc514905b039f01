//go:build e2e

package pause

import (
	"testing"

	"github.com/handover-dev/handover/e2e/internal/proxy"
	"github.com/handover-dev/handover/e2e/internal/scenario"
	"github.com/handover-dev/handover/internal/fsm/machine"
)

func TestADamagedRecordLeavesNoAutoscalerFrozen(t *testing.T) {
	t.Parallel()
	const cutOff = `{"version":1,"und`
	restore := func(s site) { scenario.MustExit(s, s.CLI("restore"), 0, "restored") }
	for name, c := range map[string]struct {
		record string
		thaw   func(site)
	}{
		"resume":               {cutOff, func(s site) { scenario.MustExit(s, s.Ask("resume", "hpa/web"), 0, "record was damaged") }},
		"restore":              {cutOff, restore},
		"a coordinator":        {cutOff, func(s site) { s.Run(scenario.RunOptions{}).Do("resume", "hpa/web") }},
		"an empty one":         {`{"version":1}`, restore},
		"one with no policies": {`{"version":1,"undo":{"target":"blue","aim":"blue","minReplicas":2}}`, restore},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, scenario.LoneHPA)
			scenario.MustExit(t, s.Ask("pause", "hpa/web"), 0)
			s.Paste("kubectl annotate hpa web -n " + s.Namespace + ` --overwrite 'handover.dev/freeze=` + c.record + "'")
			s.expectDisabled("up down")
			c.thaw(s)
			s.awaitAsWritten()
			s.web.LoadFor(5)
			s.web.AwaitAllOn(blue, 5)
		})
	}
}

func TestOneOfTwoPausesWins(t *testing.T) {
	t.Parallel()
	s := newSite(t, scenario.LoneHPA)
	handover := s.Run(scenario.RunOptions{})
	late := handover.BeginUpTo(proxy.First(1, proxy.And(proxy.Verb("patch"), proxy.Resource("horizontalpodautoscalers"))), "bob", "pause", "hpa/web", "--for", "1m")
	handover.Do("pause", "hpa/web", "--for", "2h", "--reason", "migration")
	scenario.MustExit(t, late.Finish(), 1, "another command came first", "migration")
	if pause := s.awaitPhase(handover, "blue", machine.Paused).Pause; pause.Reason != "migration" {
		t.Errorf("the pause is %+v", pause)
	}
}
