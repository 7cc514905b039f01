package actors

import (
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/labels"
)

// Metrics serves resource and external metrics. A pod that is not ready, or that no load
// selects, has no metrics, so an HPA with no load set only enforces its bounds.
type Metrics struct {
	lifetime
	node *Node

	mu         sync.Mutex
	namespaces map[string]*namespaceMetrics
}

type namespaceMetrics struct {
	loads    map[string]load // by the selector's text
	hold     *Hold
	answered int
	// steady is what a pod uses that no load selects; zero is no metrics.
	steady int64
	// memory is what each pod with metrics uses, in bytes.
	memory   int64
	warmUps  map[string]warmUp // by the selector's text
	external map[string]int64
}

type load struct {
	selector labels.Selector
	milliCPU int64
}

// with calls use under the lock.
func (m *Metrics) with(namespace string, use func(*namespaceMetrics)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.namespaces[namespace] == nil {
		m.namespaces[namespace] = &namespaceMetrics{loads: map[string]load{}, warmUps: map[string]warmUp{}, external: map[string]int64{}}
	}
	use(m.namespaces[namespace])
}

// SetLoad sets the total CPU load that the ready pods with those labels share evenly, as behind
// one Service. With no labels, that is all the pods of the namespace. It replaces an earlier load
// with the same labels, and adds to others.
func (m *Metrics) SetLoad(namespace string, pods labels.Set, milliCPU int64) {
	m.with(namespace, func(n *namespaceMetrics) { n.loads[pods.String()] = load{pods.AsSelector(), milliCPU} })
}

// SetSteady lets each ready pod that no load selects use that much CPU.
func (m *Metrics) SetSteady(namespace string, milliCPU int64) {
	m.with(namespace, func(n *namespaceMetrics) { n.steady = milliCPU })
}

// SetMemory lets each pod with metrics use that much memory, however many pods there are.
func (m *Metrics) SetMemory(namespace string, bytes int64) {
	m.with(namespace, func(n *namespaceMetrics) { n.memory = bytes })
}

// SetExternal sets a metric that belongs to no pod, such as the length of a queue.
func (m *Metrics) SetExternal(namespace, name string, value int64) {
	m.with(namespace, func(n *namespaceMetrics) { n.external[name] = value })
}

// AwaitSyncs waits for that many more answers to HPAs about the namespace. An HPA asks once in each sync,
// unless its target is missing, at zero or out of its bounds.
func (m *Metrics) AwaitSyncs(ctx context.Context, namespace string, count int) error {
	var start int
	m.with(namespace, func(n *namespaceMetrics) { start = n.answered })
	for {
		var seen int
		m.with(namespace, func(n *namespaceMetrics) { seen = n.answered - start })
		if seen >= count {
			return nil
		}
		if !pause(ctx, 20*time.Millisecond) {
			return fmt.Errorf("HPAs in %s asked for metrics %d times, not %d; is one live? %w", namespace, seen, count, ctx.Err())
		}
	}
}

// Hold keeps HPAs in mid-sync: they have read their target's scale, and wait for metrics.
type Hold struct {
	caught, released chan struct{}
	catch, release   func()
}

// Hold holds back every answer to an HPA about the namespace until Release. Answers are worked out after
// the release, so a load set meanwhile decides the HPA's late write. The API server gives up on
// a request after a minute.
func (m *Metrics) Hold(namespace string) *Hold {
	h := &Hold{caught: make(chan struct{}), released: make(chan struct{})}
	h.catch = sync.OnceFunc(func() { close(h.caught) })
	h.release = sync.OnceFunc(func() { close(h.released) })
	m.with(namespace, func(n *namespaceMetrics) { n.hold = h })
	return h
}

// Await waits until an HPA is held.
func (h *Hold) Await(ctx context.Context) error {
	select {
	case <-h.caught:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("no HPA asked for metrics; is one live? %w", ctx.Err())
	}
}

// Release lets the answers go. It may be called more than once.
func (h *Hold) Release() { h.release() }

// wait applies the namespace's hold, and reports whether the caller is still there.
func (m *Metrics) wait(ctx context.Context, namespace string) bool {
	var hold *Hold
	m.with(namespace, func(n *namespaceMetrics) { hold = n.hold })
	if hold != nil {
		hold.catch()
		select {
		case <-hold.released:
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}
