package workload

import (
	"maps"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/handover"
	"github.com/handover-dev/handover/internal/fsm/machine"
)

// traffic describes the Service that the workload's rule has switched.
func (o Objects) traffic() *handover.Traffic {
	s := o.service
	if s == nil {
		return &handover.Traffic{Object: machine.Object{Kind: machine.KindService, Name: o.serviceName}, Missing: true}
	}
	t := &handover.Traffic{Object: s.Object(machine.KindService), Writer: s.Writer, Ours: s.Ours}
	for i, d := range o.Slots {
		if d != nil {
			t.Selects[i], t.Selectors[i] = s.Selector.Selects(d.PodLabels), string(selectorFor(s.Selector, d, o.Slots[1-i]))
		}
	}
	return t
}

// selectorFor changes a selector as little as it can, so that it selects the
// pods of one Deployment and not its twin's. It is empty if none does.
func selectorFor(current kube.Labels, d, twin *kube.Deployment) kube.Labels {
	selector := map[string]string{}
	complete := true
	for key := range current.All() {
		value, has := d.PodLabels.Lookup(key)
		if complete = complete && has; has {
			selector[key] = value
		}
	}
	apart := func() bool {
		return len(selector) > 0 && (twin == nil || !kube.LabelsOf(selector).Selects(twin.PodLabels))
	}
	// With a key dropped, what is left might select other workloads' pods too.
	if !complete || !apart() {
		own, err := labels.ConvertSelectorToLabelsMap(d.Selector)
		if err != nil {
			// It has expressions, which a Service cannot take.
			return ""
		}
		maps.Copy(selector, own)
	}
	if !apart() {
		return ""
	}
	return kube.LabelsOf(selector)
}

// Switching lists a namespace's workloads whose rule names a Service.
func (c *Catalog) Switching(namespace, service string) []Key {
	c.mu.RLock()
	defer c.mu.RUnlock()
	var keys []Key
	for _, rule := range c.rules.byService[service] {
		keys = append(keys, Key{namespace, rule.Name})
	}
	return keys
}
