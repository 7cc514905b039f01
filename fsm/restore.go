package fsm

// restore undoes our part of a handover where it stands: it refills the fuller
// healthy slot, aims the autoscaler there and removes our marks. It does not
// shrink the other slot, since nobody may be left to watch that.
func (p *pass) restore() {
	s, h := &p.state, p.state.Handover
	if h == nil {
		p.sweep()
		p.out.Forget = p.obs.Released && len(p.out.Actions) == 0
		return
	}
	p.learnRecords()
	side := p.fullerSide(h.Plan.From)
	if n := p.allowedOn(side, h.Plan.N); side.Spec < n && (p.obs.Marked() || !p.obs.Adopt) && (!p.obs.Released || p.obs.Owner == nil) {
		p.scale(side, n)
	}
	p.out.Actions = append(p.out.Actions, p.giveBack(side.Name)...)
	if p.exhausted() {
		p.dropAnswers()
	}
	rejecting := len(p.rejectionWrites()) > 0
	if len(p.out.Actions) == 0 && !rejecting {
		p.out.Actions = p.disown(side.Name)
	}
	if !p.obs.Released {
		p.hold()
	}
	if len(p.out.Actions) > 0 || rejecting {
		return
	}
	p.end(Restored, side.Name)
	if p.out.Forget = p.obs.Released; p.obs.Released {
		p.toRest("nothing names the workload any longer")
	} else {
		s.Wanted = &Wish{To: h.Plan.To, Cause: "continued after a restore"}
	}
}

// fullerSide is the slot with more pods available; on a tie, the preferred one.
// An operator that takes over the scaling keeps the slot that it names.
func (p *pass) fullerSide(preferred string) Slot {
	if p.obs.Released && p.obs.Owner != nil && p.obs.Named != "" {
		named, _ := p.pair(p.obs.Named)
		return named
	}
	side, other := p.pair(preferred)
	for _, pair := range [][2]Slot{{side, other}, {other, side}} {
		// Where only one of them gets traffic, that one must be full.
		if p.routedTo(pair[0]) || p.obs.Traffic == nil && pair[0].Service != "" && pair[1].Service == "" && pair[0].Spec > 0 {
			return pair[0]
		}
	}
	if !other.Missing && (side.Missing || other.serving() > side.serving() || side.Spec == 0 && other.Spec > 0 && p.state.Handover == nil) {
		return other
	}
	return side
}

// sweep removes marks that belong to no handover: those of a garbled or forged
// record, or of one that came back from a backup.
func (p *pass) sweep() {
	if !p.obs.Marked() {
		return
	}
	side := p.state.Active
	if hpas := p.obs.Autoscalers; len(hpas) == 1 {
		side = hpas[0].slot()
		if hpas[0].paused() {
			side = p.fullerSide(side).Name
		}
	}
	actions := p.giveBack(side)
	if len(actions) == 0 {
		actions = p.disown(side)
	}
	// Marks that keep coming back, say from a manifest that was exported in
	// mid-handover, are a fight like any other.
	if len(actions) == 1 {
		actions[0].Answers = unknownWriter
	}
	if !p.exhausted() {
		p.out.Actions = append(p.out.Actions, actions...)
	}
}
