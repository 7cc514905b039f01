// Package metrics counts the decisions of package fsm for Prometheus.
//
// A program that calls coordinator.Run gets these series, and more, through Options.Registerer.
// One that calls fsm.Decide itself can register New(Sources{}), and count with it.
package metrics

import (
	"runtime"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/handover-dev/handover/fsm"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/process/version"
	"github.com/handover-dev/handover/store"
)

// Sources are read at each scrape. None may wait for the API server or the disk.
// One that is nil leaves its series out.
type Sources struct {
	// Store is the Health method of a [store.Store].
	Store func() store.Health
	// QueueDepth is how many workloads wait for a decision.
	QueueDepth func() int
}

// Metrics counts what happens. Counters carry no workload label, so the number
// of series does not grow with the number of handovers. It is a [prometheus.Collector]
// of the handover_ series alone.
type Metrics struct {
	registry    *prometheus.Registry
	transitions *prometheus.CounterVec
	phaseTime   *prometheus.HistogramVec
	outcomes    *prometheus.CounterVec
	duration    *prometheus.HistogramVec
}

// handoverBuckets reach from a small web service to a day of draining.
var handoverBuckets = []float64{1, 5, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400}

// New returns a collector for the caller to register.
func New(sources Sources) *Metrics {
	registry := prometheus.NewRegistry()
	auto := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return auto.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
		return auto.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)
	}
	gauge := func(name, help string, value func() float64) {
		auto.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, value)
	}
	if sources.QueueDepth != nil {
		gauge("handover_queue_depth", "Workloads waiting for a worker.", func() float64 { return float64(sources.QueueDepth()) })
	}
	if sources.Store != nil {
		gauge("handover_store_healthy", "1 unless the store is failing and work goes on from memory.", func() float64 {
			if sources.Store().Err != nil {
				return 0
			}
			return 1
		})
		gauge("handover_store_size_bytes", "Size of the store's file.", func() float64 { return float64(sources.Store().Bytes) })
		auto.NewCounterFunc(prometheus.CounterOpts{Name: "handover_store_set_aside_total", Help: "Damaged store files that this process set aside."},
			func() float64 { return float64(sources.Store().SetAside) })
	}
	auto.NewGauge(prometheus.GaugeOpts{Name: "handover_build_info", Help: "The build, at 1.",
		ConstLabels: prometheus.Labels{"version": version.String(), "goversion": runtime.Version()}}).Set(1)

	m := &Metrics{
		registry:    registry,
		transitions: counter("handover_transitions_total", "Moves of the state machine.", "from", "to"),
		phaseTime:   histogram("handover_phase_duration_seconds", "Time spent in a phase other than Steady.", handoverBuckets, "phase"),
		outcomes:    counter("handover_handovers_total", "Handovers that ended.", "outcome"),
		duration:    histogram("handover_duration_seconds", "Time from the start of a handover to its end.", handoverBuckets, "outcome"),
	}
	// A counter that appears at 1 shows no increase.
	for _, outcome := range []record.Outcome{record.Completed, record.Reversed, record.RolledBack, record.Aborted, record.Restored} {
		m.outcomes.WithLabelValues(string(outcome))
		m.duration.WithLabelValues(string(outcome))
	}
	for _, phase := range []machine.Phase{machine.Queued, machine.Pausing, machine.Transferring, machine.Waiting, machine.Resuming, machine.Draining, machine.Settling, machine.RollingBack, machine.Held, machine.Stalled} {
		m.phaseTime.WithLabelValues(string(phase))
	}
	return m
}

// Describe implements [prometheus.Collector].
func (m *Metrics) Describe(out chan<- *prometheus.Desc) { m.registry.Describe(out) }

// Collect implements [prometheus.Collector].
func (m *Metrics) Collect(out chan<- prometheus.Metric) { m.registry.Collect(out) }

// Decided counts a decision. Since is when the phase before it began.
func (m *Metrics) Decided(decision fsm.Decision, since time.Time) {
	for _, t := range decision.Transitions {
		m.transitions.WithLabelValues(string(t.From), string(t.To)).Inc()
		if t.From != machine.Steady {
			m.phaseTime.WithLabelValues(string(t.From)).Observe(max(0, t.At.Sub(since).Seconds()))
		}
		since = t.At
	}
	if end := decision.Ended; end != nil {
		m.outcomes.WithLabelValues(string(end.Outcome)).Inc()
		m.duration.WithLabelValues(string(end.Outcome)).Observe(max(0, end.Ended.Sub(end.Started).Seconds()))
	}
}
