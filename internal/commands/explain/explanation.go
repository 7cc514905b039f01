package explain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/commands/evidence"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/output/text"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// Explanation is the answer of explain.
type Explanation struct {
	Workloads   []status.Workload `json:"workloads"`
	Rollouts    []status.Rollout  `json:"rollouts"`
	Autoscalers []autoscalerStory `json:"autoscalers"`
	Findings    []status.Finding  `json:"findings"`
	// Evidence has an entry for each rollout that has a problem.
	Evidence []evidence.Evidence `json:"evidence"`
	// Notes say what could not be seen.
	Notes []string `json:"notes"`
}

func newExplanation(notes []string) Explanation {
	return Explanation{[]status.Workload{}, []status.Rollout{}, []autoscalerStory{}, []status.Finding{}, []evidence.Evidence{}, append([]string{}, notes...)}
}

type autoscalerStory struct {
	Kind        string `json:"kind"`
	Name        string `json:"name"`
	Target      string `json:"target"`
	MinReplicas int32  `json:"minReplicas"`
	MaxReplicas int32  `json:"maxReplicas"`
	// Doing completes "It".
	Doing string `json:"doing"`
}

func storyOfAutoscaler(h *kube.HPA) autoscalerStory {
	a := autoscalerStory{Kind: string(h.Kind()), Name: h.Name, Target: plaintext.Clip(h.Target().Name), MinReplicas: h.Min(), MaxReplicas: h.Spec.MaxReplicas}
	frozen := workload.Autoscaler(h).Frozen()
	switch report := h.Activity.Report; {
	case workload.PausedForHandover(h):
		a.Doing = "is paused for a handover"
	case frozen && h.Annotations[keys.ManualPause] != "":
		a.Doing = "is paused by hand"
	case frozen:
		a.Doing = "is held through a rollout"
	case h.Keda.PausedByUser():
		a.Doing = "is paused by an annotation of KEDA's"
	case h.Keda != nil:
		a.Doing = "scales through an HPA that KEDA keeps"
	case h.ReportsOnAPause():
		a.Doing = "was paused for a handover, and has not looked since"
	case report.Failure.Reason != "":
		a.Doing = plaintext.Clip("cannot scale: " + report.Failure.Reason + ": " + report.Failure.Message)
	case report.AtMaximum:
		a.Doing = "wants more than its maximum"
	case report.Current == 0 && report.Desired == 0:
		a.Doing = "reports no replicas: its target is at zero, or it has not looked yet"
	default:
		a.Doing = fmt.Sprintf("sees %d and wants %d", report.Current, report.Desired)
	}
	return a
}

// Text words it for a terminal.
func (e Explanation) Text(now time.Time) string {
	var p text.Page
	for _, w := range e.Workloads {
		p.Workload(w, now)
		p.Line("  Phase: " + text.Phase(w))
	}
	for _, r := range e.Rollouts {
		p.Rollout(r, now)
		if at := slices.IndexFunc(e.Evidence, func(of evidence.Evidence) bool {
			return of.Namespace == r.Namespace && of.Kind == r.Kind && of.Name == r.Name
		}); at >= 0 {
			for _, line := range e.Evidence[at].Lines() {
				p.Line("  " + line)
			}
		}
	}
	if len(e.Autoscalers) > 0 {
		p.Line("")
	}
	for _, a := range e.Autoscalers {
		p.Line(fmt.Sprintf("%s %s (%d to %d, on %s) %s", a.Kind, a.Name, a.MinReplicas, a.MaxReplicas, a.Target, a.Doing))
	}
	for _, f := range e.Findings {
		p.Line("")
		p.Finding("", f)
	}
	switch empty := p.String() == ""; {
	case empty && len(e.Notes) == 0:
		p.Line("Nothing is wrong.")
	case empty:
		p.Line("Found nothing wrong in what could be seen.")
	}
	if len(e.Notes) > 0 {
		p.Line("")
	}
	for _, note := range e.Notes {
		p.Line("Note: " + note)
	}
	return strings.TrimPrefix(p.String(), "\n")
}
