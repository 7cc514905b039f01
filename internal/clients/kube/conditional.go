package kube

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

// EditIf makes one write of a command: to annotations, and whatever more edits say. It fails with
// a conflict unless the annotation in expected still has that value, or with none is still absent.
// No resourceVersion is tested, since each pod that starts or ends changes that of its Deployment.
func (c *Client) EditIf(ctx context.Context, target Target, expected machine.Annotate, changes []machine.Annotate, more ...Edit) (written json.RawMessage, err error) {
	object, err := c.partial.Resource(target.Resource).Namespace(target.Namespace).Get(ctx, target.Name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	if object.Annotations[expected.Key] != expected.Value {
		return nil, changedMeanwhile(target)
	}
	edits := []Edit{Test(target.UID, "metadata", "uid")}
	switch value, has := object.Annotations[expected.Key]; {
	case has:
		edits = append(edits, Test(value, "metadata", "annotations", expected.Key))
	case len(object.Annotations) > 0:
		edits = append(edits, testAbsent("metadata", "annotations", expected.Key))
	default:
		edits = append(edits, testAbsent("metadata", "annotations"), Set(map[string]string{}, "metadata", "annotations"))
	}
	for _, change := range changes {
		// Only what is there can be removed.
		if edits = append(edits, Set(change.Value, "metadata", "annotations", change.Key)); change.Value == "" {
			edits = append(edits, Edit{Op: "remove", Path: pointer([]string{"metadata", "annotations", change.Key})})
		}
	}
	body, _ := json.Marshal(append(edits, more...)) // strings and JSON: it cannot fail
	result, err := c.Dynamic.Resource(target.Resource).Namespace(target.Namespace).Patch(ctx, target.Name, types.JSONPatchType, body, metav1.PatchOptions{FieldManager: CommandManager})
	if err != nil {
		return nil, asConflict(err, target)
	}
	return result.MarshalJSON()
}

// Test makes a patch fail unless a field has a value.
func Test[T int64 | string](value T, path ...string) Edit {
	text, _ := json.Marshal(value) // neither type can fail
	return Edit{"test", pointer(path), text}
}

func testAbsent(path ...string) Edit { return Edit{"test", pointer(path), jsonNull} }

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

// SetLabel gives an object a label, and leaves its others as they are.
func SetLabel(object metav1.Object, key, value string) []Edit {
	if len(object.GetLabels()) == 0 {
		return []Edit{testAbsent("metadata", "labels"), Set(map[string]string{key: value}, "metadata", "labels")}
	}
	return []Edit{Set(value, "metadata", "labels", key)}
}
