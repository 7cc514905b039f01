package protected

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/handover-dev/handover/fsm"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/output/status"
)

// Report puts it as users see it.
func (o Objects) Report(obs fsm.Protected, state fsm.State, now time.Time) status.Workload {
	autoscaler := workload.ReportAutoscaler(o.HPA)
	autoscaler.Target, autoscaler.Paused = o.HPA.Target().Name, autoscaler.Paused || !state.PausedSince.IsZero()
	w := status.Workload{
		Namespace: o.HPA.Namespace, Name: o.Name, Source: status.SourceProtection, Phase: state.Phase, Since: state.Since, Active: autoscaler.Target,
		Slots: []status.Slot{}, Autoscalers: []status.Autoscaler{autoscaler}, LastProgress: state.LastProgress, PausedSince: state.PausedSince,
		Protection: says(obs, state, now), Findings: o.findings(),
	}
	if t := o.Target; t != nil {
		w.Slots = append(w.Slots, status.Slot{Name: t.Name, Images: t.Images, Desired: t.Replicas, Ready: t.Available, Available: t.Available, Generation: t.Generation})
	}
	if s := state.Stall; s != nil {
		w.Stall = &status.Stall{Reason: s.Reason, Cause: s.Cause, Message: s.Message, Next: s.Next, Since: s.Since}
	}
	return w
}

func says(obs fsm.Protected, state fsm.State, now time.Time) string {
	switch pause, paused := obs.Autoscaler.ManualPause(now); {
	case paused:
		return fmt.Sprintf("Autoscaling is %s. To end that: handover resume %s -n %s", strings.Replace(pause.String(), "scaling ", "", 1), obs.Autoscaler.Argument(), obs.Namespace)
	case state.Phase == fsm.Protecting && obs.Load.Unknown != "":
		return "The count is held through the rollout. Real load cannot be judged, since " + obs.Load.Unknown
	case state.Phase == fsm.Protecting:
		return "The count is held until the new pods are past their warm-up, and raised if the warm ones show more load"
	case state.Phase == fsm.Settling:
		return "Autoscaling is live. It is put back as you wrote it once it has forgotten what it wanted meanwhile"
	}
	return ""
}

func (o Objects) findings() (findings []status.Finding) {
	add := func(finding fsm.Reason, kind, name, message, cure string) {
		findings = append(findings, status.Finding{Finding: string(finding), Namespace: o.HPA.Namespace, Workload: o.Name, Kind: kind, Name: name, Message: message, Cure: cure})
	}
	if p := o.declared.Problem; p != nil {
		add(fsm.InvalidSettings, p.Kind, p.Name, p.Message, "correct the annotation; until then its default holds")
	}
	if owner := o.HPA.Controller; owner != nil {
		add(fsm.AutoscalerOwned, string(o.HPA.Kind()), o.HPA.Name,
			fmt.Sprintf("%s is not protected, since %s %s controls its autoscaler and would undo a freeze", cmp.Or(o.Name, o.HPA.Name), owner.Kind, owner.Name),
			"use an HPA that no controller owns; for KEDA, let Handover get, list, watch and patch ScaledObjects")
	}
	return findings
}
