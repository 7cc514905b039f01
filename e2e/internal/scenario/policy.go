package scenario

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/handover-dev/handover/e2e/internal/actors"
)

// Refuse starts an admission policy on the updates of a resource, of which the object web must exist.
func (s *Scenario) Refuse(resource schema.GroupVersionResource, message string, refuses func(object string) bool) *actors.Policy {
	s.Helper()
	policy, err := actors.Refuse(s.Ctx, s.Plane, s.Namespace, resource.Resource, message, refuses, func(ctx context.Context) error {
		_, err := s.Plane.Dynamic.Resource(resource).Namespace(s.Namespace).
			Patch(ctx, "web", types.MergePatchType, []byte("{}"), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	})
	s.Must(err)
	return policy
}
