package kube

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// listsAtOnce is more than one, so that one list that hangs holds up nobody.
	listsAtOnce = 2
	// sharedListTimeout bounds a list that has no single caller to do so.
	sharedListTimeout = 15 * time.Second
)

// podLists lets the callers in one namespace share lists of pods. Before
// Kubernetes 1.31, or on an older etcd, the API server reads all of a namespace's
// pods for any selector, so hundreds of lists at once would swamp it.
type podLists struct {
	list func(ctx context.Context, namespace, selector string) ([]*PodReport, error)

	mu      sync.Mutex
	running map[string]int
	next    map[string][]*podList
}

// podList is a list that has not begun while anyone can join it.
type podList struct {
	selectors []string
	done      chan struct{}
	pods      []*PodReport
	err       error
}

func newPodLists(list func(ctx context.Context, namespace, selector string) ([]*PodReport, error)) *podLists {
	return &podLists{list: list, running: map[string]int{}, next: map[string][]*podList{}}
}

// atLeast returns the pods that a selector matches, and perhaps others, from a
// list that began after the call did.
func (l *podLists) atLeast(ctx context.Context, namespace, selector string) ([]*PodReport, error) {
	l.mu.Lock()
	// With nothing in common, one list would have to bring all pods.
	i := slices.IndexFunc(l.next[namespace], func(list *podList) bool { return covering(append([]string{selector}, list.selectors...)) != "" })
	if i < 0 {
		i, l.next[namespace] = len(l.next[namespace]), append(l.next[namespace], &podList{done: make(chan struct{})})
	}
	list := l.next[namespace][i]
	list.selectors = append(list.selectors, selector)
	if l.running[namespace] < listsAtOnce {
		l.running[namespace]++
		go l.work(context.WithoutCancel(ctx), namespace)
	}
	l.mu.Unlock()
	select {
	case <-list.done:
		return list.pods, list.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (l *podLists) work(ctx context.Context, namespace string) {
	for list := l.take(namespace); list != nil; list = l.take(namespace) {
		limited, cancel := context.WithTimeout(ctx, sharedListTimeout)
		list.pods, list.err = l.list(limited, namespace, covering(list.selectors))
		cancel()
		close(list.done)
	}
}

// take returns the list that has waited longest, or with nil ends the caller's work.
func (l *podLists) take(namespace string) *podList {
	l.mu.Lock()
	defer l.mu.Unlock()
	if waiting := l.next[namespace]; len(waiting) > 0 {
		l.next[namespace] = waiting[1:]
		return waiting[0]
	}
	delete(l.next, namespace)
	if l.running[namespace]--; l.running[namespace] == 0 {
		delete(l.running, namespace)
	}
	return nil
}
