package workload

import (
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/keys"
)

// rules is a config, indexed for classifying Deployments.
type rules struct {
	config *config.Config
	// shard is the Deployments that are this coordinator's.
	shard        labels.Selector
	byDeployment map[Key]*config.Rule
	byName       map[Key]*config.Rule
	byService    map[string][]*config.Rule
	selectors    []*config.Rule
}

func indexRules(c *config.Config, shard labels.Selector) *rules {
	r := &rules{config: c, shard: shard, byDeployment: map[Key]*config.Rule{}, byName: map[Key]*config.Rule{}, byService: map[string][]*config.Rule{}}
	for i := range c.Workloads {
		rule := &c.Workloads[i]
		for _, name := range rule.Deployments {
			r.byDeployment[Key{rule.Namespace, name}] = rule
		}
		if rule.Service != "" {
			r.byService[rule.Service] = append(r.byService[rule.Service], rule)
		}
		if rule.Selector != nil {
			r.selectors = append(r.selectors, rule)
		} else {
			r.byName[Key{rule.Namespace, rule.Name}] = rule
		}
	}
	return r
}

func lookUp(index map[Key]*config.Rule, namespace, name string) *config.Rule {
	if rule := index[Key{namespace, name}]; rule != nil {
		return rule
	}
	return index[Key{Name: name}]
}

// Source is what names a workload.
type Source string

// The sources.
const (
	FromLabel  Source = "label"
	FromRule   Source = "rule"
	FromMilvus Source = "milvus"
	FromRecord Source = "record"
)

// claim is a Deployment's place in a workload.
type claim struct {
	key    Key
	source Source
	rule   *config.Rule
}

// classify asks the profile first, since only it knows when the operator
// scales a Deployment itself; then the rules; then the label.
func (r *rules) classify(d *kube.Deployment) (claim, bool) {
	if !r.shard.Matches(d.Labels) {
		return claim{}, false
	}
	return r.classifyInAnyShard(d)
}

func (r *rules) classifyInAnyShard(d *kube.Deployment) (claim, bool) {
	if slot, ok := milvusSlotOf(d); ok && r.config.HasProfile(config.ProfileMilvus) {
		return claim{Key{d.Namespace, slot.workload()}, FromMilvus, nil}, true
	}
	if rule := lookUp(r.byDeployment, d.Namespace, d.Name); rule != nil {
		return claim{Key{d.Namespace, rule.Name}, FromRule, rule}, true
	}
	for _, rule := range r.selectors {
		if name, ok := groupName(rule, d); ok {
			return claim{Key{d.Namespace, name}, FromRule, rule}, true
		}
	}
	if name := d.Labels.Get(keys.Workload); name != "" {
		return claim{Key{d.Namespace, name}, FromLabel, lookUp(r.byName, d.Namespace, name)}, true
	}
	return claim{}, false
}

// groupName is the rule's name and the values of its groupBy labels, joined by hyphens.
func groupName(rule *config.Rule, d *kube.Deployment) (string, bool) {
	if rule.Namespace != "" && rule.Namespace != d.Namespace || !rule.Selector.Matches(d.Labels) {
		return "", false
	}
	var parts []string
	if rule.Name != "" {
		parts = append(parts, rule.Name)
	}
	for _, label := range rule.GroupBy {
		value := d.Labels.Get(label)
		if value == "" {
			return "", false
		}
		parts = append(parts, value)
	}
	return strings.Join(parts, "-"), true
}

// NamedByRule says that a rule of the config puts a Deployment in a workload.
func NamedByRule(c *config.Config, d *kube.Deployment) bool {
	claim, _ := indexRules(c, labels.Everything()).classify(d)
	return claim.source == FromRule
}
