package text

import (
	"fmt"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/output/status"
)

const barWidth = 30

// Workload adds a block on one.
func (p *Page) Workload(w status.Workload, now time.Time) {
	p.Line("")
	scale := int32(1)
	if h := w.Handover; h != nil && !w.IsGuarded() {
		scale = max(scale, h.N)
		verb := "moving"
		if w.Phase == machine.Settling {
			verb = "has moved"
		}
		p.Line(fmt.Sprintf("%s/%s: %s %d replicas from %s to %s", w.Namespace, w.Name, verb, h.N, h.From, h.To))
	} else {
		p.Line(w.Namespace + "/" + w.Name + ":")
	}
	for _, slot := range w.Slots {
		scale = max(scale, max(slot.Desired, slot.Available)+slot.Terminating)
	}
	for _, slot := range w.Slots {
		p.Row("  "+slot.Name, bar(slot, scale), slotState(slot), strings.Join(slot.Images, ", "))
	}
	for _, slot := range w.Slots {
		if slot.Traffic {
			p.Line(fmt.Sprintf("  Service %s selects %s", w.Service, slot.Name))
		}
	}
	if w.Guard != "" {
		p.Line("  " + w.Guard)
	}
	if w.Owner != "" && w.Named != "" {
		p.Line(fmt.Sprintf("  Its owner %s names %s as active", w.Owner, w.Named))
	}
	if h := w.Handover; h != nil && !h.WarmUpEnds.IsZero() {
		p.Line("  The new pods warm up until " + Time(h.WarmUpEnds) + "; autoscaling comes back then")
	} else if h != nil && h.Held != "" {
		p.Line("  " + h.Held)
	}
	if h := w.Handover; h != nil && !h.SettleEnds.IsZero() {
		p.Line(fmt.Sprintf("  The autoscaler keeps a minimum of %d until %s, while it learns the load", h.N, Time(h.SettleEnds)))
	}
	if h := w.Handover; h != nil && h.Step != "" {
		p.Line("  At " + h.Step)
		if h.Next != "" && w.Phase == machine.Waiting {
			p.Line("  Next: " + h.Next)
		}
	}
	if w.Queued != "" {
		p.Line(fmt.Sprintf("  The handover to %s waits for its turn, since maxConcurrent others are in flight. Autoscaling is live", w.Queued))
	}
	if len(w.Drift) > 0 {
		p.Line("  The slots differ in " + strings.Join(w.Drift, ", "))
	}
	if w.Protection != "" {
		p.Line("  " + w.Protection)
	}
	if w.Pause != nil {
		p.Line("  To end that sooner: " + w.Pause.Next)
	}
	if s := w.Stall; s != nil {
		p.Line("  Stalled: " + s.Message)
		p.Line("  Next: " + s.Next)
	}
	if w.Hold != "" {
		p.Line("  On hold: " + HoldReason(w.Hold))
		p.Line(fmt.Sprintf("  Next: handover continue %s -n %s", w.Name, w.Namespace))
	}
	if w.Rejected != "" && w.Phase == machine.Steady {
		p.Line(fmt.Sprintf("  The release on %s was rejected. Give it another image, or try again with: handover continue %s -n %s", w.Rejected, w.Name, w.Namespace))
	}
	if w.Error != "" {
		p.Line("  Error, to be tried again: " + w.Error)
	}
	for _, step := range w.Would {
		p.Line("  Would " + step)
	}
	if w.Last != nil && w.Handover == nil {
		last := fmt.Sprintf("handover: %s on %s", w.Last.Title(), w.Last.To)
		if w.IsGuarded() {
			last = fmt.Sprintf("release: %s, %s", w.Last.NewVersion, w.Last.Title())
		}
		p.Line(fmt.Sprintf("  Last %s, %s ago", last, age(w.Last.Ended, now)))
	}
}

// HoldReason puts the text of the hold annotation in words.
func HoldReason(text string) string {
	if text == "true" {
		return NoReason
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

// NoReason stands for the reason of a hold that has none.
const NoReason = "no reason given"
