package kube

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	strict "sigs.k8s.io/json"
)

// jsonValue is JSON of any shape. It has no type because its job is the fields that no type of ours has.
type jsonValue = any

// withNewerFields encodes an object together with those fields of its source that decoding drops.
func withNewerFields[T appsv1.Deployment | corev1.PodTemplateSpec](changed *T, source json.RawMessage) ([]byte, error) {
	result := valueOf(changed)
	if source != nil {
		var all jsonValue
		decoded := new(T)
		if err := errors.Join(strict.UnmarshalCaseSensitivePreserveInts(source, &all), strict.UnmarshalCaseSensitivePreserveInts(source, decoded)); err != nil {
			return nil, err
		}
		graft(result, all, valueOf(decoded))
	}
	return json.Marshal(result)
}

func valueOf[T appsv1.Deployment | corev1.PodTemplateSpec](object *T) (result jsonValue) {
	text, _ := json.Marshal(object)                              // an API type: it cannot fail
	_ = strict.UnmarshalCaseSensitivePreserveInts(text, &result) // and so this is JSON
	return result
}

// graft adds to a tree what all has and known lacks, wherever the tree still has the place for it.
func graft(onto, all, known jsonValue) {
	switch all := all.(type) {
	case map[string]jsonValue:
		onto, _ := onto.(map[string]jsonValue)
		known, _ := known.(map[string]jsonValue)
		for key, value := range all {
			if _, decoded := known[key]; decoded {
				graft(onto[key], value, known[key])
			} else if _, set := onto[key]; onto != nil && !set && value != nil {
				onto[key] = value
			}
		}
	case []jsonValue:
		onto, _ := onto.([]jsonValue)
		known, _ := known.([]jsonValue)
		for i := range min(len(all), len(known)) {
			if at := placeOf(known, i, onto); at >= 0 {
				graft(onto[at], all[i], known[i])
			}
		}
	}
}

// placeOf finds an item of a list again after a change, which may have moved or edited the items that have names.
func placeOf(before []jsonValue, i int, after []jsonValue) int {
	nameOf := func(item jsonValue) jsonValue {
		fields, _ := item.(map[string]jsonValue)
		return fields["name"]
	}
	same := func(item jsonValue) bool { return reflect.DeepEqual(nameOf(item), nameOf(before[i])) }
	if i < len(after) && same(after[i]) {
		return i
	}
	return slices.IndexFunc(after, same)
}

func newerFields[T appsv1.Deployment | corev1.PodTemplateSpec](source json.RawMessage, into *T, prefix string) (paths []string) {
	faults, _ := strict.UnmarshalStrict(source, into, strict.DisallowUnknownFields) // it has been decoded before
	for _, fault := range faults {
		if field := strict.FieldError(nil); errors.As(fault, &field) {
			paths = append(paths, prefix+field.FieldPath())
		}
	}
	return paths
}
