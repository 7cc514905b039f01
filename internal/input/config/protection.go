package config

import (
	"errors"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
)

// ProtectionOf returns the first rule that protects a Deployment or StatefulSet, or nil.
func (c *Config) ProtectionOf(namespace, name string, set labels.Labels) *Rule {
	for i := range c.protections {
		if rule := &c.protections[i]; rule.Covers(namespace, name, set) {
			return rule
		}
	}
	return nil
}

// Covers says that a rule lists an object, or selects it.
func (r *Rule) Covers(namespace, name string, set labels.Labels) bool {
	return (r.Namespace == "" || r.Namespace == namespace) && (slices.Contains(r.Deployments, name) || r.Selector != nil && r.Selector.Matches(set))
}

// Protections are the rules that protect. They must not be changed.
func (c *Config) Protections() []Rule { return c.protections }

// ProtectsByRule says that some rule protects.
func (c *Config) ProtectsByRule() bool { return len(c.protections) > 0 }

// separateProtections leaves in Workloads only the rules that name pairs.
func (c *Config) separateProtections() {
	for i, rule := range c.Workloads {
		if rule.Protect = rule.Protect || len(rule.Deployments) == 1 && rule.namesOneToGuard(); rule.Protect {
			c.Workloads[i].Protect = true
			if rule.protectsNamespace() {
				rule.Name, rule.Selector = rule.Namespace, &Selector{labels.Everything()}
			} else if rule.Deployments == nil && rule.Selector == nil {
				rule.Deployments = []string{rule.Name}
			}
			c.protections, c.protectedAt = append(c.protections, rule), append(c.protectedAt, i)
		}
	}
	c.Workloads = slices.DeleteFunc(c.Workloads, func(rule Rule) bool { return rule.Protect })
}

// PlaceOf turns an index into Workloads into the rule's place in the file, where those that protect count too.
func (c *Config) PlaceOf(index int) int {
	for _, place := range c.protectedAt {
		if place <= index {
			index++
		}
	}
	return index
}

func (r *Rule) protectsNamespace() bool {
	return r.Protect && r.Namespace != "" && r.Name == "" && r.Deployments == nil && r.Selector == nil
}

func (r *Rule) checkProtection() error {
	if len(r.GroupBy) > 0 || r.Owner != nil || r.Service != "" || r.Autoscaler != nil {
		return at("protect", errors.New("such a rule protects each object by itself and names no pair, so it takes no groupBy, owner, service or autoscaler"))
	}
	if s := r.Settings; !reflect.DeepEqual(s, Settings{WarmUp: s.WarmUp, ProgressDeadline: s.ProgressDeadline, Settle: s.Settle, Steps: s.Steps, OnStall: s.OnStall}) {
		return at("protect", errors.New("of the settings, such a rule takes only steps, onStall, warmUp, progressDeadline and settle, since Kubernetes does the rolling"))
	}
	return nil
}

// Guards says that these settings ask for more than a protection. The rule may be nil.
func (r *Rule) Guards() bool { return r != nil && (r.Steps != nil || r.OnStall != nil) }

// namesOneToGuard says that a rule with no protect has the settings of a guarded rollout, and nothing that needs a pair.
func (r *Rule) namesOneToGuard() bool {
	return r.Guards() && r.Selector == nil && len(r.Deployments) < 2 && r.checkProtection() == nil
}

// GuardsByName says that a rule is for the Deployment of that name, unless it belongs to a pair.
func (r *Rule) GuardsByName(namespace, name string) bool {
	return r.Name == name && r.Deployments == nil && (r.Namespace == "" || r.Namespace == namespace) && r.namesOneToGuard()
}
