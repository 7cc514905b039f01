package scan

import (
	"slices"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/guards/guard"
	"github.com/handover-dev/handover/internal/handovers/protected"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/output/status"
)

// invalidProtections judges the annotations of what is protected. Those of a slot are judged with its pair.
func (s Source) invalidProtections(view guard.View) (findings []status.Finding) {
	targets := map[[2]string]*kube.ScaleInfo{}
	for _, o := range slices.Concat(view.Objects[kube.DeploymentKind], view.Objects[kube.StatefulSetKind]) {
		targets[[2]string{o.Kind, o.Name}] = o
	}
	judge := func(autoscaler config.Annotated, ref kube.Ref) {
		target := config.Annotated{Kind: ref.Kind, Name: ref.Name}
		if o := targets[[2]string{ref.Kind, ref.Name}]; o != nil {
			target.Annotations = o.Annotations
		}
		var labels kube.Labels
		if d := s.Cache.Deployments.Get(view.Namespace, ref.Name); d != nil && ref.GroupKind() == kube.DeploymentKind {
			if labels = d.Labels; view.Slots[d.Name].Workload != "" {
				return
			}
		}
		byRule := s.Catalog.Config().ProtectionOf(view.Namespace, ref.Name, labels) != nil
		findings = append(findings, protected.Invalid(view.Namespace, autoscaler, target, byRule)...)
	}
	for _, h := range view.HPAs {
		if !s.Cache.IsKedas(h) {
			judge(config.Annotated{Kind: string(h.Kind()), Name: h.Name, Annotations: h.Annotations}, h.Target())
		}
	}
	for _, o := range view.Objects[kube.ScaledObject] {
		judge(config.Annotated{Kind: o.Kind, Name: o.Name, Annotations: o.Annotations}, *o.Operator.Target)
	}
	return findings
}
