package kubecache

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/handover-dev/handover/internal/clients/kube"
)

// maxKinds bounds the watches that HPAs with made-up targets can cause.
const maxKinds = 200

// ErrTooManyKinds says that a kind is not read, since too many others are.
var ErrTooManyKinds = fmt.Errorf("HPAs lead to more than %d custom kinds; delete those whose target is of no real kind, or take fewer namespaces with --namespace", maxKinds)

// needs decides which kinds are read: those that some namespace needs, as far as there is room.
type needs struct {
	by    map[string]sets.Set[schema.GroupKind]
	users map[schema.GroupKind]int
	// custom counts the kinds that are read and take up room. The others wait, oldest first.
	custom  int
	waiting []schema.GroupKind
}

type needsChange struct{ stop, start, turnedAway []schema.GroupKind }

func newNeeds() needs {
	return needs{by: map[string]sets.Set[schema.GroupKind]{}, users: map[schema.GroupKind]int{}}
}

func (n *needs) set(namespace string, kinds sets.Set[schema.GroupKind]) (change needsChange) {
	before := n.by[namespace]
	if n.by[namespace] = kinds; len(kinds) == 0 {
		delete(n.by, namespace)
	}
	for kind := range before.Difference(kinds) {
		if n.users[kind]--; n.users[kind] > 0 {
			continue
		}
		delete(n.users, kind)
		if i := slices.Index(n.waiting, kind); i >= 0 {
			n.waiting = slices.Delete(n.waiting, i, i+1)
			continue
		}
		if change.stop = append(change.stop, kind); !isKnown(kind) {
			n.custom--
		}
	}
	earlier := len(n.waiting)
	for kind := range kinds.Difference(before) {
		switch n.users[kind]++; {
		case n.users[kind] > 1:
		case isKnown(kind):
			change.start = append(change.start, kind)
		default:
			n.waiting = append(n.waiting, kind)
		}
	}
	admitted := min(maxKinds-n.custom, len(n.waiting))
	change.start, change.turnedAway = append(change.start, n.waiting[:admitted]...), slices.Clone(n.waiting[max(admitted, earlier):])
	n.custom, n.waiting = n.custom+admitted, n.waiting[admitted:]
	return change
}

// isKnown says that a kind is named in this program, and not just by some HPA.
func isKnown(kind schema.GroupKind) bool {
	return slices.Contains([]schema.GroupKind{kube.StatefulSetKind, kube.KnativeServing, kube.KnativeEventing, kube.KthenaPolicy, kube.KthenaBinding, kube.KthenaServing, kube.Collector}, kind) ||
		slices.ContainsFunc(kube.Parkers, func(p kube.Parker) bool { return p.MustRead && p.Kind == kind })
}
