package standalone

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/handover-dev/handover/fsm"
	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/keys"
)

func (w Workload) annotate(ctx context.Context, object fsm.Object, key, value string) error {
	err := w.cluster.client.Annotate(ctx, w.objects.Target(object), kube.CommandManager, fsm.Annotate{Key: key, Value: value})
	if err != nil {
		return fmt.Errorf("cannot annotate %s %s: %w", object.Kind, object.Name, err)
	}
	return nil
}

func (w Workload) post(ctx context.Context, key, value string) error {
	mailbox := w.Mailbox()
	if mailbox.Kind == fsm.KindSlot && w.Owner != nil && w.Owner.Strips {
		return errors.New("the operator strips annotations from these Deployments, and the workload has no HPA to carry one")
	}
	return w.annotate(ctx, mailbox, key, value)
}

// Ask leaves a one-time request.
func (w Workload) Ask(ctx context.Context, request string) error {
	return w.post(ctx, keys.Request, request+" "+time.Now().UTC().Format(time.RFC3339Nano))
}

// SetHold leaves a hold.
func (w Workload) SetHold(ctx context.Context, text string) error {
	return w.post(ctx, keys.Hold, text)
}

// LiftHold removes the hold from every object that has it.
func (w Workload) LiftHold(ctx context.Context) error {
	var errs []error
	lift := func(object fsm.Object, annotations map[string]string) {
		if _, held := annotations[keys.Hold]; held {
			errs = append(errs, w.annotate(ctx, object, keys.Hold, ""))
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
