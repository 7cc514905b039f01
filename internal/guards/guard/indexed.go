package guard

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/keys"
)

// id names an object within the namespace.
type id struct {
	kind schema.GroupKind
	name string
}

func idOf(ref kube.Ref) id { return id{ref.GroupKind(), ref.Name} }

// indexedView is a view with its indexes.
type indexedView struct {
	View
	objects map[id]*kube.ScaleInfo
	hpas    map[string]*kube.HPA
	// scalers holds HPAs by target, and owned holds workloads by controller.
	scalers map[id][]*kube.HPA
	owned   map[id][]*kube.ScaleInfo
	// pairs holds Deployments by the workload or Milvus pair that they are in.
	pairs  map[string][]*kube.ScaleInfo
	served map[*kube.ScaleInfo]*kube.ScaleInfo
	// moving holds what a handover, a protection or a pause by hand is working on.
	moving map[id]bool
	// named holds what the objects of parking tools refer to.
	named map[id]bool
	// live are the HPAs that guards judge, by name.
	live []*kube.HPA
}

func indexView(view View) *indexedView {
	s := &indexedView{
		View: view, objects: map[id]*kube.ScaleInfo{}, scalers: map[id][]*kube.HPA{}, owned: map[id][]*kube.ScaleInfo{},
		pairs: map[string][]*kube.ScaleInfo{}, moving: map[id]bool{}, named: map[id]bool{}, hpas: map[string]*kube.HPA{},
	}
	for kind, objects := range view.Objects {
		for _, o := range objects {
			s.objects[id{kind, o.Name}] = o
			if o.Controller != nil && (kind == kube.DeploymentKind || kind == kube.StatefulSetKind) {
				s.owned[idOf(*o.Controller)] = append(s.owned[idOf(*o.Controller)], o)
			}
			if o.Operator != nil && o.Operator.Target != nil {
				s.named[idOf(*o.Operator.Target)] = true
			}
			if pair := s.pairOf(o); pair != "" {
				s.pairs[pair] = append(s.pairs[pair], o)
			}
			if record := o.Annotations[keys.Undo]; record != "" {
				s.markMoving(o.Ref(), record)
			}
		}
	}
	hpas := slices.SortedFunc(slices.Values(view.HPAs), func(a, b *kube.HPA) int { return cmp.Compare(a.Name, b.Name) })
	for _, h := range hpas {
		s.hpas[h.Name] = h
		s.scalers[idOf(h.Target())] = append(s.scalers[idOf(h.Target())], h)
		// On KEDA's HPA that record is a copy, which may outlast the freeze.
		frozen := h.Annotations[keys.Freeze] != "" && !isKEDA(h)
		if record := h.Annotations[keys.Undo]; record != "" || isAimedAway(h) || frozen {
			s.markMoving(h.Target(), record)
		}
	}
	s.live = slices.DeleteFunc(hpas, func(h *kube.HPA) bool { return s.moving[idOf(h.Target())] })
	return s
}

// isAimedAway says that the target is a name that does not exist, by which we or Kruise Rollouts pause an HPA for a release.
func isAimedAway(h *kube.HPA) bool {
	return h.Paused() || strings.HasSuffix(h.Target().Name, "-DisableByRollout")
}

func (s *indexedView) markMoving(slot kube.Ref, text string) {
	s.moving[idOf(slot)] = true
	if record, err := record.Parse(text); err == nil {
		s.moving[id{kube.DeploymentKind, record.From}], s.moving[id{kube.DeploymentKind, record.To}] = true, true
	}
}

func (s *indexedView) fromFiles() bool { return len(s.Manifests) > 0 }

// find returns nil for an object that is absent, unknown, or on its way out.
func (s *indexedView) find(ref kube.Ref) *kube.ScaleInfo {
	if o := s.objects[idOf(ref)]; o != nil && !o.Deleting {
		return o
	}
	return nil
}

// scaler returns the live HPA of an object, or nil.
func (s *indexedView) scaler(ref kube.Ref) *kube.HPA {
	if hpas := s.scalers[idOf(ref)]; len(hpas) > 0 && !s.moving[idOf(ref)] {
		return hpas[0]
	}
	return nil
}

// scaled yields each object that has a live HPA, once. What KEDA scales is left
// out: it goes to zero and past the HPA's bounds by design. So is what a tool has parked.
func (s *indexedView) scaled(yield func(*kube.HPA, *kube.ScaleInfo) bool) {
	for _, h := range s.live {
		if target := s.find(h.Target()); target != nil && s.scaler(h.Target()) == h && !isKEDA(h) && !s.parked(target) && !yield(h, target) {
			return
		}
	}
}

func isKEDA(h *kube.HPA) bool {
	return h.Controller != nil && h.Controller.GroupKind() == kube.ScaledObject || strings.HasPrefix(h.Name, "keda-hpa-")
}

func (s *indexedView) slot(ref kube.Ref) Slot {
	if ref.GroupKind() != kube.DeploymentKind {
		return Slot{}
	}
	return s.Slots[ref.Name]
}

// mayRepair says whether a repair is asked for. A refusal on any of the objects wins.
func (s *indexedView) mayRepair(finding string, h *kube.HPA, objects ...*kube.ScaleInfo) bool {
	var asked, refused bool
	read := func(annotations map[string]string) {
		if text, set := annotations[keys.Repair]; set {
			yes := strings.EqualFold(strings.TrimSpace(text), "true")
			asked, refused = asked || yes, refused || !yes
		}
	}
	if h != nil {
		read(h.Annotations)
	}
	for _, o := range objects {
		read(o.Annotations)
		// The profile lists every Milvus pair, also those whose count is the operator's.
		slot := s.slot(o.Ref())
		asked = asked || slot.Workload != "" && slot.MilvusPair == "" && slices.Contains(s.Repair, config.Repairable(finding))
	}
	return asked && !refused && !s.fromFiles()
}

func isZero(o *kube.ScaleInfo) bool { return o.Replicas != nil && *o.Replicas == 0 }
