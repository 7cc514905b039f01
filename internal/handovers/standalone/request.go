package standalone

import (
	"context"
	"errors"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/handovers/exclusive"
	"github.com/handover-dev/handover/internal/keys"
)

// Under returns the workload for a command that may write to it, as it is now.
func (w Workload) Under(command *exclusive.Command) Workload {
	// A mark would not last on a slot whose operator strips annotations, nor is any command's write to one.
	strips := w.Owner != nil && w.Owner.Strips
	var objects []exclusive.Object
	add := func(object machine.Object, annotations map[string]string, always bool) {
		if _, held := annotations[keys.Hold]; always || held || object == w.RequestsOn() || object == w.Request.On {
			objects = append(objects, exclusive.Object{Target: w.objects.Target(object), Annotations: annotations})
		}
	}
	for _, d := range w.objects.Existing() {
		add(d.Object(machine.KindSlot), d.Annotations, !strips)
	}
	for _, h := range w.objects.HPAs {
		add(h.Object(h.Kind()), h.Annotations, false)
	}
	command.Client, w.command = w.cluster.client, command
	command.Look(objects...)
	return w
}

// recipient is the object that gets a request or a hold.
func (w Workload) recipient() (machine.Object, error) {
	switch mailbox := w.RequestsOn(); {
	case w.Request.Text != "":
		// A later request takes the place of one that waits, which would otherwise be obeyed after it.
		return w.Request.On, nil
	case mailbox.UID == "":
		return mailbox, errors.New("neither of its Deployments exists")
	case mailbox.Kind == machine.KindSlot && w.Owner != nil && w.Owner.Strips:
		return mailbox, errors.New("the operator strips annotations from these Deployments, and the workload has no HPA to carry one")
	default:
		return mailbox, nil
	}
}

// post needs a workload from [Workload.Under].
func (w Workload) post(ctx context.Context, changes ...machine.Annotate) error {
	object, err := w.recipient()
	if err != nil {
		return err
	}
	return w.command.Write(ctx, object.UID, changes)
}

// Sign returns the caller's statement.
func (w Workload) Sign(ctx context.Context, verb, reason string) record.Statement {
	return exclusive.Sign(ctx, w.cluster.client, w.Statements, verb, reason)
}

// Ask leaves a one-time request.
func (w Workload) Ask(ctx context.Context, request string, s record.Statement) error {
	return w.post(ctx, exclusive.Asking(w.Statements, request, s)...)
}

// State leaves only a statement.
func (w Workload) State(ctx context.Context, s record.Statement) error {
	return w.post(ctx, exclusive.Stating(w.Statements, s))
}

// SetHold leaves a hold.
func (w Workload) SetHold(ctx context.Context, text string, s record.Statement) error {
	return w.post(ctx, machine.Annotate{Key: keys.Hold, Value: text}, exclusive.Stating(w.Statements, s))
}

// LiftHold removes the hold from every object that has it.
func (w Workload) LiftHold(ctx context.Context) error {
	var errs []error
	lift := func(object machine.Object, annotations map[string]string) {
		if _, held := annotations[keys.Hold]; held {
			errs = append(errs, w.command.Write(ctx, object.UID, []machine.Annotate{{Key: keys.Hold}}))
		}
	}
	for _, d := range w.objects.Existing() {
		lift(d.Object(machine.KindSlot), d.Annotations)
	}
	for _, h := range w.objects.HPAs {
		lift(h.Object(h.Kind()), h.Annotations)
	}
	return errors.Join(errs...)
}
