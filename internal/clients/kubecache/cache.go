// Package kubecache keeps objects of the cluster in memory: listed once for a command, or
// watched for the coordinator. It never writes.
package kubecache

import (
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/internal/clients/kube"
)

// Cache holds the objects of the watched namespaces.
type Cache struct {
	// Deployments are indexed by their controller's name, ReplicaSets by
	// Deployment, and HPAs by their target's [kube.Rollable.Key].
	Deployments *Table[*kube.Deployment]
	ReplicaSets *Table[*kube.ReplicaSet]
	HPAs        *Table[*kube.HPA]
	// ScaledObjects is empty without KEDA.
	ScaledObjects *Table[*kube.HPA]
	// Services are indexed by the first label of their selector.
	Services *Table[*kube.Service]
	Pods     *Pods
	// Rollables has the rolling kinds other than Deployment. Each may be filled later than the rest, and is empty without the right.
	Rollables map[string]*Table[*kube.Rollable]
	// StatefulSets is one of them.
	StatefulSets *Table[*kube.Rollable]

	client     *kube.Client
	namespaces []string
	signs      installSigns

	// ctx bounds the reads of owners. ownerChanged is nil in a cache that is loaded once.
	ctx          context.Context
	ownerChanged func(namespace, name string)
	ownersMu     sync.Mutex
	owners       map[kube.Resource]*Table[*kube.Custom]
}

// Handlers hear of changes. Old or now is nil for a new or a deleted object.
type Handlers struct {
	Deployment   func(old, now *kube.Deployment)
	ReplicaSet   func(old, now *kube.ReplicaSet)
	HPA          func(old, now *kube.HPA)
	ScaledObject func(old, now *kube.HPA)
	Service      func(old, now *kube.Service)
	Rollable     func(old, now *kube.Rollable)
	// Denied hears of each try that fails for want of a right.
	Denied func(resource string)
	// Owner hears of an object of a kind that [Cache.Owner] was asked for, or with an empty
	// name that such a kind became readable or cannot be read.
	Owner func(namespace, name string)
}

// New returns an empty cache for some namespaces, or with none for all.
func New(client *kube.Client, namespaces []string) *Cache {
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	rollables := map[string]*Table[*kube.Rollable]{}
	for _, kind := range kube.RollingKinds[1:] {
		rollables[kind.Kind] = newTable[*kube.Rollable](nil)
	}
	return &Cache{
		Deployments:   newTable(controllerName),
		ReplicaSets:   newTable(func(r *kube.ReplicaSet) string { return r.Deployment }),
		HPAs:          newTable(targetKey),
		ScaledObjects: newTable(targetKey),
		Services:      newTable(firstLabel),
		Rollables:     rollables,
		StatefulSets:  rollables[kube.StatefulSetKind.Kind],
		owners:        map[kube.Resource]*Table[*kube.Custom]{},
		Pods:          &Pods{client: client, namespaces: map[string]*namespacePods{}},
		client:        client, namespaces: namespaces,
	}
}

func controllerName(d *kube.Deployment) string {
	if d.Controller == nil {
		return ""
	}
	return d.Controller.Name
}

func firstLabel(s *kube.Service) string {
	for key, value := range s.Selector.All() {
		return key + "=" + value
	}
	return ""
}

// ServicesOf returns the Services that select a Deployment's pods.
func (c *Cache) ServicesOf(d *kube.Deployment) []*kube.Service {
	var found []*kube.Service
	for key, value := range d.PodLabels.All() {
		for _, s := range c.Services.Find(d.Namespace, key+"="+value) {
			if s.Selector.Selects(d.PodLabels) {
				found = append(found, s)
			}
		}
	}
	return found
}

// Probe checks that the cluster answers and that all that Watch cannot do without is allowed.
func (c *Cache) Probe(ctx context.Context) error {
	return c.probe(ctx, c.client.Deployments().Probe, c.client.ReplicaSets("").Probe, c.client.HPAs().Probe, c.client.Services().Probe)
}

func (c *Cache) probe(ctx context.Context, probes ...func(ctx context.Context, namespace string) error) error {
	for _, namespace := range c.namespaces {
		for _, probe := range probes {
			if err := probe(ctx, namespace); err != nil {
				return c.client.Explain(err)
			}
		}
	}
	return nil
}

// Watch keeps the cache current until ctx ends. The channel closes when it is filled.
func (c *Cache) Watch(ctx context.Context, on Handlers) <-chan struct{} {
	c.ctx, c.ownerChanged = ctx, on.Owner
	c.Pods.ctx, c.Pods.denied, c.Pods.watching = ctx, on.Denied, true
	filled := &countdown{zero: make(chan struct{})}
	defer filled.add()()
	on = c.signs.listen(on, filled.zero)
	c.watchRollables(ctx, on)
	go c.probePods(ctx, on.Denied)
	watchAll(ctx, "deployments", c.Deployments, c.client.Deployments(), c.namespaces, on.Deployment, on.Denied, filled)
	watchAll(ctx, "replicasets", c.ReplicaSets, c.client.ReplicaSets(""), c.namespaces, on.ReplicaSet, on.Denied, filled)
	watchAll(ctx, "horizontalpodautoscalers", c.HPAs, c.client.HPAs(), c.namespaces, on.HPA, on.Denied, filled)
	watchAll(ctx, "services", c.Services, c.client.Services(), c.namespaces, on.Service, on.Denied, filled)
	for _, namespace := range c.namespaces {
		c.watchScaledObjects(ctx, namespace, on.ScaledObject, filled.add())
	}
	return filled.zero
}

// watchAll starts an informer for each namespace, and counts filled down as each has its first list.
func watchAll[T kube.Object](ctx context.Context, name string, table *Table[T], from kube.Source[T], namespaces []string, changed func(old, now T), denied func(resource string), filled *countdown) {
	for _, namespace := range namespaces {
		done := filled.add()
		(&informer[T]{table: table, from: from, name: name, namespace: namespace, changed: changed, denied: denied, unreadChanged: func(err error) {
			if err == nil {
				done()
			}
		}}).start(ctx)
	}
}

func (c *Cache) watchRollables(ctx context.Context, on Handlers) {
	for kind, table := range c.Rollables {
		for _, namespace := range c.namespaces {
			(&optional[*kube.Rollable]{informer: informer[*kube.Rollable]{
				table: table, from: c.client.ListedRollables(kind), name: kube.ResourceName(kind), namespace: namespace, changed: on.Rollable, denied: on.Denied,
			}}).start(ctx)
		}
	}
}

// RollingNamespaces lists those that have an object of a rolling kind, some more than once.
func (c *Cache) RollingNamespaces() []string {
	all := c.Deployments.Namespaces()
	for _, table := range c.Rollables {
		all = append(all, table.Namespaces()...)
	}
	return all
}

// AwaitsTarget says that an autoscaler's target is a StatefulSet, and that those are yet to be listed.
func (c *Cache) AwaitsTarget(h *kube.HPA) bool {
	return h.Target().GroupKind() == kube.StatefulSetKind && OnItsWay(c.StatefulSets.Unread(h.Namespace))
}

// AwaitRight returns once a resource that [Handlers.Denied] has named may be read, or ctx ends.
func (c *Cache) AwaitRight(ctx context.Context, resource string) {
	probes := map[string]func(context.Context, string) error{
		"deployments": c.client.Deployments().Probe, "replicasets": c.client.ReplicaSets("").Probe, "horizontalpodautoscalers": c.client.HPAs().Probe,
		"services": c.client.Services().Probe, "pods": c.client.PodReports("").Probe, "events": c.client.Events().Probe,
	}
	for kind := range c.Rollables {
		probes[kube.ResourceName(kind)] = c.client.Rollables(kind).Probe
	}
	_ = retries.DelayFunc().Until(ctx, false, true, func(ctx context.Context) (bool, error) { return c.probe(ctx, probes[resource]) == nil, nil }) // it fails only with ctx
}

// probePods tells of a missing right at the start, since pods are not watched until something rolls.
func (c *Cache) probePods(ctx context.Context, denied func(resource string)) {
	if apierrors.IsForbidden(c.probe(ctx, c.client.PodReports("").Probe)) {
		denied("pods")
	}
}

// Observe is Watch for a command: it watches only Deployments and HPAs, and
// returns when it has them.
func (c *Cache) Observe(ctx context.Context, deployment func(old, now *kube.Deployment), hpa func(old, now *kube.HPA)) error {
	if err := c.probe(ctx, c.client.Deployments().Probe, c.client.HPAs().Probe); err != nil {
		return err
	}
	filled := &countdown{zero: make(chan struct{})}
	started := filled.add()
	watchAll(ctx, "deployments", c.Deployments, c.client.Deployments(), c.namespaces, deployment, nil, filled)
	watchAll(ctx, "horizontalpodautoscalers", c.HPAs, c.client.HPAs(), c.namespaces, hpa, nil, filled)
	started()
	select {
	case <-filled.zero:
		return nil
	case <-ctx.Done():
		return c.client.Explain(ctx.Err())
	}
}

// Load fills the cache once with what a command needs: Deployments and autoscalers,
// and owners as they are asked for while ctx lasts.
func (c *Cache) Load(ctx context.Context) error {
	var group errgroup.Group
	group.Go(func() error { return c.client.Explain(c.Deployments.load(ctx, c.client.Deployments(), c.namespaces)) })
	group.Go(func() error { return c.LoadAutoscalers(ctx) })
	return group.Wait()
}

// LoadServices adds the Services to a cache that is loaded once.
func (c *Cache) LoadServices(ctx context.Context) error {
	return c.Services.load(ctx, c.client.Services(), c.namespaces)
}

// countdown closes zero when all that was added is done.
type countdown struct {
	left atomic.Int32
	zero chan struct{}
}

func (c *countdown) add() (done func()) {
	c.left.Add(1)
	return sync.OnceFunc(func() {
		if c.left.Add(-1) == 0 {
			close(c.zero)
		}
	})
}
