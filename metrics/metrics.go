// Package metrics exports Handover's work to Prometheus.
//
// A program that calls coordinator.Run gets these series through Options.Registerer.
// One that calls fsm.Decide itself can register New(Sources{}), and count with it.
package metrics

import (
	"net/http"
	"runtime"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/fsm/steps"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/process/version"
	"github.com/handover-dev/handover/store"
)

// Sources are read at each scrape. None may wait for the API server or the disk.
// One that is nil leaves its series out.
type Sources struct {
	// Board is the coordinator's own. Other modules leave it nil.
	Board      *status.Latest
	Store      func() store.Health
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
	writes      *prometheus.CounterVec
	repairs     *prometheus.CounterVec
	checks      *prometheus.CounterVec
	commits     prometheus.Histogram
	retries     prometheus.Counter
	blocked     *prometheus.GaugeVec
	config      prometheus.Gauge
	unwatched   prometheus.Gauge
}

// handoverBuckets reach from a small web service to a day of draining.
var handoverBuckets = []float64{1, 5, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400}

// New registers all metrics in a registry of their own.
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
	if sources.Board != nil {
		registry.MustRegister(workloadCollector{sources.Board})
		gauge("handover_leader", "1 on the copy that acts.", func() float64 { return oneIf(sources.Board.Leader()) })
	}
	if sources.QueueDepth != nil {
		gauge("handover_queue_depth", "Workloads waiting for a worker.", func() float64 { return float64(sources.QueueDepth()) })
	}
	if sources.Store != nil {
		gauge("handover_store_healthy", "1 unless the store is failing and work goes on from memory.", func() float64 { return oneIf(sources.Store().Err == nil) })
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
		checks:      counter("handover_checks_total", "Runs of a step's query.", "verdict"),
		writes:      counter("handover_writes_total", "Writes to workloads.", "result"),
		repairs:     counter("handover_repairs_total", "Writes of repairs, and repairs that were given up.", "finding", "result"),
		commits:     histogram("handover_store_commit_duration_seconds", "Time to save a state.", prometheus.ExponentialBuckets(0.0005, 2, 14)).WithLabelValues().(prometheus.Histogram),
		retries:     counter("handover_queue_retries_total", "Passes that failed on a read or a write and were queued again.").WithLabelValues(),
	}
	m.config = auto.NewGauge(prometheus.GaugeOpts{Name: "handover_config_healthy", Help: "1 unless the config file is bad and the last good one is in use."})
	m.ConfigRead(nil)
	m.unwatched = auto.NewGauge(prometheus.GaugeOpts{Name: "handover_unwatched_kinds", Help: "Custom kinds that the guards skip, since they watch as many as they may."})
	m.blocked = auto.NewGaugeVec(prometheus.GaugeOpts{Name: "handover_start_blocked", Help: "1 while a sidecar repeats a step of its start."}, []string{"step"})
	// A counter that appears at 1 shows no increase.
	for _, outcome := range []record.Outcome{record.Completed, record.Reversed, record.RolledBack, record.Aborted, record.Restored} {
		m.outcomes.WithLabelValues(string(outcome))
		m.duration.WithLabelValues(string(outcome))
	}
	for _, phase := range []machine.Phase{machine.Queued, machine.Pausing, machine.Transferring, machine.Waiting, machine.Resuming, machine.Draining, machine.Settling, machine.RollingBack, machine.Held, machine.Stalled} {
		m.phaseTime.WithLabelValues(string(phase))
	}
	for _, finding := range config.Repairables {
		for _, result := range []RepairResult{RepairOK, RepairError, RepairStopped} {
			m.repairs.WithLabelValues(string(finding), string(result))
		}
	}
	for _, verdict := range []steps.Verdict{steps.Passed, steps.Failed, steps.Inconclusive} {
		m.checks.WithLabelValues(string(verdict))
	}
	m.writes.WithLabelValues("ok")
	m.writes.WithLabelValues("error")
	return m
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// Describe implements [prometheus.Collector].
func (m *Metrics) Describe(out chan<- *prometheus.Desc) { m.registry.Describe(out) }

// Collect implements [prometheus.Collector].
func (m *Metrics) Collect(out chan<- prometheus.Metric) { m.registry.Collect(out) }

// Handler serves /metrics, with those of Go and of the process.
func (m *Metrics) Handler() http.Handler {
	all := prometheus.NewRegistry()
	all.MustRegister(m, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(all, promhttp.HandlerOpts{})
}

// Decided counts a decision. Since is when the phase before it began.
func (m *Metrics) Decided(decision machine.Decision, since time.Time) {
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

// Wrote counts a write to the cluster.
func (m *Metrics) Wrote(err error) {
	if err == nil {
		m.writes.WithLabelValues("ok").Inc()
	} else {
		m.writes.WithLabelValues("error").Inc()
	}
}

// RepairResult is how a repair's write ended, or that the repair was given up.
type RepairResult string

// The results.
const (
	RepairOK      RepairResult = "ok"
	RepairError   RepairResult = "error"
	RepairStopped RepairResult = "stopped"
)

// Repaired counts a result of a finding's repair.
func (m *Metrics) Repaired(finding string, result RepairResult) {
	m.repairs.WithLabelValues(finding, string(result)).Inc()
}

// KindsUnwatched notes how many custom kinds the guards have no room for.
func (m *Metrics) KindsUnwatched(count int) { m.unwatched.Set(float64(count)) }

// Checked counts a run of a step's query.
func (m *Metrics) Checked(verdict steps.Verdict) { m.checks.WithLabelValues(string(verdict)).Inc() }

// Saved times a save to the store.
func (m *Metrics) Saved(took time.Duration) { m.commits.Observe(took.Seconds()) }

// Retried counts a pass that is queued again after an error.
func (m *Metrics) Retried() { m.retries.Inc() }

// Step is a part of the start that can fail.
type Step string

// The steps, in their order.
const (
	StepConfig  Step = "config"
	StepStore   Step = "store"
	StepCluster Step = "cluster"
	StepLease   Step = "lease"
)

// Blocked notes whether a step keeps a sidecar from starting.
func (m *Metrics) Blocked(step Step, blocked bool) {
	m.blocked.WithLabelValues(string(step)).Set(oneIf(blocked))
}

// ConfigRead notes whether the config file could be used.
func (m *Metrics) ConfigRead(err error) { m.config.Set(oneIf(err == nil)) }
