package workload

import (
	"slices"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/kubewrite"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/keys"
)

// Objects are the objects of one workload.
type Objects struct {
	Key Key
	// Slots has nil for a Deployment that does not exist.
	Slots [2]*kube.Deployment
	Names [2]string
	HPAs  []*kube.HPA
	// Owner is the operator's object, of the kind OwnerResource. OwnerError says
	// why it is unknown.
	Owner         *kube.Custom
	OwnerResource kube.Resource
	OwnerError    error
	// StaleOwner says why Owner is only what the cache has.
	StaleOwner error
	// PodsListed says that the pods were counted at the API server.
	PodsListed bool

	rules *rules
	// quiet says that the pause was confirmed at an earlier look.
	quiet bool
	// cut is [machine.State.MayGetLatePods], and lagging what Refresh found out about such a slot.
	cut       func(slot string, spec int32) bool
	lagging   [2]bool
	readError string
	members   []string
	pods      [2]*kube.PodCount
	releases  [2][]*kube.ReplicaSet
	services  [2][]*kube.Service
	ownerName string
	// service is the one named serviceName, which is to be switched.
	service     *kube.Service
	serviceName string
	freeName    string
}

// Gather collects a workload's objects from the cache. The state names slots
// that have since been deleted or unlabelled.
func (c *Catalog) Gather(key Key, state machine.State) Objects {
	c.mu.RLock()
	o := Objects{Key: key, rules: c.rules, members: c.members[key], cut: state.MayGetLatePods, quiet: state.Handover != nil && state.Handover.PauseProven}
	c.mu.RUnlock()
	if key.IsOrphan() {
		c.gatherOrphan(&o, state)
	} else {
		o.Names, o.freeName = c.chooseSlots(o, state), c.freeHPAName(key)
		o.HPAs = c.cache.AutoscalersOf(key.Namespace, o.Names[:]...)
	}
	for i, name := range o.Names {
		d := c.cache.Deployments.Get(key.Namespace, name)
		if d == nil {
			continue
		}
		o.Slots[i], o.releases[i], o.services[i] = d, c.cache.ReplicaSets.Find(key.Namespace, name), c.cache.ServicesOf(d)
	}
	o.pods = c.cache.Pods.Count(key.String(), o.Slots)
	first, claim := o.claim()
	if op := claim.operatorOf(first); op != nil {
		if resource, owned := op.resourceFor(first); owned {
			c.gatherOwner(&o, resource, first.Controller.Name)
		}
	}
	if claim.rule != nil && claim.rule.Service != "" {
		o.serviceName, o.service = claim.rule.Service, c.cache.Services.Get(key.Namespace, claim.rule.Service)
	}
	return o
}

func (c *Catalog) gatherOwner(o *Objects, resource kube.Resource, name string) {
	o.OwnerResource, o.ownerName = resource, name
	o.Owner, o.OwnerError = c.cache.Owner(resource, o.Key.Namespace, name)
}

// claim is that of the first slot that belongs to the workload.
func (o Objects) claim() (*kube.Deployment, claim) {
	for _, d := range o.Slots {
		if d == nil {
			continue
		}
		if claim, ok := o.rules.classify(d); ok && claim.key == o.Key {
			return d, claim
		}
	}
	return nil, claim{}
}

func (c *Catalog) chooseSlots(o Objects, state machine.State) [2]string {
	if state.Handover != nil || len(o.members) == 0 {
		return state.Slots
	}
	first := c.cache.Deployments.Get(o.Key.Namespace, o.members[0])
	if first != nil {
		if claim, _ := o.rules.classify(first); claim.source == FromRule && len(claim.rule.Deployments) == 2 {
			return [2]string(claim.rule.Deployments)
		}
	}
	if len(o.members) == 2 {
		return [2]string(o.members)
	}
	// A pair that the store or a record knows outlasts the deletion of one slot,
	// and the arrival of a third.
	for _, pair := range append(c.recordedPairs(o), state.Slots) {
		gone := func(name string) bool { return name != "" && c.cache.Deployments.Get(o.Key.Namespace, name) == nil }
		in := func(name string) bool { return slices.Contains(o.members, name) }
		if in(pair[0]) && (in(pair[1]) || gone(pair[1])) || gone(pair[0]) && in(pair[1]) {
			return pair
		}
	}
	return [2]string{o.members[0]}
}

func (c *Catalog) recordedPairs(o Objects) [][2]string {
	var pairs [][2]string
	add := func(annotations map[string]string) {
		if record, err := record.Parse(annotations[keys.Undo]); err == nil {
			pairs = append(pairs, [2]string{min(record.From, record.To), max(record.From, record.To)})
		}
	}
	for _, h := range c.cache.AutoscalersOf(o.Key.Namespace, o.members...) {
		add(h.Annotations)
	}
	for _, name := range o.members {
		if d := c.cache.Deployments.Get(o.Key.Namespace, name); d != nil {
			add(d.Annotations)
		}
	}
	return pairs
}

// Existing lists the slots that exist.
func (o Objects) Existing() []*kube.Deployment {
	return slices.DeleteFunc(slices.Clone(o.Slots[:]), func(d *kube.Deployment) bool { return d == nil })
}

// Generations has zero for a slot that does not exist.
func (o Objects) Generations() (generations [2]int64) {
	for i, d := range o.Slots {
		if d != nil {
			generations[i] = d.Generation
		}
	}
	return generations
}

// Target says where a write to one of the objects goes.
func (o Objects) Target(object machine.Object) kubewrite.Target {
	target := kubewrite.Target{Resource: o.OwnerResource, Namespace: o.Key.Namespace, Object: object}
	switch object.Kind {
	case machine.KindSlot:
		target.Resource = kube.DeploymentResource
	case machine.KindService:
		target.Resource = kube.ServiceResource
	case machine.KindAutoscaler, machine.KindScaledObject:
		if i := slices.IndexFunc(o.HPAs, func(h *kube.HPA) bool { return h.UID == object.UID }); i >= 0 {
			target.Autoscaler = o.HPAs[i]
		}
		if target.Resource = kube.HPAResource; object.Kind == machine.KindScaledObject {
			target.Resource = kube.ScaledObjectResource
		}
	case machine.KindOwner:
	}
	return target
}
