package kube

import (
	"math"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// nested is part of an object whose schema we do not have. A field of an unexpected type counts as absent.
type nested = map[string]any

// mapAt does not copy, as unstructured.NestedMap would.
func mapAt(in nested, path ...string) nested {
	value, _, _ := unstructured.NestedFieldNoCopy(in, path...)
	found, _ := value.(nested)
	return found
}

// mapsAt has nil for an item that is no map, so that the others keep their positions.
func mapsAt(in nested, path ...string) []nested {
	value, _, _ := unstructured.NestedFieldNoCopy(in, path...)
	items, _ := value.([]any)
	found := make([]nested, len(items))
	for i, item := range items {
		found[i], _ = item.(nested)
	}
	return found
}

func textAt(in nested, path ...string) string {
	text, _, _ := unstructured.NestedString(in, path...)
	return text
}

func countAt(in nested, path ...string) *int32 {
	if number, found, _ := unstructured.NestedInt64(in, path...); found {
		return new(int32(min(max(number, math.MinInt32), math.MaxInt32)))
	}
	return nil
}
