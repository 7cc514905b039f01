package handover

import (
	"testing"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

func TestAdviceLeavesOutASlotThatIsUnfitToServe(t *testing.T) {
	const (
		blueAlone = "have all the replicas on blue with `handover switch web --to blue -n shop`"
		either    = blueAlone + ". If green is the one that should serve, put its name after --to"
		neither   = "neither Deployment is fit to serve; find out why with `kubectl get pods -n shop`"
	)
	serving := func(available int32) Slot {
		return Slot{Spec: 6, Observed: true, Replicas: 6, Updated: 6, Pods: 6, Ready: available, Available: available}
	}
	with := func(s Slot, change func(*Slot)) Slot { change(&s); return s }
	crashing := with(serving(1), func(s *Slot) { s.Trouble = machine.Trouble{Cause: "CrashLoop", Hard: true} })
	unobserved := func(s *Slot) { s.Observed = false }

	for name, c := range map[string]struct {
		blue, green Slot
		rejected    *record.Rejection
		want        string
	}{
		"both serve":             {blue: serving(6), green: serving(6), want: either},
		"still starting":         {blue: serving(6), green: serving(1), want: either},
		"empty":                  {blue: serving(6), green: Slot{Observed: true}, want: either},
		"serves, just edited":    {blue: serving(6), green: with(serving(6), unobserved), want: either},
		"no pod available":       {blue: serving(6), green: serving(0), want: blueAlone},
		"no pod, just edited":    {blue: serving(6), green: with(serving(0), unobserved), want: blueAlone},
		"most pods crash":        {blue: serving(6), green: crashing, want: blueAlone},
		"missing":                {blue: serving(6), green: Slot{Missing: true}, want: blueAlone},
		"rejected, though ready": {blue: serving(6), green: serving(6), rejected: &record.Rejection{Slot: "green"}, want: blueAlone},
		"both fail":              {blue: crashing, green: serving(0), want: neither},
	} {
		c.blue.Name, c.green.Name = "blue", "green"
		v := newView(machine.State{Rejected: c.rejected}, Observation{Namespace: "shop", Workload: "web", Slots: [2]Slot{c.blue, c.green}}, testNow)
		if got := v.switchAdvice(); got != c.want {
			t.Errorf("%s: the advice is %q, want %q", name, got, c.want)
		}
	}
}
