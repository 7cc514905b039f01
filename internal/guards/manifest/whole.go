package manifest

import (
	"encoding/json"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	strict "sigs.k8s.io/json"

	"github.com/handover-dev/handover/internal/output/status"
)

// ClaimKind is the kind of a PersistentVolumeClaim.
const ClaimKind = "PersistentVolumeClaim"

// Whole decodes all of a Deployment or a PersistentVolumeClaim. A field that it does not know
// is an error, since the caller would lose it.
func Whole[T appsv1.Deployment | corev1.PersistentVolumeClaim](o Object) (*T, error) {
	whole := new(T)
	text, _ := json.Marshal(plain(o.node)) // plain returns only what JSON can hold
	faults, err := strict.UnmarshalStrict(text, whole)
	if err == nil && len(faults) > 0 {
		err = faults[0]
	}
	if err != nil {
		return nil, fmt.Errorf("%s:%d: %s", o.File, o.Line, status.Clip(fmt.Sprintf("%s %s: %v", o.Object.Kind, o.Object.Name, err)))
	}
	return whole, nil
}
