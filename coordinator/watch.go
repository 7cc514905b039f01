package coordinator

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/kubecache"
	"github.com/handover-dev/handover/internal/handovers/guarded"
	"github.com/handover-dev/handover/internal/handovers/workload"
)

// handlers queue the workloads that a change concerns.
func (c *coordinator) handlers() kubecache.Handlers {
	return kubecache.Handlers{
		Deployment: func(old, now *kube.Deployment) {
			for _, d := range present(old, now) {
				c.enqueue(c.catalog.Classify(d.Namespace, d.Name)...)
				c.targetChanged(d.Namespace, d.Name)
			}
			if old == nil || now == nil {
				c.objectsCameOrWent()
			}
			if old == nil || now == nil || old.Labels != now.Labels {
				c.wakeRules()
			}
			if key, ok := c.catalog.OrphanDeployment(now); ok {
				c.enqueue(key)
			}
		},
		ReplicaSet: func(old, now *kube.ReplicaSet) {
			for _, r := range present(old, now) {
				c.enqueue(c.catalog.KeysOf(r.Namespace, r.Deployment)...)
				if key := guarded.KeyOf(r.Namespace, r.Deployment); c.hasEntry(key) {
					c.enqueue(key)
				}
			}
		},
		HPA:          c.autoscalerChanged,
		ScaledObject: c.autoscalerChanged,
		Service: func(old, now *kube.Service) {
			if old == nil || now == nil || old.Selector != now.Selector {
				s := present(old, now)[0]
				c.enqueue(append(c.catalog.InFlight(s.Namespace), c.catalog.Switching(s.Namespace, s.Name)...)...)
			}
		},
		Rollable: func(old, now *kube.Rollable) {
			if old == nil || now == nil {
				c.objectsCameOrWent()
			}
			s := cmp.Or(now, old)
			if s.Kind != kube.StatefulSetKind.Kind {
				return
			}
			c.targetChanged(s.Namespace, s.Key())
			if c.catalog.Config().ProtectsByRule() {
				c.wakeRules()
			}
		},
		Owner: func(namespace, name string) {
			if name == "" {
				c.enqueueAll()
				return
			}
			for _, d := range c.cache.Deployments.Find(namespace, name) {
				c.enqueue(c.catalog.KeysOf(d.Namespace, d.Name)...)
			}
		},
	}
}

func (c *coordinator) autoscalerChanged(old, now *kube.HPA) {
	for _, h := range present(old, now) {
		c.enqueue(c.catalog.KeysOf(h.Namespace, h.Slot())...)
		if old == nil || now == nil || !maps.Equal(old.Annotations, now.Annotations) || !reflect.DeepEqual(old.Spec, now.Spec) {
			c.wakeGuard(h.Namespace, h.Slot())
		}
		if key, ok := c.catalog.OrphanHPA(h); ok {
			c.enqueue(key)
		}
		// KEDA's HPA has the values by which its ScaledObject's load is judged.
		if c.cache.IsKedas(h) {
			h = cmp.Or(c.cache.ScaledObjects.Get(h.Namespace, h.Controller.Name), h)
		}
		c.wakeProtections(h)
	}
}

// cached is an object that a handler hears of.
type cached interface {
	kube.Deployment | kube.ReplicaSet | kube.HPA | kube.Service | kube.Rollable
}

func present[T cached](objects ...*T) []*T {
	return slices.DeleteFunc(objects, func(object *T) bool { return object == nil })
}

func (c *coordinator) enqueue(keys ...workload.Key) {
	for _, key := range keys {
		c.queue.Add(key)
	}
}

func (c *coordinator) enqueueAll() {
	c.entriesMu.Lock()
	known := slices.Collect(maps.Keys(c.entries))
	c.entriesMu.Unlock()
	c.enqueue(append(known, c.catalog.Keys()...)...)
	c.wakeProtections(c.cache.Autoscalers("")...)
	for _, d := range c.cache.Deployments.List("") {
		c.wakeGuard(d.Namespace, d.Name)
	}
	for _, other := range c.controllers {
		other.WakeAll()
	}
}
