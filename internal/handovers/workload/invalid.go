package workload

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/handover-dev/handover/fsm"
	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/output/status"
)

// Invalid lists the InvalidSettings that a coordinator would report in a namespace.
func (c *Catalog) Invalid(namespace string) []status.Finding {
	var findings []status.Finding
	for key := range c.keysIn(namespace) {
		findings = append(findings, c.Gather(key, fsm.State{}).Describe().Findings...)
	}
	return findings
}

// InvalidInFiles is Invalid with no cluster. An owner's word is missing there, so
// where one has a say only the annotations are judged.
func (c *Catalog) InvalidInFiles(namespace string, scaledObjects []*kube.ScaleInfo) []status.Finding {
	scaling := map[string][]config.Annotated{}
	for _, o := range scaledObjects {
		if target := o.Operator.Target; target.GroupKind() == kube.DeploymentKind {
			scaling[target.Name] = append(scaling[target.Name], config.Annotated{Kind: o.Kind, Name: o.Name, Annotations: o.Annotations})
		}
	}
	var findings []status.Finding
	for key := range c.keysIn(namespace) {
		c.mu.RLock()
		members, rules := c.members[key], c.rules
		c.mu.RUnlock()
		var annotated []config.Annotated
		owned := false
		for _, name := range members {
			slot := c.cache.Deployments.Get(namespace, name)
			claim, _ := rules.classify(slot)
			owned = owned || claim.operatorOf(slot) != nil
			annotated = slices.Concat(annotated, []config.Annotated{{Kind: string(fsm.KindSlot), Name: name, Annotations: slot.Annotations}}, scaling[name])
		}
		for _, h := range c.cache.AutoscalersOf(namespace, members...) {
			annotated = append(annotated, config.Annotated{Kind: string(h.Kind()), Name: h.Name, Annotations: h.Annotations})
		}
		var d Description
		if !owned {
			d = c.Gather(key, fsm.State{}).Describe()
		}
		if p := config.ReadAnnotations(annotated).Problem; p != nil {
			Objects{Key: key}.unfit(&d, status.Finding{Kind: p.Kind, Name: p.Name, Message: p.Message, Cure: "correct the annotation; no handover starts until then"})
		}
		findings = append(findings, d.Findings...)
	}
	return findings
}

func (c *Catalog) keysIn(namespace string) sets.Set[Key] {
	keys := sets.New[Key]()
	for _, d := range c.cache.Deployments.List(namespace) {
		keys.Insert(c.KeysOf(namespace, d.Name)...)
	}
	return keys
}
