package twin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/kubecache"
	"github.com/handover-dev/handover/internal/fsm/handover"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/handovers/exclusive"
	"github.com/handover-dev/handover/internal/keys"
)

// Pair is two Deployments before their last handover, after which they are no workload.
type Pair struct {
	// From is nil if an earlier run has come as far as to empty it, and it is gone.
	From, To *appsv1.Deployment
	// Autoscalers are those of either.
	Autoscalers []*kube.HPA
}

func (p Pair) slots() []*appsv1.Deployment {
	return slices.DeleteFunc([]*appsv1.Deployment{p.From, p.To}, func(d *appsv1.Deployment) bool { return d == nil })
}

// annotations are those of the pair's objects.
func (p Pair) annotations() (all []map[string]string) {
	for _, d := range p.slots() {
		all = append(all, d.Annotations)
	}
	for _, h := range p.Autoscalers {
		all = append(all, h.Annotations)
	}
	return all
}

// Annotation is the first value that one of the pair's objects has for a key.
func (p Pair) Annotation(key string) string {
	for _, annotations := range p.annotations() {
		if value := annotations[key]; value != "" {
			return value
		}
	}
	return ""
}

// inFlight says that a handover has left a record, or that a request waits.
func (p Pair) inFlight() bool { return p.Annotation(keys.Undo)+p.Annotation(keys.Request) != "" }

// Moved says that no handover is needed: From has no replicas, and no autoscaler has to come across.
func (p Pair) Moved() bool {
	lone := len(p.Autoscalers) == 1 && p.Autoscalers[0].Slot() != p.To.Name
	return !p.inFlight() && (p.From == nil || *p.From.Spec.Replicas == 0 && !lone)
}

// lastRequest asks for the replicas on To. The handover must not settle, since nothing will be left to
// lower the autoscaler's minimum afterwards. A time that the user has annotated is kept.
func (n Namespace) lastRequest(ctx context.Context, p Pair, reason string) []machine.Annotate {
	request := string(handover.Switch) + " " + p.To.Name
	if p.Annotation(keys.Settle) == "" {
		request += " " + handover.NoSettle
	}
	return exclusive.Asking(n.Command.Statements(), request, n.Command.Sign(ctx, reason))
}

func (n Namespace) withAutoscalers(ctx context.Context, p Pair) (Pair, error) {
	cache := kubecache.New(n.Client, []string{n.Name})
	if err := cache.LoadAutoscalers(ctx); err != nil {
		return p, err
	}
	p.Autoscalers = nil
	for _, d := range p.slots() {
		p.Autoscalers = append(p.Autoscalers, cache.AutoscalersOf(n.Name, d.Name)...)
	}
	kedas := func(h *kube.HPA) bool {
		return h.Controller != nil && h.Controller.Kind == string(machine.KindScaledObject)
	}
	if slices.ContainsFunc(p.Autoscalers, kedas) {
		// KEDA's HPA is listed only where its ScaledObject is not, and that is where a handover shows.
		return p, n.require(ctx, right{"list", kube.ScaledObjectResource, ""})
	}
	return p, nil
}

// ErrOvertaken says that the replicas did not stay where a move or an undo had put them.
var ErrOvertaken = errors.New("it was overtaken")

// checkRest is for a pair whose last handover should be over, with a template on To. The coordinator may still be removing its records.
func (n Namespace) checkRest(p Pair, template string) error {
	last, stated := handover.LastToDirect(n.Command.Statements())
	switch ours := stated && last.Verb == n.Command.Verb && last.To == n.Command.To; {
	case kube.Fingerprint(&p.To.Spec.Template) != template:
		return fmt.Errorf("%w: %s has got another template meanwhile", ErrOvertaken, p.To.Name)
	case p.Moved():
		return nil
	case ours && p.inFlight() && p.Annotation(keys.Hold) == "" && (p.From == nil || *p.From.Spec.Replicas == 0):
		return exclusive.ErrChanged
	case ours || !stated || last.Verb == record.VerbInit:
		return fmt.Errorf("%w: another handover has begun, or this one is on hold", ErrOvertaken)
	}
	return fmt.Errorf("%w: %s", ErrOvertaken, last)
}
