package guard

import (
	"errors"
	"fmt"
	"slices"

	"github.com/handover-dev/handover/internal/clients/kube"
)

// parked says that a tool holds an object, or its HPA, down on purpose. No guard
// reports that, and no repair undoes it.
func (s *indexedView) parked(o *kube.ScaleInfo) bool {
	return isZero(o) && s.hasParker(o) || slices.ContainsFunc(s.scalers[idOf(o.Ref())], func(h *kube.HPA) bool { return h.ParkerMark })
}

// hasParker says that one of the tools looks after an object, or has stopped its owner.
func (s *indexedView) hasParker(o *kube.ScaleInfo) bool {
	if s.showsParker(o) {
		return true
	}
	if o.Controller == nil {
		return false
	}
	owner := s.find(*o.Controller)
	return owner != nil && s.showsParker(owner)
}

func (s *indexedView) showsParker(o *kube.ScaleInfo) bool {
	self := idOf(o.Ref())
	return o.ParkerMark || s.named[self] || slices.ContainsFunc(kube.Parkers, func(p kube.Parker) bool {
		controls := func(controller *kube.Ref) bool { return controller != nil && controller.GroupKind() == p.Kind }
		switch {
		case p.Writer != "" && p.Writer == o.Writer:
			return true
		case p.CopySuffix != "":
			// The copy, which the tool controls, is the one that has to run.
			twin := s.objects[id{self.kind, o.Name + p.CopySuffix}]
			return twin != nil && controls(twin.Controller)
		}
		return controls(o.Controller) || slices.ContainsFunc(s.scalers[self], func(h *kube.HPA) bool { return controls(h.Controller) })
	})
}

// mayBeParked says why parking cannot be ruled out in this namespace, or that it is about to be known.
func (s *indexedView) mayBeParked() (uncertainty string, soonKnown bool) {
	for _, p := range kube.Parkers {
		switch err := s.Unread[p.Kind]; {
		case errors.Is(err, kube.ErrNotListed):
			return "", true
		case err != nil && uncertainty == "":
			uncertainty = fmt.Sprintf("%s may have scaled it to 0 on purpose. To tell, Handover has to list and watch %s, and cannot", p.Tool, p.Kind)
		}
	}
	return uncertainty, false
}
