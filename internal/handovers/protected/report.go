package protected

import (
	"cmp"
	"fmt"
	"time"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/protection"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// Report puts it as users see it.
func (o Objects) Report(obs protection.Observation, state machine.State, now time.Time) status.Workload {
	autoscaler, target := workload.ReportAutoscaler(o.HPA), o.HPA.Target()
	autoscaler.Target, autoscaler.Protection = plaintext.Clip(cmp.Or(o.HPA.Slot(), target.Name)), state.Phase
	w := status.Workload{
		Namespace: o.HPA.Namespace, Name: o.Name, Source: status.SourceProtection, Kind: plaintext.Clip(target.Kind), Phase: state.Phase, Since: state.Since,
		Active: autoscaler.Target, Slots: []status.Slot{}, Autoscalers: []status.Autoscaler{autoscaler}, LastProgress: state.LastProgress,
		PausedSince: state.PausedSince, Protection: says(obs, state), Findings: o.findings(), Pair: o.Pair,
	}
	if pause, holds := obs.Autoscaler.ManualPause(now); holds && state.Phase == machine.Paused {
		w.Pause = &status.Pause{Pause: pause, Next: o.ResumeCommand()}
		if w.Protection = "Autoscaling is " + pause.String(); pause.Only == "up" || pause.Only == "down" {
			w.Protection = "Auto" + pause.String()
		} else {
			w.Pause.Only = ""
		}
	}
	if t := o.Target; t != nil {
		w.Slots = append(w.Slots, status.Slot{Name: t.Name, Images: t.Images, Desired: t.Replicas, Ready: t.Available, Available: t.Available, Generation: t.Generation})
	}
	if s := state.Stall; s != nil {
		w.Stall = &status.Stall{Reason: s.Reason, Cause: s.Cause, Message: s.Message, Next: s.Next, Since: s.Since}
	}
	return w
}

// ResumeCommand ends a pause by hand.
func (o Objects) ResumeCommand() string {
	return fmt.Sprintf("handover resume %s -n %s", o.HPA.Object(o.HPA.Kind()).Argument(), o.HPA.Namespace)
}

// RestoreCommand gives the autoscaler back at once, also in mid-rollout.
func (o Objects) RestoreCommand() string {
	return fmt.Sprintf("handover restore %s -n %s", o.Name, o.HPA.Namespace)
}

// KeyOfReport is the [KeyOf] the autoscaler that a report is about.
func KeyOfReport(w *status.Workload) workload.Key {
	return workload.Key{Namespace: w.Namespace, Name: keyPrefix + w.Autoscalers[0].Kind + " " + w.Autoscalers[0].Name}
}

func says(obs protection.Observation, state machine.State) string {
	var until string
	if end := protection.HeldUntil(state, obs); !end.IsZero() {
		until = end.UTC().Format(time.RFC3339)
	}
	switch {
	case state.Phase == machine.Protecting:
		text := "The count is held until the new pods are past their warm-up"
		if until != "" && state.Protection.ReadyAt.IsZero() {
			text += ", or until " + until + " if the rollout gets no further"
		} else if until != "" {
			text += ", at " + until
		}
		if obs.Load.Unknown != "" {
			return text + ". Real load cannot be judged for sure, since " + obs.Load.Unknown
		}
		return text + ". It is raised if the load rises"
	case state.Phase == machine.Settling && until != "":
		return "Autoscaling is live. The autoscaler is put back as you wrote it at " + until + ", once it has forgotten what it wanted meanwhile"
	case state.Phase == machine.Settling:
		return "Autoscaling is live. The autoscaler is put back as you wrote it once it has forgotten what it wanted meanwhile"
	case state.Phase == machine.Steady && obs.Protect && obs.Autoscaler.Controller == "":
		return "The count will be held through its next rollout"
	}
	return ""
}

func (o Objects) findings() (findings []status.Finding) {
	if p := o.declared.Problem; p != nil {
		findings = append(findings, invalid(o.HPA.Namespace, o.Name, p))
	}
	if owner := o.HPA.Controller; owner != nil {
		findings = append(findings, status.Finding{
			Finding: string(machine.AutoscalerOwned), Namespace: o.HPA.Namespace, Workload: o.Name, Kind: string(o.HPA.Kind()), Name: o.HPA.Name,
			Message: fmt.Sprintf("%s is not protected, since %s %s controls its autoscaler and would undo a freeze", o.Name, owner.Kind, owner.Name),
			Cure:    "use an HPA that no controller owns; for KEDA, let Handover get, list, watch and patch ScaledObjects",
		})
	}
	return findings
}

func invalid(namespace, name string, p *config.Problem) status.Finding {
	return status.Finding{
		Finding: string(machine.InvalidSettings), Namespace: namespace, Workload: name, Kind: p.Kind, Name: p.Name,
		Message: p.Message, Cure: "correct the annotation; until then its default holds",
	}
}

// Invalid judges the annotations of an autoscaler and of its target, if they or a rule ask for protection.
func Invalid(namespace string, autoscaler, target config.Annotated, byRule bool) []status.Finding {
	declared := config.ReadAnnotations([]config.Annotated{autoscaler, target})
	if declared.Protect != nil {
		byRule = *declared.Protect
	}
	if p := declared.Problem; p != nil && (byRule || p.Key == keys.Protect) {
		return []status.Finding{invalid(namespace, target.Name, p)}
	}
	return nil
}
