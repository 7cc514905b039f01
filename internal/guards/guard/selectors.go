package guard

import (
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/handover-dev/handover/internal/clients/kube"
)

// podIndex finds workloads by the labels of their pods.
type podIndex struct {
	all     []*kube.ScaleInfo
	byLabel map[[2]string][]*kube.ScaleInfo
	byKey   map[string][]*kube.ScaleInfo
}

func indexPods(workloads []*kube.ScaleInfo) podIndex {
	index := podIndex{workloads, map[[2]string][]*kube.ScaleInfo{}, map[string][]*kube.ScaleInfo{}}
	for _, o := range workloads {
		for key, value := range o.PodLabels.All() {
			index.byLabel[[2]string{key, value}] = append(index.byLabel[[2]string{key, value}], o)
			index.byKey[key] = append(index.byKey[key], o)
		}
	}
	return index
}

// selected returns up to limit workloads whose pods a selector matches.
func (index podIndex) selected(selector string, limit int) []*kube.ScaleInfo {
	candidates, matches := index.narrow(selector)
	var found []*kube.ScaleInfo
	for _, o := range candidates {
		if matches(o.PodLabels) {
			if found = append(found, o); len(found) == limit {
				break
			}
		}
	}
	return found
}

// narrow returns only the workloads that meet the selector's rarest demand.
func (index podIndex) narrow(text string) (candidates []*kube.ScaleInfo, matches func(kube.Labels) bool) {
	candidates = index.all
	consider := func(these []*kube.ScaleInfo) {
		if len(these) < len(candidates) {
			candidates = these
		}
	}
	// Nearly all are plain lists of labels, and parsing would be most of a pass.
	if !strings.ContainsAny(text, " !(") && !strings.Contains(text, "==") && strings.Count(text, "=") == strings.Count(text, ",")+1 {
		for key, value := range kube.Labels(text).All() {
			consider(index.byLabel[[2]string{key, value}])
		}
		return candidates, kube.Labels(text).Selects
	}
	selector, err := labels.Parse(text)
	if err != nil || selector.Empty() {
		return nil, nil
	}
	requirements, _ := selector.Requirements()
	for _, r := range requirements {
		switch values := r.ValuesUnsorted(); {
		case r.Operator() == selection.NotIn, r.Operator() == selection.NotEquals, r.Operator() == selection.DoesNotExist:
		case len(values) == 1:
			consider(index.byLabel[[2]string{r.Key(), values[0]}])
		default:
			consider(index.byKey[r.Key()])
		}
	}
	return candidates, func(pods kube.Labels) bool { return selector.Matches(pods) }
}
