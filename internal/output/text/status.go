package text

import (
	"fmt"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
)

// Status gives a row to each workload, and a block to each that needs a look.
func Status(list status.List, now time.Time, detailed bool) string {
	var p Page
	if len(list.Workloads) == 0 {
		p.Line("No workloads. Annotate a Deployment with " + keys.OnStall + "=rollback to have a bad release turned back,")
		p.Line("or with " + keys.Protect + "=true to protect its rollouts from its autoscaler. For a pair, label two with " + keys.Workload + "=NAME.")
	} else {
		p.Row("NAMESPACE", "WORKLOAD", "PHASE", "FOR", "AVAILABLE (*=ACTIVE)", "AUTOSCALING")
	}
	for _, w := range list.Workloads {
		p.Row(w.Namespace, w.Name, Phase(w), age(w.Since, now), SlotCounts(w), autoscaling(w, now))
	}
	for _, w := range list.Workloads {
		if detailed || w.ShownPhase() != machine.Steady || w.Error != "" || w.Rejected != "" || len(w.Would) > 0 {
			p.Workload(w, now)
		}
	}
	p.rollouts(list.Rollouts, now)
	for _, f := range list.Findings {
		p.Line("")
		p.Finding("", f)
	}
	if list.Unauthorized {
		p.Line("")
		p.Line("The cluster has refused the coordinator's credentials since " + Time(list.UnreachableSince) + ", so this is old.")
	} else if !list.UnreachableSince.IsZero() {
		p.Line("")
		p.Line("The coordinator cannot reach the cluster since " + list.UnreachableSince.UTC().Format(time.RFC3339) + ", so this is old.")
	} else if list.CatchingUp {
		p.Line("")
		p.Line("Catching up: the coordinator has only just begun to look, so stalls, stuck rollouts and findings may be missing.")
	}
	for _, cause := range list.StoreErrors {
		p.Line("")
		p.Line("Cannot save history and timers in the coordinator " + cause)
		p.Line("  Handovers go on from memory. Check the volume of its --state-dir; saving resumes by itself.")
	}
	return p.String()
}

// Phase words the phase of a workload, with the reason of a stall.
func Phase(w status.Workload) string {
	if w.Stall != nil {
		return fmt.Sprintf("%s (%s)", w.Phase, w.Stall.Reason)
	}
	return string(w.ShownPhase())
}

// SlotCounts words how many pods each Deployment has available, with a * on the active one.
func SlotCounts(w status.Workload) string {
	var parts []string
	for _, slot := range w.Slots {
		name := slot.Name
		if slot.Name == w.Active && w.Kind == "" {
			name += "*"
		}
		parts = append(parts, fmt.Sprintf("%s %d/%d", name, slot.Available, slot.Desired))
	}
	return strings.Join(parts, ", ")
}

// Finding adds a block on one. Place is where in a file it is, or empty.
func (p *Page) Finding(place string, f status.Finding) {
	p.Line(fmt.Sprintf("%s%s: %s %s", place, f.Finding, f.Kind, strings.TrimPrefix(f.Namespace+"/"+f.Name, "/")))
	p.Line("  " + f.Message)
	p.Line("  Cure: " + f.Cure)
}
