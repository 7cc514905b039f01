package kube

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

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
func Set[T int32 | bool | string | map[string]string | intstr.IntOrString | *metav1.FieldsV1](value T, path ...string) Edit {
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

// Test makes a patch fail unless a field has a value.
func Test[T int64 | string](value T, path ...string) Edit {
	text, _ := json.Marshal(value) // neither type can fail
	return Edit{"test", pointer(path), text}
}

// TestAbsent makes a patch fail if a field exists.
func TestAbsent(path ...string) Edit { return Edit{"test", pointer(path), json.RawMessage("null")} }

// SetLabel gives an object a label, and leaves its others as they are.
func SetLabel(object metav1.Object, key, value string) []Edit {
	if len(object.GetLabels()) == 0 {
		return []Edit{TestAbsent("metadata", "labels"), Set(map[string]string{key: value}, "metadata", "labels")}
	}
	return []Edit{Set(value, "metadata", "labels", key)}
}

// Remove deletes a field, which has to exist.
func Remove(path ...string) Edit { return Edit{Op: "remove", Path: pointer(path)} }
