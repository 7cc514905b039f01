package coordinator

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rs/zerolog"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// reasonOwnerUnreadable is a stall that the machine never sees: without the
// owner there is nothing to decide on.
const reasonOwnerUnreadable machine.Reason = "OwnerUnreadable"

func (p *pass) announcer() announcer {
	return announcer{coordinator: p.coordinator, namespace: p.key.Namespace, workload: p.key.Name, entry: p.entry, leaveEvent: p.leaveEvent}
}

// leaveEvent takes the slot that the replicas are moving to.
func (p *pass) leaveEvent(note machine.Note) {
	name := p.decision.State.Active
	if h := p.decision.State.Handover; h != nil {
		name = h.Plan.To
	}
	if slots := p.objects.Existing(); len(slots) > 0 {
		p.events.onSlot(slots[max(0, slices.IndexFunc(slots, func(d *kube.Deployment) bool { return d.Name == name }))], note)
	}
}

func (p *pass) failWrite(err error) {
	p.announcer().writeFailed(err)
	p.show(p.entry.writeError)
}

func (p *pass) fail(message string) {
	if p.term != nil && p.term.ctx.Err() != nil {
		return
	}
	if before := p.show(plaintext.Clip(message)); before == nil || before.Error == "" {
		p.announcer().log(zerolog.WarnLevel).Msg(message)
	}
}

// show puts the workload in the latest status, and returns what was there before.
func (p *pass) show(problem string) *status.Workload {
	state := p.entry.state
	if state.Phase == "" {
		state = p.decision.State
	}
	report := p.objects.Report(p.description, state)
	report.Error, report.Would = problem, p.entry.would
	before := p.announcer().show(report)
	// The protections of its slots are shown with it.
	if before == nil {
		p.wakeProtections(p.objects.HPAs...)
	}
	return before
}

func (p *pass) showUnreadableOwner() {
	if errors.Is(p.objects.OwnerError, kube.ErrNotListed) || p.term == nil {
		return
	}
	p.observe()
	report := p.objects.Report(p.description, p.entry.state)
	resource := p.objects.OwnerResource.GroupResource().String()
	report.Phase, report.Stall = machine.Stalled, &status.Stall{
		Reason: reasonOwnerUnreadable, Message: plaintext.Clip(fmt.Sprintf("cannot list %s: %v", resource, p.objects.OwnerError)),
		Next: "install its CRD, and let Handover get, list, watch and patch " + resource,
	}
	p.announcer().showStall("HandoverStalled", report)
}

func (p *pass) announceDryRun() {
	var would []string
	if p.change != nil {
		would = append(would, p.change.Says)
	}
	if h := p.decision.State.Handover; h != nil {
		would = append(would, fmt.Sprintf("move %d replicas from %s to %s", h.Plan.N, h.Plan.From, h.Plan.To))
	}
	p.announcer().would(would, p.decision.Actions)
	// With no state of its own yet, it would show a handover that it is not making.
	p.decision.State = machine.State{Phase: machine.Steady, Active: p.decision.State.Active}
	p.show("")
}
