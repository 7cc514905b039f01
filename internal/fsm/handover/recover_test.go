package handover

import (
	"testing"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

func TestOnlyACutOfOursIsRecalled(t *testing.T) {
	for name, c := range map[string]struct {
		blue Slot
		want int32
	}{
		"ours":                 {Slot{Spec: 2, Ours: true}, 2},
		"a manifest's":         {Slot{Spec: 2, Writer: "gitops"}, 4},
		"to zero, by no owner": {Slot{}, 4},
	} {
		p := pass{view: *flightOf(machine.Transferring, machine.Handover{LastCounts: map[string]int32{"blue": 4}}, c.blue, Slot{}, machine.Settings{}).view}
		if p.recallOwnScaleDowns(); p.state.Handover.LastCounts["blue"] != c.want {
			t.Errorf("%s: it is left at %d, want %d", name, p.state.Handover.LastCounts["blue"], c.want)
		}
	}
}
