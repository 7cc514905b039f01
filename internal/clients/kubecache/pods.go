package kubecache

import (
	"context"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/handover-dev/handover/internal/clients/kube"
)

// mostPodWatches is how many a namespace gets. Beyond that, one watch of all its pods costs less.
const mostPodWatches = 16

// allPods is the selector of that one watch.
const allPods = ""

// Pods watches the pods of an object only while someone asks for them.
// Handovers, the reports on rollouts and the guards share its watches.
type Pods struct {
	client *kube.Client
	ctx    context.Context
	denied func(resource string)
	// watching is false in a cache that is loaded once.
	watching bool

	mu         sync.Mutex
	namespaces map[string]*namespacePods
}

type namespacePods struct {
	// interests are by user, and watches by selector.
	interests map[string]podInterest
	watches   map[string]podWatch
}

type podInterest struct {
	// selectors are by [kube.OwnerKey].
	selectors map[string]string
	changed   func(old, now *kube.PodReport)
}

type podWatch struct {
	table *Table[*kube.PodReport]
	stop  context.CancelFunc
}

// Watch replaces what one user wants watched in a namespace. Changed hears of each change to a pod of these
// objects, and with two nils that a list has arrived or failed. With no objects, the user is forgotten.
func (p *Pods) Watch(namespace, user string, objects []*kube.Rollable, changed func(old, now *kube.PodReport)) {
	selectors := map[string]string{}
	for _, o := range objects {
		selectors[kube.OwnerKey(o.Kind, o.Name)] = o.Selector
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	n := p.namespaces[namespace]
	if n == nil {
		n = &namespacePods{interests: map[string]podInterest{}, watches: map[string]podWatch{}}
	}
	if !p.watching || maps.Equal(selectors, n.interests[user].selectors) {
		return
	}
	if n.interests[user] = (podInterest{selectors, changed}); len(selectors) == 0 {
		delete(n.interests, user)
	}
	p.adjustWatches(namespace, n)
	if p.namespaces[namespace] = n; len(n.interests) == 0 {
		delete(p.namespaces, namespace)
	}
}

// Forget ends what one user wants watched in a namespace.
func (p *Pods) Forget(namespace, user string) { p.Watch(namespace, user, nil, nil) }

func (p *Pods) adjustWatches(namespace string, n *namespacePods) {
	wanted := sets.New[string]()
	for _, interest := range n.interests {
		for _, selector := range interest.selectors {
			wanted.Insert(selector)
		}
	}
	// The gap between the two bounds keeps a busy namespace from being listed over and over.
	if _, watchesAll := n.watches[allPods]; len(wanted) > mostPodWatches || watchesAll && len(wanted) > mostPodWatches/4 {
		wanted = sets.New(allPods)
	}
	for selector, w := range n.watches {
		if !wanted.Has(selector) {
			w.stop()
			delete(n.watches, selector)
		}
	}
	for selector := range wanted {
		if _, runs := n.watches[selector]; !runs {
			n.watches[selector] = p.start(namespace, selector)
		}
	}
}

func (p *Pods) start(namespace, selector string) podWatch {
	from := p.client.PodReportsFromServerCache(selector)
	// The API server's cache answers in one piece, which for all pods would be too much for the server.
	if selector == allPods {
		from = p.client.PodReports(selector)
	}
	ctx, stop := context.WithCancel(p.ctx)
	w := podWatch{newTable(indexOfPod), stop}
	(&optional[*kube.PodReport]{informer: informer[*kube.PodReport]{
		table: w.table, from: from, name: "pods", namespace: namespace, denied: p.denied,
		changed:       func(old, now *kube.PodReport) { p.notify(namespace, old, now) },
		unreadChanged: func(error) { p.notify(namespace, nil, nil) },
	}}).start(ctx)
	return w
}

const failedPrefix = "failed "

// indexOfPod keeps the leftovers apart, so that counting the others costs nothing for them.
func indexOfPod(pod *kube.PodReport) string {
	switch {
	case !pod.Leftover():
		return pod.Owner
	case pod.Phase == corev1.PodFailed:
		return failedPrefix + pod.Owner
	}
	return ""
}

func (p *Pods) notify(namespace string, old, now *kube.PodReport) {
	for _, changed := range p.listeners(namespace, old, now) {
		changed(old, now)
	}
}

// listeners returns them all for two nils, and for a pod with no owner, which may match anyone's selector.
func (p *Pods) listeners(namespace string, old, now *kube.PodReport) (found []func(old, now *kube.PodReport)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	n := p.namespaces[namespace]
	if n == nil {
		return nil
	}
	_, watchesAll := n.watches[allPods]
	for _, interest := range n.interests {
		concerns := func(pod *kube.PodReport) bool {
			return pod != nil && (interest.selectors[pod.Owner] != "" || pod.Owner == "" && !watchesAll)
		}
		if old == nil && now == nil || concerns(old) || concerns(now) {
			found = append(found, interest.changed)
		}
	}
	return found
}

// table returns the one with an object's pods, and whether it has those of all selectors.
// The error says why the pods are unknown. They are, to a user who has not asked for them.
func (p *Pods) table(user string, of *kube.Rollable) (_ *Table[*kube.PodReport], hasAll bool, _ error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	n := p.namespaces[of.Namespace]
	if n == nil {
		return nil, false, kube.ErrNotListed
	}
	if selector, asked := n.interests[user].selectors[kube.OwnerKey(of.Kind, of.Name)]; !asked || selector != of.Selector {
		return nil, false, kube.ErrNotListed
	}
	w, hasAll := n.watches[allPods]
	if !hasAll {
		w = n.watches[of.Selector]
	}
	return w.table, hasAll, w.table.Unread(of.Namespace)
}

// Of returns the pods of an object that the user watches, without the leftovers, or why they are unknown.
func (p *Pods) Of(user string, of *kube.Rollable) ([]*kube.PodReport, error) {
	table, _, err := p.table(user, of)
	if err != nil {
		return nil, err
	}
	return table.Find(of.Namespace, kube.OwnerKey(of.Kind, of.Name)), nil
}

// FailedOf returns the leftovers of such an object that have failed.
func (p *Pods) FailedOf(user string, of *kube.Rollable) []*kube.PodReport {
	table, _, err := p.table(user, of)
	if err != nil {
		return nil
	}
	return table.Find(of.Namespace, failedPrefix+kube.OwnerKey(of.Kind, of.Name))
}

// WithLeftovers is Of for all pods that the object's selector matches. Where a whole namespace
// is watched it goes by their owner instead. A cache that is loaded once lists them now.
func (p *Pods) WithLeftovers(user string, of *kube.Rollable) ([]*kube.PodReport, error) {
	if !p.watching {
		return p.client.PodReports(of.Selector).List(p.ctx, of.Namespace)
	}
	table, hasAll, err := p.table(user, of)
	if err != nil {
		return nil, err
	}
	owner := kube.OwnerKey(of.Kind, of.Name)
	return slices.DeleteFunc(table.List(of.Namespace), func(pod *kube.PodReport) bool { return hasAll && pod.Owner != owner }), nil
}

// Count counts the pods of a workload's slots. It gives nothing unless those of both are known.
func (p *Pods) Count(user string, slots [2]*kube.Deployment) (counts [2]*kube.PodCount) {
	for i, d := range slots {
		if d == nil {
			continue
		}
		pods, err := p.Of(user, new(d.Rollable(nil)))
		if err != nil {
			return [2]*kube.PodCount{}
		}
		counts[i] = kube.CountPods(d, pods)
	}
	return counts
}
