package standalone

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/fsm/handover"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// NoCoordinator is a handover that is due while nobody has started it.
const NoCoordinator machine.Reason = "NoCoordinator"

// Status says what the objects alone show. Timers are in the store, and so is a
// release that only an image announced.
func (c *Cluster) Status(filter status.Filter) (status.List, error) {
	list := status.List{Workloads: []status.Workload{}, Findings: []status.Finding{}}
	for _, w := range c.Workloads(filter) {
		report, err := w.report()
		if err != nil {
			return list, err
		}
		list.Workloads, list.Findings = append(list.Workloads, report), append(list.Findings, report.Findings...)
	}
	for _, p := range c.Protections(filter, true) {
		report, err := reportProtection(p.Objects, time.Now())
		if err != nil {
			return list, err
		}
		list.Workloads, list.Findings = append(list.Workloads, report), append(list.Findings, report.Findings...)
	}
	for _, g := range c.Guarded(filter) {
		report := reportGuarded(g.Objects)
		list.Workloads, list.Findings = append(list.Workloads, report), append(list.Findings, report.Findings...)
	}
	list.FoldProtections()
	list.Sort()
	return list, nil
}

func (w Workload) report() (status.Workload, error) {
	obs := w.Observation
	obs.Adopt, obs.Released, obs.Request = true, false, handover.Request{}
	decision, err := handover.Decide(machine.State{}, obs, time.Now())
	if err != nil {
		return status.Workload{}, err
	}
	state := decision.State
	// The machine has said what a new leader would do next, which is not what has happened.
	state.Last = nil
	report := w.objects.Report(w.Description, state)
	report.Name, report.Since, report.LastProgress, report.PausedSince = w.Key.Name, time.Time{}, time.Time{}, time.Time{}
	if ended := len(report.Handovers); ended > 0 {
		report.Last = &report.Handovers[ended-1]
	}
	switch records := w.records(); {
	case report.Handover == nil, report.Phase == machine.Held:
	case !obs.Marked():
		report.Phase, report.Stall = machine.Stalled, &status.Stall{Reason: NoCoordinator, Message: "a handover is due and has not begun",
			Next: "if this lasts and it is not queued behind others, start `handover run`"}
	case report.Stall == nil && len(records) > 0:
		readPhase(&report, records)
	}
	if report.Stall != nil {
		report.Stall.Since = time.Time{}
	}
	return report, nil
}

// readPhase corrects a phase by the records. A new leader tries every handover
// afresh, so to the machine one that stands still is just beginning.
func readPhase(w *status.Workload, records []record.Record) {
	plan := latestPlan(records)
	filling := slices.ContainsFunc(w.Slots, func(s status.Slot) bool { return s.Name == plan.To && s.Desired > 0 })
	switch {
	case plan.Stalled != "":
		w.Phase, w.Stall = machine.Stalled, &status.Stall{
			Reason: machine.Reason(plaintext.Clip(plan.Stalled)), Message: plaintext.Clip(plan.Detail),
			Next: fmt.Sprintf("see how its pods are now with `handover explain deployment/%s -n %s`", w.Handover.To, w.Namespace),
		}
		if plan.Cause != plan.Stalled {
			w.Stall.Cause = plaintext.Clip(plan.Cause)
		}
	case slices.ContainsFunc(records, standsStill):
		w.Phase = machine.Waiting
		w.Handover.Step = cmp.Or(w.Handover.Step, "a standstill, with autoscaling live; only the coordinator knows what it waits for, such as a step's approval")
	case w.Phase == machine.Pausing && filling:
		w.Phase = machine.Transferring
	}
}

// standsStill says that an autoscaler was given back before the new slot was full.
func standsStill(r record.Record) bool {
	if r.Undo == nil {
		return false
	}
	_, paused := record.SlotOf(r.Undo.Aim)
	return !paused && !r.Undo.Resumed && !r.Undo.Pauses() && !r.Undo.LoweredMaximum()
}

// MayBeReleased says that the idle slot has an image of its own which the last handover did not
// leave there. Only a coordinator's store tells whether that is new.
func MayBeReleased(w status.Workload) bool {
	if w.Named != "" || w.Handover != nil || len(w.Slots) < 2 {
		return false
	}
	active, idle := w.Slots[0], w.Slots[1]
	if idle.Name == w.Active {
		active, idle = idle, active
	}
	if w.Rejected == idle.Name || !slices.ContainsFunc(idle.Images, func(image string) bool { return !slices.Contains(active.Images, image) }) {
		return false
	}
	if w.Last == nil {
		return true
	}
	left := w.Last.NewVersion
	if w.Last.Outcome == record.Completed {
		left = w.Last.OldVersion
	}
	version := strings.Join(idle.Images, ", ")
	start, clipped := strings.CutSuffix(left, "...")
	return version != left && (!clipped || !strings.HasPrefix(version, start))
}
