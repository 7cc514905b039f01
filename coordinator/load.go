package coordinator

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/handover-dev/handover/fsm"
	"github.com/handover-dev/handover/internal/handovers/load"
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
	latest  atomic.Pointer[fsm.Load]
	// began is when the last measurement did, and version is that of the HPA then.
	began   time.Time
	version string
	// judge belongs to the measurement that is running.
	judge load.Judge
}

func (m *loadMeter) result() fsm.Load {
	if m == nil || m.latest.Load() == nil {
		return fsm.Load{}
	}
	return *m.latest.Load()
}

func (p *protection) measureLoad() {
	e, target := p.entry, p.objects.Target
	if e.state.Phase != fsm.Protecting || target == nil {
		e.load = nil
		return
	}
	if e.load == nil {
		e.load = &loadMeter{}
	}
	meter, name, version := e.load, p.objects.HPA.Name, ""
	if keda := p.objects.HPA.Keda; keda != nil {
		name = keda.HPAName
	}
	if h := p.cache.HPAs.Get(target.Namespace, name); h != nil {
		version = h.Version
	}
	gap := shortestLoadGap
	if version == meter.version {
		gap = longestLoadGap
	}
	if wait := gap - time.Since(meter.began); wait > 0 {
		p.queue.AddAfter(p.key, wait)
		return
	}
	if !meter.running.CompareAndSwap(false, true) {
		return
	}
	meter.began, meter.version = time.Now(), version
	ctx, cancel := context.WithTimeout(p.term.ctx, requestTimeout)
	c, key := p.coordinator, p.key
	terms := load.Terms{Count: target.Replicas, WarmUp: p.obs.Settings.WarmUp, ScaleUp: p.obs.Autoscaler.UsersScaleUp()}
	go func() {
		defer cancel()
		var result fsm.Load
		if usage, err := c.client.Usage(ctx, target.Namespace, name, target.Selector); err != nil {
			result.Unknown = plaintext.Clip("Handover cannot read the HPA or its pods: " + err.Error())
		} else {
			result = meter.judge.Next(usage, terms, time.Now())
		}
		meter.latest.Store(&result)
		meter.running.Store(false)
		c.queue.Add(key)
	}()
}
