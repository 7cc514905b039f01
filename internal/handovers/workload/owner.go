package workload

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/handover"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// operator is how to read one workload's owner, from a rule or from a profile.
type operator struct {
	config.Owner
	// suspend is KeepOut for a while only, so a declared HPA stays.
	suspend []config.Condition
	// lookUp gives the value of each ${NAME}. For a rule, those are the Deployment's labels.
	lookUp func(name string) (string, bool)
	strips bool
	// nudge tells this workload's annotation from others on the same owner.
	nudge string
}

// operatorOf returns nil if no owner names the active slot.
func (c claim) operatorOf(d *kube.Deployment) *operator {
	switch {
	case c.source == FromMilvus:
		slot, _ := milvusSlotOf(d)
		return slot.operator()
	case c.rule != nil && c.rule.Owner != nil:
		return &operator{Owner: *c.rule.Owner, lookUp: d.Labels.Lookup, nudge: fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(c.key.Name)))}
	}
	return nil
}

// resourceFor takes the version from the Deployment's own reference.
func (op *operator) resourceFor(d *kube.Deployment) (kube.Resource, bool) {
	if d.Controller == nil {
		return kube.Resource{}, false
	}
	resource := schema.ParseGroupResource(op.Resource)
	version, err := schema.ParseGroupVersion(d.Controller.APIVersion)
	return resource.WithVersion(version.Version), err == nil && version.Group == resource.Group
}

// ownerReader reads values off an owner, for one workload.
type ownerReader struct {
	owner  *kube.Custom
	lookUp func(name string) (string, bool)
	// tree is untyped because a rule may name any field of any kind.
	tree any
}

func (r *ownerReader) read(v config.Value) string {
	expand := func(text string) string { return config.Expand(text, r.lookUp) }
	switch {
	case v.Label != "":
		return r.owner.Labels[expand(v.Label)]
	case v.Annotation != "":
		return r.owner.Annotations[expand(v.Annotation)]
	}
	if r.tree == nil {
		_ = json.Unmarshal(r.owner.JSON, &r.tree) // it was encoded from such a tree
	}
	path, err := config.FieldPath(expand(v.Field))
	var text strings.Builder
	// A path that does not fit the object is as good as absent.
	if err != nil || path.Execute(&text, r.tree) != nil || text.String() == "null" || text.String() == "<nil>" {
		return ""
	}
	return text.String()
}

func (r *ownerReader) anyHolds(conditions ...config.Condition) bool {
	return slices.ContainsFunc(conditions, func(c config.Condition) bool { return c.Holds(r.read(c.Value)) })
}

// describeOwner adds the owner's word, and returns what is wrong with it.
func (o Objects) describeOwner(d *Description, first *kube.Deployment, op *operator) (problem string) {
	d.Named = ""
	switch {
	case o.ownerName == "":
		return fmt.Sprintf("%s has no controller of the resource %s", first.Name, op.Resource)
	case o.OwnerError != nil:
		// Nobody can say where the replicas belong, but no HPA may stay paused for that.
		d.Owner, d.Hold, d.dormant = &handover.Owner{Scales: op.Scales, Strips: op.strips}, "its owner cannot be read", true
		return ""
	case o.Owner == nil:
		d.Released = true
		return ""
	}
	r := &ownerReader{owner: o.Owner, lookUp: op.lookUp}
	d.Owner = &handover.Owner{Object: o.Owner.Object(machine.KindOwner), Scales: op.Scales, Strips: op.strips}
	if op.Rolling != nil {
		d.Owner.Rolling, d.Owner.NudgeKey = r.anyHolds(*op.Rolling), keys.Drained+"-"+op.nudge
		d.Owner.Nudge = o.Owner.Annotations[d.Owner.NudgeKey]
	}
	out, suspended := o.Owner.Deleting || r.anyHolds(op.KeepOut...), r.anyHolds(op.suspend...)
	d.Released, d.dormant = d.Released || out || suspended, suspended && !out
	active := r.read(op.Active)
	if d.Named = o.slotNamed(active, config.Expand(op.SlotLabel, op.lookUp)); d.Named == "" && o.Names[1] != "" {
		place := config.Expand(cmp.Or(op.Active.Field, op.Active.Label, op.Active.Annotation), op.lookUp)
		return fmt.Sprintf("%s of %s is %q, which names neither %s nor %s", place, o.Owner.Name, plaintext.Clip(active), o.Names[0], o.Names[1])
	}
	return ""
}

// slotNamed returns the one slot that a value stands for, or "".
func (o Objects) slotNamed(value, label string) string {
	if slices.Contains(o.Names[:], value) && label == "" || value == "" {
		return value
	}
	var matches []string
	for i, d := range o.Slots {
		// A deleted slot has no label left, and is known by its name alone.
		if label != "" && d != nil && d.Labels.Get(label) == value || (label == "" || d == nil) && strings.HasSuffix(o.Names[i], "-"+value) {
			matches = append(matches, o.Names[i])
		}
	}
	if len(matches) != 1 {
		return ""
	}
	return matches[0]
}
