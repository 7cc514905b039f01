package fsm_test

import (
	"fmt"
	"log"
	"time"

	"github.com/handover-dev/handover/fsm"
)

// Two replicas move from blue to green. The loop stands in for a cluster whose pods start and stop at once.
func ExampleDecide() {
	deployment := func(name string, replicas int32) fsm.Slot {
		return fsm.Slot{
			Object: fsm.Object{Kind: fsm.KindSlot, Name: name, UID: name}, Images: []string{"shop:" + name}, Template: name,
			Spec: replicas, Observed: true, Replicas: replicas, Updated: replicas, Ready: replicas, Available: replicas, Pods: replicas,
		}
	}
	cluster := fsm.Observation{
		Namespace: "shop", Workload: "web", Coordinator: "example", Named: "green",
		Slots:    [2]fsm.Slot{deployment("blue", 2), deployment("green", 0)},
		Settings: fsm.Settings{MaxSurge: fsm.Amount{Value: 1}, ProgressDeadline: 10 * time.Minute},
	}

	var state fsm.State
	for now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC); state.Last == nil; now = now.Add(time.Second) {
		decision, err := fsm.Decide(state, cluster, now)
		if err != nil {
			log.Fatal(err)
		}
		// A real caller stores the state before it writes.
		if state = decision.State; len(decision.Actions) == 0 {
			continue
		}
		action, slot := decision.Actions[0], &cluster.Slots[0]
		if action.Object.Name == "green" {
			slot = &cluster.Slots[1]
		}
		switch {
		case action.Scale != nil:
			fmt.Println(action)
			scaled := deployment(slot.Name, action.Scale.To)
			scaled.Record, scaled.Ours = slot.Record, true
			*slot = scaled
		case action.Annotate != nil && action.Annotate.Key == fsm.AnnotationRecord:
			slot.Record, slot.Ours = action.Annotate.Value, true
		case action.Disown:
			slot.Record, slot.Ours = "", false
		}
		state = state.Did(action, now)
	}
	fmt.Println(state.Last.Outcome)
	// Output:
	// scale green from 0 to 1
	// scale blue from 2 to 1
	// scale green from 1 to 2
	// scale blue from 1 to 0
	// completed
}
