package standalone

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/handover-dev/handover/fsm"
	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
)

func (w Workload) annotate(ctx context.Context, object fsm.Object, changes ...fsm.Annotate) error {
	if err := w.cluster.client.Annotate(ctx, w.objects.Target(object), kube.CommandManager, changes...); err != nil {
		return fmt.Errorf("cannot annotate %s %s: %w", object.Kind, object.Name, err)
	}
	return nil
}

func (w Workload) post(ctx context.Context, changes ...fsm.Annotate) error {
	mailbox := w.Mailbox()
	if w.Request.Text != "" {
		// A later request takes the place of one that waits, which would otherwise be obeyed after it.
		mailbox = w.Request.On
	} else if mailbox.Kind == fsm.KindSlot && w.Owner != nil && w.Owner.Strips {
		return errors.New("the operator strips annotations from these Deployments, and the workload has no HPA to carry one")
	}
	return w.annotate(ctx, mailbox, changes...)
}

// Sign returns the caller's statement. It comes after all earlier ones, whatever the callers' clocks say.
func (w Workload) Sign(ctx context.Context, verb, reason string) fsm.Statement {
	s := fsm.Statement{At: time.Now().UTC(), Verb: verb, By: w.cluster.client.Caller(ctx), Reason: status.Clip(reason)}
	if known := w.Statements; len(known) > 0 && !s.At.After(known[len(known)-1].At) {
		s.At = known[len(known)-1].At.Add(time.Millisecond)
	}
	return s
}

// Stating returns the annotation that adds a statement to the earlier ones.
func (w Workload) Stating(s fsm.Statement) fsm.Annotate {
	text, _ := json.Marshal(append(slices.Clip(w.Statements), s)) // plain fields: it cannot fail
	return fsm.Annotate{Key: keys.By, Value: string(text)}
}

// Asking returns the annotations of a request, such as "switch green". They belong in one write, to any object of the workload.
func (w Workload) Asking(request string, s fsm.Statement) []fsm.Annotate {
	return []fsm.Annotate{{Key: keys.Request, Value: request + " " + s.At.Format(time.RFC3339Nano)}, w.Stating(s)}
}

// Ask leaves a one-time request.
func (w Workload) Ask(ctx context.Context, request string, s fsm.Statement) error {
	return w.post(ctx, w.Asking(request, s)...)
}

// State leaves only a statement.
func (w Workload) State(ctx context.Context, s fsm.Statement) error { return w.post(ctx, w.Stating(s)) }

// SetHold leaves a hold.
func (w Workload) SetHold(ctx context.Context, text string, s fsm.Statement) error {
	return w.post(ctx, fsm.Annotate{Key: keys.Hold, Value: text}, w.Stating(s))
}

// LiftHold removes the hold from every object that has it.
func (w Workload) LiftHold(ctx context.Context) error {
	var errs []error
	lift := func(object fsm.Object, annotations map[string]string) {
		if _, held := annotations[keys.Hold]; held {
			errs = append(errs, w.annotate(ctx, object, fsm.Annotate{Key: keys.Hold}))
		}
	}
	for _, d := range w.objects.Existing() {
		lift(d.Object(fsm.KindSlot), d.Annotations)
	}
	for _, h := range w.objects.HPAs {
		lift(h.Object(h.Kind()), h.Annotations)
	}
	return errors.Join(errs...)
}
