package autoscaler

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

// hpa scales blue between 3 and 10, and has no behavior.
var hpa = Autoscaler{Object: machine.Object{Kind: machine.KindAutoscaler}, CanFreeze: true, Target: "blue", Min: 3, Max: 10}

func TestClaimsCountByRank(t *testing.T) {
	var (
		declared   = Claim{By: ByDeclaration, Min: new(int32(4)), Max: new(int32(7))}
		protection = Claim{By: ByProtection, Frozen: Both(), Floor: 8}
		paused     = Claim{By: ByHandover, Pause: true}
		settling   = Claim{By: ByHandover, Target: "green", Floor: 6}
		onlyDown   = Claim{By: ByHand, Frozen: Directions{Down: true}}
	)
	const off = record.PolicyDisabled
	for name, c := range map[string]struct {
		claims []Claim
		want   Spec
	}{
		"none":                             {nil, Spec{Target: "blue", Min: 3, Max: 10}},
		"a declaration":                    {[]Claim{declared}, Spec{Target: "blue", Min: 4, Max: 7}},
		"a floor within declared bounds":   {[]Claim{protection, declared}, Spec{Target: "blue", Min: 7, Max: 7, ScaleUp: off, ScaleDown: off}},
		"a pause below a declared minimum": {[]Claim{declared, paused}, Spec{Target: "blue", Min: 1, Max: 7, ScaleUp: off, ScaleDown: off}},
		"a handover over a protection":     {[]Claim{paused, protection}, Spec{Target: "blue", Min: 1, Max: 10, ScaleUp: off, ScaleDown: off}},
		"a protection while it settles":    {[]Claim{settling, protection}, Spec{Target: "green", Min: 8, Max: 10, ScaleUp: off, ScaleDown: off}},
		"by hand over a protection":        {[]Claim{onlyDown, protection}, Spec{Target: "blue", Min: 3, Max: 10, ScaleDown: off}},
		"by hand beside a handover":        {[]Claim{onlyDown, settling, protection}, Spec{Target: "green", Min: 6, Max: 10, ScaleDown: off}},
	} {
		all, _ := ranked(c.claims)
		if diff := cmp.Diff(c.want, hpa.resolve(hpa.Written(nil), hpa.spelledOut(all))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestADeclarationUnderAFloorChangesOnlyTheRecord(t *testing.T) {
	held := hpa
	patch, undo := hpa.Patch(nil, Claim{By: ByProtection, Floor: 6})
	held.Min, held.Freeze = patch.Min, record.Freeze{Undo: undo}.Text()

	patch, possible := held.Amend(ByDeclaration, Claim{By: ByDeclaration, Min: new(int32(5))})
	if held.Freeze = patch.Record; !possible || held.ChangedBy(patch) || held.AsRecorded().Min != 5 {
		t.Errorf("the patch is %+v", patch)
	}
}

func TestAScaledObjectThatIsTunedWhileSettlingLosesOurPolicy(t *testing.T) {
	a := Autoscaler{Object: machine.Object{Kind: machine.KindScaledObject}, ScaleDown: "Max", Tuned: true}
	if written := a.Written(&record.Undo{AddedBehavior: true}); written.ScaleUp != "" || written.ScaleDown != "" {
		t.Errorf("its user is said to have written %+v", written)
	}
}

func TestADamagedRecordGivesBackTheSpareMinimum(t *testing.T) {
	a := hpa
	a.Min, a.SpareMin, a.OurMin, a.Freeze = 8, new(int32(3)), true, "{"
	if got := a.AsRecorded().Min; got != 3 {
		t.Errorf("the minimum would end as %d", got)
	}
}

func TestADeclarationDoesNotRenewAPauseThatWasReverted(t *testing.T) {
	_, undo := hpa.Patch(nil, Claim{By: ByHandover, Pause: true})
	reverted := hpa
	reverted.Record = record.Text(record.Plan{Coordinator: "handover", From: "blue", To: "green", Started: time.Unix(1, 0), Outcome: record.Completed}, &undo)
	if patch, possible := reverted.Amend(ByDeclaration, Claim{By: ByDeclaration, Min: &hpa.Min}); !possible || reverted.ChangedBy(patch) {
		t.Errorf("the patch is %+v", patch)
	}
}
