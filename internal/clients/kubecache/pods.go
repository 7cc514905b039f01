package kubecache

import (
	"context"
	"slices"
	"sync"

	"github.com/handover-dev/handover/internal/clients/kube"
)

// Pods watches pod metadata, and only for workloads in flight: no Deployment
// status counts terminating pods on every supported Kubernetes.
type Pods struct {
	client *kube.Client
	ctx    context.Context

	mu      sync.Mutex
	watches map[string]*podWatch
}

type podWatch struct {
	// of has the slots' own selectors, and slots their pods.
	of    [2]string
	slots [2]*followed[*kube.Pod]
	stop  context.CancelFunc
}

// Watch keeps up with the pods of a workload's slots, in place of what it watched
// before. With no slots it stops.
func (p *Pods) Watch(workload string, slots [2]*kube.Deployment, changed func()) {
	own := kube.OwnSelectors(slots)
	p.mu.Lock()
	defer p.mu.Unlock()
	if old := p.watches[workload]; old != nil {
		if old.of == own {
			return
		}
		old.stop()
		delete(p.watches, workload)
	}
	if slots == [2]*kube.Deployment{} {
		return
	}
	ctx, stop := context.WithCancel(p.ctx)
	w := &podWatch{of: own, stop: stop}
	p.watches[workload] = w
	selectors := kube.PodSelectors(slots)
	for i, d := range slots {
		switch {
		case d == nil:
		case i == 1 && selectors[1] == selectors[0]:
			w.slots[1] = w.slots[0]
		default:
			w.slots[i] = watchPods(ctx, p.client.Pods(selectors[i]).AsCached(), d.Namespace, changed)
		}
	}
}

// Forget stops watching a workload.
func (p *Pods) Forget(workload string) { p.Watch(workload, [2]*kube.Deployment{}, nil) }

func watchPods(ctx context.Context, from kube.Source[*kube.Pod], namespace string, changed func()) *followed[*kube.Pod] {
	i := &informer[*kube.Pod]{table: newTable[*kube.Pod](nil), from: from, namespace: namespace}
	i.changed = func(old, now *kube.Pod) {
		if old == nil || now == nil || old.Terminating != now.Terminating {
			changed()
		}
	}
	// With no count a pass lists the pods itself, and reports the refusal.
	return follow(ctx, "pods", i, changed, func(string) {})
}

func (w *podWatch) listed() bool {
	return !slices.ContainsFunc(w.slots[:], func(f *followed[*kube.Pod]) bool { return f != nil && Sight(f.sight.Load()) != Listed })
}

// Count returns the pods of a workload's slots, if they are watched and listed.
func (p *Pods) Count(workload string, slots [2]*kube.Deployment) (counts [2]*kube.PodCount) {
	p.mu.Lock()
	w := p.watches[workload]
	p.mu.Unlock()
	if w == nil || !w.listed() {
		return counts
	}
	for i, d := range slots {
		if d != nil && d.Selector == w.of[i] {
			counts[i] = kube.CountPods(d, w.slots[i].table.List(d.Namespace))
		}
	}
	return counts
}
