package metrics_test

import (
	"fmt"
	"log"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/handover-dev/handover/fsm"
	"github.com/handover-dev/handover/metrics"
)

// A program that calls fsm.Decide itself counts the decisions in its own registry.
func Example() {
	registry, counted := prometheus.NewRegistry(), metrics.New(metrics.Sources{})
	registry.MustRegister(counted)

	counted.Decided(fsm.Decision{Transitions: []fsm.Transition{{From: fsm.Steady, To: fsm.Pausing}}}, time.Time{})

	families, err := registry.Gather()
	if err != nil {
		log.Fatal(err)
	}
	for _, family := range families {
		if family.GetName() == "handover_transitions_total" {
			fmt.Println("transitions:", family.GetMetric()[0].GetCounter().GetValue())
		}
	}
	// Output: transitions: 1
}
