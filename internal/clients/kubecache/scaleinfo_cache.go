package kubecache

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/handover-dev/handover/internal/clients/kube"
)

const probeTimeout = 15 * time.Second

// ScaleInfoCache caches objects of any kind, for as long as the kind is needed.
// Every kind is optional: one that cannot be read is simply unknown.
type ScaleInfoCache struct {
	// Leftovers is nil if the objects come from files.
	Leftovers *Leftovers

	ctx        context.Context
	client     *kube.Client
	namespaces []string
	on         *ScaleInfoHandlers
	hints      *hints

	mu    sync.Mutex
	kinds map[schema.GroupKind]*scaleInfoKind
	needs needs
}

// ScaleInfoHandlers hear of changes.
type ScaleInfoHandlers struct {
	// Object has nil for old or now if the object is new or deleted.
	Object func(old, now *kube.ScaleInfo)
	// Kind hears that a kind became readable, with nil, or why it is not.
	Kind func(kind schema.GroupKind, err error)
	// Leftovers hears that those of a namespace have changed.
	Leftovers func(namespace string)
}

type scaleInfoKind struct {
	table    *Table[*kube.ScaleInfo]
	resource kube.Resource
	unread   unread
	stop     context.CancelFunc
}

// ScaleInfoCache returns an empty cache for the same namespaces, which lives until ctx
// ends. With no handlers each kind is listed once; with no client it holds only what is Put.
func (c *Cache) ScaleInfoCache(ctx context.Context, on *ScaleInfoHandlers) *ScaleInfoCache {
	o := &ScaleInfoCache{ctx: ctx, client: c.client, namespaces: c.namespaces, on: on, hints: &c.hints, kinds: map[schema.GroupKind]*scaleInfoKind{}, needs: newNeeds()}
	if c.client != nil {
		o.Leftovers = &Leftovers{ctx: ctx, client: c.client, watches: map[string]map[string]*leftoverWatch{}}
	}
	if c.client != nil && on != nil {
		o.Leftovers.changed = on.Leftovers
	}
	return o
}

// FromFiles says that there is no cluster to read.
func (o *ScaleInfoCache) FromFiles() bool { return o.client == nil }

func (o *ScaleInfoCache) add(kind schema.GroupKind) *scaleInfoKind {
	k := &scaleInfoKind{table: newTable[*kube.ScaleInfo](nil), unread: unread{}}
	o.kinds[kind] = k
	return k
}

// Put stores an object that was read from a file.
func (o *ScaleInfoCache) Put(object *kube.ScaleInfo) {
	o.mu.Lock()
	defer o.mu.Unlock()
	kind := object.Ref().GroupKind()
	if o.kinds[kind] == nil {
		o.add(kind)
	}
	o.kinds[kind].table.Put(object)
}

// Need replaces the kinds that a namespace needs, or with "" those that are always
// needed. It says whether it has begun to read one.
func (o *ScaleInfoCache) Need(namespace string, kinds sets.Set[schema.GroupKind]) (begun bool) {
	if o.FromFiles() {
		return false
	}
	o.mu.Lock()
	kinds = kinds.Clone().Delete(kube.DeploymentKind)
	if namespace != "" && !o.needs.by[namespace].IsSuperset(kinds) {
		o.hints.give()
	}
	change := o.needs.set(namespace, kinds)
	for _, kind := range change.stop {
		o.kinds[kind].stop()
		delete(o.kinds, kind)
	}
	for _, kind := range change.start {
		o.start(kind)
	}
	o.mu.Unlock()
	if o.on != nil {
		for _, kind := range change.turnedAway {
			o.on.Kind(kind, ErrTooManyKinds)
		}
	}
	return len(change.start) > 0
}

func (o *ScaleInfoCache) start(kind schema.GroupKind) {
	k := o.add(kind)
	ctx, stop := context.WithCancel(o.ctx)
	k.stop = stop
	for _, namespace := range o.namespaces {
		if o.on == nil {
			k.unread[namespace] = o.load(ctx, kind, k, namespace)
			continue
		}
		k.unread[namespace] = kube.ErrNotListed
		go o.watchUntilStopped(ctx, kind, k, namespace)
	}
}

// TurnedAway counts the kinds that are needed, and not read for lack of room.
func (o *ScaleInfoCache) TurnedAway() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.needs.waiting)
}

func (o *ScaleInfoCache) load(ctx context.Context, kind schema.GroupKind, k *scaleInfoKind, namespace string) (err error) {
	if k.resource, err = o.client.Resolve(ctx, kind); err != nil {
		return err
	}
	return k.table.load(ctx, o.client.ScaleInfos(k.resource), []string{namespace})
}

func (o *ScaleInfoCache) watchUntilStopped(ctx context.Context, kind schema.GroupKind, k *scaleInfoKind, namespace string) {
	o.hints.keepWatching(ctx, func() error { return o.watch(ctx, kind, k, namespace) }, func(err error) (canWait bool) {
		o.setUnread(kind, k, namespace, err)
		k.table.replace(namespace, nil, o.on.Object)
		return errors.Is(err, kube.ErrNotServed) && !o.ledTo(kind)
	})
}

// ledTo says that an object of some namespace is why a kind is needed.
func (o *ScaleInfoCache) ledTo(kind schema.GroupKind) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.needs.users[kind] > 1 || !o.needs.by[""].Has(kind)
}

// watch asks discovery anew, since a CRD may come back with another version. It
// returns when the kind is out of reach.
func (o *ScaleInfoCache) watch(ctx context.Context, kind schema.GroupKind, k *scaleInfoKind, namespace string) error {
	limited, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	resource, err := o.client.Resolve(limited, kind)
	if err == nil {
		err = o.client.ScaleInfos(resource).Probe(limited, namespace)
	}
	if err != nil {
		return err
	}
	o.mu.Lock()
	k.resource = resource
	o.mu.Unlock()
	i := &informer[*kube.ScaleInfo]{table: k.table, from: o.client.ScaleInfos(resource), namespace: namespace, changed: o.on.Object}
	return i.runWhileInReach(ctx, kind.String(), func() { o.setUnread(kind, k, namespace, nil) })
}

func (o *ScaleInfoCache) setUnread(kind schema.GroupKind, k *scaleInfoKind, namespace string, err error) {
	o.mu.Lock()
	was := k.unread[namespace]
	k.unread[namespace] = err
	o.mu.Unlock()
	if (was == nil) != (err == nil) || errors.Is(was, kube.ErrNotListed) || apierrors.IsForbidden(was) != apierrors.IsForbidden(err) ||
		errors.Is(was, kube.ErrNotServed) != errors.Is(err, kube.ErrNotServed) {
		o.on.Kind(kind, err)
	}
}

// List returns a namespace's objects, or with "" all. A kind is absent unless it can be read.
func (o *ScaleInfoCache) List(namespace string) map[schema.GroupKind][]*kube.ScaleInfo {
	o.mu.Lock()
	defer o.mu.Unlock()
	found := map[schema.GroupKind][]*kube.ScaleInfo{}
	for kind, k := range o.kinds {
		if k.unread.in(namespace) == nil {
			found[kind] = k.table.List(namespace)
		}
	}
	return found
}

// Unread says, for each needed kind that cannot be read, why.
func (o *ScaleInfoCache) Unread() map[schema.GroupKind]error {
	o.mu.Lock()
	defer o.mu.Unlock()
	causes := map[schema.GroupKind]error{}
	for kind, k := range o.kinds {
		for _, err := range k.unread {
			if err != nil {
				causes[kind] = err
			}
		}
	}
	for _, kind := range o.needs.waiting {
		causes[kind] = ErrTooManyKinds
	}
	return causes
}

// UnreadIn says why a needed kind cannot be read in a namespace, or nil.
func (o *ScaleInfoCache) UnreadIn(namespace string, kind schema.GroupKind) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if k := o.kinds[kind]; k != nil {
		return k.unread.in(namespace)
	}
	return nil
}

// Namespaces lists those that have an object, or need a kind.
func (o *ScaleInfoCache) Namespaces() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	var all []string
	for namespace := range o.needs.by {
		if namespace != "" {
			all = append(all, namespace)
		}
	}
	for _, k := range o.kinds {
		all = append(all, k.table.Namespaces()...)
	}
	return all
}

// ResourceOf returns the resource of a built-in kind, or of one that is being read.
func (o *ScaleInfoCache) ResourceOf(kind schema.GroupKind) (kube.Resource, error) {
	switch kind {
	case kube.DeploymentKind:
		return kube.DeploymentResource, nil
	case kube.HPAKind:
		return kube.HPAResource, nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if k := o.kinds[kind]; k != nil && !k.resource.Empty() {
		return k.resource, nil
	}
	return kube.Resource{}, fmt.Errorf("%s: %w", kind, kube.ErrNotServed)
}
