package kubewrite

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/handover-dev/handover/internal/clients/kube"
)

// CreateWholeDeployment creates one for a command.
func CreateWholeDeployment(ctx context.Context, c *kube.Client, d kube.WholeDeployment, dryRun []string) (kube.WholeDeployment, error) {
	body, err := json.Marshal(d)
	if err != nil {
		return d, err
	}
	return kube.ReadWhole[kube.WholeDeployment](ctx, c.Typed.AppsV1().RESTClient().Post().Namespace(d.Namespace).Resource("deployments").SetHeader("Content-Type", runtime.ContentTypeJSON).
		VersionedParams(&metav1.CreateOptions{FieldManager: kube.CommandManager, DryRun: dryRun}, scheme.ParameterCodec).Body(body))
}

// TryTemplate returns a Deployment as it would be with a template. The API server fills in its
// defaults, and judges the template and the caller's rights, but stores nothing.
func TryTemplate(ctx context.Context, c *kube.Client, namespace, name string, template kube.Template) (kube.WholeDeployment, error) {
	body, err := json.Marshal([]kube.Edit{kube.SetTemplate(template)})
	if err != nil {
		return kube.WholeDeployment{}, err
	}
	return kube.ReadWhole[kube.WholeDeployment](ctx, c.Typed.AppsV1().RESTClient().Patch(types.JSONPatchType).Namespace(namespace).Resource("deployments").Name(name).
		VersionedParams(&metav1.PatchOptions{FieldManager: kube.CommandManager, DryRun: []string{metav1.DryRunAll}}, scheme.ParameterCodec).Body(body))
}
