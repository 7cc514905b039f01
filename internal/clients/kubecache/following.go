package kubecache

import (
	"context"
	"maps"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/handover-dev/handover/internal/clients/kube"
)

// mostPodWatches is how many a namespace gets. Beyond that, one watch of all its pods costs less.
const mostPodWatches = 16

// Sight is how far a watch has come.
type Sight int32

// The sights.
const (
	Unlisted Sight = iota
	Listed
	// Barred says that the right is missing. It is tried again.
	Barred
)

// RolloutHandlers hear from the watches that only rollouts need.
type RolloutHandlers struct {
	Changed func(namespace string)
	// Denied hears of each try that fails for want of a right.
	Denied func(resource string)
}

// followed is a watch that Handover can do without.
type followed[T kube.Object] struct {
	table *Table[T]
	sight atomic.Int32
	began time.Time
	stop  context.CancelFunc
}

// follow runs an informer whenever the right allows. Sighted hears of each change of its Sight.
func follow[T kube.Object](ctx context.Context, resource string, i *informer[T], sighted func(), denied func(resource string)) *followed[T] {
	ctx, stop := context.WithCancel(ctx)
	f := &followed[T]{table: i.table, began: time.Now(), stop: stop}
	see := func(sight Sight) {
		if f.sight.Swap(int32(sight)) != int32(sight) {
			sighted()
		}
	}
	go keepWatching(ctx, func() error { return i.runWhileInReach(ctx, resource, func() { see(Listed) }) }, func(error) {
		see(Barred)
		i.table.replace(i.namespace, nil, i.changed)
		denied(resource)
	})
	return f
}

// followFor starts one watch of a Following.
func followFor[T kube.Object](f *Following, resource string, table *Table[T], from kube.Source[T]) *followed[T] {
	changed := func() { f.on.Changed(f.namespace) }
	i := &informer[T]{table: table, from: from, namespace: f.namespace, changed: func(_, _ T) { changed() }}
	return follow(f.ctx, resource, i, changed, f.on.Denied)
}

// Following watches the pods and Events of one namespace's rollouts. It is for one goroutine at a time.
type Following struct {
	ctx       context.Context
	client    *kube.Client
	namespace string
	on        RolloutHandlers

	// pods is by selector. The empty one stands for all others.
	pods   map[string]*followed[*kube.PodReport]
	events *followed[*kube.Event]
}

// Follow returns a Following that watches nothing yet, and nothing after ctx has ended.
func Follow(ctx context.Context, c *kube.Client, namespace string, on RolloutHandlers) *Following {
	return &Following{ctx: ctx, client: c, namespace: namespace, on: on, pods: map[string]*followed[*kube.PodReport]{}}
}

// Only watches the pods of these selectors, in place of those before. With none it stops, and so do the Events.
func (f *Following) Only(selectors sets.Set[string]) {
	// The gap between the two bounds keeps a busy namespace from being listed over and over.
	if len(selectors) > mostPodWatches || f.pods[""] != nil && len(selectors) > mostPodWatches/4 {
		selectors = sets.New("")
	}
	maps.DeleteFunc(f.pods, func(selector string, w *followed[*kube.PodReport]) bool {
		if !selectors.Has(selector) {
			w.stop()
		}
		return !selectors.Has(selector)
	})
	for selector := range selectors {
		if f.pods[selector] != nil {
			continue
		}
		from := f.client.PodReports(selector)
		// The API server's cache answers in one piece, which is too much for all pods.
		if selector != "" {
			from = from.AsCached()
		}
		f.pods[selector] = followFor(f, "pods", newTable(func(p *kube.PodReport) string { return p.Owner }), from)
	}
	if len(selectors) == 0 && f.events != nil {
		f.events.stop()
		f.events = nil
	}
}

// Pods returns those of an object whose selector was given to Only.
func (f *Following) Pods(of *kube.Rollable) ([]*kube.PodReport, Sight) {
	w := f.pods[""]
	if w == nil {
		w = f.pods[of.Selector]
	}
	sight := Sight(w.sight.Load())
	return w.table.Find(f.namespace, kube.OwnerKey(of.Kind, of.Name)), sight
}

// WatchEvents starts that watch if there is none, and says how far it has come since when.
func (f *Following) WatchEvents() (sight Sight, began time.Time) {
	if f.events == nil {
		f.events = followFor(f, "events", newTable(func(e *kube.Event) string { return e.About }), f.client.Events())
	}
	return Sight(f.events.sight.Load()), f.events.began
}

// Events returns those about the object with a UID, if they are watched.
func (f *Following) Events(uid string) []*kube.Event {
	if f.events == nil {
		return nil
	}
	return f.events.table.Find(f.namespace, uid)
}

// LastScaleUp is the function of that name for the namespace's Events, if they are watched.
func (f *Following) LastScaleUp() time.Time {
	if f.events == nil {
		return time.Time{}
	}
	return kube.LastScaleUp(f.events.table.List(f.namespace))
}
