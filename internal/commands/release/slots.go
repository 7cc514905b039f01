package release

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/internal/clients/kube"
)

// Slots are a workload's Deployments, by the way that the replicas are to go.
type Slots struct {
	From, To kube.WholeDeployment
	// Service is the selector of the Service that is switched between them, if one is.
	Service map[string]string
}

// Fit returns a template as To has to have it. The labels that a selector asks for stay as they are on To, also where it lacks one.
func (s Slots) Fit(template kube.Template) kube.Template {
	own := slices.Collect(maps.Keys(s.Service))
	for _, selector := range []*metav1.LabelSelector{s.From.Spec.Selector, s.To.Spec.Selector} {
		own = slices.AppendSeq(own, maps.Keys(selector.MatchLabels))
		for _, requirement := range selector.MatchExpressions {
			own = append(own, requirement.Key)
		}
	}
	fitted := template.Copy()
	for _, key := range own {
		if value, has := s.To.Spec.Template.Labels[key]; has {
			metav1.SetMetaDataLabel(&fitted.ObjectMeta, key, value)
		} else {
			delete(fitted.Labels, key)
		}
	}
	return fitted
}

// Alike says that two templates differ at most in the labels that tell the slots apart.
func (s Slots) Alike(a, b kube.Template) bool {
	return s.Fit(a).Equal(s.Fit(b))
}

// Serves says that a template is like that of From.
func (s Slots) Serves(template kube.Template) bool {
	return s.Alike(template, s.From.Template())
}

// fingerprints are those that a template would have on either slot.
func (s Slots) fingerprints(template kube.Template) []string {
	return []string{Fingerprint(s.Fit(template)), Fingerprint(s.reversed().Fit(template))}
}

func (s Slots) reversed() Slots { return Slots{s.To, s.From, s.Service} }

// Fingerprint is what the history and a rejection know a template by.
func Fingerprint(template kube.Template) string { return kube.Fingerprint(template.PodTemplateSpec) }
