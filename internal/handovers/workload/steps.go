package workload

import (
	"fmt"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
)

// Check returns the query of the step at hand.
func (o Objects) Check(d Description, state machine.State) (config.Prometheus, config.Check, bool) {
	h, server := state.Handover, o.rules.config.Prometheus
	if h == nil || server == nil || int(h.Plan.Step) >= len(d.steps) || d.steps[h.Plan.Step].Check == nil {
		return config.Prometheus{}, config.Check{}, false
	}
	return *server, d.steps[h.Plan.Step].Check.About(o.Key.Namespace, o.Key.Name, h.Plan.To, h.Plan.From), true
}

// reportProgress says where a handover stands among its steps, and with its Service.
func (o Objects) reportProgress(shown *status.Handover, d Description, h *machine.Handover) {
	if steps := len(d.steps); int(h.Plan.Step) < steps && !shown.Back && !h.Plan.Ungated && !h.Filled {
		shown.StepNumber = h.Plan.Step + 1
		shown.Step = fmt.Sprintf("step %d of %d, to %d%%", shown.StepNumber, steps, d.steps[h.Plan.Step].Percent)
		if h.Gate != nil && h.Gate.Awaits != "" {
			shown.Step += ": " + h.Gate.Awaits
			if d.Check.Step == h.Plan.Step && !d.Check.At.Before(h.Gate.Since) {
				shown.Step += fmt.Sprintf(" (check %s: %s)", d.Check.Verdict, d.Check.Detail)
			}
			if d.steps[h.Plan.Step].Approval && !h.Gate.Approved {
				shown.Next = fmt.Sprintf("handover continue %s -n %s", o.Key.Name, o.Key.Namespace)
			}
		}
	}
}

// FindingNotGuarded is about a rollout that does not get the steps or the rollback which its user has asked for.
const FindingNotGuarded = "NotGuarded"

// updatedInPlace finds a rolling update of the active slot. A pair's steps are those of its handovers.
func (o Objects) updatedInPlace(d Description, state machine.State) (findings []status.Finding) {
	for _, slot := range o.Existing() {
		asked := len(d.steps) > 0 || d.Settings.RollBackOnStall
		if asked && state.Handover == nil && slot.Name == state.Active && slot.Observed && slot.Updated < slot.Current && !keys.Ignores(slot.Annotations[keys.Ignore], FindingNotGuarded) {
			findings = append(findings, status.Finding{
				Finding: FindingNotGuarded, Namespace: o.Key.Namespace, Workload: o.Key.Name, Kind: string(machine.KindSlot), Name: slot.Name,
				Message: fmt.Sprintf("the active Deployment %s is being updated in place, so the pair's steps and automatic rollback do not apply", slot.Name),
				Cure:    fmt.Sprintf("release a pair through its idle Deployment. To stop this update, run `kubectl rollout undo deployment/%s -n %s`", slot.Name, o.Key.Namespace),
			})
		}
	}
	return findings
}
