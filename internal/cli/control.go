package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/handover-dev/handover/internal/fsm/handover"
	"github.com/handover-dev/handover/internal/fsm/machine"
	"github.com/handover-dev/handover/internal/handovers/exclusive"
	"github.com/handover-dev/handover/internal/handovers/standalone"
	"github.com/handover-dev/handover/internal/handovers/workload"
	"github.com/handover-dev/handover/internal/input/config"
	"github.com/handover-dev/handover/internal/keys"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

// subject is the workload that a verb acts on.
type subject struct {
	standalone.Workload
	// shown is the coordinator's word on it, and nil if none answers.
	shown *status.Workload
	// reason is the caller's --reason.
	reason string
}

// owner names the object that names the active slot, if any. Only the coordinator
// knows that of a rule.
func (s subject) owner() (name string, scales bool) {
	switch {
	case s.Owner != nil:
		return s.Owner.Name, s.Owner.Scales
	case s.shown != nil:
		return s.shown.Owner, s.shown.OwnerScales
	}
	return "", false
}

// command quotes a verb for this workload, ready to paste.
func (s subject) command(verb string) string {
	return fmt.Sprintf("`handover %s %s -n %s`", verb, s.Key.Name, s.Key.Namespace)
}

// control makes a verb that writes to one workload, with the caller's own rights.
func (t *target) control(command *cobra.Command, act func(context.Context, subject) (string, error)) *cobra.Command {
	command.Args = oneWorkload
	reason := command.Flags().String("reason", "", "Why, for the history and the Event")
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx, cancel := context.WithTimeout(command.Context(), 2*requestTimeout)
		defer cancel()
		var s subject
		var done string
		var writes exclusive.Command
		if err := exclusive.Retry(ctx, func() (err error) {
			if s, err = t.subject(ctx, status.Filter(t.key(args))); err != nil {
				return err
			}
			s.Workload, s.reason = s.Under(&writes), *reason
			if done, err = act(ctx, s); err != nil {
				return fmt.Errorf("%s: %w", s.Key, err)
			}
			return nil
		}); err != nil {
			return err
		}
		say(command, s.Key.String()+": "+done)
		if s.shown == nil {
			warn(command, "No coordinator was found that knows this workload. It takes effect when one sees it.")
		}
		return nil
	}
	return t.asksCoordinator(command)
}

// subject takes the slots from the coordinator, which alone knows its config.
// Without one it goes by labels, records, --config and the Milvus profile.
func (t *target) subject(ctx context.Context, filter status.Filter) (s subject, err error) {
	var cfg *config.Config
	list, _ := t.ask(ctx, filter) // with no answer it is empty
	single := len(list.Workloads) > 0 && list.Workloads[0].IsProtection()
	if len(list.Workloads) > 0 && !single {
		s.shown, cfg = &list.Workloads[0], &config.Config{Guessed: true, Profiles: []config.Profile{config.ProfileMilvus}}
		// Labels are read afresh, since the coordinator may not have seen a new twin yet.
		if source := workload.Source(s.shown.Source); source != workload.FromMilvus && source != workload.FromLabel {
			rule := config.Rule{Name: filter.Name}
			for _, slot := range s.shown.Slots {
				rule.Deployments = append(rule.Deployments, slot.Name)
			}
			cfg = &config.Config{Guessed: true, Workloads: []config.Rule{rule}}
		}
	}
	cluster, err := t.load(ctx, filter.Namespace, cfg)
	if err != nil {
		return s, err
	}
	found := cluster.Workloads(filter)
	if len(found) == 0 && (single || len(cluster.Protections(filter, false)) > 0) {
		return s, noPair(filter)
	}
	if len(found) == 0 && s.shown == nil && t.configFile == "" {
		return s, fmt.Errorf("%w; for one from a config rule, pass --config or --address", notFound(filter))
	} else if len(found) == 0 {
		return s, notFound(filter)
	}
	s.Workload = found[0]
	return s, nil
}

func noPair(filter status.Filter) error {
	return fmt.Errorf("%s is no pair of Deployments, and so has no handover; to stop its autoscaler, use `handover pause %[1]s -n %s`", filter.Name, filter.Namespace)
}

func switchCommand(t *target) *cobra.Command {
	var to string
	command := t.control(&cobra.Command{
		Use:     "switch WORKLOAD --to DEPLOYMENT",
		Short:   "Move the replicas to one of a workload's Deployments",
		Long:    "Ask once for a handover. It is refused where " + keys.Active + " or an operator names the active slot.",
		Example: "  handover switch web --to green -n shop",
	}, func(ctx context.Context, s subject) (string, error) {
		switch owner, _ := s.owner(); {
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
			done += "; it is on hold until " + s.command("continue")
		}
		return done, s.Ask(ctx, string(handover.Switch)+" "+to, s.Sign(ctx, string(handover.Switch), s.reason))
	})
	command.Flags().StringVar(&to, "to", "", "The Deployment that gets the replicas")
	_ = command.MarkFlagRequired("to") // it is defined above
	return command
}

const noReason = "no reason given"

// holdText quotes a reason that the annotation would give a meaning of its own.
func holdText(reason string) string {
	reason = plaintext.Clip(cmp.Or(reason, noReason))
	if reason == "false" || reason == handover.HoldByAbort || strings.HasPrefix(reason, handover.HoldByRestore) {
		return `"` + reason + `"`
	}
	return reason
}

func holdCommand(t *target) *cobra.Command {
	return t.control(&cobra.Command{
		Use:     "hold WORKLOAD",
		Short:   "Stop a handover where it is, with autoscaling live, and start no other",
		Example: `  handover hold web -n shop --reason "incident 42"`,
	}, func(ctx context.Context, s subject) (string, error) {
		return "on hold until " + s.command("continue"), s.SetHold(ctx, holdText(s.reason), s.Sign(ctx, "hold", s.reason))
	})
}

func continueCommand(t *target) *cobra.Command {
	return t.control(&cobra.Command{
		Use:     "continue WORKLOAD",
		Short:   "Lift a hold, approve a step, or try a stalled or rejected handover again now",
		Example: "  handover continue web -n shop",
	}, func(ctx context.Context, s subject) (string, error) {
		rejected := cmp.Or(s.Slots[0].Rejection(), s.Slots[1].Rejection())
		switch {
		case rejected != nil && s.Hold != "" && s.Hold != handover.HoldByAbort:
			// Whoever ends a hold has not asked for a release that failed before it.
			return "the hold is lifted; the release on " + rejected.Slot + " stays rejected until you run this again", s.lift(ctx, s.State(ctx, s.Sign(ctx, string(handover.Continue), s.reason)))
		case rejected == nil && s.Hold == "" && s.shown != nil && s.shown.Stall == nil && s.shown.Phase != machine.Waiting:
			return "not on hold, stalled or waiting at a step; nothing to do", nil
		}
		verb := string(handover.Continue)
		if s.Hold == "" && s.shown != nil && s.shown.Phase == machine.Waiting {
			verb = "approve"
		}
		// A switch that waits behind the hold must not be overwritten.
		if s.Request.Text != "" {
			return "continuing", s.lift(ctx, s.State(ctx, s.Sign(ctx, verb, s.reason)))
		}
		return "continuing", s.lift(ctx, s.Ask(ctx, string(handover.Continue), s.Sign(ctx, verb, s.reason)))
	})
}

// lift ends the hold, unless the write before it has failed.
func (s subject) lift(ctx context.Context, before error) error {
	if before != nil {
		return before
	}
	return s.LiftHold(ctx)
}

func abortCommand(t *target) *cobra.Command {
	return t.control(&cobra.Command{
		Use:     "abort WORKLOAD",
		Short:   "Move the replicas back to where the handover took them from",
		Example: "  handover abort web -n shop",
	}, func(ctx context.Context, s subject) (string, error) {
		switch owner, scales := s.owner(); {
		case scales:
			return "", fmt.Errorf("its operator would refill the new slot; undo the change on %s, or use %s", owner, s.command("hold"))
		case !s.Marked() && s.Hold == "" && (s.shown == nil || s.shown.Phase == machine.Steady):
			return "", fmt.Errorf("no handover is in flight; %s starts one", s.command("switch --to DEPLOYMENT"))
		}
		return "abort requested", s.lift(ctx, s.Ask(ctx, s.Request.Abort(), s.Sign(ctx, string(handover.Abort), s.reason)))
	})
}
