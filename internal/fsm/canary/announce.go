package canary

import (
	"fmt"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/keys"
)

var phases = []machine.Phase{machine.Steady, machine.Transferring, machine.Waiting, machine.Settling, machine.Held, machine.Stalled, machine.RollingBack}

// table leads from each phase to each, since the record decides, and another coordinator may have written any.
var table = func() *machine.Table {
	var edges []machine.Edge
	for _, to := range phases {
		edges = append(edges, machine.NewEdge(machine.EventName(to), to, phases...))
	}
	return machine.NewTable(edges...)
}()

// phase reads the record.
func (p *pass) phase() (_ machine.Phase, cause string) {
	switch r := p.rec.Release; {
	case r.Back():
		return machine.RollingBack, r.Stall.Message
	case p.holdReason() != "" && (r == nil || !r.Returning):
		return machine.Held, "it is on hold"
	case r == nil:
		return machine.Steady, "no release is under way"
	case p.rec.User.Paused:
		return machine.Held, "its user has paused the Deployment"
	case r.Gate != nil && p.gateIsOnRecord():
		return machine.Waiting, fmt.Sprintf("step %d of %d has its pods of %s (%s)", r.Step+1, r.Steps, r.Images, r.Terms)
	case !r.Open:
		return machine.Transferring, fmt.Sprintf("%s goes out to step %d of %d (%s)", r.Images, r.Step+1, r.Steps, r.Terms)
	case r.ReadyAt.IsZero():
		return machine.Transferring, r.Images + " goes out to all pods"
	default:
		return machine.Settling, "all pods run " + r.Images + ", and have to last their warm-up"
	}
}

// gateIsOnRecord says that a command would find the gate, so that an approval may be asked for.
func (p *pass) gateIsOnRecord() bool {
	stored, _ := record.ParseRollout(p.d.Annotations[keys.Rollout]) // one that cannot be read has no gate
	return stored.Release != nil && stored.Release.Gate != nil && Subject(stored) == Subject(p.rec)
}

// announce moves the phase, and tells of what is new in it.
func (p *pass) announce() error {
	s := &p.state
	s.Guarded.FailingSince = machine.Since(s.Guarded.FailingSince, p.WriteError != "" && len(p.out.Actions) > 0, p.now)
	to, cause := p.phase()
	stall, before := p.stall(), s.Stall
	if stall != nil {
		to, cause = machine.Stalled, machine.StallOf(*stall).Cause
	}
	move, err := table.Move(s, machine.Event{Name: machine.EventName(to), Cause: cause}, p.now)
	if err != nil {
		return err
	}
	old, oldReady := p.old()
	move.N, move.Counts = p.n, [2]machine.Count{{Slot: "old", Desired: old, Available: oldReady}, {Slot: "new", Desired: p.newest().Spec, Available: p.newest().ready()}}
	if move.To != move.From {
		p.out.Transitions = append(p.out.Transitions, move)
	}
	if last := len(p.Statements) - 1; last >= 0 && p.Statements[last].At.After(s.LastAnnounced) {
		if s.LastAnnounced = p.Statements[last].At; !p.Adopt {
			p.out.Tell("Requested", p.Statements[last].String())
		}
	}
	p.announceEnding()
	switch s.Stall = stall; {
	case stall != nil && before != nil && before.Reason == stall.Reason:
		stall.Since = before.Since
	case stall != nil:
		stall.Since = p.now
		p.out.Warn("RolloutStalled", fmt.Sprintf("%s. Next: %s", cause, stall.Next))
	case move.To == move.From:
	case to == machine.Waiting:
		p.out.Tell("RolloutWaiting", cause)
	case to == machine.Transferring:
		p.out.Tell("RolloutGuarded", cause)
	}
	if p.rec.Release != nil && !p.rec.Release.Back() {
		p.out.WatchRestarts = p.d.Name
	}
	return nil
}

func (p *pass) announceEnding() {
	if len(p.rec.History) == 0 {
		return
	}
	e, last := p.rec.History[len(p.rec.History)-1], p.state.Last
	p.state.Last = &e
	written := strings.Contains(p.d.Annotations[keys.Rollout], e.Ended.Format(time.RFC3339Nano))
	if last != nil && last.Started.Equal(e.Started) && last.Outcome == e.Outcome || written && (last == nil || p.Adopt) {
		return
	}
	switch p.out.Ended = &e; e.Outcome {
	case record.Completed:
		p.out.Tell("RolloutCompleted", e.NewVersion+" serves on all pods")
	case record.RolledBack, record.Aborted:
		p.out.Warn("RolloutTurnedBack", fmt.Sprintf("%s is rejected, and %s comes back: %s", e.NewVersion, e.OldVersion, e.Detail))
	default:
		p.out.Tell("RolloutOvertaken", "Another template has taken the place of "+e.NewVersion)
	}
}
