package guard

import (
	"fmt"
	"strings"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/keys"
)

// stuckAtZero finds targets at zero. Unless its minimum is 0, an HPA takes that
// for "switched off", whatever its metrics say.
func stuckAtZero(s *indexedView) []Fault {
	var faults []Fault
	for h, target := range s.scaled {
		if !isZero(target) || h.Min() == 0 {
			continue
		}
		stuck, certain := s.shouldRun(target)
		uncertainty, soonKnown := s.mayBeParked()
		if !stuck || soonKnown {
			continue
		}
		f := s.faultOf(StuckAtZero, target,
			fmt.Sprintf("%s is at 0 replicas, so HPA %s (%s) is switched off and will not bring it back", named(target.Ref()), h.Name, bounds(h)),
			fmt.Sprintf("run `kubectl scale %s/%s -n %s --replicas=%d`; if it is meant to stay at 0, delete the HPA", kubectlKind(target.Ref()), target.Name, target.Namespace, h.Min()))
		f.Writer = target.Writer
		if f.Writer != "" {
			f.Message += "; " + f.Writer + " set the count"
		}
		switch asked := certain && s.mayRepair(StuckAtZero, h, target); {
		case asked && uncertainty != "":
			f.Message += "; it is not repaired, since " + uncertainty
		case asked:
			f.Repair = repairOf(target, fmt.Sprintf("scale %s from 0 to %d", named(target.Ref()), h.Min()), kube.Set(h.Min(), "spec", "replicas"))
			f.Repair.Scale = true
		}
		faults = append(faults, f)
	}
	return faults
}

// shouldRun tells an idle slot from one that is stuck. When both slots are at
// zero one of them is reported, and is certain only if it is known to be the
// active one: waking the other would start old code.
func (s *indexedView) shouldRun(o *kube.ScaleInfo) (stuck, certain bool) {
	twin := s.twin(o)
	switch {
	case twin == nil:
		return !s.fromFiles() || s.pairOf(o) == "", true
	case !isZero(twin), s.moving[idOf(twin.Ref())], s.parked(twin):
		return false, false
	}
	declarers := []map[string]string{o.Annotations, twin.Annotations, s.scaler(o.Ref()).Annotations}
	theirs := s.scaler(twin.Ref())
	if theirs != nil {
		declarers = append(declarers, theirs.Annotations)
	}
	for _, annotations := range declarers {
		if active := annotations[keys.Active]; active != "" {
			return active == o.Name, true
		}
	}
	return theirs == nil || o.Name < twin.Name, theirs == nil
}

// kubectlKind adds the group of a custom kind, since two groups may have one kind.
func kubectlKind(ref kube.Ref) string {
	if kind := ref.GroupKind(); kind.Group != "apps" {
		return strings.ToLower(kind.String())
	}
	return strings.ToLower(ref.Kind)
}
