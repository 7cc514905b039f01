// Package watcher is the controller that reports on every rollout of the watched namespaces.
package watcher

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/kubecache"
	"github.com/handover-dev/handover/internal/controller"
)

const workers = 4

type watcher struct {
	controller.Host
	queue *controller.Queue

	mu sync.Mutex
	// spaces has an entry only for a namespace with a rollout.
	spaces map[string]*space
}

// New returns the rollouts' controller.
func New(ctx context.Context, host controller.Host) controller.Controller {
	w := &watcher{Host: host, queue: controller.NewQueue(ctx, "the reports on rollouts", host.Log), spaces: map[string]*space{}}
	host.Troubles.Asked = w.queue.Wake
	return w
}

func (w *watcher) Run() { w.queue.Run(workers, w.round) }

func (w *watcher) Handlers() kubecache.Handlers {
	return kubecache.Handlers{
		Deployment: func(old, now *kube.Deployment) { w.queue.Wake(cmp.Or(now, old).Namespace) },
		Rollable:   func(old, now *kube.Rollable) { w.queue.Wake(cmp.Or(now, old).Namespace) },
		ReplicaSet: func(old, now *kube.ReplicaSet) {
			if now != nil && (old == nil || old.Revision != now.Revision) {
				w.queue.Wake(now.Namespace)
			}
		},
	}
}

func (w *watcher) WakeAll() {
	w.mu.Lock()
	known := slices.Collect(maps.Keys(w.spaces))
	w.mu.Unlock()
	for _, namespace := range slices.Concat(known, w.Cache.RollingNamespaces()) {
		w.queue.Wake(namespace)
	}
}

func (w *watcher) round(namespace string) {
	w.mu.Lock()
	s := w.spaces[namespace]
	w.mu.Unlock()
	// What an earlier term saw is out of date.
	if s != nil && s.term.Err() != nil {
		s.keepOnly(nil)
		s.watchPods()
		s = nil
	}
	w.WhileLeading(func(term context.Context) {
		if s == nil {
			s = &space{watcher: w, namespace: namespace, term: term, cases: map[string]*known{}}
		}
		w.keep(namespace, s) // a bug in the review must not orphan its watches
		s.review()
	})
	if s != nil && len(s.cases) == 0 {
		s = nil
	}
	w.keep(namespace, s)
}

func (w *watcher) keep(namespace string, s *space) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.spaces[namespace] = s; s == nil {
		delete(w.spaces, namespace)
	}
}
