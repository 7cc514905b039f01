package workload

import (
	"slices"

	"github.com/handover-dev/handover/internal/fsm/handover"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// Report puts a workload and its state as users see them.
func (o Objects) Report(d Description, state machine.State) status.Workload {
	w := status.Workload{
		Namespace: o.Key.Namespace, Name: o.Key.Name, Source: string(d.Source),
		Phase: state.Phase, Since: state.Since, Active: state.Active, Named: d.Named, Hold: record.HoldReason(d.Hold),
		LastProgress: state.LastProgress, PausedSince: state.PausedSince, Last: state.Last,
		RollsBack: d.Settings.RollBackOnStall && (d.Owner == nil || !d.Owner.Scales),
	}
	if stall := state.Stall; stall != nil {
		w.Stall = &status.Stall{Reason: stall.Reason, Cause: stall.Cause, Message: stall.Message, Next: stall.Next, Since: stall.Since}
	}
	w.Handovers, w.Statements = d.History(), d.Statements
	if state.Phase == machine.Queued && state.Due != nil {
		w.Queued = state.Due.To
	}
	if last := state.Last; last != nil && !slices.ContainsFunc(w.Handovers, func(e record.Ending) bool { return e.Started.Equal(last.Started) }) {
		w.Handovers = append(w.Handovers, *last)
		slices.SortStableFunc(w.Handovers, func(a, b record.Ending) int { return a.Started.Compare(b.Started) })
	}
	if state.Rejected != nil {
		w.Rejected, w.Reviewing = state.Rejected.Slot, handover.ReviewsRejection(state, d.Observation)
	}
	if h := state.Handover; h != nil {
		w.Handover = &status.Handover{From: h.Plan.From, To: h.Plan.To, N: h.Plan.N, Started: h.Started(), Back: h.Plan.Outcome != record.Completed, Outcome: h.Plan.Outcome}
		w.Handover.MinAvailable, w.Handover.Retrying = handover.LeastAvailable(state, d.Observation), handover.Retrying(state)
		w.Handover.Cause, w.Handover.Detail = plaintext.Clip(h.Plan.Cause), plaintext.Clip(h.Plan.Detail)
		w.Handover.WarmUpEnds, w.Handover.SettleEnds, w.Drift = handover.WarmUpEnds(state, d.Observation), handover.SettleEnds(state, d.Observation), d.Drift
		w.Handover.Held = handover.WhyHeld(state, d.Observation)
		o.reportProgress(w.Handover, d, h)
	}
	for i, slot := range d.Slots {
		if slot.Name == "" {
			continue
		}
		shown := status.Slot{
			Name: slot.Name, Missing: slot.Missing, Images: slot.Images,
			Desired: slot.Spec, Ready: slot.Ready, Available: slot.Available, Terminating: slot.Terminating,
			Traffic: d.Traffic != nil && d.Traffic.Selects[i],
		}
		if !slot.Missing {
			shown.Generation = o.Slots[i].Generation
		}
		w.Slots = append(w.Slots, shown)
	}
	w.Findings = slices.Clone(d.Findings)
	for i, slot := range w.Slots {
		if state.Active != "" && slot.Name != state.Active && (state.Handover == nil || w.Moved()) {
			w.Forecast, w.Findings = new(d.Forecast(slot.Name)), append(w.Findings, o.idleFindings(d, state, w.Handovers, i)...)
		}
	}
	w.Findings = append(w.Findings, o.updatedInPlace(d, state)...)
	followsLoad := handover.FollowsLoad(state, d.Observation)
	for _, h := range o.HPAs {
		a := ReportAutoscaler(h)
		a.ScaleUpOnly = a.Paused && followsLoad
		w.Autoscalers = append(w.Autoscalers, a)
	}
	if d.Owner != nil {
		w.Owner, w.OwnerScales = d.Owner.Name, d.Owner.Scales
	}
	if d.Traffic != nil {
		w.Service = d.Traffic.Name
	}
	return w
}
