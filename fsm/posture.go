package fsm

import (
	"cmp"
	"slices"
)

// posture is how one HPA should stand: paused when slot is empty, else live on
// that slot with at least floor replicas.
type posture struct {
	slot    string
	floor   int32
	resumed bool
	// upOnly disables scaling down, and cap, unless zero, lowers the maximum.
	upOnly bool
	cap    int32
	// beside is how many pods of the other slot share the load. The HPA must not make
	// up for them: neither from its memory of the whole count, nor by its minimum.
	beside int32
	// asIs leaves the HPA alone.
	asIs bool
}

// lastUndo is what we last wrote to an HPA, from its record or from the store.
func (p *pass) lastUndo(a Autoscaler) (Undo, bool) {
	if r, ok := p.read(a.Record); ok && r.Undo != nil {
		return *r.Undo, true
	}
	if h := p.state.Handover; h != nil {
		undo, ok := h.Undos[a.UID]
		return undo, ok
	}
	return Undo{}, false
}

// anyUndo also takes a record of other slots. That is no guide to the target,
// but an HPA that was aimed elsewhere in mid-handover must still lose our floor.
func (p *pass) anyUndo(a Autoscaler) (Undo, bool) {
	if undo, ok := p.lastUndo(a); ok {
		return undo, true
	}
	r, err := parse(a.Record)
	if err != nil || r.Undo == nil {
		return Undo{}, false
	}
	undo := *r.Undo
	undo.Target = a.slot()
	return undo, true
}

// original is the HPA as its user last wrote it. Its ScaleDown is always set.
func (p *pass) original(a Autoscaler) Undo {
	original := Undo{Target: a.slot(), MinReplicas: a.Min, MinUnset: a.MinUnset, ScaleDown: &a.ScaleDown, Idle: a.Idle}
	undo, ok := p.anyUndo(a)
	if !ok {
		return original
	}
	if a.paused() || a.Target == undo.Aim {
		original.Target = undo.Target
	}
	if undo.Floor != 0 && undo.Floor == a.Min && !a.MinShared {
		original.MinReplicas, original.MinUnset = min(undo.MinReplicas, a.Max), undo.MinUnset
	}
	if undo.ScaleDown != nil && a.ScaleDown == scaleDownDisabled {
		if original.ScaleDown = undo.ScaleDown; *undo.ScaleDown == "" && a.Tuned {
			original.ScaleDown = new(scaleDownDefault)
		}
	}
	if undo.AddedBehavior && a.ScaleDown == scaleDownDefault && !a.Tuned {
		original.ScaleDown = new("")
	}
	// KEDA refuses an idle count that is not below the minimum.
	if a.Idle == nil && undo.Idle != nil && *undo.Idle < original.MinReplicas {
		original.Idle = undo.Idle
	}
	return original
}

// altered says that a field other than the target is not as its user wrote it.
func (p *pass) altered(a Autoscaler) bool {
	original := p.original(a)
	return a.Min != original.MinReplicas || a.capped != a.Max || a.ScaleDown != *original.ScaleDown || a.Idle != original.Idle
}

// serves says that the HPA is the one for that slot: the slot's own, or the
// lone one that follows the replicas.
func (p *pass) serves(a Autoscaler, slot string) bool {
	return len(p.obs.Autoscalers) == 1 || p.original(a).Target == slot
}

func (p *pass) autoscalerFor(slot string) *Autoscaler {
	for i, a := range p.obs.Autoscalers {
		if p.serves(a, slot) {
			return &p.obs.Autoscalers[i]
		}
	}
	return nil
}

// startingWith orders the HPAs so that the given slot's comes first.
func (p *pass) startingWith(slot string) []Autoscaler {
	ordered := slices.Clone(p.obs.Autoscalers)
	if len(ordered) == 2 && !p.serves(ordered[0], slot) {
		slices.Reverse(ordered)
	}
	return ordered
}

// canRecord says that the workload has an object that will keep a record.
func (p *pass) canRecord() bool {
	return len(p.obs.Autoscalers) > 0 || p.obs.Owner == nil || !p.obs.Owner.Strips
}

// post lists the writes that bring the HPAs into their postures and the plan
// into the cluster, and reports whether none is needed.
func (p *pass) post(postureOf func(Autoscaler) posture) bool {
	h := p.state.Handover
	before := len(p.out.Actions)
	for _, a := range p.startingWith(h.Plan.To) {
		if want := postureOf(a); !want.asIs {
			if action := p.aim(a, want); action != nil {
				p.do(*action)
				p.out.Actions = append(p.out.Actions, p.fallbacks(a, want)...)
			}
		}
	}
	if len(p.obs.Autoscalers) == 0 && p.canRecord() {
		p.postOnSlot()
	}
	return len(p.out.Actions) == before
}

// fallbacks get an autoscaler out of its pause at a standstill, when the API server
// refuses the posture: first with the user's own bounds, then where it was.
func (p *pass) fallbacks(a Autoscaler, want posture) []Action {
	h, stall := p.state.Handover, p.state.Stall
	refused := a.Denial != "" || stall != nil && stall.Reason == WriteFailed && p.obs.WriteError != ""
	if !refused || !a.paused() || want.slot == "" || h == nil || h.Park == nil {
		return nil
	}
	var actions []Action
	for _, plain := range slices.Compact([]posture{want, {slot: want.slot}, {slot: a.slot()}})[1:] {
		actions = append(actions, *p.aim(a, plain))
	}
	return actions
}

func (p *pass) postOnSlot() {
	h := p.state.Handover
	slot, twin := p.pair(h.Plan.To)
	if slot.Missing {
		slot = twin
	}
	text := Record{Plan: h.Plan}.text()
	if slot.Missing || slot.Record == text {
		return
	}
	action := Action{Object: slot.Object, Annotate: &Annotate{Key: AnnotationRecord, Value: text}}
	if h.RecordOnSlot && len(p.obs.carriers()) == 0 {
		action.Answers = unknownWriter
	}
	// The store still has the handover, so a stripped record is no reason to stop.
	if action.Answers == "" || !p.exhausted() {
		p.do(action)
	}
}

// fields returns the patch for a posture, and the record of what it replaces.
func (p *pass) fields(a Autoscaler, want posture) (Aim, Undo) {
	undo := p.original(a)
	aim := Aim{Target: want.slot, Min: undo.MinReplicas, Max: a.Max, ScaleDown: undo.ScaleDown}
	switch {
	case want.slot == "" && a.paused():
		aim.Target = a.Target
	case want.slot == "":
		aim.Target = PausedTarget(a.slot(), a.Version)
	case want.upOnly:
		// The user's minimum would raise the new slot ahead of the surge.
		aim.Min, aim.ScaleDown = min(aim.Min, 1), new(scaleDownDisabled)
	default:
		if want.beside > 0 && p.state.Phase == Waiting {
			aim.Min = min(aim.Min, max(1, aim.Min-want.beside))
		}
		aim.Min = max(aim.Min, min(want.floor, a.Max))
	}
	// With no behavior, an HPA goes back up to the highest count that it wanted lately.
	if undo.AddedBehavior = want.beside > 0 && a.CanFollow && *aim.ScaleDown == ""; undo.AddedBehavior {
		aim.ScaleDown = new(scaleDownDefault)
	}
	if want.floor > 0 || want.beside > 0 {
		aim.DropIdle = a.Idle != nil
	} else {
		if a.Idle == nil {
			aim.Idle = undo.Idle
		}
		undo.Idle = nil
	}
	if aim.Min != undo.MinReplicas {
		undo.Floor = aim.Min
	} else {
		aim.MinUnset = undo.MinUnset
	}
	if limit := max(want.cap, aim.Min); want.cap != 0 && limit < a.Max {
		aim.Max, undo.Cap, undo.MaxReplicas = limit, limit, a.Max
	}
	if !want.upOnly {
		undo.ScaleDown = nil
	}
	if aim.Max == a.capped {
		aim.Max = 0
	}
	if *aim.ScaleDown == a.ScaleDown {
		aim.ScaleDown = nil
	}
	undo.Aim, undo.Resumed = aim.Target, want.resumed
	return aim, undo
}

// aim returns the write that brings one HPA into a posture, or nil.
func (p *pass) aim(a Autoscaler, want posture) *Action {
	aim, undo := p.fields(a, want)
	if h := p.state.Handover; h != nil {
		aim.Record = Record{Plan: h.Plan, Undo: &undo}.text()
	}
	if aim.Target == a.Target && aim.Min == a.Min && aim.Max == 0 && aim.ScaleDown == nil && aim.Idle == nil && !aim.DropIdle && (aim.Record == a.Record || aim.Record == "") {
		return nil
	}
	action := Action{Object: a.Object, Aim: &aim}
	last, known := p.lastUndo(a)
	if _, intact := p.read(a.Record); known && p.state.Handover != nil {
		switch {
		case last.Aim != a.Target && aim.Target != a.Target:
			action.Answers = cmp.Or(a.Writers.Target, a.Writer, unknownWriter)
		case last.Floor != 0 && a.Min != last.Floor && undo.Floor != 0:
			action.Answers = cmp.Or(a.Writers.Min, a.Writer, unknownWriter)
		case last.Cap != 0 && a.capped != last.Cap && undo.Cap != 0:
			action.Answers = cmp.Or(a.Writers.Max, a.Writer, unknownWriter)
		case last.ScaleDown != nil && want.upOnly && a.ScaleDown != scaleDownDisabled, !intact,
			last.AddedBehavior && undo.AddedBehavior && a.ScaleDown == "", last.Idle != nil && aim.DropIdle:
			action.Answers = cmp.Or(a.Writer, unknownWriter)
		}
	}
	if slot, _ := p.pair(a.slot()); want.upOnly && aim.Max != 0 && aim.Max < a.capped && p.overwritten(a, slot) {
		action.Answers = cmp.Or(action.Answers, slot.Writer)
	}
	// At a standstill, an HPA is paused again only because someone refilled its slot.
	if h := p.state.Handover; h != nil && h.Park != nil && known && want.slot == "" && !a.paused() && !last.Resumed {
		slot, _ := p.pair(a.slot())
		action.Answers = cmp.Or(action.Answers, slot.Writer)
	}
	return &action
}

// giveBack lists the writes that leave each HPA as its user wrote it, a lone
// one on the given slot.
func (p *pass) giveBack(slot string) []Action {
	var actions []Action
	for _, a := range p.startingWith(slot) {
		if _, known := p.lastUndo(a); !known && !a.marked() {
			continue
		}
		want := posture{slot: p.original(a).Target}
		if p.serves(a, slot) {
			want = posture{slot: slot, resumed: p.state.Handover != nil && p.state.Handover.Finishing}
		}
		if a.Target != want.slot || p.altered(a) {
			actions = append(actions, *p.aim(a, want))
		}
	}
	return actions
}

// disown lists the writes that remove our records and field ownership, which
// would fail the next server-side apply. The slot's own record goes last.
func (p *pass) disown(slot string) []Action {
	var actions []Action
	if t := p.obs.Traffic; t != nil && t.Ours {
		actions = append(actions, Action{Object: t.Object, Disown: true})
	}
	named, twin := p.pair(slot)
	if twin.Record != "" && named.Record == "" {
		named, twin = twin, named
	}
	for _, s := range []Slot{twin, named} {
		if s.Record != "" || s.Ours {
			actions = append(actions, Action{Object: s.Object, Disown: true})
		}
	}
	for _, a := range slices.Backward(p.startingWith(slot)) {
		if a.Record != "" || a.Ours {
			actions = append(actions, Action{Object: a.Object, Disown: true})
		}
	}
	return actions
}
