package kubecache

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/handover-dev/handover/internal/clients/kube"
)

// Leftovers reads the pods of emptied Deployments. Unlike Pods it sees those that have ended.
type Leftovers struct {
	ctx    context.Context
	client *kube.Client
	// changed is nil if pods are listed once, and not watched.
	changed func(namespace string)

	mu sync.Mutex
	// watches are by namespace and selector.
	watches map[string]map[string]*leftoverWatch
}

type leftoverWatch struct {
	table  *Table[*kube.Leftover]
	listed atomic.Bool
	stop   context.CancelFunc
}

// Watch replaces the selectors that are watched in a namespace, and returns the
// pods of those that have been listed.
func (l *Leftovers) Watch(namespace string, selectors []string) map[string][]*kube.Leftover {
	l.mu.Lock()
	defer l.mu.Unlock()
	watches := map[string]*leftoverWatch{}
	maps.Copy(watches, l.watches[namespace])
	for selector, w := range watches {
		if !slices.Contains(selectors, selector) {
			w.stop()
			delete(watches, selector)
		}
	}
	pods := map[string][]*kube.Leftover{}
	for _, selector := range selectors {
		if watches[selector] == nil {
			watches[selector] = l.start(namespace, selector)
		}
		if w := watches[selector]; w.listed.Load() {
			pods[selector] = w.table.List(namespace)
		}
	}
	if l.watches[namespace] = watches; len(watches) == 0 {
		delete(l.watches, namespace)
	}
	return pods
}

func (l *Leftovers) start(namespace, selector string) *leftoverWatch {
	ctx, stop := context.WithCancel(l.ctx)
	w := &leftoverWatch{table: newTable[*kube.Leftover](nil), stop: stop}
	from := l.client.Leftovers(selector)
	if l.changed == nil {
		w.listed.Store(w.table.load(ctx, from, []string{namespace}) == nil)
		return w
	}
	i := &informer[*kube.Leftover]{table: w.table, from: from, namespace: namespace}
	i.changed = func(old, now *kube.Leftover) {
		if old == nil || now == nil || old.Phase != now.Phase {
			l.changed(namespace)
		}
	}
	watch := func() error {
		return i.runWhileInReach(ctx, "leftover pods", func() {
			w.listed.Store(true)
			l.changed(namespace)
		})
	}
	go keepWatching(ctx, watch, func(error) {
		if w.listed.Swap(false) {
			l.changed(namespace)
		}
	})
	return w
}
