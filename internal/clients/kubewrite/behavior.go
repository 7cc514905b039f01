package kubewrite

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/machine"
)

type behaviorPatch struct {
	ScaleUp   *policyPatch `json:"scaleUp,omitempty"`
	ScaleDown *policyPatch `json:"scaleDown,omitempty"`
}

// policyPatch removes the field with nil.
type policyPatch struct {
	SelectPolicy *string `json:"selectPolicy"`
}

func policyPatchOf(policy *string) *policyPatch {
	switch {
	case policy == nil:
		return nil
	case *policy == "":
		return &policyPatch{}
	}
	return &policyPatch{policy}
}

// hpaBehavior is the merge patch of an HPA's behavior, or nil to leave it.
func hpaBehavior(aim machine.Patch) json.RawMessage {
	switch {
	case aim.ScaleDown != nil && *aim.ScaleDown == "":
		return jsonNull
	case aim.ScaleDown == nil && aim.ScaleUp == nil:
		return nil
	}
	text, _ := json.Marshal(behaviorPatch{policyPatchOf(aim.ScaleUp), policyPatchOf(aim.ScaleDown)}) // strings
	return text
}

// kedaAdvanced is the merge patch of a ScaledObject's spec.advanced, or nil to leave it. No server fills
// that in, so whatever would be left empty is removed: a field that was absent ends absent.
func kedaAdvanced(k *kube.Keda, aim machine.Patch) json.RawMessage {
	if aim.ScaleDown == nil && aim.ScaleUp == nil {
		return nil
	}
	// It is a tree of KEDA's own fields, of which only one path is ours to know.
	after, patch := &unstructured.Unstructured{Object: map[string]any{}}, &unstructured.Unstructured{Object: map[string]any{}}
	if k.Advanced != nil {
		_ = json.Unmarshal(k.Advanced, &after.Object) // it was encoded from such a tree
	}
	paths := map[string][]string{}
	for direction, policy := range map[string]*string{"scaleUp": aim.ScaleUp, "scaleDown": aim.ScaleDown} {
		path := []string{"horizontalPodAutoscalerConfig", "behavior", direction, "selectPolicy"}
		switch {
		case policy == nil:
		case *policy == "":
			unstructured.RemoveNestedField(after.Object, path...)
			paths[direction] = path
		default:
			_ = unstructured.SetNestedField(after.Object, *policy, path...) // the CRD's schema makes each step an object
			_ = unstructured.SetNestedField(patch.Object, *policy, path...)
		}
	}
	for _, path := range paths {
		for len(path) > 0 && isEmptyAt(after, path[:len(path)-1]) {
			if path = path[:len(path)-1]; len(path) > 0 {
				unstructured.RemoveNestedField(after.Object, path...)
			}
		}
		if len(path) == 0 {
			return jsonNull
		}
		unstructured.RemoveNestedField(patch.Object, path...)
		_ = unstructured.SetNestedField(patch.Object, nil, path...)
	}
	text, _ := json.Marshal(patch.Object) // strings and nulls
	return text
}

func isEmptyAt(tree *unstructured.Unstructured, path []string) bool {
	fields, _, _ := unstructured.NestedMap(tree.Object, path...)
	return len(fields) == 0
}
