package protected

import (
	"fmt"
	"slices"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/kubecache"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// Unmatched lists the rules with protect that match nothing, or name something that does not exist.
func Unmatched(cache *kubecache.Cache, cfg *config.Config) (misses []workload.Miss) {
	if !cfg.ProtectsByRule() {
		return nil
	}
	all := cache.StatefulSets.List("")
	for _, d := range cache.Deployments.List("") {
		all = append(all, &kube.Rollable{Meta: d.Meta, Labels: d.Labels})
	}
	for _, rule := range cfg.Protections() {
		absent, matched := slices.Clone(rule.Deployments), false
		for _, r := range all {
			if rule.Covers(r.Namespace, r.Name, r.Labels) {
				absent, matched = slices.DeleteFunc(absent, func(name string) bool { return name == r.Name }), true
			}
		}
		var cause string
		switch {
		case len(absent) > 0:
			cause = fmt.Sprintf("names %q, but Handover sees no such Deployment or StatefulSet", absent[0])
		case !matched && rule.Selector.Empty():
			cause = "has no effect: that namespace has no Deployment and no StatefulSet"
		case !matched:
			cause = fmt.Sprintf("has no effect: no Deployment or StatefulSet matches the selector %q", rule.Selector)
		default:
			continue
		}
		misses = append(misses, workload.MissOf(&rule, plaintext.Clip(fmt.Sprintf("the rule %q in the config %s.", rule.Name, cause))))
	}
	return misses
}
