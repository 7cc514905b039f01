// Package metrics has the series that only a coordinator can fill: those of workloads, rollouts and findings,
// and the counts of its own work. Those of decisions are in the public package of the same name.
package metrics

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/handover-dev/handover/internal/fsm/steps"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/output/status"
	public "github.com/handover-dev/handover/metrics"
	"github.com/handover-dev/handover/store"
)

// Metrics counts what happens. Counters carry no workload label, so the number
// of series does not grow with the number of handovers. It is a [prometheus.Collector]
// of the handover_ series alone.
type Metrics struct {
	*public.Metrics
	registry  *prometheus.Registry
	writes    *prometheus.CounterVec
	repairs   *prometheus.CounterVec
	checks    *prometheus.CounterVec
	commits   prometheus.Histogram
	retries   prometheus.Counter
	blocked   *prometheus.GaugeVec
	config    prometheus.Gauge
	unwatched prometheus.Gauge
}

// New returns all the series of a coordinator. The arguments are read at each scrape, and must not block.
func New(latest *status.Latest, storeHealth func() store.Health, queueDepth func() int) *Metrics {
	registry := prometheus.NewRegistry()
	auto := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return auto.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	decisions := public.New(public.Sources{Store: storeHealth, QueueDepth: queueDepth})
	registry.MustRegister(decisions, workloadCollector{latest})
	auto.NewGaugeFunc(prometheus.GaugeOpts{Name: "handover_leader", Help: "1 on the copy that acts."}, func() float64 { return oneIf(latest.Leader()) })

	m := &Metrics{
		registry: registry,
		Metrics:  decisions,
		checks:   counter("handover_checks_total", "Runs of a step's query.", "verdict"),
		writes:   counter("handover_writes_total", "Writes to workloads.", "result"),
		repairs:  counter("handover_repairs_total", "Writes of repairs, and repairs that were given up.", "finding", "result"),
		commits:  auto.NewHistogram(prometheus.HistogramOpts{Name: "handover_store_commit_duration_seconds", Help: "Time to save a state.", Buckets: prometheus.ExponentialBuckets(0.0005, 2, 14)}),
		retries:  counter("handover_queue_retries_total", "Passes that failed on a read or a write and were queued again.").WithLabelValues(),
	}
	m.config = auto.NewGauge(prometheus.GaugeOpts{Name: "handover_config_healthy", Help: "1 unless the config file is bad or cannot be watched, and the last good one is in use."})
	m.ConfigRead(nil)
	m.unwatched = auto.NewGauge(prometheus.GaugeOpts{Name: "handover_unwatched_kinds", Help: "Custom kinds that the guards skip, since they watch as many as they may."})
	m.blocked = auto.NewGaugeVec(prometheus.GaugeOpts{Name: "handover_start_blocked", Help: "1 while a sidecar repeats a step of its start."}, []string{"step"})
	// A counter that appears at 1 shows no increase.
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
