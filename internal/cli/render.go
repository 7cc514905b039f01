package cli

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

const barWidth = 30

// page builds text in which users' words cannot move the cursor or break a row.
type page struct {
	text  strings.Builder
	table *tabwriter.Writer
}

func (p *page) row(cells ...string) {
	if p.table == nil {
		p.table = tabwriter.NewWriter(&p.text, 0, 0, 2, ' ', 0)
	}
	for i := range cells {
		cells[i] = plaintext.Printable(cells[i])
	}
	_, _ = fmt.Fprintln(p.table, strings.Join(cells, "\t"))
}

func (p *page) line(text string) {
	p.flush()
	p.text.WriteString(plaintext.Printable(text) + "\n")
}

func (p *page) flush() {
	if p.table != nil {
		_ = p.table.Flush()
		p.table = nil
	}
}

func (p *page) String() string {
	p.flush()
	return p.text.String()
}

func age(since, now time.Time) string {
	if since.IsZero() || now.IsZero() {
		return "-"
	}
	return duration.HumanDuration(max(0, now.Sub(since)))
}

// renderStatus gives a row to each workload, and a block to each that needs a look.
func renderStatus(list status.List, now time.Time, detailed bool) string {
	var p page
	if len(list.Workloads) == 0 {
		p.line("No workloads. Label two Deployments with " + keys.Workload + "=NAME, or name them in the config.")
		p.line("To protect the rollouts of one from its autoscaler, annotate it with " + keys.Protect + "=true.")
	} else {
		p.row("NAMESPACE", "WORKLOAD", "PHASE", "FOR", "AVAILABLE (*=ACTIVE)", "AUTOSCALING")
	}
	for _, w := range list.Workloads {
		p.row(w.Namespace, w.Name, phaseOf(w), age(w.Since, now), slotCounts(w), autoscaling(w, now))
	}
	for _, w := range list.Workloads {
		if detailed || w.ShownPhase() != machine.Steady || w.Error != "" || w.Rejected != "" || len(w.Would) > 0 {
			p.detail(w, now)
		}
	}
	p.rollouts(list.Rollouts, now)
	for _, f := range list.Findings {
		p.line("")
		p.finding("", f)
	}
	if list.Unauthorized {
		p.line("")
		p.line("The cluster has refused the coordinator's credentials since " + timestamp(list.UnreachableSince) + ", so this is old.")
	} else if !list.UnreachableSince.IsZero() {
		p.line("")
		p.line("The coordinator cannot reach the cluster since " + list.UnreachableSince.UTC().Format(time.RFC3339) + ", so this is old.")
	} else if list.CatchingUp {
		p.line("")
		p.line("Catching up: the coordinator has only just begun to look, so stalls, stuck rollouts and findings may be missing.")
	}
	for _, cause := range list.StoreErrors {
		p.line("")
		p.line("Cannot save history and timers in the coordinator " + cause)
		p.line("  Handovers go on from memory. Check the volume of its --state-dir; saving resumes by itself.")
	}
	return p.String()
}

func phaseOf(w status.Workload) string {
	if w.Stall != nil {
		return fmt.Sprintf("%s (%s)", w.Phase, w.Stall.Reason)
	}
	return string(w.ShownPhase())
}

func slotCounts(w status.Workload) string {
	var parts []string
	for _, slot := range w.Slots {
		name := slot.Name
		if slot.Name == w.Active && !w.IsProtection() {
			name += "*"
		}
		parts = append(parts, fmt.Sprintf("%s %d/%d", name, slot.Available, slot.Desired))
	}
	return strings.Join(parts, ", ")
}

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

func (p *page) detail(w status.Workload, now time.Time) {
	p.line("")
	scale := int32(1)
	if h := w.Handover; h != nil {
		scale = max(scale, h.N)
		verb := "moving"
		if w.Phase == machine.Settling {
			verb = "has moved"
		}
		p.line(fmt.Sprintf("%s/%s: %s %d replicas from %s to %s", w.Namespace, w.Name, verb, h.N, h.From, h.To))
	} else {
		p.line(w.Namespace + "/" + w.Name + ":")
	}
	for _, slot := range w.Slots {
		scale = max(scale, max(slot.Desired, slot.Available)+slot.Terminating)
	}
	for _, slot := range w.Slots {
		p.row("  "+slot.Name, bar(slot, scale), slotState(slot), strings.Join(slot.Images, ", "))
	}
	for _, slot := range w.Slots {
		if slot.Traffic {
			p.line(fmt.Sprintf("  Service %s selects %s", w.Service, slot.Name))
		}
	}
	if w.Owner != "" && w.Named != "" {
		p.line(fmt.Sprintf("  Its owner %s names %s as active", w.Owner, w.Named))
	}
	if h := w.Handover; h != nil && !h.WarmUpEnds.IsZero() {
		p.line("  The new pods warm up until " + timestamp(h.WarmUpEnds) + "; autoscaling comes back then")
	} else if h != nil && h.Held != "" {
		p.line("  " + h.Held)
	}
	if h := w.Handover; h != nil && !h.SettleEnds.IsZero() {
		p.line(fmt.Sprintf("  The autoscaler keeps a minimum of %d until %s, while it learns the load", h.N, timestamp(h.SettleEnds)))
	}
	if h := w.Handover; h != nil && h.Step != "" {
		p.line("  At " + h.Step)
		if h.Next != "" && w.Phase == machine.Waiting {
			p.line("  Next: " + h.Next)
		}
	}
	if w.Queued != "" {
		p.line(fmt.Sprintf("  The handover to %s waits for its turn, since maxConcurrent others are in flight. Autoscaling is live", w.Queued))
	}
	if len(w.Drift) > 0 {
		p.line("  The slots differ in " + strings.Join(w.Drift, ", "))
	}
	if w.Protection != "" {
		p.line("  " + w.Protection)
	}
	if w.Pause != nil {
		p.line("  To end that sooner: " + w.Pause.Next)
	}
	if s := w.Stall; s != nil {
		p.line("  Stalled: " + s.Message)
		p.line("  Next: " + s.Next)
	}
	if w.Hold != "" {
		p.line("  On hold: " + holdReason(w.Hold))
		p.line(fmt.Sprintf("  Next: handover continue %s -n %s", w.Name, w.Namespace))
	}
	if w.Rejected != "" && w.Phase == machine.Steady {
		p.line(fmt.Sprintf("  The release on %s was rejected. Give it another image, or try again with: handover continue %s -n %s", w.Rejected, w.Name, w.Namespace))
	}
	if w.Error != "" {
		p.line("  Error, to be tried again: " + w.Error)
	}
	for _, step := range w.Would {
		p.line("  Would " + step)
	}
	if w.Last != nil && w.Handover == nil {
		p.line(fmt.Sprintf("  Last handover: %s on %s, %s ago", w.Last.Title(), w.Last.To, age(w.Last.Ended, now)))
	}
}

// holdReason puts the text of the hold annotation in words.
func holdReason(text string) string {
	if text == "true" {
		return noReason
	}
	return text
}

// bar draws available pods as #, those still to come as +, and terminating ones as x.
func bar(slot status.Slot, scale int32) string {
	width := min(scale, barWidth)
	cells := func(pods int32) int { return int((int64(pods)*int64(width) + int64(scale) - 1) / int64(scale)) }
	wanted := max(slot.Desired, slot.Available)
	available, coming, all := cells(slot.Available), cells(wanted), cells(wanted+slot.Terminating)
	return "[" + strings.Repeat("#", available) + strings.Repeat("+", coming-available) + strings.Repeat("x", all-coming) + strings.Repeat(".", int(width)-all) + "]"
}

func slotState(slot status.Slot) string {
	state := fmt.Sprintf("%d/%d available", slot.Available, slot.Desired)
	switch {
	case slot.Missing:
		return "missing"
	case slot.Desired == 0 && slot.Terminating > 0:
		return fmt.Sprintf("at zero, %d terminating", slot.Terminating)
	case slot.Desired == 0 && slot.Available == 0:
		return "at zero"
	case slot.Terminating > 0:
		return fmt.Sprintf("%s, %d terminating", state, slot.Terminating)
	}
	return state
}

func (p *page) finding(place string, f status.Finding) {
	p.line(fmt.Sprintf("%s%s: %s %s", place, f.Finding, f.Kind, strings.TrimPrefix(f.Namespace+"/"+f.Name, "/")))
	p.line("  " + f.Message)
	p.line("  Cure: " + f.Cure)
}
