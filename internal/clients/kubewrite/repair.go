package kubewrite

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/handover-dev/handover/internal/clients/kube"
)

// Repair writes a repair to an object of a resource.
func Repair(ctx context.Context, c *kube.Client, resource kube.Resource, patch kube.Patch) error {
	body, err := json.Marshal(append([]kube.Edit{kube.Set(patch.Meta.Version, "metadata", "resourceVersion")}, patch.Edits...))
	if err != nil {
		return err
	}
	var subresources []string
	if patch.Scale {
		subresources = []string{"scale"}
	}
	_, err = c.Dynamic.Resource(resource).Namespace(patch.Meta.Namespace).
		Patch(ctx, patch.Meta.Name, types.JSONPatchType, body, metav1.PatchOptions{FieldManager: kube.RepairManager}, subresources...)
	return err
}
