package kubecache

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/handover-dev/handover/internal/clients/kube"
)

// Table is a cache of one kind of object, with one index.
type Table[T kube.Object] struct {
	indexBy func(T) string

	mu     sync.RWMutex
	spaces map[string]*space[T]
	// unread says, by watched namespace, why its objects are unknown.
	unread map[string]error
}

// space is a table's objects in one namespace.
type space[T kube.Object] struct {
	byName  map[string]T
	byIndex map[string][]T
}

func newTable[T kube.Object](indexBy func(T) string) *Table[T] {
	if indexBy == nil {
		indexBy = func(T) string { return "" }
	}
	return &Table[T]{indexBy: indexBy, spaces: map[string]*space[T]{}, unread: map[string]error{}}
}

// Get returns an object, or nil.
func (t *Table[T]) Get(namespace, name string) (item T) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if s := t.spaces[namespace]; s != nil {
		item = s.byName[name]
	}
	return item
}

// Find returns the objects with some index values, by value and name. It takes
// one look, so an object that moves between two of them is found exactly once.
func (t *Table[T]) Find(namespace string, values ...string) (found []T) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if s := t.spaces[namespace]; s != nil {
		for _, value := range values {
			found = append(found, s.byIndex[value]...)
		}
	}
	return found
}

// List returns the objects of a namespace, or with "" of all, in no order.
func (t *Table[T]) List(namespace string) []T {
	t.mu.RLock()
	defer t.mu.RUnlock()
	var items []T
	add := func(s *space[T]) {
		for _, item := range s.byName {
			items = append(items, item)
		}
	}
	if namespace == "" {
		for _, s := range t.spaces {
			add(s)
		}
	} else if s := t.spaces[namespace]; s != nil {
		add(s)
	}
	return items
}

// Namespaces lists those that have an object.
func (t *Table[T]) Namespaces() []string {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return slices.Collect(maps.Keys(t.spaces))
}

// Unread says why the objects of a namespace are unknown, or nil. With "" it speaks of any namespace.
func (t *Table[T]) Unread(namespace string) error {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if namespace == "" {
		return cmp.Or(slices.Collect(maps.Values(t.unread))...)
	}
	return cmp.Or(t.unread[""], t.unread[namespace])
}

func (t *Table[T]) setUnread(namespace string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.unread[namespace] = err
}

// Put stores an object, and returns the one that it replaces or nil.
func (t *Table[T]) Put(item T) (old T) {
	t.mu.Lock()
	defer t.mu.Unlock()
	meta := item.Metadata()
	old = t.unlink(meta)
	s := t.spaces[meta.Namespace]
	if s == nil {
		s = &space[T]{byName: map[string]T{}, byIndex: map[string][]T{}}
		t.spaces[meta.Namespace] = s
	}
	s.byName[meta.Name] = item
	if value := t.indexBy(item); value != "" {
		at, _ := slices.BinarySearchFunc(s.byIndex[value], meta.Name, func(other T, name string) int { return strings.Compare(other.Metadata().Name, name) })
		s.byIndex[value] = slices.Insert(s.byIndex[value], at, item)
	}
	return old
}

func (t *Table[T]) remove(meta *kube.Meta) (old T) {
	t.mu.Lock()
	defer t.mu.Unlock()
	old = t.unlink(meta)
	if s := t.spaces[meta.Namespace]; s != nil && len(s.byName) == 0 {
		delete(t.spaces, meta.Namespace)
	}
	return old
}

func (t *Table[T]) unlink(meta *kube.Meta) (old T) {
	s := t.spaces[meta.Namespace]
	if s == nil {
		return old
	}
	old, found := s.byName[meta.Name]
	if !found {
		return old
	}
	delete(s.byName, meta.Name)
	value := t.indexBy(old)
	s.byIndex[value] = slices.DeleteFunc(s.byIndex[value], func(other T) bool { return other.Metadata().Name == meta.Name })
	if len(s.byIndex[value]) == 0 {
		delete(s.byIndex, value)
	}
	return old
}

// replace makes the table's part for one watched namespace equal to items.
// Callers hear of the changes only when all are in, so none sees half a list.
func (t *Table[T]) replace(namespace string, items []T, changed func(old, now T)) {
	var none T
	var changes [][2]T
	kept := sets.New[*kube.Meta]()
	for _, item := range items {
		meta := item.Metadata()
		if old := t.Get(meta.Namespace, meta.Name); old != none && old.Metadata().Version == meta.Version {
			kept.Insert(old.Metadata())
			continue
		}
		kept.Insert(meta)
		changes = append(changes, [2]T{t.Put(item), item})
	}
	for _, old := range t.List(namespace) {
		if !kept.Has(old.Metadata()) {
			changes = append(changes, [2]T{t.remove(old.Metadata()), none})
		}
	}
	for _, change := range changes {
		changed(change[0], change[1])
	}
}

// load fills the table once, with no watch.
func (t *Table[T]) load(ctx context.Context, from kube.Source[T], namespaces []string) error {
	for _, namespace := range namespaces {
		items, err := from.List(ctx, namespace)
		if t.setUnread(namespace, err); err != nil {
			return err
		}
		t.replace(namespace, items, func(T, T) {})
	}
	return nil
}
