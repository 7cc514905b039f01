package canary

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/keys"
)

// shortestLease outlasts a failover.
const shortestLease = time.Minute

// levers are the fields as they should be now.
func (p *pass) levers() record.Levers {
	r, user := p.rec.Release, p.rec.User
	l := user
	switch old, _ := p.old(); {
	case r.Back() && (p.guards() || !r.Undone):
		l.MaxSurge, l.MaxUnavailable = p.firstSurge(), "0"
	case !p.guards():
	case r != nil && !r.Open:
		step, _ := p.steps().Current()
		l.MaxSurge, l.MaxUnavailable = fmt.Sprint(step.Percent, "%"), "0"
	case r != nil && r.ReadyAt.IsZero() && old > 0:
		if r.Returning && !r.NoRoom && amountOf(user.MaxSurge).Value > 0 {
			l.MaxUnavailable = "0"
		}
	case len(p.Settings.Steps) > 0:
		// The first wave of a rollout comes before any write of ours.
		l.MaxSurge, l.MaxUnavailable = p.firstSurge(), "0"
	}
	if amountOf(user.MaxUnavailable).Value == 0 {
		l.MaxUnavailable = user.MaxUnavailable
	}
	if usedUp(p.rec.Reverts.Strategy) {
		l.MaxSurge, l.MaxUnavailable = user.MaxSurge, user.MaxUnavailable
	}
	if p.holds() && !usedUp(p.rec.Reverts.Hold) {
		l.MinReady = p.holdSeconds()
		l.Deadline = int32(min(int64(l.MinReady)+int64(max(1, user.Deadline)), math.MaxInt32))
	}
	l.Paused = user.Paused || r.Back() && !usedUp(p.rec.Reverts.Pause) && p.mayPause(l)
	return l
}

// firstSurge starts no more pods than the first step has. It is the user's own if that does so at any count.
func (p *pass) firstSurge() string {
	if len(p.Settings.Steps) == 0 {
		return "1"
	}
	own, first := amountOf(p.rec.User.MaxSurge), p.Settings.Steps[0].Percent
	if own.Value > 0 && (own.Percent && own.Value <= first || !own.Percent && own.Value == 1) {
		return p.rec.User.MaxSurge
	}
	return fmt.Sprint(first, "%")
}

// holds says that the new pods must not count as available.
func (p *pass) holds() bool {
	r := p.rec.Release
	switch old, _ := p.old(); {
	case r == nil:
		return false
	case r.Back():
		return p.newest().Spec > 0
	case !r.Open:
		return true
	default:
		return old > 0 && !r.Returning && (r.Stall != nil || p.crashes() || p.holdReason() != "")
	}
}

// holdSeconds is the age of the oldest new pod and a lease, which is renewed when half of it is left. So a hold runs out if we are gone for good.
func (p *pass) holdSeconds() int32 {
	r, lease := p.rec.Release, max(shortestLease, p.Settings.ProgressDeadline)
	own, set := p.rec.User.MinReady, p.rec.Set.MinReady
	if newest := p.newest(); set != own && newest.MinReady == set && newest.Available > 0 && newest.Created.Before(r.Started) && p.passed(r.Started.Add(lease/4)) {
		// It had pods from an earlier turn.
		r.Started = newest.Created
	}
	ends := r.Started.Add(time.Duration(set-own) * time.Second)
	if set <= own || ends.Sub(p.now) > 2*lease || p.passed(ends.Add(-lease/2)) {
		set = int32(min(int64(own)+int64((max(0, p.now.Sub(r.Started))+lease)/time.Second), math.MaxInt32-1))
		p.passed(p.now.Add(lease / 2))
	}
	return set
}

// planWrites brings the record and the levers up to date. Once they are, and the controller has seen them, it corrects the ReplicaSets.
func (p *pass) planWrites() {
	r := &p.rec
	if release := r.Release; release.Back() {
		release.Undone = p.d.Levers.Paused && !slices.ContainsFunc(p.Sets, func(s ReplicaSet) bool { return s.Spec > 0 && s.Name != p.good().Name })
	}
	r.Set = p.levers()
	want := map[string]string{keys.Rollout: "", keys.Note: p.note(), keys.Request: ""}
	if p.guards() || r.Release != nil {
		want[keys.Rollout] = r.Text()
	} else if p.state.Guarded.Record == "" && p.d.Annotations[keys.Rollout] == "" && p.Restore == nil {
		p.out.Forget = !p.Wanted
		return
	} else if !p.Wanted || p.Restore != nil {
		want[keys.By], want[keys.Command] = "", ""
	}
	if p.Restore != nil && p.Restore.Hold != "" && !p.restored() {
		want[keys.Hold] = p.Restore.Hold
	}
	steer := machine.Steer{Generation: p.d.Generation, From: p.d.Levers, To: r.Set}
	differs := steer.From != steer.To || p.d.BlocksApply
	for key, value := range want {
		differs = differs || p.d.Annotations[key] != value
	}
	switch {
	case r.Template == "" && p.guards():
	case differs && steer.From == steer.To && GivenUp(r.Reverts) != "" && p.d.Annotations[keys.Rollout] == "" && p.guards():
		// That writer strips the record too.
		p.state.Guarded.Record = r.Text()
	case differs:
		if want[keys.Rollout] != "" {
			r.Serial = max(r.Serial+1, p.now.UnixMilli())
			want[keys.Rollout] = r.Text()
		}
		for _, key := range slices.Sorted(maps.Keys(want)) {
			if p.d.Annotations[key] != want[key] {
				steer.Annotations = append(steer.Annotations, machine.Annotate{Key: key, Value: want[key]})
			}
		}
		steer.Record = want[keys.Rollout]
		p.out.Actions = []machine.Action{{Object: p.d.Object, Steer: &steer}}
	case want[keys.Rollout] == "":
		p.state.Guarded.Record, p.out.Forget = "", !p.Wanted
	case p.d.Observed && r.Release != nil:
		p.out.Actions = p.corrections()
	}
}
