package kube

import (
	"context"
	"slices"
	"strings"
	"sync"
)

// PodCount is a Deployment's pods that have not ended.
type PodCount struct{ All, Terminating int32 }

// Pods watches pod metadata, and only for workloads in flight: no Deployment
// status counts terminating pods on every supported Kubernetes.
type Pods struct {
	client *Client
	ctx    context.Context

	mu      sync.Mutex
	watches map[string]*podWatch
}

type podWatch struct {
	// of has the slots' own selectors, and slots their pods.
	of    [2]string
	slots [2]*followed[*Pod]
	stop  context.CancelFunc
}

// Watch keeps up with the pods of a workload's slots, in place of what it watched
// before. With no slots it stops.
func (p *Pods) Watch(workload string, slots [2]*Deployment, changed func()) {
	own := ownSelectors(slots)
	p.mu.Lock()
	defer p.mu.Unlock()
	if old := p.watches[workload]; old != nil {
		if old.of == own {
			return
		}
		old.stop()
		delete(p.watches, workload)
	}
	if slots == [2]*Deployment{} {
		return
	}
	ctx, stop := context.WithCancel(p.ctx)
	w := &podWatch{of: own, stop: stop}
	p.watches[workload] = w
	selectors := podSelectors(slots)
	for i, d := range slots {
		switch {
		case d == nil:
		case i == 1 && selectors[1] == selectors[0]:
			w.slots[1] = w.slots[0]
		default:
			w.slots[i] = watchPods(ctx, p.client.pods(selectors[i]).asCached(), d.Namespace, changed)
		}
	}
}

// Forget stops watching a workload.
func (p *Pods) Forget(workload string) { p.Watch(workload, [2]*Deployment{}, nil) }

func watchPods(ctx context.Context, from source[*Pod], namespace string, changed func()) *followed[*Pod] {
	i := &informer[*Pod]{table: newTable[*Pod](nil), from: from, namespace: namespace}
	i.changed = func(old, now *Pod) {
		if old == nil || now == nil || old.Terminating != now.Terminating {
			changed()
		}
	}
	// With no count a pass lists the pods itself, and reports the refusal.
	return follow(ctx, "pods", i, changed, func(string) {})
}

func (w *podWatch) listed() bool {
	return !slices.ContainsFunc(w.slots[:], func(f *followed[*Pod]) bool { return f != nil && Sight(f.sight.Load()) != Listed })
}

// Count returns the pods of a workload's slots, if they are watched and listed.
func (p *Pods) Count(workload string, slots [2]*Deployment) (counts [2]*PodCount) {
	p.mu.Lock()
	w := p.watches[workload]
	p.mu.Unlock()
	if w == nil || !w.listed() {
		return counts
	}
	for i, d := range slots {
		if d != nil && d.Selector == w.of[i] {
			counts[i] = countPods(d, w.slots[i].table.List(d.Namespace))
		}
	}
	return counts
}

// longestName is the longest name of a ReplicaSet, which Kubernetes cuts to fit.
const longestName = 253

// countPods goes by the ReplicaSet's name, since selectors may overlap.
func countPods(d *Deployment, pods []*Pod) *PodCount {
	var count PodCount
	for _, pod := range pods {
		stem := strings.TrimSuffix(pod.ReplicaSet, "-"+pod.Hash)
		if stem != d.Name && (len(pod.ReplicaSet) < longestName || !strings.HasPrefix(d.Name, stem)) {
			continue
		}
		count.All++
		if pod.Terminating {
			count.Terminating++
		}
	}
	return &count
}
