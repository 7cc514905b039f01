package scan

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/guards/guard"
	"github.com/handover-dev/handover/internal/handovers/guarded"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
)

// guardedFindings are those on the Deployments that are to be guarded.
func (s Source) guardedFindings(namespace string) (findings []status.Finding) {
	for _, d := range s.Cache.Deployments.List(namespace) {
		objects := guarded.Gather(s.Cache, s.Catalog, d)
		if !objects.Concerned() {
			continue
		}
		var quota string
		if s.Quota != nil {
			quota = s.Quota(&objects)
		}
		findings = append(findings, objects.Findings(quota)...)
	}
	return findings
}

// otherKindsToGuard finds the StatefulSets and DaemonSets that ask for what only a Deployment can have.
func (s Source) otherKindsToGuard(view guard.View) (findings []status.Finding) {
	for _, kind := range []schema.GroupKind{kube.StatefulSetKind, kube.DaemonSetKind} {
		if s.ScaleInfoCache.FromFiles() {
			for _, o := range view.Objects[kind] {
				findings = append(findings, guarded.OfOtherKind(view.Namespace, kind.Kind, o.Name, o.Annotations, nil)...)
			}
		}
		for _, o := range s.Cache.Rollables[kind.Kind].List(view.Namespace) {
			var rule *config.Rule
			if kind == kube.StatefulSetKind {
				rule = s.Catalog.Config().ProtectionOf(o.Namespace, o.Name, o.Labels)
			}
			if !keys.Ignores(o.Ignore, workload.FindingNotGuarded) {
				findings = append(findings, guarded.OfOtherKind(o.Namespace, kind.Kind, o.Name, o.Annotations, rule)...)
			}
		}
	}
	return findings
}
