package kube

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/sets"
)

// longestRequirement keeps a request's URL within what proxies take.
const longestRequirement = 1000

// podSelectors gives both slots one selector, where theirs have a label in common.
func podSelectors(slots [2]*Deployment) [2]string {
	var own [2]string
	for i, d := range slots {
		if d != nil {
			own[i] = d.Selector
		}
	}
	if both := covering(own[:]); both != "" {
		return [2]string{both, both}
	}
	return own
}

// covering is a selector that matches all that any of the given ones match.
func covering(selectors []string) string {
	if len(selectors) == 1 {
		return selectors[0]
	}
	values, users := map[string]sets.Set[string]{}, map[string]sets.Set[int]{}
	for i, selector := range selectors {
		requirements, _ := labels.ParseToRequirements(selector) // the API server has checked it
		for _, r := range requirements {
			if r.Operator() == selection.Equals || r.Operator() == selection.In {
				values[r.Key()] = sets.New(r.ValuesUnsorted()...).Union(values[r.Key()])
				users[r.Key()] = sets.New(i).Union(users[r.Key()])
			}
		}
	}
	var shared []string
	for key, set := range values {
		text := fmt.Sprintf("%s in (%s)", key, strings.Join(sets.List(set), ","))
		if len(users[key]) == len(selectors) && len(text) <= longestRequirement && !set.Has("") {
			shared = append(shared, text)
		}
	}
	slices.Sort(shared)
	return strings.Join(shared, ",")
}
