package guarded

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/fsm/canary"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/fsm/steps"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// Report puts it as users see it. Check is the latest result of any step's query.
func (o Objects) Report(d canary.Decision, check steps.Check, quota string) status.Workload {
	deployment, state, rec := o.Deployment, d.State, d.Record
	settings, _, _ := o.settings()
	w := status.Workload{
		Namespace: deployment.Namespace, Name: o.Name, Source: status.SourceGuarded, Kind: kube.DeploymentKind.Kind, Phase: state.Phase, Since: state.Since, Active: deployment.Name,
		RollsBack: settings.RollBackOnStall, Hold: plaintext.Clip(cmp.Or(deployment.Annotations[keys.Hold], rec.Hold)), LastProgress: state.LastProgress, Findings: o.Findings(quota),
		Last: state.Last, Handovers: rec.History, Statements: record.ReadStatements(deployment.Annotations[keys.By]),
		// Pods that a hold keeps from counting as available serve all the same.
		Slots: []status.Slot{{Name: deployment.Name, Images: deployment.Images, Desired: deployment.Replicas, Ready: deployment.Ready, Available: deployment.Ready, Generation: deployment.Generation}},
	}
	for _, h := range o.HPAs {
		w.Autoscalers = append(w.Autoscalers, workload.ReportAutoscaler(h))
	}
	if s := state.Stall; s != nil {
		w.Stall = &status.Stall{Reason: s.Reason, Cause: s.Cause, Message: plaintext.Printable(s.Message), Next: s.Next, Since: s.Since}
	}
	r := rec.Release
	if w.Guard = plaintext.Printable(says(o.Wanted, settings, w, rec)); r == nil {
		return w
	}
	if r.Back() {
		if w.RejectedVersion = plaintext.Clip(r.Images); r.Undone {
			w.Slots[0].Images = []string{plaintext.Clip(rec.LastGood().Images)}
			return w
		}
	}
	if good := rec.LastGood(); good.Template != "" && good.Images != r.Images && r.ReadyAt.IsZero() {
		w.Slots[0].Images = []string{plaintext.Clip(good.Images), plaintext.Clip(r.Images)}
	}
	h := &status.Handover{From: cmp.Or(d.Old, "no earlier version"), To: cmp.Or(d.New, deployment.Name), N: deployment.Replicas, Started: r.Started, Back: r.Back(), Outcome: record.Completed}
	if w.Handover = h; h.Back {
		h.From, h.To, h.Outcome = h.To, h.From, record.RolledBack
	} else if !r.Open {
		h.StepNumber, h.Step = r.Step+1, Step(r)
		if state.Phase != machine.Transferring {
			if h.Next = Approve(deployment.Namespace, deployment.Name, r); d.Awaits != "" {
				h.Step += ": " + d.Awaits
			}
		}
		if r.Gate != nil && check.Step == r.Step && !check.At.Before(r.Gate.Since) {
			h.Step += fmt.Sprintf(" (check %s: %s)", check.Verdict, check.Detail)
		}
	}
	return w
}

// Step words the one that a release is at.
func Step(r *record.Release) string {
	return plaintext.Clip(fmt.Sprintf("step %d of %d (%s)", r.Step+1, r.Steps, r.Terms))
}

// Approve is the command that a release's gate waits for, or empty.
func Approve(namespace, name string, r *record.Release) string {
	if r.Gate == nil || !r.Approval || r.Gate.Approved {
		return ""
	}
	return fmt.Sprintf("handover continue deployment/%s -n %s", name, namespace)
}

func says(wanted bool, settings machine.Settings, w status.Workload, rec record.Rollout) string {
	switch r := rec.Release; {
	case r.Back() && r.Undone:
		return ""
	case r.Back():
		return fmt.Sprintf("%s is being turned back to %s: %s", r.Images, rec.LastGood().Images, r.Stall.Message)
	case r != nil && rec.User.Paused:
		return "Its release of " + r.Images + " waits, since you have paused the Deployment"
	case r != nil && !r.ProvenAt.IsZero():
		return "All pods run " + r.Images + ". It counts as good if they last until " + r.ProvenAt.UTC().Format(time.RFC3339)
	case r != nil:
		return "Releasing " + r.Images
	case !wanted, w.Finding(workload.FindingNotGuarded) != nil, strings.HasPrefix(w.Hold, record.HoldByRestore):
		return "Its next release is not guarded as its settings ask"
	}
	var shares []string
	for _, step := range settings.Steps {
		shares = append(shares, "a step of "+step.String())
	}
	return "Its next release gets " + cmp.Or(strings.Join(shares, "; then "), "no steps") + map[bool]string{false: ". A failure is reported", true: ". A failure turns it back"}[settings.RollBackOnStall]
}
