package twin

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/keys"
)

// printed is a Deployment with no status.
type printed struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            json.RawMessage   `json:"spec"`
}

// Manifests are the original with its label, and then the twin, without what a cluster has added to them.
// The order is that of [Namespace.Adopt].
func (a Adoption) Manifests() ([]byte, error) {
	var documents [][]byte
	for _, d := range []kube.WholeDeployment{a.Original, a.Twin} {
		var whole printed
		encoded, err := json.Marshal(d)
		if err := cmp.Or(err, json.Unmarshal(encoded, &whole)); err != nil {
			return nil, err
		}
		text, err := yaml.Marshal(printed{
			TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"},
			Metadata: metav1.ObjectMeta{
				Namespace: d.Namespace, Name: d.Name,
				Labels: labels.Merge(d.Labels, labels.Set{keys.Workload: a.Original.Name}), Annotations: authored(d.Annotations),
			},
			Spec: whole.Spec,
		})
		if err != nil {
			return nil, err
		}
		documents = append(documents, text)
	}
	return bytes.Join(documents, []byte("---\n")), nil
}

func authored(annotations map[string]string) map[string]string {
	kept := maps.Clone(annotations)
	maps.DeleteFunc(kept, func(key, _ string) bool { return strings.HasPrefix(key, "deployment.kubernetes.io/") })
	for _, key := range append([]string{keys.Undo, corev1.LastAppliedConfigAnnotation}, traces...) {
		delete(kept, key)
	}
	return kept
}
