package handover

import (
	"strconv"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

// scalingOperator keeps the old slot whole until the new one is full. The Milvus
// operator empties the old slot once the new one has as many pods ready, so each
// early step of ours would bring its drop forward.
var scalingOperator = feature{limit: func(f flight, l limits) limits {
	filling := f.to.Spec >= f.Plan.N && f.to.pods.UpdatedAvailable() < f.Plan.N && f.to.Refusal == ""
	if f.operatorScales() && filling && f.bounds().MinAvailable == f.Plan.N {
		l.oldAtLeast = max(l.oldAtLeast, f.from.Spec)
	}
	return l
}}

func (v *view) operatorScales() bool { return v.obs.Owner != nil && v.obs.Owner.Scales }

const (
	maxNudges = 5
	// firstNudgeGap grows fourfold with each nudge, since the operator's own
	// cache may not have shown the end yet.
	firstNudgeGap = 2 * time.Second
)

// nudgeOperator wakes an operator that does not watch its Deployments, and would
// otherwise notice the end of a rollout only at its next resync.
func (p *pass) nudgeOperator() {
	owner, s := p.obs.Owner, &p.state
	if owner == nil || owner.NudgeKey == "" || p.obs.Named == "" {
		return
	}
	removal := machine.SetAnnotation(owner.Object, owner.NudgeKey, "")
	active, idle := p.pair(p.obs.Named)
	switch over := idle.drained() && active.Spec > 0 && active.complete(); {
	case !owner.Rolling && owner.Nudge == "":
		s.Nudges = machine.Tries{}
	case !owner.Rolling && s.Nudges.Count > 0:
		p.write(removal)
	case !owner.Rolling:
		// It may be in a manifest that was exported in mid-rollout.
		if removal.UndoesWriter = machine.UnknownWriter; !s.Cleanups.UsedUp() {
			p.write(removal)
		}
	case idle.Spec > 0:
		// Not at once, or a rival that keeps refilling the slot would lift the bound.
		if p.now.Sub(s.Nudges.Last) >= machine.RevertMemory {
			s.Nudges = machine.Tries{}
		}
	case over && s.Nudges.Count < maxNudges && p.passed(p.nextNudge()):
		p.write(machine.SetAnnotation(owner.Object, owner.NudgeKey, strconv.FormatInt(p.now.UnixMilli(), 10)))
	}
}

func (v *view) nextNudge() time.Time {
	nudges := v.state.Nudges
	if nudges.Count == 0 || nudges.Count >= maxNudges {
		return time.Time{}
	}
	return nudges.Last.Add(firstNudgeGap << (2 * (nudges.Count - 1)))
}
