package metrics_test

import (
	"fmt"
	"log"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/handover-dev/handover/fsm"
	"github.com/handover-dev/handover/metrics"
	"github.com/handover-dev/handover/store"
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

// With Sources, it also has the series of the caller's store and queue.
func ExampleSources() {
	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics.New(metrics.Sources{
		Store:      func() store.Health { return store.Health{Bytes: 32768} }, // the Health method of an open store
		QueueDepth: func() int { return 3 },
	}))

	families, err := registry.Gather()
	if err != nil {
		log.Fatal(err)
	}
	for _, family := range families {
		if gauge := family.GetMetric()[0].GetGauge(); gauge != nil {
			fmt.Println(family.GetName(), gauge.GetValue())
		}
	}
	// Output:
	// handover_build_info 1
	// handover_queue_depth 3
	// handover_store_healthy 1
	// handover_store_size_bytes 32768
}
