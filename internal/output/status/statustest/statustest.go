// Package statustest has workloads for tests.
package statustest

import (
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/output/status"
)

// Noon is the time at which the workloads are looked at.
var Noon = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

// Steady is a workload at rest on blue, after the edits.
func Steady(edits ...func(*status.Workload)) status.Workload {
	w := status.Workload{
		Namespace: "shop", Name: "web", Phase: machine.Steady, Since: Noon.Add(-90 * time.Second), Active: "blue",
		Slots: []status.Slot{
			{Name: "blue", Desired: 4, Available: 4, Images: []string{"shop:1"}, Generation: 3},
			{Name: "green", Images: []string{"shop:2"}, Generation: 5},
		},
		Autoscalers: []status.Autoscaler{{Name: "web", Target: "blue", MinReplicas: 2, MaxReplicas: 9}},
	}
	for _, edit := range edits {
		edit(&w)
	}
	return w
}

// Moving puts it halfway to green.
func Moving(w *status.Workload) {
	w.Phase, w.Active, w.Handover = machine.Transferring, "green", &status.Handover{From: "blue", To: "green", N: 4}
	w.Slots[0].Desired, w.Slots[0].Available, w.Slots[0].Terminating = 3, 3, 1
	w.Slots[1].Desired, w.Slots[1].Available = 2, 1
	w.Autoscalers[0].Paused, w.PausedSince = true, Noon.Add(-5*time.Second)
}

// Stalled gives it a stall.
func Stalled(w *status.Workload) {
	w.Phase, w.Stall = machine.Stalled, &status.Stall{Reason: machine.PodsNotReady, Message: "green is not ready", Next: "look at it"}
}

// Held puts it on hold.
func Held(w *status.Workload) { w.Phase, w.Hold = machine.Held, "incident" }
