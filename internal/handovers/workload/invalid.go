package workload

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

const annotationCure = "correct the annotation; no handover starts until then"

// check finds the faults in how a workload is described.
func (o Objects) check(d *Description, first *kube.Deployment, declared config.Declared, settings config.Settings) {
	if p := declared.Problem; p != nil {
		o.unfit(d, status.Finding{Kind: p.Kind, Name: p.Name, Message: p.Message, Cure: annotationCure})
	}
	invalid := func(message, cure string) {
		o.unfit(d, status.Finding{Kind: string(machine.KindSlot), Name: first.Name, Message: message, Cure: cure})
	}
	if err := settings.Check(); err != nil {
		invalid(err.Error(), annotationCure)
	}
	if len(o.members) > 2 {
		invalid(fmt.Sprintf("a workload is two Deployments, but %d are named: %s", len(o.members), plaintext.Clip(strings.Join(o.members, ", "))),
			"remove the label from the others, or narrow the rule with groupBy")
	}
	switch {
	case declared.Active == "":
	case d.Owner != nil:
		if declared.Active != d.Named {
			invalid(fmt.Sprintf("%s names %q, but %s names %s", keys.Active, plaintext.Clip(declared.Active), d.Owner.Name, d.Named), annotationCure)
		}
	case !slices.Contains(o.Names[:], declared.Active):
		d.Named = ""
		if o.Names[1] != "" {
			invalid(fmt.Sprintf("%s names %q, which is neither %s nor %s", keys.Active, plaintext.Clip(declared.Active), o.Names[0], o.Names[1]), annotationCure)
		}
	}
}

func (o Objects) unfit(d *Description, finding status.Finding) {
	finding.Namespace, finding.Workload, finding.Finding = o.Key.Namespace, o.Key.Name, string(machine.InvalidSettings)
	if d.Unfit == nil {
		d.Unfit = &machine.Stall{Reason: machine.InvalidSettings, Message: finding.Message, Next: finding.Cure}
		d.Findings = append(d.Findings, finding)
	}
}

// Invalid lists the InvalidSettings that a coordinator would report in a namespace.
func (c *Catalog) Invalid(namespace string) []status.Finding {
	var findings []status.Finding
	for key := range c.keysIn(namespace) {
		findings = append(findings, c.Gather(key, machine.State{}).Describe().Findings...)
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
			annotated = slices.Concat(annotated, []config.Annotated{{Kind: string(machine.KindSlot), Name: name, Annotations: slot.Annotations}}, scaling[name])
		}
		for _, h := range c.cache.AutoscalersOf(namespace, members...) {
			annotated = append(annotated, config.Annotated{Kind: string(h.Kind()), Name: h.Name, Annotations: h.Annotations})
		}
		var d Description
		if !owned {
			d = c.Gather(key, machine.State{}).Describe()
		}
		if p := config.ReadAnnotations(annotated).Problem; p != nil {
			Objects{Key: key}.unfit(&d, status.Finding{Kind: p.Kind, Name: p.Name, Message: p.Message, Cure: annotationCure})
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
