package kube

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// RepairManager is the name under which repairs are written.
const RepairManager = "handover-repair"

// Edit is one operation of a JSON patch.
type Edit struct {
	Op    string          `json:"op"`
	Path  string          `json:"path"`
	Value json.RawMessage `json:"value,omitempty"`
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

func pointer(path []string) string {
	var text strings.Builder
	for _, part := range path {
		text.WriteString("/" + pointerEscapes.Replace(part))
	}
	return text.String()
}

// Set gives a field a value.
func Set[T int32 | string | map[string]string](value T, path ...string) Edit {
	text, _ := json.Marshal(value) // none of these types can fail
	return Edit{"add", pointer(path), text}
}

// Annotate sets an annotation.
func (o *ScaleInfo) Annotate(key, value string) Edit {
	if !o.Annotated {
		return Set(map[string]string{key: value}, "metadata", "annotations")
	}
	return Set(value, "metadata", "annotations", key)
}

// Release removes an annotation and the field ownership of repairs, on which a
// later server-side apply would conflict.
func (o *ScaleInfo) Release(annotation string) []Edit {
	edits := []Edit{{Op: "remove", Path: pointer([]string{"metadata", "annotations", annotation})}}
	for _, i := range slices.Backward(o.RepairEntries) {
		edits = append(edits, Edit{Op: "remove", Path: "/metadata/managedFields/" + strconv.Itoa(i)})
	}
	return edits
}

// Patch is the write of a repair.
type Patch struct {
	Object Ref
	// Meta is the object as it was seen. The write fails with a conflict if it has changed.
	Meta Meta
	// Scale sends the edits to /scale.
	Scale bool
	Edits []Edit
}

// Apply makes a repair's write.
func (o *ScaleInfoCache) Apply(ctx context.Context, patch Patch) error {
	resource, err := o.resourceOf(patch.Object.GroupKind())
	if err != nil {
		return err
	}
	body, err := json.Marshal(append([]Edit{Set(patch.Meta.Version, "metadata", "resourceVersion")}, patch.Edits...))
	if err != nil {
		return err
	}
	var subresources []string
	if patch.Scale {
		subresources = []string{"scale"}
	}
	_, err = o.client.Dynamic.Resource(resource).Namespace(patch.Meta.Namespace).
		Patch(ctx, patch.Meta.Name, types.JSONPatchType, body, metav1.PatchOptions{FieldManager: RepairManager}, subresources...)
	return err
}
