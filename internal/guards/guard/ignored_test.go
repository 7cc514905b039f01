package guard_test

import (
	"fmt"
	"testing"

	"github.com/handover-dev/handover/internal/guards/guard"
)

const (
	marked     = `annotations: {handover.dev/repair: "true", handover.dev/repaired: '{"version":1,"minReplicas":2}'}`
	markedOnly = `annotations: {handover.dev/repaired: '{"version":1,"minReplicas":2}'}`
	floorIsOur = `managedFields: [{manager: helm}, {manager: handover-repair, fieldsV1: {"f:spec": {"f:autoscaler": {"f:minReplicas": {}}}}}]`
	floorPath  = "> c /spec/autoscaler/minReplicas="
	unmark     = "> c /metadata/annotations/handover.dev~1repaired="
)

// otel is a collector that its HPA has set to wanted, with a workload that has some and a helper.
func otel(want string, floor, wanted, has int, meta ...string) []string {
	owned := ownedBy(collector, "c")
	return []string{
		want, object(collector, "c", fmt.Sprintf("spec: {replicas: %d, autoscaler: {minReplicas: %d}}", wanted, floor), meta...),
		deployment("c-collector", has, owned), deployment("c-targetallocator", 1, owned), hpaOn(collector, "h", "c", floor, wanted),
	}
}

func TestScaleIgnored(t *testing.T) {
	scaled := func(want, state string, owned ...string) []string {
		return append([]string{want, object(widget, "w", "spec: {replicas: 5}, status: {"+state+"}", repair), hpaOn(widget, "h", "w", 1, 5)}, owned...)
	}
	owned := ownedBy(widget, "w")
	cases{
		"follows":      otel(healthy, 2, 5, 5),
		"stays":        otel("ScaleIgnored c", 2, 5, 2),
		"first raise":  otel("ScaleIgnored c "+floorPath+`5 /metadata/annotations/handover.dev~1repaired="{version:1,minReplicas:2}"`, 2, 5, 2, repair),
		"next raise":   otel(floorPath+"7; ScaleIgnored c", 5, 7, 5, marked, floorIsOur),
		"demand holds": otel(healthy, 5, 5, 5, marked, floorIsOur),
		"back":         otel(unmark+" /metadata/managedFields/1=", 2, 2, 2, marked, floorIsOur),
		"user's edit":  otel(unmark, 4, 4, 4, marked),
		"turned off":   otel(floorPath+"2", 5, 5, 5, markedOnly, floorIsOur),
		"HPA deleted":  otel(floorPath+"2", 5, 5, 5, marked, floorIsOur)[:4],
		"newer record": otel("ScaleIgnored c", 2, 5, 2, `annotations: {handover.dev/repair: "true", handover.dev/repaired: '{"version":2,"minReplicas":1}'}`),
		"copied mark":  {healthy, deployment("c-collector", 2, marked)},

		"by selector":   scaled("ScaleIgnored w", "podSelector: app=server", running("apps/v1 StatefulSet", "server", 2, owned)),
		"with a helper": scaled(healthy, "selector: app=server", deployment("server", 5, owned), deployment("helper", 1, owned)),
		"only a helper": scaled(healthy, "replicas: 3", deployment("helper", 1, owned)),
		"by its count":  scaled("ScaleIgnored w", "replicas: 2", deployment("server", 2, owned)),
		"spread out":    scaled(healthy, "selector: shop=yes", deployment("a", 2, owned), deployment("b", 3, owned)),
	}.run(t)
	cases{
		"one step down":       otel(floorPath+"4", 5, 5, 5, marked, floorIsOur),
		"no raise meanwhile":  otel(floorPath+"3", 4, 5, 4, marked, floorIsOur),
		"after the last step": otel(healthy, 2, 3, 2, repair),
		"never repaired":      otel(healthy, 2, 2, 2, repair),
	}.run(t, func(view *guard.View) { view.HPAs[0].Activity.AtFloor = true })
	cases{
		"an HPA with its own minimum": otel(floorPath+"3", 5, 3, 5, marked, floorIsOur),
	}.run(t, func(view *guard.View) { view.HPAs[0].Spec.MinReplicas = new(int32(1)) })
}
