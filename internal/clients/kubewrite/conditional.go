package kubewrite

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/machine"
)

// EditIf makes one write of a command: to annotations, and whatever more edits say. It fails with
// a conflict unless the annotation in expected still has that value, or with none is still absent.
// No resourceVersion is tested, since each pod that starts or ends changes that of its Deployment.
func EditIf(ctx context.Context, c *kube.Client, target Target, expected machine.Annotate, changes []machine.Annotate, more ...kube.Edit) (written json.RawMessage, err error) {
	object, err := c.Metadata.Resource(target.Resource).Namespace(target.Namespace).Get(ctx, target.Name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	if object.Annotations[expected.Key] != expected.Value {
		return nil, changedMeanwhile(target)
	}
	edits := []kube.Edit{kube.Test(target.UID, "metadata", "uid")}
	switch value, has := object.Annotations[expected.Key]; {
	case has:
		edits = append(edits, kube.Test(value, "metadata", "annotations", expected.Key))
	case len(object.Annotations) > 0:
		edits = append(edits, kube.TestAbsent("metadata", "annotations", expected.Key))
	default:
		edits = append(edits, kube.TestAbsent("metadata", "annotations"), kube.Set(map[string]string{}, "metadata", "annotations"))
	}
	for _, change := range changes {
		// Only what is there can be removed.
		if edits = append(edits, kube.Set(change.Value, "metadata", "annotations", change.Key)); change.Value == "" {
			edits = append(edits, kube.Remove("metadata", "annotations", change.Key))
		}
	}
	body, _ := json.Marshal(append(edits, more...)) // strings and JSON: it cannot fail
	result, err := c.Dynamic.Resource(target.Resource).Namespace(target.Namespace).Patch(ctx, target.Name, types.JSONPatchType, body, metav1.PatchOptions{FieldManager: kube.CommandManager})
	if err != nil {
		return nil, asConflict(err, target)
	}
	return result.MarshalJSON()
}

// asConflict is for a JSON patch. A failed test gets the API server's bare 422, with none of the causes that a denial has.
func asConflict(err error, target Target) error {
	var status *apierrors.StatusError
	if apierrors.IsInvalid(err) && errors.As(err, &status) && strings.HasPrefix(status.ErrStatus.Message, "the server rejected our request") {
		return changedMeanwhile(target)
	}
	return err
}

func changedMeanwhile(target Target) error {
	return apierrors.NewConflict(target.Resource.GroupResource(), target.Name, errors.New("it has changed since it was read"))
}
