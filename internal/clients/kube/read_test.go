package kube

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func TestReplicaSetsLag(t *testing.T) {
	set := func(owner types.UID, replicas int32, observed int64) appsv1.ReplicaSet {
		return appsv1.ReplicaSet{
			ObjectMeta: metav1.ObjectMeta{Generation: 2, OwnerReferences: []metav1.OwnerReference{{UID: owner, Controller: new(true)}}},
			Spec:       appsv1.ReplicaSetSpec{Replicas: &replicas},
			Status:     appsv1.ReplicaSetStatus{ObservedGeneration: observed},
		}
	}
	for name, c := range map[string]struct {
		sets []appsv1.ReplicaSet
		want bool
	}{
		"in step":                 {[]appsv1.ReplicaSet{set("green", 0, 2), set("green", 1, 2)}, false},
		"a count not yet seen":    {[]appsv1.ReplicaSet{set("green", 1, 1)}, true},
		"a count not yet given":   {[]appsv1.ReplicaSet{set("green", 0, 2), set("green", 2, 2)}, true},
		"an update that surges":   {[]appsv1.ReplicaSet{set("green", 2, 2), set("green", 1, 2)}, false},
		"the twin's, or nobody's": {[]appsv1.ReplicaSet{set("blue", 5, 1), {}}, false},
	} {
		if got := replicaSetsLag(&Deployment{Meta: Meta{UID: "green"}, Replicas: 1}, c.sets); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
