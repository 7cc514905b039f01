package kube

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	// unwatchedLasts is how long a list counts that no watch keeps current, as for a caller who may list but not watch.
	unwatchedLasts = time.Second
	// refusalLasts is how late a new right, or a new kind, is noticed.
	refusalLasts = 30 * time.Second
	// watchLasts bounds how long a watch that has silently stopped can mislead.
	watchLasts = 2 * time.Minute
	// clusterPageSize is that of a command's lists across namespaces. It reads one namespace in one request.
	clusterPageSize = 500
)

// Remembering returns a client for one look by a command: it makes each list once, and answers from memory after that.
func (c *Client) Remembering() *Client { return c.with(&memory{}) }

// Watching is [Client.Remembering] for a command that keeps looking. Until ctx ends, a watch keeps each list current and tells changed,
// which needs a buffer. Once a watch ends, the next read lists again, so its caller learns of a cluster that is gone.
func (c *Client) Watching(ctx context.Context, changed chan<- struct{}) *Client {
	return c.with(&memory{ctx: ctx, changed: changed})
}

func (c *Client) with(m *memory) *Client {
	derived := *c
	derived.memory, m.answers = m, map[question]*answer{}
	return &derived
}

// memory is the answers that a command has had.
type memory struct {
	// ctx and changed are nil unless it watches.
	ctx     context.Context
	changed chan<- struct{}

	mu      sync.Mutex
	answers map[question]*answer
}

// question tells one request from another. One resource may be cut down to several types.
type question struct {
	as                                  reflect.Type
	resource, namespace, labels, fields string
}

type answer struct {
	// objects are by namespace and name. Resource is the answer of discovery instead.
	objects  map[string]interface{ Metadata() *Meta }
	resource Resource
	err      error
	// It counts while it is watched, and in any case until then.
	watched bool
	until   time.Time
	// mayNotWatch passes from one answer to the next.
	mayNotWatch bool
}

// recall returns the answer to a question, and asks it if there is none that counts. An error that may pass by itself is not kept.
func (m *memory) recall(q question, ask func(*answer)) *answer {
	m.mu.Lock()
	last := m.answers[q]
	if last != nil && (m.ctx == nil || last.watched || time.Now().Before(last.until)) {
		m.mu.Unlock()
		return last
	}
	a := &answer{mayNotWatch: last != nil && last.mayNotWatch}
	m.mu.Unlock()
	ask(a)
	m.mu.Lock()
	defer m.mu.Unlock()
	switch a.until = time.Now().Add(refusalLasts); {
	case a.err != nil && !apierrors.IsForbidden(a.err) && !apierrors.IsNotFound(a.err) && !errors.Is(a.err, ErrNotServed):
		return a
	case a.objects != nil:
		a.until = time.Now().Add(unwatchedLasts)
	}
	m.answers[q] = a
	return a
}

// remembered is [Source.List] for a client that has a memory.
func (s Source[T]) remembered(ctx context.Context, namespace string) (items []T, _ error) {
	m, options := s.memory, s.narrowed(metav1.ListOptions{})
	a := m.recall(question{reflect.TypeFor[T](), s.resource, namespace, options.LabelSelector, options.FieldSelector}, func(a *answer) {
		var limit int64
		if namespace == "" {
			limit = clusterPageSize
		}
		items, version, err := s.listInPages(ctx, namespace, limit)
		if a.err = err; err != nil {
			return
		}
		a.objects = map[string]interface{ Metadata() *Meta }{}
		for _, item := range items {
			a.objects[item.Metadata().key()] = item
		}
		if m.ctx != nil && !a.mayNotWatch {
			a.watched = true
			go s.keepCurrent(a, namespace, version)
		}
	})
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(a.objects)) {
		items = append(items, a.objects[key].(T))
	}
	return items, a.err
}

func (m *Meta) key() string { return m.Namespace + "/" + m.Name }

// keepCurrent applies the changes after a version to an answer, until the watch ends.
func (s Source[T]) keepCurrent(a *answer, namespace, version string) {
	ctx, cancel := context.WithTimeout(s.memory.ctx, watchLasts)
	defer cancel()
	w, err := s.Watch(ctx, namespace, metav1.ListOptions{ResourceVersion: version})
	defer s.memory.change(func() { a.watched, a.mayNotWatch = false, apierrors.IsForbidden(err) })
	if err != nil {
		return
	}
	defer w.Stop()
	var none T
	for event := range w.ResultChan() {
		if event.Type == watch.Error {
			return
		}
		if item := s.Trim(event.Object); item != none {
			s.memory.change(func() {
				if a.objects[item.Metadata().key()] = item; event.Type == watch.Deleted {
					delete(a.objects, item.Metadata().key())
				}
			})
		}
	}
}

func (m *memory) change(apply func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	apply()
	select {
	case m.changed <- struct{}{}:
	default:
	}
}

// watchedOne reads one object through a watch, or returns nil if it is missing. Done is false if the caller has to get it instead.
func (s Source[T]) watchedOne(ctx context.Context, namespace, name string) (item T, done bool, _ error) {
	if s.memory == nil || s.memory.ctx == nil {
		return item, false, nil
	}
	s.narrow = func(options *metav1.ListOptions) {
		options.FieldSelector = fields.OneTermEqualSelector("metadata.name", name).String()
	}
	items, err := s.List(ctx, namespace)
	if len(items) > 0 {
		item = items[0]
	}
	return item, !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err), err
}
