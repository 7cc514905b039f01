package workload

import (
	"slices"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/keys"
)

// OrphanHPA returns the HPA's key if it bears our marks and no workload claims it.
func (c *Catalog) OrphanHPA(h *kube.HPA) (Key, bool) {
	if h == nil || !h.Paused() && h.Annotations[keys.Undo] == "" && h.Declared == "" || len(c.KeysOf(h.Namespace, h.Slot())) > 0 {
		return Key{}, false
	}
	// A garbled record names no coordinator, so it is left to the slot's shard.
	if _, err := record.Parse(h.Annotations[keys.Undo]); err != nil && h.Declared == "" && !c.InShard(h.Namespace, h.Slot()) {
		return Key{}, false
	}
	return orphanKey(h.Namespace, h.Kind(), h.Name), true
}

// OrphanDeployment is OrphanHPA for a Deployment that carries a record.
func (c *Catalog) OrphanDeployment(d *kube.Deployment) (Key, bool) {
	if d == nil || d.Annotations[keys.Undo] == "" || len(c.KeysOf(d.Namespace, d.Name)) > 0 {
		return Key{}, false
	}
	return orphanKey(d.Namespace, machine.KindSlot, d.Name), true
}

// gatherOrphan finds the slots of a handover that only its record describes.
func (c *Catalog) gatherOrphan(o *Objects, state machine.State) {
	namespace := o.Key.Namespace
	kind, name, _ := o.Key.orphan()
	var own string
	var annotations map[string]string
	h, d := c.cache.HPAs.Get(namespace, name), c.cache.Deployments.Get(namespace, name)
	if kind == machine.KindScaledObject {
		h = c.cache.ScaledObjects.Get(namespace, name)
	}
	switch {
	case state.Handover != nil:
		o.Names = state.Slots
		o.HPAs = c.cache.AutoscalersOf(namespace, o.Names[:]...)
		return
	case kind != machine.KindSlot:
		if _, ok := c.OrphanHPA(h); !ok {
			return
		}
		own, _ = record.SlotOf(h.Spec.ScaleTargetRef.Name)
		annotations, o.HPAs = h.Annotations, []*kube.HPA{h}
	default:
		if _, ok := c.OrphanDeployment(d); !ok {
			return
		}
		own, annotations = d.Name, d.Annotations
	}
	o.Names = [2]string{own}
	record, err := record.Parse(annotations[keys.Undo])
	pair := [2]string{min(record.From, record.To), max(record.From, record.To)}
	if err == nil && slices.Contains(pair[:], own) && (h == nil || kind == machine.KindSlot || h.Slot() != "") && c.vouched(namespace, own, pair, record.Plan) {
		o.Names, o.HPAs = pair, c.cache.AutoscalersOf(namespace, pair[:]...)
	}
}

// vouched says whether anything besides the record shows that two Deployments
// are one workload. Whoever may edit one object can write any record on it, and
// must not get another team's Deployment scaled that way.
func (c *Catalog) vouched(namespace, own string, pair [2]string, plan record.Plan) bool {
	name := pair[0]
	if name == own {
		name = pair[1]
	}
	mine, twin := c.cache.Deployments.Get(namespace, own), c.cache.Deployments.Get(namespace, name)
	switch {
	case twin == nil:
		return true
	case c.hasOwnTwin(namespace, name):
		return false
	case mine != nil && mine.Controller != nil && twin.Controller != nil:
		a, isSlot := milvusSlotOf(mine)
		if b, _ := milvusSlotOf(twin); isSlot {
			return a.workload() == b.workload()
		}
	}
	if label := twin.Labels.Get(keys.Workload); label != "" && (label != plan.Workload || mine == nil || mine.Labels.Get(keys.Workload) != "" && mine.Labels.Get(keys.Workload) != label) {
		return false
	}
	// The twin was scaled by us, and not for some other handover.
	others := []map[string]string{twin.Annotations}
	for _, h := range c.cache.AutoscalersOf(namespace, name) {
		others = append(others, h.Annotations)
	}
	shared := false
	for i, annotations := range others {
		record, err := record.Parse(annotations[keys.Undo])
		same := err == nil && record.Started.Equal(plan.Started) && (record.From == own || record.To == own)
		if !same && (i > 0 || err == nil) {
			return false
		}
		shared = shared || same
	}
	return shared || twin.Ours && !c.movedByOther(namespace, name, own)
}

// hasOwnTwin says whether a Deployment is in a workload that has both its slots.
// The other Deployment of an orphan is in none, and so is not one of them.
func (c *Catalog) hasOwnTwin(namespace, name string) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	key, claimed := c.claims[Key{namespace, name}]
	return claimed && len(c.members[key]) > 1
}

// movedByOther says whether some record pairs a Deployment with another than own.
func (c *Catalog) movedByOther(namespace, name, own string) bool {
	pairsElsewhere := func(annotations map[string]string) bool {
		record, err := record.Parse(annotations[keys.Undo])
		return err == nil && (record.From == name && record.To != own || record.To == name && record.From != own)
	}
	return slices.ContainsFunc(c.cache.HPAs.List(namespace), func(h *kube.HPA) bool { return pairsElsewhere(h.Annotations) }) ||
		slices.ContainsFunc(c.cache.Deployments.List(namespace), func(d *kube.Deployment) bool { return pairsElsewhere(d.Annotations) })
}
