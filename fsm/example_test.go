package fsm_test

import (
	"cmp"
	"fmt"
	"log"
	"time"

	"github.com/handover-dev/handover/fsm"
)

// Two replicas move from blue to green.
func ExampleDecide() {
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
		action := decision.Actions[0]
		if writeDeployment(&cluster, action); action.Scale != nil {
			fmt.Println(action)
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

// The HPA is frozen while the replicas move, and ends on green as its user wrote it.
func ExampleAutoscaler() {
	cluster := fsm.Observation{
		Namespace: "shop", Workload: "web", Coordinator: "example", Named: "green",
		Slots:    [2]fsm.Slot{deployment("blue", 2), deployment("green", 0)},
		Settings: fsm.Settings{MaxSurge: fsm.Amount{Value: 1}, ProgressDeadline: 10 * time.Minute},
		Autoscalers: []fsm.Autoscaler{{
			Object: fsm.Object{Kind: fsm.KindAutoscaler, Name: "web", UID: "web"}, CanFreeze: true,
			Target: "blue", Min: 2, Max: 10, ScaleUp: "Max", ScaleDown: "Max", Window: 5 * time.Minute,
		}},
	}
	hpa := &cluster.Autoscalers[0]

	var state fsm.State
	for now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC); state.Last == nil || state.Phase != fsm.Steady; now = now.Add(time.Second) {
		decision, err := fsm.Decide(state, cluster, now)
		if err != nil {
			log.Fatal(err)
		}
		for _, transition := range decision.Transitions {
			switch transition.To {
			case fsm.Pausing, fsm.Transferring, fsm.Resuming, fsm.Draining, fsm.Settling, fsm.Steady:
				fmt.Printf("%s: the HPA is on %s, scaling up is %s\n", transition.To, hpa.Target, hpa.ScaleUp)
			default:
				log.Fatal(transition.Cause)
			}
		}
		if state = decision.State; len(decision.Actions) == 0 {
			hpa.MarkStands = false // the HPA controller syncs, and so replaces the mark
			continue
		}
		action := decision.Actions[0]
		if action.Object.Kind == fsm.KindAutoscaler {
			writeHPA(hpa, action)
		} else {
			writeDeployment(&cluster, action)
		}
		state = state.Did(action, now)
	}
	fmt.Printf("%s, with a minimum of %d and the record %q\n", state.Last.Outcome, hpa.Min, hpa.Record)
	// Output:
	// Pausing: the HPA is on blue, scaling up is Max
	// Transferring: the HPA is on blue, scaling up is Disabled
	// Resuming: the HPA is on blue, scaling up is Disabled
	// Draining: the HPA is on green, scaling up is Max
	// Settling: the HPA is on green, scaling up is Max
	// Steady: the HPA is on green, scaling up is Max
	// completed, with a minimum of 2 and the record ""
}

// deployment is a Deployment whose pods are all available.
func deployment(name string, replicas int32) fsm.Slot {
	return fsm.Slot{
		Object: fsm.Object{Kind: fsm.KindSlot, Name: name, UID: name}, Images: []string{"shop:" + name}, Template: name,
		Spec: replicas, Observed: true, Replicas: replicas, Updated: replicas, Ready: replicas, Available: replicas, Pods: replicas,
	}
}

// writeDeployment stands in for the API server, and for pods that start and stop at once.
func writeDeployment(cluster *fsm.Observation, action fsm.Action) {
	slot := &cluster.Slots[0]
	if action.Object.Name != slot.Name {
		slot = &cluster.Slots[1]
	}
	switch {
	case action.Scale != nil:
		scaled := deployment(slot.Name, action.Scale.To)
		scaled.Record, scaled.Ours = slot.Record, true
		*slot = scaled
	case action.Annotate != nil && action.Annotate.Key == fsm.AnnotationRecord:
		slot.Record, slot.Ours = action.Annotate.Value, true
	case action.Disown:
		slot.Record, slot.Ours = "", false
	}
}

// writeHPA stands in for the API server. A real write must fail unless the HPA still has action.Object.Version.
func writeHPA(hpa *fsm.Autoscaler, action fsm.Action) {
	switch patch := action.Patch; {
	case patch != nil:
		hpa.Target, hpa.Min, hpa.Record, hpa.Ours = patch.Target, patch.Min, cmp.Or(patch.Record, hpa.Record), true
		if patch.ScaleUp != nil {
			hpa.ScaleUp = *patch.ScaleUp
		}
		if patch.ScaleDown != nil {
			hpa.ScaleDown = *patch.ScaleDown
		}
	case action.Mark != "":
		// One patch of the status stores the record, and changes a condition's message.
		hpa.Record, hpa.MarkStands = action.Mark, true
	case action.Disown:
		hpa.Record, hpa.Ours = "", false
	}
}
