package workload

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/input/spelling"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

const (
	findingRuleMatchesNothing = "RuleMatchesNothing"
	// mostExplained bounds the work: each explanation looks at every Deployment.
	mostExplained = 100
)

// Miss is a rule that applies to no Deployment, or names one that does not exist.
type Miss struct {
	// Rule stays the same when other rules are added or removed.
	Rule string
	status.Finding
}

// Unmatched lists the rules that miss, given the watched namespaces or none for
// all. A Deployment of another shard is a match, since shards may share a config.
func (c *Catalog) Unmatched(watched []string) []Miss {
	c.mu.RLock()
	r := c.rules
	c.mu.RUnlock()
	if len(r.config.Workloads) == 0 {
		return nil
	}
	return r.unmatched(c.cache.Deployments.List(""), watched)
}

// claimed is a Deployment, with the claim on it or the zero one.
type claimed struct {
	*kube.Deployment
	claim
}

func (r *rules) unmatched(deployments []*kube.Deployment, watched []string) (misses []Miss) {
	var all []claimed
	matches := map[*config.Rule]sets.Set[string]{}
	for _, d := range deployments {
		claim, _ := r.classifyInAnyShard(d)
		all = append(all, claimed{d, claim})
		if matches[claim.rule] == nil {
			matches[claim.rule] = sets.New[string]()
		}
		matches[claim.rule].Insert(d.Name)
	}
	// In order, so that the same cluster always gives the same words.
	slices.SortFunc(all, func(a, b claimed) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	for i := range r.config.Workloads {
		rule := &r.config.Workloads[i]
		absent := slices.DeleteFunc(slices.Clone(rule.Deployments), matches[rule].Has)
		guardsOne := rule.Guards() && len(matches[rule]) == 0 && slices.ContainsFunc(all, func(d claimed) bool { return d.key.Name == "" && rule.GuardsByName(d.Namespace, d.Name) })
		if len(matches[rule]) > 0 && len(absent) == 0 || guardsOne {
			continue
		}
		why := explanation{cause: "it matches no Deployment."}
		if len(misses) < mostExplained {
			why = search{rule, absent, all, watched}.explain()
		}
		misses = append(misses, why.miss(rule, r.config.PlaceOf(i), len(matches[rule]) > 0))
	}
	return misses
}

// explanation is why a rule misses.
type explanation struct {
	cause string
	// meant is the Deployment that the rule was probably written for, if any.
	meant *claimed
}

func (e explanation) miss(rule *config.Rule, index int, inPart bool) Miss {
	place, effect := fmt.Sprintf("workloads[%d]", index), "has no effect"
	if inPart {
		effect = "matches only in part"
	}
	f := MissOf(rule, plaintext.Clip(fmt.Sprintf("%s in the config %s: %s", place, effect, e.cause)))
	f.Name = cmp.Or(rule.Name, place)
	// It is shown where its author will look, even if the namespace is what was mistyped.
	if e.meant != nil {
		f.Namespace, f.Workload = e.meant.Namespace, cmp.Or(e.meant.key.Name, rule.Name)
	}
	return f
}

// MissOf is the finding on a rule that misses.
func MissOf(rule *config.Rule, message string) Miss {
	return Miss{Rule: fmt.Sprintln(rule.Namespace, rule.Name, rule.Deployments, rule.Selector, rule.GroupBy, rule.Protect), Finding: status.Finding{
		Finding: findingRuleMatchesNothing, Kind: "Rule", Namespace: rule.Namespace, Name: rule.Name, Workload: rule.Name,
		Message: message, Cure: "correct the rule or remove it; the config is read again with no restart",
	}}
}

// search looks for the reason why one rule misses.
type search struct {
	rule *config.Rule
	// absent is those of the rule's Deployments that it does not have.
	absent  []string
	all     []claimed
	watched []string
}

func (s search) explain() explanation {
	var here, elsewhere []claimed
	for _, d := range s.all {
		if s.rule.Namespace == "" || s.rule.Namespace == d.Namespace {
			here = append(here, d)
		} else if s.names(d) && d.rule == nil {
			elsewhere = append(elsewhere, d)
		}
	}
	if i := slices.IndexFunc(here, s.names); i >= 0 {
		return s.passedOver(here[i])
	}
	if len(here) == 0 && s.rule.Namespace != "" {
		cause := fmt.Sprintf("the namespace %q has no Deployments", s.rule.Namespace)
		if len(s.watched) > 0 && !slices.Contains(s.watched, s.rule.Namespace) {
			cause = fmt.Sprintf("this coordinator does not watch the namespace %q", s.rule.Namespace)
		}
		return suggest(cause, s.rule.Namespace, elsewhere, func(d claimed) []string { return []string{d.Namespace} })
	}
	why := s.mistyped(here)
	if why.meant == nil && len(elsewhere) > 0 {
		why.cause += fmt.Sprintf(" That is in the namespace %q; it would match in %q.", s.rule.Namespace, elsewhere[0].Namespace)
	}
	return why
}

// names says whether the rule asks for a Deployment that it does not have, in whatever namespace.
func (s search) names(d claimed) bool {
	switch {
	case s.rule.Selector != nil:
		return s.rule.Selector.Matches(d.Labels)
	case s.rule.Deployments != nil:
		return slices.Contains(s.absent, d.Name)
	}
	return d.key.Name == s.rule.Name || d.Labels.Get(keys.Workload) == s.rule.Name
}

// passedOver explains why a Deployment that the rule names is not the rule's.
func (s search) passedOver(d claimed) explanation {
	for _, label := range s.rule.GroupBy {
		if d.Labels.Get(label) == "" {
			why := suggest(fmt.Sprintf("the Deployment %s lacks the groupBy label %q", d.Name, label), label, []claimed{d}, labelKeys)
			return explanation{why.cause, &d}
		}
	}
	rival := "another rule"
	if d.source == FromMilvus {
		rival = "the Milvus profile"
	}
	return explanation{fmt.Sprintf("%s takes the Deployment %s first, for the workload %s.", rival, d.Name, d.key.Name), &d}
}

// mistyped suggests only what no rule has, since the neighbour of a name that is in use is seldom a slip.
func (s search) mistyped(here []claimed) explanation {
	free := slices.DeleteFunc(slices.Clone(here), func(d claimed) bool { return d.rule != nil || d.source == FromMilvus })
	switch {
	case s.rule.Deployments != nil:
		// A labelled twin has the rule already, by the rule's name.
		free = append(free, slices.DeleteFunc(slices.Clone(here), func(d claimed) bool { return d.rule != s.rule || d.source != FromLabel })...)
		return suggest(fmt.Sprintf("there is no Deployment %q", s.absent[0]), s.absent[0], free, func(d claimed) []string { return []string{d.Name} })
	case s.rule.Selector == nil:
		return suggest(fmt.Sprintf("no Deployment has the label %s=%s", keys.Workload, s.rule.Name), s.rule.Name, free, func(d claimed) []string { return []string{d.key.Name} })
	}
	cause := fmt.Sprintf("no Deployment matches the selector %q", s.rule.Selector)
	terms, _ := s.rule.Selector.Requirements()
	for _, term := range terms {
		if !slices.ContainsFunc(here, func(d claimed) bool { return term.Matches(d.Labels) }) {
			return suggestTerm(cause, term, free)
		}
	}
	return explanation{cause: cause + "."}
}

// suggestTerm looks for a slip in the key of a term that nothing meets, or else in its value.
func suggestTerm(cause string, term labels.Requirement, among []claimed) explanation {
	values := term.ValuesUnsorted()
	switch {
	case slices.Contains([]selection.Operator{selection.NotEquals, selection.NotIn, selection.DoesNotExist}, term.Operator()):
	case !slices.ContainsFunc(among, func(d claimed) bool { return d.Labels.Has(term.Key()) }):
		return suggest(cause, term.Key(), among, labelKeys)
	case len(values) > 0:
		return suggest(cause, slices.Min(values), among, func(d claimed) []string { return []string{d.Labels.Get(term.Key())} })
	}
	return explanation{cause: cause + "."}
}

func labelKeys(d claimed) (keys []string) {
	for key := range d.Labels.All() {
		keys = append(keys, key)
	}
	return keys
}

// suggest adds to a cause the word of a Deployment that is nearest to the typed one, if any is near.
func suggest(cause, typed string, among []claimed, words func(claimed) []string) explanation {
	var all []string
	var from []*claimed
	for i := range among {
		for _, word := range words(among[i]) {
			all, from = append(all, word), append(from, &among[i])
		}
	}
	if meant, found := spelling.Meant(typed, all); found {
		return explanation{fmt.Sprintf("%s; did you mean %q?", cause, meant), from[slices.Index(all, meant)]}
	}
	return explanation{cause: cause + "."}
}
