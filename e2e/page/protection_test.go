//go:build e2e

package page

import (
	"testing"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/output/status"
)

func protection(name string, phase machine.Phase, says string) status.Workload {
	w := status.Workload{
		Namespace: "shop", Name: name, Source: status.SourceProtection, Kind: "Deployment", Phase: phase, Active: name, Protection: says,
		Slots: []status.Slot{{Name: name, Desired: 8, Available: 6}}, Autoscalers: []status.Autoscaler{{Name: name, Target: name, MinReplicas: 2, MaxReplicas: 20}},
	}
	if phase != machine.Steady {
		w.PausedSince, w.Autoscalers[0].Paused = ago(time.Hour), true
	}
	return w
}

func TestProtectionsAndPausesAreShownWithTheirRollouts(t *testing.T) {
	const pause = "Autoscaling down is paused by ann (`kubectl delete pods --all`)"
	paused := protection("db", machine.Paused, pause)
	paused.Slots, paused.Pause = []status.Slot{}, &status.Pause{Pause: record.Pause{Only: "down"}, Next: "handover resume hpa/db -n shop"}
	s := serve(t, paused, protection("api", machine.Protecting, "The count is held"), protection("worker", machine.Protecting, "The count is held"), protection("cart", machine.Steady, "It will be held"))
	s.PutRollouts("shop", threeRollouts())
	s.open("")
	s.expect(texts("#cards h3, #cards .badge"), "shop / worker|Unhealthy|shop / db|Paused|shop / api|Protecting")
	s.expect(texts("#rollouts h3"), "shop / db") // a StatefulSet of the same name
	s.expect(texts("#cards .waiting code"), "handover resume hpa/db -n shop")
	s.expect(count("#cards .tag"), "0")
	s.awaitText(pause, "Autoscaling down paused for", "Autoscaling held for", "The count is held", "rolling: api:3.1 → api:3.2, 4 of 8 updated", "2–20 on cart, protected")
	s.expectNoErrors()
}
