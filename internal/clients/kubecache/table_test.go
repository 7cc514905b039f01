package kubecache

import (
	"context"
	"sync"
	"testing"

	"github.com/handover-dev/handover/internal/clients/kube"
)

func TestAnHPAThatMovesBetweenTheSlotsIsFoundOnce(t *testing.T) {
	on := func(slot string) *kube.HPA {
		h := &kube.HPA{Meta: kube.Meta{Namespace: "shop", Name: "web"}}
		h.Spec.ScaleTargetRef.Kind, h.Spec.ScaleTargetRef.Name = "Deployment", slot
		h.Spec.ScaleTargetRef.APIVersion = "apps/v1"
		return h
	}
	cache := New(nil, nil)
	cache.HPAs.Put(on("blue"))
	ctx, stop := context.WithCancel(t.Context())
	var moving sync.WaitGroup
	defer moving.Wait()
	defer stop()
	moving.Go(func() {
		for ctx.Err() == nil {
			cache.HPAs.Put(on("green"))
			cache.HPAs.Put(on("blue"))
		}
	})
	for range 50_000 {
		if found := cache.AutoscalersOf("shop", "blue", "green"); len(found) != 1 {
			t.Fatalf("found %d", len(found))
		}
	}
}
