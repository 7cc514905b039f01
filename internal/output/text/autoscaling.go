package text

import (
	"fmt"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/output/status"
)

func autoscaling(w status.Workload, now time.Time) string {
	if w.IsProtection() {
		return autoscalingOfProtection(w, now)
	}
	var live []string
	for _, a := range w.Autoscalers {
		for _, slot := range w.Slots {
			if !a.Paused && slot.Name == a.Target && slot.Desired > 0 {
				live = append(live, liveAutoscaler(a))
			}
		}
	}
	switch {
	case len(w.Autoscalers) == 0:
		return "none"
	case len(live) > 0 && w.ShownPhase() == machine.Steady && w.Protection != "":
		return strings.Join(live, ", ") + ", protected"
	case len(live) > 0:
		return strings.Join(live, ", ")
	case w.Pause != nil || w.ShownPhase() == machine.Protecting:
		return howHeld(w, now)
	case !w.PausedSince.IsZero() && w.Autoscalers[0].ScaleUpOnly:
		return "held for " + age(w.PausedSince, now) + " (scale-up-only)"
	case !w.PausedSince.IsZero():
		return "PAUSED for " + age(w.PausedSince, now)
	case w.Autoscalers[0].Paused || w.Autoscalers[len(w.Autoscalers)-1].Paused:
		return "PAUSED"
	}
	return "off (target at 0)"
}

func autoscalingOfProtection(w status.Workload, now time.Time) string {
	switch a := w.Autoscalers[0]; {
	case !a.Paused && len(w.Slots) > 0 && w.Slots[0].Desired == 0:
		return "off (target at 0)"
	case !a.Paused && w.Phase == machine.Steady && w.Protection != "":
		return liveAutoscaler(a) + ", protected"
	case !a.Paused:
		return liveAutoscaler(a)
	}
	return howHeld(w, now)
}

// howHeld is for an autoscaler that a protection or a pause by hand has frozen.
func howHeld(w status.Workload, now time.Time) string {
	text := "PAUSED"
	switch {
	case w.Pause != nil && w.Pause.Only != "":
		text = "scaling " + w.Pause.Only + " PAUSED"
	case w.ShownPhase() == machine.Protecting:
		text = "held"
	}
	if !w.PausedSince.IsZero() {
		text += " for " + age(w.PausedSince, now)
	}
	if w.Pause != nil {
		text += ", " + age(now, w.Pause.Until) + " left"
	}
	return text
}

func liveAutoscaler(a status.Autoscaler) string {
	text := fmt.Sprintf("%d-%d on %s", a.MinReplicas, a.MaxReplicas, a.Target)
	if a.Kind == string(machine.KindScaledObject) {
		text += " (KEDA)"
	}
	return text
}
