package canary

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/keys"
)

// recoverRecord takes the latest record that is to be had, or begins one. It returns why the Deployment is not ours to write to.
func (p *pass) recoverRecord() *machine.Stall {
	own, err := record.ParseRollout(p.d.Annotations[keys.Rollout])
	if errors.Is(err, record.ErrNewer) {
		return &machine.Stall{Reason: machine.NewerRecord, Message: "a newer version of Handover wrote the annotation " + keys.Rollout + " on " + p.d.Title() + ", and this one cannot read it",
			Next: "upgrade Handover to that version again. " + p.kubectl("get", "-o yaml") + " shows the annotation"}
	}
	p.rec = own
	// With no record on the Deployment, a copy counts only if it explains fields that would otherwise stay as we set them.
	consider := func(text string, trusted bool) {
		r, copyErr := record.ParseRollout(text)
		explains := r.Set == p.d.Levers && r.Set != r.User
		if copyErr == nil && r.UID == p.d.UID && r.Serial > p.rec.Serial && (err == nil || trusted || explains) {
			p.rec = r
		}
	}
	consider(p.state.Guarded.Record, !p.Adopt)
	for _, s := range p.Sets {
		if s.Record == "" || s.Record == p.d.Annotations[keys.Rollout] {
			continue
		}
		if r, _ := record.ParseRollout(s.Record); err == nil || r.Set.MinReady != r.User.MinReady || r.Set.Paused != r.User.Paused || p.d.Annotations[keys.Rollout] != "" {
			consider(s.Record, false)
		}
	}
	switch r := &p.rec; {
	case r.Serial == 0:
		r.User, r.Set = p.d.Levers, p.d.Levers
	case r.UID != p.d.UID:
		// It was exported with the Deployment, and only what it says of the user's own fields still holds.
		*r = record.Rollout{Serial: r.Serial, User: r.User, Set: r.Set}
	case p.Coordinator != "" && r.Coordinator != p.Coordinator:
		return &machine.Stall{Reason: machine.OtherCoordinator, Message: fmt.Sprintf("coordinator %q guards %s", r.Coordinator, p.d.Title()),
			Next: "leave it to the other one. Only if that is gone for good, run " + p.command("restore --no-hold")}
	default:
		p.state.Guarded.Record = r.Text()
	}
	p.rec.UID, p.rec.Coordinator = p.d.UID, cmp.Or(p.rec.Coordinator, p.Coordinator)
	return nil
}

// fightGap is the longest time between two reverts of one fight. A tool that applies less often is corrected each time.
const fightGap = time.Minute

// noteEdits takes each field that is not as we left it for its user's wish. One that is back at its earlier wish was reverted.
func (p *pass) noteEdits() {
	r, live := &p.rec, p.d.Levers
	user, set := r.User, r.Set
	strategy := adopt(&r.User.MaxSurge, set.MaxSurge, live.MaxSurge)
	strategy = adopt(&r.User.MaxUnavailable, set.MaxUnavailable, live.MaxUnavailable) || strategy
	hold := adopt(&r.User.MinReady, set.MinReady, live.MinReady)
	hold = adopt(&r.User.Deadline, set.Deadline, live.Deadline) || hold
	p.resumed = adopt(&r.User.Paused, set.Paused, live.Paused)
	if r.Set = live; live.MaxSurge == "" || user.MaxSurge == "" {
		r.User.MaxSurge, r.User.MaxUnavailable = live.MaxSurge, live.MaxUnavailable
	}
	if !p.d.BlocksApply {
		// A manifest may come to state the very values that we had set.
		if p.d.StatesStrategy && !r.Stated {
			r.User.MaxSurge, r.User.MaxUnavailable = live.MaxSurge, live.MaxUnavailable
		}
		r.Stated = p.d.StatesStrategy
	}
	if r.Template != p.d.Revision.Template {
		r.Reverts = record.Reverts{}
	}
	count := func(reverted bool, reverts *int32) {
		if !reverted {
			return
		}
		if p.now.Sub(r.Reverts.At) > fightGap && GivenUp(r.Reverts) == "" {
			r.Reverts = record.Reverts{}
		}
		r.Reverts.At = p.now
		// Helm and kubectl write only when someone runs them, and any tool writes all that it states with a new template.
		byPerson := p.d.Writer == machine.Helm || strings.HasPrefix(p.d.Writer, "kubectl")
		if r.Reverts.By = cmp.Or(p.d.Writer, machine.UnknownWriter); !byPerson && r.Template == p.d.Revision.Template {
			*reverts++
		}
	}
	count(strategy, &r.Reverts.Strategy)
	count(hold, &r.Reverts.Hold)
	count(p.resumed, &r.Reverts.Pause)
}

// adopt says that the field was reverted.
func adopt[T string | int32 | bool](user *T, set, live T) (reverted bool) {
	if live == set {
		return false
	}
	reverted, *user = live == *user, live
	return reverted
}

// GivenUp names the fields that another writer has put back too often, or is empty.
func GivenUp(r record.Reverts) string {
	var fields []string
	for _, lever := range []struct {
		reverts int32
		fields  string
	}{{r.Strategy, "/spec/strategy"}, {r.Hold, "/spec/minReadySeconds and /spec/progressDeadlineSeconds"}, {r.Pause, "/spec/paused"}} {
		if usedUp(lever.reverts) {
			fields = append(fields, lever.fields)
		}
	}
	return strings.Join(fields, " and ")
}

func usedUp(reverts int32) bool { return reverts >= machine.MostReverts }
