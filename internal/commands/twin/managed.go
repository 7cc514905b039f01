package twin

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/handover-dev/handover/internal/keys"
)

// deployTools has the signs that each leaves on what it applies. Flux comes before Helm, which it may use.
var deployTools = []struct {
	name string
	// marks are labels or annotations.
	marks, fieldManagers []string
}{
	{"Argo CD", []string{"argocd.argoproj.io/tracking-id", "argocd.argoproj.io/instance"}, []string{"argocd-controller", "argocd-application-controller"}},
	{"Flux", []string{"kustomize.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/name"}, []string{"kustomize-controller", "helm-controller"}},
	{"Helm", []string{"meta.helm.sh/release-name"}, nil},
	{"kapp", []string{"kapp.k14s.io/app"}, nil},
}

// CheckUnmanaged refuses a Deployment that something else writes. That would go on writing to it while the twin
// serves, so its changes would ship nothing, or bring the old version back.
func CheckUnmanaged(d *appsv1.Deployment) error {
	if len(d.OwnerReferences) > 0 {
		owner := d.OwnerReferences[0]
		return fmt.Errorf("%s belongs to %s %s, which would not know of a twin; for an operator's Deployments see docs/operators.md", d.Name, owner.Kind, owner.Name)
	}
	for _, tool := range deployTools {
		marked := slices.ContainsFunc(tool.marks, func(key string) bool { return d.Labels[key]+d.Annotations[key] != "" })
		if marked || slices.ContainsFunc(d.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return slices.Contains(tool.fieldManagers, entry.Manager) }) {
			return fmt.Errorf("%[1]s manages %[2]s and would not know of a twin, so after a release its upgrades would ship nothing. "+
				"To keep one Deployment and protect its rollouts, run `kubectl annotate deployment %[2]s%[3]s %[4]s=true`. "+
				"For two, give %[1]s both manifests, which `handover init %[2]s%[3]s -o yaml` prints; see docs/release.md", tool.name, d.Name, in(d), keys.Protect)
		}
	}
	return nil
}
