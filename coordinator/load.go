package coordinator

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/load"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

const (
	// The load is measured whenever the HPA reports new values, within these two gaps. The longer one is well
	// under the HPA's usual tick of 15 s, so that a raised minimum is there by the second tick, reported or not.
	shortestLoadGap = 500 * time.Millisecond
	longestLoadGap  = 10 * time.Second
)

// loadMeter measures beside the turns, so that a slow metrics API holds up no write.
type loadMeter struct {
	running atomic.Bool
	latest  atomic.Pointer[machine.Load]
	// of names the HPA. began is when the last measurement did, and version is that of the HPA then.
	of      string
	began   time.Time
	version string
	// judge belongs to the measurement that is running.
	judge load.Judge
}

func (m *loadMeter) result() machine.Load {
	if m == nil || m.latest.Load() == nil {
		return machine.Load{}
	}
	return *m.latest.Load()
}

func (p *protectionPass) measureLoad() {
	if p.decision.Measure == nil || p.objects.Target == nil {
		p.entry.load = nil
		return
	}
	p.measure(p.term.ctx, p.key, p.entry, p.objects.HPA, *p.decision.Measure, p.objects.Target.Selector)
}

func (p *pass) measureLoad() {
	if p.decision.Measure == nil {
		p.entry.load = nil
		return
	}
	var selectors []string
	for _, d := range p.objects.Slots {
		if d != nil {
			selectors = append(selectors, d.Selector)
		}
	}
	i := slices.IndexFunc(p.objects.HPAs, func(h *kube.HPA) bool { return h.UID == p.decision.Measure.Autoscaler.UID })
	p.measure(p.term.ctx, p.key, p.entry, p.objects.HPAs[i], *p.decision.Measure, selectors...)
}

// measure starts a measurement if one is due, and queues the key when it ends or is due.
func (c *coordinator) measure(ctx context.Context, key workload.Key, e *entry, gauge *kube.HPA, terms machine.Measurement, selectors ...string) {
	if e.load == nil || e.load.of != gauge.Name {
		e.load = &loadMeter{of: gauge.Name}
	}
	meter, version := e.load, ""
	if h := c.cache.HPAs.Get(key.Namespace, gauge.HPAName()); h != nil {
		version = h.Version
	}
	gap, last := shortestLoadGap, meter.result()
	if version == meter.version && (last.Blind || !last.At.Before(terms.NotBefore)) {
		gap = longestLoadGap
		// An HPA whose target is empty reports nothing.
		if !terms.NotBefore.IsZero() && !last.Blind {
			gap = min(gap, max(shortestLoadGap, meter.began.Sub(terms.NotBefore)/2))
		}
	}
	if wait := gap - time.Since(meter.began); wait > 0 {
		c.queue.AddAfter(key, wait)
		return
	}
	if !meter.running.CompareAndSwap(false, true) {
		return
	}
	meter.began, meter.version = time.Now(), version
	began, _ := c.clock.now()
	go func() {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		var result machine.Load
		if usage, err := c.client.Usage(ctx, gauge, selectors...); err != nil {
			result.Unknown, result.Blind = plaintext.Clip("Handover cannot read the HPA or its pods: "+err.Error()), true
		} else {
			result = meter.judge.Next(usage, terms, time.Now())
		}
		result.At = began
		meter.latest.Store(&result)
		meter.running.Store(false)
		c.queue.Add(key)
	}()
}
