package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/remote"
	"github.com/handover-dev/handover/internal/fsm/handover"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/handovers/exclusive"
	"github.com/handover-dev/handover/internal/handovers/releasing"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
)

// pair is one consistent look at a workload, for a release or a rollback.
type pair struct {
	// Slots has the active one as From, unless a handover is underWay. One that only settles is not.
	releasing.Slots
	underWay bool
	status   status.Workload
	subject  subject
	// silence is why no coordinator answered, if none did. Even so one may run, unless unattended.
	silence    error
	unattended bool
	// overtaken says that the replicas have moved since this command's first look, though no command may have asked for that.
	overtaken bool
	writes    *exclusive.Command

	client  *kube.Client
	command *cobra.Command
	flags   *following
}

// readPair reads a workload's status and then its objects, so equal generations show that all are of one moment.
func (t *target) readPair(ctx context.Context, filter status.Filter, p *pair) (err error) {
	if p.status, p.silence, err = t.lookAtPair(ctx, filter); err != nil {
		return err
	}
	w := p.status
	if p.client, err = t.client(); err != nil {
		return err
	}
	if p.subject, err = t.subject(ctx, filter); err != nil {
		return err
	}
	if p.silence != nil {
		// One that holds a Lease needs no way from here to it.
		_, err := t.leaders(ctx)
		p.unattended = errors.Is(err, remote.ErrNoLeader) && !errors.Is(err, remote.ErrHidden) || errors.Is(p.silence, remote.ErrUnwatched)
	}
	var slots [2]kube.WholeDeployment
	for i, slot := range w.Slots {
		slots[i], err = p.client.ReadWholeDeployment(ctx, w.Namespace, slot.Name)
		switch {
		case apierrors.IsNotFound(err):
			return fmt.Errorf("its Deployment %s does not exist; create it again", slot.Name)
		case err != nil:
			return p.explain(err)
		case slots[i].Generation != slot.Generation:
			return exclusive.ErrChanged
		}
	}
	p.subject.Workload = p.subject.Under(p.writes)
	to := p.target()
	if p.underWay = to != ""; to == slots[0].Name || to == "" && w.Active == slots[1].Name {
		slices.Reverse(slots[:])
	}
	p.From, p.To = slots[0], slots[1]
	if err := p.directedElsewhere(); err != nil {
		return err
	}
	if w.Service != "" {
		service, err := p.client.Typed.CoreV1().Services(w.Namespace).Get(ctx, w.Service, metav1.GetOptions{})
		if err != nil {
			return p.explain(err)
		}
		p.Service = service.Spec.Selector
	}
	// Following reads the autoscalers, and a right that is missing has to show before the write.
	_, err = knowsDeclaration(ctx, p.client, w)
	return err
}

// lookAtPair returns the status of a workload that has two slots, and why no coordinator answered, if none did.
func (t *target) lookAtPair(ctx context.Context, filter status.Filter) (w status.Workload, silence, err error) {
	seen, err := t.look(ctx, new(remote.Leaders), filter)
	if err != nil {
		return w, nil, err
	}
	if i := slices.IndexFunc(seen.Workloads, func(w status.Workload) bool { return len(w.Slots) == 2 }); i >= 0 {
		w = seen.Workloads[i]
		w.Findings = seen.Findings
		return w, seen.silence, nil
	}
	switch s, err := t.subject(ctx, filter); {
	case err == nil && s.Slots[1].Name != "":
		return w, nil, errUnseen
	case len(seen.Workloads) == 0:
		return w, nil, fmt.Errorf("%w. `handover init` makes one of a Deployment", seen.missing(filter))
	}
	return w, nil, fmt.Errorf("it has no twin; `handover init %s -n %s` gives a Deployment one", filter.Name, filter.Namespace)
}

// target is the slot of a handover that is asked for, queued or moving replicas, and otherwise empty.
func (p *pair) target() string {
	w, request := p.status, strings.Fields(p.subject.Request.Text)
	switch {
	case len(request) > 1 && request[0] == string(handover.Switch) && (request[1] != w.Active || slices.Contains(request, handover.AfterRestore)) && hasSlot(w, request[1]):
		return request[1]
	case w.Handover != nil && !w.Moved():
		return w.Handover.To
	}
	return w.Queued
}

// directedElsewhere says what to edit where a request would be ignored.
func (p *pair) directedElsewhere() error {
	s, w := p.subject, p.status
	switch owner, _ := s.owner(); {
	case s.Owner != nil || owner != "":
		return fmt.Errorf("its owner %s names the active slot and writes the templates; make the change there, and follow it with %s", owner, s.command("wait --image IMAGE"))
	case s.Named != "" && p.underWay:
		return fmt.Errorf("the annotation %s declares %s active, and a handover is under way; to turn it back, set that to %s where it is declared", keys.Active, s.Named, p.From.Name)
	case s.Named != "":
		return fmt.Errorf("the annotation %s declares %s active; where that is declared, such as in your chart, give %s the template and set the annotation to %s, then run %s",
			keys.Active, s.Named, p.To.Name, p.To.Name, s.command("wait --to "+p.To.Name))
	}
	if fault := invalidSettings(w); fault != nil && !p.underWay {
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
		return fmt.Errorf("another handover came first%s; see %s", p.asker(), s.command("status"))
	case s.Hold != "":
		return fmt.Errorf("it is on hold (%s); lift that with %s", holdReason(s.Hold), s.command("continue"))
	case w.Stall != nil && !p.stalledByRelease():
		return fmt.Errorf("it is stalled (%s): %s. Next: %s", w.Stall.Reason, w.Stall.Message, w.Stall.Next)
	case p.To.Spec.Paused:
		return fmt.Errorf("the idle slot %s is paused, so it would start its old template; run `kubectl rollout resume %s`", p.To.Name, idle)
	case *p.To.Spec.Replicas > 0 && !p.underWay:
		return fmt.Errorf("the idle slot %s has %s, which would take the new template at once; run `kubectl scale %s --replicas 0`", p.To.Name, counted(int(*p.To.Spec.Replicas), "replica"), idle)
	case p.flags.dryRun:
		return nil
	case p.unattended:
		return fmt.Errorf("%w, so nothing would move the replicas; start `handover run`, or pass --address", p.silence)
	case s.Request.Text != "" && w.Queued == "":
		// The coordinator is about to remove it. Until then it could hide ours.
		return fmt.Errorf("the request %q still waits: %w", s.Request.Text, exclusive.ErrChanged)
	}
	return nil
}

// busy is the answer to one who finds another's handover under way.
func (p *pair) busy() error {
	doing, state, waiting := "is under way", "", "wait for it with "+p.subject.command("wait")
	if p.status.Queued != "" {
		doing = "waits for its turn"
	}
	if stall := p.status.Stall; stall != nil {
		state, waiting = fmt.Sprintf(", and is stalled (%s)", stall.Reason), "see why with "+p.subject.command("explain")
	} else if p.subject.Hold != "" {
		state = ", and is on hold"
	}
	return fmt.Errorf("a handover to %s (%s) %s%s%s; %s, or turn it back with %s", p.To.Name, releasing.Images(p.To.Template()),
		doing, p.asker(), state, waiting, p.subject.command("rollback"))
}

// asker is a clause on who asked for the latest handover. It is empty for one that an edit started.
func (p *pair) asker() string {
	for _, s := range slices.Backward(p.subject.Statements) {
		last := p.status.Last
		earlier := last != nil && s.At.Before(last.Started) && !p.overtaken
		if !earlier && slices.Contains([]string{record.VerbRelease, record.VerbRollback, record.VerbUndo, string(handover.Switch)}, s.Verb) {
			return fmt.Sprintf(": %s at %s", s, timestamp(s.At))
		}
	}
	return ""
}

// rejected is the fingerprint of the idle slot's rejected template, or empty.
func (p *pair) rejected() string {
	for _, slot := range p.subject.Slots {
		if r := slot.Rejection(); r != nil && slot.Name == p.To.Name {
			return r.Template
		}
	}
	return ""
}

// forecast is the coordinator's where one answers, since it alone knows its config.
func (p *pair) forecast() handover.Forecast {
	if p.status.Forecast != nil {
		return *p.status.Forecast
	}
	return p.subject.Forecast(p.To.Name)
}

func (p *pair) explain(err error) error {
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("nothing was written, since %w", err)
	}
	return p.client.Explain(err)
}
