package actors

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"
)

// Metrics serves metrics.k8s.io to the HPA controller. A pod that is not ready, or that no load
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
		m.namespaces[namespace] = &namespaceMetrics{loads: map[string]load{}}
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

// AwaitSyncs waits for that many more answers about the namespace. An HPA asks once in each sync,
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

// Hold holds back every answer about the namespace until Release. Answers are worked out after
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

func (m *Metrics) measure(namespace string, asked labels.Selector) []metricsv1beta1.PodMetrics {
	var loads []load
	var steady int64
	m.with(namespace, func(n *namespaceMetrics) {
		loads, steady = slices.Collect(maps.Values(n.loads)), n.steady
		n.answered++
	})
	ready := slices.DeleteFunc(m.node.list(namespace, labels.Everything()), func(pod *corev1.Pod) bool { return !isReady(pod) })
	usage := map[*corev1.Pod]int64{}
	for _, l := range loads {
		sharing := slices.DeleteFunc(slices.Clone(ready), func(pod *corev1.Pod) bool { return !l.selector.Matches(labels.Set(pod.Labels)) })
		for _, pod := range sharing {
			usage[pod] += l.milliCPU / int64(len(sharing))
		}
	}
	for _, pod := range ready {
		if _, loaded := usage[pod]; !loaded && steady > 0 {
			usage[pod] = steady
		}
	}
	var items []metricsv1beta1.PodMetrics
	for pod, milliCPU := range usage {
		if asked.Matches(labels.Set(pod.Labels)) {
			items = append(items, podMetrics(pod, milliCPU))
		}
	}
	return items
}

// podMetrics puts the whole load on the first container.
func podMetrics(pod *corev1.Pod, milliCPU int64) metricsv1beta1.PodMetrics {
	item := metricsv1beta1.PodMetrics{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, Labels: pod.Labels},
		Timestamp:  metav1.Now(),
		Window:     metav1.Duration{Duration: time.Second},
	}
	for _, container := range pod.Spec.Containers {
		item.Containers = append(item.Containers, metricsv1beta1.ContainerMetrics{
			Name:  container.Name,
			Usage: corev1.ResourceList{corev1.ResourceCPU: *resource.NewMilliQuantity(milliCPU, resource.DecimalSI)},
		})
		milliCPU = 0
	}
	return item
}
