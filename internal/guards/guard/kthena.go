package guard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// kthenaAtZero finds Kthena autoscalers that have no pod left to get a metric from.
func kthenaAtZero(s *indexedView) []Fault {
	var faults []Fault
	for _, scaler := range slices.Concat(s.Objects[kube.KthenaBinding], s.Objects[kube.KthenaPolicy]) {
		targets := scaler.Operator.Scaled
		involved, names := []*kube.ScaleInfo{scaler}, []string{}
		for _, target := range targets {
			if serving := s.asleep(target); serving != nil {
				involved, names = append(involved, serving), append(names, scaledName(target))
			}
		}
		if len(targets) == 0 || len(names) < len(targets) || scaler.Deleting {
			continue
		}
		f := s.faultOf(StuckAtZero, scaler,
			fmt.Sprintf("all that %s scales is at 0 (%s) with a minimum of 0, and its metrics come only from pods, so nothing can wake it",
				named(scaler.Ref()), plaintext.Clip(strings.Join(names, ", "))),
			"set minReplicas to 1, or add a Prometheus metric source")
		if s.mayRepair(StuckAtZero, nil, involved...) {
			f.Repair = wakeKthena(scaler)
		}
		faults = append(faults, f)
	}
	return faults
}

// asleep returns a target's ModelServing, if the target is at zero with nothing to wake it.
func (s *indexedView) asleep(target kube.Scaled) *kube.ScaleInfo {
	serving := s.objects[id{kube.KthenaServing, target.Serving}]
	if serving == nil || s.hasParker(serving) || target.Kind != serving.Kind || cmp.Or(target.Namespace, s.Namespace) != s.Namespace || target.Min > 0 || target.Outside {
		return nil
	}
	if replicas, known := serving.Operator.Roles[target.Role]; target.Role == "" && isZero(serving) || target.Role != "" && known && replicas == 0 {
		return serving
	}
	return nil
}

func scaledName(target kube.Scaled) string {
	if target.Role != "" {
		return "role " + target.Role + " of " + target.Serving
	}
	return target.Kind + " " + target.Serving
}

// wakeKthena raises the cheapest target, or every role where they only work together.
func wakeKthena(scaler *kube.ScaleInfo) *Repair {
	cheapest := slices.MinFunc(scaler.Operator.Scaled, func(a, b kube.Scaled) int { return cmp.Compare(a.Cost, b.Cost) })
	var edits []kube.Edit
	var names []string
	for _, target := range scaler.Operator.Scaled {
		if target.Together || slices.Equal(target.Path, cheapest.Path) {
			edits, names = append(edits, kube.Set(int32(1), append(slices.Clone(target.Path), "minReplicas")...)), append(names, scaledName(target))
		}
	}
	return repairOf(scaler, "raise minReplicas from 0 to 1 for "+plaintext.Clip(strings.Join(names, ", ")), edits...)
}
