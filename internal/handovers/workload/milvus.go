package workload

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/input/config"
)

//go:embed milvus.yaml
var milvusYAML []byte

var milvusProfile = config.MustParseProfile("milvus.yaml", milvusYAML)

// milvusSlot is what the operator's labels say of a Deployment.
type milvusSlot struct{ instance, component, group, id string }

func milvusSlotOf(d *kube.Deployment) (milvusSlot, bool) {
	if d.Controller == nil || d.Controller.Kind != "Milvus" || !strings.HasPrefix(d.Controller.APIVersion, "milvus.io/") {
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

// key is the operator's name for this component and group, in its annotations and labels.
func (s milvusSlot) key() string {
	if s.group == "" {
		return s.component
	}
	sum := sha256.Sum256([]byte(s.group))
	return fmt.Sprintf("%s-%x", s.component, sum[:8])
}

func (s milvusSlot) field() config.MilvusComponent {
	for _, field := range config.MilvusComponents {
		if strings.EqualFold(string(field), s.component) {
			return field
		}
	}
	return config.MilvusComponent(s.component)
}

func (s milvusSlot) operator() *operator {
	return &operator{Owner: milvusProfile.Owner, suspend: milvusProfile.Suspend, lookUp: s.lookUp, strips: s.group != "", nudge: s.key()}
}

// lookUp gives the value of a ${NAME} in milvus.yaml.
func (s milvusSlot) lookUp(name string) (string, bool) {
	spec := "spec.components." + string(s.field())
	// A component's own pair is superseded by groups, and a group's count by its own HPA.
	scaled, supersededBy := spec, spec+".groups[0].name"
	if s.group != "" {
		scaled = fmt.Sprintf("%s.groups[?(@.name==%q)]", spec, s.group)
		supersededBy = scaled + ".hpa"
	}
	value, known := map[string]string{"component": s.component, "key": s.key(), "spec": spec, "scaled": scaled, "supersededBy": supersededBy}[name]
	return value, known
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
