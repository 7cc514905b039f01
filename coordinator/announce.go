package coordinator

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rs/zerolog"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/handover-dev/handover/fsm"
	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/controller"
	"github.com/handover-dev/handover/internal/output/status"
)

// reasonOwnerUnreadable is a stall that the machine never sees: without the
// owner there is nothing to decide on.
const reasonOwnerUnreadable fsm.Reason = "OwnerUnreadable"

func (p *pass) log(level zerolog.Level) *zerolog.Event {
	return p.Log.WithLevel(level).Str("namespace", p.key.Namespace).Str("workload", p.key.Name)
}

func (p *pass) announce() {
	for _, t := range p.decision.Transitions {
		p.log(zerolog.InfoLevel).Str("from", string(t.From)).Str("to", string(t.To)).Str("cause", t.Cause).Msg("phase changed")
	}
	for _, note := range p.decision.Notes {
		p.note(note)
	}
}

// note logs, and leaves an Event on the slot that the replicas are moving to.
func (p *pass) note(note fsm.Note) {
	p.log(controller.LevelOf(note)).Str("reason", note.Reason).Msg(note.Message)
	name := p.decision.State.Active
	if h := p.decision.State.Handover; h != nil {
		name = h.Plan.To
	}
	if slots := p.objects.Existing(); len(slots) > 0 && !p.DryRun {
		slot := slots[max(0, slices.IndexFunc(slots, func(d *kube.Deployment) bool { return d.Name == name }))]
		p.events.onSlot(slot, note)
	}
}

func (p *pass) announceWrite(action fsm.Action) {
	p.log(zerolog.InfoLevel).Stringer("action", action).Msg("wrote")
	if action.Answers != "" {
		p.note(fsm.Note{Reason: "WriteUndone", Warning: true, Message: fmt.Sprintf("%s changed %s, so we had to %s", action.Answers, action.Object.Name, action)})
	}
}

func (p *pass) failWrite(err error) {
	level := zerolog.WarnLevel
	if message := status.Clip(err.Error()); apierrors.IsConflict(err) || message == p.entry.writeError {
		level = zerolog.DebugLevel
	}
	p.entry.writeError = status.Clip(err.Error())
	p.log(level).Err(err).Msg("a write failed, and will be tried again")
	p.show(p.entry.writeError)
}

func (p *pass) fail(message string) {
	if p.term != nil && p.term.ctx.Err() != nil {
		return
	}
	if before := p.show(status.Clip(message)); before == nil || before.Error == "" {
		p.log(zerolog.WarnLevel).Msg(message)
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
	before := p.latest.Put(report)
	announceFindings(before, report, p.note)
	if before == nil || needsAutoscaler(before) != needsAutoscaler(&report) {
		p.wakeProtections(p.objects.HPAs...)
	}
	return before
}

// announceFindings tells of those that are new.
func announceFindings(before *status.Workload, report status.Workload, tell func(fsm.Note)) {
	for _, f := range report.Findings {
		if before == nil || !slices.ContainsFunc(before.Findings, func(old status.Finding) bool { return status.CompareFindings(old, f) == 0 }) {
			tell(fsm.Note{Reason: f.Finding, Message: f.Message + ". Cure: " + f.Cure, Warning: true})
		}
	}
}

func (p *pass) showUnreadableOwner() {
	if errors.Is(p.objects.OwnerError, kube.ErrNotListed) || p.term == nil {
		return
	}
	p.observe()
	report := p.objects.Report(p.description, p.entry.state)
	resource := p.objects.OwnerResource.GroupResource().String()
	report.Phase, report.Stall = fsm.Stalled, &status.Stall{
		Reason: reasonOwnerUnreadable, Message: status.Clip(fmt.Sprintf("cannot list %s: %v", resource, p.objects.OwnerError)),
		Next: "install its CRD, and let Handover get, list, watch and patch " + resource,
	}
	if before := p.latest.Put(report); before == nil || before.Stall == nil {
		p.note(fsm.Note{Reason: "HandoverStalled", Warning: true, Message: fmt.Sprintf("%s: %s. Next: %s", report.Stall.Reason, report.Stall.Message, report.Stall.Next)})
	}
}

func (p *pass) announceDryRun() {
	var would []string
	if p.change != nil {
		would = append(would, p.change.Says)
	}
	if h := p.decision.State.Handover; h != nil {
		would = append(would, fmt.Sprintf("move %d replicas from %s to %s", h.Plan.N, h.Plan.From, h.Plan.To))
	}
	for _, action := range p.decision.Actions {
		would = append(would, action.String())
	}
	if !slices.Equal(would, p.entry.would) {
		for _, step := range would {
			p.log(zerolog.InfoLevel).Bool("dryRun", true).Msg("would " + step)
		}
	}
	p.entry.would = would
	// With no state of its own yet, it would show a handover that it is not making.
	p.decision.State = fsm.State{Phase: fsm.Steady, Active: p.decision.State.Active}
	p.show("")
}
