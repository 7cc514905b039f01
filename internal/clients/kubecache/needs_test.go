package kubecache

import (
	"fmt"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/handover-dev/handover/internal/clients/kube"
)

func TestNeeds(t *testing.T) {
	type kinds = []schema.GroupKind
	n, crowd := newNeeds(), sets.New[schema.GroupKind]()
	for i := range maxKinds - 1 {
		crowd.Insert(schema.GroupKind{Kind: fmt.Sprint("Kind", i)})
	}
	n.set("crowd", crowd)
	shared, late, later := schema.GroupKind{Kind: "Shared"}, schema.GroupKind{Kind: "Late"}, schema.GroupKind{Kind: "Later"}
	for _, step := range []struct {
		what, namespace string
		needs           kinds
		want            needsChange
	}{
		{"the last room", "a", kinds{shared}, needsChange{start: kinds{shared}}},
		{"a second user", "b", kinds{shared}, needsChange{}},
		{"no room", "c", kinds{late}, needsChange{turnedAway: kinds{late}}},
		{"told only once", "c", kinds{late, later}, needsChange{turnedAway: kinds{later}}},
		{"a known kind takes no room", "d", kinds{kube.StatefulSetKind}, needsChange{start: kinds{kube.StatefulSetKind}}},
		{"and frees none", "d", nil, needsChange{stop: kinds{kube.StatefulSetKind}}},
		{"one user is left", "a", nil, needsChange{}},
		{"the last user goes", "b", nil, needsChange{stop: kinds{shared}, start: kinds{late}}},
		{"what waits was never started", "c", nil, needsChange{stop: kinds{late}}},
	} {
		got := n.set(step.namespace, sets.New(step.needs...))
		if !slices.Equal(got.stop, step.want.stop) || !slices.Equal(got.start, step.want.start) || !slices.Equal(got.turnedAway, step.want.turnedAway) {
			t.Fatalf("%s: got %+v, want %+v", step.what, got, step.want)
		}
	}
}
