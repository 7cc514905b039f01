package handover

import (
	"fmt"
	"strings"

	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/keys"
)

// The next step of a stall has exactly one command, between backquotes, that works in the state at hand.

// command is one of Handover's own, for this workload, as a user can paste it.
func (v *view) command(verb string, flags ...string) string {
	return v.pastable(append([]string{"handover", verb, v.obs.Workload}, flags...)...)
}

func (v *view) kubectl(words ...string) string {
	return v.pastable(append([]string{"kubectl"}, words...)...)
}

func (v *view) pastable(words ...string) string {
	if v.obs.Namespace != "" {
		words = append(words, "-n", v.obs.Namespace)
	}
	return "`" + strings.Join(words, " ") + "`"
}

// showPods is the command that best shows what is wrong with a slot's pods.
func (v *view) showPods(s *slot) string {
	if s.Trouble.Cause != "" {
		return "`" + s.Trouble.Next + "`"
	}
	return v.kubectl("get pods")
}

// thenRetry follows a fix that only a user can make. With no handover in flight, `continue` would also
// try a rejected release again, which that user has not asked for.
func (v *view) thenRetry() string {
	if !v.inFlight() && v.state.Rejected != nil {
		return fmt.Sprintf(". Handover tries again within %.0f minutes, as %s will show", machine.RevertMemory.Minutes(), v.command("status"))
	}
	return ", then run " + v.command("continue")
}

// turnBackAdvice says how to give up a release that has not got all the replicas yet.
func (f flight) turnBackAdvice() string {
	if f.operatorScales() {
		return "stop the release with " + f.command("hold") + ", and undo the last change to " + f.obs.Owner.Name
	}
	return "move the replicas back to " + f.from.Name + " with " + f.command("abort")
}

// wayBackAdvice says how to leave a release that has all the replicas. `rollback` refuses where an owner or an annotation names the active slot.
func (f flight) wayBackAdvice() string {
	evidence := ". " + f.showPods(f.to) + " shows why the pods fail"
	switch {
	case f.obs.Owner != nil:
		return "go back by undoing the last change to " + f.obs.Owner.Name + evidence
	case f.obs.Named != "":
		return "go back by setting " + keys.Active + " to " + f.from.Name + " in your manifests" + evidence
	}
	return "go back with " + f.command("rollback")
}

// switchAdvice offers the slot that serves most now, so that a pasted command starts no untried version. It never names one whose pods are failing.
func (v *view) switchAdvice() string {
	if v.obs.Owner != nil {
		return "make " + v.obs.Owner.Name + " name one of them as active. " + v.showBothSlots() + " shows their images"
	}
	unfit := func(s *slot) bool { return s.failing() || s.Missing || v.isRejected(s.Name) }
	best, other := v.pair(v.state.Active)
	if unfit(best) || !unfit(other) && other.Available > best.Available {
		best, other = other, best
	}
	advice := "have all the replicas on " + best.Name + " with " + v.command("switch", "--to", best.Name)
	switch {
	case unfit(best):
		return "neither Deployment is fit to serve; find out why with " + v.kubectl("get pods")
	case unfit(other):
		return advice
	}
	return advice + ". If " + other.Name + " is the one that should serve, put its name after --to"
}

func (v *view) showBothSlots() string {
	return v.kubectl("get deployment", v.slots[0].Name, v.slots[1].Name, "-o wide --ignore-not-found")
}
