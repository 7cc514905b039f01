//go:build e2e

package gitops

import (
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/handover-dev/handover/e2e/internal/checks"
	"github.com/handover-dev/handover/e2e/internal/scenario"
)

// health is what Argo CD shows.
type health string

const (
	healthy     health = "Healthy"
	progressing health = "Progressing"
	degraded    health = "Degraded"
)

var degradingReasons = map[autoscalingv2.HorizontalPodAutoscalerConditionType][]string{
	autoscalingv2.AbleToScale:   {"FailedGetScale", "FailedUpdateScale"},
	autoscalingv2.ScalingActive: {"FailedGetResourceMetric", "InvalidSelector"},
}

// argoHealth stands in for Argo CD, which goes by the first condition that says something either way.
func argoHealth(hpa *autoscalingv2.HorizontalPodAutoscaler) health {
	for _, c := range hpa.Status.Conditions {
		switch {
		case slices.Contains(degradingReasons[c.Type], c.Reason):
			return degraded
		case c.Status == corev1.ConditionTrue && (c.Type == autoscalingv2.AbleToScale || c.Type == autoscalingv2.ScalingLimited):
			return healthy
		}
	}
	return progressing
}

// hpaVersions returns each version that an HPA had after the history's mark.
func hpaVersions(h checks.History) (versions []*autoscalingv2.HorizontalPodAutoscaler) {
	for _, event := range h.Events {
		if hpa, ok := event.Object.(*autoscalingv2.HorizontalPodAutoscaler); ok && event.Revision > h.From.Revision {
			versions = append(versions, hpa)
		}
	}
	return versions
}

// stayedHealthy judges every version of the HPAs, by kstatus and by Argo CD's rule.
func (s *story) stayedHealthy(f *flux) {
	s.Helper()
	versions := hpaVersions(s.web.Since(s.mark))
	if !slices.ContainsFunc(versions, scenario.IsFrozen) {
		s.Fatal("no HPA was ever frozen")
	}
	for _, hpa := range versions {
		if argo, kstatus := argoHealth(hpa), f.health(hpa); argo != healthy || kstatus != "Current" {
			s.Fatalf("HPA %s was %s to Argo CD and %s to kstatus: %v", hpa.Name, argo, kstatus, hpa.Status.Conditions)
		}
	}
}
