package canary

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

func (p *pass) command(verb string) string {
	name, flags, _ := strings.Cut(verb, " ")
	object := "deployment/" + p.d.Name
	if name == "restore" {
		object = p.Workload
	}
	return "`" + strings.TrimSpace(fmt.Sprintf("handover %s %s -n %s %s", name, object, p.Namespace, flags)) + "`"
}

func (p *pass) kubectl(verb, flags string) string {
	return "`" + strings.TrimSpace(fmt.Sprintf("kubectl %s deployment/%s -n %s %s", verb, p.d.Name, p.Namespace, flags)) + "`"
}

// stall is what keeps the Deployment from going on, or nil.
func (p *pass) stall() *machine.Stall {
	r, failing := p.rec.Release, p.state.Guarded.FailingSince
	switch fields := GivenUp(p.rec.Reverts); {
	case p.blocker != nil:
		return p.blocker
	case !failing.IsZero() && p.passed(failing.Add(machine.DenialPatience)):
		return &machine.Stall{Reason: machine.WriteFailed, Message: p.WriteError,
			Next: "grant Handover the permission, or exempt this write from the admission policy that is quoted. " + p.command("explain") + " shows how the rollout stands meanwhile"}
	case r == nil:
		return nil
	case fields != "" && (!r.Open || r.Back()):
		return &machine.Stall{Reason: machine.GuardReverted, Message: fmt.Sprintf("%s keeps undoing Handover's changes to %s, so this release is not guarded", p.rec.Reverts.By, p.d.Title()),
			Next: "make it ignore " + fields + ", and then run " + p.command("continue")}
	case r.Back() && r.Undone:
		return &machine.Stall{Reason: machine.RolledBackReason, Cause: cmp.Or(r.Stall.Cause, r.Stall.Reason), Next: p.afterRejection(),
			Message: fmt.Sprintf("%s was turned back, and %s serves while the Deployment is paused: %s", r.Images, p.rec.LastGood().Images, r.Stall.Message)}
	case p.cannotTurnBack():
		return &machine.Stall{Reason: machine.PodsNotReady, Next: "deploy a version that starts. " + p.kubectl("describe", "") + " names the ReplicaSets",
			Message: fmt.Sprintf("%s does not come back: %d of %d pods are ready. Until they are, those of other versions keep serving", p.rec.LastGood().Images, p.good().ready(), p.n)}
	case r.Back(), r.Stall == nil:
		return nil
	}
	stall := &machine.Stall{Reason: machine.Reason(r.Stall.Reason), Cause: r.Stall.Cause, Message: r.Stall.Message}
	switch {
	case stall.Reason == machine.CheckInconclusive:
		stall.Next = "correct the query or the Prometheus address in Handover's config. To give the release up, run " + p.command("rollback")
	case p.good().Name == "":
		stall.Next = "there is no earlier version to go back to, so deploy a fix. " + p.command("explain") + " shows the evidence"
	case stall.Reason == machine.PodsUnsteady:
		stall.Next = "deploy a fix, or turn it back with " + p.command("rollback")
	default:
		stall.Next = "deploy a fix, or turn it back with " + p.command("rollback") + ". It goes on by itself if the cause ends"
	}
	return stall
}

func (p *pass) afterRejection() string {
	if !p.guards() {
		return "deploy a fix or the earlier version. To let this one out all the same, run " + p.kubectl("rollout resume", "")
	}
	return "deploy a fix or the earlier version, which goes out by itself. Only to try this one again, run " + p.command("continue")
}

// note is for someone who finds the Deployment as we left it, and no Handover. It is empty unless that would be in their way.
func (p *pass) note() string {
	r, user, set := p.rec.Release, p.rec.User, p.rec.Set
	giveBack := p.kubectl("patch", fmt.Sprintf(`-p '{"spec":{"paused":false,"minReadySeconds":%d,"progressDeadlineSeconds":%d,"strategy":{"rollingUpdate":{"maxSurge":%s,"maxUnavailable":%s}}}}'`,
		user.MinReady, user.Deadline, asJSON(user.MaxSurge), asJSON(user.MaxUnavailable)))
	switch {
	case r.Back():
		return fmt.Sprintf("Handover has rejected the pod template with %s, and pauses this Deployment so that %s serves. Deploy another template. If Handover no longer runs, then run %s",
			r.Images, p.rec.LastGood().Images, giveBack)
	case set.MinReady != user.MinReady:
		return "Handover holds this rollout with a long minReadySeconds, which runs out if Handover stops. To finish the rollout without Handover, run " + giveBack
	}
	return ""
}

func asJSON(amount string) string {
	if amountOf(amount).Percent {
		return `"` + amount + `"`
	}
	return amount
}
