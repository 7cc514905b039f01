package canary

import (
	"slices"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
)

// The Deployment's controller does the scaling, with two exceptions that it never makes by itself: it does not
// refill an old ReplicaSet, and it does not shrink the newest. While it is not paused, it leaves both as we set them,
// provided that no new pod is available and the old ones are no more than the count. While it is paused, it
// spreads the count and the surge over all that have pods, and gives what is left over to the largest.

func scale(s ReplicaSet, to int32) machine.Action {
	return machine.Action{Object: s.Object, Scale: &machine.Scale{From: s.Spec, To: to}}
}

func (p *pass) corrections() []machine.Action {
	r, live := p.rec.Release, p.d.Levers
	switch {
	case r.Back() && live.Paused:
		return p.empty()
	case live.Paused, r.Open && !r.Back(), !p.canRefill(live):
		return nil
	}
	return p.refill()
}

func (p *pass) canRefill(l record.Levers) bool {
	return Unavailable(l, p.n) == 0 && !usedUp(p.rec.Reverts.Hold)
}

// refill gives the old version all the replicas, and takes the new one down to the surge as those turn ready.
// That is most of a rollback. It also mends a first wave that came with the user's own strategy, and the rounding in a change of count.
func (p *pass) refill() (writes []machine.Action) {
	newest, good := p.newest(), p.good()
	old, _ := p.old()
	if good.Name == "" || newest.Available > 0 || newest.MinReady != p.d.Levers.MinReady {
		return nil
	}
	if old < p.n && good.SizedFor != 0 && good.SizedFor != p.n {
		// The controller would take its pods for a change of count, and spread that over both. With one pod, it only notes the count.
		if p.passed(p.now.Add(time.Second)); good.Spec == 0 {
			return []machine.Action{scale(good, 1)}
		}
		return nil
	}
	if old < p.n {
		writes = append(writes, scale(good, good.Spec+p.n-old))
	}
	needed := min(newest.ready(), p.n-p.oldServing())
	if p.rec.Release.Back() {
		needed = p.stillNeeded()
	}
	if keep := max(Surge(p.d.Levers, p.n), needed); newest.Spec > keep && (old >= p.n || len(writes) > 0) {
		writes = append(writes, scale(newest, keep))
	}
	for _, s := range p.Sets {
		if keep := p.overtakenKeeps(s); s.Name != newest.Name && s.Name != good.Name && keep < s.Spec && old <= p.n {
			writes = append(writes, scale(s, keep))
		}
	}
	return writes
}

// overtakenKeeps is how many pods a version keeps that is neither the newest nor the good one. Its pods have to go before the good one's can come.
func (p *pass) overtakenKeeps(s ReplicaSet) int32 {
	switch old, _ := p.old(); {
	case p.oldServing() < old, old < p.n:
		return s.ready()
	case p.rec.Release.Back() && p.outweighsGood(s):
		return max(0, s.Spec-max(1, Unavailable(p.rec.User, p.n)))
	case !p.rec.Release.Back() && s.Available == 0 && p.heldPodsServe():
		// It was held at a gate, and the new pods make up for it.
		return max(0, s.Spec-p.newest().ready())
	}
	return s.Spec
}

func (p *pass) outweighsGood(s ReplicaSet) bool {
	return s.Spec > 0 && s.Spec >= p.good().Spec && s.Name != p.good().Name && s.Name != p.newest().Name
}

// stillNeeded is how many pods of a rejected version have to serve until those of the good one do. At a gate they were extra all along.
func (p *pass) stillNeeded() int32 {
	r, user := p.rec.Release, p.rec.User
	missing := p.n - p.oldServing()
	// The good pods may be waiting for their room.
	if !r.Open || Surge(user, p.n) == 0 || p.passed(r.BackSince.Add(p.Settings.Probation)) {
		missing -= max(Unavailable(user, p.n), Surge(p.d.Levers, p.n))
	}
	return max(0, min(p.newest().ready(), missing))
}

// mayPause says that a paused Deployment with these levers would take no pod from the good version.
func (p *pass) mayPause(l record.Levers) bool {
	old, _ := p.old()
	newest := p.newest()
	switch {
	case !p.canRefill(l):
		return true
	case slices.ContainsFunc(p.Sets, p.outweighsGood):
		return false
	case newest.Spec == 0 && (old > 0 || p.n == 0):
		return true
	case !p.d.Observed:
		return p.d.Levers.Paused
	}
	return old >= p.n && newest.Spec <= Surge(l, p.n) && p.stillNeeded() == 0
}

// empty takes the last pods from the rejected version, and from any that it had overtaken.
func (p *pass) empty() (writes []machine.Action) {
	newest, good := p.newest(), p.good()
	if old, _ := p.old(); newest.Spec > 0 && old == 0 {
		// With no other that has pods, the controller would fill the newest again.
		return []machine.Action{scale(good, 1)}
	}
	missing := max(0, p.n-p.serving(good))
	for _, s := range p.Sets {
		keep := min(s.Spec, missing)
		if s.Name == newest.Name || s.Name == good.Name || s.ready() == 0 {
			keep = 0
		}
		if missing -= keep; s.Name != good.Name && s.Spec > keep {
			writes = append(writes, scale(s, keep))
		}
	}
	return writes
}

// serving counts the pods that may take the place of others: those that have been ready for the user's own minReadySeconds.
// Where a hold has left a longer time on the ReplicaSet, only their readiness is known.
func (p *pass) serving(s ReplicaSet) int32 {
	if s.MinReady > p.rec.User.MinReady {
		return s.ready()
	}
	return min(s.Available, s.ready())
}

// oldServing is that count for all the other templates than the newest.
func (p *pass) oldServing() (pods int32) {
	for _, s := range p.Sets {
		if s.Revision.Template != p.d.Revision.Template {
			pods += p.serving(s)
		}
	}
	return pods
}

// heldPodsServe goes by the age of the gate, since a hold keeps its pods from counting as available.
func (p *pass) heldPodsServe() bool {
	gate, wait := p.rec.Release.Gate, time.Duration(p.rec.User.MinReady)*time.Second
	return wait == 0 || gate != nil && p.passed(gate.Since.Add(wait))
}
