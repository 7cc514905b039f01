// Package steer is the commands that direct a pair's handover: switch, hold, continue and abort.
// Each leaves a request in an annotation, with the caller's own rights, and a coordinator acts on it.
package steer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/handover-dev/handover/internal/commands"
	"github.com/handover-dev/handover/internal/commands/view"
	"github.com/handover-dev/handover/internal/fsm/handover"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/fsm/record"
	"github.com/handover-dev/handover/internal/handovers/exclusive"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/output/text"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// Verb writes to a pair, and says what it has done. Reason is for the history and the Event.
type Verb func(ctx context.Context, s view.Pair, reason string) (done string, err error)

// Run lets a verb decide on a fresh look until its write holds.
func Run(ctx context.Context, c *view.Cluster, out commands.Output, workload status.Filter, verb Verb, reason string) error {
	ctx, cancel := context.WithTimeout(ctx, 2*commands.RequestTimeout)
	defer cancel()
	var s view.Pair
	var done string
	var writes exclusive.Command
	if err := exclusive.Retry(ctx, func() (err error) {
		if s, err = c.Pair(ctx, workload); err != nil {
			return err
		}
		s.Workload = s.Under(&writes)
		if done, err = verb(ctx, s, reason); err != nil {
			return fmt.Errorf("%s: %w", s.Key, err)
		}
		return nil
	}); err != nil {
		return err
	}
	out.Say(s.Key.String() + ": " + done)
	if s.Reported == nil {
		out.Warn("No coordinator was found that knows this workload. It takes effect when one sees it.")
	}
	return nil
}

// Switch asks once for a handover to one of the Deployments.
func Switch(to string) Verb {
	return func(ctx context.Context, s view.Pair, reason string) (string, error) {
		switch owner, _ := s.OwnerName(); {
		case s.Owner != nil || owner != "":
			return "", fmt.Errorf("its owner %s names the active slot; change it there", owner)
		case s.Named != "":
			return "", fmt.Errorf("%s is declared active by the annotation %s; change that instead", s.Named, keys.Active)
		case s.Slots[1].Name == "":
			return "", fmt.Errorf("it has only one Deployment, %s", s.Slots[0].Name)
		case !slices.ContainsFunc(s.Slots[:], func(slot handover.Slot) bool { return slot.Name == to && !slot.Missing }):
			return "", fmt.Errorf("%q is not one of its Deployments, %s and %s", to, s.Slots[0].Name, s.Slots[1].Name)
		}
		done := "switch to " + to + " requested"
		if s.Hold != "" {
			done += "; it is on hold until " + s.Command("continue")
		}
		return done, s.Ask(ctx, string(handover.Switch)+" "+to, s.Sign(ctx, string(handover.Switch), reason))
	}
}

// Hold stops a handover where it is, with autoscaling live, and lets no other start.
func Hold(ctx context.Context, s view.Pair, reason string) (string, error) {
	return "on hold until " + s.Command("continue"), s.SetHold(ctx, holdText(reason), s.Sign(ctx, "hold", reason))
}

// holdText quotes a reason that the annotation would give a meaning of its own.
func holdText(reason string) string {
	reason = plaintext.Clip(cmp.Or(reason, text.NoReason))
	if reason == "false" || reason == handover.HoldByAbort || strings.HasPrefix(reason, record.HoldByRestore) {
		return `"` + reason + `"`
	}
	return reason
}

// Continue lifts a hold, approves a step, or tries a stalled or rejected handover again.
func Continue(ctx context.Context, s view.Pair, reason string) (string, error) {
	rejected := cmp.Or(s.Slots[0].Rejection(), s.Slots[1].Rejection())
	switch {
	case rejected != nil && s.Hold != "" && s.Hold != handover.HoldByAbort:
		// Whoever ends a hold has not asked for a release that failed before it.
		return "the hold is lifted; the release on " + rejected.Slot + " stays rejected until you run this again", s.ThenLiftHold(ctx, s.State(ctx, s.Sign(ctx, string(handover.Continue), reason)))
	case rejected == nil && s.Hold == "" && s.Reported != nil && s.Reported.Stall == nil && s.Reported.Phase != machine.Waiting:
		return "not on hold, stalled or waiting at a step; nothing to do", nil
	}
	verb := string(handover.Continue)
	if s.Hold == "" && s.Reported != nil && s.Reported.Phase == machine.Waiting {
		verb = "approve"
	}
	// A switch that waits behind the hold must not be overwritten.
	if s.Request.Text != "" {
		return "continuing", s.ThenLiftHold(ctx, s.State(ctx, s.Sign(ctx, verb, reason)))
	}
	return "continuing", s.ThenLiftHold(ctx, s.Ask(ctx, string(handover.Continue), s.Sign(ctx, verb, reason)))
}

// Abort moves the replicas back to where the handover took them from.
func Abort(ctx context.Context, s view.Pair, reason string) (string, error) {
	switch owner, scales := s.OwnerName(); {
	case scales:
		return "", fmt.Errorf("its operator would refill the new slot; undo the change on %s, or use %s", owner, s.Command("hold"))
	case !s.Marked() && s.Hold == "" && (s.Reported == nil || s.Reported.Phase == machine.Steady):
		return "", fmt.Errorf("no handover is in flight; %s starts one", s.Command("switch --to DEPLOYMENT"))
	}
	return "abort requested", s.ThenLiftHold(ctx, s.Ask(ctx, s.Request.Abort(), s.Sign(ctx, string(handover.Abort), reason)))
}
