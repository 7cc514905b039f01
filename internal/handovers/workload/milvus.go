package workload

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/handover-dev/handover/fsm"
	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/input/config"
)

var milvusResource = kube.Resource{Group: "milvus.io", Version: "v1beta1", Resource: "milvuses"}

// milvusSettings suit query nodes, which hand their segments over one pod at a
// time and may take an hour each.
func milvusSettings() fsm.Settings {
	settings := config.Builtin
	settings.MaxSurge = fsm.Amount{Value: 100, Percent: true}
	settings.DrainStep, settings.DrainDeadline = 1, 90*time.Minute
	return settings
}

// milvusSlot is what the operator's labels say of a Deployment.
type milvusSlot struct{ instance, component, group, id string }

func milvusSlotOf(d *kube.Deployment) (milvusSlot, bool) {
	if d.Controller == nil || d.Controller.Kind != "Milvus" || !strings.HasPrefix(d.Controller.APIVersion, milvusResource.Group+"/") {
		return milvusSlot{}, false
	}
	slot := milvusSlot{instance: d.Controller.Name, component: d.Labels.Get("app.kubernetes.io/component"), group: d.Labels.Get("milvus.io/deployment-group")}
	slot.id = d.Labels.Get("milvus.io/" + slot.component + "-group-id")
	return slot, slot.id != ""
}

// MilvusPair names the pair in which the Milvus operator keeps a Deployment,
// whether or not the profile is on. It is empty for other Deployments.
func MilvusPair(d *kube.Deployment) string {
	if slot, ok := milvusSlotOf(d); ok {
		return slot.workload()
	}
	return ""
}

// workload is the slots' name without the final -0 or -1.
func (s milvusSlot) workload() string {
	return strings.TrimSuffix(s.instance+"-milvus-"+s.component+"-"+s.group, "-")
}

// key prefixes the operator's annotation and label for this component and group.
func (s milvusSlot) key() string {
	if s.group == "" {
		return "milvus.io/" + s.component
	}
	sum := sha256.Sum256([]byte(s.group))
	return fmt.Sprintf("milvus.io/%s-%x", s.component, sum[:8])
}

func (s milvusSlot) field() config.MilvusComponent {
	for _, field := range config.MilvusComponents {
		if strings.EqualFold(string(field), s.component) {
			return field
		}
	}
	return config.MilvusComponent(s.component)
}

// operator puts the profile in the terms of a rule's owner. The operator leaves
// the count to others only with replicas at -1; otherwise it undoes every write.
func (s milvusSlot) operator() *operator {
	const all = "spec.components."
	is := func(field, value string) config.Condition {
		return config.Condition{Value: config.Value{Field: field}, Equals: &value}
	}
	has := func(field string) config.Condition { return config.Condition{Value: config.Value{Field: field}} }
	component := all + string(s.field())
	scaled, other := component, component+".groups[0].name"
	if s.group != "" {
		scaled = fmt.Sprintf("%s.groups[?(@.name==%q)]", component, s.group)
		other = scaled + ".hpa"
	}
	return &operator{
		Owner: config.Owner{
			Resource: milvusResource.GroupResource().String(), Scales: true,
			// The annotation alone names the active slot: rolling ids repeat, and
			// after a rollback the newer ReplicaSet is the idle one.
			Active: config.Value{Annotation: s.key() + "-current-group-id"}, SlotLabel: "milvus.io/" + s.component + "-group-id",
			Rolling: &config.Condition{Value: config.Value{Label: s.key() + "-rolling-id"}},
			KeepOut: []config.Condition{
				{Value: config.Value{Field: scaled + ".replicas"}, NotEquals: new("-1")},
				is(all+"imageUpdateMode", "force"), has(component + ".hpa"), has(other),
			},
		},
		suspend: []config.Condition{
			is(all+"paused", "true"), is(all+"enableManualMode", "true"), is(component+".paused", "true"),
			{Value: config.Value{Annotation: "milvus.io/pause-reconcile"}, Equals: new("true")},
		},
		strips: s.group != "", nudge: strings.TrimPrefix(s.key(), "milvus.io/"),
	}
}

// describeMilvus applies the profile's selector, and returns the component's settings.
func (o Objects) describeMilvus(d *Description, first *kube.Deployment) config.Settings {
	slot, _ := milvusSlotOf(first)
	profile := o.rules.config.Milvus
	if profile == nil || o.Owner == nil {
		return config.Settings{}
	}
	if profile.Selector != nil && !profile.Selector.Matches(labels.Set(o.Owner.Labels)) {
		d.Released, d.dormant = true, false
	}
	component := profile.Components[slot.field()]
	d.autoscaler = component.Autoscaler
	return component.Settings
}
