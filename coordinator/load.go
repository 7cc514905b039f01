package coordinator

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/handover-dev/handover/fsm"
	"github.com/handover-dev/handover/internal/handovers/protected"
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
	c, key, warmUp := p.coordinator, p.key, p.obs.Settings.WarmUp
	go func() {
		defer cancel()
		var load fsm.Load
		if usage, err := c.client.Usage(ctx, target.Namespace, name, target.Selector); err != nil {
			load.Unknown = plaintext.Clip("Handover cannot read the HPA or its pods: " + err.Error())
		} else {
			load = protected.Judge(usage, target.Replicas, warmUp, time.Now())
		}
		meter.latest.Store(&load)
		meter.running.Store(false)
		c.queue.Add(key)
	}()
}
