package release

import (
	"fmt"
	"slices"

	"github.com/handover-dev/handover/internal/fsm/handover"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/handovers/exclusive"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/text"
)

// directedElsewhere says what to edit where a request would be ignored.
func (p *pair) directedElsewhere() error {
	s, w := p.subject, p.status
	switch owner, _ := s.OwnerName(); {
	case s.Owner != nil || owner != "":
		return fmt.Errorf("its owner %s names the active slot and writes the templates; make the change there, and follow it with %s", owner, s.Command("wait --image IMAGE"))
	case s.Named != "" && p.underWay:
		return fmt.Errorf("the annotation %s declares %s active, and a handover is under way; to turn it back, set that to %s where it is declared", keys.Active, s.Named, p.From.Name)
	case s.Named != "":
		return fmt.Errorf("the annotation %s declares %s active; where that is declared, such as in your chart, give %s the template and set the annotation to %s, then run %s",
			keys.Active, s.Named, p.To.Name, p.To.Name, s.Command("wait --to "+p.To.Name))
	}
	if fault := w.InvalidSettings(); fault != nil && !p.underWay {
		return fmt.Errorf("no handover can start (%s): %s. Next: %s", fault.Finding, fault.Message, fault.Cure)
	}
	return nil
}

// obstacle says why no handover may be started now.
func (p *pair) obstacle() error {
	w, s := p.status, p.subject
	idle := fmt.Sprintf("deployment %s -n %s", p.To.Name, w.Namespace)
	switch {
	case p.overtaken:
		return fmt.Errorf("another handover came first%s; see %s", p.asker(), s.Command("status"))
	case s.Hold != "":
		return fmt.Errorf("it is on hold (%s); lift that with %s", text.HoldReason(s.Hold), s.Command("continue"))
	case w.Stall != nil && !p.stalledByRelease():
		return fmt.Errorf("it is stalled (%s): %s. Next: %s", w.Stall.Reason, w.Stall.Message, w.Stall.Next)
	case p.To.Spec.Paused:
		return fmt.Errorf("the idle slot %s is paused, so it would start its old template; run `kubectl rollout resume %s`", p.To.Name, idle)
	case *p.To.Spec.Replicas > 0 && !p.underWay:
		return fmt.Errorf("the idle slot %s has %s, which would take the new template at once; run `kubectl scale %s --replicas 0`", p.To.Name, text.Counted(int(*p.To.Spec.Replicas), "replica"), idle)
	case p.options.DryRun:
		return nil
	case p.unattended:
		return fmt.Errorf("%w, so nothing would move the replicas; start `handover run`, or pass --address", p.noAnswer)
	case s.Request.Text != "" && w.Queued == "":
		// The coordinator is about to remove it. Until then it could hide ours.
		return fmt.Errorf("the request %q still waits: %w", s.Request.Text, exclusive.ErrChanged)
	}
	return nil
}

// busy is the answer to one who finds another's handover under way.
func (p *pair) busy() error {
	doing, state, waiting := "is under way", "", "wait for it with "+p.subject.Command("wait")
	if p.status.Queued != "" {
		doing = "waits for its turn"
	}
	if stall := p.status.Stall; stall != nil {
		state, waiting = fmt.Sprintf(", and is stalled (%s)", stall.Reason), "see why with "+p.subject.Command("explain")
	} else if p.subject.Hold != "" {
		state = ", and is on hold"
	}
	return fmt.Errorf("a handover to %s (%s) %s%s%s; %s, or turn it back with %s", p.To.Name, Images(p.To.Template()),
		doing, p.asker(), state, waiting, p.subject.Command("rollback"))
}

// asker is a clause on who asked for the latest handover. It is empty for one that an edit started.
func (p *pair) asker() string {
	for _, s := range slices.Backward(p.subject.Statements) {
		last := p.status.Last
		earlier := last != nil && s.At.Before(last.Started) && !p.overtaken
		if !earlier && slices.Contains([]string{record.VerbRelease, record.VerbRollback, record.VerbUndo, string(handover.Switch)}, s.Verb) {
			return fmt.Sprintf(": %s at %s", s, text.Time(s.At))
		}
	}
	return ""
}
