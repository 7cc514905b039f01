package manifest

import (
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// ClaimKind is the kind of a PersistentVolumeClaim.
const ClaimKind = "PersistentVolumeClaim"

// Whole decodes all of a Deployment or a PersistentVolumeClaim. Only the first keeps
// the fields that it does not know, which may be newer than our libraries.
func Whole[T kube.WholeDeployment | corev1.PersistentVolumeClaim](o Object) (*T, error) {
	whole := new(T)
	text, _ := json.Marshal(plain(o.node)) // plain returns only what JSON can hold
	if err := json.Unmarshal(text, whole); err != nil {
		return nil, fmt.Errorf("%s:%d: %s", o.File, o.Line, plaintext.Clip(fmt.Sprintf("%s %s: %v", o.Object.Kind, o.Object.Name, err)))
	}
	return whole, nil
}
