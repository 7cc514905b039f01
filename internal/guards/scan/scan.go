// Package scan fills the guards' view of a namespace: from the coordinator's
// caches, from one look at a cluster, or from files.
package scan

import (
	"cmp"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/clients/kubecache"
	"github.com/handover-dev/handover/internal/guards/guard"
	"github.com/handover-dev/handover/internal/handovers/guarded"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
)

// standing are the kinds that no HPA has to lead us to. The collector is among
// them so that a repair is given back even when its HPA is gone.
var standing = sets.New(kube.KnativeServing, kube.KnativeEventing, kube.KthenaPolicy, kube.KthenaBinding, kube.Collector)

// parkerKinds have to be read to tell what is parked from what is stuck.
var parkerKinds = func() sets.Set[schema.GroupKind] {
	kinds := sets.New[schema.GroupKind]()
	for _, parker := range kube.Parkers {
		if parker.MustRead {
			kinds.Insert(parker.Kind)
		}
	}
	return kinds
}()

// Source is where views come from.
type Source struct {
	Cache          *kubecache.Cache
	ScaleInfoCache *kubecache.ScaleInfoCache
	Catalog        *workload.Catalog
	// Quota, unless it is nil, names one that has no room for the steps of a Deployment.
	Quota func(*guarded.Objects) string
	// PodsChanged hears of a namespace whose view has other pods by now. Only a cache that watches calls it.
	PodsChanged func(namespace string)
}

// Namespaces lists those in which a guard may find something.
func (s Source) Namespaces() []string {
	s.ScaleInfoCache.Need("", standing)
	all := slices.Concat(s.Cache.HPAs.Namespaces(), s.Cache.RollingNamespaces(), s.ScaleInfoCache.Namespaces())
	slices.Sort(all)
	return slices.Compact(all)
}

// View is the view of a command, which has to judge the workloads' settings as well.
func (s Source) View(namespace string) guard.View {
	view := s.CoordinatorView(namespace)
	if s.ScaleInfoCache.FromFiles() {
		view.Invalid = append(view.Invalid, s.Catalog.InvalidInFiles(namespace, view.Objects[kube.ScaledObject])...)
	} else {
		view.Invalid = append(view.Invalid, s.Catalog.Invalid(namespace)...)
	}
	view.Invalid = slices.Concat(view.Invalid, s.guardedFindings(namespace), s.invalidProtections(view))
	slices.SortStableFunc(view.Invalid, status.CompareFindings)
	view.Invalid = slices.CompactFunc(view.Invalid, func(a, b status.Finding) bool { return status.CompareFindings(a, b) == 0 })
	return view
}

// CoordinatorView gathers a namespace, and asks for the further kinds that its objects point to.
func (s Source) CoordinatorView(namespace string) guard.View {
	view := guard.View{
		Namespace: namespace, HPAs: s.Cache.HPAs.List(namespace), Services: s.Cache.Services.List(namespace),
		Slots: map[string]guard.Slot{}, Repair: s.Catalog.Config().Guards.Repair,
	}
	var deployments []*kube.ScaleInfo
	for _, d := range s.Cache.Deployments.List(namespace) {
		deployments = append(deployments, d.ScaleInfo())
		slot := guard.Slot{MilvusPair: workload.MilvusPair(d)}
		if keys := s.Catalog.KeysOf(namespace, d.Name); len(keys) > 0 {
			slot.Workload = keys[0].Name
		}
		if slot != (guard.Slot{}) {
			view.Slots[d.Name] = slot
		}
	}
	for more := true; more; {
		view.Objects = s.ScaleInfoCache.List(namespace)
		view.Objects[kube.DeploymentKind] = deployments
		more = s.ScaleInfoCache.Need(namespace, needed(view))
	}
	for _, scaled := range s.Cache.ScaledObjects.List(namespace) {
		view.Objects[kube.ScaledObject] = append(view.Objects[kube.ScaledObject], kube.ScaledObjectScaleInfo(scaled))
	}
	view.Unread, view.Rollouts, view.Invalid = s.unreadParkers(view), s.rollouts(view), s.otherKindsToGuard(view)
	return view
}

// unreadParkers goes by the view, since a first list may have arrived after that was taken.
func (s Source) unreadParkers(view guard.View) map[schema.GroupKind]error {
	unread := map[schema.GroupKind]error{}
	for kind := range parkerKinds {
		if _, listed := view.Objects[kind]; listed || s.ScaleInfoCache.FromFiles() {
			continue
		}
		if err := s.ScaleInfoCache.UnreadIn(view.Namespace, kind); !errors.Is(err, kube.ErrNotServed) {
			unread[kind] = cmp.Or(err, kube.ErrNotListed)
		}
	}
	return unread
}

// needed is the kinds of the HPAs' targets, of the owners of those, and of what they own.
// While a target is at zero, it has those that may have parked it.
func needed(view guard.View) sets.Set[schema.GroupKind] {
	type target struct {
		kind schema.GroupKind
		name string
	}
	kinds, targets := sets.New[schema.GroupKind](), sets.New[target]()
	for _, h := range view.HPAs {
		kind := h.Target().GroupKind()
		kinds.Insert(kind)
		targets.Insert(target{kind, h.Target().Name})
		if kind != kube.DeploymentKind {
			kinds.Insert(kube.StatefulSetKind)
		}
	}
	atZero := false
	for kind, objects := range view.Objects {
		for _, o := range objects {
			// A repair is given back after its HPA has gone.
			if _, repaired := o.Annotations[keys.Repaired]; repaired {
				kinds.Insert(kind)
			}
			if !targets.Has(target{kind, o.Name}) {
				continue
			}
			atZero = atZero || o.Replicas != nil && *o.Replicas == 0
			// A Milvus object has no spec.replicas to read.
			if (kind == kube.DeploymentKind || kind == kube.StatefulSetKind) && o.Controller != nil && view.Slots[o.Name].MilvusPair == "" {
				kinds.Insert(o.Controller.GroupKind(), kube.StatefulSetKind)
			}
		}
	}
	if len(view.Objects[kube.KthenaPolicy])+len(view.Objects[kube.KthenaBinding]) > 0 {
		kinds.Insert(kube.KthenaServing)
	}
	if atZero {
		return kinds.Union(parkerKinds)
	}
	return kinds
}
