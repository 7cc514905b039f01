package kube

import "math"

// tree is part of an object whose schema we do not have.
type tree map[string]any

func (t tree) at(key string) tree {
	child, _ := t[key].(map[string]any)
	return child
}

func (t tree) text(key string) string {
	text, _ := t[key].(string)
	return text
}

func (t tree) count(key string) *int32 {
	if number, ok := t[key].(int64); ok {
		return new(int32(min(max(number, math.MinInt32), math.MaxInt32)))
	}
	return nil
}

func (t tree) list(key string) []tree {
	items, _ := t[key].([]any)
	trees := make([]tree, len(items))
	for i, item := range items {
		trees[i], _ = item.(map[string]any)
	}
	return trees
}
