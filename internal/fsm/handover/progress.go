package handover

import (
	"fmt"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

// markProgress updates the best counts, and notes progress if one was beaten, or if the template or the settings changed.
func (p *pass) markProgress() {
	f := p.flight()
	was, set := f.Best, p.obs.Settings
	terms := fmt.Sprint(f.to.Template, " ", set.MaxSurge, set.MaxUnavailable, set.DrainStep)
	if terms != was.Fingerprint {
		f.Best = machine.BestCounts{Fingerprint: terms, OldSpec: f.from.Spec, OldPods: f.from.pods.Footprint()}
	}
	best := &f.Best
	// At a standstill the HPA may shrink a slot, which is no progress of ours.
	if f.Standstill == nil {
		best.NewSpec = max(best.NewSpec, min(f.to.Spec, f.Plan.N))
		best.OldSpec, best.OldPods = min(best.OldSpec, f.from.Spec), min(best.OldPods, f.from.pods.Footprint())
	}
	best.NewAvailable = max(best.NewAvailable, min(f.to.pods.UpdatedAvailable(), f.Plan.N))
	if p.progressed = *best != was; p.progressed {
		p.state.LastProgress = p.now
	}
	if best.NewAvailable > was.NewAvailable || terms != was.Fingerprint {
		f.Retries = 0
	}
}
