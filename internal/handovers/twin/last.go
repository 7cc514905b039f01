package twin

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/handover-dev/handover/fsm"
	"github.com/handover-dev/handover/internal/clients/kube"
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

// lastRequest adds to a request that the handover must not settle, since nothing will be left to
// lower the autoscaler's minimum afterwards. A time that the user has annotated is kept.
func (p Pair) lastRequest(request []fsm.Annotate) map[string]*string {
	annotations := map[string]*string{}
	for _, a := range request {
		annotations[a.Key] = &a.Value
	}
	if p.Annotation(keys.Settle) == "" {
		annotations[keys.Settle] = new("0s")
	}
	return annotations
}

func (n Namespace) withAutoscalers(ctx context.Context, p Pair) (Pair, error) {
	cache := kube.NewCache(n.Client, []string{n.Name})
	if err := cache.LoadAutoscalers(ctx); err != nil {
		return p, err
	}
	p.Autoscalers = nil
	for _, d := range p.slots() {
		p.Autoscalers = append(p.Autoscalers, cache.AutoscalersOf(n.Name, d.Name)...)
	}
	kedas := func(h *kube.HPA) bool {
		return h.Controller != nil && h.Controller.Kind == string(fsm.KindScaledObject)
	}
	if slices.ContainsFunc(p.Autoscalers, kedas) {
		// KEDA's HPA is listed only where its ScaledObject is not, and that is where a handover shows.
		return p, n.require(ctx, right{"list", kube.ScaledObjectResource, ""})
	}
	return p, nil
}

// AwaitRest waits until the coordinator has given the autoscaler back and removed its records. It returns the pair as it is then.
func (n Namespace) AwaitRest(ctx context.Context, p Pair) (Pair, error) {
	err := wait.PollUntilContextCancel(ctx, 2*pollGap, true, func(ctx context.Context) (_ bool, err error) {
		if p, err = n.withAutoscalers(ctx, p); err != nil {
			return false, err
		}
		for _, slot := range []**appsv1.Deployment{&p.From, &p.To} {
			if *slot != nil {
				if *slot, err = n.Get(ctx, (*slot).Name); err != nil {
					return false, err
				}
			}
		}
		return p.Moved(), nil
	})
	return p, err
}
